"""Make blocks fit a width, and say how tall they then are. Lengths are in ems."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from derive.documents.blocks import Block, Display, Equations, Items, Line, Paragraph, Prose, Row, Run, Table
from derive.documents.breaking import aligned, aligned_width, packed, statements, width_of, with_roomy_cases
from derive.documents.formula import inline_width, measure, parse, source

_MARGIN = 0.96
"""The share of the width that is filled, since widths are estimates."""
_BEFORE_REASON, _BETWEEN_COLUMNS = 2.2, 1.25
_LINE = 1.25
_TALLEST_TABLE = 45


def fit(blocks: Iterable[Block], width: float) -> tuple[Block, ...]:
    """With an infinite width, the blocks are left to be fitted later."""
    if math.isinf(width):
        return tuple(blocks)
    fitted: list[Block] = []
    for block in blocks:
        if isinstance(block, Display):
            lines = _display(block, width * _MARGIN)
            if fitted and isinstance(lead := fitted[-1], Paragraph) and isinstance(lines[0], Paragraph):
                # The reasons have become sentences, so the one before them no longer leads to a display.
                last = replace(lead.prose[-1], content=re.sub(":$", ".", lead.prose[-1].content))
                fitted[-1] = Paragraph((*lead.prose[:-1], last))
            fitted += lines
        elif isinstance(block, Paragraph):
            fitted += _paragraph(block.prose, width * _MARGIN)
        elif isinstance(block, Items):
            fitted.append(replace(block, items=tuple(_breakable(item, width) for item in block.items)))
        elif isinstance(block, Table):
            fitted += _tables(block, width * _MARGIN)
        else:
            fitted.append(block)
    return tuple(fitted)


def prose_width(prose: Prose) -> float:
    return sum(inline_width(run.content, run.math) for run in prose)


def _breakable(prose: Prose, width: float) -> Prose:
    """Braces keep a formula on one line. A long one loses them, since it could stick out of that line."""

    def loosened(run: Run) -> Run:
        nodes = parse(run.content) if run.math and inline_width(run.content, True) > 0.3 * width else ()
        braced = len(nodes) == 1 and nodes[0].head == "{" and not nodes[0].scripts
        return replace(run, content=source(nodes[0].parts[0])) if braced else run

    return tuple(map(loosened, prose))


def _paragraph(prose: Prose, width: float) -> list[Block]:
    """Mathematics that is too large for a line of text gets a display."""
    for place, run in enumerate(prose):
        if run.math and ((box := measure(run.content, False)).width > 0.6 * width or box.height > 2.3):
            before, after = prose[:place], prose[place + 1 :]
            stop = ""
            if after and not after[0].math:
                stop = after[0].content[0] * (after[0].content[0] in ",.;:")
                rest = after[0].content[len(stop) :].lstrip()
                after = (replace(after[0], content=rest),) * bool(rest) + after[1:]
            return [
                *([Paragraph(before)] if before else []),
                *_display(Display((Row(run.content + stop),)), width),
                *(_paragraph(after, width) if after else []),
            ]
    return [Paragraph(prose)]


@lru_cache(maxsize=4096)
def _display(display: Display, width: float) -> tuple[Block, ...]:
    rows = tuple(replace(row, tex=with_roomy_cases(_without_a_stop(row.tex))) for row in display.rows)
    if any(row.reason for row in rows):
        return _with_reasons(rows, width)
    if len(rows) == 1:
        parts = statements(rows[0].tex)
        if all(width_of(part) <= width for part in parts):
            return (_equations([Line("", line) for line in packed(parts, width, r" \qquad ")], False, width),)
        rows = tuple(map(Row, parts))
    lines = [line for row in aligned(tuple(row.tex for row in rows), width) for line in row]
    return (_equations(lines, len(lines) > 1, width),)


def _without_a_stop(tex: str) -> str:
    """A box ends its sentence by itself."""
    nodes = parse(tex) if r"\boxed" in tex else ()
    if [node.head for node in nodes[-2:]] == [r"\boxed", "."]:
        return tex.rstrip(". ")
    return re.sub(r" *(?<!\\right)\.\s*\}\s*$", "}", tex) if nodes and nodes[-1].head == r"\boxed" else tex


def _equations(lines: Sequence[Line], is_aligned: bool, width: float) -> Equations:
    block = Equations(tuple(lines), is_aligned)
    return replace(block, tight=width_needed(block) > 0.93 * width)


def width_needed(block: Block) -> float:
    """Of a fitted block. Prose takes any width."""
    if isinstance(block, Equations):
        reasons = max(prose_width(line.reason) + _BEFORE_REASON if line.reason else 0.0 for line in block.lines)
        return aligned_width(block.lines) + reasons
    return sum(_column_widths(block)) if isinstance(block, Table) else 0.0


def _column_widths(table: Table) -> list[float]:
    return [max(map(prose_width, column)) + _BETWEEN_COLUMNS for column in zip(table.header, *table.rows, strict=False)]


def _with_reasons(rows: Sequence[Row], width: float) -> tuple[Block, ...]:
    """Reasons go beside their rows if there is room, and otherwise between them as sentences."""
    room = width - _BEFORE_REASON - max(prose_width(row.reason) for row in rows)
    broken = aligned(tuple(row.tex for row in rows), max(room, 0.6 * width))
    lines = [
        replace(line, reason=row.reason) if line is group[-1] else line
        for row, group in zip(rows, broken, strict=True)
        for line in group
    ]
    if aligned_width(lines) <= room and len(lines) <= len(rows) + 1:
        return (_equations(lines, True, width),)
    blocks: list[Block] = []
    for row in rows:
        blocks += _paragraph(_as_sentence(row.reason), width) if row.reason else []
        blocks += _display(Display((Row(row.tex),)), width)
    return tuple(blocks)


def _as_sentence(reason: Prose) -> Prose:
    runs = list(reason)
    if not runs[0].math:
        runs[0] = replace(runs[0], content=runs[0].content[0].upper() + runs[0].content[1:])
    if not runs[-1].math:
        runs[-1] = replace(runs[-1], content=re.sub(r"[,.;]$", "", runs[-1].content))
    return (*runs, Run(":"))


def _tables(table: Table, width: float) -> Iterator[Table]:
    """A wide table as several, each with the first column, and a long one in lengths that fit a page."""
    widths, groups = _column_widths(table), [[0]]
    for column in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[place] for place in (*groups[-1], column)) > 1.12 * width:
            groups.append([0])
        groups[-1].append(column)
    for group in groups:
        header, *rows = (tuple(row[place] for place in group) for row in (table.header, *table.rows))
        tight = sum(widths[place] for place in group) > 0.9 * width
        tallest = max((_tallest(cell) for row in rows for cell in row), default=_LINE)
        stretch = round(min(max(1.25, (tallest + 0.3) / _LINE), 2.0), 2)
        length = int(_TALLEST_TABLE / max(stretch * _LINE, tallest))
        for start in range(0, len(rows), length):
            yield Table(header, tuple(rows[start : start + length]), tight, stretch)


def height(block: Block, width: float) -> float:
    """The height with the space around it."""
    if isinstance(block, Paragraph):
        return _prose_height(block.prose, width) + 0.4
    if isinstance(block, Items):
        return sum(_prose_height(item, width - 2.5) + 0.35 for item in block.items) + 0.6
    if isinstance(block, Equations):
        return sum(max(measure(f"{line.left} {line.right}").height, _LINE) + 0.4 for line in block.lines) + 1.1
    if isinstance(block, Table):
        return sum(max(block.stretch * _LINE, *map(_tallest, row)) for row in (block.header, *block.rows)) + 2.4
    return math.inf


def _tallest(prose: Prose) -> float:
    return max([_LINE, *(measure(run.content, False).height + 0.1 for run in prose if run.math)])


def _prose_height(prose: Prose, width: float) -> float:
    return (math.ceil(1.04 * prose_width(prose) / width) - 1) * _LINE + _tallest(prose)
