"""Users' text, which has to stay text in the wording's markup and in every format."""

import re
import string
import unicodedata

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


def clean(text: str) -> str:
    """The text on one line, with composed accents and without control characters."""
    kept = (c for c in unicodedata.normalize("NFC", text) if c.isspace() or unicodedata.category(c)[0] != "C")
    return re.sub(r"\s+", " ", "".join(kept))


def hide(text: str) -> str:
    return clean(text).translate(_HIDDEN)


def reveal(text: str) -> str:
    return text.translate(_REVEALED)


def escape_latex(text: str) -> str:
    """Text that pdflatex sets as it was typed. A character that its stock fonts lack shows as its code point."""
    words = []
    for word in clean(text).split(" "):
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
    if marks and all(mark in _ACCENTS for mark in marks):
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
