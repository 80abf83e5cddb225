"""How a rule does on rows that it was not fitted to."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from derive.fitting.data import Floats


@dataclass(frozen=True, eq=False)
class Performance:
    confusion: NDArray[np.intp]
    """`confusion[i, j]` counts the rows of class j that were decided as class i."""
    roc: tuple[Floats, Floats] | None = None
    """For two classes, P_FA and P_D at the corners of the empirical ROC."""

    @property
    def error(self) -> float:
        return float(1 - np.trace(self.confusion) / self.confusion.sum())

    @property
    def rates(self) -> Floats:
        return self.confusion / self.confusion.sum(axis=0)

    @property
    def auc(self) -> float | None:
        """Ties count half."""
        return None if self.roc is None else float(np.trapezoid(self.roc[1], self.roc[0]))


def performance(scores: Floats, y: NDArray[np.intp]) -> Performance:
    """Of deciding for the greatest score in each row, and for the later class on a tie."""
    size = scores.shape[1]
    decided = size - 1 - scores[:, ::-1].argmax(axis=1)
    confusion = np.bincount(decided * size + y, minlength=size**2).reshape(size, size)
    return Performance(confusion, _roc(scores[:, 1] - scores[:, 0], y) if size == 2 else None)


def _roc(statistic: Floats, y: NDArray[np.intp]) -> tuple[Floats, Floats]:
    _, level = np.unique(-statistic, return_inverse=True)
    reached = (np.cumsum(np.bincount(level, weights=y == index)) for index in (0, 1))
    pfa, pd = (np.r_[0.0, counts / counts[-1]] for counts in reached)
    return pfa, pd
