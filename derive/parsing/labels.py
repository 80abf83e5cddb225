"""The keys that only change how a problem is shown."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from derive import limits
from derive.errors import InputError
from derive.files import safe_name
from derive.model.problem import ProblemRecord
from derive.parsing.entries import listed, parse_number, plain_text
from derive.parsing.keys import refuse_slipped_key, table
from derive.parsing.names import canonical_name, with_backslashes


def labelled(problem: ProblemRecord, keys: Mapping[str, Any]) -> ProblemRecord:
    title = _one_line(keys.get("title", ""), "title")
    points = parse_number(keys["points"], "points") if "points" in keys else None
    if points is not None and points < 0:
        raise InputError("points: this cannot be negative")
    return replace(
        problem,
        title=title,
        name=safe_name(_one_line(keys.get("name", title.lower()), "name")),
        names=_labels(keys, "names", len(problem.priors), "hypothesis"),
        actions=_labels(keys, "actions", len(problem.costs), "row of costs"),
        notation=_notation(keys.get("notation", {})),
        points=points,
    )


def _one_line(item: Any, key: str) -> str:
    return " ".join(plain_text(item, key).split())


def _labels(keys: Mapping[str, Any], key: str, count: int, each: str) -> tuple[str, ...]:
    if key not in keys:
        return ()
    given = keys[key].split(",") if isinstance(keys[key], str) else listed(keys[key], key, limits.CLASSES)
    labels = tuple(_one_line(label, key) for label in given)
    if not len(labels) == len(set(labels) - {""}) == count:
        raise InputError(f"{key}: {count} different labels are needed, one for each {each}")
    return labels


def _notation(item: Any) -> dict[str, str]:
    notation = {}
    for name, value in table({"preset": item} if isinstance(item, str) else item, "notation").items():
        if str(name) not in ("index", "power", "H0", "H1", "H_0", "H_1"):
            refuse_slipped_key(str(name), "notation")
        text = with_backslashes(value) if isinstance(value, str) else value
        notation[canonical_name(str(name))] = plain_text(text, f"notation.{name}")
    return notation
