"""One part with its answers: the results and the steps that are its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from derive.answers import Answers
from derive.errors import Unsupported
from derive.model.parts import Part
from derive.model.problem import Values
from derive.model.results import Numbers, Result
from derive.model.steps import Section, Worked, WorkedPart, step
from derive.parts.attained import at_the_typed_level
from derive.parts.listed import at_listed_values
from derive.parts.requests import Request, is_under
from derive.questions.alternatives import is_of_h0, with_any_alternative

_SECTIONS = {
    "ratio": (
        "llr",
        "discriminant",
        "observed.llr",
        "observed.ratio",
        "observed.posterior",
        "observed.ml",
        "observed.map",
        "observed.bayes",
    ),
    "threshold": ("statistic", "direction", "threshold", "observed.statistic", "ml.rule", "map.rule", "bayes.rule"),
    "errors": ("pfa", "pd", "pmiss", "observed.p_value", "observed.p_value_two_sided"),
    "estimation": ("mle", "mle_h0", "wald", "score", "conditional"),
    "reduction": ("llr", "observed.llr", "wilks"),
    "class_discriminants": ("discriminant", "observed"),
}
"""The section of a derivation after which nothing more is needed for these results."""
_POWER = ("pd", "pmiss", "roc", "power")
_ONLY_FOR = {
    **dict.fromkeys(("class_errors", "class_confusion"), ("error", "risk", "confusion", "pfa")),
    **dict.fromkeys(("power_curve", "power"), _POWER),
    "chernoff": ("bounds", "chernoff"),
    "glrt_region": ("rule", "threshold"),
    "divergences": ("bounds", "kl"),
    **dict.fromkeys(("error_bounds", "bound_numbers"), ("bounds", "chernoff", "bhattacharyya")),
}
"""Steps and figures that a part shows only if it asks for one of these."""


@dataclass(frozen=True)
class SolvedPart:
    part: Part
    request: Request
    answers: Answers
    curves: tuple[str, ...] = ()
    """The tests whose power it asks for as a function, each as `rule.power_function` or the like."""
    at_a_value: bool = True
    """Whether it asks for that power at the given values too."""
    by_roc: bool = False
    """Whether it only reads a point from the ROC that an earlier part has found."""

    @property
    def values(self) -> Values:
        return self.part.problem.values

    def _is_own(self, name: str) -> bool:
        questions = (one for one in self.answers.shown if one.name in self.request.questions)
        return self.request.wants(name) or any(one.owns(name) or one.name == name for one in questions)

    def is_whole(self, name: str) -> bool:
        """Whether the result belongs to a question that is asked whole."""
        return any(one.name in self.request.wanted and one.owns(name) for one in self.answers.shown)

    def numbers(self) -> Numbers:
        """Those of its questions, with those that it asks for first."""
        found: Numbers = {}
        for question in self.answers.numbered:
            asked = question.name in self.request.questions
            if asked or any(map(question.owns, self.request.starts)):
                theirs = self.answers.checked(question, self.values).numbers
                found |= {name: number for name, number in theirs.items() if asked or self.request.wants(name)}
        return {name: found[name] for name in sorted(found, key=lambda name: not self.request.wants(name))}

    def formulas(self) -> list[str]:
        return [name for name in self.answers.formulas() if self._is_own(name)] if self.request.wanted else []

    def results(self) -> dict[str, Result]:
        found = self.answers.results(self.values) if self.request.wanted else {}
        return {name: result for name, result in found.items() if self._is_own(name)}

    def findings(self) -> dict[str, str]:
        found = self.answers.findings(self.values) if self.request.wanted else {}
        return {name: words for name, words in found.items() if name in ("case", *self.request.questions)}

    def worked(self, figures: bool) -> WorkedPart:
        if not self.request.wanted:
            return WorkedPart(Worked(self.part.problem, ()))
        wanted = (*(word for word in self.request.wanted if self.at_a_value or not word.endswith(".pd")), *self.curves)
        values = with_any_alternative(self.answers, self.values, wanted)
        worked = self.answers.worked(values, figures, (*wanted, *["by_roc"] * self.by_roc))
        worked = at_the_typed_level(worked, self.part.problem.false_alarm)
        if values is not self.values:
            own = {name: number for name, number in worked.numbers.items() if is_of_h0(name, wanted)}
            problem = replace(worked.problem, values=self.values)
            worked = replace(worked, problem=problem, numbers=own, figures=_curves_of(worked) if self.curves else {})
        names = [*worked.numbers, *worked.formulas]
        single = [word for word in wanted if word not in self.request.questions]
        results = dict.fromkeys(name for word in single for name in names if is_under(name, word))
        sections = tuple(map(self._trimmed, self._needed(worked.sections)))
        sections += tuple(at_listed_values(self.part, self.answers, wanted))
        return WorkedPart(replace(worked, sections=sections), wanted, tuple(results))

    def _needed(self, sections: tuple[Section, ...]) -> Iterator[Section]:
        wanted, names = self.request.wanted, [section.name for section in sections]
        stops = [
            next(
                (
                    stop
                    for stop, keys in _SECTIONS.items()
                    if stop in names and any(is_under(word, key) for key in keys)
                ),
                "",
            )
            for word in wanted
            if word != "observed" or not any(one.startswith("observed.") for one in wanted)
        ]
        last = max(stops, key=names.index) if all(stops) else None
        curve = "roc" in self.request.questions or "threshold_for" in wanted
        for place, section in enumerate(sections):
            if section.question:
                needed = section.question in self.request.questions
            elif section.name == "errors" and {*wanted} <= {"ump", "llr", "statistic"} or self._needs_no_ratio:
                needed = False
            elif (section.name == "roc" or _closes(section)) and "roc" in self.request.context:
                needed = curve
            elif last is None or _closes(section):
                needed = last is None
            else:
                needed = (names.index(section.name) if section.name else place) <= names.index(last)
            yield from [section] * needed

    @property
    def _needs_no_ratio(self) -> bool:
        """A given rule does not rest on the likelihood ratio, nor a two-sided p-value on either side's test."""
        wanted = {*self.request.wanted} - {"observed"}
        if "observed.p_value_two_sided" in wanted:
            return "neyman_pearson" not in self.request.questions
        others = ("design", "samples_needed", "strength_needed", "approximate", "uncorrected")
        own = all(word.startswith(("rule", "observed.rule", "observed.p_value", *others)) for word in wanted)
        ruled = self.part.problem.rule is not None and "neyman_pearson" not in self.request.questions
        return own and ruled and "rule.shortfall" not in wanted

    def _trimmed(self, section: Section) -> Section:
        """Without the steps and the closing figures that answer something else."""
        words = {key for word in self.request.wanted for key in word.split(".")}
        words |= {*self.request.questions} & {"roc", "power"}

        def serves(name: str) -> bool:
            return name not in _ONLY_FOR or bool(words & {*_ONLY_FOR[name]})

        # A power function brings its own figure, and the Neyman-Pearson test's would show its coin.
        drawn = not self.curves and "unrandomised" not in words
        steps = [one for one in section.steps if serves(one.rule) and (drawn or "figure" not in one.rule)]
        if steps and all("figure" in one.rule for one in steps) and section.name:
            steps = []
        steps = [
            step("figure", names=[*filter(serves, one.data["names"])]) if one.rule == "figure" else one for one in steps
        ]
        if _closes(section):
            steps = [step("figure", names=one.data["names"][-1:]) for one in steps] if "roc" in words else steps
        return replace(section, steps=tuple(steps))


def _curves_of(worked: Worked) -> dict[str, Any]:
    """The figures that need no one alternative, without the mark at the one that was drawn."""
    from derive.figures.record import Mark  # Only documents need it.

    found = {}
    for name in filter(worked.figures.__contains__, ("power_curve", "power.rule")):
        with suppress(Unsupported):
            figure = worked.figures[name]
            found[name] = replace(figure, layers=tuple(one for one in figure.layers if not isinstance(one, Mark)))
    return found


def _closes(section: Section) -> bool:
    """Whether it is the figures at the end of a solution."""
    return not section.name and all(one.rule == "figure" for one in section.steps)
