"""Labelled rows from a sheet. A row or column that is left out is always named in the notes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from derive import limits
from derive.errors import InputError
from derive.estimation.search import Floats
from derive.fitting.sheet import Sheet
from derive.spreadsheets import Spreadsheet, column_named, folded

_ROW_NAMES = {"", "id", "index", "row", "unnamed: 0"}


@dataclass(frozen=True, eq=False)
class Data:
    """Row `x[r]` has the `features` and belongs to the class `classes[y[r]]`."""

    x: Floats
    y: NDArray[np.intp]
    features: tuple[str, ...]
    classes: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.y, minlength=len(self.classes))

    def rows(self, chosen: NDArray[np.bool_]) -> Self:
        return replace(self, x=self.x[chosen], y=self.y[chosen])

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        """The rows to train on, and those held out: this share of each class, drawn by the seed."""
        # A bit generator's raw stream is the same in every version of NumPy, unlike its shuffles.
        lots = np.random.PCG64(seed).random_raw(len(self.y))
        held = np.zeros(len(self.y), dtype=bool)
        for index, count in enumerate(self.counts):
            members = np.flatnonzero(self.y == index)
            taken = min(max(round(share * count), 1), count - 1)
            held[members[np.argpartition(lots[members], taken)[:taken]]] = True
        return self.rows(~held), self.rows(held)


def read_data(
    path: Path,
    label: str,
    *,
    features: Sequence[str] = (),
    classes: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    worksheet: str | None = None,
    drop_incomplete: bool = False,
) -> Data:
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    sheet = Sheet(Spreadsheet(path, limits.DATA_BYTES, encoding, worksheet), label)
    label_column = column_named(sheet.names, label)
    texts, codes = sheet.categories(label_column)
    classes = _listed(classes, texts)
    readings, notes = _feature_readings(sheet, label_column, features, decimal)
    columns = _settle_marks(sheet, readings)
    x = np.column_stack(list(columns.values()))
    labelled = np.array([bool(text) for text in texts])[codes]
    wanted = np.array([not (text and classes) or _class_key(text) in map(_class_key, classes) for text in texts])
    if unwanted := np.count_nonzero(~wanted[codes]):
        notes.append(f"Left out {unwanted} rows of classes that were not asked for.")
    incomplete = wanted[codes] & (~labelled | np.isnan(x).any(axis=1))
    if incomplete.any():
        row = int(incomplete.argmax())
        lacking = next((column for column in columns if np.isnan(columns[column][row])), label_column)
        fault = _fault(sheet, row, lacking if labelled[row] else label_column)
        if not drop_incomplete:
            others = f" {incomplete.sum()} rows are incomplete in all." if incomplete.sum() > 1 else ""
            raise InputError(f"{fault}{others} Mend the file, or leave such rows out with --drop-incomplete.")
        notes.append(f"Left out {incomplete.sum()} of the rows as incomplete. {fault}")
    kept = wanted[codes] & ~incomplete
    names, y = _classes(texts, codes[kept], classes, sheet.names[label_column])
    return Data(x[kept], y, tuple(_title(sheet, column) for column in columns), names, tuple(notes))


def _title(sheet: Sheet, column: int) -> str:
    return sheet.names[column] or f"column {column + 1}"


def _fault(sheet: Sheet, row: int, column: int) -> str:
    cell = sheet.cell(row, column)
    found = f"{cell!r}, which is not a finite number," if cell else "nothing"
    return f"{sheet.describe(row)} has {found} under {_title(sheet, column)!r}."


def _listed(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names, with those split that are lists such as "a,b"."""
    whole = set(map(folded, known))
    return [part.strip() for name in names for part in ([name] if folded(name) in whole else name.split(","))]


def _readings(sheet: Sheet, column: int, decimal: str | None) -> dict[str, Floats]:
    """The column under each decimal mark that makes numbers of as many cells as any does."""
    if decimal:
        return {decimal: sheet.numbers(column, decimal)}
    if not sheet.holds(column, ",") and (sheet.separator == "," or not sheet.holds(column, ".")):
        return {"." if sheet.holds(column, ".") else "": sheet.numbers(column, ".")}
    both = {mark: sheet.numbers(column, mark) for mark in ".,"}
    fewest = min(np.isnan(values).sum() for values in both.values())
    return {mark: values for mark, values in both.items() if np.isnan(values).sum() == fewest}


