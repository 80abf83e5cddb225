"""Events on a page, and where their edges lie, against what the problem's own test decides."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.documents.meanings import Decisions
from benchmarks.documents.reading import Reader, Unreadable
from derive.documents.formula import Nodes, source


def chance_of_region(
    decisions: Decisions, rates: Sequence[Any], reader: Reader, event: Nodes, place: int | None
) -> float:
    """The chance of an event is the test's own rate only if the test decides H1 just when the event happens."""
    same = {Reader(reader.names | names).holds(event) == decision for names, decision in decisions}
    if place is None or not same or len(same) > 1 and len({decision for _, decision in decisions}) == 1:
        raise Unreadable(source(event))
    return -1.0 if len(same) > 1 else rates[place] if True in same else 1 - rates[place]


def p_value(value: float | None) -> Callable[[Reader, Nodes, int | None], float]:
    """The chance of an event is the p-value only if the data lie on its edge."""

    def chance(reader: Reader, event: Nodes, place: int | None) -> float:
        cuts = [at for at, node in enumerate(event) if node.head in (r"\le", r"\ge")]
        if value is None or place or len(cuts) != 1:
            raise Unreadable(source(event))
        sides = (Reader(reader.names).value(side) for side in (event[: cuts[0]], event[cuts[0] + 1 :]))
        return value if math.isclose(*sides, rel_tol=1e-3, abs_tol=1e-9) else -1.0

    return chance


def either_side(margin: Callable[[Any], float], low: Any, high: Any, reach: float = 0.01) -> tuple[Any, Any]:
    """Two points by the boundary that lies between these, far enough from it for a rounded threshold."""
    step = high - low
    for _ in range(14):
        low, high = (low, middle) if margin(middle := (low + high) / 2) > 0 else (middle, high)
    nudge = step * max(reach, reach / 5 * np.max(np.abs(high)) / np.max(np.abs(step)))
    return low - nudge, high + nudge
