"""Differences of nearly equal values, with their digits kept. Callers silence NumPy's warnings."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special


def exp_difference(a: Any, b: Any, gap: Any) -> Any:
    """exp(a) - exp(b), where `gap` is a - b before rounding."""
    if type(a) is float and type(b) is float:
        return -math.exp(a) * math.expm1(-gap) if gap > 0 else math.exp(b) * math.expm1(gap)
    return np.copysign(np.exp(np.maximum(a, b)) * np.expm1(-abs(gap)), gap)


def normal_between(a: Any, b: Any, gap: Any) -> Any:
    """Q(a) - Q(b), where `gap` is b - a before rounding: from the smaller tails, or by a series if it is narrow."""
    single = type(a) is float and type(b) is float
    centre = (a + b) / 2
    narrow = abs(gap) * (1 + abs(centre)) < 0.02
    if single and not narrow:
        side = math.sqrt(0.5) if centre > 0 else -math.sqrt(0.5)
        return math.copysign((math.erfc(side * a) - math.erfc(side * b)) / 2, gap)
    if not single:
        side = np.copysign(1.0, -np.fmax(centre, -np.inf))
        wide = np.copysign(special.ndtr(side * a) - special.ndtr(side * b), gap)
        if not np.count_nonzero(narrow):
            return wide
    c, h = centre * centre, gap * gap / 4
    series = 1 + h * ((c - 1) / 6 + h * (c * c - 6 * c + 3) / 120)
    near = gap / math.sqrt(2 * math.pi) * (math.exp if single else np.exp)(-c / 2) * series
    return near if single else np.where(narrow, near, wide)[()]


def exp_polynomial(z: Any, order: int, *terms: tuple[Any, int, Any]) -> Any:
    """The sum of c z^k exp(a z) over triples (c, k, a), whose Taylor series is known to start at z^order."""
    single = type(z) in (float, int)
    exp, near = math.exp if single else np.exp, True
    direct = 0.0
    for c, k, a in terms:
        direct = direct + c * z**k * exp(a * z)
        near = near & (abs(a * z) < order / 4)
    if not (near if single else np.count_nonzero(near)):
        return direct
    series = 0.0
    for m in range(2 * order + 16, order - 1, -1):
        series = series + sum(c * z**k * (a * z) ** (m - k) / math.factorial(m - k) for c, k, a in terms if k <= m)
    return series if single else np.where(near, series, direct)[()]


def tail_difference(tail: Callable[..., Any], other: Callable[..., Any], a: Any, b: Any, *shape: Any) -> Any:
    """tail(*shape, a) - tail(*shape, b), from the complement `other` where both are near 1."""
    first, second = tail(*shape, a), tail(*shape, b)
    large = first + second > 1
    return np.where(large, other(*shape, b) - other(*shape, a), first - second)[()] if np.any(large) else first - second


def atan_difference(a: Any, b: Any) -> Any:
    """atan(a) - atan(b)."""
    side = np.where(a + b < 0, -1.0, 1.0)
    far = side * (np.arctan2(1, side * b) - np.arctan2(1, side * a))
    return np.where(np.isfinite(a * b), np.arctan2(a - b, 1 + a * b), far)[()]
