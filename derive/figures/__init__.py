"""Figures: computed once as data, then laid out and drawn with pgfplots or Matplotlib."""

from derive.figures.drawing import FRAME, HALF, HALF_FRAME, PAGE, Size
from derive.figures.lettering import Lettering
from derive.figures.pgf import pgfplots
from derive.figures.picture import picture
from derive.figures.record import (
    Axis,
    Band,
    Curve,
    Figure,
    Fill,
    Label,
    Layer,
    Mark,
    Math,
    Note,
    Points,
    Rule,
    Stems,
    runs,
    under,
)

__all__ = [
    "FRAME",
    "HALF",
    "HALF_FRAME",
    "PAGE",
    "Axis",
    "Band",
    "Curve",
    "Figure",
    "Fill",
    "Label",
    "Layer",
    "Lettering",
    "Mark",
    "Math",
    "Note",
    "Points",
    "Rule",
    "Size",
    "Stems",
    "pgfplots",
    "picture",
    "runs",
    "under",
]
