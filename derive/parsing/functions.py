"""The functions of the problem language."""

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from derive.algebra.arithmetic import beta
from derive.model import fluctuating, special, t_and_f  # noqa: F401  (They add their functions to special.FUNCTIONS.)


class Function(NamedTuple):
    build: Callable[..., sp.Expr]
    arguments: int | None = 1
    """None for any number."""


FUNCTIONS: dict[str, Function] = {
    **{name: Function(getattr(sp, name)) for name in ("exp", "sqrt", "sign", "floor", "ceiling", "factorial")},
    **{name: Function(getattr(sp, name)) for name in ("sin", "cos", "tan", "cot", "asin", "acos", "atan", "acot")},
    **{name: Function(getattr(sp, name)) for name in ("sinh", "cosh", "tanh", "coth", "asinh", "acosh", "atanh")},
    **{name: Function(getattr(sp, name)) for name in ("re", "im", "LambertW", "loggamma")},
    **{name: Function(function, int(min(function.nargs))) for name, function in special.FUNCTIONS.items()},
    "ln": Function(sp.log),
    "abs": Function(sp.Abs),
    "conj": Function(sp.conjugate),
    "min": Function(sp.Min, None),
    "max": Function(sp.Max, None),
    "binomial": Function(sp.binomial, 2),
    "mod": Function(sp.Mod, 2),
    "Gamma": Function(sp.gamma),
    "polygamma": Function(sp.polygamma, 2),
    "digamma": Function(lambda z: sp.polygamma(0, z)),
    "BesselI": Function(sp.besseli, 2),
    "Beta": Function(beta, 2),
    "Phi": Function(lambda z: special.Q(-z)),
    "Phiinv": Function(lambda p: -special.Qinv(p)),
    "erf": Function(lambda z: 1 - 2 * special.Q(sp.sqrt(2) * z)),
    "erfc": Function(lambda z: 2 * special.Q(sp.sqrt(2) * z)),
    "erfinv": Function(lambda y: special.Qinv((1 - y) / 2) / sp.sqrt(2)),
    "erfcinv": Function(lambda y: special.Qinv(y / 2) / sp.sqrt(2)),
    "log_2": Function(lambda z: sp.log(z, 2)),
    "log_10": Function(lambda z: sp.log(z, 10)),
}
FORMS = ("Piecewise", "sum", "mean", "diag")
"""Calls whose arguments are not all plain numbers."""

_SYNONYMS = {"log": "ln", "ceil": "ceiling", "sgn": "sign", "conjugate": "conj", "binom": "binomial"}
_SYNONYMS |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_CASE_MATTERS = ("Q", "Phi")
_SPELLINGS = {name.lower(): name for name in (*FUNCTIONS, *FORMS) if name not in _CASE_MATTERS} | _SYNONYMS


def function_name(word: str) -> str | None:
    """The usual spelling of the function that the word names."""
    return word if word in _CASE_MATTERS else _SPELLINGS.get(word.lower())
