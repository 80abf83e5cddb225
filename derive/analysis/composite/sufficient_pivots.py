"""One unknown, whose sufficient statistic is a sum of known law, or an extreme."""

from collections.abc import Sequence

import sympy as sp

from derive.algebra import compact, terms_in
from derive.analysis.composite.channels import Channel
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.pivots import Pivot, T, Tails, Z
from derive.analysis.composite.spaces import FOCUS, Focus, holds
from derive.derivation.laws import simplified, summed
from derive.derivation.pieces import aligned, pieces, tail_formula
from derive.derivation.recognising import law_of
from derive.model.aggregates import SampleMax, SampleMin
from derive.model.derivation import Span
from derive.model.symbols import X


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
