"""The keys that say how to decide: priors, costs, levels, a given rule, an observation, and the parts asked for."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.model.aggregates import Extreme
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.symbols import ANY_COUNT, COMPLEX_DATA, COMPLEX_X, DATA, X
from derive.parsing.assumptions import Assumptions
from derive.parsing.entries import formula, is_list, listed, parse_number, parsed, plain_text, scope_of
from derive.parsing.expressions import Scope
from derive.parsing.imaginary import refuse_lookalikes
from derive.parsing.keys import key_spelling
from derive.parsing.messages import brief, reading, suggestion
from derive.parsing.names import canonical_name
from derive.parsing.printing import to_text
from derive.parsing.summaries import is_summaries, read_summaries

OPEN_INDEX = sp.Symbol("sample index", real=True)
"""Stands in a rule for our own index, whose name is chosen once all the user's names are known."""
_MOST_READINGS = 1000


def with_criteria(
    problem: ProblemRecord, keys: Mapping[str, Any], scope: Scope, assumptions: Assumptions
) -> ProblemRecord:
    classes = len(problem.hypotheses)
    _check_keys(keys, classes)
    searched = "rule" in keys and "power" in keys and isinstance(problem.samples, sp.Integer)
    costs = _costs(keys.get("costs"), classes, scope)
    return replace(
        problem,
        costs=costs,
        priors=problem.priors or _priors(keys.get("priors"), len(costs[0]) if costs else 0, scope, assumptions),
        false_alarm=_probability(keys.get("false_alarm"), "false_alarm", scope, assumptions),
        power=_probability(keys.get("power"), "power", scope, assumptions),
        target_error=_probability(keys.get("target_error"), "target_error", scope, assumptions),
        rule_of_any_count=_rule(keys["rule"], replace(problem, samples=ANY_COUNT), scope) if searched else None,
        find=unknown_named(keys["find"], problem) if "find" in keys else None,
        rule=_rule(keys["rule"], problem, scope) if "rule" in keys else None,
        **({} if problem.composite or "observed" not in keys else _data(keys["observed"], problem, scope)),
        ask=_ask(keys.get("ask", [])),
    )


def _check_keys(keys: Mapping[str, Any], classes: int) -> None:
    """Refuse a key that needs another, or another number of hypotheses."""
    for key in ("false_alarm", "power", "target_error", "rule"):
        if key in keys and classes != 2 and not (key == "target_error" and classes > 2):
            raise InputError(f"{key}: this applies only to a test between two hypotheses")
    for key in ("observed", "samples"):
        if key in keys and not classes:
            raise InputError(f"{key}: this needs hypotheses")
    if "power" in keys and not ("false_alarm" in keys or "rule" in keys and keys.keys() & {"samples", "find"}):
        raise InputError("power: a target power needs a level, so give false_alarm too")
    if "find" in keys and not keys.keys() & {"power", "target_error"}:
        raise InputError("find: this names the parameter that is to reach a target, so give power or target_error too")


def _priors(item: Any, classes: int, scope: Scope, assumptions: Assumptions) -> tuple[sp.Expr, ...]:
    if item is None:
        return tuple(sp.Rational(1, classes) for _ in range(classes))
    priors = tuple(formula(entry, "priors", scope) for entry in listed(item, "priors", limits.CLASSES))
    with reading("priors"):
        if len(priors) != classes:
            raise InputError(f"{classes} are needed, one for each hypothesis, but there are {len(priors)}")
        for prior in priors:
            assumptions.need_positive(prior, "a prior")
        return assumptions.need_total(priors, "the priors")


def _costs(item: Any, classes: int, scope: Scope) -> tuple[tuple[sp.Expr, ...], ...]:
    """The cost table. With no hypotheses, `classes` is 0 and the costs may be infinite."""
    if item is None:
        return tuple(tuple(sp.Integer(int(i != j)) for j in range(classes)) for i in range(classes))
    shape = "Write one row for each decision, with one cost for each hypothesis: [[0, 1], [1, 0]]."
    rows = listed(item, "costs", limits.CLASSES)
    if not rows or not all(map(is_list, rows)):
        raise InputError(f"costs: a list of rows is needed. {shape}")
    costs = tuple(
        tuple(formula(entry, "costs", scope, infinite=not classes) for entry in listed(row, "costs", limits.CLASSES))
        for row in rows
    )
    columns = classes or max(len(costs[0]), 2)
    if len(costs) < max(classes, 2) or any(len(row) != columns for row in costs):
        raise InputError(f"costs: at least {max(classes, 2)} rows of {columns} entries are needed. {shape}")
    return costs


def _probability(item: Any, key: str, scope: Scope, assumptions: Assumptions) -> sp.Expr | None:
    if item is None:
        return None
    level = formula(item, key, scope)
    with reading(key):
        if not level.is_number:
            assumptions.need_positive(level, "a probability")
            assumptions.need(level < 1, "a probability must be below 1")
        elif not 0 <= level <= 1:
            raise InputError(f'a probability is between 0 and 1, not {brief(item)}. Five in a hundred is 0.05 or "5%".')
    return level


def unknown_named(item: Any, problem: ProblemRecord) -> sp.Symbol | None:
    """The parameter to solve for, or None for the number of samples."""
    name = canonical_name(plain_text(item, "find").strip())
    scalars = {symbol.name: symbol for symbol in problem.parameters if symbol.is_Symbol}
    if name == str(problem.samples) or name in ("samples", "n") and name not in scalars:
        return None
    if name not in scalars:
        hint = suggestion(name, scalars, f"They have {', '.join(scalars) or 'none'}.")
        raise InputError(f"find: the hypotheses have no parameter named {brief(name)}. {hint}")
    if name in problem.complex_names:
        raise InputError(
            f"find: {name} is complex. Write it as a real amplitude times a phase, and find the amplitude."
        )
    return scalars[name]


