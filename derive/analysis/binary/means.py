"""A given rule that is stated on the sample mean, whose working would otherwise be on the sum."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import compact
from derive.analysis.binary.given import GivenRule
from derive.analysis.binary.intervals import Interval
from derive.model.distributions import Named
from derive.model.families import GAMMA, NORMAL
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.symbols import DATA

_POWERS = {NORMAL: (-1, -2), GAMMA: (0, 1)}
"""The powers of n that turn the arguments of a sum's law into those of the mean's."""


def is_mean(expr: sp.Expr, problem: ProblemRecord) -> bool:
    total = expr * (problem.samples or 0)
    return isinstance(total, sp.Sum) and total.function == DATA[total.variables[0]]


def is_on_the_mean(problem: ProblemRecord) -> bool:
    """Whether the one sum in the rule stands there as the mean of the samples."""
    totals, n = problem.rule.atoms(sp.Sum), problem.samples
    if len(totals) != 1 or n is None or not is_mean((total := totals.pop()) / n, problem):
        return False
    return bool(problem.rule.has(total / n, sp.Abs(total) / n))


def on_the_mean(rule: GivenRule, problem: ProblemRecord, values: Values | None = None) -> GivenRule:
    """With the laws and the region of the mean, if it is normal or gamma. `values` are those in its working."""
    scaled = [law for law in rule.laws if isinstance(law, Named) and law.family in _POWERS]
    if len(scaled) != 2 or not isinstance(rule.quantity, sp.Sum) or not is_on_the_mean(problem):
        return rule
    n = put_values(problem.samples, values or {})

    def divided(region: Sequence[Interval]) -> tuple[Interval, ...]:
        ends = ([end if end.is_infinite else compact(end / n) for end in one[:2]] for one in region)
        return tuple(Interval(lo, hi, one.strict) for (lo, hi), one in zip(ends, region, strict=True))

    laws = tuple(
        Named(law.family, tuple(one * n**power for one, power in zip(law.arguments, _POWERS[law.family], strict=True)))
        for law in scaled
    )
    tails = [lambda side, at, closed, tail=tail: tail(side, at * n, closed) for tail in rule.tails]
    return replace(rule, laws=laws, region=divided(rule.region), outside=divided(rule.outside), tails=tails, count=n)
