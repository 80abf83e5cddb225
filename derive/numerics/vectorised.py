"""Functions of one float for compiled loops. They have no branch and call no library, so that the loops vectorise."""

import math
from typing import Any

import numpy as np

from derive.numerics.coefficients import atanh_remainder, exp_remainder, scaled_normal_quantile, scaled_normal_tail
from derive.numerics.jit import approximation, inlined, pick
from derive.numerics.ties import ceilings, least_ties, tied

# log(2) in two parts, of which the first times any exponent is exact.
LOG_2_HIGH = round(math.log(2) * 2**32) / 2**32
LOG_2_LOW = -4.2009150726810846e-11
# Adding this to a small number leaves the nearest integer in the last bits.
ROUNDER = 1.5 * 2**52


@inlined
def two_to_the(power: float) -> float:
    """For a whole power between -1022 and 1023."""
    return np.int64((np.float64(power + (ROUNDER + 1023)).view(np.int64)) << 52).view(np.float64)


@approximation
def exp_parts(z: float) -> tuple[float, float, float]:
    """Two powers of two, and a small number s, such that exp(z) is their product times 1 + s."""
    z = pick(z < -746.0, -746.0, pick(z > 710.0, 710.0, z))
    power = np.rint(z * (1 / math.log(2)))
    rest = z - power * LOG_2_HIGH - power * LOG_2_LOW
    half = np.rint(0.5 * power)
    return two_to_the(half), two_to_the(power - half), rest + rest * rest * exp_remainder(rest)


@approximation
def exp(z: float) -> float:
    first, second, small = exp_parts(z)
    return (first * small + first) * second


@approximation
def expm1(z: float) -> float:
    first, second, small = exp_parts(z)
    return pick(z > 40.0, (first * small + first) * second, first * second * small + (first * second - 1.0))


@approximation
def log(z: float) -> float:
    tiny = z < 1e-300
    bits = np.float64(pick(tiny, z * 2.0**100, z)).view(np.int64)
    # z is 2^power m, with m between the square roots of 1/2 and 2.
    field = (bits + 0x00095F619980C433) & 0x7FF0000000000000
    m = np.int64(bits - field + 0x3FF0000000000000).view(np.float64)
    power = np.int64((field >> 52) | 0x4330000000000000).view(np.float64) - (2.0**52 + pick(tiny, 1123.0, 1023.0))
    s = (m - 1.0) / (m + 1.0)
    value = power * math.log(2) + 2.0 * (s + s * (s * s) * atanh_remainder(s * s))
    return pick((z > 0.0) & (z < np.inf), value, pick(z == 0.0, -np.inf, pick(z > 0.0, z, np.nan)))


@inlined
def log1p(z: float) -> float:
    rounded = 1.0 + z
    return log(rounded) + pick((rounded > 0.0) & (rounded < np.inf), (z - (rounded - 1.0)) / rounded, 0.0)


@inlined
def scaled_log(factor: float, logarithm: float) -> float:
    """A product in which 0 times an infinite logarithm is 0."""
    return pick(factor == 0.0, 0.0, factor * logarithm)


@inlined
def raised(base: float, exponent: float) -> float:
    size = pick(abs(base) == 1.0, 1.0, exp(scaled_log(exponent, log(abs(base)))))
    sign = pick(np.rint(exponent) == exponent, pick(2.0 * np.rint(0.5 * exponent) == exponent, 1.0, -1.0), np.nan)
    return pick(base < 0.0, sign * size, size)


@approximation
def ndtr(z: float) -> float:
    """The lower tail of the standard normal law."""
    size = pick(abs(z) > 39.0, 39.0, abs(z))
    tail = scaled_normal_tail(size) * exp(-0.5 * size * size)
    return pick(z > 0.0, 1.0 - tail, tail)


@inlined
def erfc(z: float) -> float:
    return 2.0 * ndtr(-math.sqrt(2) * z)


@approximation
def ndtri(p: float) -> float:
    """The inverse of `ndtr`."""
    depth = -log(2.0 * pick(p > 0.5, 1.0 - p, p))
    size = depth * scaled_normal_quantile(np.sqrt(depth + math.log(2)) - math.sqrt(math.log(2)))
    return np.copysign(pick(depth == np.inf, depth, size), p - 0.5)


@inlined
def logaddexp(a: float, b: float) -> float:
    return greater(a, b) + log1p(exp(pick(a == b, 0.0, -abs(a - b))))


@inlined
def logsubexp(a: float, b: float) -> float:
    gap = pick(a == b, 0.0, b - a)
    return a + pick(gap > -0.7, log(-expm1(gap)), log1p(-exp(gap)))


@inlined
def greater(a: float, b: float) -> float:
    """`np.maximum`, which would branch."""
    return pick((a > b) | np.isnan(a), a, b)


@inlined
def lesser(a: float, b: float) -> float:
    return pick((a < b) | np.isnan(a), a, b)


@inlined
def at_ends(value: float, argument: float, lo: float, hi: float, at_lo: float, at_hi: float) -> float:
    """The known value at an end of the argument's range, or far out where the formula overflowed; NaN is not known."""
    low = (argument == lo) | ((argument < -100.0) & (argument != hi))
    end, known = pick(low, lo, hi), pick(low, at_lo, at_hi)
    lost = np.isnan(value) | (np.isinf(value) & np.isfinite(known))
    return pick(((argument == end) | ((abs(argument) > 100.0) & lost)) & ~np.isnan(known), known, value)


ties_with: Any = inlined(tied)
least_tie_with: Any = inlined(least_ties)
ceiling_of: Any = inlined(ceilings)
