"""The probability of a region of the line or the plane. It shares no code, and no method, with derive's rays.

Along y, the region's ends are found by bisection and the tails between them are added up. Along x, that is integrated.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

_NEAR = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 5, 6.5, 8, 11])
_FAMILIES = {
    "Normal": (lambda z: -z * z / 2 - np.log(2 * np.pi) / 2, lambda z: special.ndtr(-z), [16, 25, 38]),
    "Laplace": (lambda z: -abs(z) - np.log(2), lambda z: np.exp(-z) / 2, [16, 25, 38, 70, 700]),
    "Logistic": (lambda z: -abs(z) - 2 * np.log1p(np.exp(-abs(z))), lambda z: special.expit(-z), [16, 25, 38, 70, 700]),
    "Cauchy": (lambda z: -np.log(np.pi * (1 + z * z)), lambda z: np.arctan2(1, z) / np.pi, 4.0 ** np.arange(2, 44)),
    "StudentT": (
        lambda z: np.log(2 / np.pi / 3**0.5) - 2 * np.log1p(z * z / 3),
        lambda z: special.stdtr(3, -z),
        4.0 ** np.arange(2, 16),
    ),
}
"""Symmetric laws: the log density, the tail past z >= 0, and points that reach out to a tail of nothing."""
# Lobatto's rule samples the ends of a panel, so it cannot miss a region that begins just inside one.
_LEGENDRE = np.polynomial.Legendre.basis(5)
_NODES = np.concatenate([[-1], _LEGENDRE.deriv().roots(), [1]])
_WEIGHTS = 1 / (15 * _LEGENDRE(_NODES) ** 2)


def _nodes(lo, hi):
    return (lo + hi)[:, None] / 2 + (hi - lo)[:, None] / 2 * _NODES


class Shape(NamedTuple):
    family: str
    centre: float
    scale: float

    def log_density(self, x):
        return _FAMILIES[self.family][0]((x - self.centre) / self.scale) - np.log(self.scale)

    def mass(self, lo, hi):
        first, second = (
            _FAMILIES[self.family][1](abs(end - self.centre).astype(float) / self.scale) for end in (lo, hi)
        )
        found = np.where((lo < self.centre) & (hi > self.centre), 1 - first - second, abs(first - second))
        # Over a short stretch the two tails cancel, so the density is integrated, on each side of its peak.
        short = found < 1e-2 * np.maximum(first, second)
        ends = lo[short], np.clip(self.centre, lo[short], hi[short]), hi[short]
        found[short] = sum(np.exp(self.log_density(_nodes(a, b))) @ _WEIGHTS * (b - a) / 2 for a, b in pairwise(ends))
        return found

    def marks(self):
        z = np.append(_NEAR, _FAMILIES[self.family][2])
        return self.centre + self.scale * np.append(-z, z[1:])


class Part(NamedTuple):
    """A share of a mixture. In the plane, y less `slope` times the offset of x has the law `y`."""

    weight: float
    y: Shape
    x: Shape | None = None
    slope: float = 0.0

    def lean(self, x):
        return self.slope * (x - self.x.centre) if self.x else 0 * x

    def log_share(self, x):
        return np.log(self.weight) + (self.x.log_density(x) if self.x else 0 * x)


def log_density(law, x, y):
    return reduce(np.logaddexp, (part.log_share(x) + part.y.log_density(y - part.lean(x)) for part in law))


def _crossings(margin, x, y):
    """The rows of the grid `y` along which the margin changes sign, and where."""
    heights = margin(x[:, None], y)
    row, step = np.nonzero(np.diff(heights > 0))
    brackets = [(row, y[row, step], y[row, step + 1])]
    # Where the margin turns back towards 0, it may get there between two points of the grid.
    size = abs(heights)
    row, step = np.nonzero((size[:, 1:-1] < size[:, :-2]) & (size[:, 1:-1] <= size[:, 2:]))
    lo, hi, side = y[row, step], y[row, step + 2], np.sign(heights[row, step + 1])
    for _ in range(14):
        grid = np.linspace(lo, hi, 10)
        best = np.clip((side * margin(x[row], grid)).argmin(0), 1, 8)
        lo, hi = grid[best - 1, np.arange(len(row))], grid[best + 1, np.arange(len(row))]
    brackets += [(row, lo, y[row, step + end]) for end in (0, 1, 2)]
    row, lo, hi = map(np.concatenate, zip(*brackets, strict=True))
    start = margin(x[row], lo) > 0
    changes = start != (margin(x[row], hi) > 0)
    row, lo, hi, start = row[changes], lo[changes], hi[changes], start[changes]
    for _ in range(62 if y.dtype == np.longdouble else 44):
        middle = (lo + hi) / 2
        same = (margin(x[row], middle) > 0) == start
        lo, hi = np.where(same, middle, lo), np.where(same, hi, middle)
    return row, lo


def _slices(laws, scores, count, x):
    """At each x, the density of x with each label: labels by laws by x."""
    parts = {part._replace(weight=1) for law in laws for part in law}
    marks = np.unique(np.hstack([part.y.marks() + part.lean(x)[:, None] for part in parts]), axis=1)
    marks = np.sort(marks, axis=1)
    y = marks if len(x) > 1 else np.linspace(marks[0, :-1], marks[0, 1:], 8, endpoint=False).T.reshape(1, -1)
    cuts = [(np.arange(len(x)), y[:, end]) for end in (0, -1)]
    for first, second in zip(*np.triu_indices(count, 1), strict=True):
        cuts.append(_crossings(lambda x, y, a=first, b=second: np.subtract(*np.array(scores(x, y))[[a, b]]), x, y))
    row, cut = map(np.concatenate, zip(*cuts, strict=True))
    order = np.lexsort((cut, row))
    row, cut = row[order], cut[order]
    within = np.diff(row) == 0
    row, lo, hi = row[1:][within], cut[:-1][within], cut[1:][within]
    at = x[row]
    # Far out, rounding decides the label, so a long stretch is judged near the end that is nearer to the bulk.
    label = np.argmax(scores(at, np.clip(np.median(y, axis=1)[row], *_inner(lo, hi))), axis=0)
    masses = [
        sum(np.exp(part.log_share(at)) * part.y.mass(lo - part.lean(at), hi - part.lean(at)) for part in law)
        for law in laws
    ]
    found = [np.bincount(label * len(x) + row, own.astype(float), count * len(x)) for own in masses]
    return np.reshape(found, (len(laws), count, len(x))).transpose(1, 0, 2)


def _inner(lo, hi):
    inset = np.minimum((hi - lo) / 2, 1 + np.minimum(abs(lo), abs(hi)))
    return lo + inset, hi - inset


def chances(laws, scores, count, hints=(), precision=1e-7):
    """P(score i is the greatest | law j), and its error. `hints` are values of x near which the scores change."""
    if laws[0][0].x is None:
        found = _slices(laws, scores, count, np.zeros(1, np.longdouble))[..., 0]
        return found, 1e-12 * found + 1e-25

    def integrals(lo, hi):
        x = _nodes(lo, hi)
        return _slices(laws, scores, count, x.ravel()).reshape(count, len(laws), *x.shape) @ _WEIGHTS * (hi - lo) / 2

    edges = np.unique(np.concatenate([hints, *(part.x.marks() for law in laws for part in law)]))
    lo, hi = edges[:-1], edges[1:]
    whole, total, error = integrals(lo, hi), 0.0, 1e-25
    for round_ in range(12, -1, -1):
        edges = np.linspace(lo, hi, 4)
        thirds = integrals(edges[:-1].ravel(), edges[1:].ravel()).reshape(count, len(laws), 3, -1)
        better = thirds.sum(2)
        change = abs(better - whole)
        rough = (change > precision * (total + better.sum(-1))[..., None] + 1e-26).any((0, 1))
        rough &= round_ > 0 and len(lo) < 2000
        total, error = total + better[..., ~rough].sum(-1), error + change[..., ~rough].sum(-1)
        if not rough.any():
            break
        lo, hi = edges[:-1, rough].ravel(), edges[1:, rough].ravel()
        whole = thirds[..., rough].reshape(count, len(laws), -1)
    return total, error
