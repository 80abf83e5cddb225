"""LaTeX mathematics as a tree, and the room that TeX will give it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"\\(?:text|operatorname)\{[^{}]*\}|\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\\\\[[\d.]+ex\]|\\.|\S", re.DOTALL
)
_OPENERS = {"(", "[", r"\{", r"\lvert", r"\lfloor", r"\lceil", r"\lVert"}
_CLOSERS = {")", "]", r"\}", r"\rvert", r"\rfloor", r"\rceil", r"\rVert"}


def _commands(names: str) -> set[str]:
    return {"\\" + name for name in names.split()}


FRACTIONS = _commands("frac tfrac dfrac binom")
_STACKED = _commands("overset underset")
_FONTS = _commands("mathrm mathbf mathcal mathsf mathbb mathit mathfrak boldsymbol")
_ARGUMENTS = dict.fromkeys(FRACTIONS | _STACKED, 2) | dict.fromkeys(_FONTS | _commands("sqrt boxed underbrace"), 1)
_ARGUMENTS |= dict.fromkeys(_commands("hat bar tilde dot widehat widetilde overline vec"), 1)
RELATIONS = {"=", "<", ">"} | _STACKED
RELATIONS |= _commands("le ge leq geq ne neq approx sim in to propto equiv iff implies Rightarrow gtrless lessgtr")
SIGNS = {"+", "-", r"\pm", r"\mp", r"\cup"}
WORDS = _commands("ln log exp min max arg det lim sup inf sin cos tan cot sinh cosh tanh coth arcsin arccos arctan")
LARGE = _commands("sum prod int")

# Widths in ems, from the metrics of Latin Modern.
_WIDTHS = {r"\,": 0.17, r"\;": 0.28, r"\!": -0.17, "\\ ": 0.33, r"\quad": 1.0, r"\qquad": 2.0, r"\colon": 0.72}
_WIDTHS |= {",": 0.28, ".": 0.28, ";": 0.28, "!": 0.28, "'": 0.28, "|": 0.28, "/": 0.5, r"\mid": 0.83, ":": 0.83}
_WIDTHS |= {r"\cdot": 0.72, r"\times": 1.22, r"\infty": 1.0, r"\iff": 2.4, r"\implies": 2.2, r"\displaystyle": 0.0}
_WIDTHS |= dict.fromkeys(_commands("ldots cdots dots ddots"), 1.34) | {"m": 0.88, "w": 0.74, "M": 1.08, "W": 1.08}
_WIDTHS |= dict.fromkeys("itlj", 0.37) | dict.fromkeys("cerszoqb", 0.48) | {"I": 0.52, "N": 0.91, "H": 0.88}
_WIDTHS |= dict.fromkeys(_OPENERS | _CLOSERS, 0.39) | dict.fromkeys("0123456789", 0.5)


@dataclass(frozen=True)
class Node:
    """A token, with what belongs to it: a command's arguments, a bracket's contents, an environment's body."""

    head: str
    tex: str
    parts: tuple[tuple["Node", ...], ...] = ()
    scripts: tuple[tuple[str, tuple["Node", ...]], ...] = ()
    fence: tuple[str, str] | None = None


Nodes = tuple[Node, ...]


class Box(NamedTuple):
    """In ems."""

    width: float
    above: float = 0.72
    below: float = 0.22

    @property
    def height(self) -> float:
        return self.above + self.below


@lru_cache(maxsize=4096)
def parse(tex: str) -> Nodes:
    return _Reader(tex).nodes(())


def source(nodes: Nodes) -> str:
    return "".join(node.tex for node in nodes).strip()


def split(nodes: Nodes, separator: str) -> list[Nodes]:
    """The stretches between the separators."""
    cuts = [-1, *(place for place, node in enumerate(nodes) if node.head == separator), len(nodes)]
    return [nodes[start + 1 : end] for start, end in zip(cuts, cuts[1:], strict=False)]


def _is_sized(before: str) -> bool:
    """Whether the next bracket has a fixed size, as it does where its partner may be on another line."""
    return before.endswith((r"\bigl", r"\bigr", r"\biggl", r"\biggr", r"\Bigl", r"\Bigr"))


