"""A given rule's power function as a course writes it: its pieces in order, each on an interval of the parameter."""

from collections.abc import Iterator
from itertools import pairwise

import sympy as sp

from derive.algebra import Facts, NoClosedForm, line_in
from derive.model.special import BetaI, Special


def tidied(power: sp.Expr, varied: sp.Symbol, facts: Facts, index: sp.Symbol) -> sp.Expr:
    """Raises NoClosedForm unless the pieces end at numbers, and meet there."""
    if not power.has(sp.Piecewise):
        return power.replace(lambda one: isinstance(one, BetaI), lambda one: _from_zero(one, varied, index))
    if power.free_symbols != {varied} or power.has(Special, sp.Sum):
        raise NoClosedForm("the pieces of a power function")
    every = sorted({*_ends(power, varied)}, key=float)
    if not every:
        raise NoClosedForm("the pieces of a power function")
    rows: list[tuple[sp.Expr, sp.Expr]] = []
    for lo, hi in pairwise([-sp.oo, *every, sp.oo]):
        if facts.holds(varied >= hi) or facts.holds(varied <= lo):
            continue
        inside = hi - 1 if lo.is_infinite else lo + 1 if hi.is_infinite else (lo + hi) / 2
        piece = _shortest(_piece_at(power, {varied: inside}))
        if rows and not abs((rows[-1][0] - piece).subs(varied, lo).evalf(30)).is_comparable:
            raise NoClosedForm("the pieces of a power function")
        if rows and abs((rows[-1][0] - piece).subs(varied, lo).evalf(30)) > 1e-20:
            raise NoClosedForm("a power function that jumps")
        rows = [*(rows[:-1] if rows and rows[-1][0] == piece else rows), (piece, hi)]
    if len(rows) < 2:
        return rows[0][0] if rows else power
    # The formula holds only where the assumptions do, so the outer pieces end there.
    bounds = [one for one in facts.assumptions if isinstance(one, sp.Rel) and one.canonical.lhs == varied]
    below, above = ([one for one in bounds if one.canonical.rel_op[0] == side][-1:] for side in "><")
    starts = [below, *([varied > _in_decimals(hi)] for _, hi in rows[:-1])]
    stops = [*([varied <= _in_decimals(hi)] for _, hi in rows[:-1]), above]
    pieces = ((piece, sp.And(*start, *stop)) for (piece, _), start, stop in zip(rows, starts, stops, strict=True))
    return sp.Piecewise(*pieces, evaluate=False)


def without_roots(power: sp.Expr) -> sp.Expr:
    """With a root that the constant brought in undone, as in (a^(1/n) / b)^n."""

    def undone(base: sp.Expr, count: sp.Expr) -> sp.Expr:
        roots = [one for one in sp.Mul.make_args(base) if one.is_Pow and one.exp * count == 1 and one.base.is_positive]
        if not roots:
            return base**count
        top, bottom = sp.fraction(base / roots[0])
        return roots[0].base * top**count / bottom**count

    return power.replace(
        lambda one: one.is_Pow and one.base.is_Mul and one.exp.is_Symbol, lambda one: undone(*one.args)
    )


def _from_zero(tail: sp.Expr, p: sp.Symbol, j: sp.Symbol) -> sp.Expr:
    """A binomial law's lower tail, which would be written as the upper tail of the failures."""
    failures, count, chance = tail.args
    if chance != 1 - p or not (n := failures + count - 1).is_Integer or not count.is_Integer:
        return tail
    return sp.Sum(sp.binomial(n, j) * p**j * (1 - p) ** (n - j), (j, 0, count - 1))


def _ends(power: sp.Expr, varied: sp.Symbol) -> Iterator[sp.Expr]:
    for relation in power.atoms(sp.Rel):
        line = line_in(relation.lhs - relation.rhs, varied)
        if line is None or not (end := sp.expand(-line[1] / line[0])).is_comparable:
            raise NoClosedForm("the pieces of a power function")
        yield end


def _piece_at(power: sp.Expr, point: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    return power.replace(sp.Piecewise, lambda *rows: next(value for value, holds in rows if holds.subs(point)))


def _shortest(piece: sp.Expr) -> sp.Expr:
    """A tail of a sum or an extreme of uniform variables is a power, or 1 less one."""
    forms = [piece]
    scale, power = piece.as_coeff_Mul()
    if power.is_Pow and power.exp.is_Integer and power.exp < -1 and (root := sp.root(scale, -power.exp)).is_Rational:
        return sp.Pow(_in_decimals(root) / power.base, -power.exp, evaluate=False)
    for whole, sign in ((0, 1), (1, -1)) if piece.free_symbols and piece.is_polynomial() else ():
        tail = sp.Poly(sp.expand(sign * (piece - whole)), *piece.free_symbols)
        if (degree := tail.degree()) > 1:
            lead, second = tail.all_coeffs()[:2]
            form = lead * (tail.gen + sp.expand(second / (degree * lead))) ** degree
            forms[:0] = [whole + sign * form] * (sp.expand(form - tail.as_expr()) == 0)
    return forms[0]


def _in_decimals(number: sp.Expr) -> sp.Expr:
    return sp.Float(number, 30) if number.is_Rational and number.q > 2 and 100 % number.q == 0 else number
