"""Balls, Gaussian vectors and classifiers in D dimensions: the derivations."""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from derive.algebra import Facts, integral, invert, limit_at, log_of, series_sum
from derive.model.families import NORMAL
from derive.model.special import GammaP, GammaQ
from derive.model.steps import Section, step
from derive.model.symbols import X, parameter

D, EPSILON, LEVELS, FEATURES, RADIUS = map(parameter, ("D", "epsilon", "L", "d", "r"))
ASSUMPTIONS = (D >= 1, EPSILON > 0, EPSILON < 1, LEVELS >= 2, FEATURES >= 1)
INTEGERS = (D, LEVELS, FEATURES)

LARGE = 40
"""From this dimension on, the series in 1/D are exact to rounding, and the closed forms begin to lose digits."""
_ORDER = 11


@dataclass(frozen=True)
class Geometry:
    formulas: dict[str, sp.Expr]
    for_large: dict[str, sp.Expr]
    """Forms of some formulas that lose no digits where D is `LARGE` or more."""
    sections: tuple[Section, ...]


@cache
def geometry() -> Geometry:
    facts = Facts([*ASSUMPTIONS, RADIUS > 0], INTEGERS)
    formulas: dict[str, sp.Expr] = {}
    area, ball = _ball(facts, formulas)
    norm = _norm(area, facts, formulas)
    return Geometry(formulas, _series_forms(formulas, facts), (*ball, *norm, _counts(facts, formulas)))


def _ball(facts: Facts, formulas: dict[str, sp.Expr]) -> tuple[sp.Expr, tuple[Section, ...]]:
    """The area of the unit sphere, from one integral taken by coordinates and by shells; then the ball."""
    rho = parameter("rho")
    line: sp.Expr = integral(sp.exp(-(X**2)), X, -sp.oo, sp.oo, facts)
    shells = sp.Integral(rho ** (D - 1) * sp.exp(-(rho**2)), (rho, 0, sp.oo))
    radial = integral(shells.function, rho, sp.S.Zero, sp.oo, facts)
    area = line**D / radial
    volume = area * integral(rho ** (D - 1), rho, sp.S.Zero, RADIUS, facts)
    inner = (volume / volume.subs(RADIUS, 1)).subs(RADIUS, 1 - EPSILON)
    half = sp.S.One - invert(inner.subs(EPSILON, 1 - RADIUS), RADIUS, sp.S.Half, facts)
    formulas |= {"ball_volume": volume, "shell_fraction": 1 - inner, "half_thickness": half}
    return area, (
        Section(
            "ball",
            (
                step("sphere_area", whole=line**D, shells=shells, radial=radial),
                step("ball_volume", area=area, integrand=rho ** (D - 1), volume=volume),
            ),
        ),
        Section(
            "shell",
            (step("shell_fraction", fraction=1 - inner, limit=1 - limit_at(inner, D, sp.oo, facts), half=half),),
        ),
    )


def _norm(area: sp.Expr, facts: Facts, formulas: dict[str, sp.Expr]) -> tuple[Section, ...]:
    one = NORMAL.density(X, 0, sp.S.One)
    peak = one.subs(X, 0)
    falloff = (one / peak).subs(X, RADIUS)  # The components' exponents add up to a function of |x| alone.
    joint = sp.Pow(peak**-2, -D / 2, evaluate=False) * falloff
    density = sp.powsimp(area * RADIUS ** (D - 1) * sp.expand_power_base(joint), combine="exp")
    moments = (integral(RADIUS**k * density, RADIUS, sp.S.Zero, sp.oo, facts) for k in (1, 2))
    first, second = (sp.powsimp(sp.gammasimp(moment)) for moment in moments)
    slope = sp.diff(log_of(density, facts), RADIUS)
    mode = invert(sp.expand(slope * RADIUS), RADIUS, sp.S.Zero, facts)
    lower = _lower_tail(density)
    ends = [lower.subs(RADIUS, (1 + side * EPSILON) * sp.sqrt(D)) for side in (-1, 1)]
    formulas |= {
        "norm_density": density,
        "norm_cdf": lower,
        "norm_mode": mode,
        "norm_mean": first,
        "norm_sd": sp.sqrt(second - first**2),
        "shell_mass": ends[1] - ends[0],
        "outside_mass": ends[0] + GammaQ(*ends[1].args),
    }
    excess = _stirling(log_of(first / sp.sqrt(D), facts), 2)
    leading = sp.expand(-2 * second * excess).subs(D, sp.oo)
    return (
        Section(
            "norm",
            (
                step("norm_density", joint=joint, density=density, slope=slope, mode=mode),
                step("norm_moments", mean=first, square=second),
                step("norm_for_large", mean=sp.sqrt(D) * (1 + excess), sd=sp.sqrt(leading)),
            ),
        ),
        Section("concentration", (step("shell_mass", lower=lower, mass=formulas["shell_mass"]),)),
    )


