"""Scales and rates whose sufficient terms are gamma: chi-square and F statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from derive.algebra import compact, terms_in
from derive.analysis.composite.channels import Channel
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.pivots import HALF_LINE, Pivot, T, Tails, Z, named_law, tails_of
from derive.analysis.composite.spaces import FOCUS, Focus, solved_for
from derive.derivation.recognising import law_of
from derive.model.distributions import Affine, Distribution, Named
from derive.model.families import CHI_SQUARED, EXPONENTIAL, GAMMA
from derive.model.special import GammaP, GammaQ
from derive.model.symbols import X


def _scaled(law: Named, scale: sp.Expr) -> Distribution:
    return law if scale == 1 else Affine(law, scale, sp.S.Zero)


@dataclass(frozen=True)
class _GammaSum:
    """A total with the law Gamma(shape, rate), whose log-likelihood is `weight ln(rate) - rate total`."""

    total: sp.Expr
    weight: sp.Expr
    shape: sp.Expr
    rate: sp.Expr
    term: sp.Expr
    """One observation's part of it, in X and the nuisance parameters."""
    single: sp.Expr
    """The shape of that."""
    nuisances: tuple[sp.Symbol, ...]
    mean: sp.Expr
    """The total over its shape. A sample variance has its name."""
    each: sp.Expr
    """One observation's chi-square variable."""

    @property
    def chi_square(self) -> sp.Expr:
        return sp.factor_terms(2 * self.rate * self.shape * self.mean)


def _gamma_term(channel: Channel, unknowns: Sequence[sp.Symbol]) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """The function of one observation that the score of a scale holds, if its law is gamma; its shape; its rate."""
    facts, index = channel.facts, channel.names.index
    if form := channel.gaussian:
        weight, variance = form[2].as_independent(*unknowns, as_Add=False)
        return ((form[0] - form[1]) ** 2 / weight, sp.S.Half, 1 / (2 * variance)) if form[2].has(*unknowns) else None
    for symbol in unknowns if not channel.law.discrete else ():
        slope = sp.expand(channel.log_density.diff(symbol), force=True, multinomial=False)
        kernels = [term for term in terms_in(slope, X) if term != 1]
        law = law_of(kernels[0], channel.law, facts) if len(kernels) == 1 else None
        base, scale, shift = (law.base, law.scale, law.shift) if isinstance(law, Affine) else (law, sp.S.One, 0)
        if isinstance(base, Named) and base.family in (EXPONENTIAL, GAMMA, CHI_SQUARED) and (side := facts.sign(scale)):
            shape, rate = {EXPONENTIAL: (1, base.arguments[0]), CHI_SQUARED: (base.arguments[0] / 2, sp.S.Half)}.get(
                base.family, base.arguments
            )
            rate, weight = compact(side * rate / scale).as_independent(index, as_Add=False)
            if rate.has(*unknowns) and not weight.has(*unknowns) and not sp.S(shape).has(index, *unknowns):
                return weight * side * (kernels[0] - shift), sp.S(shape), rate
    return _by_the_normaliser(channel, unknowns)


def _by_the_normaliser(channel: Channel, unknowns: Sequence[sp.Symbol]) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """If rate^a exp(-rate g(x)) h(x) is a density at every rate, then g has the transform of Gamma(a, rate)."""
    held = [one for one in unknowns if channel.log_density.has(one)]
    if len(held) != 1 or channel.law.discrete or sp.Tuple(*channel.support).has(*held):
        return None
    own = channel.log_density.as_independent(*held, as_Add=True)[1]
    normaliser, exponent = own.as_independent(X, as_Add=True)
    term, rate = sp.factor_terms(-exponent).as_independent(*held, as_Add=False)
    if rate.has(X) or own.has(channel.names.index) or not (side := channel.facts.sign(rate)) or rate == 1:
        return None
    shape = compact(normaliser.diff(*held) * rate / rate.diff(*held))
    return (side * term, shape, side * rate) if not shape.has(*held) and channel.facts.sign(shape) == 1 else None


def _gamma_sums(full: Maximum, unknowns: Sequence[sp.Symbol]) -> list[_GammaSum]:
    """One for each distinct unknown rate. An estimated mean takes 1/2 from the shape, and an estimated edge 1."""
    groups: dict[sp.Expr, list[tuple[Channel, sp.Expr, sp.Expr]]] = {}
    for channel in full.channels:
        if (found := _gamma_term(channel, unknowns)) is None or found[2].has(channel.names.index):
            return []
        term, shape, rate = found
        rate = next((other for other in groups if not compact(rate / other).has(*unknowns)), rate)
        groups.setdefault(rate, []).append((channel, compact(found[2] / rate) * term, shape))
    sums = []
    for rate, rows in groups.items():
        nuisances = tuple(symbol for symbol in unknowns if any(term.has(symbol) for _, term, _ in rows))
        lost = {"least_squares": sp.S.Half} | ({"edge": sp.S.One} if all(shape == 1 for *_, shape in rows) else {})
        if any(full.rules.get(symbol) not in lost or rate.has(symbol) for symbol in nuisances):
            return []
        total = sp.Add(*(channel.total(term.xreplace(full.estimates)) for channel, term, _ in rows))
        weight = sp.Add(*(channel.size * shape for channel, _, shape in rows))
        shape = weight - sum(lost[full.rules[symbol]] for symbol in nuisances)
        (channel, term, single), (factor, rest) = rows[0], total.as_independent(sp.Sum, as_Add=False)
        mean = compact(factor / shape) * rest if factor != 0 else total / shape
        if channel.gaussian and nuisances and rest.has(sp.Sum):
            stem = f"S_{channel.label}" if len(groups) > 1 else "S"
            mean = 2 * factor * channel.names.name(stem, sp.sqrt(rest / sp.expand(2 * shape))) ** 2
        each = 2 * rate * term.xreplace({X: channel.data})
        sums.append(_GammaSum(total, weight, shape, rate, term, single, nuisances, mean, each))
    shared = len(sums) == 2 and set(sums[0].nuisances) & set(sums[1].nuisances)
    return [] if shared or any(full.channels[0].names.rests_on(one.total) & set(unknowns) for one in sums) else sums


