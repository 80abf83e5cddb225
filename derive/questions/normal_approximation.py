"""The test of a level and its sample size, taking the statistic as normal with its own mean and variance."""

import math
from collections.abc import Iterable
from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import ndtr, ndtri

from derive.evaluation.digits import precisely
from derive.evaluation.substitution import at_values
from derive.model.costs import as_numbers
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.questions.alternatives import alternatives
from derive.questions.base import Page, Question
from derive.questions.observed_pair import QUESTIONS as OF_THE_DATA
from derive.questions.thresholds import shape
from derive.verification.joint import law_of
from derive.verification.numbers import Check
from derive.verification.trial import run

_MOMENTS = ("mean.0", "mean.1", "variance.0", "variance.1")


class NormalApproximation(Question):
    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def _moments(self, analysis: Any, values: Values) -> tuple[Numbers, str]:
        """The statistic's, or else why the approximation does not apply."""
        from derive.analysis.binary.bounds import statistic_moments

        if (test := analysis.at(values)) is None:
            return {}, ""
        found = {} if test.case.is_blind else statistic_moments(analysis.problem, values, test.case)
        if not found:
            return {}, "the statistic is neither a sum over the samples nor of a known law"
        if not all(math.isfinite(one.value) and ("mean" in name or one.value > 0) for name, one in found.items()):
            return {}, "the statistic has no finite, positive variance under one of the hypotheses"
        return found, ""

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        from derive.analysis.binary.bounds import sample_count, scales_with_samples

        if completed := _for_any_alternative(analysis, values):
            return {name: one for name, one in self.numbers(analysis, completed).items() if name == "clt.p_value"}
        problem, found = analysis.problem, self._moments(analysis, values)[0]
        if not found:
            return {}
        case, (start, end, *variances) = analysis.at(values).case, (found[name].value for name in _MOMENTS)
        (first, second), gap = np.sqrt(variances), case.direction * (end - start)
        slip = sum(found[name].error / (min(variances) if "variance" in name else first) for name in _MOMENTS)
        if seen := _seen(analysis, values):
            score = case.direction * (seen.value - start) / first
            found["p_value"] = Estimate(tail := float(ndtr(-score)), 8 * slip * tail * (1 + score * score))
        if (level := _probability(problem.false_alarm, values)) is None:
            return under("clt", found)
        z = (-ndtri(level) * first - gap) / second
        found["threshold"] = Estimate(float(start - case.direction * ndtri(level) * first), 8 * slip * first)
        found["pd"] = Estimate(float(ndtr(-z)), 8 * slip * float(ndtr(-z)) * (1 + z * z) if z > 0 else 8 * slip)
        power = _probability(problem.power, values)
        if power is not None and problem.find is None and scales_with_samples(problem, case):
            ratio = max(ndtri(power) * second - ndtri(level) * first, 0) / gap
            found["samples_needed"] = Estimate(float(max(1, math.ceil(sample_count(problem, values) * ratio**2))))
        return under("clt", found)

    def formulas(self, analysis: Any) -> Closed:
        from derive.analysis.binary.bounds import ClosedBounds

        found = analysis.in_cases(lambda test: ClosedBounds(test).normal_approximation())
        return replace(found, formulas=under("clt", found.formulas))

    def check(self, check: Check, analysis: Any) -> None:
        from derive.analysis.binary.bounds import sample_count

        if not check.numbers:
            return
        if completed := _for_any_alternative(analysis, check.values):
            numbers = self.numbers(analysis, completed)
            check.equal("clt.p_value", numbers["clt.p_value"].value)
            coverage = check.trial.coverage
            run(lambda one: self.check(Check(one, numbers, check.others), analysis), check.problem, completed, coverage)
            return
        problem, case = check.problem, analysis.at(check.values).case
        for name in _MOMENTS[2:]:
            check.require(f"clt.{name}", check[f"clt.{name}"] > 0, "be positive")
        means, spreads = np.split(np.array([check[f"clt.{name}"] for name in _MOMENTS]), 2)
        if "clt.pd" in check:
            level, count = _probability(problem.false_alarm, check.values), sample_count(problem, check.values)
            size, power = ndtr(case.direction * (means - check["clt.threshold"]) / np.sqrt(spreads))
            check.require("clt.threshold", math.isclose(size, level, rel_tol=1e-5), "have the level as its normal tail")
            check.equal("clt.pd", power)
        if "clt.p_value" in check:
            seen = check.others("observed")["observed.statistic"].value
            check.equal("clt.p_value", ndtr(case.direction * (means[0] - seen) / np.sqrt(spreads[0])))
        if "clt.samples_needed" in check:
            shares = np.array([check["clt.samples_needed"] - 1, check["clt.samples_needed"]]) / count
            reach = case.direction * (means[1] - means[0]) * np.sqrt(shares) + ndtri(level) * spreads[0] ** 0.5
            before, here = ndtr(reach / spreads[1] ** 0.5) - _probability(problem.power, check.values)
            check.require(
                "clt.samples_needed", here >= -1e-9 and (before < 1e-9 or not shares[0]), "first reach the power"
            )
        _check_moments(check, case)

    def finding(self, analysis: Any, values: Values) -> str:
        reason = self._moments(analysis, values)[1]
        return f"there is no normal approximation, since {reason}" if reason else ""

    def steps(self, page: Page) -> Iterable[Section]:
        if reason := self._moments(page.analysis, page.values)[1]:
            return [Section("clt", (step("no_clt", reason=reason),))]
        numbers = within("clt", page.with_exact_forms(self))
        formulas, problem = within("clt", page.closed(self).formulas), page.problem
        data: dict[str, Any] = {"formulas": formulas, "numbers": numbers, "test": shape(page)}
        data["exact"] = page.numbers
        data["term"] = _one_term(problem, data["test"], formulas)
        steps = [step("clt_moments", **data), step("clt", **data)]
        if numbers:
            level = _probability(problem.false_alarm, page.values)
            data |= {"quantile": level and Estimate(float(-ndtri(level))), **page.lead()}
            steps.append(step("clt_numbers", **data, gives=[f"clt.{name}" for name in (*_MOMENTS, "threshold", "pd")]))
        if "p_value" in numbers:
            seen = _seen(page.analysis, page.values)
            steps.append(step("clt_p_value", **data, seen=seen, level=level, gives=("clt.p_value",)))
        formula = formulas.get("samples_needed")
        if isinstance(formula, sp.Integer):  # It needs no value for the sample size, which the other numbers do.
            data["numbers"] = {"samples_needed": Estimate(float(formula)), **numbers}
        elif "samples_needed" in numbers and isinstance(formula, sp.ceiling):
            data["numbers"] = {**numbers, "least_count": Estimate(float(precisely(formula.args[0], page.values)))}
        data["usual"] = _usual_count(page, data["term"], data["numbers"].get("samples_needed"))
        return [Section("clt", (*steps, step("clt_samples", **data, gives=("clt.samples_needed",))))]

    def meaning(self, name: str, analysis: Any) -> str:
        return "of the statistic" if name[4:] in _MOMENTS else "by the normal approximation"


