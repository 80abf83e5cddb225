"""The values that a table runs over, as they are typed."""

import re
from typing import NamedTuple

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.model.decibels import from_decibels
from derive.parsing.entries import parse_number
from derive.parsing.messages import brief, reading
from derive.parsing.names import canonical_name
from derive.parsing.numbers import level_in

_FORMS = 'Write n=1,2,4 or n=1..10 or "A=0..2 step 0.25" or "n=1..1024 times 2" or "snr=0 dB..20 dB".'


class Range(NamedTuple):
    name: str
    values: list[sp.Expr]
    decibels: bool


def read_range(text: str) -> Range:
    """A name, and a list of values and of runs `first..last`."""
    name, equals, listed = text.partition("=")
    if not (equals and name.strip() and listed.strip()):
        raise InputError(f"--over {brief(text)}: a name and its values are needed. {_FORMS}")
    key = f"--over {brief(name.strip())}"
    values = [
        value
        for entry in listed.split(",")
        for value in (_run(entry, key) if ".." in entry else [parse_number(entry, key)])
    ]
    return Range(canonical_name(name.strip()), list(dict.fromkeys(values)), "db" in listed.lower())


def _run(text: str, key: str) -> list[sp.Expr]:
    """With no step given, whole numbers and decibels go up by 1, and other ends are ten steps apart."""
    span, *pace = re.split(r"\b(step|times)\b", text, maxsplit=1)
    ends = span.split("..")
    with reading(key):
        levels = [level_in(end) for end in ends]
        if len(ends) != 2 or not all(map(str.strip, ends)) or ends[1].startswith("."):
            raise InputError(f"{brief(text.strip())} is not a range. {_FORMS}")
        if (in_decibels := any(level is not None for level in levels)) and (None in levels or "times" in pace):
            raise InputError('write both ends in decibels, and any step after them: "0 dB..20 dB step 2 dB"')
        step = level_in(pace[1]) if pace and in_decibels else None
    first, last = levels if in_decibels else (parse_number(end, key) for end in ends)
    if pace and step is None:
        step = parse_number(pace[1], key)
    with reading(key):
        points = _geometric(first, last, step) if "times" in pace else _arithmetic(first, last, step, in_decibels)
    return list(map(from_decibels, points)) if in_decibels else points


def _arithmetic(first: sp.Expr, last: sp.Expr, step: sp.Expr | None, whole: bool) -> list[sp.Expr]:
    if step is None:
        step = sp.S.One if whole or first.is_Integer and last.is_Integer or first == last else abs(last - first) / 10
    if step <= 0:
        raise InputError("the step must be positive")
    limits.check(count := int(abs(last - first) / step) + 1, limits.GRID_CELLS, "values")
    return [first + sp.sign(last - first) * step * place for place in range(count)]


def _geometric(first: sp.Expr, last: sp.Expr, factor: sp.Expr) -> list[sp.Expr]:
    if min(first, last) <= 0 or factor <= 1:
        raise InputError("with `times`, the ends must be positive and the factor more than 1")
    limits.check(count := int(abs(sp.log(last / first) / sp.log(factor)).evalf() + 1e-9) + 1, 1000, "values")
    return [first * factor ** (place if last > first else -place) for place in range(count)]
