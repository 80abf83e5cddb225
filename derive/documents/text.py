"""Users' text, which has to stay text in the wording's markup and in every format."""

import re
import string
import unicodedata
from collections.abc import Iterator
from itertools import groupby

import sympy as sp
from sympy.printing.pretty.pretty_symbology import greek_unicode

# While text passes through markup, its punctuation waits in a private plane of Unicode, where nothing reads it.
_PLANE = 0xF0000
_HIDDEN = {ord(mark): _PLANE + ord(mark) for mark in string.punctuation}
_REVEALED = {hidden: mark for mark, hidden in _HIDDEN.items()}

_COMMANDS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater",
    "|": "textbar", '"': "textquotedbl", "`": "textasciigrave",
}  # fmt: skip
_SIGNS = {
    "−": "-", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "∼": r"\sim", "∞": r"\infty", "∈": r"\in",
    "∑": r"\sum", "∏": r"\prod", "∫": r"\int", "√": r"\surd", "∂": r"\partial", "∇": r"\nabla", "∝": r"\propto",
    "≡": r"\equiv", "∩": r"\cap", "∪": r"\cup", "⊂": r"\subset", "⇒": r"\Rightarrow", "⇔": r"\Leftrightarrow",
    "↔": r"\leftrightarrow", "≷": r"\gtrless", "≪": r"\ll", "≫": r"\gg", "′": "'", "⋅": r"\cdot", "ℓ": r"\ell",
    "ℝ": r"\mathbb{R}", "✓": r"\checkmark", "ς": r"\varsigma", "ϵ": r"\epsilon", "ϕ": r"\phi", "ħ": r"\hbar",
}  # fmt: skip
_SIGNS |= {letter: sp.latex(sp.Symbol(name.replace("amda", "ambda"))) for name, letter in greek_unicode.items()}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328\u0331",
                    "`'^~=u.\"rHvdcckb", strict=True))  # fmt: skip
_KNOWN_TO_LATEX = re.compile("(?![ĦħĸĿŀŉŦŧſ])[ -~¡-ž‐-―‘’‚“”„†‡•…‰‹›€™←↑→↓]")
_LONGEST_WORD = 24
_EAST_ASIAN = {"CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "HALFWIDTH"}

UNICODE_TEXT = r"\unicodetext"
"""The macro around words that need LuaLaTeX."""


def clean(text: str) -> str:
    """The text on one line, with composed accents and without control characters."""
    kept = (c for c in unicodedata.normalize("NFC", text) if c.isspace() or unicodedata.category(c)[0] != "C")
    return re.sub(r"\s+", " ", "".join(kept))


def hide(text: str) -> str:
    return clean(text).translate(_HIDDEN)


def reveal(text: str) -> str:
    return text.translate(_REVEALED)


def escape_latex(text: str) -> str:
    """Text that LaTeX sets as it was typed.

    Words with letters that pdflatex lacks are marked for LuaLaTeX. A sign that it lacks shows as its code point.
    """
    text, written, done = clean(text), "", 0
    for start, end, script in _unicode_spans(text):
        written += _for_pdflatex(text[done:start]) + rf"{UNICODE_TEXT}{{{script}}}{{{text[start:end]}}}"
        done = end
    return written + _for_pdflatex(text[done:])


def _unicode_spans(text: str) -> list[tuple[int, int, str]]:
    """Where pdflatex lacks letters, and their script. Neighbouring words stay together, as some run right to left."""
    spans: list[tuple[int, int, str]] = []
    start = 0
    for script, group in groupby(() if text.isascii() else _scripts(text)):
        end = start + len(list(group))
        if script and any(c.isalpha() and "[U+" in _latex_character(c) for c in text[start:end]):
            continues = spans and spans[-1][2] == script and not text[spans[-1][1] : start].strip(" ,-.")
            spans.append((spans.pop()[0] if continues else start, end, script))
        start = end
    return spans


def _scripts(text: str) -> Iterator[str]:
    """The script of each character, or "" between words. Marks and a script's own punctuation follow their word."""
    script = ""
    for character in text:
        kind, (first, *_) = unicodedata.category(character), re.findall("[A-Z]+", unicodedata.name(character, "CJK"))
        if kind[0] == "L" and not (script and kind == "Lm"):
            script = "CJK" if first in _EAST_ASIAN else first.title()
        elif character.isascii() or kind[0] not in "LMP":
            script = ""
        yield script


def _for_pdflatex(text: str) -> str:
    words = []
    for word in text.split(" "):
        glue = r"\allowbreak{}" if len(word) > _LONGEST_WORD else ""
        words.append(glue.join(map(_latex_character, word)))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", " ".join(words))


def _latex_character(character: str) -> str:
    if character in "&%$#_{}":
        return "\\" + character
    if character in "[]*":  # After a line break or an item, these would be read as its options.
        return f"{{{character}}}"
    if character in _COMMANDS:
        return rf"\{_COMMANDS[character]}{{}}"
    if _KNOWN_TO_LATEX.match(character):
        return character
    if character in _SIGNS:
        return rf"\ensuremath{{{_SIGNS[character]}}}"
    kind, _, _ = unicodedata.decomposition(character).partition(" ")
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if kind in ("<sub>", "<super>"):
        return rf"\text{kind[1:-1]}script{{{_latex_character(base)}}}"
    if marks and base.isascii() and all(mark in _ACCENTS for mark in marks):
        letter = _latex_character(base)
        for mark in marks:
            letter = rf"\{_ACCENTS[mark]}{{{letter}}}"
        return letter
    if kind.startswith("<"):
        return "".join(map(_latex_character, (base, *marks)))
    return f"{{[U+{ord(character):04X}]}}"


def escape_markdown(text: str) -> str:
    """Text in which neither GitHub nor Quarto finds any markup."""
    return re.sub(r"[\\`*_{}\[\]<>#|$&~^@]|(?<=-)-|:(?=\w+:|:)", lambda mark: "\\" + mark[0], text)
