"""A rule's mean cost, or its probability of error, under costs or priors that the rule itself ignores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from derive.analysis.base import Analysis
from derive.model.costs import as_numbers, confusion_name, costs_of, weights_of
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Numbers
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.questions.least_risk import LeastRisk, LeastRiskOfClasses
from derive.questions.neyman_pearson import NeymanPearson
from derive.verification.numbers import Check


@dataclass(frozen=True)
class Loss(Question):
    criterion: str = "map"
    scored_as: str = "bayes"
    """The criterion whose costs count."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def numbers(self, analysis: Analysis, values: Values) -> Numbers:
        kind: type[Question] = LeastRisk if len(analysis.problem.hypotheses) == 2 else LeastRiskOfClasses
        kind = NeymanPearson if self.criterion == "neyman_pearson" else kind
        return self._risk(analysis.problem, values, kind(self.criterion).numbers(analysis, values))

    def _chances(self, problem: ProblemRecord, found: Numbers) -> dict[tuple[int, ...], Estimate]:
        """Of each decision under each class. Empty unless they are all known."""
        count, name = len(problem.priors), self.criterion
        if count == 2 and (size := found.get(f"{name}.pfa")):
            rates = Estimate(1 - size.value, size.error), found[f"{name}.pmiss"], size, found[f"{name}.pd"]
            return dict(zip(np.ndindex(2, 2), rates, strict=True))
        names = {place: confusion_name(name, *place) for place in np.ndindex(count, count)}
        return {place: found[key] for place, key in names.items()} if found.keys() >= {*names.values()} else {}

    def _risk(self, problem: ProblemRecord, values: Values, found: Numbers) -> Numbers:
        weights, chances = as_numbers(weights_of(problem, self.scored_as), values), self._chances(problem, found)
        if weights is None or not chances:
            return {}
        return {self.prefixes[0]: sum((float(weights[at]) * one for at, one in chances.items()), Estimate(0.0))}

    def check(self, check: Check, analysis: Analysis) -> None:
        """It is a sum of the checked chances of each decision."""
        if check.numbers:
            for name, risk in self._risk(check.problem, check.values, check.others(self.criterion)).items():
                check.equal(name, risk.value, 5 * risk.error + 1e-12 * abs(risk.value))

    def steps(self, page: Page) -> Iterable[Section]:
        problem, total = page.problem, page.numbers.get(self.prefixes[0])
        costs, event = costs_of(problem, self.scored_as), self.prefixes[0].partition(".")[2]
        terms = [
            ((put_values(costs[i][j], page.values), put_values(problem.priors[j], page.values)), chance)
            for (i, j), chance in self._chances(problem, page.numbers).items()
            if costs[i][j] != 0
        ]
        summed = step("weighted_total", criterion=self.criterion, event=event, terms=terms, total=total, asked=True)
        return [Section("class_risk" if event == "risk" else "map_errors", (summed,) * bool(total))]


QUESTIONS = [
    Loss(f"{name}_{total}", kinds, prefixes=(f"{name}.{total}",), rank=31, criterion=name, scored_as=scored_as)
    for name, total, scored_as, kinds in (
        ("ml", "risk", "bayes", ("binary", "multiclass")),
        ("map", "risk", "bayes", ("binary", "multiclass")),
        ("neyman_pearson", "risk", "bayes", ("binary",)),
        ("neyman_pearson", "error", "map", ("binary",)),
    )
]
