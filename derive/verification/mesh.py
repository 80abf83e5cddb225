"""Adaptive Gauss-Legendre integration of densities on the line, and the places where a label changes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import legendre

ORDER = 10
_ROOTS, _WEIGHTS = legendre.leggauss(ORDER)
NODES, WEIGHTS = (_ROOTS + 1) / 2, _WEIGHTS / 2
COEFFICIENTS = np.linalg.inv(legendre.legvander(_ROOTS, ORDER - 1)).T
"""Takes a cell's values at the nodes to its Legendre series."""

NEGLIGIBLE = 1e-18
_ROUNDS = 14
_MOST_CELLS = 4000
_MOST_CHANGES = 2000
_MOST_DIPS = 64


def graded(anchors: Any, width: float, inward: int, outward: int, ratio: float = 4.0) -> Any:
    """Points that close in on each anchor, and move away from it, geometrically."""
    steps = width * ratio ** np.arange(-inward, outward + 1.0)
    return np.add.outer(np.asarray(anchors, dtype=float), np.concatenate([-steps, [0], steps])).ravel()


def spread(lo: Any, hi: Any, fractions: Any) -> Any:
    return lo[:, None] + (hi - lo)[:, None] * fractions


def split(lo: Any, hi: Any, parts: int) -> tuple[Any, Any]:
    edges = spread(lo, hi, np.linspace(0, 1, parts + 1))
    edges[:, -1] = hi
    return edges[:, :-1].ravel(), edges[:, 1:].ravel()


def changes(label: Callable[[Any], Any], x: Any, labels: Any, bits: int = 32) -> tuple[Any, Any, Any]:
    """Narrow brackets around every change of label between the rising points, and the label after each.

    Each is 2^-bits of the gap between its points.
    """
    x, labels = x[None], labels[None]
    while True:
        rows, columns = np.nonzero(labels[:, 1:] != labels[:, :-1])
        lo, hi = x[rows, columns], x[rows, columns + 1]
        before, after = labels[rows, columns], labels[rows, columns + 1]
        if not bits or not 0 < len(lo) <= _MOST_CHANGES:
            return lo, hi, after
        # A call costs as much as a thousand points do, so a few brackets are each cut finer.
        bits -= (step := min(bits, max(4, min(8, 12 - len(lo).bit_length()))))
        inner = spread(lo, hi, np.arange(1, 2**step) / 2**step)
        x = np.column_stack([lo, inner, hi])
        labels = np.column_stack([before, label(inner.ravel()).reshape(inner.shape), after])


def approaches(gap: Callable[[Any], Any], x: Any) -> Any:
    """Points that close in on each place where the gap, seen at the rising points x, comes nearest to 0."""

    def distance(x: Any) -> Any:
        return np.nan_to_num(np.abs(gap(x.ravel())) + np.zeros(x.size), nan=np.inf).reshape(x.shape)

    seen = distance(x)
    dips = np.flatnonzero((seen[1:-1] < seen[:-2]) & (seen[1:-1] <= seen[2:]))
    dips = dips[np.argsort(seen[dips + 1])[:_MOST_DIPS]]
    lo, hi, visited = x[dips], x[dips + 2], [np.empty(0)]
    for _ in range(_ROUNDS if len(dips) else 0):
        inner = spread(lo, hi, np.linspace(0, 1, 17))
        rows, best = np.arange(len(inner)), distance(inner).argmin(axis=1).clip(1, 15)
        lo, hi = inner[rows, best - 1], inner[rows, best + 1]
        visited.append(inner.ravel())
    return np.concatenate(visited)


class Mesh:
    """Cells on which every density is smooth. `log_densities(x)` gives a row for each law."""

    def __init__(self, log_densities: Callable[[Any], Any], edges: Any, parts: int = 1) -> None:
        self._log_densities = log_densities
        edges = np.unique(edges[np.isfinite(edges)])
        lo, hi = edges[:-1], edges[1:]
        kept = []
        for left in range(_ROUNDS, -1, -1):
            values = self._values(lo, hi)
            masses, roughness = values @ WEIGHTS, np.abs(values @ COEFFICIENTS[:, -2:]).sum(axis=-1)
            rough = roughness > 1e-5 * masses + 1e-15
            again = rough.any(axis=0) & (hi - lo > 1e-13 * np.abs(hi))
            again &= left > 0 and again.sum() < _MOST_CELLS
            keep = ~again & (masses > NEGLIGIBLE).any(axis=0)
            kept.append(np.vstack([lo, hi, masses, roughness * rough])[:, keep])
            if not again.any():
                break
            lo, hi = split(lo[again], hi[again], 4)
        cells = np.hstack(kept)
        cells = cells[:, np.argsort(cells[0])]
        self.lo, self.hi = cells[:2]
        self.masses, errors = np.split(cells[2:], 2)
        self.missing = np.abs(1 - self.masses.sum(axis=1)) + errors.sum(axis=1)
        """For each law, the probability that the cells do not account for."""
        if parts > 1:
            self.lo, self.hi = split(self.lo, self.hi, parts)
            self.masses = self._values(self.lo, self.hi) @ WEIGHTS
        self._before = np.cumsum(self.masses, axis=1) - self.masses

    def _values(self, lo: Any, hi: Any) -> Any:
        logs = self._log_densities(spread(lo, hi, NODES).ravel())
        values = np.exp(logs.reshape(len(logs), len(lo), ORDER) + np.log(hi - lo)[:, None])
        return np.where(np.isfinite(values), values, 0.0)

    def below(self, x: Any) -> Any:
        """P(X < x) under each law."""
        cell = np.maximum(np.searchsorted(self.lo, x, side="right") - 1, 0)
        return self._before[:, cell] + self._values(self.lo[cell], np.clip(x, self.lo[cell], self.hi[cell])) @ WEIGHTS

    def quantiles(self, levels: Any, law: int = 0) -> Any:
        """Roughly, by taking the density to be even in each cell."""
        before, masses = self._before[law], self.masses[law]
        wanted = levels * (before[-1] + masses[-1])
        cell = np.minimum(np.searchsorted(np.cumsum(masses), wanted), len(masses) - 1)
        share = np.clip(np.nan_to_num((wanted - before[cell]) / masses[cell]), 0, 1)
        return self.lo[cell] + (self.hi - self.lo)[cell] * share
