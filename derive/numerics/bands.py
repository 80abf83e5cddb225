"""The upper tail of a sum, by Fourier inversion under a ladder of tilts. Each serves one band of thresholds."""

from typing import Any

import numpy as np

from derive.numerics.atoms import running_totals
from derive.numerics.tilting import Tilt, point_spectrum


def handover(first: Tilt, second: Tilt) -> float:
    """The threshold at which two tilts serve equally well."""
    excess = second.log_bound(first.origin) - first.log_scale - np.log(second.theta / first.theta)
    return first.origin + excess / (second.theta - first.theta)


def fading(share: Any) -> Any:
    """A low-pass filter on [0, 1], made of two so that their errors at a kink of the tail cancel."""
    return 2 * np.exp(-32 * share**12) - np.exp(-32 * (2 * share) ** 12)


def between_entries(table: Any, place: Any) -> Any:
    """A periodic table at fractional places, by the polynomial through the nearest eight entries."""
    first = np.floor(place)
    gaps = place - first - np.arange(-3, 5)[:, None]
    gaps = np.where(gaps == 0, 1e-100, gaps)
    weights = np.array([1, -7, 21, -35, 35, -21, 7, -1.0])[:, None] / gaps
    return (weights * table.take(first.astype(int) + np.arange(-3, 5)[:, None], mode="wrap")).sum(0) / weights.sum(0)


