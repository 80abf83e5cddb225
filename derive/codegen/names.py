"""Names in generated code."""

from collections.abc import Iterable

from derive.codegen.nodes import Node
from derive.codegen.operations import NOUNS

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_LONGEST = 32
_NUMBERS = {1.0: "one", 2.0: "two", 0.5: "half"}
_VAGUE = ("total", "gap", "product", "ratio", "square", "root", "logarithm", "term")
_PHRASES = {
    "+": "{}_plus_{}",
    "-": "{}_minus_{}",
    "*": "{}_times_{}",
    "/": "{}_over_{}",
    "pow": "{}_to_the_{}",
    "neg": "minus_{}",
    "square": "{}_squared",
    "total_power": "{}_energy",
    "total": "sum_{}",
    **{op: f"{op}_{{}}" for op in ("sqrt", "log", "exp", "abs", "sin", "cos")},
}


def fresh(word: str, taken: Iterable[str]) -> str:
    """The word, with as many underscores after it as make it differ from all of these."""
    taken = set(taken)
    while word in taken:
        word += "_"
    return word


def ordinal(place: int) -> str:
    """Of a place that counts from 0."""
    return _ORDINALS[place] if place < len(_ORDINALS) else f"number_{place + 1}"


def claimed(word: str, taken: set[str]) -> str:
    """The word, or else "second_word" and so on. The one that is chosen is added to those taken."""
    chosen, place, stem = word, 0, word.lstrip("_")
    while chosen in taken:
        place += 1
        chosen = f"{word.removesuffix(stem)}{ordinal(place)}_{stem}"
    taken.add(chosen)
    return chosen


def described(node: Node) -> str:
    """A name for a part of a formula: the formula in words, such as `sigma_squared`, or else what kind it is."""
    phrase = _in_words(node) if node.size < 8 else None
    if phrase and len(phrase) <= _LONGEST:
        return phrase
    noun = NOUNS.get(node.op, "term")
    longer = f"{noun}_in_{'_and_'.join(sorted(node.names))}"
    return longer if noun in _VAGUE and node.names and len(longer) <= _LONGEST else noun


def _in_words(node: Node) -> str | None:
    if node.op in ("name", "number"):
        return node.value.strip("_") if node.op == "name" else _NUMBERS.get(node.value)
    if node.op == "index":
        return f"{node.args[0].value}_at_{node.value}".replace(", ", "_") if node.args[0].op == "name" else None
    parts = [_in_words(arg) for arg in node.args]
    return _PHRASES[node.op].format(*parts) if node.op in _PHRASES and None not in parts else None
