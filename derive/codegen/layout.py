"""The layout of generated source: templates, docstrings, long lines and tables."""

import re
import textwrap
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

WIDTH = 120

_HEAD = re.compile(r"return |if |elif |[\w.\[\], ]+ [-+*/]?= ")
_UNBREAKABLE = re.compile(r'"(?:[^"\\]|\\.)*"|(?<= )(?:[-+*/&|@<>]|[<>=!]=|and|or|if|else) | \*\* |lambda [^:]*: ')


@cache
def _environment() -> Any:
    import jinja2  # Most modules need no template.

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(str(files("derive.templates") / "python")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def render(template: str, /, **context: Any) -> str:
    """A template of `templates/python`, filled in."""
    return _environment().get_template(template).render(context)


def statements(lines: Iterable[str], depth: int = 1) -> str:
    """One-line statements, indented, with those that are too long broken."""
    return "\n".join(_fitted("    " * depth + line) for line in lines)


def _fitted(line: str) -> str:
    if len(line) <= WIDTH:
        return line
    code = line.lstrip()
    margin = line[: len(line) - len(code)]
    if head := _HEAD.match(code):
        closing = ":" * code.startswith(("if ", "elif "))
        opening, inner, closing = head.group() + "(", code[head.end() : len(code) - len(closing)], ")" + closing
    else:
        start, end = code.index("(") + 1, code.rindex(")")
        opening, inner, closing = code[:start], code[start:end], code[end:]
    # A condition breaks before an `and`, and a call after a comma, wherever the pieces between those fit a line.
    joint = " and " if code.startswith(("if ", "elif ")) else ", "
    room = WIDTH - len(margin) - len(joint) - 4
    pieces = [
        piece.replace(" ", "\0")
        if len(piece) <= room
        else _UNBREAKABLE.sub(lambda match: match.group().replace(" ", "\0"), piece)
        for piece in _outermost(inner, joint)
    ]
    kept = (" and\0" if joint == " and " else joint).join(pieces)
    return "\n".join([margin + opening, _filled(kept, margin + "    ").replace("\0", " "), margin + closing])


def _outermost(code: str, joint: str) -> list[str]:
    """The code, split at each joint that is in no bracket and no string."""
    pieces, start, depth = [], 0, 0
    for match in re.finditer(rf'"(?:[^"\\]|\\.)*"|[][()]|{joint}', code):
        depth += (match.group() in "([") - (match.group() in ")]")
        if not depth and match.group() == joint:
            pieces.append(code[start : match.start()])
            start = match.end()
    return [*pieces, code[start:]]


def _filled(text: str, margin: str, more: str = "") -> str:
    if len(margin) + len(text) <= WIDTH:
        return margin + text
    indents = {"initial_indent": margin, "subsequent_indent": margin + more}
    return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False, **indents)  # type: ignore[arg-type]


def docstring(paragraphs: Iterable[str], depth: int = 1) -> str:
    """Plain text as a docstring, whatever characters it holds. A line that starts with a space is set off as code."""
    margin = "    " * depth
    blocks: list[str] = []
    for paragraph in filter(str.strip, paragraphs):
        lines: list[str] = []
        for line in filter(str.strip, paragraph.split("\n")):
            words = " ".join("".join(char if char.isprintable() else " " for char in line).split())
            words = ('"""' if not blocks and not lines else "") + words.replace("\\", "\\\\").replace('"', '\\"')
            lines.append(
                _filled(words, margin + "    ", "    ") if line[0] == " " and blocks else _filled(words, margin)
            )
        blocks.append("\n".join(lines))
    text = "\n\n".join(blocks) or margin + '"""'
    return f'{text}"""' if "\n" not in text and len(text) <= WIDTH - 3 else f'{text}\n{margin}"""'


def array_literal(name: str, values: Any) -> str:
    """The definition of a constant array, from nested tuples of floats."""
    items = re.sub(r"\b(inf|nan)\b", r"np.\1", repr(values)).replace(",)", ")").replace("(", "[").replace(")", "]")
    return _fitted(f"{name} = np.array({items})")
