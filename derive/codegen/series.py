"""Sums such as 1 - cos(x) that vanish where the formula divides by zero, replaced there by their Taylor series."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, reduce

import sympy as sp

from derive.algebra import NoClosedForm, bounded, compact
from derive.model.symbols import X

_TERMS = 16
_NEGLIGIBLE = sp.Rational(1, 10**15)


def steadied(formula: sp.Expr, ends: Iterable[sp.Expr]) -> sp.Expr:
    """The same function of x, in a form that keeps its digits at each 0/0 that lies at 0 or at one of the ends."""
    steady = formula
    for point in dict.fromkeys([sp.S.Zero, *ends]):
        if point.is_finite and (near := _near(formula, point)):
            steady = sp.Piecewise(near, (steady, True), evaluate=False)
    return steady


@lru_cache(maxsize=32)
def _near(formula: sp.Expr, point: sp.Expr) -> tuple[sp.Expr, sp.Basic] | None:
    """The formula with series for the sums that vanish at the point, and the condition under which they hold."""
    divisors = [power.base for power in formula.atoms(sp.Pow) if power.exp.is_negative]
    divisors += [log.args[0] for log in formula.atoms(sp.log)]
    if formula.has(sp.Piecewise) or not any(part.xreplace({X: point}) == 0 for part in divisors):
        return None
    formula = formula.replace(_is_curved_sum, sp.together)
    series, reaches = {}, []
    for total in sp.ordered(formula.find(_is_curved_sum)):
        with suppress(NoClosedForm), bounded():
            terms = _taylor_terms(total, point)
            (order, first), (highest, last) = terms[0], terms[-1]
            dense = (dict(terms).get(power, 0) for power in range(highest, order - 1, -1))
            series[total] = (X - point) ** order * reduce(lambda inner, term: inner * (X - point) + term, dense)
            reaches.append(abs(_NEGLIGIBLE * first / last) ** sp.Rational(1, highest - order))
    if not series:
        return None
    reach = sp.Min(*(reach.evalf(3) if reach.is_number else reach for reach in reaches), evaluate=False)
    return formula.xreplace(series), sp.And(point - reach < X, point + reach > X)


def _is_curved_sum(part: sp.Basic) -> bool:
    return bool(part.is_Add and not part.is_polynomial(X))


def _taylor_terms(total: sp.Expr, point: sp.Expr) -> list[tuple[int, sp.Expr]]:
    """The powers of x - point with their coefficients, but for those that are 0. Raises NoClosedForm."""
    if total.has(sp.Abs, sp.sign, sp.Min, sp.Max, sp.floor, sp.ceiling) or compact(total.xreplace({X: point})) != 0:
        raise NoClosedForm("a smooth sum that vanishes")
    terms = []
    for power in range(1, _TERMS):
        total = sp.expand_mul(total.diff(X) / power)
        coefficient = total.xreplace({X: point})
        if coefficient.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.Subs, sp.Derivative):
            raise NoClosedForm("a Taylor series")
        if (coefficient := compact(coefficient)) != 0:
            terms.append((power, coefficient))
    if len(terms) < 2:
        raise NoClosedForm("a Taylor series")
    return terms
