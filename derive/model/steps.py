"""The working of a solution, kept as data. Templates hold the wording of each rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from derive.model.parts import Part
from derive.model.problem import ProblemRecord
from derive.model.results import Conditions, Estimate


@dataclass(frozen=True)
class Step:
    """One application of a rule, with all that its wording needs."""

    rule: str
    data: Mapping[str, Any]


def step(rule: str, /, **data: Any) -> Step:
    return Step(rule, data)


@dataclass(frozen=True)
class Section:
    """A numbered part of a solution, such as "threshold" or "minimax"."""

    name: str
    steps: tuple[Step, ...]
    when: tuple[sp.Basic, ...] = ()
    """The case that it belongs to, where the answer is split."""
    about: ProblemRecord | None = field(default=None, compare=False)
    """The problem of a sufficient statistic, if the steps are written for that. Its notation has a letter for x."""
    question: str = ""
    """The question that it answers, unless it belongs to the analysis."""


def with_figures(
    sections: Sequence[Section], places: Mapping[str, tuple[str, ...]], closing: tuple[str, ...]
) -> list[Section]:
    """Each figure at the end of the last section with the name that `places` gives it, and `closing` after them all."""
    found, last = list(sections), {section.name: at for at, section in enumerate(sections) if section.steps}
    for name, at in last.items():
        if names := places.get(name):
            placed = step("section_figures", names=names, section=name, closing=closing)
            found[at] = replace(found[at], steps=(*found[at].steps, placed))
    return found + [Section("", (step("figure", names=closing),))] * bool(closing)


@dataclass(frozen=True)
class Worked:
    """All that a document needs, whatever the kind of problem and the format."""

    problem: ProblemRecord
    sections: tuple[Section, ...]
    assumptions: tuple[sp.Basic, ...] = ()
    formulas: Mapping[str, sp.Basic] = field(default_factory=dict)
    numbers: Mapping[str, Estimate] = field(default_factory=dict)
    figures: Mapping[str, Any] = field(default_factory=dict)
    """The data of each figure, by name. A step with the rule "figure" places some."""
    provisos: Mapping[str, Conditions] = field(default_factory=dict)
    """What each formula takes for granted, where that is anything."""
    parts: tuple["WorkedPart", ...] = ()
    """One for each of the problem's parts, which then hold all the working."""
    task: "tuple[Part, WorkedPart] | None" = None
    """Where the problem is one question with no letter: that, and the working that answers it and nothing else."""
    taught: "Worked | None" = None
    """Where the sections are on another statistic than `formulas` and `numbers`, the results that go with them."""


@dataclass(frozen=True)
class WorkedPart:
    """A teacher's part, worked as if it stood alone. A document leaves out what an earlier part has shown."""

    worked: Worked
    wanted: tuple[str, ...] = ()
    """What it asks: results, their prefixes or whole questions."""
    results: tuple[str, ...] = ()
    """The numbers and formulas that it asks for by name."""
