"""What it takes to reach a target power: the least count, such as the sample size, or a signal's strength."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from scipy import optimize

from derive.analysis.binary.balancing import neyman_pearson
from derive.analysis.binary.operating import Operating
from derive.errors import Unsupported
from derive.model.problem import put_values
from derive.numerics.ties import TIE

_MOST_PLAIN_TRIES = 2_000
_FAR = 1e40
_NO_RATIO = -1e300
"""A gamma that every observation passes, unless H1 cannot give it."""


@dataclass(frozen=True)
class Needed:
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
    unrandomised: int | None = None
    """The least count at which a test that does not randomise reaches the target, where that is another."""
    relapse: int | None = None
    """A greater count at which that test falls short again."""


def least_count(test_at: Callable[[int], Operating], level: float, target: float, counts: range, at_end: str) -> Needed:
    """The Neyman-Pearson test randomises and could ignore a sample, so its power never falls and bisection is safe."""

    def power(n: int) -> float:
        return float(test_at(n).call("roc", level))

    def reaches(n: int) -> bool:
        test = test_at(n)
        if target == 1:  # Rounding makes any high power 1, but only this makes it so exactly.
            return test.at_gamma(_NO_RATIO).pfa <= level * (1 + TIE)
        if target > 1 - 1e-6 and level > 0:
            return neyman_pearson(test, level).point.pmiss <= (1 - target) * (1 + 1e-9)
        return power(n) >= target * (1 - TIE)

    below, above, most = counts.start - 1, counts.start, counts[-1]
    while not reaches(above):
        why = _hopeless(test_at(above), level, target) if below < 64 <= above or above == most else ""
        if why or above == most:
            return Needed(None, why or at_end, power(above), above)
        below, above = above, min(2 * above, most)
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (below, middle) if reaches(middle) else (middle, above)
    test = test_at(above)
    below *= below in counts
    before = power(below) if below else math.nan
    if test.error and min(power(above) - target, target - before) < test.error * min(target, 1 - target) * 3:
        raise Unsupported(f"power: near {above:,} the numeric power is too close to the target to tell the least count")
    discrete = test.problem.hypotheses[0].discrete
    plain, relapse = _unrandomised(test_at, above, level, target, most) if discrete else (None, None)
    return Needed(above, "", power(above), below, before, unrandomised=plain, relapse=relapse)


def _hopeless(test: Operating, level: float, target: float) -> str:
    """Why more of the same would never do."""
    if len({law.map(lambda part: put_values(part, test.values)) for law in test.case.hypotheses}) == 1:
        return "same"
    if target == 1 and test.at_gamma(_NO_RATIO).pfa == 1:
        return "certain"
    return "level" if level == 0 and test.call("roc", 0.0) == 0 else ""


def _unrandomised(
    test_at: Callable[[int], Operating], start: int, level: float, target: float, most: int
) -> tuple[int | None, int | None]:
    """Without randomising, the power zigzags, so each count is tried in turn."""

    def reaches(n: int) -> bool:
        return neyman_pearson(test_at(n), level).unrandomised.pd >= target * (1 - TIE)

    tries = _MOST_PLAIN_TRIES if test_at(start).case.pfa is not None else 12
    first = next((n for n in range(start, min(start + tries, most + 1)) if reaches(n)), None)
    later = range(first + 1, min(first + min(tries, 20), most + 1)) if first else ()
    return first, next((n for n in later if not reaches(n)), None)


def strength(power: Callable[[float], float], target: float, start: float, landmarks: Iterable[float]) -> Needed:
    """The value nearest to `start` at which the power is the target. `power` is NaN where a value is not allowed.

    `landmarks` are values near which the power may dip, such as those that make the hypotheses alike.
    """
    seen = {start: power(start)}
    walks = [_walk(power, start, side, list(landmarks), seen) for side in (1, -1)]
    roots: list[float] = []
    while walks and not roots:
        for walk in list(walks):
            stride = next(walk, None)
            if stride is None:
                walks.remove(walk)
            elif (bracket := _bracket(power, target, stride, seen)) is not None:
                roots.append(
                    optimize.brentq(
                        lambda value: power(value) - target, *bracket, xtol=1e-300, rtol=1e-14, maxiter=2000
                    )
                )
    if not roots:
        nearest = min(seen, key=lambda value: abs(seen[value] - target))
        return Needed(None, "range", seen[nearest], nearest)
    root = min(roots, key=lambda value: abs(value - start))
    step = 1e-5 * (abs(root) or 1.0)
    slope = next(change for side in (1, -1) if not math.isnan(change := (power(root + side * step) - target) * side))
    return Needed(root, "", target, error=abs(step / slope) if slope else math.inf, rising=slope > 0)


def _walk(
    power: Callable[[float], float], start: float, side: int, landmarks: list[float], seen: dict[float, float]
) -> Iterator[list[float]]:
    """The last three values tried, as steps double outwards and then halve towards the edge of what is allowed."""
    trail, unit, edge = [start], abs(start) or 1.0, math.nan
    for doubling in count(-2):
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
