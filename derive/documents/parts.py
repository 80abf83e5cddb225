"""A teacher's parts as blocks: each question in their words, what it builds on, its working, and its answer."""

import re
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from derive.documents import digits
from derive.documents.blocks import Block, Figures, Paragraph, Part, Run
from derive.documents.comparing import comparison, scores_of
from derive.documents.markup import read_blocks
from derive.documents.recalling import Recalling
from derive.documents.repeats import Shown
from derive.documents.replies import reply, verdict_of
from derive.documents.results import answers_in
from derive.documents.wording import Wording
from derive.model.steps import Step, Worked, WorkedPart, step

_BOXED = re.compile(r"\\boxed\{.*?(?:\\\]|\\\\ |\\qquad)|\\begin\{answer\}.*?\\end\{answer\}")
_GOES_ON = re.compile(r"(So|Hence|Thus|Therefore|Then),? ")
_BEST = r"best (critical|rejection|test)|most powerful|neyman|\bNP\b"
_SUM = r"(?<!\d)\\alpha *\+ *\\beta"
_MOST_RESULTS = 6
"""More than these are read from the working's own table."""


def lettered(whole: Wording, solved: bool) -> list[Part]:
    """The parts of a problem, with their solutions if `solved`."""
    shown, questions = Shown(), whole.worked.problem.parts
    worked = whole.worked.parts if solved else [WorkedPart(Worked(one.problem, ())) for one in questions]
    return [_PartWording(whole, *pair, shown).part(solved) for pair in zip(questions, worked, strict=True)]


def as_asked(whole: Wording) -> Wording:
    """The wording of a problem, whose sections answer only its own question if it has one and no parts."""
    return _TaskWording(whole, *whole.worked.task, Shown()) if whole.worked.task else whole


