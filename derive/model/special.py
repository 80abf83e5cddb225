"""Special functions of closed forms. Each works with `subs`, `evalf`, `diff`, `rewrite`, `latex` and `lambdify`."""

import math
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any, ClassVar

import mpmath
import sympy as sp

from derive.model import portable, precise

HALF = sp.S.Half

FUNCTIONS: dict[str, type["Special"]] = {}
"""Each function under its spelling in the problem language."""


class Special(sp.Function):
    """A function that is strictly monotone in its last argument."""

    implementation: ClassVar[str]
    """Where its floating-point form is, as `module:name`."""
    layout: ClassVar[str]
    """Its LaTeX, with `%s` for each argument."""
    slope: ClassVar[int]
    """+1 if it rises with its last argument, -1 if it falls."""
    inverse: ClassVar[type["Special"]]
    """The inverse in the last argument."""
    shapes: ClassVar[int] = -1
    """The arguments before this place cannot be negative."""

    @classmethod
    def _imp_(cls, *arguments: Any) -> Any:
        return resolve_name(cls.implementation)(*arguments)

    @classmethod
    def precisely(cls, *arguments: Any) -> Any:
        """The value in mpmath's working precision."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if not all(argument.is_number for argument in self.args):
            return None
        # SymPy asks for one number again and again, at slightly different precisions.
        return sp.Expr._from_mpmath(_precise_value(self, 64 * math.ceil((prec + 30) / 64)), prec)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = self.layout % tuple(printer._print(argument) for argument in self.args)
        return text if exp is None else rf"\left[{text}\right]^{{{exp}}}"

    def _eval_rewrite(self, rule: Any, args: Any, **hints: Any) -> sp.Expr | None:
        """`rewrite("sympy")` takes any function that has a form in SymPy's own; `rewrite(erfc)` those of that kind."""
        rules, form = portable.FORMS.get(type(self).__name__, ((), None))
        if form is None or rule not in (*rules, "sympy"):
            return None
        return form(*args) if rule == "sympy" else form(*args).rewrite(rule)

    def _ccode(self, printer: Any) -> str:
        return portable.printed(self, portable.C, printer)

    def _octave(self, printer: Any) -> str:
        return portable.printed(self, portable.OCTAVE, printer)

    def _eval_is_extended_real(self) -> bool:
        return True


@lru_cache(maxsize=1024)
def _precise_value(number: Special, bits: int) -> Any:
    with mpmath.workprec(bits):
        return mpmath.mpf(number.precisely(*(argument._to_mpmath(bits, allow_ints=False) for argument in number.args)))


class Probability(Special):
    """A tail probability, running between 0 and 1 as its last argument crosses `domain`."""

    domain: ClassVar[tuple[sp.Expr, sp.Expr]] = (sp.S.Zero, sp.oo)
    light: ClassVar[bool] = True
    """Whether the upper tail falls at least exponentially."""

    @classmethod
    def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
        *shape, z = arguments
        if z is sp.nan:
            return z
        if z in cls.domain:
            return sp.Integer((z == cls.domain[1]) == (cls.slope > 0))
        return cls.elementary(*shape, z)

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        """A simpler form for these arguments, if there is one."""
        return None

    def complement(self) -> sp.Expr:
        """One minus this, as the other tail."""
        if isinstance(self, Q):
            return Q(-self.args[0])
        if isinstance(self, BetaI):
            a, b, z = self.args
            return BetaI(b, a, 1 - z, evaluate=False)
        name = type(self).__name__
        return FUNCTIONS[name[:-1] + {"P": "Q", "Q": "P"}[name[-1]]](*self.args, evaluate=False)

    def density(self) -> sp.Expr:
        """The size of the derivative in the last argument."""
        raise NotImplementedError

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        if argindex == len(self.args):
            return self.slope * self.density()
        shape, arguments = sp.Dummy("shape", positive=True), list(self.args)
        arguments[argindex - 1] = shape
        density, limits = self.func(*arguments, evaluate=False)._integrand()
        return sp.Integral(density.diff(shape).xreplace({shape: self.args[argindex - 1]}), limits)

    def _integrand(self) -> tuple[sp.Expr, tuple[sp.Expr, ...]]:
        """The density, and its variable with the limits between which it adds up to this tail."""
        (*shape, z), point = self.args, sp.Dummy("u", real=True)
        limits = (self.domain[0], z) if self.slope > 0 else (z, self.domain[1])
        return self.func(*shape, point, evaluate=False).density(), (point, *limits)

    def _eval_rewrite(self, rule: Any, args: Any, **hints: Any) -> sp.Expr | None:
        if (found := super()._eval_rewrite(rule, args)) is not None or rule not in (sp.Integral, "sympy"):
            return found
        density, limits = self.func(*args, evaluate=False)._integrand()
        return sp.Integral(density.rewrite("sympy"), limits)

    def _eval_is_finite(self) -> bool:
        return True


