"""The ROC of a test on a count: straight lines between the corners that whole thresholds give."""

import sympy as sp

from derive.algebra import exp_of, invert, series_sum
from derive.derivation.line import Cell, Line
from derive.derivation.roc import Formulas, line_roc, note_auc
from derive.derivation.work import Work
from derive.model.aggregates import FiniteSum
from derive.model.symbols import X

_LONGEST_SUM = 500


def count_roc(line: Line, direction: int, work: Work) -> Formulas:
    if all(cell.slope == 0 for cell in line.cells):
        return line_roc(line, direction, work)
    roc = auc = None
    if len(line.cells) == 1:
        roc, auc = _single_cell(line.cells[0], direction, work)
    work.note("roc", "roc_corners", roc=roc)
    note_auc(auc, None, "trapezia", work)
    return {"roc": roc, "auc": auc}


def _single_cell(cell: Cell, direction: int, work: Work) -> tuple[sp.Expr | None, sp.Expr | None]:
    facts, level, count = work.facts, work.own.pfa, work.own.count
    under0, under1 = cell.laws
    # The chances of a count strictly on H1's side of x, and strictly on H0's side.
    better0, better1 = (law.tail(direction).xreplace({X: X + int(direction > 0)}) for law in cell.laws)
    worse0 = under0.tail(-direction).xreplace({X: X + int(direction < 0)})
    wins = under1.density * (worse0 + under0.density / 2)
    closed = series_sum(wins, X, cell.lo, cell.hi - 1, facts) if cell.hi is sp.oo else None
    auc = None if closed is None else work.neat(closed)
    known = facts.within(X, cell.lo, cell.hi).within(level, sp.S.Zero, sp.S.One)
    if cell.hi is sp.oo:
        root = invert(under0.tail(direction), X, level, known, -direction)
        if root is None:
            return None, auc
        tie = sp.floor(work.neat(root, level))
        roc = (better1 + (level - better0) * exp_of(cell.llr, facts)).xreplace({X: tie})
        # The count runs to infinity at one end of the curve.
        end = sp.Integer(direction < 0)
        return sp.Piecewise((end, sp.Eq(level, end, evaluate=False)), (roc, True), evaluate=False), auc
    if (cell.hi - cell.lo).is_number and cell.hi - cell.lo > _LONGEST_SUM or cell.lo is -sp.oo:
        return None, None
    limits = (count, cell.lo, cell.hi - 1)
    share = ((level - better0) / under0.density).xreplace({X: count})
    clipped = sp.Min(1, sp.Max(0, share, evaluate=False), evaluate=False)
    return FiniteSum(under1.density.xreplace({X: count}) * clipped, limits), FiniteSum(
        wins.xreplace({X: count}), limits
    )
