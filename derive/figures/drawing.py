"""A figure after layout: strokes, areas and labels at their places, which a renderer only has to copy out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from derive.figures.record import Array, Label, Style
from derive.figures.scales import Scale

FONT_POINTS = 9
Colour = tuple[int, int, int]
BLACK, GREY = (0, 0, 0), (110, 110, 110)


class Size(NamedTuple):
    """The most room that a figure may take, labels included, in centimetres."""

    width: float
    height: float


PAGE = Size(12.0, 7.5)


@dataclass(frozen=True)
class Pen:
    colour: Colour
    tint: Colour = (225, 225, 225)
    dash: tuple[float, ...] = ()
    """Lengths on and off, in points."""
    marker: str = "disc"
    width: float = 0.9

    @property
    def shade(self) -> Colour:
        """Darker than the tint, and still light enough for black letters."""
        red, green, blue = (round(0.25 * full + 0.75 * pale) for full, pale in zip(self.colour, self.tint, strict=True))
        return red, green, blue


# Neighbours differ in dash, marker and lightness as well as in hue, so that they can be told apart in grey.
SERIES = (
    Pen((0, 0, 179), (184, 190, 250)),
    Pen((204, 102, 0), (255, 220, 175), (4, 2.5), "open square"),
    Pen((0, 115, 64), (160, 208, 176), (5, 2, 1, 2), "triangle"),
    Pen((166, 25, 92), (252, 228, 240), (1.2, 1.6), "open disc"),
    Pen((0, 115, 140), (164, 208, 222), (8, 2.5), "square"),
    Pen((115, 90, 0), (248, 240, 190), (5, 1.8, 1, 1.8, 1, 1.8), "open triangle"),
)
GUIDE = Pen(GREY, dash=(3, 3), marker="open disc", width=0.5)
DOTTED = Pen(BLACK, dash=(0.7, 1.6), width=0.7)
FINE = Pen(BLACK, width=0.35)


def pen(style: Style) -> Pen:
    return Pen(BLACK) if style == "main" else GUIDE if style == "guide" else SERIES[style % len(SERIES)]


class Text(NamedTuple):
    place: Array
    label: Label
    colour: Colour = BLACK
    centred: bool = True
    """Otherwise the text starts at the place."""


class Dots(NamedTuple):
    places: Array
    pen: Pen
    radius: float = 1.8


@dataclass
class Drawing:
    """Places are in centimetres from the lower left corner of the plot, and `corner` is its upper right."""

    x: Scale
    y: Scale
    corner: Array
    areas: list[tuple[list[Array], Colour]] = field(default_factory=list)
    lines: list[tuple[Array, Pen]] = field(default_factory=list)
    dots: list[Dots] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
