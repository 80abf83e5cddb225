"""The atoms of a sum of independent terms. Each term is (offsets, masses, how many times it is added)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.atoms import merged
from derive.numerics.polynomials import ranges_of

MOST_PAIRS = 2**19
LEAST_MASS = 1e-18


def lattice_step(offsets: Any, least: float) -> float | None:
    """The greatest step, of at least `least`, that divides every offset."""
    rounding = 1e-11 * abs(offsets).max(initial=0)
    offsets = np.unique(abs(offsets[abs(offsets) > rounding]))
    step = offsets.min(initial=np.inf)
    while least <= step < np.inf:
        multiples = np.rint(offsets / step)
        misses = abs(offsets - multiples * step)
        if misses.max() < step / 1000:
            step = (offsets @ multiples) / (multiples @ multiples)
            return step if abs(offsets - multiples * step).max() <= rounding else None
        step = misses[misses >= step / 1000].min()
    return None


def lattice_sum(terms: Sequence[Any], step: float, start: float, length: float) -> tuple[Any, Any]:
    """The atoms in a window, where all offsets are multiples of the step. Those outside it wrap round."""
    size = 2 ** int(np.log2(length / step + 2) + 1)
    spectrum = np.ones(size // 2 + 1, complex)
    for offsets, masses, count in terms:
        spectrum *= np.fft.rfft(np.bincount(np.rint(offsets / step).astype(int) % size, masses, size)) ** count
    places = int(np.floor(start / step)) + np.arange(size)
    masses = np.fft.irfft(spectrum)[places % size]
    real = masses > max(4 * -masses.min(), 1e-15 * masses.max())
    return places[real] * step, masses[real]


def heaviest(masses: Any, most: int) -> Any:
    """The places of at most so many of the greatest masses, without those that are negligible."""
    places = np.flatnonzero(masses > LEAST_MASS)
    return places if len(places) <= most else places[np.argpartition(-masses[places], most)[:most]]


def added_atoms(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    """The heaviest atoms of the sum of two terms."""
    order = np.argsort(-second[1])
    values, masses, floor = second[0][order], second[1][order], LEAST_MASS
    while (counts := np.searchsorted(-masses, -floor / first[1])).sum() > MOST_PAIRS / 2:
        floor *= 2
    one, other = ranges_of(counts)
    sums = first[0][one] + values[other]
    return merged(sums, first[1][one] * masses[other], lambda sums: 1e-14 * abs(sums).max(initial=0))


def multinomial_atoms(offsets: Any, masses: Any, count: int) -> tuple[Any, Any]:
    """The heaviest atoms of the sum of many copies of a term, by how often each of its values occurs."""
    order = np.argsort(masses)
    offsets, masses = offsets[order], masses[order]
    shares = masses / np.cumsum(masses[::-1])[::-1]
    left, sums, chances = np.array([count]), np.zeros(1), np.array([masses.sum() ** count])
    for offset, share in zip(offsets[:-1], shares[:-1], strict=True):
        reach = int(min(9 * np.sqrt(count * share) + 20, count))
        kept = heaviest(chances, MOST_PAIRS // (2 * min(reach, 40 if count * share < 1 else reach) + 1))
        first = np.maximum((left[kept] * share).astype(int) - reach, 0)
        state, times = ranges_of(np.minimum(first + 2 * reach, left[kept]) - first + 1)
        times, state = times + first[state], kept[state]
        left = left[state]
        ways = -np.log1p(left) - special.betaln(times + 1, left - times + 1)
        chances = chances[state] * np.exp(ways + times * np.log(share) + (left - times) * np.log1p(-share))
        left, sums = left - times, sums[state] + times * offset
    kept = heaviest(chances, MOST_PAIRS)
    return (sums + left * offsets[-1])[kept], chances[kept]


def enumerated_sum(terms: Sequence[Any]) -> tuple[Any, Any]:
    """The atoms of the sum: all of them if they are few, else the heaviest, and none if even those are light."""
    total = np.zeros(1), np.ones(1)
    for offsets, masses, count in terms:
        by_counts = len(offsets) <= count or (len(offsets) < 30 and count > 6)
        for part in [multinomial_atoms(offsets, masses, count)] if by_counts else [(offsets, masses)] * count:
            total = added_atoms(total, part)
            if total[1].max(initial=0) < 1e-9:
                return np.empty(0), np.empty(0)
    return total
