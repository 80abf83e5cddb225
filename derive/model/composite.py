"""Hypotheses that leave parameters unknown, and data that are given by their summaries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy as sp

from derive.model.distributions import Distribution


class Summary(NamedTuple):
    """A number that stands for data, such as `mean(x)` or `sum(ln(y))`."""

    sample: str
    kind: str
    """One of sum, mean, var, sd, min and max. The variance divides by n - 1."""
    term: sp.Expr
    """In `X`."""
    value: sp.Expr
    text: str


@dataclass(frozen=True)
class Sample:
    """Independent observations under one name."""

    name: str
    laws: tuple[Distribution, ...]
    """Under H0 and under H1. With a `model`, they are the same."""
    count: sp.Expr | None = None
    """None for a single observation."""
    observed: Any = None


@dataclass(frozen=True)
class Composite:
    """Each hypothesis is its laws, with the unknowns anywhere that its condition and the assumptions allow."""

    samples: tuple[Sample, ...]
    unknowns: tuple[sp.Symbol, ...]
    conditions: tuple[sp.Basic, sp.Basic] = (sp.true, sp.true)
    choices: Mapping[sp.Symbol, tuple[sp.Expr, ...]] = field(default_factory=dict)
    """The unknowns that take one of a list of values."""
    cells: tuple[int, ...] = ()
    """The shape of the counts, where H1 allows any probabilities of the cells."""

    @property
    def has_model(self) -> bool:
        """Whether it is one model with a condition for each hypothesis, and not two laws."""
        return self.conditions != (sp.true, sp.true)
