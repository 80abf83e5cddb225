"""The real line cut into cells, on each of which some log densities are polynomials to within rounding.

A point is an anchor `x` plus an offset `dx`, so that it can lie nearer to the end of a support than floats do.
Cells widen geometrically away from their anchor, which suits singular ends and long tails at any scale.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from derive.numerics.polynomials import CELL_NODES, CELL_WEIGHTS, DEGREE, TO_CHEBYSHEV, divided, misfit

OUTWARDS = np.array([3, 6, 9, 12, 15, 18, 21, 24, 30, 40, 60, 100, 200, 400, 660])
DISTANCES = np.exp(np.concatenate([-OUTWARDS[::-1], [0], OUTWARDS]))
# The logarithm of the least probability that is followed.
LOG_FLOOR = -700.0
MOST_CELLS = 20000


class Cells(NamedTuple):
    """Each runs from `near` to `far` on one side of its anchor, evenly in log(distance + unit)."""

    anchor: Any
    side: Any
    unit: Any
    near: Any
    far: Any

    def chosen(self, which: Any) -> "Cells":
        return Cells(*(field[which] for field in self))

    def width(self) -> Any:
        return np.log1p((self.far - self.near) / (self.near + self.unit))

    def distance(self, s: Any) -> Any:
        """From the anchor, at the coordinate s in [-1, 1]."""
        return np.where(s < 1, self.near + (self.near + self.unit) * np.expm1((s + 1) / 2 * self.width()), self.far)

    def log_stretch(self, s: Any) -> Any:
        """The logarithm of |dx/ds|."""
        return np.log(self.distance(s) + self.unit) + np.log(self.width() / 2)

    def split(self, counts: Any) -> tuple[Any, "Cells"]:
        owner, start, end = divided(-np.ones(len(counts)), np.ones(len(counts)), counts)
        parents = self.chosen(owner)
        return owner, parents._replace(near=parents.distance(start), far=parents.distance(end))


def apart(x: Any, point: Any, dx: Any) -> Any:
    """x + dx - point, where an x within rounding of the point is that point."""
    gap = x - point
    return np.where(abs(gap) < 7e-16 * abs(point), 0.0, gap) + dx


def distinct_points(*groups: Any) -> Any:
    """The finite points in rising order, without those that are within rounding of the one before."""
    points = np.concatenate([np.ravel(group) for group in groups]).astype(float)
    points = np.sort(points[np.isfinite(points)])
    return points[np.diff(points, prepend=-np.inf) > 6e-16 * abs(points)]


def first_cells(rows: Callable[..., Any], densities: int, anchors: Any, lo: float, hi: float) -> Cells:
    """Coarse cells from `lo` to `hi`. The first at each anchor reaches as far as the densities hardly change."""
    anchors = distinct_points(anchors, [lo, hi])
    anchors = anchors[(apart(anchors, lo, 0) >= 0) & (apart(anchors, hi, 0) <= 0)]
    gaps = np.diff(anchors) / 2
    reach = np.concatenate([[DISTANCES[-1] * (lo == -np.inf)], gaps, gaps, [DISTANCES[-1] * (hi == np.inf)]])
    anchor, side = np.tile(anchors, 2), np.repeat([-1.0, 1.0], len(anchors))
    edges = np.minimum(DISTANCES[:, None], reach)
    probes = rows(anchor, side * edges)
    change = np.where(probes == probes[:, :1], 0.0, abs(probes - probes[:, :1]))
    steady = np.logical_and.accumulate((change[:densities] < 1).all(0))
    steady &= (change[densities:, 1] < 1e-9).all(0)
    unit = edges[np.maximum(steady.sum(0) - 1, 0), np.arange(len(anchor))]
    edges = np.where(edges < unit, DISTANCES[0], edges)
    step, half = np.nonzero(edges[1:] > edges[:-1])
    return Cells(anchor[half], side[half], unit[half], edges[step, half], edges[step + 1, half])


def roughness(values: Any, densities: int) -> Any:
    """The greatest error of each cell's polynomials: absolute for a log density, and relative for another row."""
    size = abs(values).max(1)
    size[:densities] = 1 + size[:densities] / 100
    constant = (values == values[:, :1]).all(1) | np.isnan(values).all(1)
    return np.where(constant, 0.0, np.fmin(misfit(values) / size, 1.0)).max(0)


def parts_to_integrate(weights: Any) -> Any:
    """How many parts each cell needs before Gauss's rule integrates exp(weights) over any stretch of one."""
    series = abs(TO_CHEBYSHEV @ weights)
    parts = np.maximum(series[:, 1] / 11, np.sqrt(series[:, 2:].sum(1) / 1.5))
    return np.where(np.isfinite(parts) & (weights.max(1) > LOG_FLOOR), parts, 0.0).max(0)


def resolved(
    rows: Callable[..., Any], densities: int, anchors: Any, lo: float, hi: float, *, floor: float = LOG_FLOOR
) -> tuple[Cells, Any, Any]:
    """Cells, the values of `rows(x, dx)` at their nodes, and the error of each.

    The first rows are log densities; cells where they all have a log mass below `floor` are left out.
    With the usual floor the cells are also short enough to integrate over.
    """
    cells = first_cells(rows, densities, anchors, lo, hi)
    family, before = np.arange(len(cells.near)), np.full(len(cells.near), np.inf)
    done, count = [], 0
    while len(cells.near):
        values = rows(cells.anchor, cells.side * cells.distance(CELL_NODES[:, None]))
        weights = np.where(values[:densities] < np.inf, values[:densities], -np.inf)
        weights += cells.log_stretch(CELL_NODES[:, None])
        error, mass = roughness(values, densities), (CELL_WEIGHTS @ np.exp(weights)).max(0)
        # Splitting does not cure noise, which shows in all parts of a cell; a jump or a kink shows in one.
        best = np.full(len(before), np.inf)
        np.minimum.at(best, family, error)
        noisy = (best[family] > before[family] / 30) & (error < 1e-5)
        stalled = (error > before[family] / 30) & ((error * mass < 1e-26) | (error < 1e-10))
        accurate = (error < 1e-12) | noisy | stalled | (cells.far - cells.near < 1e-14 * cells.far)
        parts = parts_to_integrate(weights) * (floor == LOG_FLOOR)
        parts = np.where(accurate & (error < 1e-3), parts, np.where(accurate, np.where(parts > 4, parts, 0), 4))
        count += len(error)
        matters = weights.max((0, 1)) > floor
        final = (parts <= 1) | (count > MOST_CELLS + 100 * len(anchors))
        keep, again = matters & final, matters & ~final
        done.append((*cells.chosen(keep), values[..., keep], error[keep]))
        before = error[again]
        family, cells = cells.chosen(again).split(np.ceil(np.minimum(parts[again], 8)).astype(int))
    *fields, values, error = (np.concatenate(field, axis=-1) for field in zip(*done, strict=True))
    # What could not be resolved counts as constant.
    values = np.where(error > 1e-3, values[:, DEGREE // 2, None], values)
    values[:densities] = np.where(values[:densities] < np.inf, values[:densities], -np.inf)
    return Cells(*fields), values, error
