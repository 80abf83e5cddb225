"""The special functions of Student's t and Fisher's F laws, central or not."""

from typing import Any

import sympy as sp

from derive.model import precise
from derive.model.special import HALF, Probability, Q, Quantile, Rising, pair_up

_FLOATS = "derive.numerics.t_and_f:"


class _HeavyTail(Probability):
    light = False

    @classmethod
    def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
        *shape, z = arguments
        return z.args[-1] if isinstance(z, cls.inverse) and list(z.args[:-1]) == shape else super().eval(*arguments)


class StudentQ(_HeavyTail):
    """The upper tail of Student's law, `StudentQ(df, t)`."""

    nargs = 2
    implementation = _FLOATS + "student_q"
    layout = r"Q_{t_{%s}}\left(%s\right)"
    slope = -1
    domain = (-sp.oo, sp.oo)
    precisely = staticmethod(precise.student_upper)

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        df, t = arguments
        return HALF if t == 0 else Q(t) if df is sp.oo else None

    def complement(self) -> sp.Expr:
        return StudentQ(self.args[0], -self.args[1])

    def density(self) -> sp.Expr:
        return student_density(self.args[1], self.args[0])


class NoncentralStudentQ(_HeavyTail):
    """The upper tail of the noncentral t law, `NoncentralStudentQ(df, noncentrality, t)`."""

    nargs = 3
    implementation = _FLOATS + "noncentral_student_q"
    layout = r"Q_{t'_{%s}(%s)}\left(%s\right)"
    slope = -1
    domain = (-sp.oo, sp.oo)
    shapes = 1
    precisely = staticmethod(precise.noncentral_student_upper)

    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        df, delta, t = arguments
        return StudentQ(df, t) if delta == 0 else Q(-delta) if t == 0 else None

    def complement(self) -> sp.Expr:
        df, delta, t = self.args
        return NoncentralStudentQ(df, -delta, -t)

    def density(self) -> sp.Expr:
        return student_density(self.args[-1], *self.args[:-1])


class _Fisher(_HeavyTail):
    @classmethod
    def elementary(cls, *arguments: sp.Expr) -> sp.Expr | None:
        df1, df2, *noncentrality, f = arguments
        if noncentrality:
            return (FisherP if cls.slope > 0 else FisherQ)(df1, df2, f) if noncentrality == [0] else None
        if df1 != 2:
            return None
        upper = (1 + 2 * f / df2) ** (-df2 / 2)
        return 1 - upper if cls.slope > 0 else upper

    def density(self) -> sp.Expr:
        return fisher_density(self.args[-1], *self.args[:-1])


class FisherQ(_Fisher):
    """The upper tail of the F law, `FisherQ(df1, df2, f)`."""

    nargs = 3
    implementation = _FLOATS + "fisher_q"
    layout = r"Q_{F_{%s, %s}}\left(%s\right)"
    slope = -1
    precisely = staticmethod(precise.fisher_upper)


class FisherP(_Fisher):
    nargs = 3
    implementation = _FLOATS + "fisher_p"
    layout = r"P_{F_{%s, %s}}\left(%s\right)"
    slope = 1
    precisely = staticmethod(precise.fisher_lower)


class NoncentralFisherQ(_Fisher):
    """The upper tail of the noncentral F law, `NoncentralFisherQ(df1, df2, noncentrality, f)`."""

    nargs = 4
    implementation = _FLOATS + "noncentral_fisher_q"
    layout = r"Q_{F'_{%s, %s}(%s)}\left(%s\right)"
    slope = -1
    precisely = staticmethod(precise.noncentral_fisher_upper)


class NoncentralFisherP(_Fisher):
    nargs = 4
    implementation = _FLOATS + "noncentral_fisher_p"
    layout = r"P_{F'_{%s, %s}(%s)}\left(%s\right)"
    slope = 1
    precisely = staticmethod(precise.noncentral_fisher_lower)


class _Inverse(Quantile):
    """A quantile that takes its floating-point form and its layout from its tail."""

    def __init_subclass__(cls, tail: type[Probability], **options: Any) -> None:
        cls.implementation = f"{tail.implementation}_inverse"
        cls.layout = tail.layout.replace(r"\left(", r"^{-1}\left(")
        pair_up(tail, cls)
        super().__init_subclass__(**options)


class StudentQinv(_Inverse, tail=StudentQ):
    nargs = 2

    @classmethod
    def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
        return sp.S.Zero if arguments[-1] == HALF else super().eval(*arguments)


class NoncentralStudentQinv(_Inverse, tail=NoncentralStudentQ):
    nargs = 3


class FisherQinv(_Inverse, tail=FisherQ):
    nargs = 3


class FisherPinv(_Inverse, tail=FisherP):
    nargs = 3


class NoncentralFisherQinv(_Inverse, tail=NoncentralFisherQ):
    nargs = 4


class NoncentralFisherPinv(_Inverse, tail=NoncentralFisherP):
    nargs = 4


class Kummer(Rising):
    """Kummer's confluent hypergeometric function, `Kummer(a, b, z)`, for positive a and b, and z >= 0."""

    nargs = 3
    implementation = _FLOATS + "kummer"
    layout = r"{}_{1}F_{1}\left(%s; %s; %s\right)"
    domain = (sp.S.Zero, sp.oo)
    precisely = staticmethod(precise.kummer)

    def derivative(self) -> sp.Expr:
        a, b, z = self.args
        return a / b * Kummer(a + 1, b + 1, z)


class ChiMGF(Rising):
    """The mean of exp(u R), where R^2 is chi-square: `ChiMGF(df, u)`."""

    nargs = 2
    implementation = _FLOATS + "chi_mgf"
    layout = r"M_{\chi_{%s}}\left(%s\right)"
    domain = (-sp.oo, sp.oo)
    precisely = staticmethod(precise.chi_mgf)

    def derivative(self) -> sp.Expr:
        df, u = self.args
        return sp.sqrt(2) * sp.gamma((df + 1) / 2) / sp.gamma(df / 2) * ChiMGF(df + 1, u)


def student_density(x: sp.Expr, df: sp.Expr, delta: sp.Expr = sp.S.Zero) -> sp.Expr:
    central = sp.gamma((df + 1) / 2) / (sp.sqrt(df * sp.pi) * sp.gamma(df / 2)) * (1 + x**2 / df) ** (-(df + 1) / 2)
    return central * sp.exp(-(delta**2) / 2) * ChiMGF(df + 1, delta * x / sp.sqrt(df + x**2))


def fisher_density(x: sp.Expr, df1: sp.Expr, df2: sp.Expr, noncentrality: sp.Expr = sp.S.Zero) -> sp.Expr:
    a, b = df1 / 2, df2 / 2
    constant = sp.gamma(a + b) / (sp.gamma(a) * sp.gamma(b)) * (a / b) ** a
    central = constant * x ** (a - 1) * (1 + a * x / b) ** (-a - b)
    return central * sp.exp(-noncentrality / 2) * Kummer(a + b, a, noncentrality * df1 * x / (2 * (df2 + df1 * x)))
