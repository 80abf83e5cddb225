"""The named families of scalar distributions. Adding one here is all that a new family needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy as sp
from sympy import Abs, Piecewise, S, exp, log, oo, pi, sqrt

from derive.model import t_and_f
from derive.model.aggregates import FiniteSum
from derive.model.special import BetaI, GammaP, GammaQ, MarcumP, MarcumQ, Q
from derive.model.symbols import parameter

Formula = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Family:
    """A family of distributions. Each callable takes the `parameters`, after `x` where it has one."""

    name: str
    parameters: tuple[str, ...]
    support: Formula
    """The least and the greatest value."""
    density: Formula
    """The density or mass at an x in the support."""
    upper: Formula
    """P(X >= x) for an x in the support; for a count, also for the one just past it."""
    lower: Formula
    """P(X < x) for an x in the support."""
    positive: Formula
    """The expressions that must be positive."""
    scipy: Formula
    """The name and keywords of the same law in `scipy.stats`, which the independent check uses."""
    largest_scipy_shape: float = float("inf")
    """Past this, SciPy takes minutes over a quantile, so the check refuses."""
    discrete: bool = False
    whole: tuple[str, ...] = ()
    """Parameters that must be integers."""
    aliases: tuple[str, ...] = ()
    alternatives: Mapping[str, tuple[str, Formula]] = field(default_factory=dict)
    """Other keywords: each gives the parameter that it stands for, and that parameter's value."""
    named_only: tuple[str, ...] = ()
    """Parameters that read two ways without their keyword."""
    affine: Formula | None = None
    """Given (a, b, *parameters), the parameters of aX + b for a > 0, or None if it leaves the family."""
    additive: tuple[str, ...] = ()
    """Parameters that add in a sum of independent terms whose other parameters agree."""
    special_case_of: Formula | None = None
    """A wider family's name and arguments for the same law. Sums may leave this family but stay in that one."""

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return family_named, (self.name,)


FAMILIES: dict[str, Family] = {}


def family_named(name: str) -> Family:
    return FAMILIES[name]


def _define(name: str, parameters: str, **definition: Any) -> Family:
    FAMILIES[name] = Family(name, tuple(parameters.split()), **definition)
    return FAMILIES[name]


