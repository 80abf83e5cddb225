"""The columns of a data file: where the header is, and each column as text or as numbers."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from derive import limits
from derive.errors import InputError
from derive.spreadsheets import Row, Spreadsheet, folded

_BETWEEN = "\0"
_ROWS_AT_ONCE = 250
_UNIT = re.compile(r"\s*(%|(?:[A-Z]{1,2})?\$|[€£¥₹₩₽₺₪]|\b(?:USD|EUR|GBP|CHF)\b)\s*")
_NUMBER_LIKE = re.compile(rf"[-+−(]?(?:{_UNIT.pattern})?-?[.,]?\d")
_FIGURES = str.maketrans("", "", "0123456789.,'’+-−()e \u00a0\u202f")
_NEGATIVE = re.compile(r"\(\s*(\d.*)\)|(\d.*)-")
_THOUSANDS = {".": ",", ",": "."}
"""The mark between thousands that goes with each decimal mark."""
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:(?:[{other}\s'’]\d\d)*[{other}\s'’]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in _THOUSANDS.items()
}


class Sheet:
    """The rows below the header that names the column `label`, without the blank ones."""

    def __init__(self, file: Spreadsheet, label: str) -> None:
        self.separator, position, self.names = _find_header(file, label)
        limits.check(len(self.names), limits.COLUMNS, "columns")
        rows = self._padded(islice(file.rows(self.separator), position + 1, None))
        # A column is kept as one string: a string for each cell would take ten times the memory.
        blocks = []
        while block := list(islice(rows, _ROWS_AT_ONCE)):
            blocks.append([_BETWEEN.join(map(str.strip, cells)) for cells in zip(*block, strict=True)])
        if not blocks:
            raise InputError("The file has a header but no rows of data.")
        self._columns = [_BETWEEN.join(parts) for parts in zip(*blocks, strict=True)]

    def _padded(self, rows: Iterator[Row]) -> Iterator[Row]:
        width, separator, count = len(self.names), re.escape(self.separator), 0
        swallowed = re.compile(rf"[\r\n]([^{separator}\r\n]*{separator}){{{width - 1}}}")
        for row in rows:
            if not (text := "".join(row).strip()):
                continue
            if ("\n" in text or "\r" in text) and swallowed.search(text):
                fault = "opens a quote that swallows the next rows. Close or remove it."
                raise InputError(f"{self._described(count, row)} {fault}")
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"{self._described(count, row)} has more cells than the header has names ({width}). "
                    f"Name every column, and put quotes round a cell that holds {self.separator!r}."
                )
            count += 1
            yield row if len(row) == width else (row + [""] * width)[:width]

    def _cells(self, column: int) -> list[str]:
        return self._columns[column].split(_BETWEEN)

    def filled(self, column: int) -> int:
        cells = self._cells(column)
        return len(cells) - cells.count("")

    def holds(self, column: int, character: str) -> bool:
        return character in self._columns[column]

    def numbers(self, column: int, mark: str) -> NDArray[np.float64]:
        """The column read with this decimal mark, and NaN where a cell is no finite number."""
        values = _plain_numbers(self._columns[column], mark)
        if values is None:
            texts, codes = _distinct(self._cells(column))
            values = np.array([_number(text, mark) for text in texts])[codes]
        return np.where(np.isfinite(values), values, np.nan)

    def require_one_unit(self, column: int, values: NDArray[np.float64]) -> None:
        """Refuse two currencies, and 12% beside 12, which may mean 12% too."""
        if not any(self.holds(column, sign) for sign in "%$€£¥₹₩₽₺₪UGC"):
            return
        rows, cells = np.flatnonzero(np.nan_to_num(values)), self._columns[column].translate(_FIGURES).split(_BETWEEN)
        units, codes = _distinct([cells[row].strip("E") for row in rows.tolist()])
        if len(units) > 1 and ("%" in units or len({*units} - {""}) > 1):
            first, other = rows[0], rows[codes.argmax()]
            raise InputError(
                f"{self.describe(other)} has {self.cell(other, column)!r} under {self.names[column]!r}, where an "
                f"earlier row has {self.cell(first, column)!r}. Write the whole column in one unit."
            )

    def categories(self, column: int) -> tuple[list[str], NDArray[np.intp]]:
        """The distinct texts of a column, and which of them each row has."""
        return _distinct(unicodedata.normalize("NFC", self._columns[column]).split(_BETWEEN))

    def cell(self, row: int, column: int) -> str:
        return self._cells(column)[row]

    def describe(self, row: int) -> str:
        return self._described(row, [self.cell(row, column) for column in range(len(self.names))])

    def _described(self, row: int, cells: Row) -> str:
        text = self.separator.join(cells).rstrip(self.separator)
        return f"Data row {row + 1} ({text[:70] + '...' * (len(text) > 70)!r})"


def _find_header(file: Spreadsheet, label: str) -> tuple[str, int, Row]:
    """The separator, and the place and cells of the row that names the label. A title may name it too."""
    candidates, widest = [], []
    for separator in file.separators:
        rows = [(place, row) for place, row in enumerate(file.top(separator)) if row]
        for (place, row), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
            if len(row) > 1 and folded(label) in map(folded, row):
                heads_numbers = any(_NUMBER_LIKE.match(cell) for cell in below)
                candidates.append(((not heads_numbers, place, -len(row)), separator, row))
            widest.append((not any(map(_NUMBER_LIKE.match, row)) and len(row) > 1, len(row), row))
        if any(not rank[0] for rank, _, _ in candidates):
            break
    if not widest:
        raise InputError("The file is empty.")
    if not candidates:
        is_header, _, row = max(widest, key=lambda entry: entry[:2])
        seen = f"Its columns are: {', '.join(row[:30])}." if is_header else "It needs a row of column names."
        raise InputError(f"The file has no column named {label!r}. {seen}")
    (_, place, _), separator, row = min(candidates)
    return separator, place, row


def _distinct(cells: list[str]) -> tuple[list[str], NDArray[np.intp]]:
    places = {text: place for place, text in enumerate(dict.fromkeys(cells))}
    return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def _plain_numbers(column: str, mark: str) -> NDArray[np.float64] | None:
    """The quick way with a whole column, where each cell is a plain number and all have the same unit or none."""
    rows, unit = column.count(_BETWEEN) + 1, _UNIT.search(column[:40])
    if "_" in column or _THOUSANDS[mark] in column or (unit and column.count(unit[1]) != rows):
        return None
    bare = column.replace(unit[1], " ") if unit else column
    with suppress(ValueError):
        values = np.fromiter(map(float, bare.replace(mark, ".").split(_BETWEEN)), float, rows)
        return values / 100 if "%" in column else values
    return None


def _number(cell: str, mark: str) -> float:
    """A number as a spreadsheet shows it, such as 1,200.5, (2.25), $12.40 or 12.4%; NaN for anything else."""
    if _THOUSANDS[mark] in cell and not _GROUPED[mark].search(cell):
        return np.nan
    text, units = _UNIT.subn(" ", cell.replace("−", "-"))
    text = text.strip().replace("- ", "-")
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2]).strip()
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    if units > 1 or "_" in text or _THOUSANDS[mark] in text:
        return np.nan
    try:
        return float(text.replace(mark, ".")) / (100 if "%" in cell else 1)
    except ValueError:
        return np.nan
