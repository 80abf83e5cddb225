"""How labels are written: the notation, and an estimate of the room that they take."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.figures.record import Array, Label, Math, runs

_EM = 0.33


@dataclass(frozen=True)
class Lettering:
    term: Callable[[str], str]
    """The LaTeX of a named symbol, such as "pfa" or "H1"."""
    math: Callable[[sp.Basic], str]
    """The LaTeX of an expression."""
    text: Callable[[str], str]
    """Plain text, made safe for LaTeX."""
    width: Callable[[str, bool], float]
    """The width in ems of plain text, or with True of LaTeX mathematics."""
    statistics: bool = False
    """Whether a test rejects H0, and does not decide H1."""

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
        ems = sum(self.width(*((run, False) if isinstance(run, str) else (self.tex(run), True))) for run in runs(label))
        return np.array([_EM * ems + 0.04, 0.34])


def _bare(tex: str) -> str:
    tex = re.sub(r"\\(left|right|math\w+|text\w*|operatorname)\b|\\[,;!]", "", tex.replace(r"\mid", "|"))
    return re.sub(r"[\\{}]", "", tex)