class Band:
    """The tail between the handovers to the neighbouring tilts: listed atoms, and a table for all the rest."""

    def __init__(self, terms: Any, before: Tilt, tilt: Tilt, after: Tilt, bottom: float, total: float) -> None:
        """`bottom` is the least finite value of the sum, and `total` the probability that it is finite."""
        self.tilt, theta = tilt, tilt.theta
        start, end = handover(before, tilt), handover(tilt, after)
        # The period is so long that, by the neighbours' bounds, what wraps round from either side is negligible.
        self.period = max(
            (before.log_bound(end) - tilt.log_bound(end) + 36) / (theta - before.theta),
            (after.log_bound(start) - tilt.log_bound(start) + 36) / (after.theta - theta),
            1.5 * (end - start),
        )
        first = start - tilt.origin - self.period / 8
        offsets, masses, complete = terms.atoms(theta, first, self.period * 9 / 8)
        near = offsets >= first
        self.values = tilt.origin + offsets[near]
        self.above = running_totals(masses[near] * np.exp(tilt.log_scale - theta * offsets[near]))[1]
        self.table, self.doubt, self.wrapped = np.zeros(1), np.full(1, 1e-16), 0.0
        if not complete:
            # Where the sum is bounded on both sides, its range will do: all its mass wraps round, and is taken off.
            span = 1.05 * (max(terms.top, end) - min(bottom, start))
            if 1 / theta < span < self.period and total * np.exp(-theta * span) < 100 * np.exp(tilt.log_bound(end)):
                listed = masses @ np.exp(tilt.log_scale - theta * offsets)
                self.period, self.wrapped = span, (total - listed) / np.expm1(theta * span)
            self.invert(terms, offsets, masses)

    def invert(self, terms: Any, offsets: Any, masses: Any) -> None:
        theta, count = self.tilt.theta, 128
        while True:
            spectrum = terms.spectrum(theta, self.period, count) - point_spectrum(offsets, masses, self.period, count)
            series = 2 * spectrum / (theta * self.period + 2j * np.pi * np.arange(count))
            left_out = abs(series[count // 2 :]).sum()
            if left_out < 1e-13 or count == terms.most_frequencies:
                break
            count = min(count * (8 if count == 128 else 4 if left_out < 1e-9 else 16), terms.most_frequencies)
        series[0] /= 2
        size, share = max(8 * count, 8192), np.arange(count) / count
        if left_out >= 1e-13:
            # The modulus, unlike the real part, also shows an atom that lies right on the threshold.
            self.doubt = abs(np.fft.fft(series * (fading(share) - fading(2 * share)), 2 * count)) * 2
            series *= fading(share)
        self.doubt = np.maximum(self.doubt, np.roll(self.doubt, -1)) + 1e-15 + min(left_out, 1e-13) / 100
        self.table = np.fft.hfft(np.append(2 * series[0], series[1:]), size) / 2

    def tail(self, t: Any, slack: Any, ties: float) -> tuple[Any, Any]:
        """P(t <= V < inf), and its absolute error."""
        listed = ties * self.above[np.searchsorted(self.values, t - slack, "left")]
        listed += (1 - ties) * self.above[np.searchsorted(self.values, t + slack, "right")]
        turn, scale = (t - self.tilt.origin) / self.period % 1, np.exp(np.minimum(self.tilt.log_bound(t), 600))
        rest = between_entries(self.table, turn * len(self.table)) if len(self.table) > 1 else 0.0
        return listed + scale * rest - self.wrapped, scale * self.doubt.take(
            (turn * len(self.doubt)).astype(int), mode="wrap"
        )


class Ladder:
    """Tilts at such steps that none loses more than a few digits within its band. It grows as it is used."""

    def __init__(self, terms: Any) -> None:
        self.terms, mirror = terms, terms.mirrored()
        self.bottom, self.log_total = -mirror.top, terms.log_finite + mirror.log_finite
        self.bands: dict[float, Band] = {}
        self.tilts: list[Tilt] = []
        for theta in 2.0 ** np.arange(1, -7, -1) / (terms.spread or 1.0):
            tilt = terms.tilt(theta)
            # A long upper tail takes over at any tilt; then the ladder stays empty.
            if theta * tilt.mean - tilt.log_scale + self.log_total < 6 and theta**2 * tilt.variance < 40:
                self.tilts = [self.beside(tilt, -1), tilt, self.beside(tilt, 1)]
                self.first = tilt
                break

    def beside(self, tilt: Tilt, direction: int) -> Tilt:
        short, long, best = 0.0, np.inf, None
        step = min(2.5, 4 / np.sqrt(1 + tilt.theta**2 * tilt.variance))
        step = np.log1p(step) if direction > 0 and step > 0.5 and tilt.theta**2 * tilt.variance > 3 else step
        for _ in range(60):
            other = self.terms.tilt(tilt.theta * np.exp(direction * step))
            moved = other.origin - tilt.origin + other.mean - tilt.mean + 1 / tilt.theta - 1 / other.theta
            distance = (other.theta - tilt.theta) * moved
            if distance < 24:
                best = other
                if distance > 8:
                    break
            short, long = (step, long) if distance < 24 else (short, step)
            step = (short + long) / 2 if long < np.inf else 1.4 * step
        if best is None:
            raise ArithmeticError("a tail of the sum is out of reach")
        return best

    def edges(self, lo: float, hi: float) -> Any:
        """The handovers between tilts, once the ladder reaches over these thresholds or to a tail of nothing."""
        while (end := handover(*self.tilts[-2:])) <= hi and self.tilts[-2].log_bound(end) > -700:
            if self.tilts[-2].theta * max(abs(end), 1e-280) > 1e16:
                break
            self.tilts.append(self.beside(self.tilts[-1], 1))
        while handover(*self.tilts[:2]) > lo and self.tilts[0].theta > 1e-300:
            self.tilts.insert(0, self.beside(self.tilts[0], -1))
        return np.array([handover(*pair) for pair in zip(self.tilts, self.tilts[1:], strict=False)])

    def bands_of(self, t: Any) -> list[tuple[Band, Any]]:
        """The bands that serve these thresholds, each with its share of them. None serves a tail of nothing."""
        reached = t <= self.terms.top
        edges = self.edges(t[reached].min(initial=np.inf), t[reached].max(initial=-np.inf))
        place = np.searchsorted(edges, t, "right")
        reached &= (place > 0) & (place < len(edges))
        found = []
        for index in np.unique(place[reached]):
            if (theta := self.tilts[index].theta) not in self.bands:
                before, own, after = self.tilts[index - 1 : index + 2]
                self.bands[theta] = Band(self.terms, before, own, after, self.bottom, np.exp(self.log_total))
            found.append((self.bands[theta], reached & (place == index)))
        return found

    def tail(self, t: Any, slack: Any, ties: float) -> tuple[Any, Any]:
        """P(t <= V < inf) at finite thresholds, and its absolute error."""
        tail, error = np.zeros(len(t)), np.zeros(len(t))
        if not self.tilts:
            return tail, error + 1
        for band, share in self.bands_of(t - slack):
            tail[share], error[share] = band.tail(t[share], slack[share], ties)
            rows = np.flatnonzero(share & (error > 1e-10 * tail))
            if len(rows):
                direct, doubt = self.terms.directly(band.tilt, t[rows], ties, error[rows])
                tail[rows], error[rows] = np.where(doubt < error[rows], direct, tail[rows]), np.fmin(doubt, error[rows])
        return np.maximum(tail, 0), error
