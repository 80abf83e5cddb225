"""Sufficient statistics of data with random parameters. Given the parameters, each has a law of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, compact, log_of, terms_in, vanishes
from derive.derivation.averaging import apart, holds, is_of, is_phase, within_ranges
from derive.derivation.gaussians import inverse_of
from derive.derivation.laws import total
from derive.derivation.pieces import pieces
from derive.derivation.recognising import law_of, squared_normals
from derive.derivation.sums import worked_out
from derive.derivation.terms import over_samples, scalar_term
from derive.derivation.work import Work
from derive.model.aggregates import FiniteSum, SampleMax, SampleMin
from derive.model.complex_parts import conjugate, is_complex, squared_size
from derive.model.distributions import ComplexNormal, Density, Distribution, Draw, GaussianVector, Independent, Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X, parameter

ZERO, ONE = sp.S.Zero, sp.S.One
_MOST_WAVES = 4
_LONGEST_WRITTEN_OUT = 64


@dataclass(frozen=True)
class Sufficient:
    statistic: tuple[sp.Expr, ...]
    """Its components. Two real ones with a complex law are its real and imaginary parts."""
    laws: tuple[Distribution, ...]
    reason: str
    sums: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)
    """The sums over a known signal, by the names that the laws call them."""
    positive: tuple[sp.Expr, ...] = ()
    """What must be positive for the laws to exist, or for an amplitude, not 0."""
    turned: tuple[sp.Expr, sp.Expr] | None = None
    """Where a phase turns a known mean against noise alone: that mean's squared size, and the noise's variance."""
    means: tuple[sp.Expr, ...] = ()
    """Where two waveforms are orthogonal: the mean of a sample under each hypothesis, in terms of them."""
    products: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    """The sums that show them to be so, each with its value."""


def of_complex(laws: Sequence[Distribution], draws: Sequence[Sequence[Draw]], facts: Facts) -> Sufficient | None:
    """Of one complex normal number: its squared size if no phase is favoured, or its real part for real means."""
    circular = [law for law in laws if isinstance(law, ComplexNormal)]
    if len(circular) < 2:
        return None
    symbols = [draw.symbol for own in draws for draw in own]
    powers = [_power_at_any_phase(law, own) for law, own in zip(circular, draws, strict=True)]
    if None not in powers:
        found = (
            squared_normals(2 * ONE, power, law.variance / 2, facts)
            for power, law in zip(powers, circular, strict=True)
        )
        sizes = (factor.as_base_exp()[0] for power in powers for factor in sp.Mul.make_args(power))
        known = tuple(size for size in sizes if size.is_Symbol and size not in symbols)
        steady = powers[0] == 0 and circular[0].variance == circular[1].variance
        turned = (powers[1], circular[0].variance)
        steady = steady and not sp.Tuple(*turned).has(*symbols)
        statistic = (sp.Abs(COMPLEX_X) ** 2,)
        return Sufficient(statistic, tuple(found), "phase", positive=known, turned=turned if steady else None)
    variance = circular[0].variance
    if (
        any(is_complex(law.mean) or law.variance != variance for law in circular)
        or not symbols
        or variance.has(*symbols)
    ):
        return None
    return Sufficient((sp.re(COMPLEX_X),), tuple(Named(NORMAL, (law.mean, variance / 2)) for law in circular), "real")


def of_direction(laws: Sequence[Distribution], draws: Sequence[Sequence[Draw]], facts: Facts) -> Sufficient | None:
    """Of a normal vector whose random mean keeps to one line: its whitened correlation with that direction."""
    vectors = [law for law in laws if isinstance(law, GaussianVector)]
    symbols = [draw.symbol for own in draws for draw in own]
    if len(vectors) < 2 or not symbols or vectors[0].covariance != vectors[1].covariance:
        return None
    # As a polynomial, with a power for each component, a vector is one more waveform.
    mark, places = sp.Dummy(), range(len(vectors[0].mean))
    means = [sp.expand(sum(law.mean[place] * mark ** (place + 1) for place in places)) for law in vectors]
    shared, gains = _waveforms(means, symbols, mark)
    if len(gains) != 1:
        return None
    start, line = (sp.Matrix([sp.expand(wave).coeff(mark, place + 1) for place in places]) for wave in (shared, *gains))
    weights = inverse_of(sp.Matrix(vectors[0].covariance))[0] * line
    if facts.sign(energy := compact(weights.dot(line))) != 1:
        return None
    statistic = weights.dot(sp.Matrix([DATA[place] for place in places]) - start)
    return Sufficient((statistic,), _projected(gains, sp.Matrix([energy]), ONE, False), "correlation")


def of_quadratures(laws: Sequence[Distribution], draws: Sequence[Sequence[Draw]], facts: Facts) -> Sufficient | None:
    """Of a white normal vector whose mean a uniform phase turns within one pair of components: each pair's energy."""
    vectors = [law for law in laws if isinstance(law, GaussianVector)]
    if len(vectors) < 2 or not all(sp.Matrix(law.covariance).is_diagonal() for law in vectors):
        return None
    moved = [tuple(place for place, mean in enumerate(law.mean) if mean != 0) for law in vectors]
    pairs = sorted(set(filter(None, moved)))
    if {*map(len, pairs)} != {2} or sorted(sum(pairs, ())) != list(range(len(vectors[0].mean))):
        return None
    found, circles = [], []
    for law, own in zip(vectors, draws, strict=True):
        sizes = []
        for i, j in pairs:
            variance = law.covariance[i][i]
            turned = ComplexNormal((law.mean[i] + sp.I * law.mean[j]).rewrite(sp.exp).expand(), 2 * variance)
            if not vanishes(variance - law.covariance[j][j]) or (power := _power_at_any_phase(turned, own)) is None:
                return None
            sizes.append(squared_normals(2 * ONE, power, variance, facts))
            circles.append((power, 2 * variance))
        found.append(Independent(tuple(sizes)) if len(sizes) > 1 else sizes[0])
    lit = max(circles, key=lambda circle: circle[0] != 0)
    dark, symbols = (ZERO, lit[1]), [draw.symbol for own in draws for draw in own]
    keyed = circles in ([dark, lit], [lit, dark, dark, lit], [dark, lit, lit, dark])
    steady = lit if keyed and not sp.Tuple(*lit).has(*symbols) else None
    return Sufficient(tuple(DATA[i] ** 2 + DATA[j] ** 2 for i, j in pairs), tuple(found), "phase", turned=steady)


