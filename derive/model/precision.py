"""mpmath has one precision for the whole process, and it belongs to the program that calls us."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import mpmath

_saved: list[int] = []
"""The precision that each open block found, in any thread. Only the first is the caller's."""
_changing = threading.Lock()


@contextmanager
def kept_precision() -> Iterator[None]:
    """Puts the precision back when the last such block ends.

    `mpmath.workdps` does not where two threads overlap, nor do mpmath's own functions when a time limit stops them.
    """
    with _changing:
        _saved.append(mpmath.mp.prec)
    try:
        yield
    finally:
        with _changing:
            if len(_saved) == 1:
                mpmath.mp.prec = _saved[0]
            _saved.pop()
