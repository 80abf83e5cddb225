"""Summaries that stand for the data in `observed`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

from derive.errors import InputError
from derive.model.composite import Summary
from derive.model.symbols import X
from derive.parsing.entries import formula, parse_number
from derive.parsing.expressions import Scope
from derive.parsing.messages import brief

_SUMMARY = re.compile(r"\s*(sum|mean|var|sd|std|min|max)\s*\((.+)\)\s*", re.IGNORECASE)


def is_summaries(item: Any) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(item, Mapping) and any("(" in str(key) for key in item)


def read_summaries(item: Mapping[str, Any], samples: Sequence[str], scope: Scope) -> tuple[Summary, ...]:
    found = []
    for text, entry in item.items():
        match = _SUMMARY.fullmatch(str(text))
        named = [name for name in samples if match and re.search(rf"(?<![A-Za-z_]){name}(?!\w)", match[2])]
        if not match or len(named) != 1:
            raise InputError(
                f"observed: {brief(text)} is not a summary of one sample. Write sum, mean, var, sd, min or max of "
                f'{" or ".join(samples)}, as in "mean({samples[0]})" = 12.9 or "sum(ln({samples[0]}))" = 3.1.'
            )
        inner = re.sub(rf"(?<![A-Za-z_]){named[0]}(?!\w)(\[\w+\])?", "x", match[2])
        kind, value = match[1].lower().replace("std", "sd"), parse_number(entry, f"observed.{text}")
        if kind in ("var", "sd") and value < 0:
            raise InputError(f"observed: {brief(text)} cannot be negative")
        term = formula(inner, "observed", replace(scope, observation=X))
        found.append(Summary(named[0], kind, term, value, str(text).strip()))
    return tuple(found)
