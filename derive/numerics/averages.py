"""Densities that are integrals over a random parameter. As logarithms, their far tails keep their digits."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from derive.numerics.counts import Counts
from derive.numerics.ratio import Ratio

MOST_NODES = 12_000
"""At which a law asks for its density at once. More means that rounding has made the density rough."""


@cache
def clenshaw_curtis(order: int) -> tuple[Any, Any]:
    """Nodes on [0, 1], the ends included, and their weights."""
    angles, waves = np.pi * np.arange(order + 1) / order, np.arange(1, order // 2 + 1)
    factors = np.where(waves == order // 2, 1.0, 2.0) / (4 * waves**2 - 1)
    weights = (1 - np.cos(2 * np.outer(angles, waves)) @ factors) / order
    weights[[0, -1]] /= 2
    return (1 - np.cos(angles)) / 2, weights


def stretched(z: Any, lo: Any, hi: Any) -> tuple[Any, Any]:
    """The point between lo and hi that z stands for, and the logarithm of its slope. The ends are neared very fast."""
    u, slope = np.sinh(z), np.log(np.cosh(z))
    if np.isfinite(lo).all() and np.isfinite(hi).all():
        near = (hi - lo) / (1 + np.exp(abs(u)))
        return np.where(u < 0, lo + near, hi - near), slope + np.log(near) - np.log1p(np.exp(-abs(u)))
    if np.isfinite(lo).all() or np.isfinite(hi).all():
        return lo + np.exp(u) if np.isfinite(lo).all() else hi - np.exp(u), slope + u
    return np.sinh(u), slope + np.log(np.cosh(u))


@np.errstate(all="ignore")
def log_integrals(
    term: Callable[[Any, Any], Any], count: int, reach: float, order: int = 32, slip: float = 1e-9
) -> Any:
    """The logarithms of `count` integrals from -reach to reach. `term(which, z)` is the logarithm of an integrand.

    A cell is halved while a rule of half the order is off by more than `slip` times the whole integral.
    """
    (nodes, weights), coarse = clenshaw_curtis(order), clenshaw_curtis(order // 2)[1]
    which, width = np.repeat(np.arange(count), 4), reach / 2
    start = np.tile(width * np.arange(-2, 2), count)
    top, done, doubt = np.full(count, -1e300), np.zeros(count), np.zeros(count)
    for level in range(48):
        logs = term(which, start[:, None] + width * nodes)
        logs = np.where(logs < np.inf, logs, -np.inf)
        before = top.copy()
        np.maximum.at(top, which, logs.max(axis=1))
        done, doubt = done * np.exp(before - top), doubt * np.exp(before - top)
        heights = width * np.exp(logs - top[which, None])
        areas = heights @ weights
        errors = abs(areas - heights[:, ::2] @ coarse)
        whole = done + np.bincount(which, areas, count)
        rough = errors > ((slip + 1e-14 * abs(top)) * whole)[which]
        going = rough & (np.bincount(which, minlength=count)[which] < 256) & (level < 47)
        done += np.bincount(which, areas * ~going, count)
        doubt += np.bincount(which, errors * (rough & ~going), count)
        if not going.any():
            break
        width /= 2
        which, start = np.repeat(which[going], 2), (start[going, None] + [0, width]).ravel()
    return np.where((doubt > 100 * slip * done) & (top > -1e4), np.nan, top + np.log(done))


def log_averages(joint: Callable[[Any, Any], Any], lo: Any, hi: Any, batch: int = 1024) -> Any:
    """The logarithm of the integral of exp(joint(which, value)) over the values between each pair of limits."""
    found = np.full(len(lo), -np.inf)
    live = np.flatnonzero(lo < hi)
    for first in range(0, len(live), batch):
        rows = live[first : first + batch]

        def term(which: Any, z: Any, rows: Any = rows) -> Any:
            value, slope = stretched(z, lo[rows[which], None], hi[rows[which], None])
            return joint(rows[which], value) + slope

        found[rows] = log_integrals(term, len(rows), 6.5)
    return found


def marginal(joint: Callable[[Any, Any], Any], limits: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    """The log density at x + dx, from the joint one of x and a parameter, and that parameter's limits given x."""

    def log_density(x: Any, dx: Any) -> Any:
        points, places = np.unique(np.nan_to_num(x + dx), return_inverse=True)
        if np.ndim(dx) > 1 and len(points) > MOST_NODES:
            raise ArithmeticError("a density that is an integral over a random parameter has too long a tail")
        lo, hi, _ = np.broadcast_arrays(*limits(points), points)
        found = log_averages(lambda which, value: joint(points[which, None], value), lo, hi)
        return found[places].reshape(np.shape(x + dx))

    return log_density


class MarginalCounts(Counts):
    """Each mass is an integral, so fewer are listed."""

    most = 2048


class SharedSamples:
    """Samples that are independent given one parameter. `single` and `weight` are logarithms of densities."""

    def __init__(
        self, single: Callable[[Any, Any], Any], weight: Callable[[Any], Any], limits: Sequence[float]
    ) -> None:
        self.single, self.weight, self.limits = single, weight, limits

    def log_density(self, x: Any) -> Any:
        rows = np.reshape(x, (-1, 1, np.shape(x)[-1]))

        def joint(which: Any, value: Any) -> Any:
            terms = self.single(rows[which], value[..., None])
            return np.broadcast_to(terms, (*value.shape, rows.shape[-1])).sum(axis=-1) + self.weight(value)

        lo, hi = (np.full(len(rows), float(end)) for end in self.limits)
        return log_averages(joint, lo, hi, 1 + 1024 // rows.shape[-1]).reshape(np.shape(x)[:-1])


def out_of_reach(*_: Any) -> Any:
    raise ArithmeticError(
        "no one statistic carries the likelihood ratio of these samples, so the error rates of the best test are out "
        "of reach, though not those of a given rule on one sum"
    )


class RatioOfStatistic(Ratio):
    """The test of data whose `hypotheses` are the laws of a sufficient statistic, which is a list of components."""

    def __init__(self, hypotheses: Sequence[Any], route: Callable[[Any, Any], Any], statistic: Any) -> None:
        super().__init__(hypotheses, route)
        self.statistic = statistic

    def llr(self, x: Any) -> Any:
        first, *others = self.statistic(x)
        return super().llr(np.stack([first, *others], axis=-1) if others else first)
