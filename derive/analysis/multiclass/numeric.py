"""The rules among three classes or more at given values, as their generated module gives them."""

from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from derive.analysis.multiclass.gains import simplest_criterion
from derive.analysis.multiclass.module import CONFUSIONS
from derive.analysis.multiclass.rules import Rule
from derive.analysis.multiclass.structure import Structure
from derive.errors import InputError, Unsupported
from derive.evaluation.calling import ModuleAt
from derive.evaluation.digits import precisely
from derive.model.costs import as_numbers, weights_of
from derive.model.problem import Values


class Classifier(ModuleAt):
    """`given` are the values that results may rest on. The `complete` ones add any that only the module needs."""

    def __init__(self, structure: Structure, module: ModuleType, given: Values, complete: Values) -> None:
        super().__init__(module, structure.problem.decision_parameters, complete)
        self.problem, self.line, self.given = structure.problem, structure.line, given
        self._matrices: dict[str, tuple[Any, Any]] = {}

    def confusion(self, criterion: str) -> tuple[Any, Any]:
        """The matrix, and the absolute errors of its entries."""
        if (rule := simplest_criterion(self.problem, criterion)) not in self._matrices:
            self._matrices[rule] = self.call(CONFUSIONS[rule]), self.call("error_bounds", rule)
        return self._matrices[rule]

    def confirms(self, rule: Rule, criterion: str) -> bool:
        """Whether the rule's formulas agree with the module's own integration."""
        try:
            matrix, errors = self.confusion(criterion)
        except (InputError, Unsupported):
            return False
        claimed = np.array([[float(precisely(entry, self.values)) for entry in row] for row in rule.confusion])
        return bool(np.all(abs(claimed - matrix) <= 1e-6 * matrix + 3 * errors + 1e-13))

    def regions(self, criterion: str) -> list[tuple[float, float, int]]:
        """The ends and the action of each of a rule's intervals on the one sufficient statistic, if there is one."""
        from derive.codegen.laws import numeric_laws
        from derive.numerics.decisions import decision_intervals

        if self.line is None:
            return []
        laws = numeric_laws(replace(self.problem, samples=None, index=None), self.values, self.line.laws)
        return decision_intervals(laws, as_numbers(weights_of(self.problem, criterion), self.values))
