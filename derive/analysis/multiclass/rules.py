"""A criterion's rule in closed form: its regions and its confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from math import gcd, prod
from typing import NamedTuple

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, compact, neat, vanishes
from derive.algebra.forms import masked
from derive.analysis.multiclass.gains import gains
from derive.analysis.multiclass.reduction import Statistic, is_scalar
from derive.analysis.multiclass.sweep import Change, sweep
from derive.derivation.laws import MOST_POINTS, as_table, simplified
from derive.derivation.pieces import Piece, aligned, pieces
from derive.model.costs import Costs, weights_of, zero_one
from derive.model.distributions import Distribution, Independent, Named
from derive.model.problem import ProblemRecord
from derive.model.special import BetaI, Probability, Q
from derive.model.symbols import X

Matrix = tuple[tuple[sp.Expr, ...], ...]
ZERO = sp.S.Zero
_HIGHEST_POWER = 200


class Region(NamedTuple):
    """An interval of a statistic. For a count, it includes both ends."""

    lo: sp.Expr
    hi: sp.Expr
    action: int


class Boundary(NamedTuple):
    point: sp.Expr
    left: int
    right: int
    crossing: bool
    """Whether two risks are equal there. Otherwise some density starts, ends or breaks there."""


@dataclass(frozen=True)
class Partition:
    """The regions on one statistic. On a grid, its actions and classes are the statistic's levels."""

    statistic: Statistic
    boundaries: tuple[Boundary, ...]
    regions: tuple[Region, ...]
    confusion: Matrix


class Outcome(NamedTuple):
    """A row of a finite problem's table."""

    point: tuple[sp.Expr, ...]
    masses: tuple[sp.Expr, ...]
    best: tuple[int, ...]
    """The actions that tie for the least risk. The first is taken."""


@dataclass(frozen=True)
class Rule:
    confusion: Matrix
    """`confusion[i][j]` is the chance of deciding i when j is true."""
    partitions: tuple[Partition, ...] = ()
    outcomes: tuple[Outcome, ...] = ()


def closed_rule(problem: ProblemRecord, criterion: str, facts: Facts, statistics: Sequence[Statistic]) -> Rule:
    """The rule on these statistics, if any, or as a table of outcomes.

    Raises NoClosedForm, or OpenSign where the regions depend on a sign that the facts leave open.
    """
    weights = weights_of(problem, criterion)
    if any(_is_measured(law) for statistic in statistics for law in statistic.laws):
        raise NoClosedForm("exact forms of measured numbers")
    laws = [simplified(law, facts) for law in problem.hypotheses]
    one_family = len({law.family if isinstance(law, Named) else place for place, law in enumerate(laws)}) == 1
    table = outcome_masses(laws, problem)
    if statistics and (one_family or not table or not is_scalar(problem)):
        try:
            if len(statistics) > 1 or statistics[0].levels != tuple(range(len(laws))):
                return _on_grid(statistics, weights, facts)
            partition = _partition(statistics[0], weights, facts)
            return Rule(partition.confusion, (partition,))
        except NoClosedForm as failure:
            if isinstance(failure, OpenSign) or not table:
                raise
    if not table:
        raise NoClosedForm("the regions")
    return _by_outcomes(table, weights, facts)


