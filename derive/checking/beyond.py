"""Settings that the assumptions allow but that lie outside the case which a solution adopted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from derive.checking.settings import Setting, varied_values
from derive.driver import solve
from derive.errors import Unsupported
from derive.evaluation.settings import meets
from derive.solution import Solution

_DRAWS = ((2, 1), (1, 3))
_MOST_SOLUTIONS = 12


def settings_beyond(solution: Solution, provisos: Sequence[sp.Basic]) -> Iterator[Setting]:
    """Values that break each adopted condition in turn, each with a solution that holds for it."""
    problem, adopted = solution.problem, solution.analysis.adopted
    others: list[Solution] = []
    provisos = [proviso for proviso in provisos if proviso not in adopted]
    for place, condition in enumerate(adopted):
        for opposite in _opposites(condition):
            for values in varied_values(problem, (*adopted[:place], opposite, *provisos), _DRAWS):
                found = next((other for other in others if meets(problem, other.analysis.adopted, values)), None)
                if found is None and len(others) < _MOST_SOLUTIONS:
                    with suppress(Unsupported):
                        others.append(found := solve(replace(problem, values=values)))
                if found is not None:
                    yield Setting(found, values)


def _opposites(condition: sp.Basic) -> list[sp.Basic]:
    """The strict inequalities that break it. A borderline is left to the verdict's scope."""
    kinds = {"==": (sp.Gt, sp.Lt), "!=": (), ">": (sp.Lt,), ">=": (sp.Lt,), "<": (sp.Gt,), "<=": (sp.Gt,)}
    return [kind(*condition.args) for kind in kinds[condition.rel_op]] if isinstance(condition, sp.Rel) else []
