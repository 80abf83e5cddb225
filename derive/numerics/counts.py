"""Discrete laws of one real number."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from derive.numerics.cells import LOG_FLOOR, distinct_points
from derive.numerics.scalars import Continuous, ScalarLaw

MOST_COUNTS = 2**19


class Counts(Continuous):
    """A mass function on the integers. Between them, an offset `dx` gives the same formula."""

    discrete = True
    most = MOST_COUNTS

    def __init__(self, formula: Callable[[Any, Any], Any], lo: float, hi: float, breaks: Sequence[float] = ()) -> None:
        super().__init__(formula, lo, hi, np.rint(breaks).tolist())

    def log_near(self, x: Any, dx: Any) -> Any:
        count = np.rint(x)
        inside = (abs(x - count) <= 1e-12 * (1 + abs(x))) & (self.lo - 0.6 < x + dx) & (x + dx < self.hi + 0.6)
        return np.where(inside, np.fmax(self.formula(count, dx), -np.inf), -np.inf)

    @cached_property
    def marks(self) -> Any:
        return np.unique(np.rint(Continuous(self.formula, self.lo, self.hi, self.breaks).marks))

    @cached_property
    def extent(self) -> tuple[float, float, float]:
        """The least and greatest counts that may have mass, and the likeliest of those that were tried."""
        steps = np.unique(np.append(np.arange(64), np.rint(np.exp(np.arange(4, 45, 0.125)))))
        tried = distinct_points(np.clip(self.marks[:, None] + np.append(-steps, steps), self.lo, self.hi))
        heights = self.log_near(tried, 0.0)
        first, last = np.flatnonzero(heights > LOG_FLOOR)[[0, -1]]
        return tried[max(first - 1, 0)], tried[min(last + 1, len(tried) - 1)], tried[heights.argmax()]

    @cached_property
    def listed(self) -> tuple[float, float]:  # type: ignore[override]
        first, last, likeliest = self.extent
        if last - first < self.most:
            return -np.inf, np.inf
        start = np.clip(likeliest - self.most // 2, first, last - self.most)
        end = start + self.most
        return start if start > first else -np.inf, end if end < last else np.inf

    @cached_property
    def points(self) -> Any:
        counts = np.arange(max(self.extent[0], self.listed[0]), min(self.extent[1], self.listed[1]) + 1)
        return counts[self.log_near(counts, 0.0) > LOG_FLOOR]


class TableLaw(ScalarLaw):
    """Rising values, and their probabilities."""

    discrete = True

    def __init__(self, values: Sequence[float], probabilities: Sequence[float]) -> None:
        self.points = self.marks = self.breaks = np.array(values, float)
        self.masses = np.array(probabilities, float)
        self.lo, self.hi = self.points[0], self.points[-1]

    def log_near(self, x: Any, dx: Any) -> Any:
        place = np.searchsorted((self.points[1:] + self.points[:-1]) / 2, x)
        rounding = 1e-12 * abs(self.points[place]) + 1e-15 * (self.hi - self.lo)
        found = (abs(x - self.points[place]) <= rounding) & (dx == 0)
        return np.where(found, np.log(self.masses[place]), -np.inf)
