"""Reduce the data to scalar statistics that lose nothing about the class."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, compact, factored, vanishes
from derive.algebra.forms import common_factor
from derive.derivation.gaussians import inverse_of, plain
from derive.derivation.laws import simplified, total
from derive.derivation.pieces import Piece, pieces
from derive.derivation.several import as_gaussian, components_of, observation_term
from derive.derivation.sums import require_positive, worked_out
from derive.derivation.terms import Term, over_samples
from derive.derivation.work import Work
from derive.model.aggregates import FiniteSum, SampleMax, SampleMin
from derive.model.complex_parts import conjugate, inner, is_complex, parts, squared_size
from derive.model.distributions import Affine, ComplexNormal, Density, Distribution, GaussianVector, Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

_ENERGY = sp.Symbol("pulse energy", real=True)
_LARGEST_ROTATED = 8
_HIGHEST_EXACT_POWER = 100


@dataclass(frozen=True)
class Statistic:
    formula: sp.Expr
    """In the data."""
    laws: tuple[Distribution, ...]
    levels: tuple[int, ...]
    """For each class, which of the laws the statistic then has."""


def is_scalar(problem: ProblemRecord) -> bool:
    law = problem.hypotheses[0]
    return problem.samples is None and law.dimension is None and not law.complex


def statistics(problem: ProblemRecord, facts: Facts) -> tuple[Statistic, ...]:
    """One sufficient statistic, or independent ones on whose levels the classes form a full grid."""
    laws = tuple(simplified(law, facts) for law in problem.hypotheses)
    if is_scalar(problem):
        return (Statistic(X, laws, tuple(range(len(laws)))),)
    for rule in (_shared, _extreme, grid):
        try:
            return rule(laws, problem, facts)
        except OpenSign:
            raise
        except NoClosedForm:
            continue
    raise NoClosedForm("a sufficient statistic")


def _shared(laws: Sequence[Distribution], problem: ProblemRecord, facts: Facts) -> tuple[Statistic, ...]:
    """Every ratio to the first class is linear in the same statistic."""
    work = Work(problem, facts)
    first: Term | None = None
    found: dict[Distribution, Distribution] = {}
    for law in dict.fromkeys(law for law in laws if law != laws[0]):
        term = observation_term((laws[0], law), work)
        term = term if problem.samples is None else over_samples(term, problem.samples, work)
        first = first or term
        ratio = factored(_summand(first.statistic) / _summand(term.statistic)) if term.laws else X
        if ratio.has(X, DATA, COMPLEX_X, COMPLEX_DATA, problem.own.index):
            raise NoClosedForm("a shared statistic")
        found[laws[0]], found[law] = first.laws[0], simplified(Affine(term.laws[1], ratio, sp.S.Zero), facts)
    if first is None:
        raise NoClosedForm("a statistic for classes that are all alike")
    reduced = tuple(found[law].map(lambda part: compact(worked_out(part, problem, facts))) for law in laws)
    for law in reduced:
        if isinstance(law, Named) and law.family is NORMAL:
            require_positive(law.arguments[1], facts)
    return (Statistic(first.statistic, reduced, tuple(range(len(laws)))),)


def _summand(statistic: sp.Expr) -> sp.Expr:
    return statistic.function if isinstance(statistic, FiniteSum) else statistic


def _extreme(laws: Sequence[Distribution], problem: ProblemRecord, facts: Facts) -> tuple[Statistic, ...]:
    """The densities have one shape, cut off at different points, so only the sample nearest the cut matters."""
    count, index = problem.samples, problem.own.index
    if count is None or any(expr.has(index) for law in laws for expr in law.expressions()):
        raise NoClosedForm("an extreme sample")
    power = sp.Float(count, 30) if count.is_Integer and count > _HIGHEST_EXACT_POWER else count
    whole = _of_one_shape(laws, facts)
    for kind, side, ends in ((SampleMax, -1, {part.lo for part in whole}), (SampleMin, 1, {part.hi for part in whole})):
        if len(ends) == 1:
            densities = (power * part.density * part.tail(side) ** (power - 1) for part in whole)
            reduced = tuple(Density(f, part.lo, part.hi) for f, part in zip(densities, whole, strict=True))
            return (Statistic(kind(DATA[index], index, count), reduced, tuple(range(len(laws)))),)
    raise NoClosedForm("an extreme sample")


def _of_one_shape(laws: Sequence[Distribution], facts: Facts) -> list[Piece]:
    """The one piece of each law, if the densities are multiples of each other where they overlap."""
    if not (laws[0].dimension or laws[0].complex or laws[0].discrete):
        whole = [found[0] for law in laws if len(found := pieces(law, facts)) == 1]
        ratios = (facts.within(X, part.lo, part.hi).tidy(part.density / whole[0].density) for part in whole)
        if len(whole) == len(laws) and all(factored(ratio.diff(X)) == 0 for ratio in ratios):
            return whole
    raise NoClosedForm("densities of one shape")


Axes = list[tuple[sp.Expr, tuple[Distribution, ...]]]
"""Independent coordinates: each one's formula, and its law under each class."""


def grid(laws: Sequence[Distribution], problem: ProblemRecord, facts: Facts) -> tuple[Statistic, ...]:
    """Independent statistics, with one class at each combination of their levels."""
    if len(circular := [law for law in laws if isinstance(law, ComplexNormal)]) == len(laws):
        return _constellation(circular, problem, facts)
    if laws[0].dimension is None or laws[0].discrete:
        raise NoClosedForm("a grid of classes")
    sample = () if problem.samples is None else (problem.own.index,)
    data = [DATA[(*sample, place)] for place in range(laws[0].dimension)]
    with suppress(NoClosedForm):
        columns = zip(*map(components_of, laws), strict=True)
        return _on_axes(list(zip(data, map(tuple, columns), strict=True)), problem, facts)
    return _on_axes(_rotated([as_gaussian(law) for law in laws], data, facts), problem, facts)


