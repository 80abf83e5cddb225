"""Errors that name the key, point at the place and suggest a mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from derive.errors import InputError

_MARGIN = 50


class Misread(InputError):
    """A fault in a stretch of an expression's text."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.start, self.end = start, end


@contextmanager
def reading(key: str, text: str = "") -> Iterator[None]:
    """Put the key, and the place where one is known, on any InputError."""
    try:
        yield
    except Misread as error:
        raise InputError(f"{key}: {error}\n{pointer(text, error.start, error.end)}") from None
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def pointer(text: str, start: int, end: int) -> str:
    """Two lines: the text around a stretch, and carets under it."""
    end = min(end, start + 2 * _MARGIN)
    first, last = max(start - _MARGIN, 0), end + _MARGIN
    before = ".." * (first > 0) + text[first:start]
    line = before + text[start:last] + ".." * (last < len(text))
    shown = "".join(letter if letter.isprintable() else " " for letter in line)
    return f"    {shown}\n    {' ' * len(before)}{'^' * max(end - start, 1)}"


def brief(value: object) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[: 2 * _MARGIN])
    return text if len(text) <= _MARGIN else text[:_MARGIN] + ".."


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest choice, or `otherwise`."""
    by_spelling = {choice.lower(): choice for choice in choices}
    word = word[:_MARGIN].lower()
    near = [spelling for spelling in by_spelling if len(word) > 2 and spelling.startswith(word)]
    near += get_close_matches(word, by_spelling, n=1, cutoff=0.7)
    return f"Did you mean {by_spelling[near[0]]}?" if near else otherwise
