"""How far apart two numeric laws are: the moments of their log ratio L, and mu(s) = ln integral of f0^(1-s) f1^s.

All of these add over independent parts, so a pair of laws is a list of such parts with their counts.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.cells import distinct_points
from derive.numerics.gaussians import Gaussian, GaussianSamples, gaussian_terms
from derive.numerics.products import Components, Samples
from derive.numerics.scalars import ScalarLaw
from derive.numerics.sources import shares_of

MOST_PARTS = 500
_MOST_NODES = 2**20
_DRAWS = 2**17
_TILTS = np.linspace(0, 1, 5)[:, None]
Found = tuple[float, float]
"""A value and its absolute error."""


class GaussianPair:
    def __init__(self, laws: Sequence[Gaussian], count: int) -> None:
        self.ratios = gaussian_terms(laws[0], laws[1], count), gaussian_terms(laws[1], laws[0], count)

    def mu(self, s: float) -> Found:
        terms = self.ratios[0]
        widening = 2 * s * terms.square
        parts = s**2 * terms.linear / (1 + widening) / 2 - terms.copies * np.log1p(widening) / 2
        return parts.sum() - s * terms.constant, 1e-14 * (abs(parts).sum() + abs(terms.constant))

    def divergence(self, true: int) -> Found:
        terms = self.ratios[true]
        return terms.constant + terms.copies @ terms.square, 1e-14 * (abs(terms.constant) + terms.spread)

    def variance(self, true: int) -> Found:
        return self.ratios[true].spread ** 2, 1e-13 * self.ratios[true].spread ** 2


class Nodes:
    """A rule of integration: points, each law's log density there, and log weights.

    The points fall into `sets` interleaved rules, whose disagreement gives the error. `stretches` are the runs of
    points between two breaks of a continuous law.
    """

    def __init__(self, x: Any, logs: Any, weights: Any, sets: int = 1, stretches: Sequence[slice] = ()) -> None:
        self.x, self.logs, self.weights, self.sets, self.stretches = x, logs, weights, sets, stretches
        self.escapes = [bool(np.any((logs[own] > -np.inf) & (logs[1 - own] == -np.inf))) for own in (0, 1)]
        """Whether each law gives values that the other cannot."""
        self.has_moments = True

    def _total(self, logs: Any, factors: Any = 1.0) -> tuple[float, float, float]:
        """The sum of the factors times exp(logs) and its error, both over exp(scale), and that scale."""
        logs = np.fmax(logs + self.weights, -np.inf)
        if (scale := logs.max()) == -np.inf:
            return 0.0, 0.0, 0.0
        terms = np.where(logs > -np.inf, np.exp(logs - scale) * factors, 0.0)
        sums = np.bincount(np.arange(len(terms)) % self.sets, terms) * self.sets
        return terms.sum(), 3 * sums.std() / self.sets**0.5 + 1e-13 * abs(terms).sum(), scale

    def mu(self, s: float) -> Found:
        shared = (self.logs > -np.inf).all(0)
        total, error, scale = self._total(np.where(shared, (1 - s) * self.logs[0] + s * self.logs[1], -np.inf))
        return (np.log(total) + scale, error / total + self.lost) if total else (-np.inf, 0.0)

    @cached_property
    def lost(self) -> float:
        """How far the laws' total masses are from 1."""
        return max(abs(special.logsumexp(row + self.weights)) for row in self.logs)

    def expectation(self, true: int, values: Any) -> Found:
        """The mean of a function of the points, which is infinite if the integrand does not die away at some end."""
        if not self.has_moments:
            raise ArithmeticError("a mixture of vectors that are not Gaussian may have infinite moments")
        logs = np.where(np.isfinite(values), self.logs[true], -np.inf)
        total, error, scale = self._total(logs, values)
        heights = np.fmax(logs + self.weights + np.log(abs(values)) - scale, -np.inf)
        for stretch in self.stretches:
            valid = stretch.start + np.flatnonzero(logs[stretch] > -np.inf)
            for end, inner in valid[[[0, 8], [-1, -9]]] if len(valid) > 8 else ():
                if heights[end] > -23:
                    if heights[end] < heights[inner] - 1e-9 or abs(values[end]) < 1e6:
                        raise ArithmeticError("a mean converges too slowly to be found")
                    return np.copysign(np.inf, values[end]), 0.0
        return total * np.exp(scale), (error + self.lost * abs(total)) * np.exp(scale)

    def divergence(self, true: int) -> Found:
        return (np.inf, 0.0) if self.escapes[true] else self.expectation(true, self.logs[true] - self.logs[1 - true])

    def moments(self, true: int, values: Any) -> tuple[Found, Found]:
        """The mean and the variance."""
        mean = self.expectation(true, values)
        return mean, self.expectation(true, (values - mean[0]) ** 2) if np.isfinite(mean[0]) else (np.inf, 0.0)

    def variance(self, true: int) -> Found:
        return (np.inf, 0.0) if self.escapes[true] else self.moments(true, self.logs[true] - self.logs[1 - true])[1]


