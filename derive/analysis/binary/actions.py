"""Rules of least risk for any cost table: several thresholds on L, or none."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from derive.analysis.binary.envelope import Envelope
from derive.analysis.binary.operating import Operating, Point
from derive.model.costs import Costs
from derive.numerics.crossing import crossing


class Ladder(NamedTuple):
    """A rule that climbs through the envelope's actions as L passes each of `gammas`."""

    gammas: Sequence[float]
    thresholds: Sequence[float]
    confusion: Any
    """The probability of each action (row) under each hypothesis (column)."""

    def risks(self, costs: Costs) -> Any:
        """The risk under each hypothesis."""
        return (np.array(costs, float) * self.confusion).sum(axis=0)

    @property
    def point(self) -> Point:
        """The chances of deciding H1 under each hypothesis, and H0 under H1."""
        return Point(math.nan, float(self.confusion[1, 0]), float(self.confusion[1, 1]), float(self.confusion[0, 1]))


def ladder(test: Operating, costs: Costs, found: Envelope, against: float) -> Ladder:
    """The rule of least risk when the prior odds against H1 are exp(`against`)."""
    gammas = [math.log(odds) + against for odds in found.odds]
    # Between two actions a tie goes to H1, and among more to the first in the table.
    rises = [(upper == 1) if len(costs) == 2 else (upper < lower) for lower, upper in pairwise(found.actions)]
    points = [
        test.at_gamma(gamma) if up or math.isinf(gamma) else test.past_gamma(gamma)
        for gamma, up in zip(gammas, rises, strict=True)
    ]
    confusion = np.zeros((len(costs), 2))
    steps = pairwise([Point(0, 1, 1, 0), *points, Point(0, 0, 0, 1)])
    for action, (low, high) in zip(found.actions, steps, strict=True):
        confusion[action] = low.pfa - high.pfa, low.pd - high.pd if low.pd < 0.5 else high.pmiss - low.pmiss
    return Ladder(gammas, [test.call("threshold", gamma) for gamma in gammas], confusion.clip(0, 1))


def least_favourable(test: Operating, costs: Costs, found: Envelope) -> tuple[float, Ladder]:
    """The prior of H1 whose least risk is greatest, and a rule for it with no greater risk under either hypothesis."""

    def excess(against: float) -> float:
        under0, under1 = ladder(test, costs, found, against).risks(costs)
        return float(under1 - under0)

    if not found.odds:
        return float(excess(0) > 0), ladder(test, costs, found, 0)
    reach = 700.0
    slack = max(test.error, 1e-14) * float(np.ptp(ladder(test, costs, found, 0).risks(costs)))
    below, above = (min(float(end), reach) for end in crossing(excess, 0, -reach, reach, slack=slack))
    low, high = ladder(test, costs, found, below), ladder(test, costs, found, above)
    short, over = excess(below), excess(above)
    share = over / (over - short) if short < 0 < over else 0.0
    prior = 0.0 if above == reach else 1.0 if below == -reach else 1 / (1 + math.exp(below))
    return prior, low._replace(confusion=high.confusion + share * (low.confusion - high.confusion))
