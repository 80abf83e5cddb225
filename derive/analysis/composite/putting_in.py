"""The data's numbers in a formula, with as many figures as make the printed arithmetic come out."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.analysis.composite.usual import Fraction
from derive.evaluation.floats import evaluate
from derive.model.aggregates import Extreme
from derive.model.results import Estimate

if TYPE_CHECKING:
    from derive.questions.base import Page

_NEAR = 6e-4
"""About one in the last of four figures."""


def known_values(page: "Page") -> dict[str, Any]:
    return {name: value for name, value in page.values.items() if name not in map(str, page.analysis.unknowns)}


def in_full(number: Estimate) -> Estimate:
    """With its exact form, if that is a short decimal, as the mean of typed data often is."""
    short = f"{number.value:.7g}"
    plain = (
        not number.error and np.isfinite(number.value) and abs(float(short) - number.value) <= 1e-13 * abs(number.value)
    )
    return replace(number, exact=sp.Rational(short)) if plain else number


def value_of(formula: sp.Expr, page: "Page", given: Any = ()) -> Estimate | None:
    """On the data, if they settle it. `given` are the values of unknowns."""
    test, more = page.test, {name: float(value) for name, value in dict(given).items()}

    def at(data: Any) -> dict[str, float]:
        with np.errstate(all="ignore"):
            return {"": float(np.ravel(evaluate(formula, test.scope(data) | more))[0])}

    found = test.on_data(at) if page.analysis.names.has_data(formula) else at(None)
    return in_full(Estimate(found[""])) if found and np.isfinite(found[""]) else None


def in_numbers(form: Fraction, page: "Page", given: Any = ()) -> dict[str, Any]:
    """What `put` needs to write the numbers into a fraction, and the quantities that they are the values of."""
    names, parts = page.analysis.names, form.parts
    counts = {one for one in parts.atoms(sp.Indexed) if all(place.is_Integer for place in one.indices)}
    whole = {*parts.atoms(sp.Sum, Extreme), *counts}
    squares = {one for one in parts.atoms(sp.Pow) if one.base in names.formulas and abs(one.exp) == 2}
    stand_ins = {one: sp.Symbol(f"quantity {place}") for place, one in enumerate(sp.ordered(whole))}
    for place, one in enumerate(sp.ordered(one for one in squares if "_hat" not in one.base.name)):
        if not one.base.name.endswith("_bar"):
            stand_ins[one.base] = sp.sqrt(sp.Symbol(f"square {place}", positive=True))
    written = form.xreplace(stand_ins)
    meanings = {new.base if new.is_Pow else new: old**2 if new.is_Pow else old for old, new in stand_ins.items()}
    samples = {one for one in written.parts.free_symbols if one.name in names.samples}
    meanings = {one: one for one in (*samples, *names.formulas) if one in written.parts.free_symbols} | meanings
    found = {symbol: value_of(meaning, page, given) for symbol, meaning in meanings.items()}
    if None in found.values() or written.parts.has(sp.Indexed):
        return {}
    values = known_values(page) | dict(given) | {symbol.name: number for symbol, number in found.items()}
    rows = [(meanings[one], number) for one, number in found.items() if meanings[one] not in {*counts, *samples}]
    return {"form": written, "values": values, "rows": rows}


def coming_out(numbers: dict[str, Any], result: float) -> dict[str, Any]:
    """Those of `in_numbers`, with more figures where a difference would lose them. Nothing if none will do."""
    if not numbers:
        return {}
    top, bottom, shares = numbers["form"]
    formula = top / bottom / sp.sqrt(sp.Add(*(weight / size for weight, size in shares)) or 1)
    for figures in range(4, 8):

        def rounded(one: Any, figures: int = figures) -> Any:
            inexact = isinstance(one, Estimate) and one.exact is None
            return sp.Rational(f"{one.value:.{figures}g}") if inexact else one

        values = {name: rounded(one) for name, one in numbers["values"].items() if not isinstance(one, tuple)}
        with np.errstate(all="ignore"):
            found = evaluate(formula, {name: float(getattr(one, "value", one)) for name, one in values.items()})
        if np.isclose(found, result, rtol=_NEAR, atol=1e-12):
            longer = {"values": values, "rows": [(name, rounded(one)) for name, one in numbers["rows"]]}
            return numbers | longer if figures > 4 else numbers
    return {}


def pearson(seen: Any, expected: Any) -> float:
    return float(np.sum((seen - expected) ** 2 / expected))


def deviance(seen: Any, expected: Any) -> float:
    return float(2 * np.sum(seen * np.log(np.where(seen > 0, seen / expected, 1))))


def expected_counts(page: "Page", statistic: Callable[[Any, Any], float] = pearson) -> Any:
    """To two decimals, or to as many as the statistic needs."""
    seen = page.test.data[0][0]
    exact = page.test.call("expected", seen)
    with np.errstate(all="ignore"):
        want = statistic(seen, exact)
        enough = (at for at in range(2, 6) if np.isclose(statistic(seen, exact.round(at)), want, _NEAR, 1e-9))
        places = next(enough, 6)
    return np.vectorize(lambda one: sp.Rational(f"{one:.{places}f}"), otypes=[object])(exact)
