"""Bounds on the ROC from a few of its points. The curve is concave, and its slope at the test `gamma` is exp(gamma)."""

from functools import cached_property
from typing import Any

import numpy as np

from derive.verification.references import Reference, Simulation

UNDERFLOW = 400.0
"""Past this, an infinite log ratio may only mean that a density underflowed."""


def slack_of(reference: Reference, gammas: Any) -> Any:
    """How far rounding may move a threshold on the log ratio."""
    return 4 * reference.typical.noise.max(initial=0) + 1e-11 * (1 + np.abs(gammas))


def rates_at(reference: Reference, gammas: Any) -> tuple[Any, Any]:
    """The least and the greatest that P(L >= gamma) can be, with a row for each hypothesis."""
    if (key := gammas.tobytes()) not in reference.tails:
        slack = slack_of(reference, gammas)
        reference.tails[key] = reference.above(lambda points: points.ratio, gammas - slack, gammas + slack)
    return reference.tails[key]


class Curve:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference

    @cached_property
    def _tests(self) -> tuple[Any, Any, Any]:
        """Thresholds that are spread evenly over both laws, from the greatest down, and the bounds on their rates."""
        ratios = self._reference.typical.ratio
        marks = np.unique(np.clip(np.append(ratios[~np.isnan(ratios)], [-6, 0, 6]), -40, 40))
        gammas = np.interp(np.linspace(len(marks) - 1, 0, 3 * len(marks) - 2), np.arange(len(marks)), marks) - 1e-7
        return gammas, *rates_at(self._reference, gammas)

    def power(self, levels: Any) -> tuple[Any, Any]:
        """The least and the greatest P_D that the best test can have at each false-alarm rate."""
        gammas, low, high = self._tests
        least = np.interp(levels, np.r_[0, np.maximum.accumulate(high[0]), 1], np.r_[0, low[1], 1])
        tangents = high[1] + np.exp(gammas) * (np.asarray(levels)[..., None] - low[0])
        return least, np.minimum(tangents.min(axis=-1), 1)

    def area(self) -> tuple[float, float]:
        if isinstance(self._reference, Simulation):
            return self._ranked(self._reference)
        levels = np.union1d(np.linspace(0, 1, 1025), self._tests[2][0])
        least = self.power(levels)[0]
        # The trapezium rule falls short of a concave curve, and the midpoint rule overshoots it.
        greatest = self.power((levels[1:] + levels[:-1]) / 2)[1]
        return float(np.diff(levels) @ (least[1:] + least[:-1]) / 2), float(np.diff(levels) @ greatest)

    @staticmethod
    def _ranked(reference: Simulation) -> tuple[float, float]:
        """From the share of pairs of draws that the ratio ranks rightly. Its tails are no wider than a binomial's."""
        null, alternative = reference.points.ratio.reshape(2, -1)
        unknown = np.isnan(null).mean() + np.isnan(alternative).mean() + reference.missing.sum()
        # Rounding breaks the ties of a flat ratio, and not evenly.
        null, slack = np.sort(null), 1e-9 + 2 * sum(law.blur for law in reference.laws)
        sides = [
            np.searchsorted(null, alternative - slack, "left"),
            np.searchsorted(null, alternative + slack, "right"),
        ]
        share = np.mean(sides) / len(null)
        # Draws that both overflowed to one infinity may not truly tie.
        unknown += sum((null == end).mean() * (alternative == end).mean() for end in (-np.inf, np.inf))
        error = np.sqrt(reference.surprise / len(null) / 2) + unknown + slack
        return float(share - error), float(share + error)
