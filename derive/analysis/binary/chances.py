"""The working behind an error rate in numbers: a law with the values in it, and its integral, sum or normal scores."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.analysis.binary.given import CHANCES, GivenRule, Tail, chance_of, given_rule
from derive.analysis.binary.given_power import chance_of_extreme
from derive.analysis.binary.intervals import Interval
from derive.analysis.binary.means import is_on_the_mean, on_the_mean
from derive.analysis.binary.rates import with_values_in
from derive.analysis.binary.region import sizes_in
from derive.derivation.pieces import pieces
from derive.errors import DeriveError
from derive.evaluation.digits import precisely
from derive.evaluation.substitution import at_values
from derive.model.aggregates import Extreme, SampleMax
from derive.model.distributions import Distribution, Named, Table
from derive.model.families import BINOMIAL, HYPERGEOMETRIC, NORMAL
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.results import Estimate, Numbers
from derive.model.special import GammaP, GammaQ, MarcumP, MarcumQ, Probability, Q, Quantile, Special
from derive.model.symbols import X, parameter

_MOST_TERMS = 6
_FIGURES = 4


class Score(NamedTuple):
    """An end of a region, in standard deviations from the mean."""

    end: sp.Expr
    z: sp.Expr
    whole: bool
    """Whether z needed no rounding."""


@dataclass(frozen=True)
class Chance:
    quantity: sp.Expr
    """What the test looks at. A sum stands for the mean of its terms where `count` is more than 1."""
    count: int
    law: Distribution | None
    region: tuple[Interval, ...]
    """With long numbers rounded."""
    rounded: bool
    working: tuple[sp.Expr, ...] = ()
    """Each is equal to the chance, and is not worked out. A tuple holds terms to add."""
    scores: tuple[tuple[Score | None, Score | None], ...] = ()
    """For a normal law, the two ends of each interval."""
    averaged: int = 1
    """The number of samples, where the rule is on their mean but the law is that of their sum."""
    given: bool = False
    """Whether it is of the problem's given rule, whose quantity need not be the test's statistic."""

    @property
    def sizes(self) -> list[Interval] | None:
        """The region as one of the quantity's size, where that takes fewer intervals."""
        if self.law is None or self.law.discrete or not all(end.is_number for one in self.region for end in one[:2]):
            return None
        return sizes_in(self.region)


def chances(
    problem: ProblemRecord, values: Values, rule: sp.Basic, numbers: Numbers, own: bool = False, whole: bool = False
) -> dict[str, Chance]:
    """For each of these rates that the law of the rule's quantity is found to give. `own`: it is the given rule.

    `whole` keeps the ranges that cannot be reached at these values, since at others they may be.
    """
    found = {}
    with suppress(NoClosedForm, DeriveError), bounded():
        valued = with_values_in(stated := replace(problem, rule=rule), values)
        given = on_the_mean(given_rule(valued, Facts(), piecewise=True), stated, values)
        averaged = int(valued.samples or 1) if given.count == 1 and is_on_the_mean(stated) else 1
        for rate, (truth, holds) in CHANCES.items():
            region: Sequence[Interval] = given.region if holds else given.outside
            region = region if whole else _possible(region, given)
            if rate in numbers and region and _gives(chance_of(region, given.tails[truth]), numbers[rate], values):
                found[rate] = replace(
                    _worked(given, truth, region, valued, values, averaged), given=own, averaged=averaged
                )
    return found


def _possible(region: Sequence[Interval], given: GivenRule) -> Sequence[Interval]:
    """Without the intervals that no hypothesis can reach, such as x < 0 for a lifetime."""
    if len(region) < 2:
        return region
    return [one for one in region if any(chance_of((one,), tails) != 0 for tails in given.tails)]


def _gives(chance: sp.Expr, number: Estimate, values: Values) -> bool:
    found = float(precisely(chance, values))
    if number.exact in (0, 1):
        return bool(chance == number.exact)
    return 0 < number.value < 1 and abs(found - number.value) <= 1e-6 * min(found, 1 - found) + 10 * number.error


