"""A scalar quantity cut into cells, in each of which L is smooth and either monotone or constant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import sympy as sp

from derive.algebra import Facts, NoClosedForm, coefficients, factored, invert, limit_at, smooth_pieces, terms_in
from derive.algebra.limits import INFINITIES
from derive.algebra.signs import NEGATIVE, NONNEGATIVE, ZERO
from derive.algebra.splitting import real_roots
from derive.derivation.pieces import Piece, aligned
from derive.derivation.ratio import log_ratio
from derive.model.derivation import Span
from derive.model.special import Rising
from derive.model.symbols import X


@dataclass(frozen=True)
class Cell:
    """Formulas are in `X`, whatever the quantity."""

    laws: tuple[Piece, ...]
    llr: sp.Expr | None
    """None in a gap, where neither hypothesis has mass."""
    slope: int = 0

    @property
    def lo(self) -> sp.Expr:
        return self.laws[0].lo

    @property
    def hi(self) -> sp.Expr:
        return self.laws[0].hi

    @property
    def is_flat(self) -> bool:
        return self.llr is None or not self.llr.has(X)

    def narrowed(self, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> "Cell":
        return replace(self, laws=tuple(piece.narrowed(lo, hi, facts) for piece in self.laws))


@dataclass(frozen=True)
class Stretch:
    """Neighbouring cells that share a formula for L. Both ends are included."""

    span: Span
    llr: sp.Expr
    slope: int

    def inside(self, facts: Facts) -> Facts:
        return facts.within(X, *self.span)

    def level(self, end: int, facts: Facts) -> sp.Expr:
        """L at the left end (-1) or the right end (+1)."""
        return facts.tidy(limit_at(self.llr, X, self.span[end > 0], self.inside(facts)))


@dataclass(frozen=True)
class Line:
    cells: tuple[Cell, ...]
    statistic: sp.Expr
    """The quantity, in terms of the data."""
    label: sp.Expr
    """What the working calls it."""
    lattice: bool = False

    @property
    def span(self) -> Span:
        return Span(self.cells[0].lo, self.cells[-1].hi - int(self.lattice))

    @property
    def has_tails(self) -> bool:
        return all(piece.upper is not None for cell in self.cells for piece in cell.laws)

    def law(self, hypothesis: int) -> list[Piece]:
        return [cell.laws[hypothesis] for cell in self.cells]

    def shown(self, expr: sp.Basic) -> sp.Basic:
        return expr.xreplace({X: self.label})

    def stretches(self, facts: Facts) -> list[Stretch]:
        """A gap continues the level at which the stretch before it ended."""
        found: list[Stretch] = []
        for cell in self.cells:
            llr = found[-1].level(1, facts) if cell.llr is None else cell.llr
            span = Span(cell.lo, cell.hi - int(self.lattice))
            if found and found[-1].slope == cell.slope and same(found[-1].llr, llr, facts):
                found[-1] = replace(found[-1], span=Span(found[-1].span.lo, span.hi))
            else:
                found.append(Stretch(span, llr, cell.slope))
        return found


def same(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    """Whether two formulas for L are known to be equal."""
    if left in INFINITIES or right in INFINITIES:
        return bool(left == right)
    return all(facts.sign(weight) == 0 for weight in terms_in(left - right, X).values())


def cells_of(laws: Sequence[Sequence[Piece]], facts: Facts, lattice: bool) -> list[Cell]:
    """The cells of two laws, with L in each but no slope yet."""
    cells = []
    for row in aligned(laws, facts):
        lo, hi = row[0].lo, row[0].hi
        under0, under1 = (piece.density.xreplace({X: lo} if lattice and hi - lo == 1 else {}) for piece in row)
        if under0 == 0 or under1 == 0:
            cells.append(Cell(row, None if under0 == under1 else sp.oo if under0 == 0 else -sp.oo))
            continue
        llr = log_ratio(under1, under0, facts.within(X, lo, hi - int(lattice)))
        for start, end, part in smooth_pieces(llr, X, lo, hi, facts, lattice):
            cells.append(Cell(row, part).narrowed(start, end, facts))
    return cells


def sloped(cells: Sequence[Cell], facts: Facts, lattice: bool = False) -> tuple[Cell, ...]:
    """The cells, cut again wherever L turns."""
    found = []
    for cell in cells:
        if cell.is_flat:
            found.append(cell)
            continue
        if lattice and (slope := _step_sign(cell, facts)):
            found.append(replace(cell, slope=slope))
            continue
        parts = monotone_parts(cell.llr, cell.lo, cell.hi - int(lattice), facts)
        if len(parts) > 1 and lattice:
            raise NoClosedForm("the ratio turns between integers")
        for lo, hi, slope in parts:
            found.append(replace(cell.narrowed(lo, hi, facts) if len(parts) > 1 else cell, slope=slope))
    return tuple(found)


def step_growth(llr: sp.Expr) -> sp.Expr | None:
    """The ratio at x + 1 over that at x, where L holds binomial coefficients, whose derivatives show no sign."""
    if not any(part.has(X) for part in llr.atoms(sp.binomial, sp.factorial)):
        return None
    factors = (factor for term in sp.Add.make_args(llr) for factor in sp.Mul.make_args(sp.exp(term)) if factor.has(X))
    growth = sp.Mul(*(sp.combsimp(sp.powsimp(factor.xreplace({X: X + 1}) / factor)) for factor in factors))
    return growth if growth.is_rational_function(X) else None


def _step_sign(cell: Cell, facts: Facts) -> int | None:
    """The sign of L(x + 1) - L(x), if `step_growth` shows it."""
    if (growth := step_growth(cell.llr)) is None:
        return None
    # The last step starts from hi - 2, and the facts confine x to an open interval.
    return facts.within(X, cell.lo - sp.S.Half, cell.hi - 3 * sp.S.Half).sign(factored(growth - 1))


def derivative(expr: sp.Expr) -> sp.Expr:
    # The recurrence leaves Bessel functions of one higher order only, where the sign shows.
    lowered = {
        sp.besseli(order - 1, z): sp.besseli(order + 1, z) + 2 * order / z * sp.besseli(order, z)
        for order, z in (part.args for part in expr.atoms(sp.besseli))
    }
    rate = expr.diff(X).xreplace(lowered)
    if rate.has(sp.Integral):
        raise NoClosedForm("the slope of a tail probability in its shape")
    # Only over one denominator do the powers of a root cancel, as in the slope of x/sqrt(1 + x^2).
    rooted = expr.is_Mul and any(part.is_Pow and part.exp == -sp.S.Half and part.base.is_Add for part in expr.args)
    return sp.together(rate) if rooted else rate


def monotone_parts(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> list[tuple[sp.Expr, sp.Expr, int]]:
    """Triples (lo, hi, slope) for an expression that is smooth between the ends."""
    inside = facts.within(X, lo, hi)
    moving = expr.as_independent(X, as_Add=True)[1]
    if isinstance(moving, sp.log) and isinstance(moving.args[0], Rising):
        return monotone_parts(moving.args[0].args[-1], lo, hi, facts)
    rate = inside.tidy(derivative(expr))
    if sign := inside.sign(rate):
        return [(lo, hi, sign)]
    last_slope = 1
    turns: list[sp.Expr] = []
    for factor in sp.Mul.make_args(factored(rate)):
        signs = inside.signs(factor)
        if not factor.has(X):
            last_slope *= facts.settled_sign(factor)
        elif signs <= NONNEGATIVE or signs <= NEGATIVE | ZERO:
            last_slope *= max(signs, key=abs)
        else:
            sign, parts = inside.open_factors(factor)
            last_slope *= sign
            for part in parts:
                sign, roots = _sign_changes(part, lo, hi, facts)
                last_slope, turns = last_slope * sign, turns + roots
    points = facts.ordered(turns)
    if not last_slope or len(points) < len(turns):
        raise NoClosedForm("the slope of the ratio")
    spans = pairwise([lo, *points, hi])
    return [(start, end, last_slope * (-1) ** (len(points) - place)) for place, (start, end) in enumerate(spans)]


def _sign_changes_of_wave(factor: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> tuple[int, list[sp.Expr]]:
    zeros = [(turn + sp.S.Half * int(isinstance(factor, sp.cos))) * sp.pi for turn in range(-2, 3)]
    roots = [zero for zero in zeros if facts.compare(lo, zero) < 0 < facts.compare(hi, zero)]
    return facts.within(X, (roots or [lo])[-1], hi).settled_sign(factor), roots


def _sign_changes(factor: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> tuple[int, list[sp.Expr]]:
    """The factor's sign just below `hi`, and the points between the ends where it changes."""
    if not factor.has(X):
        return facts.settled_sign(factor), []
    if polynomial := coefficients(factor, X, most=2):
        lead, roots = facts.settled_sign(polynomial[-1]), real_roots(factor, X, facts)
        beyond = [root for root in roots if facts.compare(root, hi) >= 0]
        return lead * (-1) ** len(beyond), [
            root for root in roots if root not in beyond and facts.compare(root, lo) > 0
        ]
    inside = facts.within(X, lo, hi)
    if isinstance(factor, sp.sin | sp.cos) and factor.args[0] == X and (hi - lo).is_number and hi - lo <= 2 * sp.pi:
        return _sign_changes_of_wave(factor, lo, hi, facts)
    slope = inside.sign(derivative(factor))
    if slope:
        start, end = (facts.compare(limit_at(factor, X, point, inside), sp.S.Zero) for point in (lo, hi))
        if start * end >= 0:
            return start or end, []
        if (root := invert(factor, X, sp.S.Zero, inside, slope)) is not None:
            return end, [facts.tidy(root)]
    raise NoClosedForm("the turning points of the ratio")


def movements(stretches: Sequence[Stretch], facts: Facts) -> list[tuple[Span, int]]:
    """Where L rises (+1) or falls (-1), from the left. A jump has a span of no length."""
    found = []
    for place, stretch in enumerate(stretches):
        jump = facts.compare(stretch.level(-1, facts), stretches[place - 1].level(1, facts)) if place else 0
        found += [(Span(stretch.span.lo, stretch.span.lo), jump), (stretch.span, stretch.slope)]
    return [(span, slope) for span, slope in found if slope]
