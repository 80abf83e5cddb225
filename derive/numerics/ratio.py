"""The likelihood-ratio test of two numeric laws, from the law of the log-likelihood ratio L under each."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from derive.numerics.levels import level_points
from derive.numerics.polynomials import divided


class Ratio:
    """`route(null, alternative)` finds the two laws of L. Nothing is computed until it is needed."""

    def __init__(self, hypotheses: Sequence[Any], route: Callable[[Any, Any], Any]) -> None:
        self.hypotheses, self.route = hypotheses, route

    @cached_property
    @np.errstate(all="ignore")
    def laws(self) -> Any:
        return self.route(*self.hypotheses)

    @np.errstate(all="ignore")
    def llr(self, x: Any) -> Any:
        null, alternative = self.hypotheses
        return alternative.log_density(x) - null.log_density(x)

    def split(self, hypothesis: int, gamma: Any) -> tuple[Any, Any]:
        """P(L < gamma) and P(L >= gamma). The greater is taken from the smaller, which has more digits."""
        below, above = self.laws[hypothesis].tails(gamma)
        return np.where(below <= above, below, 1 - above), np.where(below <= above, 1 - below, above)

    def pfa(self, gamma: Any) -> Any:
        return self.split(0, gamma)[1]

    def pd(self, gamma: Any) -> Any:
        return self.split(1, gamma)[1]

    def pmiss(self, gamma: Any) -> Any:
        return self.split(1, gamma)[0]

    def pfa_error(self, gamma: Any) -> Any:
        return self._doubt(0, gamma)

    def pd_error(self, gamma: Any) -> Any:
        return self._doubt(1, gamma)

    def _doubt(self, hypothesis: int, gamma: Any) -> Any:
        return np.maximum(self.laws[hypothesis].doubt(gamma), self.error() * np.minimum(*self.split(hypothesis, gamma)))

    def tie(self, gamma: Any) -> tuple[Any, ...]:
        """P(L = gamma) under each hypothesis."""
        sides = [(law.tails(gamma), law.tails(gamma, ties=0.0)) for law in self.laws]
        return tuple(np.where(wide[1] < 0.5, wide[1] - strict[1], strict[0] - wide[0]) for wide, strict in sides)

    def _level_points(self, level: Any, precision: float) -> tuple[Any, Any]:
        low, high = level_points(self.laws[0], level, precision)
        # H0 may give no finite ratio that a float can tell, and H1 still many. Those are all far above 0.
        return low, np.where((low == -np.inf) & (high == np.inf), 0.0, high)

    @np.errstate(all="ignore")
    def threshold_for(self, pfa: Any) -> Any:
        """The gamma of the most powerful test, without randomising, whose false-alarm rate is within `pfa`."""
        null, level = self.laws[0], np.ravel(pfa).astype(float)
        valid = (level >= 0) & (level <= 1)
        gamma = self._level_points(np.where(valid & (level > 0), level, 0.5), 1e-12)[1]
        # Of the thresholds that give one test, the greatest is clear of ties with what it rejects.
        atom = null.next_atom(gamma)
        if np.isinf(atom).any():  # An outcome that is too rare under H0 to be listed may still be likely under H1.
            atom = np.where(np.isinf(atom), self.laws[1].next_atom(gamma), atom)
        same = (null.tails(atom)[1] >= null.tails(gamma)[1] * (1 - 1e-13)) & (gamma > -np.inf)
        gamma = np.where(level == 0, np.inf, np.where(level == 1, -np.inf, np.where(same, atom, gamma)))
        return np.where(valid, gamma, np.nan).reshape(np.shape(pfa))

    @np.errstate(all="ignore")
    def roc(self, pfa: Any) -> Any:
        """The best P_D at each false-alarm rate. The curve's slope at the test `gamma` is exp(gamma), on ties too."""
        level = np.ravel(pfa).astype(float)
        inner = (level > 0) & (level < 1)
        power = np.where(level == 0, self.pd(np.inf), np.where(level == 1, 1.0, np.nan))
        low, high = self._level_points(level[inner], 1e-8)
        slope = np.exp(np.minimum(low, 700))
        power[inner] = np.clip(self.pd(high) + slope * (level[inner] - self.pfa(high)), level[inner], 1)
        return power.reshape(np.shape(pfa))

    @cached_property
    @np.errstate(all="ignore")
    def area(self) -> float:
        """Trapezia under the ROC, split until the triangles that its tangents leave above them are negligible."""
        gamma = np.array([-np.inf, 0.0, np.inf])
        size, power = self.pfa(gamma), self.pd(gamma)
        for _ in range(60):
            lo, hi, width, rise = gamma[:-1], gamma[1:], -np.diff(size), -np.diff(power)
            triangles = (
                (rise - np.exp(lo) * width).clip(0) * (width - rise * np.exp(-hi)).clip(0) / -np.expm1(lo - hi) / 2
            )
            triangles = np.fmin(triangles, abs(width * rise) * np.minimum((hi - lo) / 8, 0.5))
            rough = triangles > 1e-10
            if not rough.any():
                break
            lo, hi, parts = lo[rough], hi[rough], np.minimum(2 + np.cbrt(triangles[rough] / 1e-10), 8).astype(int)
            atom = self.laws[0].next_atom(np.maximum(lo, -700))
            atom = atom[atom < hi]
            lo, hi = np.where(lo > -np.inf, lo, 1.5 * hi - 1), np.where(hi < np.inf, hi, 1.5 * lo + 1)
            new = np.setdiff1d(
                np.concatenate([*divided(lo, hi, parts)[1:], atom, atom + 2 * self.laws[0].slack(atom)]), gamma
            )
            order = np.argsort(np.append(gamma, new))
            gamma, size, power = (
                np.append(*both)[order] for both in ((gamma, new), (size, self.pfa(new)), (power, self.pd(new)))
            )
        # A short arc, like a parabola, fills two thirds of its triangle.
        area = -np.diff(size) @ (power[1:] + power[:-1]) / 2 + size[-1] * power[-1] + triangles.sum() * 2 / 3
        return float(np.clip(area, 0.5, 1))

    def auc(self) -> float:
        return self.area

    @np.errstate(all="ignore")
    def error(self) -> float:
        """An estimate of the relative error of the probabilities, short of the far tails."""
        return max(*(float(law.error) for law in self.laws), 1e-10)
