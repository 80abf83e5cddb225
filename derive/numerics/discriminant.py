"""Gaussian vectors of any dimension, and the test between two that share a covariance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.gaussians import Gaussian, GaussianSamples


def common_size(**arrays: Any) -> int:
    """The dimension that every axis of every array has."""
    sizes = {size for array in arrays.values() for size in np.shape(array)}
    if len(sizes) != 1 or 0 in sizes:
        shapes = ", ".join(f"{name} is {np.shape(array)}" for name, array in arrays.items())
        raise ValueError(f"the vectors and matrices must have one dimension, but {shapes}")
    return sizes.pop()


class CheckedGaussian(Gaussian):
    """One whose covariance and data come from a caller."""

    def __init__(self, mean: Any, covariance: Any) -> None:
        super().__init__(mean, covariance)
        if self.covariance.shape != self.mean.shape * 2:
            raise ValueError("a mean must be a vector, and a covariance a square matrix")
        spreads = np.sqrt(abs(self.covariance.diagonal()))
        if not np.all(abs(self.covariance - self.covariance.T) <= 1e-12 * np.outer(spreads, spreads)):
            raise ValueError("a covariance must be symmetric")
        self.root = np.linalg.cholesky(self.covariance)

    def to_vector(self, x: Any) -> Any:
        if np.shape(x)[-1:] != self.mean.shape:
            raise ValueError(f"x must have {len(self.mean)} components")
        return np.asarray(x, float)


class CheckedSamples(GaussianSamples):
    """Independent samples of a `CheckedGaussian`."""

    def __init__(self, law: Gaussian, count: float) -> None:
        super().__init__(lambda: law, count, axes=1)

    def log_density(self, x: Any) -> Any:
        if np.shape(x)[-2:-1] != (self.count,):
            raise ValueError(f"x must have {self.count} samples")
        return super().log_density(x)


class LinearTest:
    """T = w'x, summed over any samples, is normal with one spread under both hypotheses, and L = T - offset."""

    def __init__(self, laws: Sequence[Any]) -> None:
        self.count = getattr(laws[0], "count", None)
        self.null, alternative = (getattr(law, "batch", law) for law in laws)
        step = self.null.whitening @ (alternative.mean - self.null.mean)
        if not step.any():
            raise ValueError("the means must differ")
        self.weights, self.distance = self.null.whitening.T @ step, np.linalg.norm(step)
        self.spread = self.distance * np.sqrt(self.count or 1)
        self.start = self.weights @ self.null.mean * (self.count or 1)
        self.offset = self.start + self.spread**2 / 2

    def _summed(self, x: Any, origin: Any) -> Any:
        if self.count and np.shape(x)[-2:-1] != (self.count,):
            raise ValueError(f"x must have {self.count} samples")
        terms = (self.null.to_vector(x) - origin) @ self.weights
        return terms.sum(-1) if self.count else terms

    def statistic(self, x: Any) -> Any:
        return self._summed(x, 0.0)

    def llr(self, x: Any) -> Any:
        return self._summed(x, self.null.mean) - self.spread**2 / 2

    def llr_of_statistic(self, t: Any) -> Any:
        return t - self.offset

    def threshold(self, gamma: Any) -> Any:
        return gamma + self.offset

    def threshold_for(self, pfa: Any) -> Any:
        return self.start - self.spread * special.ndtri(pfa)

    def pfa(self, t: Any) -> Any:
        return special.ndtr((self.start - t) / self.spread)

    def pd(self, t: Any) -> Any:
        return special.ndtr((self.start - t) / self.spread + self.spread)

    def pmiss(self, t: Any) -> Any:
        return special.ndtr((t - self.start) / self.spread - self.spread)

    def roc(self, pfa: Any) -> Any:
        return special.ndtr(special.ndtri(pfa) + self.spread)

    def auc(self) -> Any:
        return special.ndtr(self.spread / np.sqrt(2))

    def error(self) -> float:
        return 0.0
