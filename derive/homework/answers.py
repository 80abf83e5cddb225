"""The table of answers: a row for each student and problem."""

import csv
import io
from collections.abc import Iterable, Mapping
from math import floor, isfinite, log10

from derive.model.problem import Value
from derive.model.results import Estimate
from derive.parsing import to_text
from derive.solution import Solution

_DIGITS = 10


def answer_row(solution: Solution, values: Mapping[str, Value], numbers: Mapping[str, Estimate]) -> dict[str, str]:
    """The values that were set, and every number of the solution, so that none that a sheet asks for can be missing."""
    row = {f"value.{name}": _value(value) for name, value in values.items()}
    for solved in solution.parts(values):
        letter, part = solved.part.letter, solved.part
        row |= {f"value.{letter}.{name}": _value(solved.values[name]) for name in part.own_values}
        row |= {} if part.points is None else {f"{letter}.points": _value(part.points)}
        row |= {f"{letter}.{name}": _number(found.value, found.error) for name, found in solved.numbers().items()}
    asked_first = sorted(numbers, key=lambda name: "." in name and name.partition(".")[0] not in solution.problem.ask)
    return (
        row if solution.problem.parts else row | {k: _number(numbers[k].value, numbers[k].error) for k in asked_first}
    )


def _value(value: Value) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    return _number(float(value)) if value.is_extended_real else as_text(to_text(value))


def _number(value: float, error: float = 0.0) -> str:
    supported = floor(log10(abs(value) / error)) if error and value and isfinite(value) else _DIGITS
    return f"{value:.{max(1, min(_DIGITS, supported))}g}"


def as_text(cell: str) -> str:
    """A cell that no spreadsheet will run as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def answer_table(rows: Iterable[Mapping[str, str]]) -> str:
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.DictWriter(
        text, sorted(columns, key=lambda name: (name not in columns[:4], not name.startswith("value.")))
    )
    writer.writeheader()
    writer.writerows(rows)
    # Without a byte-order mark, spreadsheets misread accented names.
    return "\ufeff" + text.getvalue()
