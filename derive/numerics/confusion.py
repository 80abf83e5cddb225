"""The confusion matrix of the least-risk rule, for vectors and for samples."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from derive.numerics.actions import least_risk, outcome_confusion, relative_densities
from derive.numerics.constellations import constellation_confusion
from derive.numerics.outcomes import joint_outcomes
from derive.numerics.rays import (
    GOLDEN,
    SETS,
    UNSEEN,
    even_directions,
    radial_density,
    radial_mass,
    radial_range,
    scatter,
)
from derive.numerics.sources import Source, pooled_sources, sources_of

RADII = 28


def narrow_visits(rows: Any, radii: Any, weights: Any) -> tuple[Any, Any]:
    """Rays and radii at which an action, by the parabola through its shortfall, may win between two radii."""
    gains = np.log(np.tensordot(weights.max(0) - weights, relative_densities(rows), 1) + 1e-300)
    behind = gains - gains.max(0)
    before, here, after = behind[..., :-2], behind[..., 1:-1], behind[..., 2:]
    bend = 2 * here - before - after
    action, ray, step = np.nonzero((here < 0) & (here >= before) & (here > after) & (here + bend / 4 > 0))
    shift = (after - before)[action, ray, step] / (2 * bend[action, ray, step])
    return ray, radii[ray, step + 1] + shift * (radii[ray, step + 2] - radii[ray, step + 1])


def staggered_radii(rays: Any, dimension: int, steps: int) -> tuple[Any, Any]:
    """Even radii that start differently on each ray, and the probability that each stands for."""
    first, last = radial_range(dimension)
    radii = first + (last - first) / steps * (np.arange(-1, steps) + (rays * GOLDEN % 1)[:, None])
    return radii, radial_density(dimension, radii) * (last - first) / steps


def ray_masses(rows: Callable[[Any, Any], Any], rays: Any, dimension: int, weights: Any, steps: int) -> Any:
    """The probability of each action along each ray: between the changes that are found, and by the plain grid."""
    radii, shares = staggered_radii(rays, dimension, steps)
    heights = rows(rays[:, None], radii)
    extra_ray, extra_radius = narrow_visits(heights, radii, weights)
    ray = np.append(np.repeat(np.arange(len(rays)), steps + 1), extra_ray)
    radius = np.append(radii, extra_radius)
    on_grid = least_risk(heights, weights)
    plain = [(shares * (on_grid == one)).sum(1) for one in range(len(weights))]
    action = np.append(on_grid, least_risk(rows(rays[extra_ray], extra_radius), weights))
    order = np.argsort(ray * 2 * radial_range(dimension)[1] + radius, kind="stable")
    ray, radius, action = ray[order], radius[order], action[order]

    # Each change of action is found by bisection. What follows it may be a third action, so the search goes on.
    starts = np.flatnonzero(np.diff(ray, prepend=-1))
    changes = [(ray[starts], np.full(len(starts), -np.inf), action[starts])]
    step = np.flatnonzero((np.diff(action) != 0) & (np.diff(ray) == 0))
    ray, inner, end, current, final = ray[step], radius[step], radius[step + 1], action[step], action[step + 1]
    for _ in range(len(weights) + 2):
        outer, following = end, final
        for _ in range(26 if dimension <= 2 else 16):
            middle = (inner + outer) / 2
            found = least_risk(rows(rays[ray], middle), weights)
            same = found == current
            inner, outer, following = (
                np.where(same, middle, inner),
                np.where(same, outer, middle),
                np.where(same, following, found),
            )
        changes.append((ray, (inner + outer) / 2, following))
        more = following != final
        if not more.any():
            break
        ray, inner, end, current, final = ray[more], outer[more], end[more], following[more], final[more]
    ray, radius, action = map(np.concatenate, zip(*changes, strict=True))
    order = np.lexsort((radius, ray))
    ray, radius, action = ray[order], np.maximum(radius[order], 0), action[order]
    masses = radial_mass(dimension, radius, np.where(np.diff(ray, append=-1) == 0, np.roll(radius, -1), np.inf))
    found = np.bincount(ray * len(weights) + action, masses, len(rays) * len(weights)).reshape(len(rays), -1)
    return np.array([found, np.transpose(plain)])


def source_column(source: Source, weights: Any, work: float, fineness: int = 1) -> tuple[Any, Any]:
    """The probability of each action under one source, and its error."""
    most = {1: 2**4, 2: 2**13}.get(source.dimension, 2**16)
    count = int(np.clip(2 ** int(np.log2(work / RADII / fineness / (source.cost + 2 * len(weights)))), 2**10, 2**16))
    count, steps = min(count, most), RADII * (256 if source.dimension == 1 else fineness)
    rows = source.along(even_directions(source.dimension, count))
    blocks = np.array_split(np.arange(count), 1 + count * steps * source.cost // 2**18)
    masses = np.concatenate([ray_masses(rows, rays, source.dimension, weights, steps) for rays in blocks], 1)
    estimates, plain = masses.reshape(2, SETS, -1, len(weights)).mean(2)
    column, rough, doubt = estimates.mean(0), plain.mean(0), 2 * scatter(plain, source.dimension)
    # A region thinner than a step is often missed whole. The plain grid is rougher, but has no such bias.
    if source.dimension > 1 and (abs(column - rough) > 2 * doubt + 1e-6).any():
        return rough / rough.sum(), doubt + abs(1 - rough.sum()) * rough
    # What else is missed between radii shows when one set is done again with half as many.
    again = ray_masses(rows, np.arange(count // SETS), source.dimension, weights, steps // 2)[0].mean(0)
    rounding = 3e-7 * np.minimum(column, abs(1 - column))
    return column, scatter(estimates, source.dimension) + abs(again - estimates[0]) / 2 + rounding


def pooled_confusion(sources: Sequence[Source], weights: Any) -> tuple[Any, Any]:
    """A rough matrix and its errors, from every source's points. It sees a tiny region round another class."""
    steps = 2 * RADII
    count = 2 ** int(np.clip(np.log2(3e7 / steps / sum(source.cost for source in sources)), 8, 12))
    estimates = np.zeros((SETS, *weights.shape))
    for source in sources:
        rows = source.along(even_directions(source.dimension, count))
        for estimate, rays in zip(estimates, np.arange(count).reshape(SETS, -1), strict=True):
            radii, shares = staggered_radii(np.arange(len(rays)) * SETS + rays[0] // len(rays), source.dimension, steps)
            heights = rows(rays[:, None], radii).reshape(-1, radii.size)
            masses = np.fmax(np.exp(heights[:-1] - heights[-1]), 0.0) * shares.ravel() / len(rays)
            estimate += outcome_confusion(heights[:-1], masses, weights)
    return estimates.mean(0), 2 * scatter(estimates, max(source.dimension for source in sources))


@np.errstate(all="ignore")
def confusion_matrix(laws: Sequence[Any], weights: Any) -> tuple[Any, Any]:
    """P(action | class) when the action minimises weights @ densities, and the absolute error of each entry."""
    weights = np.asarray(weights, float)
    if laws[0].discrete and (outcomes := joint_outcomes(laws)) is not None:
        matrix = outcome_confusion(outcomes, np.exp(outcomes), weights)
        return matrix, 1e-11 * matrix + abs(1 - matrix.sum(0))
    if exact := constellation_confusion(laws, weights):
        return exact
    classes = sources_of(laws)
    work = 6e7 / sum(map(len, classes))
    columns = [
        sum(source.weight * np.array(source_column(source, weights, work)) for source in sources) for sources in classes
    ]
    matrix, error = np.transpose(columns, (1, 2, 0))
    pooled, narrow = pooled_sources(laws)
    if pooled[0].dimension > 1 and (narrow or (error >= matrix / 100).any()):
        rough, doubt = pooled_confusion(pooled, weights)
        missed = (rough - matrix > 3 * (doubt + error)) | ((doubt < error) & (rough > matrix / 2))
        missed &= matrix < matrix.max(0)
        change = np.where(missed, rough - matrix, 0.0)
        # What was missed is taken from the likeliest action, though it may have been counted for any other.
        error = np.where(missed, doubt, error + np.minimum(matrix, (abs(change) + doubt * missed).sum(0)))
        matrix = matrix + change - np.eye(len(matrix))[matrix.argmax(0)].T * change.sum(0)
    return matrix, error + UNSEEN
