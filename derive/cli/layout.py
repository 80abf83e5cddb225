"""Formulas, numbers and rows as a terminal shows them."""

import math
import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import sympy as sp

from derive.model.problem import ProblemRecord, Value
from derive.model.results import Estimate
from derive.parsing import to_text
from derive.parsing.names import GREEK

_LETTERS = {name: letter for letter, name in GREEK.items()}
_DIGITS = 6
_LONGEST = 1200
"""A longer formula is cut short, since nobody reads it in a terminal."""

Row = Sequence[str]


def shown(item: object) -> str:
    text = re.sub(
        r"\b([A-Za-z]+)(?:_(\d+))?\b(?!\(|=)",
        lambda name: _LETTERS[name[1]] + (name[2] or "") if name[1] in _LETTERS else name[0],
        to_text(item),
    )
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 4]} .. (--json gives all of it)"


def given_values(problem: ProblemRecord) -> str:
    def written(name: str, value: Value) -> str:
        level = problem.in_decibels(name, value)
        return shown(list(value) if isinstance(value, tuple) else value) if level is None else f"{level:.10g} dB"

    return ", ".join(f"{shown(sp.Symbol(name))} = {written(name, value)}" for name, value in problem.values.items())


def with_unit(name: str, found: Estimate, problem: ProblemRecord) -> str:
    """A number, in decibels too if it is the value of a parameter that was given so."""
    level = problem.in_decibels(problem.parameter_of(name), found.value)
    return decimal(found) if level is None else f"{level:.2f} dB ({decimal(found)})"


def decimal(found: Estimate) -> str:
    """No more digits than the error supports."""
    if not found.error and abs(found.value) < 1e15 and float(found.value).is_integer():
        return str(int(found.value))
    digits = _DIGITS
    if found.error and math.isfinite(found.value):
        if abs(found.value) <= found.error:
            return f"0 ± {found.error:.1g}"
        digits = max(1, min(digits, math.floor(math.log10(abs(found.value) / found.error))))
    return f"{found.value + 0.0:.{digits}g}"


def equation(name: str, formula: sp.Basic | None, label: str = "") -> Iterator[Row]:
    """One row, or one for each case."""
    lead = (label,) if label else ()
    if formula is None:
        yield *lead, "no closed form; found numerically"
    elif isinstance(formula, sp.Piecewise):
        for place, (value, condition) in enumerate(formula.args):
            case = "otherwise" if condition == sp.true else f"if {shown(condition)}"
            start = f"{name} =" if place == 0 else " " * (len(name) + 2)
            yield *(lead if place == 0 else [""] * len(lead)), f"{start} {shown(value)}   {case}"
    else:
        yield *lead, f"{name}{' =' if isinstance(formula, sp.Expr) else ':'} {shown(formula)}"


def matrices(numbers: dict[str, Estimate], problem: ProblemRecord) -> list[list[str]]:
    """Numbers named like `confusion.0.1` as tables, each shown once. They are taken out of `numbers`."""
    tables: dict[str, dict[int, list[str]]] = {}
    for name in [name for name in numbers if re.search(r"confusion\.\d+\.\d+$", name)]:
        title, row, _ = name.rsplit(".", 2)
        tables.setdefault(title, {}).setdefault(int(row), []).append(decimal(numbers.pop(name)))
    header = ["", *(f"{label} true" for label in problem.names or (f"H{j}" for j in range(len(problem.priors))))]
    labels = [*(problem.actions or problem.names), *[""] * len(problem.costs)]
    titles: dict[tuple[str, ...], list[str]] = {}
    for title, rows in tables.items():
        lines = aligned([header, *([f"decide {labels[i] or i}", *cells] for i, cells in rows.items())])
        titles.setdefault(tuple(lines), []).append(title)
    return [[f"  {', '.join(names)}", *lines] for lines, names in titles.items()]


def aligned(rows: Iterable[Row]) -> list[str]:
    """Rows in columns. The last column wraps."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        lead = "  " + "".join(cell.ljust(width + 2) for cell, width in zip(row[:-1], widths, strict=False))
        lines += wrapped(row[-1], lead) or [lead.rstrip()]
    return lines


def wrapped(text: str, lead: str) -> list[str]:
    width = max(shutil.get_terminal_size((120, 24)).columns, len(lead) + 40)
    hanging = " " * (len(lead) + 4)
    return textwrap.wrap(
        text, width, initial_indent=lead, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )
