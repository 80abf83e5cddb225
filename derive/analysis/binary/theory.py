"""How much of the likelihood ratio's theory goes before the answer to a teacher's part."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.model.aggregates import Extreme
from derive.model.derivation import RatioTest
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, step
from derive.model.symbols import DATA, X

_THEORY = re.compile(
    r"(?i:likelihood|powerful|\bbest\b|neyman|optim|deriv(?!e (the|its) power)|sufficient)|\b(UMP|MP|LRT|ROC)\b"
)
_AT_A_LEVEL = ("neyman_pearson", "unrandomised", "observed", "design", "power", "samples_needed", "strength_needed")


def without_needless_theory(sections: Sequence[Section], page: Any) -> list[Section]:
    """A course that tests on a count, a mean or an extreme derives no ratio, unless the teacher speaks of one."""
    problem, wanted = page.problem, {*(page.wanted or ())}
    if not wanted or not hasattr(page.analysis, "derivation"):
        return list(sections)
    if problem.rule is not None and _is_of_the_rule(wanted):
        return [one for one in sections if one.question]
    cases = [case for case in page.analysis.cases if not case.is_blind]
    usual = bool(cases) and all(_is_usual(case, problem) for case in cases)
    taken = usual and problem.notation.get("preset") == "statistics" and not _THEORY.search(problem.words)
    significance = any(one.rule == "significance_test" for section in sections for one in section.steps)
    if significance and all(word.startswith("observed") for word in wanted):
        return [_for_a_p_value(one, usual) for one in sections if one.question or not taken]
    if not taken or len(cases) > 1 or not all(word.startswith((*_AT_A_LEVEL, "clt")) for word in wanted):
        return list(sections)
    levelled = problem.false_alarm is not None or wanted == {"clt.p_value"}
    if not levelled or {"priors", "costs"} & problem.given:
        return list(sections)
    test = step("usual_test", statistic=cases[0].statistic, direction=cases[0].direction)
    exact = ("errors",) * all(word.startswith("clt") for word in wanted)  # The approximation has its own law.
    shown = (one for one in sections if one.name not in ("densities", "ratio", *exact))
    return [replace(one, steps=(test,)) if one.name == "threshold" else one for one in shown]


def _is_of_the_rule(wanted: set[str]) -> bool:
    compared = wanted & {"rule.shortfall", "rule.best_pd", "rule.loss"}
    return not compared and all(word.startswith(("rule.", "design", "approximate", "uncorrected")) for word in wanted)


def _for_a_p_value(section: Section, usual: bool) -> Section:
    """A p-value needs no size at every threshold, and itself states the law of a usual statistic."""
    kept = (one for one in section.steps if not usual and one.rule != "error_probabilities")
    return replace(section, steps=tuple(kept)) if section.name == "errors" else section


def _is_usual(case: RatioTest, problem: ProblemRecord) -> bool:
    """Whether the statistic is the observation, or the sum, the mean or an extreme of the samples."""
    if case.statistic is None or problem.samples is None:
        return case.statistic == X
    total = case.statistic * (problem.samples if problem.on_mean else 1)
    inner = total.args[0] if isinstance(total, sp.Sum | Extreme) else total
    return isinstance(inner, sp.Indexed) and inner.base == DATA
