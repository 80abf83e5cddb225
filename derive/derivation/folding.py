"""Fold a line about a point of symmetry of L, so that the statistic becomes |x - c|."""

from collections.abc import Sequence
from itertools import pairwise

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, terms_in
from derive.algebra.forms import size
from derive.algebra.presenting import neat_terms
from derive.derivation.line import Cell, Line, same
from derive.derivation.pieces import Piece, aligned, moved
from derive.model.derivation import Span
from derive.model.symbols import X


def middle_turn(moves: Sequence[tuple[Span, int]]) -> sp.Expr | None:
    """The only point about which L could be symmetric: the middle one of those where it turns."""
    turns = [(before.hi + after.lo) / 2 for (before, was), (after, now) in pairwise(moves) if was != now]
    return compact(turns[len(turns) // 2]) if len(turns) % 2 else None


def folded(line: Line, centre: sp.Expr, facts: Facts) -> Line:
    """The line of the distance from the centre. Raises NoClosedForm if L is not a function of it."""
    sides = [
        moved(line.law(hypothesis), sp.Integer(side), -side * centre, facts)
        for hypothesis in (0, 1)
        for side in (1, -1)
    ]
    cells = []
    for row in aligned(sides, facts, cuts=[sp.S.Zero]):
        lo, hi = row[0].lo, row[0].hi
        if facts.compare(lo, sp.S.Zero) < 0:
            continue
        images = [image for side in (1, -1) if (image := _image(line, centre, side, lo, hi, facts))]
        if len(images) == 2 and not same(images[0][0], images[1][0], facts):
            raise NoClosedForm("the ratio is not symmetric")
        cells.append(Cell((_both_sides(*row[:2]), _both_sides(*row[2:])), *(images[0] if images else (None, 0))))
    cells = cells[next(place for place, cell in enumerate(cells) if cell.llr is not None) :]
    return Line(tuple(cells), *(sp.Abs(quantity - centre, evaluate=False) for quantity in (line.statistic, line.label)))


def _image(
    line: Line, centre: sp.Expr, side: int, lo: sp.Expr, hi: sp.Expr, facts: Facts
) -> tuple[sp.Expr, int] | None:
    """L and its slope at distances between `lo` and `hi` on one side, or None where nothing falls."""
    start, end = (centre + side * lo, side * hi if hi is sp.oo else centre + side * hi)[::side]
    for cell in line.cells:
        if cell.llr is not None and facts.compare(cell.lo, start) <= 0 and facts.compare(end, cell.hi) <= 0:
            llr = facts.within(X, lo, hi).tidy(_recentred(cell.llr.xreplace({X: centre + side * X}), facts))
            return llr, side * cell.slope
    return None


def _recentred(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The expression multiplied out at every level, so that its two sides can be compared."""
    if not expr.has(X) or expr == X:
        return expr
    inner = expr.func(*(_recentred(part, facts) for part in expr.args))
    return neat_terms(inner, facts, X) if inner.is_Add and terms_in(inner, X) else inner


def _both_sides(right: Piece, left: Piece) -> Piece:
    density = right.density + left.density
    if right.upper is None or left.upper is None:
        return Piece(right.lo, right.hi, density, None, None)
    outside = right.upper + left.upper
    inside = min(1 - outside, left.tail(-1) - right.upper, key=size)
    return Piece(right.lo, right.hi, density, outside, inside)
