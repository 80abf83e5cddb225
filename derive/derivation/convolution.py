"""The density of a sum of two independent continuous terms, piece by piece."""

from itertools import pairwise, product

import sympy as sp

from derive.algebra import Facts, NoClosedForm, antiderivative, branches, collected, limit_at
from derive.algebra.splitting import inner_point
from derive.derivation.pieces import Piece, pieces
from derive.model.distributions import Density, Distribution
from derive.model.special import GammaP, GammaQ, Q
from derive.model.symbols import X

_MOST_PAIRS = 6
_FIRST = sp.Symbol("first term", real=True)


def convolved(left: Distribution, right: Distribution, facts: Facts) -> Density:
    """Raises NoClosedForm unless each integral is elementary and the breaks have a known order."""
    pairs = list(product(pieces(left, facts), pieces(right, facts)))
    if len(pairs) > _MOST_PAIRS or not all(_is_plain(piece.density) for pair in pairs for piece in pair):
        raise NoClosedForm("the convolution")
    corners = [a + b for one, other in pairs for a in (one.lo, one.hi) for b in (other.lo, other.hi)]
    points = facts.ordered(corner for corner in corners if corner is not sp.nan)
    rows = []
    for lo, hi in pairwise(points):
        value = sp.Add(*(_overlap(one, other, lo, hi, facts) for one, other in pairs))
        rows.append((_with_small_tails(facts.within(X, lo, hi).tidy(value)), sp.Lt(X, hi, evaluate=False)))
    return Density(branches(rows), points[0], points[-1])


def _with_small_tails(density: sp.Expr) -> sp.Expr:
    """Q(-u) for 1 - Q(u), which would lose its digits, and likewise for the incomplete gamma function."""
    density = collected(density, X)
    for tail in sp.ordered(density.atoms(Q, GammaQ)):
        other = Q(-tail.args[0]) if isinstance(tail, Q) else GammaP(*tail.args)
        turned = collected(density.xreplace({tail: 1 - other}), X)
        density = turned if len(sp.Add.make_args(turned)) < len(sp.Add.make_args(density)) else density
    return density


def _is_plain(density: sp.Expr) -> bool:
    """Whether the density is built of whole powers and exponentials, whose convolutions stay so."""
    powers = (part for part in density.atoms(sp.Pow) if part.has(X))
    functions = (part for part in density.atoms(sp.Function) if part.has(X))
    return all(part.exp.is_Integer and part.exp > 0 for part in powers) and all(f.func is sp.exp for f in functions)


def _overlap(one: Piece, other: Piece, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr:
    """The integral of one(u) other(x - u) over u, for an x between two neighbouring corners."""
    point = inner_point(lo, hi)
    if facts.compare(point, one.lo + other.lo) < 0 or facts.compare(point, one.hi + other.hi) > 0:
        return sp.S.Zero
    start = one.lo if other.hi is sp.oo or facts.compare(one.lo, point - other.hi) > 0 else X - other.hi
    end = one.hi if other.lo is -sp.oo or facts.compare(one.hi, point - other.lo) < 0 else X - other.lo
    inside = facts.within(X, lo, hi).within(_FIRST, start, end)
    integrand = one.density.xreplace({X: _FIRST}) * other.density.xreplace({X: X - _FIRST})
    primitive = antiderivative(integrand, _FIRST, inside)
    return limit_at(primitive, _FIRST, end, inside) - limit_at(primitive, _FIRST, start, inside)
