"""Prose, mathematics and figures in each format. The layouts put them in their places."""

import base64
import html
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import groupby

from derive.documents.blocks import Equations, Prose, Run
from derive.documents.formula import inline_width
from derive.documents.notation import Notation
from derive.documents.printer import TextbookPrinter
from derive.documents.text import escape_latex, escape_markdown, hide, reveal
from derive.figures.drawing import Size
from derive.figures.lettering import Lettering
from derive.figures.pgf import pgfplots
from derive.figures.picture import picture
from derive.figures.record import Figure

_TEXT = re.compile(r"\\text\{([^{}]*)\}")


def lettering_of(notation: Notation) -> Lettering:
    return Lettering(notation.term, TextbookPrinter(notation).doprint, escape_latex, inline_width, notation.statistics)


class Writer(ABC):
    bold: str
    italic: str

    def __init__(self, notation: Notation, whole: Size, half: Size) -> None:
        self.lettering = lettering_of(notation)
        self.sizes = {1: whole, 2: half}
        """The size of a figure, by how many stand side by side."""

    @abstractmethod
    def text(self, text: str) -> str: ...

    @abstractmethod
    def inline(self, tex: str) -> str: ...

    @abstractmethod
    def figure(self, name: str, figure: Figure, count: int) -> str: ...

    def prose(self, prose: Prose) -> str:
        written = ""
        for (bold, italic), runs in groupby(prose, lambda run: (run.bold, run.italic)):
            stretch = "".join(self.inline(run.content) if run.math else self.text(run.content) for run in runs)
            stretch = self.italic % stretch if italic else stretch
            written += self.bold % stretch if bold else stretch
        return written

    def plain(self, prose: Prose) -> str:
        """Only the words, for a bookmark or a window's title."""
        return "".join(_read_aloud(reveal(run.content)) if run.math else run.content for run in prose)


def _read_aloud(tex: str) -> str:
    """Mathematics without its fonts and spaces, and with an accent after its letter: "x bar"."""
    tex = re.sub(r"\\(math[a-z]+|boldsymbol|text|left|right)\b|\\[,!]", "", tex)
    return re.sub(r"[\\{}]", "", re.sub(r"\\(bar|hat) *\{*(\\?\w+)", r"\2 \1", tex))


class LatexWriter(Writer):
    bold, italic = r"\textbf{%s}", r"\emph{%s}"
    drawing = "pgfplots"

    def text(self, text: str) -> str:
        return escape_latex(text)

    def math(self, tex: str) -> str:
        return _TEXT.sub(lambda found: rf"\text{{{escape_latex(reveal(found[1]))}}}", tex)

    def inline(self, tex: str) -> str:
        return f"${self.math(tex)}$"

    def figure(self, name: str, figure: Figure, count: int) -> str:
        return pgfplots(figure, self.sizes[count], self.lettering, self.drawing).strip()


class SlideWriter(LatexWriter):
    drawing = "tikz"  # A long deck has to compile within the time that Overleaf allows.

    def text(self, text: str) -> str:
        """In a narrow column, a part's letter would often be left alone on a line."""
        return re.sub(r"(?<=[a-z]) (?=\([a-z]\))", "~", super().text(text))


class MarkdownWriter(Writer):
    """GitHub reads Markdown inside mathematics too, so nothing in it may look like an escape or like emphasis."""

    bold, italic = "**%s**", "*%s*"
    _SAFE = {r"\,": r"\thinspace ", r"\;": "\\ ", r"\!": "", r"\{": r"\lbrace ", r"\}": r"\rbrace ", r"\|": r"\Vert "}
    _SAFE |= {"|": r"\vert ", "*": r"\ast ", r"\operatorname": r"\mathrm", "\\\\": "\\\\\n", "<": " < "}
    _UNSAFE = re.compile(r"\\\\|\\[,;!{}|]|[|*]|\\operatorname|<(?! )")
    _IN_TEXT = {"\\": r"\backslash", "{": r"\lbrace", "}": r"\rbrace", "~": r"\sim", "^": r"\wedge", "`": "'"}
    _IN_TEXT |= {"<": "<", ">": ">", "|": r"\vert", "*": r"\ast"}

    keep: Callable[[str, bytes], str] | None = None
    """Stores a picture under a name, and gives the link to it. Without it, pictures go into the text."""

    def text(self, text: str) -> str:
        return escape_markdown(text)

    def prose(self, prose: Prose) -> str:
        """A start such as `1.` or `-` would make a list of it."""
        return re.sub(
            r"^\s*(?:([-+=:])|(\d+|\w)([.)])(?= ))",
            lambda start: f"{start[2] or ''}\\{start[1] or start[3]}",
            super().prose(prose),
        )

    def math(self, tex: str) -> str:
        def character(found: re.Match[str]) -> str:
            sign = self._IN_TEXT.get(found[0], "\\" + found[0])
            return rf"}}{{{sign}}}\text{{"

        def text(found: re.Match[str]) -> str:
            return r"\text{" + re.sub(r"[\\{}~^`<>|*&%$#_]", character, reveal(found[1])) + "}"

        tex = self._UNSAFE.sub(lambda found: self._SAFE[found[0]], re.sub(r"(?<=\\\\)\[[\d.]+ex\]", "", tex))
        return _TEXT.sub(text, re.sub(r"(?<=[})\]])_", " _ ", re.sub("  +", " ", tex))).strip()

    def inline(self, tex: str) -> str:
        return "$" + self.math(tex).replace("\\\\\n", r"\cr ") + "$"

    def display(self, block: Equations) -> str:
        return self.math(_one_environment(block)).replace("\n ", "\n")

    def figure(self, name: str, figure: Figure, count: int) -> str:
        size = self.sizes[count]
        if self.keep:
            return self.keep(f"{name}.png", picture(figure, "png", size, self.lettering))
        return "data:image/png;base64," + base64.b64encode(picture(figure, "png", size, self.lettering)).decode()


class HtmlWriter(Writer):
    bold, italic = "<strong>%s</strong>", "<em>%s</em>"

    def text(self, text: str) -> str:
        return html.escape(text)

    def inline(self, tex: str) -> str:
        return self.math(tex, display=False)

    def math(self, tex: str, display: bool = True) -> str:
        from derive.documents.mathml import mathml  # Its tables of symbols take a while to load.

        return mathml(tex, display)

    def figure(self, name: str, figure: Figure, count: int) -> str:
        svg = picture(figure, "svg", self.sizes[count], self.lettering).decode()
        return re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)


WRITERS: dict[str, type[Writer]] = {"tex": LatexWriter, "md": MarkdownWriter, "html": HtmlWriter}
"""By the ending of the file, which the format's templates also have in their names."""


def _one_environment(block: Equations) -> str:
    if not block.aligned:
        lines = [f"{line.left} {line.right}".strip() for line in block.lines]
        return lines[0] if len(lines) == 1 else r"\begin{gathered} " + r" \\ ".join(lines) + r" \end{gathered}"
    rows = (f"{line.left} &{line.right}" + _reason(line.reason) for line in block.lines)
    return r"\begin{aligned} " + r" \\ ".join(rows) + r" \end{aligned}"


def _reason(prose: Prose) -> str:
    def written(run: Run) -> str:
        return run.content if run.math else rf"\text{{{hide(run.content)}}}"

    return " && " + " ".join(map(written, prose)) if prose else ""
