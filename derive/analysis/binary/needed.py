"""What it takes to reach a target power: the least count, such as the sample size, or a signal's strength."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from scipy import optimize

_FAR = 1e40


class Needed(NamedTuple):
    value: float | None
    """None if the target was not reached."""
    why_not: str = ""
    """One of "same", "certain", "level", "limit", "sequence" and "range"."""
    power: float = math.nan
    """At `value`, or at `last` if there is none."""
    last: float = math.nan
    """The count just short of `value`, or the furthest value that was tried."""
    power_before: float = math.nan
    error: float = 0.0
    rising: bool = True
    """Whether the power grows with the value there."""
    relapse: int | None = None
    """A greater count at which the test falls short again."""


def least_count(holds: Callable[[int], Any], counts: range) -> int | None:
    """The first count with a property that all later ones share: by strides that double, and then by bisection."""
    below, stride = counts.start - 1, 1
    while below + 1 < counts.stop:
        if holds(above := min(counts.start - 1 + stride, counts[-1])):
            return below + 1 + bisect_left(range(below + 1, above), True, key=lambda n: bool(holds(n)))
        below, stride = above, 2 * stride
    return None


def first_in_zigzag(holds: Callable[[int], bool], tooth: Callable[[int], Any], counts: range, teeth: int) -> int | None:
    """The first count with a property, among so many runs of counts that have one `tooth`.

    The power of a test on a count is monotone while its threshold stands still, and jumps when that moves.
    """
    first = counts.start
    for _ in range(teeth):
        if first >= counts.stop or holds(first):
            return first if first < counts.stop else None
        after = least_count(partial(_differs, tooth, tooth(first)), range(first + 1, counts.stop)) or counts.stop
        if holds(after - 1):
            return least_count(holds, range(first, after))
        first = after
    return None


def _differs(tooth: Callable[[int], Any], own: Any, count: int) -> bool:
    return tooth(count) != own


def strength(
    power: Callable[[float], float], target: float, start: float, landmarks: Iterable[float], slow: bool = False
) -> Needed:
    """The value nearest to `start` at which the power is the target. `power` is NaN where a value is not allowed.

    `landmarks` are values near which the power may dip, such as those that make the hypotheses alike. A `slow` power
    is one that is integrated numerically: it is followed first where it nears the target, in longer strides, and to
    fewer digits.
    """
    seen = {start: power(start)}
    walks = [_walk(power, start, side, list(landmarks), seen, 0 if slow else -2) for side in (1, -1)]
    roots: list[float] = []
    while walks and not roots:
        for walk in list(walks[:1] if slow else walks):
            stride = next(walk, None)
            if stride is None:
                walks.remove(walk)
            elif (bracket := _bracket(power, target, stride, seen)) is not None:
                tolerances = {"xtol": 1e-300, "rtol": 1e-9 if slow else 1e-14, "maxiter": 2000}
                roots.append(optimize.brentq(lambda value: power(value) - target, *bracket, **tolerances))
            elif slow and abs(seen[stride[-1]] - target) > abs(seen[stride[-2]] - target):
                walks.reverse()
    if not roots:
        nearest = min(seen, key=lambda value: abs(seen[value] - target))
        return Needed(None, "range", seen[nearest], nearest)
    root = min(roots, key=lambda value: abs(value - start))
    step = 1e-5 * (abs(root) or 1.0)
    slope = next(change for side in (1, -1) if not math.isnan(change := (power(root + side * step) - target) * side))
    return Needed(root, "", target, error=abs(step / slope) if slope else math.inf, rising=slope > 0)


def _walk(
    power: Callable[[float], float],
    start: float,
    side: int,
    landmarks: list[float],
    seen: dict[float, float],
    first: int,
) -> Iterator[list[float]]:
    """The last three values tried, as steps double outwards and then halve towards the edge of what is allowed."""
    trail, unit, edge = [start], abs(start) or 1.0, math.nan
    for doubling in count(first):
        here = trail[-1]
        stride = 2.0 ** max(doubling, 4 * doubling - 36)
        # Floats crowd towards 0, where a strength in watts may lie.
        ahead = (
            start + side * unit * stride if math.isnan(edge) else (here + edge) / 2 if edge else here / max(stride, 2)
        )
        ahead = min((mark for mark in (*landmarks, ahead) if 0 < side * (mark - here) <= side * (ahead - here)),
                    key=lambda mark: side * mark, default=here)  # fmt: skip
        settled = len(trail) > 6 and seen[here] == seen[trail[-4]] and seen[here] != seen[start]
        if abs(ahead - here) <= 1e-13 * abs(here) + 1e-290 or abs(ahead) > _FAR * unit or settled:
            return
        if math.isnan(found := power(ahead)):
            beyond = ahead + side * 1e-9 * (abs(ahead) or unit)
            if ahead not in landmarks or math.isnan(found := power(beyond)):
                edge = ahead
                continue
            ahead = beyond
        seen[ahead] = found
        trail.append(ahead)
        yield trail[-3:]


def _bracket(
    power: Callable[[float], float], target: float, stride: list[float], seen: dict[float, float]
) -> tuple[float, float] | None:
    gaps = [seen[value] - target for value in stride]
    if gaps[-1] * gaps[-2] < 0 or gaps[-2] == 0 and target < 1:
        return stride[-2], stride[-1]
    if len(stride) == 3 and abs(gaps[1]) < min(abs(gaps[0]), abs(gaps[2])):
        side = math.copysign(1, gaps[1])
        turn = optimize.minimize_scalar(lambda value: side * power(value), bounds=sorted(stride[::2]))
        if side * (power(turn.x) - target) < 0:
            return stride[0], float(turn.x)
    return None
