"""A sum of independent terms under an exponential tilt, which brings a far tail to the middle."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from derive.numerics.enumeration import MOST_PAIRS, enumerated_sum, lattice_step, lattice_sum, log_heaviest
from derive.numerics.polynomials import polynomial_at


class Tilt(NamedTuple):
    """The sum V, weighted by exp(theta * V). Its `mean` is measured from `origin`."""

    theta: float
    origin: float
    log_scale: float
    """The logarithm of E exp(theta * (V - origin))."""
    mean: float
    variance: float

    def log_bound(self, t: Any) -> Any:
        """Chernoff's bound on P(V >= t)."""
        return self.log_scale - self.theta * (t - self.origin)


def point_spectrum(values: Any, masses: Any, period: float, count: int) -> Any:
    """The sum of masses * exp(i * omega * values) at the first `count` multiples of 2 pi / period."""
    if len(values) * count < 20000:
        return np.exp(2j * np.pi / period * np.arange(count)[:, None] * values) @ masses
    # Each value is a point of a grid plus a small rest, in which the exponential is a Taylor series.
    size = 4 * count
    places = values * (size / period)
    rest, places = places - np.rint(places), (np.rint(places) % size).astype(int)
    moments = np.empty((12 if count <= 1024 else 9, size))
    for power, row in enumerate(moments, 1):
        row[:], masses = np.bincount(places, masses, size), masses * rest / power
    # One transform of every row is much faster than one of each.
    turn = -2j * np.pi / size * np.arange(count)
    return polynomial_at(np.fft.rfft(moments)[:, :count], turn).conj()


class Term(NamedTuple):
    """So many independent copies of `sign` times a value. From `ceiling` on, that counts as infinite."""

    law: Any
    copies: int
    sign: float = 1.0
    ceiling: float = np.inf

    def finite_atoms(self) -> tuple[Any, Any]:
        values = self.sign * self.law.values
        finite = (-np.inf < values) & (values < self.ceiling)
        return values[finite], self.law.masses[finite]

    def above(self, t: Any, ties: float = 1.0) -> Any:
        """P(one copy >= t)."""
        return self.law.tails(t, ties)[1] if self.sign > 0 else self.law.tails(-t, 1 - ties)[0]

    def top(self) -> float:
        """The greatest finite value of one copy."""
        greatest = self.law.greatest if self.sign > 0 else -self.law.least
        return self.finite_atoms()[0].max(initial=min(greatest, self.ceiling))

    def nodes(self, theta: float, frequency: float) -> tuple[Any, Any]:
        """Values and log masses: the atoms, then nodes of the continuous part."""
        atoms, masses = self.finite_atoms()
        window = (-np.inf, self.ceiling) if self.sign > 0 else (-self.ceiling, np.inf)
        values, weights = self.law.continuous_nodes(self.sign * theta, frequency, window)
        return np.append(atoms, self.sign * values), np.append(np.log(masses), weights)

    def tilted(self, theta: float) -> tuple[Tilt, Any, Any]:
        """One copy's tilt, and its atoms under that tilt, as offsets from the origin and masses."""
        values, weights = self.nodes(theta, 0.0)
        origin = values[np.argmax(weights + theta * values)]
        weights = weights + theta * (values - origin)
        masses = np.exp(weights - weights.max())
        total, offsets = masses.sum(), np.where(masses > 0, values - origin, 0.0)
        masses /= total
        mean = masses @ offsets
        tilt = Tilt(theta, origin, weights.max() + np.log(total), mean, masses @ (offsets - mean) ** 2)
        atoms = np.flatnonzero(masses[: len(self.finite_atoms()[0])] > 1e-18 / self.copies)
        return tilt, offsets[atoms], masses[atoms]

    def outline(self) -> tuple[float, float]:
        """A middle and a spread of one copy, whatever its tails."""
        values, weights = self.nodes(0.0, 0.0)
        order = np.argsort(values)
        total = np.cumsum(np.exp(weights[order]))
        levels = np.array([0.5, 0.1, 0.9, 1e-3, 1 - 1e-3, 1e-9, 1 - 1e-9]) * total[-1]
        points = values[order][np.searchsorted(total, levels)]
        widths = points[2::2] - points[1::2]
        return points[0], next((width / 2.5 for width in widths if width > 0), 0.0)


