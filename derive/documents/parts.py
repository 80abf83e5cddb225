"""A teacher's parts as blocks: each question in their words, and then the working that no earlier part has shown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from derive.documents import digits
from derive.documents.blocks import Block, Figures, Paragraph, Part, Point, Run
from derive.documents.summary import answers_in
from derive.documents.vocabulary import Vocabulary
from derive.documents.wording import Wording
from derive.model.parts import Part as Question
from derive.model.steps import Section, Step, Worked, WorkedPart, step

_LEAD = r"\withvalues"
"""Stands for the values while a step is compared with earlier ones. The macro `with_values` writes it."""
_BOXED = re.compile(r"\\boxed\{.*?(?:\\\]|\\\\ |\\qquad)|\\begin\{answer\}.*?\\end\{answer\}")
_MOST_RESULTS = 6
"""More than these are read from the working's own table."""


@dataclass
class _Shown:
    """What the reader has seen so far."""

    steps: dict[str, str] = field(default_factory=dict)
    """The markup of each, and the letter of its part."""
    values: dict[str, Any] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)


def lettered(whole: Wording, solved: bool) -> list[Part]:
    """The parts of a problem, with their solutions if `solved`."""
    shown, questions = _Shown(), whole.worked.problem.parts
    worked = whole.worked.parts if solved else [WorkedPart(Worked(one.problem, ())) for one in questions]
    return [_PartWording(whole, *pair, shown).part(solved) for pair in zip(questions, worked, strict=True)]


def answers_of(parts: Sequence[Part]) -> Iterator[Paragraph]:
    """A line for each part that ends in an answer."""
    for part in parts:
        answers = [answer for block in part.blocks for answer in answers_in([block])]
        if runs := [run for answer in answers[-part.answers :] for run in (*answer, Run(". "))]:
            yield Paragraph((Run(part.label, bold=True), Run(" "), *runs))


def listed(parts: Sequence[Part]) -> Iterator[tuple[Block, ...]]:
    """The questions, for a slide."""
    for part in parts:
        marks = [Run(f" [{part.marks}]")] * bool(part.marks)
        yield Paragraph((Run(part.label, bold=True), Run(" "), *part.title, *marks)), *part.blocks