def _summed(laws: Sequence[Any]) -> Nodes:
    x = distinct_points(*(law.points for law in laws))
    if np.all(x == np.rint(x)) and np.ptp(x) < _MOST_NODES:
        x = np.arange(x[0], x[-1] + 1)  # Laws that are far apart overlap where neither has any mass to speak of.
    nodes = Nodes(x, np.array([law.log_density(x) for law in laws]), np.zeros(len(x)))
    if nodes.lost > 1e-8 or np.isfinite([law.listed for law in laws]).any():
        raise ArithmeticError("a count has too many values to sum over")
    for own, (law, other) in enumerate((laws, laws[::-1])):
        nodes.escapes[own] |= law.lo < other.lo - 1e-9 or law.hi > other.hi + 1e-9
    return nodes


def _placed(lo: float, hi: float, t: Any) -> tuple[Any, Any, Any]:
    """Maps the line onto an interval, nearing its ends exponentially: an end, the offset from it, and ln dx/dt."""
    if np.isinf(hi - lo):
        return np.full(len(t), hi if np.isinf(lo) else lo), np.exp(t) * (-1 if np.isinf(lo) else 1), t
    near = (hi - lo) * special.expit(-abs(t))
    return np.where(t < 0, lo, hi), np.where(t < 0, near, -near), np.log(near) + special.log_expit(abs(t))


def _integrated(laws: Sequence[Any]) -> Nodes:
    """The trapezium rule between the breaks, with its step halved until it settles."""

    def at(lo: float, hi: float, t: Any) -> tuple[Any, Any, Any]:
        anchor, offset, slope = _placed(lo, hi, t)
        return anchor + offset, np.array([law.log_near(anchor, offset) for law in laws]), slope

    cuts = np.unique([*(end for law in laws for end in (law.lo, law.hi, *law.marks, *law.breaks))])
    spans, escapes = [], np.zeros(2, bool)
    for lo, hi in pairwise(cuts):
        t = np.arange(-600.0, 340.0 if np.isinf(hi - lo) else 600.0)
        x, logs, slope = at(lo, hi, t)
        present = (logs > -np.inf).any(1)
        escapes |= present & ~present[::-1]
        # The stretch of t where any integrand matters: a density, a tilted one, or one times a square.
        sizes = 2 * np.log1p(np.fmax(abs(x), np.nan_to_num(abs(logs[0] - logs[1]), posinf=0)))
        rows = np.fmax(np.vstack([logs, logs + sizes, (1 - _TILTS) * logs[0] + _TILTS * logs[1]]) + slope, -np.inf)
        if len(kept := t[(rows > rows.max(1, keepdims=True) - 50).any(0)]):
            spans.append((lo, hi, max(kept[0] - 1, t[0]), min(kept[-1] + 1, t[-1])))
    step, length = 1 / 16, sum(last - first for *_, first, last in spans)
    while length / step < _MOST_NODES:
        x, logs, slopes = zip(*(at(lo, hi, np.arange(first, last, step)) for lo, hi, first, last in spans), strict=True)
        stretches = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, x)]))]
        nodes = Nodes(np.concatenate(x), np.hstack(logs), np.concatenate(slopes) + np.log(step), 2, stretches)
        nodes.escapes = escapes.tolist()
        if max(nodes.mu(s)[1] for s in _TILTS.ravel()) < (1e-10 if step > 1e-3 else 1e-6):
            return nodes
        step /= 4
    raise ArithmeticError("the overlap of the densities could not be integrated")


