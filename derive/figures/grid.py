"""A table's numbers as curves against its first range."""

from typing import Any

import numpy as np

from derive.errors import InputError
from derive.figures.record import Axis, Curve, Figure, Label, Math, Points, runs
from derive.model.grid import Column, Grid
from derive.model.symbols import parameter

_MOST_CURVES = 8
_MOST_DOTS = 16
_LEVELS: dict[str, Label] = {"false_alarm": Math("<pfa>"), "power": Math("<pd>"), "target_error": "target error"}


@np.errstate(all="ignore")
def _drawn(column: Column) -> Any:
    values = np.array([np.nan if value is None else getattr(value, "value", value) for value in column.values])
    values = 10 * np.log10(values) if column.decibels else values
    return np.where(np.isfinite(values), values, np.nan)


def _symbol(column: Column) -> Any:
    return _LEVELS.get(column.name) or parameter(column.name)


def grid_figure(grid: Grid, log: bool = False) -> Figure:
    """One curve for each result and each setting of the other ranges."""
    first, *others = grid.ranges
    length = len(set(first.values))
    count = len(first.values) // length
    if length < 2 or count * len(grid.results) > _MOST_CURVES:
        raise InputError(
            f"the first --over is the axis, with two values or more. The rest make at most {_MOST_CURVES} curves."
        )
    if len({column.decibels for column in grid.results}) > 1:
        raise InputError("--show: numbers in decibels cannot share an axis with others")
    x, layers = _drawn(first)[::count], list[Any]()
    order = np.argsort(x)
    for number, (column, place) in enumerate((column, place) for column in grid.results for place in range(count)):
        settings = [(_symbol(one), f" = {_drawn(one)[place]:g}{' dB' * one.decibels}") for one in others]
        parts = [(column.name,)] * (len(grid.results) > 1) + settings
        label, y = tuple(run for part in parts for run in (", ", *part))[1:], _drawn(column)[place::count][order]
        layers += [Curve(x[order], y, label, number), *[Points(x[order], y, style=number)] * (length <= _MOST_DOTS)]
    steps = np.diff(x[order])
    spread = not first.decibels and x.min() > 0 and x.max() >= 30 * x.min() and steps.max() > 8 * steps.min()
    result, unit = grid.results[0], " (dB)" * grid.results[0].decibels
    name = result.name if len(grid.results) == 1 else "value"
    across = Axis(
        (_symbol(first), " (dB)" * first.decibels), log=bool(spread), integer=not spread and bool((x % 1 == 0).all())
    )
    caption = (", ".join(column.name for column in grid.results), " against ", *runs(_symbol(first)), ".")
    return Figure(across, Axis(name + unit, log=log and not result.decibels), tuple(layers), caption)
