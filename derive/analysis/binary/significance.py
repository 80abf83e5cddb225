"""A test of significance as a statistics course does it: the statistic, its tail under H0, and the conclusion."""

import math
from collections.abc import Sequence
from typing import Any

import sympy as sp
from scipy.special import ndtri

from derive.analysis.binary.asked import under_h0
from derive.analysis.binary.chances import chances
from derive.analysis.binary.edges import exactly
from derive.evaluation.digits import precisely
from derive.model.problem import names_in
from derive.model.results import Estimate, Numbers
from derive.model.steps import Step, step

P_VALUES = ("observed.p_value", "observed.p_value_two_sided")


def is_asked(page: Any) -> bool:
    """Whether all that is asked of the data is their p-value, or the conclusion that it gives."""
    words = {word for word in page.wanted or () if word.startswith("observed.")}
    return bool(words & {*P_VALUES}) and words <= {*P_VALUES, "observed.statistic", "observed.neyman_pearson"}


def level_of(page: Any) -> float | None:
    level = page.problem.false_alarm
    return float(precisely(level, page.values)) if level is not None and names_in(level) <= page.values.keys() else None


def is_within(p_value: Estimate, level: float) -> bool:
    """A p-value that is the level but for rounding is within it."""
    return p_value.value <= level * (1 + 1e-12)


def significance_steps(page: Any, numbers: Numbers, alternatives: Sequence[Any]) -> tuple[Step, ...]:
    """Empty unless the statistic's own law gives the checked p-value. `alternatives` complete the page's values."""
    problem = page.problem
    two_sided = P_VALUES[1] in (page.wanted or ()) or "p_value" not in numbers or _says_two_sided(page, numbers)
    p_value = numbers.get("p_value_two_sided" if two_sided else "p_value")
    if p_value is None or (seen := numbers.get("statistic")) is None or not math.isfinite(seen.value):
        return ()
    tail = Estimate(p_value.value / 2, p_value.error) if two_sided else p_value
    for values in alternatives or [page.values]:
        case = page.analysis.at(values).case
        if case.statistic is None or case.statistic_is_llr:
            return ()
        for side in (1, -1) if two_sided else (case.direction,):
            extreme = (sp.Ge if side > 0 else sp.Le)(case.statistic, exactly(seen), evaluate=False)
            if chance := chances(problem, values, extreme, {"pfa": tail}).get("pfa"):
                data = {"seen": seen, "chance": chance, "side": side, "two_sided": two_sided, "tail": tail}
                data |= {
                    "p_value": p_value,
                    "values": under_h0(page, extreme),
                    "gives": (*P_VALUES, "observed.statistic"),
                }
                data |= conclusion(page, p_value, two_sided)
                return step("observed_statistic", **data), step("significance_test", **data)
    return ()


def conclusion(page: Any, p_value: Estimate, two_sided: bool = False) -> dict[str, Any]:
    """What the macro `concluded` needs, and the normal point that the level gives."""
    if (level := level_of(page)) is None or not 0 < level < 1:
        return {}
    return {"level": level, "rejects": is_within(p_value, level), "point": -float(ndtri(level / (1 + two_sided)))}


def _says_two_sided(page: Any, numbers: Numbers) -> bool:
    return "p_value_two_sided" in numbers and any(isinstance(fact, sp.Ne) for fact in page.problem.assume)
