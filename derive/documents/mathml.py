"""LaTeX mathematics as MathML Core, the part that every browser sets.

Converters write boxes, alignments, bold Greek and operator names in elements that Chromium ignores.
"""

import html
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

from latex2mathml.symbols_parser import convert_symbol

from derive.documents.formula import FRACTIONS, LARGE, RELATIONS, SIGNS, WORDS, Node, Nodes, parse, split
from derive.documents.text import reveal

_CHARACTERS = {
    "-": "−",
    "'": "′",
    "*": "∗",
    r"\sim": "∼",
    r"\colon": ":",
    r"\lvert": "|",
    r"\rvert": "|",
    r"\cdot": "⋅",
}
_CHARACTERS |= {r"\{": "{", r"\}": "}", r"\|": "‖", r"\lVert": "‖", r"\rVert": "‖", r"\dots": "…", r"\%": "%"}
_SPACES = {r"\,": 0.17, r"\;": 0.28, "\\ ": 0.33, r"\quad": 1, r"\qquad": 2, r"\!": 0, r"\displaystyle": 0}
_ACCENTS = {r"\hat": "ˆ", r"\widehat": "ˆ", r"\bar": "¯", r"\overline": "¯", r"\tilde": "˜", r"\widetilde": "˜"}
_ACCENTS |= {r"\vec": "→", r"\dot": "˙"}
_FONTS = {r"\mathbf": "BOLD", r"\boldsymbol": "BOLD ITALIC", r"\mathcal": "SCRIPT", r"\mathbb": "DOUBLE-STRUCK"}
_FONTS |= {r"\mathsf": "SANS-SERIF", r"\mathit": "ITALIC", r"\mathfrak": "FRAKTUR", r"\mathrm": ""}
_OPERATORS = RELATIONS | SIGNS | LARGE | {",", ";", ":", r"\mid", r"\cdot", r"\times", r"\cap", r"\notin"}
_LIMITS = {r"\sum", r"\prod", r"\min", r"\max", r"\lim", r"\sup", r"\inf"}
_BIG = re.compile(r"\\([bB]igg?)[lr]?")
_DISPLAY, _UPRIGHT = ' displaystyle="true"', ' mathvariant="normal"'
_THIN = '<mspace width="0.17em"/>'


@lru_cache(maxsize=4096)
def mathml(tex: str, display: bool) -> str:
    return f"<math{_DISPLAY * display}>{_row(parse(tex), display)}</math>"


def _row(nodes: Nodes, display: bool = False, font: str | None = None) -> str:
    written: list[str] = []
    for last, node, following in zip((None, *nodes), nodes, (*nodes[1:], None), strict=False):
        if last and _BIG.fullmatch(last.head):
            element = _big(node, 2.2 if "gg" in last.head else 1.2)
        elif node.head in SIGNS and (last is None or last.head in _OPERATORS):
            element = f'<mo form="prefix">{_character(node.head)}</mo>'
        else:
            element = _element(node, display, font)
        written.append(_with_scripts(element, node, display))
        if node.head in WORDS or node.head.startswith(r"\operatorname"):
            before = last is not None and last.head not in _OPERATORS and last.head not in _SPACES
            written[-1] = _THIN * before + written[-1] + _THIN * bool(following and not following.fence)
    # Digits arrive one at a time.
    return "<mrow>" + "".join(written).replace("</mn><mn>", "") + "</mrow>"


def _with_scripts(element: str, node: Node, display: bool) -> str:
    scripts = dict(node.scripts)
    if not scripts:
        return element
    low, high = ("under", "over") if display and node.head in _LIMITS else ("sub", "sup")
    tag = "m" + low * ("_" in scripts) + high * ("^" in scripts)
    return f"<{tag}>{element}{''.join(_row(scripts[mark]) for mark in '_^' if mark in scripts)}</{tag}>"


