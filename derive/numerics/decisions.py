"""Decisions on one scalar: the stretches of the line that lead to each action, and their probabilities."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.actions import least_risk, outcome_confusion, relative_densities
from derive.numerics.cells import LOG_FLOOR
from derive.numerics.line import Line
from derive.numerics.polynomials import (
    CELL_NODES,
    DEGREE,
    cut_at,
    exp_integral,
    fitted,
    monotone_parts,
    polynomial_at,
    polynomial_root,
)


def sign_changes(values: Any) -> tuple[Any, Any]:
    """The cells and the places in them where polynomials, given at the nodes, cross 0."""
    cells = np.flatnonzero(np.isfinite(values).all(0) & (abs(values).min(0) < np.ptp(values, axis=0)))
    coefficients = fitted(values[:, cells])
    cell, start, end = monotone_parts(coefficients)
    first, last = polynomial_at(coefficients[:, cell], np.array([start, end]))
    crosses = (first < 0) != (last < 0)
    below, above = np.where(first < 0, [start, end], [end, start])[:, crosses]
    return cells[cell[crosses]], polynomial_root(coefficients[:, cell[crosses]], np.zeros(len(below)), below, above)


class Partition:
    """A line's cells, cut at some places. The parts have `rows` of values at their middles, and `masses`."""

    def __init__(self, line: Line, cuts: Sequence[tuple[Any, Any]]) -> None:
        self.line = line
        cell, places = (np.concatenate(field) for field in zip((np.empty(0, int), np.empty(0)), *cuts, strict=True))
        self.cell, self.start, self.end = cut_at(len(line.roughness), cell, places)
        self.rows = np.array([self.at_middle(row) for row in line.at_cells])
        masses = [exp_integral(fitted(weight)[:, self.cell], self.start, self.end) for weight in line.weights]
        self.masses = np.where(line.weights.max(1, initial=-np.inf)[:, self.cell] > LOG_FLOOR, masses, 0.0)
        total = self.masses.sum(1, keepdims=True) + line.masses.sum(1, keepdims=True)
        self.error = line.error + float(abs(total - 1).max())
        self.all_rows = np.hstack([line.at_points, self.rows])
        self.all_masses = np.hstack([line.masses, self.masses]) / total

    def at_middle(self, row: Any) -> Any:
        value = polynomial_at(fitted(row)[:, self.cell], (self.start + self.end) / 2)
        return np.where(np.isfinite(value), value, row[DEGREE // 2, self.cell])

    def ends(self) -> tuple[Any, Any]:
        """Where each point and each part begins and ends."""
        cells = self.line.cells.chosen(self.cell)
        distances = cells.distance(np.array([self.start, self.end]))
        ends = np.sort(cells.anchor + cells.side * np.where(distances > 1e-280, distances, 0.0), axis=0)
        return np.append(self.line.points, ends[0]), np.append(self.line.points, ends[1])


def contenders(line: Line, weights: Any) -> list[tuple[int, ...]]:
    """The pairs of actions that may meet at a boundary. Among many, those are in the best three of one cell."""
    if len(weights) <= 8:
        return list(combinations(range(len(weights)), 2))
    gains = np.tensordot(weights.max(0) - weights, relative_densities(line.at_cells), 1)
    leaders = np.argsort(-gains, axis=0)[:3].reshape(-1, gains.shape[-1]).T
    return sorted({pair for cell in leaders for pair in combinations(np.unique(cell).tolist(), 2)})


def risk_partition(laws: Sequence[Any], weights: Any) -> Partition:
    """The line, cut wherever two actions have equal risks."""
    line = Line(laws)
    differences = [weights[first] - weights[second] for first, second in contenders(line, weights)]
    differences = [row for row in differences if row.max() > 0 > row.min()]

    def log_sum(factors: Any, rows: Any) -> Any:
        return special.logsumexp(rows[factors > 0] + np.log(factors[factors > 0])[:, None, None], axis=0)

    cuts = []
    for row in differences:
        if np.count_nonzero(row) == 2:
            cuts.append(sign_changes(log_sum(row, line.at_cells) - log_sum(-row, line.at_cells)))
            continue
        # A sum of densities is a polynomial only on shorter stretches, of which few are near a crossing.
        edges = np.linspace(-1, 1, 17)
        gap = log_sum(row, line.at_cells) - log_sum(-row, line.at_cells)
        near = np.flatnonzero(abs(gap).min(0, initial=np.inf) < np.ptp(gap, axis=0))
        cell, start = np.repeat(near, 16), np.tile(edges[:-1], len(near))
        s = start + (CELL_NODES[:, None] + 1) / 16
        rows = np.array([np.fmax(polynomial_at(fitted(values)[:, cell], s), -np.inf) for values in line.at_cells])
        part, places = sign_changes(log_sum(row, rows) - log_sum(-row, rows))
        cuts.append((cell[part], start[part] + (places + 1) / 16))
    return Partition(line, cuts)


@np.errstate(all="ignore")
def scalar_confusion(laws: Sequence[Any], weights: Any) -> tuple[Any, Any]:
    """P(action | class) when the action minimises weights @ densities, and the absolute error of each entry."""
    weights = np.asarray(weights, float)
    parts = risk_partition(laws, weights)
    matrix = outcome_confusion(parts.all_rows, parts.all_masses, weights)
    return matrix, np.minimum(matrix, 1 - matrix).clip(0) * 10 * parts.error + 1e-15 * matrix


@np.errstate(all="ignore")
def decision_intervals(laws: Sequence[Any], weights: Any) -> list[tuple[float, float, int]]:
    """Rising (lo, hi, action). Stretches where no class has a probability over 1e-300 go to their neighbours."""
    weights = np.asarray(weights, float)
    parts = risk_partition(laws, weights)
    lo, hi = parts.ends()
    # Slivers that rounding leaves beside a boundary are no regions.
    wide = np.append(np.ones(len(parts.line.points), bool), parts.end - parts.start > 1e-7)
    order = np.flatnonzero(wide & (parts.all_masses.max(0) > 0) & (laws[0].discrete | (hi > lo)))
    order = order[np.argsort(lo[order], kind="stable")]
    lo, hi, action = lo[order], hi[order], least_risk(parts.all_rows[:, order], weights)
    last = np.flatnonzero(np.diff(action))
    starts, ends = lo[last + 1], hi[last]
    if laws[0].discrete:
        spread = order[last] >= len(parts.line.points)
        starts, ends = np.where(spread, np.ceil(ends), starts), np.where(spread, np.ceil(ends) - 1, ends)
    else:
        starts = ends = np.array(
            [boundary(laws, weights, *found) for found in zip(ends, starts, action[last], strict=True)]
        )
    starts, ends = np.append(min(law.lo for law in laws), starts), np.append(ends, max(law.hi for law in laws))
    return list(zip(starts.tolist(), ends.tolist(), np.append(action[last], action[-1]).tolist(), strict=True))


def boundary(laws: Sequence[Any], weights: Any, start: float, end: float, action: int) -> float:
    """Where the action that holds at `start` gives way, across a stretch that was too unlikely to have cells."""
    for _ in range(14):
        if end - start <= 1e-12 * abs(end):
            break
        grid = np.linspace(start, end, 18)
        rows = np.array([law.log_density(grid[1:-1]) for law in laws])
        kept = np.logical_and.accumulate((least_risk(rows, weights) == action) & (rows.max(0) > -np.inf)).sum()
        start, end = grid[kept], grid[kept + 1]
    return start
