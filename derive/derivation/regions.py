"""The test for a line along which L turns: T = L, and H1's region is a union of intervals that moves with t."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cmp_to_key
from itertools import pairwise
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, branches, compact, exp_of, invert, limit_at, neat
from derive.algebra.forms import size
from derive.algebra.limits import INFINITIES
from derive.derivation.line import Cell, Line, Stretch
from derive.derivation.roc import Arc, curved_arc, joined_arcs, parametric_roc, straight_arc
from derive.derivation.threshold import note_stretches
from derive.derivation.work import Work
from derive.model.derivation import RatioTest, Span
from derive.model.symbols import X, parameter

_LONGEST_UNNAMED = 3
_MOST_CELLS = 8


@dataclass(frozen=True)
class Branch:
    """A cell, with the ranks of its least and greatest L among all levels, and the name of its root of L = t."""

    cell: Cell
    least: int
    greatest: int
    root: sp.Symbol | None


Interval = tuple[tuple[sp.Expr, Cell], tuple[sp.Expr, Cell]]
"""Each end, with the cell whose formulas hold there."""


def region_test(line: Line, work: Work) -> RatioTest:
    cells = [cell for cell in line.cells if cell.llr is not None]
    if line.lattice or not line.has_tails or len(cells) > _MOST_CELLS:
        raise NoClosedForm("the regions")
    t, facts = work.own.t, work.facts
    names, roots = _roots(cells, work)
    levels, ranks = _ranked_levels(cells, facts)
    parts = [Branch(cell, *rank, name) for cell, rank, name in zip(cells, ranks, names, strict=True)]
    rows = list(_rows(parts, levels))

    def formula(hypothesis: int, decision: int) -> sp.Expr:
        values = [_chance(regions[decision], hypothesis, line, facts).xreplace(roots) for *_, regions in rows]
        conditions = [edge(t, span.hi, evaluate=False) for span, edge, _ in rows]
        return branches(zip((work.neat(facts.tidy(value), t) for value in values), conditions, strict=True))

    note_stretches(line, line.stretches(facts), work, monotone=False)
    work.note("threshold", "ratio_is_statistic", reason="turns")
    short = {name: root for name, root in roots.items() if size(root) <= _LONGEST_UNNAMED}
    shown = tuple(
        (span, tuple(Span(lo.xreplace(short), hi.xreplace(short)) for (lo, _), (hi, _) in regions[1]))
        for span, _, regions in rows
    )
    named = tuple(pair for pair in roots.items() if pair[0] not in short)
    work.note("threshold", "regions", variable=line.label, roots=named, rows=shown)
    chances = tuple(
        (span, *(work.neat(_chance(regions[1], i, line, facts).xreplace(short)) for i in (0, 1)))
        for span, _, regions in rows
    )
    shape = {"variable": work.ratio, "direction": 1, "lattice": False, "integrals": None}
    work.note("errors", "error_probabilities", rows=chances, **shape)
    test = RatioTest((), t, threshold=work.own.gamma, pfa=formula(0, 1), pd=formula(1, 1), pmiss=formula(1, 0))
    test = replace(test, levels=Span(levels[min(low for low, _ in ranks)], levels[max(high for _, high in ranks)]))
    try:
        arcs = _arcs(parts, levels, roots, line, work)
    except NoClosedForm:
        return replace(test, **parametric_roc(work))
    return replace(test, **joined_arcs(arcs, work))


def _roots(cells: Sequence[Cell], work: Work) -> tuple[list[sp.Symbol | None], dict[sp.Symbol, sp.Expr]]:
    """A name for each cell's root of L = t, and each name's formula."""
    spare = (name for number in range(1, 99) if (name := f"x_{number}") not in work.problem.taken_names)
    named: dict[sp.Expr, sp.Symbol] = {}
    names: list[sp.Symbol | None] = []
    for cell in cells:
        root = (
            invert(cell.llr, X, work.own.t, work.facts.within(X, cell.lo, cell.hi), cell.slope) if cell.slope else None
        )
        if cell.slope and root is None:
            raise NoClosedForm("a root of the ratio")
        if root is not None and root not in named:
            named[root] = parameter(next(spare))
        names.append(named.get(root))
    return names, {name: work.neat(root, work.own.t) for root, name in named.items()}


def _ranked_levels(cells: Sequence[Cell], facts: Facts) -> tuple[list[sp.Expr], list[tuple[int, int]]]:
    """The values of L at the cells' ends from -oo up to +oo, and each cell's least and greatest rank."""
    ends = []
    for cell in cells:
        stretch = Stretch(Span(cell.lo, cell.hi), cell.llr, cell.slope)
        ends.append((stretch.level(-1, facts), stretch.level(1, facts))[:: cell.slope or 1])
    rising = {pair for pair, cell in zip(ends, cells, strict=True) if cell.slope}

    def compare(left: sp.Expr, right: sp.Expr) -> int:
        """A cell's slope already orders its two ends, which may be hard to prove from their formulas."""
        if (left, right) in rising or (right, left) in rising:
            return -1 if (left, right) in rising else 1
        return facts.compare(left, right)

    distinct = dict.fromkeys([-sp.oo, *(level for pair in ends for level in pair), sp.oo])
    levels: list[sp.Expr] = []
    rank = {}
    for level in sorted(distinct, key=cmp_to_key(compare)):
        if not levels or compare(levels[-1], level):
            levels.append(level)
        rank[level] = len(levels) - 1
    return [neat(level, facts) for level in levels], [(rank[least], rank[greatest]) for least, greatest in ends]


