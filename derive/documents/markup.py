"""Read the markup that wording is written in: prose, `$..$`, `\\[..\\]`, lists and tables."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from derive.documents.blocks import Block, Display, Items, NewFrame, Paragraph, Prose, Row, Run, Table
from derive.documents.dialects import in_dialect
from derive.documents.formula import SIGNS, Node, Nodes, parse, source, split
from derive.documents.notation import Notation
from derive.documents.text import hide, reveal

# Values arrive between these marks, so that the same one serves in prose and in mathematics.
MATH, END_MATH, TEXT, END_TEXT, NEW_PARAGRAPH = "\ue000\ue001\ue002\ue003\ue004"

_BLOCK = re.compile(
    r"(?<!\\)\\\[(?P<display>.*?)\\\]|\\begin\{table\}(?P<table>.*?)\\end\{table\}"
    r"|\\begin\{answer\}(?P<answer>.*?)\\end\{answer\}"
    rf"|\\figures\{{(?P<figures>.*?)\}}|(?P<frame>\\newframe)|{NEW_PARAGRAPH}",
    re.DOTALL,
)
_INLINE = re.compile(rf"(\$[^$]*\$|{MATH}.*?{END_MATH}|\*\*|\*)", re.DOTALL)
_OF_A_CLASS = re.compile(rf"(\b[CDRg]|\\boldsymbol\{{\\(?:mu|Sigma)\}})_([\dij]|\{{[\dij{MATH}{END_MATH}]+\}})")
_NOT_OURS = re.compile(rf"({TEXT}.*?{END_TEXT}|{MATH}.*?{END_MATH})|[^{TEXT}{MATH}]+", re.DOTALL)
"""Its group is a value or the user's text. What else it matches is the wording's own."""
_REASON = "\ue005"


def read_blocks(
    markup: str, notation: Notation, figures: Callable[[list[str]], list[Block]]
) -> Iterator[Block | Display]:
    start = 0
    for found in _BLOCK.finditer(markup):
        yield from _paragraphs(markup[start : found.start()], notation)
        start = found.end()
        if found["display"] is not None:
            yield from [Display(rows)] if (rows := _rows(found["display"], notation)) else []
        elif found["table"] is not None:
            yield _table(found["table"], notation)
        elif found["answer"] is not None:
            runs = read_prose(found["answer"], notation)
            tex = " ".join(run.content if run.math else rf"\text{{{hide(run.content)}}}" for run in runs)
            yield Display((Row(rf"\boxed{{{tex}}}"),))
        elif found["figures"] is not None:
            yield from figures(found["figures"].split())
        elif found["frame"]:
            yield NewFrame()
    yield from _paragraphs(markup[start:], notation)


def _paragraphs(markup: str, notation: Notation) -> Iterator[Block]:
    masked = _masked(markup)
    starts = [found.start() for found in re.finditer(r"(?m)^[ \t]*- ", masked)]
    if prose := read_prose(markup[: starts[0]] if starts else markup, notation):
        yield Paragraph(prose)
    if starts:
        items = (markup[start:end].strip()[2:] for start, end in zip(starts, [*starts[1:], None], strict=True))
        yield Items(tuple(read_prose(item, notation) for item in items))


def _masked(markup: str) -> str:
    """The markup with its mathematics blanked out, to search for marks that count only in prose."""
    return _INLINE.sub(lambda found: "m" * len(found[0]), markup)


def _split_prose(markup: str, separator: str) -> list[str]:
    cuts = [found.span() for found in re.finditer(separator, _masked(markup))]
    return [markup[start:end] for (_, start), (end, _) in zip([(0, 0), *cuts], [*cuts, (None, 0)], strict=True)]


@lru_cache(maxsize=4096)
def read_prose(markup: str, notation: Notation) -> Prose:
    runs: list[Run] = []
    bold = italic = False
    markup = re.sub(r"\s+", " ", markup.replace(NEW_PARAGRAPH, " ")).strip()
    markup = re.sub(
        f"{TEXT}(samples?|hypothes[ie]s|[a-z]+ region){END_TEXT}", r"\1", markup
    )  # Words that a macro chose.
    markup = _NOT_OURS.sub(lambda found: found[1] or in_dialect(found[0], notation), markup)
    for piece in _INLINE.split(markup):
        if piece in ("**", "*"):
            bold, italic = bold ^ (piece == "**"), italic ^ (piece == "*")
        elif piece.startswith(("$", MATH)):
            if tex := _mathematics(piece.strip("$"), notation):
                runs.append(Run(tex, True, bold, italic))
        elif text := re.sub(f"[{TEXT}{END_TEXT}]", "", re.sub(r" (?=[,.;:)](?!\d))", "", piece)):
            runs.append(Run(reveal(re.sub(" +", " ", text).replace("--", "–")), False, bold, italic))
    return () if all(run.content.isspace() for run in runs) else tuple(runs)


def _mathematics(markup: str, notation: Notation) -> str:
    """Plain LaTeX. What stands in `\\text` keeps its punctuation hidden until a format writes it."""
    tex = re.sub(r"\\text\{[^{}]*\}", lambda found: re.sub(f"[{TEXT}{END_TEXT}]", "", found[0]), markup)
    tex = tex.replace(TEXT, r"\text{").replace(END_TEXT, "}").replace(NEW_PARAGRAPH, " ")
    tex = _renumbered(tex, notation) if notation.first_class or notation.truth_first else tex
    tex = _NOT_OURS.sub(lambda found: found[1] or notation.relettered(found[0]), tex)
    tex = re.sub(rf"{MATH}1{END_MATH}\s*\\cdot(?![a-z])\s*(?={MATH}(?!-))", "", tex)
    tex = re.sub(rf"\+\s*{MATH}-", f"- {MATH}", tex)
    tex = re.sub(rf"(-|\\cdot|\\times)(\s*){MATH}(-.*?){END_MATH}", r"\1\2\\left(\3\\right)", tex)
    tex = re.sub(rf"(\\(?!H{MATH})[A-Za-z]+){END_MATH}?(?={MATH})|(\\[A-Za-z]+){END_MATH}(?=[A-Za-z])", r"\1\2 ", tex)
    tex = notation.expand(re.sub(f"[{MATH}{END_MATH}]", "", tex))
    tex = re.sub(r"(?<![A-Za-z])P\(([^()]*\\sum[^()]*)\)", r"P\\!\\left(\1\\right)", tex)
    return re.sub(r"(?<!\\) (?=[,.](?!\d))", "", re.sub(r"\s+", " ", tex)).strip()


def _renumbered(tex: str, notation: Notation) -> str:
    """The wording's own symbols of a class, such as `C_{10}` or `g_0`, in the course's numbers. Values stay."""

    def numbered(found: re.Match[str]) -> str:
        if tex.count(MATH, 0, found.start()) > tex.count(END_MATH, 0, found.start()):
            return found[0]
        places = re.findall(rf"(?<={MATH})\d+|\w", found[2])
        places = places[::-1] if found[1] == "C" and notation.truth_first else places
        letter = r"\lambda" if found[1] == "C" and notation.losses else found[1]
        return f" {letter}_{{{''.join(map(notation.number, places))}}}"

    return _OF_A_CLASS.sub(numbered, tex)


@lru_cache(maxsize=4096)
def _rows(markup: str, notation: Notation) -> tuple[Row, ...]:
    reasons = []

    def set_aside(found: re.Match[str]) -> str:
        reason, *rest = _split_prose(found[1], r"\\\\")
        reasons.append(read_prose(reason, notation))
        return _REASON + "".join("\\\\" + part for part in rest)

    markup = re.sub(r"&&(.*?)(?=&&|\Z)", set_aside, markup, flags=re.DOTALL)
    nodes = parse(_mathematics(markup, notation))
    if r"\exp" in markup and TEXT not in markup:  # One display has one way to write a long exponential.
        nodes = parse("".join(map(_as_exp, nodes)))
    rows = (source(row) for row in split(nodes, "\\\\"))
    return tuple(Row(row[:-1].strip(), reasons.pop(0)) if row.endswith(_REASON) else Row(row) for row in rows if row)


def _as_exp(node: Node) -> str:
    power = source(node.scripts[0][1]) if node.head == "e" and len(node.scripts) == 1 else ""
    if "/" not in power and "^" not in power:
        return node.tex
    sign, (top, *bottom) = "-" * power.startswith("-"), split(parse(power.removeprefix("-")), "/")
    if len(bottom) == 1 and len(bottom[0]) == 1 and not any(one.head in SIGNS for one in top):
        power = rf"{sign}\frac{{{_unbracketed(top)}}}{{{_unbracketed(bottom[0])}}}"
    return rf"\exp\!\left( {power} \right) "


def _unbracketed(nodes: Nodes) -> str:
    return source(nodes[0].parts[0] if len(nodes) == 1 and nodes[0].head == "(" and not nodes[0].scripts else nodes)


def _table(markup: str, notation: Notation) -> Table:
    lines = (line for line in _split_prose(markup.replace(NEW_PARAGRAPH, " "), r"\\\\") if line.strip())
    header, *rows = (tuple(read_prose(cell, notation) for cell in _split_prose(line, "&")) for line in lines)
    return Table(header, tuple(row + ((),) * (len(header) - len(row)) for row in rows))
