"""The numbers of each criterion: ML, MAP, Bayes, minimax and Neyman-Pearson."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.special import expit

from derive.model.problem import put_values
from derive.model.steps import Estimate
from derive.questions.actions import Ladder, ladder, least_favourable
from derive.questions.balancing import Balanced, equaliser, neyman_pearson, root_error
from derive.questions.costs import ERRORS, Costs, Envelope, costs_at, envelope, is_ordinary, regrets
from derive.questions.operating import ROOT_ERROR, Operating, Point, value_of
from derive.verification.digits import precisely

Numbers = dict[str, Estimate]


def under(name: str, numbers: Mapping[str, Estimate]) -> Numbers:
    return {f"{name}.{key}": number for key, number in numbers.items()}


class Criteria:
    """Each method gives nothing if the values leave open the priors, costs or level that it needs."""

    def __init__(self, test: Operating) -> None:
        self.test, problem = test, test.problem
        priors = [put_values(prior, test.values) for prior in problem.priors]
        self.priors = priors if all(prior.is_number for prior in priors) else None
        self.costs = costs_at(problem, test.values)
        self.level = value_of(problem.false_alarm, test.values)

    @cached_property
    def envelope(self) -> Envelope:
        assert self.costs is not None
        return envelope(self.costs)

    @property
    def ordinary(self) -> bool:
        return self.costs is not None and is_ordinary(self.costs, self.envelope)

    def risk(self, rates: Mapping[str, Estimate], costs: Costs) -> Estimate:
        """The expected cost of a test between the first two actions."""
        assert self.priors is not None
        pfa, pd, pmiss = (rates[name] for name in ("pfa", "pd", "pmiss"))
        chances = np.array([[1 - pfa.value, pmiss.value], [pfa.value, pd.value]])
        weights = np.array(costs[:2], float) * np.array(self.priors, float)
        return Estimate(float((weights * chances).sum()), float(np.ptp(weights, axis=0) @ [pfa.error, pmiss.error]))

    def _at_gamma(self, gamma: float) -> Numbers:
        point = self.test.at_gamma(gamma)
        threshold = self.test.threshold(point.t)
        rates = self.test.rates(point, ROOT_ERROR * bool(threshold.error))
        return {"gamma": Estimate(gamma), "threshold": threshold, **rates}

    def ml(self) -> Numbers:
        return under("ml", self._at_gamma(0.0))

    def map(self) -> Numbers:
        if self.priors is None:
            return {}
        found = self._at_gamma(math.log(self.priors[0] / self.priors[1]))
        ends = zip(("prior_always_h1", "prior_always_h0"), self.test.case.levels, strict=True)
        limits = {name: float(precisely(end, self.test.values)) for name, end in ends if end.is_finite is not False}
        priors = {name: Estimate(float(expit(-end))) for name, end in limits.items() if math.isfinite(end)}
        return under("map", found | {"error": self.risk(found, ERRORS)} | priors)

    def least_risk(self, prior: float) -> float:
        """The Bayes risk when H1 has this prior."""
        assert self.costs is not None
        costs = np.array(self.costs, float)
        if prior in (0, 1):
            return float(costs[:, int(prior)].min())
        rule = ladder(self.test, self.costs, self.envelope, math.log((1 - prior) / prior))
        return float(rule.risks(self.costs) @ [1 - prior, prior])

    def bayes(self) -> Numbers:
        if self.priors is None or self.costs is None:
            return {}
        against = self.priors[0] / self.priors[1]
        if self.ordinary:
            found = self._at_gamma(math.log(against * self.envelope.odds[0]))
            return under("bayes", found | {"risk": self.risk(found, self.costs)})
        rule = ladder(self.test, self.costs, self.envelope, math.log(against))
        risk = float(rule.risks(self.costs) @ np.array(self.priors, float))
        confusion = {f"{i}.{j}": self._chance(float(chance)) for (i, j), chance in np.ndenumerate(rule.confusion)}
        found = under("bayes", self._of_ladder(rule, risk))
        return found | under("confusion", confusion) if len(self.costs) > 2 else found

    def _chance(self, chance: float) -> Estimate:
        """A difference of two tail probabilities."""
        return Estimate(chance, self.test.error if 0 < chance < 1 else 0.0)

    def _of_ladder(self, rule: Ladder, risk: float, error: float = 0.0) -> Numbers:
        assert self.costs is not None
        test, found = self.test, {}
        if not rule.gammas and len(self.costs) == 2:
            gamma = -math.inf if self.envelope.actions == (1,) else math.inf
            found = {"gamma": Estimate(gamma), "threshold": Estimate(test.direction * gamma)}
        for place, (gamma, t) in enumerate(zip(rule.gammas, rule.thresholds, strict=True), 1):
            found[f"gamma.{place}"] = Estimate(gamma, 10 * error)
            found[f"threshold.{place}"] = (
                Estimate(t, 10 * error * abs(t)) if 0 < abs(error * t) < math.inf else test.threshold(t)
            )
        rates = dict(zip(Point._fields[1:], map(self._chance, rule.point[1:]), strict=True))
        spread = float(np.ptp(np.array(self.costs, float))) * bool(rule.gammas)
        return found | rates | {"risk": Estimate(risk, spread * max(error, test.error))}

    def _balanced(self, found: Balanced, closed: bool) -> Numbers:
        """`closed` says that the threshold comes from a formula."""
        test, point = self.test, found.point
        slip = 0.0 if closed else root_error(test, found)
        sloping = slip and math.isfinite(found.gamma) and not found.in_flat
        moved = abs(test.level(point.t + slip) - test.level(point.t)) if sloping else 0.0
        numbers = {"gamma": Estimate(found.gamma, moved), "threshold": Estimate(point.t + 0.0, slip)}
        # The equation passes the error of one rate on to the other.
        numbers |= test.rates(point, 0.0 if closed or found.ties else ROOT_ERROR)
        if abs(found.gamma) < 700:
            (alarm, miss), slope = test.slips(point.t), math.exp(found.gamma)
            passed = {"pfa": min(miss / slope, point.pfa), "pd": alarm * slope, "pmiss": alarm * slope}
            numbers |= {name: Estimate(numbers[name].value, numbers[name].error + passed[name]) for name in passed}
        if found.ties:
            gap = found.wide.pfa - found.strict.pfa
            numbers["randomisation"] = Estimate(found.share, min(2 * test.error * point.pfa / gap, 1) if gap else 0.0)
        return numbers

    @cached_property
    def equaliser(self) -> Balanced:
        assert self.costs is not None
        right = float(self.costs[0][0]), float(self.costs[1][1])
        return equaliser(self.test, right, *map(float, regrets(self.costs)))

    def minimax(self) -> Numbers:
        if self.costs is None:
            return {}
        if not self.ordinary:
            prior, rule = least_favourable(self.test, self.costs, self.envelope)
            error = max(self.test.error, 1e-11) * bool(rule.gammas)
            found = self._of_ladder(rule, float(rule.risks(self.costs).max()), error)
            return under("minimax", found | {"prior": Estimate(prior, 10 * error)})
        found = self._balanced(self.equaliser, closed=False)
        (alarm, miss), pfa, pmiss = map(float, regrets(self.costs)), found["pfa"], found["pmiss"]
        risks = float(self.costs[0][0]) + alarm * pfa.value, float(self.costs[1][1]) + miss * pmiss.value
        found["risk"] = Estimate(max(risks), max(alarm * pfa.error, miss * pmiss.error))
        # With no errors to balance, or none that a float can hold, no prior stands out.
        if pfa.value or pmiss.value or risks[0] != risks[1]:
            prior = float(expit(math.log(alarm / miss) - found["gamma"].value))
            found["prior"] = Estimate(prior, prior * (1 - prior) * found["gamma"].error)
        return under("minimax", found)

    @cached_property
    def most_powerful(self) -> Balanced:
        assert self.level is not None
        return neyman_pearson(self.test, self.level)

    def neyman_pearson(self) -> Numbers:
        if self.level is None:
            return {}
        test, best = self.test, self.most_powerful
        found = self._balanced(best, closed=test.case.threshold_for is not None)
        found["pfa"] = Estimate(self.level)
        plain = {name: found[name] for name in Point._fields[1:]} | {"threshold": found["threshold"]}
        if best.share < 1:
            plain = {"threshold": Estimate(self._threshold_short_of(best)), **test.rates(best.strict)}
        return under("neyman_pearson", found) | under("unrandomised", plain)

    def _threshold_short_of(self, best: Balanced) -> float:
        """A threshold that leaves the tie out: the next value of the statistic, where that is known."""
        assert self.level is not None
        inside = self.test.has_atoms and not self.test.flats
        return float(self.test.call("threshold_for", self.level) if inside else best.strict.t)

    def auc(self) -> Numbers:
        test = self.test
        area = test.call("auc")
        return {"auc": Estimate(area, 0.0 if test.case.auc is not None else ROOT_ERROR + test.error * (1 - area))}
