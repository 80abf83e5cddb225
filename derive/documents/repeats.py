"""The working of one of a teacher's parts, without the steps and figures that an earlier part has shown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from derive.documents import digits
from derive.documents.blocks import Block
from derive.documents.borrowing import with_named_sum
from derive.documents.comparing import Scores
from derive.documents.replies import Verdict
from derive.documents.vocabulary import Vocabulary
from derive.documents.wording import Wording
from derive.model.parts import Part as Question
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, WorkedPart, step

_LEAD = re.compile(r"\\withvalues(briefly)?")
"""Stands for the values while a step is compared with earlier ones. The macro `with_values` writes it."""
_DRESS = re.compile(r"\\boxed|\\(?:begin|end)\{answer\}|\*\*|[{}\s]|[.,](?!\d)")
"""All that tells a step that ends in an answer from the same step on the way to another."""
_ANSWER = re.compile(r"\\begin\{answer\}.*?\\end\{answer\}", re.DOTALL)
_PROVISO = re.compile(r"\s*We (?:take it|may take)(?:\$[^$]*\$|[^$.])*\.(?=\s)")
_ROWS = re.compile(r"(?<=\\\[)(?:(?!\\\]|\\begin).)*?\\\\", re.DOTALL)
"""The first row of a display that has several."""
_NULL_LAW = re.compile(r"\\\[(.*?)\\text\{ under \} \\H0")
_LEAST_REPEAT = 60
"""Fewer characters may recur by chance."""
_NO_TESTS = ("", "observed", "bounds", "clt", "posterior_law")
_OWN_STEPS = (
    "teachers_words",
    "builds_on",
    "yes_or_no",
    "best_form",
    "decision_changes",
    "sum_of_errors",
    "part_result",
    "two_discriminants",
    "evaluated",
    "compared_with",
)
"""These are never left out."""


@dataclass
class Shown:
    """What the reader has seen so far."""

    steps: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The markup of each, with the letter of its part and the question that it answered."""
    working: dict[str, str] = field(default_factory=dict)
    """The markup of each part, without its `_DRESS`."""
    verdicts: list[Verdict] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)
    wanted: set[str] = field(default_factory=set)
    """What the earlier parts asked for."""
    numbers: dict[str, str] = field(default_factory=dict)
    """The part that worked out each result, by its `_identity`."""
    scores: dict[str, Scores] = field(default_factory=dict)
    thresholds: dict[str, tuple[str, Any, Any]] = field(default_factory=dict)
    """For each criterion, the part that first wrote its threshold as a formula, that formula, and the level."""


