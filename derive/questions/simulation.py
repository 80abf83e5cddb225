"""Errors counted on seeded draws, beside what the theory gives."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from derive.errors import Unsupported
from derive.evaluation.floats import Unresolved, as_floats
from derive.model.costs import TOTALS, as_numbers, confusion_name, costs_of, weights_of
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Formulas, Numbers
from derive.model.steps import Section, step
from derive.numerics.actions import least_risk
from derive.numerics.ties import TIE
from derive.questions import questions_for
from derive.questions.base import Page, Question
from derive.verification.joint import observation_law
from derive.verification.numbers import Check

_TRIALS = (100_000, 50_000, 20_000, 10_000, 5000, 2000, 1000, 500, 200)
_MOST_NUMBERS = 4_000_000
_MOST_DOTS = 300
_SURPRISE = 1e-9
"""A count that the theory gives less chance than this fails the check."""


def _criteria(problem: ProblemRecord) -> list[str]:
    """Those that are asked, or else the ones that the problem gives data for."""
    asked = [name for name in problem.ask if name in (*TOTALS, "minimax", "neyman_pearson")]
    asked = [name for name in asked if name in TOTALS or len(problem.hypotheses) == len(problem.costs) == 2]
    usual = "bayes" if "costs" in problem.given else "map"
    return asked or ["neyman_pearson" if problem.false_alarm is not None and len(problem.hypotheses) == 2 else usual]


def _draws(problem: ProblemRecord, values: Values) -> list[Any]:
    """The same number of observations under each hypothesis, as many as is quick."""
    try:
        with np.errstate(all="ignore"):
            laws = [observation_law(problem, law, as_floats(values)) for law in problem.hypotheses]
            size = float(as_numbers([[problem.samples]], values)[0, 0] if problem.samples else 1) * len(laws)
            size *= (problem.hypotheses[0].dimension or 1) * max(1, len(laws) / 4)
            if (trials := next((count for count in _TRIALS if count * size <= _MOST_NUMBERS), None)) is None:
                raise Unresolved("an observation is too large to draw many times")
            return [law.draw(np.random.default_rng([2, place]), (trials,)) for place, law in enumerate(laws)]
    except Unresolved as reason:
        raise Unsupported(f"nothing is simulated, since {reason}") from None


def _actions(criterion: str, analysis: Any, values: Values) -> Callable[[Any], Any] | None:
    """The generated module's decisions by this criterion, if the values settle them."""
    problem, test = analysis.problem, analysis.at(values)
    if len(problem.hypotheses) == 2 == len(problem.costs) and hasattr(test, "case"):
        found = next(one for one in questions_for("binary") if one.name == criterion).numbers(analysis, values)
        if f"{criterion}.threshold" not in found:
            return None
        coin = found.get(f"{criterion}.randomisation", Estimate(1.0)).value
        return partial(_by_threshold, test, found[f"{criterion}.threshold"].value, coin)
    if (weights := as_numbers(weights_of(problem, criterion), values)) is None:
        return None
    if hasattr(test, "case"):
        return lambda x: least_risk(special.log_expit(np.outer([-1, 1], test.call("llr", x))), weights)
    return lambda x: least_risk(test.call("log_likelihoods", x).T, weights)


def _by_threshold(test: Any, t: float, coin: float, x: Any) -> Any:
    statistic = test.direction * test.call("statistic", x)

    def passes(threshold: float) -> Any:
        rounding = TIE * (test.case.statistic_is_llr + abs(threshold)) if math.isfinite(threshold) else 0
        return statistic >= test.direction * threshold - rounding

    heads = np.random.default_rng(3).random(len(x)) < coin
    return np.where(heads, passes(t), coin < 1 and passes(test.past(t).t)).astype(int)


