"""Scalar laws laid over one set of points and cells, and the laws of functions of their variable."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from derive.numerics.atoms import Atoms
from derive.numerics.cells import LOG_FLOOR, Cells, distinct_points, resolved
from derive.numerics.pieces import Pieces
from derive.numerics.polynomials import CELL_NODES, CELL_WEIGHTS, DEGREE


class Formula(NamedTuple):
    """A function `at(x, dx)` of x + dx, and the points near which it may change quickly."""

    at: Callable[[Any, Any], Any]
    marks: Any = ()


class Line:
    """Rows of values (each law's log density, then each formula) at `points`, and at the nodes of `cells`.

    Discrete laws have cells only where counts are too many to list; they are then spread out evenly.
    """

    def __init__(self, laws: Sequence[Any], formulas: Sequence[Formula] = ()) -> None:
        def rows(x: Any, dx: Any) -> Any:
            found = [law.log_near(x, dx) for law in laws] + [formula.at(x, dx) for formula in formulas]
            return np.array(np.broadcast_arrays(*found, x, dx)[:-2], float)

        count = len(laws)
        lo, hi = min(law.lo for law in laws), max(law.hi for law in laws)
        marks = distinct_points(*(part.marks for part in (*laws, *formulas)))
        self.points, stretches = np.empty(0), [(lo, hi)]
        if laws[0].discrete:
            first, last = max(law.listed[0] for law in laws), min(law.listed[1] for law in laws)
            self.points = distinct_points(*(law.points for law in laws))
            self.points = self.points[(first <= self.points) & (self.points <= last)]
            stretches = [(lo, first - 1), (max(last + 1, first), hi)]
            stretches = [(start, end) for start, end in stretches if start <= end and start < np.inf and end > -np.inf]
        self.at_points = rows(self.points, 0.0)
        found = [(*[np.empty(0)] * 5, np.empty((len(self.at_points), DEGREE + 1, 0)), np.empty(0))]
        for start, end in stretches:
            if laws[0].discrete:
                cells, *rest = resolved(
                    lambda x, dx: rows(np.rint(x), x - np.rint(x) + dx), count, marks, start - 0.5, end + 0.5
                )
            else:
                cells, *rest = resolved(rows, count, marks, start, end)
            found.append((*cells, *rest))
        *fields, self.at_cells, roughness = (np.concatenate(field, axis=-1) for field in zip(*found, strict=True))
        self.cells, self.roughness = Cells(*fields), roughness
        self.masses = np.exp(self.at_points[:count])
        self.weights = self.at_cells[:count] + self.cells.log_stretch(CELL_NODES[:, None])
        cell_masses = CELL_WEIGHTS @ np.exp(self.weights)
        self.error = float((cell_masses @ roughness).max()) + 1e-12
        if laws[0].discrete:
            self.error += 2 * float(np.exp(self.at_cells[:count].max(initial=-np.inf)))
        if not (abs(self.masses.sum(1) + cell_masses.sum(1) - 1) + self.error < 1e-4).all():
            raise ArithmeticError("a density cannot be integrated accurately, or its total is not 1")

    def law_of(self, which: int, at_points: Any, at_cells: Any, noise: Any, unit: float) -> Atoms:
        """The law of a value under one of the laws."""
        live = self.weights[which].max(0, initial=-np.inf) > LOG_FLOOR
        masses = self.masses[which]
        if not live.any():
            return Atoms(at_points, masses / masses.sum(), unit, self.error + abs(masses.sum() - 1))
        weights = self.weights[which][:, live]
        return Pieces((at_points, masses), at_cells[:, live], weights, noise[live], unit, self.error)


def line_ratio(null: Any, alternative: Any) -> list[Atoms]:
    """The law of the log-likelihood ratio of one scalar, under each hypothesis."""
    line = Line([null, alternative])
    size = abs(line.at_cells).max(1, initial=0).sum(0)
    noise = 2e-15 * (1 + size) + 10 * np.where(line.roughness > 1e-12, line.roughness, 0)
    ratios = line.at_points[1] - line.at_points[0], line.at_cells[1] - line.at_cells[0]
    return [line.law_of(which, *ratios, noise, 1.0) for which in (0, 1)]


def formula_law(law: Any, formula: Formula) -> Atoms:
    """The law of a function of a scalar."""
    line = Line([law], [formula])
    values = line.at_points[1], line.at_cells[1]
    if np.isnan(values[0][line.masses[0] > 0]).any() or np.isnan(values[1][:, line.weights[0].max(0) > -35]).any():
        raise ArithmeticError("the statistic is not a real number for some of the data")
    values = np.nan_to_num(values[0], posinf=np.inf, neginf=-np.inf), np.where(np.isnan(values[1]), 0.0, values[1])
    usual = np.minimum(abs(values[0]), 1) @ line.masses[0]
    return line.law_of(0, *values, 1e-15 * abs(values[1]).max(0, initial=0), usual)
