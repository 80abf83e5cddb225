"""The law of a sum of two independent scalars."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.cells import apart, distinct_points, resolved
from derive.numerics.polynomials import CELL_NODES, CELL_WEIGHTS, divided, fitted, misfit, polynomial_at, spread_over
from derive.numerics.scalars import ScalarLaw, snapped

MOST_SHIFTS = 3000


class Shifts(ScalarLaw):
    """A discrete term plus any other."""

    def __init__(self, steps: Any, other: Any) -> None:
        self.steps, self.other, self.discrete = steps, other, other.discrete
        self.lo, self.hi = steps.lo + other.lo, steps.hi + other.hi

    @cached_property
    def shifts(self) -> tuple[Any, Any]:
        """The values of the discrete term from the likeliest down, and their log masses."""
        heights = self.steps.log_near(self.steps.points, 0.0)
        order = np.argsort(-heights)
        unlisted = np.isfinite([self.steps.listed, self.other.listed]).any()
        if unlisted or heights[order[MOST_SHIFTS:]].max(initial=-np.inf) > -60:
            raise ArithmeticError(f"a discrete term of a sum spreads over more than {MOST_SHIFTS} values")
        return self.steps.points[order[:MOST_SHIFTS]], heights[order[:MOST_SHIFTS]]

    @cached_property
    def breaks(self) -> Any:
        points, heights = self.shifts
        return distinct_points(points[heights > -60, None] + self.other.breaks)

    @cached_property
    def marks(self) -> Any:
        return distinct_points(self.shifts[0][self.shifts[1] > -60, None] + self.other.marks)

    @cached_property
    def points(self) -> Any:
        sums = distinct_points(
            *(np.unique(block[:, None] + self.other.points) for block in np.array_split(self.shifts[0], 16))
        )
        return sums[np.diff(sums, prepend=-np.inf) > 1e-14 * np.ptp(sums)]

    def log_near(self, x: Any, dx: Any) -> Any:
        x, dx = np.asarray(x)[..., None], np.asarray(dx)[..., None]
        total, (points, heights) = -np.inf, self.shifts
        step = 1 + 2**18 // (1 + np.broadcast(x, dx).size)
        for start in range(0, len(points), step):
            inner = snapped(self.other, x - points[start : start + step], x)
            terms = self.other.log_near(inner, dx) + heights[start : start + step]
            total = np.logaddexp(total, special.logsumexp(terms, axis=-1))
        return total


def log_integrals(log_height: Any, owner: Any, start: Any, end: Any, count: int) -> Any:
    """For each owner, the logarithm of the integral of exp(`log_height(interval, u)`) over its intervals."""
    interval, total = np.arange(len(owner)), np.full(count, -np.inf)
    for _ in range(40):
        heights = log_height(interval, spread_over(CELL_NODES, start, end))
        top, whose = heights.max(0), owner[interval]
        shape = np.exp(heights - top) * (end - start) / 2
        area = np.fmax(top + np.log(CELL_WEIGHTS @ shape), -np.inf)
        estimate = total.copy()
        np.logaddexp.at(estimate, whose, area)
        error, size = misfit(shape), 1 + abs(top) / 100
        hidden_peak = (heights[[0, -1]].max(0) < top - 30) & (error > 1e-2 * (end - start))
        rough = (error * np.exp(top - estimate[whose]) > np.minimum(2e-11 * size, 1e-6)) | hidden_peak
        rough &= (np.ptp(heights, axis=0) > 1e-9 * size) & (end - start > 1e-11) & (np.bincount(whose)[whose] < 300)
        np.logaddexp.at(total, whose[~rough], area[~rough])
        part, start, end = divided(start[rough], end[rough], np.full(np.count_nonzero(rough), 3))
        interval = interval[rough][part]
        if not len(interval):
            break
    return total


def share_of_convolution(near: Any, other: Any, x: Any, dx: Any) -> Any:
    """The log of the part of the convolution at x + dx in which `near` is the closer to one of its marks."""
    marks = near.marks
    gaps = apart(x[:, None, None], marks[:, None] + other.marks, dx[:, None, None])
    gaps = np.where(gaps == 0, 1e-290, gaps)
    between = np.concatenate([[np.inf], np.diff(marks), [np.inf]])
    left = np.minimum(np.where(gaps < 0, -gaps, np.inf).min(-1), between[:-1])
    right = np.minimum(np.where(gaps > 0, gaps, np.inf).min(-1), between[1:])
    top = np.minimum(np.log(np.stack([left, right], -1) / 2), 660).ravel()
    point, mark, side = (axis.ravel() for axis in np.indices((len(x), len(marks), 2)))
    partner, side = abs(gaps).argmin(-1)[point, mark], 2.0 * side - 1
    gap = gaps[point, mark, partner]

    def log_height(half: Any, u: Any) -> Any:
        offset = side[half] * np.exp(u)
        heights = near.log_near(marks[mark[half]], offset) + other.log_near(
            other.marks[partner[half]], gap[half] - offset
        )
        return np.where(heights < np.inf, heights + u, -np.inf)

    fixed = np.minimum(np.array([-700, -200, -70, -36, -22, -12, -6, -2, 1, 4, 12, 30, 100.0])[:, None], top - 5)
    edges = np.sort(np.vstack([fixed, top - np.array([0, 0.7, 2, 5, 14, 30])[:, None]]), axis=0)
    heights = log_height(np.arange(len(top)), edges)
    ends = np.maximum(heights[1:], heights[:-1])
    step, half = np.nonzero((ends > heights.max(0) - 34) & (edges[1:] > edges[:-1]))
    return log_integrals(
        lambda interval, u: log_height(half[interval], u), point[half], edges[step, half], edges[step + 1, half], len(x)
    )


class Convolution(ScalarLaw):
    """Two continuous terms. The log density is integrated at the nodes of cells, and interpolated between."""

    def __init__(self, first: Any, second: Any) -> None:
        self.first, self.second = first, second
        self.lo, self.hi = first.lo + second.lo, first.hi + second.hi

    @cached_property
    def breaks(self) -> Any:
        return distinct_points(self.first.breaks[:, None] + self.second.breaks)

    @cached_property
    def marks(self) -> Any:
        return distinct_points(self.first.marks[:, None] + self.second.marks)

    def integrated(self, x: Any, dx: Any) -> Any:
        x, dx = np.broadcast_arrays(x, dx)
        result = np.empty(x.size)
        for start in range(0, x.size, 256):
            block = x.ravel()[start : start + 256], dx.ravel()[start : start + 256]
            shares = (
                share_of_convolution(self.first, self.second, *block),
                share_of_convolution(self.second, self.first, *block),
            )
            result[start : start + 256] = np.logaddexp(*shares)
        return result.reshape(x.shape)

    @cached_property
    def table(self) -> tuple[Any, ...]:
        cells, values, _ = resolved(
            lambda x, dx: self.integrated(x, dx)[None], 1, self.marks, self.lo, self.hi, floor=-1e5
        )
        half = 2 * np.searchsorted((self.marks[1:] + self.marks[:-1]) / 2, cells.anchor) + (cells.side > 0)
        keys = 2000 * half + np.log(cells.near)
        order = np.argsort(keys)
        return keys[order], half[order], cells.chosen(order), fitted(values[0][:, order])

    def interpolated(self, x: Any, dx: Any) -> tuple[Any, Any]:
        """The log density from the table, and where the table reaches."""
        keys, halves, cells, coefficients = self.table
        mark = np.searchsorted((self.marks[1:] + self.marks[:-1]) / 2, x + dx)
        offset = apart(x, self.marks[mark], dx)
        half, distance = 2 * mark + (offset > 0), abs(offset)
        cell = np.maximum(np.searchsorted(keys, 2000 * half + np.log(np.maximum(distance, 1e-300)), "right") - 1, 0)
        cell = np.minimum(cell + (halves[cell] < half), len(keys) - 1)
        found, width = cells.chosen(cell), cells.width()[cell]
        s = 2 * np.log1p((distance - found.near) / (found.near + found.unit)) / width - 1
        inside = np.clip(s, -1.0, 1.0)
        height = polynomial_at(coefficients[:, cell], inside)
        # Past the table the density is under exp(-1e5), and its logarithm goes on as a power of the distance.
        growth = np.log(coefficients.sum(0) / polynomial_at(coefficients, 0.99))[cell] * 100
        height = np.where((s > 1) & (height < -1e4), height * np.exp(growth * (s - 1)), height)
        reached = (halves[cell] == half) & (abs(s) < 1 + 1e-9) & (distance > 0)
        return np.where((halves[cell] == half) & ~np.isnan(height), height, -np.inf), reached

    def log_near(self, x: Any, dx: Any) -> Any:
        return self.interpolated(x, dx)[0] if np.any(dx) else self.log_density(x)

    @np.errstate(all="ignore")
    def log_density(self, x: Any) -> Any:
        x = np.asarray(x, float)
        height, reached = self.interpolated(x, 0.0) if x.size > 256 else (np.full(x.shape, -np.inf), np.False_)
        missed = ~reached & (self.lo <= x) & (x <= self.hi) & np.isfinite(x)
        height[missed] = self.integrated(x[missed], np.where(x[missed] == self.hi, -1e-280, 0.0))
        return height
