"""Logistic regression, and polynomials that are orthonormal on given points."""

from collections.abc import Callable

import numpy as np

BLOCK_ROWS = 1 << 14


class NoWeights(ValueError):
    """No finite weights are the likeliest, or many are."""


def regress(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Unpenalised logistic regression on rows of term values, by Newton's method. The intercept comes first."""
    if not np.isfinite(values).all():
        raise NoWeights("a term is infinite in some rows")
    centre, spread = values.mean(axis=1), values.std(axis=1)
    if not (len(spread) and spread.all()):
        raise NoWeights("a term is the same in every row")
    standard = (values - centre[:, None]) / spread[:, None]
    sizes, axes = np.linalg.eigh(standard @ standard.T / len(y))
    if sizes[0] < 1e-13:
        raise NoWeights("one term follows from the others")
    whitening = (axes / np.sqrt(sizes)).T
    weights = _newton(np.vstack([np.ones(len(y)), whitening @ standard]), y)
    slopes = weights[:, 1:] @ whitening / spread
    return np.column_stack([weights[:, 0] - slopes @ centre, slopes])


def _newton(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    weights = np.zeros((y.max(), len(design)))
    loss, gradient, hessian = _expansion(weights, design, y)
    for _ in range(200):
        move = np.linalg.lstsq(hessian, gradient.ravel(), rcond=1e-15)[0].reshape(weights.shape)
        if np.vdot(move, gradient) < 1e-7:
            # Near a finite optimum the steps vanish with the gain. Where classes separate, they stay of order one.
            if np.abs(move @ design).max() > 0.3:
                break
            return weights + move
        while (trial := _expansion(weights + move, design, y))[0] > loss * (1 + 1e-12):
            move /= 2
        weights, (loss, gradient, hessian) = weights + move, trial
    raise NoWeights("the classes are separable, or some are, so the likeliest weights are infinite")


def _expansion(weights: np.ndarray, design: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Minus the log-likelihood of the labels, minus its gradient, and its Hessian."""
    others, size = weights.shape
    loss, gradient, hessian = 0.0, np.zeros_like(weights), np.zeros((others, size, others, size))
    for start in range(0, len(y), BLOCK_ROWS):
        block, labels = design[:, start : start + BLOCK_ROWS], y[start : start + BLOCK_ROWS]
        scores = np.vstack([np.zeros(len(labels)), weights @ block])
        scores -= scores.max(axis=0)
        chances = np.exp(scores)
        total = chances.sum(axis=0)
        chances = chances[1:] / total
        loss += (np.log(total) - scores[labels, np.arange(len(labels))]).sum()
        gradient += ((labels == np.arange(1, others + 1)[:, None]) - chances) @ block.T
        for i in range(others):
            for j in range(i + 1):
                hessian[i, :, j] += (block * (chances[i] * ((i == j) - chances[j]))) @ block.T
                hessian[j, :, i] = hessian[i, :, j]
    return loss, gradient, hessian.reshape(others * size, -1)


def orthonormal_powers(points: np.ndarray, x: np.ndarray, degree: float) -> tuple[np.ndarray, np.ndarray]:
    """Polynomials up to the degree, orthonormal on the points: their values there, and at x, along the last axis.

    Each is x times the one before, less its parts along the earlier ones. Plain powers would lose every digit.
    """
    if degree != int(degree) or not 0 <= degree < len(np.unique(points)):
        raise ValueError("degree must be a whole number below the number of distinct design points")
    both = np.concatenate([points, np.ravel(x)]) - points.mean()
    basis = np.full((int(degree) + 1, len(both)), len(points) ** -0.5)
    inside = slice(len(points))
    for j in range(1, len(basis)):
        following = both * basis[j - 1]
        for _ in range(2):
            following -= basis[:j, inside] @ following[inside] @ basis[:j]
        basis[j] = following / np.linalg.norm(following[inside])
    return basis[:, inside].T, basis[:, len(points) :].T.reshape(*np.shape(x), len(basis))


def mean_over(function: Callable[[np.ndarray], np.ndarray], lo: float, hi: float, floor: float = 0.0) -> float:
    """The mean of a function on an interval, by Gauss-Legendre panels that are split until they agree.

    The error is about 1e-13 of the mean, or of `floor` if that is more.
    """
    nodes, weights = np.polynomial.legendre.leggauss(32)
    starts, width, total, coarse = np.array([lo]), hi - lo, 0.0, np.array([np.inf])
    while len(starts):
        width /= 2
        starts = np.add.outer(starts, [0, width])
        fine = function(starts[..., None] + width * (nodes + 1) / 2) @ weights * width / 2
        if not np.isfinite(fine).all():
            raise ValueError("the function must be finite from a to b")
        rough = abs(fine.sum(axis=1) - coarse) > 1e-13 * max(abs(total + fine.sum()), floor * (hi - lo))
        rough &= rough.sum() < 256 and width > 1e-14 * (hi - lo)  # Past these, only rounding is left to chase.
        total += fine[~rough].sum()
        starts, coarse = starts[rough].ravel(), fine[rough].ravel()
    return float(total / (hi - lo))
