"""The values of parameters: exact, and checked against the assumptions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import sympy as sp

from derive import limits
from derive.algebra import Facts, line_in
from derive.algebra.arithmetic import check_magnitude, substituted
from derive.errors import InputError
from derive.model.decibels import from_decibels
from derive.model.distributions import Density, Distribution, GaussianVector, Mass, Multinomial
from derive.model.problem import ProblemRecord, Value, Values
from derive.model.symbols import X, by_symbol, parameter, sequence
from derive.parsing.assumptions import ROUNDING
from derive.parsing.criteria import check_entries
from derive.parsing.densities import check_at
from derive.parsing.entries import is_list, listed, parse_number
from derive.parsing.expressions import CONSTANTS
from derive.parsing.general import array_value, settle_dimension
from derive.parsing.guard import guarded
from derive.parsing.imaginary import is_written_complex
from derive.parsing.keys import refuse_slipped_key, table
from derive.parsing.messages import brief, reading, suggestion
from derive.parsing.names import canonical_name
from derive.parsing.numbers import level_in
from derive.parsing.printing import to_text

Record = TypeVar("Record", bound=ProblemRecord)


def with_values(problem: Record, overrides: Mapping[str, Any]) -> Record:
    """The same problem with some values changed or added."""
    return replace(
        problem, values=values_with(problem, overrides), decibels=problem.decibels | named_in_decibels(overrides)
    )


def named_in_decibels(*tables: Mapping[str, Any]) -> frozenset[str]:
    """The names whose value, or one of whose choices, is written in decibels."""

    def has_level(item: Any) -> bool:
        if isinstance(item, Mapping | list | tuple):
            return any(map(has_level, item.values() if isinstance(item, Mapping) else item))
        return isinstance(item, str) and "db" in item.lower()

    return frozenset(canonical_name(str(name)) for given in tables for name, item in given.items() if has_level(item))


def values_with(problem: ProblemRecord, overrides: Mapping[str, Any]) -> Values:
    """The problem's values with the overrides, and with any that those settle."""
    return _merged(problem, problem.values, _exact(problem, overrides)) if overrides else problem.values


def first_values(problem: ProblemRecord, written: Any, overrides: Mapping[str, Any]) -> Values:
    """The values of a problem that has none yet. A list of observed samples gives their number."""
    values, given = _exact(problem, written), _exact(problem, overrides)
    for stated, size in _sizes(problem):
        count: sp.Expr = values.setdefault(stated.name, size) if stated.is_Symbol else stated
        if count.is_number and count != size and str(stated) not in given:
            raise InputError(f"observed: a list of {count} samples is needed, but it has {size}")
    if given:
        return _merged(problem, values, given)
    return _merged(problem, {}, values) if values else {}


