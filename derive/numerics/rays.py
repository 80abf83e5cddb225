"""Directions and radii that cover a standard normal vector."""

import math
from typing import Any

import numpy as np

from derive.numerics.special import gamma_p, gamma_p_inverse, gamma_q, gamma_q_inverse

# The rays fall into so many sets, each a rule of its own. Their scatter estimates the error.
SETS = 8
# The probability that may lie past the last radius.
UNSEEN = 1e-28
GOLDEN = (5**0.5 - 1) / 2


def even_directions(dimension: int, count: int) -> Any:
    """Unit vectors that cover the sphere evenly, one set after another. The count is a power of 2."""
    place = np.arange(count).reshape(-1, SETS).T.ravel()
    if dimension == 1:
        return np.where(np.arange(count) % 2, 1.0, -1.0)[:, None]
    if dimension == 2:
        angle = 2 * np.pi * (place + GOLDEN) / count
        return np.column_stack([np.cos(angle), np.sin(angle)])
    if dimension == 3:
        height, turn = (2 * place + 1) / count - 1, 2 * np.pi * GOLDEN * place
        points = np.column_stack([np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height])
        # Turned off the axes, along which boundaries often lie.
        return points @ np.linalg.qr(np.cos(np.arange(9.0).reshape(3, 3) ** 2))[0]
    from scipy import special
    from scipy.stats import qmc

    sets = [special.ndtri(qmc.Sobol(dimension, rng=seed).random(count // SETS // 2) + 2.0**-31) for seed in range(SETS)]
    points = np.concatenate([half for points in sets for half in (points, -points)])
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def radial_range(dimension: int) -> tuple[float, float]:
    """Radii outside which the vector has next to no probability."""
    return np.sqrt(2 * gamma_p_inverse(dimension / 2, 1e-16)), np.sqrt(2 * gamma_q_inverse(dimension / 2, 1e-30))


def radial_density(dimension: int, radius: Any) -> Any:
    size = np.maximum(radius, 1e-300)
    height = (
        (dimension - 1) * np.log(size) - size**2 / 2 - (dimension / 2 - 1) * math.log(2) - math.lgamma(dimension / 2)
    )
    return np.exp(height) * (radius > 0)


def radial_mass(dimension: int, inner: Any, outer: Any) -> Any:
    """The probability that the radius lies between these."""
    shape, inner, outer = dimension / 2, inner**2 / 2, outer**2 / 2
    return np.where(
        inner > shape, gamma_q(shape, inner) - gamma_q(shape, outer), gamma_p(shape, outer) - gamma_p(shape, inner)
    )


def scatter(estimates: Any, dimension: int) -> Any:
    """The likely error of the mean of the sets' estimates, which run down the first axis."""
    # Sets that interleave make a rule that is better than the mean of independent ones.
    return estimates.std(0, ddof=1) / np.sqrt(SETS) * (1.5 if dimension <= 3 else 3.5)