class Quantile(Special):
    """The inverse of a tail probability."""

    inverse: ClassVar[type[Probability]]

    @classmethod
    def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
        *shape, p = arguments
        if p in (0, 1):
            return cls.inverse.domain[(p == 1) == (cls.slope > 0)]
        if isinstance(p, cls.inverse) and list(p.args[:-1]) == shape:
            return p.args[-1]
        return sp.S.Zero if cls is Qinv and p == HALF else None

    @classmethod
    def precisely(cls, *arguments: Any) -> Any:
        *shape, p = arguments
        tail = cls.inverse
        guess = float(cls._imp_(*map(float, arguments)))
        return precise.invert(lambda z: tail.precisely(*shape, z), p, guess, tail.slope, tail.domain[0] == 0)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        tail = self.inverse(*self.args[:-1], self, evaluate=False)
        return (1 if argindex == len(self.args) else -tail.fdiff(argindex)) * self.slope / tail.density()


class Rising(Special):
    """A positive function that is 1 at 0, and rises at least exponentially. It has no inverse of its own."""

    slope = 1
    domain: ClassVar[tuple[sp.Expr, sp.Expr]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        FUNCTIONS[cls.__name__] = cls

    @classmethod
    def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.One, sp.oo: sp.oo, -sp.oo: sp.S.Zero, sp.nan: sp.nan}.get(arguments[-1])

    @classmethod
    def logarithm(cls, *arguments: Any) -> Any:
        """In floating point, where the function itself may overflow."""
        return resolve_name(cls.implementation.replace(":", ":log_"))(*arguments)

    def derivative(self) -> sp.Expr:
        raise NotImplementedError

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self.derivative() if argindex == len(self.args) else super().fdiff(argindex)


class Q(Probability):
    """The upper tail of the standard normal law."""

    nargs = 1
    implementation = "derive.numerics.special:q"
    layout = r"Q\left(%s\right)"
    slope = -1
    domain = (-sp.oo, sp.oo)
    precisely = staticmethod(precise.normal_tail)

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        (z,) = arguments
        return HALF if z == 0 else z.args[0] if isinstance(z, Qinv) else None

    def density(self) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)


class _IncompleteGamma(Probability):
    def density(self) -> sp.Expr:
        a, z = self.args
        return z ** (a - 1) * sp.exp(-z) / sp.gamma(a)


class GammaP(_IncompleteGamma):
    """The regularised lower incomplete gamma function, `GammaP(a, z)`."""

    nargs = 2
    implementation = "derive.numerics.special:gamma_p"
    layout = r"P_{\Gamma}\left(%s, %s\right)"
    slope = 1
    precisely = staticmethod(precise.gamma_lower)

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        a, z = arguments
        return sp.S.One if a == 0 else sp.S.Zero if a is sp.oo else 1 - sp.exp(-z) if a == 1 else None


class GammaQ(_IncompleteGamma):
    """The regularised upper incomplete gamma function, `GammaQ(a, z)`."""

    nargs = 2
    implementation = "derive.numerics.special:gamma_q"
    layout = r"Q_{\Gamma}\left(%s, %s\right)"
    slope = -1
    precisely = staticmethod(precise.gamma_upper)

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        lower = GammaP.elementary(*arguments)
        return None if lower is None else 1 - lower


