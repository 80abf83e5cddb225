"""The law of one observation once its random parameters are averaged out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, line_in, vanishes
from derive.derivation.kernels import kernel_integral
from derive.derivation.laws import as_table, simplified
from derive.derivation.pieces import density
from derive.derivation.recognising import law_of
from derive.model.complex_parts import squared_size
from derive.model.distributions import (
    Affine,
    ComplexNormal,
    Density,
    Distribution,
    Draw,
    GaussianVector,
    Independent,
    Integrated,
    Mass,
    Mixture,
    Named,
    SumOf,
)
from derive.model.families import (
    CHI_SQUARED,
    EXPONENTIAL,
    GAMMA,
    NONCENTRAL_CHI_SQUARED,
    NORMAL,
    RAYLEIGH,
    RICE,
    UNIFORM,
)
from derive.model.fluctuating import FLUCTUATING
from derive.model.random import mass_between, support_of
from derive.model.steps import Step, step
from derive.model.symbols import DRAWN, X, parameter

ZERO, ONE = sp.S.Zero, sp.S.One


def holds(law: Distribution, *symbols: sp.Basic) -> bool:
    return any(part.has(*symbols) for part in law.expressions())


def is_of(law: Distribution, *families: object) -> bool:
    return isinstance(law, Named) and law.family in families


def within_ranges(draws: Sequence[Draw], facts: Facts) -> Facts:
    for draw in (draw for draw in draws if not draw.law.complex):
        facts = facts.within(draw.symbol, *support_of(draw.law))
    return facts


def is_phase(draw: Draw) -> bool:
    """Whether it is uniform over a whole number of turns."""
    lo, hi = support_of(draw.law)
    return is_of(draw.law, UNIFORM) and not draw.spans and bool(compact((hi - lo) / (2 * sp.pi)).is_Integer)


def apart(mean: sp.Expr, symbols: Sequence[sp.Basic]) -> sp.Expr:
    """The formula multiplied out, with the part of each wave's angle that holds these symbols in a wave of its own."""

    def split(wave: sp.Expr) -> sp.Expr:
        fixed, drawn = sp.expand_mul(wave.args[0]).as_independent(*symbols, as_Add=True)
        if isinstance(wave, sp.exp):
            return sp.exp(fixed) * sp.exp(drawn)
        if isinstance(wave, sp.cos):
            return sp.cos(fixed) * sp.cos(drawn) - sp.sin(fixed) * sp.sin(drawn)
        return sp.sin(fixed) * sp.cos(drawn) + sp.cos(fixed) * sp.sin(drawn)

    waves = {wave: split(wave) for wave in mean.atoms(sp.sin, sp.cos, sp.exp) if wave.has(*symbols)}
    return sp.expand_mul(mean.xreplace(waves), deep=False) if waves else mean


