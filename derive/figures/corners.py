"""The corners of a count's ROC."""

from collections.abc import Sequence

import numpy as np

from derive.figures.record import Layer, Mark, Points

_APART = 0.11
"""The least distance between two labelled points, where each axis is 1 long."""


def corner_layers(corners: Sequence[Mark], marked: Sequence[Mark], log: bool) -> list[Layer]:
    """A dot at each, and a label where there is room, starting from the knee of the curve."""
    labelled: list[Mark] = []
    for corner in sorted(corners, key=lambda corner: corner.x - corner.y) * (not log):
        others = (*marked, *labelled, Mark(0, 0), Mark(1, 1))
        if all(np.hypot(corner.x - other.x, corner.y - other.y) > _APART for other in others):
            labelled.append(corner)
    dots = [Points([corner.x for corner in corners], [corner.y for corner in corners])]
    return [*dots, *labelled] if corners else []
