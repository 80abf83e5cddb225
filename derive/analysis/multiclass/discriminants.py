"""Each class's log-likelihood, less the terms that all classes share."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, log_of, neat, terms_in, vanishes
from derive.algebra.forms import size
from derive.derivation.gaussians import inverse_of
from derive.derivation.laws import simplified, total
from derive.derivation.pieces import density
from derive.model.aggregates import FiniteSum
from derive.model.complex_parts import in_real_terms, inner, is_complex, squared_size
from derive.model.distributions import ComplexNormal, Distribution, GaussianVector, Independent, Mixture, Multinomial
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

_MOST_TERMS = 600
"""In all the classes together. Longer formulas are of no use to a reader, and slower than matrix code."""
ONE = sp.S.One
Terms = dict[sp.Expr, sp.Expr]


@dataclass(frozen=True)
class Discriminants:
    """Neither form holds the priors, and the two differ by a term that is the same for every class."""

    expanded: tuple[sp.Expr, ...]
    """As a textbook writes them."""
    centred: tuple[sp.Expr, ...]
    """With squares left whole, which keeps their digits when the means are far from zero."""
    degree: int | None
    """The degree in the data, if they are polynomials."""


def discriminants(problem: ProblemRecord, facts: Facts) -> Discriminants | None:
    """None unless the classes share one support, on which each density is one formula."""
    laws = [simplified(law, facts) for law in problem.hypotheses]
    if len(laws) * (laws[0].dimension or 1) ** 2 > _MOST_TERMS:
        return None
    data, variable = _data_symbols(problem)
    try:
        logs, supports = zip(*(_log_density(law, data, facts) for law in laws), strict=True)
        if len(set(supports)) > 1:
            return None
        terms = _distinctive([terms_in(_real_squares(log), variable) for log in logs])
    except NoClosedForm:
        return None
    shared = set.intersection(*(set(sp.Add.make_args(log)) for log in logs))
    centred = (_summed(log - sp.Add(*shared), problem) for log in logs)
    expanded = [sp.Add(*(_summed_term(w, term, problem, facts) for term, w in one.items())) for one in terms]
    degree = _degree({term for one in terms for term in one}, data)
    if variable == X and degree == 2:  # A square that does not cancel reads best as it stands.
        constants, squares = zip(*(log.as_independent(X, as_Add=True) for log in logs), strict=True)
        expanded = [
            square + neat(constant, facts) for square, constant in zip(squares, _own_constants(constants), strict=True)
        ]
    return Discriminants(tuple(expanded), tuple(centred), degree)


def _data_symbols(problem: ProblemRecord) -> tuple[list[sp.Expr], sp.Expr]:
    """The components of one sample, and the symbol that they all hold."""
    law, sample = problem.hypotheses[0], () if problem.samples is None else (problem.own.index,)
    single, several = (COMPLEX_X, COMPLEX_DATA) if law.complex else (X, DATA)
    if law.dimension:
        return [DATA[(*sample, place)] for place in range(law.dimension)], DATA
    return ([several[sample]], several) if sample else ([single], single)


def _log_density(law: Distribution, data: Sequence[sp.Expr], facts: Facts) -> tuple[sp.Expr, tuple[object, ...]]:
    """The logarithm, and the span of each component."""
    match law:
        case ComplexNormal(mean, variance):
            return -(sp.Abs(data[0] - mean, evaluate=False) ** 2) / variance - log_of(sp.pi * variance, facts), ()
        case GaussianVector(mean, covariance):
            precision, determinant = inverse_of(sp.Matrix(covariance))
            gap = [x - m for x, m in zip(data, mean, strict=True)]
            pairs = ((i, j) for i in range(len(gap)) for j in range(i + 1))
            form = sp.Add(*(-precision[i, j] / (1 + (i == j)) * (gap[i] * gap[j]) for i, j in pairs))
            return form - log_of((2 * sp.pi) ** len(gap) * determinant, facts) / 2, ((-sp.oo, sp.oo),) * len(gap)
        case Multinomial(_, shares) if 0 not in shares:  # Its coefficient is the same in every class.
            return sp.Add(*(x * log_of(share, facts) for x, share in zip(data, shares, strict=True))), ()
        case Independent(parts):
            found = [_log_density(part, [x], facts) for part, x in zip(parts, data, strict=True)]
            return sp.Add(*(log for log, _ in found)), tuple(spans[0] for _, spans in found)
    whole = None if isinstance(law, Mixture) else density(law, facts)
    if whole is None or whole[0].has(sp.Piecewise, sp.Min, sp.Max):
        raise NoClosedForm("one formula for the density")
    return log_of(whole[0], facts.within(X, *whole[1])).xreplace({X: data[0]}), (tuple(whole[1]),)


def _real_squares(log: sp.Expr) -> sp.Expr:
    """|x - m|^2 multiplied out, for complex x."""
    squares = {}
    for part in (part for part in log.atoms(sp.Abs) if part.has(COMPLEX_X, COMPLEX_DATA)):
        shift, x = part.args[0].as_independent(COMPLEX_X, COMPLEX_DATA, as_Add=True)
        squares[part**2] = sp.Abs(x) ** 2 + 2 * inner(shift, x) + squared_size(shift)
    return log.xreplace(squares)


def _distinctive(logs: Sequence[Terms]) -> list[Terms]:
    """The terms whose coefficients are not the same in every class."""
    terms = {term for log in logs for term in log} - {ONE}
    kept = {term for term in terms if not all(vanishes(log.get(term, 0) - logs[0].get(term, 0)) for log in logs)}
    constants = _own_constants([log.get(ONE, sp.S.Zero) for log in logs])
    return [
        {ONE: constant} | {term: weight for term, weight in log.items() if term in kept}
        for log, constant in zip(logs, constants, strict=True)
    ]


def _own_constants(constants: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The constants less what they share."""
    constants = [sp.expand_mul(constant, deep=False) for constant in constants]
    # The 2 of a Gaussian's 2 pi may have merged with another logarithm, so it is taken out along with the pi.
    circle = constants[0].coeff(sp.log(sp.pi)) * sp.log(2)
    options = (_unshared([constant - circle for constant in constants]), _unshared(constants))
    return min(options, key=lambda option: sum(map(size, option)))


