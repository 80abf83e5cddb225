"""The atoms of a sum of independent terms. Each term is (offsets, masses, how many times it is added)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.atoms import merged
from derive.numerics.polynomials import ranges_of

MOST_PAIRS = 2**18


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


def log_heaviest(terms: Sequence[Any]) -> float:
    """Roughly, the log mass of the likeliest counts of each term's values, by Stirling's formula."""
    total = 0.0
    for _, masses, count in terms:
        if count == 1 or not len(masses):
            total += np.log(masses.max(initial=0))
        else:
            share = masses.sum()
            total += count * np.log(share) - np.log1p(2 * np.pi * count * np.sort(masses)[:-1] / share).sum() / 2
    return total


def heaviest(masses: Any, most: int, floor: float) -> Any:
    """The places of at most so many of the greatest masses, of those above the floor."""
    places = np.flatnonzero(masses > floor)
    return places if len(places) <= most else places[np.argpartition(-masses[places], most)[:most]]


def added_atoms(first: tuple[Any, Any], second: tuple[Any, Any], floor: float, most: float) -> tuple[Any, Any]:
    """The heaviest atoms of the sum of two terms."""
    order = np.argsort(-second[1])
    values, masses = second[0][order], second[1][order]
    while (counts := np.searchsorted(-masses, -floor / first[1])).sum() > most:
        floor = max(4 * floor, 1e-16)
    one, other = ranges_of(counts)
    # The sums then come in rising runs, which sort quickly.
    runs = np.argsort(other.astype(np.min_scalar_type(len(values))), kind="stable")
    one, other = one[runs], other[runs]
    sums = first[0][one] + values[other]
    return merged(sums, first[1][one] * masses[other], lambda sums: 1e-14 * abs(sums).max(initial=0))


def multinomial_atoms(offsets: Any, masses: Any, count: int, floor: float) -> tuple[Any, Any]:
    """The heaviest atoms of the sum of many copies of a term, by how often each of its values occurs."""
    order = np.argsort(masses)
    offsets, masses = offsets[order], masses[order]
    shares = masses / np.cumsum(masses[::-1])[::-1]
    left, sums, chances = np.array([count]), np.zeros(1), np.array([masses.sum() ** count])
    for offset, share in zip(offsets[:-1], shares[:-1], strict=True):
        # Bernstein's bound on how far a count strays with a probability above the floor.
        depth = np.log(chances / floor)
        reach = np.sqrt(2 * depth * left * share * (1 - share)) + 2 * depth / np.maximum(3, -np.log(count * share))
        first, last = (np.clip(left * share + side * reach, 0, left).astype(int) for side in (-1, 1))
        kept = heaviest(chances, int(2 * MOST_PAIRS / np.mean(last - first + 1)), floor)
        state, times = ranges_of((last - first + 1)[kept])
        times, state = times + first[kept[state]], kept[state]
        left = left[state]
        ways = -np.log1p(left) - special.betaln(times + 1, left - times + 1)
        chances = chances[state] * np.exp(ways + times * np.log(share) + (left - times) * np.log1p(-share))
        kept = heaviest(chances, MOST_PAIRS, floor)
        left, sums, chances = (left - times)[kept], (sums[state] + times * offset)[kept], chances[kept]
        if not len(kept):
            break
    return sums + left * offsets[-1], chances


def enumerated_sum(terms: Sequence[Any], floor: float) -> tuple[Any, Any]:
    """The atoms of the sum with a mass above the floor; only the heaviest if they are many."""
    parts = []
    for offsets, masses, count in terms:
        by_counts = count > 20 or len(offsets) <= min(count, 4)
        parts += [multinomial_atoms(offsets, masses, count, floor)] if by_counts else [(offsets, masses)] * count
    total = np.zeros(1), np.ones(1)
    for part in parts:
        total = added_atoms(total, part, floor, MOST_PAIRS / max(1, len(parts) / 24))
    return total
