"""Structures in which the likelihood of the tested quantity depends on the data through one statistic of known law."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, invert, limit_at, terms_in, vanishes
from derive.analysis.composite.channels import Channel
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.spaces import FOCUS, Focus, holds, solved_for
from derive.derivation.laws import simplified, summed
from derive.derivation.pieces import aligned, pieces, tail_formula
from derive.derivation.recognising import law_of
from derive.model.aggregates import SampleMax, SampleMin
from derive.model.derivation import Span
from derive.model.distributions import Affine, Distribution, Named
from derive.model.families import CHI_SQUARED, EXPONENTIAL, FAMILIES, GAMMA, NORMAL
from derive.model.special import GammaP, GammaQ
from derive.model.symbols import X

T = sp.Symbol("statistic t", real=True)
Z = sp.Symbol("parameter z", real=True)
HALF_LINE, LINE = Span(sp.S.Zero, sp.oo), Span(-sp.oo, sp.oo)
Tails = tuple[sp.Expr, sp.Expr]
"""P(statistic >= T) and P(statistic <= T)."""


@dataclass(frozen=True)
class Pivot:
    """The statistic's law depends on the unknowns through one number, Z, which is monotone in the tested quantity."""

    structure: str
    statistic: sp.Expr
    profile: sp.Expr
    """The greatest log-likelihood at a given Z, in T and Z, but for terms that are free of Z."""
    peak: sp.Expr
    """The likeliest Z, in T."""
    position: sp.Expr
    """Z, in FOCUS."""
    truth: sp.Expr
    """Z, in the unknowns."""
    tails: Callable[[sp.Expr], Tails]
    law: Callable[[sp.Expr], Distribution | None]
    span: Span = LINE
    reach: Span = LINE
    """The range of Z."""
    lattice: bool = False
    barred: int = 0
    """The side of the peak on which the likelihood is 0, where the support depends on Z."""
    one_cut: bool = False
    """Whether the profile holds only at the peak and at H0's one edge."""
    at_value: sp.Expr | None = None
    """For a confidence interval: the Z that the profile has where the tested quantity is FOCUS. It may hold data."""
    freedom: sp.Expr | None = None
    """What is left to measure the spread with, which must be positive."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What the wording gives as the reason for the law."""


def tails_of(law: Distribution, span: Span) -> Tails:
    """Those of a named law on the line or the half-line, or of a positive multiple of one."""
    base, t = (law.base, T / law.scale) if isinstance(law, Affine) else (law, T)
    assert isinstance(base, Named)
    upper, lower = (tail(t, *base.arguments) for tail in (base.family.upper, base.family.lower))
    if span == LINE:
        return upper, lower
    return tuple(
        sp.Piecewise((start, T <= 0), (tail, True), evaluate=False) for start, tail in ((1, upper), (0, lower))
    )


def _named(family: str, *arguments: sp.Expr) -> Named:
    return Named(FAMILIES[family], arguments)


def _scaled(law: Named, scale: sp.Expr) -> Distribution:
    return law if scale == 1 else Affine(law, scale, sp.S.Zero)


