"""The step for one observation between two hypotheses: its posterior, its p-value, or a given rule applied to it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.analysis.binary.asked import beyond, under_h0
from derive.analysis.binary.chances import chances
from derive.analysis.binary.means import is_mean
from derive.analysis.binary.significance import conclusion
from derive.codegen.laws import numeric_laws
from derive.evaluation.summaries import data_sets
from derive.model.costs import as_numbers
from derive.model.problem import names_in
from derive.model.results import Estimate
from derive.model.steps import Step, step


def observation_step(page: Any, data: dict[str, Any], sides: Sequence[Estimate]) -> Step:
    """`sides` are those of the given rule on the data, if they are known."""
    numbers, decisions, rule = data["numbers"], data["decisions"], page.problem.rule
    if {*(page.wanted or ())} == {"observed", "observed.rule"} and sides and "x" not in names_in(rule.rhs):
        side, choice = None if is_mean(rule.lhs, page.problem) else rule.lhs, int(numbers["rule"].value)
        return step("rule_applied", side=side, value=sides[0], edge=sides[1], choice=choice)
    short = "posterior.1" in numbers and page.analysis.route(page.values).way in ("densities", "table", "ratio")
    if short and (joint := _joint(page)):
        return step("posterior_at", **data, joint=joint)
    if "p_value" in numbers and "statistic" in numbers:
        if (extreme := beyond(page, numbers["statistic"])) is not None:
            data["chance"] = chances(page.problem, page.values, extreme, {"pfa": numbers["p_value"]}).get("pfa")
        data |= conclusion(page, numbers["p_value"])
        weighed = (
            "observed.posterior",
            "observed.m",
            "observed.bayes",
            "observed.llr",
            "observed.ratio",
            "observed.cost",
        )
        if page.wanted and not any(word.startswith(weighed) for word in page.wanted):
            data["values"] = under_h0(page, extreme)
    edge = page.numbers.get("minimax.threshold" if decisions == ["minimax"] else "neyman_pearson.threshold")
    return step("observation", **data, edge=edge, gives=("unrandomised.threshold",))


def _joint(page: Any) -> list[float] | None:
    """Each prior times its likelihood, for one real observation, if they give the checked posterior."""
    if page.problem.summaries or (x := data_sets(page.problem, page.values, lambda _: math.nan)[0][0]).ndim:
        return None
    laws = numeric_laws(page.problem, page.values, page.test.case.hypotheses)
    joint = np.exp([law.log_density(x[None])[0] for law in laws]) * as_numbers([page.problem.priors], page.values)[0]
    posterior = page.numbers["observed.posterior.1"].value
    return (
        joint.tolist()
        if 0 < joint.sum() < math.inf and math.isclose(joint[1] / joint.sum(), posterior, rel_tol=1e-6)
        else None
    )
