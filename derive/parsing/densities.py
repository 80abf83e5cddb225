"""Checks that a formula is a density or a mass function, and finds what that needs of its parameters."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, integral, series_sum
from derive.algebra.arithmetic import substituted
from derive.errors import InputError
from derive.model.distributions import Density, Mass
from derive.model.symbols import X
from derive.parsing.assumptions import Assumptions, without_sequences
from derive.parsing.messages import brief
from derive.parsing.printing import to_text
from derive.parsing.survey import Point, Survey

_WITNESSES = 16
_MOST_CANDIDATES = 12
_TOLERANCE = 1e-9
_ROUGH = 0.05
"""A numeric total with a larger error than this says nothing."""

_survey = lru_cache(maxsize=64)(Survey)


def check_formula(law: Density | Mass, assumptions: Assumptions) -> None:
    """Refuse a law that is negative or whose total is not one, after implying what would mend that."""
    if entries := sp.Tuple(*law.expressions()).atoms(sp.Indexed):
        # What must hold for each s[k] is what would have to hold for a single number.
        plain = assumptions.without_sequences()
        check_formula(law.map(without_sequences), plain)
        for condition in plain.implied:
            assumptions.need(condition.xreplace({entry.base.label: entry for entry in entries}), "this is no density")
        return
    for power in sp.ordered(law.formula.atoms(sp.Pow)):
        if power.exp == -2 and power.base.is_Symbol and power.base != X:
            assumptions.prefer_positive(power.base)
    for end in (law.lo, law.hi) if law.formula.is_polynomial(X) else ():
        if end not in (sp.oo, -sp.oo) and (value := law.formula.xreplace({X: end})).free_symbols:
            assumptions.need_nonnegative(value, f"this is negative at x = {brief(to_text(end))}")
    for quantity in _needed_positive(law, assumptions.facts):
        assumptions.need_positive(quantity, brief(to_text(quantity)))


def _needed_positive(law: Density | Mass, facts: Facts) -> list[sp.Expr]:
    """A few quantities that make the formula a law if they are positive. Raises if none are found."""
    first = last = _complaint(law, facts)
    adopted: list[sp.Expr] = []
    for quantity in list(dict.fromkeys(_usually_positive(law.formula)))[:_MOST_CANDIDATES] if first else ():
        known = _with_positive(facts, adopted)
        if last and known.sign(quantity) is None and known.given(quantity > 0).witnesses((), 1):
            adopted.append(quantity)
            last = _complaint(law, _with_positive(facts, adopted))
    if last:
        raise InputError(last)
    for quantity in adopted[-2::-1]:
        others = [other for other in adopted if other != quantity]
        if _complaint(law, _with_positive(facts, others)) is None:
            adopted = others
    return adopted


def check_at(law: Density | Mass, point: Point) -> None:
    """Refuse values at which the formula is no density or mass function, if they settle all its parameters."""
    symbols = sp.Tuple(*law.expressions()).free_symbols - {X}
    if symbols and symbols <= point.keys() and (fault := _fault(law, point, thorough=False)):
        raise InputError(f"at these values {fault}: {brief(to_text(law))}")


def exact_total(law: Density | Mass, facts: Facts) -> sp.Expr | None:
    if law.formula == 0:
        return sp.S.Zero
    return (series_sum if law.discrete else integral)(law.formula, X, law.lo, law.hi, facts)


def _with_positive(facts: Facts, quantities: list[sp.Expr]) -> Facts:
    return facts.given(*(quantity > 0 for quantity in quantities))


def _usually_positive(formula: sp.Expr) -> Iterator[sp.Expr]:
    """Quantities that such formulas usually need to be positive, the surest first."""
    inner = [power.base for power in sp.ordered(formula.atoms(sp.Pow)) if not power.exp.is_Integer]
    inner += [call.args[0] for call in sp.ordered(formula.atoms(sp.gamma, sp.log))]
    factors = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(formula)]
    yield from (quantity for quantity in inner + factors if quantity.free_symbols and not quantity.has(X))
    symbols = sorted(formula.free_symbols - {X}, key=str)
    yield from symbols
    yield from (1 - symbol for symbol in symbols)


def _complaint(law: Density | Mass, facts: Facts) -> str | None:
    """What is wrong with the law at some admissible values, if anything is."""
    symbols = _survey(law).symbols
    for place, point in enumerate(facts.witnesses(symbols, _WITNESSES if symbols else 1)):
        if fault := _fault(law, point, thorough=place == 0):
            at = ", ".join(f"{symbol} = {brief(to_text(point[symbol]))}" for symbol in symbols)
            mends = ["Write it in x, the observation."] if symbols and not law.formula.has(X) else []
            mends += ["To scale it, multiply by c and add normalise=c."] if "not 1" in fault else []
            mends += ["If it holds only for some values, say which in assume."] if symbols else []
            return " ".join([fault + (f" when {at}." if at else "."), *mends])
    return None


def _fault(law: Density | Mass, point: Point, thorough: bool) -> str | None:
    noun, verb = ("the mass function", "sums") if law.discrete else ("the density", "integrates")
    try:
        places, values, total, error = _survey(law).look(point)
    except InputError:
        return f"{noun} has no range"
    finite = np.abs(values[np.isfinite(values)])
    rounding = 1e-14 + (_TOLERANCE * np.median(finite) if finite.size else 0)
    if (values < -rounding).any():
        return f"{noun} is negative at x = {places[np.nanargmin(values)]:.4g}"
    if (place := _unreal_place(law, point, places[np.isnan(values)])) is not None:
        return f"{noun} is not a real number at x = {place:.4g}"
    if abs(total - 1) + error < _TOLERANCE or (abs(total - 1) < error < _ROUGH and not thorough):
        return None
    # The grid may have missed a narrow peak or overflowed, so a second opinion comes before a refusal.
    try:
        exact = exact_total(law.map(lambda expr: substituted(expr, point)), Facts())
    except InputError:
        exact = None
    if exact is not None and exact.is_comparable:
        total, error = float(exact), 0.0
    elif law.discrete and not np.isfinite(values).all():
        total = _survey(law).precise_sum(places, point)
    if not (error < _ROUGH and np.isfinite(total)):
        return f"{noun} {verb} to no finite number that could be found"
    return None if abs(total - 1) < _TOLERANCE + error else f"{noun} {verb} to {total:.10g}, not 1"


def _unreal_place(law: Density | Mass, point: Point, suspects: Any) -> float | None:
    """A place where floating point gave NaN because the formula is not real there, and not from overflow."""
    if not suspects.size:
        return None
    place = suspects[np.argmin(np.abs(np.log(np.abs(suspects) + 1e-300) + 0.5))]
    bases = [power.base for power in law.formula.atoms(sp.Pow) if not power.exp.is_Integer and not law.discrete]
    bases += [logarithm.args[0] for logarithm in law.formula.atoms(sp.log)]
    at = point | {X: sp.Float(place)}
    return float(place) if abs(place) < 1e3 and any(base.xreplace(at).is_negative for base in bases) else None
