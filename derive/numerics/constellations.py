"""Gaussian classes with one covariance, whose confusion matrix needs no integration over rays.

That is so where the means lie in a plane, since each region is then a polygon, and where they are equally far apart.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.orthogonal import orthogonal_confusion
from derive.numerics.scalars import Continuous
from derive.numerics.sources import Classes, quadratic_forms


def beyond_ray(height: Any, start: Any) -> Any:
    """The chance that a standard normal point lies behind the part of a line from `start` on, seen from the origin.

    The line is at the distance `height`, and places on it are measured from its nearest point. `start` is at least 0.
    """
    near = special.ndtr(-height) / 2 - special.owens_t(height, np.minimum(start, 3) / height)
    nodes, weights = np.polynomial.laguerre.laggauss(32)
    squares = np.clip(start, 3, 1e3)[..., None] ** 2 + 2 * nodes
    integral = (weights / (np.sqrt(squares) * (squares + height[..., None] ** 2))).sum(-1)
    return np.where(start < 3, near, height * np.exp(-(height**2 + start**2) / 2) * integral / (2 * np.pi))


def beyond_edge(height: Any, first: Any, last: Any) -> tuple[Any, Any]:
    """The same behind the part between two places, and a bound on what cancels in it."""
    at_first, at_last = beyond_ray(height, abs(first)), beyond_ray(height, abs(last))
    across, whole = (first < 0) & (last > 0), special.ndtr(-height)
    chance = np.where(across, whole - at_first - at_last, abs(at_first - at_last))
    return chance, np.where(across, whole, at_first + at_last)


@np.errstate(all="ignore")
def polygon_chances(own: int, points: Any, log_gains: Any) -> tuple[Any, Any]:
    """Under each class, the chance of the region of the class `own`, and its error. The points are complex numbers."""
    steps = np.delete(points - points[own], own)
    normals = steps / abs(steps)
    # The region is where Re(conj(normal) (z - points[own])) <= reach, for each other class.
    reach = abs(steps) / 2 + np.delete(log_gains[own] - log_gains, own) / abs(steps)
    turns = normals.conj() * normals[:, None]
    slope, room = -turns.imag, reach - turns.real * reach[:, None]
    first = np.where(slope < -1e-13, room / slope, -np.inf).max(1)
    last = np.where(slope > 1e-13, room / slope, np.inf).min(1)
    shut = ((abs(slope) <= 1e-13) & (room < -1e-13 * abs(reach).max())).any(1)
    edges = (first < last) & ~shut
    # The slight shift keeps every mean off the lines.
    seen = (points - points[own] + 1e-13 * np.exp(1j))[:, None] * normals.conj()
    gap, along = (reach - seen.real)[:, edges], seen.imag[:, edges]
    chances, sizes = beyond_edge(np.maximum(abs(gap), 1e-300), first[edges] - along, last[edges] - along)
    chance = (reach > seen.real).all(1) - (np.sign(gap) * chances).sum(1)
    return chance.clip(0, 1), 1e-10 * sizes.sum(1)


def signal_points(laws: Sequence[Any]) -> Any:
    """The means, in as few coordinates as hold them and in which the noise is standard; None for other laws."""
    classes = Classes(laws)
    if not classes.gaussian or len(classes.parts) > len(laws):
        return None
    _, means, squares = quadratic_forms(classes.parts[0], classes.parts, classes.count)
    if squares.any():
        return None
    turn, lengths, _ = np.linalg.svd(means, full_matrices=False)
    return (turn * lengths)[:, lengths > 1e-12 * lengths.max()]


def constellation_confusion(laws: Sequence[Any], weights: Any) -> tuple[Any, Any] | None:
    """The confusion matrix and its errors, if every error under a class costs the same; otherwise None."""
    count, gains = len(laws), weights.max(0) - weights
    if len(weights) != count or not np.array_equal(gains > 0, np.eye(count)) or (points := signal_points(laws)) is None:
        return None
    distances = np.array([np.linalg.norm(points - point, axis=1) for point in points])[~np.eye(count, dtype=bool)]
    if distances.min() <= 1e-9 * distances.max():
        return None
    if points.shape[1] <= 2:
        planar = points @ np.array([1, 1j])[: points.shape[1]]
        matrix, error = np.swapaxes(
            [polygon_chances(own, planar, np.log(gains.diagonal())) for own in range(count)], 0, 1
        )
        # Where three classes tie along a whole line, it would have been counted twice.
        return (matrix, error + 1e-16 * matrix) if abs(matrix.sum(0) - 1).max() < 1e-10 else None
    if np.ptp(distances) > 1e-11 * distances.max() or np.ptp(gains.diagonal()) > 1e-14 * gains.max():
        return None
    return orthogonal_confusion([unit_normal(0.0), unit_normal(distances.mean() / np.sqrt(2))], count)


def unit_normal(mean: float) -> Continuous:
    return Continuous(lambda x, dx: -((x - mean + dx) ** 2 + np.log(2 * np.pi)) / 2, -np.inf, np.inf, [mean])
