"""The law of a sum of independent values."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from derive.numerics.bands import Ladder
from derive.numerics.ties import TIE
from derive.numerics.tilting import Term, Terms

MOST_TERMS = 256


class SumLaw:
    """It answers as `Atoms` does. Each tail comes from its own ladder of tilts, or else as the rest of the other."""

    def __init__(self, terms: Any, unit: float = 1.0) -> None:
        self.terms, self.mirror, self.unit = terms, terms.mirrored(), unit
        self.at_top, self.at_bottom = (-np.expm1(side.log_finite()) for side in (self.terms, self.mirror))
        self.finite = np.exp(self.terms.log_finite() + self.mirror.log_finite())

    @cached_property
    def ladders(self) -> tuple[Ladder, Ladder]:
        """For the lower tail, as the upper one of -V, and for the upper tail."""
        return Ladder(self.mirror), Ladder(self.terms)

    @cached_property
    def middle(self) -> float:
        """The threshold from which on the upper tail is the one to compute."""
        lower, upper = self.ladders
        if not (lower.tilts and upper.tilts):
            return -np.inf if upper.tilts else np.inf
        first, second = lower.first, upper.first
        return (second.log_bound(0.0) - first.log_bound(0.0)) / (first.theta + second.theta)

    def slack(self, t: Any) -> Any:
        return TIE * (self.unit + np.where(np.isfinite(t), abs(t), 0.0))

    def finite_tails(self, t: Any, ties: float) -> tuple[Any, Any, Any]:
        """The two tails of the finite values, and their absolute error."""
        slack = self.slack(t)
        under = t + slack < -self.mirror.top
        below, error = np.where(under, 0.0, self.finite), np.zeros(len(t))
        above = self.finite - below
        inner = np.isfinite(t) & ~under & (t - slack <= self.terms.top) & (self.finite > 0)
        below[t == -np.inf], above[t == -np.inf] = 0.0, self.finite
        if not inner.any():
            return below, above, error
        error[inner], upper = np.inf, t >= self.middle
        for side, wanted in ((1, upper), (0, ~upper), (0, upper), (1, ~upper)):
            rows = np.flatnonzero(wanted & (error > 1e-6 * np.minimum(below, above)) & (error > 1e-13))
            if len(rows):
                tail, doubt = self.ladders[side].tail(t[rows] * (2 * side - 1), slack[rows], ties if side else 1 - ties)
                better = doubt < error[rows]
                rows, tail = rows[better], np.minimum(tail[better], self.finite)
                (above if side else below)[rows], (below if side else above)[rows] = tail, self.finite - tail
                error[rows] = doubt[better]
        if error.max() > 1e-3:
            raise ArithmeticError("the law of the sum cannot be found accurately")
        return below, above, error

    @np.errstate(all="ignore")
    def tails(self, t: Any, ties: float = 1.0) -> tuple[Any, Any]:
        shape, t = np.shape(t), np.ravel(t).astype(float)
        below, above, _ = self.finite_tails(t, ties)
        top, bottom = np.where(t == np.inf, ties, 1.0), np.where(t == -np.inf, ties, 0.0)
        below += (1 - top) * self.at_top + (1 - bottom) * self.at_bottom
        above += top * self.at_top + bottom * self.at_bottom
        return np.where(t == t, below, np.nan).reshape(shape), np.where(t == t, above, np.nan).reshape(shape)

    def centre(self) -> float:
        """A point in the bulk of the finite values."""
        if np.isfinite(self.middle):
            return self.middle
        tilt = self.ladders[self.middle < 0].first
        return np.sign(-self.middle) * (tilt.origin + tilt.mean)

    @cached_property
    @np.errstate(all="ignore")
    def error(self) -> float:
        if not self.finite:
            return self.terms.error
        t = np.append(self.centre() + self.terms.spread * np.linspace(-2.03, 2.01, 15), 0.0)
        t = t[abs(t - self.centre()) <= 5 * self.terms.spread]
        below, above, error = self.finite_tails(t, 1.0)
        size = np.maximum(np.minimum(below + self.at_bottom, above + self.at_top), 1e-6)
        return float((error / size).max()) + self.terms.error

    def chance_below(self, other: "SumLaw") -> float:
        gap = SumLaw(other.terms.plus(self.mirror), self.unit)
        return float(gap.tails(0.0, ties=0.5)[1])

    def next_atom(self, t: Any) -> Any:
        """The least atom that reaches t, among those that have been listed so far."""
        found = np.full(np.shape(t), np.inf)
        for sign, ladder in zip((-1, 1), self.ladders if self.finite else (), strict=False):
            for band in ladder.bands.values():
                values = np.append(sign * band.values[::sign], np.inf)
                found = np.minimum(found, values[np.searchsorted(values, t - self.slack(t))])
        return found

    def upper_table(self, levels: Any) -> tuple[Any, Any]:
        if not self.finite or not len(levels):
            return np.zeros(1), self.tails(np.zeros(1))[1]
        step, bottom = self.terms.spread / 2 or 1.0, -self.mirror.top
        top = self.terms.top + 2 * self.slack(self.terms.top)
        grid = [float(np.clip(self.centre(), bottom, top))]
        tails = [float(self.tails(grid[0])[1])]
        while grid[-1] < top and tails[-1] > max(levels.min(), self.at_top + 1e-300):
            grid.append(min(grid[-1] + step * 1.3 ** len(grid), top))
            tails.append(float(self.tails(grid[-1])[1]))
        start = len(grid)
        while grid[0] > bottom and tails[0] < min(levels.max() * (1 + 1e-11), (1 - self.at_bottom) * (1 - 1e-13)):
            grid.insert(0, max(grid[0] - step * 1.3 ** (len(grid) - start + 1), bottom))
            tails.insert(0, float(self.tails(grid[0])[1]))
        return np.array(grid), np.minimum.accumulate(tails)


def summed(laws: list[tuple[Any, int]], unit: float = 1.0) -> Any:
    """The law of the sum of so many independent copies of each value."""
    if len(laws) == 1 and laws[0][1] == 1:
        return laws[0][0]
    # Each term's rounding adds to the distance within which the sum ties.
    return SumLaw(Terms([Term(*law) for law in laws]), unit * (1 + sum(count for _, count in laws) / 1000))


def summed_ratio(route: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The route for laws with independent factors, given the route for one pair of factors."""

    def over_factors(null: Any, alternative: Any) -> Any:
        pairs = list(zip(null.factors(), alternative.factors(), strict=True))
        if len(pairs) > MOST_TERMS:
            raise ArithmeticError(f"more than {MOST_TERMS} samples or components have laws of their own")
        laws = [(route(first, second), count) for (first, count), (second, _) in pairs]
        return [summed([(both[which], count) for both, count in laws]) for which in (0, 1)]

    return over_factors
