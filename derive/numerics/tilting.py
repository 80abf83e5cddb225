"""A sum of independent terms under an exponential tilt, which brings a far tail to the middle."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from derive.numerics.enumeration import LEAST_MASS, MOST_PAIRS, enumerated_sum, lattice_step, lattice_sum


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
    spectrum, factor, turn = np.zeros(count, complex), np.ones(count, complex), 2j * np.pi / size * np.arange(count)
    for power in range(1, 13 if count <= 1024 else 10):
        spectrum += factor * np.fft.rfft(np.bincount(places, masses, size))[:count].conj()
        masses, factor = masses * rest, factor * turn / power
    return spectrum


class Term(NamedTuple):
    """So many independent copies of `sign` times a value, so far as that is finite."""

    law: Any
    copies: int
    sign: float = 1.0

    def finite_atoms(self) -> tuple[Any, Any]:
        finite = np.isfinite(self.law.values)
        return self.sign * self.law.values[finite], self.law.masses[finite]

    def nodes(self, theta: float, frequency: float) -> tuple[Any, Any]:
        """Values and log masses: the atoms, then nodes of the continuous part."""
        atoms, masses = self.finite_atoms()
        values, weights = self.law.continuous_nodes(self.sign * theta, frequency)
        return np.append(atoms, self.sign * values), np.append(np.log(masses), weights)

    def tilted(self, theta: float) -> tuple[Tilt, Any, Any]:
        """One copy's tilt, and its atoms under that tilt."""
        values, weights = self.nodes(theta, 0.0)
        origin = (
            values[np.argmax(weights + theta * (values - values.max()))]
            if theta * np.ptp(values) < 1e12
            else values[np.argmax(weights + theta * values)]
        )
        weights = weights + theta * (values - origin)
        masses = np.exp(weights - weights.max())
        total, offsets = masses.sum(), np.where(masses > 0, values - origin, 0.0)
        masses /= total
        mean = masses @ offsets
        tilt = Tilt(theta, origin, weights.max() + np.log(total), mean, masses @ (offsets - mean) ** 2)
        atoms = np.flatnonzero(masses[: np.count_nonzero(np.isfinite(self.law.values))] > LEAST_MASS / self.copies)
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
        self.error = sum(term.law.error * term.copies**0.5 for term in terms) + 2e-15 * sum(
            term.copies for term in terms
        )
        self.most_frequencies = 16384 if len(terms) <= 4 else 4096 if len(terms) <= 24 else 1024
        self.tilts: dict[float, list[Any]] = {}

    def mirrored(self) -> "Terms":
        return Terms([term._replace(sign=-term.sign) for term in self.terms])

    def plus(self, other: "Terms") -> "Terms":
        return Terms([*self.terms, *other.terms])

    def log_finite(self) -> float:
        """The log of the probability that no term is +inf."""
        lost = [term.law.masses[term.law.values == term.sign * np.inf].sum() for term in self.terms]
        return float(np.log1p(-np.minimum(lost, 1.0)) @ [term.copies for term in self.terms])

    @cached_property
    def top(self) -> float:
        """The greatest finite value."""
        ends = (
            term.finite_atoms()[0].max(initial=term.law.greatest if term.sign > 0 else -term.law.least)
            for term in self.terms
        )
        return sum(end * term.copies for end, term in zip(ends, self.terms, strict=True))

    @cached_property
    def spread(self) -> float:
        return float(np.sqrt(sum(term.copies * term.outline()[1] ** 2 for term in self.terms)))

    def parts(self, theta: float) -> list[Any]:
        if theta not in self.tilts:
            self.tilts[theta] = [term.tilted(theta) for term in self.terms]
        return self.tilts[theta]

    def tilt(self, theta: float) -> Tilt:
        copies = np.array([term.copies for term in self.terms], float)
        return Tilt(theta, *copies @ np.array([part[0][1:] for part in self.parts(theta)]))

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
        shares = np.array([masses.sum() for _, masses, _ in terms])
        if np.log(shares) @ [count for *_, count in terms] < np.log(1e-12):
            return np.empty(0), np.empty(0), False
        step = lattice_step(np.concatenate([offsets for offsets, _, _ in terms]), length / MOST_PAIRS / 2)
        if step and shares.min() > 1 - 1e-14:
            return *lattice_sum(terms, step, start, length), True
        offsets, masses = enumerated_sum(terms)
        return offsets, masses, masses.sum() > 1 - 1e-12 - self.error