class BetaI(Probability):
    """The regularised incomplete beta function, `BetaI(a, b, z)`."""

    nargs = 3
    implementation = "scipy.special:betainc"
    layout = r"I\left(%s, %s; %s\right)"
    slope = 1
    domain = (sp.S.Zero, sp.S.One)
    precisely = staticmethod(precise.beta_lower)

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        a, b, z = arguments
        if a == 0 or b is sp.oo:
            return sp.S.One
        if b == 0 or a is sp.oo:
            return sp.S.Zero
        if b == 1:
            return z**a
        if a == 1:
            return 1 - (1 - z) ** b
        if a.is_Integer and b.is_Integer and z.is_Rational and min(a, b) > 0 and a + b <= 64 and z.q <= 1000:
            # A short binomial tail is a fraction, and SymPy cannot compare it with an equal one until it is written so.
            trials = a + b - 1
            return sp.Add(*(sp.binomial(trials, k) * z**k * (1 - z) ** (trials - k) for k in range(a, trials + 1)))
        return HALF if a == b and z == HALF else None

    def density(self) -> sp.Expr:
        a, b, z = self.args
        return z ** (a - 1) * (1 - z) ** (b - 1) * sp.gamma(a + b) / (sp.gamma(a) * sp.gamma(b))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        a, b, z = (printer._print(argument) for argument in self.args)
        text = rf"I_{{{z}}}\left({a}, {b}\right)"
        return text if exp is None else rf"\left[{text}\right]^{{{exp}}}"


class _Marcum(Probability):
    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        m, a, b = arguments
        return (GammaP if cls.slope > 0 else GammaQ)(m, b**2 / 2) if a == 0 else None

    def density(self) -> sp.Expr:
        m, a, b = self.args
        return b * (b / a) ** (m - 1) * sp.exp(-(a**2 + b**2) / 2) * sp.besseli(m - 1, a * b)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        m, a, b = self.args
        if argindex != 2:
            return super().fdiff(argindex)
        return -self.slope * a * (b / a) ** m * sp.exp(-(a**2 + b**2) / 2) * sp.besseli(m, a * b)


class MarcumQ(_Marcum):
    """Marcum's Q-function of order m, `MarcumQ(m, a, b)`."""

    nargs = 3
    implementation = "derive.numerics.special:marcum_q"
    layout = r"Q_{%s}\left(%s, %s\right)"
    slope = -1
    precisely = staticmethod(precise.marcum_upper)


class MarcumP(_Marcum):
    """`1 - MarcumQ(m, a, b)`, kept apart so that small values keep their digits."""

    nargs = 3
    implementation = "derive.numerics.special:marcum_p"
    layout = r"P_{%s}\left(%s, %s\right)"
    slope = 1
    precisely = staticmethod(precise.marcum_lower)


class Qinv(Quantile):
    nargs = 1
    implementation = "derive.numerics.special:q_inverse"
    layout = r"Q^{-1}\left(%s\right)"


class GammaPinv(Quantile):
    nargs = 2
    implementation = "derive.numerics.special:gamma_p_inverse"
    layout = r"P_{\Gamma}^{-1}\left(%s, %s\right)"


class GammaQinv(Quantile):
    nargs = 2
    implementation = "derive.numerics.special:gamma_q_inverse"
    layout = r"Q_{\Gamma}^{-1}\left(%s, %s\right)"


class BetaIinv(Quantile):
    nargs = 3
    implementation = "scipy.special:betaincinv"
    layout = r"I^{-1}\left(%s, %s; %s\right)"


class MarcumQinv(Quantile):
    nargs = 3
    implementation = "derive.numerics.special:marcum_q_inverse"
    layout = r"Q_{%s}^{-1}\left(%s, %s\right)"


class MarcumPinv(Quantile):
    nargs = 3
    implementation = "derive.numerics.special:marcum_p_inverse"
    layout = r"P_{%s}^{-1}\left(%s, %s\right)"


def pair_up(tail: type[Probability], quantile: type[Quantile]) -> None:
    """Make each the other's inverse, and put both in the problem language."""
    tail.inverse, quantile.inverse = quantile, tail
    quantile.slope, quantile.shapes = tail.slope, tail.shapes
    FUNCTIONS.update({tail.__name__: tail, quantile.__name__: quantile})


pair_up(Q, Qinv)
pair_up(GammaP, GammaPinv)
pair_up(GammaQ, GammaQinv)
pair_up(BetaI, BetaIinv)
pair_up(MarcumQ, MarcumQinv)
pair_up(MarcumP, MarcumPinv)

OTHER_TAIL = {GammaP: GammaQ, GammaQ: GammaP, MarcumP: MarcumQ, MarcumQ: MarcumP}


def evaluated(number: sp.Expr, digits: int) -> sp.Expr:
    """`evalf`, which alone would work to a million digits to find 1 - Q(-2000) - Q(2000)."""
    if number.has(sp.Add):
        whole = [tail for tail in number.atoms(Probability) if tail.is_number and abs(tail.evalf(15) - 1) < 1e-14]
        number = sp.expand_mul(number.xreplace({tail: 1 - tail.complement() for tail in whole})) if whole else number
    return number.evalf(digits)
