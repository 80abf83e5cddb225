"""Where a test on one continuous observation changes its decision, found in floating point."""

from functools import lru_cache
from typing import Any

import numpy as np

from derive.evaluation.floats import as_floats, evaluate
from derive.model.landmarks import landmarks
from derive.model.problem import names_in
from derive.model.results import Estimate
from derive.numerics.regions import passing_intervals


def region_ends(test: Any, threshold: Estimate) -> list[Estimate] | None:
    """The two ends of each interval on which it decides H1, from the left. None where they are not certain."""
    t, slip = threshold.value, threshold.error * bool(test.error)
    listed = np.array(_ends(test, t))
    # Round a peak of L, floats may not tell where a narrow region ends.
    if narrow := bool((np.diff(listed) < 1e-3 * np.minimum(abs(listed[1:]), abs(listed[:-1]))).any()):
        slip += 1e-12 * (1 + abs(t))
    if len(moved := _ends(test, t + test.direction * slip)) != len(listed):
        return None
    with np.errstate(invalid="ignore"):
        errors = np.nan_to_num(abs(listed - moved) + 1e-12 * abs(listed) * bool(threshold.error))
    if narrow and errors.max() > np.diff(listed).min() / 1000:
        return None
    return list(map(Estimate, listed.tolist(), errors.tolist()))


@lru_cache(maxsize=8)
def _ends(test: Any, t: float) -> list[float]:
    scope, side = as_floats(test.values), test.direction
    # A landmark that holds a random parameter has no one place.
    marks = [evaluate(mark, scope) for mark in landmarks(test.problem.hypotheses) if names_in(mark) <= {*scope}]
    score, llr = (lambda x: side * test.call("statistic", x)), (lambda x: test.call("llr", x))
    ties = bool(test.case.flats) or test.case.is_blind
    return [end for interval in passing_intervals(score, side * t, llr, marks, ties) for end in interval]
