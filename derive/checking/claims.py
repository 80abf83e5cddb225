"""A claim as it was typed: its name, its formula, and the decimals in it."""

import re
from dataclasses import dataclass
from decimal import Decimal

import sympy as sp

from derive.checking.symbols import respelt, result_named
from derive.errors import InputError
from derive.model.problem import ProblemRecord, put_values
from derive.parsing import parse_condition, parse_expression

_DECIMAL = re.compile(r"(?<![\w.])(?P<digits>(?:\d+\.\d*|\.\d+|\d+(?=[eE][-+]?\d))(?:[eE][-+]?\d+)?)(?:\s*(?:%|dB))?")
_PLAIN_NUMBER = re.compile(rf"[\s(+−-]*{_DECIMAL.pattern}(?:\s*[*×·]\s*10\s*(?:\^|\*\*)[\s(+−-]*\d+)?[\s)]*")
_MOST_DECIMALS = 12
_EXACT_FIGURES = 2
"""Inside a formula, a decimal of no more figures is meant as it stands: 0.1 would else pass for 0.05."""

Roundings = tuple[tuple[sp.Basic, sp.Basic], ...]


@dataclass(frozen=True)
class Claim:
    text: str
    name: str
    formula: sp.Basic
    """An expression, or a condition if the claim is a rule."""
    rounded: Roundings = ()
    """For each decimal that may have been rounded, the formula with it half a last digit lower, and higher."""
    coarsely_rounded: Roundings = ()
    """The same with the short decimals too, if there are any. It serves only for a hint."""

    @property
    def is_rule(self) -> bool:
        return _is_rule(self.name)


def _is_rule(name: str) -> bool:
    return name.rpartition(".")[2] == "rule"


def read_claim(text: str, problem: ProblemRecord) -> Claim:
    written, equals, right = text.replace("≈", "=").partition("=")
    if not equals or not re.fullmatch(r"[\w.\\{}]+", written.strip()):
        raise InputError(f'claim: write NAME = expression, such as "pd = Q((t - A)/sigma)", not {text[:80]!r}')
    right = respelt(right, problem)
    of_a_threshold = re.search(rf"(?<![A-Za-z_]){problem.own.t}\b", right) is not None
    name = result_named(written.strip(), problem, of_a_threshold)
    parse = parse_condition if _is_rule(name) else parse_expression
    formula = parse(right, problem, "claim")

    def rounded(decimals: list[re.Match[str]]) -> Roundings:
        ends = (_ends(right, found) for found in (decimals if len(decimals) <= _MOST_DECIMALS else ()))
        return tuple((parse(low, problem, "claim"), parse(high, problem, "claim")) for low, high in ends)

    # A power such as x^0.5 is exact.
    decimals = [
        found for found in _DECIMAL.finditer(right) if not right[: found.start()].rstrip(" (-").endswith(("^", "**"))
    ]
    # The level of a Neyman-Pearson test is given, so it is no result that needs rounding.
    if _PLAIN_NUMBER.fullmatch(right) and name != "neyman_pearson.pfa":
        return Claim(text.strip(), name, formula, rounded(decimals))
    given = _given_numbers(problem)
    free = [found for found in decimals if parse_expression(found[0], problem, "claim") not in given]
    long = [found for found in free if len(Decimal(found["digits"]).as_tuple().digits) > _EXACT_FIGURES]
    return Claim(text.strip(), name, formula, rounded(long), rounded(free) if len(free) > len(long) else ())


def _ends(text: str, decimal: re.Match[str]) -> tuple[str, ...]:
    """The text with one of its decimals at each end of what rounds to it."""
    value, (start, stop) = Decimal(decimal["digits"]), decimal.span("digits")
    half = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
    return tuple(f"{text[:start]}{max(end, Decimal(0)):e}{text[stop:]}" for end in (value - half, value + half))


def _given_numbers(problem: ProblemRecord) -> set[sp.Expr]:
    """The sizes of the numbers that the problem states, and the complements of its level and its power."""
    aims = [aim for aim in (problem.false_alarm, problem.power) if aim is not None]
    aims = [*aims, *(1 - put_values(aim, problem.values) for aim in aims)]
    laws = [part for law in problem.hypotheses for part in law.expressions()]
    stated = sp.flatten([aims, laws, problem.priors, problem.costs, [*problem.values.values()], problem.observed])
    parts = (part for part in (*stated, problem.rule) if part is not None)
    return {abs(number) for part in parts for number in (part, *part.atoms(sp.Rational)) if number.is_number}


def refuse_unknown_names(claim: Claim, allowed: set[sp.Symbol]) -> None:
    names = {symbol.name for symbol in allowed}
    unknown = sorted({symbol.name for symbol in claim.formula.free_symbols if isinstance(symbol, sp.Symbol)} - names)
    if unknown:
        raise InputError(f"claim: {claim.name} cannot depend on {unknown[0]}. It may use {', '.join(sorted(names))}.")
