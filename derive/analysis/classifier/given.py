"""A rule that the question gives on one real observation, scored as a classifier is."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.classifier.errors import Errors
from derive.analysis.classifier.line import Line
from derive.analysis.multiclass.rules import Region
from derive.model.symbols import X


class _GivenLine(Line):
    def _solved(self) -> list[Region]:
        rule = self.classes.problem.rule
        relations = rule.atoms(sp.core.relational.Relational) if isinstance(rule, sp.Basic) else ()
        if not relations or any(one.lhs != X or not one.rhs.is_number for one in relations):
            raise NoClosedForm("a rule that compares the observation with numbers")
        ends = sorted({one.rhs for one in relations})
        inside = [ends[0] - 1, *((lo + hi) / 2 for lo, hi in pairwise(ends)), ends[-1] + 1]
        spans = pairwise([-sp.oo, *ends, sp.oo])
        return [Region(*span, int(bool(rule.xreplace({X: x})))) for span, x in zip(spans, inside, strict=True)]


class GivenErrors(Errors):
    def _key(self, what: Any) -> Any:
        return super()._key(what), self.classes.problem.rule

    @cached_property
    def line(self) -> Line:
        return _GivenLine(self.classes, self.criterion)
