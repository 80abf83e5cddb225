"""Signs that a follow-up question needs and the assumptions leave open. They are stated wherever its answer is."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign
from derive.derivation.cases import relation_of
from derive.model.problem import Values, put_values
from derive.model.results import Conditions

Result = TypeVar("Result")

_MOST_PROVISOS = 6


def with_provisos(
    attempt: Callable[[Facts], Result],
    facts: Facts,
    values: Values,
    interest: Callable[[Result], Any],
    depth: int = _MOST_PROVISOS,
) -> tuple[Result, Conditions]:
    """The result under the signs that the values have, or else under those that make it most interesting."""
    try:
        return attempt(facts), ()
    except OpenSign as failure:
        if not depth or any(symbol.name == "x" for symbol in failure.quantity.atoms(sp.Symbol)):
            raise
        signs = [relation_of(failure.quantity, kind) for kind in (sp.Gt, sp.Lt)]
        found = []
        for sign in (sign for sign in signs if put_values(sign, values) != sp.false and sign not in facts.assumptions):
            if not (known := facts.given(sign)).contradictory:
                with suppress(NoClosedForm):
                    result, more = with_provisos(attempt, known, values, interest, depth - 1)
                    implied = bool(more) and facts.given(*more).holds(sign)
                    found.append((result, more if implied else (sign, *more)))
        if not found:
            raise
        return max(found, key=lambda option: interest(option[0]))
