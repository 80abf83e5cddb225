"""The law of a value, such as the log-likelihood ratio, that may be infinite and may tie with a threshold."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from derive.numerics.ties import TIE


def merged(values: Any, masses: Any, slack: Any) -> tuple[Any, Any]:
    """Rising values and their masses, those within `slack(values)` of a neighbour being one with the heaviest."""
    order = np.argsort(values, kind="stable")
    values, masses = values[order], masses[order]
    fresh = np.ones(len(values), bool)
    fresh[1:] = np.diff(values) > slack(values[1:])
    if fresh.all():
        return values, masses
    group, starts = np.cumsum(fresh) - 1, np.flatnonzero(fresh)
    heaviest, chosen = masses == np.maximum.reduceat(masses, starts)[group], values[starts]
    chosen[group[heaviest]] = values[heaviest]
    return chosen, np.add.reduceat(masses, starts)


def running_totals(masses: Any) -> tuple[Any, Any]:
    """The mass before each place, and from it on. Each is summed from its small end."""
    return np.append(0.0, np.cumsum(masses)), np.append(np.cumsum(masses[::-1])[::-1], 0.0)


class Atoms:
    """Values with masses. Subclasses add a continuous part, which runs from `least` to `greatest`.

    Values tie if they differ by under 1e-12 times (`unit` plus their size). `error` is relative.
    """

    least, greatest = np.inf, -np.inf

    def __init__(self, values: Any, masses: Any, unit: float = 1.0, error: float = 0.0) -> None:
        self.unit, self.error = unit, error
        self.values, self.masses = merged(values[masses > 0], masses[masses > 0], lambda v: self.slack(v) / 4)
        self.before, self.after = running_totals(self.masses)

    def slack(self, t: Any) -> Any:
        return TIE * (self.unit + np.where(np.isfinite(t), abs(t), 0.0))

    def continuous_tails(self, t: Any) -> tuple[Any, Any]:
        return np.zeros(len(t)), np.zeros(len(t))

    def continuous_nodes(self, tilt: float, frequency: float, window: Any = (-np.inf, np.inf)) -> tuple[Any, Any]:
        """Values in the window, and log masses, that integrate exp(z * value) for z = tilt + i * (up to frequency)."""
        return np.empty(0), np.empty(0)

    def continuous_mean(self, function: Callable[[Any], Any]) -> float:
        """The continuous part's share of the mean of a function between 0 and 1."""
        values, weights = self.continuous_nodes(0.0, 0.0)
        return float(np.exp(weights) @ function(values))

    @np.errstate(all="ignore")
    def tails(self, t: Any, ties: float = 1.0) -> tuple[Any, Any]:
        """P(value < t) and P(value >= t). Of a tie, only the share `ties` counts as above."""
        shape, t = np.shape(t), np.ravel(t).astype(float)
        first = np.searchsorted(self.values, t - self.slack(t), "left")
        last = np.searchsorted(self.values, t + self.slack(t), "right")
        below, above = self.continuous_tails(t)
        below = below + ties * self.before[first] + (1 - ties) * self.before[last]
        above = above + ties * self.after[first] + (1 - ties) * self.after[last]
        return np.where(np.isnan(t), np.nan, below).reshape(shape), np.where(np.isnan(t), np.nan, above).reshape(shape)

    def doubt(self, t: Any) -> Any:
        """The absolute error of the tails at t."""
        return self.error * np.minimum(*self.tails(t))

    def error_down_to(self, tail: Any) -> Any:
        """The relative error of any tail that is at least this large."""
        return self.error

    def next_atom(self, t: Any) -> Any:
        """The least value with mass of its own that reaches t, or infinity."""
        return np.append(self.values, np.inf)[np.searchsorted(self.values, t - self.slack(t))]

    def knots(self) -> Any:
        """Points that spread over the continuous part."""
        return np.empty(0)

    @cached_property
    def table(self) -> tuple[Any, Any]:
        finite = self.values[np.isfinite(self.values)]
        grid = np.unique(np.concatenate([finite, finite + 2 * self.slack(finite), self.knots()]))
        return grid, np.minimum.accumulate(self.tails(grid)[1])

    def upper_table(self, levels: Any) -> tuple[Any, Any]:
        """Rising finite points, between which the upper tail passes these levels, and that tail at each."""
        return self.table
