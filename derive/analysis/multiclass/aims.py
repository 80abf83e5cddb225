"""What it takes for the MAP rule among several classes to come down to a target error."""

from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from derive.analysis.binary.target import Target, with_any_count
from derive.errors import InputError
from derive.evaluation.settings import meets
from derive.model.costs import as_numbers
from derive.model.problem import Values
from derive.model.results import Conditions, Estimate

if TYPE_CHECKING:
    from derive.analysis.multiclass import ClassAnalysis


class LeastErrorOfClasses(Target):
    """Its "power" is the error with a minus sign, as between two hypotheses."""

    test = "map."

    def __init__(self, analysis: "ClassAnalysis", unknown: sp.Symbol | None, error: sp.Expr) -> None:
        problem = analysis.problem if unknown is not None else with_any_count(analysis.problem)
        super().__init__(problem, unknown, -error, *problem.priors)
        self._classes = analysis if problem is analysis.problem else analysis.related(problem)
        guesses = dict.fromkeys(error < 1 - prior for prior in problem.priors)  # Always deciding one class does that.
        self.provisos = tuple(sign for sign in guesses if sign != sp.true)

    def _error(self, values: Values) -> Estimate:
        allowed = meets(self.problem, self.problem.assumptions, values)
        if not allowed or (test := self._classes.at(values)) is None:
            raise InputError("these values go against the assumptions")
        weights = (1 - np.eye(len(self.problem.priors))) * as_numbers([self.problem.priors], values)
        return Estimate(*(float((weights * matrix).sum()) for matrix in test.confusion("map")))

    def power_at(self, values: Values) -> float:
        return -self._error(values).value

    def error_at(self, values: Values) -> float:
        found = self._error(values)
        return found.error / max(found.value, found.error, 1e-300)

    def curves(self) -> list[tuple[Conditions, sp.Expr | None]]:
        error = self._classes.closed("map").formulas.get("map.error")
        return [((), None if error is None else -error)]
