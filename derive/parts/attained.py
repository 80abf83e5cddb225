"""A size on counts that the teacher read from a table: 0.0107 names the test whose size is 0.01074."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import sympy as sp

from derive.model.parts import Part
from derive.model.steps import Step, Worked, step

_USUAL = ((1, 5), (2, 5), (7, 5), (1, 2, 5))
"""The figures of levels that are chosen, and not read from a table. So is any level with one figure."""
_BOUND = re.compile(r"at most|exceed|no (more|greater|larger)|less than|(alpha|α)\s*(\\le|<|≤)", re.IGNORECASE)


def widest_level(part: Part, wanted: Sequence[str]) -> sp.Expr | None:
    """The greatest size that rounds to the typed one, where the part's test has no coin. Otherwise the level."""
    problem, level = part.problem, part.problem.false_alarm
    plain = any(word.startswith(("unrandomised", "rule")) for word in wanted)
    if not plain or any(word.startswith("neyman_pearson") or "_needed" in word or "design" in word for word in wanted):
        return level
    if level is None or not level.is_Rational or not problem.hypotheses[0].discrete or _BOUND.search(problem.words):
        return level
    _, figures, exponent = Decimal(repr(float(level))).as_tuple()
    rounded = 1 < len(figures) <= 4 and figures not in _USUAL and problem.notation.get("preset") == "statistics"
    return level + sp.Integer(10) ** exponent / 2 if rounded else level


def at_the_typed_level(worked: Worked, level: sp.Expr | None) -> Worked:
    """The working at the widest level, as that of the test whose size rounds to this one."""
    if level is None or worked.problem.false_alarm == level:
        return worked
    least = float(2 * level - worked.problem.false_alarm)

    def named(one: Step) -> Step:
        size, chance = one.data.get("attained", (None, None))
        return step("size_attained", **one.data) if chance and size.value >= least else one

    sections = tuple(replace(section, steps=tuple(map(named, section.steps))) for section in worked.sections)
    return replace(worked, problem=replace(worked.problem, false_alarm=level), sections=sections)
