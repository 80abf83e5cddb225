"""One observation: its posterior, what each criterion decides, and between two hypotheses its ratio and p-value."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import softmax

from derive.algebra import compact, exp_of
from derive.analysis.readings import scored
from derive.errors import InputError, Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.substitution import at_values
from derive.evaluation.summaries import agree, data_sets
from derive.model.costs import TOTALS, as_numbers, costs_of, weights_of
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Formulas, Numbers, known, under, within
from derive.model.steps import Section, step
from derive.model.symbols import data_point
from derive.numerics.ties import tied
from derive.questions.alternatives import alternatives
from derive.questions.base import Page, Question
from derive.questions.thresholds import shape
from derive.verification.numbers import Check
from derive.verification.references import Points
from derive.verification.trial import Trial, run

_LONGEST_DATA = 24
_OF_H0_ALONE = ("observed.statistic", "observed.p_value", "observed.p_value_two_sided")
_DECIDING = (*TOTALS, "minimax", "neyman_pearson", "rule")


def _decisions(problem: ProblemRecord, values: Values, scores: Any) -> dict[str, float]:
    """The posterior, each action's expected cost and each criterion's action, from the log-likelihoods."""
    if np.isnan(scores).any() or scores.max() == -np.inf:
        raise InputError(
            f"observed: {'neither hypothesis' if len(scores) == 2 else 'no class'} can give this observation"
        )
    found, likelihoods = dict[str, Any](), softmax(np.minimum(scores, 1e300))
    if (priors := as_numbers([problem.priors], values)) is not None:
        posterior = likelihoods * priors[0] / (likelihoods @ priors[0])
        found |= {f"posterior.{j}": share for j, share in enumerate(posterior)}
        if (costs := as_numbers(problem.costs, values)) is not None:
            found |= {f"cost.{i}": cost for i, cost in enumerate(costs @ posterior)}
    # Between two actions a tie goes to H1, and among more to the first in the table.
    for criterion, actions in _best_actions(problem, values, likelihoods).items():
        found[criterion] = actions[-1 if len(costs_of(problem, criterion)) == 2 else 0]
    return found


def _best_actions(problem: ProblemRecord, values: Values, likelihoods: Any) -> dict[str, Any]:
    found = {}
    for criterion in TOTALS:
        if (weights := as_numbers(weights_of(problem, criterion), values)) is not None:
            risks = (weights - weights.min(axis=0)) @ likelihoods
            found[criterion] = np.flatnonzero(tied(risks, risks.min(), 0.0))
    return found


class Observation(Question):
    """A criterion's entry is its action, or the chance that it decides H1 where it randomises."""

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        problem, test = analysis.problem, analysis.at(values)
        if test is not None and problem.readings:
            return self._of_readings(problem, values)
        if test is None or not (sets := self._data(test)):
            return {}

        def results(x: Any) -> Numbers:
            found = _decisions(problem, values, self._scores(test, x))
            return {name: Estimate(float(value)) for name, value in found.items()} | self._more(test, x)

        first, *others = map(results, sets)
        settled = (name for name in first if all(agree(first[name].value, one[name].value) for one in others))
        return under("observed", {name: first[name] for name in settled})

    def _of_readings(self, problem: ProblemRecord, values: Values) -> Numbers:
        from derive.codegen.laws import numeric_laws

        found: Numbers = {}
        for prefix, scores in scored(problem, lambda marginal: numeric_laws(marginal, values)):
            own = _decisions(problem, values, scores) | ({"llr": scores[1] - scores[0]} if len(scores) == 2 else {})
            found |= under(prefix, {name: Estimate(float(value)) for name, value in own.items()})
        return found

    def _check_readings(self, check: Check) -> None:
        for prefix, scores in scored(check.problem, lambda marginal: Trial(marginal, check.values).laws):
            own = Check(check.trial, under("observed", within(prefix, check.numbers)), check.others)
            noise = 1e-7 + 1e-12 * np.nan_to_num(abs(scores), posinf=0).max()
            own.equal("observed.llr", scores[1] - scores[0], noise)
            self._check_decisions(own, scores, noise)
            check.unchecked -= {prefix + name.removeprefix("observed") for name in own.numbers.keys() - own.unchecked}

    def _readings_worked(self, page: Page) -> Iterable[Section]:
        problem, rows = page.problem, []
        for number, reading in enumerate(problem.readings):
            own = within("observed" + f".{number}" * (len(problem.readings) > 1), page.numbers)
            if criterion := next(
                (
                    name
                    for name in ("bayes", "map", "ml")
                    if name in own and (name != "bayes" or "costs" in problem.given)
                ),
                None,
            ):
                rows.append((reading, list(within("posterior", own).values()), int(own[criterion].value)))
        gaps = any(isinstance(reading, tuple) and None in reading for reading in problem.readings)
        return [Section("observation", (step("readings", rows=rows, gaps=gaps, criterion=criterion),))]

    def _data(self, test: Any) -> list[Any]:
        """The data; or two sets that have the given summaries; or none."""

        def evidence(data: list[Any]) -> float:
            steps = np.nan_to_num(np.diff(self._scores(test, data[0])), posinf=1e9, neginf=-1e9)
            return float(steps @ np.sqrt(np.arange(1, len(steps) + 1) + np.pi))

        return [data[0] for data in data_sets(test.problem, test.values, evidence)]

    def _scores(self, test: Any, x: Any) -> Any:
        return test.call("log_likelihoods", x)

    def _more(self, test: Any, x: Any) -> Numbers:
        return {}

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def check(self, check: Check, analysis: Any) -> None:
        if check.numbers and check.problem.readings:
            self._check_readings(check)
        elif check.numbers:
            x = self._data(test := analysis.at(check.values))[0]
            self._check_decisions(check, self._scores(test, x), 0.0)
            self._check_by_raw_laws(check, x)

    def _check_by_raw_laws(self, check: Check, x: Any) -> None:
        point = Points(x[None], check.trial.laws)
        # On an edge of a support, or past the range of floats, the raw densities settle nothing.
        if np.isfinite(point.logs).all() and point.noise[0] < 1e-4:
            check.equal("observed.llr", point.ratio[0], noise := 100 * point.noise[0] + 1e-7)
            self._check_decisions(check, point.logs[:, 0], noise)

    def _check_decisions(self, check: Check, scores: Any, noise: float) -> None:
        """By Bayes' rule: the posterior and the expected costs, and that no action costs less than the one taken."""
        likelihoods = np.exp(np.minimum(scores, 1e300) - min(scores.max(), 1e300))
        for criterion in (name for name in TOTALS if f"observed.{name}" in check):
            weights = as_numbers(weights_of(check.problem, criterion), check.values)
            risks, action = (weights - weights.min(axis=0)) @ likelihoods, check[f"observed.{criterion}"]
            least = action in range(len(risks)) and risks[int(action)] <= risks.min() * (1 + 1e-9 + 2 * noise)
            ties = np.flatnonzero(risks == risks.min()) if not noise else ()
            preferred = len(ties) < 2 or action not in ties or action == ties[-1 if len(risks) == 2 else 0]
            check.require(f"observed.{criterion}", least and preferred, "be the usual action of least expected cost")
        if "observed.map" in check:
            joint = likelihoods * as_numbers([check.problem.priors], check.values)[0]
            for j, share in enumerate(joint / joint.sum()):
                check.equal(f"observed.posterior.{j}", share, 2 * noise * share + 1e-300)
            for i, row in enumerate(as_numbers(check.problem.costs, check.values) if "observed.bayes" in check else ()):
                check.equal(f"observed.cost.{i}", row @ joint / joint.sum(), (2 * noise + 1e-12) * abs(row).max())

    def _ties(self, page: Page) -> dict[str, list[int]]:
        """For each criterion with several best actions at the observation, those actions."""
        scores = self._scores(page.test, self._data(page.test)[0])
        best = _best_actions(page.problem, page.values, softmax(np.minimum(scores, 1e300)))
        return {criterion: actions.tolist() for criterion, actions in best.items() if len(actions) > 1}

    def steps(self, page: Page) -> Iterable[Section]:
        if page.problem.readings:
            return self._readings_worked(page)
        numbers, asked = within("observed", page.numbers), [*page.analysis.asked_rules]
        decisions = [(name, int(numbers[name].value)) for name in asked if name in numbers]
        posteriors, costs = ([*within(word, numbers).values()] for word in ("posterior", "cost"))
        data = {"posteriors": posteriors, "costs": costs * ("bayes" in asked), "decisions": decisions}
        shown = step("class_observed", **data, tied=self._ties(page) if decisions else {})
        return [Section("class_observed", (shown,) if decisions else ())]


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
        from derive.analysis.binary.observed import observation_step  # Only documents need it.

        if page.problem.readings:
            return self._readings_worked(page)
        numbers = within("observed", page.numbers)
        if numbers and page.test is None:
            return [Section("observation", (step("p_value_alone", numbers=numbers),))]
        asked = [name for name in _DECIDING if name in page.problem.ask and name in numbers]
        data = {"numbers": numbers, "decisions": asked or ["map" if "map" in numbers else "ml"], "test": shape(page)}
        data |= {**page.lead(), "tied": self._ties(page)} if numbers else {}
        sides = self._sides(page.analysis, page.values) if "rule" in numbers else []
        return [Section("observation", (observation_step(page, data, sides),))]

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


QUESTIONS = [
    kind("observed", kinds=(of,), key="observed", needs_key=True, always=True, rank=80)
    for kind, of in ((ObservationOfPair, "binary"), (Observation, "multiclass"))
]
