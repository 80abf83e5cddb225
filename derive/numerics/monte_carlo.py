"""The law of the log-likelihood ratio by quasi-Monte Carlo, for vectors that are neither Gaussian nor independent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.numerics.atoms import Atoms, running_totals
from derive.numerics.outcomes import joint_outcomes
from derive.numerics.polynomials import divided
from derive.numerics.rays import SETS, UNSEEN, even_directions, radial_mass, radial_range, scatter
from derive.numerics.sources import Source, pooled_sources

# Radii are staggered from ray to ray in so many ways.
STAGGERS = 31
# Results from every radius, every second and every fourth, weighted so that errors in the step and its square cancel.
EXTRAPOLATION = np.array([8, -6, 1]) / 3


class Histogram(Atoms):
    """Atoms, and masses that lie evenly between neighbouring edges."""

    def __init__(self, atoms: tuple[Any, Any], edges: Any, masses: Any, doubts: Any) -> None:
        """`doubts` are the estimated absolute errors of the tails at the edges."""
        from scipy.ndimage import maximum_filter1d

        total = masses.sum() + atoms[1].sum()
        super().__init__(atoms[0], atoms[1] / total, 1.0)
        self.edges, self.bins = edges, masses / total
        self.least, self.greatest = edges[0], edges[-1]
        self.totals = running_totals(self.bins)
        self.sizes = np.minimum(*self.tails(edges))
        relative, bulk = np.fmin(doubts / self.sizes, 1.0), self.sizes > 0.01
        self.error = float(2 * np.quantile(relative[bulk], 0.9) if bulk.any() else doubts.max()) + 2e-6
        # An estimate may pass through 0 by chance, so its neighbours have a say.
        self.relative = np.maximum(maximum_filter1d(relative * (self.sizes > 0), 33), self.error) + abs(total - 1)

    def doubt(self, t: Any) -> Any:
        return np.interp(t, self.edges, self.relative) * np.minimum(*self.tails(t)) + UNSEEN

    def error_down_to(self, tail: Any) -> Any:
        order = np.argsort(-self.sizes)
        place = np.searchsorted(-self.sizes[order], -tail, "right")
        return np.maximum.accumulate(np.append(self.error, self.relative[order]))[place]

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


def binned(edges: Any, values: Any, places: Any, rows: Sequence[Any]) -> Any:
    """Each row of masses in bins, when a mass lies evenly between two values, which are in the bins `places`."""
    size, lo, hi = len(edges) - 1, np.minimum(*values), np.maximum(*values)
    first, last = np.minimum(*places), np.maximum(*places)
    spread = np.where(last > first, 1 / (hi - lo), 0.0)
    head, tail = np.where(last > first, spread * (edges[first + 1] - lo), 1.0), spread * (hi - edges[last])
    spread *= last > first + 1
    found = []
    for masses in rows:
        bins, density = (
            np.bincount(first, masses * head, size) + np.bincount(last, masses * tail, size),
            masses * spread,
        )
        change = np.bincount(first + 1, density, size + 1) - np.bincount(last, density, size + 1)
        # Summed from the nearer end, so that the rounding of the middle does not swamp a tail.
        before, after = running_totals(change)
        nearer = np.arange(size) < np.searchsorted(np.cumsum(bins), bins.sum() / 2)
        found.append(bins + np.diff(edges) * np.where(nearer, before[1:-1], -after[1:-1]))
    return np.array(found)


def ray_grid(source: Source, points: float, fineness: int) -> tuple[Any, Any, Any]:
    """The ratio at radii along rays (sets by rays by radii), and the mass between each radius and the next.

    Last comes the square root of the weight of each point for each class.
    """
    steps = {1: 4096, 2: 192, 3: 96}.get(source.dimension, 64) * fineness
    count = 64 if source.dimension == 1 else 2 ** max(11 - fineness, round(np.log2(points / steps)))
    first, last = radial_range(source.dimension)
    radii = first + (last - first) / (steps - 8) * (
        np.arange(-8, steps - 7) + 8 * np.arange(STAGGERS)[:, None] / STAGGERS
    )
    radii = np.maximum(radii, 0)
    masses = radial_mass(source.dimension, radii[:, :-1], radii[:, 1:]) * source.weight / count * SETS
    rows, stagger = source.along(even_directions(source.dimension, count)), 12 * np.arange(count) % STAGGERS
    blocks = np.array_split(np.arange(count), 1 + count * steps * source.cost // 2**19)
    heights = np.concatenate([rows(rays[:, None], radii[stagger[rays]]) for rays in blocks], 1)
    heights = heights.reshape(3, SETS, -1, steps + 1)
    shares = np.fmax(np.exp((heights[:2] - heights[2]) / 2), 0.0)
    return heights[1] - heights[0], masses[stagger].reshape(SETS, -1, steps), shares


def bin_edges(grids: Sequence[Any]) -> Any:
    """Edges that are close where the mass is, and reach over all the finite values."""
    values = np.concatenate([ratios[..., 1:].ravel()[::5] for ratios, *_ in grids])
    masses = np.concatenate([masses.ravel()[::5] for _, masses, _ in grids])[np.isfinite(values)]
    values = values[np.isfinite(values)]
    if not len(values):
        return np.array([0.0, 1.0])
    order = np.argsort(values)
    share = np.cumsum(masses[order]) / masses.sum() + np.linspace(0, 1, len(values))
    ends = [
        extreme(ratios[np.isfinite(ratios)], initial=values[0]) for ratios, *_ in grids for extreme in (np.min, np.max)
    ]
    edges = np.unique(np.append(values[order][np.searchsorted(share, np.linspace(0, 1.9999, 16000))], ends))
    return np.append(
        edges[np.diff(edges, append=np.inf) > 1e-11 * (1 + abs(edges))], edges[-1] + 1e-11 * (1 + abs(edges[-1]))
    )


def monte_carlo_laws(sources: Sequence[Source], classes: int, fineness: int = 1) -> list[Histogram]:
    """The law of the ratio under the first so many classes. Every source serves each, by its share of the density.

    So a tight cluster of one class shows what the other class has there, which its own rays would miss.
    """
    cost = max(source.cost for source in sources)
    grids = [ray_grid(source, 8e5 * classes / len(sources) / max(1, cost / 8), fineness) for source in sources]
    edges = bin_edges(grids)
    bins = np.zeros((classes, 4, SETS, len(edges) - 1))
    atoms: list[tuple[Any, Any]] = []
    for ratios, radial, shares in grids:
        places, shares = np.clip(np.searchsorted(edges, ratios, "right") - 1, 0, len(edges) - 2), shares[:classes]
        # Along each ray the ratio is taken to be straight between radii, at four spacings.
        for level in range(4):
            first, second, masses = ratios[..., :-1], ratios[..., 1:], radial * shares[..., :-1] * shares[..., 1:]
            lumped = ~(abs(second - first) > 1e-13 * (1 + abs(first))) | np.isinf(first) | np.isinf(second)
            # A step from a finite value to an infinite one gives half its mass to each.
            for end in (first, second)[: 2 * (level < 3)]:
                atoms.append((end[lumped], masses[:, lumped] * EXTRAPOLATION[level] / 2 / SETS))
            for number, rest in enumerate(~lumped):
                values, ends = (first[number][rest], second[number][rest]), places[number]
                spans = ends[:, :-1][rest], ends[:, 1:][rest]
                bins[:, level, number] += binned(edges, values, spans, [own[number][rest] for own in masses])
            ratios, places, shares = ratios[..., ::2], places[..., ::2], shares[..., ::2]
            radial = radial[..., ::2] + radial[..., 1::2]
    listed, masses = (np.concatenate(field, -1) for field in zip(*atoms, strict=True))
    points, group = np.unique(np.round(listed, 13), return_inverse=True)
    masses = [np.where(np.isnan(points), 0, np.bincount(group, own).clip(0)) for own in masses]
    dimension = max(source.dimension for source in sources)
    return [extrapolated((points, own), edges, rows, dimension) for own, rows in zip(masses, bins, strict=True)]


def extrapolated(atoms: tuple[Any, Any], edges: Any, bins: Any, dimension: int) -> Histogram:
    """The law from the masses in the bins: spacings by sets by bins."""
    fine, coarse = np.tensordot(EXTRAPOLATION, bins[:3], 1), np.tensordot(EXTRAPOLATION, bins[1:], 1)
    below, above = running_totals(fine.mean(0))
    tails = np.array([np.where(below < above, *running_totals(row)) for row in (*fine, (fine - coarse).mean(0))])
    doubts = scatter(tails[:-1], dimension) + abs(tails[-1]) / 7
    # Extrapolation can leave a bin slightly negative; the tails are made monotone from the middle outwards.
    lower = np.diff(np.minimum.accumulate(below.clip(0)[::-1])[::-1])
    upper = -np.diff(np.minimum.accumulate(above.clip(0)))
    return Histogram(atoms, edges, np.where((below < above)[1:], lower, upper), doubts)


def monte_carlo_ratio(null: Any, alternative: Any) -> list[Atoms]:
    if not null.discrete:
        sources, narrow = pooled_sources([null, alternative])
        return [*monte_carlo_laws(sources, 2, 1 + narrow)]
    rows = joint_outcomes([null, alternative])
    if rows is None:
        raise ArithmeticError("the mixture has too many outcomes to list")
    masses = np.exp(rows)
    return [Atoms(rows[1] - rows[0], row, 1.0, 1e-12 + abs(1 - row.sum())) for row in masses]
