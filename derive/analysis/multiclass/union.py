"""The union bound: the sum over pairs of classes of the error that each pair would make if it were alone."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import sympy as sp
from scipy.special import ndtr

from derive.algebra import Facts, NoClosedForm, compact, neat
from derive.analysis.multiclass.rules import mean_cost
from derive.analysis.multiclass.structure import Structure, known_facts, settled_rule
from derive.codegen.laws import numeric_laws, numeric_source, run_source, writer_for
from derive.derivation.divergences import as_normal, squared_distance
from derive.derivation.gaussians import inverse_of
from derive.derivation.laws import simplified, total
from derive.errors import Unsupported
from derive.model.costs import zero_one
from derive.model.distributions import GaussianVector
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate
from derive.model.special import Q

_MOST_INTEGRALS = 120
_MOST_GAUSSIANS, _MOST_OTHERS = 16, 4
"""The most classes whose bound is given as a formula."""


def _with_one_covariance(problem: ProblemRecord) -> list[GaussianVector]:
    """The laws, if they are Gaussian and differ only in their means."""
    laws = [normal for law in problem.hypotheses if (normal := as_normal(law))]
    return laws if len(laws) == len(problem.hypotheses) and len({law.covariance for law in laws}) == 1 else []


def union_number(structure: Structure, values: Values, priors: np.ndarray) -> Estimate:
    problem, pairs = structure.problem, list(combinations(np.flatnonzero(priors).tolist(), 2))
    if _with_one_covariance(problem):
        laws = numeric_laws(replace(problem, samples=problem.samples or sp.S.One), values)
        white = np.array([np.einsum("...ij,...j", law.batch.whitening, law.batch.mean) for law in laws])
        white = white.reshape(len(laws), -1) * math.sqrt(laws[0].count * white.shape[-1] / white[0].size)
        i, j = np.transpose(pairs)
        distance = np.maximum([np.linalg.norm(white[a] - white[b]) for a, b in pairs], 1e-300)
        shift = np.log(priors[i] / priors[j]) / distance
        return Estimate(float(priors[i] @ ndtr(-distance / 2 - shift) + priors[j] @ ndtr(shift - distance / 2)))
    # Among orthogonal signals every pair is like the first.
    alike = Counter(((0, 1) if structure.orthogonal else (i, j), priors[i], priors[j]) for i, j in pairs)
    if len(alike) > _MOST_INTEGRALS:
        raise Unsupported(f"the union bound takes at most {_MOST_INTEGRALS} pairs of classes that need integrating")
    found, writer, line = Estimate(0.0), writer_for(problem), structure.line
    source, stated = (replace(problem, samples=None, index=None), line.laws) if line else (problem, problem.hypotheses)
    for ((i, j), first, second), count in alike.items():
        ratio = run_source(writer, numeric_source(source, (stated[i], stated[j]), writer.expression), values)
        gamma = math.log(first / second)
        with np.errstate(all="ignore"):
            value = first * ratio.pfa(gamma) + second * ratio.pmiss(gamma)
            found += count * Estimate(
                float(value), float(first * ratio.pfa_error(gamma) + second * ratio.pd_error(gamma))
            )
    return found


def gaussian_pair_error(first: sp.Expr, second: sp.Expr, distance: sp.Expr, facts: Facts) -> sp.Expr:
    """The error of two Gaussian classes with these priors, whose means are this Mahalanobis distance apart."""
    if distance == 0:
        return sp.Min(first, second)
    half, shift = neat(distance / 2, facts), sp.log(first / second) / distance
    return first * Q(half + shift) + second * Q(half - shift)


def pair_distances(problem: ProblemRecord) -> Counter[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """How many pairs of classes have each Mahalanobis distance and two priors. Empty unless they share a covariance."""
    facts = known_facts(problem)
    laws = _with_one_covariance(
        replace(problem, hypotheses=tuple(simplified(law, facts) for law in problem.hypotheses))
    )
    if not 0 < len(laws) <= _MOST_GAUSSIANS:
        return Counter()
    precision, priors = inverse_of(sp.Matrix(laws[0].covariance))[0], problem.priors
    pairs = combinations(range(len(laws)), 2)
    alike = Counter((squared_distance((laws[i], laws[j]), precision), priors[i], priors[j]) for i, j in pairs)
    found: Counter[tuple[sp.Expr, sp.Expr, sp.Expr]] = Counter()
    for (square, first, second), times in alike.items():
        square = square if problem.samples is None else total(square, problem.own.index, problem.samples, facts)
        found[facts.tidy(sp.sqrt(square)), first, second] += times
    return found


def union_formula(problem: ProblemRecord) -> sp.Expr:
    """Raises NoClosedForm."""
    facts, count = known_facts(problem), len(problem.hypotheses)
    problem = replace(problem, hypotheses=tuple(simplified(law, facts) for law in problem.hypotheses))
    laws, priors, pairs = _with_one_covariance(problem), problem.priors, list(combinations(range(count), 2))
    if count > (_MOST_GAUSSIANS if laws else _MOST_OTHERS) or 0 in priors:
        raise NoClosedForm("a sum over so many pairs")
    if not laws:
        return sp.Add(*(_pair_error(problem, pair, facts) for pair in pairs))
    alike = pair_distances(problem).items()
    return sp.Add(*(times * gaussian_pair_error(first, second, far, facts) for (far, first, second), times in alike))


def _pair_error(problem: ProblemRecord, pair: tuple[int, int], facts: Facts) -> sp.Expr:
    priors = tuple(problem.priors[place] for place in pair)
    shares = tuple(compact(prior / sum(priors)) for prior in priors)
    alone = replace(
        problem, hypotheses=tuple(problem.hypotheses[place] for place in pair), priors=shares, costs=zero_one(2)
    )
    return mean_cost(settled_rule(alone, "map", facts).confusion, priors, zero_one(2))
