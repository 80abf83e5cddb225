"""Samples, vectors and complex observations: reduce L to one statistic, then test that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm, compact
from derive.derivation.extremes import extreme_test, is_extreme
from derive.derivation.gaussians import complex_term, vector_term
from derive.derivation.laws import MOST_POINTS, as_table
from derive.derivation.line import Cell, Line, sloped
from derive.derivation.numeric import numeric_test
from derive.derivation.pieces import Piece, aligned, pieces
from derive.derivation.scalar import line_test
from derive.derivation.sums import require_positive, sum_values, worked_out
from derive.derivation.tables import Row, outcomes_of, table_rows, table_test
from derive.derivation.terms import Term, added, multinomial_term, over_samples, rescaled, scalar_term
from derive.derivation.work import Work
from derive.model.derivation import FORMULAS, RatioTest
from derive.model.distributions import ComplexNormal, Distribution, GaussianVector, Independent, Multinomial, Named
from derive.model.families import NORMAL
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

ZERO, ONE = sp.S.Zero, sp.S.One
_MOST_OPEN = 3
_MOST_COMPONENTS = 24


def several_test(laws: Sequence[Distribution], work: Work) -> RatioTest:
    count, index = work.problem.samples, work.own.index
    term = observation_term(laws, work)
    if count is None and is_extreme(term.cells):
        test = extreme_test(term.cells, DATA[index], sp.Integer(laws[0].dimension), laws[0].discrete, work)
        return replace(test, llr=term.llr, statistic=None if test.statistic is None else test.statistic.doit())
    if count is not None:
        if is_extreme(term.cells):
            test = extreme_test(term.cells, DATA[index], count, laws[0].discrete, work)
            return test if test.llr is not None else replace(test, llr=over_samples(term, count, work).llr)
        single, term = term, over_samples(term, count, work)
        work.note("ratio", "sum_over_samples", term=_shown(single, work), result=_shown(term, work))
        if work.problem.on_mean and term.scale != 0:
            term = replace(rescaled(term, term.scale * count, work.facts), reason="mean")
    # Outcomes cannot be put in order while so many chances are unknown.
    unordered = len(work.problem.missing(work.problem.values)) > _MOST_OPEN
    if not term.laws and not unordered and (rows := _joint_rows(laws, work)):
        outcomes = outcomes_of(rows, work.facts)
        work.note("ratio", "outcome_table", outcomes=outcomes)
        return replace(table_test(outcomes, work), llr=_shown(term, work))
    return _with_sums_worked_out(replace(_linear_test(term, work), llr=_shown(term, work)), work)


def _joint_rows(laws: Sequence[Distribution], work: Work) -> list[Row]:
    """Every value of all the data together, with its masses, if there are only a few."""
    count, index = work.problem.samples, work.own.index
    if not laws[0].discrete or count is not None and not (count.is_Integer and count < MOST_POINTS.bit_length()):
        return []
    columns = []
    for place in range(count or 1):
        sample = [law.replaced({index: sp.Integer(place)}) for law in laws]
        for pair in zip(*(law.parts if isinstance(law, Independent) else [law] for law in sample), strict=False):
            tables = [table for law in pair if (table := as_table(law))]
            if len(tables) < 2:
                return []
            columns.append(table_rows(tables))
    if prod(map(len, columns)) > MOST_POINTS:
        return []
    joint = (tuple(zip(*rows, strict=True)) for rows in product(*columns))
    return [
        ((sp.Tuple(*(point for (point,) in points)),), sp.Mul(*under0), sp.Mul(*under1))
        for points, under0, under1 in joint
    ]


def _shown(term: Term, work: Work) -> sp.Expr:
    return work.neat(term.scale) * term.statistic + work.neat(term.offset)


def observation_term(laws: Sequence[Distribution], work: Work) -> Term:
    """The term of the one observation, or of the sample with the problem's index."""
    sample = () if work.problem.samples is None else (work.own.index,)
    if len(circular := [law for law in laws if isinstance(law, ComplexNormal)]) == 2:
        return complex_term(circular, work).on({COMPLEX_X: COMPLEX_DATA[sample]} if sample else {})
    if laws[0].dimension is None:
        if laws[0].complex:
            raise NoClosedForm("the ratio of complex mixtures")
        return scalar_term(laws, work, single=True).on({X: DATA[sample]})
    components = [DATA[(*sample, place)] for place in range(laws[0].dimension)]
    if len(counts := [law for law in laws if isinstance(law, Multinomial)]) == 2:
        return multinomial_term(counts, components, work)
    vectors = [vector for law in laws if (vector := as_gaussian(law))]
    if len(vectors) == 2:
        return vector_term(vectors, components, work)
    return _over_components(laws, components, work)


