"""The operations that criteria are written in, in floating point. `ClosedTest` has the same ones in symbols."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from scipy.special import expit

from derive.analysis.binary.actions import Ladder, ladder
from derive.analysis.binary.balancing import Balanced, equaliser, neyman_pearson, root_error
from derive.analysis.binary.envelope import Envelope, envelope, is_ordinary
from derive.analysis.binary.operating import RATES, ROOT_ERROR, Operating
from derive.evaluation.digits import precisely
from derive.model.costs import Costs, at_values, regrets
from derive.model.results import Estimate, Numbers

if TYPE_CHECKING:
    from derive.analysis.binary.exact import ExactTest


class FloatTest(Operating):
    """Probabilities are Estimates; priors, costs and levels stay exact."""

    def table(self, rows: Any) -> Costs | None:
        return at_values(rows, self.values)

    @cached_property
    def costs(self) -> Costs | None:
        return self.table(self.problem.costs)

    @cached_property
    def envelope(self) -> Envelope | None:
        return None if self.costs is None else envelope(self.costs)

    @property
    def costed(self) -> "FloatTest":
        return self

    @property
    def ordinary(self) -> bool:
        return is_ordinary(self.problem.costs, self.envelope)

    @cached_property
    def exact(self) -> "ExactTest":
        from derive.analysis.binary.exact import ExactTest  # Only documents need it.

        return ExactTest(self)

    def log(self, ratio: sp.Expr) -> Estimate:
        return Estimate(math.log(ratio))

    def tidy(self, number: Estimate) -> Estimate:
        return number

    def risk(self, risks: tuple[Estimate, Estimate], priors: Any) -> Estimate:
        return priors[0] * risks[0] + priors[1] * risks[1]

    def prior_at(self, gamma: Estimate | sp.Expr, odds: Any = 1) -> Estimate | None:
        """The prior of H1 whose Bayes test has this gamma, if the errors' costs are in these odds."""
        if isinstance(gamma, sp.Basic) and not math.isfinite((gamma := self._number(gamma)).value):
            return None
        prior = float(expit(math.log(odds) - gamma.value))
        return Estimate(prior, prior * (1 - prior) * gamma.error)

    def _number(self, formula: sp.Expr) -> Estimate:
        return Estimate(float(precisely(formula, self.values)))

    def with_gamma(self, gamma: Estimate) -> Numbers:
        """The test L >= gamma."""
        point = self.at_gamma(gamma.value)
        threshold = self.threshold(point.t)
        return {"gamma": gamma, "threshold": threshold, **self.rates(point, ROOT_ERROR * bool(threshold.error))}

    def with_actions(self, priors: Any) -> Numbers:
        """The rule of least risk where the costs give it several thresholds, or none."""
        assert self.costs is not None and self.envelope is not None
        rule = ladder(self, self.costs, self.envelope, math.log(priors[0] / priors[1]))
        found = self.of_ladder(rule, float(rule.risks(self.costs) @ np.array(priors, float)))
        confusion = {f"confusion.{i}.{j}": self._chance(chance) for (i, j), chance in np.ndenumerate(rule.confusion)}
        return found | confusion if len(self.costs) > 2 else found

    def least_risk(self, prior: float) -> float:
        """The Bayes risk when H1 has this prior."""
        if prior in (0, 1):
            return float(np.array(self.costs, float)[:, int(prior)].min())
        return self.with_actions((1 - prior, prior))["risk"].value

    def _chance(self, chance: float) -> Estimate:
        """A difference of two tail probabilities."""
        return Estimate(float(chance), self.error if 0 < chance < 1 else 0.0)

    def of_ladder(self, rule: Ladder, risk: float, error: float = 0.0) -> Numbers:
        assert self.costs is not None and self.envelope is not None
        found = {}
        if not rule.gammas and len(self.costs) == 2:
            gamma = -math.inf if self.envelope.actions == (1,) else math.inf
            found = {"gamma": Estimate(gamma), "threshold": Estimate(self.direction * gamma)}
        for place, (gamma, t) in enumerate(zip(rule.gammas, rule.thresholds, strict=True), 1):
            found[f"gamma.{place}"] = Estimate(gamma, 10 * error)
            found[f"threshold.{place}"] = (
                Estimate(t, 10 * error * abs(t)) if 0 < abs(error * t) < math.inf else self.threshold(t)
            )
        rates = dict(zip(RATES, map(self._chance, rule.point[1:]), strict=True))
        spread = float(np.ptp(np.array(self.costs, float))) * bool(rule.gammas)
        return found | rates | {"risk": Estimate(risk, spread * max(error, self.error))}

    @cached_property
    def most_powerful(self) -> Balanced:
        return neyman_pearson(self, self._number(self.problem.false_alarm).value)

    def with_level(self, level: sp.Expr) -> Numbers:
        """The most powerful test of the problem's level."""
        found = self._balanced(self.most_powerful, closed=self.case.threshold_for is not None)
        return found | {"pfa": Estimate(float(level))}

    def unrandomised(self, level: sp.Expr) -> Numbers:
        """The most powerful likelihood-ratio test within the level that needs no coin."""
        best = self.most_powerful
        if best.share == 1:
            return {name: found for name, found in self.with_level(level).items() if name in (*RATES, "threshold")}
        # The threshold that leaves the tie out is the next value of the statistic, where that is known.
        t = self.call("threshold_for", float(level)) if self.has_atoms and not self.flats else best.strict.t
        return {"threshold": Estimate(float(t)), **self.rates(best.strict)}

    @cached_property
    def equaliser(self) -> Balanced:
        assert self.costs is not None
        right = float(self.costs[0][0]), float(self.costs[1][1])
        return equaliser(self, right, *map(float, regrets(self.costs)))

    def with_equal_risks(self) -> Numbers:
        return self._balanced(self.equaliser, closed=False)

    def _balanced(self, found: Balanced, closed: bool) -> Numbers:
        """`closed` says that the threshold comes from a formula."""
        point = found.point
        slip = 0.0 if closed else root_error(self, found)
        sloping = slip and math.isfinite(found.gamma) and not found.in_flat
        moved = abs(self.level(point.t + slip) - self.level(point.t)) if sloping else 0.0
        numbers = {"gamma": Estimate(found.gamma, moved), "threshold": Estimate(point.t + 0.0, slip)}
        # The equation passes the error of one rate on to the other.
        numbers |= self.rates(point, 0.0 if closed or found.ties else ROOT_ERROR)
        if abs(found.gamma) < 700:
            (alarm, miss), slope = self.slips(point.t), math.exp(found.gamma)
            passed = {"pfa": min(miss / slope, point.pfa), "pd": alarm * slope, "pmiss": alarm * slope}
            numbers |= {name: numbers[name] + Estimate(0.0, passed[name]) for name in passed}
        if found.ties:
            gap = found.wide.pfa - found.strict.pfa
            numbers["randomisation"] = Estimate(found.share, min(2 * self.error * point.pfa / gap, 1) if gap else 0.0)
        return numbers

    def area(self) -> Estimate:
        area = self.call("auc")
        return Estimate(area, 0.0 if self.case.auc is not None else ROOT_ERROR + self.error * (1 - area))

    def power_at(self, size: Estimate) -> Estimate:
        """The ROC at a size."""
        best, higher = (self.call("roc", min(size.value + slip, 1.0)) for slip in (0.0, size.error))
        return Estimate(best, higher - best + self.error * min(best, 1 - best))

    def rates_near(self, gammas: Any) -> tuple[Any, Any]:
        """Bounds on P(L >= gamma) under each hypothesis, which allow for rounding in gamma and for a tie."""
        nudge = np.nan_to_num(1e-9 * (1 + np.abs(gammas)), posinf=0)
        t = self.call("threshold", np.concatenate([gammas + nudge, gammas - nudge]))
        low, high = np.split(np.array([self.call("pfa", t), self.call("pd", t)]), 2, axis=1)
        return low * (1 - 5 * self.error), high * (1 + 5 * self.error)
