"""What a detection course calls a test's statistic, and the points at which it tabulates an ROC."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, neat
from derive.model.derivation import Derivation, RatioTest
from derive.model.distributions import Distribution, GaussianVector, Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord
from derive.model.steps import Step, step
from derive.model.symbols import COMPLEX_DATA, DATA

_MOST_CORNERS = 12
_UNSEEN = 1e-3
"""A point that is nearer than this to (0, 0) or (1, 1) adds nothing to a sketch."""


def as_matched(derivation: Derivation) -> ProblemRecord | None:
    """A known vector in Gaussian noise is worked by the generalised matched filter, if the teacher speaks of noise."""
    problem, laws = derivation.problem, derivation.problem.hypotheses
    if {"matched", "dimension"} & problem.given or problem.samples is not None or problem.draws:
        return None
    if not (isinstance(laws[0], GaussianVector) and isinstance(laws[1], GaussianVector)):
        return None
    added = not any(laws[0].mean) and laws[0].covariance == laws[1].covariance
    return replace(problem, given=problem.given | {"matched"}) if added and speaks_of_noise(problem) else None


def speaks_of_noise(problem: ProblemRecord) -> bool:
    return bool(re.search(r"noise|matched|whiten", problem.words, re.IGNORECASE))


def white_variance(problem: ProblemRecord) -> sp.Expr | None:
    """That of normal samples or independent components, if it is the same whatever the hypothesis and the index."""
    variances = set(map(_one_variance, problem.hypotheses))
    variance = variances.pop()
    return None if variances or problem.draws or variance is None or variance.has(problem.own.index) else variance


def _one_variance(law: Distribution) -> sp.Expr | None:
    if isinstance(law, GaussianVector):
        first = law.covariance[0][0]
        return first if sp.Matrix(law.covariance) == first * sp.eye(len(law.mean)) else None
    return law.arguments[1] if isinstance(law, Named) and law.family is NORMAL else None


def receiver(case: RatioTest, problem: ProblemRecord) -> list[Step]:
    """The step that names a sum over the samples as a correlator or as an energy detector."""
    total = case.statistic
    if not isinstance(total, sp.Sum) or case.direction < 0:
        return []
    index, _, last = total.limits[0]
    if total.function in (DATA[index] ** 2, sp.Abs(COMPLEX_DATA[index]) ** 2):
        return [step("energy_detector")]
    weight = total.function / DATA[index]
    if weight.has(DATA) or not weight.has(index) or problem.hypotheses[0].discrete:
        return []
    return [step("correlator", weight=weight, response=weight.xreplace({index: last - index}), last=last)]


def inverse_by_hand(inverse: sp.MatrixBase | None) -> tuple[sp.Expr, sp.MatrixBase] | None:
    """The inverse of a 2 by 2 matrix of numbers, as that matrix's determinant and its adjugate."""
    if (
        inverse is None
        or inverse.shape != (2, 2)
        or inverse.is_diagonal()
        or not all(one.is_Rational for one in inverse)
    ):
        return None
    determinant = 1 / inverse.det()
    return None if determinant == 1 else (determinant, determinant * inverse)


def factor_out(matrix: sp.MatrixBase | None, facts: Facts) -> tuple[sp.Expr, sp.MatrixBase] | None:
    """A matrix in symbols as one over a common denominator, and what is left."""
    if matrix is None or not matrix.free_symbols:
        return None
    with suppress(NoClosedForm), bounded():
        below = sp.lcm_list([sp.denom(sp.together(entry)) for entry in matrix])
        if below.free_symbols and (sign := facts.sign(below)):
            rest = matrix.applyfunc(lambda entry: sp.cancel(sign * below * entry))
            return neat(sign / below, facts), rest.applyfunc(lambda entry: neat(entry, facts))
    return None


def corners(test: Any) -> list[tuple[int, float, float]]:
    """The threshold, P_FA and P_D of the tests on a count that shape its ROC, from the strictest on."""
    lo, hi = test.ends
    if hi - lo <= _MOST_CORNERS:
        edges = range(int(lo), int(hi) + 1)
    else:
        middle = test.direction * test.call("threshold", 0.0)
        if not lo <= middle <= hi or abs(middle) == float("inf"):
            return []
        near = range(int(max(lo, middle - 5 * _MOST_CORNERS)), int(min(hi, middle + 5 * _MOST_CORNERS)) + 1)
        seen = [u for u in near if test.at_rising(u).pd > _UNSEEN and test.at_rising(u).pfa < 1 - _UNSEEN]
        bent = [u for u in seen if min(test.at_rising(u).pfa, test.at_rising(u).pmiss) > _UNSEEN / 10] or seen
        edges = range(bent[0], bent[-1] + 1, 1 + (len(bent) - 1) // _MOST_CORNERS) if bent else range(0)
    return [(int(point.t), point.pfa, point.pd) for point in map(test.at_rising, reversed(edges))]
