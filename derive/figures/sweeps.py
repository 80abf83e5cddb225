"""Performance against a parameter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from derive.errors import InputError
from derive.figures.record import Array, Axis, Curve, Figure, Label, Layer, Mark, Math, Points, runs
from derive.model.decibels import to_decibels

SATURATED = 0.997


@dataclass(frozen=True)
class Sweep:
    """The ROC as one parameter moves from its value, with the others held."""

    symbol: sp.Symbol
    value: float
    whole: bool
    roc: Callable[[Array | float, float], Array]
    """P_D at these false-alarm rates and this value of the parameter. Raises ValueError where it is not allowed."""
    level: float
    decibels: bool = False
    """Whether its values are levels in dB."""
    test: Label = ""
    """Which test it is, if not the most powerful at the level."""

    def in_decibels(self) -> "Sweep":
        def roc(rates: Array | float, level: float) -> Array:
            return self.roc(rates, 10 ** (level / 10))

        return replace(self, value=to_decibels(self.value), whole=False, roc=roc, decibels=True)

    def on_axis(self, values: Sequence[float]) -> list[float]:
        """Values of the parameter, in the sweep's own units."""
        if self.decibels and min(values, default=1) <= 0:
            raise InputError(f"{self.symbol} is shown in decibels, so give levels, such as {self.symbol}=0dB,10dB")
        return [to_decibels(value) if self.decibels else value for value in values]

    def power_at(self, value: float) -> float:
        try:
            return float(self.roc(self.level, value))
        except (ValueError, ArithmeticError):
            return np.nan

    def stretch(self) -> tuple[float, float]:
        """The admissible values round the given one over which the power changes."""
        found = {self.value: self.power_at(self.value)}
        for side in (-1, 1):
            found |= self._outwards(side)
        values = sorted(found)
        live = [place for place, value in enumerate(values) if found[value] < SATURATED or value == self.value]
        if self.decibels:  # No level is low enough to end the range, so it ends where the power has all but gone.
            live = [place for place in live if found[values[place]] > self.level + 0.01 or values[place] == self.value]
        lo, hi = values[max(live[0] - 1, 0)], values[min(live[-1] + 1, len(values) - 1)]
        if lo == hi:
            raise InputError(f"the assumptions leave {self.symbol} no room to vary")
        return lo, hi

    def _outwards(self, side: int) -> dict[float, float]:
        found: dict[float, float] = {}
        good = self.value
        for step in np.arange(2.0, 31, 2) if self.decibels else (abs(self.value) or 1.0) * 2.0 ** np.r_[-12:-2:2, -2:3]:
            value = self._allowed(self.value + side * step)
            if np.isnan(power := self.power_at(value)):
                for _ in range(7):
                    middle = self._allowed((good + value) / 2)
                    good, value = (good, middle) if np.isnan(self.power_at(middle)) else (middle, value)
                return found | {good: self.power_at(good)}
            found[good := value] = power
        return found

    def _allowed(self, value: float) -> float:
        return round(value) if self.whole else value

    def spaced(self, lo: float, hi: float, count: int) -> list[float]:
        return sorted({self._allowed(float(value)) for value in (*np.linspace(lo, hi, count), self.value)})


def power_figure(sweep: Sweep, stretch: tuple[float, float] | None, points: int, target: float | None) -> Figure:
    lo, hi = sweep.on_axis(stretch) if stretch else sweep.stretch()
    if not (stretch or sweep.whole or sweep.decibels) and hi / 100 < lo < hi / 5 and sweep.power_at(hi / 100) > 0.5:
        lo = hi / 100  # A level piece near 0 is part of the function.
    values = sweep.spaced(lo, hi, points)
    powers = [sweep.power_at(value) for value in values]
    if np.isnan([power for value, power in zip(values, powers, strict=True) if lo <= value <= hi]).all():
        raise InputError(f"the assumptions allow no value of {sweep.symbol} from {lo:g} to {hi:g}")
    if not stretch:
        unit = 10.0 ** np.floor(np.log10((hi - lo) / 10))
        lo, hi = 0.0 if 0 < lo < hi / 10 else np.floor(lo / unit) * unit, np.ceil(hi / unit) * unit
    given = Mark(sweep.value, sweep.power_at(sweep.value), _setting(sweep, sweep.value))
    layers: list[Layer] = [Curve(values, powers), given]
    if sweep.whole and len(values) <= 30:
        layers.append(Points(values, powers, style="guide"))
    if target is not None:
        layers.append(Curve([lo, hi], [target, target], "target", "guide", inline=True))
    test = sweep.test or ("the most powerful test with ", Math("<pfa> = {}"), sp.Float(sweep.level))
    caption = ("The power against ", sweep.symbol, ", for ", *runs(test), ".")
    label = (sweep.symbol, " (dB)") if sweep.decibels else sweep.symbol
    return Figure(Axis(label, lo, hi, integer=sweep.whole), Axis(Math("<pd>"), 0, 1.02), tuple(layers), caption)


def family_curves(sweep: Sweep, values: Sequence[float], rates: Array) -> list[Curve]:
    """A ROC for each value. If none is given, for the problem's own and a few round ones near it."""
    if not (values := sweep.on_axis(values)):
        lo, hi = sweep.stretch()
        if sweep.value and not sweep.decibels:
            lo, hi = (max(lo, 0), hi) if sweep.value > 0 else (lo, min(hi, 0))
        unit = 10.0 ** np.floor(np.log10((hi - lo) / 3))
        unit = max(unit / 2 if hi - lo < 6 * unit else unit, float(sweep.whole))
        rounded = {float(f"{round(place / unit) * unit:.12g}") for place in np.linspace(lo, hi, 9)[1::2]}
        others = sorted(rounded, key=lambda value: abs(value - sweep.value))[1:]
        values = sorted({sweep.value, *(value for value in others if not np.isnan(sweep.power_at(value)))})
    try:
        return [Curve(rates, sweep.roc(rates, value), _setting(sweep, value), n) for n, value in enumerate(values)]
    except ValueError as error:
        raise InputError(str(error)) from error


def _setting(sweep: Sweep, value: float) -> Label:
    exact = f"{value:.6g}"
    setting = sweep.symbol, Math("{} = {}"), sp.Float(value) if "e" in exact else Math(exact)
    return (*setting, " dB") if sweep.decibels else setting
