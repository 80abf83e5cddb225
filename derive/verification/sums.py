"""The law of a sum of two independent terms, by direct convolution."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from derive.evaluation.floats import Unresolved
from derive.verification.laws import Law, distinct
from derive.verification.mesh import COEFFICIENTS, NODES, ORDER, WEIGHTS, graded, split, spread

_MOST_TERMS = 6_000_000
_LEVELS = np.array([0, 1e-4, 0.03, 0.5, 0.97, 1 - 1e-4, 1])

# The tanh-sinh rule, which does not mind a density that is infinite at an end.
_STEPS = np.arange(-14, 15) * 0.22
_FRACTIONS = special.expit(np.pi * np.sinh(_STEPS))
_SHARES = 0.22 * np.pi * np.cosh(_STEPS) * _FRACTIONS * _FRACTIONS[::-1]


class _Sum(Law):
    def __init__(self, first: Law, second: Law) -> None:
        self._first, self._second = first, second
        self.extent = first.extent[0] + second.extent[0], first.extent[1] + second.extent[1]
        self.blur, self.missing = first.blur + second.blur, first.missing + second.missing

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return self._first.draw(random, shape) + self._second.draw(random, shape)

    def _outside(self, x: Any) -> Any:
        rounding = 1e-13 * np.abs(x) * self.discrete
        return (x + rounding < self.extent[0]) | (x - rounding > self.extent[1])


class Shifted(_Sum):
    """The first term is discrete, so the sum is a mixture of shifts of the second."""

    def __init__(self, first: Law, second: Law) -> None:
        super().__init__(first, second)
        self.discrete, self.blur = second.discrete, self.blur + 1e-7
        self._shifts = first.points()
        self._logs = np.nan_to_num(first.log_density(self._shifts), nan=-np.inf)
        if abs(1 - np.exp(self._logs).sum()) > 1e-9:
            raise Unresolved("a term of a sum has too many values")
        self._complete = np.allclose([self._shifts.min(), self._shifts.max()], first.extent, rtol=1e-12, atol=0)

    def log_density(self, x: Any) -> Any:
        values, places = np.unique(x, return_inverse=True)
        self._afford(values)
        terms = self._second.log_density(values[:, None] - self._shifts)
        logs = np.logaddexp.reduce(np.nan_to_num(terms, nan=-np.inf, neginf=-np.inf) + self._logs, axis=1)
        # Where the density is tiny, the shifts and the tails that were left out may hold most of it.
        unknown = (not self._complete) | np.isnan(terms).any(axis=1)
        logs[unknown & (logs < self._faint) & ~self._outside(values)] = np.nan
        return logs[places].reshape(np.shape(x))

    @cached_property
    def _faint(self) -> float:
        width = 1.0 if self.discrete else np.ptp(self._second.mesh().quantiles(np.array([0.25, 0.75])))
        return float(np.log(1e-9 / width))

    def _afford(self, values: Any) -> None:
        if len(values) * len(self._shifts) > _MOST_TERMS:
            raise Unresolved("a sum has too many terms")

    def breaks(self) -> Any:
        return np.add.outer(self._shifts, self._second.breaks()).ravel()

    def edges(self) -> Any:
        marks = np.append(self._second.mesh().quantiles(_LEVELS[1:-1]), self._second.breaks())
        ends = np.add.outer([self._shifts.min(), self._shifts.max()], self._second.edges())
        return np.append(np.add.outer(self._shifts, marks), ends)

    def points(self) -> Any:
        values = self._second.points()
        self._afford(values)
        return distinct(np.add.outer(self._shifts, values))


class Convolved(_Sum):
    """Both terms are continuous. The log density is integrated at the nodes of a table, and interpolated."""

    def __init__(self, first: Law, second: Law) -> None:
        super().__init__(first, second)
        meshes = first.mesh(), second.mesh()
        marks = [mesh.quantiles(_LEVELS) for mesh in meshes]
        for mark, mesh in zip(marks, meshes, strict=True):
            mark[-1] = mesh.hi[-1]
        self._cuts = [np.union1d(mark, law.breaks()) for mark, law in zip(marks, (first, second), strict=True)]
        self._breaks = np.unique(np.add.outer(first.breaks(), second.breaks()))
        if len(self._breaks) > 40:
            raise Unresolved("a sum has too many pieces")
        width, centre = sum(mark[4] - mark[2] for mark in marks) / 4, marks[0][3] + marks[1][3]
        low, high = np.sum([mesh.quantiles(np.array([1e-11, 1 - 1e-11])) for mesh in meshes], axis=0)
        edges = np.concatenate([graded([centre], width, 0, 24, 2.5), graded(self._breaks, width, 15, 0, 3.0)])
        self._tabulate(np.unique(np.clip(edges, low, high)))
        lost = abs(1 - np.nansum(np.exp(self.log_density(spread(self._lo, self._hi, NODES))) @ WEIGHTS * self._widths))
        if not lost < 1e-2:
            raise Unresolved("the density of a sum could not be integrated")
        self.blur += 1e-4 + 10 * lost

    def _tabulate(self, edges: Any) -> None:
        lo, hi, cells = edges[:-1], edges[1:], []
        for left in (2, 1, 0):
            logs, settled = self._integrate(spread(lo, hi, NODES).ravel())
            logs, settled = logs.reshape(-1, ORDER), settled.reshape(-1, ORDER)
            series = logs @ COEFFICIENTS
            good = settled.all(axis=1) & (np.abs(series[:, -2:]).sum(axis=1) < 2e-5)
            again = ~good & settled.any(axis=1) & (np.exp(logs.max(axis=1)) * (hi - lo) > 1e-7) & (left > 0)
            cells.append(np.column_stack([lo, hi, np.where(good[:, None], series, np.nan)])[~again])
            lo, hi = split(lo[again], hi[again], 3)
        table = np.vstack(cells)
        table = table[np.argsort(table[:, 0])]
        self._lo, self._hi, self._series = table[:, 0], table[:, 1], table[:, 2:].T
        self._widths = self._hi - self._lo

    def _integrate(self, x: Any) -> tuple[Any, Any]:
        """The log density, and whether a rule of half the nodes agrees with it."""
        ours, theirs = self._cuts
        cuts = np.sort(np.hstack([np.broadcast_to(ours, (len(x), len(ours))), x[:, None] - theirs]))
        start, stop = np.maximum(ours[0], x - theirs[-1]), np.minimum(ours[-1], x - theirs[0])
        cuts = np.clip(cuts, start[:, None], stop[:, None])
        row, piece = np.nonzero(np.diff(cuts) > 0)
        lo, hi = cuts[row, piece], cuts[row, piece + 1]
        y = spread(lo, hi, _FRACTIONS)
        terms = np.exp(self._first.log_density(y) + self._second.log_density(x[row, None] - y))
        terms = np.nan_to_num(terms, posinf=0) * _SHARES
        fine = np.bincount(row, terms.sum(axis=1) * (hi - lo), len(x))
        coarse = np.bincount(row, 2 * terms[:, ::2].sum(axis=1) * (hi - lo), len(x))
        # Far out, the tails that the cuts leave off may hold much of the integral.
        width = min(np.ptp(cut[1:-1]) for cut in self._cuts)
        return np.log(fine), (np.abs(fine - coarse) < 2e-3 * fine) & (fine * width > 1e-10)

    def log_density(self, x: Any) -> Any:
        cell = np.maximum(np.searchsorted(self._lo, x) - 1, 0)
        place = 2 * (x - self._lo[cell]) / self._widths[cell] - 1
        logs = np.where(np.abs(place) <= 1, legendre.legval(place, self._series[:, cell], tensor=False), np.nan)
        return np.where(self._outside(x), -np.inf, logs)

    def breaks(self) -> Any:
        return self._breaks

    def edges(self) -> Any:
        return np.concatenate([self._lo, self._hi[-1:], self._breaks])


def sum_of(first: Law, second: Law) -> Law:
    if first.discrete or second.discrete:
        return Shifted(first, second) if first.discrete else Shifted(second, first)
    return Convolved(first, second)
