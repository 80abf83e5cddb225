"""A scalar law as smooth pieces, each with its density and both tails as formulas in `X`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import sympy as sp

from derive.algebra import Facts, NoClosedForm, antiderivative, branches, compact, limit_at, smooth_pieces
from derive.algebra.summing import antidifference
from derive.model.derivation import Span
from derive.model.distributions import Affine, Density, Distribution, Mass, Mixture, Named, Table
from derive.model.symbols import X

ZERO, ONE = sp.S.Zero, sp.S.One
_LONGEST_TABLE = 128
_LONGEST_MIXTURE = 32
_SLOW_COUNT = 2000
_LARGEST_FACTORIAL = 10**5


@dataclass(frozen=True)
class Piece:
    """For a law on the integers, `lo` is included and `hi` is not."""

    lo: sp.Expr
    hi: sp.Expr
    density: sp.Expr
    upper: sp.Expr | None
    """P(X >= x), or None if it has no closed form."""
    lower: sp.Expr | None
    """P(X < x)."""

    def tail(self, side: int) -> sp.Expr:
        """The upper tail for side +1, and the lower for -1."""
        found = self.upper if side > 0 else self.lower
        if found is None:
            raise NoClosedForm("a tail probability")
        return found

    def tail_at(self, side: int, point: sp.Expr, facts: Facts) -> sp.Expr:
        if point in (sp.oo, -sp.oo):
            return sp.Integer((point is sp.oo) == (side < 0))
        return compact(facts.tidy(limit_at(self.tail(side), X, point, facts.within(X, self.lo, self.hi))))

    def narrowed(self, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> "Piece":
        """The piece on a part of its interval, where more conditions are settled."""
        inside = facts.within(X, lo, hi)
        formulas = (self.density, self.upper, self.lower)
        return Piece(
            lo, hi, *(inside.tidy(f) if f is not None and f.has(sp.Piecewise, sp.Abs) else f for f in formulas)
        )


def pieces(law: Distribution, facts: Facts, rough: bool = False) -> list[Piece]:
    """The pieces where the law has mass, from the left. Raises NoClosedForm.

    With `rough`, a density may hold floats where its exact constant, such as Gamma(10^6), would take seconds.
    """
    match law:
        case Named():
            return _family_pieces(law, facts, rough)
        case Density(formula, lo, hi) | Mass(formula, lo, hi):
            parts = smooth_pieces(formula, X, lo, hi + int(law.discrete), facts, law.discrete)
            return _with_tails([part for part in parts if part[2] != 0], facts, law.discrete)
        case Table(entries) if len(entries) <= _LONGEST_TABLE and all(value.is_Integer for value, _ in entries):
            return _with_tails([(value, value + 1, mass) for value, mass in entries if mass != 0], facts, lattice=True)
        case Affine(base, scale, shift) if not law.discrete or scale == 1 and facts.is_whole(shift):
            return moved(pieces(base, facts, rough), scale, shift, facts)
        case Mixture(weights, parts) if len(parts) <= _LONGEST_MIXTURE and len({part.discrete for part in parts}) == 1:
            rows = aligned([pieces(part, facts) for part in parts], facts)
            return [piece for row in rows if (piece := _weighted(row, weights)).density != 0]
    raise NoClosedForm("the density")


def _family_pieces(law: Named, facts: Facts, rough: bool) -> list[Piece]:
    family, arguments = law.family, law.arguments
    stated = tuple(map(sp.sympify, family.support(*arguments)))
    lo, hi = (end if end in arguments else _settled(end, facts) for end in stated)
    inside = facts.within(X, lo, hi)
    huge = rough and not law.discrete and _has_a_count_past(_SLOW_COUNT, law, powers=True)
    if not huge and _has_a_count_past(_LARGEST_FACTORIAL, law):
        raise NoClosedForm("a constant too long to write")
    density = family.density(X, *(argument.evalf(30) if huge else argument for argument in arguments))
    tails = (
        tail(X, *arguments).xreplace(dict(zip(stated, (lo, hi), strict=True))) for tail in (family.upper, family.lower)
    )
    formulas = map(inside.tidy, (density, *tails))
    whole = Piece(lo, hi + int(law.discrete), *formulas)
    parts = smooth_pieces(whole.density, X, whole.lo, whole.hi, facts, law.discrete)
    return [replace(whole, density=part).narrowed(start, end, facts) for start, end, part in parts]


def _settled(end: sp.Expr, facts: Facts) -> sp.Expr:
    """The end itself, if it is the least or the greatest of several. Raises OpenSign if that is left open."""
    if not isinstance(end, sp.Min | sp.Max):
        return end
    return facts.ordered(end.args)[-1 if isinstance(end, sp.Max) else 0]


def _with_tails(parts: list[tuple[sp.Expr, sp.Expr, sp.Expr]], facts: Facts, lattice: bool) -> list[Piece]:
    parts = [(lo, hi, facts.within(X, lo, hi).tidy(part)) for lo, hi, part in parts]
    try:
        ends = []
        for lo, hi, part in parts:
            inside = facts.within(X, lo, hi)
            primitive = antidifference(part, X, facts) if lattice else antiderivative(part, X, inside)
            ends.append((primitive, limit_at(primitive, X, lo, inside), limit_at(primitive, X, hi, inside)))
    except NoClosedForm:
        return [Piece(*part, None, None) for part in parts]
    found, below = [], ZERO
    for place, (part, (primitive, start, end)) in enumerate(zip(parts, ends, strict=True)):
        # The masses sum to 1, which spares the symbolic proof that they do.
        offset = compact(facts.tidy(1 - end if place == len(parts) - 1 and place else below - start))
        top = compact(facts.tidy(end)) if place == len(parts) - 1 else 1 - offset
        found.append(Piece(*part, top - primitive, offset + primitive))
        below = offset + end
    return found


def moved(parts: Sequence[Piece], scale: sp.Expr, shift: sp.Expr, facts: Facts) -> list[Piece]:
    """The pieces of scale * X + shift."""
    side = facts.settled_sign(scale)

    def image(point: sp.Expr) -> sp.Expr:
        return side * point if point in (sp.oo, -sp.oo) else compact(scale * point + shift)

    found = []
    for part in parts[::side]:
        lo, hi = (image(part.lo), image(part.hi))[::side]
        inside = facts.within(X, lo, hi)
        formulas = (part.density / (side * scale), *(part.upper, part.lower)[::side])
        back = {X: (X - shift) / scale}
        found.append(Piece(lo, hi, *(None if f is None else inside.tidy(f.xreplace(back)) for f in formulas)))
    return found


def aligned(laws: Sequence[Sequence[Piece]], facts: Facts, cuts: Sequence[sp.Expr] = ()) -> list[tuple[Piece, ...]]:
    """The laws cut at each other's breaks: a row an interval, with a piece of density 0 where a law has no mass."""
    points = facts.ordered([*(end for law in laws for piece in law for end in (piece.lo, piece.hi)), *cuts])
    return [tuple(_piece_on(law, lo, hi, facts) for law in laws) for lo, hi in pairwise(points)]