def _one_term(problem: ProblemRecord, test: Any, formulas: Any) -> dict[str, Any] | None:
    """The moments of one term, where the statistic is the sum or the mean of like terms."""
    statistic, count, index = test["statistic"], problem.samples, problem.own.index
    if statistic is None or count is None or problem.draws or "mean.0" not in formulas:
        return None
    total = statistic if isinstance(statistic, sp.Sum) else statistic * count
    if not isinstance(total, sp.Sum) or any(
        part.has(index) for law in problem.hypotheses for part in law.expressions()
    ):
        return None
    scale = statistic / total
    moments = [
        (formulas[f"mean.{true}"] / (scale * count), formulas[f"variance.{true}"] / (scale**2 * count))
        for true in (0, 1)
    ]
    return {"formula": total.function, "moments": moments, "whole": scale == 1}


def _usual_count(page: Page, term: Any, needed: Estimate | None) -> dict[str, Any] | None:
    """The numbers in ((z_α σ_0 + z_β σ_1)/(μ_1 - μ_0))², if that rounds up to the checked count."""
    level, power = (_probability(one, page.values) for one in (page.problem.false_alarm, page.problem.power))
    if not (term and needed and level and power and level < 0.5 <= power):
        return None
    if (moments := as_numbers(term["moments"], page.values)) is None:
        return None
    (means, variances), points = moments.T, np.array([-ndtri(level), ndtri(power)])
    least = float((points @ np.sqrt(variances) / (means[1] - means[0])) ** 2)
    exact = [[at_values(one, page.values) for one in pair] for pair in term["moments"]]
    return {"moments": exact, "points": points.tolist(), "least": least} if math.ceil(least) == needed.value else None


def _seen(analysis: Any, values: Values) -> Estimate | None:
    """The statistic on the data, if there are any."""
    given = "observed" in analysis.problem.given and not analysis.problem.readings
    return OF_THE_DATA[0].numbers(analysis, values).get("observed.statistic") if given else None


def _for_any_alternative(analysis: Any, values: Values) -> Values | None:
    """Where one test serves every alternative, the p-value needs no value under H1, so any will do."""
    found = alternatives(analysis, values) if "observed" in analysis.problem.given else []
    return found[0] if len(found) == 1 else None


def _probability(formula: Any, values: Values) -> Any:
    """Its value, if it has one strictly between 0 and 1."""
    found = None if formula is None else as_numbers([[formula]], values)
    return None if found is None or not 0 < found[0, 0] < 1 else float(found[0, 0])


def _check_moments(check: Check, case: Any) -> None:
    from derive.analysis.binary.bounds import slope_and_offset, statistic_laws
    from derive.verification.divergences import Scalars, adding

    if line := slope_and_offset(case, check.problem):
        added, (slope, offset) = adding(check.trial), as_numbers([line], check.values)[0]
        means = [(sign * added(methodcaller("divergence", true)) - offset) / slope for true, sign in enumerate((-1, 1))]
        variances = [added(methodcaller("variance", true)) / slope**2 for true in (0, 1)]
    else:
        pair = Scalars([law_of(law, check.trial.scope) for law in statistic_laws(case)])
        means, variances = (
            [moment(true, lambda x, logs: x) for true in (0, 1)] for moment in (pair.mean, pair.variance)
        )
    for name, ends in zip(_MOMENTS, (*means, *variances), strict=True):
        check.between(f"clt.{name}", min(ends), max(ends))


QUESTIONS = [
    NormalApproximation(
        "clt", synonyms=("normal_approximation",), key="false_alarm", needs_key=True, large_sample=True, rank=71
    )
]