def _constellation(laws: Sequence[ComplexNormal], problem: ProblemRecord, facts: Facts) -> tuple[Statistic, ...]:
    """Each mean is a point times one pulse. The filter matched to the pulse gives a Gaussian point of the plane."""
    index, count, variance = problem.own.index, problem.samples, laws[0].variance
    points, pulses = zip(*(_point_and_pulse(law.mean, index) for law in laws), strict=True)
    pulse, *others = {pulse for point, pulse in zip(points, pulses, strict=True) if point != 0} or {sp.S.One}
    if others or variance.has(index) or any(law.variance != variance for law in laws):
        raise NoClosedForm("a grid of classes")
    x, energy = COMPLEX_X if count is None else COMPLEX_DATA[index], squared_size(pulse)
    if count is not None:
        energy = worked_out(total(energy, index, count, facts), problem, facts)
    require_positive(energy, facts)
    noise = ((_ENERGY * variance / 2, sp.S.Zero), (sp.S.Zero, _ENERGY * variance / 2))
    planar = [GaussianVector(tuple(compact(_ENERGY * part) for part in parts(point)), noise) for point in points]
    found = []
    for axis in grid(planar, replace(problem, samples=None), facts.given(_ENERGY > 0)):
        direction = axis.formula.xreplace({DATA[0]: sp.S.One, DATA[1]: sp.I})
        term = sp.im(conjugate(pulse) * x, evaluate=False) if direction == sp.I else inner(direction * pulse, x)
        formula = term if count is None else FiniteSum(term, (index, 0, count - 1))
        found.append(Statistic(formula, tuple(law.replaced({_ENERGY: energy}) for law in axis.laws), axis.levels))
    return tuple(found)


def _point_and_pulse(mean: sp.Expr, index: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The mean as a constant, times what varies from sample to sample or is a complex parameter."""
    moving = [index, *(symbol for symbol in mean.free_symbols if is_complex(symbol))]
    point = pulse = sp.S.One
    for factor in sp.Mul.make_args(sp.factor_terms(mean)):
        if isinstance(factor, sp.exp):
            fixed, rest = sp.expand_mul(factor.exp).as_independent(*moving, as_Add=True)
            point, pulse = point * sp.exp(fixed), pulse * sp.exp(rest)
        else:
            point, pulse = (point, pulse * factor) if factor.has(*moving) else (point * factor, pulse)
    return point, pulse


def _on_axes(axes: Axes, problem: ProblemRecord, facts: Facts) -> tuple[Statistic, ...]:
    found = []
    for formula, column in axes:
        if len(distinct := tuple(dict.fromkeys(column))) > 1:
            found.append(Statistic(formula, distinct, tuple(map(distinct.index, column))))
    cells = set(zip(*(statistic.levels for statistic in found), strict=True))
    if not len(cells) == len(problem.hypotheses) == prod(len(statistic.laws) for statistic in found):
        raise NoClosedForm("a grid of classes")
    return tuple(found if problem.samples is None else (_over_samples(axis, problem, facts) for axis in found))


def _over_samples(axis: Statistic, problem: ProblemRecord, facts: Facts) -> Statistic:
    (summed,) = _shared(axis.laws, replace(problem, hypotheses=axis.laws), facts)
    return Statistic(summed.formula.xreplace({DATA[problem.own.index]: axis.formula}), summed.laws, axis.levels)


def _rotated(laws: Sequence[GaussianVector | None], data: Sequence[sp.Expr], facts: Facts) -> Axes:
    """Independent projections along the steps from the first mean to its nearest neighbours (Gram and Schmidt)."""
    vectors = [law for law in laws if law is not None]
    if len(vectors) < len(laws) or len({law.covariance for law in vectors}) > 1 or len(data) > _LARGEST_ROTATED:
        raise NoClosedForm("a grid of classes")
    precision, means = inverse_of(sp.Matrix(vectors[0].covariance))[0], [sp.Matrix(law.mean) for law in vectors]
    steps = [mean - means[0] for mean in means[1:]]
    # Any admissible values will do to put the steps in order: whether they make a grid is then tested exactly.
    trial = next(iter(facts.witnesses(precision.free_symbols.union(*(step.free_symbols for step in steps)), 1)), {})
    lengths = [step.dot(precision * step).xreplace(trial) for step in steps]
    if not all(length.is_number for length in lengths):
        raise NoClosedForm("a grid of classes")
    axes: Axes = []
    basis: list[sp.Matrix] = []
    for _, step in sorted(zip(map(float, lengths), steps, strict=True), key=lambda pair: pair[0]):
        for earlier in basis:
            share = earlier.dot(precision * step) / earlier.dot(precision * earlier)
            step = (step - share * earlier).applyfunc(plain)
        if all(map(vanishes, step)):
            continue
        if 2 ** (len(basis) + 1) > len(laws):
            raise NoClosedForm("a grid of classes")
        basis.append(step)
        direction = (precision * step).applyfunc(plain)
        direction = (direction / common_factor([entry for entry in direction if entry != 0])).applyfunc(compact)
        variance = plain(direction.dot(sp.Matrix(vectors[0].covariance) * direction))
        column = tuple(Named(NORMAL, (plain(direction.dot(mean)), variance)) for mean in means)
        axes.append((direction.dot(sp.Matrix(data)), column))
    return axes
