"""Counts in cells against any probabilities: a test of fit, or of independence in a table."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.hypotheses import Hypotheses
from derive.analysis.composite.spaces import Face
from derive.errors import InputError, Unsupported
from derive.model.symbols import DATA

MOST_CELLS = 400


@dataclass(frozen=True)
class Cells:
    """With any probabilities allowed, the likeliest are the shares that were seen, so L compares counts with H0's."""

    counts: tuple[sp.Expr, ...]
    expected: tuple[sp.Expr, ...]
    """Under H0, in its estimates."""
    free: int
    """How many more free parameters H1 has."""
    null: tuple[Maximum, ...]

    @property
    def llr(self) -> sp.Expr:
        return sp.Add(*(seen * sp.log(seen / mean) for seen, mean in zip(self.counts, self.expected, strict=True)))


def cells_of(hypotheses: Hypotheses) -> Cells:
    shape, names = hypotheses.model.cells, hypotheses.names
    if np.prod(shape) > MOST_CELLS:
        raise InputError(f"observed: there are {np.prod(shape)} cells, but the limit is {MOST_CELLS}")
    if len(shape) == 1:
        null = tuple(hypotheses.maximum(face, 0) for face in hypotheses.faces(0))
        free = shape[0] - 1 - len(hypotheses.unknowns)
        if free < 1:
            raise InputError("h0: it has as many unknowns as the counts can settle, so it fits any counts")
        if not null:
            raise Unsupported("h0: no probabilities of the cells meet the assumptions")
        channels = hypotheses.channels[0]
        return Cells(
            tuple(one.data for one in channels),
            tuple(next(iter(one.law.expressions())) for one in channels),
            free,
            null,
        )
    table = np.array([[DATA[row, column] for column in range(shape[1])] for row in range(shape[0])])
    rows, columns = (
        [names.name(f"{stem}_{place + 1}", total) for place, total in enumerate(table.sum(axis))]
        for stem, axis in (("R", 1), ("C", 0))
    )
    everything = names.name("N", sp.Add(*rows))
    expected = tuple(row * column / everything for row in rows for column in columns)
    nothing = Maximum(Face({}), (), {}, {}, (), sp.S.Zero, ())
    return Cells(tuple(table.flat), expected, (shape[0] - 1) * (shape[1] - 1), (nothing,))