def _rule(item: Any, problem: ProblemRecord, scope: Scope) -> sp.Basic:
    inner = replace(
        scope_of(problem),
        index=problem.index or OPEN_INDEX,
        names=scope.names,
        defined=scope.defined,
        complex_names=scope.complex_names,
    )
    with parsed(item, "rule", inner) as (reader, tree):
        rule = reader.condition(tree)
        if problem.samples is None and problem.hypotheses[0].dimension is None and rule.atoms(sp.Indexed):
            raise InputError("there is one observation, x, so it takes no index. For several, give the key samples.")
        _check_rule(rule, problem, scope.defined)
    return rule


def _check_rule(rule: sp.Basic, problem: ProblemRecord, defined: frozenset[str]) -> None:
    if not rule.has(X, COMPLEX_X, DATA, COMPLEX_DATA):
        raise InputError("this must be a condition on the observation x, such as x > 2 or sum(x) >= 5")
    dimension = problem.hypotheses[0].dimension
    unindexed = rule.xreplace({entry: sp.Dummy(real=True) for entry in rule.atoms(sp.Indexed)})
    if (problem.samples or dimension) and unindexed.has(X, COMPLEX_X):
        raise InputError(
            "x holds several numbers, so say which function of them is meant: sum(x), mean(x), min(x) or max(x)"
        )
    if problem.hypotheses[0].complex:
        refuse_lookalikes(set(map(str, unindexed.free_symbols)) - defined)
    check_entries(rule, problem.samples or sp.S(dimension or 0), {})


def check_entries(rule: sp.Basic, count: sp.Expr, values: Values) -> None:
    """Refuse a rule that reads a sample or a component outside the `count` that there are, at these values."""
    outside = rule.replace(lambda part: isinstance(part, sp.Sum | Extreme), lambda _: sp.Dummy(real=True))
    for entry in sp.ordered(rule.atoms(sp.Indexed)):
        place = entry.indices[0]
        running = place.free_symbols - count.free_symbols
        ends = [place.xreplace(dict.fromkeys(running, end)) for end in (sp.S.Zero, count - 1)]
        beyond = any(put_values(room, values).is_negative for end in ends for room in (end, count - 1 - end))
        if beyond or len(entry.indices) > 1 or not place.is_Integer and outside.has(entry):
            raise InputError(
                f"there is no {to_text(entry)}. Samples and components count from 0, and sum(..) runs over them all."
            )


def _data(item: Any, problem: ProblemRecord, scope: Scope) -> dict[str, Any]:
    if is_summaries(item):
        return {"summaries": read_summaries(item, ["x"], scope)}
    if problem.samples is None and (readings := _readings(item, problem)):
        return {"readings": readings}
    return {"observed": read_observed(item, problem)}


def _readings(item: Any, problem: ProblemRecord) -> tuple[Any, ...]:
    """Several separate observations, or one that lacks a feature; none for any other item."""
    if not _is_bracketed(item):
        return ()
    if isinstance(item, str) and "?" in item:
        item = [row.split(",") for row in re.findall(r"\[([^][]*)\]", item)]
    entries, dimension = listed(item, "observed"), problem.hypotheses[0].dimension
    if not dimension:
        limits.check(len(entries), _MOST_READINGS, "separate readings")
        return tuple(read_observed(entry, problem) for entry in entries) if len(entries) > 1 else ()
    nested = bool(entries) and all(map(_is_bracketed, entries))
    rows = [listed(entry, "observed") for entry in entries] if nested else [entries]
    limits.check(len(rows), _MOST_READINGS, "separate readings")
    column = len(rows) == dimension and len(rows[0]) == 1
    whole = not any(map(_is_missing, chain(*rows)))
    return () if whole and (column or not nested) else tuple(_with_gaps(row, problem) for row in rows)


def _is_bracketed(item: Any) -> bool:
    return is_list(item) or isinstance(item, str) and item.strip().startswith("[")


def _is_missing(entry: Any) -> bool:
    return entry is None or str(entry).strip().lower() in ("?", "nan", "na")


def _with_gaps(row: list[Any], problem: ProblemRecord) -> tuple[Any, ...]:
    if row and all(map(_is_missing, row)):
        raise InputError("observed: a reading needs at least one feature")
    read = read_observed([0 if _is_missing(entry) else entry for entry in row], problem)
    return tuple(None if _is_missing(entry) else value for entry, value in zip(row, read, strict=True))


def read_observed(item: Any, problem: ProblemRecord) -> Any:
    """An exact number, or tuples of them: samples outside, components inside."""
    law = problem.hypotheses[0]

    def nested(entry: Any, shape: list[tuple[Any, str]]) -> Any:
        if not shape:
            single = entry[0] if isinstance(entry, list) and len(entry) == 1 else entry
            return parse_number(single, "observed", real=not law.complex)
        count, what = shape[0]
        entries = listed(entry, "observed") if is_list(entry) or isinstance(entry, str) else [entry]
        if not entries or (sp.S(count).is_Integer and len(entries) != count):
            raise InputError(f"observed: a list of {count} {what} is needed, but it has {len(entries)}")
        return tuple(nested(inner, shape[1:]) for inner in entries)

    return nested(item, [axis for axis in ((problem.samples, "samples"), (law.dimension, "components")) if axis[0]])


def _ask(item: Any) -> tuple[str, ...]:
    words = item.split(",") if isinstance(item, str) else listed(item, "ask", limits.CLASSES)
    return tuple(key_spelling(plain_text(word, "ask").replace("–", "-")) for word in words)
