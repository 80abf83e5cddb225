"""A criterion's steps for a teacher's part: its rule first, and then only the errors that the part asks for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from derive.analysis.binary.operating import RATES
from derive.model.steps import Section, Step, step

_OF_ERRORS = ("rule_errors", "score", "prior_limits")


def as_asked(name: str, sections: Sequence[Section], wanted: Sequence[str]) -> list[Section]:
    """The steps of the rule hold nothing else, so that a later part can see that they have been shown."""
    first, *rest = sections
    keys = [word.split(".")[1] for word in wanted if word.startswith(f"{name}.")]
    if first.steps[0].rule.endswith("_actions"):
        scored = {"risk", "prior"} & {*keys} or any("confusion" in word for word in wanted)
        return [replace(first, steps=tuple(one for one in first.steps if scored or one.rule != "action_errors"))]
    data = {key: value for one in first.steps for key, value in one.data.items()}
    data |= {"rule": data.get("rule")}
    own = {key: formula for key, formula in data["formulas"].items() if key in ("gamma", "threshold")}
    rule = [step(one.rule, **{**one.data, "formulas": own}) for one in first.steps if one.rule not in _OF_ERRORS]
    if not data["numbers"] and name != "neyman_pearson" and rule[-1].rule == f"{name}_rule" and "threshold" in own:
        rule.append(step("rule_on_the_statistic", test=data["test"], threshold=own["threshold"]))
    laws = [one for section in rest for one in section.steps if one.rule not in _OF_ERRORS]
    errors = _errors(name, keys, data)
    limits = [step("prior_limits", **data)] * any(key.startswith("prior_always") for key in keys)
    return [replace(first, steps=tuple(rule)), Section(f"{name}_errors", (*laws * bool(errors), *errors, *limits))]


def _errors(name: str, keys: Sequence[str], data: dict[str, Any]) -> list[Step]:
    total = bool({"error", "risk", "prior"} & {*keys})
    score = [step("score", **data)] * bool(total and data["numbers"])
    if total and name != "minimax":
        return [step("rule_errors", **data), *score]
    rates = [rate for rate in RATES if rate in keys] or ["pfa"] * (total and not score)
    return [*(step("error_rate", **data, rate=rate) for rate in rates), *score]
