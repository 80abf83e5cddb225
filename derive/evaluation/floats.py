"""Formulas evaluated on NumPy arrays just as they are written, without the code generator."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from derive.model.aggregates import Extreme
from derive.model.matrices import MATRIX_SCALARS, matrix_scalar
from derive.model.special import Rising, Special
from derive.model.symbols import X

Scope = Mapping[str, Any]
"""A value for each name. A sequence is a 1-D array; the data `x` has one observation a row."""

_MOST_TERMS = 20_000_000


class Unresolved(Exception):
    """The check cannot reach this, so it says nothing either way. The message says why."""


def _folded(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *parts: reduce(function, parts)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(special, name) for name in ("erf", "erfc", "erfinv", "erfcinv", "gamma", "beta", "zeta")},
    "Add": _folded(np.add),
    "Mul": _folded(np.multiply),
    "Pow": np.power,
    "Min": _folded(np.minimum),
    "Max": _folded(np.maximum),
    "And": _folded(np.logical_and),
    "Or": _folded(np.logical_or),
    "Not": np.logical_not,
    "ITE": np.where,
    "Equality": np.equal,
    "Unequality": np.not_equal,
    "LessThan": np.less_equal,
    "StrictLessThan": np.less,
    "GreaterThan": np.greater_equal,
    "StrictGreaterThan": np.greater,
    "Abs": np.abs,
    "re": np.real,
    "im": np.imag,
    "conjugate": np.conj,
    "floor": np.floor,
    "ceiling": np.ceil,
    "Mod": np.mod,
    "cot": lambda z: 1 / np.tan(z),
    "factorial": lambda z: special.gamma(z + 1),
    "loggamma": special.gammaln,
    "polygamma": lambda order, z: special.polygamma(int(order), z),
    "binomial": special.binom,
    "besseli": special.iv,
    "LambertW": lambda z, branch=0: special.lambertw(z, int(branch)).real,
}


def evaluate(expr: Any, scope: Scope, depth: int = 1) -> Any:
    """The value, which overflows or cancels as floats do. `depth` counts the axes that are in use."""
    if expr.is_Symbol:
        return scope[expr.name]
    if expr.is_Rational and max(abs(expr.p), expr.q) < 1e300:
        return np.float64(expr.p / expr.q)
    if not expr.args:
        return _constant(expr)
    if isinstance(expr, sp.Indexed):
        table = scope[expr.base.name]
        places = [np.asarray(evaluate(index, scope, depth)).astype(int) for index in expr.indices]
        return table[(np.arange(len(table)), *places) if table.ndim > len(places) else tuple(places)]
    if isinstance(expr, MATRIX_SCALARS):
        return matrix_scalar(expr, scope, lambda part: evaluate(part, scope))
    if isinstance(expr, sp.Piecewise):
        conditions = [np.asarray(evaluate(holds, scope, depth), dtype=bool) for _, holds in expr.args]
        return np.select(conditions, [evaluate(piece, scope, depth) for piece, _ in expr.args], np.nan)
    if isinstance(expr, sp.Sum | Extreme):
        return _aggregate(expr, scope, depth)
    return _applied(expr, scope, depth)


def _applied(expr: Any, scope: Scope, depth: int) -> Any:
    """The value of an operation or a function."""
    function = expr._imp_ if isinstance(expr, Special) else _FUNCTIONS.get(type(expr).__name__)
    if function is None:
        raise Unresolved(f"the check cannot evaluate {type(expr).__name__}")
    if isinstance(expr, sp.log) and (isinstance(expr.args[0], Rising) or _counts_ways(expr.args[0])):
        return log_size(expr.args[0], scope, depth)
    parts = [evaluate(part, scope, depth) for part in expr.args]
    value = function(*parts)
    if expr.is_Mul and np.isrealobj(value) and not _in_range(value).all() and expr.has(sp.binomial, sp.factorial):
        # These overflow long before the mass that they are part of.
        sign = reduce(np.multiply, (np.copysign(1, part) for part in parts))
        mended = sign * np.exp(log_size(expr, scope, depth))
        return np.where(_in_range(value) | np.isnan(mended), value, mended)
    return value


def _in_range(value: Any) -> Any:
    return np.isfinite(value) & (value != 0)


def _counts_ways(expr: Any) -> bool:
    """Whether it is a product of binomial coefficients and positive numbers, which overflow before their logarithms."""
    bases = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(expr)]
    return expr.has(sp.binomial) and all(isinstance(base, sp.binomial) or base.is_positive for base in bases)


def _constant(atom: Any) -> Any:
    if atom is sp.true or atom is sp.false:
        return np.bool_(bool(atom))
    return 1j if atom is sp.I else np.float64("nan" if atom is sp.zoo else atom)


def unrolled(expr: Any) -> tuple[sp.Expr, str, sp.Expr, sp.Expr]:
    """The term of a sum or an extreme, the name of its outermost index, and that index's first and last value."""
    if isinstance(expr, Extreme):
        term, index, count = expr.args
        return term, index.name, sp.S.Zero, count - 1
    *inner, (index, first, last) = expr.limits
    return expr.func(expr.function, *inner) if inner else expr.function, index.name, first, last


