"""What a key holds, as TOML or Python gives it, into exact numbers, formulas and text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from numbers import Complex, Rational, Real
from typing import Any

import sympy as sp

from derive import limits
from derive.algebra.arithmetic import check_magnitude
from derive.errors import InputError
from derive.model.complex_parts import rectangular
from derive.model.decibels import from_decibels
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_X, X
from derive.parsing.arrays import ArrayReader
from derive.parsing.expressions import Scope
from derive.parsing.guard import guarded
from derive.parsing.messages import brief, reading
from derive.parsing.names import with_backslashes
from derive.parsing.numbers import from_decimal, level_in
from derive.parsing.printing import exact_text
from derive.parsing.syntax import Node, parse_tree, parts


def as_text(item: Any) -> str:
    """The text of an expression that was given as text or as a SymPy object."""
    if isinstance(item, sp.Basic):
        return exact_text(item)
    if not isinstance(item, str):
        raise InputError(f"an expression in quotes is needed, not {brief(item)}")
    limits.check(len(item), limits.FILE_BYTES, "characters")
    return with_backslashes(item)


@contextmanager
def parsed(item: Any, key: str, scope: Scope) -> Iterator[tuple[ArrayReader, Node]]:
    """A reader and the tree of an expression. Errors inside the block get the key and the place."""
    with reading(key):
        text = as_text(item)
    with reading(key, text), guarded(len(text)):
        yield ArrayReader(text, scope), parse_tree(text)


def formula(item: Any, key: str, scope: Scope, infinite: bool = False) -> sp.Expr:
    """A number or an expression."""
    if getattr(item, "shape", None) == ():
        item = item[()]
    if isinstance(item, str | sp.Basic):
        with parsed(item, key, scope) as (reader, tree):
            return reader.moderate(tree) if infinite else reader.finite(tree)
    with reading(key):
        if isinstance(item, bool) or not isinstance(item, Real | Decimal):
            raise InputError(f"a number, or an expression in quotes, is needed, not {brief(item)}")
        if isinstance(item, Rational):
            value = sp.Rational(int(item.numerator), int(item.denominator))
        elif (
            isinstance(item, float)
            and abs(item) < 1e6
            and float(simple := Fraction(item).limit_denominator(1000)) == item
        ):
            value = sp.Rational(simple)  # Python's 1/3 means a third.
        else:
            value = from_decimal(Decimal(str(item)))
        if not (infinite or value.is_Rational):
            raise InputError("this must be finite")
        check_magnitude(value)
        return value


def parse_number(item: Any, key: str = "value", real: bool = True) -> sp.Expr:
    """An exact number, from a number or from text such as "1/3", "5%", "15 dB" or "sqrt(2)"."""
    with reading(key):
        if (level := level_in(item)) is not None:
            return from_decibels(level)
    if not real and isinstance(item, Complex) and not isinstance(item, Real | sp.Basic):
        return parse_number(item.real, key) + sp.I * parse_number(item.imag, key)
    value = formula(item, key, Scope(imaginary=not real))
    if any(symbol.name.lower().startswith("db") for symbol in value.free_symbols):
        raise InputError(f'{key}: a level is one plain number and dB, as in "-3.5 dB", which is the ratio 10^(-0.35)')
    if not value.is_number:
        raise InputError(
            f"{key}: a number is needed, but {brief(item)} holds the name {min(map(str, value.free_symbols))}"
        )
    return value if real else rectangular(value)


def is_list(item: Any) -> bool:
    if isinstance(item, str):
        return item.lstrip().startswith("[") and item.rstrip().endswith("]")
    return (
        isinstance(item, Iterable | sp.MatrixBase)
        and not isinstance(item, Mapping | bytes)
        and getattr(item, "ndim", 1) > 0
    )


def listed(item: Any, key: str, limit: int = limits.SEQUENCE_ENTRIES) -> list[Any]:
    """The entries of a list, which may also be written in one string: "[1, 2]" or "1, 2"."""
    if isinstance(item, str):
        with parsed(item, key, Scope()) as (reader, tree):
            if tree.data == "row":
                entries = tree.children[0].value[1:-1].split(",")
            else:
                entries = list(map(reader.source, parts(tree) if tree.data in ("list", "several", "tuple") else [tree]))
    elif is_list(item):
        entries = list(islice(item.tolist() if hasattr(item, "tolist") else item, limit + 1))
    else:
        raise InputError(f"{key}: a list in square brackets is needed, not {brief(item)}")
    with reading(key):
        limits.check(len(entries), limit, "entries")
    return entries


def plain_text(item: Any, key: str) -> str:
    with reading(key):
        if isinstance(item, bool) or not isinstance(item, str | int | Decimal):
            raise InputError(f"text in quotes is needed, not {brief(item)}")
        text = "\n".join(map(with_backslashes, str(item).split("\n")))
        limits.check(len(text), limits.TEXT_CHARACTERS, "characters")
        if found := re.search(r"[\x00-\x08\v\f\x0e-\x1f\x7f\ud800-\udfff]", text):
            raise InputError(
                f"{found[0]!r} is a control character. To keep a backslash, put the text in single quotes."
            )
    return text.replace("\r\n", "\n").strip()


def scope_of(problem: ProblemRecord | None) -> Scope:
    """The scope of a rule or a claim about the problem."""
    if problem is None or not problem.hypotheses:
        return Scope(X, result=True)
    law = problem.hypotheses[0]
    components = sp.S(law.dimension) if law.dimension else None
    scope = Scope(COMPLEX_X if law.complex else X, problem.own.index, problem.samples or components, result=True)
    defined = frozenset({*(symbol.name for symbol in problem.parameters), *problem.values, str(problem.index)})
    scope = replace(scope, estimates=problem.composite is not None)
    return replace(scope, imaginary=law.complex, defined=defined, complex_names=problem.complex_names)


def parse_expression(text: str, problem: ProblemRecord | None = None, key: str = "expression") -> sp.Expr:
    """A formula in the problem language. Given a problem, `sum(x)` and the like run over its samples."""
    if level_in(text) is not None:
        return parse_number(text, key)
    with parsed(text, key, scope_of(problem)) as (reader, tree):
        return reader.scalar(tree)


def parse_condition(text: str, problem: ProblemRecord | None = None, key: str = "condition") -> sp.Basic:
    """Comparisons, perhaps chained or joined by `and`, `or` and `not`."""
    with parsed(text, key, scope_of(problem)) as (reader, tree):
        return reader.condition(tree)
