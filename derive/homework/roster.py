"""Who gets a sheet: a number of students, or a roster as a person types it or a course system exports it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import islice
from pathlib import Path

from derive import limits
from derive.errors import InputError
from derive.files import safe_name
from derive.homework import headings
from derive.homework.headings import letters, spelled, vocabulary
from derive.spreadsheets import Row, Spreadsheet, column_named, folded, trimmed

_POINTS = vocabulary("points possible, mögliche Punkte, mögliche Punktzahl, points possibles, puntos posibles")
_TOTALS = vocabulary("total, totals, grand total, average, Summe, Gesamt, Mittelwert, moyenne, promedio")
_TEST_STUDENTS = vocabulary("""student test, test student, Testteilnehmer, Teilnehmer Test, Testschüler, étudiant test,
    test étudiant, estudiante de prueba, prueba estudiante de, de prueba estudiante, demo student, ZZDemo ZZStudent""")
_COURSE_SYSTEM = re.compile(r"\bSIS\b|OrgDefinedId|End-of-Line")
_LIST_MARK = re.compile(r"^([-*•]|\d+[.)]) ")
_NO_HEADING = re.compile(r"@|^#?\w?\d+$")


@dataclass(frozen=True)
class Student:
    name: str
    id: str
    key: str
    """All that the draw knows of the student, so that the rest of the roster does not matter."""
    stem: str = ""
    """What the student's files are called."""


@dataclass(frozen=True)
class Roster:
    students: list[Student]
    notes: Sequence[str] = ()
    """Which columns were used, and which rows were left out."""