def _sizes(problem: ProblemRecord) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Each size as it was stated and as the data have it: that of a sample, or the total of counts in cells."""
    alone = [(problem.samples, problem.observed, law) for law in problem.hypotheses[:1]]
    samples = (
        [(one.count, one.observed, one.laws[0]) for one in problem.composite.samples] if problem.composite else alone
    )
    for count, data, law in samples:
        if count is not None and data is not None:
            yield count, sp.Integer(len(data))
        elif isinstance(data, tuple) and isinstance(law, Multinomial):
            yield law.trials, sp.Add(*data)


def _exact(problem: ProblemRecord, item: Any) -> dict[str, Value]:
    return {name: _value(problem, name, entry, f"values.{name}") for name, entry in _named(problem, item, "values")}


def _merged(problem: ProblemRecord, earlier: Values, given: Values) -> Values:
    values = {**earlier, **given}
    if not problem.in_matrices:
        _settle_length(problem, values, given)
    _settle_shares(problem, values, given)
    if problem.rule is not None and problem.samples is not None and str(problem.samples) in values:
        with reading(f"rule, at {problem.samples} = {values[str(problem.samples)]}"):
            check_entries(problem.rule, problem.samples, values)
    entries = sum(len(value) for value in values.values() if isinstance(value, tuple))
    with reading("values"), guarded(characters=20 * entries + 1000 * len(problem.hypotheses)):
        _check(problem, values)
    if problem.in_matrices:
        settle_dimension(problem, values, given)
    return values


def read_vary(problem: ProblemRecord, item: Any) -> dict[str, tuple[Value, ...]]:
    """The choices for each parameter that homework varies."""
    choices: dict[str, tuple[Value, ...]] = {}
    for name, entry in _named(problem, item, "vary"):
        key = f"vary.{name}"
        entries = _range(entry, key) if isinstance(entry, Mapping) else listed(entry, key)
        choices[name] = tuple(_value(problem, name, choice, key) for choice in entries)
        if not entries:
            raise InputError(f"{key}: there is nothing to choose from")
    return choices


def _range(item: Mapping[str, Any], key: str) -> list[sp.Expr]:
    with reading(key):
        levels = {str(word).lower(): level for word, value in item.items() if (level := level_in(value)) is not None}
    ends = {str(word).lower(): parse_number(value, key) for word, value in item.items()} | levels
    if levels and not {"from", "to"} <= levels.keys():
        raise InputError(f'{key}: write both ends in decibels, as in {{from = "0 dB", to = "10 dB", step = "2 dB"}}')
    if not {"from", "to"} <= ends.keys() <= {"from", "to", "step"}:
        raise InputError(f"{key}: write a range as {{from = 0.5, to = 2, step = 0.25}}")
    step = ends.get("step", sp.S.One)
    if step <= 0:
        raise InputError(f"{key}: the step must be positive")
    count = int(sp.floor((ends["to"] - ends["from"]) / step)) + 1
    with reading(key):
        limits.check(count, limits.SEQUENCE_ENTRIES, "choices")
    points = [ends["from"] + place * step for place in range(count)]
    return list(map(from_decibels, points)) if levels else points


def _named(problem: ProblemRecord, item: Any, heading: str) -> Iterator[tuple[str, Any]]:
    known = problem.taken_names - {problem.index.name if problem.index else ""}
    seen = set()
    for word, value in table(item, heading).items():
        name = canonical_name(str(word))
        if name in seen:
            raise InputError(f"{heading}: {name} is given twice")
        seen.add(name)
        if name not in known and problem.topic is None:
            refuse_slipped_key(name, heading)
            if name in (*CONSTANTS, "x"):
                meaning = "the observation: its value is the key observed" if name == "x" else "a constant"
                raise InputError(f"{heading}: {name} is not a parameter, but {meaning}")
            hint = suggestion(name, known, f"It has {', '.join(sorted(known)) or 'none'}.")
            raise InputError(f"{heading}: the problem has no parameter named {brief(name)}. {hint}")
        yield name, value


def _value(problem: ProblemRecord, name: str, item: Any, key: str) -> Value:
    if axes := next((getattr(symbol, "axes", 0) for symbol in problem.parameters if symbol.name == name), 0):
        return array_value(axes, item, key)
    if (real := name not in problem.complex_names) and is_written_complex(item):
        raise InputError(
            f"{key}: {name} is real in this problem. A parameter in the mean of CN is complex if [values] gives it a "
            'complex value, such as "1 + 0i".'
        )
    in_rule = problem.rule is not None and problem.rule.has(sequence(name))
    if in_rule or sequence(name, real) in problem.parameters or (problem.topic and is_list(item)):
        return tuple(parse_number(entry, key, real) for entry in listed(item, key))
    if is_list(item):
        raise InputError(
            f'{key}: one number is needed, not a list. A known sequence is written {name}[k], with index = "k".'
        )
    value = parse_number(item, key, real)
    if parameter(name) in problem.integers and not value.is_Integer:
        raise InputError(f"{key}: this must be a whole number, not {brief(item)}")
    return value


def _settle_length(problem: ProblemRecord, values: dict[str, Value], given: Values) -> None:
    """A sequence has one entry a sample, so its length gives the number of samples."""
    lengths = {name: len(value) for name, value in values.items() if isinstance(value, tuple)}
    count = problem.samples or sp.S(problem.hypotheses[0].dimension if problem.hypotheses else None)
    if count is None or not lengths:
        return
    if count.is_Symbol:
        if count.name not in given and (fresh := [lengths[name] for name in given if name in lengths]):
            values[count.name] = sp.Integer(fresh[0])
        count = values.setdefault(count.name, sp.Integer(min(lengths.values())))
    for name, length in lengths.items():
        if length != count:
            raise InputError(f"values.{name}: the sequence has {length} entries, but there are {count} samples")


def _settle_shares(problem: ProblemRecord, values: dict[str, Value], given: Values) -> None:
    """Where an equation such as p_0 + p_1 = 1 leaves one name that was not just given, solve it for that name."""
    for equation in (condition for condition in problem.assumptions if isinstance(condition, sp.Eq)):
        symbols = [symbol for symbol in equation.free_symbols if symbol.name not in given]
        unknown = [symbol for symbol in symbols if symbol.name not in values] or symbols
        known = by_symbol(values)
        if not unknown and (abs(substituted(equation.lhs - equation.rhs, known)) < ROUNDING) == sp.true:
            unknown = [max(equation.free_symbols, key=str)]
        if len(unknown) == 1 and (line := line_in(equation.lhs - equation.rhs, unknown[0])):
            with reading("values"):
                value = substituted(-line[1] / line[0], known)
            if value.is_number:
                values[unknown[0].name] = value


def _check_assumptions(problem: ProblemRecord, values: Values, scalars: dict[sp.Basic, sp.Expr]) -> None:
    remaining = []
    for condition in problem.assumptions:
        for point in _points(condition, problem, values, scalars):
            result = condition.func(*(substituted(side, point) for side in condition.args))
            if result == sp.false:
                at = ", ".join(
                    f"{symbol} = {brief(to_text(point[symbol]))}"
                    for symbol in point
                    if symbol in condition.free_symbols
                )
                source = "the assumption" if condition in problem.assume else "the problem's implied assumption"
                raise InputError(f"{at} goes against {source} {brief(to_text(condition))}")
            if result != sp.true:
                remaining.append(result)
    if remaining and Facts(remaining, problem.integers).contradictory:
        raise InputError("these values leave no way to meet the assumptions")


def _check(problem: ProblemRecord, values: Values) -> None:
    scalars = by_symbol(values)
    limits.check(scalars.get(problem.samples, 0), limits.SAMPLES, "samples")
    _check_assumptions(problem, values, scalars)
    if problem.in_matrices:
        return
    for expr in {expr for law in problem.hypotheses for expr in law.expressions() if not expr.is_Atom}:
        try:
            check_magnitude(substituted(expr, scalars) if not expr.has(X) else sp.S.One)
        except InputError as error:
            raise InputError(f"at these values, in {brief(to_text(expr))}, {error}") from None
    for law in problem.hypotheses:
        _check_formulas(law, scalars)


def _check_formulas(law: Distribution, scalars: dict[sp.Basic, sp.Expr]) -> None:
    if isinstance(law, Density | Mass):
        check_at(law, scalars)
    for part in () if isinstance(law, GaussianVector) else law.children():
        _check_formulas(part, scalars)


def _points(
    condition: sp.Rel, problem: ProblemRecord, values: Values, scalars: dict[sp.Basic, sp.Expr]
) -> Iterator[dict[sp.Basic, sp.Expr]]:
    """The values to test a condition at: those of each sample, if it holds the index."""
    count = scalars.get(problem.samples, problem.samples)
    if problem.index is None or not condition.has(problem.index) or count is None or not count.is_Integer:
        yield scalars
        return
    entries = {entry: values[entry.base.name] for entry in condition.atoms(sp.Indexed) if entry.base.name in values}
    for place in range(count) if entries or count <= limits.TABLE_ENTRIES else (0, count - 1):
        yield scalars | {entry: known[place] for entry, known in entries.items()} | {problem.index: sp.Integer(place)}
