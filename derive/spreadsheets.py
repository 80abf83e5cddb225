"""The rows of a table as people save it: delimited text, or a workbook. Rosters and data files are both read here."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from derive import limits
from derive.errors import InputError
from derive.files import read_bytes, read_text

Row = list[str]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Markdown's fences and the rules of its tables, and the line in which Excel names its separator.
_MARKUP = re.compile(r"(?m)^(?:[ \t]*(?:```|~~~)[^\r\n]*|(?=[^\n]*---)[-|: \t]+|sep=.)\r?$")


def folded(name: str) -> str:
    """A name without the differences that people do not mean: letter case, spacing and the encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Spreadsheet:
    """A file of rows. Only the caller knows a header when it sees one, so it chooses among the `separators`."""

    def __init__(self, path: Path, limit: int, encoding: str | None = None, sheet: str | None = None) -> None:
        self.path = path
        if path.suffix.lower() in _WORKBOOKS:
            text, self.separators = _workbook_as_csv(path, limit, sheet), ","
        else:
            text = read_text(path, limit, encoding or "", "--encoding")
            text, self.separators = _MARKUP.sub("", text), ",;\t|"
        self._utf8 = text.encode()  # A quarter of the memory that a StringIO takes.

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._utf8), "utf-8", newline="")

    def rows(self, separator: str, *, strict: bool = False) -> Iterator[Row]:
        """The rows as they were saved. `strict` refuses a quote that is out of place."""
        reader = csv.reader(self.lines(), delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            yield from reader
        except csv.Error as error:
            raise InputError(f"{self.path}, line {reader.line_num}: {error}. Check the quotes.") from None

    def top(self, separator: str) -> list[Row]:
        """The rows among which the header must be, trimmed."""
        return [trimmed(row) for row in islice(self.rows(separator), limits.HEADER_ROWS)]


def trimmed(row: Row) -> Row:
    """The cells with single spaces and composed accents, up to the last that is filled."""
    cells = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in row]
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]


def column_named(header: Row, name: str) -> int:
    exact = [column for column, title in enumerate(header) if title == name]
    matches = exact or [column for column, title in enumerate(header) if folded(title) == folded(name)]
    if len(matches) > 1:
        raise InputError(f"{len(matches)} columns are named {name!r}. Rename all but one.")
    if not matches:
        raise InputError(f"The file has no column named {name!r}. Its columns are: {', '.join(header[:30])}.")
    return matches[0]


def _workbook_as_csv(path: Path, limit: int, sheet: str | None) -> str:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path, limit)))
        shown = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
        named = shown if sheet is None else [name for name in book.sheet_names if folded(name) == folded(sheet)]
        filled = [one for name in named if (one := book.get_sheet_by_name(name, load_merged_cells=False)).height]
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}. Save it again, or as CSV.") from None
    if len(filled) > 1 or not named:
        raise InputError(f"{path} has the sheets {', '.join(map(repr, shown))}. Choose one with --sheet.")
    text = io.StringIO()
    for one in filled:
        csv.writer(text).writerows(map(_as_typed, row) for row in one.iter_rows())
    return text.getvalue().replace("\0", "")


def _as_typed(cell: object) -> object:
    """A workbook holds the whole number 17 as 17.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
