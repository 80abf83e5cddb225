"""A figure as SVG, PNG or PDF, drawn by Matplotlib."""

import hashlib
import io
import re
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.figures.drawing import FONT_POINTS, Colour, Drawing, Size
from derive.figures.layout import lay_out
from derive.figures.lettering import Lettering
from derive.figures.record import Figure, Label, runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INCH = 2.54
MARKERS = {"disc": "o", "square": "s", "triangle": "^"}
LOOK = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": FONT_POINTS + 0.5,
    "mathtext.fontset": "cm",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.5,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "lines.scale_dashes": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "derive",
}
UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": dict.fromkeys(("Creator", "Producer", "CreationDate")),
    "png": {"Software": None},
}


def picture(figure: Figure, format: str, size: Size, lettering: Lettering) -> bytes:
    """The figure in the format "svg", "png" or "pdf". The same figure always gives the same bytes."""
    import matplotlib.figure  # Slow to load, and LaTeX output does without it.
    import matplotlib.style

    drawing = lay_out(figure, size, lettering)
    output = io.BytesIO()
    with matplotlib.style.context(["default", LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        sheet = matplotlib.figure.Figure(figsize=tuple(drawing.corner / INCH))
        _draw(sheet.add_axes((0, 0, 1, 1)), drawing, lettering)
        sheet.savefig(output, format=format, dpi=200, bbox_inches="tight", pad_inches=0.04, metadata=UNDATED[format])
    return _with_own_ids(output.getvalue()) if format == "svg" else output.getvalue()


def _draw(axes: "Axes", drawing: Drawing, lettering: Lettering) -> None:
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    for axis, scale, length in zip((axes.xaxis, axes.yaxis), (drawing.x, drawing.y), drawing.corner, strict=True):
        ticks = [(tick - scale.lo) / (scale.hi - scale.lo) * length for tick, _ in scale.ticks]
        axis.set_ticks(ticks, [f"${text}$" for _, text in scale.ticks])
        axis.set_label_text(_written(scale.label, lettering))
    axes.set(xlim=(0, drawing.corner[0]), ylim=(0, drawing.corner[1]), autoscale_on=False)
    for outlines, tint in drawing.areas:
        path = Path.make_compound_path(*(Path(outline, closed=True) for outline in outlines))
        axes.add_patch(PathPatch(path, facecolor=_rgb(tint), linewidth=0, clip_on=False))
    for line, pen in drawing.lines:
        dashes = (0, pen.dash) if pen.dash else "-"
        axes.plot(*line.T, color=_rgb(pen.colour), linewidth=pen.width, linestyle=dashes, clip_on=False, zorder=3)
    for places, pen, radius in drawing.dots:
        *hollow, shape = pen.marker.split()
        face = "white" if hollow else _rgb(pen.colour)
        look = {"mec": _rgb(pen.colour), "mfc": face, "mew": 0.5, "ms": 2 * radius, "clip_on": False, "zorder": 4}
        axes.plot(*np.transpose(places), MARKERS[shape], **look)  # type: ignore[arg-type]
    for place, label, colour, centred in drawing.texts:
        text = _written(label, lettering)
        axes.text(place[0], place[1], text, color=_rgb(colour), ha="center" if centred else "left", va="center")


def _rgb(colour: Colour) -> str:
    return "#" + bytes(colour).hex()


def _written(label: Label, lettering: Lettering) -> str:
    """A label in Matplotlib's markup."""
    # An invisible space keeps a last backslash from escaping the dollar that follows it.
    return "".join(
        re.sub(r"\\$", "\\\\\N{ZERO WIDTH SPACE}", run.replace("$", r"\$"))
        if isinstance(run, str)
        else _mathtext(lettering.tex(run), lettering.plain(run))
        for run in runs(label)
    )


def _mathtext(tex: str, plain: str) -> str:
    """Matplotlib knows only part of LaTeX, and a course's notation may use any of it."""
    from matplotlib.mathtext import MathTextParser

    text = "$" + re.sub(r"\\([lg]e)\b", r"\\\1q", tex.replace(r"\tfrac", r"\frac")) + "$"
    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return plain
    return text


def _with_own_ids(svg: bytes) -> bytes:
    """The svg element alone, with ids that no other picture on the same page has."""
    prefix = b"f" + hashlib.sha256(svg).hexdigest()[:8].encode() + b"-"
    return re.sub(rb'( id="|href="#|url\(#)', rb"\1" + prefix, svg[svg.index(b"<svg") :])