def _power_at_any_phase(law: ComplexNormal, draws: Sequence[Draw]) -> sp.Expr | None:
    """The squared size of a mean that is 0, or that a uniform phase turns about 0."""
    if law.mean == 0:
        return ZERO
    for phase in (draw.symbol for draw in draws if is_phase(draw) and not law.variance.has(draw.symbol)):
        if any(sp.expand(law.mean.diff(phase) - side * sp.I * law.mean) == 0 for side in (1, -1)):
            return compact(squared_size(law.mean.xreplace({phase: ZERO})))
    return None


def of_samples(
    laws: Sequence[Distribution], draws: Sequence[Draw], problem: ProblemRecord, facts: Facts
) -> Sufficient | None:
    """Of samples that share these parameters."""
    symbols = list(dict.fromkeys(draw.symbol for draw in draws))
    facts = within_ranges([replace(draw, symbol=_twin(draw.symbol)) for draw in draws], facts)
    for rule in (_correlations, _extreme, _natural_sum):
        try:
            if (found := rule(laws, symbols, problem, facts)) is not None:
                return found
        except NoClosedForm as failure:
            if rule is _correlations and isinstance(failure, OpenSign):
                raise
    return None


def _correlations(
    laws: Sequence[Distribution], symbols: Sequence[sp.Expr], problem: ProblemRecord, facts: Facts
) -> Sufficient | None:
    """In normal noise, only the correlations with the waveforms that make up the means matter."""
    assert problem.samples is not None
    index, count, circular = problem.own.index, problem.samples, laws[0].complex
    if not all(isinstance(law, ComplexNormal) or is_of(law, NORMAL) for law in laws):
        return None
    means, variances = zip(*(tuple(law.expressions()) for law in laws), strict=True)
    if variances[0] != variances[1] or variances[0].has(*symbols):
        return None
    level, shape = compact(variances[0]).as_independent(index, as_Add=False)
    shared, gains = _waveforms([apart(mean, symbols) for mean in means], symbols, index)
    if not 0 < len(gains) <= (1 if circular else _MOST_WAVES) or sp.Tuple(*gains).has(*symbols):
        return None
    waves, data = list(gains), (COMPLEX_DATA if circular else DATA)[index] - shared
    statistic = tuple(FiniteSum(conjugate(wave) * data / shape, (index, 0, count - 1)) for wave in waves)
    if waves == [ONE] and shape == 1:
        each = (_normal(a, level / count, circular) for a in gains[ONE])
        return Sufficient((statistic[0] / count,), tuple(each), "mean")
    gram, sums = _gram(waves, shape, problem, facts)
    minors = tuple(gram[:size, :size].det() for size in range(1, len(waves) + 1))
    found = Sufficient(statistic, _projected(gains, gram, level, circular), "correlation", sums, minors)
    if len(waves) != 2 or gram[0, 1] != 0 or sums:
        return found
    spanned = (shared + sp.Matrix(column).dot(waves) for column in zip(*gains.values(), strict=True))
    pairs = ((0, 0), (1, 1), (0, 1))
    products = ((FiniteSum(waves[i] * waves[j] / shape, (index, 0, count - 1)), gram[i, j]) for i, j in pairs)
    return replace(found, means=tuple(spanned), products=tuple(products))


