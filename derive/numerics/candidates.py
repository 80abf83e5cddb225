"""The law of the greatest L among a list of candidate signals, such as onsets or frequency bins, in white noise."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.crossing import crossing

POINTS = 1 << 14


def every_choice(signals: Callable[..., Any], choices: Sequence[Any]) -> Any:
    return np.array([signals(*chosen) for chosen in product(*choices)])


class Candidates:
    """Each candidate is a known signal (a vector), or a span of signals with unknown gains (a column for each).

    With one gain, `side` may confine it to one sign. Raises ArithmeticError for a set whose law is out of reach.
    """

    draws = 0

    @classmethod
    def within_reach(cls, signals: Any, side: int) -> Any:
        """`signals` has a matrix for each candidate, whose rows are its known signal and then its span."""
        try:
            return cls(signals[:, 0], signals[:, 1:].transpose(0, 2, 1), side)
        except ArithmeticError:
            return None

    def __init__(self, known: Sequence[Any], spans: Sequence[Any], side: int) -> None:
        self.side, self.gains = side, spans[0].shape[1]
        self.lengths = np.linalg.norm(known, axis=1)
        if self.gains and self.lengths.any() or not self.gains and not self.lengths.all():
            raise ArithmeticError("the candidates are of mixed kinds")
        spans = spans if self.gains else [signal[:, None] for signal in known]
        if any(np.linalg.matrix_rank(span) < span.shape[1] for span in spans):
            raise ArithmeticError("the gains of a candidate cannot be told apart")
        self.bases = [np.linalg.qr(span)[0] if self.gains > 1 else span / np.linalg.norm(span) for span in spans]
        directions = np.hstack(self.bases)
        gram = directions.T @ directions
        self.apart = np.abs(gram - np.eye(len(gram))).max() < 1e-10
        self.error = 1e-12 if self.apart else 1e-4
        if not self.apart:
            if self.gains > 1 or len(gram) > 64 or np.linalg.eigvalsh(gram)[0] < 1e-8:
                raise ArithmeticError("the candidates overlap too much")
            from scipy.stats import qmc

            self.root, self.points = np.linalg.cholesky(gram), qmc.Sobol(len(gram), rng=0).random(POINTS).T

    def chances(self, gamma: Any, mean: Any) -> tuple[Any, Any]:
        """Those that some candidate reaches gamma, and that none does, where the data have this mean."""
        logs = np.vectorize(lambda one: self._log_of_none(one, mean), otypes=[float])(gamma)
        return -np.expm1(logs)[()], np.exp(logs)[()]

    def _log_of_none(self, gamma: float, mean: Any) -> float:
        if np.isnan(gamma) or self.gains and gamma <= 0:
            return -np.inf if gamma <= 0 else np.nan
        shifts = np.array([basis.T @ mean for basis in self.bases])
        if self.gains > 1:
            energies = (shifts**2).sum(axis=1)
            below = special.chndtr(2 * gamma, self.gains, energies)
            return float(
                np.where(energies > 1e-20, np.log(below), np.log1p(-special.chdtrc(self.gains, 2 * gamma))).sum()
            )
        reach = np.sqrt(2 * gamma) if self.gains else gamma / self.lengths + self.lengths / 2
        lo = (-reach if self.gains and self.side <= 0 else -np.inf) - shifts[:, 0]
        hi = (reach if self.side >= 0 else np.inf) - shifts[:, 0]
        if self.apart:
            return float(np.log1p(-special.ndtr(lo) - special.ndtr(-hi)).sum())
        # Genz's method: each output in turn, given that those before it stay within their limits.
        noise, logs = np.zeros_like(self.points), 0.0
        for place, row in enumerate(self.root):
            centre = row[:place] @ noise[:place]
            under, over = (
                special.ndtr((lo[place] - centre) / row[place]),
                special.ndtr((centre - hi[place]) / row[place]),
            )
            logs = logs + np.log1p(-np.minimum(under + over, 1))
            noise[place] = special.ndtri((under + self.points[place] * (1 - under - over)).clip(1e-300, 1 - 1e-16))
        return float(np.log1p(np.mean(np.expm1(logs))))

    def pfa(self, gamma: Any) -> Any:
        return self.chances(gamma, np.zeros(len(self.bases[0])))[0]

    p_value = pfa

    def threshold_for(self, level: Any) -> Any:
        if not self.apart and np.any(np.less(level, 1e-4)):
            raise ArithmeticError("with candidates that overlap, so small a level cannot be set accurately")
        lo = 0.0 if self.gains else -np.inf
        return crossing(lambda gamma: -np.log(self.pfa(gamma)), -np.log(level), lo, 1e4, slack=self.error / 100)[1]
