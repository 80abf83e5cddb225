"""The ROC: eliminate the threshold between P_FA and P_D, arc by arc."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, branches, compact, exp_of, integral, invert
from derive.derivation.area import area_by_comparison
from derive.derivation.line import Cell, Line
from derive.derivation.work import Work
from derive.model.derivation import Span
from derive.model.symbols import X

Formulas = dict[str, Any]
"""Fields of a RatioTest, by name."""


@dataclass(frozen=True)
class Arc:
    """A part of the ROC, over a span of P_FA."""

    span: Span
    pd: sp.Expr | None
    """In P_FA."""
    area: sp.Expr | None
    reason: str
    """How the area was found."""
    solved: sp.Expr | None = None
    """The arc's own variable, in P_FA."""


def straight_arc(span: Span, start: sp.Expr, slope: sp.Expr, work: Work) -> Arc:
    """What randomising on a tie traces, from the height `start`."""
    width = span.hi - span.lo
    pd = compact(start - slope * span.lo) + compact(slope) * work.own.pfa
    return Arc(span, pd, compact(width * (start + slope * width / 2)), "trapezia")


def curved_arc(span: Span, pfa: sp.Expr, pd: sp.Expr, inside: Facts, slope: int, work: Work) -> Arc:
    """The arc that `pfa` and `pd` trace as `X` moves where the facts confine it. `slope` is that of `pfa`."""
    level = work.own.pfa
    on_arc = work.facts.within(level, *span)
    solved = invert(pfa, X, level, inside.within(level, *span), slope)
    if solved is None:
        return Arc(span, None, None, "integral")
    formula = work.neat(on_arc.tidy(pd.xreplace({X: solved})), level)
    area = area_by_comparison(formula, level, span, work.facts)
    if area is not None:
        return Arc(span, formula, area, "comparison", solved)
    return Arc(span, formula, integral(formula, level, *span, work.facts), "integral", solved)


def line_roc(line: Line, direction: int, work: Work) -> Formulas:
    """The ROC, the AUC and the threshold for a level, on a line with no atoms or with L constant in each cell."""
    try:
        cells = [cell for cell in line.cells[::-direction] if cell.laws[0].density != 0]
        arcs = [_cell_arc(cell, direction, work) for cell in cells]
    except NoClosedForm:
        return parametric_roc(work)
    solved = [arc.solved for arc in arcs if arc.solved is not None]
    if line.lattice or len(solved) < len(arcs):
        return joined_arcs(arcs, work)
    level = work.own.pfa
    rows = (
        (work.neat(t, level), sp.Le(level, arc.span.hi, evaluate=False)) for t, arc in zip(solved, arcs, strict=True)
    )
    threshold_for = branches(rows)
    return {**joined_arcs(arcs, work, threshold_for), "threshold_for": threshold_for}


def _cell_arc(cell: Cell, direction: int, work: Work) -> Arc:
    facts = work.facts
    under0, under1 = cell.laws
    ends = (cell.lo, cell.hi)[::-direction]
    span = Span(*(work.neat(under0.tail_at(direction, end, facts)) for end in ends))
    inside = facts.within(X, cell.lo, cell.hi)
    pfa, pd = under0.tail(direction), under1.tail(direction)
    if cell.slope == 0:
        arc = straight_arc(span, under1.tail_at(direction, ends[0], facts), exp_of(cell.llr, facts), work)
        return Arc(span, arc.pd, arc.area, arc.reason, invert(pfa, X, work.own.pfa, inside, -direction))
    arc = curved_arc(span, pfa, pd, inside, -direction, work)
    if arc.area is None:
        with suppress(NoClosedForm):
            return Arc(span, arc.pd, integral(pd * under0.density, X, cell.lo, cell.hi, facts), arc.reason, arc.solved)
    return arc


def parametric_roc(work: Work) -> Formulas:
    work.note("roc", "roc_parametric")
    work.note("roc", "numeric_auc")
    return {}


def joined_arcs(arcs: Sequence[Arc], work: Work, solved: sp.Expr | None = None) -> Formulas:
    """The ROC and the AUC from arcs that cover P_FA from 0 to 1, with the working noted."""
    level, roc, auc = work.own.pfa, None, None
    if all(arc.pd is not None for arc in arcs):
        roc = branches((arc.pd, sp.Le(level, arc.span.hi, evaluate=False)) for arc in arcs)
    if roc is None:
        work.note("roc", "roc_parametric")
    elif len(arcs) == 1 and solved is not None:
        work.note("roc", "roc_eliminate", solved=solved, roc=roc)
    else:
        work.note("roc", "roc_pieces", rows=tuple((arc.span, arc.pd, arc.reason == "trapezia") for arc in arcs))
    if all(arc.area is not None for arc in arcs):
        auc = work.neat(work.facts.tidy(sp.Add(*(arc.area for arc in arcs))))
    reasons = {arc.reason for arc in arcs}
    note_auc(auc, roc if len(arcs) == 1 else None, reasons.pop() if len(reasons) == 1 else "integral", work)
    return {"roc": roc, "auc": auc}


def note_auc(auc: sp.Expr | None, integrand: sp.Expr | None, reason: str, work: Work) -> None:
    if auc is None:
        work.note("roc", "numeric_auc")
    else:
        work.note("roc", "auc", value=auc, integrand=integrand, reason=reason)
