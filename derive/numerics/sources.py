"""Laws of several numbers as images of a standard normal vector z, along whose rays they are integrated."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from derive.numerics.gaussians import Gaussian, GaussianSamples
from derive.numerics.products import CellCounts, Components, Samples, VectorMixture
from derive.numerics.special import gamma_p_inverse, gamma_q_inverse

MOST_DIMENSIONS = 400
MOST_BRIDGES = 16


class Source(NamedTuple):
    """A share of one class. `along(directions)(ray, radius)` has each class's log density, up to a common term."""

    weight: float
    dimension: int
    along: Callable[[Any], Callable[[Any, Any], Any]]
    cost: int
    """The work for one point, in Gaussian densities."""


def from_normal(quantile: Callable[[Any, bool], Any]) -> Callable[[Any], Any]:
    """The rising function that turns a standard normal variable into one with these quantiles."""
    step = 12.5 / 4096
    tails = special.ndtr(-step * np.arange(4097))
    table = np.append(quantile(tails[:0:-1], False), quantile(tails, True))
    slopes = np.diff(table, append=table[-1])
    bends = np.clip(np.gradient(slopes), -slopes, slopes) / 2

    def mapped(z: Any) -> Any:
        place = np.clip(z / step + 4096, 0, 8192)
        entry = place.astype(int)
        part = place - entry
        return table[entry] + part * (slopes[entry] + (part - 1) * bends[entry])

    return mapped


def normal_map(law: Any) -> tuple[int, Callable[[Any], Any]]:
    """How many standard normals make one observation, and the function of them (on the last axis) that does."""
    if isinstance(law, Gaussian):
        return len(law.mean), lambda z: law.from_vector(law.mean + z @ law.root.T)
    if isinstance(law, VectorMixture):
        maps = [normal_map(part) for _, part in law.shares]
        edges = special.ndtri(np.cumsum([weight for weight, _ in law.shares])[:-1])

        def blended(z: Any) -> Any:
            chosen, x = np.searchsorted(edges, z[..., 0]), maps[0][1](z[..., 1 : 1 + maps[0][0]])
            for place, (size, part) in enumerate(maps[1:], 1):
                x[chosen == place] = part(z[chosen == place, 1 : 1 + size])
            return x

        return 1 + max(size for size, _ in maps), blended
    if isinstance(law, Components | Samples):
        maps = law.each(normal_map)
        ends = np.cumsum([size for size, _ in maps])
        return ends[-1], lambda z: np.stack(
            [part(z[..., end - size : end]) for (size, part), end in zip(maps, ends, strict=True)], z.ndim - 1
        )
    if isinstance(law, CellCounts):
        if law.trials > MOST_DIMENSIONS:
            raise ArithmeticError(f"the integral has more than {MOST_DIMENSIONS} dimensions")
        cell_of = normal_map(law.trial)[1]
        return law.trials, lambda z: (cell_of(z[..., None])[..., None] == law.trial.points).sum(-2, dtype=float)
    if law.discrete:
        edges = special.ndtri(np.cumsum(np.exp(law.log_density(law.points)))[:-1].clip(0, 1))
        return 1, lambda z: law.points[np.searchsorted(edges, z[..., 0])]
    mapped = from_normal(law.quantile)
    return 1, lambda z: mapped(z[..., 0])


def shares_of(law: Any) -> list[tuple[float, Any]]:
    """The parts of a mixture, or the law itself."""
    if not isinstance(law, VectorMixture):
        return [(1.0, law)]
    return [(weight * inner, leaf) for weight, part in law.shares for inner, leaf in shares_of(part)]


def mapped_source(weight: float, part: Any, rows_at: Callable[[Any], Any], cost: int) -> Source:
    """Any law, with `rows_at` its observations, which takes `cost` for each number in one."""
    dimension, observation = normal_map(part)

    def along(directions: Any) -> Callable[[Any, Any], Any]:
        return lambda ray, radius: rows_at(observation(directions[ray] * radius[..., None]))

    return Source(weight, dimension, along, dimension * cost)


