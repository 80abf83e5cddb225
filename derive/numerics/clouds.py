"""The law of the log-likelihood ratio of vectors that are neither Gaussian nor independent, such as mixtures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.numerics.atoms import Atoms, running_totals
from derive.numerics.outcomes import joint_outcomes
from derive.numerics.polynomials import divided
from derive.numerics.rays import SETS, even_directions, radial_mass, radial_range, scatter
from derive.numerics.sources import Source, sources_of

# Radii are staggered from ray to ray in so many ways.
STAGGERS = 31
# Results from every radius, every second and every fourth, weighted so that errors in the step and its square cancel.
EXTRAPOLATION = np.array([8, -6, 1]) / 3


class Histogram(Atoms):
    """Atoms, and masses that lie evenly between neighbouring edges."""

    def __init__(self, atoms: tuple[Any, Any], edges: Any, masses: Any, error: float) -> None:
        total = masses.sum() + atoms[1].sum()
        super().__init__(atoms[0], atoms[1] / total, 1.0, error)
        self.edges, self.bins = edges, masses / total
        self.least, self.greatest = edges[0], edges[-1]
        self.totals = running_totals(self.bins)

    def knots(self) -> Any:
        return self.edges

    def continuous_tails(self, t: Any) -> tuple[Any, Any]:
        return np.interp(t, self.edges, self.totals[0]), np.interp(t, self.edges, self.totals[1])

    def continuous_nodes(self, tilt: float, frequency: float, window: Any = (-np.inf, np.inf)) -> tuple[Any, Any]:
        start, end = np.clip([self.edges[:-1], self.edges[1:]], *window)
        masses = self.bins * (end - start) / np.diff(self.edges)
        weights = np.log(masses) + np.maximum(tilt * start, tilt * end)
        bins = np.flatnonzero(weights > weights.max() - 42)
        counts = 1 + np.minimum((abs(tilt) + frequency) * (end - start)[bins], 1000).astype(int)
        owner, start, end = divided(start[bins], end[bins], counts)
        values = (start + end) / 2 + np.array([[-1], [1]]) * (end - start) / 12**0.5
        return values.ravel(), np.tile(np.log(masses[bins] / counts / 2)[owner], 2)


def binned(edges: Any, values: Any, places: Any, masses: Any) -> Any:
    """The mass in each bin, when each mass lies evenly between two values, which are in the bins `places`."""
    size, lo, hi = len(edges) - 1, np.minimum(*values), np.maximum(*values)
    first, last = np.minimum(*places), np.maximum(*places)
    density = np.where(last > first, masses / (hi - lo), 0.0)
    bins = np.bincount(first, np.where(last > first, density * (edges[first + 1] - lo), masses), size)
    bins += np.bincount(last, density * (hi - edges[last]), size)
    density *= last > first + 1
    change = np.bincount(first + 1, density, size + 1) - np.bincount(last, density, size + 1)
    # Summed from the nearer end, so that the rounding of the middle does not swamp a tail.
    before, after = running_totals(change)
    nearer = np.arange(size) < np.searchsorted(np.cumsum(bins), bins.sum() / 2)
    return bins + np.diff(edges) * np.where(nearer, before[1:-1], -after[1:-1])


def ray_grid(source: Source, points: float) -> tuple[Any, Any]:
    """The ratio at radii along rays (sets by rays by radii), and the mass between each radius and the next."""
    steps = {1: 4096, 2: 192, 3: 96}.get(source.dimension, 64)
    count = 64 if source.dimension == 1 else 2 ** max(10, round(np.log2(points / steps)))
    first, last = radial_range(source.dimension)
    radii = first + (last - first) / (steps - 8) * (
        np.arange(-8, steps - 7) + 8 * np.arange(STAGGERS)[:, None] / STAGGERS
    )
    radii = np.maximum(radii, 0)
    masses = radial_mass(source.dimension, radii[:, :-1], radii[:, 1:]) * source.weight / count * SETS
    rows, stagger = source.along(even_directions(source.dimension, count)), 12 * np.arange(count) % STAGGERS
    blocks = np.array_split(np.arange(count), 1 + count * steps * source.cost // 2**19)
    ratios = np.concatenate([np.diff(rows(rays[:, None], radii[stagger[rays]]), axis=0)[0] for rays in blocks])
    return ratios.reshape(SETS, -1, steps + 1), masses[stagger].reshape(SETS, -1, steps)


def bin_edges(grids: Sequence[Any]) -> Any:
    """Edges that are close where the mass is, and reach over all the finite values."""
    values = np.concatenate([ratios[..., 1:].ravel()[::5] for ratios, _ in grids])
    masses = np.concatenate([masses.ravel()[::5] for _, masses in grids])[np.isfinite(values)]
    values = values[np.isfinite(values)]
    if not len(values):
        return np.array([0.0, 1.0])
    order = np.argsort(values)
    share = np.cumsum(masses[order]) / masses.sum() + np.linspace(0, 1, len(values))
    ends = [
        extreme(ratios[np.isfinite(ratios)], initial=values[0]) for ratios, _ in grids for extreme in (np.min, np.max)
    ]
    edges = np.unique(np.append(values[order][np.searchsorted(share, np.linspace(0, 1.9999, 16000))], ends))
    return np.append(
        edges[np.diff(edges, append=np.inf) > 1e-11 * (1 + abs(edges))], edges[-1] + 1e-11 * (1 + abs(edges[-1]))
    )


def cloud_law(sources: Sequence[Source]) -> Histogram:
    """Along each ray the ratio is taken to be straight between radii, at four spacings."""
    cost = max(source.cost for source in sources)
    grids = [ray_grid(source, 8e5 / len(sources) / max(1, cost / 8)) for source in sources]
    edges = bin_edges(grids)
    bins, atoms = np.zeros((4, SETS, len(edges) - 1)), []
    for ratios, masses in grids:
        places = np.clip(np.searchsorted(edges, ratios, "right") - 1, 0, len(edges) - 2)
        for level in range(4):
            first, second = ratios[..., :-1], ratios[..., 1:]
            lumped = ~(abs(second - first) > 1e-13 * (1 + abs(first))) | np.isinf(first) | np.isinf(second)
            # A step from a finite value to an infinite one gives half its mass to each.
            for end in (first, second)[: 2 * (level < 3)]:
                atoms.append((end[lumped], masses[lumped] * EXTRAPOLATION[level] / 2 / SETS))
            for number, rest in enumerate(~lumped):
                values, ends = (first[number][rest], second[number][rest]), places[number]
                bins[level, number] += binned(
                    edges, values, (ends[:, :-1][rest], ends[:, 1:][rest]), masses[number][rest]
                )
            ratios, places, masses = ratios[..., ::2], places[..., ::2], masses[..., ::2] + masses[..., 1::2]
    fine, coarse = np.tensordot(EXTRAPOLATION, bins[:3], 1), np.tensordot(EXTRAPOLATION, bins[1:], 1)
    below, above = running_totals(fine.mean(0))
    doubt = scatter(np.cumsum(fine, 1), max(source.dimension for source in sources))
    doubt += abs(np.cumsum((fine - coarse).mean(0))) / 7
    size = np.minimum(below, above)[1:]
    error = 2 * np.quantile((doubt / size)[size > 0.01], 0.9) if (size > 0.01).any() else doubt.max()
    # Extrapolation can leave a bin slightly negative; the tails are made monotone from the middle outwards.
    lower = np.diff(np.minimum.accumulate(below.clip(0)[::-1])[::-1])
    upper = -np.diff(np.minimum.accumulate(above.clip(0)))
    listed, masses = map(np.concatenate, zip(*atoms, strict=True))
    points, group = np.unique(np.round(listed, 13), return_inverse=True)
    masses = np.where(np.isnan(points), 0, np.bincount(group, masses).clip(0))
    return Histogram((points, masses), edges, np.where((below < above)[1:], lower, upper), float(error) + 2e-6)


def cloud_ratio(null: Any, alternative: Any) -> list[Atoms]:
    if not null.discrete:
        return [cloud_law(sources) for sources in sources_of([null, alternative])]
    rows = joint_outcomes([null, alternative])
    if rows is None:
        raise ArithmeticError("the mixture has too many outcomes to list")
    masses = np.exp(rows)
    return [Atoms(rows[1] - rows[0], row, 1.0, 1e-12 + abs(1 - row.sum())) for row in masses]
