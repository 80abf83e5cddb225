"""Paths in the plane, as arrays of (x, y) rows."""

import numpy as np

from derive.figures.record import Array


def pieces(path: Array) -> list[Array]:
    """The stretches between rows that hold a NaN."""
    gaps = np.flatnonzero(np.isnan(path).any(axis=1))
    stretches = (path[start + 1 : end] for start, end in zip([-1, *gaps], [*gaps, len(path)], strict=True))
    return [stretch for stretch in stretches if len(stretch) > 1]


def clipped_line(path: Array, corner: Array) -> list[Array]:
    """What lies within the box from the origin to `corner`."""
    path = _with_crossings(path, corner)
    return pieces(np.where((path < -1e-6) | (path > corner + 1e-6), np.nan, path))


def clipped_outline(outline: Array, corner: Array) -> Array:
    return np.clip(_with_crossings(np.vstack([outline, outline[:1]]), corner), 0, corner)


def _with_crossings(path: Array, corner: Array) -> Array:
    """The same path with a point added wherever it crosses a side of the box."""
    for axis, level in ((0, 0.0), (1, 0.0), (0, corner[0]), (1, corner[1])):
        offset = path[:, axis] - level
        before = np.flatnonzero(offset[:-1] * offset[1:] < 0)
        share = offset[before] / (offset[before] - offset[before + 1])
        crossings = path[before] + share[:, None] * (path[before + 1] - path[before])
        crossings[:, axis] = level
        path = np.insert(path, before + 1, crossings, axis=0)
    return path


def thinned(path: Array, tolerance: float = 0.003) -> Array:
    """The fewest points that keep the path's shape (Ramer, Douglas and Peucker)."""
    keep = np.zeros(len(path), dtype=bool)
    keep[[0, -1]] = True
    stretches = [(0, len(path) - 1)]
    while stretches:
        first, last = stretches.pop()
        if last - first < 2:
            continue
        chord, offsets = path[last] - path[first], path[first + 1 : last] - path[first]
        along = np.clip(offsets @ chord / (chord @ chord or 1.0), 0, 1)
        distances = np.hypot(*(offsets - along[:, None] * chord).T)
        if distances.max() > tolerance:
            worst = first + 1 + int(distances.argmax())
            keep[worst] = True
            stretches += [(first, worst), (worst, last)]
    return path[keep]


def sampled(path: Array, spacing: float) -> Array:
    """Evenly spaced points along the path."""
    travelled = np.r_[0, np.cumsum(np.hypot(*np.diff(path, axis=0).T))]
    stops = np.linspace(0, travelled[-1], int(travelled[-1] / spacing) + 2)
    return np.column_stack([np.interp(stops, travelled, path[:, axis]) for axis in (0, 1)])


def enclosed(outlines: list[Array], xs: Array, ys: Array) -> Array:
    """Which points of a grid lie within closed outlines, by the even-odd rule."""
    inside = np.zeros((len(xs), len(ys)), dtype=bool)
    for outline in outlines:
        for (x0, y0), (x1, y1) in zip(outline[:-1], outline[1:], strict=True):
            rows = (y0 > ys) != (y1 > ys)
            if rows.any():
                inside[:, rows] ^= xs[:, None] < x0 + (ys[rows] - y0) * (x1 - x0) / (y1 - y0)
    return inside
