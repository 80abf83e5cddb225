"""A claim as it was typed: its name, its formula, and the decimals in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import sympy as sp

from derive.errors import InputError
from derive.model.problem import ProblemRecord
from derive.model.symbols import parameter
from derive.parsing import parse_condition, parse_expression

_DECIMAL = re.compile(r"(?<![\w.])(\d+\.\d*|\.\d+|\d+(?=[eE][-+]?\d))([eE][-+]?\d+)?")
_MOST_DECIMALS = 12
_ALIASES = {
    "l": "llr",
    "t": "threshold",
    "p_fa": "pfa",
    "p_d": "pd",
    "p_m": "pmiss",
    "pm": "pmiss",
    "np": "neyman_pearson",
}


@dataclass(frozen=True)
class Claim:
    text: str
    name: str
    formula: sp.Basic
    """An expression, or a condition if the claim is a rule."""
    rounded: tuple[tuple[sp.Basic, sp.Basic], ...] = ()
    """For each decimal, the formula with that decimal half a last digit lower, and higher."""

    @property
    def is_rule(self) -> bool:
        return _is_rule(self.name)


def _is_rule(name: str) -> bool:
    return name.rpartition(".")[2] == "rule"


def read_claim(text: str, problem: ProblemRecord) -> Claim:
    written, equals, right = text.replace("≈", "=").partition("=")
    if not equals or not re.fullmatch(r"[\w.]+", written.strip()):
        raise InputError(f'claim: write NAME = expression, such as "pd = Q((t - A)/sigma)", not {text[:80]!r}')
    name = ".".join(_ALIASES.get(word, word) for word in written.strip().lower().split("."))
    parse = parse_condition if _is_rule(name) else parse_expression
    formula = parse(right, problem, "claim")
    rounded = tuple((parse(low, problem, "claim"), parse(high, problem, "claim")) for low, high in _roundings(right))
    return Claim(text.strip(), name, formula, rounded)


def _roundings(text: str) -> Iterator[tuple[str, str]]:
    """The text with each decimal in turn at the two ends of what rounds to it. A power such as x^0.5 is exact."""
    decimals = [
        found for found in _DECIMAL.finditer(text) if not text[: found.start()].rstrip(" (-").endswith(("^", "**"))
    ]
    for found in decimals if len(decimals) <= _MOST_DECIMALS else ():
        value = Decimal(found[0])
        half = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
        low, high = (
            f"{text[: found.start()]}{max(end, Decimal(0)):e}{text[found.end() :]}"
            for end in (value - half, value + half)
        )
        yield low, high


def refuse_unknown_names(claim: Claim, allowed: set[sp.Symbol]) -> None:
    names = {symbol.name for symbol in allowed}
    unknown = sorted({symbol.name for symbol in claim.formula.free_symbols if isinstance(symbol, sp.Symbol)} - names)
    if unknown:
        raise InputError(f"claim: {claim.name} cannot depend on {unknown[0]}. It may use {', '.join(sorted(names))}.")


def names_of(problem: ProblemRecord) -> set[sp.Symbol]:
    """The symbols of the problem, its priors, costs and level included."""
    settings = (*problem.priors, *(cost for row in problem.costs for cost in row), problem.false_alarm, problem.power)
    written = {
        symbol for setting in (*settings, problem.rule) if setting is not None for symbol in setting.free_symbols
    }
    found = {
        *problem.parameters,
        *written,
        *(symbol for condition in problem.assumptions for symbol in condition.free_symbols),
    }
    names = {symbol.name for symbol in found if isinstance(symbol, sp.Symbol | sp.IndexedBase)}
    return {parameter(name) for name in names - {"x", problem.own.index.name}}