class Terms:
    """A sum of terms whose laws are known by nodes."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms
        self.copies = np.array([term.copies for term in terms], float)
        self.error = np.sqrt(self.copies) @ [term.law.error for term in terms] + 2e-15 * self.copies.sum()
        self.most_frequencies = 16384 if len(terms) <= 6 else 4096 if len(terms) <= 24 else 1024
        self.tilts: dict[float, list[Any]] = {}

    def mirrored(self) -> "Terms":
        return Terms([Term(term.law, term.copies, -term.sign) for term in self.terms])

    def capped(self, reach: float) -> "Terms":
        """The same sum, if a term that is so far above its middle counts as infinite."""
        capped = Terms(
            [term._replace(ceiling=middle + reach) for term, (middle, _) in zip(self.terms, self.outlines, strict=True)]
        )
        capped.spread, capped.most_frequencies = reach / 2, 4 * self.most_frequencies
        return capped

    @cached_property
    def log_finite(self) -> float:
        """The log of the probability that no term is +inf."""
        return float(self.copies @ np.log1p(-np.minimum([term.above(term.ceiling) for term in self.terms], 1.0)))

    @cached_property
    def top(self) -> float:
        """The greatest finite value."""
        return float(self.copies @ [term.top() for term in self.terms])

    @cached_property
    def outlines(self) -> Any:
        return np.array([term.outline() for term in self.terms])

    @cached_property
    def middle(self) -> float:
        return float(self.copies @ self.outlines[:, 0])

    @cached_property
    def spread(self) -> float:
        return float(np.sqrt(self.copies @ self.outlines[:, 1] ** 2))

    def parts(self, theta: float) -> list[Any]:
        if theta not in self.tilts:
            self.tilts[theta] = [term.tilted(theta) for term in self.terms]
        return self.tilts[theta]

    def tilt(self, theta: float) -> Tilt:
        return Tilt(theta, *self.copies @ np.array([part[0][1:] for part in self.parts(theta)]))

    def spectrum(self, theta: float, period: float, count: int) -> Any:
        """The characteristic function of V - origin under the tilt, at multiples of 2 pi / period."""
        product = np.ones(count, complex)
        for term, (tilt, _, _) in zip(self.terms, self.parts(theta), strict=True):
            values, weights = term.nodes(theta, 2 * np.pi * count / period)
            masses = np.exp(weights + theta * (values - tilt.origin) - tilt.log_scale)
            spectrum = point_spectrum(values[masses > 1e-22] - tilt.origin, masses[masses > 1e-22], period, count)
            product *= (spectrum / spectrum[0]) ** term.copies
        return product

    def atoms(self, theta: float, start: float, length: float) -> tuple[Any, Any, bool]:
        """Atoms of V - origin under the tilt, at least the heaviest in a window, and whether there is nothing else."""
        terms = [(*part[1:], term.copies) for term, part in zip(self.terms, self.parts(theta), strict=True)]
        shares = np.array([np.sum(masses) for _, masses, _ in terms])
        step = lattice_step(np.concatenate([offsets for offsets, _, _ in terms]), length / MOST_PAIRS / 4)
        if step and shares.min() > 1 - 1e-14:
            return *lattice_sum(terms, step, start, length), True
        if log_heaviest(terms) < np.log(1e-9):
            return np.empty(0), np.empty(0), False
        offsets, masses = enumerated_sum(terms, 1e-12)
        return offsets, masses, masses.sum() > 1 - 1e-11

    def directly(self, tilt: Tilt, t: Any, ties: float, error: Any) -> tuple[Any, Any]:
        """The tail and its error by another way, if any. For two terms it is an integral, too dear to repeat."""
        tail, doubt = np.zeros(len(t)), np.full(len(t), np.inf)
        rows = np.flatnonzero(error > 1e-7)
        if self.copies.sum() == 2 and self.terms[0].ceiling == np.inf and len(rows) <= 2:
            first, second = self.terms[0], self.terms[-1]
            values, masses = first.finite_atoms()
            for row in rows:

                def reaches(value: Any, t: float = t[row]) -> Any:
                    return second.above(t - value, ties) - second.above(np.inf)

                tail[row] = masses @ reaches(values) + first.law.continuous_mean(
                    lambda value: reaches(first.sign * value)
                )
                doubt[row] = 1e-10
        return tail, doubt
