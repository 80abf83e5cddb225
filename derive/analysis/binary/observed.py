"""The step for one observation between two hypotheses: its posterior, its p-value, or a given rule applied to it."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sympy as sp

from derive.analysis.binary.asked import keys_of, under_h0
from derive.analysis.binary.chances import chances
from derive.analysis.binary.edges import beyond, exactly
from derive.analysis.binary.means import is_mean
from derive.analysis.binary.significance import conclusion
from derive.codegen.laws import numeric_laws
from derive.evaluation.substitution import agrees, at_values, confirmed
from derive.evaluation.summaries import data_sets
from derive.model.costs import as_numbers
from derive.model.problem import names_in, put_values
from derive.model.results import Estimate
from derive.model.steps import Step, step

_FINDS_A_RULE = re.compile(r"\b(find|derive|design|determine|give)\b[^.?]*\b(rule|test|detector|region|receiver)", re.I)


def observation_steps(page: Any, data: dict[str, Any], sides: Sequence[Estimate]) -> tuple[Step, ...]:
    """`sides` are those of the given rule on the data, if they are known."""
    return tuple(_posterior_steps(page, data)) or (_observation_step(page, data, sides),)


def _observation_step(page: Any, data: dict[str, Any], sides: Sequence[Estimate]) -> Step:
    numbers, decisions, rule = data["numbers"], data["decisions"], page.problem.rule
    if {*(page.wanted or ())} == {"observed", "observed.rule"} and sides and "x" not in names_in(rule.rhs):
        side, choice = None if is_mean(rule.lhs, page.problem) else rule.lhs, int(numbers["rule"].value)
        return step("rule_applied", side=side, value=sides[0], edge=sides[1], choice=choice)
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


def _posterior_steps(page: Any, data: dict[str, Any]) -> Iterator[Step]:
    """Nothing, unless all that is wanted of the observation follows from its posterior."""
    numbers, problem = data["numbers"], page.problem
    asked = keys_of("observed", page.wanted or ())
    decided = [name for name in data["decisions"] if name in asked or not asked]
    weighed = {*asked, *decided}
    if "posterior.1" not in numbers or problem.conditions or not weighed <= {"posterior", "cost", "map", "bayes"}:
        return
    if applied := _rule_applied(page, data, asked):
        yield applied
        return
    shared = {key: data[key] for key in ("numbers", "values", "first", "case")}
    shared |= {"places": _places(page), "gives": ("observed.posterior.0", "observed.posterior.1")}
    if likelihoods := _likelihoods(page):
        yield step("posterior_by_likelihoods", **shared, likelihoods=likelihoods)
    elif 0 < numbers["ratio"].value < math.inf:
        case, seen = page.test.case, numbers.get("statistic")
        reduced = seen is not None and not case.statistic_is_llr
        line = at_values(case.llr_of_statistic, page.values), {problem.own.t.name: seen and exactly(seen)}
        plain = reduced and not line[0].has(sp.Piecewise) and (exactly(seen) * 10**4).is_Integer
        line = line if plain and agrees(numbers["llr"], *line) else None  # type: ignore[assignment]
        yield step("posterior_by_ratio", **shared, statistic=case.statistic if reduced else None, line=line)
    else:
        return
    costed = "cost.0" in numbers and ("cost" in asked or "bayes" in decided and "costs" in problem.given)
    if costed:
        costs = [[put_values(cost, page.values) for cost in row] for row in problem.costs]
        gives = tuple(f"observed.cost.{place}" for place in range(len(costs)))
        yield step("posterior_costs", numbers=numbers, costs=costs, gives=gives)
    for name in decided:
        verdict = {"choice": int(numbers[name].value), "tied": name in data["tied"]}
        yield step("posterior_decision", criterion=name, **verdict, costed=costed and name == "bayes")


def _rule_applied(page: Any, data: dict[str, Any], asked: Sequence[str]) -> Step | None:
    """The decision by the threshold that another part finds, where the teacher never speaks of a posterior."""
    words, numbers, test = page.problem.words, data["numbers"], data["test"]
    if len(asked) != 1 or not _FINDS_A_RULE.search(words) or re.search("posterior|expected", words, re.IGNORECASE):
        return None
    edge, seen = page.numbers.get(f"{asked[0]}.threshold"), numbers.get("statistic")
    if not (edge and seen and test["one_way"]) or test["on_ratio"] or asked[0] in data["tied"]:
        return None
    choice = int(numbers[asked[0]].value)
    if not math.isfinite(edge.value) or (test["direction"] * (seen.value - edge.value) >= 0) != bool(choice):
        return None
    if test["lattice"]:
        edge = Estimate(test["direction"] * math.ceil(test["direction"] * edge.value - 1e-9))
    side = None if page.problem.on_mean else page.test.case.statistic
    return step("rule_applied", side=side, value=seen, edge=edge, choice=choice)


def _places(page: Any) -> list[int]:
    """The hypotheses whose posterior is asked for; or else the one that another part asks for, so that it serves."""
    if named := [place for place in (0, 1) if f"observed.posterior.{place}" in (page.wanted or ())]:
        return named
    if "observed.posterior" in (page.wanted or ()):
        return [0, 1]
    return [0 if re.search(r"posterior probability (of|that)\W*H_?\{?0", page.problem.words) else 1]


def _likelihoods(page: Any) -> list[Estimate] | None:
    """Those of one real observation, if they give the checked posterior."""
    problem = page.problem
    if problem.summaries or (x := data_sets(problem, page.values, lambda _: math.nan)[0][0]).ndim:
        return None
    laws = numeric_laws(problem, page.values, page.test.case.hypotheses)
    found = np.exp([law.log_density(x[None])[0] for law in laws])
    joint, posterior = found * as_numbers([problem.priors], page.values)[0], page.numbers["observed.posterior.1"].value
    if not 0 < joint.sum() < math.inf or not math.isclose(joint[1] / joint.sum(), posterior, rel_tol=1e-6):
        return None
    return [confirmed(Estimate(float(one), 1e-15 * one), sp.Rational(f"{one:.4g}")) for one in found]