def gaussian_pivot(
    full: Maximum, null: Maximum | None, focus: Focus | None, unknowns: Sequence[sp.Symbol]
) -> Pivot | None:
    """Cochran's theorem: the fit that H0 forbids, and the residuals, are independent projections of the noise."""
    if full.projection is None or full.searched:
        return None
    design, names = full.projection.design, full.projection.names
    scales = [symbol for symbol in full.estimates if symbol not in design.unknowns]
    if len(scales) > 1 or sp.Tuple(*design.offset, *design.weights, *design.signals.values()).has(*unknowns):
        return None
    count = sp.Add(*(channel.size for channel in design.channels))
    fitted = tuple(channel.gaussian[1].xreplace(full.estimates) for channel in design.channels)
    residuals = tuple(channel.gaussian[0] - fit for channel, fit in zip(design.channels, fitted, strict=True))
    free = count - len(design.signals) if scales else None
    spread = (
        names.name("S", sp.sqrt(design.inner(residuals, residuals) / free))
        if scales
        else design.channels[0].facts.tidy(sp.sqrt(design.scale))
    )
    facts = {"free": free, "spread": spread, "scale": design.scale, "count": count, "gains": len(design.signals)}
    linear = focus and all(gain.is_Symbol and not focus.quantity.diff(gain).has(*unknowns) for gain in design.signals)
    if focus is not None and linear:
        return (
            _one_contrast(full, focus, facts)
            if focus.quantity.free_symbols & set(unknowns) <= design.unknowns
            else None
        )
    if null is None or any(symbol in scales or value.has(*scales) for symbol, value in null.face.changes.items()):
        return None
    kept = null.projection.design.signals if null.projection else {}
    if (
        null.searched
        or null.face.on_edge
        or null.estimates.keys() - null.face.changes.keys() - set(scales)
        != set().union(*(gain.free_symbols for gain in kept))
    ):
        return None
    return _several_contrasts(full, null, len(design.signals) - len(kept), facts)


def _one_contrast(full: Maximum, focus: Focus, facts: dict[str, Any]) -> Pivot | None:
    assert full.projection is not None
    free, spread, known = facts["free"], facts["spread"], full.channels[0].facts
    if not focus.cuts or free is not None and len(focus.cuts) > 1:
        return None
    cut = compact(sp.Add(*focus.cuts) / len(focus.cuts))
    variance, estimate = full.projection.variance_of(focus.quantity), focus.quantity.xreplace(full.estimates)
    root = known.tidy(sp.sqrt(variance)) if not variance.is_Add else sp.sqrt(variance)
    true_spread = known.tidy(sp.sqrt(facts["scale"]))

    def law(z: sp.Expr) -> Distribution:
        if free is None:
            return Named(NORMAL, (z, sp.S.One))
        return _named("StudentT", free) if z == 0 else _named("NoncentralT", free, z)

    return Pivot(
        "gaussian_contrast",
        (estimate - cut) / (spread * root),
        -((T - Z) ** 2) / 2 if free is None else -facts["count"] / 2 * sp.log(1 + (T - Z) ** 2 / free),
        T,
        (FOCUS - cut) / (true_spread * root if free is None else 1),
        (focus.quantity - cut) / (true_spread * root),
        lambda z: tails_of(law(z), LINE),
        law,
        one_cut=free is not None,
        freedom=free,
        at_value=(FOCUS - cut) / (spread * root),
        facts=facts | {"estimate": estimate, "variance": variance, "cut": cut, "error": spread * root},
    )


def _several_contrasts(full: Maximum, null: Maximum, rank: int, facts: dict[str, Any]) -> Pivot:
    assert full.projection is not None
    design, free = full.projection.design, facts["free"]
    gains = full.projection.estimates(dict.fromkeys(design.signals, "a_hat")).values()
    rows = list(zip(design.offset, zip(*design.signals.values(), strict=True), null.channels, strict=True))
    means = [(base + sp.Add(*map(sp.Mul, design.signals, row)), channel.gaussian[1]) for base, row, channel in rows]
    fitted = (base + sp.Add(*map(sp.Mul, gains, row)) for base, row, _ in rows)
    explained = tuple(fit - plain.xreplace(null.estimates) for fit, (_, plain) in zip(fitted, means, strict=True))
    start = null.projection.design.offset if null.projection else tuple(plain for _, plain in means)
    signal = tuple(mean - base for (mean, _), base in zip(means, start, strict=True))
    signal = null.projection.less(signal, null.projection.coordinates(signal)) if null.projection else signal
    explained_energy, energy = (_energy(design, vector) for vector in (explained, signal))
    for phase in design.polar.values():
        energy = compact(energy.subs(sp.sin(phase) ** 2, 1 - sp.cos(phase) ** 2))

    def law(z: sp.Expr) -> Distribution:
        if free is None:
            return _named("ChiSquared", sp.S(rank)) if z == 0 else _named("NoncentralChiSquared", sp.S(rank), z**2)
        return _named("F", sp.S(rank), free) if z == 0 else _named("NoncentralF", sp.S(rank), free, z**2)

    gap = (sp.sqrt(T) - Z) ** 2
    return Pivot(
        "gaussian_subspace",
        explained_energy / (facts["spread"] ** 2 * (1 if free is None else rank)),
        -gap / 2 if free is None else -facts["count"] / 2 * sp.log(1 + rank * gap / free),
        sp.sqrt(T),
        FOCUS,
        sp.sqrt(energy / facts["scale"], evaluate=False),
        lambda z: tails_of(law(z), HALF_LINE),
        law,
        HALF_LINE,
        HALF_LINE,
        freedom=free,
        facts=facts | {"rank": rank, "explained": explained_energy},
    )


