"""The teacher's own words: a text with mathematics in it, and the lettered parts of a question."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sympy as sp

if TYPE_CHECKING:
    from derive.model.problem import ProblemRecord

PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
"""Where a text shows a parameter's value."""


@dataclass(frozen=True)
class Latex:
    """Mathematics that is set as it was typed. It holds only known commands, and its groups balance."""

    tex: str
    display: bool = False


Story = tuple[str | Latex | sp.Basic, ...]
"""Runs of plain text, of LaTeX, and of formulas in the problem language."""


@dataclass(frozen=True)
class Part:
    letter: str
    text: Story
    problem: "ProblemRecord"
    """The whole problem with the part's own keys. Its `ask` is as typed, and empty where the answer is prose."""
    answer: Story = ()
    points: sp.Expr | None = None
    own_values: tuple[str, ...] = ()
    """The parameters to which it gives values of its own."""

    @property
    def words(self) -> str:
        """Its text, with the mathematics as it was typed."""
        return "".join(str(getattr(run, "tex", run)) for run in self.text)


@dataclass(frozen=True)
class Source:
    """What a problem in the teacher's own words was read from. With `keys`, it is read again at other values."""

    keys: Mapping[str, Any]
    overrides: Mapping[str, Any]
    values: Mapping[str, Any]
    """Those at which it was read."""
    helpers: frozenset[str]
    """The names that only stand for data, or for a part's value."""
    task: Story = ()
    """The sentences in which a statement with no parts asks its question."""
    ask: tuple[str, ...] = ()
    """As typed, where the problem is worked as one part with no letter."""