def _drawn(laws: Sequence[Any]) -> Nodes:
    """Seeded draws from both laws, weighted so that no term is large."""
    random = np.random.default_rng(0)
    x = np.concatenate([law.sample(random, _DRAWS) for law in laws])
    logs = np.array([law.log_density(x) for law in laws])
    nodes = Nodes(x, logs, -np.logaddexp(*logs) - np.log(_DRAWS), sets=32)
    nodes.has_moments = all(isinstance(part, Gaussian) for law in laws for _, part in shares_of(law))
    if np.exp(nodes.mu(0.5)[0]) * _DRAWS < 100:
        raise ArithmeticError("the laws overlap too little for seeded draws to measure it")
    return nodes


@np.errstate(all="ignore")
def scalar_nodes(laws: Sequence[Any]) -> Nodes:
    return _summed(laws) if laws[0].discrete else _integrated(laws)


def _parts(laws: Sequence[Any], count: int = 1) -> list[tuple[Any, int]]:
    def all_are(kind: type) -> bool:
        return all(isinstance(law, kind) for law in laws)

    if all_are(GaussianSamples):
        return [(GaussianPair([law.batch for law in laws], laws[0].count), count)]
    if all_are(Gaussian):
        return [(GaussianPair(laws, 1), count)]
    if all_are(Samples) or all_are(Components):
        first, second = (law.counted() if isinstance(law, Samples) else law.factors() for law in laws)
        if len(first) > MOST_PARTS:
            raise ArithmeticError(f"more than {MOST_PARTS} samples have laws of their own")
        pairs = zip(first, second, strict=True)
        return [part for (one, times), (other, _) in pairs for part in _parts((one, other), count * times)]
    return [(scalar_nodes(laws) if all_are(ScalarLaw) else _drawn(laws), count)]


class Divergences:
    """Of the laws of the whole observation under two hypotheses. Raises ArithmeticError for what is out of reach."""

    @np.errstate(all="ignore")
    def __init__(self, laws: Sequence[Any]) -> None:
        self.parts = _parts(laws)

    @np.errstate(all="ignore")
    def _added(self, of_part: Callable[[Any], Found]) -> Found:
        value, error = np.sum([count * np.array(of_part(part)) for part, count in self.parts], axis=0)
        return (0.0 if abs(value) <= error < 1e-9 else float(value)), float(error)

    def mu(self, s: float) -> Found:
        """At s = 0 and 1 it is the limit from inside, which counts only the values that both laws give."""
        return self._added(lambda part: part.mu(s))

    def divergence(self, true: int) -> Found:
        """The Kullback-Leibler divergence of this hypothesis's law from the other's."""
        return self._added(lambda part: part.divergence(true))

    def variance(self, true: int) -> Found:
        """Of L, under this hypothesis."""
        return self._added(lambda part: part.variance(true))

    def least(self, slope: float = 0.0) -> Found:
        """The s in [0, 1] at which the convex mu(s) + slope * s is least; 1/2 if it is the same at every s."""
        from scipy.optimize import brentq

        def rise(s: float) -> float:
            return slope + self._added(lambda part: (_mu_slope(part, s), 0.0))[0]

        (start, error), end = self.mu(0.0), self.mu(1.0)[0] + slope
        if start == -np.inf or np.ptp([start, end, self.mu(0.5)[0] + slope / 2]) <= 4 * error:
            return 0.5, 0.0
        if rise(1e-12) >= 0 or rise(1 - 1e-12) <= 0:
            return float(rise(1e-12) < 0), 0.0
        s = brentq(rise, 1e-12, 1 - 1e-12, xtol=1e-14)
        bend = (rise(min(s + 1e-3, 1 - 1e-12)) - rise(max(s - 1e-3, 1e-12))) / 2e-3
        return s, min(1e-12 + 4 * self.mu(s)[1] / min(bend, bend**0.5), 0.5)


def _mu_slope(part: GaussianPair | Nodes, s: float) -> float:
    """The mean of L under the density that is proportional to f0^(1-s) f1^s."""
    if isinstance(part, GaussianPair):
        terms = part.ratios[0]
        widening = 1 + 2 * s * terms.square
        return (
            (s * terms.linear * (1 + widening) / widening / 2 - terms.copies * terms.square) / widening
        ).sum() - terms.constant
    shared = (part.logs > -np.inf).all(0)
    first, second = part.logs[:, shared]
    return special.softmax((1 - s) * first + s * second + part.weights[shared]) @ (second - first)
