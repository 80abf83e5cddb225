"""Sheets, keys and answers, as a teacher makes them."""

import codecs
import csv
import os
import signal
import unicodedata
from itertools import count
from pathlib import Path

import pytest
from scipy import stats

import derive.documents
from derive.documents import compile_pdf, overfull_boxes
from derive.files import LEDGER, replace_set

PROBLEM = """
title = "Signal & noise"
h0 = "N(0, sigma^2)"
h1 = "N(A, sigma^2)"
assume = ["A > 0", "A < 3 sigma"]
false_alarm = 0.05
points = 7
[vary]
A = [0, 1, 2, 3, 40]
sigma = {from = 0.5, to = 2, step = 0.25}
"""


@pytest.fixture
def make(cli):
    Path("shift.toml").write_text(PROBLEM, encoding="utf-8")

    def run(students, *more, folder="set"):
        if isinstance(students, bytes):
            Path("roster.csv").write_bytes(students)
        roster = "roster.csv" if isinstance(students, bytes) else students
        done = cli("homework", "shift.toml", *more, "--students", roster, "--seed", 5, "-o", folder)
        assert done.status == 0, done.err
        with open(f"{folder}/answers.csv", encoding="utf-8-sig", newline="") as table:
            return list(csv.DictReader(table))

    return run


def test_each_variant_meets_the_assumptions_and_has_the_right_answers(make):
    rows = make(25)
    settings = [(float(row["value.A"]), float(row["value.sigma"])) for row in rows]
    assert len(rows) == 25 and len(set(settings)) > 8 and all(0 < a < 3 * sigma for a, sigma in settings)
    for row, (a, sigma) in zip(rows, settings, strict=True):
        assert float(row["neyman_pearson.pd"]) == pytest.approx(stats.norm.sf(stats.norm.isf(0.05) - a / sigma))


def test_a_sheet_holds_no_answer(make):
    make(1)
    sheet, key = (Path(f"set/{folder}/student_001.tex").read_text(encoding="utf-8") for folder in ("sheets", "keys"))
    assert "7 points" in sheet and r"Signal \& noise" in sheet
    assert all(mark in key and mark not in sheet for mark in (r"\boxed", "Solution.", r"\approx"))


def test_values_stay_when_the_roster_changes(make):
    def values(rows):
        return {row["student"]: (row["value.A"], row["value.sigma"]) for row in rows}

    first = values(make(b"Student A\nStudent B\nStudent C\n", folder="one"))
    second = values(make(b"Student D\nStudent C\nStudent A\n", folder="two"))
    assert all(first[name] == second[name] for name in ("Student A", "Student C"))


ROSTER = "Name,ID\nÉlève Un,17\nÉlève Deux,18\n"


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + ROSTER.replace("\n", "\r\n").encode(),
        ROSTER.replace(",", ";").encode(),
        ROSTER.replace("17", "17.0").encode(),
        ("Class list\n\n" + ROSTER.replace(",", "\t") + "\n\n").encode(),
        unicodedata.normalize("NFD", ROSTER).replace(",", ", ").encode(),
    ],
)
def test_a_roster_as_spreadsheets_save_it_gives_the_same_set(make, saved):
    assert make(saved, folder="saved") == make(ROSTER.encode(), folder="clean")


def test_names_stay_inside_the_folder_and_stay_text(make, tmp_path):
    rows = make(b"name\n../../outside\n=1+1\n\\input{x} 100%\n")
    assert [row["student"] for row in rows][1] == "'=1+1"
    assert len(list(Path("set/sheets").glob("*.tex"))) == 3 and not list(tmp_path.parent.glob("outside*"))
    assert not any(r"\input{x}" in path.read_text(encoding="utf-8") for path in Path("set/sheets").glob("*.tex"))


@pytest.mark.parametrize(("roster", "words"), [(b"A\nA\n", "2 times"), (b"", "no students")])
def test_a_bad_roster_is_refused(cli, roster, words):
    Path("roster.csv").write_bytes(roster)
    done = cli("homework", "fish", "--students", "roster.csv")
    assert done.status == 2 and words in done.err and not Path("homework").exists()


def test_choices_that_are_all_degenerate_are_refused(cli):
    Path("far.toml").write_text('h0 = "N(0, 1)"\nh1 = "N(A, 1)"\n[vary]\nA = [0, 90]\n', encoding="utf-8")
    done = cli("homework", "far.toml")
    assert done.status == 2 and "no choice from [vary]" in done.err


@pytest.mark.latex
def test_sheets_and_keys_compile(make):
    make(b"name\nR&D #1 {_}\n", "photon_counting", "three_levels")
    for path in Path("set").glob("*/*.tex"):
        text = path.read_text(encoding="utf-8")
        assert compile_pdf(text).startswith(b"%PDF") and not overfull_boxes(text)


def test_the_answer_to_find_is_in_the_table(make):
    (row,) = make(1, "--power", 0.6, "--find", "A")
    deflection = stats.norm.isf(0.05) - stats.norm.isf(0.6)
    assert float(row["strength_needed"]) == pytest.approx(deflection * float(row["value.sigma"]))


def contents(folder="set"):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_rerun_removes_our_old_files_and_keeps_the_users(make, cli, monkeypatch):
    monkeypatch.setattr(derive.documents, "compile_pdf", lambda text, templates: text.encode())
    make(4, "--pdf")
    Path("set/keys/student_004.tex").write_text("edited")
    Path("set/sheets/notes.pdf").write_text("mine")
    Path("set/answers.csv").chmod(0o600)
    Path("set/keys").chmod(0o700)
    done = cli("homework", "shift.toml", "--students", 2, "--seed", 5, "-o", "set")
    make(2, folder="fresh")
    assert contents() == contents("fresh") | {"keys/student_004.tex": b"edited", "sheets/notes.pdf": b"mine"}
    assert "student_004.tex, which is yours" in done.err
    assert [Path(name).stat().st_mode & 0o777 for name in ("set/answers.csv", "set/keys")] == [0o600, 0o700]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_rerun_that_is_stopped_leaves_the_earlier_set(make, cli, monkeypatch, request, stop):
    # A shell starts its background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    make(3)
    before, calls, rename = contents(), count(), os.replace

    def stopping(source, target):
        rename(source, target)
        if next(calls) == 8:
            signal.raise_signal(stop)

    monkeypatch.setattr(os, "replace", stopping)
    assert cli("homework", "shift.toml", "--students", 2, "--seed", 6, "-o", "set").status == 130
    assert contents() == before


def test_a_pdf_that_fails_leaves_the_earlier_set(make, cli, monkeypatch):
    make(2)
    before = contents()
    monkeypatch.setenv("PATH", "")
    assert cli("homework", "shift.toml", "--seed", 6, "--pdf", "-o", "set").status == 2
    assert contents() == before


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("failing", range(7))
def test_sets_are_never_mixed_wherever_the_swap_stops(tmp_path, monkeypatch, failing, after):
    old, new = ({tmp_path / name: text for name in names} for names, text in (("abcz", b"old"), ("adz", b"new")))
    replace_set(old, [])
    before, calls, rename = contents(tmp_path), count(), os.replace

    def stopping(source, target):
        stops = next(calls) == failing
        if after or not stops:
            rename(source, target)
        seen = {path: path.read_bytes() for path in tmp_path.glob("?")}  # What a power cut would leave.
        assert len({*seen.values()}) <= 1 and (tmp_path / "z" not in seen or seen in (old, new))
        if stops:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", stopping)
    with pytest.raises(KeyboardInterrupt):
        replace_set(new, old)
    assert contents(tmp_path) == before