@dataclass
class Averaging:
    """Averages laws, and keeps the steps. Without `closed`, every integral is left to the numeric route."""

    facts: Facts
    closed: bool = True
    steps: list[Step] = field(default_factory=list)
    hypothesis: int = 1
    name: sp.Expr = X
    """What the working calls the quantity whose law is averaged."""

    def note(self, rule: str, **data: object) -> None:
        named = {"name": self.name} if rule == "random_average" else {}
        self.steps.append(step(rule, hypothesis=self.hypothesis, **named, **data))

    def in_quadrature(self, law: Distribution, draws: Sequence[Draw]) -> tuple[Distribution, list[Draw]]:
        """A Rayleigh amplitude at a uniform phase in a normal mean, as the normal gains that they make."""
        mean = law.mean if isinstance(law, ComplexNormal) else law.arguments[0] if is_of(law, NORMAL) else None  # type: ignore[attr-defined]
        sizes = [draw for draw in draws if is_of(draw.law, RAYLEIGH) and not draw.spans]
        for size, phase in ((size, phase) for size in sizes for phase in filter(is_phase, draws) if mean is not None):
            a, phi, variance = size.symbol, phase.symbol, size.law.arguments[0] ** 2  # type: ignore[attr-defined]
            if law.complex:
                gains = [Draw(parameter(f"{size.name}_c", real=False), ComplexNormal(ZERO, 2 * variance))]
                parts = {sp.exp(sp.I * phi): gains[0].symbol / a}
            else:
                gains = [Draw(parameter(f"{size.name}_{end}"), Named(NORMAL, (ZERO, variance))) for end in "cs"]
                parts = {sp.cos(phi): gains[0].symbol / a, sp.sin(phi): gains[1].symbol / a}
            changed = sp.expand_mul(apart(mean, [phi]).xreplace(parts), deep=False)
            after = replace(law, mean=changed) if law.complex else Named(NORMAL, (changed, law.arguments[1]))  # type: ignore[attr-defined,call-arg]
            if not holds(after, a, phi) and not holds(law, *(gain.symbol for gain in gains)):
                self.note("random_quadrature", size=size, phase=phase, gains=gains, after=after)
                return self.in_quadrature(after, [*(draw for draw in draws if draw not in (size, phase)), *gains])
        return law, list(draws)

    def by_size(self, law: Distribution, draws: Sequence[Draw]) -> tuple[Distribution, list[Draw]]:
        """A complex normal gain of which only the size matters, as that Rayleigh amplitude."""
        for draw in draws:
            if isinstance(gain := draw.law, ComplexNormal) and gain.mean == 0 and holds(law, draw.symbol):
                size = Draw(parameter(f"{draw.name}_abs"), Named(RAYLEIGH, (sp.sqrt(gain.variance / 2),)))
                after = law.replaced({sp.Abs(draw.symbol): size.symbol})
                if not holds(after, draw.symbol):
                    self.note("random_size", draw=draw, size=size)
                    return self.by_size(after, [size if one is draw else one for one in draws])
        return law, [draw for draw in draws if holds(law, draw.symbol)]

    def by_structure(self, law: Distribution, draws: Sequence[Draw]) -> tuple[Distribution, list[Draw]]:
        """The law after every average that keeps it in a family, and the parameters that are left."""
        law, draws = self.by_size(law, draws)
        facts = within_ranges(draws, self.facts)
        for reason, rule in (("gaussian", _gaussian), ("fluctuating", _fluctuating)):
            for draw in (draw for draw in draws if not draw.spans):
                if (after := rule(law, draw, facts)) is not None:
                    self.note("random_average", before=law, draw=draw, after=after, reason=reason)
                    return self.by_structure(after, draws)
        return law, draws

    def law(self, law: Distribution, draws: Sequence[Draw]) -> Distribution:
        """Raises NoClosedForm if more than one integral is left to the numeric route."""
        law, draws = self.by_structure(*self.in_quadrature(simplified(law, within_ranges(draws, self.facts)), draws))
        if not draws:
            return law
        if isinstance(law, Mixture) and not sp.Tuple(*law.weights).has(*(draw.symbol for draw in draws)):
            return Mixture(law.weights, tuple(self.law(part, draws) for part in law.parts))
        if isinstance(law, Independent) and all(
            sum(holds(part, one.symbol) for part in law.parts) < 2 for one in draws
        ):
            return Independent(tuple(self.law(part, draws) for part in law.parts))
        for draw in draws:
            others = [other for other in draws if other is not draw]
            for reason, rule in (
                ("mixture", _mixture),
                ("sum", _shift),
                ("kernel", self._by_kernel),
                ("sum", _location),
            ):
                if not (reason == "sum" and others) and (after := rule(law, draw, within_ranges(draws, self.facts))):
                    self.note("random_average", before=law, draw=draw, after=after, reason=reason)
                    return self.law(after, others)
        if len(draws) > 1 or (numeric := _integrals(law, draws[0], within_ranges(draws, self.facts))) is None:
            raise NoClosedForm("the average over several parameters")
        self.note("random_average", before=law, draw=draws[0], after=None, reason="numeric")
        masses, parts = zip(*numeric, strict=True)
        if len(parts) == 1:
            return replace(parts[0], joint=parts[0].joint / masses[0])
        shares = tuple(replace(part, joint=part.joint / mass) for mass, part in numeric)
        return Mixture(tuple(mass / sum(masses) for mass in masses), shares)

    def _by_kernel(self, law: Distribution, draw: Draw, facts: Facts) -> Distribution | None:
        found = _integrals(law, draw, facts) if self.closed else None
        if not found or len({(part.lo, part.hi) for _, part in found}) > 1:
            return None
        first = found[0][1]
        inside = facts.within(X, first.lo, first.hi).within(DRAWN, *support_of(draw.law))
        values = [kernel_integral(part.joint, *part.limits, inside) for _, part in found]
        if None in values:
            return None
        formula = sp.Add(*values) / sp.Add(*(mass for mass, _ in found))
        return (Mass if law.discrete else Density)(inside.tidy(formula), first.lo, first.hi)


def _gaussian(law: Distribution, draw: Draw, facts: Facts) -> Distribution | None:
    """A normal parameter in a normal mean adds to the variance."""
    symbol, prior = draw.symbol, draw.law
    if isinstance(law, ComplexNormal) and isinstance(prior, ComplexNormal):
        line = None if law.variance.has(symbol) else line_in(law.mean, symbol)
        spread = line and compact(squared_size(line[0]) * prior.variance)
        return line and ComplexNormal(line[0] * prior.mean + line[1], law.variance + spread)  # type: ignore[return-value]
    if not (isinstance(prior, Named) and prior.family is NORMAL):
        return None
    rows: Sequence[Sequence[sp.Expr]]
    if isinstance(law, Named) and law.family is NORMAL:
        means, rows = law.arguments[:1], (law.arguments[1:],)
    elif isinstance(law, GaussianVector):
        means, rows = law.mean, law.covariance
    else:
        return None
    slopes = [mean.diff(symbol) for mean in means]
    if sp.Tuple(*slopes, *rows).has(symbol):
        return None
    means = tuple(mean.xreplace({symbol: prior.arguments[0]}) for mean in means)
    spread = sp.Matrix(rows) + prior.arguments[1] * sp.Matrix(slopes) * sp.Matrix(slopes).T
    if isinstance(law, GaussianVector):
        return GaussianVector(means, tuple(map(tuple, spread.tolist())))
    return Named(NORMAL, (means[0], sp.trigsimp(spread[0]) if spread[0].has(sp.sin) else spread[0]))


