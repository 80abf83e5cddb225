"""Comparisons in which values within rounding of each other are equal, and functions of whole numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.numerics.blocks import ARRAY
from derive.numerics.guards import everywhere

TIE = 1e-12


def least_ties(values: Any, unit: float = 1.0) -> Any:
    """The least number that ties with each. Rounding is relative, and at least that of `unit`."""
    return np.minimum(values * (1 - TIE), values * (1 + TIE)) - TIE * unit


def lowered(value: Any, unit: float = 1.0) -> Any:
    """`least_ties`, without NumPy for one number."""
    if type(value) is not ARRAY:
        return value * (1 - TIE if value > 0 else 1 + TIE) - TIE * unit
    return least_ties(value, unit)


def tied(a: Any, b: Any, unit: float = 1.0) -> Any:
    return (a == b) | ((abs(a - b) <= TIE * (unit + abs(b))) & (abs(b) < np.inf))


def snapped(value: Any, unit: float, *points: Any) -> Any:
    """The value, or the one of these points that it ties with."""
    if type(value) in (float, int):
        rounding = TIE * (unit + abs(value))
        for point in points:
            if -rounding <= value - point <= rounding:
                return point
        return value
    for point in points:
        near = tied(value, point, unit)
        value = np.where(near, point, value)[()] if np.count_nonzero(near) else value
    return value


def ceilings(values: Any) -> Any:
    """The least integer not below each value, or the one that it is within rounding of."""
    return np.ceil(values - np.minimum(2e-11 + 1e-14 * abs(values), 0.25)) + 0.0


def ceiling(value: Any) -> Any:
    """`ceilings`, without NumPy for one number."""
    if type(value) in (float, int):
        return -((2e-11 + 1e-14 * abs(value) - value) // 1) + 0.0
    return ceilings(value)


def is_whole(value: Any) -> Any:
    """Whether the value is an integer, up to rounding."""
    if type(value) is not ARRAY and value % 1 == 0:
        return True
    nearest = np.rint(value)
    return everywhere(nearest == value) or tied(value, nearest)


def by_count(function: Callable[[Any], Any], counts: Any, *parameters: Any) -> Any:
    """`function(counts)`, from a table where there are many counts in a short range and the parameters are scalars."""
    if np.size(counts) > 64 and np.ndarray not in map(type, parameters):
        first, last = counts.item(counts.argmin()), counts.item(counts.argmax())
        if last - first < counts.size / 2:
            return function(np.arange(first, last + 1)).take((counts - first).astype(np.intp))
    return function(counts)


def look_up(value: Any, keys: Any, entries: Any, otherwise: Any) -> Any:
    """The entry of the key that the value ties with. The keys rise."""
    place = np.searchsorted((keys[1:] + keys[:-1]) / 2, value)
    return np.where(tied(value, keys[place], 0.0), entries[place], otherwise)[()]


def step(value: Any, edges: Any, heights: Any, side: Any) -> Any:
    """A step function, with one height more than it has edges."""
    return heights[np.searchsorted(edges, value, side)]


def is_among(value: Any, keys: Any) -> Any:
    """Whether the value ties with one of the keys, which rise."""
    return tied(value, keys[np.searchsorted((keys[1:] + keys[:-1]) / 2, value)], 0.0)
