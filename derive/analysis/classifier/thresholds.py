"""The Neyman-Pearson and minimax rules of two classes, as the Bayes rule's comparison with another threshold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import Facts, NoClosedForm
from derive.analysis.classifier.classes import normal_moments, require_close
from derive.analysis.classifier.discriminants import in_decimals
from derive.analysis.classifier.errors import weighted
from derive.analysis.classifier.scoring import Scoring
from derive.derivation.pieces import pieces
from derive.model.problem import put_values
from derive.model.results import Estimate
from derive.model.special import Q
from derive.model.steps import Step, Worked, step
from derive.model.symbols import X

BY_THRESHOLD = ("neyman_pearson", "minimax")
_RATES = {"pfa": (0, 1), "pmiss": (1, 0), "pd": (1, 1)}
"""The true class, and the one that is decided."""


class Comparison(NamedTuple):
    """The rule decides the second class where the variable is on this side of the threshold."""

    variable: sp.Expr
    side: int
    threshold: Estimate
    moments: list[Any]
    """Of each class's normal law, or None."""


@dataclass(kw_only=True)
class Thresholds(Scoring):
    worked: Worked

    def _key(self, what: Any) -> Any:
        problem = self.classes.problem
        own = problem.costs if self.criterion == "minimax" else problem.false_alarm
        return (
            (super()._key(what)[:2], self.criterion, own) if "threshold" in sp.flatten([what]) else super()._key(what)
        )

    def number(self, key: str) -> Estimate:
        return self.classes.number(f"{self.criterion}.{key}")

    @cached_property
    def compared(self) -> Comparison:
        classes, formulas, costs = self.classes, self.worked.formulas, self.classes.problem.costs
        if len(costs) != 2 or classes.laws[0].discrete or f"{self.criterion}.randomisation" in classes.numbers:
            raise NoClosedForm("a rule with one threshold")
        if self.criterion == "minimax" and not (costs[0][0] == costs[1][1] == 0 < min(costs[0][1], costs[1][0])):
            raise NoClosedForm("the minimax rule for these costs")
        if classes.is_common:
            (first, second), gamma = classes.gaussians, self.number("gamma")
            moments: list[Any] = [
                (self._direction.dot(law.mean), first.squared_distance(second.mean)) for law in (first, second)
            ]
            side = 1 if self.lead else -1
            threshold = Estimate(side * gamma.value + float(moments[0][0] + moments[1][0]) / 2, gamma.error)
            return Comparison(self._direction.dot(sp.Matrix(classes.features)), side, threshold, moments)
        statistic: Any = formulas.get("statistic")
        side, threshold = formulas.get("direction", 0), self.number("threshold")
        moments = [*map(normal_moments, classes.laws)]
        smooth = "llr" in formulas and not formulas["llr"].has(sp.Piecewise)
        centred = isinstance(statistic, sp.Abs) and (statistic.args[0] - X).is_Rational and all(moments)
        if statistic not in (X, X**2, abs(X)) and not centred or side not in (1, -1) or not smooth:
            raise NoClosedForm("a threshold on the observation")
        if statistic == X**2:
            threshold = Estimate(max(threshold.value, 0) ** 0.5, threshold.error)
        return Comparison(abs(X) if statistic == X**2 else statistic, int(side), threshold, moments)

    @cached_property
    def _direction(self) -> sp.Matrix:
        first, second = self.classes.gaussians
        return first.inverse * self.gap([first.mean, second.mean])

    def _chance(self, rate: str) -> dict[str, Any]:
        """As a function of the threshold, and as the checked number."""
        (variable, side, threshold, moments), (truth, action) = self.compared, _RATES[rate]
        t, at, side = self.classes.problem.own.t, sp.Float(threshold.value), side if action else -side
        folded, centre = isinstance(variable, sp.Abs), X - variable.args[0] if isinstance(variable, sp.Abs) else 0
        row: dict[str, Any] = {"rate": rate, "truth": truth, "side": side, "number": self.number(rate)}
        if folded and moments[truth] and (centre or moments[truth][0]):  # The two tails differ.
            gap, sd, folded = centre - moments[truth][0], sp.sqrt(moments[truth][1]), False
            row["halves"] = [{"mean": -way * gap, "sd": sd, "sign": 1, "folded": False} for way in (1, -1)]
            tail = Q((t + gap) / sd) + Q((t - gap) / sd)
            tail = tail if side > 0 else 1 - tail
        elif moments[truth]:
            mean, sd = moments[truth][0], sp.sqrt(moments[truth][1])
            sign = 1 if folded else side
            row |= {"mean": mean, "sd": sd, "sign": sign, "z": in_decimals(sign * (at - mean) / sd)}
            tail = Q(sign * (t - mean) / sd)
        else:
            own = [one for one in pieces(self.classes.laws[truth], Facts()) if one.lo < at < one.hi]
            if not own:
                raise NoClosedForm("a threshold inside each class's range")
            tail = own[0].tail(1 if folded else side).xreplace({X: t})
            tail = min(tail, sp.factor(tail), key=sp.count_ops) if tail.is_polynomial(t) else tail
        if folded:
            tail = 2 * tail if side > 0 else 1 - 2 * tail
        require_close(tail.xreplace({t: at}).evalf(), row["number"].value, 1e-9)
        return row | {"tail": tail, "folded": folded}

    def _data(self) -> dict[str, Any]:
        variable, side, threshold, _ = self.compared
        return {"variable": None if self.classes.is_common else variable, "side": side, "threshold": threshold}

    def rule(self, asked: bool) -> Iterator[Step]:
        classes, data = self.classes, self._data()
        if classes.is_common and self.scores:
            data |= {"terms": self.scores.terms(self.compared.variable), "decimals": self.scores.decimals}
        if not (fresh := self.is_new("threshold")) and not asked:
            return
        if fresh and self.formula:
            yield self.formula
        elif fresh:
            yield from self._comparison(data)
            yield self._equation(data)
        yield step("threshold_rule", asked=asked, source=self.source("threshold"), **data)

    def _comparison(self, data: dict[str, Any]) -> Iterator[Step]:
        if not self.is_new("projection"):
            yield self.step("same_comparison", source=self.source("projection"), **data)
        elif self.classes.is_common:
            known = self.first_source("direction")
            yield from () if known else self.inverse()
            yield self.step("projected", weights=self._direction, moments=self.compared.moments, known=known, **data)
        else:
            earlier = self.first_source("rule")
            yield from () if earlier else self.densities()
            llr = put_values(self.worked.formulas["llr"], self.worked.problem.values)
            yield self.step(
                "ratio_monotone", llr=llr, source=earlier, inverted=self.has_shown("ratio") and not self.lead, **data
            )

    def _equation(self, data: dict[str, Any]) -> Step:
        problem = self.classes.problem
        if self.criterion == "minimax":
            return step("risks_equalised", rows=[*map(self._chance, ("pfa", "pmiss"))], costs=problem.costs, **data)
        return step("error_fixed", row=self._chance("pfa"), level=problem.false_alarm, **data)

    def result(self, key: str) -> Iterator[Step]:
        costs, source = self.classes.problem.costs, self.source("threshold")
        if key in _RATES:
            self.is_new(("threshold", key))
            yield step("chance_at_threshold", row=self._chance(key), source=source, asked=True, **self._data())
        elif key == "error" or key == "risk" and self.criterion != "minimax":
            yield from self._total(key)
        elif key == "risk":
            require_close(costs[1][0] * self.number("pfa").value, self.number("risk").value)
            yield step("equal_risk", row=self._chance("pfa"), cost=costs[1][0], risk=self.number("risk"))
        elif key == "prior":
            ratio = sp.exp(sp.Float(self.number("gamma").value))
            require_close(costs[1][0] / (costs[1][0] + costs[0][1] * ratio), self.number("prior").value)
            yield step("prior_at_threshold", ratio=in_decimals(ratio), costs=costs, prior=self.number("prior"))
        else:
            raise NoClosedForm("the working of this result")

    def _total(self, key: str) -> Iterator[Step]:
        """The two errors, weighted by the priors that the rule ignores."""
        problem = self.classes.problem
        costs = problem.costs if key == "risk" else self.costs
        if costs[0][0] or costs[1][1]:
            raise NoClosedForm("the risk for these costs")
        if self.is_new(("threshold", "pmiss")):
            data = {"source": self.source("threshold"), "asked": False}
            yield step("chance_at_threshold", row=self._chance("pmiss"), **data, **self._data())
        terms = [((costs[1 - j][j], problem.priors[j]), self.number(rate)) for j, rate in enumerate(("pfa", "pmiss"))]
        event = "risk of errors" if key == "risk" else key
        yield self.step("weighted_total", event=event, terms=terms, total=weighted(terms), asked=True)

    def observed(self) -> Step:
        variable, side, threshold, _ = self.compared
        point = sp.flatten([self.classes.problem.observed])
        value = variable.xreplace(dict(zip(self.classes.features, point, strict=True)))
        gap, action = side * (float(value) - threshold.value), self.classes.number(f"observed.{self.criterion}").value
        if abs(gap) < 1e-3 * (1 + abs(threshold.value)) or (gap > 0) != action:
            raise NoClosedForm("an observation that is clear of the threshold")
        data = self._data() | {"value": in_decimals(value), "action": int(action), "source": self.source("threshold")}
        return step("threshold_at", **data)
