"""Samples whose ratio is constant wherever both hypotheses live, so that only the most extreme sample matters."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import NoClosedForm, branches, compact
from derive.algebra.limits import INFINITIES
from derive.derivation.line import Cell, Line
from derive.derivation.pieces import Piece
from derive.derivation.scalar import line_test, unturned
from derive.derivation.tables import outcomes_of, table_test
from derive.derivation.work import Work
from derive.model.aggregates import SampleMax, SampleMin
from derive.model.derivation import RatioTest
from derive.model.symbols import X

_HIGHEST_POWER = 100
"""SymPy multiplies out a numeric power, and past this its numbers leave floating point."""


def is_extreme(cells: Sequence[Cell]) -> bool:
    levels = {cell.llr for cell in cells if cell.llr is not None}
    finite = levels.difference(INFINITIES)
    return len(finite) <= 1 and finite != levels and not any(level.has(X) for level in finite)


def _shared_cells(line: Line) -> list[int]:
    """The places of the cells that both laws reach, which must lie side by side."""
    shared = [place for place, cell in enumerate(line.cells) if cell.llr is not None and cell.llr not in INFINITIES]
    if not shared or shared != list(range(shared[0], shared[-1] + 1)):
        raise NoClosedForm("the law of the extreme")
    return shared


def extreme_test(cells: Sequence[Cell], sample: sp.Expr, count: sp.Expr, lattice: bool, work: Work) -> RatioTest:
    index = work.own.index
    line = Line(tuple(cells), X, X, lattice)
    varies = any(piece.density.has(index) or piece.lo.has(index) for cell in cells for piece in cell.laws)
    if count.is_Integer and count > _HIGHEST_POWER or not line.has_tails or varies:
        raise NoClosedForm("the law of the extreme")
    line = unturned(line, work)
    shared = _shared_cells(line)
    level = work.neat(count * line.cells[shared[0]].llr)
    if shared[0] > 0 and shared[-1] < len(line.cells) - 1:
        return _three_outcomes(line, shared, count, work)
    kind, side = (SampleMax, -1) if shared[0] == 0 else (SampleMin, 1)
    extreme = kind(line.statistic.xreplace({X: sample}), index, count)
    powered = tuple(
        Cell(
            tuple(_extreme_piece(piece, side, count, work) for piece in cell.laws),
            level if place in shared else cell.llr,
        )
        for place, cell in enumerate(line.cells)
    )
    line = Line(powered, extreme, work.own.statistic, lattice)
    inner = [(cell.llr, (sp.Le if side < 0 and not lattice else sp.Lt)(X, cell.hi, evaluate=False)) for cell in powered]
    llr = branches(row for row in inner if row[0] is not None)
    work.note("threshold", "statistic", statistic=extreme, llr=line.shown(llr))
    work.note("errors", "extreme_law", kind=kind.word, count=count)
    return replace(line_test(line, work), llr=llr.xreplace({X: extreme}))


def _extreme_piece(piece: Piece, side: int, count: sp.Expr, work: Work) -> Piece:
    """The extreme lies on one side of a point exactly when every sample does."""
    every = work.neat(piece.tail(side), X) ** count
    density = count * piece.density * piece.tail(side) ** (count - 1)
    return Piece(piece.lo, piece.hi, density, *(every, 1 - every)[::side])


def _three_outcomes(line: Line, shared: Sequence[int], count: sp.Expr, work: Work) -> RatioTest:
    """Either all the samples fall where both hypotheses live, or one of them settles the matter."""
    first, last = line.cells[shared[0]], line.cells[shared[-1]]
    ends = zip(first.laws, last.laws, strict=True)
    inside = [compact(a.tail_at(1, a.lo, work.facts) - b.tail_at(1, b.hi, work.facts)) ** count for a, b in ends]
    zero = sp.S.Zero
    outcomes = outcomes_of(
        [((), inside[0], inside[1]), ((), 1 - inside[0], zero), ((), zero, 1 - inside[1])], work.facts
    )
    work.note("ratio", "outcome_table", outcomes=outcomes)
    return table_test(outcomes, work)
