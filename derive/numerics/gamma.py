"""The incomplete gamma functions and their inverses, for any shape. Scalars give a Python float."""

import math
from typing import Any

import numpy as np
from scipy import special
from scipy.special import cython_special

# Past this shape SciPy cuts the series of the lower incomplete gamma function short.
HUGE_SHAPE = 1e5


def plain(value: Any) -> Any:
    """An array as it is, and a NumPy scalar as a Python float."""
    return value if np.ndim(value) else float(value)


def gamma_p(shape: Any, z: Any) -> Any:
    """The regularised lower incomplete gamma function; 1 at shape 0, as a Poisson tail needs."""
    if type(z) is float and type(shape) in (float, int) and 0 < shape < HUGE_SHAPE:
        return cython_special.gammainc(shape, z)
    return gamma_tail(np.asarray(shape, float), np.asarray(z, float), False)


def gamma_q(shape: Any, z: Any) -> Any:
    """The regularised upper incomplete gamma function."""
    if type(z) is float and type(shape) in (float, int) and 0 < shape < HUGE_SHAPE:
        return cython_special.gammaincc(shape, z)
    shape, z = np.asarray(shape, float), np.asarray(z, float)
    return erlang_tail(int(shape), z) if is_erlang(shape, z) else gamma_tail(shape, z, True)


def is_erlang(shape: Any, values: Any) -> bool:
    """Whether the shape is a small whole number, and there are enough values for its polynomial to beat SciPy."""
    return values.size >= 256 and shape.ndim == 0 and 1 <= shape <= 40 and float(shape).is_integer()


def partial_exponential(terms: int, z: Any) -> Any:
    total = np.full(z.shape, 1 / math.factorial(terms - 1))
    for power in range(terms - 2, -1, -1):
        total *= z
        total += 1 / math.factorial(power)
    return total


def erlang_tail(shape: int, z: Any) -> Any:
    """The upper gamma tail of a whole shape, as a polynomial times exp(-z)."""
    z = np.minimum(z, 1500.0)
    half = np.exp(-0.5 * z)  # The whole of exp(-z) would underflow before the product does.
    return np.minimum(partial_exponential(shape, z) * half * half, 1.0)


@np.errstate(all="ignore")
def erlang_quantile(shape: int, p: Any) -> Any:
    """The inverse of `erlang_tail`, by Halley's method on its logarithm from Wilson and Hilferty's estimate."""
    usual = (p > 1e-300) & (p < 0.9)
    level = np.where(usual, p, 0.5)
    root = 1 - 1 / (9 * shape) - special.ndtri(level) / (3 * math.sqrt(shape))
    z, target = shape * root * root * root, np.log(level)
    for _ in range(8):
        total = partial_exponential(shape, z)
        hazard = z ** (shape - 1) / (math.factorial(shape - 1) * total)
        step = (np.log(total) - z - target) / hazard
        step /= 1 + step / 2 * ((shape - 1) / z - 1 + hazard)
        z += step
        if abs(step / z).max() < 2e-6:
            break
    z[~usual] = special.gammainccinv(shape, p[~usual])
    return z


def gamma_tail(shape: Any, z: Any, upper: bool) -> Any:
    tail = (special.gammaincc if upper else special.gammainc)(shape, z)
    huge = shape >= HUGE_SHAPE
    if huge.any():
        with np.errstate(all="ignore"):
            # Temme's uniform expansion, which SciPy uses only nearer to the mean.
            gap = (z - shape) / shape
            eta = -np.sqrt(2 * (gap - np.log1p(gap)))
            second = 1 / eta**3 - 1 / gap**3 - 1 / gap**2 - 1 / (12 * gap)
            series = (1 / gap - 1 / eta + second / shape) / np.sqrt(2 * np.pi * shape)
            lower = np.exp(-shape * eta**2 / 2) * (special.erfcx(-eta * np.sqrt(shape / 2)) / 2 - series)
            tail = np.where(huge & (gap * np.sqrt(shape) < -4) & (gap > -1), 1 - lower if upper else lower, tail)
    return plain(tail)


def gamma_p_inverse(shape: Any, p: Any) -> Any:
    if type(p) is float and type(shape) in (float, int) and shape < HUGE_SHAPE:
        return cython_special.gammaincinv(shape, p)
    shape, p = np.asarray(shape, float), np.asarray(p, float)
    return polished_quantile(shape, p, special.gammaincinv(shape, p))


def gamma_q_inverse(shape: Any, p: Any) -> Any:
    if type(p) is float and type(shape) in (float, int) and shape < HUGE_SHAPE:
        return cython_special.gammainccinv(shape, p)
    shape, p = np.asarray(shape, float), np.asarray(p, float)
    if is_erlang(shape, p):
        return erlang_quantile(int(shape), p)
    return polished_quantile(shape, 1 - p, special.gammainccinv(shape, p))


def polished_quantile(shape: Any, lower: Any, z: Any) -> Any:
    """SciPy's gamma quantile `z`, mended by Newton's method where it rests on a series that is cut short."""
    doubtful = (shape >= HUGE_SHAPE) & (lower < 1e-4) & (lower > 0)
    if doubtful.any():
        with np.errstate(all="ignore"):
            score = special.ndtri(lower)
            guess = shape * (1 - 1 / (9 * shape) + score / (3 * np.sqrt(shape))) ** 3
            for _ in range(4):
                slope = (guess / shape) ** (-2 / 3) / np.sqrt(shape)
                guess = guess - (special.ndtri(gamma_tail(shape, guess, False)) - score) / slope
            z = np.where(doubtful & np.isfinite(guess), guess, z)
    return plain(z)
