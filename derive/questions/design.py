"""The test that a search found: its threshold and its error rates at the answer, not at the given values."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from derive.analysis.base import Compared
from derive.evaluation.substitution import agrees
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.results import Closed, Estimate, Formulas, Numbers, within
from derive.model.steps import Section, step
from derive.questions import least_risk, neyman_pearson
from derive.questions.base import Page, Question
from derive.questions.power import OF_RULE, POWER, TARGET_ERROR, TESTS, Search, without_a_coin
from derive.questions.rule import QUESTIONS as RULES
from derive.questions.rule import check_rule
from derive.verification.numbers import Check
from derive.verification.trial import Trial, run

_SHOWN = ("threshold", "randomisation", "pfa", "pd", "error")
_OF_A_LEVEL = "neyman_pearson.threshold"
_CRITERIA = {"map.": next(one for one in least_risk.QUESTIONS if one.name == "map")}


class Designed(NamedTuple):
    """A test at the values that a search found."""

    target: Any
    values: Values
    prefix: str
    """Under which its results are given."""

    @property
    def criterion(self) -> Question:
        return _CRITERIA.get(self.target.test, neyman_pearson.QUESTIONS[0])

    def numbers(self) -> Numbers:
        """Under the names that its own question gives them."""
        if self.target.test == "rule.":
            return {f"rule.{name}": one for name, one in self.target.rule.numbers(self.values).items()}
        return self.criterion.numbers(self.target.analysis, self.values)

    def renamed(self, numbers: Numbers) -> Numbers:
        own = within(self.target.test[:-1] or "neyman_pearson", numbers)
        own |= {"threshold": own["constant"]} if "constant" in own else {}
        return {f"{self.prefix}.{name}": own[name] for name in _SHOWN if name in own}


def search_of(analysis: Any) -> Search | None:
    """The search whose test is the design: the rule's if there is one, else that for an error, else for a power."""
    return next((search for search in (OF_RULE, TARGET_ERROR, POWER) if search.targets(analysis)), None)


def designs(analysis: Any, values: Values) -> Iterator[Designed]:
    search = search_of(analysis)
    for place, (target, found) in enumerate(search.found(analysis, values) if search else ()):
        if found.value is not None:
            yield Designed(target, target.values_at(values, found.value), "design.unrandomised" if place else "design")


def _threshold_worked(page: Page, design: Designed) -> dict[str, Any]:
    """The formula of the threshold, for the design's values to be put in; or else the sums behind a rule's rates."""
    from derive.analysis.binary.asked import substitution  # Only documents need these.
    from derive.analysis.binary.chances import chances

    target, numbers = design.target, within(design.prefix, page.numbers)
    question, name = (RULES[0], "rule.constant") if target.test == "rule." else (design.criterion, _OF_A_LEVEL)
    formula = page.closed(question).formulas.get(name) if page.problem.samples == target.problem.samples else None
    if formula is not None and "threshold" in numbers and _gives(formula, numbers["threshold"], design.values):
        return {"formula": formula, "values": design.values, **substitution(formula, design.values)}
    if target.test != "rule." or not target.rule.steps:
        return {}
    return {"sums": chances(target.problem, target.rule.completed(design.values), target.problem.rule, numbers, True)}


def _gives(formula: Any, number: Estimate, values: Values) -> bool:
    return names_in(formula) <= values.keys() and agrees(number, formula, values)


class Design(Question):
    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def is_shown(self, problem: ProblemRecord) -> bool:
        return self.name in problem.ask or any(search.is_shown(problem) for search in (OF_RULE, TARGET_ERROR, POWER))

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        return {k: v for design in designs(analysis, values) for k, v in design.renamed(design.numbers()).items()}

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def exact(self, analysis: Any, values: Values) -> Formulas:
        return {}

    def check(self, check: Check, analysis: Any) -> None:
        """The test passes its own question's check at the answer, which has passed that of the search."""
        for design in designs(analysis, check.values):
            target, numbers = design.target, design.numbers()
            answer = check.others(search_of(analysis).name).get(target.name, Estimate(float("nan")))  # type: ignore[union-attr]
            for name, number in design.renamed(numbers).items():
                check.equal(name, number.value)
                check.require(name, answer.value == float(design.values[target.unknown.name]), "be at a checked answer")

            def by_its_own_check(trial: Trial, design: Designed = design, numbers: Numbers = numbers) -> None:
                inner = Check(trial, numbers, check.others)
                if design.target.test == "rule.":
                    check_rule(inner, design.target.rule)
                else:
                    design.criterion.check(inner, design.target.analysis)

            run(by_its_own_check, target.problem, design.values, check.trial.coverage)

    def steps(self, page: Page) -> Iterable[Section]:
        steps = []
        found = list(designs(page.analysis, page.values))
        for design in found[-1:] if without_a_coin(page) else found:
            target, numbers = design.target, within(design.prefix, page.numbers)
            case = None if target.test == "rule." else target.at(design.values).case
            data = {"unknown": target.unknown, "value": page.numbers[target.name], "test": target.test[:-1]}
            compared = {"statistic": None if case is None or case.statistic_is_llr else case.statistic}
            constant = target.problem.free_constant(design.values)
            data |= _threshold_worked(page, design) if page.wanted else {}
            steps.append(
                step(
                    "design", **data, **compared, numbers=numbers, direction=case and case.direction, constant=constant
                )
            )
        return [Section("design", tuple(steps))]

    def compared(self, prefix: str, analysis: Any, values: Values) -> Compared | None:
        design = next(design for design in designs(analysis, values) if design.prefix == prefix)
        return (design.target.rule if design.target.test == "rule." else design.target.analysis).compared(design.values)

    def meaning(self, name: str, analysis: Any) -> str:
        target = search_of(analysis).targets(analysis)[".unrandomised." in name]  # type: ignore[union-attr]
        constant = target.test == "rule." and name.endswith("threshold")
        return f"{'the constant ' * constant}of {TESTS[target.test]}, at {target.name}"


QUESTIONS = [Design("design", always=True, rank=72)]