def _fluctuating(law: Distribution, draw: Draw, facts: Facts) -> Distribution | None:
    """A noncentral chi-square law whose noncentrality is gamma, and a Rice law whose amplitude is Rayleigh."""
    symbol = draw.symbol
    if isinstance(law, Affine) and not sp.Tuple(law.scale, law.shift).has(symbol):
        inner = _fluctuating(law.base, draw, facts)
        return inner and simplified(replace(law, base=inner), facts)
    if not isinstance(law, Named) or law.family not in (NONCENTRAL_CHI_SQUARED, RICE) or draw.law.discrete:
        return None
    fixed, strength = law.arguments[::-1] if law.family is RICE else law.arguments
    weight, kernel = compact(strength ** (2 if law.family is RICE else 1)).as_independent(symbol, as_Add=False)
    if fixed.has(symbol) or kernel.free_symbols != {symbol}:
        return None
    power = law_of(kernel.xreplace({symbol: X}), draw.law, facts)
    if not isinstance(power, Named) or power.family not in (EXPONENTIAL, GAMMA, CHI_SQUARED):
        return None
    shape, rate = (power.arguments[0] / 2, ONE / 2) if power.family is CHI_SQUARED else (ONE, *power.arguments)[-2:]
    scale = compact(weight / rate)
    if law.family is RICE:
        return Named(RAYLEIGH, (sp.sqrt(fixed**2 + scale / 2),)) if shape == 1 else None
    if vanishes(2 * shape - fixed):
        return Named(GAMMA, (shape, 1 / (2 + scale))) if shape != 1 else Named(EXPONENTIAL, (1 / (2 + scale),))
    return Named(FLUCTUATING, (fixed, shape, scale))


def _mixture(law: Distribution, draw: Draw, facts: Facts) -> Distribution | None:
    """A parameter with a few values gives a mixture."""
    if (table := as_table(draw.law)) is None:
        return None
    values, masses = zip(*table.entries, strict=True)
    parts = tuple(law.replaced({draw.symbol: value}) for value in values)
    return simplified(Mixture(masses, parts), facts)


def _shift(law: Distribution, draw: Draw, facts: Facts) -> Distribution | None:
    """A random shift is one more independent term."""
    if not isinstance(law, Affine) or draw.spans or holds(replace(law, shift=ZERO), draw.symbol):
        return None
    if (line := line_in(law.shift, draw.symbol)) is None or law.discrete and not draw.law.discrete:
        return None
    return SumOf(tuple(simplified(part, facts) for part in (Affine(draw.law, *line), replace(law, shift=ZERO))))


def _location(law: Distribution, draw: Draw, facts: Facts) -> Distribution | None:
    """So is a random mean or centre. The numeric route for sums copes with tails of any weight."""
    if not isinstance(law, Named) or law.family.parameters[0] not in ("mean", "loc") or draw.law.discrete:
        return None
    return _shift(Affine(replace(law, arguments=(ZERO, *law.arguments[1:])), ONE, law.arguments[0]), draw, facts)


def weights(draw: Draw, facts: Facts) -> tuple[sp.Expr, list[tuple[sp.Expr, sp.Expr, sp.Expr]]] | None:
    """A continuous parameter's density in DRAWN, and the mass and the ends of each interval that it is confined to."""
    found = None if draw.law.discrete or draw.law.complex else density(draw.law, facts)
    if found is None:
        return None
    spans = [(mass_between(draw.law, *span), *span) for span in draw.spans]  # type: ignore[arg-type]
    return found[0].xreplace({X: DRAWN}), spans or [(ONE, *found[1])]


def _integrals(law: Distribution, draw: Draw, facts: Facts) -> list[tuple[sp.Expr, Integrated]] | None:
    """For each interval of the parameter, its mass and the integral of the joint density over it."""
    given, prior = None if law.complex or law.dimension else density(law, facts), weights(draw, facts)
    if given is None or prior is None:
        return None
    symbol, found = draw.symbol, []
    for mass, first, last in prior[1]:
        lows, highs, ends, breaks = [first], [last], list(given[1]), list[sp.Expr]()
        for place, end in enumerate(given[1]):
            if end.has(symbol):  # The support moves with the parameter, so the observation bounds that.
                line = line_in(end, symbol)
                if line is None or not (slope := facts.sign(line[0])):
                    return None
                (lows if (slope > 0) == bool(place) else highs).append((X - line[1]) / line[0])
                images = [slope * one if one.is_infinite else line[0] * one + line[1] for one in (first, last)]
                ends[place], breaks = images[::slope][place], breaks + [one for one in images if not one.is_infinite]
        joint, limits = given[0].xreplace({symbol: DRAWN}) * prior[0], (sp.Max(*lows), sp.Min(*highs))
        found.append((mass, Integrated(joint, limits, ends[0], ends[1], law.discrete, tuple(breaks))))
    return found
