"""The last resort against a formula that is within every limit, yet defeats SymPy or mpmath."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from mpmath.libmp import NoConvergence

from derive import limits
from derive.algebra import NoClosedForm, timed
from derive.errors import InputError

_CHARACTERS_A_SECOND = 10_000
"""Far slower than reading goes, so that no long matrix or table is cut off."""


@contextmanager
def guarded(characters: int = 0) -> Iterator[None]:
    """Refuses the input if the block runs on, or if a library finds no value for it. Our own faults pass through."""
    try:
        with timed(limits.READING_SECONDS + characters / _CHARACTERS_A_SECOND):
            yield
    except NoClosedForm:
        raise InputError("this takes too long to work out. Use a simpler formula, or more moderate numbers.") from None
    except (ArithmeticError, ValueError, TypeError, NoConvergence) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(("sympy.", "mpmath.")):
            raise
        raise InputError("no real value could be found for this. Look for a pole, or an extreme number.") from error
