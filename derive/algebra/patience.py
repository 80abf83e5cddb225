"""How long a symbolic attempt may go on.

Work is counted in steps, so every machine gives up at the same point. The clock is only for what no count can stop:
a single SymPy call that runs on.
"""

import ctypes
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from derive.algebra.failure import NoClosedForm
from derive.model.precision import kept_precision

_STEPS = 50_000
_STALL = 3.0
"""The seconds that one step may take."""
_SECONDS = 30.0
_REFERENCE = 0.015
"""Times are processor times, on a machine that does the reference loop in this many seconds."""


class _Spent(BaseException):
    """Not an Exception, so that no handler on the way out swallows it."""


class _Expired(BaseException):
    """The same, from the clock."""


@dataclass
class _Meter:
    steps: int = 0
    limit: float = math.inf


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)


def count_step() -> None:
    if (meter := _meter.get()) is not None:
        meter.steps += 1
        if meter.steps > meter.limit:
            raise _Spent


@contextmanager
def rationed(steps: int) -> Iterator[_Meter]:
    """Raises NoClosedForm from a block that takes more steps than this, or than an outer block has left."""
    meter = _meter.get() or _Meter()
    token, outer = _meter.set(meter), meter.limit
    meter.limit = min(outer, meter.steps + steps)
    try:
        yield meter
    except _Spent:
        raise NoClosedForm("a derivation of too many steps") from None
    finally:
        meter.limit = outer
        _meter.reset(token)


@contextmanager
def bounded() -> Iterator[None]:
    """Raises NoClosedForm from an attempt that takes too many steps, or stalls in one."""
    with kept_precision(), rationed(_STEPS) as meter, _watched(meter, _STALL, _SECONDS):
        yield


@contextmanager
def timed(seconds: float) -> Iterator[None]:
    """Raises NoClosedForm from a block that runs too long, for work that is not done in steps."""
    with kept_precision(), _watched(_Meter(), seconds, seconds):
        yield


def _slowness() -> float:
    """How much slower this machine is, so that a slow one gives up at the same point in the work."""
    start = time.thread_time()
    for count in range(1, 10_000):
        Fraction(count, 7) + Fraction(3, count)
    return max((time.thread_time() - start) / _REFERENCE, 1.0)


def _own_clock() -> Callable[[], float]:
    """This thread's processor time, for another thread to read. Windows and macOS offer only the process's."""
    if not hasattr(time, "pthread_getcpuclockid"):
        return time.process_time
    return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))


@contextmanager
def _watched(meter: _Meter, stall: float, seconds: float) -> Iterator[None]:
    """It needs no signal and no process, so any thread will do."""
    clock = _own_clock()
    worker, start = ctypes.c_ulong(threading.get_ident()), clock()
    done, deciding = threading.Event(), threading.Lock()

    def watch(steps: int) -> None:
        slowness, moved = 0.0, start
        while not done.wait(stall / 12):
            with deciding:  # A thread's clock ends with the thread.
                if done.is_set():
                    return
                now = clock()
            if meter.steps != steps:
                steps, moved = meter.steps, now
            overrun = max((now - moved) / stall, (now - start) / seconds)
            if overrun > 1 and overrun > (slowness := slowness or _slowness()):
                with deciding:
                    if not done.is_set():
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(_Expired))
                return

    threading.Thread(target=watch, args=(meter.steps,), daemon=True).start()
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
