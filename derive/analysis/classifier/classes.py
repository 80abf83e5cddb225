"""The classes of a problem with its values put in, and the checked numbers that their working has to reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm
from derive.analysis.multiclass.rules import OutcomeMasses, outcome_masses
from derive.codegen.laws import numeric_laws
from derive.derivation.laws import simplified
from derive.derivation.several import as_gaussian
from derive.model.costs import Costs, confusion_name, costs_of, priors_of, weights_of
from derive.model.distributions import Distribution, GaussianVector, Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord
from derive.model.results import Estimate
from derive.model.symbols import DATA, X

MOST_OUTCOMES = 16


class Gaussian(NamedTuple):
    mean: sp.Matrix
    covariance: sp.Matrix
    inverse: sp.Matrix
    determinant: sp.Expr

    @classmethod
    def of(cls, law: GaussianVector) -> "Gaussian":
        covariance = sp.Matrix(law.covariance)
        return cls(sp.Matrix(law.mean), covariance, covariance.inv(), covariance.det())

    def squared_distance(self, point: sp.Matrix) -> sp.Expr:
        gap = point - self.mean
        return sp.expand((gap.T * self.inverse * gap)[0])


@dataclass(frozen=True)
class Classes:
    problem: ProblemRecord
    """With no parameters left."""
    numbers: Mapping[str, Estimate]

    @property
    def count(self) -> int:
        return len(self.problem.hypotheses)

    @cached_property
    def laws(self) -> list[Distribution]:
        return [simplified(law, Facts()) for law in self.problem.hypotheses]

    @cached_property
    def numeric(self) -> list[Any]:
        return numeric_laws(self.problem, {})

    @cached_property
    def features(self) -> list[sp.Expr]:
        return [DATA[place] for place in range(self.laws[0].dimension or 0)] or [X]

    @cached_property
    def gaussians(self) -> list[Gaussian]:
        """Empty unless every class is a Gaussian vector."""
        vectors = [vector for law in self.laws if (vector := as_gaussian(law))]
        return list(map(Gaussian.of, vectors)) if len(vectors) == self.count else []

    @property
    def is_common(self) -> bool:
        """Whether the classes are Gaussian vectors with one covariance."""
        return len({sp.ImmutableMatrix(one.covariance) for one in self.gaussians}) == 1

    @cached_property
    def outcomes(self) -> OutcomeMasses:
        """Empty unless they are few enough for a table."""
        found = outcome_masses(self.laws, self.problem)
        return found if len(found) <= MOST_OUTCOMES else {}

    def priors(self, criterion: str) -> tuple[sp.Expr, ...]:
        return priors_of(self.problem, criterion)

    def weights(self, criterion: str) -> Costs:
        return weights_of(self.problem, criterion)

    def as_bayes(self, criterion: str) -> ProblemRecord:
        """The problem whose rule of least risk is this criterion's."""
        return replace(self.problem, priors=self.priors(criterion), costs=costs_of(self.problem, criterion))

    def log_likelihoods(self, points: Any) -> Any:
        """A row for each class."""
        return np.array([law.log_density(np.array(points, float)) for law in self.numeric])

    def number(self, name: str) -> Estimate:
        if name not in self.numbers:
            raise NoClosedForm(f"the number {name}")
        return self.numbers[name]

    def chance(self, criterion: str, actions: Sequence[int], truth: int) -> Estimate:
        """The checked chance that a criterion's rule takes one of these actions."""
        if self.count == len(self.weights(criterion)) == 2:
            size = self.number(f"{criterion}.pfa")
            rows = [[Estimate(1 - size.value, size.error), self.number(f"{criterion}.pmiss")]]
            rows.append([size, self.number(f"{criterion}.pd")])
            terms = [rows[action][truth] for action in actions]
        else:
            terms = [self.number(confusion_name(criterion, action, truth)) for action in actions]
        if len(terms) == 1:
            return terms[0]
        return Estimate(sum(term.value for term in terms), sum(term.error for term in terms))


def normal_moments(law: Distribution) -> tuple[sp.Expr, ...] | None:
    return law.arguments if isinstance(law, Named) and law.family is NORMAL else None


def require_close(found: Any, checked: Any, slack: Any = 0.0) -> None:
    """Working that does not lead to the checked numbers is not shown."""
    if not np.allclose(np.array(found, float), np.array(checked, float), rtol=1e-6, atol=1e-12 + slack):
        raise NoClosedForm("working that agrees with the numbers")
