"""Solutions for two hypotheses."""

from collections.abc import Mapping
from functools import cached_property
from types import ModuleType
from typing import Any

import sympy as sp

from derive.algebra import branches
from derive.errors import InputError
from derive.model.derivation import FORMULAS, Derivation
from derive.model.problem import Values
from derive.model.steps import Estimate, Worked
from derive.parsing import values_with
from derive.questions.criteria import Criteria
from derive.questions.operating import Operating, missing
from derive.solutions.base import Solution


class PairSolution(Solution):
    def __init__(self, derivation: Derivation, source: str, module: ModuleType) -> None:
        super().__init__(derivation.problem)
        self.derivation, self._source, self._module = derivation, source, module

    def python(self) -> str:
        return self._source

    @cached_property
    def _test_formulas(self) -> dict[str, sp.Basic]:
        cases, found = self.derivation.cases, {}
        for name in (*FORMULAS, "direction"):
            if all(getattr(case, name) is not None for case in cases):
                found[name] = branches((sp.sympify(getattr(case, name)), sp.And(*case.when)) for case in cases)
        return found

    def working_formulas(self) -> Mapping[str, sp.Basic]:
        return self._test_formulas

    def estimates(self, values: Values) -> Mapping[str, Estimate]:
        if missing(self.problem, values):
            return {}
        c = Criteria(Operating(self.derivation, self._module, values))
        return c.ml() | c.map() | c.bayes() | c.minimax() | c.neyman_pearson() | c.auc()

    def numbers(self, /, **overrides: Any) -> dict[str, float]:
        found = super().numbers(**overrides)
        if not found:
            needed = missing(self.problem, values_with(self.problem, overrides))
            raise InputError(f"numbers need values for {', '.join(needed)}. Give them in [values], or as keywords.")
        return found

    def worked(self, values: Values, *, figures: bool = True) -> Worked:
        sections = tuple(section for case in self.derivation.cases for section in case.sections)
        return Worked(
            self.problem, sections, self.derivation.assumptions, self.working_formulas(), self.estimates(values)
        )
