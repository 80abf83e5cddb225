"""Documents: steps become wording, wording becomes blocks, and blocks are laid out in LaTeX, Markdown or HTML."""

from derive.documents.compiling import LatexError, compile_pdf, latex_available, overfull_boxes
from derive.documents.layouts import layout
from derive.documents.rendering import FORMATS, STYLES, body, lettering, render, render_deck
from derive.documents.text import escape_latex

__all__ = [
    "FORMATS",
    "STYLES",
    "LatexError",
    "body",
    "compile_pdf",
    "escape_latex",
    "latex_available",
    "layout",
    "lettering",
    "overfull_boxes",
    "render",
    "render_deck",
]