def _energy(design: Any, vector: tuple[sp.Expr, ...]) -> sp.Expr:
    """A vector's squared length, multiplied out where the sums of its signals have a value."""
    whole = design.inner(vector, vector)
    if not whole.has(sp.Sum) or whole.has(sp.Indexed):
        return whole
    opened = design.inner(
        tuple(sp.expand(entry**2, trig=False, power_exp=False) for entry in vector), (sp.S.One,) * len(vector)
    )
    return whole if opened.has(sp.Sum) else sp.factor_terms(opened)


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
    return None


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
        sums.append(_GammaSum(total, weight, shape, rate, term, single, nuisances, mean))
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
        statistic, base = at_cut * sp.factor(2 * first.shape) * first.mean, _named("ChiSquared", 2 * first.shape)
        profile, peak = -first.weight * sp.log(Z) - T / (2 * Z), T / (2 * first.weight)
    else:
        statistic = at_cut * first.mean / last.mean
        base, odds = _named("F", 2 * first.shape, 2 * last.shape), first.shape / last.shape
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
        facts={"sums": sums, "data": [channel.data for channel in full.channels]},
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
        lambda z: _named("F", sp.S(2), 2 * rest) if z == 0 else None,
        barred=1,
        one_cut=True,
        freedom=rest,
        facts={"sums": [spacings], "plain": ratio},
    )


def sufficient_pivot(full: Maximum, focus: Focus, unknowns: Sequence[sp.Symbol]) -> Pivot | None:
    """One unknown, whose likelihood depends on the data through one sum or one extreme."""
    tested, channel = focus.quantity, full.channels[0]
    own = [one for one in full.channels if holds(one.law, tested)]
    if list(unknowns) != [tested] or full.searched or len(own) != 1 or full.rules[tested] == "median":
        return None
    (channel,), names = own, channel.names
    facts = channel.facts.within(Z, *focus.span)
    terms = terms_in(sp.expand(channel.log_density, force=True, multinomial=False), X)
    kernels = {term: weight for term, weight in terms.items() if term != 1 and (term * weight).has(tested)}
    constant = channel.total(terms.get(sp.S.One, sp.S.Zero).as_independent(tested, as_Add=True)[1])
    estimate = names.formulas.get(full.estimates[tested], full.estimates[tested])
    if full.rules[tested] == "edge":
        return None if kernels else _extreme_pivot(channel, focus, constant, full.estimates[tested])
    if len(kernels) != 1:
        return None
    ((kernel, weight),) = kernels.items()
    weight = weight.as_independent(tested, as_Add=True)[1]
    statistic = channel.total(kernel)
    law = None if kernel.has(tested) or weight.has(names.index) else law_of(kernel, channel.law, channel.facts)
    law = law if law is None or channel.count is None else summed(law, names.index, channel.count, channel.facts)
    if law is None:
        return None
    datum = statistic.as_independent(*names.formulas, sp.Sum, channel.data, as_Add=False)[1]
    estimate = full.estimates[tested] if full.estimates[tested] == datum else estimate
    peak = compact(estimate.xreplace({datum: datum * T / statistic}))
    parts = [row[0] for row in aligned([pieces(law, channel.facts)], channel.facts)]
    tails = tail_formula(parts, 1, T, law.discrete), tail_formula(parts, -1, T, law.discrete, tie_above=False)
    return (
        None
        if names.has_data(peak)
        else Pivot(
            "exponential_family",
            statistic,
            (weight * T + constant).xreplace({tested: Z}),
            peak,
            FOCUS,
            tested,
            lambda z: tuple(tail.xreplace({tested: z}) for tail in tails),
            lambda z: simplified(law.replaced({tested: z}), facts),
            Span(parts[0].lo, parts[-1].hi - int(law.discrete)),
            focus.span,
            law.discrete,
            facts={"weight": weight, "kernel": kernel, "tested": tested},
        )
    )


