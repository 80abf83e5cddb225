"""Checks of parameters and data. Each costs little when all is well: `argmin` finds a NaN as well as the least."""

from typing import Any

import numpy as np


def require(holds: Any, assumption: str) -> None:
    if holds is not np.True_ and (holds is False or (holds is not True and np.count_nonzero(holds) < holds.size)):
        raise ValueError(f"the parameters break the assumption {assumption}")


def require_between(value: Any, lo: float, hi: float, assumption: str) -> None:
    """Refuse a parameter unless it is strictly between two numbers."""
    if value.ndim == 0:
        if lo < value < hi:
            return
    elif not value.size or (lo < value.item(value.argmin()) and value.item(value.argmax()) < hi):
        return
    raise ValueError(f"the parameters break the assumption {assumption}")


def require_length(array: Any, axis: int, length: Any, what: str) -> None:
    same = length == array.shape[axis]
    if not (same.all() if type(same) is np.ndarray else same):
        raise ValueError(f"{what} along axis {axis}, but its shape is {array.shape}")


def only_where(out: Any, valid: Any, tail: int = 0) -> None:
    """Give NaN where the data is not valid. A decision has no NaN, so it is refused."""
    if valid is True or np.count_nonzero(valid) == np.size(valid):
        return
    if out.dtype.kind != "f":
        raise ValueError("cannot decide on a value that is NaN, or that no hypothesis can produce")
    out[~np.broadcast_to(valid, out.shape[: out.ndim - tail])] = np.nan


def within(data: Any, lo: Any = None, hi: Any = None, axes: int = 0) -> Any:
    """Where the data is not NaN and lies between the bounds, all along its last `axes` axes."""
    if data.ndim and data.size and not (isinstance(lo, np.ndarray) or isinstance(hi, np.ndarray)):
        least = data.item(data.argmin())
        if (least == least if lo is None else least >= lo) and (hi is None or data.item(data.argmax()) <= hi):
            return True
    valid = data == data if lo is None else data >= lo
    return every(valid if hi is None else valid & (data <= hi), axes)


def every(valid: Any, axes: int) -> Any:
    """Where a condition holds all along its last `axes` axes."""
    if not axes or valid is True:
        return valid
    return True if np.count_nonzero(valid) == valid.size else valid.all(tuple(range(-axes, 0)))


def set_ends(out: Any, argument: Any, lo: float, hi: float, at_lo: Any, at_hi: Any) -> None:
    """Give the known values at the ends of the argument's range, and near them where the formula overflowed.

    An end whose value is NaN is left to the formula.
    """
    if out.size == 0:
        return
    least = out.item(out.argmin())
    if least == least and lo < argument.item(argument.argmin()) and argument.item(argument.argmax()) < hi:
        return
    lost = np.isnan(out)
    for end, near, value in ((lo, argument < -100, at_lo), (hi, argument > 100, at_hi)):
        np.copyto(out, value, where=((argument == end) | (near & lost)) & ~np.isnan(value))
