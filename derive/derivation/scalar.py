"""One real observation."""

import re
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import Facts, NoClosedForm, branches, vanishes
from derive.algebra.forms import size
from derive.algebra.limits import INFINITIES
from derive.derivation.counts import count_roc
from derive.derivation.folding import folded, middle_turn
from derive.derivation.laws import as_table
from derive.derivation.line import Cell, Line, cells_of, movements, sloped
from derive.derivation.pieces import density, pieces
from derive.derivation.ratio import log_ratio
from derive.derivation.regions import region_test
from derive.derivation.roc import line_roc
from derive.derivation.tables import outcomes_of, table_roc, table_rows, table_test
from derive.derivation.threshold import shown_llr, threshold_test
from derive.derivation.work import Work
from derive.model.derivation import Outcome, RatioTest, Span
from derive.model.distributions import Distribution, Named, Table
from derive.model.symbols import X, parameter

_MOST_FOLDS = 2
_LONGEST_CENTRE = 8
"""A longer one is given a name in the working."""
_LISTED = re.compile(r"\btab[lu]|\blist|\border|(each|every|all)[^.]*(value|outcome)", re.IGNORECASE)
_SHORT_TABLE = 12
"""A family's law on this many points or fewer is also shown as a table."""


def scalar_test(laws: Sequence[Distribution], work: Work) -> RatioTest:
    tables = [table for law in laws if (table := as_table(law))]
    families = {law.family if isinstance(law, Named) else None for law in laws}
    if len(tables) == 2 and (None in families or _points(tables[0]) != _points(tables[1])):
        return _finite_test(tables, laws, work)
    cells, llr = scalar_ratio(laws, work)
    line = Line(sloped(cells, work.facts, laws[0].discrete), X, X, laws[0].discrete)
    outcomes: tuple[Outcome, ...] = ()
    if len(tables) == 2 and len(tables[0].entries) <= _SHORT_TABLE:
        outcomes = outcomes_of(table_rows(tables), work.facts)
        # A teacher who does not ask for them would not list so many.
        if len(outcomes) <= 5 or not work.problem.sets_a_task or _LISTED.search(work.problem.words):
            work.note("ratio", "outcome_table", outcomes=outcomes)
    return replace(line_test(line, work, outcomes), llr=llr)


def _points(table: Table) -> list[sp.Expr]:
    return [point for point, _ in table.entries]


def line_test(line: Line, work: Work, outcomes: Sequence[Outcome] = ()) -> RatioTest:
    """The whole test for a scalar quantity whose laws and ratio are known."""
    line = unturned(line, work)
    stretches = line.stretches(work.facts)
    slopes = {slope for _, slope in movements(stretches, work.facts)}
    if len(slopes) > 1:
        return region_test(line, work)
    direction = min(slopes, default=1)
    test = threshold_test(line, stretches, direction, work)
    if test.pfa is None:
        work.note("roc", "numeric_roc")
        work.note("roc", "numeric_auc")
        return test
    if outcomes:
        return replace(test, outcomes=tuple(outcomes), **table_roc(outcomes, work))
    return replace(test, **(count_roc if line.lattice else line_roc)(line, direction, work))


def unturned(line: Line, work: Work) -> Line:
    """The line folded for as long as L turns about a point of symmetry."""
    for _ in range(0 if line.lattice else _MOST_FOLDS):
        centre = middle_turn(movements(line.stretches(work.facts), work.facts))
        if centre is None:
            break
        try:
            before, line = line.label, folded(line, work.neat(centre), work.facts)
        except NoClosedForm:
            break
        centre, name = work.neat(centre), None
        if size(centre) > _LONGEST_CENTRE and before == X:
            name = parameter(next(word for word in ("c", "x_c", "x_mid") if word not in work.problem.taken_names))
            line = replace(line, label=sp.Abs(X - name, evaluate=False))
        work.note("threshold", "fold", before=before, centre=centre, name=name, after=line.label)
    return line


