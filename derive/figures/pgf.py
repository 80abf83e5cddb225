"""A figure as pgfplots source, with every coordinate computed beforehand."""

import math
import textwrap

import jinja2
import numpy as np

from derive.figures.drawing import FONT_POINTS, Colour, Drawing, Pen, Size
from derive.figures.layout import lay_out
from derive.figures.lettering import Lettering
from derive.figures.record import Array, Figure
from derive.figures.scales import Scale
from derive.templates import DELIMITERS

MARKERS = {"disc": "*", "square": "square*", "triangle": "triangle*"}
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("derive.templates", "figures"), **DELIMITERS)


def pgfplots(figure: Figure, size: Size, lettering: Lettering, template: str = "pgfplots") -> str:
    """One `tikzpicture`, by the template "pgfplots" or the quicker "tikz"; or a "standalone" document."""
    drawing = lay_out(figure, size, lettering)
    return _TEMPLATES.get_template(f"{template}.tex.j2").render(
        drawing=drawing,
        font=FONT_POINTS,
        label=lettering.latex,
        number=_number,
        colour=_colour,
        stroke=_stroke,
        marker=_marker,
        coordinates=lambda places: _coordinates(drawing, places),
    )


def _number(value: float | Array, scale: Scale) -> str:
    """A coordinate, to a ten-thousandth of the axis or better."""
    places = 4 - math.floor(math.log10(scale.hi - scale.lo))
    return np.format_float_positional(round(float(value), places) + 0.0, trim="-")


def _coordinates(drawing: Drawing, places: Array) -> str:
    x, y = drawing.x, drawing.y
    shares = np.atleast_2d(places) / drawing.corner
    pairs = (f"({_number(x.plotted(across), x)},{_number(y.plotted(up), y)})" for across, up in shares)
    return textwrap.fill(" ".join(pairs), 110, subsequent_indent="    ", break_on_hyphens=False)


def _colour(colour: Colour) -> str:
    return "{{rgb,255:red,{};green,{};blue,{}}}".format(*colour) if any(colour) else "black"


def _stroke(pen: Pen) -> str:
    pattern = " ".join(f"{('on', 'off')[number % 2]} {length}pt" for number, length in enumerate(pen.dash))
    return f"draw={_colour(pen.colour)}, line width={pen.width:.2g}pt" + (f", dash pattern={pattern}" * bool(pattern))


def _marker(pen: Pen, radius: float) -> str:
    *hollow, shape = pen.marker.split()
    face = "white" if hollow else _colour(pen.colour)
    radius *= {"disc": 1.0, "square": 0.9, "triangle": 1.25}[shape]
    return f"mark={MARKERS[shape]}, mark size={radius:.2g}pt, mark options={{draw={_colour(pen.colour)}, fill={face}}}"