class Simulation(Question):
    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if analysis.at(values) is None:
            return {}
        problem = analysis.problem
        draws, found = _draws(problem, values), Numbers()
        for name in _criteria(problem):
            if (decide := _actions(name, analysis, values)) is None:
                continue
            shares = np.array([np.bincount(decide(x), minlength=len(problem.costs)) / len(x) for x in draws]).T
            for key, weights in _tables(name, problem, values).items():
                weights = np.pad(weights, ((0, len(shares) - len(weights)), (0, 0)))
                means = (weights * shares).sum(axis=0)
                spread = math.sqrt(((weights - means) ** 2 * shares).sum() / len(draws[0]))
                found |= {f"simulation.{key}": Estimate(float(means.sum())), f"simulation.{key}.se": Estimate(spread)}
        return {"simulation.trials": Estimate(len(draws[0]))} | found if found else {}

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def exact(self, analysis: Any, values: Values) -> Formulas:
        return {}

    def check(self, check: Check, analysis: Any) -> None:
        """Each count is as near the theory as chance allows, by Bernstein's inequality, and has the spread of one."""
        if not check.numbers:
            return
        trials, surprise = check["simulation.trials"], -math.log(_SURPRISE)
        check.require("simulation.trials", trials in _TRIALS, "be one of the usual numbers of trials")
        for name in _criteria(check.problem):
            theory = check.others(name)
            for key, weights in _tables(name, check.problem, check.values).items():
                if f"simulation.{key}" not in check:
                    continue
                if key not in theory:
                    raise Unsupported(f"{key} is out of reach, so its simulation cannot be checked")
                spreads = _spreads(key, weights, theory, trials)
                step = np.ptp(weights, axis=0).max() / trials
                reach = math.sqrt(2 * surprise) * spreads[1] + surprise * step + 5 * theory[key].error
                check.between(f"simulation.{key}", theory[key].value - reach, theory[key].value + reach)
                check.require(
                    f"simulation.{key}", check[f"simulation.{key}"] >= weights.min(axis=0).sum() - 1e-12, "be possible"
                )
                slack = math.sqrt(2 * surprise * len(weights[0])) * step
                check.between(f"simulation.{key}.se", max(spreads[0] - slack, 0), spreads[1] + slack)

    def steps(self, page: Page) -> Iterable[Section]:
        keys = [key[11:-3] for key in page.numbers if key.startswith("simulation.") and key.endswith(".se")]
        rows = [
            (*key.split("."), page.numbers[key], *(page.numbers[f"simulation.{key}{end}"].value for end in ("", ".se")))
            for key in keys
        ]
        counted = step("simulation", rows=rows, trials=page.numbers.get("simulation.trials"))
        return [Section("simulated_errors", (counted, step("figure", names=("scatter",))))]

    def figures(self, page: Page) -> Mapping[str, Callable[[], Any]]:
        from derive.figures.bounds import scatter_figure
        from derive.figures.naming import CRITERIA
        from derive.figures.plane import is_planar, plane_figure

        problem, values, name = page.problem, page.values, _criteria(page.problem)[-1]
        if "simulation.trials" not in page.numbers or not is_planar(problem):
            return {}
        if name in TOTALS:
            weights = as_numbers(weights_of(problem, name), values)
        else:
            gamma = page.numbers.get(f"{name}.gamma", Estimate(math.nan)).value
            weights = np.array([[0, 1], [math.exp(gamma), 0]]) if abs(gamma) < 700 else None

        def draw() -> Any:
            dots = [x[: max(_MOST_DOTS // len(problem.hypotheses), 5)] for x in _draws(problem, values)]
            return scatter_figure(plane_figure(problem, values, weights, name), dots, CRITERIA[name])

        return {} if weights is None else {"scatter": draw}

    def meaning(self, name: str, analysis: Any) -> str:
        if name == "simulation.trials":
            return "seeded draws under each hypothesis"
        return "its standard error" if name.endswith(".se") else "counted"


def _tables(criterion: str, problem: ProblemRecord, values: Values) -> dict[str, Any]:
    """What is counted, by its name in the theory: the weight of each action (row) under each hypothesis (column)."""
    found = {}
    if len(problem.hypotheses) == len(problem.costs) == 2 and problem.given.isdisjoint({"classes"}):
        found = {f"{criterion}.pfa": np.array([[0, 0], [1, 0]]), f"{criterion}.pd": np.array([[0, 0], [0, 1]])}
    if criterion in TOTALS and (criterion != "ml" or len(problem.hypotheses) > 2):
        costs, priors = (
            as_numbers(costs_of(problem, criterion), values),
            as_numbers([problem.priors], values),
        )
        if costs is not None and priors is not None and np.isfinite(costs).all():
            found[TOTALS[criterion]] = costs * priors
    return found


def _spreads(key: str, weights: Any, theory: Numbers, trials: float) -> tuple[float, float]:
    """Bounds on the standard deviation of a count, from the theory's chance of each action."""
    criterion = key.partition(".")[0]
    names = [confusion_name(criterion, *place) for place in np.ndindex(weights.shape)]
    if names[0] in theory:
        shares = np.reshape([theory[name].value for name in names], weights.shape)
    else:
        pfa, pd = (theory[f"{criterion}.{rate}"].value for rate in ("pfa", "pd"))
        shares = np.array([[1 - pfa, 1 - pd], [pfa, pd]])
    spread = math.sqrt(((weights - (weights * shares).sum(axis=0)) ** 2 * shares.clip(0)).sum() / trials)
    return 0.98 * spread, 1.02 * spread


QUESTIONS = [Simulation("simulate", ("binary", "multiclass"), ("simulation",), ("simulation",), rank=75)]
