"""A finite problem, worked as a table of outcomes in falling order of their ratio."""

from collections.abc import Sequence
from functools import cmp_to_key
from itertools import accumulate

import sympy as sp

from derive.algebra import Facts, branches, compact, gather_logs, log_of
from derive.derivation.roc import Formulas, joined_arcs, straight_arc
from derive.derivation.work import Work
from derive.model.derivation import Outcome, RatioTest, Span
from derive.model.distributions import Table

Row = tuple[tuple[sp.Expr, ...], sp.Expr, sp.Expr]
"""Some values of x, and their mass under each hypothesis."""


def table_rows(tables: Sequence[Table]) -> list[Row]:
    under0, under1 = (dict(table.entries) for table in tables)
    return [((point,), under0.get(point, sp.S.Zero), under1.get(point, sp.S.Zero)) for point in sorted(under0 | under1)]


def outcomes_of(rows: Sequence[Row], facts: Facts) -> tuple[Outcome, ...]:
    """The rows that can happen, with equal ratios joined."""

    def compare(left: Row, right: Row) -> int:
        return facts.settled_sign(right[2] * left[1] - left[2] * right[1])

    joined: list[Row] = []
    possible = [row for row in rows if facts.settled_sign(row[1]) + facts.settled_sign(row[2])]
    for row in sorted(possible, key=cmp_to_key(compare)):
        if joined and not compare(joined[-1], row):
            points, mass0, mass1 = joined.pop()
            row = (points + row[0], compact(mass0 + row[1]), compact(mass1 + row[2]))
        joined.append(row)
    return tuple(Outcome(*row, _level(row[1], row[2], facts)) for row in joined)


def _level(mass0: sp.Expr, mass1: sp.Expr, facts: Facts) -> sp.Expr:
    if not facts.sign(mass0) or not facts.sign(mass1):
        return sp.oo if facts.sign(mass1) else -sp.oo
    ratio = compact(mass1 / mass0)
    return sp.log(ratio) if ratio.is_Rational else gather_logs(log_of(ratio, facts))


def _running(masses: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The totals of the first none, one, .. and all of the masses."""
    return [*accumulate(masses[:-1], lambda total, mass: compact(total + mass), initial=sp.S.Zero), sp.S.One]


def table_test(outcomes: Sequence[Outcome], work: Work) -> RatioTest:
    """The test on L itself."""
    t = work.own.t
    pfa, pd = (_running([outcome[column] for outcome in outcomes]) for column in (1, 2))
    pmiss = _running([outcome.mass1 for outcome in outcomes[::-1]])[::-1]
    levels = [sp.oo, *(outcome.llr for outcome in outcomes), -sp.oo]
    # With `taken` outcomes deciding H1, t lies above the next one's level and not above the last one's.
    spans = {taken: Span(levels[taken + 1], levels[taken]) for taken in reversed(range(len(outcomes) + 1))}
    spans = {taken: span for taken, span in spans.items() if span.lo != span.hi}

    def formula(totals: Sequence[sp.Expr]) -> sp.Expr:
        return branches((totals[taken], sp.Le(t, span.hi, evaluate=False)) for taken, span in spans.items())

    work.note("threshold", "ratio_is_statistic", reason="table")
    rows = tuple((span, pfa[taken], pd[taken]) for taken, span in spans.items())
    work.note(
        "errors", "error_probabilities", variable=work.ratio, direction=1, lattice=False, rows=rows, integrals=None
    )
    formulas = {"pfa": formula(pfa), "pd": formula(pd), "pmiss": formula(pmiss), **table_roc(outcomes, work)}
    extent = Span(outcomes[-1].llr, outcomes[0].llr)
    return RatioTest((), t, threshold=work.own.gamma, outcomes=tuple(outcomes), levels=extent, **formulas)


def table_roc(outcomes: Sequence[Outcome], work: Work) -> Formulas:
    pfa, pd = (_running([outcome[column] for outcome in outcomes]) for column in (1, 2))
    arcs = [
        straight_arc(Span(pfa[place], pfa[place + 1]), pd[place], outcome.mass1 / outcome.mass0, work)
        for place, outcome in enumerate(outcomes)
        if outcome.llr is not sp.oo
    ]
    return joined_arcs(arcs, work)
