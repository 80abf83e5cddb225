"""Quick floating-point values of an expression at many points. They can refute a claim, never prove one."""

from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any
from zlib import crc32

import numpy as np
import sympy as sp
from scipy import special

from derive.model.special import Special

_POINTS = 48
_FUNCTIONS: dict[type, Callable[..., Any]] = {
    sp.Pow: np.power,
    sp.exp: np.exp,
    sp.log: np.log,
    sp.Abs: np.abs,
    sp.cosh: np.cosh,
    sp.sinh: np.sinh,
    sp.tanh: np.tanh,
    sp.cos: np.cos,
    sp.sin: np.sin,
    sp.atan: np.arctan,
    sp.gamma: special.gamma,
    sp.besseli: special.iv,
    sp.Mul: lambda *factors: reduce(np.multiply, factors),
    sp.Min: lambda *parts: reduce(np.minimum, parts),
    sp.Max: lambda *parts: reduce(np.maximum, parts),
}


def sample(expr: sp.Expr, scale: float = 1.0) -> Any:
    """The values at a fixed set of points: NaN where unknown, and 0 where a sum cancels to rounding."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(_sample(expr, scale), _POINTS)


@lru_cache(maxsize=1024)
def _draw(name: str, nonnegative: bool) -> Any:
    """A symbol's values, spread over several orders of magnitude and fixed by its name."""
    random = np.random.default_rng(crc32(name.encode()))
    return np.exp(random.normal(0, 1.5, _POINTS)) * (1 if nonnegative else random.choice([-1, 1], _POINTS))


def _sample(expr: sp.Expr, scale: float) -> Any:
    if expr.is_Symbol or isinstance(expr, sp.Indexed):
        return scale * _draw(expr.name, bool(expr.is_nonnegative))
    if expr.is_Number or expr.is_NumberSymbol:
        return np.float64(expr)
    if expr.is_Add:
        terms = [_sample(term, scale) for term in expr.args]
        total = sum(terms)
        return np.where(np.abs(total) < 1e-11 * sum(map(np.abs, terms)), 0.0, total)
    function = expr._imp_ if isinstance(expr, Special) else _FUNCTIONS.get(expr.func)
    return function(*(_sample(part, scale) for part in expr.args)) if function else np.float64("nan")
