"""The law of a function of one continuous variable, from pieces on which the function is monotone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.numerics.atoms import Atoms, running_totals
from derive.numerics.polynomials import (
    CELL_NODES,
    CELL_WEIGHTS,
    DEGREE,
    GAUSS_NODES,
    GAUSS_WEIGHTS,
    divided,
    exp_integral,
    fitted,
    misfit,
    monotone_parts,
    polynomial_at,
    polynomial_root,
    ranges_of,
    spread_over,
)


class Pieces(Atoms):
    """On each piece, s runs over [-1, 1]; the value is a rising polynomial in s, and its log density another."""

    def __init__(self, atoms: tuple[Any, Any], value: Any, weight: Any, noise: Any, unit: float, error: float) -> None:
        """`value` and `weight` are given at the nodes of cells. A value that varies by under `noise` is flat."""
        mass = exp_integral(fitted(weight), -np.ones(len(noise)), np.ones(len(noise)))
        total = mass.sum() + atoms[1].sum()
        flat = ~(np.ptp(value, axis=0) > noise) | ~np.isfinite(value).all(0)
        values, masses = np.append(atoms[0], value[DEGREE // 2, flat]), np.append(atoms[1], mass[flat])
        super().__init__(values, masses / total, unit, error + abs(total - 1))

        value, weight = fitted(value[:, ~flat]), fitted(weight[:, ~flat] - np.log(total))
        cell, start, end = monotone_parts(value)
        value, weight, s = value[:, cell], weight[:, cell], spread_over(CELL_NODES, start, end)
        value, weight = polynomial_at(value, s), polynomial_at(weight, s) + np.log((end - start) / 2)
        falling = value[0] > value[-1]
        value, weight = np.where(falling, value[::-1], value), np.where(falling, weight[::-1], weight)
        self.lo, self.hi, self.value, self.weight = value[0], value[-1], fitted(value), fitted(weight)
        self.mass = exp_integral(self.weight, -np.ones(len(cell)), np.ones(len(cell)))
        self.least, self.greatest = self.lo.min(initial=np.inf), self.hi.max(initial=-np.inf)
        by_lo, by_hi = np.argsort(self.lo), np.argsort(self.hi)
        self.starting = self.lo[by_lo], running_totals(self.mass[by_lo])[1]
        self.ending = self.hi[by_hi], running_totals(self.mass[by_hi])[0]

    def knots(self) -> Any:
        return np.append(self.lo, self.hi)

    def continuous_tails(self, t: Any) -> tuple[Any, Any]:
        below = self.ending[1][np.searchsorted(self.ending[0], t, "left")]
        above = self.starting[1][np.searchsorted(self.starting[0], t, "left")]
        order = np.argsort(t)
        first, last = np.searchsorted(t[order], [self.lo, self.hi], "right")
        pieces, steps = ranges_of(last - first)
        for block in range(0, len(pieces), 4096):
            piece = pieces[block : block + 4096]
            place = order[first[piece] + steps[block : block + 4096]]
            s, ends = self.crossings(piece, t[place]), np.ones(len(piece))
            weight = self.weight[:, piece]
            # The smaller part is integrated, and the greater is the rest.
            lower = s * 4 < np.clip(weight[1], -3, 3)
            part = exp_integral(weight, np.where(lower, -ends, s), np.where(lower, s, ends))
            rest = self.mass[piece] - part
            np.add.at(below, place, np.where(lower, part, rest))
            np.add.at(above, place, np.where(lower, rest, part))
        return below, above

    def crossings(self, piece: Any, t: Any) -> Any:
        """Where these pieces take the value t. Near a turning point, rounding of t would move this far."""
        lo, hi = self.lo[piece], self.hi[piece]
        rounding = np.minimum(2e-15 * (self.unit + abs(t)) * (self.unit > 0), 1e-9 * (hi - lo))
        s = np.where(t - lo < hi - t, -1.0, 1.0)
        inner = np.minimum(t - lo, hi - t) > rounding
        s[inner] = polynomial_root(self.value[:, piece[inner]], t[inner], -1.0, 1.0)
        return s

    def continuous_nodes(self, tilt: float, frequency: float, window: Any = (-np.inf, np.inf)) -> tuple[Any, Any]:
        piece = np.flatnonzero((self.hi > window[0]) & (self.lo < window[1]))
        lo, hi, bound = (
            np.maximum(self.lo[piece], window[0]),
            np.minimum(self.hi[piece], window[1]),
            np.log(self.mass[piece]),
        )
        start, end = -np.ones(len(piece)), np.ones(len(piece))
        if np.isfinite(window).any():
            start, end = self.crossings(piece, lo), self.crossings(piece, hi)
        best = (np.log(self.masses) + tilt * self.values)[(window[0] < self.values) & (self.values < window[1])].max(
            initial=-np.inf
        )
        for _ in range(40):
            best = (bound + np.minimum(tilt * lo, tilt * hi)).max(initial=best)
            keep = bound + np.maximum(tilt * lo, tilt * hi) > best - 42
            piece, start, end, size = piece[keep], start[keep], end[keep], (hi - lo)[keep]
            steep = (abs(tilt) * size > 12) & (end - start > 1e-13)
            if not steep.any():
                break
            counts = np.where(steep, np.minimum(abs(tilt) * size / 6, 16), 1).astype(int)
            owner, start, end = divided(start, end, counts)
            piece = piece[owner]
            lo, hi = polynomial_at(self.value[:, piece], np.array([start, end]))
            bound = polynomial_at(self.weight[:, piece], (start + end) / 2) + np.log(end - start)
        if frequency:
            # A piece that starts at a turning point is steepest at its other end.
            steps = np.diff(polynomial_at(self.value[:, piece], np.linspace(start, end, 9)), axis=0)
            owner, start, end = divided(start, end, 1 + np.minimum(frequency * steps.max(0) * 0.45, 1e5).astype(int))
            piece = piece[owner]
        s = spread_over(GAUSS_NODES, start, end)
        weights = polynomial_at(self.weight[:, piece], s) + np.log(GAUSS_WEIGHTS[:, None] * (end - start) / 2)
        return polynomial_at(self.value[:, piece], s).ravel(), weights.ravel()

    def continuous_mean(self, function: Callable[[Any], Any]) -> float:
        """The part of the mean of a function between 0 and 1, which may have kinks and jumps."""
        piece = np.flatnonzero(self.mass > 1e-16)
        start, end, total = -np.ones(len(piece)), np.ones(len(piece)), 0.0
        while len(piece):
            s = spread_over(CELL_NODES, start, end)
            heights = np.exp(polynomial_at(self.weight[:, piece], s)) * (end - start) / 2
            heights *= function(polynomial_at(self.value[:, piece], s))
            rough = misfit(heights) > 1e-12 * max(1, len(piece) / 200) ** 3
            total += (CELL_WEIGHTS @ heights[:, ~rough]).sum()
            owner, start, end = divided(start[rough], end[rough], np.full(np.count_nonzero(rough), 6))
            piece = piece[rough][owner]
        return total
