"""What each criterion makes of one observation."""

import math

import numpy as np
import sympy as sp
from scipy.special import expit

from derive.errors import InputError
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.steps import Estimate
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X
from derive.numerics.ties import tied
from derive.questions.balancing import Balanced
from derive.questions.criteria import Criteria, Numbers
from derive.verification.digits import precisely


def applies(problem: ProblemRecord, values: Values) -> bool:
    """Whether there is an observation, with as many samples as these values have."""
    if problem.observed is None:
        return False
    return problem.samples is None or put_values(problem.samples, values) == len(problem.observed)


def data_point(problem: ProblemRecord) -> dict[sp.Basic, sp.Expr]:
    """The observation, under the symbols that formulas use for it."""
    circular = problem.hypotheses[0].complex
    if not isinstance(problem.observed, tuple):
        return {COMPLEX_X if circular else X: problem.observed}
    entries = np.ndenumerate(np.array(problem.observed, dtype=object))
    return {(COMPLEX_DATA if circular else DATA)[place]: entry for place, entry in entries}


def observed_numbers(criteria: Criteria, found: Numbers) -> Numbers:
    """A criterion's entry is its action, or the chance that it decides H1 where it randomises."""
    test, problem = criteria.test, criteria.test.problem
    x = np.array(problem.observed, dtype=complex if problem.hypotheses[0].complex else float)[()]
    llr, statistic = float(test.call("llr", x)), float(test.call("statistic", x))
    if math.isnan(llr):
        raise InputError("observed: neither hypothesis can give this observation")
    with np.errstate(over="ignore"):
        numbers = {"llr": llr, "ratio": float(np.exp(llr)), "statistic": statistic}

    def passes(gamma: float) -> float:
        return float(llr >= gamma or tied(llr, gamma))

    def chance(best: Balanced) -> float:
        if best.ties:
            return best.share if tied(llr, best.gamma) else float(llr > best.gamma)
        return float(test.direction * statistic >= test.direction * best.wide.t or tied(statistic, best.wide.t, 0.0))

    numbers["ml"] = passes(0.0)
    if criteria.priors is not None:
        odds = llr - found["map.gamma"].value
        posterior = np.array([expit(-odds), expit(odds)])
        numbers |= {"posterior.0": posterior[0], "posterior.1": posterior[1], "map": passes(found["map.gamma"].value)}
        if criteria.costs is not None:
            costs = np.array(criteria.costs, float) @ posterior
            numbers |= {f"cost.{action}": cost for action, cost in enumerate(costs)}
            best = np.flatnonzero(tied(costs, costs.min(), 0.0))
            numbers["bayes"] = best[-1 if len(costs) == 2 else 0]
    if criteria.ordinary:
        numbers["minimax"] = chance(criteria.equaliser)
    if criteria.level is not None:
        numbers["neyman_pearson"] = chance(criteria.most_powerful)
    if "rule.pfa" in found:
        numbers["rule"] = float(precisely(problem.rule, {**test.values, "x": problem.observed}) is True)
    size = test.at_gamma(llr).pfa if test.flats and not test.case.breaks_ties else test.call("pfa", statistic)
    return {f"observed.{name}": Estimate(float(value)) for name, value in numbers.items()} | {
        "observed.p_value": Estimate(size, test.error * size)
    }
