"""Differences of nearly equal values, with their digits kept. Callers silence NumPy's warnings."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special


def exp_difference(a: Any, b: Any) -> Any:
    """exp(a) - exp(b)."""
    if type(a) is float and type(b) is float:
        return -math.exp(a) * math.expm1(b - a) if a > b else math.exp(b) * math.expm1(a - b)
    return np.copysign(np.exp(np.maximum(a, b)) * np.expm1(np.fmin(-abs(a - b), 0.0)), a - b)


def normal_between(a: Any, b: Any) -> Any:
    """Q(a) - Q(b), from the tail in which both are small, or by a series where a and b are close."""
    single = type(a) is float and type(b) is float
    centre, half = (a + b) / 2, (b - a) / 2
    close = abs(half) * (1 + abs(centre)) < 0.01
    if single and not close:
        side = math.sqrt(0.5) if centre > 0 else -math.sqrt(0.5)
        return math.copysign((math.erfc(side * a) - math.erfc(side * b)) / 2, half)
    if not single:
        side = np.where(centre > 0, -1.0, 1.0)
        apart = np.copysign(special.ndtr(side * a) - special.ndtr(side * b), half)
        if not np.any(close):
            return apart
    c, h = centre * centre, half * half
    series = 1 + h * ((c - 1) / 6 + h * (c * c - 6 * c + 3) / 120)
    near = half * math.sqrt(2 / math.pi) * math.e ** (-c / 2) * series
    return near if single else np.where(close, near, apart)[()]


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