def _piece_on(law: Sequence[Piece], lo: sp.Expr, hi: sp.Expr, facts: Facts) -> Piece:
    passed = [piece for piece in law if facts.compare(piece.hi, lo) <= 0]
    if len(passed) == len(law):
        return Piece(lo, hi, ZERO, ZERO, ONE)
    piece = law[len(passed)]
    if facts.compare(piece.lo, lo) <= 0:
        return piece.narrowed(lo, hi, facts)
    if not passed:
        return Piece(lo, hi, ZERO, ONE, ZERO)
    return Piece(lo, hi, ZERO, *(None if piece.upper is None else piece.tail_at(s, piece.lo, facts) for s in (1, -1)))


def _weighted(row: Sequence[Piece], weights: Sequence[sp.Expr]) -> Piece:
    def total(formulas: list[sp.Expr | None]) -> sp.Expr | None:
        known = [weight * formula for weight, formula in zip(weights, formulas, strict=True) if formula is not None]
        return sp.Add(*known) if len(known) == len(weights) else None

    tails = total([piece.upper for piece in row]), total([piece.lower for piece in row])
    return Piece(row[0].lo, row[0].hi, total([piece.density for piece in row]), *tails)


def tail_formula(parts: Sequence[Piece], side: int, z: sp.Expr, lattice: bool, tie_above: bool = True) -> sp.Expr:
    """The chance of lying above (side +1) or below a real z. `parts` leave no gap; a tie counts as above or below."""
    edge = sp.Le if tie_above else sp.Lt
    point = z if not lattice else sp.ceiling(z) if tie_above else sp.floor(z) + 1
    rows = [] if parts[0].lo is -sp.oo else [(sp.Integer(side > 0), edge(z, parts[0].lo, evaluate=False))]
    for part in parts:
        value = part.tail(side).xreplace({X: part.lo if lattice and part.hi - part.lo == 1 else point})
        rows.append((value, edge(z, part.hi - int(lattice), evaluate=False)))
    return branches(rows if parts[-1].hi is sp.oo else [*rows, (sp.Integer(side < 0), True)])


def _has_a_count_past(limit: int, law: Named, powers: bool = False) -> bool:
    """Whether the density takes a factorial, or a power, of so large an argument. SymPy would write out each digit."""
    stand_ins = [sp.Dummy() if one.is_number and one > limit else one for one in law.arguments]
    if not (vast := set(stand_ins) - set(law.arguments)):
        return False
    formula = law.family.density(X, *stand_ins)
    counts = [*formula.atoms(sp.gamma, sp.factorial), *(power.exp for power in formula.atoms(sp.Pow) if powers)]
    return any(count.free_symbols and count.free_symbols <= vast for count in counts)


def density(law: Distribution, facts: Facts) -> tuple[sp.Expr, Span] | None:
    """The density or mass as one formula, and the least and greatest value; None if it has no closed form."""
    try:
        match law:
            case Named(family, arguments):
                if _has_a_count_past(_LARGEST_FACTORIAL, law):
                    return None
                span = Span(*map(sp.sympify, family.support(*arguments)))
                return facts.within(X, *span).tidy(family.density(X, *arguments)), span
            case Density(formula, lo, hi) | Mass(formula, lo, hi):
                return formula, Span(lo, hi)
            case Table(entries):
                rows = [(mass, sp.Eq(X, value, evaluate=False)) for value, mass in entries]
                return sp.Piecewise(*rows, (0, True), evaluate=False), Span(entries[0][0], entries[-1][0])
        parts = [row[0] for row in aligned([pieces(law, facts)], facts)]
    except NoClosedForm:
        return None
    formula = branches((part.density, sp.Lt(X, part.hi, evaluate=False)) for part in parts)
    return formula, Span(parts[0].lo, parts[-1].hi - int(law.discrete))
