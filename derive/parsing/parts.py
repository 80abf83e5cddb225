"""`[[part]]`, and data that follow the values: each part is the whole problem, read with its own keys."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

from derive.errors import InputError, Unsupported
from derive.model.derivation import FORMULAS
from derive.model.parts import Part, Source
from derive.model.problem import ProblemRecord, Values, names_in, put_values
from derive.parsing.entries import is_list, listed, parse_expression, parse_number
from derive.parsing.expressions import CONSTANTS
from derive.parsing.keys import KEYS, key_spelling, table, unknown_key
from derive.parsing.messages import brief
from derive.parsing.names import canonical_name
from derive.parsing.statement import placeholders, read_story, shown_names, task_of, with_dollars
from derive.parsing.syntax import parse_tree

Keys = dict[str, Any]
Read = Callable[[Keys, Mapping[str, Any], set[str]], ProblemRecord]
"""Reads keys, with overrides of their values, and with names that other parts of the problem use."""

_WORDS = ("text", "answer", "points")
_FORMULAS = ("false_alarm", "priors", "costs", "power", "target_error")
_PART_KEYS = (*_WORDS, "ask", *_FORMULAS, "rule", "observed", "find", "values", "vary")
_RESULTS = {*FORMULAS, "distribution", "discriminant", "weights", "confusion", "unrandomised", "strength_needed"}
_RESULTS = _RESULTS - {"roc", "auc"} | {"power_function", "size", "beta", "mle_h0", "posterior"}
"""What `ask` may name that is not a whole question."""
_BEST = re.compile(r"(?i)\b(find|derive|construct|obtain|give) (the|a) [^.]{0,40}(most powerful|\bUMP\b|\bbest\b)")
_OF_ANY_SIZE = re.compile(r"\b(size|level)[- $]*(\\alpha|α)(?!\$? *[=_])")


def read_whole(keys: Keys, overrides: Mapping[str, Any], read: Read) -> ProblemRecord:
    """The problem with its parts, and with a number for each name in its data."""
    keys = _with_any_level(keys)
    follows = bool((valued := _valued(keys)) and _names(keys.get("observed")) & valued)
    if "part" not in keys and not follows:
        return _with_task(replace(read(keys, overrides, set()), words=with_dollars(keys.get("statement", ""))), keys)
    whole, tables = _apart(keys)
    data, used, shown = _shared_names(whole, list(tables.values()))
    shared = data | used | shown
    problem = read({key: entry for key, entry in whole.items() if key != "observed" or not follows}, overrides, shared)
    first = {name: problem.vary[name][0] for name in sorted(data & problem.vary.keys() - problem.values.keys())}
    given = first | {canonical_name(str(name)): value for name, value in overrides.items()}
    if follows or first:
        problem = read(_with_data(whole, {**first, **problem.values}), given, shared)
    texts = (whole.get("statement", ""), *(own.get("text", "") for own in tables.values()))
    problem = replace(problem, words="\n".join(map(with_dollars, texts)))
    parts = (_part(letter, own, whole, given, problem, read) for letter, own in tables.items())
    helpers = data - used - {symbol.name for symbol in problem.symbols}
    problem = replace(problem, parts=tuple(parts), source=Source(keys, overrides, problem.values, frozenset(helpers)))
    return problem if tables else _with_task(problem, keys)


def _with_any_level(keys: Keys) -> Keys:
    """A best test "of size α" has that letter as its level, unless the keys have another use for either."""
    tables = [keys, *(own for _, own in _tables(keys.get("part", [])))]
    words = " ".join(str(own.get(key, "")) for own in tables for key in ("statement", "text"))
    if not (_BEST.search(words) and _OF_ANY_SIZE.search(words) and {"h0", "h1"} <= keys.keys()):
        return keys
    others = any(own.keys() & {"false_alarm", "rule", "observed", "model", "unknown"} for own in tables)
    names = _names([keys["h0"], keys["h1"], keys.get("priors"), keys.get("costs")]).union(*map(_valued, tables))
    return keys if others or "alpha" in names else keys | {"false_alarm": "alpha"}


def _with_task(problem: ProblemRecord, keys: Keys) -> ProblemRecord:
    """A statement that asks something is worked as a part is, and so is an `ask` that names single results."""
    task = task_of(problem, keys.get("observed"))
    results = any("." in word or word in _RESULTS for word in problem.ask)
    if problem.topic or not (task or results):
        return problem
    source = replace(problem.source or Source({}, {}, problem.values, frozenset()), task=task, ask=problem.ask)
    return replace(problem, source=source, ask=() if results else problem.ask)


def _valued(keys: Keys) -> set[str]:
    return {*_by_name(keys, "values"), *_by_name(keys, "vary")}


def _apart(keys: Keys) -> tuple[Keys, dict[str, Keys]]:
    """The keys of the whole problem, and by letter those of each part."""
    if "part" in keys and "ask" in keys:
        raise InputError("ask: with [[part]], each part says what it asks. Take this key out, or move it into a part.")
    whole = {key: entry for key, entry in keys.items() if key != "part"}
    tables = dict(_tables(keys.get("part", [])))
    for letter, own in tables.items():
        _name_choices(letter, own, whole)
    return whole | {"ask": []} if tables else whole, tables


def _shared_names(whole: Keys, tables: list[Keys]) -> tuple[set[str], set[str], set[str]]:
    """Those that stand for data or a part's value, those in a part's formulas, and those that its words show."""

    def entries(*keys: str) -> list[Any]:
        return [own.get(key) for own in tables for key in keys]

    valued = _valued(whole).union(*map(_valued, tables))
    data = _names([whole.get("observed"), *entries("observed", "values")]) & valued
    used = _names(entries(*_FORMULAS)) | _names(entries("rule")) & _valued(whole)
    return data, used, placeholders(*entries(*_WORDS)) & valued


def _with_data(keys: Keys, values: Values) -> Keys:
    return keys | {key: _with_numbers(keys[key], values) for key in keys.keys() & {"observed"}}


def _tables(item: Any) -> Iterator[tuple[str, Keys]]:
    shape = "Start each part with [[part]] on a line of its own, in double brackets."
    if not is_list(item) or isinstance(item, str) or not all(isinstance(one, Mapping) for one in item):
        raise InputError(f"part: a list of tables is needed. {shape}")
    for letter, one in zip(ascii_lowercase, listed(item, "part", len(ascii_lowercase)), strict=False):
        own = {key_spelling(str(word)): entry for word, entry in one.items() if entry is not None}
        for key in sorted(own.keys() - {*_PART_KEYS}):
            if key in KEYS:
                raise InputError(f"part ({letter}): {key} belongs to the whole problem. Move it above every [heading].")
            otherwise = f"A value goes in values = {{name = 1}}. A part's keys are {', '.join(_PART_KEYS)}."
            raise InputError(f"part ({letter}): {unknown_key(key, _PART_KEYS, otherwise)}")
        if "text" not in own:
            raise InputError(f"part ({letter}): text is missing. Give the question in your own words.")
        if not (own.get("ask") or own.get("answer")):
            raise InputError(f'part ({letter}): give ask, such as ask = "map.error", or the answer in your own words.')
        yield letter, own


def _by_name(keys: Mapping[str, Any], key: str) -> Keys:
    return {canonical_name(str(name)): entry for name, entry in table(keys.get(key, {}), key).items()}


def _name_choices(letter: str, own: Keys, whole: Keys) -> None:
    """A part's own choices for `mu` become the problem's choices for `mu_b`, which the part takes as its value."""
    values = _by_name(own, "values")
    for name, choices in _by_name(own, "vary").items():
        helper = f"{name}_{letter}" if "_" not in name else f"{name}{letter}"
        whole["vary"] = _by_name(whole, "vary") | {helper: choices}
        whole["values"] = _by_name(whole, "values") | ({helper: values[name]} if name in values else {})
        own["values"] = values = values | {name: helper}
    own.pop("vary", None)


def _names(item: Any) -> set[str]:
    """The names in every text that the item holds. A text that cannot be read is reported where it is used."""
    if isinstance(item, Mapping | list | tuple):
        return set().union(*map(_names, item.values() if isinstance(item, Mapping) else item))
    with suppress(InputError):
        if isinstance(item, str) and any(map(str.isalpha, item)):
            names = {tree.children[0].value for tree in parse_tree(item).subtrees() if tree.data == "name"}
            return names - {"x", *CONSTANTS}
    return set()


def _with_numbers(item: Any, values: Values) -> Any:
    """Data, with each text that uses the problem's values worked out."""
    if isinstance(item, Mapping):
        return {key: _with_numbers(entry, values) for key, entry in item.items()}
    if not (names := _names(item)) & values.keys():
        return item
    if is_list(item):
        return [_with_numbers(entry, values) for entry in listed(item, "observed")]
    number = put_values(parse_expression(item, key=brief(item)), values)
    if missing := names_in(number) & names:
        raise InputError(f"{brief(item)}: {min(missing)} needs one number as its value, in [values] or [vary]")
    return number


