"""Who gets a sheet: a number of students, or a list of them in a text or CSV file."""

import csv
import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from derive import limits
from derive.errors import InputError
from derive.files import read_text, safe_name

_IDS = ("id", "student id", "student number", "id number", "number", "username", "email", "e-mail", "email address")
_WHOLE_NAMES = ("name", "student", "student name", "full name", "students", "names")
_NAME_PARTS = ("first name", "given name", "first", "last name", "family name", "surname", "last")


@dataclass(frozen=True)
class Student:
    name: str
    id: str = ""
    stem: str = ""
    """What the student's files are called."""

    @property
    def key(self) -> str:
        """All that the draw knows of the student, so that the rest of the roster does not matter."""
        return (self.id or self.name).casefold()


def read_students(students: int | str | Path) -> list[Student]:
    """`students` is their number, or the path of a roster."""
    if isinstance(students, Path) or not str(students).strip().lstrip("+-").isdecimal():
        return _with_stems(_listed(read_text(str(students)), students))
    count = int(str(students)[:20])
    limits.check(count, limits.STUDENTS, "students")
    if count < 1:
        raise InputError("there must be at least one student")
    return [Student("", str(number), f"student_{number:03}") for number in range(1, count + 1)]


def _cells(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    tidied = ([" ".join(unicodedata.normalize("NFC", cell).split()) for cell in row] for row in rows)
    return [row for row in tidied if any(row)]


def _listed(text: str, path: object) -> list[Student]:
    limits.check(text.count("\n"), 4 * limits.STUDENTS, "lines in a roster")
    try:
        rows = _cells(
            text, max(",;\t", key=lambda mark: sum(mark in line for line in text.splitlines()) - (mark == ",") / 2)
        )
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV: {error}. Check its quotes.") from None
    headings = [[cell.casefold().replace("_", " ") for cell in row] for row in rows]
    top = next((place for place, row in enumerate(headings[:5]) if {*_IDS, *_WHOLE_NAMES, *_NAME_PARTS} & {*row}), None)
    if top is None:
        students = [Student(", ".join(filter(None, row))) for row in rows]
    else:
        students = [_student(headings[top], row, path) for row in rows[top + 1 :]]
    limits.check(len(students), limits.STUDENTS, "students")
    if not students:
        raise InputError(f"{path} lists no students")
    for key, count in Counter(student.key for student in students).items():
        if count > 1:
            raise InputError(f"{path} lists {key!r} {count} times. Add a column named id that tells them apart.")
    return students


def _student(headings: list[str], row: list[str], path: object) -> Student:
    if len(headings) == 1:
        row = [", ".join(filter(None, row))]
    cells = dict(zip(headings, row, strict=False))

    def filled(columns: tuple[str, ...]) -> list[str]:
        return [cells[column] for column in columns if cells.get(column)]

    # A program that took the ids for numbers saves 17 as 17.0, and the student must keep their values.
    identity = re.sub(r"^(\d+)[.,]0+$", r"\1", "".join(filled(_IDS)[:1]))
    student = Student(" ".join(filled(_WHOLE_NAMES)[:1] or filled(_NAME_PARTS)), identity)
    if not student.key or any(row[len(headings) :]):
        fault = "has more cells than the header" if student.key else "has neither a name nor an id"
        raise InputError(f"{path}: the row {', '.join(row)[:80]!r} {fault}")
    return student


def _with_stems(students: list[Student]) -> list[Student]:
    stems = [safe_name(f"{student.name} {student.id}", "student") for student in students]
    uses = Counter(stem.casefold() for stem in stems)
    return [
        Student(one.name, one.id, stem + f"_{sha256(one.key.encode()).hexdigest()[:8]}" * (uses[stem.casefold()] > 1))
        for one, stem in zip(students, stems, strict=True)
    ]
