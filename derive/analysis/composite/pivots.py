"""Structures in which the likelihood of the tested quantity depends on the data through one statistic of known law."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, invert, limit_at, vanishes
from derive.analysis.composite.spaces import FOCUS
from derive.model.derivation import Span
from derive.model.distributions import Affine, Distribution, Named
from derive.model.families import FAMILIES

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


def named_law(family: str, *arguments: sp.Expr) -> Named:
    return Named(FAMILIES[family], arguments)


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
