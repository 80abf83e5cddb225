"""The functions that a page names, by SciPy."""

import cmath
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import mpmath
import numpy as np
from scipy import special, stats


def widened(narrow: Callable[..., Any], wide: Callable[..., Any]) -> Callable[..., Any]:
    """In floats, and in mpmath's numbers where those would overflow or underflow."""

    def function(*arguments: Any) -> Any:
        if not any(isinstance(one, mpmath.mpf) for one in arguments):
            with suppress(OverflowError):
                if not is_extreme(value := narrow(*arguments)) and value != 0:
                    return value
        value = wide(*arguments)
        return value if is_extreme(value) else float(value)

    return function


def is_extreme(value: Any) -> bool:
    """Whether a product of two such numbers may not fit a float."""
    return bool(value != 0 and abs(value) < 1e-150 or abs(value) > 1e150)


def _marcum(m: float, a: float, b: float) -> float:
    return stats.ncx2.sf(b * b, 2 * m, a * a)


def chi_generating(free: int, z: float) -> float:
    """The moment generating function of the chi law."""
    return stats.chi(free).expect(lambda u: math.exp(z * u), ub=abs(z) + 40)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"\\{name}": getattr(math, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"\\arc{name}": getattr(math, f"a{name}") for name in ("sin", "cos", "tan")},
    **{f"\\operatornamear{name}": getattr(math, f"a{name}") for name in ("sinh", "cosh", "tanh")},
    r"\exp": widened(lambda z: cmath.exp(z) if isinstance(z, complex) else math.exp(z), mpmath.exp),
    r"\ln": lambda z: float(mpmath.log(z)) if isinstance(z, mpmath.mpf) else math.log(z),
    r"\operatornameRe": np.real,
    r"\operatornameIm": np.imag,
    r"\operatornamesgn": np.sign,
    r"\min": lambda *entries: min(entries),
    r"\max": lambda *entries: max(entries),
    r"\det": np.linalg.det,
    "tr": np.trace,
    r"\Gamma": widened(math.gamma, mpmath.gamma),
    r"\psi": special.digamma,
    "Q": lambda z: special.ndtr(-z),
    "Q^-1": lambda p: -special.ndtri(p),
    r"\Phi": special.ndtr,
    r"\Phi^-1": special.ndtri,
    r"Q_\Gamma": special.gammaincc,
    r"P_\Gamma": special.gammainc,
    r"Q_\Gamma^-1": special.gammainccinv,
    r"P_\Gamma^-1": special.gammaincinv,
    "I^-1": special.betaincinv,
    "W": lambda z: special.lambertw(z).real,
}
SUBSCRIPTED: dict[tuple[str, int], Callable[..., float]] = {
    ("I", 1): widened(special.iv, partial(mpmath.besseli, maxterms=10**5)),
    ("I", 2): lambda z, a, b: special.betainc(a, b, z),
    ("Q", 2): _marcum,
    ("P", 2): lambda *arguments: 1 - _marcum(*arguments),
    ("Q^-1", 2): lambda m, a, p: math.sqrt(stats.ncx2.isf(p, 2 * m, a * a)),
    ("P^-1", 2): lambda m, a, p: math.sqrt(stats.ncx2.ppf(p, 2 * m, a * a)),
}
"""By their letter and the number of their arguments. The subscript comes first."""


class _Fluctuating:
    """A chi-square law whose noncentrality is gamma, which makes it a negative binomial mixture."""

    def __init__(self, free: float, shape: float, scale: float) -> None:
        terms = np.arange(20_000)
        self.weights, self.parts = stats.nbinom.pmf(terms, shape, 2 / (2 + scale)), stats.chi2(free + 2 * terms)

    def sf(self, x: float) -> float:
        return 1 - self.weights @ self.parts.cdf(x)


LAWS: dict[tuple[str, int], Any] = {
    ("Z", 0): stats.norm,
    (r"\chi", 1): stats.chi2,
    (r"\chi", 2): stats.ncx2,
    (r"\bar\chi", 3): _Fluctuating,
    ("t", 1): stats.t,
    ("t", 2): stats.nct,
    ("F", 2): stats.f,
    ("F", 3): stats.ncf,
}
"""By their letter and the number of their parameters, which are the subscripts and then what is in brackets."""

CUMULANTS: dict[str, Callable[..., complex]] = {
    r"\mathcalN": lambda u, mean, variance: 1j * u * mean - variance * u * u / 2,
    "Cauchy": lambda u, centre, scale: 1j * u * centre - scale * abs(u),
    "Laplace": lambda u, centre, scale: 1j * u * centre - math.log1p((scale * u) ** 2),
    "Poisson": lambda u, mean: mean * (cmath.exp(1j * u) - 1),
    "Bin": lambda u, trials, p: trials * cmath.log(1 - p + p * cmath.exp(1j * u)),
}
"""The logarithms of the characteristic functions of laws, which add as independent terms do."""
