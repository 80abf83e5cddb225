"""A teacher's parts as blocks: each question in their words, and then the working that no earlier part has shown."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from derive.documents import digits
from derive.documents.blocks import Block, Figures, Paragraph, Part, Run
from derive.documents.borrowing import with_named_sum
from derive.documents.comparing import Scores, comparison, scores_of
from derive.documents.vocabulary import Vocabulary
from derive.documents.wording import Wording
from derive.model.parts import Part as Question
from derive.model.steps import Section, Step, Worked, WorkedPart, step

_LEAD = re.compile(r"\\withvalues(briefly)?")
"""Stands for the values while a step is compared with earlier ones. The macro `with_values` writes it."""
_BOXED = re.compile(r"\\boxed\{.*?(?:\\\]|\\\\ |\\qquad)|\\begin\{answer\}.*?\\end\{answer\}")
_OWN_STEPS = ("teachers_words", "builds_on", "part_result", "two_discriminants", "evaluated", "compared_with")
"""These are never left out."""
_TESTS = ("ml", "map", "bayes", "minimax", "neyman_pearson")
_MOST_RESULTS = 6
"""More than these are read from the working's own table."""


@dataclass
class _Shown:
    """What the reader has seen so far."""

    steps: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The markup of each, with the letter of its part and the question that it answered."""
    values: dict[str, Any] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)
    wanted: set[str] = field(default_factory=set)
    """What the earlier parts asked for."""
    scores: dict[str, Scores] = field(default_factory=dict)
    thresholds: dict[str, tuple[str, Any, Any]] = field(default_factory=dict)
    """For each criterion, the part that first wrote its threshold as a formula, that formula, and the level."""


def lettered(whole: Wording, solved: bool) -> list[Part]:
    """The parts of a problem, with their solutions if `solved`."""
    shown, questions = _Shown(), whole.worked.problem.parts
    worked = whole.worked.parts if solved else [WorkedPart(Worked(one.problem, ())) for one in questions]
    return [_PartWording(whole, *pair, shown).part(solved) for pair in zip(questions, worked, strict=True)]


def as_asked(whole: Wording) -> Wording:
    """The wording of a problem, whose sections answer only its own question if it has one and no parts."""
    return _TaskWording(whole, *whole.worked.task, _Shown()) if whole.worked.task else whole


class _PartWording(Wording):
    def __init__(self, whole: Wording, question: Question, solution: WorkedPart, shown: _Shown) -> None:
        problem = replace(solution.worked.problem, source=whole.worked.problem.source)
        problem = with_named_sum(problem, whole.worked.formulas.get("statistic"))
        notation = replace(whole.notation, own=problem.own, taken=problem.taken_names)
        super().__init__(
            replace(solution.worked, problem=problem), notation, whole.width, whole.templates, whole.slides
        )
        self.question, self.solution, self.shown = question, solution, shown
        self._defined = shown.functions
        self._names |= {"part": question, "asks": self._asks, "asks_by_name": solution.wanted.__contains__}
        self._modules.clear()  # They hold the names as they were.
        self._unstated = set(question.own_values)
        self._reused: dict[str, str] = {}
        """The earlier parts whose steps were left out, each with "test" if it found one, or else a section."""
        self._answering, self._section, self._drawn = "", "", False
        self._in_cases = False
        self._given: set[str] = set()
        """The results that the steps have ended in."""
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
        self.shown.wanted.update(self.solution.wanted)
        self.shown.scores[question.letter] = scores_of(self.solution)
        marks = "" if question.points is None else f"{float(question.points):g}"
        answers = max(len(self.solution.wanted), len(self.solution.results), 1)
        return Part(heading, tuple(filter(None, steps)), label=f"({question.letter})", marks=marks, answers=answers)

    def _solution(self) -> list[tuple[Block, ...]]:
        if by_formula := self._by_earlier_formulas():
            return [*(self.blocks("evaluated", **data) for data in by_formula), *self._compared()]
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
        sources = self._sources()
        opening = self.blocks("builds_on", letters=sources, what=sources and self._reused[sources[-1]])
        match opening, working[:1]:
            case [Paragraph(lead)], [[Paragraph(first), *rest]] if not first[0].bold:
                opening, working[0] = (), (Paragraph((*lead, Run(" "), *first)), *rest)
        return [opening, *working, *closing, self.blocks("teachers_words", text=self.question.answer), *pictures]

    def _compared(self) -> list[tuple[Block, ...]]:
        """Unless the teacher's own words, or the working, make the comparison."""
        found = comparison(
            self.question.words * (not self.question.answer), scores_of(self.solution), self.shown.scores
        )
        fresh = (one for one in found if digits.decimal(one.data["other"].value, 0) not in " ".join(self._written))
        return [self.blocks(one.rule, **one.data) for one in fresh]

    def _note_thresholds(self) -> None:
        for test in _TESTS:
            formula: Any = self.worked.formulas.get(name := f"{test}.threshold")
            plain = formula is not None and formula.free_symbols and not formula.has(sp.Piecewise)
            stated = self._asks(f"{test}.rule") and name not in self.worked.numbers
            if plain and self._asks(test) and (stated or any(self._formula(name) in one for one in self._written)):
                self.shown.thresholds.setdefault(test, (self.question.letter, formula, self.worked.problem.false_alarm))

    def _threshold_from(self, test: str) -> str:
        """The earlier part whose formula is this test's threshold, which now only needs its values."""
        name, level = f"{test}.threshold", self.worked.problem.false_alarm
        if test not in self.shown.thresholds or name not in self.worked.numbers or name in self.worked.provisos:
            return ""
        letter, formula, theirs = self.shown.thresholds[test]
        formula = formula.xreplace({theirs: level}) if isinstance(theirs, sp.Symbol) and level is not None else formula
        return letter if formula == self.worked.formulas.get(name) else ""

    def _from_the_formula(self, section: Section) -> Section:
        """Without the steps that would solve for the threshold again."""
        test, rules = section.name, [one.rule for one in section.steps]
        if not (letter := self._threshold_from(test)) or not {"rule_stated", "criterion_numbers"} & {*rules}:
            return section
        if "criterion_numbers" in rules:
            self._reused[letter] = "test"
            return replace(section, steps=section.steps[rules.index("criterion_numbers") :])
        name, place = f"{test}.threshold", rules.index("rule_stated")
        data = {"formula": self.worked.formulas[name], "number": self.worked.numbers[name], "letter": letter}
        if self._first_shown(f"{name} comes to {data['number']}"):
            self._reused[self.shown.steps[f"{name} comes to {data['number']}"][0]] = "test"
            return replace(section, steps=section.steps[place + 1 :])
        self._reused.clear()
        put = step("evaluated", key=name, **data, box=self._asks(f"{test}.rule", name), gives=(name,))
        return replace(section, steps=(put, *section.steps[place + 1 :]))

    def _by_earlier_formulas(self) -> list[dict[str, Any]]:
        """Where the part only puts other values into formulas that earlier parts were asked for, one step for each."""
        worked, found = self.worked, []
        for name in self.solution.wanted:
            formula: Any = worked.formulas.get(name)
            number = worked.numbers.get(name)
            earlier = formula is not None and name not in worked.provisos and self._first_shown(f"{name} is {formula}")
            if (
                earlier
                and number
                and self._was_written(name)
                and self._vocabulary.fits(formula, 0.6)
                and not formula.has(sp.Piecewise, sp.Sum)
            ):
                found.append({"key": name, "formula": formula, "number": number, "letter": earlier[0]})
        return found if len(found) == len(self.solution.wanted) and not self.question.answer else []

    def _was_written(self, name: str) -> bool:
        """A test's rate may have been worked in numbers alone."""
        return not name.startswith(("rule.", "neyman_pearson.")) or any(
            self._formula(name) in one for one in self.shown.steps
        )

    def _sources(self) -> list[str]:
        """The parts that found a test which this one uses, or else the last whose working it goes on from."""
        return sorted(letter for letter, what in self._reused.items() if what == "test") or sorted(self._reused)[-1:]

    def _closing(self) -> Iterator[Step]:
        """The results that were asked for by name, unless the working has just given them."""
        recent = self._written[-len(self.solution.wanted) - 1 :] if self.question.letter else self._written
        boxed = " ".join(found for markup in recent for found in _BOXED.findall(markup))
        worked, results, wanted = self.worked, self.solution.results, self.solution.wanted
        if "discriminant" in wanted and len(priors := worked.problem.priors) == 2:
            llr = worked.formulas.get("llr")
            yield step("two_discriminants", formula=None if llr is None else llr + sp.log(priors[1] / priors[0]))
        for name in [name for name in results if name not in self._given] if len(results) <= _MOST_RESULTS else ():
            if boxed and name.endswith(".distance") and name not in wanted and not self._mentions("distance"):
                continue
            number = worked.numbers.get(name)
            given = digits.decimal(number.value, number.error) if number else self._formula(name)
            # These stand in the sentence that leads to a box.
            beside = boxed and number and name.endswith((".threshold", ".gamma", ".randomisation"))
            if given not in (" ".join(self._written[-3:]) if beside else boxed) and (number or name in wanted):
                yield step("part_result", key=name, number=number, formula=worked.formulas.get(name), boxed=bool(boxed))

    def _steps(self, section: Section) -> tuple[tuple[Block, ...], ...]:
        self._answering, self._section = section.question, section.name
        if not section.question and (earlier := self._derived_before(section)):
            self._reused.setdefault(earlier, section.name)
            return ()
        steps = super()._steps(self._from_the_formula(section))
        self._in_cases |= bool(steps and section.when)
        return steps

    def _derived_before(self, section: Section) -> str:
        """The earlier part that has this section's result, though its words for it may be other than this one's."""
        formulas = self.worked.formulas
        if all(
            word.endswith("_needed") or word in ("power", "target_error", "design", "ump")
            for word in self.solution.wanted
        ):
            test = "map" if self._asks("map", "target_error") else "neyman_pearson"
            if found := [letter for letter, question in self.shown.steps.values() if question == test]:
                self._reused[found[0]] = "test"
                return found[0]
        if section.name not in ("ratio", "errors") or "llr" not in formulas or self.worked.problem.composite:
            return ""
        result = f"{section.name} of {formulas['llr']} {section.when} {section.about}"
        first = self._first_shown(result)
        if section.name == "ratio":
            return first[0] if first and not self._asks("llr", "discriminant") else ""
        powers = {"pd", "pmiss", "roc", "minimax.rule", *["neyman_pearson.pd"] * (not self.notation.statistics)}
        if first and {*self.solution.wanted} <= {"roc", "auc"} and powers & self.shown.wanted:
            return first[0]
        # A level needs only H0's side of it.
        levelled = self._asks("neyman_pearson", "unrandomised", "ump", "observed", "samples_needed", "strength_needed")
        both = self._asks("pfa", "pd", "pmiss", "roc", "auc", "minimax", "ml", "map", "bayes")
        return first[0] if first and (levelled or self._asks("power", "design")) and not both else ""

    def _markup(self, rule: str, data: Mapping[str, Any]) -> str:
        if "figure" in rule and "names" in data:
            return self._figure(rule, data)
        if rule == "densities" and self._first_shown(f"densities of {data}"):  # A slide may have shown them otherwise.
            return ""
        if rule == "error_rate" and self.shown.thresholds and self.question.own_values:  # The symbols had their turn.
            data = {**data, "in_symbols": self._mentions("in terms of|expression|formula")}
        markup = super()._markup(rule, {**data, "first": True})
        words = " ".join(markup.split())
        if rule == "evaluated":
            self._written.append(words)
            self._given.update(data.get("gives", ()))
            return _LEAD.sub(lambda _: self._lead(self.worked.problem.values), markup)
        if not words or rule in _OWN_STEPS:
            return markup
        # A classifier's working leaves out its own repeats.
        earlier = None if self._answering == "classifier" else self._shown_before(rule, data, words)
        states_rule = rule == "class_regions" or r"\begin{answer}" in markup
        if (
            earlier
            and not (rule == "error_rate" and data["box"])
            and not (states_rule and f"{self._answering}.rule" in self.solution.wanted)
        ):
            letter, question = earlier
            if "densities" not in rule:
                test = self._reused.get(letter) == "test" or question == self._answering not in ("", "observed")
                self._reused[letter] = "test" if test else self._section
            return ""
        markup = self._with_new_figures(markup) if rule == "power_in_parameters" else markup
        markup = markup if self._answering else self._with_its_boxes(markup)
        self._written.append(" ".join(markup.split()))
        self._given.update(data.get("gives", ()))
        markup = _LEAD.sub(lambda found: self._lead(data.get("values", {}), bool(found[1])), markup)
        return re.sub(r"\bHere\s+the\b", "The", markup)

    def _shown_before(self, rule: str, data: Mapping[str, Any], words: str) -> tuple[str, str] | None:
        """As `_first_shown`, allowing for the steps whose words depend on the way that led to them."""
        earlier = self._first_shown(words)
        if rule.endswith("_rule") and "criterion" in data:
            again = self._first_shown(f"{rule} for {self._test}")
            return earlier or (None if self._written else again)
        if rule == "error_rate" and data["numbers"]:  # A rate that only leads up to the answer is worked once.
            again = self._first_shown(f"{data['gives']} is {data['numbers'][data['rate']].value}")
            return earlier or (None if data["box"] else again)
        if rule == "target" and data["moves"]:  # Its bound has been solved for, and only the values are new.
            again = self._first_shown(f"target {data['test']} {data['unknown']} {data['when']}")
            return earlier or (again if data["valued"] else None)
        if data.get("known") and rule == "stretches":
            self._first_shown(" ".join(super()._markup(rule, {**data, "known": False}).split()))
        return earlier

    @property
    def _test(self) -> tuple[Any, ...]:
        """The keys that set the test which is being worked."""
        problem = self.worked.problem
        if self._answering in ("neyman_pearson", "ump"):
            return (problem.false_alarm,)
        return (problem.rule,) if self._answering == "rule" else (problem.priors, problem.costs)

    def _figure(self, rule: str, data: Mapping[str, Any]) -> str:
        markup = super()._markup(rule, data) if self._written and not self._drawn else ""
        curve = self.slides or self._asks("roc") or rule == "figure" or self._mentions("sketch|plot|graph|draw|curve")
        return self._with_new_figures(markup, curve)

    def _with_new_figures(self, markup: str, curve: bool = True) -> str:
        """A figure is drawn once for each test, beside some working. A part has one row of them."""

        def is_new(name: str) -> bool:
            if "power" not in name:
                return self.slides or not self._first_shown(f"{name} {self._test}")
            test = self.worked.problem.rule if name == "power.rule" else self.worked.problem.false_alarm
            first = f"{name} {test}" not in self.shown.steps
            return first and curve and not self._first_shown(f"{name} {test}")

        def fresh(found: re.Match[str]) -> str:
            names = list(filter(is_new, found[0].split()))
            self._drawn = bool(names) and not self.slides
            return " ".join(names)

        return re.sub(r"(?<=\\figures\{)[^}]*", fresh, markup)

    def _first_shown(self, words: str) -> tuple[str, str] | None:
        """The earlier part that has these words, and its question, if any. Otherwise they are noted as this one's."""
        first = self.shown.steps.setdefault(words, (self.question.letter, self._answering))
        return None if first[0] == self.question.letter else first

    def _with_its_boxes(self, markup: str) -> str:
        """What only leads up to the answer has no box, and a formula that is asked for has one."""
        asked = self.worked.formulas.keys() & {
            word for word in self.solution.wanted if not re.search(r"\.|_needed", word)
        }
        for name in asked:
            markup = markup.replace(f"= {self._formula(name)}. \\]", rf"= \boxed{{{self._formula(name)}}} \]")
        return (
            markup
            if asked - {"roc", "auc"} or self._asks("roc", "auc") and self._section == "roc"
            else markup.replace(r"\boxed{", "{")
        )

    def _formula(self, name: str) -> str:
        """As the working would write it, though it does not count as written."""
        return Vocabulary(self.worked.problem, self.notation).written(self.worked.formulas[name])

    def _lead(self, used: Mapping[str, Any], brief: bool = False) -> str:
        """The opening of a sentence that puts values in. It lists those that are new to the reader."""
        problem, seen = self.worked.problem, self.shown.values
        values = {
            name: value for name, value in used.items() if name in map(str, problem.symbols) and name in problem.values
        }
        fresh = {name: value for name, value in values.items() if seen.get(name) != value or name in self._unstated}
        seen.update(fresh)
        self._unstated -= fresh.keys()
        return str(self.say("with_new_values", values=values, fresh=fresh, brief=brief))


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
