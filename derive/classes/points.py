"""Admissible values of the parameters, at which formulas can be checked."""

from collections.abc import Iterator, Sequence

import sympy as sp

from derive.algebra import Facts
from derive.classes.criteria import all_parameters
from derive.model.problem import ProblemRecord, Values, put_values


def meets(conditions: Sequence[sp.Basic], values: Values) -> bool:
    return all(put_values(condition, values) == sp.true for condition in conditions)


def completed(problem: ProblemRecord, values: Values) -> Values | None:
    """The values, with admissible ones for the parameters that have none."""
    return next(_completions(problem, values, (), 1), None)


def points_where(problem: ProblemRecord, conditions: Sequence[sp.Basic]) -> Iterator[Values]:
    """Values that meet the conditions, the problem's own first. Inequalities are met by trial, since they may be hard."""
    equalities = [condition for condition in conditions if isinstance(condition, sp.Eq)]
    for start, count in ((problem.values, 1), ({}, 16), ({}, 200)):
        yield from (point for point in _completions(problem, start, equalities, count) if meets(conditions, point))


def _completions(problem: ProblemRecord, values: Values, more: Sequence[sp.Basic], count: int) -> Iterator[Values]:
    sequences = [symbol.name for symbol in problem.parameters if not symbol.is_Symbol]
    if any(name not in values for name in sequences):
        length = values.get(str(problem.samples), problem.samples)
        length = length if isinstance(length, sp.Integer) else sp.Integer(3)
        lists = {
            name: tuple(sp.Rational(k % 3 + 1, power) ** power for k in range(length))
            for power, name in enumerate(sequences, 1)
        }
        values = {str(problem.samples): length, **lists, **values}
    missing = [symbol for symbol in all_parameters(problem) if symbol.name not in values]
    if not missing:
        yield values
        return
    known = [put_values(fact, values) for fact in (*problem.assumptions, *more)]
    for found in Facts(known, problem.integers).witnesses(missing, count, seed=count):
        yield {**values, **{symbol.name: value for symbol, value in found.items()}}
