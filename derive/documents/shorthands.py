"""A quantity that the teacher has named, such as d = A√n/σ, stands under that name in a normal tail."""

import re
from contextlib import suppress
from typing import NamedTuple

import sympy as sp

from derive.errors import InputError
from derive.model.problem import ProblemRecord
from derive.parsing import parse_expression

_DEFINITION = re.compile(r"\$ *(?:(d)|\\(delta|Delta|rho)|(?:\\\w+\{)?([SE]NR)\}?)(\^2)? *= *([^$=]{3,80}?)[.,]? *\$")


class Shorthand(NamedTuple):
    name: sp.Symbol
    meaning: sp.Expr
    """In parameters that are all positive."""


def shorthands(problem: ProblemRecord) -> tuple[Shorthand, ...]:
    parameters = {symbol.name for symbol in problem.symbols}
    positive = {str(one.gts) for one in problem.assumptions if isinstance(one, sp.Gt | sp.Lt) and one.lts == 0}
    positive |= {str(problem.samples)}
    found = []
    for *names, squared, text in _DEFINITION.findall(problem.words):
        with suppress(InputError):
            name, meaning = "".join(names), _positive(parse_expression(text.replace(r"\,", " ")))
            used = {symbol.name for symbol in meaning.free_symbols}
            if name not in parameters and len(used) > 1 and used <= positive & parameters and meaning.is_positive:
                found.append(Shorthand(sp.Symbol(name, positive=True), sp.sqrt(meaning) if squared else meaning))
    return tuple(found)


def shortened(z: sp.Expr, known: tuple[Shorthand, ...]) -> sp.Expr:
    """With the name in each term that is a number times that quantity, or times its root."""

    def named(term: sp.Expr) -> sp.Expr:
        for name, meaning in known:
            if {*map(str, term.free_symbols)} == {*map(str, meaning.free_symbols)}:
                for power in (sp.S.One, sp.S.Half):
                    if (factor := _positive(term) / meaning**power).is_number:
                        return factor * name**power
        return term

    terms = [*map(named, sp.Add.make_args(z))]
    return z if terms == [*sp.Add.make_args(z)] else sp.Add(*terms)


def _positive(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({one: sp.Symbol(one.name, positive=True) for one in expr.free_symbols if one.is_Symbol})