def gamma_pivot(full: Maximum, focus: Focus, unknowns: Sequence[sp.Symbol]) -> Pivot | None:
    """A sum of gamma terms is gamma, so it is a multiple of a chi-square; and the ratio of two of them is an F."""
    sums, facts = _gamma_sums(full, unknowns), full.channels[0].facts
    if not sums or len(sums) > 2 or not focus.cuts:
        return None
    if any(focus.quantity.has(symbol) for one in sums for symbol in one.nuisances):
        return _edge_beside_a_rate(full, sums[0], focus) if len(sums) == len(full.channels) == 1 else None
    ratio = sums[0].rate / (sums[1].rate if len(sums) == 2 else 1)
    positive = facts.given(FOCUS > 0) if focus.span.lo == 0 else facts
    tested = [symbol for symbol in unknowns if focus.quantity.has(symbol)]
    moving = compact(positive.tidy(ratio.xreplace(solved_for(sp.Eq(focus.quantity, FOCUS), tested, positive))))
    at_cut, tied = compact(moving.xreplace({FOCUS: focus.cuts[0]})), moving.has(*unknowns)
    if at_cut.has(*unknowns, sp.zoo, sp.nan) or at_cut == 0 or tied and len(focus.cuts) > 1:
        return None
    # Where only the cut is free of the other unknowns, all that matters is on which side of it the ratio lies.
    side = facts.sign(compact(moving.diff(FOCUS).xreplace({FOCUS: focus.cuts[0]}))) if tied else 1
    if not side:
        return None
    position = sp.exp(-side * (FOCUS - focus.cuts[0])) if tied else compact(at_cut / moving)
    first, last = sums[0], sums[-1]
    if len(sums) == 1:
        statistic, base = (
            sp.factor_terms(2 * at_cut * first.shape * first.mean),
            named_law("ChiSquared", 2 * first.shape),
        )
        profile, peak = -first.weight * sp.log(Z) - T / (2 * Z), T / (2 * first.weight)
    else:
        statistic = at_cut * first.mean / last.mean
        base, odds = named_law("F", 2 * first.shape, 2 * last.shape), first.shape / last.shape
        profile = -first.weight * sp.log(Z) - (first.weight + last.weight) * sp.log(1 + odds * T / Z)
        peak = odds * T * last.weight / first.weight
    return Pivot(
        "gamma_sum" if len(sums) == 1 else "gamma_ratio",
        statistic,
        profile,
        peak,
        position,
        compact(at_cut / ratio),
        lambda z: tails_of(_scaled(base, z), HALF_LINE),
        lambda z: _scaled(base, z),
        HALF_LINE,
        HALF_LINE,
        one_cut=tied,
        freedom=sp.Min(first.shape, last.shape),
        at_value=None if tied else position,
        facts={"sums": sums, "at_cut": at_cut},
    )


def _edge_beside_a_rate(full: Maximum, spacings: _GammaSum, focus: Focus) -> Pivot | None:
    """The least of exponential terms is exponential, and is independent of the spacings above it."""
    edge, channel = focus.quantity, full.channels[0]
    if spacings.nuisances != (edge,) or full.rules[edge] != "edge" or len(focus.cuts) != 1 or channel.count is None:
        return None
    rest, count = spacings.shape, channel.count
    shift = -spacings.term.as_independent(edge, as_Add=True)[1]
    if shift.has(X, channel.names.index) or not (side := channel.facts.sign(shift.diff(edge))):
        return None

    def past(value: sp.Expr) -> sp.Expr:
        return count * (shift.xreplace({edge: value}) - shift.xreplace({edge: focus.cuts[0]}))

    def tails(z: sp.Expr) -> Tails:
        slope = T / rest
        beyond = sp.exp(z) * (1 + slope) ** -rest
        near = GammaP(rest, z / slope) + beyond * GammaQ(rest, (1 + slope) * z / slope)
        rows = [(sp.Min(1, sp.exp(z)), T <= 0), *[(near, z > 0)] * (z != 0), (beyond, True)]
        return sp.Piecewise(*rows, evaluate=False), sp.Piecewise(*((1 - p, when) for p, when in rows), evaluate=False)

    ratio = rest * past(full.estimates[edge]) / spacings.total
    return Pivot(
        "edge_and_spacings",
        sp.Piecewise((ratio, ratio >= 0), (-sp.oo, True), evaluate=False),
        -count * sp.log(1 + (T - Z) / rest),
        T,
        side * (FOCUS - focus.cuts[0]),
        spacings.rate * past(edge),
        tails,
        lambda z: named_law("F", sp.S(2), 2 * rest) if z == 0 else None,
        barred=1,
        one_cut=True,
        freedom=rest,
        facts={"sums": [spacings], "plain": ratio},
    )
