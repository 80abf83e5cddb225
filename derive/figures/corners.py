"""The corners of a count's ROC."""

from collections.abc import Sequence

import numpy as np

from derive.figures.record import Layer, Mark, Points

_APART = 0.09
"""The least distance from a labelled point to another or to the diagonal, where each axis is 1 long."""


def corner_layers(corners: Sequence[Mark], marked: Sequence[Mark], log: bool) -> list[Layer]:
    """A dot at each, and a label where there is room, starting from the knee of the curve."""
    labelled: list[Mark] = []
    for corner in sorted(corners, key=lambda corner: corner.x - corner.y) * (not log):
        distances = [np.hypot(corner.x - other.x, corner.y - other.y) for other in (*marked, *labelled)]
        if min([(corner.y - corner.x) / 2, *distances]) > _APART:
            labelled.append(corner)
    dots = [Points([corner.x for corner in corners], [corner.y for corner in corners])]
    return [*dots, *labelled] if corners else []