def _worked(
    given: GivenRule, truth: int, region: Sequence[Interval], problem: ProblemRecord, values: Values, count: int
) -> Chance:
    law = given.laws[truth].map(lambda part: at_values(part, values)) if given.laws else None
    if isinstance(law, Named) and law.family is NORMAL:
        return _normal(given.quantity, law, region, int(given.count))
    if law is not None and law.discrete:
        whole = whole_ends(region, law)
        return Chance(given.quantity, 1, _in_figures(law), whole, False, _summed(law, whole, problem.own.count))
    near = tuple(Interval(count * _short(lo / count), count * _short(hi / count), strict) for lo, hi, strict in region)
    if isinstance(given.quantity, Extreme):
        working = _of_extreme(given.quantity, given.tails[truth], near)
    elif (tails := chance_of(near, given.tails[truth])).has(Special) and not _is_elementary(tails):
        working = (tails,)  # These are read from a table.
    else:
        working = _integrated(near, law, given.quantity, tails)
    shown = tuple(_with_short_arguments(with_decimals(form)) for form in working)
    rounded = (near, shown) != (tuple(region), working)
    return Chance(given.quantity, int(given.count), law and _in_figures(law), near, rounded, shown)


def _integrated(region: Sequence[Interval], law: Any, quantity: sp.Expr, value: sp.Expr) -> tuple[sp.Expr, ...]:
    """The integral, as twice one half if the halves are alike, and what it comes to."""
    if (integral := integral_over(region, law, Facts(), quantity)) is None:
        return ()
    if integral.is_Add:
        left, right = sorted(integral.args, key=lambda one: one.limits[0][1])[:: len(integral.args) - 1]
        (x, lo, hi), pair = right.limits[0], len(integral.args) == 2
        mirrored = pair and left == sp.Integral(right.function.xreplace({x: -x}), (x, -hi, -lo))
        integral = sp.Mul(2, right, evaluate=False) if mirrored else sp.Tuple(*integral.args)
    calls = value.atoms(sp.exp, sp.atan)
    plain = calls and not value.has(Special) and all(call.args[0].is_Rational for call in calls)
    return (integral, value) if plain else (integral,)


def _with_short_arguments(form: sp.Expr) -> sp.Expr:
    calls = (call for call in form.atoms(sp.exp, sp.atan) if call.args[0].is_Rational and not form.has(sp.Integral))
    return form.xreplace({call: call.func(near) for call in calls if (near := _short(call.args[0])) != call.args[0]})


def _is_elementary(tails: sp.Expr) -> bool:
    """Whether they are those of a gamma law with so small a whole shape that it is integrated by parts."""
    return all(isinstance(one, GammaP | GammaQ) and one.args[0] in (1, 2, 3) for one in tails.atoms(Special))


def _short(number: sp.Expr, places: int | None = None) -> sp.Expr:
    """As it is if it is short, and otherwise to four figures or to these decimal places."""
    return number if number.is_infinite or number.is_Rational and number.q < 100 else _in_decimals(number, places)


def _in_decimals(number: sp.Expr, places: int | None = None) -> sp.Expr:
    if (number * 10**4).is_Integer:
        return number
    value = float(precisely(number, {}))
    places = 1 if places is None and 1000 <= abs(value) < 10**6 else places
    return sp.Rational(f"{value:.{_FIGURES}g}" if places is None else f"{value:.{max(places, 0)}f}")


def _in_figures(law: Distribution) -> Distribution:
    def rounded(part: sp.Expr) -> sp.Expr:
        plain = part.free_symbols or part.is_Rational or isinstance(part, sp.exp) or isinstance(1 - part, sp.exp)
        return part if plain else _short(part)

    return law.map(rounded)


def _normal(quantity: sp.Expr, law: Named, region: Sequence[Interval], count: int) -> Chance:
    """An end has the figures of the rule: four, or those that put it within a hundredth of the deviation."""
    mean, variance = law.arguments
    deviation = math.sqrt(precisely(variance, {}))
    places = 3 - math.floor(math.log10(deviation))

    def score(end: sp.Expr) -> Score | None:
        if end.is_infinite:
            return None
        z = (end - mean) / sp.sqrt(variance)
        whole = bool((z * 1000).is_Integer)
        size = math.floor(math.log10(abs(precisely(end, {})) or 1))
        kept = max(places - 1, min(_FIGURES - 1 - size, places + 2), int(size < 6))
        return Score(_short(end, kept), z if whole else _short(z.evalf(15), 3), whole)

    scores = tuple((score(lo), score(hi)) for lo, hi, _ in region)
    near = tuple(
        Interval(lo.end if lo else -sp.oo, hi.end if hi else sp.oo, one.strict)
        for (lo, hi), one in zip(scores, region, strict=True)
    )
    shown = Named(
        NORMAL, (_short(mean, places), variance if variance.is_Rational and variance.q < 10**4 else _short(variance))
    )
    return Chance(
        quantity, count, shown, near, near != tuple(region) or shown.arguments != (mean, variance), scores=scores
    )