def _aggregate(expr: Any, scope: Scope, depth: int) -> Any:
    term, index, *ends = unrolled(expr)
    first, last = (evaluate(end, scope, depth) for end in ends)
    count = np.max(last - first, initial=0, where=np.isfinite(last - first)) + 1
    if count * np.size(last - first) > _MOST_TERMS:
        raise Unresolved("a sum has too many terms")
    steps = first + np.arange(count).reshape(-1, *[1] * depth)
    terms = evaluate(term, {**scope, index: steps}, depth + 1) + np.zeros(steps.shape)
    if isinstance(expr, Extreme):
        return getattr(np, expr.word)(terms, axis=0)
    return np.where(np.isfinite(last - first), np.where(steps <= last, terms, 0).sum(axis=0), np.nan)


def log_size(expr: Any, scope: Scope, depth: int = 1) -> Any:
    """The logarithm of the absolute value, taken factor by factor so that a density does not underflow."""
    if expr.is_Rational and expr != 0:
        return math.log(abs(expr.p)) - math.log(expr.q)
    if expr.is_Mul:
        return sum(log_size(factor, scope, depth) for factor in expr.args)
    if isinstance(expr, sp.exp):
        return evaluate(expr.args[0], scope, depth)
    if expr.is_Pow:
        power = evaluate(expr.exp, scope, depth)
        return np.where(power == 0, 0.0, power * log_size(expr.base, scope, depth))
    if isinstance(expr, sp.gamma | sp.factorial):
        return special.gammaln(evaluate(expr.args[0], scope, depth) + isinstance(expr, sp.factorial))
    if isinstance(expr, Rising):
        return expr.logarithm(*(evaluate(part, scope, depth) for part in expr.args))
    if isinstance(expr, sp.binomial):
        top, bottom = (evaluate(part, scope, depth) for part in expr.args)
        return special.gammaln(top + 1) - special.gammaln(bottom + 1) - special.gammaln(top - bottom + 1)
    return np.log(np.abs(evaluate(expr, scope, depth)))


def swamped(expr: Any, scope: Scope) -> Any:
    """Where a quotient holds a sum that has lost half its digits, as near a 0/0."""
    lost = np.False_
    if any(power.exp.is_negative and power.base.has(X) for power in expr.atoms(sp.Pow)):
        for total in (total for total in expr.atoms(sp.Add) if not total.is_polynomial(X)):
            terms = [evaluate(term, scope) for term in total.args]
            lost = lost | (np.abs(sum(terms)) < 1e-8 * sum(map(np.abs, terms)))
    return lost


def as_floats(values: Mapping[str, Any]) -> dict[str, Any]:
    """The scope of a set of exact values."""

    def floats(value: Any) -> Any:
        return np.array([floats(entry) for entry in value]) if isinstance(value, tuple) else evaluate(value, {})

    return {name: floats(value) for name, value in values.items()}
