"""Values of the parameters that meet the assumptions, at which results and claims are tried."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from random import Random
from typing import Any

import sympy as sp

from derive.algebra import Facts
from derive.evaluation.digits import precisely
from derive.model.matrices import drawn_array
from derive.model.problem import ProblemRecord, Value, Values, names_in, put_values
from derive.parsing.printing import to_text

_MOST_SAMPLES = 5000
"""Past this many, a symbolic number of samples is checked at moderate values alone."""
_COUNTS = (3, 1, 2, 5, 4)
"""Numbers of samples to try in turn. One sample can be integrated, and a few show how the count enters."""


def too_many_samples(problem: ProblemRecord, values: Values) -> bool:
    return bool(values.get(str(problem.samples), 0) > _MOST_SAMPLES)


def meets(problem: ProblemRecord, conditions: Iterable[sp.Basic], values: Values) -> bool:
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


def drawn_values(
    problem: ProblemRecord,
    conditions: Sequence[sp.Basic] = (),
    count: int = 1,
    *,
    symbols: Sequence[Any] | None = None,
    held: Values | None = None,
    spread: int = 1,
) -> Iterator[Values]:
    """Up to `count` different sets of values that meet the assumptions and the conditions, the same on every run.

    They are for `symbols`, or for all the problem's, but those that are `held`. `spread` takes them further from 1.
    """
    held, conditions = held or {}, [*problem.assumptions, *conditions]
    wanted = [symbol for symbol in (problem.symbols if symbols is None else symbols) if symbol.name not in held]
    if problem.rule is not None and problem.samples in wanted:
        read = [entry.indices[0] for entry in problem.rule.atoms(sp.Indexed) if entry.indices[0].is_Integer]
        conditions += [problem.samples > max(read)] if any(read) else []
    seen: list[Values] = []
    for values in _candidates(problem, conditions, wanted, held, count, spread, seen) if wanted else [held]:
        if values not in seen and meets(problem, conditions, values):
            seen.append(values)
            yield values
            if len(seen) == count:
                return


def _candidates(
    problem: ProblemRecord,
    conditions: Sequence[sp.Basic],
    wanted: Sequence[Any],
    held: Values,
    count: int,
    spread: int,
    seen: Sequence[Values],
) -> Iterator[Values]:
    plain = (holds for holds in conditions if not holds.has(sp.Indexed) and str(problem.index) not in names_in(holds))
    facts = Facts([put_values(holds, held) for holds in plain], problem.integers)
    scalars, random = [symbol for symbol in wanted if symbol.is_Symbol], Random(0)
    for seed in range(8):
        if not (witnesses := facts.witnesses(scalars, count, seed, spread)):
            return
        for witness in witnesses:
            drawn: dict[str, Value] = {**held, **{symbol.name: value for symbol, value in witness.items()}}
            drawn |= _arrays(problem, wanted, held, random)
            before, few = len(seen), {str(problem.samples): sp.Integer(_COUNTS[len(seen) % len(_COUNTS)])}
            for values in [drawn | few, drawn] if problem.samples in scalars and spread == 1 else [drawn]:
                _complete(values, problem, wanted, random, positive=bool(seed % 2))
                if len(seen) == before:
                    yield values


def _complete(
    values: dict[str, Value], problem: ProblemRecord, wanted: Sequence[Any], random: Random, positive: bool
) -> None:
    """Draw the sequences, and give each complex parameter a phase."""
    for name in (symbol.name for symbol in wanted if not symbol.is_Symbol):
        signs, length = [1] if positive else [1, 1, -1], int(precisely(problem.samples, values))
        entries = (sp.Rational(random.randint(1, 9), 10 if positive else 4) for _ in range(length))
        values[name] = tuple(random.choice(signs) * entry for entry in entries)
    for name in (symbol.name for symbol in wanted if symbol.name in problem.complex_names):
        values[name] = _turned(values[name], random)


def _turned(value: Value, random: Random) -> Value:
    """A real value, or each entry of a sequence, given a phase that keeps its size and keeps it rational."""
    if isinstance(value, tuple):
        return tuple(_turned(entry, random) for entry in value)
    real, imaginary, size = random.choice([(3, 4, 5), (4, -3, 5), (5, 12, 13), (-12, 5, 13)])
    return value * real / size + sp.I * value * imaginary / size


def _arrays(problem: ProblemRecord, wanted: Sequence[Any], held: Values, random: Random) -> dict[str, Value]:
    """The dimension, and the vectors and matrices that are wanted, if the problem has any."""
    if not problem.in_matrices:
        return {}
    stated: Any = problem.hypotheses[0].dimension
    size = held.get(stated.name, sp.Integer(3)) if stated.is_Symbol else stated
    arrays = {one.name: drawn_array(one.axes, int(size), random) for one in wanted if hasattr(one, "axes")}
    return arrays | ({stated.name: size} if stated.is_Symbol else {})


def values_where(problem: ProblemRecord, conditions: Sequence[sp.Basic], count: int = 1) -> Iterator[Values]:
    """Values for all the problem's symbols in one case: its own if they will do, since their numbers are at hand.

    Trial comes before solving the conditions, which can be slow.
    """
    equalities = [condition for condition in conditions if isinstance(condition, sp.Eq)]
    candidates = chain(
        drawn_values(problem, equalities, held=problem.values) if meets(problem, conditions, problem.values) else (),
        drawn_values(problem, equalities, 6),
        drawn_values(problem, equalities, 18, spread=2),
        drawn_values(problem, conditions, count),
    )
    return islice((values for values in candidates if meets(problem, conditions, values)), count)


def described(values: Values) -> str:
    """The values as a user would type them, with long sequences cut short."""

    def text(value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{', '.join(map(text, value[:8]))}{', ..' * (len(value) > 8)}]"
        return to_text(value)

    return ", ".join(f"{name} = {text(value)}" for name, value in sorted(values.items()))
