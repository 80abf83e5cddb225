"""Moderate exact values that meet a set of assumptions, for checks and counter-examples."""

from collections.abc import Iterable, Mapping
from random import Random

import sympy as sp

from derive.algebra.arithmetic import affordable

_TRIES_EACH = 60


def _adjusted(
    values: dict[sp.Symbol, sp.Expr], assumptions: tuple[sp.Basic, ...], integers: frozenset[sp.Symbol]
) -> dict[sp.Symbol, sp.Expr]:
    """The values, scaled to meet the equations and rounded where they must be whole."""
    for equation in (condition for condition in assumptions if isinstance(condition, sp.Eq)):
        values |= _scaled_to_meet(equation, values)
    return values | {symbol: sp.ceiling(values[symbol]) for symbol in integers & values.keys()}


def find_witnesses(
    symbols: Iterable[sp.Symbol],
    solved: Mapping[sp.Basic, sp.Expr],
    assumptions: tuple[sp.Basic, ...],
    integers: frozenset[sp.Symbol],
    count: int,
    seed: int,
    least_spread: int,
) -> list[dict[sp.Symbol, sp.Expr]]:
    """Draw the slack variables that `solved` writes the symbols in, and keep what meets every assumption."""
    # Sequences get no values here, so what is assumed of them cannot be tested.
    assumptions = tuple(condition for condition in assumptions if not condition.has(sp.Indexed))
    named = {symbol for condition in assumptions for symbol in condition.free_symbols}
    wanted = sorted((symbol for symbol in {*symbols, *named} if symbol.is_Symbol), key=str)
    forms = {symbol: solved.get(symbol, symbol) for symbol in wanted}
    free = sorted({slack for form in forms.values() for slack in form.free_symbols}, key=str)
    random = Random(seed)
    found: list[dict[sp.Symbol, sp.Expr]] = []
    for attempt in range(_TRIES_EACH * count if wanted else 1):
        spread = least_spread + attempt // (10 * count)
        drawn = {slack: _draw(random, spread, signed=not slack.is_nonnegative) for slack in free}
        if not all(affordable(form, drawn) for form in forms.values()):
            continue
        values = _adjusted({symbol: form.xreplace(drawn) for symbol, form in forms.items()}, assumptions, integers)
        if values not in found and _admissible(values, assumptions):
            found.append(values)
            if len(found) == count:
                break
    return found


def _draw(random: Random, spread: int, signed: bool) -> sp.Rational:
    """A number of quarters near 1; far from 1 only when the assumptions have proved hard to meet."""
    value = sp.Rational(random.randint(2, 11), 4) * sp.Integer(3) ** random.randint(1 - spread, spread - 1)
    return -value if signed and random.random() < 0.35 else value


def _scaled_to_meet(equation: sp.Eq, values: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
    """Chance would seldom meet an equation such as p + q = 1, and a common factor keeps signs and order."""
    constant, moving = (equation.lhs - equation.rhs).as_coeff_Add()
    if not moving.is_algebraic_expr() or not affordable(moving, values):
        return {}
    total = moving.xreplace(values)
    return (
        {symbol: values[symbol] * -constant / total for symbol in moving.free_symbols} if constant * total != 0 else {}
    )


def _admissible(values: Mapping[sp.Symbol, sp.Expr], assumptions: tuple[sp.Basic, ...]) -> bool:
    if not all(value.is_real for value in values.values()):
        return False
    try:
        return all(affordable(one, values) and one.xreplace(values) != sp.false for one in assumptions)
    except (TypeError, ValueError):  # SymPy refuses to compare a root of a negative number, or a value at a pole.
        return False
