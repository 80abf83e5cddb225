"""Rosters as people type them and course systems export them. A student's key is what fixes their values."""

import pytest

from derive.errors import InputError
from derive.homework import read_roster


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "class.csv").write_text(text.replace("/", "\n"), encoding="utf-8")
        return read_roster(tmp_path / "class.csv", **options)

    return read


CANVAS = (
    "Student,ID,SIS User ID,Quiz/,,,Manual Posting/    Points Possible,,,10/"
    '"Un, Ana",71,S1,9/"Dos, Bo",72,S2,/"Student, Test",99,,'
)
READ = {
    "Canvas": (CANVAS, "Un, Ana=71/Dos, Bo=72"),
    "Brightspace": (
        "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator/#71,#au,Un,Ana,#/#9,#d,Student,Demo,#",
        "Ana Un=#au",
    ),
    "Blackboard": ("Last Name,First Name,Username,Student ID/Un,Ana,au,071/P,T,t_previewuser,", "Ana Un=071"),
    "German": ("Vorname;Nachname;ID-Nummer;E-Mail-Adresse/Ana;Un;71;a@x/Bo;Dos;;b@x", "Ana Un=71/Bo Dos=b@x"),
    "French": ("Prénom,Nom de famille,Numéro d’identification/Ana,Un,71", "Ana Un=71"),
    "Spanish": ("Nombre,Apellido(s),Dirección de correo/Ana,Un,a@x", "Ana Un=a@x"),
    "joined headings": ("LastName,FirstName/Un,Ana", "Ana Un=ana un"),
    "Name as the surname": ("Name,Vorname,Matrikelnummer/Un,Ana,71", "Ana Un=71"),
    "Name as the whole": ("Name,First name/Ana Un,Ana", "Ana Un=ana un"),
    "row counter": ("Number,Name,Email/1,Ana,a@x/3,Bo,b@x", "Ana=a@x/Bo=b@x"),
    "student numbers": ("Number,Name,Email/7001,Ana,a@x/7002,Bo,b@x", "Ana=7001/Bo=7002"),
    "id keeps its rank": ("Email,Name,id/a@x,Ana,1/b@x,Bo,2", "Ana=1/Bo=2"),
    "names keep their draws": ("Name,Login/Ana,au/Bo,b1/Bo,b2", "Ana=ana/Bo=b1/Bo=b2"),
    "e-mails keep their draws": ("Name,StudentID,Email/Ana,71,a@x", "Ana=a@x"),
    "ids alone": ("id,section/71,A/72,A", "=71/=72"),
    "a student called Last": ("Ana, Un/Kai, Last/Bo, Dos", "Ana, Un=ana, un/Kai, Last=kai, last/Bo, Dos=bo, dos"),
    "commas in one column": ("Name/Un, Ana/Dos, Bo", "Un, Ana=un, ana/Dos, Bo=dos, bo"),
    "a title that is a heading": ("Students/id,name/71,Ana", "Ana=71"),
    "a second header and a total": ("id,name/71,Ana/id,name/72,Bo/Total,2", "Ana=71/Bo=72"),
    "fenced list": ("```text/Ana/Bo/```/", "Ana=ana/Bo=bo"),
    "Markdown list": ("# Class/1. Ana/2. Bo", "Ana=ana/Bo=bo"),
    "Markdown table": ("| id | name |/|---|:--|/| 71 | Ana |", "Ana=71"),
}


def keyed(roster):
    return "/".join(f"{student.name}={student.key}" for student in roster.students)


@pytest.mark.parametrize(("text", "students"), READ.values(), ids=READ)
def test_a_roster_gives_its_students_and_nobody_else(read, text, students):
    assert keyed(read(text)) == students


def test_the_columns_and_the_rows_left_out_are_named(read):
    used, *left_out = read(CANVAS).notes
    assert "Names come from 'Student'; values follow 'ID'" in used
    assert [note.split("'")[1] for note in left_out] == ["Manual Posting", "Points Possible, 10", "Student, Test, 99"]


DOUBTFUL = {
    "unknown header": ("Cognome,Nome/Un,Ana", {"name": "nome,cognome"}, "Ana Un=ana un"),
    "no header": ("Ana,Un/Kai,Last", {"name": "1,2"}, "Ana, Un=ana, un/Kai, Last=kai, last"),
    "numbered rows": ("1,Ana,a@x/2,Bo,b@x", {"name": "2", "id": "3"}, "Ana=a@x/Bo=b@x"),
    "unknown names": ("id,Naam/71,Ana/72,Bo", {"name": "Naam"}, "Ana=71/Bo=72"),
    "header or student": ("Ana/Student/Bo", {"name": "Student"}, "Bo=bo"),
    "namesakes": ("Name,Seat/Bo,A1/Bo,A2", {"id": "Seat"}, "Bo=a1/Bo=a2"),
}


@pytest.mark.parametrize(("text", "options", "students"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubt_is_refused_with_the_option_that_settles_it(read, text, options, students):
    with pytest.raises(InputError, match=f"--{min(options)}"):
        read(text)
    assert keyed(read(text, **options)) == students


@pytest.mark.parametrize(
    ("text", "cause"),
    [('id,name/1,"Ana/2,Bo', "quotes"), ("id,name/1,Un,Ana", "more cells"), ("id,name,x/,,3/1,A,", "neither")],
)
def test_a_row_that_cannot_be_read_is_not_skipped(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
