"""What a roster's headings mean, in English, German, French and Spanish."""

import re
import unicodedata
from collections.abc import Iterable

from derive.spreadsheets import Row

# A student's values follow from the first of these that they have, so the lists and their order must never change.
DRAWN_IDS = (
    *("id", "student id", "student number", "id number", "number"),
    *("username", "email", "e-mail", "email address"),
)
DRAWN_NAMES = (
    *("name", "student", "student name", "full name", "students", "names"),
    *("first name", "given name", "first", "last name", "family name", "surname", "last"),
)


def letters(text: str) -> str:
    """The text without case, accents, spaces and punctuation, so that LastName is "Last name"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def vocabulary(words: str) -> tuple[str, ...]:
    return tuple(map(letters, words.split(",")))


WHOLE = vocabulary("""name, student, student name, full name, students, names, display name, participant,
    vollständiger Name, Teilnehmer, Teilnehmer/in, Student/in, Studierende, Studierende/r, Schüler, Schüler/in,
    nom complet, nom et prénom, nom prénom, prénom nom, étudiant, étudiant(e), étudiants, élève, nom de l'étudiant,
    nombre completo, nombre y apellidos, apellidos y nombre, apellidos y nombres, estudiante, alumno, alumno/a,
    nombre del estudiante, last name first name, first name last name, first name surname, Vorname Nachname""")
GIVEN = vocabulary("first name, given name, first, forename, given names, Vorname, prénom, nombre, nombres")
FAMILY = vocabulary("""last name, family name, surname, last, Nachname, Familienname, nom, nom de famille,
    apellido, apellidos, primer apellido, apellido paterno, segundo apellido, apellido materno""")
IDS = vocabulary("""id, student id, student number, student no, id number, OrgDefinedId, SIS User ID, user id,
    Matrikelnummer, Matrikelnr, Matr.-Nr., ID-Nummer, Studenten-ID, Teilnehmer-ID, Kursteilnehmer-ID,
    numéro d'identification, numéro d'étudiant, numéro étudiant, n° étudiant, code étudiant, ID étudiant, matricule,
    número de ID, número de identificación, ID de estudiante, ID del estudiante, ID de alumno, matrícula, number,
    username, login, SIS Login ID, NetID, Benutzername, Anmeldename, nom d'utilisateur, identifiant,
    nombre de usuario, usuario, email, email address, mail, E-Mail-Adresse, courriel, adresse de courriel,
    adresse courriel, adresse e-mail, correo, correo electrónico, dirección de correo,
    dirección de correo electrónico""")
_KNOWN = {*WHOLE, *GIVEN, *FAMILY, *IDS}
_ALSO_NAMES = {"first", "last"}


def known(row: Row) -> int:
    """How many cells are headings. In a row such as "Kai, Last", none is."""
    found = [word for word in map(letters, row) if word in _KNOWN]
    return 0 if len(row) > len(found) == 1 and found[0] in _ALSO_NAMES else len(found)


def spelled(heading: str) -> str:
    return heading.casefold().replace("_", " ")


def columns_of(header: Row, words: Iterable[str]) -> list[int]:
    """The columns with these headings, in the order of the words."""
    headings = list(map(letters, header))
    return [column for word in dict.fromkeys(words) for column, heading in enumerate(headings) if heading == word]


def id_columns(header: Row) -> list[int]:
    """The columns that identify a student, best first."""
    rank = {heading: place for place, heading in enumerate(DRAWN_IDS)}
    return sorted(columns_of(header, IDS), key=lambda column: rank.get(spelled(header[column]), len(rank)))


def name_columns(header: Row) -> list[list[int]]:
    """The ways to make a name, best first: each is the columns to join."""
    whole, given, family = (columns_of(header, words) for words in (WHOLE, GIVEN, FAMILY))
    half = columns_of(header, ["name"])
    if half and bool(given) != bool(family):  # As in Name, Vorname, or Name, Surname.
        return [[*given, *half, *family]]
    return [[column] for column in whole] + ([given + family] if given or family else [])