def _feature_readings(
    sheet: Sheet, label_column: int, features: Sequence[str], decimal: str | None
) -> tuple[dict[int, dict[str, Floats]], list[str]]:
    """The readings of the columns asked for, or else of every column that measures something, with notes."""
    asked = [column_named(sheet.names, name) for name in _listed(features, sheet.names)]
    if label_column in asked or len(set(asked)) < len(asked):
        raise InputError("Each feature must be named once, and the label cannot be one.")
    others = [column for column in range(len(sheet.names)) if column != label_column]
    readings = {column: _readings(sheet, column, decimal) for column in asked or others}
    reasons = {} if asked else {column: _why_no_feature(sheet, column, readings[column]) for column in others}
    kept = {column: reading for column, reading in readings.items() if not reasons.get(column)}
    left_out = ", ".join(f"{_title(sheet, column)!r} ({reason})" for column, reason in reasons.items() if reason)
    if not kept:
        raise InputError(f"No column can serve as a feature: {left_out}. Choose some with --features.")
    if len(kept) > limits.DIMENSION:
        raise InputError(
            f"There are {len(kept)} features, and the limit is {limits.DIMENSION}. Choose with --features."
        )
    return kept, [f"Not used as features: {left_out}."] if left_out else []


def _why_no_feature(sheet: Sheet, column: int, readings: dict[str, Floats]) -> str | None:
    values, filled = next(iter(readings.values())), sheet.filled(column)
    if not filled:
        return "empty"
    if 2 * np.isfinite(values).sum() < filled:
        return "text"
    # Files are often sorted by class, so that a row number would give the class away.
    counts_rows = len(sheet.names) > 2 and len(values) > 2 and (np.diff(values[np.isfinite(values)]) == 1).all()
    return "row numbers" if counts_rows or folded(sheet.names[column]) in _ROW_NAMES else None


def _settle_marks(sheet: Sheet, readings: dict[int, dict[str, Floats]]) -> dict[int, Floats]:
    """One reading of each column. Where two fit, as for 1,234, the rest of the file decides."""
    shown = {mark for reading in readings.values() if len(reading) == 1 for mark in reading if mark}
    columns = {}
    for column, reading in readings.items():
        marks = set(reading) if len(reading) == 1 else shown
        if not marks and sheet.separator == ";" and not sheet.holds(column, "."):
            marks = {","}  # A spreadsheet separates by semicolons because its decimal mark is the comma.
        if len(marks) != 1 and (differs := np.nan_to_num(reading["."]) != np.nan_to_num(reading[","])).any():
            row = int(differs.argmax())
            raise InputError(
                f"{sheet.describe(row)} has {sheet.cell(row, column)!r} under {_title(sheet, column)!r}, and the "
                "file does not show whether its decimal mark is the point or the comma. Say which with --decimal."
            )
        columns[column] = reading[max(marks, default=".")]
        sheet.require_one_unit(column, columns[column])
    return columns


def _class_key(text: str) -> tuple[float, str]:
    """What makes two labels one class, and orders the classes: numbers by value, then words."""
    try:
        value = float(text)
    except ValueError:
        return math.inf, folded(text)
    return (value, "") if abs(value) < 2**53 else (math.inf, folded(text))


def _classes(
    texts: list[str], codes: NDArray[np.intp], asked: Sequence[str], title: str
) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    counts = np.bincount(codes, minlength=len(texts))
    spellings: dict[tuple[float, str], list[str]] = {}
    for code in np.flatnonzero(counts):
        spellings.setdefault(_class_key(texts[code]), []).append(texts[code])
    keys = list(dict.fromkeys(map(_class_key, asked))) or sorted(spellings)
    if missing := [name for name in asked if _class_key(name) not in spellings]:
        raise InputError(f"No complete row has {missing[0]!r} under {title!r}.")
    if not 2 <= len(keys) <= limits.CLASSES:
        raise InputError(f"A fit needs 2 to {limits.CLASSES} classes, and there are {len(keys)} under {title!r}.")
    for (_, word), same in spellings.items():
        if word and len(same) > 1:
            first, second = sorted(same)[:2]
            raise InputError(
                f"The labels {first!r} and {second!r} under {title!r} may be one class or two. "
                "Spell them alike, or make them differ by more than case and spacing."
            )
    place = {key: index for index, key in enumerate(keys)}
    y = np.array([place.get(_class_key(text), -1) for text in texts], dtype=np.intp)[codes]
    names = tuple(min(spellings[key]) for key in keys)
    for name, count in zip(names, np.bincount(y), strict=True):
        if count < 2:
            raise InputError(f"Only one row has {name!r} under {title!r}. Mend it, or choose classes with --classes.")
    return names, y
