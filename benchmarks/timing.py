"""The time of a call: the least of several runs, since noise only ever adds."""

import timeit
from collections.abc import Callable, Mapping, Sequence
from typing import Any


def seconds(
    function: Callable[..., Any], arguments: Sequence[Any] = (), keywords: Mapping[str, Any] | None = None
) -> float:
    """The call is written out as a user would write it, so that no unpacking is timed."""
    names = {f"a{place}": value for place, value in enumerate(arguments)}
    given = {f"k_{word}": value for word, value in (keywords or {}).items()}
    call = ", ".join([*names, *(f"{word[2:]}={word}" for word in given)])
    timer = timeit.Timer(f"f({call})", globals={"f": function, **names, **given})
    first, once = timer.timeit(1), timer.timeit(1)  # The first call may compile.
    if once > 0.06:
        return min(first, once)
    number = max(1, min(2000, int(5e-4 / once)))
    return min(timer.repeat(3 if once > 0.004 else 15, number)) / number


def duration(value: float) -> str:
    scale, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if value >= pair[0])
    return f"{value / (scale or 1e-9):.3g} {unit}"
