"""Orthogonal signals: each class has a statistic of its own, and the ML rule picks the greatest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import sympy as sp

from derive.algebra import Facts, NoClosedForm, neat, vanishes
from derive.derivation import derive
from derive.derivation.gaussians import inverse_of, plain
from derive.derivation.laws import simplified
from derive.derivation.several import as_gaussian, components_of
from derive.errors import Unsupported
from derive.model.distributions import Affine, Distribution, GaussianVector, Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord
from derive.model.symbols import X

ZERO, ONE = sp.S.Zero, sp.S.One
_MOST_CLASSES = 32


@dataclass(frozen=True)
class OrthogonalSignals:
    laws: tuple[Distribution, Distribution]
    """That of a class's statistic when another class is true, and when its own is. The statistics are independent."""
    statistic: sp.Expr | None = None
    """In one component, if each class has its own."""
    distance: sp.Expr | None = None
    """Otherwise the classes are Gaussian, and this is the squared Mahalanobis distance between any two."""


def orthogonal_signals(problem: ProblemRecord, facts: Facts) -> OrthogonalSignals | None:
    laws = [simplified(law, facts) for law in problem.hypotheses]
    if problem.index is not None or laws[0].dimension is None or laws[0].discrete or len(laws) > _MOST_CLASSES:
        return None
    vectors = [vector for law in laws if (vector := as_gaussian(law))]
    try:
        if len(vectors) == len(laws) and len({vector.covariance for vector in vectors}) == 1:
            return _equidistant(vectors, problem, facts)
        return _one_each([components_of(law) for law in laws], problem)
    except (NoClosedForm, Unsupported):
        return None


def _equidistant(laws: Sequence[GaussianVector], problem: ProblemRecord, facts: Facts) -> OrthogonalSignals | None:
    """Equally distant means are orthogonal signals, up to a shift and a rotation."""
    precision = inverse_of(sp.Matrix(laws[0].covariance))[0]
    steps = (sp.Matrix(a.mean) - sp.Matrix(b.mean) for a, b in combinations(laws, 2))
    distances = (plain(step.dot(precision * step)) for step in steps)
    first = next(distances)
    if not all(vanishes(plain(distance - first)) for distance in distances):
        return None
    distance = neat(first * (problem.samples or 1), facts)
    shifted = Named(NORMAL, (facts.tidy(sp.sqrt(distance / 2)), ONE))
    return OrthogonalSignals((Named(NORMAL, (ZERO, ONE)), shifted), distance=distance)


def _one_each(rows: Sequence[Sequence[Distribution]], problem: ProblemRecord) -> OrthogonalSignals | None:
    """Class i changes the law of component i alone, and all do it alike."""
    loud, quiet = rows[0][:2]
    count = len(rows)
    if [tuple(row) for row in rows] != [tuple(loud if i == j else quiet for j in range(count)) for i in range(count)]:
        return None
    pair = derive(replace(problem, hypotheses=(quiet, loud), priors=problem.priors[:2], costs=()))
    test = pair.cases[0]
    laws = test.hypotheses if test.statistic == X else test.laws
    if len(pair.cases) > 1 or pair.adopted or test.flats or not laws or test.llr_of_statistic.has(sp.Piecewise):
        return None
    if test.direction < 0:
        laws = tuple(Affine(law, -ONE, ZERO) for law in laws)
    return OrthogonalSignals((laws[0], laws[1]), statistic=sp.Mul(test.direction, test.statistic))