def read_roster(
    students: int | str | Path,
    *,
    name: str | None = None,
    id: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Roster:
    """`students` is their number, or the path of a roster. The keywords are options of `derive homework`."""
    if not isinstance(students, Path) and str(students).strip().lstrip("+-").isdecimal():
        count = int(str(students)[:20])
        limits.check(count, limits.STUDENTS, "students")
        if count < 1:
            raise InputError("there must be at least one student")
        return Roster([Student("", str(one), str(one), f"student_{one:03}") for one in range(1, count + 1)])
    file = Spreadsheet(Path(str(students)), limits.FILE_BYTES, encoding, sheet)
    names = [part.strip() for part in name.split(",")] if name else []
    titles, header, rows = _split(file, names, [id] if id else [])
    listed, notes, left_out = _Table(header, rows, names, id).read() if header or names or id else _plain_list(rows)
    limits.check(len(listed), limits.STUDENTS, "students")
    if not listed:
        raise InputError(f"{students} lists no students")
    for key, count in Counter(student.key for student in listed).items():
        if count > 1:
            raise InputError(f"{students} lists {key!r} {count} times. Name a column that tells them apart with --id.")
    skipped = [f"Left out: {_shown(row)}." for row in (*titles, *left_out)]
    return Roster(_with_stems(listed), [f"{students} lists {len(listed)}. {notes}", *skipped])


def _shown(row: Row) -> str:
    return repr(", ".join(filter(None, row))[:80])


def _split(file: Spreadsheet, names: list[str], ids: list[str]) -> tuple[list[Row], Row, list[Row]]:
    """The titles and comments, the header (empty if there is none), and the other rows."""
    lines = list(islice(file.lines(), 4 * limits.STUDENTS + 1))
    limits.check(len(lines), 4 * limits.STUDENTS, "lines in a roster")
    asked = {folded(heading) for heading in (*names, *ids) if not heading.isdecimal()}

    def merit(row: Row) -> tuple[int, int]:
        return len(asked & set(map(folded, row))), headings.known(row)

    def evidence(mark: str) -> tuple[tuple[int, int], int]:
        return max(map(merit, file.top(mark)), default=(0, 0)), sum(mark in line for line in lines)

    separator = max(file.separators, key=evidence)
    rows = list(filter(None, map(trimmed, file.rows(separator, strict=True))))
    comments = [row for row in rows if row[0].startswith("# ")]
    rows = [row for row in rows if not row[0].startswith("# ")]
    header = max(rows[: limits.HEADER_ROWS], key=merit, default=[])
    if not any(merit(header)):
        typed = separator == "," and not any(re.search(r",[^\s,]", line) for line in lines)
        if asked or not (names or ids or _starts_with_student(rows, typed)):
            lacking = f"the heading {min(asked)!r}" if asked else "a known heading"
            raise InputError(
                f"No row of {file.path} has {lacking}, and the first is {_shown(rows[0] if rows else [])}. "
                "Choose the columns with --name and --id: by heading or, with no header, by number (--name 1,2)."
            )
        return comments, [], rows
    top = rows.index(header)
    if merit(header) == (0, 1) and _may_be_student(header, rows[:top]):
        raise InputError(
            f"{file.path}: {_shown(header)} may be a header or a student. "
            "If it is the header, give the heading of the names with --name; if not, put a header in the first line."
        )
    return comments + rows[:top], header, rows[top + 1 :]


def _may_be_student(row: Row, above: list[Row]) -> bool:
    """Whether a row with one heading, such as Student, comes after rows that look more like names than titles."""
    if "name" in letters("".join(row)) or headings.id_columns(row):
        return False
    return any(len(other) >= len(row) and not re.search(r"[\d:]", "".join(other)) for other in above)


def _starts_with_student(rows: list[Row], typed: bool) -> bool:
    """Whether the first row cannot be an unknown header. `typed` says that its commas are as in "Alder, Mina"."""
    if all(len(row) == 1 for row in rows):
        return True
    first, *others = (any(map(_NO_HEADING.search, row)) for row in rows)
    if first:
        return not _counts_rows([row[0] for row in rows])
    return typed and not any(others)


def _counts_rows(cells: list[str]) -> bool:
    """Whether these are row numbers, perhaps sorted, or with gaps where students have left."""
    numbers = [_identity(cell).rstrip(".") for cell in cells if cell]
    return all(cell.isdecimal() and int(cell[:20]) <= 2 * len(cells) + 10 for cell in numbers)


def _identity(cell: str) -> str:
    """A program that took the ids for numbers saves 17 as 17.0, and the student must keep their values."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def _plain_list(rows: list[Row]) -> tuple[list[Student], str, list[Row]]:
    names = [_LIST_MARK.sub("", ", ".join(filter(None, row))) for row in rows]
    note = f"It has no header, so each line is a name, from {names[0]!r} on." if names else ""
    return [Student(name, "", name.casefold()) for name in names], note, []


class _Table:
    """A roster whose columns are known, from its header or from the options."""

    def __init__(self, header: Row, rows: list[Row], names: list[str], id: str | None) -> None:
        if len(header) == 1:  # The comma in "Alder, Mina" then separates nothing.
            rows = [[", ".join(filter(None, row))] for row in rows]
        self.header = header or [f"column {place + 1}" for place in range(max(map(len, rows), default=0))]
        self.glue = " " if header else ", "
        if long := next((row for row in rows if len(row) > len(self.header)), None):
            raise InputError(f"The roster's row {_shown(long)} has more cells than the header.")
        self.rows = [row + [""] * (len(self.header) - len(row)) for row in rows]
        self.names = [list(map(self._column, names))] if names else headings.name_columns(header)
        self.ids = [self._column(id)] if id else self._id_columns()
        self.id_given = bool(id)
        if not names and not id:
            self._refuse_doubt()

    def _column(self, choice: str) -> int:
        by_number = choice.isdecimal() and 0 < int(choice[:9]) <= len(self.header)
        return int(choice) - 1 if by_number else column_named(self.header, choice)

    def _cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def _id_columns(self) -> list[int]:
        """Row numbers identify nobody, since a newcomer would change them all."""
        found = headings.id_columns(self.header)
        kept = [at for at in found if letters(self.header[at]) != "number" or not _counts_rows(self._cells(at))]
        return kept if kept or self.names else found

    def _refuse_doubt(self) -> None:
        for column in (*(self.names[0] if self.names else ()), *self.ids[:1]):
            twins = [at for at, title in enumerate(self.header) if spelled(title) == spelled(self.header[column])]
            if any(self._cells(at) != self._cells(column) for at in twins):
                raise InputError(f"{len(twins)} columns are named {self.header[column]!r}. Rename all but one.")
        others = (self._cells(column) for column in range(len(self.header)) if column not in self.ids)
        if not self.names and any(
            len({*cells}) == len(cells) and letters(cells[0]).isalpha() for cells in others if cells
        ):
            raise InputError(
                f"No heading in {_shown(self.header)} is known to hold the names. "
                "Choose their column with --name, or give only --id for sheets without names."
            )

    def read(self) -> tuple[list[Student], str, list[Row]]:
        """The students, what was read to find them, and the rows that are no students."""
        # Canvas puts its posting policies between the header and the points.
        start = next((place + 1 for place, row in enumerate(self.rows[:3]) if letters(self._name(row)) in _POINTS), 0)
        exported = bool(start or _COURSE_SYSTEM.search(" ".join(self.header)))
        kept: list[Row] = []
        left_out: list[Row] = []
        for place, row in enumerate(self.rows):
            above = place < start and not any(row[column] for column in self.ids)
            (left_out if above or self._is_nobody(row, exported) else kept).append(row)
        namesakes = Counter(self._name(row).casefold() for row in kept)
        drawn = [self._student(row, namesakes) for row in kept]
        named = " and ".join(repr(self.header[column]) for column in self.names[0]) if self.names else "no column"
        sources = ", or else ".join(source for _, source in sorted({(at, source) for _, at, source in drawn}))
        return [student for student, _, _ in drawn], f"Names come from {named}; values follow {sources}.", left_out

    def _is_nobody(self, row: Row, exported: bool) -> bool:
        return (
            row == self.header
            or (row is self.rows[-1] and letters(next(filter(None, row))) in _TOTALS)
            or (exported and letters(self._name(row)) in _TEST_STUDENTS)
            or any(row[column].casefold().endswith("_previewuser") for column in self.ids)
        )

    def _name_columns(self, row: Row) -> list[int]:
        for columns in self.names:
            if filled := [column for column in columns if row[column]]:
                # Beside a column of first names, "Name" may still hold the whole name.
                words = {column: set(re.findall(r"\w+", row[column])) for column in filled}
                whole = [at for at in filled if letters(self.header[at]) == "name"]
                return whole if whole and all(part <= words[whole[0]] for part in words.values()) else filled
        return []

    def _name(self, row: Row) -> str:
        return self.glue.join(row[column] for column in self._name_columns(row))

    def _student(self, row: Row, namesakes: Counter[str]) -> tuple[Student, int, str]:
        """The student, and the rank and title of what their values follow."""
        name, column = self._name(row), next((column for column in self.ids if row[column]), None)
        if column is None:
            if not name:
                raise InputError(f"The roster's row {_shown(row)} has neither a name nor an id. Mend or remove it.")
            return Student(name, "", name.casefold()), len(self.ids), "the name"
        identity = _identity(row[column])
        student = Student(name, identity.removeprefix("#"), identity.casefold())  # Brightspace writes #1001.
        # A seed gives the same values in every version, so a newer heading never displaces a name that was drawn on.
        drawn_id = self.id_given or spelled(self.header[column]) in headings.DRAWN_IDS
        drawn_name = all(spelled(self.header[at]) in headings.DRAWN_NAMES for at in self._name_columns(row))
        if not drawn_id and drawn_name and name and namesakes[name.casefold()] == 1:
            return replace(student, key=name.casefold()), len(self.ids), "the name"
        return student, self.ids.index(column), repr(self.header[column])


def _with_stems(students: list[Student]) -> list[Student]:
    stems = [safe_name(f"{student.name} {student.id}", "student") for student in students]
    uses = Counter(stem.casefold() for stem in stems)
    return [
        replace(one, stem=stem + f"_{sha256(one.key.encode()).hexdigest()[:8]}" * (uses[stem.casefold()] > 1))
        for one, stem in zip(students, stems, strict=True)
    ]
