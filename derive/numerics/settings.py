"""Work that takes one setting of the parameters at a time."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np


def frozen(parameters: Any) -> tuple[Any, ...]:
    """A setting as a key: floats, with a tuple for a sequence, and one of those for each row of a matrix."""
    return tuple(
        frozen(value) if np.ndim(value) > 1 else tuple(value.tolist()) if np.ndim(value) else float(value)
        for value in parameters
    )


@lru_cache(maxsize=16)
def built(build: Callable[..., Any], setting: tuple[Any, ...]) -> Any:
    return build(*(np.array(value)[()] for value in setting))


def remembered(build: Callable[..., Any], *parameters: Any) -> Any:
    """`build(*parameters)`, which is kept for the last few settings."""
    return built(build, frozen(parameters))


def per_setting(function: Callable[..., Any], axes: tuple[int, ...], data: Any, *parameters: Any) -> Any:
    """`function(data, *parameters)`, for each distinct setting of array parameters in turn.

    `axes` counts the last axes of the data, and of each parameter, that do not broadcast.
    """
    operands = [(np.asarray(value), own) for value, own in zip((data, *parameters), axes, strict=True)]
    shape = np.broadcast_shapes(*(value.shape[: value.ndim - own] for value, own in operands))
    result = np.empty(shape)
    if not result.size:
        return result
    if all(value.ndim == own for value, own in operands[1:]):
        return np.asarray(function(operands[0][0], *parameters))[()]
    inner = [value.shape[value.ndim - own :] for value, own in operands]
    data, *columns = (
        np.broadcast_to(value, shape + last).reshape(-1, *last)
        for (value, _), last in zip(operands, inner, strict=True)
    )
    groups: dict[tuple[Any, ...], list[int]] = {}
    for row, setting in enumerate(zip(*columns, strict=True)):
        groups.setdefault(frozen(setting), []).append(row)
    for rows in groups.values():
        result.flat[rows] = function(data[rows], *(column[rows[0]] for column in columns))
    return result


def each(function: Callable[..., Any], *parameters: Any) -> Any:
    """`function` of scalars, at each entry of the broadcast parameters; its own axes come last."""
    if not any(map(np.ndim, parameters)):
        return function(*map(float, parameters))
    grid = np.broadcast(*parameters)
    results = np.array([function(*map(float, point)) for point in grid])
    return results.reshape(grid.shape + results.shape[1:])
