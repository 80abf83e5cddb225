"""The range and ticks of an axis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count

import numpy as np

from derive.figures.record import Array, Axis, Label, Math, Numbers, runs

DIGIT = 0.17
"""The width of a digit, in centimetres."""
MOST_DECADES = 12
"""A logarithmic axis with an open lower end stops this far below its top."""


@dataclass(frozen=True)
class Scale:
    """An axis in plotted units, which are moderate numbers whatever the data, as TeX's arithmetic needs."""

    label: Label
    lo: float
    hi: float
    ticks: tuple[tuple[float, str], ...]
    log: bool = False
    origin: float = 0.0
    unit: float = 1.0
    plain: bool = False
    """Whether it is linear, and its ticks leave out no power of ten."""

    def share(self, values: Numbers | float) -> Array:
        """How far along the axis each value lies, from 0 to 1. Infinities become far-off numbers."""
        data = np.asarray(values, dtype=float)
        with np.errstate(all="ignore"):
            plotted = np.log10(np.maximum(data, 0)) if self.log else (data - self.origin) / self.unit
            return np.clip((plotted - self.lo) / (self.hi - self.lo), -1e6, 1e6)

    def plotted(self, share: Array | float) -> Array:
        return self.lo + np.asarray(share) * (self.hi - self.lo)


def with_ticks_at(axis: Scale, values: Sequence[float], length: float) -> Scale:
    """These values take the place of the ticks near them, if they have room and the axis is a plain one."""

    def apart(one: tuple[float, str], other: tuple[float, str]) -> bool:
        return abs(one[0] - other[0]) / (axis.hi - axis.lo) * length > DIGIT * len(one[1] + other[1]) / 2 + 0.22

    span = (axis.hi - axis.lo) * axis.unit

    def written(value: float) -> str:
        """As in the text: four figures, or more where the laws are narrow and far from 0."""
        if abs(value) <= 1e-9 * span:
            return "0"
        size, spread = (math.floor(math.log10(one)) for one in (abs(value), span / 7))
        return f"{value:.{max(4, size + 2, size + 3 - spread)}g}"

    texts = {value: written(value) for value in values if 0 <= axis.share(value) <= 1}
    own = [((value - axis.origin) / axis.unit, text) for value, text in texts.items()]
    exact = all("e" not in text and abs(float(text) - value) < span / 200 for value, text in texts.items())
    if not (axis.plain and exact and all(apart(*pair) for pair in combinations(own, 2))):
        return axis
    kept = [tick for tick in axis.ticks if all(apart(tick, one) for one in own)]
    return replace(axis, ticks=tuple(sorted([*kept, *own])))


def extent(axis: Axis, data: Array, margin: float, grounded: bool) -> tuple[float, float]:
    """The ends of an axis (their exponents on a logarithmic one).

    Open ends leave a margin round the data, but a `grounded` axis whose data starts at 0 starts there too.
    """
    forward = math.log10 if axis.log else float
    data = data[np.isfinite(data) & ((data > 0) | (not axis.log))]
    known = [forward(end) for end in (axis.lo, axis.hi) if end is not None]
    values = [*known, *(map(forward, (data.min(), data.max())) if data.size else ())] or [0.0]
    lo = min(values) if axis.lo is None else known[0]
    hi = max(values) if axis.hi is None else known[-1]
    if hi - lo <= 1e-14 * abs(hi):
        width = 1.0 if axis.log or axis.integer else abs(hi) / 2 or 1.0
        return (lo, lo + 2 * width) if axis.lo is not None else (lo - width, hi + width)
    if axis.log and axis.lo is None:
        lo = max(lo, hi - MOST_DECADES)
    pad = margin * (hi - lo)
    return lo - pad * (axis.lo is None and (lo != 0 or axis.log or not grounded)), hi + pad * (axis.hi is None)


def scale(axis: Axis, ends: tuple[float, float], length: float, upright: bool) -> Scale:
    """The axis between these ends, with as many round ticks as suit its length in centimetres."""
    lo, hi = ends
    if axis.log:
        return Scale(axis.label, lo, hi, _log_ticks(lo, hi, length / (0.6 if upright else 1.0)), log=True)
    size, span = max(abs(lo), abs(hi)), hi - lo
    far = size > 300 * span
    power = 0 if 5e-3 <= size < 1e5 or (far and 1 <= size < 1e12) else 3 * math.floor(math.log10(size) / 3)
    for step in _round_steps(max(span / 12, float(axis.integer))):
        places = max(0, power - math.floor(math.log10(step) + 1e-9))
        values = [n * step for n in range(math.ceil(lo / step - 1e-9), math.floor(hi / step + 1e-9) + 1)]
        texts = [_decimal(value / 10.0**power, places) for value in values]
        room = 0.6 if upright else max(0.85, DIGIT * max(map(len, texts), default=0) + 0.45)
        if length * step / span >= room or len(values) <= 2:
            break
    origin = values[0] if far and values else lo * far
    unit = 1.0 if 0.05 <= span <= 1000 else 10.0 ** math.floor(math.log10(span))
    label = (*runs(axis.label), " ", Math(rf"(\times 10^{{{power}}})")) if power else axis.label
    ticks = tuple(((value - origin) / unit, text) for value, text in zip(values, texts, strict=True))
    return Scale(label, (lo - origin) / unit, (hi - origin) / unit, ticks, origin=origin, unit=unit, plain=not power)


def _round_steps(least: float) -> Iterator[float]:
    """1, 2 and 5 times the powers of ten, rising from `least`."""
    first = math.ceil(3 * math.log10(least) - 0.1)
    return ((1, 2, 5)[n % 3] * 10.0 ** (n // 3) for n in count(first))


def _decimal(value: float, places: int) -> str:
    text = f"{value:.{places}f}"
    text = text.rstrip("0").rstrip(".") if places else text
    return "0" if text == "-0" else text


def _log_ticks(lo: float, hi: float, most: float) -> tuple[tuple[float, str], ...]:
    step = next(round(step) for step in _round_steps(1) if (hi - lo) / step <= max(most, 1))
    multiples = (1,) if hi - lo > 2 else (1, 2, 5) if hi - lo > 0.7 else range(1, 10)
    plain = lo > -3.1 and hi < 4.1

    def text(multiple: int, power: int) -> str:
        if plain or power == 0:
            return f"{multiple * 10.0**power:g}"
        return f"10^{{{power}}}" if multiple == 1 else rf"{multiple}\times 10^{{{power}}}"

    powers = [power for power in range(math.floor(lo), math.ceil(hi) + 1) if power % step == 0]
    ticks = ((power + math.log10(multiple), text(multiple, power)) for power in powers for multiple in multiples)
    return tuple(tick for tick in ticks if lo - 1e-9 <= tick[0] <= hi + 1e-9)
