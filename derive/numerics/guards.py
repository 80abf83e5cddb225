"""Checks of parameters and data. Each costs little when all is well: `argmin` finds a NaN as well as the least."""

import cmath
from typing import Any

import numpy as np

from derive.numerics.blocks import ARRAY

TRUE = np.True_
UNDECIDABLE = "cannot decide on a value that is NaN, or that no hypothesis can produce"


def everywhere(holds: Any) -> bool:
    return np.count_nonzero(holds) == holds.size if type(holds) is ARRAY else bool(holds)


def require(holds: Any, assumption: str) -> None:
    if holds is not TRUE and not everywhere(holds):
        raise ValueError(f"the parameters break the assumption {assumption}")


def require_between(value: Any, lo: float, hi: float, assumption: str) -> None:
    """Refuse a parameter unless it is strictly between two numbers, or was left out."""
    if isinstance(value, float):
        if value > lo and value < hi:
            return
    elif value is None or not value.size or (lo < value.item(value.argmin()) and value.item(value.argmax()) < hi):
        return
    raise ValueError(f"the parameters break the assumption {assumption}")


def require_length(array: Any, axis: int, length: Any, what: str) -> Any:
    """The length, which is the array's own if it was left out."""
    if array is None or length is None:
        return length if array is None else array.shape[axis]
    same = length == array.shape[axis]
    if same is not TRUE and not everywhere(same):
        raise ValueError(f"{what} along axis {axis}, but its shape is {array.shape}")
    return length


def only_where(out: Any, valid: Any, tail: int = 0) -> None:
    """Give NaN where the data is not valid. A decision has no NaN, so it is refused."""
    if valid is True or everywhere(valid):
        return
    if out.dtype.kind != "f":
        raise ValueError(UNDECIDABLE)
    out[~np.broadcast_to(valid, out.shape[: out.ndim - tail])] = np.nan


def within(data: Any, lo: Any = None, hi: Any = None, axes: int = 0) -> Any:
    """Where the data is not NaN and lies between the bounds, all along its last `axes` axes."""
    if data.size and type(lo) is not ARRAY and type(hi) is not ARRAY:
        least = data.item(data.argmin()) if data.ndim else data
        if (not cmath.isnan(least) if lo is None else least >= lo) and (hi is None or data.item(data.argmax()) <= hi):
            return True
    valid = ~np.isnan(data) if lo is None else data >= lo
    return every(valid if hi is None else valid & (data <= hi), axes)


def inside(data: Any, lo: Any, hi: Any) -> bool:
    """Whether it is plain that all the data lies strictly between two bounds, of which `hi` may be None."""
    if not data.size or type(lo) is ARRAY or type(hi) is ARRAY:
        return False
    return lo < data.item(data.argmin()) and (hi is None or data.item(data.argmax()) < hi)


def every(valid: Any, axes: int) -> Any:
    """Where a condition holds all along its last `axes` axes."""
    if not axes or valid is True:
        return valid
    return everywhere(valid) or valid.all(tuple(range(-axes, 0)))


def where(holds: Any, yes: Any, no: Any) -> Any:
    """`np.where`, without its cost where all three are scalars."""
    if type(holds) is ARRAY or type(yes) is ARRAY or type(no) is ARRAY:
        return np.where(holds, yes, no)
    return np.array(yes if holds else no)[()]


def set_ends(out: Any, argument: Any, lo: float, hi: float, at_lo: Any, at_hi: Any) -> None:
    """Give the known values at the ends of the argument's range, and far out where the formula overflowed.

    An end whose value is NaN is left to the formula.
    """
    if not out.size:
        return
    least, most = argument.item(argument.argmin()), argument.item(argument.argmax())
    if lo < least and most < hi and (max(-least, most) < 100 or np.isfinite(out).all()):
        return
    for end, far, value in ((lo, argument < -100, at_lo), (hi, argument > 100, at_hi)):
        lost = np.isnan(out) | (np.isinf(out) & np.isfinite(value))
        np.copyto(out, value, where=((argument == end) | (far & lost)) & ~np.isnan(value))


def with_ends(values: Any, argument: Any, lo: float, hi: float, at_lo: Any, at_hi: Any) -> Any:
    """`set_ends`, for values that have just been computed."""
    if ARRAY not in (type(values), type(argument)) and max(lo, -100) < argument < min(hi, 100):
        return values
    out = np.asarray(values)
    if np.ndim(at_lo) or np.ndim(at_hi) or out.ndim < np.ndim(argument):
        out = np.broadcast_arrays(out, argument, at_lo, at_hi)[0].astype(float)
    set_ends(out, argument, lo, hi, at_lo, at_hi)
    return out[()]
