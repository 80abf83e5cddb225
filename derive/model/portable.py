"""Our special functions in SymPy's own, and in C and Octave where those have them."""

from collections.abc import Callable
from typing import Any

import sympy as sp

HALF = sp.S.Half
_ERROR = (sp.erfc, sp.erf, sp.erfcinv, sp.erfinv)
_GAMMA = (sp.uppergamma, sp.lowergamma)
_BETA = (sp.betainc_regularized, sp.betainc)


def _beta(a: sp.Expr, b: sp.Expr, z: sp.Expr) -> sp.Expr:
    return sp.betainc_regularized(a, b, 0, z)


def _student(df: sp.Expr, t: sp.Expr) -> sp.Expr:
    tail = _beta(df / 2, HALF, df / (df + t**2)) / 2
    return sp.Piecewise((tail, t >= 0), (1 - tail, True))


def _chi_mgf(df: sp.Expr, u: sp.Expr) -> sp.Expr:
    mean = sp.sqrt(2) * sp.gamma((df + 1) / 2) / sp.gamma(df / 2)
    return sp.hyper([df / 2], [HALF], u**2 / 2) + mean * u * sp.hyper([(df + 1) / 2], [3 * HALF], u**2 / 2)


FORMS: dict[str, tuple[tuple[Any, ...], Callable[..., sp.Expr]]] = {
    # Evaluated, erfc(-z) would become 2 - erfc(z), which loses a small tail.
    "Q": (_ERROR, lambda z: sp.erfc(z / sp.sqrt(2), evaluate=False) / 2),
    "Qinv": (_ERROR, lambda p: sp.sqrt(2) * sp.erfcinv(2 * p)),
    "GammaQ": (_GAMMA, lambda a, z: sp.uppergamma(a, z, evaluate=False) / sp.gamma(a)),
    "GammaP": (_GAMMA, lambda a, z: sp.lowergamma(a, z, evaluate=False) / sp.gamma(a)),
    "BetaI": (_BETA, _beta),
    "StudentQ": (_BETA, _student),
    "FisherQ": (_BETA, lambda df1, df2, f: _beta(df2 / 2, df1 / 2, df2 / (df2 + df1 * f))),
    "FisherP": (_BETA, lambda df1, df2, f: _beta(df1 / 2, df2 / 2, df1 * f / (df2 + df1 * f))),
    "Kummer": ((sp.hyper,), lambda a, b, z: sp.hyper([a], [b], z)),
    "ChiMGF": ((sp.hyper,), _chi_mgf),
}
"""By name: the targets of `rewrite` that a function answers to, and its form in SymPy's functions."""

OCTAVE = {
    "Q": "(erfc(({0})/sqrt(2))/2)",
    "Qinv": "(sqrt(2)*erfcinv(2*({0})))",
    "GammaP": "gammainc({1}, {0})",
    "GammaQ": "gammainc({1}, {0}, 'upper')",
    "GammaPinv": "gammaincinv({1}, {0})",
    "GammaQinv": "gammaincinv({1}, {0}, 'upper')",
    "BetaI": "betainc({2}, {0}, {1})",
    "BetaIinv": "betaincinv({2}, {0}, {1})",
    "MarcumQ": "marcumq({1}, {2}, {0})",
    "StudentQ": "tcdf({1}, {0}, 'upper')",
    "StudentQinv": "(-tinv({1}, {0}))",
    "NoncentralStudentQ": "nctcdf({2}, {0}, {1}, 'upper')",
    "FisherP": "fcdf({2}, {0}, {1})",
    "FisherQ": "fcdf({2}, {0}, {1}, 'upper')",
    "FisherPinv": "finv({2}, {0}, {1})",
    "FisherQinv": "(1./finv({2}, {1}, {0}))",
    "NoncentralFisherP": "ncfcdf({3}, {0}, {1}, {2})",
    "NoncentralFisherQ": "ncfcdf({3}, {0}, {1}, {2}, 'upper')",
}
"""From `marcumq` on, they are in the signal and statistics packages, under MATLAB's names."""

C = {"Q": "(0.5*erfc(({0})/sqrt(2.0)))"}


def printed(function: sp.Function, spellings: dict[str, str], printer: Any) -> str:
    """The call in a printer's language. One that the language lacks is treated as SymPy treats its own."""
    if (spelling := spellings.get(type(function).__name__)) is None:
        return printer._print_Function(function)
    return spelling.format(*map(printer._print, function.args))
