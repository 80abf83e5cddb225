"""The noncentral chi-square law whose noncentrality is gamma, which covers Swerling's four cases."""

from typing import Any

import mpmath
import sympy as sp

from derive.model.families import CHI_SQUARED, Family
from derive.model.special import FUNCTIONS, GammaP, GammaQ, Probability
from derive.model.t_and_f import Kummer

_FLOATS = "derive.numerics.fluctuating:"
_MOST_TERMS = 200_000


def _density(x: sp.Expr, df: sp.Expr, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
    z, excess = x * scale / (4 + 2 * scale), shape - df / 2
    series = sp.exp(z) * (1 + 2 * z / df) if excess == 1 else Kummer(shape, df / 2, z)
    return CHI_SQUARED.density(x, df) * (1 + scale / 2) ** -shape * series


def _lower(df: Any, shape: Any, scale: Any, x: Any) -> Any:
    a, y, stay = df / 2, x / 2, scale / (2 + scale)
    if y > _MOST_TERMS:
        raise mpmath.libmp.NoConvergence
    weight, mass = mpmath.exp(a * mpmath.log(y) - y - mpmath.loggamma(a + 1)), (1 + scale / 2) ** -shape
    total, below, j = mpmath.mpf(0), mass, 0
    while j < y - a or weight > total * mpmath.eps:
        total, j = total + weight * below, j + 1
        weight, mass = weight * y / (a + j), mass * stay * (shape + j - 1) / j
        below += mass
    return total


def _upper(df: Any, shape: Any, scale: Any, x: Any) -> Any:
    for extra in (64, 256, 1200):
        with mpmath.extraprec(extra):
            if (found := 1 - _lower(df, shape, scale, x)) > mpmath.ldexp(1, 24 - extra):
                break
    return max(found, 0)


class _Tail(Probability):
    nargs = 4

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        df, shape, scale, x = arguments
        return (GammaP if cls.slope > 0 else GammaQ)(df / 2, x / (2 + scale)) if scale == 0 or df == 2 * shape else None

    def density(self) -> sp.Expr:
        return _density(self.args[-1], *self.args[:-1])


class SwerlingQ(_Tail):
    """The upper tail, `SwerlingQ(df, shape, scale, x)`."""

    implementation = _FLOATS + "fluctuating_q"
    layout = r"Q_{\bar\chi^2_{%s}(%s, %s)}\left(%s\right)"
    slope = -1
    precisely = staticmethod(_upper)


class SwerlingP(_Tail):
    implementation = _FLOATS + "fluctuating_p"
    layout = r"P_{\bar\chi^2_{%s}(%s, %s)}\left(%s\right)"
    slope = 1
    precisely = staticmethod(_lower)


FUNCTIONS.update(SwerlingQ=SwerlingQ, SwerlingP=SwerlingP)

FLUCTUATING = Family(
    "FluctuatingChiSquared",
    ("df", "shape", "scale"),
    support=lambda *_: (sp.S.Zero, sp.oo),
    density=_density,
    upper=lambda x, *arguments: SwerlingQ(*arguments, x),
    lower=lambda x, *arguments: SwerlingP(*arguments, x),
    positive=lambda *arguments: arguments,
    scipy=lambda *_: NotImplemented,
    additive=("df", "shape"),
)
"""It arises only by averaging, so the check never meets it."""