def _gram(
    waves: Sequence[sp.Expr], shape: sp.Expr, problem: ProblemRecord, facts: Facts
) -> tuple[sp.Matrix, dict[sp.Symbol, sp.Expr]]:
    """The waveforms' correlations with one another, with a name for each sum that has no value."""
    gram, sums = sp.zeros(len(waves)), {}
    stems = {name.split("_")[0] for name in problem.taken_names}
    letter = next(word for word in ("E", "G", "W", "Xi") if word not in stems)
    for i, j in combinations_with_replacement(range(len(waves)), 2):
        entry = _summed((squared_size(waves[i]) if i == j else waves[i] * waves[j]) / shape, problem, facts)
        if entry.has(FiniteSum):
            name = parameter(letter if len(waves) == 1 else f"{letter}_{i + 1}{j + 1}")
            sums[name], entry = entry, name
        gram[i, j] = gram[j, i] = entry
    return gram, sums


def _projected(
    gains: dict[sp.Expr, tuple[sp.Expr, ...]], gram: sp.Matrix, level: sp.Expr, circular: bool
) -> tuple[Distribution, ...]:
    """The laws of the correlations. Those with two quadratures of a carrier make one complex number."""
    centres = [tuple(gram * sp.Matrix(column)) for column in zip(*gains.values(), strict=True)]
    if len(gains) == 1:
        return tuple(_normal(mean, level * gram[0], circular) for (mean,) in centres)
    orthogonal = len(gains) == 2 and gram[0, 1] == 0 and vanishes(gram[0, 0] - gram[1, 1])
    if orthogonal and sp.Tuple(*gains.values()).has(sp.sin, sp.cos):
        return tuple(ComplexNormal(a + sp.I * b, 2 * level * gram[0]) for a, b in centres)
    return tuple(GaussianVector(centre, tuple(map(tuple, (level * gram).tolist()))) for centre in centres)


def _normal(mean: sp.Expr, variance: sp.Expr, circular: bool) -> Distribution:
    return ComplexNormal(mean, variance) if circular else Named(NORMAL, (mean, variance))


def _summed(term: sp.Expr, problem: ProblemRecord, facts: Facts) -> sp.Expr:
    assert problem.samples is not None
    found = worked_out(total(term, problem.own.index, problem.samples, facts), problem, facts)
    if found.has(FiniteSum) and not found.free_symbols and problem.samples <= _LONGEST_WRITTEN_OUT:
        return short if (short := sp.expand(found.doit())).is_Rational else found
    return found


