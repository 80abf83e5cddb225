"""Gaussian means that are linear in some unknowns: their estimates by projection on an orthogonal basis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from derive.algebra import compact, terms_in, vanishes
from derive.analysis.composite.channels import Channel
from derive.errors import InputError

Vector = tuple[sp.Expr, ...]
"""An entry for each channel, which may hold the sample index and `X`."""


@dataclass(frozen=True)
class Design:
    """The means as `offset` plus each gain times its signal. A gain is an unknown, or a part of a polar pair."""

    channels: Sequence[Channel]
    offset: Vector
    signals: Mapping[sp.Expr, Vector]
    weights: Vector
    scale: sp.Expr
    """Each variance is this over its weight. It holds the unknowns that they share."""
    polar: Mapping[sp.Symbol, sp.Symbol]
    """The phase of each amplitude whose sine and cosine parts are gains."""

    def inner(self, left: Vector, right: Vector) -> sp.Expr:
        rows = zip(self.channels, left, right, self.weights, strict=True)
        return sp.Add(*(channel.total(one * other * weight) for channel, one, other, weight in rows))

    @property
    def data(self) -> Vector:
        return tuple(channel.normal[0] - base for channel, base in zip(self.channels, self.offset, strict=True))

    @property
    def weighing(self) -> list[sp.Expr]:
        """The parts of the weights on which the estimates depend: how they differ over the data that one gain sees."""
        found = [weight.as_independent(self.channels[0].names.index, as_Add=False)[1] for weight in self.weights]
        for signal in self.signals.values():
            seen = [weight for weight, entry in zip(self.weights, signal, strict=True) if entry != 0]
            found += [compact(weight / seen[0]) for weight in seen[1:]]
        return found

    @property
    def unknowns(self) -> set[sp.Symbol]:
        return set().union(*(gain.free_symbols for gain in self.signals))


def design_of(channels: Sequence[Channel], free: Sequence[sp.Symbol], phases: Sequence[sp.Symbol]) -> Design | None:
    """None unless every channel is Gaussian. Of the `free` unknowns it takes as many as enter the means linearly."""
    if not all(channel.gaussian for channel in channels):
        return None
    variances, index = [channel.normal[2] for channel in channels], channels[0].names.index
    usable = [symbol for symbol in free if not sp.Tuple(*variances).has(symbol)]
    means, polar = _in_polar_parts([sp.piecewise_fold(channel.normal[1]) for channel in channels], usable, phases)
    offset, signals = _linear_parts(means, usable, [part for pair in polar.items() for part in _parts(*pair)])
    ordered = sorted(signals, key=lambda gain: sp.Tuple(*signals[gain]).has(index))
    scale = _shared_scale(variances, free, index)
    weights = tuple(compact(scale / variance) for variance in variances)
    return Design(channels, offset, {gain: signals[gain] for gain in ordered}, weights, scale, polar)


def _linear_parts(
    means: Sequence[sp.Expr], unknowns: Sequence[sp.Symbol], gains: Sequence[sp.Expr]
) -> tuple[Vector, dict[sp.Expr, Vector]]:
    """The offset, and the signal of each of these gains and of each unknown that is linear beside them."""
    stand_ins = {gain: sp.Dummy(real=True) for gain in gains}
    whole, linear = sp.Tuple(*means).subs(stand_ins), list(stand_ins.values())
    for symbol in filter(whole.has, unknowns):
        slopes = sp.Tuple(*(mean.diff(symbol) for mean in whole))
        if not sp.Tuple(*whole.atoms(sp.Rel)).has(symbol) and not slopes.has(symbol, *linear):
            linear.append(symbol)
    back = {dummy: gain for gain, dummy in stand_ins.items()}
    signals = {back.get(symbol, symbol): tuple(mean.diff(symbol) for mean in whole) for symbol in linear}
    return tuple(whole.xreplace(dict.fromkeys(linear, sp.S.Zero))), signals


def _shared_scale(variances: Sequence[sp.Expr], free: Sequence[sp.Symbol], index: sp.Symbol) -> sp.Expr:
    scale = variances[0].as_independent(*free, as_Add=False)[1] if free else sp.S.One
    if any(compact(scale / variance).has(*free) for variance in variances) or scale.has(index):
        scale = sp.S.One
    return variances[0] if scale == 1 and len(set(variances)) == 1 and not variances[0].has(index) else scale


def _parts(amplitude: sp.Symbol, phase: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    return amplitude * sp.cos(phase), amplitude * sp.sin(phase)


def _in_polar_parts(
    means: list[sp.Expr], free: Sequence[sp.Symbol], phases: Sequence[sp.Symbol]
) -> tuple[list[sp.Expr], dict[sp.Symbol, sp.Symbol]]:
    """A cos(w k + phi) is linear in A cos(phi) and A sin(phi)."""
    polar = {}
    for phase in (phase for phase in phases if phase in free):
        opened = [mean.replace(lambda part: isinstance(part, sp.cos | sp.sin), _adder(phase)) for mean in means]
        terms = [terms_in(mean, phase) for mean in opened]
        weights = [weight for one in terms for term, weight in one.items() if term != 1]
        if not weights or not all(one.keys() <= {1, sp.cos(phase), sp.sin(phase)} for one in terms):
            continue
        for amplitude in (symbol for symbol in free if symbol != phase and symbol not in polar):
            alone = not any(one.get(1, sp.S.Zero).has(amplitude) for one in terms)
            if alone and not any(compact(weight / amplitude).has(amplitude) for weight in weights):
                means = [sp.Add(*(sp.expand_mul(term * weight) for term, weight in one.items())) for one in terms]
                polar[amplitude] = phase
                break
    return means, polar


def _adder(phase: sp.Symbol) -> object:
    def added(wave: sp.Expr) -> sp.Expr:
        rest, own = sp.expand_mul(wave.args[0]).as_independent(phase, as_Add=True)
        left, right = sp.Dummy(), sp.Dummy()
        return sp.expand_trig(wave.func(left + right)).xreplace({left: rest, right: own}) if own != 0 else wave

    return added


class Projection:
    """Gram and Schmidt's basis for a design: each signal, less its parts along those before it."""

    def __init__(self, design: Design) -> None:
        self.design, self.names = design, design.channels[0].names
        self.basis: list[Vector] = []
        self.energies: list[sp.Expr] = []
        self.shares: list[list[sp.Expr]] = []
        """How much of each earlier basis vector a signal holds."""
        for gain, signal in design.signals.items():
            shares = [self._named("c", share) for share in self.coordinates(signal)]
            vector = self.less(signal, shares)
            if vanishes(energy := compact(design.inner(vector, vector))):
                raise InputError(f"unknown: {gain} cannot be told apart from the other unknowns, by any data")
            self.shares.append(shares)
            self.basis.append(vector)
            self.energies.append(energy)

    def _named(self, stem: str, formula: sp.Expr) -> sp.Expr:
        return self.names.name(stem, formula) if formula.has(sp.Sum) else formula

    def coordinates(self, vector: Vector) -> list[sp.Expr]:
        pairs = zip(self.basis, self.energies, strict=True)
        return [compact(self.design.inner(own, vector) / energy) for own, energy in pairs]

    def less(self, vector: Vector, shares: Sequence[sp.Expr]) -> Vector:
        """A vector without these multiples of the basis."""
        return tuple(
            entry - sp.Add(*(share * own[place] for share, own in zip(shares, self.basis, strict=True)))
            for place, entry in enumerate(vector)
        )

    def estimates(self, stems: Mapping[sp.Expr, str]) -> dict[sp.Expr, sp.Expr]:
        """Each gain's estimate, by substituting back from the last."""
        along, found = self.coordinates(self.design.data), list[sp.Expr]()
        for place, gain in reversed(list(enumerate(self.design.signals))):
            later = zip(self.shares[place + 1 :], found, strict=True)
            estimate = along[place] - sp.Add(*(shares[place] * one for shares, one in later))
            found.insert(0, self.names.name(stems[gain], estimate))
        return dict(zip(self.design.signals, found, strict=True))

    def variance_of(self, quantity: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """That of the estimate of a linear function of the gains, in units of the scale, as a sum of these ratios."""
        along: list[sp.Expr] = []
        for gain, shares in zip(self.design.signals, self.shares, strict=True):
            along.append(quantity.diff(gain) - sp.Add(*map(sp.Mul, shares, along)))
        return [(weight**2, energy) for weight, energy in zip(along, self.energies, strict=True)]
