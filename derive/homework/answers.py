"""The table of answers: a row for each student and problem."""

import csv
import io
from collections.abc import Iterable, Mapping
from math import floor, isfinite, log10

from derive.model.problem import ProblemRecord, Value
from derive.model.steps import Estimate

_DIGITS = 10
_PART_OF = {"auc": "roc", "unrandomised": "neyman_pearson", "samples_needed": "power"}


def answer_row(problem: ProblemRecord, values: Mapping[str, Value], numbers: Mapping[str, Estimate]) -> dict[str, str]:
    """The values that were set and the numbers that were asked for."""
    asked = {name: found for name, found in numbers.items() if _part(name) in problem.ask} or numbers
    return {f"value.{name}": _value(value) for name, value in values.items()} | {
        name: _number(found.value, found.error) for name, found in asked.items()
    }


def _part(name: str) -> str:
    head = name.partition(".")[0]
    return _PART_OF.get(head, head)


def _value(value: Value) -> str:
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, tuple) else _number(float(value))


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
    writer = csv.DictWriter(text, sorted(columns, key=lambda name: (name not in columns[:4], "value." not in name)))
    writer.writeheader()
    writer.writerows(rows)
    # Without a byte-order mark, spreadsheets misread accented names.
    return "\ufeff" + text.getvalue()