def _whole_line(*_: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return -oo, oo


def _half_line(*_: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return S.Zero, oo


def _each(*parameters: sp.Expr) -> tuple[sp.Expr, ...]:
    return parameters


def _symmetric(name: str, scipy_name: str, density: Formula, upper: Formula, **more: Any) -> Family:
    """A location-scale family, from the density and upper tail of its symmetric standard member."""
    return _define(
        name,
        "loc scale",
        support=_whole_line,
        density=lambda x, loc, scale: density((x - loc) / scale) / scale,
        upper=lambda x, loc, scale: upper((x - loc) / scale),
        lower=lambda x, loc, scale: upper((loc - x) / scale),
        positive=lambda loc, scale: [scale],
        scipy=lambda loc, scale: (scipy_name, {"loc": loc, "scale": scale}),
        affine=lambda a, b, loc, scale: (a * loc + b, a * scale),
        **more,
    )


def _by_side(formulas: Formula) -> Formula:
    """A formula of a triangle, from those left and right of its mode. Each takes the base times its side's width."""

    def joined(x: sp.Expr, lo: sp.Expr, mode: sp.Expr, hi: sp.Expr) -> sp.Expr:
        left, right = formulas((hi - lo) * (mode - lo), (hi - lo) * (hi - mode), x, lo, hi)
        return right if mode == lo else left if mode == hi else Piecewise((left, x < mode), (right, True))

    return joined


def _hypergeometric_mass(x: sp.Expr, total: sp.Expr, good: sp.Expr, draws: sp.Expr) -> sp.Expr:
    return sp.binomial(good, x) * sp.binomial(total - good, draws - x) / sp.binomial(total, draws)


def _hypergeometric_sum(first: sp.Expr, last: sp.Expr, *arguments: sp.Expr) -> sp.Expr:
    # Not j, since the ROC is a sum over j of such tails.
    taken = set(map(str, sp.Tuple(*arguments).free_symbols))
    index = parameter(next(name for name in ("u", "v", *(f"u_{n}" for n in range(len(taken)))) if name not in taken))
    return FiniteSum(_hypergeometric_mass(index, *arguments), (index, first, last))


def _beta_constant(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    for whole, other in ((a, b), (b, a)):
        if whole in (1, 2, 3):
            return sp.rf(other, whole) / sp.gamma(whole)
    return sp.gamma(a + b) / (sp.gamma(a) * sp.gamma(b))


NORMAL = _define(
    "Normal",
    "mean variance",
    support=_whole_line,
    density=lambda x, m, v: exp(-((x - m) ** 2) / (2 * v)) / (sqrt(2 * pi) * sqrt(v)),
    upper=lambda x, m, v: Q((x - m) / sqrt(v)),
    lower=lambda x, m, v: Q((m - x) / sqrt(v)),
    positive=lambda m, v: [v],
    scipy=lambda m, v: ("norm", {"loc": m, "scale": v**0.5}),
    aliases=("Gaussian",),
    alternatives={"sd": ("variance", lambda sd: sd**2)},
    named_only=("variance",),
    affine=lambda a, b, m, v: (a * m + b, a**2 * v),
    additive=("mean", "variance"),
)
EXPONENTIAL = _define(
    "Exponential",
    "rate",
    support=_half_line,
    density=lambda x, rate: rate * exp(-rate * x),
    upper=lambda x, rate: exp(-rate * x),
    lower=lambda x, rate: 1 - exp(-rate * x),
    positive=_each,
    scipy=lambda rate: ("expon", {"scale": 1 / rate}),
    aliases=("Exp",),
    alternatives={"mean": ("rate", lambda mean: 1 / mean), "scale": ("rate", lambda scale: 1 / scale)},
    affine=lambda a, b, rate: (rate / a,) if b == 0 else None,
    special_case_of=lambda rate: ("Gamma", (S.One, rate)),
)
GAMMA = _define(
    "Gamma",
    "shape rate",
    support=_half_line,
    density=lambda x, k, rate: rate**k * x ** (k - 1) * exp(-rate * x) / sp.gamma(k),
    upper=lambda x, k, rate: GammaQ(k, rate * x),
    lower=lambda x, k, rate: GammaP(k, rate * x),
    positive=_each,
    scipy=lambda k, rate: ("gamma", {"a": k, "scale": 1 / rate}),
    alternatives={"scale": ("rate", lambda scale: 1 / scale)},
    named_only=("rate",),
    affine=lambda a, b, k, rate: (k, rate / a) if b == 0 else None,
    additive=("shape",),
)
UNIFORM = _define(
    "Uniform",
    "a b",
    support=_each,
    density=lambda x, a, b: 1 / (b - a),
    upper=lambda x, a, b: (b - x) / (b - a),
    lower=lambda x, a, b: (x - a) / (b - a),
    positive=lambda a, b: [b - a],
    scipy=lambda a, b: ("uniform", {"loc": a, "scale": b - a}),
    aliases=("U",),
    affine=lambda scale, shift, a, b: (scale * a + shift, scale * b + shift),
)
BETA = _define(
    "Beta",
    "a b",
    support=lambda a, b: (S.Zero, S.One),
    density=lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) * _beta_constant(a, b),
    upper=lambda x, a, b: BetaI(b, a, 1 - x),
    lower=lambda x, a, b: BetaI(a, b, x),
    positive=_each,
    scipy=lambda a, b: ("beta", {"a": a, "b": b}),
)
RAYLEIGH = _define(
    "Rayleigh",
    "scale",
    support=_half_line,
    density=lambda x, s: x / s**2 * exp(-(x**2) / (2 * s**2)),
    upper=lambda x, s: exp(-(x**2) / (2 * s**2)),
    lower=lambda x, s: 1 - exp(-(x**2) / (2 * s**2)),
    positive=_each,
    scipy=lambda s: ("rayleigh", {"scale": s}),
    affine=lambda a, b, s: (a * s,) if b == 0 else None,
)
RICE = _define(
    "Rice",
    "nu scale",
    support=_half_line,
    density=lambda x, nu, s: x / s**2 * exp(-(x**2 + nu**2) / (2 * s**2)) * sp.besseli(0, nu * x / s**2),
    upper=lambda x, nu, s: MarcumQ(1, nu / s, x / s),
    lower=lambda x, nu, s: MarcumP(1, nu / s, x / s),
    positive=lambda nu, s: [s] if nu == 0 else [nu, s],
    scipy=lambda nu, s: ("rice", {"b": nu / s, "scale": s}),
    aliases=("Rician",),
    affine=lambda a, b, nu, s: (a * nu, a * s) if b == 0 else None,
    largest_scipy_shape=1e6,
)
LAPLACE = _symmetric(
    "Laplace",
    "laplace",
    density=lambda z: exp(-Abs(z)) / 2,
    upper=lambda z: Piecewise((exp(-z) / 2, z >= 0), (1 - exp(z) / 2, True)),
)
CAUCHY = _symmetric(
    "Cauchy",
    "cauchy",
    density=lambda z: 1 / (pi * (1 + z**2)),
    upper=lambda z: S.Half - sp.atan(z) / pi,
    additive=("loc", "scale"),
)
LOGISTIC = _symmetric(
    "Logistic", "logistic", density=lambda z: exp(-z) / (1 + exp(-z)) ** 2, upper=lambda z: 1 / (1 + exp(z))
)
STUDENT_T = _define(
    "StudentT",
    "df",
    support=_whole_line,
    density=t_and_f.student_density,
    upper=lambda x, df: t_and_f.StudentQ(df, x),
    lower=lambda x, df: t_and_f.StudentQ(df, -x),
    positive=_each,
    scipy=lambda df: ("t", {"df": df}),
)
NONCENTRAL_T = _define(
    "NoncentralT",
    "df noncentrality",
    support=_whole_line,
    density=t_and_f.student_density,
    upper=lambda x, df, delta: t_and_f.NoncentralStudentQ(df, delta, x),
    lower=lambda x, df, delta: t_and_f.NoncentralStudentQ(df, -delta, -x),
    positive=lambda df, delta: [df],
    scipy=lambda df, delta: ("nct", {"df": df, "nc": delta}),
    aliases=("NoncentralStudentT",),
)
F = _define(
    "F",
    "df1 df2",
    support=_half_line,
    density=t_and_f.fisher_density,
    upper=lambda x, m, n: t_and_f.FisherQ(m, n, x),
    lower=lambda x, m, n: t_and_f.FisherP(m, n, x),
    positive=_each,
    scipy=lambda m, n: ("f", {"dfn": m, "dfd": n}),
)
NONCENTRAL_F = _define(
    "NoncentralF",
    "df1 df2 noncentrality",
    support=_half_line,
    density=t_and_f.fisher_density,
    upper=lambda x, m, n, c: t_and_f.NoncentralFisherQ(m, n, c, x),
    lower=lambda x, m, n, c: t_and_f.NoncentralFisherP(m, n, c, x),
    positive=lambda m, n, c: [m, n] if c == 0 else [m, n, c],
    scipy=lambda m, n, c: ("ncf", {"dfn": m, "dfd": n, "nc": c}),
)
PARETO = _define(
    "Pareto",
    "scale shape",
    support=lambda s, k: (s, oo),
    density=lambda x, s, k: k * s**k / x ** (k + 1),
    upper=lambda x, s, k: (s / x) ** k,
    lower=lambda x, s, k: 1 - (s / x) ** k,
    positive=_each,
    scipy=lambda s, k: ("pareto", {"b": k, "scale": s}),
    named_only=("scale", "shape"),
    affine=lambda a, b, s, k: (a * s, k) if b == 0 else None,
)
WEIBULL = _define(
    "Weibull",
    "shape scale",
    support=_half_line,
    density=lambda x, k, s: k / s * (x / s) ** (k - 1) * exp(-((x / s) ** k)),
    upper=lambda x, k, s: exp(-((x / s) ** k)),
    lower=lambda x, k, s: 1 - exp(-((x / s) ** k)),
    positive=_each,
    scipy=lambda k, s: ("weibull_min", {"c": k, "scale": s}),
    named_only=("shape", "scale"),
    affine=lambda a, b, k, s: (k, a * s) if b == 0 else None,
)
LOG_NORMAL = _define(
    "LogNormal",
    "mu sigma",
    support=_half_line,
    density=lambda x, mu, s: exp(-((log(x) - mu) ** 2) / (2 * s**2)) / (sqrt(2 * pi) * s * x),
    upper=lambda x, mu, s: Q((log(x) - mu) / s),
    lower=lambda x, mu, s: Q((mu - log(x)) / s),
    positive=lambda mu, s: [s],
    scipy=lambda mu, s: ("lognorm", {"s": s, "scale": exp(mu) if isinstance(mu, sp.Basic) else np.exp(mu)}),
    alternatives={"variance": ("sigma", sqrt)},
    named_only=("sigma",),
    affine=lambda a, b, mu, s: (mu + log(a), s) if b == 0 else None,
)
CHI_SQUARED = _define(
    "ChiSquared",
    "df",
    support=_half_line,
    density=lambda x, df: GAMMA.density(x, df / 2, S.Half),
    upper=lambda x, df: GammaQ(df / 2, x / 2),
    lower=lambda x, df: GammaP(df / 2, x / 2),
    positive=_each,
    scipy=lambda df: ("chi2", {"df": df}),
    aliases=("ChiSquare", "Chi2"),
    additive=("df",),
    special_case_of=lambda df: ("NoncentralChiSquared", (df, S.Zero)),
)
NONCENTRAL_CHI_SQUARED = _define(
    "NoncentralChiSquared",
    "df noncentrality",
    support=_half_line,
    density=lambda x, df, c: exp(-(x + c) / 2) * (x / c) ** (df / 4 - S.Half) * sp.besseli(df / 2 - 1, sqrt(c * x)) / 2,
    upper=lambda x, df, c: MarcumQ(df / 2, sqrt(c), sqrt(x)),
    lower=lambda x, df, c: MarcumP(df / 2, sqrt(c), sqrt(x)),
    positive=_each,
    scipy=lambda df, c: ("ncx2", {"df": df, "nc": c}),
    additive=("df", "noncentrality"),
)
INVERSE_GAMMA = _define(
    "InverseGamma",
    "shape scale",
    support=_half_line,
    density=lambda x, k, s: s**k * x ** (-k - 1) * exp(-s / x) / sp.gamma(k),
    upper=lambda x, k, s: GammaP(k, s / x),
    lower=lambda x, k, s: GammaQ(k, s / x),
    positive=_each,
    scipy=lambda k, s: ("invgamma", {"a": k, "scale": s}),
    aliases=("InvGamma",),
    named_only=("shape", "scale"),
    affine=lambda a, b, k, s: (k, a * s) if b == 0 else None,
)
NAKAGAMI = _define(
    "Nakagami",
    "m omega",
    support=_half_line,
    density=lambda x, m, w: 2 * (m / w) ** m * x ** (2 * m - 1) * exp(-m * x**2 / w) / sp.gamma(m),
    upper=lambda x, m, w: GammaQ(m, m * x**2 / w),
    lower=lambda x, m, w: GammaP(m, m * x**2 / w),
    positive=_each,
    scipy=lambda m, w: ("nakagami", {"nu": m, "scale": w**0.5}),
    named_only=("m", "omega"),
    affine=lambda a, b, m, w: (m, a**2 * w) if b == 0 else None,
)
GUMBEL = _define(
    "Gumbel",
    "loc scale",
    support=_whole_line,
    density=lambda x, loc, s: exp((loc - x) / s - exp((loc - x) / s)) / s,
    upper=lambda x, loc, s: 1 - exp(-exp((loc - x) / s)),
    lower=lambda x, loc, s: exp(-exp((loc - x) / s)),
    positive=lambda loc, s: [s],
    scipy=lambda loc, s: ("gumbel_r", {"loc": loc, "scale": s}),
    affine=lambda a, b, loc, s: (a * loc + b, a * s),
)
TRIANGULAR = _define(
    "Triangular",
    "lo mode hi",
    support=lambda lo, mode, hi: (lo, hi),
    density=_by_side(lambda rise, fall, x, lo, hi: (2 * (x - lo) / rise, 2 * (hi - x) / fall)),
    upper=_by_side(lambda rise, fall, x, lo, hi: (1 - (x - lo) ** 2 / rise, (hi - x) ** 2 / fall)),
    lower=_by_side(lambda rise, fall, x, lo, hi: ((x - lo) ** 2 / rise, 1 - (hi - x) ** 2 / fall)),
    positive=lambda lo, mode, hi: [hi - lo] if mode in (lo, hi) else [mode - lo, hi - mode],
    scipy=lambda lo, mode, hi: ("triang", {"c": (mode - lo) / (hi - lo), "loc": lo, "scale": hi - lo}),
    affine=lambda a, b, *points: tuple(a * point + b for point in points),
)
DISCRETE_UNIFORM = _define(
    "DiscreteUniform",
    "lo hi",
    discrete=True,
    whole=("lo", "hi"),
    support=_each,
    density=lambda x, lo, hi: 1 / (hi - lo + 1),
    upper=lambda x, lo, hi: (hi - x + 1) / (hi - lo + 1),
    lower=lambda x, lo, hi: (x - lo) / (hi - lo + 1),
    positive=lambda lo, hi: [hi - lo + 1],
    scipy=lambda lo, hi: ("randint", {"low": lo, "high": hi + 1}),
)
BERNOULLI = _define(
    "Bernoulli",
    "p",
    discrete=True,
    support=lambda p: (S.Zero, S.One),
    density=lambda x, p: p**x * (1 - p) ** (1 - x),
    upper=lambda x, p: sp.binomial(1, x) * p**x,
    lower=lambda x, p: 1 - sp.binomial(1, x) * p**x,
    positive=lambda p: [p, 1 - p],
    scipy=lambda p: ("bernoulli", {"p": p}),
    special_case_of=lambda p: ("Binomial", (S.One, p)),
)
BINOMIAL = _define(
    "Binomial",
    "m p",
    discrete=True,
    whole=("m",),
    support=lambda m, p: (S.Zero, m),
    density=lambda x, m, p: sp.binomial(m, x) * p**x * (1 - p) ** (m - x),
    upper=lambda x, m, p: BetaI(x, m - x + 1, p),
    lower=lambda x, m, p: BetaI(m - x + 1, x, 1 - p),
    positive=lambda m, p: [m, p, 1 - p],
    scipy=lambda m, p: ("binom", {"n": m, "p": p}),
    alternatives={"n": ("m", lambda n: n)},
    additive=("m",),
)
HYPERGEOMETRIC = _define(
    "Hypergeometric",
    "population successes draws",
    discrete=True,
    whole=("population", "successes", "draws"),
    support=lambda total, good, m: (sp.Max(0, m + good - total), sp.Min(m, good)),
    density=_hypergeometric_mass,
    upper=lambda x, total, good, m: _hypergeometric_sum(x, sp.Min(m, good), total, good, m),
    lower=lambda x, total, good, m: _hypergeometric_sum(sp.Max(0, m + good - total), x - 1, total, good, m),
    positive=lambda total, good, m: [m, good + 1, total - good + 1, total - m + 1],
    scipy=lambda total, good, m: ("hypergeom", {"M": total, "n": good, "N": m}),
    named_only=("population", "successes", "draws"),
)
POISSON = _define(
    "Poisson",
    "rate",
    discrete=True,
    support=_half_line,
    density=lambda x, rate: rate**x * exp(-rate) / sp.factorial(x),
    upper=GammaP,
    lower=GammaQ,
    positive=_each,
    scipy=lambda rate: ("poisson", {"mu": rate}),
    alternatives={"mean": ("rate", lambda mean: mean)},
    additive=("rate",),
)
GEOMETRIC = _define(
    "Geometric",
    "p",
    discrete=True,
    support=lambda p: (S.One, oo),
    density=lambda x, p: p * (1 - p) ** (x - 1),
    upper=lambda x, p: (1 - p) ** (x - 1),
    lower=lambda x, p: 1 - (1 - p) ** (x - 1),
    positive=lambda p: [p, 1 - p],
    scipy=lambda p: ("geom", {"p": p}),
    special_case_of=lambda p: ("NegativeBinomial", (S.One, p)),
)
# Like Geometric it counts trials: those up to and including success number r.
NEGATIVE_BINOMIAL = _define(
    "NegativeBinomial",
    "r p",
    discrete=True,
    whole=("r",),
    support=lambda r, p: (r, oo),
    density=lambda x, r, p: sp.binomial(x - 1, r - 1) * p**r * (1 - p) ** (x - r),
    upper=lambda x, r, p: BetaI(x - r, r, 1 - p),
    lower=lambda x, r, p: BetaI(r, x - r, p),
    positive=lambda r, p: [r, p, 1 - p],
    scipy=lambda r, p: ("nbinom", {"n": r, "p": p, "loc": r}),
    additive=("r",),
)
