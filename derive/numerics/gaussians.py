"""Gaussian laws, and their log-likelihood ratio as a sum of quadratics in independent standard normals."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.atoms import Atoms
from derive.numerics.products import Samples
from derive.numerics.sums import SumLaw
from derive.numerics.tilting import Tilt

MOST_QUADRATICS = 20000


class Gaussian:
    """A Gaussian vector; or several, along the first axis of the mean and the covariance."""

    discrete = False

    def __init__(self, mean: Any, covariance: Any) -> None:
        self.mean, self.covariance = np.asarray(mean, float), np.asarray(covariance, float)

    @cached_property
    def root(self) -> Any:
        """The lower triangular square root of the covariance."""
        return np.linalg.cholesky(self.covariance)

    @cached_property
    def whitening(self) -> Any:
        return np.linalg.inv(self.root)

    @cached_property
    def log_peak(self) -> Any:
        return -np.log(np.sqrt(2 * np.pi) * np.diagonal(self.root, 0, -2, -1)).sum(-1)

    def to_vector(self, x: Any) -> Any:
        return np.asarray(x, float)

    def from_vector(self, vector: Any) -> Any:
        return vector

    def log_density(self, x: Any) -> Any:
        offset = self.to_vector(x) - self.mean
        z = offset @ self.whitening.T if self.root.ndim == 2 else np.einsum("...ij,...j", self.whitening, offset)
        return self.log_peak - np.einsum("...i,...i", z, z) / 2

    def sample(self, rng: Any, count: int) -> Any:
        return self.from_vector(self.mean + rng.standard_normal((count, len(self.mean))) @ self.root.T)


class RealGaussian(Gaussian):
    """One real number, which has no axis of its own."""

    def __init__(self, mean: Any, variance: Any) -> None:
        super().__init__(np.asarray(mean)[..., None], np.asarray(variance)[..., None, None])

    def to_vector(self, x: Any) -> Any:
        return np.asarray(x, float)[..., None]

    def from_vector(self, vector: Any) -> Any:
        return vector[..., 0]


class ComplexGaussian(Gaussian):
    """A circular complex number, with its total variance."""

    def __init__(self, mean: Any, variance: Any) -> None:
        super().__init__(self.to_vector(mean), np.asarray(variance)[..., None, None] * np.eye(2) / 2)

    def to_vector(self, x: Any) -> Any:
        return np.stack([np.real(x), np.imag(x)], -1)

    def from_vector(self, vector: Any) -> Any:
        return vector[..., 0] + 1j * vector[..., 1]


def stacked(entries: Sequence[Any], axis: int = -1) -> Any:
    """Numbers, some of which may be arrays over the samples, as one array."""
    return np.stack(np.broadcast_arrays(*entries), axis)


class GaussianSamples(Samples):
    """Gaussian samples, whose laws are computed all at once."""

    def __init__(self, law_at: Callable[..., Any], count: float, columns: Sequence[Any] = (), axes: int = 0) -> None:
        super().__init__(law_at, count, columns, axes)
        self.batch = law_at(*self.columns)

    def log_density(self, x: Any) -> Any:
        return self.batch.log_density(x).sum(-1)


class Quadratics:
    """The sum of `constant` and, for each j, of `square[j]` * z^2 + b * z over `copies[j]` standard normals z.

    The squares of those b add up to `linear[j]`. It serves a `SumLaw` as `Terms` does.
    """

    error, log_finite = 1e-12, 0.0

    def __init__(self, square: Any, linear: Any, copies: Any, constant: float) -> None:
        self.square, self.linear, self.copies, self.constant = square, linear, copies, constant
        self.spread = float(np.sqrt(2 * copies @ square**2 + linear.sum()))
        self.middle = float(constant + copies @ square)
        bounded = (square < 0) | ((square == 0) & (linear == 0))
        self.top = constant - (linear / np.where(square < 0, 4 * square, 1)).sum() if bounded.all() else np.inf
        self.most_frequencies = 4096 if len(square) <= 256 else 1024

    def mirrored(self) -> "Quadratics":
        return Quadratics(-self.square, self.linear, self.copies, -self.constant)

    def tilt(self, theta: float) -> Tilt:
        """The origin is the tilted mean."""
        shrink = 1 - 2 * self.square * theta
        if not (shrink > 0).all():
            return Tilt(theta, 0.0, np.inf, np.inf, np.inf)
        square, pull = self.square / shrink, self.linear / shrink**2
        mean = self.constant + self.copies @ square + theta * pull @ (1 + shrink) / 2
        log_scale = -self.copies @ (np.log1p(-2 * self.square * theta) / 2 + theta * square) - theta**2 * pull.sum() / 2
        return Tilt(theta, mean, log_scale, 0.0, 2 * self.copies @ square**2 + (pull / shrink).sum())

    def spectrum(self, theta: float, period: float, count: int) -> Any:
        shrink, omega = 1 - 2 * self.square * theta, 2 * np.pi / period * np.arange(count)
        exponent = np.zeros(count, complex)
        for block in np.array_split(np.arange(len(shrink)), 1 + len(shrink) * count // 2**18):
            u = (2 * self.square / shrink)[block, None] * omega
            exponent += self.copies[block] @ (0.5j * (np.arctan(u) - u) - np.log1p(u * u) / 4)
            exponent -= omega**2 / 2 * ((self.linear / shrink**3)[block] @ ((1 + 1j * u) / (1 + u * u)))
        return np.exp(exponent)

    def atoms(self, theta: float, start: float, length: float) -> tuple[Any, Any, bool]:
        return np.empty(0), np.empty(0), False

    def directly(self, tilt: Tilt, t: Any, ties: float, error: Any) -> tuple[Any, Any]:
        """The tail and its error, along a path that leans to whichever side makes the transform die away."""
        if len(t) > 512:
            halves = [self.directly(tilt, half, ties, error) for half in np.array_split(t, 2)]
            first, second = map(np.concatenate, zip(*halves, strict=True))
            return first, second
        shrink, step = 1 - 2 * self.square * tilt.theta, 0.1
        tail, doubt = np.zeros(len(t)), np.full(len(t), np.inf)
        for angle in (0.32 * np.pi, 0.68 * np.pi):
            z = np.exp(np.arange(-34, 40, step) + 1j * angle) / (1 / tilt.theta + np.sqrt(tilt.variance))
            u = (2 * self.square / shrink)[:, None] * z
            exponent = (
                z**2 / 2 * ((self.linear / shrink**3) @ (1 / (1 - u))) - self.copies @ (special.log1p(-u) + u) / 2
            )
            exponent = exponent + np.log(z / (tilt.theta + z)) - np.outer(t - tilt.origin, z)
            # Once the integrand has died away, what follows is rounding.
            alive = np.logical_and.accumulate((exponent.real > -37) | (abs(z) < tilt.theta), axis=1)
            heights = np.exp(exponent, where=alive, out=np.zeros_like(exponent)) * step / np.pi
            found = heights.sum(1).imag
            missed = abs(found - 2 * heights[:, ::2].sum(1).imag) + 1e-15 * abs(heights).sum(1) + abs(heights[:, -1])
            tail, doubt = np.where(missed < doubt, found, tail), np.fmin(missed, doubt)
        scale = np.exp(tilt.log_bound(t))
        return scale * tail, scale * doubt


def gaussian_terms(true: Gaussian, other: Gaussian, count: int) -> Quadratics:
    """The log ratio of the true density to the other, under the true law, for `count` samples in all."""
    # In coordinates where the true law is standard, the other's precision is turned to be diagonal.
    _, stretch, turn = np.linalg.svd(other.whitening @ true.root)
    offset = np.einsum("...ij,...j", turn @ true.whitening, true.mean - other.mean)
    stretch = np.broadcast_to(np.where(abs(stretch - 1) < 1e-13, 1.0, stretch), offset.shape).ravel()
    copies = count * offset.shape[-1] // offset.size
    constant = copies * ((stretch * offset.ravel()) ** 2 / 2 - np.log(stretch)).sum()
    _, first, group = np.unique(np.round(np.log(stretch), 13), return_index=True, return_inverse=True)
    if len(first) > MOST_QUADRATICS:
        raise ArithmeticError(f"more than {MOST_QUADRATICS} samples have variances of their own")
    linear = copies * np.bincount(group, (stretch**2 * offset.ravel()) ** 2)
    linear = np.where((stretch[first] == 1) & (linear < 1e-26 * linear.sum()), 0.0, linear)
    return Quadratics((stretch[first] - 1) * (stretch[first] + 1) / 2, linear, copies * np.bincount(group), constant)


def gaussian_ratio(null: Any, alternative: Any) -> list[Any]:
    """The law of the log-likelihood ratio under each hypothesis, for one Gaussian observation or for samples."""
    count = 1
    if isinstance(null, GaussianSamples):
        null, alternative, count = null.batch, alternative.batch, null.count
    sums = gaussian_terms(null, alternative, count).mirrored(), gaussian_terms(alternative, null, count)
    return [SumLaw(terms, 0.0) if terms.spread else Atoms(np.zeros(1), np.ones(1)) for terms in sums]
