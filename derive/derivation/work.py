"""What the rules share while they derive one case: the problem, its facts, and the steps so far."""

from collections import defaultdict
from typing import Any

import sympy as sp

from derive.algebra import Facts, neat
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, step
from derive.model.symbols import X

SECTIONS = ("densities", "ratio", "threshold", "errors", "roc")


class Work:
    def __init__(self, problem: ProblemRecord, facts: Facts) -> None:
        self.problem = problem
        self.facts = facts
        self.own = problem.own
        self.ratio = sp.Function("L")(X)
        """What the working calls the log-likelihood ratio where it is the statistic."""
        self._steps: dict[str, list[Step]] = defaultdict(list)

    def note(self, section: str, rule: str, /, **data: Any) -> None:
        self._steps[section].append(step(rule, **data))

    def sections(self) -> tuple[Section, ...]:
        return tuple(Section(name, tuple(self._steps[name])) for name in SECTIONS if self._steps[name])

    def neat(self, expr: sp.Expr, variable: sp.Expr | None = None) -> sp.Expr:
        return neat(expr, self.facts, variable)
