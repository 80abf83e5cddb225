"""The keys of a problem file."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from derive.errors import InputError
from derive.parsing.messages import brief, suggestion

KEYS = (
    *("title", "statement", "name", "names", "actions", "h0", "h1", "hypotheses", "assume", "samples", "index"),
    *("model", "unknown", "random"),
    *("dimension", "classes"),
    *("priors", "costs", "false_alarm", "power", "target_error", "find", "rule", "observed", "ask", "points"),
    *("values", "vary", "notation", "part"),
)
TOPIC_KEYS = ("topic", "function", "design")
_OTHER_WORDS = {
    **dict.fromkeys(("alpha", "pfa", "p_fa", "level", "size", "significance"), "false_alarm"),
    **dict.fromkeys(("assumptions", "assumption", "conditions"), "assume"),
    **dict.fromkeys(("parameters", "params"), "values"),
    **dict.fromkeys(("n", "sample_size"), "samples"),
    "h2": "hypotheses",
    "unknowns": "unknown",
    "nuisance": "unknown",
    "marks": "points",
    "parts": "part",
    "null": "h0",
    "ho": "h0",
    "alternative": "h1",
    "ha": "h1",
    "pd": "power",
    "solve_for": "find",
    "x": "observed",
}


def key_spelling(word: str) -> str:
    """`false_alarm` for `False-Alarm`, and `h0` for `H_0`."""
    word = re.sub(r"[-\s]+", "_", unicodedata.normalize("NFKC", word).strip().lower())
    return re.sub(r"^h_(\d)$", r"h\1", word)


def known_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys in their usual spelling, without those that are None."""
    keys: dict[str, Any] = {}
    for word, value in given.items():
        key = key_spelling(word)
        if key in keys:
            raise InputError(f"{key} is given twice")
        if key not in KEYS + TOPIC_KEYS:
            otherwise = f"A parameter's value goes under [values]. The keys are {', '.join(KEYS)}."
            raise InputError(unknown_key(word, KEYS, otherwise))
        if value is not None:
            keys[key] = value
    if "topic" not in keys and (stray := [key for key in TOPIC_KEYS if key in keys]):
        raise InputError(f"{stray[0]}: this key belongs to a topic. A test has the keys h0 and h1, or hypotheses.")
    return keys


def unknown_key(word: str, known: Iterable[str], otherwise: str) -> str:
    """The message for a key that is not one of those known."""
    key = key_spelling(word)
    return f"{brief(word)}: there is no such key. {suggestion(_OTHER_WORDS.get(key, key), known, otherwise)}"


def table(item: Any, key: str) -> Mapping[Any, Any]:
    if not isinstance(item, Mapping):
        raise InputError(f"{key}: a table is needed. Write [{key}] on a line, and under it one name = value a line.")
    return item


def refuse_slipped_key(name: str, heading: str) -> None:
    """TOML puts every line after a heading under that heading."""
    if key_spelling(name) in KEYS:
        raise InputError(
            f"{heading}: {name} is a key of the problem, not an entry of this table. Move it above every [heading]."
        )