def _part(letter: str, own: Keys, whole: Keys, given: Keys, problem: ProblemRecord, read: Read) -> Part:
    try:
        values = _with_numbers(_by_name(own, "values"), problem.values)
        keys = whole | {key: entry for key, entry in own.items() if key not in (*_WORDS, "values")}
        counts = _names(whole.get("samples"))
        if "observed" not in own and counts & values.keys():  # The problem's data are of another size.
            keys.pop("observed", None)
            values = {name: problem.values[name] for name in counts & problem.values.keys()} | values
        keys = {key: entry for key, entry in keys.items() if key not in ("statement", "vary")}
        numbers = {name: parse_number(values[name], name) for name in _names(keys.get("observed")) & values.keys()}
        keys = _with_data(keys, {**problem.values, **numbers})
        theirs = replace(read(keys, given | values, set(problem.taken_names)), vary=problem.vary, words=problem.words)
        valued = shown_names(theirs)
        text, answer = (
            read_story(own.get(key, ""), f"part ({letter})", set(), valued, problem.notation) for key in _WORDS[:2]
        )
        points = parse_number(own["points"], "points") if "points" in own else None
        if points is not None and points < 0:
            raise InputError("points: this cannot be negative")
    except (InputError, Unsupported) as error:
        raise type(error)(f"part ({letter}): {str(error).removeprefix(f'part ({letter}): ')}") from None
    return Part(letter, text, theirs, answer, points, tuple(_by_name(own, "values")))
