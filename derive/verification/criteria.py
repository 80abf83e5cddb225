"""The check of a pair's numbers: each criterion's error rates and risk, from the raw laws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from derive.model.problem import ProblemRecord, Values
from derive.model.steps import Estimate
from derive.verification.choices import as_table, confusion_bounds, mean_bounds
from derive.verification.curve import Curve
from derive.verification.floats import evaluate
from derive.verification.references import Label, Points
from derive.verification.settings import names_in, too_many_samples
from derive.verification.trial import Record, Trial, run


def verify_numbers(
    problem: ProblemRecord, values: Values, estimates: Mapping[str, Estimate], closed: bool = False
) -> None:
    """Raise VerificationError if a number disagrees with the raw laws. What is out of the check's reach passes.

    `closed` says that they come from formulas, which have been checked at moderate numbers of samples.
    """
    if closed and too_many_samples(problem, values):
        return
    if all(symbol.name in values for symbol in problem.parameters):
        run(lambda trial: _NumbersCheck(trial, estimates).run(), problem, values, Record())


def _comparisons(condition: Any) -> list[sp.Rel]:
    return [condition] if condition.is_Relational else [one for part in condition.args for one in _comparisons(part)]


class _NumbersCheck:
    def __init__(self, trial: Trial, estimates: Mapping[str, Estimate]) -> None:
        self.trial, self.estimates, self.reference = trial, estimates, trial.reference
        self._known: dict[bytes, tuple[Any, Any]] = {}

    def _table(self, rows: Any) -> Any:
        settled = names_in(*(entry for row in rows for entry in row)) <= self.trial.scope.keys()
        return as_table(rows, self.trial.scope) if settled else np.full((len(rows), 2), np.nan)

    def _expect(self, name: str, low: Any, high: Any) -> None:
        if found := self.estimates.get(name):
            error = 5 * found.error + 1e-6 * abs(found.value) + 1e-12
            self.trial.expect(name, found.value, low - error, high + error)

    def _expect_rates(self, name: str, low: Any, high: Any) -> None:
        self._expect(f"{name}.pfa", low[0], high[0])
        self._expect(f"{name}.pd", low[1], high[1])
        self._expect(f"{name}.pmiss", 1 - high[1], 1 - low[1])

    def run(self) -> None:
        problem, mistakes = self.trial.problem, 1 - np.eye(2)
        priors, costs = self._table([problem.priors]), self._table(problem.costs)
        self._least_risk("ml", "error", mistakes / 2)
        self._least_risk("map", "error", mistakes * priors)
        self._least_risk("bayes", "risk", costs * priors)
        self._on_the_curve(costs)
        if "rule.pfa" in self.estimates and self.reference.faithful:
            self._given_rule()

    def _least_risk(self, name: str, total: str, weights: Any) -> None:
        if not np.isfinite(weights).all():
            return
        if weights.tobytes() not in self._known:
            self._known[weights.tobytes()] = confusion_bounds(self.reference, weights)
        low, high = self._known[weights.tobytes()]
        self._expect(f"{name}.{total}", *mean_bounds(weights, low, high))
        if len(weights) == 2 and weights[1, 0] > weights[0, 0] and weights[0, 1] > weights[1, 1]:
            self._expect_rates(name, low[1], high[1])

    def _on_the_curve(self, costs: Any) -> None:
        curve, found = Curve(self.reference), self.estimates
        ordinary = len(costs) == 2 and costs[1, 0] > costs[0, 0] and costs[0, 1] > costs[1, 1]
        for name in ("neyman_pearson", *["minimax"] * bool(ordinary)):
            if size := found.get(f"{name}.pfa"):
                least, greatest = curve.power(np.clip(size.value + np.array([-5, 5]) * size.error, 0, 1))
                self._expect(f"{name}.pd", least[0], greatest[1])
        if ordinary and np.isfinite(costs).all():
            levels = np.linspace(0, 1, 2001)
            under_null = costs[0, 0] + (costs[1, 0] - costs[0, 0]) * levels
            worst, best = (costs[0, 1] + (costs[1, 1] - costs[0, 1]) * power for power in curve.power(levels))
            self._expect(
                "minimax.risk", np.maximum(under_null[:-1], best[1:]).min(), np.maximum(under_null, worst).min()
            )

    def _given_rule(self) -> None:
        rule, scope = self.trial.problem.rule, self.trial.scope

        def label(points: Points) -> Any:
            """0 or 1, or 2 where rounding could change the rule's answer."""
            nudged = (evaluate(rule, {**scope, "x": points.x * (1 + step)}) for step in (-1e-13, 0, 1e-13))
            votes = sum(nudged, np.zeros(len(points.x), dtype=int))
            return np.where(votes % 3, 2, votes // 3)

        def border(relation: sp.Rel) -> Label:
            return lambda points: evaluate(relation.lhs - relation.rhs, {**scope, "x": points.x})

        shares = self.reference.shares_between([*map(border, _comparisons(rule))], label, 2)
        low, high = self.reference.bounds(shares[:, 1:2], shares[:, 1:].sum(axis=1, keepdims=True))
        self._expect_rates("rule", low[:, 0], high[:, 0])
