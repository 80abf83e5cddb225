"""Results over a grid of values."""

from typing import Any, NamedTuple

from derive.model.problem import ProblemRecord


class Column(NamedTuple):
    name: str
    values: list[Any]
    """One for each cell: a float, or for a result an Estimate, or None where it is not given."""
    decibels: bool
    """Whether people read it in dB. The values are the ratios."""


class Grid(NamedTuple):
    """Every combination of the ranges is a cell. The last range runs fastest."""

    problem: ProblemRecord
    ranges: list[Column]
    results: list[Column]
    gaps: dict[str, int]
    """Why results are missing, and how many are for each reason."""
