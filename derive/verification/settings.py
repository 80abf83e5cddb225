"""The values of the parameters at which results are checked."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Any

import sympy as sp

from derive.algebra import Facts
from derive.model.problem import ProblemRecord, Value, Values
from derive.parsing.printing import to_text
from derive.verification.digits import precisely

_MOST_SAMPLES = 5000
"""Past this many, a symbolic number of samples is checked at moderate values alone."""
_COUNTS = (3, 1, 2, 5, 4)
"""Numbers of samples to try in turn. One sample can be integrated, and a few show how the count enters."""


def names_in(*formulas: Any) -> set[str]:
    """The names that the formulas need values for."""
    return {str(symbol) for formula in formulas for symbol in formula.free_symbols if not symbol.is_Indexed}


def too_many_samples(problem: ProblemRecord, values: Values) -> bool:
    return bool(values.get(str(problem.samples), 0) > _MOST_SAMPLES)


def meets(problem: ProblemRecord, conditions: Sequence[sp.Basic], values: Values) -> bool:
    """Whether the values break no condition. One that holds the sample index must hold for every sample."""
    for condition in conditions:
        unknown = names_in(condition) - values.keys()
        if unknown == {str(problem.index)} and names_in(problem.samples) <= values.keys():
            places = range(min(int(precisely(problem.samples, values)), 100))
            if not all(precisely(condition, {**values, str(problem.index): place}) is True for place in places):
                return False
        elif not unknown and precisely(condition, values) is not True:
            return False
    return True


def sampled_values(
    problem: ProblemRecord, parameters: Sequence[Any], conditions: Sequence[sp.Basic], count: int
) -> list[Values]:
    """Up to `count` different sets of moderate values that meet the conditions."""
    if not parameters:
        return [{}]
    if problem.rule is not None and problem.samples is not None and problem.samples in parameters:
        read = [entry.indices[0] for entry in problem.rule.atoms(sp.Indexed) if entry.indices[0].is_Integer]
        conditions = [*conditions, *[problem.samples > max(read, default=0)] * any(read)]
    return list(islice(_candidates(problem, parameters, conditions, count), count))


def _candidates(
    problem: ProblemRecord, parameters: Sequence[Any], conditions: Sequence[sp.Basic], count: int
) -> Iterator[Values]:
    plain = [holds for holds in conditions if not holds.has(sp.Indexed) and str(problem.index) not in names_in(holds)]
    facts = Facts(plain, problem.integers)
    scalars = [symbol for symbol in parameters if not isinstance(symbol, sp.IndexedBase)]
    sequences = [symbol.name for symbol in parameters if isinstance(symbol, sp.IndexedBase)]
    random, seen = Random(0), list[Values]()
    for seed in range(8):
        witnesses = facts.witnesses(scalars, count, seed)
        if not witnesses:
            return
        for witness in witnesses:
            drawn: dict[str, Value] = {symbol.name: value for symbol, value in witness.items()}
            options = [drawn]
            if isinstance(problem.samples, sp.Symbol):
                options.insert(0, drawn | {problem.samples.name: sp.Integer(_COUNTS[len(seen) % len(_COUNTS)])})
            for values in options:
                for name in sequences:
                    signs = [1] if seed % 2 else [1, 1, -1]
                    length = int(precisely(problem.samples, values))
                    entries = (sp.Rational(random.randint(1, 9), 10 if seed % 2 else 4) for _ in range(length))
                    values[name] = tuple(random.choice(signs) * entry for entry in entries)
                if values not in seen and meets(problem, conditions, values):
                    seen.append(values)
                    yield values
                    break


def described(values: Values) -> str:
    """The values as a user would type them, with long sequences cut short."""

    def text(value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{', '.join(map(text, value[:8]))}{', ..' * (len(value) > 8)}]"
        return to_text(value)

    return ", ".join(f"{name} = {text(value)}" for name, value in sorted(values.items()))