def _waveforms(
    means: Sequence[sp.Expr], symbols: Sequence[sp.Expr], index: sp.Symbol
) -> tuple[sp.Expr, dict[sp.Expr, tuple[sp.Expr, ...]]]:
    """The known part that the means share, and the fewest other waveforms, with the gain of each in each mean."""
    terms = [terms_in(mean, index) for mean in means]
    shared, groups = ZERO, dict[tuple[sp.Expr, ...], sp.Expr]()
    for wave in sorted({*terms[0], *terms[1]}, key=str):
        gains = tuple(own.get(wave, ZERO) for own in terms)
        if gains[0] == gains[1] and not gains[0].has(*symbols):
            shared += gains[0] * wave
            continue
        for known in groups:
            ratio = next(compact(new / old) for new, old in zip(gains, known, strict=True) if old != 0)
            if not ratio.has(*symbols) and all(
                vanishes(new - ratio * old) for new, old in zip(gains, known, strict=True)
            ):
                groups[known] += ratio * wave
                break
        else:
            groups[gains] = wave
    return shared, {wave: gains for gains, wave in groups.items()}


def _extreme(
    laws: Sequence[Distribution], symbols: Sequence[sp.Expr], problem: ProblemRecord, facts: Facts
) -> Sufficient | None:
    """Where only one edge of the support moves and the density keeps its shape, the sample nearest that edge."""
    assert problem.samples is not None
    index, count = problem.own.index, problem.samples
    if any(law.discrete or holds(law, index) for law in laws):
        return None
    (first, *rest), (second, *more) = (pieces(law, facts) for law in laws)
    moving = [a != b or a.has(*symbols) for a, b in ((first.lo, second.lo), (first.hi, second.hi))]
    if rest or more or sum(moving) != 1:
        return None
    shapes = [terms_in(log_of(one.density, facts.within(X, one.lo, one.hi)), X) for one in (first, second)]
    for term in {*shapes[0], *shapes[1]} - {ONE}:
        weight = shapes[0].get(term, ZERO)
        if (term * weight).has(*symbols) or not vanishes(weight - shapes[1].get(term, ZERO)):
            return None
    found = []
    for one in (first, second):
        inside, tail = facts.within(X, one.lo, one.hi), one.tail(1 if moving[0] else -1)
        law = Density(count * one.density * sp.exp((count - 1) * log_of(tail, inside)), one.lo, one.hi)
        known = law_of(X, law, facts)
        found.append(known or replace(law, formula=inside.tidy(count * one.density * tail ** (count - 1))))
    return Sufficient(((SampleMin if moving[0] else SampleMax)(DATA[index], index, count),), tuple(found), "edge")


def _twin(symbol: sp.Expr) -> sp.Symbol:
    """The parameter's value under H0, which need not be its value under H1."""
    return parameter(f"null {symbol}")


def _natural_sum(
    laws: Sequence[Distribution], symbols: Sequence[sp.Expr], problem: ProblemRecord, facts: Facts
) -> Sufficient | None:
    """The sum that carries the ratio of the two laws, if it is the same whatever the parameters are under each."""
    if laws[0].complex:
        return None
    twins = {symbol: _twin(symbol) for symbol in symbols}
    work, drawn = Work(problem, facts), (*twins, *twins.values())
    for _ in range(3):
        try:
            single = scalar_term([laws[0].replaced(twins), laws[1]], work).on({X: DATA[problem.own.index]})
            term = over_samples(single, problem.samples, work)
        except OpenSign as open_sign:  # A factorisation does not turn on a sign.
            work.facts = work.facts.given(open_sign.quantity > 0)
            continue
        back = {twin: symbol for symbol, twin in twins.items()}
        if term.laws and not term.statistic.has(*drawn):
            return Sufficient((term.statistic,), tuple(law.replaced(back) for law in term.laws), "sum")
        break
    return None