class _PartWording(Recalling):
    def part(self, solved: bool) -> Part:
        question = self.question
        text = self.blocks("teachers_words", text=question.text)
        heading = text[0].prose if text and isinstance(text[0], Paragraph) else ()
        steps = [text[bool(heading) :], *(self._solution() if solved else ())]
        if solved:
            heading = tuple(replace(run, italic=True) for run in heading)
        self._note_working()
        self.shown.wanted.update(self.solution.wanted)
        self.shown.scores[question.letter] = scores_of(self.solution)
        marks = "" if question.points is None else f"{float(question.points):g}"
        answers = max(len(self.solution.wanted), len(self.solution.results), 1)
        return Part(heading, tuple(filter(None, steps)), label=f"({question.letter})", marks=marks, answers=answers)

    def _solution(self) -> list[tuple[Block, ...]]:
        if by_formula := self._by_earlier_formulas():
            evaluated = [self.blocks("evaluated", **data) for data in by_formula]
            return [*evaluated, *self._compared(), *self._replied()]
        working: list[tuple[Block, ...]] = []
        for section in self.parts():
            case = [(Paragraph(tuple(replace(run, bold=True) for run in section.case)),)] * (
                section.opens_case and self._in_cases
            )
            working += [*case, *section.steps]
        pictures: list[tuple[Block, ...]] = []
        while working and all(isinstance(block, Figures) for block in working[-1]):
            pictures.insert(0, working.pop())
        closing = [self.blocks(one.rule, **one.data) for one in self._closing()]
        closing += self._compared()
        self._note_thresholds()
        reason = self.blocks("least_sum") if "ml.rule" in self.solution.wanted and self._mentions(_SUM) else ()
        steps = self._opened([*filter(None, (reason, *working, *closing))])
        return [*steps, *self._replied(), self.blocks("teachers_words", text=self.question.answer), *pictures]

    def _opened(self, steps: list[tuple[Block, ...]]) -> list[tuple[Block, ...]]:
        """With the words that say which earlier part the working goes on from."""
        sources = self._sources()
        opening = self.blocks("builds_on", letters=sources, what=sources and self._reused[sources[-1]])
        match steps:
            case [[Paragraph([first, *others]), *rest], *later] if sources and not first.bold:
                if goes_on := _GOES_ON.match(first.content):
                    lead, first = self.prose("by_parts", letters=sources), Run(first.content[goes_on.end() :])
                elif re.search(r"\([a-z]\)", first.content) and not first.math or not opening:  # It names its source.
                    return steps
                else:
                    lead = opening[0].prose if isinstance(opening[0], Paragraph) else ()
                return [(Paragraph((*lead, Run(" "), first, *others)), *rest), *later]
        return [opening, *steps]

    def _replied(self) -> list[tuple[Block, ...]]:
        working = [block for one in self._written for block in read_blocks(one, self.notation, lambda _: [])]
        answers = ["".join(run.content for run in answer).lower() for answer in answers_in(working)]
        found = list(reply(self.question, answers, scores_of(self.solution), self.shown.verdicts))
        self.shown.verdicts += verdict_of(self.question, answers)
        return [self.blocks(one.rule, **one.data) for one in found]

    def _compared(self) -> list[tuple[Block, ...]]:
        """Unless the teacher's own words, or the working, make the comparison."""
        found = comparison(
            self.question.words * (not self.question.answer), scores_of(self.solution), self.shown.scores
        )
        fresh = (one for one in found if digits.decimal(one.data["other"].value, 0) not in " ".join(self._written))
        return [self.blocks(one.rule, **one.data) for one in fresh]

    def _sources(self) -> list[str]:
        """The parts that found a test which this one uses, or else the last whose working it goes on from."""
        return sorted(letter for letter, what in self._reused.items() if what == "test") or sorted(self._reused)[-1:]

    def _closing(self) -> Iterator[Step]:
        recent = self._written[-len(self.solution.wanted) - 1 :] if self.question.letter else self._written
        boxed = " ".join(found for markup in recent for found in _BOXED.findall(markup))
        yield from self._conclusions()
        if len(self.solution.results) <= _MOST_RESULTS:
            yield from self._results_not_yet_given(boxed)

    def _conclusions(self) -> Iterator[Step]:
        """What the part's words ask for beyond its named results."""
        worked, wanted = self.worked, self.solution.wanted
        if "discriminant" in wanted and len(priors := worked.problem.priors) == 2:
            llr = worked.formulas.get("llr")
            yield step("two_discriminants", formula=None if llr is None else llr + sp.log(priors[1] / priors[0]))
        if "statistic" in wanted and {*wanted} <= {"llr", "statistic"} and self._mentions(_BEST):
            cited = any("Pearson lemma" in one for one in self._written)
            yield from [step("best_form")] * (not worked.problem.composite and not cited)
        names = (name for name in self.solution.results if name.endswith((".pfa", ".pmiss")))
        rates = [worked.numbers[name] for name in names if name in worked.numbers]
        if len(rates) == 2 and self._mentions(_SUM) and worked.problem.notation.get("preset") == "statistics":
            exact = [one.exact for one in rates if one.exact is not None]
            total = replace(rates[0] + rates[1], exact=sp.Add(*exact) if len(exact) == 2 else None)
            yield step("sum_of_errors", rates=rates, total=total)

    def _results_not_yet_given(self, boxed: str) -> Iterator[Step]:
        """Those that were asked for by name, unless the working has just boxed them."""
        worked, wanted = self.worked, self.solution.wanted
        for name in [name for name in self.solution.results if name not in self._given]:
            if boxed and name.endswith(".distance") and name not in wanted and not self._mentions("distance"):
                continue
            number = worked.numbers.get(name)
            given = digits.decimal(number.value, number.error) if number else self._formula(name)
            # These stand in the sentence that leads to a box.
            beside = boxed and number and name.endswith((".threshold", ".gamma", ".randomisation"))
            if given not in (" ".join(self._written[-3:]) if beside else boxed) and (number or name in wanted):
                data = {"number": number, "formula": worked.formulas.get(name), "letter": self._found_in(name)}
                yield step("part_result", key=name, boxed=bool(boxed), **data)


class _TaskWording(_PartWording):
    """A question with no letter keeps its sections, with their titles."""

    def parts(self) -> list[Part]:
        self._written.clear()
        parts = super().parts()
        closing = tuple(filter(None, (self.blocks(one.rule, **one.data) for one in self._closing())))
        titled = [place for place, part in enumerate(parts) if part.title]
        for last in titled[-1:]:
            parts[last] = replace(parts[last], steps=(*parts[last].steps, *closing))
        return [replace(part, title=()) for part in parts] if len(titled) == 1 and not self.slides else parts
