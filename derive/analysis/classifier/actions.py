"""Two classes with an action to spare, such as to reject, where the rule is wanted in symbols or rests on samples."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from derive.model.steps import Section, Step, Worked, step

_OF_TWO_ACTIONS = ("threshold", "errors")
"""The sections on a test with one threshold, which this rule is not."""


def with_spare_actions(worked: Worked, keep: bool, levels_only: bool = False) -> tuple[Section, ...]:
    """Empty unless such a rule is asked for. With `keep`, the test on one threshold has been asked for too.

    With `levels_only`, the rule is wanted on the posterior and not on the data.
    """
    sections, problem = worked.sections, worked.problem
    if len(problem.hypotheses) != 2 or len(problem.costs) == 2 or not {"bayes", "rejection"} & {*problem.ask}:
        return ()
    kept = (section for section in sections if keep or section.question or section.name not in _OF_TWO_ACTIONS)
    found = [replace(section, steps=tuple(new for one in section.steps for new in _steps(one))) for section in kept]
    levels = [replace(part, steps=(one,)) for part in found for one in part.steps if one.rule == "risks_compared"]
    return tuple(levels if levels and levels_only else found)


def _is_ladder(one: Step) -> bool:
    return one.rule == "bayes_actions" and one.data["envelope"] is not None and len(one.data["envelope"].actions) > 2


def _steps(one: Step) -> Iterator[Step]:
    if not _is_ladder(one):
        # Thresholds with no parameter in them have been given as numbers already.
        known = one.rule == "action_numbers" and len(one.data["envelope"].actions) > 2 and not one.data["values"]
        yield from [one] * (not known)
        return
    found, closed, test = one.data["envelope"], one.data["closed"], one.data["test"]
    levels = [sp.factor(odds / (1 + odds)) for odds in found.odds]
    levels = [min(level, sp.expand(level), key=sp.count_ops) for level in levels]
    yield step("risks_compared", actions=found.actions, levels=levels, provisos=one.data["provisos"])
    gammas, thresholds = ([closed.get(f"{key}.{k + 1}") for k in range(len(levels))] for key in ("gamma", "threshold"))
    plain = test["one_way"] and test["statistic"] is not None and not (test["on_ratio"] or test["ties"])
    plain = plain and all(t is not None and not t.has(sp.Piecewise) for t in thresholds)
    if None not in gammas:
        data = {"actions": found.actions, "gammas": gammas, "thresholds": thresholds * plain, "test": test}
        yield step("levels_of_the_ratio", **data)
