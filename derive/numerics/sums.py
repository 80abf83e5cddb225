"""The law of a sum of independent values."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from derive.numerics.atoms import Atoms
from derive.numerics.bands import Ladder
from derive.numerics.enumeration import enumerated_sum
from derive.numerics.ties import TIE
from derive.numerics.tilting import Term, Terms

MOST_TERMS = 256


class SumLaw:
    """It answers as `Atoms` does. Each tail comes from its own ladder of tilts, or else as the rest of the other."""

    def __init__(self, terms: Any, unit: float = 1.0) -> None:
        self.terms, self.mirror, self.unit = terms, terms.mirrored(), unit
        self.at_top, self.at_bottom = (-np.expm1(side.log_finite) for side in (self.terms, self.mirror))
        self.finite = np.exp(self.terms.log_finite + self.mirror.log_finite)
        self.capped: dict[tuple[int, float], Ladder] = {}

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
        # A ladder of much smaller tilts sees much less detail, so it serves only far out.
        if second.theta < first.theta / 5:
            return (second.log_bound(0.0) + 7) / second.theta
        if first.theta < second.theta / 5:
            return -(first.log_bound(0.0) + 7) / first.theta
        return (second.log_bound(0.0) - first.log_bound(0.0)) / (first.theta + second.theta)

    def slack(self, t: Any) -> Any:
        unit = self.unit or (self.terms.spread / 100 if self.finite else 0.0)
        return TIE * (unit + np.where(np.isfinite(t), abs(t), 0.0))

    def long_tail(self, side: int, t: Any, slack: Any, ties: float) -> tuple[Any, Any]:
        """A tail too long to tilt, and its error. A term far enough past the threshold is taken to carry the sum."""
        terms, other = (self.mirror, self.terms)[side], (self.terms, self.mirror)[side]
        tail, error = np.zeros(len(t)), np.ones(len(t))
        if (self.ladders[side].tilts and self.ladders[side].first.theta * terms.spread > 0.2) or not isinstance(
            terms, Terms
        ):
            return tail, error
        least = 32 if self.ladders[1 - side].tilts else 512
        distance = np.maximum(1.5 * (t - (2 * side - 1) * self.centre()) / terms.spread, 0) + least
        reaches = terms.spread * 2 ** np.ceil(np.log2(np.minimum(distance, 1e200)) - 0.1)
        for reach in np.unique(reaches):
            if (side, reach) not in self.capped:
                self.capped[side, reach] = Ladder(terms.capped(reach))
            ladder, rows = self.capped[side, reach], reaches == reach
            carried = -self.finite * np.expm1(ladder.terms.log_finite - terms.log_finite)
            tail[rows], error[rows] = ladder.tail(t[rows], slack[rows], ties)
            tail[rows] += carried
            error[rows] -= carried * np.expm1(other.capped(reach / 2).log_finite - other.log_finite)
        return tail, error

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

        def improve(side: int, wanted: Any, find: Callable[..., Any]) -> None:
            if len(rows := np.flatnonzero(wanted)):
                tail, doubt = find(t[rows] * (2 * side - 1), slack[rows], ties if side else 1 - ties)
                better = doubt < error[rows]
                rows, tail = rows[better], np.minimum(tail[better], self.finite)
                (above if side else below)[rows], (below if side else above)[rows] = tail, self.finite - tail
                error[rows] = doubt[better]

        def doubtful(tail: Any) -> Any:
            return (error > 1e-6) | ((error > 1e-7 * tail) & (tail < 1e-4))

        improve(1, inner & upper, self.ladders[1].tail)
        improve(0, inner & ~upper, self.ladders[0].tail)
        improve(1, ~upper & doubtful(above), self.ladders[1].tail)
        improve(0, upper & doubtful(below), self.ladders[0].tail)
        improve(1, doubtful(above) & (t >= self.centre()), partial(self.long_tail, 1))
        improve(0, doubtful(below) & (t < self.centre()), partial(self.long_tail, 0))
        return below, above, error

    @np.errstate(all="ignore")
    def tails(self, t: Any, ties: float = 1.0) -> tuple[Any, Any]:
        shape, t = np.shape(t), np.ravel(t).astype(float)
        below, above, error = self.finite_tails(t, ties)
        if error.max(initial=0) > 2e-3:
            raise ArithmeticError("the law of the sum cannot be found accurately")
        top, bottom = np.where(t == np.inf, ties, 1.0), np.where(t == -np.inf, ties, 0.0)
        below += (1 - top) * self.at_top + (1 - bottom) * self.at_bottom
        above += top * self.at_top + bottom * self.at_bottom
        return np.where(np.isnan(t), np.nan, below).reshape(shape), np.where(np.isnan(t), np.nan, above).reshape(shape)

    @np.errstate(all="ignore")
    def doubt(self, t: Any) -> Any:
        """The absolute error of the tails at t. A far tail of the sum draws on the far tails of its terms."""
        below, above, error = self.finite_tails(np.ravel(t).astype(float), 1.0)
        size, inherited = np.minimum(below + self.at_bottom, above + self.at_top), self.terms.error
        for term in self.terms.terms if isinstance(self.terms, Terms) else ():
            inherited = np.maximum(inherited, term.law.error_down_to(size))
        return (error + inherited * size).reshape(np.shape(t))

    def error_down_to(self, tail: Any) -> Any:
        return self.error

    def centre(self) -> float:
        """A point in the bulk of the finite values."""
        sides = [(ladder.first, sign) for ladder, sign in zip(self.ladders, (-1, 1), strict=True) if ladder.tilts]
        if not sides:
            return self.terms.middle
        tilt, sign = max(sides, key=lambda side: side[0].theta)
        # For a normal law this is the mean, which for one with a long tail would be far from the bulk.
        return sign * (tilt.origin + 2 * (tilt.log_scale - np.log(self.finite)) / tilt.theta - tilt.mean)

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
    terms, unit = Terms([Term(*law) for law in laws]), unit * (1 + sum(count for _, count in laws) / 1000)
    atoms = [(*term.finite_atoms(), term.copies) for term in terms.terms]
    ways = sum(
        math.lgamma(len(values) + count) - math.lgamma(len(values) or 1) - math.lgamma(count + 1)
        for values, _, count in atoms
    )
    spread = [law.least <= law.greatest for law, _ in laws]
    if not all(continuous or len(values) for continuous, (values, *_) in zip(spread, atoms, strict=True)):
        values = masses = np.empty(0)  # One term is always infinite.
    elif ways > 10 or any(spread):
        return SumLaw(terms, unit)
    else:
        values, masses = enumerated_sum(atoms, 1e-300)
    infinite = -np.expm1([terms.mirrored().log_finite, terms.log_finite])
    return Atoms(np.append(values, [-np.inf, np.inf]), np.append(masses, infinite), unit, terms.error)


def summed_ratio(route: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The route for laws with independent factors, given the route for one pair of factors."""

    def over_factors(null: Any, alternative: Any) -> Any:
        pairs = list(zip(null.factors(), alternative.factors(), strict=True))
        if len(pairs) > MOST_TERMS:
            raise ArithmeticError(f"more than {MOST_TERMS} samples or components have laws of their own")
        laws = [(route(first, second), count) for (first, count), (second, _) in pairs]
        return [summed([(both[which], count) for both, count in laws]) for which in (0, 1)]

    return over_factors
