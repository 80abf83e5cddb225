"""The test for a line along which L only rises, or only falls."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, branches, gather_logs
from derive.algebra.inverting import Move, peel
from derive.algebra.limits import INFINITIES
from derive.algebra.presenting import neat_terms
from derive.derivation.line import Line, Stretch, derivative, step_growth
from derive.derivation.pieces import Piece, tail_formula
from derive.derivation.work import Work
from derive.model.aggregates import FiniteSum
from derive.model.derivation import RatioTest, Span
from derive.model.symbols import X


def threshold_test(line: Line, stretches: Sequence[Stretch], direction: int, work: Work) -> RatioTest:
    """The statistic, the threshold and the error probabilities. The ROC is left to the caller."""
    t, facts = work.own.t, work.facts
    plain = len(stretches) == 1 and stretches[0].slope != 0
    if not (plain or line.has_tails):
        raise NoClosedForm("the law of the statistic")
    if not plain:
        note_stretches(line, stretches, work, monotone=True)
    edge = sp.Lt if direction > 0 and not line.lattice else sp.Le
    rows = [(shown_llr(part.llr, facts).xreplace({X: t}), edge(t, part.span.hi, evaluate=False)) for part in stretches]
    level = branches(rows)
    threshold = _threshold(line, stretches[::direction], direction, work)
    equation = sp.Eq(level, work.own.gamma, evaluate=False)
    shape = {"statistic": line.statistic, "direction": direction, "threshold": threshold}
    work.note("threshold", "test", variable=line.label, equation=equation, **shape)
    flats = tuple(part.span for part in stretches if part.slope == 0 and part.span.lo != part.span.hi)
    test = RatioTest((), level, statistic_is_llr=False, span=line.span, lattice=line.lattice, flats=flats, **shape)
    if not line.has_tails:
        work.note("errors", "numeric_errors")
        return test
    with suppress(NoClosedForm):
        test = replace(test, levels=Span(*(stretches[0].level(-1, facts), stretches[-1].level(1, facts))[::direction]))
    return replace(test, **_error_probabilities(line, direction, work))


def shown_llr(llr: sp.Expr, facts: Facts) -> sp.Expr:
    return llr if llr in INFINITIES else gather_logs(neat_terms(llr, facts, X))


def note_stretches(line: Line, stretches: Sequence[Stretch], work: Work, monotone: bool) -> None:
    rows = tuple((part.span, line.shown(shown_llr(part.llr, work.facts)), part.slope) for part in stretches)
    work.note("threshold", "stretches", variable=line.label, rows=rows, monotone=monotone)


def _threshold(line: Line, rising: Sequence[Stretch], direction: int, work: Work) -> sp.Expr | None:
    """The first point, in the direction in which L rises, where it reaches gamma."""
    gamma, facts = work.own.gamma, work.facts
    inverses = [_solved(line, part, work) if part.slope else None for part in rising]
    if any(part.slope and inverse is None for part, inverse in zip(rising, inverses, strict=True)):
        return None
    if len(rising) == 1 and inverses[0] is not None and _holds_everywhere(inverses[0], direction, work):
        return inverses[0]
    rows, reached = [], -sp.oo
    for part, inverse in zip(rising, inverses, strict=True):
        entry, departure = part.span[::direction]
        start, end = part.level(-direction, facts), part.level(direction, facts)
        if facts.compare(start, reached) > 0:
            rows.append((entry, sp.Le(gamma, work.neat(start), evaluate=False)))
        if inverse is not None:
            # A level that L only approaches is never reached.
            edge = sp.Lt if departure in INFINITIES else sp.Le
            rows.append((inverse, edge(gamma, work.neat(end), evaluate=False)))
        reached = end
    return branches(rows if reached is sp.oo else [*rows, (direction * sp.oo, True)])


def _solved(line: Line, stretch: Stretch, work: Work) -> sp.Expr | None:
    """The point of the stretch where L equals gamma, with the working noted."""
    gamma, llr = work.own.gamma, shown_llr(stretch.llr, work.facts)
    try:
        moves = peel(llr, X, gamma, stretch.inside(work.facts), stretch.slope)
    except NoClosedForm as failure:
        if isinstance(failure, OpenSign) and not failure.quantity.has(X, gamma):
            raise
        if line.lattice and (growth := step_growth(llr)) is not None:
            work.note(
                "threshold", "monotone_steps", variable=line.label, growth=line.shown(growth), direction=stretch.slope
            )
            return None
        rate = line.shown(work.neat(derivative(llr)))
        work.note("threshold", "monotone", variable=line.label, derivative=rate, direction=stretch.slope)
        return None
    root = work.neat(moves[-1].relation.rhs, gamma) if moves else gamma
    lines = [_shown_move(move, root if move is moves[-1] else gather_logs(move.relation.rhs), line) for move in moves]
    work.note("threshold", "peel", start=sp.Ge(line.shown(llr), gamma, evaluate=False), moves=tuple(lines))
    return root


def _shown_move(move: Move, right: sp.Expr, line: Line) -> Move:
    return replace(move, relation=move.relation.func(line.shown(move.relation.lhs), right, evaluate=False))


def _holds_everywhere(inverse: sp.Expr, direction: int, work: Work) -> bool:
    """Whether the formula is real and monotone for every gamma, so that it needs no clamp."""
    gamma, facts = work.own.gamma, work.facts
    for part in sp.preorder_traversal(inverse):
        if not part.has(gamma) or part.is_Add or part.is_Mul or part == gamma or isinstance(part, sp.exp | sp.sinh):
            continue
        if part.is_Pow and part.exp.is_Integer and part.exp > 0:
            continue
        if not (part.is_Pow or isinstance(part, sp.log)) or facts.sign(part.args[0]) != 1:
            return False
    return facts.sign(inverse.diff(gamma)) == direction


def _error_probabilities(line: Line, direction: int, work: Work) -> dict[str, sp.Expr]:
    t = work.own.t

    def tail(piece: Piece, side: int) -> sp.Expr:
        # This factor is 1 within a piece, and matters only just past it.
        return work.neat(
            piece.tail(side).replace(lambda part: isinstance(part, sp.binomial) and part.args[0] == 1, lambda _: 1), X
        )

    def shown(hypothesis: int) -> list[Piece]:
        return [replace(piece, upper=tail(piece, 1), lower=tail(piece, -1)) for piece in line.law(hypothesis)]

    laws = shown(0), shown(1)
    pfa, pd = (tail_formula(law, direction, t, line.lattice, tie_above=direction > 0) for law in laws)
    pmiss = tail_formula(laws[1], -direction, t, line.lattice, tie_above=direction > 0)
    point = t if not line.lattice else sp.ceiling(t) if direction > 0 else sp.floor(t) + 1
    rows = []
    for pair in zip(*laws, strict=True):
        span = Span(pair[0].lo, pair[0].hi - int(line.lattice))
        at = (span.lo + int(direction < 0)) if span.lo == span.hi else point
        rows.append((span, *(piece.tail(direction).xreplace({X: at}) for piece in pair)))
    shape = {"variable": line.label, "direction": direction, "lattice": line.lattice}
    work.note("errors", "error_probabilities", rows=tuple(rows), integrals=_integrals(line, direction, work), **shape)
    return {"pfa": pfa, "pd": pd, "pmiss": pmiss}


def _integrals(line: Line, direction: int, work: Work) -> tuple[sp.Expr, ...] | None:
    """P_FA and P_D before they are worked out, where each is one integral or sum."""
    if len(line.cells) > 1 or not (line.label == X or line.lattice):
        return None
    t, (lo, hi) = work.own.t, line.span
    densities = [piece.density for piece in line.cells[0].laws]
    if line.lattice:
        limits = (work.own.count, sp.ceiling(t), hi) if direction > 0 else (work.own.count, lo, sp.floor(t))
        return tuple(FiniteSum(mass.xreplace({X: work.own.count}), limits) for mass in densities)
    return tuple(sp.Integral(density, (X, t, hi) if direction > 0 else (X, lo, t)) for density in densities)