def quadratic_forms(part: Gaussian, others: Sequence[Gaussian], count: int) -> tuple[Any, Any, Any]:
    """Each other's log density less the part's, for `count` samples: constant + linear @ z + z @ square @ z."""
    size, forms = part.mean.shape[-1], []
    for other in others:
        mixing = other.whitening @ part.root
        offset = np.einsum("...ij,...j", other.whitening, part.mean - other.mean)
        constant = np.broadcast_to(other.log_peak - part.log_peak - (offset**2).sum(-1) / 2, count).sum()
        linear = np.broadcast_to(-np.einsum("...ji,...j", mixing, offset), (count, size))
        square = (np.eye(size) - mixing.mT @ mixing) / 2
        forms.append(
            (constant, linear.ravel(), np.broadcast_to(np.where(abs(square) < 1e-13, 0, square), (count, size, size)))
        )
    constant, linear, square = map(np.array, zip(*forms, strict=True))
    return constant, linear, square


def reduced(linear: Any, square: Any) -> tuple[Any, Any, list[tuple[Any, int]]]:
    """The same forms in as few coordinates as is plain: linear, square, and (factor, degrees) of chi-squares."""
    from scipy.linalg import block_diag

    diagonal = np.diagonal(square, 0, -2, -1).reshape(linear.shape)
    if np.count_nonzero(diagonal) < np.count_nonzero(square):
        if linear.shape[1] > MOST_DIMENSIONS:
            raise ArithmeticError(f"the integral has more than {MOST_DIMENSIONS} dimensions")
        return linear, np.array([block_diag(*blocks) for blocks in square]), []
    # Among coordinates with the same squares, only the span of the linear terms and the length of the rest matter.
    _, first, group = np.unique(np.round(diagonal, 12) + 0.0, axis=1, return_index=True, return_inverse=True)
    if len(first) > MOST_DIMENSIONS:
        raise ArithmeticError(f"the integral has more than {MOST_DIMENSIONS} dimensions")
    columns, squares, chi_squares = [], [], []
    for number, factor in enumerate(diagonal[:, first].T):
        members = linear[:, group.ravel() == number]
        turn, lengths, _ = np.linalg.svd(members, full_matrices=False)
        rank = int(np.count_nonzero(lengths > 1e-12 * abs(linear).max()))
        rest = (members.shape[1] - rank) * bool(factor.any())
        columns.append(np.pad(turn[:, :rank] * lengths[:rank], ((0, 0), (0, int(rest == 1)))))
        squares += [factor] * columns[-1].shape[1]
        chi_squares += [(factor, rest)] * (rest > 1)
    return np.hstack(columns), np.reshape(squares, (-1, len(linear))).T[:, None] * np.eye(len(squares)), chi_squares


def chi_square_map(degrees: int) -> Callable[[Any], Any]:
    return from_normal(lambda p, upper: 2 * (gamma_q_inverse if upper else gamma_p_inverse)(degrees / 2, p))


def gaussian_source(weight: float, part: Gaussian, parts: Sequence[Any], rows_of: Any, count: int) -> Source:
    """Along a ray, the log density of each of the parts is a quadratic in the radius. `rows_of` combines them."""
    constant, *forms = quadratic_forms(part, parts, count)
    linear, square, chi_squares = reduced(*forms)
    maps, size = [chi_square_map(degrees) for _, degrees in chi_squares], linear.shape[1]

    def along(directions: Any) -> Callable[[Any, Any], Any]:
        plain = directions[:, :size]
        slope, bend = linear @ plain.T, np.array([((plain @ matrix) * plain).sum(1) for matrix in square])

        def rows(ray: Any, radius: Any) -> Any:
            heights = (bend[:, ray] * radius + slope[:, ray]) * radius + constant.reshape(-1, *[1] * np.ndim(ray))
            for place, ((factor, _), mapped) in enumerate(zip(chi_squares, maps, strict=True)):
                heights += np.multiply.outer(factor, mapped(directions[ray, size + place] * radius))
            return rows_of(heights)

        return rows

    return Source(weight, max(size + len(maps), 1), along, len(constant) + 4 * len(maps))