def whole_ends(region: Sequence[Interval], law: Distribution) -> tuple[Interval, ...]:
    """With whole ends that count, where the law is on the integers."""
    if isinstance(law, Table) and not all(value.is_Integer for value, _ in law.entries):
        return tuple(region)
    found = (
        Interval(
            sp.floor(lo) + 1 if "lo" in strict else sp.ceiling(lo),
            sp.ceiling(hi) - 1 if "hi" in strict else sp.floor(hi),
        )
        for lo, hi, strict in region
    )
    if isinstance(law, Table):
        first, last = min(value for value, _ in law.entries), max(value for value, _ in law.entries)
    else:
        first, last = (parts := pieces(law, Facts()))[0].lo, parts[-1].hi - 1
    ends = ((one, max(one.lo, first), min(one.hi, last)) for one in found)
    return tuple(Interval(lo, hi) if lo == hi else one for one, lo, hi in ends if lo <= hi)


def _summed(law: Distribution, region: Sequence[Interval], j: sp.Symbol) -> tuple[sp.Expr, ...]:
    """Over the region, or over the rest of the outcomes if they are fewer."""
    if isinstance(law, Table):
        masses = [mass for value, mass in law.entries if mass and any(_has(one, value) for one in region)]
        return (sp.Tuple(*masses),) if 1 < len(masses) <= _MOST_TERMS else ()
    parts = pieces(law, Facts())
    if len(parts) != 1:
        return ()
    first, last, mass = parts[0].lo, parts[0].hi - 1, parts[0].density.xreplace({X: j})
    if isinstance(law, Named) and law.family is BINOMIAL:
        n, p = _in_figures(law).arguments  # type: ignore[attr-defined]
        powers = [(p, n)] if p == sp.S.Half else [(p, j), (1 - p, n - j)]
        mass = sp.Mul(
            sp.binomial(n, j, evaluate=False), *(sp.Pow(*one, evaluate=False) for one in powers), evaluate=False
        )
    elif isinstance(law, Named) and law.family is HYPERGEOMETRIC:
        mass = _one_mass(law, mass, j, j)
    inside = [(max(lo, first), min(hi, last)) for lo, hi, _ in region if lo <= last and hi >= first]
    edges = [first - 1, *(end for span in inside for end in span), last + 1]
    outside = [(lo + 1, hi - 1) for lo, hi in zip(edges[::2], edges[1::2], strict=True) if lo < hi - 1]
    shorter = min(inside, outside, key=lambda spans: sum(hi + 1 - lo for lo, hi in spans))
    if (
        len(inside) == 1 and inside[0][0] == first and inside[0][1] < last - 1
    ):  # A course sums a lower tail from its start.
        shorter = inside
    if last - first == 1:
        return ()
    sums = [sp.Sum(mass, (j, lo, hi)) if lo < hi else _one_mass(law, mass, j, lo) for lo, hi in shorter]
    return (
        sp.Add(*sums, evaluate=False)
        if shorter is inside
        else sp.Add(1, *(sp.Mul(-1, one, evaluate=False) for one in sums), evaluate=False),
    )


def as_summed(power: sp.Expr | None, chance: Chance, problem: ProblemRecord) -> sp.Expr | None:
    """A binomial power function as the sums over its region, if they are found to give the same."""
    law = chance.law
    if power is None or not power.has(sp.Sum, Special) or not (isinstance(law, Named) and law.family is BINOMIAL):
        return power
    with suppress(NoClosedForm, DeriveError), bounded():
        for sums in _summed(law, chance.region, problem.own.count) if law.arguments[0].is_Integer else ():
            scopes = [dict.fromkeys(names_in(power, sums), sp.Rational(top, 7)) for top in (2, 5)]
            if all(math.isclose(precisely(power, at), precisely(sums, at), rel_tol=1e-9) for at in scopes):
                return sums
    return power


def _one_mass(law: Distribution, mass: sp.Expr, j: sp.Symbol, at: sp.Expr) -> sp.Expr:
    if isinstance(law, Named) and law.family is HYPERGEOMETRIC:
        total, good, draws = law.arguments
        ways = [sp.binomial(*one, evaluate=False) for one in ((good, at), (total - good, draws - at), (total, draws))]
        return sp.Mul(*ways[:2], sp.Pow(ways[2], -1, evaluate=False), evaluate=False)
    if not (isinstance(law, Named) and law.family is BINOMIAL):
        return mass.xreplace({j: at})
    n, p = law.arguments
    powers = [sp.Pow(base, power, evaluate=False) for base, power in ((p, at), (1 - p, n - at)) if power]
    return sp.Mul(*[sp.binomial(n, at, evaluate=False)] * (len(powers) - 1), *powers, evaluate=False)