class Unrepeated(Wording):
    def __init__(self, whole: Wording, question: Question, solution: WorkedPart, shown: Shown) -> None:
        problem = replace(solution.worked.problem, source=whole.worked.problem.source)
        problem = with_named_sum(problem, whole.worked.formulas.get("statistic"), whole.worked.problem)
        notation = replace(whole.notation, own=problem.own, taken=problem.taken_names)
        super().__init__(
            replace(solution.worked, problem=problem), notation, whole.width, whole.templates, whole.slides
        )
        self.question, self.solution, self.shown = question, solution, shown
        self._defined = shown.functions
        self._names |= {"part": question, "asks": self._asks, "asks_by_name": solution.wanted.__contains__}
        self._names["cited"] = self._said_in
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

    def _steps(self, section: Section) -> tuple[tuple[Block, ...], ...]:
        self._answering, self._section = section.question, section.name
        if not section.question and (earlier := self._derived_before(section)):
            self._reused.setdefault(earlier, section.name)
            return super()._steps(replace(section, steps=self._power_at_any_threshold(section)))
        steps = super()._steps(self._shortened(section))
        self._in_cases |= bool(steps and section.when)
        return steps

    def _about(self, problem: ProblemRecord) -> Wording:
        inner = super()._about(problem)
        if isinstance(inner, type(self)):  # It is a copy from an earlier section.
            inner._section = self._section
        return inner

    def _power_at_any_threshold(self, section: Section) -> tuple[Step, ...]:
        """A sample size rests on the law under H1, which a part that only set a level has left out."""
        sized = any(word in ("samples_needed", "strength_needed", "power", "design") for word in self.solution.wanted)
        known = any(re.search(r"^(pd|pmiss|roc|distribution)$|power_function", word) for word in self.shown.wanted)
        rates = (one for one in section.steps if one.rule == "error_probabilities" and sized and not known)
        return tuple(step("power_at_any_threshold", **one.data) for one in rates)

    def _shortened(self, section: Section) -> Section:
        return section

    def _derived_before(self, section: Section) -> str:
        """The earlier part that has this section's result, though its words for it may be other than this one's."""
        formulas = self.worked.formulas
        if all(
            word.endswith("_needed") or word in ("power", "target_error", "design", "ump")
            for word in self.solution.wanted
        ):
            test = "map" if self._asks("map", "target_error") else "neyman_pearson"
            if found := [letter for letter, question in self.shown.steps.values() if question == test]:
                # A target for the error starts from its formula, which may have come after the rule.
                error = self._said_in(self._formula("map.error")) if test == "map" and "map.error" in formulas else ""
                if error > found[0]:
                    return error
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
        if recalled := self._recalled(rule, data, markup, earlier):
            self._written.append(" ".join(recalled.split()))
            self._given.update(data.get("gives", ()))
            return recalled
        if (
            earlier
            and not (rule == "error_rate" and data["box"])
            and not (states_rule and f"{self._answering}.rule" in self.solution.wanted)
        ):
            letter, question = earlier
            if "densities" not in rule:
                test = self._reused.get(letter) == "test" or question == self._answering not in _NO_TESTS
                self._reused[letter] = "test" if test else self._section
            return ""
        markup = self._without_repeats(markup, rule)
        markup = self._with_new_figures(markup) if rule == "power_in_parameters" else markup
        spoken_of = rule == "deflection" and self._mentions("deflection")
        markup = markup if self._answering or spoken_of else self._with_its_boxes(markup)
        self._written.append(" ".join(markup.split()))
        self._given.update(data.get("gives", ()))
        markup = _LEAD.sub(lambda found: self._lead(data.get("values", {}), bool(found[1])), markup)
        return re.sub(r"\bHere\s+the\b", "The", markup)

    def _recalled(self, rule: str, data: Mapping[str, Any], markup: str, earlier: tuple[str, str] | None) -> str:
        """An answer that an earlier part has worked out on its way is only quoted."""
        if (
            rule == "error_rate"
            and data["box"]
            and data["numbers"]
            and not self._mentions("in terms of|express|formula")
        ):
            for source in (rate := data["rate"], {"pd": "pmiss", "pmiss": "pd"}.get(rate)):
                letter, numbers = self._found_in(f"{data['criterion']}.{source}"), data["numbers"]
                if letter and (source == rate or 1e-3 < numbers[rate].value < 1 - 1e-3):
                    self._reused.clear()
                    return str(self.say("rate_recalled", rate=rate, source=source, numbers=numbers, letter=letter))
        if earlier and f"{self._answering}.rule" in self.solution.wanted and (answer := _ANSWER.search(markup)):
            return f"{self.say('rule_recalled', letter=earlier[0])} {answer[0]}"
        return ""

    def _without_repeats(self, markup: str, rule: str) -> str:
        """Without a proviso, or a first rate that only leads up to the answer, that an earlier part has given."""
        if (proviso := _PROVISO.match(markup)) and self._said_in(proviso[0]):
            markup = markup[proviso.end() :]
        row = _ROWS.search(markup) if rule == "error_probabilities" and not self._asks("pfa") else None
        return markup.replace(row[0], " ", 1) if row and self._said_in(row[0].removesuffix("\\\\")) else markup

    def _said_in(self, markup: str) -> str:
        """The first earlier part that has this markup."""
        return next((letter for letter, said in self.shown.working.items() if _DRESS.sub("", markup) in said), "")

    def _note_working(self) -> None:
        written = " ".join(self._written)
        self.shown.working[self.question.letter] = _DRESS.sub("", written)
        for name, number in self.worked.numbers.items():
            on_the_way = name in self._given or name.endswith(".threshold")
            if name in self.solution.results or on_the_way and digits.decimal(number.value, number.error) in written:
                self.shown.numbers.setdefault(self._identity(name), self.question.letter)

    def _found_in(self, name: str) -> str:
        return self.shown.numbers.get(self._identity(name), "") if name in self.worked.numbers else ""

    def _identity(self, name: str) -> str:
        """Equal numbers are not the same result if they come from other values."""
        problem = self.worked.problem
        values = sorted((one.name, problem.values.get(one.name)) for one in problem.symbols)
        return f"{name} {self.worked.numbers[name].value} {values} {problem.rule}"

    def _shown_before(self, rule: str, data: Mapping[str, Any], words: str) -> tuple[str, str] | None:
        """As `_first_shown`, allowing for the steps whose words depend on the way that led to them."""
        earlier = self._first_shown(words)
        undressed = self._first_shown(_DRESS.sub("", words))
        earlier = earlier if r"\boxed" in words and self._answering else undressed or earlier
        plain = len(words) > _LEAST_REPEAT and not re.search(r"\\boxed|\{answer\}|\*\*|\\withvalues", words)
        if not earlier and plain and (letter := self._said_in(words)):  # It was the end of a longer step.
            return letter, self._answering
        if rule == "statistic_law" and len(laws := _NULL_LAW.findall(words)) == 1 == words.count(r"\["):
            letter = self._said_in(rf"\H0\colon {laws[0]}")  # Both laws were given.
            return earlier or ((letter, "") if letter else None)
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
        # The test that follows has the box where its statistic is only the ratio.
        formulas, composite = self.worked.formulas, self.worked.problem.composite
        ratio = not composite and formulas.get("statistic") == formulas.get("llr") and not self._mentions("statistic")
        for name in asked - ({"statistic"} if ratio or composite and r"\boxed" in markup else set()):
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
        # A value that is assumed, such as a carrier's frequency, is in the formulas already.
        assumed = {one.lhs for one in self.worked.assumptions if one.is_Equality}
        letters = {str(one) for one in problem.symbols if one not in assumed} & problem.values.keys()
        values = {name: value for name, value in used.items() if name in letters}
        fresh = {name: value for name, value in values.items() if seen.get(name) != value or name in self._unstated}
        seen.update(fresh)
        self._unstated -= fresh.keys()
        return str(self.say("with_new_values", values=values, fresh=fresh, brief=brief))
