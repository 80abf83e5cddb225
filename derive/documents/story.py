"""The teacher's own words as markup, with a value for each `{{name}}`."""

import re
from collections.abc import Callable

import sympy as sp

from derive.documents.markup import END_MATH, END_TEXT, MATH, NEW_PARAGRAPH, TEXT
from derive.documents.printer import fenced, is_compound
from derive.documents.text import hide
from derive.model.parts import PLACEHOLDER, Latex, Story

Shown = Callable[[str], str | None]
"""The LaTeX that stands for a name, if it is the problem's."""


def story_markup(runs: Story, shown: Shown, printed: Callable[[sp.Basic], str]) -> str:
    def markup(run: str | Latex | sp.Basic) -> str:
        if isinstance(run, str):
            return _text(run, shown)
        return _latex(run, shown) if isinstance(run, Latex) else f"{MATH}{printed(run)}{END_MATH}"

    return "".join(map(markup, runs))


def _text(text: str, shown: Shown) -> str:
    def words(stretch: str) -> str:
        return NEW_PARAGRAPH.join(f"{TEXT}{hide(part)}{END_TEXT}" for part in re.split(r"\n\s*\n", stretch))

    written, done = "", 0
    for found in PLACEHOLDER.finditer(text):
        if tex := shown(found[1]):
            written, done = written + words(text[done : found.start()]) + f"{MATH}{tex}{END_MATH}", found.end()
    return written + words(text[done:])


def _latex(run: Latex, shown: Shown) -> str:
    tex = PLACEHOLDER.sub(lambda found: _in_place(shown(found[1]) or found[0], found), run.tex)
    tex = MATH + re.sub(r"(?<=\\text\{)[^{}]*", lambda words: hide(words[0]), tex) + END_MATH
    return rf"\[ {tex} \]" if run.display else tex


def _in_place(value: str, place: re.Match[str]) -> str:
    """With the brackets, braces or dot that keep it apart from its neighbours, as in `x - (-1)` and `2 \\cdot 3`."""
    before, after = place.string[max(place.start() - 40, 0) : place.start()].rstrip(), place.string[place.end() :][:1]
    operand = after in ("^", "!") or re.search(
        r"([-+\w)]|\\cdot|\\times)$", re.sub(r"\\(?!cdot|times)[a-z]+$", "", before)
    )
    if operand and (is_compound(value) or r"\frac" in value and after == "^"):
        return fenced(value)
    if re.search(r"(\d|\}\})$", before) and value.startswith((*"0123456789", r"\frac")):
        return rf"\cdot {value}"
    return f"{{{value}}}" if re.search(r"([_^}]|\\[a-z]+)$", place.string[: place.start()][-40:]) else value