class _PartWording(Wording):
    def __init__(self, whole: Wording, question: Question, solution: WorkedPart, shown: _Shown) -> None:
        problem = replace(solution.worked.problem, source=whole.worked.problem.source)
        notation = replace(whole.notation, own=problem.own, taken=problem.taken_names)
        super().__init__(
            replace(solution.worked, problem=problem), notation, whole.width, whole.templates, whole.slides
        )
        self.question, self.solution, self.shown = question, solution, shown
        self._defined = shown.functions
        self._names |= {"part": question, "asks": self._asks}
        self._modules.clear()  # They hold the names as they were.
        self._unstated = set(question.own_values)
        self._reused: dict[str, bool] = {}
        """The earlier parts whose steps were left out, and whether those steps found a test."""
        self._answering = ""
        self._written: list[str] = []

    def _asks(self, *words: str) -> bool:
        """Whether the part wants one of these results, or the whole of a question that has it."""
        wanted = self.solution.wanted
        return any(f"{word}.".startswith(f"{one}.") or one.startswith(f"{word}.") for word in words for one in wanted)

    def part(self, solved: bool) -> Part:
        question = self.question
        text = self.blocks("teachers_words", text=question.text)
        heading = text[0].prose if text and isinstance(text[0], Paragraph) else ()
        steps = [text[bool(heading) :], *(self._solution() if solved else ())]
        if solved:
            heading = tuple(replace(run, italic=True) for run in heading)
        if solved and self.slides:
            steps = [(Point(()), Paragraph(heading), *steps[0]), *steps[1:]]
            heading = self.prose("title_of_part")
        marks = "" if question.points is None else f"{float(question.points):g}"
        answers = max(len(self.solution.wanted), len(self.solution.results), 1)
        return Part(heading, tuple(filter(None, steps)), label=f"({question.letter})", marks=marks, answers=answers)

    def _solution(self) -> list[tuple[Block, ...]]:
        working: list[tuple[Block, ...]] = []
        for section in self.parts():
            case = [(Paragraph(tuple(replace(run, bold=True) for run in section.case)),)] * section.opens_case
            working += [*case, *section.steps]
        pictures: list[tuple[Block, ...]] = []
        while working and all(isinstance(block, Figures) for block in working[-1]):
            pictures.insert(0, working.pop())
        boxed = " ".join(found for markup in self._written[-2:] for found in _BOXED.findall(markup))
        closing = [self.blocks(one.rule, **one.data) for one in self._closing(boxed)]
        opening = self.blocks("builds_on", letters=self._sources(), test=any(self._reused.values()))
        return [opening, *working, *closing, self.blocks("teachers_words", text=self.question.answer), *pictures]

    def _sources(self) -> list[str]:
        """The parts that found a test which this one uses, or else the last whose working it goes on from."""
        return sorted(letter for letter, test in self._reused.items() if test) or sorted(self._reused)[-1:]

    def _closing(self, boxed: str) -> Iterator[Step]:
        """The results that were asked for by name, unless the working has just boxed them."""
        worked, results = self.worked, self.solution.results
        for name in results if len(results) <= _MOST_RESULTS else ():
            number = worked.numbers.get(name)
            given = digits.decimal(number.value, number.error) if number else self._formula(name)
            if given not in boxed and (number or name in self.solution.wanted):
                yield step("part_result", key=name, number=number, formula=worked.formulas.get(name), boxed=bool(boxed))

    def _steps(self, section: Section) -> tuple[tuple[Block, ...], ...]:
        self._answering = section.question
        return super()._steps(section)

    def _markup(self, rule: str, data: Mapping[str, Any]) -> str:
        if "figure" in rule and "names" in data:
            return self._figure(rule, data)
        markup = super()._markup(rule, {**data, "first": True})
        words = " ".join(markup.split())
        if not words or rule in ("teachers_words", "builds_on", "part_result"):
            return markup
        if (earlier := self._first_shown(words)) is not None:
            if "densities" not in rule:
                self._reused[earlier] = self._reused.get(earlier, False) or self._answering not in ("", "observed")
            return ""
        markup = markup if self._answering else self._with_its_boxes(markup)
        self._written.append(" ".join(markup.split()))
        return re.sub(re.escape(_LEAD), lambda _: self._lead(data.get("values", {})), markup)

    def _figure(self, rule: str, data: Mapping[str, Any]) -> str:
        """A figure is drawn once for each test, where there is working for it to go with."""
        markup, problem = super()._markup(rule, data) * bool(self._written), self.worked.problem

        def fresh(found: re.Match[str]) -> str:
            test = problem.false_alarm, problem.priors, problem.costs, problem.rule
            again = [name for name in found[0].split() if self.slides and "power" not in name]
            return " ".join(
                name for name in found[0].split() if name in again or not self._first_shown(f"{name} {test}")
            )

        return re.sub(r"(?<=\\figures\{)[^}]*", fresh, markup)

    def _first_shown(self, words: str) -> str | None:
        """The earlier part that has these words, if any. Otherwise they are noted as this one's."""
        letter = self.shown.steps.setdefault(words, self.question.letter)
        return None if letter == self.question.letter else letter

    def _with_its_boxes(self, markup: str) -> str:
        """What only leads up to the answer has no box, and a formula that is asked for has one."""
        asked = self.worked.formulas.keys() & {word for word in self.solution.wanted if "." not in word}
        for name in asked:
            markup = markup.replace(f"= {self._formula(name)}. \\]", rf"= \boxed{{{self._formula(name)}}} \]")
        return markup if asked or "roc" in self.solution.wanted else markup.replace(r"\boxed{", "{")

    def _formula(self, name: str) -> str:
        """As the working would write it, though it does not count as written."""
        return Vocabulary(self.worked.problem, self.notation).written(self.worked.formulas[name])

    def _lead(self, used: Mapping[str, Any]) -> str:
        """The opening of a sentence that puts values in. It lists those that are new to the reader."""
        problem, seen = self.worked.problem, self.shown.values
        values = {name: value for name, value in used.items() if name in map(str, problem.symbols)}
        fresh = {name: value for name, value in values.items() if seen.get(name) != value or name in self._unstated}
        seen.update(fresh)
        self._unstated.clear()
        return str(self.say("with_new_values", values=values, fresh=fresh))
