"""The steps of a solution that come before and after its rules: laws, discriminants, statistic and observation."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import sympy as sp

from derive.algebra import neat
from derive.analysis.multiclass.gains import log_priors
from derive.analysis.multiclass.structure import Structure, known_facts
from derive.derivation.divergences import as_normal
from derive.derivation.laws import simplified
from derive.derivation.pieces import density
from derive.derivation.several import as_gaussian
from derive.model.aggregates import Extreme
from derive.model.costs import zero_one
from derive.model.distributions import Table
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, step
from derive.model.symbols import DATA, X, parameter

MOST_SHOWN = 16
"""Classes whose formulas, or outcomes whose rows, are listed."""


def opening(structure: Structure) -> list[Section]:
    problem, nearest = structure.problem, noise_variance(structure) is not None
    found = {
        "class_masses" if problem.hypotheses[0].discrete else "class_laws": _laws(problem),
        "class_discriminants": _discriminants(structure),
        "class_statistic": _statistic(structure),
    }
    return [
        Section(name, tuple(step(one.rule, **one.data, nearest=nearest) for one in steps))
        for name, steps in found.items()
    ]


def statistic_symbols(problem: ProblemRecord, formulas: Sequence[sp.Expr]) -> list[sp.Expr]:
    """What the working calls each statistic."""
    name = problem.own.statistic
    spare = [name] if len(formulas) == 1 else [parameter(f"{name}_{place + 1}") for place in range(len(formulas))]
    return [f if f.is_Symbol or f.is_Indexed else symbol for f, symbol in zip(formulas, spare, strict=True)]


def has_discriminants(structure: Structure) -> bool:
    return bool(structure.discriminants or _covariances(structure.problem))


def noise_variance(structure: Structure) -> sp.Expr | None:
    """The one variance of Gaussian noise, where the best class is that of the nearest mean.

    With several samples, it is the variance of their sufficient statistic.
    """
    problem, line = structure.problem, structure.line
    if any(log_priors(problem)) or problem.costs != zero_one(len(problem.hypotheses)):
        return None
    if problem.samples is not None and not line:
        return None
    laws = problem.hypotheses if problem.samples is None or not line else line.laws
    covariances = {vector and vector.covariance for vector in map(as_normal, laws)}
    if len(covariances) > 1 or not (rows := covariances.pop()):
        return None
    return rows[0][0] if sp.Matrix(rows) == rows[0][0] * sp.eye(len(rows)) else None


def _covariances(problem: ProblemRecord) -> int:
    """How many distinct ones there are, if every class is a Gaussian vector, and otherwise 0."""
    vectors = [as_gaussian(law) for law in problem.hypotheses]
    return len({vector.covariance for vector in vectors if vector}) if all(vectors) else 0


def _laws(problem: ProblemRecord) -> Iterator[Step]:
    facts, first = known_facts(problem), problem.hypotheses[0]
    if covariances := _covariances(problem):
        yield step("class_gaussians", dimension=first.dimension, common=covariances == 1)
    elif not (first.dimension or first.complex) and len(problem.hypotheses) <= MOST_SHOWN:
        laws = [simplified(law, facts) for law in problem.hypotheses]
        found = [row for law in laws if not isinstance(law, Table) and (row := density(law, facts))]
        single = problem.samples is not None
        x = DATA[problem.own.index] if single else X
        if len(found) == len(laws):
            rows = [(formula.xreplace({X: x}), support) for formula, support in found]
            yield step("class_densities", rows=rows, variable=x, discrete=first.discrete, single=single)


def _discriminants(structure: Structure) -> Iterator[Step]:
    problem, found = structure.problem, structure.discriminants
    count, priors = len(problem.hypotheses), log_priors(problem)
    formulas, boundaries = [], []
    if found and count <= MOST_SHOWN:
        formulas = [g + prior for g, prior in zip(found.expanded, priors, strict=True)]
    if (
        found
        and found.degree
        and problem.hypotheses[0].dimension
        and count <= 4
        and not structure.statistics
        and not structure.orthogonal
    ):
        facts = known_facts(problem)
        boundaries = [(i, j, neat(formulas[j] - formulas[i], facts, DATA)) for i, j in combinations(range(count), 2)]
    if has_discriminants(structure):
        shown = {"formulas": formulas, "boundaries": boundaries, "degree": found and found.degree}
        common = _covariances(problem) == 1 and problem.samples is None
        yield step("class_discriminants", priors=any(priors), common=common, **shown)


def _statistic(structure: Structure) -> Iterator[Step]:
    found = structure.statistics
    if found and found[0].formula != X:
        symbols = statistic_symbols(structure.problem, [statistic.formula for statistic in found])
        extreme = X if isinstance(found[0].formula, Extreme) else None
        yield step("class_statistic", statistics=found, symbols=symbols, extreme=extreme)
