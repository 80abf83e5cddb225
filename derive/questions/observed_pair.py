"""One observation between two hypotheses: its ratio, its p-value, and what a threshold or a given rule decides."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import compact, exp_of
from derive.errors import Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.substitution import at_values
from derive.evaluation.summaries import agree
from derive.model.costs import TOTALS
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Formulas, Numbers, known, under, within
from derive.model.steps import Section, step
from derive.model.symbols import data_point
from derive.numerics.ties import tied
from derive.questions.alternatives import alternatives
from derive.questions.base import Page
from derive.questions.observation import Observation
from derive.questions.thresholds import shape
from derive.verification.numbers import Check
from derive.verification.trial import run

_LONGEST_DATA = 24
_OF_H0_ALONE = ("observed.statistic", "observed.p_value", "observed.p_value_two_sided")
_DECIDING = (*TOTALS, "minimax", "neyman_pearson", "rule")


class ObservationOfPair(Observation):
    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if completed := _for_any_alternative(analysis, values):
            first, *others = (Observation.numbers(self, analysis, one) for one in completed)
            shared = (name for name in _OF_H0_ALONE if all(name in own for own in (first, *others)))
            return {
                name: first[name] for name in shared if all(agree(first[name].value, own[name].value) for own in others)
            }
        found, problem = super().numbers(analysis, values), analysis.problem
        if found and problem.rule is not None and problem.observed is not None and analysis.rule.is_settled(values):
            with suppress(Unsupported):
                scope = {**analysis.rule.completed(values), "x": problem.observed}
                found["observed.rule"] = Estimate(float(precisely(problem.rule, scope) is True))
        elif found and problem.rule is not None and (sides := self._sides(analysis, values)):
            found["observed.rule"] = Estimate(float(bool(problem.rule.func(*(one.value for one in sides)))))
        return found

    def _sides(self, analysis: Any, values: Values) -> list[Estimate]:
        """The two sides of the given rule, if it is one comparison and the data or their summaries settle them."""
        rule, found = analysis.problem.rule, []
        if not isinstance(rule, sp.Rel) or not analysis.rule.is_settled(values):
            return []
        with suppress(Unsupported, TypeError):
            for x in self._data(analysis.at(values)):
                data = tuple(map(sp.Float, x)) if np.ndim(x) else sp.Float(x)
                scope = {**analysis.rule.completed(values), "x": data}
                found.append([float(f"{float(precisely(side, scope)):.12g}") for side in rule.args])
            if found and all(all(map(agree, found[0], other)) for other in found[1:]):
                return [Estimate(side) for side in found[0]]
        return []

    def _scores(self, test: Any, x: Any) -> Any:
        llr = float(test.call("llr", x))
        return np.array([min(-llr, 0.0), min(llr, 0.0)])

    def _more(self, test: Any, x: Any) -> Numbers:
        problem = test.problem
        llr, statistic = float(test.call("llr", x)), float(test.call("statistic", x))

        def chance(best: Any) -> float:
            if best.ties:
                return best.share if tied(llr, best.gamma) else float(llr > best.gamma)
            return float(test.direction * (statistic - best.wide.t) >= 0 or tied(statistic, best.wide.t, 0.0))

        with np.errstate(over="ignore"):
            found = {"llr": llr, "ratio": np.exp(llr), "statistic": statistic}
        if test.case.has_only_ratio:
            return {name: Estimate(float(value)) for name, value in found.items()}
        if test.ordinary:
            found["minimax"] = chance(test.equaliser)
        if problem.false_alarm is not None and test.table([[problem.false_alarm]]):
            found["neyman_pearson"] = chance(test.most_powerful)
        numbers = {name: Estimate(float(value)) for name, value in found.items()}
        size = test.at_gamma(llr).pfa if test.flats and not test.case.breaks_ties else test.call("pfa", statistic)
        numbers["p_value"] = Estimate(size, test.error * size)
        if test.is_one_of_two_sides:
            numbers["p_value_two_sided"] = test.twice_the_smaller_tail(statistic)
        return numbers

    def exact(self, analysis: Any, values: Values) -> Formulas:
        if analysis.problem.readings or analysis.at(values) is None:
            return {}
        if analysis.problem.summaries:
            return {}
        test, point = analysis.at(values), data_point(analysis.problem.observed, analysis.problem.hypotheses[0].complex)
        exact, case = test.exact, test.case
        if len(point) > _LONGEST_DATA or case.llr is None or case.statistic is None:
            return {}
        llr, statistic = (exact.put(at_values(f, values).doit(), point) for f in (case.llr, case.statistic))
        found = {"llr": llr, "statistic": statistic, "p_value": exact.put(exact.case.pfa, {exact.own.t: statistic})}
        if llr is not None and llr.is_finite:
            found["ratio"], (priors,) = compact(exp_of(llr, exact.facts)), exact.table([test.problem.priors])
            weights = priors[0], priors[1] * found["ratio"]
            found |= {f"posterior.{place}": 1 / (1 + weights[1 - place] / weights[place]) for place in (0, 1)}
        return under("observed", known(found))

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers or check.problem.readings:
            return super().check(check, analysis)
        if completed := _for_any_alternative(analysis, check.values):
            numbers = self.numbers(analysis, completed[0])
            for name in _OF_H0_ALONE:
                check.equal(name, numbers.get(name, Estimate(math.nan)).value)
            numbers = {
                name: one
                for name, one in numbers.items()
                if name not in under("observed", dict.fromkeys(_DECIDING[3:]))
            }
            run(
                lambda trial: self.check(Check(trial, numbers, check.others), analysis),
                check.problem,
                completed[0],
                check.trial.coverage,
            )
            return None
        test, problem = analysis.at(check.values), check.problem
        x = self._data(test)[0]
        llr, statistic = (float(test.call(name, x)) for name in ("llr", "statistic"))
        check.equal("observed.llr", llr)
        check.equal("observed.statistic", statistic)
        check.equal("observed.ratio", np.exp(llr))
        self._check_decisions(check, self._scores(test, x), 0.0)
        for name in ("minimax", "neyman_pearson"):
            if f"observed.{name}" in check:
                check.between(
                    f"observed.{name}", *_chance_range(within(name, check.others(name)), test, llr, statistic)
                )
        if "observed.rule" in check:
            values = analysis.rule.completed(check.values, check.others("rule").get("rule.constant", Estimate(0)).value)
            check.equal("observed.rule", self._by_the_rule(problem, values, x))
        if test.case.has_only_ratio:
            return self._check_by_raw_laws(check, x)
        tail, other = test.at(statistic).pfa, 1 - test.past(statistic).pfa
        check.equal("observed.p_value_two_sided", min(1, 2 * tail, 2 * other), 1e-12)
        check.between("observed.p_value", tail, tail if test.case.breaks_ties or not test.flats else 1)
        self._check_by_raw_laws(check, x)
        for rates in check.raw_rates(test) if math.isfinite(llr) else ():
            low, high = rates(np.array([llr]))
            check.between("observed.p_value", low[0, 0], high[0, 0], 1e-12)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary import significance  # Only documents need these.
        from derive.analysis.binary.observed import observation_steps

        if page.problem.readings:
            return self._readings_worked(page)
        numbers = within("observed", page.numbers)
        if numbers and significance.is_asked(page):
            completed = [] if page.test else _for_any_alternative(page.analysis, page.values)
            if (page.test or completed) and (found := significance.significance_steps(page, numbers, completed)):
                return [Section("observation", found)]
        if numbers and page.test is None:
            return [Section("observation", (step("p_value_alone", numbers=numbers),))]
        asked = [name for name in _DECIDING if name in page.problem.ask and name in numbers]
        data = {"numbers": numbers, "decisions": asked or ["map" if "map" in numbers else "ml"], "test": shape(page)}
        data |= {**page.lead(), "tied": self._ties(page)} if numbers else {}
        sides = self._sides(page.analysis, page.values) if "rule" in numbers else []
        return [Section("observation", observation_steps(page, data, sides))]

    def _by_the_rule(self, problem: ProblemRecord, values: Values, x: Any) -> bool:
        """Data that stand for their summaries meet them only to rounding, so a near tie is taken for one."""
        if problem.observed is not None:
            return precisely(problem.rule, {**values, "x": problem.observed}) is True
        left, right = (float(precisely(side, {**values, "x": tuple(map(sp.Float, x))})) for side in problem.rule.args)
        return bool(problem.rule.func(0 if math.isclose(left, right, rel_tol=1e-12) else left - right, 0))

    def finding(self, analysis: Any, values: Values) -> str:
        test = analysis.at(values)
        if test is None or test.case.statistic_is_llr or not (test.is_one_of_two_sides or analysis.adopted):
            return ""
        size = "large" if test.direction > 0 else "small"
        return f"the p-value is one-sided, for H1 at the given values: the chance under H0 of a statistic this {size}"

    def meaning(self, name: str, analysis: Any) -> str:
        if name == "observed.ratio" and analysis.problem.conditions:
            return "the Bayes factor for H1"
        return "twice the smaller tail of the statistic" if name.endswith("two_sided") else ""


def _for_any_alternative(analysis: Any, values: Values) -> list[Values]:
    seen = analysis.problem.observed is not None or analysis.problem.summaries
    return alternatives(analysis, values) if seen else []


def _chance_range(criterion: Numbers, test: Any, llr: float, statistic: float) -> tuple[float, float]:
    """The least and the greatest chance with which a criterion's checked test may decide H1 on this statistic."""
    if not criterion:
        return math.nan, math.nan
    coin, t = criterion.get("randomisation"), criterion["threshold"].value
    seen, edge = (llr, criterion["gamma"].value) if coin else (test.direction * statistic, test.direction * t)
    if seen == edge or abs(seen - edge) <= 1e-9 * (abs(edge) + bool(coin)) < math.inf:
        return (coin.value, coin.value) if coin else (float(seen >= edge), 1.0)
    return float(seen > edge), float(seen > edge)


QUESTIONS = [ObservationOfPair("observed", kinds=("binary",), key="observed", needs_key=True, always=True, rank=80)]