def _unshared(sums: Sequence[sp.Expr]) -> list[sp.Expr]:
    shared = sp.Add(*set.intersection(*(set(sp.Add.make_args(one)) for one in sums)))
    return [one - shared for one in sums]


def _summed(log: sp.Expr, problem: ProblemRecord) -> sp.Expr:
    if problem.samples is None:
        return log
    fixed, moving = log.as_independent(problem.own.index, as_Add=True)
    return problem.samples * fixed + (FiniteSum(moving, (problem.own.index, 0, problem.samples - 1)) if moving else 0)


def _summed_term(weight: sp.Expr, term: sp.Expr, problem: ProblemRecord, facts: Facts) -> sp.Expr:
    weight = neat(weight, facts)
    if problem.samples is None:
        return weight * term
    index = problem.own.index
    if term == 1:
        return total(weight, index, problem.samples, facts)
    fixed, moving = compact(weight).as_independent(index, as_Add=False)
    return (fixed if weight.has(index) else weight) * FiniteSum(moving * term, (index, 0, problem.samples - 1))


def _degree(terms: set[sp.Expr], data: Sequence[sp.Expr]) -> int | None:
    plain = [term.replace(sp.re, sp.Id).replace(sp.im, sp.Id) for term in terms]
    if not all(term.is_polynomial(*data) for term in plain):
        return None
    return max(int(sp.Poly(term, *data).total_degree()) for term in plain)


def same_differences(found: Discriminants) -> bool:
    """Whether the two forms differ by one term for all classes, at arbitrary numbers and for two samples."""

    def two_samples(total: sp.Expr) -> sp.Expr:
        index, _, last = total.limits[0]
        return (last + 1) / 2 * sum(total.function.xreplace({index: k}) for k in (sp.S.Zero, ONE))

    gaps = [
        in_real_terms(a - b, {}).replace(lambda part: isinstance(part, FiniteSum), two_samples)
        for a, b in zip(found.expanded, found.centred, strict=True)
    ]
    unknowns = sp.ordered({atom for gap in gaps for atom in gap.atoms(sp.Symbol, sp.Indexed)})
    numbers = {atom: sp.Rational(3 + 2 * place, 7 + 5 * place) for place, atom in enumerate(unknowns)}
    numbers |= {atom: (1 + sp.I * number) * number for atom, number in numbers.items() if is_complex(atom)}
    values = [gap.xreplace(numbers).evalf(40) for gap in gaps]
    return all(not abs(value - values[0]) > 1e-20 * (1 + abs(value)) for value in values if value.is_finite)
