"""A figure as computed data, free of any output format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = Sequence[float] | NDArray[np.floating] | NDArray[np.integer]


@dataclass(frozen=True)
class Math:
    """LaTeX of our own. `<pfa>` stands for the notation's symbol of that name, and `<H1>` for a hypothesis."""

    tex: str


Run: TypeAlias = str | Math | sp.Basic
Label: TypeAlias = Run | tuple[Run, ...]
"""Runs of plain text, which is always escaped, and of mathematics."""

Style = int | Literal["main", "guide"]
"""The number of a series, which picks a colour, a dash and a marker; or black; or thin grey dashes."""


@dataclass(frozen=True)
class Axis:
    """Ends that are left out are taken from the data. Whatever lies past the ends is cut off."""

    label: Label
    lo: float | None = None
    hi: float | None = None
    log: bool = False
    integer: bool = False


@dataclass(frozen=True, eq=False)
class Series:
    x: Numbers
    y: Numbers
    label: Label = ""
    style: Style = "main"
    inline: bool = False
    """Whether the label goes on the plot, by the series, rather than in the legend."""


class Curve(Series):
    """A line through the points. A NaN breaks it."""


class Points(Series):
    """A dot at each point."""


class Stems(Series):
    """Masses. The stems of several series stand side by side."""


@dataclass(frozen=True, eq=False)
class Fill(Series):
    """A shaded area. A NaN starts another outline, and an outline that runs the other way round is a hole."""

    style: Style = "guide"
    inline: bool = True


@dataclass(frozen=True)
class Mark:
    """A dot, with its label in the nearest free place."""

    x: float
    y: float
    label: Label = ""


@dataclass(frozen=True)
class Rule:
    """A dotted vertical line, such as a threshold."""

    x: float
    label: Label = ""
    ticked: bool = False
    """Whether its value is known well enough to stand on the axis."""


@dataclass(frozen=True)
class Band:
    """A stretch of the horizontal axis, named in a strip above the plot."""

    lo: float
    hi: float
    label: Label = ""
    style: Style = "guide"
    shorter: tuple[Label, ...] = ()
    """Labels to try in turn if that one is too wide."""
    verdicts: tuple[Label, ...] = ()
    """What takes the place of them all in the statistics notation."""


@dataclass(frozen=True)
class Note:
    """A label in a free corner."""

    label: Label


Layer = Series | Mark | Rule | Band | Note


@dataclass(frozen=True, eq=False)
class Figure:
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    caption: Label = ""
    """A sentence for the document to print, or to use as the picture's description."""
    equal: bool = False
    """Whether a unit is as long on one axis as on the other. The ranges then shape the plot."""
    stages: Mapping[str, "Figure"] = field(default_factory=dict)
    """The same drawing as a lecture builds it up: "laws" has no test yet, and "rule" no errors."""

    @cached_property
    def likeness(self) -> tuple[bytes, ...]:
        """Equal for two figures that draw the same."""
        return tuple(np.asarray(getattr(one, name, ()), float).tobytes() for one in self.layers for name in "xy")


def runs(label: Label) -> tuple[Run, ...]:
    return tuple(run for run in (label if isinstance(label, tuple) else (label,)) if run != "")
