"""The numbers that set a scalar law's place, its scale and the ends of its support."""

from collections.abc import Iterable
from itertools import product

import sympy as sp

from derive.model.distributions import Affine, Distribution, Mixture, Named, SumOf
from derive.model.problem import ProblemRecord
from derive.model.symbols import X


def is_one_reading(problem: ProblemRecord) -> bool:
    """Whether the observation is one real number with a stated density, so that a test's region is some intervals."""
    law = problem.hypotheses[0]
    return problem.samples is None and not (law.discrete or law.dimension or law.complex or problem.draws)


def landmarks(laws: Iterable[Distribution]) -> list[sp.Expr]:
    return list(dict.fromkeys(mark for law in laws for mark in _of(law) if not mark.has(X, sp.oo, -sp.oo)))


def _of(law: Distribution) -> list[sp.Expr]:
    match law:
        case Named(family, arguments):
            return [*map(sp.sympify, family.support(*arguments)), *arguments]
        case Affine(base, scale, shift):
            return [scale * mark + shift for mark in (sp.S.Zero, *landmarks([base]))]
        case Mixture(_, parts):
            return landmarks(parts)
        case SumOf(parts) if len(parts) <= 3:
            return [sp.Add(*marks) for marks in product(*(landmarks([part]) for part in parts))]
    stated = list(law.expressions())
    return [*stated, *(side for part in stated for holds in sp.ordered(part.atoms(sp.Rel)) for side in holds.args)]