def log_total(heights: Any) -> Any:
    """The logarithm of the sum of exponentials, down the first axis."""
    if len(heights) == 1:
        return heights[0]
    top = np.clip(heights.max(0), -1e300, 1e300)
    return top + np.log(np.exp(np.maximum(heights - top, -700)).sum(0)) + np.where(top > -1e300, 0.0, -np.inf)


def bridges(parts: Sequence[Any]) -> list[Gaussian]:
    """Ever wider copies of each Gaussian that is much narrower than the parts are on average."""
    if not all(isinstance(part, Gaussian) for part in parts):
        return []
    usual = sum(part.covariance for part in parts) / len(parts)
    shapes = [np.linalg.eigh(part.whitening @ usual @ part.whitening.mT) for part in parts]
    gaps = [np.log(np.maximum(variances, 1.0)) for variances, _ in shapes]
    step = max(np.log(25), sum(gap.max() for gap in gaps) / MOST_BRIDGES)
    found = []
    for part, gap, (_, axes) in zip(parts, gaps, shapes, strict=True):
        count = int(gap.max() / step + 0.75)
        for rung in range(1, count):
            root = part.root @ (axes * np.exp(np.minimum(gap, gap.max() * rung / count) / 2)[..., None, :])
            found.append(Gaussian(part.mean, root @ root.mT))
    return found


class Classes:
    """Some laws, as the parts that they are mixed from."""

    def __init__(self, laws: Sequence[Any]) -> None:
        self.count = laws[0].count if isinstance(laws[0], GaussianSamples) else 1
        self.shares = [shares_of(law.batch if isinstance(law, GaussianSamples) else law) for law in laws]
        self.parts = [part for shares in self.shares for _, part in shares]
        self.gaussian = all(isinstance(part, Gaussian) for part in self.parts)
        if not self.gaussian and isinstance(laws[0], Samples) and laws[0].count > MOST_DIMENSIONS:
            raise ArithmeticError(f"the integral has more than {MOST_DIMENSIONS} dimensions")

    def rows(self, heights: Any) -> list[Any]:
        """Each class's log density, from those of the parts."""
        groups = np.split(heights, np.cumsum([len(shares) for shares in self.shares]))
        weights = (np.log([weight for weight, _ in shares]) for shares in self.shares)
        return [log_total((group.T + own).T) for group, own in zip(groups, weights, strict=False)]

    def usual_height(self, part: Any) -> float:
        """A part's log density at its centre."""
        if self.gaussian:
            return float(np.broadcast_to(part.log_peak, self.count).sum())
        dimension, observation = normal_map(part)
        return float(np.nan_to_num(part.log_density(observation(np.zeros((1, dimension))))[0], posinf=0, neginf=0))

    def source(self, weight: float, part: Any, parts: Sequence[Any], rows_of: Callable[[Any], Any]) -> Source:
        if self.gaussian:
            return gaussian_source(weight, part, parts, rows_of, self.count)
        return mapped_source(
            weight, part, lambda x: rows_of(np.array([other.log_density(x) for other in parts])), 2 * len(parts)
        )


def sources_of(laws: Sequence[Any]) -> list[list[Source]]:
    """For each class, the sources that make it up."""
    classes = Classes(laws)
    return [
        [classes.source(*share, classes.parts, lambda heights: np.array(classes.rows(heights))) for share in shares]
        for shares in classes.shares
    ]


def pooled_sources(laws: Sequence[Any]) -> tuple[list[Source], bool]:
    """A source for each part and each bridge. They share each point, and the densest there claims the most.

    A last row follows those of the classes. Less that, they are the log weights that turn this source into each class.
    Also says whether there are any bridges.
    """
    classes = Classes(laws)
    parts = classes.parts + bridges(classes.parts)
    peaks = np.array([classes.usual_height(part) for part in parts])

    def rows_of(own: int, heights: Any) -> Any:
        # Rays are as close together far out as near the peak, so a claim fades more slowly than the density.
        claims = (heights.T / 2 + 1.5 * peaks).T
        return np.array([*classes.rows(heights), log_total(claims) - claims[own] + heights[own]])

    sources = [classes.source(1.0, part, parts, partial(rows_of, own)) for own, part in enumerate(parts)]
    return sources, len(parts) > len(classes.parts)
