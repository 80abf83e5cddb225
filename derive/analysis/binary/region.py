"""The values of one real observation for which a test decides H1, as intervals that a reader can use."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.analysis.binary.ends import region_ends
from derive.analysis.binary.intervals import Interval, solved_condition
from derive.analysis.binary.numeric import FloatTest
from derive.codegen.laws import numeric_laws
from derive.evaluation.substitution import confirmed
from derive.model.derivation import Span
from derive.model.landmarks import is_one_reading
from derive.model.results import Estimate
from derive.model.symbols import X
from derive.numerics.decisions import decision_intervals

_MOST_INTERVALS = 6
_NUDGES = (1e-9, 1e-11)
"""The region is found just below gamma, to take in ties, and twice, to see whether its ends stand still."""


def region(test: FloatTest, gamma: float, t: Estimate) -> list[Interval] | None:
    """None where the threshold says it all, or where the ends are not certain."""
    problem, case, law = test.problem, test.exact.case, test.problem.hypotheses[0]
    scalar = not any((problem.samples, law.dimension, law.complex))
    if not scalar or case.statistic == X or case.outcomes or not abs(gamma) < 600:
        return None
    laws = numeric_laws(problem, test.values, case.hypotheses)
    support = _support(laws)
    forms = [*support]
    if is_one_reading(problem) and not case.flats:
        ends = region_ends(test, t)
        found = None if ends is None else list(zip(ends[::2], ends[1::2], strict=True))
    else:  # On counts, and where L is flat, the region is that of gamma, whatever breaks the ties.
        found = _numeric(laws, gamma)
    # Only an end that is a fraction is shown exactly, so the algebra is not worth doing for others.
    if found is None or any(map(_is_fraction, (end.value for end in chain(*found)))):
        solved = _in_pieces(case, t, support)
        forms += [end for intervals in filter(None, solved) for interval in intervals for end in interval[:2]]
        if found is None and len(solved) == 1 and support == (-sp.oo, sp.oo):
            # L tends to gamma far out, where only algebra can tell on which side of it L lies.
            found = [(Estimate(float(lo)), Estimate(float(hi))) for lo, hi, _ in solved[0] or ()]
    shown = partial(_shown, forms=forms, counts=law.discrete)
    return [Interval(shown(lo), shown(hi)) for lo, hi in found] if found and len(found) <= _MOST_INTERVALS else None


def sizes_in(intervals: Sequence[Interval]) -> list[Interval] | None:
    """The intervals of |x|, if there are several of x and they are symmetric about 0."""
    ends = [float(getattr(end, "value", end)) for interval in intervals for end in interval[:2]]
    if len(ends) < 4 or not np.allclose(ends, np.negative(ends[::-1]), rtol=1e-7, atol=0):
        return None
    middle, *rest = intervals[len(intervals) // 2 :]
    return [middle._replace(lo=-sp.oo) if len(intervals) % 2 else middle, *rest]


def _support(laws: list[Any]) -> Span:
    ends = min(one.lo for one in laws), max(one.hi for one in laws)
    return Span(*(sp.nsimplify(end, rational=True) for end in ends))


def _in_pieces(case: Any, t: Estimate, support: Span) -> list[list[Interval] | None]:
    pieces = case.statistic.args if isinstance(case.statistic, sp.Piecewise) else [(case.statistic, sp.true)]
    return [_solved(piece, case.direction, t.exact, support) for piece, _ in pieces]


def _shown(end: Estimate, forms: list[sp.Expr], counts: bool) -> Estimate | sp.Expr:
    """The end in exact form, if it is one of these."""
    if math.isinf(end.value) or counts and end.value % 1 == 0:
        return sp.S(end.value) if math.isinf(end.value) else sp.Integer(end.value)
    return next((near for form in forms if (near := confirmed(end, form)).exact is not None), end)


def _is_fraction(value: float) -> bool:
    return math.isfinite(value) and math.isclose(value, Fraction(value).limit_denominator(100), rel_tol=1e-7)


def _numeric(laws: list[Any], gamma: float) -> list[tuple[Estimate, Estimate]] | None:
    try:
        rough, fine = (decision_intervals(laws, np.array([[0, 1], [math.exp(gamma - by), 0]])) for by in _NUDGES)
    except ArithmeticError:
        return None
    if len(rough) != len(fine):
        return None
    ends = []
    for before, end in zip(
        *([end for *span, action in rows if action for end in span] for rows in (rough, fine)), strict=False
    ):
        error = 0.0 if end == before else abs(end - before)
        if error > 1e-4 * abs(end) and abs(end) > abs(before):
            return None
        ends.append(Estimate(end if abs(end) > error else 0.0, error + 1e-9 * abs(end) if math.isfinite(end) else 0.0))
    return list(zip(ends[::2], ends[1::2], strict=True))


def _solved(statistic: sp.Expr | None, direction: int, t: sp.Expr | None, support: Span) -> list[Interval] | None:
    with suppress(NoClosedForm), bounded():
        if t is not None and t.is_finite and statistic is not None and statistic.has(X):
            return solved_condition(
                (sp.Ge if direction > 0 else sp.Le)(statistic, t, evaluate=False), Facts(), support
            )[True]
    return None
