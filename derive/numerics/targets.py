"""The value of a parameter at which a power reaches its target, for many settings at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.numerics.crossing import crossing


def least_needed(power: Callable[[Any], Any], target: Any, lo: Any, hi: Any) -> Any:
    """The least whole number from `lo` to `hi` at which a rising power reaches the target; infinity if none does."""
    return crossing(power, target * (1 - 1e-12), np.ceil(lo), np.minimum(np.floor(hi), 1e12), whole=True)[1]


def value_needed(power: Callable[[Any], Any], target: Any, lo: Any, hi: Any) -> Any:
    """A value strictly between `lo` and `hi` at which the power is the target; NaN where none was found."""
    lo, hi = np.maximum(lo, -1e40), np.minimum(hi, 1e40)
    lo, hi = lo + 1e-12 * abs(lo) + 1e-40, hi - 1e-12 * abs(hi) - 1e-40
    side = np.where(power(hi) >= power(lo), 1.0, -1.0) + 0 * target
    found = crossing(lambda value: side * power(np.clip(value, lo, hi)), side * target, lo, hi, slack=1e-15)[1]
    found = np.clip(found, lo, hi)
    return np.where(abs(power(found) - target) <= 1e-9, found, np.nan)[()]
