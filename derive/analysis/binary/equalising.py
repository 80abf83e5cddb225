"""The working of a minimax test: the two risks that it makes equal, and the ratio that gives its prior."""

import math
from contextlib import suppress

import sympy as sp

from derive.algebra import NoClosedForm, bounded, exp_of
from derive.analysis.binary.working import Route
from derive.errors import DeriveError
from derive.evaluation.digits import precisely
from derive.evaluation.substitution import confirmed
from derive.model.costs import conditional_risks
from derive.model.results import Estimate, Numbers
from derive.model.special import Q


def two_risks(costs: tuple[tuple[sp.Expr, ...], ...], pfa: sp.Expr, pd: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """With the chance of a miss as one tail, or else in its own brackets."""
    missed = Q(sp.together(sp.expand(-pd.args[0]))) if isinstance(pd, Q) else 1 - pd
    under0, under1 = conditional_risks(costs, pfa, missed)
    bracketed = missed.is_Add and costs[1][1] == 0 and costs[0][1] != 1
    return under0, sp.Mul(costs[0][1], missed, evaluate=False) if bracketed else under1


def ratio_at_threshold(route: Route, numbers: Numbers) -> tuple[sp.Expr | None, Estimate] | None:
    """The likelihood ratio as a formula in the threshold, if one is found to agree, and its value."""
    gamma, closed = numbers["gamma"], route.closed
    if not abs(gamma.value) < 600:
        return None
    ratio, formula = Estimate(math.exp(gamma.value), math.exp(gamma.value) * gamma.error), None
    with suppress(NoClosedForm, DeriveError), bounded():
        ratio = confirmed(ratio, None if gamma.exact is None else exp_of(gamma.exact, closed.facts))
        llr, t = route.cases[0].llr_of_statistic, closed.own.t
        if llr is not None and not (llr.has(sp.Piecewise) or route.cases[0].lattice or route.cases[0].statistic_is_llr):
            found = exp_of(llr.xreplace({closed.own.statistic: t}), closed.facts)
            value = float(precisely(found, {**route.values, t.name: numbers["threshold"].value}))
            formula = found if math.isclose(value, ratio.value, rel_tol=1e-7) else None
    return formula, ratio