class _Reader:
    def __init__(self, tex: str) -> None:
        self.tex = tex
        self.tokens = list(_TOKEN.finditer(tex))
        self.place = 0

    def _next(self) -> str:
        return self.tokens[self.place][0] if self.place < len(self.tokens) else ""

    def _take(self) -> str:
        token = self._next()
        self.place += 1
        return token

    def _offset(self) -> int:
        return self.tokens[self.place].start() if self.place < len(self.tokens) else len(self.tex)

    def nodes(self, stops: tuple[str, ...]) -> Nodes:
        found = []
        while self._next() and not (self._next().startswith(stops) and not _is_sized(self.tex[: self._offset()])):
            found.append(self._node(stops))
        return tuple(found)

    def _argument(self) -> Nodes:
        node = self._node((), alone=True)
        return node.parts[0] if node.head == "{" else (node,)

    def _node(self, stops: tuple[str, ...], alone: bool = False) -> Node:
        """With `alone`, a bracket does not take in what follows it, and no token takes scripts."""
        start, head = self._offset(), self._take()
        head = head[:2] if head.startswith("\\\\") else head
        parts: tuple[Nodes, ...] = ()
        fence = None
        if head == "{" or head.startswith(r"\begin"):
            parts = (self.nodes(("}" if head == "{" else r"\end",)),)
            self._take()
        elif head == r"\left":
            left, parts = self._take(), (self.nodes((r"\right",)),)
            self._take()
            fence = left, self._take()
        elif head in _OPENERS and not alone and not _is_sized(self.tex[:start]):
            parts = (self.nodes((*stops, *_CLOSERS, "&", "\\\\")),)
            fence = head, self._take() if self._next() in _CLOSERS else ""
        elif head in _ARGUMENTS:
            parts = tuple(self._argument() for _ in range(_ARGUMENTS[head]))
        scripts = []
        while not alone and self._next() in ("_", "^"):
            scripts.append((self._take(), self._argument()))
        return Node(head, self.tex[start : self._offset()], parts, tuple(scripts), fence)


@lru_cache(maxsize=16384)
def measure(tex: str, display: bool = True) -> Box:
    return _row(parse(tex), 0 if display else 1)


def inline_width(text: str, math: bool = False) -> float:
    """In ems, within a line of text."""
    if math:
        return measure(text, False).width
    return sum(
        0.3 if c in " .,:;'()!fijlt" else 0.4 if c in "rs" else 0.76 if c.isupper() or c in "mw" else 0.51 for c in text
    )


def _row(nodes: Nodes, style: int) -> Box:
    """Styles are TeX's: 0 for display, 1 for text, 2 and 3 for scripts."""
    boxes = [_scripted(node, style) for node in nodes]
    width = sum(box.width for box in boxes)
    if style < 2:
        width += sum(_spacing(node, first=place == 0) for place, node in enumerate(nodes))
    scale = _scale(style)
    above, below = max((box.above for box in boxes), default=0.0), max((box.below for box in boxes), default=0.0)
    return Box(width, max(above, 0.65 * scale), below)


def _scale(style: int) -> float:
    return (1.0, 1.0, 0.76, 0.62)[min(style, 3)]


def _spacing(node: Node, first: bool) -> float:
    if node.head in RELATIONS:
        return 0.56
    if node.head in SIGNS:
        return 0.0 if first else 0.44
    return 0.17 if node.head in (",", ";", r"\left") else 0.25 if node.head in WORDS | LARGE else 0.0


def _scripted(node: Node, style: int) -> Box:
    base = _base(node, style)
    if not node.scripts:
        return base
    scripts = {mark: _row(nodes, max(style, 1) + 1) for mark, nodes in node.scripts}
    width = max(box.width for box in scripts.values()) + 0.05
    raised, lowered = (scripts[mark].height if mark in scripts else 0.0 for mark in "^_")
    if style == 0 and node.head in (r"\sum", r"\prod", r"\max", r"\min", r"\lim", r"\underbrace"):
        return Box(max(base.width, width), base.above + raised + 0.15, base.below + lowered + 0.15)
    above = max(base.above, raised + max(0.36 * _scale(style), base.above - 0.4)) if raised else base.above
    return Box(base.width + width, above, max(base.below, lowered - 0.35))