def _has(interval: Interval, value: sp.Expr) -> bool:
    lo, hi, strict = interval
    return bool(lo < value < hi or value == lo and "lo" not in strict or value == hi and "hi" not in strict)


def moments(law: Distribution, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    """The mean and the standard deviation of a normal law."""
    if not (isinstance(law, Named) and law.family is NORMAL):
        return None
    return law.arguments[0], facts.tidy(sp.sqrt(law.arguments[1]))


def integral_over(region: Sequence[Interval], law: Any, facts: Facts, quantity: sp.Expr) -> sp.Expr | None:
    """The integral of a density, if it has few enough stretches to be written down."""
    x, terms = X if quantity == X else parameter("u"), []
    with suppress(NoClosedForm):
        for (lo, hi, _), part in product(region, pieces(law, facts)):
            ends = facts.ordered([lo, part.lo])[-1], facts.ordered([hi, part.hi])[0]
            terms += [sp.Integral(part.density.xreplace({X: x}), (x, *ends))] * (facts.compare(*ends) < 0)
        return sp.Add(*terms, evaluate=False) if 0 < len(terms) <= 3 else None
    return None


def with_decimals(chance: sp.Expr) -> sp.Expr:
    """With the point at which each tail is looked up rounded. A gamma tail is looked up at twice its point."""

    def rounded(tail: Any) -> sp.Expr:
        *shape, point = tail.args
        if isinstance(tail, MarcumP | MarcumQ) and shape[0] != 1:  # A chi-square table has the squares.
            return tail.func(shape[0], *(sp.sqrt(_in_decimals(one**2)) for one in tail.args[1:]), evaluate=False)
        twice = 2 if isinstance(tail, GammaP | GammaQ) else 1
        near = _in_decimals(point, 3) if isinstance(tail, Q) else _in_decimals(twice * point) / twice
        return tail.func(*(one if one.is_Rational else _short(one) for one in shape), near, evaluate=False)

    changes = {tail: rounded(tail) for tail in chance.atoms(Probability) if tail.is_number}
    return chance.xreplace({tail: near for tail, near in changes.items() if near != tail})


def _of_extreme(extreme: Extreme, tail: Tail, region: Sequence[Interval]) -> tuple[sp.Expr, ...]:
    """The chance for one sample, to the power of their number."""
    count, inward = extreme.args[2], -1 if isinstance(extreme, SampleMax) else 1
    # A sample may lie on an outer end that belongs to the region, or on an inner end that does not.
    outer = "hi" if inward < 0 else "lo"
    ends = ((side, end, one.strict) for one in region for side, end in zip(("lo", "hi"), one[:2], strict=True))
    closed = {end: (side == outer) != (side in strict) for side, end, strict in ends}

    def every(end: sp.Expr) -> sp.Expr:
        whole = sp.Integer(bool(inward * end < 0)) if end.is_infinite else tail(inward, end, closed[end])
        if whole in (0, 1):
            return whole
        one = sp.root(whole, count)
        if not isinstance(one, sp.exp) and _short(one) != one:
            one = sp.Float(precisely(one, {}), 15)
        return sp.Pow(one, count, evaluate=False)

    if any(one.lo == one.hi for one in region):
        return ()
    return () if (form := chance_of_extreme(extreme, region, every)).is_Integer else (form,)


def table_points(formula: sp.Expr, values: Values) -> tuple[sp.Expr, list[tuple[sp.Expr, sp.Symbol, sp.Expr]]]:
    """The formula with a symbol for each point that is read from a table; and the points, symbols and their sizes."""
    found, changes = [], {}
    for place, point in enumerate(sp.ordered(formula.atoms(Quantile))):
        with suppress(NoClosedForm, DeriveError):
            # Tables hold the chi-square law, and not the gamma law.
            scale = 2 if type(point).__name__.startswith("Gamma") else 1
            if (valued := at_values(point, values)).is_number and isinstance(valued, Quantile):
                size, symbol = (
                    _short(scale * valued, 3 if scale == 2 and abs(precisely(valued, {})) > 5 else None),
                    sp.Symbol(f"point {place}", positive=True),
                )
                changes[point] = sp.sign(size) * symbol / scale
                found.append((scale * valued, symbol, size))
    tabled = formula.xreplace(changes)
    squares = (one for one in tabled.atoms(sp.Pow) if one.exp == 2 and one.base.is_Add and one.base.is_negative)
    return tabled.xreplace({one: (-one.base) ** 2 for one in squares}), found