def _rows(parts: Sequence[Branch], levels: Sequence[sp.Expr]) -> Iterator[tuple[Span, Any, dict[int, list[Interval]]]]:
    """Each range of t, the relation that ends it, and its regions."""
    for rank, (lo, hi) in enumerate(pairwise(levels)):
        topped = [part for part in parts if part.greatest == rank + 1 and hi is not sp.oo]
        # L only approaches its value at infinity, so that one level has a region of its own.
        escaping = [part for part in topped if _escapes(part)]
        # At a peak two roots meet. The next row has the same rates there, and no square root of a rounding error.
        peak = len(topped) > 1 and all(part.root is not None for part in topped)
        yield Span(lo, hi), sp.Lt if escaping or peak else sp.Le, _regions(parts, rank)
        if escaping:
            yield Span(hi, hi), sp.Le, _regions(parts, rank, without=escaping)


def _escapes(part: Branch) -> bool:
    top = part.cell.hi if part.cell.slope > 0 else part.cell.lo
    return part.root is not None and top in INFINITIES


def _regions(parts: Sequence[Branch], rank: int, without: Sequence[Branch] = ()) -> dict[int, list[Interval]]:
    """The intervals of each decision, for a t above the level of this rank and not above the next."""
    runs: list[tuple[int, Interval]] = []
    for part in parts:
        cell = part.cell
        if part.least > rank or part.greatest <= rank or part in without:
            cuts = [(int(part.least > rank), cell.lo, cell.hi)]
        else:
            cuts = [(int(cell.slope < 0), cell.lo, part.root), (int(cell.slope > 0), part.root, cell.hi)]
        for decision, lo, hi in cuts:
            start = runs.pop()[1][0] if runs and runs[-1][0] == decision else (lo, cell)
            runs.append((decision, (start, (hi, cell))))
    return {wanted: [interval for decision, interval in runs if decision == wanted] for wanted in (0, 1)}


def _chance(intervals: Sequence[Interval], hypothesis: int, line: Line, facts: Facts) -> sp.Expr:
    def tail(side: int, point: sp.Expr, cell: Cell) -> sp.Expr:
        piece = cell.laws[hypothesis]
        return (
            piece.tail_at(side, point, facts) if point in (cell.lo, cell.hi) else piece.tail(side).xreplace({X: point})
        )

    chances = []
    for start, end in intervals:
        if start[0] == line.span.lo:
            chances.append(sp.S.One if end[0] == line.span.hi else tail(-1, *end))
        else:
            chances.append(tail(1, *start) - (0 if end[0] == line.span.hi else tail(1, *end)))
    return sp.Add(*chances)


def _arcs(
    parts: Sequence[Branch], levels: Sequence[sp.Expr], roots: dict[sp.Symbol, sp.Expr], line: Line, work: Work
) -> list[Arc]:
    """From the highest level down: a straight arc at each flat, and a curved one between levels."""
    t, facts = work.own.t, work.facts
    arcs: list[Arc] = []
    corner = [sp.S.Zero, sp.S.Zero]
    for rank in reversed(range(len(levels))):
        flats = [part.cell for part in parts if part.root is None and part.least == rank]
        masses = [sp.Add(*(_chance([((c.lo, c), (c.hi, c))], i, line, facts) for c in flats)) for i in (0, 1)]
        reached = [compact(start + mass) for start, mass in zip(corner, masses, strict=True)]
        if flats and levels[rank] is not sp.oo:
            arcs.append(straight_arc(Span(corner[0], reached[0]), corner[1], exp_of(levels[rank], facts), work))
        corner = reached
        moving = [part for part in parts if part.least < rank <= part.greatest]
        if not moving:
            continue
        chances = [_chance(_regions(parts, rank - 1)[1], i, line, facts) for i in (0, 1)]
        between = facts.within(t, levels[rank - 1], levels[rank])
        in_t = [between.tidy(chance.xreplace(roots)) for chance in chances]
        if len(moving) == 1:
            cell = moving[0].cell
            pfa, pd = (chance.xreplace({moving[0].root: X}) for chance in chances)
            inside, slope = facts.within(X, cell.lo, cell.hi), -cell.slope
        else:
            pfa, pd = (chance.xreplace({t: X}) for chance in in_t)
            inside, slope = facts.within(X, levels[rank - 1], levels[rank]), -1
        if invert(pfa, X, work.own.pfa, inside, slope) is None:
            raise NoClosedForm("the ROC")
        reached = [work.neat(facts.tidy(limit_at(chance, t, facts.tidy(levels[rank - 1]), between))) for chance in in_t]
        arcs.append(curved_arc(Span(corner[0], reached[0]), pfa, pd, inside, slope, work))
        corner = reached
    return arcs
