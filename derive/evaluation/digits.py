"""Formulas evaluated at one point in many digits, where floats would overflow, cancel or miss a tie."""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from derive.evaluation.floats import Unresolved, unrolled
from derive.model.aggregates import Extreme
from derive.model.matrices import MATRIX_SCALARS, matrix_scalar
from derive.model.special import Probability, Special

DIGITS = 60
_TIE = 1e-45
_MOST_TERMS = 50_000
_MOST_TAILS = 500
"""Terms of a sum, when each holds a special function."""
_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _snapped(value: Any, other: Any) -> Any:
    return other if mp.isfinite(other) and abs(value - other) <= _TIE * (1 + abs(other)) else value


def _rounding(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: function(_snapped(value, mp.nint(value))) if mp.isfinite(value) else value


def _total(*terms: Any) -> Any:
    """The sum, which is 0 if only rounding is left of it."""
    total = sum(terms)
    return mp.mpf(0) if mp.isfinite(total) and abs(total) < 1e6 * mp.eps * max(map(abs, terms)) else total


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": _total,
    "Mul": lambda *factors: mp.fprod(factors),
    "Pow": lambda base, power: mp.inf if base == 0 and power < 0 else base**power,
    "Min": min,
    "Max": max,
    "And": lambda *parts: all(parts),
    "Or": lambda *parts: any(parts),
    "Not": operator.not_,
    "ITE": lambda holds, then, otherwise: then if holds else otherwise,
    "Abs": abs,
    "Mod": operator.mod,
    "conjugate": mp.conj,
    "floor": _rounding(mp.floor),
    "ceiling": _rounding(mp.ceil),
    "LambertW": lambda z, branch=0: mp.lambertw(z, int(branch)),
}


def precisely(expr: Any, scope: Mapping[str, Any], digits: int = DIGITS) -> Any:
    """The value as an mpmath number, NaN where it is not real; for a condition, a bool.

    The scope holds exact numbers, floats, mpmath numbers, or nested sequences of them. `x` is one observation.
    """
    with mp.workdps(digits):
        try:
            value = _value(expr, scope)
        except (ArithmeticError, ValueError, TypeError, mp.libmp.NoConvergence):  # A pole, or an order on non-reals.
            return mp.nan
        if isinstance(value, mp.mpc):
            return value.real if _snapped(value, value.real) == value.real else mp.nan
        return value


def _number(value: Any) -> Any:
    if isinstance(value, sp.Basic):
        return _value(value, {})
    return mp.mpmathify(value.item() if isinstance(value, np.generic | np.ndarray) else value)


def _value(expr: Any, scope: Mapping[str, Any]) -> Any:
    if expr.is_Symbol:
        return _number(scope[expr.name])
    if expr is sp.true or expr is sp.false:
        return bool(expr)
    if not expr.args:
        return mp.nan if expr in (sp.zoo, sp.nan) else expr._to_mpmath(mp.mp.prec, allow_ints=False)
    if isinstance(expr, sp.Indexed):
        entry = scope[expr.base.name]
        for index in expr.indices:
            entry = entry[int(_value(index, scope))]
        return _number(entry)
    if isinstance(expr, MATRIX_SCALARS):
        return mp.mpf(matrix_scalar(expr, scope, lambda part: _value(part, scope)))
    if isinstance(expr, sp.Piecewise):
        return next((_value(piece, scope) for piece, holds in expr.args if _value(holds, scope)), mp.nan)
    if isinstance(expr, sp.Sum | Extreme):
        term, index, first, last = unrolled(expr)
        steps = range(int(_value(first, scope)), int(_value(last, scope)) + 1)
        if len(steps) > (_MOST_TAILS if term.has(Special) else _MOST_TERMS):
            raise Unresolved("a sum has too many terms")
        terms = [_value(term, {**scope, index: step}) for step in steps]
        return mp.fsum(terms) if isinstance(expr, sp.Sum) else _FUNCTIONS[expr.word.title()](terms)
    return _applied(expr, [_value(part, scope) for part in expr.args])


def _applied(expr: Any, arguments: list[Any]) -> Any:
    """The expression's own function or relation, of these values."""
    if isinstance(expr, sp.Rel):
        left, right = arguments
        tied = mp.isfinite(right) and abs(left - right) <= _TIE * abs(right)
        return _RELATIONS[expr.rel_op](right if tied else left, right)
    if isinstance(expr, Special):
        return _special(expr.func, tuple(arguments), mp.mp.prec)
    name = type(expr).__name__
    function = _FUNCTIONS.get(name) or getattr(mp, name, None)
    if function is None:
        raise Unresolved(f"the check cannot evaluate {name}")
    return function(*arguments)


@lru_cache(maxsize=1024)
def _special(function: type[Special], arguments: tuple[Any, ...], precision: int) -> Any:
    """A claim and the right formula mostly hold the same tails, and one can take a tenth of a second."""
    if any(isinstance(argument, mp.mpc) or mp.isnan(argument) for argument in arguments):
        return mp.nan
    if any(argument in (0, 1) or mp.isinf(argument) for argument in arguments):
        # The function's own rules know its limits, which the series do not.
        exact = [sp.Integer(int(part)) if part in (0, 1) else sp.Float(part, DIGITS) for part in arguments]
        if not isinstance(simpler := function(*exact), function):
            return _value(simpler, {})
    if issubclass(function, Probability) and any(shape < 0 for shape in arguments[: function.shapes]):
        return mp.nan
    return mp.mpf(function.precisely(*arguments))