def _lower_tail(density: sp.Expr) -> sp.Expr:
    """The density's integral from 0: its exponent as a new variable turns it into a gamma density."""
    (exponential,) = density.atoms(sp.exp)
    variable = -exponential.exp
    power = sp.diff(density / exponential, RADIUS) * RADIUS / (density / exponential)
    return GammaP(sp.expand(sp.powsimp(power + 1) / sp.degree(variable, RADIUS)), variable)


def _counts(facts: Facts, formulas: dict[str, sp.Expr]) -> Section:
    i, j = sp.symbols("i j", integer=True)
    cells = sp.Product(LEVELS, (j, 1, FEATURES))
    linear = sp.S.One + series_sum(sp.S.One, j, sp.S.One, FEATURES, facts)
    pairs = series_sum(series_sum(sp.S.One, i, sp.S.One, j, facts), j, sp.S.One, FEATURES, facts)
    counts = {"unrestricted": cells.doit(), "linear": linear, "quadratic": sp.factor(linear + pairs)}
    formulas |= {f"{kind}_parameters": count for kind, count in counts.items()}
    return Section("parameter_counts", (step("parameter_counts", pairs=sp.factor(pairs), **counts),))


def _stirling(logarithm: sp.Expr, order: int) -> sp.Expr:
    """A sum that holds ln Gamma(D/2 + a), with Stirling's series in its place, up to the power 1/D^(order - 1)."""
    z = D / 2

    def series(shift: sp.Expr) -> sp.Expr:
        tail = (-((-z) ** -k) * sp.bernoulli(k + 1, shift) / (k * (k + 1)) for k in range(1, order))
        return (z + shift - sp.S.Half) * (sp.log(D) - sp.log(2)) - z + (sp.log(2) + sp.log(sp.pi)) / 2 + sp.Add(*tail)

    logs = {sp.log(part): series(sp.expand(part.args[0] - z)) for part in logarithm.atoms(sp.gamma)}
    return sp.expand(logarithm.xreplace(logs))


def _series_forms(formulas: dict[str, sp.Expr], facts: Facts) -> dict[str, sp.Expr]:
    """The great terms cancel here, in exact arithmetic, rather than in floating point."""
    excess = _stirling(log_of(formulas["norm_mean"] / sp.sqrt(D), facts), _ORDER)
    logarithm = log_of(formulas["norm_density"], facts)
    scaled = parameter("s")
    stretched = facts.given(scaled > 0).tidy(logarithm.subs(RADIUS, scaled * sp.sqrt(D)))
    at_one = stretched.subs(scaled, 1)
    parts = sp.collect(sp.expand(stretched - at_one), sp.log(scaled), sp.factor)
    return {
        "norm_mean": sp.sqrt(D) * sp.exp(excess),
        "norm_sd": sp.sqrt(D * (1 - sp.exp(2 * excess))),
        "norm_density": sp.exp(_stirling(at_one, _ORDER) + parts).xreplace({scaled: RADIUS / sp.sqrt(D)}),
    }
