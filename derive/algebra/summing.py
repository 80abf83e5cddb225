"""Sums of a polynomial times a geometric sequence, and the exponential series."""

import sympy as sp

from derive.algebra.arithmetic import affordable
from derive.algebra.facts import Facts
from derive.algebra.failure import NoClosedForm
from derive.algebra.forms import coefficients, compact, line_in, terms_in
from derive.algebra.limits import limit_at
from derive.algebra.splitting import smooth_pieces

_TERM_BY_TERM = 200
_HIGHEST_POWER = 6


def series_sum(expr: sp.Expr, variable: sp.Symbol, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The sum over the integers from `lo` to `hi`, both included, or None if no rule applies."""
    if lo.is_Integer and hi.is_Integer and hi - lo < _TERM_BY_TERM and not expr.free_symbols - {variable}:
        if not all(affordable(expr, {variable: end}) for end in (lo, hi)):
            return None
        return sp.Add(*(expr.xreplace({variable: sp.Integer(point)}) for point in range(lo, hi + 1)))
    try:
        pieces = smooth_pieces(expr, variable, lo, hi + 1, facts, lattice=True)
        total = sp.Add(*(_smooth_sum(piece, variable, start, end, facts) for start, end, piece in pieces))
    except NoClosedForm:
        return None
    return None if total.has(sp.nan) else compact(facts.tidy(total))


def _smooth_sum(expr: sp.Expr, x: sp.Symbol, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr:
    if lo == 0 and hi is sp.oo and expr.has(sp.factorial(x)):
        polynomial, start, ratio = _geometric(expr * sp.factorial(x), x, facts)
        if not polynomial.has(x):
            return polynomial * start * sp.exp(ratio)
    inside = facts.within(x, lo, hi)
    partial = antidifference(expr, x, facts)
    return limit_at(partial, x, hi, inside) - limit_at(partial, x, lo, inside)


def antidifference(expr: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Expr:
    """An F with F(x + 1) - F(x) = expr. Raises NoClosedForm."""
    total = sp.S.Zero
    for term, weight in terms_in(expr, x).items():
        monomial, start, ratio = _geometric(term, x, facts)
        found = coefficients(monomial, x, _HIGHEST_POWER)
        if found is None:
            raise NoClosedForm("the sum", term)
        if facts.settled_sign(ratio - 1) == 0:
            partial = sp.Add(*(c * sp.bernoulli(power + 1, x) / (power + 1) for power, c in enumerate(found)))
        else:
            partial, difference = sp.S.Zero, monomial
            for order in range(len(found)):
                partial += (-ratio) ** order * difference / (ratio - 1) ** (order + 1)
                difference = sp.expand(difference.xreplace({x: x + 1}) - difference)
        total += weight * compact(partial) * term / monomial
    return total


def _geometric(term: sp.Expr, x: sp.Symbol, facts: Facts) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The term as (rest, start, ratio), with term = rest * start * ratio^x."""
    rest, start, ratio = sp.S.One, sp.S.One, sp.S.One
    for factor in sp.Mul.make_args(facts.tidy(term)):
        base, power = factor.as_base_exp()
        if not base.has(x) and (line := line_in(power, x)):
            start, ratio = start * base ** line[1], ratio * base ** line[0]
        else:
            rest *= factor
    return rest, start, ratio
