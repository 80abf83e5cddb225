"""Admissible values of the parameters, at which formulas can be checked."""

from collections.abc import Iterator, Sequence
from random import Random

import sympy as sp

from derive.algebra import Facts
from derive.classes.criteria import all_parameters
from derive.model.problem import ProblemRecord, Values, put_values


def meets(conditions: Sequence[sp.Basic], values: Values) -> bool:
    return all(put_values(condition, values) == sp.true for condition in conditions)


def points_where(problem: ProblemRecord, conditions: Sequence[sp.Basic]) -> Iterator[Values]:
    """Values that meet the conditions, the problem's own first. Trial comes before solving, which can be slow."""
    equalities = [condition for condition in conditions if isinstance(condition, sp.Eq)]
    trials = [(problem.values, equalities, 0), *(({}, equalities, seed) for seed in range(24))]
    for start, known, seed in (*trials, *(({}, conditions, seed) for seed in range(2))):
        point = completed(problem, start, known, seed)
        if point is not None and meets(conditions, point):
            yield point


def completed(problem: ProblemRecord, values: Values, more: Sequence[sp.Basic] = (), seed: int = 0) -> Values | None:
    """The values, with admissible ones for the parameters that have none."""
    sequences = [symbol.name for symbol in problem.parameters if not symbol.is_Symbol]
    if any(name not in values for name in sequences):
        length = values.get(str(problem.samples), problem.samples)
        length = length if isinstance(length, sp.Integer) else sp.Integer(3)
        lists = {
            name: tuple(sp.Rational(k % 3 + 1, power) ** power for k in range(length))
            for power, name in enumerate(sequences, 1)
        }
        values = {str(problem.samples): length, **lists, **values}
    values = {**_shares(problem, values, seed), **values} if not more else values
    missing = [symbol for symbol in all_parameters(problem) if symbol.name not in values]
    if not missing:
        return values
    known = [put_values(fact, values) for fact in (*problem.assumptions, *more)]
    found = Facts(known, problem.integers).witnesses(missing, 1, seed)
    return {**values, **{symbol.name: value for symbol, value in found[0].items()}} if found else None


def _shares(problem: ProblemRecord, values: Values, seed: int) -> Values:
    """Widely varied values for priors that are plain symbols, if nothing is assumed of them but their sum."""
    priors = [put_values(prior, values) for prior in problem.priors]
    free = [prior for prior in priors if not prior.is_number]
    bound = {*problem.parameters}.union(*(fact.free_symbols for fact in problem.assume))
    if len(set(free)) < len(free) or not all(prior.is_Symbol and prior not in bound for prior in free):
        return {}
    random, rest = Random(seed), 1 - sp.Add(*(prior for prior in priors if prior.is_number))
    parts = [3 ** random.randint(0, 4) for _ in free]
    return {prior.name: rest * part / sum(parts) for prior, part in zip(free, parts, strict=True)}


def exactly(formula: sp.Expr, values: Values) -> sp.Expr | None:
    """The formula at the values, or None where that raises a fraction to a power whose digits could take minutes."""
    powers = [power for power in formula.atoms(sp.Pow, sp.exp) if power.exp.free_symbols]
    held = {symbol.name for power in powers if power.is_Pow or power.has(sp.log) for symbol in power.free_symbols}
    numbers = (number for name in held & values.keys() for number in sp.Tuple(values[name]).atoms(sp.Rational))
    return put_values(formula, values) if all(abs(number.p) * number.q <= 100 for number in numbers) else None
