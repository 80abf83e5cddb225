"""A given rule's power function as a course writes it: its pieces in order, each on an interval of the parameter."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, line_in
from derive.derivation.pieces import Piece
from derive.model.aggregates import Extreme, SampleMax
from derive.model.special import GammaP, Special
from derive.model.symbols import DATA, X, parameter


def tidied(power: sp.Expr, varied: sp.Symbol, facts: Facts) -> sp.Expr:
    """Raises NoClosedForm unless the pieces end at numbers, and meet there."""
    if not power.has(sp.Piecewise):
        return power.replace(GammaP, _by_parts).replace(sp.exp, _as_a_power)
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


def in_figures(power: sp.Expr) -> sp.Expr:
    """Pieces that hold the surds of an irrational constant, with decimals for those."""
    if not isinstance(power, sp.Piecewise) or not any(one.is_number for one in power.atoms(sp.Pow)):
        return power

    def rounded(part: Any) -> Any:
        if isinstance(part, sp.Expr) and part.is_number:
            return part if part.is_Rational else sp.Float(f"{float(part):.4g}", 15)
        if part.is_Add:
            number, rest = part.as_independent(*part.free_symbols)
            return rounded(number) + sp.Add(*map(rounded, sp.Add.make_args(rest)))
        return part.func(*map(rounded, part.args)) if part.args else part

    return sp.Piecewise(*((rounded(value), rounded(when)) for value, when in power.args), evaluate=False)


def integrals_behind(
    power: sp.Expr, varied: sp.Symbol, facts: Facts, chance: Any, parts: Sequence[Piece]
) -> list[tuple[sp.Expr, sp.Basic]]:
    """For each piece of the power that moves, the integral that gives it. `parts` are those of the density."""
    found = []
    for value, when in power.args if isinstance(power, sp.Piecewise) else [(power, sp.true)]:
        if value.has(varied):
            at = {varied: _inside(varied, [*facts.assumptions, *sp.And.make_args(when)])}
            form = _chance_as_integral(chance, parts, at)
            # The ends of the region are rounded.
            if not abs((form.subs(at).evalf(8) - value.subs(at)).evalf(8)) < 2e-3:
                raise NoClosedForm("the integral behind a power function")
            found.append((form, when))
    return found


def _inside(varied: sp.Symbol, conditions: Sequence[sp.Basic]) -> sp.Expr:
    own = [one for one in conditions if isinstance(one, sp.Rel) and one.free_symbols == {varied}]
    ends = sorted({sp.S.Zero, *_ends(sp.Tuple(*own), varied)}, key=float)
    for point in (*((lo + hi) / 2 for lo, hi in pairwise(ends)), ends[-1] + sp.S.Half, ends[0] - sp.S.Half):
        if all(one.subs(varied, point) for one in own):
            return sp.Rational(f"{float(point):.6g}")
    raise NoClosedForm("a point of a power function")


def _chance_as_integral(chance: Any, parts: Sequence[Piece], at: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    extreme = chance.quantity if isinstance(chance.quantity, Extreme) else None
    x = X if extreme is not None or chance.quantity == X else parameter("u")

    def place(end: sp.Expr) -> float:
        return float(end.subs(at))

    def over(spans: Sequence[Sequence[sp.Expr]]) -> list[sp.Expr]:
        cuts = ((max(a, one.lo, key=place), min(b, one.hi, key=place), one) for (a, b), one in product(spans, parts))
        return [sp.Integral(one.density.xreplace({X: x}), (x, a, b)) for a, b, one in cuts if place(a) < place(b)]

    def rest(form: sp.Expr) -> sp.Expr:
        return sp.Add(1, sp.Mul(-1, form, evaluate=False), evaluate=False)

    edges = [-sp.oo, *(end for one in chance.region for end in one[:2]), sp.oo]
    inside, outside = over([one[:2] for one in chance.region]), over([*zip(edges[::2], edges[1::2], strict=True)])
    if extreme is None and inside:
        return rest(outside[0]) if len(outside) == 1 < len(inside) else sp.Add(*inside, evaluate=False)
    if extreme is None or extreme.args[0] != DATA[extreme.args[1]]:
        raise NoClosedForm("the integral behind a power function")

    def every(end: sp.Expr) -> sp.Expr:
        within, beyond = (over([(-sp.oo, end)]), over([(end, sp.oo)]))[:: 1 if isinstance(extreme, SampleMax) else -1]
        if not within or not beyond:
            return sp.Integer(bool(within))
        return sp.Pow(sp.Add(*within, evaluate=False), extreme.args[2], evaluate=False)

    return chance_of_extreme(extreme, chance.region, every)


def chance_of_extreme(extreme: Extreme, region: Sequence[Any], every: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """Not worked out. `every` is the chance that all samples are below an end, or for the least, above it."""
    terms = []
    for one in region:
        inner, outer = map(every, one[:2] if isinstance(extreme, SampleMax) else one[1::-1])
        if inner != outer:
            terms += [outer, *[sp.Mul(-1, inner, evaluate=False)] * (inner != 0)]
    return sp.Add(*terms, evaluate=False)


def _by_parts(shape: sp.Expr, point: sp.Expr) -> sp.Expr:
    """The gamma integral that a rule on a product of two or three samples comes to."""
    if shape not in (2, 3) or not point.has(sp.log):
        return GammaP(shape, point)
    return 1 - sum(point**j / sp.factorial(j) for j in range(shape)) * sp.exp(-point)


def _as_a_power(exponent: sp.Expr) -> sp.Expr:
    """exp(-θ ln(4/3)) as (3/4)^θ."""
    number, rest = sp.factor_terms(exponent).as_independent(*exponent.free_symbols, as_Add=False)
    return sp.Pow(base, rest, evaluate=False) if (base := sp.exp(number)).is_Rational else sp.exp(exponent)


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
    if (power := _as_one_power(piece)) is not None:
        return power
    if (power := _as_one_power(1 - piece)) is not None:
        return sp.Add(1, sp.Mul(-1, power, evaluate=False), evaluate=False)
    for whole, sign in ((0, 1), (1, -1)) if piece.free_symbols and piece.is_polynomial() else ():
        tail = sp.Poly(sp.expand(sign * (piece - whole)), *piece.free_symbols)
        if (degree := tail.degree()) > 1:
            lead, second = tail.all_coeffs()[:2]
            form = lead * (tail.gen + sp.expand(second / (degree * lead))) ** degree
            forms[:0] = [whole + sign * form] * (sp.expand(form - tail.as_expr()) == 0)
    return forms[0]


def _as_one_power(piece: sp.Expr) -> sp.Expr | None:
    """a^n/θ^n as (a/θ)^n."""
    scale, power = piece.as_coeff_Mul()
    if power.is_Pow and power.exp.is_Integer and power.exp < -1 and (root := sp.root(scale, -power.exp)).is_Rational:
        top = sp.Float(root, 30) if root.q == 2 else _in_decimals(root)
        return sp.Pow(top / power.base, -power.exp, evaluate=False)
    return None


def _in_decimals(number: sp.Expr) -> sp.Expr:
    return sp.Float(number, 30) if number.is_Rational and number.q > 2 and 100 % number.q == 0 else number
