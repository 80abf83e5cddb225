"""How labels are written: the notation, and an estimate of the room that they take."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.figures.record import Array, Label, Math, runs


@dataclass(frozen=True)
class Lettering:
    term: Callable[[str], str]
    """The LaTeX of a named symbol, such as "pfa" or "H1"."""
    math: Callable[[sp.Basic], str]
    """The LaTeX of an expression."""
    text: Callable[[str], str]
    """Plain text, made safe for LaTeX."""

    def tex(self, run: Math | sp.Basic) -> str:
        if isinstance(run, Math):
            return re.sub(r"<(\w+)>", lambda match: self.term(match[1]), run.tex)
        return self.math(run)

    def latex(self, label: Label) -> str:
        return "".join(self.text(run) if isinstance(run, str) else f"${self.tex(run)}$" for run in runs(label))

    def plain(self, label: Label) -> str:
        """The label with no markup, to describe a picture."""
        return "".join(run if isinstance(run, str) else _bare(self.tex(run)) for run in runs(label))

    def size(self, label: Label) -> Array:
        """The width and height in centimetres, a little on the large side."""
        widths = (_width(run) if isinstance(run, str) else _math_width(self.tex(run)) for run in runs(label))
        return np.array([sum(widths) + 0.04, 0.34])


def _bare(tex: str) -> str:
    tex = re.sub(r"\\(left|right|math\w+|text\w*|operatorname)\b|\\[,;!]", "", tex.replace(r"\mid", "|"))
    return re.sub(r"[\\{}]", "", tex)


def _width(text: str) -> float:
    return sum(0.1 if c in " .,:;()[]|'!fijlrt" else 0.25 if c.isupper() or c in "mw" else 0.165 for c in text)


def _math_width(tex: str) -> float:
    tex = re.sub(r"\\(left|right|math\w+|text\w*|operatorname)\b", "", tex).replace(r"\mid", ".|.")
    tex = re.sub(r"\\[a-zA-Z]+", "o", re.sub(r"\\(approx|times|[lg]eq?)\b", "=", tex)).replace(" ", "")
    scripts = "".join(re.findall(r"[_^](\{[^}]*\}|.)", tex))
    signs = len(re.findall(r"[=+<>-]", tex))
    return _width(re.sub(r"[_^{}]", "", tex)) - 0.22 * _width(re.sub(r"[{}]", "", scripts)) + 0.2 * signs
