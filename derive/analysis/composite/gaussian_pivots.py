"""Gaussian data whose means are linear in the unknowns: the normal, t, chi-square and F statistics."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from derive.algebra import compact
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.pivots import HALF_LINE, LINE, Pivot, T, Z, named_law, tails_of
from derive.analysis.composite.spaces import FOCUS, Focus
from derive.model.distributions import Distribution, Named
from derive.model.families import NORMAL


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
    fitted = tuple(channel.normal[1].xreplace(full.estimates) for channel in design.channels)
    residuals = tuple(channel.normal[0] - fit for channel, fit in zip(design.channels, fitted, strict=True))
    free = count - len(design.signals) if scales else None
    spread = (
        names.name("S_p" if len(names.samples) == 2 else "S", sp.sqrt(design.inner(residuals, residuals) / free))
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
    shares, estimate = full.projection.variance_of(focus.quantity), focus.quantity.xreplace(full.estimates)
    variance = sp.Add(*(weight / energy for weight, energy in shares))
    root = known.tidy(sp.sqrt(variance)) if not variance.is_Add else sp.sqrt(variance)
    true_spread = known.tidy(sp.sqrt(facts["scale"]))

    def law(z: sp.Expr) -> Distribution:
        if free is None:
            return Named(NORMAL, (z, sp.S.One))
        return named_law("StudentT", free) if z == 0 else named_law("NoncentralT", free, z)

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
        facts=facts
        | {"estimate": estimate, "variance": variance, "cut": cut, "error": spread * root}
        | {"shares": _as_typed(shares, full.projection.design), "true_spread": true_spread},
    )


def _as_typed(shares: Sequence[tuple[sp.Expr, sp.Expr]], design: Any) -> Sequence[tuple[sp.Expr, sp.Expr]]:
    """Each group's share of a variance as its own variance over its size, and not in lowest terms."""
    groups = list(zip(design.channels, design.weights, strict=True))
    if [energy for _, energy in shares] != [channel.size * weight for channel, weight in groups]:
        return shares
    return [(share / weight, channel.size) for (share, _), (channel, weight) in zip(shares, groups, strict=True)]


def _several_contrasts(full: Maximum, null: Maximum, rank: int, facts: dict[str, Any]) -> Pivot:
    assert full.projection is not None
    design, free = full.projection.design, facts["free"]
    gains = full.projection.estimates(dict.fromkeys(design.signals, "a_hat")).values()
    rows = list(zip(design.offset, zip(*design.signals.values(), strict=True), null.channels, strict=True))
    means = [(base + sp.Add(*map(sp.Mul, design.signals, row)), channel.normal[1]) for base, row, channel in rows]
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
            return (
                named_law("ChiSquared", sp.S(rank)) if z == 0 else named_law("NoncentralChiSquared", sp.S(rank), z**2)
            )
        return named_law("F", sp.S(rank), free) if z == 0 else named_law("NoncentralF", sp.S(rank), free, z**2)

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