def _element(node: Node, display: bool, font: str | None) -> str:
    head, parts = node.head, node.parts
    if node.fence:
        return _fenced(_row(parts[0], display, font), *node.fence, stretchy=head == r"\left")
    if head.startswith(r"\begin"):
        return _table(head[7:-1], parts[0])
    if head in FRACTIONS:
        style = {r"\tfrac": ' displaystyle="false"', r"\binom": ' linethickness="0"'}.get(head, "")
        fraction = f"<mfrac{style}>{_row(parts[0])}{_row(parts[1])}</mfrac>"
        return _fenced(fraction, "(", ")") if head == r"\binom" else fraction
    if head in (r"\overset", r"\underset"):
        tag = "m" + head[1:-3]
        return f"<{tag}>{_row(parts[1])}{_row(parts[0])}</{tag}>"
    if head in _ACCENTS:
        return f'<mover accent="true">{_row(parts[0], font=font)}<mo stretchy="false">{_ACCENTS[head]}</mo></mover>'
    if head == r"\sqrt":
        return f"<msqrt>{_row(parts[0], display)}</msqrt>"
    if head == r"\boxed":
        return f'<mrow class="boxed" displaystyle="true">{_row(parts[0], True)}</mrow>'
    if parts:
        return _row(parts[0], display, _FONTS.get(head, font))
    return _token(head, font)


def _token(token: str, font: str | None) -> str:
    if token in _SPACES or _BIG.fullmatch(token):
        return f'<mspace width="{_SPACES.get(token, 0)}em"/>'
    if token.startswith((r"\text{", r"\operatorname{")):
        return f"<mtext>{html.escape(reveal(token[token.index('{') + 1 : -1])).replace(' ', '&#160;')}</mtext>"
    if token in WORDS:
        return f"<mi>{token[1:]}</mi>"
    if token.isdigit() or token == ".":
        return f"<mn>{token}</mn>"
    character = _character(token)
    if token in _OPERATORS:
        return f"<mo>{character}</mo>"
    if token == r"\colon":
        return '<mo lspace="0.1em" rspace="0.33em">:</mo>'
    if font:
        name = re.sub("LATIN |GREEK |LETTER ", "", unicodedata.name(character[0], ""))
        for spelling in (f"MATHEMATICAL {font} {name}", f"{font} {name}"):
            with suppress(KeyError):
                return f"<mi>{unicodedata.lookup(spelling)}</mi>"
    upright = font == "" or token[0] == "\\" and character.isupper()
    return f"<mi{_UPRIGHT * upright}>{character}</mi>"


def _character(token: str) -> str:
    code = convert_symbol(token) if token not in _CHARACTERS and token[0] == "\\" else None
    return html.escape(chr(int(code, 16)) if code else _CHARACTERS.get(token, token))


def _bracket(token: str, attributes: str) -> str:
    return f'<mo {attributes} lspace="0" rspace="0">{_character(token)}</mo>' if token not in ("", ".") else ""


def _fenced(inside: str, left: str, right: str, stretchy: bool = True) -> str:
    attributes = 'stretchy="true" symmetric="true"' if stretchy else 'stretchy="false"'
    return f"<mrow>{_bracket(left, attributes)}{inside}{_bracket(right, attributes)}</mrow>"


def _big(node: Node, ems: float) -> str:
    return _bracket(node.head, f'stretchy="true" symmetric="true" minsize="{ems}em" maxsize="{ems}em"')


def _table(kind: str, body: Nodes) -> str:
    def cell(nodes: Nodes) -> str:
        display = kind == "aligned" or any(node.head == r"\displaystyle" for node in nodes)
        return f"<mtd{_DISPLAY * display}>{_row(nodes, display)}</mtd>"

    rows = "".join(f"<mtr>{''.join(map(cell, split(row, '&')))}</mtr>" for row in split(body, "\\\\"))
    table = f'<mtable class="{kind}">{rows}</mtable>'
    brackets = {"cases": (r"\{", ""), "pmatrix": "()", "bmatrix": "[]"}.get(kind, ("", ""))
    return _fenced(table, brackets[0], brackets[1])