def _extreme_pivot(channel: Channel, focus: Focus, height: sp.Expr, estimate: sp.Expr) -> Pivot | None:
    """The estimate of an edge is short of a value only if every observation is within the support at that value."""
    tested, facts = focus.quantity, channel.facts
    if not (side := facts.sign(channel.log_density.diff(tested))) or channel.log_density.has(channel.names.index):
        return None
    # The density is h(x)/c(edge), so one observation lies within a narrower support with the chance c(T)/c(edge).
    one = height / channel.size
    within = compact(
        sp.powsimp(facts.within(T, *focus.span).tidy(sp.exp(sp.expand(one - one.xreplace({tested: T}), force=True))))
    )
    if channel.law.discrete and estimate != channel.ranked(SampleMax if side < 0 else SampleMin):
        return None

    def tails(z: sp.Expr) -> Tails:
        def inside(t: sp.Expr) -> sp.Expr:
            far = [(0, t <= focus.span.lo)] if side < 0 and focus.span.lo.is_finite else []
            chance = within.xreplace({tested: z, T: t}) ** channel.size
            return sp.Piecewise(*far, (chance, side * t > side * z), (1, True), evaluate=False)

        whole = channel.law.discrete
        edge = (sp.floor if side < 0 else sp.ceiling)(T) if whole else T
        rest = inside((sp.ceiling(T) - 1 if side < 0 else sp.floor(T) + 1) if whole else T)
        other = sp.Piecewise(*((1 - chance, when) for chance, when in rest.args), evaluate=False)
        return (other, inside(edge)) if side < 0 else (inside(edge), other)

    return Pivot(
        "extreme",
        estimate,
        height.xreplace({tested: Z}),
        T,
        FOCUS,
        tested,
        tails,
        lambda z: None,
        focus.span,
        focus.span,
        channel.law.discrete,
        barred=side,
        at_value=None if channel.law.discrete else FOCUS,
        facts={"within": within, "tested": tested, "count": channel.size, "side": side},
    )


def position_at(pivot: Pivot, end: sp.Expr, facts: Facts) -> sp.Expr:
    """Z where the tested quantity takes a value, or tends to an end of its range."""
    found = pivot.position.xreplace({FOCUS: end})
    if end.is_infinite or found.has(sp.zoo, sp.nan):
        inside = facts.within(FOCUS, *((end, sp.oo) if end != sp.oo else (sp.S.One, end)))
        found = limit_at(pivot.position, FOCUS, end, inside)
    return compact(facts.tidy(found)) if found.is_finite is not False else found


def centre_of(pivot: Pivot, z: sp.Expr, facts: Facts) -> sp.Expr:
    """The value of the statistic that makes this Z the likeliest."""
    with suppress(NoClosedForm):
        inside = facts.within(T, *pivot.span)
        if (found := invert(pivot.peak, T, z, inside, inside.sign(pivot.peak.diff(T)))) is not None:
            return z if vanishes(found - z) else compact(found)
    raise NoClosedForm("the statistic at the edge of a hypothesis")
