"""`derive table`."""

import csv
import io
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from derive.cli.console import emit, say, track
from derive.cli.options import Force, Output, Source, solved, takes_source
from derive.cli.write import format_of
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.model.grid import Column, Grid
    from derive.parsing import Problem
    from derive.parsing.ranges import Range

Over = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUES", help='Such as n=1,2,4 or "snr=0 dB..20 dB step 2 dB". May be repeated.'),
]
Show = Annotated[list[str] | None, typer.Option(metavar="NAMES", help='The numbers to give, such as "auc, ml.pd".')]

_LEVELS = {"false_alarm": "levelOfTable", "power": "powerOfTable", "target_error": "errorOfTable"}
"""Keys that a table may run over, each with the parameter that then stands for it."""
_MOST_ACROSS = 8
_MOST_REASONS = 3


@takes_source
def table(
    source: Source,
    over: Over = None,
    show: Show = None,
    output: Output = None,
    format: Annotated[str | None, typer.Option(help="txt, csv, md or tex. Default: the file's ending.")] = None,
    force: Force = False,
) -> None:
    """Give any of the problem's numbers over a grid of values."""
    named = format or (output and str(output) != "-")
    format = format_of(output, format, ("txt", "csv", "md", "tex")) if named else "txt"
    grid = tabulated(source, over, show)
    emit(_as_csv(grid) if format == "csv" else _laid_out(grid, format), output, force)


def tabulated(source: Source, over: list[str] | None, show: list[str] | None) -> "Grid":
    """The grid. The problem is solved once, with the first values of the ranges that it accepts."""
    from derive.parsing.ranges import read_range
    from derive.tables import tabulate

    ranges = [read_range(text) for text in over or ()]
    keys = list(dict.fromkeys(" ".join(show or ()).replace(",", " ").split()))
    if not (ranges and keys):
        raise InputError("give the values with --over and the numbers with --show, as in --over n=1..10 --show auc")
    if len({one.name for one in ranges}) < len(ranges):
        raise InputError("--over: a name is given twice")
    typed = [one.name for one in ranges]
    ranges = [one._replace(name=_LEVELS.get(one.name, one.name)) for one in ranges]
    options = source.options | {key: _LEVELS[key] for key in typed if key in _LEVELS}
    try:
        problem = _loaded(replace(source, options=options), ranges, 0)
    except InputError:
        problem = _loaded(replace(source, options=options), ranges, -1)
    grid = tabulate(solved(problem), ranges, keys, lambda cells: track(cells, "Working out the cells"))
    for reason, count in list(grid.gaps.items())[:_MOST_REASONS]:
        say(f"{count} left empty: {reason}")
    if others := sum(list(grid.gaps.values())[_MOST_REASONS:]):
        say(f"{others} more left empty")
    return grid._replace(ranges=[one._replace(name=name) for one, name in zip(grid.ranges, typed, strict=True)])


def _loaded(source: Source, ranges: "list[Range]", place: int) -> "Problem":
    """The problem with the value at this place in each range."""
    from derive.parsing import to_text

    settings = [*source.options.get("values", ()), *(f"{one.name}={to_text(one.values[place])}" for one in ranges)]
    problem = replace(source, options=source.options | {"values": settings}).load()
    return replace(problem, decibels=problem.decibels | {one.name for one in ranges if one.decibels})


def _as_csv(grid: "Grid") -> str:
    """All the digits. What people read in decibels has a second column, with `_dB` after its name."""
    from derive.model.decibels import to_decibels

    columns: dict[str, list[str]] = {}
    for column in (*grid.ranges, *grid.results):
        values = [getattr(value, "value", value) for value in column.values]
        columns[column.name] = ["" if value is None else f"{value:.15g}" for value in values]
        if column.decibels:
            columns[f"{column.name}_dB"] = [
                f"{to_decibels(value):.12g}" if (value or 0) > 0 else "" for value in values
            ]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def _cells(column: "Column") -> list[str]:
    """The column's heading, and then its entries as people read them."""
    from derive.cli.layout import decimal
    from derive.model.decibels import to_decibels
    from derive.model.results import Estimate

    def text(value: Estimate | float | None) -> str:
        if value is None:
            return "-"
        number = value if isinstance(value, Estimate) else Estimate(value)
        if not column.decibels:
            return decimal(number)
        level = to_decibels(number.value) if number.value > 0 else float("-inf" if number.value == 0 else "nan")
        return f"{level:.4f}" if number is value else f"{round(level, 9) + 0.0:g}"

    return [column.name + " (dB)" * column.decibels, *map(text, column.values)]


def _laid_out(grid: "Grid", format: str) -> str:
    """A row for each cell; or, for one result over two ranges, the shorter range across the top."""
    from derive.documents.text import escape_latex, escape_markdown

    rows = [list(row) for row in zip(*map(_cells, (*grid.ranges, *grid.results)), strict=True)]
    title, lengths = "", [len(set(column.values)) for column in grid.ranges]
    if len(lengths) == 2 and len(grid.results) == 1 and min(lengths) <= _MOST_ACROSS:
        top = int(lengths[1] <= lengths[0])
        (*names, title), *cells = rows
        places = [list(dict.fromkeys(column.values)) for column in grid.ranges]
        cells_at = dict(zip(zip(*(column.values for column in grid.ranges), strict=True), cells, strict=True))
        lines = [
            [cells_at[(down, across) if top else (across, down)] for across in places[top]] for down in places[1 - top]
        ]
        rows = [[names[1 - top], *(f"{names[top]} = {cell[top]}" for cell in lines[0])]]
        rows += [[line[0][1 - top], *(cell[2] for cell in line)] for line in lines]
    if format == "tex":
        head, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in rows)
        span = [rf"\multicolumn{{{len(rows[0])}}}{{c}}{{{escape_latex(title)}}} \\"] * bool(title)
        return "\n".join(
            [
                rf"\begin{{tabular}}{{{'r' * len(rows[0])}}}",
                *span,
                r"\hline",
                head,
                r"\hline",
                *body,
                r"\hline",
                r"\end{tabular}",
            ]
        )
    if format == "md":
        head, *body = (f"| {' | '.join(map(escape_markdown, row))} |" for row in rows)
        return "\n".join([*[f"{escape_markdown(title)}\n"] * bool(title), head, "|" + "--:|" * len(rows[0]), *body])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([*[title] * bool(title), *("  ".join(map(str.rjust, row, widths)) for row in rows)])


def _in_latex(cell: str) -> str:
    """A number as mathematics, and anything else as text."""
    from derive.documents.text import escape_latex

    try:
        float(cell)
    except ValueError:
        return escape_latex(cell)
    digits, _, power = cell.partition("e")
    return "$" + (rf"{digits} \times 10^{{{int(power)}}}" if power else cell.replace("inf", r"\infty")) + "$"
