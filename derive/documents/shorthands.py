"""A quantity that the teacher has named, such as d = A√n/σ, stands under that name in a normal tail."""

import re
from collections.abc import Mapping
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
    """Each parameter in it that is known to be positive is a positive symbol."""


def shorthands(problem: ProblemRecord) -> tuple[Shorthand, ...]:
    parameters = {symbol.name for symbol in problem.symbols}
    gaps = [one.gts - one.lts for one in problem.assumptions if isinstance(one, sp.Gt | sp.Lt)]
    positive = {*map(str, gaps), str(problem.samples)}
    symbols = {name: sp.Symbol(name, positive=name in positive or None, real=True) for name in parameters}
    sizes = {abs(_in(symbols, gap)): _in(symbols, gap) for gap in gaps}
    found = []
    for *names, squared, text in _DEFINITION.findall(problem.words):
        with suppress(InputError):
            name, meaning = "".join(names), _in(symbols, parse_expression(text.replace(r"\,", " ")))
            used = {symbol.name for symbol in meaning.free_symbols}
            if name not in parameters and len(used) > 1 and used <= parameters and not meaning.has(sp.Indexed):
                meaning = (sp.sqrt(meaning) if squared else meaning).xreplace(sizes)
                found.append(Shorthand(sp.Symbol(name, positive=True), meaning))
    return tuple(found)


def shortened(z: sp.Expr, known: tuple[Shorthand, ...]) -> sp.Expr:
    """With the name in each term that is a number times that quantity, or times its root."""

    def named(term: sp.Expr) -> sp.Expr:
        for name, meaning in known:
            symbols = {str(one): one for one in meaning.free_symbols}
            if {*map(str, term.free_symbols)} == {*symbols}:
                for power in (sp.S.One, sp.S.Half):
                    if (factor := sp.signsimp(_in(symbols, term) / meaning**power)).is_number:
                        return factor * name**power
        return term

    terms = [*map(named, sp.Add.make_args(z))]
    return z if terms == [*sp.Add.make_args(z)] else sp.Add(*terms)


def _in(symbols: Mapping[str, sp.Symbol], expr: sp.Expr) -> sp.Expr:
    """With these symbols in place of those that have their names."""
    return expr.xreplace({one: symbols.get(one.name, one) for one in expr.free_symbols if one.is_Symbol})
