"""Finding free places for labels, on a coarse map of where the ink is. Lengths are in centimetres."""

import numpy as np

from derive.figures.geometry import enclosed, sampled
from derive.figures.record import Array

CELL = 0.06
CLEARANCE = 0.06
SHADE = 0.004
"""What a cell of another area's shading costs a label that covers it. A cell of ink costs 1."""


class InkMap:
    def __init__(self, corner: Array) -> None:
        self.xs, self.ys = (np.arange(CELL / 2, length, CELL) for length in corner)
        self.ink = np.zeros((len(self.xs), len(self.ys)))
        self.shade = np.zeros(self.ink.shape, dtype=bool)
        self.centres = np.stack(np.meshgrid(self.xs, self.ys, indexing="ij"), axis=-1)

    def add_line(self, path: Array) -> None:
        cells = np.clip((sampled(path, CELL / 2) / CELL).astype(int), 0, np.array(self.ink.shape) - 1)
        self.ink[cells[:, 0], cells[:, 1]] = 1

    def add_box(self, centre: Array, size: Array, weight: float = 1.0) -> None:
        first, last = (np.maximum((centre + sign * size / 2) / CELL, 0).astype(int) for sign in (-1, 1))
        self.ink[first[0] : last[0] + 1, first[1] : last[1] + 1] = weight

    def add_area(self, outlines: list[Array]) -> Array:
        """Shade the cells within the outlines, and return which they are."""
        cells = enclosed(outlines, self.xs, self.ys)
        self.shade |= cells
        return cells

    def corner(self, size: Array) -> tuple[Array, bool]:
        """The place nearest a corner for a box, the top right for choice, and whether it is free."""
        right, top = self.xs[-1], self.ys[-1]
        corners = ((right, top, 0.0), (0, top, 0.2), (right, 0, 0.3), (0, 0, 0.6))
        distance = np.min([self._gap(np.array([x, y]), size) + bias for x, y, bias in corners], axis=0)
        covered = self._covered(self.ink, size + 2 * CLEARANCE)
        cell = self._least(10 * covered + distance)
        return self.centres[cell], bool(covered[cell] == 0)

    def within(self, area: Array, size: Array) -> Array | None:
        """A free place for a box wholly inside the area, as deep as may be, or None."""
        blocked = self.ink + ~area
        free = self._covered(blocked, size + CELL) == 0
        if not free.any():
            return None
        crowding = sum(self._covered(blocked, size + margin, outside=1.0) / margin**4 for margin in (0.3, 0.6, 1, 1.5))
        return self.centres[self._least(np.where(free, crowding, np.inf))]

    def is_free(self, centre: Array, size: Array) -> bool:
        across, up = (centre / CELL).astype(int)
        return bool(self._covered(self.ink, size)[across, up] == 0)

    def heart(self, area: Array) -> Array:
        """A point well inside the area."""
        crowding = sum(self._covered(~area * 1.0, np.full(2, side), outside=1.0) for side in (0.15, 0.3, 0.6))
        return self.centres[self._least(np.where(area, crowding, np.inf))]

    def near(self, targets: Array, size: Array, gap: float) -> tuple[Array, Array]:
        """The free place whose box is `gap` away from one of the targets (earlier ones for choice), and that target."""
        distances = np.array([abs(self._gap(target, size) - gap) for target in targets])
        distances += 0.05 * np.hypot(*np.moveaxis(self.centres[None] - targets[:, None, None], -1, 0))
        distances += np.linspace(0, 0.25, len(targets))[:, None, None]
        cell = self._least(self._covered(self.ink + SHADE * self.shade, size + 2 * CLEARANCE) + distances.min(axis=0))
        return self.centres[cell], targets[distances[:, cell[0], cell[1]].argmin()]

    def _gap(self, target: Array, size: Array) -> Array:
        """The distance from the target to a box centred on each cell."""
        return np.hypot(*np.moveaxis(np.maximum(abs(self.centres - target) - size / 2, 0), -1, 0))

    @staticmethod
    def _covered(weights: Array, size: Array, outside: float = 5.0) -> Array:
        """The total weight under a box centred on each cell."""
        across, up = np.ceil(size / (2 * CELL) - 0.5).astype(int)
        padded = np.pad(weights, ((across + 1, across), (up + 1, up)), constant_values=outside)
        sums, width, height = padded.cumsum(axis=0).cumsum(axis=1), 2 * across + 1, 2 * up + 1
        total = sums[width:, height:] - sums[:-width, height:] - sums[width:, :-height] + sums[:-width, :-height]
        return total.round(6)

    @staticmethod
    def _least(cost: Array) -> tuple[int, int]:
        across, up = np.unravel_index(cost.round(6).argmin(), cost.shape)
        return int(across), int(up)