def _in_brackets(inner: Box, growing: bool, scale: float) -> Box:
    bracket = 0.39 if not growing or inner.height < 1.3 else 0.6 if inner.height < 1.9 else 0.78
    above, below = max(inner.above + 0.1 * growing, 0.75 * scale), max(inner.below + 0.1 * growing, 0.25 * scale)
    return Box(inner.width + 2 * bracket * scale, above, below)


def _base(node: Node, style: int) -> Box:
    head, scale = node.head, _scale(style)
    if head.startswith(r"\begin"):
        return _array(node)
    if head in FRACTIONS:
        style = {r"\tfrac": max(style, 1), r"\dfrac": 0}.get(head, style)
        top, bottom = (_row(part, style + 1) for part in node.parts)
        width = max(top.width, bottom.width) + (1.5 if head == r"\binom" else 0.24)
        up, down = (0.68, 0.69) if style == 0 else (0.4 * scale, 0.35 * scale)
        return Box(width, top.above + max(up, top.below + 0.33), bottom.below + max(down, bottom.above - 0.15))
    if head in _STACKED:
        label, inner = _row(node.parts[0], 2), _base(node.parts[1][0], style)
        extra = label.height + 0.15
        over = head == r"\overset"
        return Box(max(label.width, inner.width), inner.above + extra * over, inner.below + extra * (not over))
    if node.parts:
        inner = _row(node.parts[0], 0 if head == r"\boxed" else style)
        if node.fence:
            return _in_brackets(inner, head == r"\left", scale)
        wider, higher, lower = {r"\sqrt": (0.95, 0.2, 0.05), r"\boxed": (0.64, 0.32, 0.32)}.get(head, (0, 0, 0))
        weight = 1.12 if head in (r"\mathbf", r"\boldsymbol") else 0.92 if head == r"\mathrm" else 1.0
        return Box(inner.width * weight + wider * scale, inner.above + higher, inner.below + lower)
    if head in LARGE:
        if style:
            return Box(scale * (0.6 if head == r"\int" else 1.06), 0.8 * scale, 0.3 * scale)
        return Box(0.9, 1.36, 0.86) if head == r"\int" else Box(1.44, 1.05, 0.55)
    if head in (r"\biggl", r"\biggr"):
        return Box(_token_width(head), 1.45, 0.95)
    return Box(_token_width(head) * scale, 0.7 * scale, 0.2 * scale * (head in "gjpqyf,/Q" or head[0] == "\\"))


def _token_width(token: str) -> float:
    if token in _WIDTHS:
        return _WIDTHS[token]
    if token in WORDS:
        return inline_width(token[1:])
    if token.endswith("}"):
        return inline_width(token[token.find("{") + 1 : -1]) + 0.2 * token.startswith(r"\op")
    if re.fullmatch(r"\\[bB]igg?[lr]?", token):
        return 0.2
    return 0.78 if token in RELATIONS or token in SIGNS or token.lstrip("\\")[:1].isupper() else 0.58


def _array(node: Node) -> Box:
    kind = node.head[7:-1]
    rows = [
        [
            _row(cell, int(kind not in ("aligned", "gathered") and r"\displaystyle" not in source(cell)))
            for cell in split(row, "&")
        ]
        for row in split(node.parts[0], "\\\\")
    ]
    columns = max(map(len, rows))
    width = sum(max(row[column].width for row in rows if column < len(row)) for column in range(columns))
    stretch, gap, sides = {"cases": (1.2, 1.0, 1.1), "pmatrix": (1.0, 1.0, 1.7)}.get(kind, (1.0, 0.0, 0.3))
    height = sum(
        max(0.87 * stretch, *(box.above for box in row)) + max(0.38 * stretch, *(box.below for box in row))
        for row in rows
    ) + 0.35 * (len(rows) - 1) * (kind in ("aligned", "gathered")) + 0.6 * node.tex.count("ex]")  # fmt: skip
    return Box(width + gap * (columns - 1) + sides, height / 2 + 0.25, height / 2 - 0.25)
