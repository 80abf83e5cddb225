"""A problem's formulas and numbers as LaTeX commands."""

import re
import unicodedata
from collections.abc import Iterator

from derive.documents.notation import Notation
from derive.documents.printer import TextbookPrinter
from derive.documents.vocabulary import Vocabulary
from derive.errors import InputError
from derive.model.results import where
from derive.model.steps import Worked

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")


def commands(worked: Worked, notation: Notation, prefix: str | None) -> Iterator[tuple[str, str]]:
    """The name and the LaTeX of each. The prefix keeps two problems in one document apart."""
    if prefix is not None and not re.fullmatch("[A-Za-z]+", prefix):
        raise InputError(f"prefix: '{prefix}' cannot start the name of a LaTeX command. Use letters only.")
    stem = _letters(worked.problem.name) or "Problem"
    prefix = prefix or stem[0].lower() + stem[1:]
    printer, words = TextbookPrinter(notation), Vocabulary(worked.problem, notation)
    found = [
        (_letters(name) + "Formula" * ("." in name), printer.doprint(where(worked.provisos.get(name, ()), formula)))
        for name, formula in worked.formulas.items()
    ]
    for name, value in worked.problem.values.items():
        found.append((f"Given{_letters(name)}", words.decimal(value)[1:-1]))
    for name, number in worked.numbers.items():
        ending = "" if "." in name else "Value"
        found.append((_letters(name) + ending, words.decimal(number)[1:-1]))
        if number.exact is not None and words.fits(number.exact):
            found.append((f"{_letters(name)}Exact", printer.doprint(number.exact)))
    used = set()
    for name, tex in found:
        while name in used:  # `a` and `A` are different parameters.
            name += "Other"
        used.add(name)
        yield prefix + name, str(tex)


def _letters(name: str) -> str:
    """`neyman_pearson.pd` as `NeymanPearsonPd`. A command's name can hold nothing but letters."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = re.findall(r"[A-Za-z]+|\d", plain)
    return "".join(_DIGITS[int(word)] if word.isdigit() else word[0].upper() + word[1:] for word in words)
