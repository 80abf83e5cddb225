"""The probability of a condition on the data."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from derive.numerics.atoms import Atoms
from derive.numerics.cells import distinct_points
from derive.numerics.confusion import source_column
from derive.numerics.decisions import Partition, sign_changes
from derive.numerics.line import Formula, Line, formula_law
from derive.numerics.monte_carlo import monte_carlo_laws
from derive.numerics.outcomes import listed_data
from derive.numerics.scalars import Continuous, ScalarLaw
from derive.numerics.sources import mapped_source, shares_of


def condition_chances(law: Any, margins: Sequence[Formula], holds: Callable[..., Any]) -> tuple[float, float, float]:
    """The probabilities that a condition on the signs of functions of a scalar holds and fails, and their error."""
    line = Line([law], margins)
    parts = Partition(line, [sign_changes(row) for row in line.at_cells[1:]])
    passes = np.broadcast_to(holds(*parts.all_rows[1:]), parts.all_masses[0].shape)
    chances = parts.all_masses[0] @ passes, parts.all_masses[0] @ ~passes
    return *chances, min(chances) * 10 * parts.error


def margin_cuts(margins: Sequence[Formula]) -> Any:
    """Rising points, between which none of the functions changes sign."""
    everywhere = Continuous(lambda x, dx: -np.log(np.pi) - 2 * np.log(np.hypot(1, x + dx)), -np.inf, np.inf, [0.0])
    line = Line([everywhere], margins)
    marks = distinct_points([0.0], *(margin.marks for margin in margins))
    cell, s = map(np.concatenate, zip(*(sign_changes(row) for row in line.at_cells[1:]), strict=True))
    cells = line.cells.chosen(cell)
    roots = cells.anchor + cells.side * cells.distance(s)
    # Rounding puts false roots on both sides of a root at 0, where a count would tie with all three.
    sides = [np.sign([margin.at(0 * roots, roots * factor) + 0 * roots for margin in margins]) for factor in (0.5, 2)]
    roots = roots[(abs(roots) > 1e-14) | (sides[0] != sides[1]).any(0)]
    return distinct_points(marks, roots[abs(roots[:, None] - marks).min(1) > 1e-10 * abs(roots) + 1e-200])


def stretch_masses(law: Any, cuts: Any) -> Any:
    """The probability of a value below the first cut, on it, between it and the next, and so on."""
    below, above = (np.ravel(pair, "F") for pair in zip(law.tails(cuts), law.tails(cuts, ties=0.0), strict=True))
    below, above = np.concatenate([[0], below, [1]]), np.concatenate([[1], above, [0]])
    return np.where(below[1:] < above[:-1], np.diff(below), -np.diff(above)).clip(0)


def term_law(law: Any, term: Any) -> Atoms:
    """The law of a `Formula` of a scalar, or of a plain function of any other observation."""
    if isinstance(law, ScalarLaw):
        return formula_law(law, term)
    if law.discrete and (x := listed_data([law])) is not None:
        return Atoms(term(x), np.exp(law.log_density(x)), error=1e-12)
    sources = [mapped_source(*share, lambda x: np.multiply.outer([0, 1, 0], term(x)), 1) for share in shares_of(law)]
    return monte_carlo_laws(sources, 1)[0]


def ray_chances(law: Any, holds: Callable[[Any], Any], margins: Sequence[Any]) -> tuple[float, float, float]:
    """The probabilities that any condition on several numbers holds and fails, and their error.

    It changes only where one of the `margins` is 0, so where they dip, the search is closer.
    """
    if law.discrete and (x := listed_data([law])) is not None:
        masses, passes = np.exp(law.log_density(x)), holds(x)
        return masses @ passes, masses @ ~passes, 1e-12

    def rows(x: Any) -> Any:
        nearness = np.fmax(reduce(np.fmin, (abs(margin(x)) for margin in margins), 300.0), 1e-9)
        return np.multiply.outer([1.0, -1.0], np.where(holds(x), nearness, -nearness))

    sources = [mapped_source(*share, rows, 2) for share in shares_of(law)]
    work = 2e7 / len(sources)
    columns = [source.weight * np.array(source_column(source, 1 - np.eye(2), work, 4)) for source in sources]
    chances, errors = np.sum(columns, axis=0)
    # A region that few rays meet, or none, may be as likely as the gaps between the points that were tried.
    unmet = errors[0] >= chances.min() / 10
    return chances[0], chances[1], errors[0] + unmet * 100 / work