def _is_measured(law: Distribution) -> bool:
    """Whether it holds a number of more than about eight digits, zeros aside."""
    sizes = (abs(number.p) * number.q for expr in law.expressions() for number in expr.atoms(sp.Rational))
    return any(size // gcd(size, 10 ** min(size.bit_length(), 400)) > 10**8 for size in sizes)


def class_errors(confusion: Matrix) -> list[sp.Expr]:
    """The chance of a wrong decision under each class, multiplied out so that a small one keeps its digits."""
    return [_multiplied_out(1 - confusion[j][j]) for j in range(len(confusion[0]))]


def _multiplied_out(chance: sp.Expr) -> sp.Expr:
    rational, parts = masked(chance)
    return sp.expand(rational).xreplace(parts) if chance.has(Probability, sp.exp, sp.atan) else compact(chance)


def mean_cost(confusion: Matrix, priors: Sequence[sp.Expr], costs: Matrix) -> sp.Expr:
    """The sum of cost times prior times chance, with equal tails gathered."""
    if costs == zero_one(len(priors)):
        pairs = list(zip(priors, class_errors(confusion), strict=True))
    else:
        cells = ((i, j) for i in range(len(costs)) for j in range(len(priors)))
        pairs = [(costs[i][j] * priors[j], _multiplied_out(confusion[i][j])) for i, j in cells]
    terms: dict[sp.Expr, sp.Expr] = {}
    for weight, chance in pairs:
        for number, rest in (term.as_coeff_Mul() for term in sp.Add.make_args(chance)):
            terms[rest] = terms.get(rest, ZERO) + number * weight
    return sp.Add(*(compact(weight) * term for term, weight in terms.items()))


def _partition(statistic: Statistic, weights: Costs, facts: Facts) -> Partition:
    lattice = statistic.laws[0].discrete
    rows = aligned([pieces(law, facts) for law in statistic.laws], facts)
    changes = sweep(rows, weights, facts, lattice)
    points = [neat(change.point, facts) for change in changes]
    boundaries = tuple(
        Boundary(point, before.action, change.action, change.crossing)
        for point, (before, change) in zip(points[1:], pairwise(changes), strict=True)
    )
    starts = [points[0], *(_first_count(boundary) if lattice else boundary.point for boundary in boundaries)]
    spans = zip(starts, [*starts[1:], rows[-1][0].hi], changes, strict=True)
    kept = [(lo, hi, change) for lo, hi, change in spans if lo != hi]
    regions = tuple(Region(lo, hi - int(lattice), change.action) for lo, hi, change in kept)
    # A point's logarithms are still of primes here. SymPy can take minutes over a fractional power of a long fraction.
    cuts = [(lo if lattice else change.point, change) for lo, _, change in kept]
    confusion = tuple(zip(*(_column(j, cuts, len(weights), facts) for j in range(len(rows[0]))), strict=True))
    return Partition(statistic, boundaries, regions, confusion)


def _first_count(boundary: Boundary) -> sp.Expr:
    """The first count to the right of a boundary. A count on it goes to the action that is listed first."""
    if not boundary.crossing:
        return boundary.point
    point = boundary.point
    if point.is_number:  # SymPy cannot round a whole number that is disguised by logarithms.
        point = sp.Rational(round(point.evalf(60) * 10**30), 10**30)
    return sp.ceiling(point) if boundary.right < boundary.left else sp.floor(point) + 1


def _column(j: int, cuts: Sequence[tuple[sp.Expr, Change]], actions: int, facts: Facts) -> list[sp.Expr]:
    """The chance of each action under class j.

    Regions are measured by the tail on their own side of the class's region, so that small chances keep their digits.
    """
    chosen = [change.action for _, change in cuts]
    home = chosen.index(j) if j in chosen else _middle(j, cuts, facts)
    below = [ZERO, *(_tail(change.row[j], -1, point, change, facts) for point, change in cuts[1 : home + 1])]
    above = [*(_tail(change.row[j], 1, point, change, facts) for point, change in cuts[home + 1 :]), ZERO]
    chances = [*(b - a for a, b in pairwise(below)), 1 - below[-1] - above[0], *(a - b for a, b in pairwise(above))]
    return [sp.Add(*(c for c, action in zip(chances, chosen, strict=True) if action == i)) for i in range(actions)]


def _middle(j: int, cuts: Sequence[tuple[sp.Expr, Change]], facts: Facts) -> int:
    """For a class that is never chosen, the last region known to start below its median."""
    lower = (_tail(change.row[j], -1, point, change, facts) for point, change in cuts[1:])
    return sum(facts.sign(tail - sp.S.Half) == -1 for tail in lower)


def _tail(piece: Piece, side: int, point: sp.Expr, change: Change, facts: Facts) -> sp.Expr:
    powered = any(power.exp.has(X) for power in piece.tail(side).atoms(sp.Pow))
    if powered and point.is_Integer and abs(point) > _HIGHEST_POWER:
        point = sp.Float(point, 30)  # The exact power would have more digits than anyone reads.
    tail = facts.tidy(piece.tail(side).xreplace({X: point})) if change.crossing else piece.tail_at(side, point, facts)
    return neat(tail, facts).replace(lambda part: isinstance(part, Probability), lambda part: _plainer(part, facts))


def _plainer(tail: Probability, facts: Facts) -> sp.Expr:
    """Q of a positive argument, and a short binomial tail as a fraction."""
    if isinstance(tail, Q) and facts.sign(tail.args[0]) == -1:
        return 1 - Q(neat(-tail.args[0], facts))
    if isinstance(tail, BetaI) and all(part.is_Rational for part in tail.args):
        a, b, z = tail.args
        if a.is_Integer and b.is_Integer and (n := a + b - 1) <= 20:
            return sp.Add(*(sp.binomial(n, k) * z**k * (1 - z) ** (n - k) for k in range(a, n + 1)))
    return tail


def _on_grid(found: Sequence[Statistic], weights: Costs, facts: Facts) -> Rule:
    """If the gains factor over the axes as the likelihoods do, each axis is decided on its own."""
    whole = gains(weights)
    if whole is None or any(facts.sign(gain) != 1 for gain in whole):
        raise NoClosedForm("regions for these costs")
    shares = [
        [
            sp.Add(*(gain for gain, at in zip(whole, axis.levels, strict=True) if at == level))
            for level in range(len(axis.laws))
        ]
        for axis in found
    ]
    cells = list(zip(*(axis.levels for axis in found), strict=True))
    products = [prod(share[level] for share, level in zip(shares, cell, strict=True)) for cell in cells]
    if not all(vanishes(gain * products[0] - whole[0] * part) for gain, part in zip(whole, products, strict=True)):
        raise NoClosedForm("regions for these priors")
    partitions = tuple(
        _partition(
            axis, tuple(tuple(compact(g) * int(i != j) for j, g in enumerate(share)) for i in range(len(share))), facts
        )
        for axis, share in zip(found, shares, strict=True)
    )
    parts = [partition.confusion for partition in partitions]
    times = cache(prod)  # Evenly spaced levels repeat a few products many times.
    confusion = tuple(
        tuple(times(tuple(part[i][j] for part, i, j in zip(parts, decided, true, strict=True))) for true in cells)
        for decided in cells
    )
    return Rule(confusion, partitions)


OutcomeMasses = dict[tuple[sp.Expr, ...], tuple[sp.Expr, ...]]


def outcome_masses(laws: Sequence[Distribution], problem: ProblemRecord) -> OutcomeMasses:
    """Each possible observation with its mass under each class, if there are few."""
    count, index = problem.samples, problem.own.index
    if not laws[0].discrete or (count is not None and not (count.is_Integer and 2**count <= MOST_POINTS)):
        return {}
    entries = []
    for law in laws:
        parts = law.parts if isinstance(law, Independent) else (law,)
        samples = (part.replaced({index: sp.Integer(k)}) for k in range(count or 1) for part in parts)
        tables = [dict(table.entries) if (table := as_table(sample)) else {} for sample in samples]
        if not 0 < prod(map(len, tables)) <= MOST_POINTS:
            return {}
        entries.append(
            {
                point: prod(table[value] for table, value in zip(tables, point, strict=True))
                for point in product(*tables)
            }
        )
    points = sorted({point for masses in entries for point in masses})
    return {point: tuple(masses.get(point, ZERO) for masses in entries) for point in points}


def _by_outcomes(table: OutcomeMasses, weights: Costs, facts: Facts) -> Rule:
    outcomes = []
    for point, masses in table.items():
        risks = [sp.Add(*(weight * mass for weight, mass in zip(row, masses, strict=True))) for row in weights]
        outcomes.append(Outcome(point, masses, least(risks, facts)))
    confusion = tuple(
        tuple(compact(sp.Add(*(row.masses[j] for row in outcomes if row.best[0] == i))) for j in range(len(weights[0])))
        for i in range(len(weights))
    )
    return Rule(confusion, outcomes=tuple(outcomes))


def least(risks: Sequence[sp.Expr], facts: Facts) -> tuple[int, ...]:
    """The places of the least. Only the comparisons that matter can raise OpenSign."""
    places = range(len(risks))
    left = [a for a in places if not any(facts.sign(risks[a] - risks[b]) == 1 for b in places if b != a)]
    best = [left[0]]
    for place in left[1:]:
        sign = facts.compare(risks[place], risks[best[0]])
        best = [place] if sign < 0 else [*best, place] if sign == 0 else best
    return tuple(best)
