"""The last resort against a SymPy call that runs on. The rules' own bounds are counts, and nearly always come first."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction

from derive.algebra.failure import NoClosedForm

_SECONDS = 3.0
"""Of processor time, on a machine that does the reference loop in `_REFERENCE` seconds."""
_REFERENCE = 0.015


class _Expired(BaseException):
    """Not an Exception, so that no handler on the way out swallows it."""


def _slowness() -> float:
    """How much slower this machine is, so that a slow one gives up at the same point in the work."""
    start = time.thread_time()
    for count in range(1, 10_000):
        Fraction(count, 7) + Fraction(3, count)
    return max((time.thread_time() - start) / _REFERENCE, 1.0)


@contextmanager
def bounded(seconds: float = _SECONDS) -> Iterator[None]:
    """Raises NoClosedForm from a block that runs too long. It needs no signal and no process, so any thread will do."""
    worker, start = ctypes.c_ulong(threading.get_ident()), time.process_time()
    done, deciding = threading.Event(), threading.Lock()

    def watch() -> None:
        allowed = None
        while not done.wait(seconds / 6):
            allowed = allowed or seconds * _slowness()
            with deciding:
                if time.process_time() - start > allowed and not done.is_set():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(_Expired))
                    return

    threading.Thread(target=watch, daemon=True).start()
    try:
        try:
            yield
        finally:
            with deciding:
                done.set()
            # An exception that is on its way lands in this call. Withdrawing it would hang Python 3.11's profilers.
            done.is_set()
    except _Expired:
        raise NoClosedForm("a derivation that ran too long") from None
