"""The cells of a CSV file, read by DuckDB: where the header is, and each column as text or as numbers."""

import glob
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from derive.errors import InputError

MAX_COLUMNS = 1000
HEADER_WITHIN = 100
"""The header is one of this many rows at the top."""
ENCODINGS = ("utf-8", "utf-16", "latin-1")

_SEPARATORS = ",;\t|"
_NUMBER_LIKE = re.compile(r"[-+−(]?[.,]?\d")

# Nothing is sniffed: DuckDB's sniffer takes a title's comma for the separator, and skips rows that it finds irregular.
_READ = """read_csv($path, delim = $separator, columns = $columns, encoding = $encoding, auto_detect = false,
    header = false, quote = '"', escape = '"', null_padding = true, strict_mode = false, parallel = false,
    hive_partitioning = false)"""

_MACROS = r"""
CREATE MACRO filled(cell) AS nullif(trim(cell), '');
CREATE MACRO plain(cell) AS CASE WHEN NOT contains(cell, '_') THEN try_cast(cell AS DOUBLE) END;
CREATE MACRO signed(cell) AS regexp_replace(replace(cell, '−', '-'), '^\(([\d.,]+)\)$|^([\d.,]+)-$', '-\1\2');
CREATE MACRO ungrouped(cell, thousands, mark) AS CASE
    WHEN regexp_full_match(cell, '[-+]?[1-9]\d{0,2}([' || thousands || '\p{Zs}''’]\d{3})+([' || mark || ']\d*)?')
    THEN regexp_replace(cell, '[' || thousands || '\p{Zs}''’]', '', 'g')
    WHEN NOT contains(cell, thousands) THEN cell END;
CREATE MACRO written(cell, thousands, mark) AS plain(replace(ungrouped(signed(cell), thousands, mark), mark, '.'));
CREATE MACRO number(cell, thousands, mark) AS coalesce(
    CASE WHEN NOT contains(cell, thousands) THEN plain(replace(cell, mark, '.')) END, written(cell, thousands, mark));
"""


def folded(name: str) -> str:
    """A name without the differences that people do not mean: letter case, spacing and the encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Sheet:
    """The rows below the header that names the column `label`, without the blank ones."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path, label: str, encoding: str) -> None:
        self._connection = connection
        self._source = {"path": glob.escape(str(path.resolve())), "encoding": encoding}
        self.separator, position, header = self._find_header(label)
        self.names = [unicodedata.normalize("NFC", name) for name in header]
        spare = len(header) + 2  # Two more columns catch the rows that are too long.
        cells = [f"c{column}" for column in range(spare)]
        connection.execute(
            f"CREATE TABLE sheet AS FROM (SELECT {', '.join(f'filled({cell}) AS {cell}' for cell in cells)} "
            f"FROM {_READ} OFFSET {position + 1}) WHERE coalesce({', '.join(cells)}) IS NOT NULL",
            self._options(self.separator, spare),
        )
        self._refuse_misshapen(cells)

    def _options(self, separator: str, width: int) -> dict[str, Any]:
        return self._source | {"separator": separator, "columns": {f"c{column}": "VARCHAR" for column in range(width)}}

    def _top(self, separator: str) -> list[list[str]]:
        options = self._options(separator, MAX_COLUMNS + 1)
        rows = []
        for row in self._connection.execute(f"FROM {_READ} LIMIT {HEADER_WITHIN}", options).fetchall():
            cells = [(cell or "").strip() for cell in row]
            rows.append(cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)])
        return rows

    def _find_header(self, label: str) -> tuple[str, int, list[str]]:
        """The separator, and the place and cells of the row that names the label. A title may name it too."""
        candidates, widest = [], []
        for separator in _SEPARATORS:
            rows = [(place, row) for place, row in enumerate(self._top(separator)) if row]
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
        if len(row) > MAX_COLUMNS:
            raise InputError(f"The file has more than {MAX_COLUMNS} columns.")
        return separator, place, row

    def _refuse_misshapen(self, cells: list[str]) -> None:
        if (row := self._first(f"coalesce({', '.join(cells[-2:])}) IS NOT NULL")) is not None:
            raise InputError(
                f"{self.describe(row)} has more cells than the header has names ({len(self.names)}). "
                f"Name every column, and put quotes round a cell that holds {self.separator!r}."
            )
        whole_row = f"[\\r\\n]([^{self.separator}\\r\\n]*[{self.separator}]){{{len(self.names) - 1}}}"
        if (row := self._first(f"regexp_matches(concat({', '.join(cells)}), '{whole_row}')")) is not None:
            raise InputError(f"{self.describe(row)} opens a quote that swallows the next rows. Close or remove it.")

    def _first(self, condition: str) -> int | None:
        return self._connection.execute(f"SELECT min(rowid) FROM sheet WHERE {condition}").fetchall()[0][0]

    def _column(self, expression: str) -> NDArray[Any]:
        return self._connection.execute(f"SELECT {expression} AS cell FROM sheet").fetchnumpy()["cell"]

    def filled(self, column: int) -> NDArray[np.bool_]:
        return self._column(f"c{column} IS NOT NULL")

    def holds(self, column: int, character: str) -> bool:
        return self._first(f"contains(c{column}, '{character}')") is not None

    def numbers(self, column: int, mark: str) -> NDArray[np.float64]:
        """The column read with this decimal mark, and NaN where a cell is no finite number."""
        grouping = "," if mark == "." else "."
        values = self._column(f"coalesce(number(c{column}, '{grouping}', '{mark}'), 'NaN')")
        return np.where(np.isfinite(values), values, np.nan)

    def categories(self, column: int) -> tuple[list[str], NDArray[np.intp]]:
        """The distinct texts of a column, and which of them each row has. An empty cell has the text ""."""
        cell = f"coalesce(nfc_normalize(c{column}), '')"
        self._connection.execute(f"CREATE OR REPLACE TYPE category AS ENUM (SELECT DISTINCT {cell} FROM sheet)")
        texts = self._connection.execute("SELECT enum_range(NULL::category)").fetchall()[0][0]
        return texts, self._column(f"enum_code({cell}::category)").astype(np.intp)

    def _cells(self, row: int) -> list[str]:
        return [cell or "" for cell in self._connection.execute("FROM sheet WHERE rowid = ?", [int(row)]).fetchall()[0]]

    def cell(self, row: int, column: int) -> str:
        return self._cells(row)[column]

    def describe(self, row: int) -> str:
        text = self.separator.join(self._cells(row)).rstrip(self.separator)
        return f"Data row {row + 1} ({text[:70] + '...' * (len(text) > 70)!r})"


@contextmanager
def open_sheet(path: Path, label: str, encoding: str) -> Iterator[Sheet]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if encoding.lower() not in ENCODINGS:
        raise InputError(f"The encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r}.")
    settings: Any = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": ""}
    try:
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false;" + _MACROS)
            yield Sheet(connection, path, label, encoding.lower())
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        if "encod" in str(error).partition("Possible")[0].lower():
            raise InputError(
                f'{path} is not {encoding.upper()} text. Save it as "CSV UTF-8", '
                f"or give --encoding ({', '.join(ENCODINGS)})."
            ) from error
        raise InputError(f"{path} cannot be read as CSV: {str(error).splitlines()[0]}") from error