def _over_components(laws: Sequence[Distribution], components: Sequence[sp.Expr], work: Work) -> Term:
    """The term of a vector whose components are independent."""
    columns = list(zip(*map(components_of, laws), strict=True))
    alike = len(set(columns)) == 1
    if len(set(columns)) > _MOST_COMPONENTS:
        raise NoClosedForm("too many components to list")
    found = {
        column: scalar_term(column, work, single=True, component=None if alike else columns.index(column))
        for column in dict.fromkeys(columns)
    }
    terms = [found[column].on({X: data}) for column, data in zip(columns, components, strict=True)]
    term = added(terms, work.facts)
    work.note(
        "ratio", "sum_over_components", terms=tuple(_shown(one, work) for one in terms), result=_shown(term, work)
    )
    return replace(term, cells=terms[0].cells) if alike and work.problem.samples is None else term


def _normal_moments(laws: Sequence[Distribution]) -> list[tuple[sp.Expr, ...]]:
    """The mean and variance of each law that is normal."""
    return [law.arguments for law in laws if isinstance(law, Named) and law.family is NORMAL]


def as_gaussian(law: Distribution) -> GaussianVector | None:
    if isinstance(law, Independent) and len(moments := _normal_moments(law.parts)) == len(law.parts):
        means, variances = zip(*moments, strict=True)
        return GaussianVector(means, tuple(map(tuple, sp.diag(*variances).tolist())))
    return law if isinstance(law, GaussianVector) else None


def normal_pair(laws: Sequence[Distribution]) -> dict[str, Any]:
    """The means and the variance of two normal laws on a line that share it. Empty for any other laws."""
    moments = _normal_moments(laws)
    if not len(moments) == len(laws) == 2 or moments[0][1] != moments[1][1]:
        return {}
    return {"means": [mean for mean, _ in moments], "variance": moments[0][1]}


def components_of(law: Distribution) -> Sequence[Distribution]:
    if isinstance(law, Independent):
        return law.parts
    if isinstance(law, GaussianVector) and sp.Matrix(law.covariance).is_diagonal():
        return [Named(NORMAL, (mean, law.covariance[place][place])) for place, mean in enumerate(law.mean)]
    raise NoClosedForm("the ratio of these vectors")


def _linear_test(term: Term, work: Work) -> RatioTest:
    if term.statistic == 0 or term.scale == 0 and not term.laws:
        return table_test(outcomes_of([((), ONE, ONE)], work.facts), work)
    if term.is_llr:
        return numeric_test(work)
    llr = work.neat(term.scale) * X + work.neat(term.offset)
    rows = _statistic_rows(term, work)
    lattice = rows[0][0].upper is not None and term.laws[0].discrete
    line = Line(
        sloped([Cell(row, llr) for row in rows], work.facts, lattice), term.statistic, work.own.statistic, lattice
    )
    work.note("threshold", "statistic", statistic=term.statistic, llr=line.shown(llr))
    if not line.has_tails:
        return line_test(line, work)
    work.note("errors", "statistic_law", laws=term.laws, reason=term.reason)
    if len(moments := _normal_moments(term.laws)) == 2:
        (mean0, variance), (mean1, _) = moments
        work.note("errors", "deflection", value=work.neat(compact(mean1 - mean0) ** 2 / variance))
    return replace(line_test(line, work), laws=term.laws)


def _statistic_rows(term: Term, work: Work) -> list[tuple[Piece, ...]]:
    facts = work.facts
    for _, variance in _normal_moments(term.laws):
        if facts.sign(variance) != 1:
            require_positive(worked_out(variance, work.problem, facts), facts)
            facts = work.facts = facts.given(variance > 0)
    with suppress(NoClosedForm):
        if term.laws:
            return aligned([pieces(law, facts, rough=True) for law in term.laws], facts)
    return [(Piece(-sp.oo, sp.oo, sp.nan, None, None),) * 2]


def _with_sums_worked_out(test: RatioTest, work: Work) -> RatioTest:
    """The sums over the signal in closed form, where they have one."""
    names = (*FORMULAS, "llr_of_statistic")
    formulas = {name: formula for name in names if (formula := getattr(test, name)) is not None}
    values = sum_values(sp.Tuple(*formulas.values()), work.problem, work.facts)
    for total, value in values.items():
        work.note("errors", "sum_value", sum=total, value=value, term=total.function)
    if not values:
        return test
    laws = tuple(law.replaced(values) for law in test.laws)
    return replace(test, laws=laws, **{name: formula.xreplace(values) for name, formula in formulas.items()})