def _finite_test(tables: Sequence[Table], laws: Sequence[Distribution], work: Work) -> RatioTest:
    note_densities(laws, work)
    outcomes = outcomes_of(table_rows(tables), work.facts)
    work.note("ratio", "outcome_table", outcomes=outcomes)
    levels = {point: place for place, outcome in enumerate(outcomes) for point in outcome.points}
    points = sorted(levels)
    rows = [(outcomes[levels[point]].llr, sp.Le(X, point, evaluate=False)) for point in points]
    places = [levels[point] for point in points]
    if places not in (sorted(places), sorted(places)[::-1]) or not all(point.is_Integer for point in points):
        return replace(table_test(outcomes, work), llr=branches(rows))
    cells = cells_of([pieces(table, work.facts) for table in tables], work.facts, lattice=True)
    cells = [replace(cell, llr=outcomes[levels[cell.lo]].llr if cell.lo in levels else None) for cell in cells]
    return replace(line_test(Line(tuple(cells), X, X, lattice=True), work, outcomes), llr=branches(rows))


def note_densities(laws: Sequence[Distribution], work: Work, **which: object) -> list[tuple[sp.Expr, Span] | None]:
    found = [density(law, work.facts) for law in laws]
    formulas, supports = zip(*(pair or (None, None) for pair in found), strict=True)
    which = {"single": False, "component": None, **which}
    work.note("densities", "densities", densities=formulas, supports=supports, discrete=laws[0].discrete, **which)
    return found


def _note_supports(cells: Sequence[Cell], lattice: bool, work: Work) -> None:
    """Notes where only one of the laws can give the observation."""
    only0, only1 = (_spans([cell for cell in cells if cell.llr == level], lattice) for level in (-sp.oo, sp.oo))
    if only0 or only1:
        work.note("ratio", "support_split", only0=only0, only1=only1)


def scalar_ratio(laws: Sequence[Distribution], work: Work, **which: object) -> tuple[list[Cell], sp.Expr]:
    """The cells of one observation and L as one formula, with the working noted."""
    facts, lattice = work.facts, laws[0].discrete
    cells = cells_of([pieces(law, facts) for law in laws], facts, lattice)
    formulas = [pair[0] if pair else None for pair in note_densities(laws, work, **which)]
    _note_supports(cells, lattice, work)
    shared = [cell for cell in cells if cell.llr is not None and cell.llr not in INFINITIES]
    whole = None
    if shared and all(formula is not None and not formula.has(sp.Piecewise) for formula in formulas):
        hull = facts.within(X, shared[0].lo, shared[-1].hi - int(lattice))
        whole = shared[0].llr if len(shared) == 1 else log_ratio(formulas[1], formulas[0], hull)
    shown = {
        cell: shown_llr(whole if whole is not None and cell in shared else cell.llr, facts)
        for cell in cells
        if cell.llr is not None
    }
    if shared:
        result = _one_formula({cell: shown[cell] for cell in shared}, formulas, lattice, facts)
        under0, under1 = formulas if whole is not None else (None, None)
        which = {"single": False, "component": None, **which}
        work.note("ratio", "log_ratio", numerator=under1, denominator=under0, result=result, **which)
    return cells, _one_formula(shown, formulas, lattice, facts)


def _spans(cells: Sequence[Cell], lattice: bool) -> tuple[Span, ...]:
    spans: list[Span] = []
    for cell in cells:
        spans.append(Span(spans.pop().lo if spans and spans[-1].hi == cell.lo else cell.lo, cell.hi))
    return tuple(Span(lo, hi - int(lattice)) for lo, hi in spans)


def _one_formula(
    values: dict[Cell, sp.Expr], densities: Sequence[sp.Expr | None], lattice: bool, facts: Facts
) -> sp.Expr:
    cells = list(values)
    rows = []
    for cell, after in zip(cells, [*cells[1:], None], strict=True):
        closed = not lattice and after is not None and _owns_its_end(cell, after, densities, facts)
        rows.append((values[cell], (sp.Le if closed else sp.Lt)(X, cell.hi, evaluate=False)))
    return branches(rows)


def _owns_its_end(cell: Cell, after: Cell, densities: Sequence[sp.Expr | None], facts: Facts) -> bool:
    """Whether L at the point between two cells follows the left one. Supports include their ends."""
    if cell.hi != after.lo:
        return True
    for left, right, formula in zip(cell.laws, after.laws, densities, strict=True):
        at_left, at_right = (piece.density.xreplace({X: cell.hi}) for piece in (left, right))
        if at_left.has(sp.nan, sp.zoo) or at_right.has(sp.nan, sp.zoo) or vanishes(at_left - at_right):
            continue
        if formula is not None and formula.has(sp.Piecewise) and left.density != 0 and right.density != 0:
            return vanishes(facts.tidy(formula.xreplace({X: cell.hi})) - at_left)
        return bool(left.density != 0)
    return cell.llr in INFINITIES
