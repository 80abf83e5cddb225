"""Minimax as a game against nature: for a table with no observation, and among three classes or more."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from derive.errors import Unsupported
from derive.model.costs import as_numbers
from derive.model.problem import Values
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.verification.choices import confusion_bounds, mean_bounds
from derive.verification.numbers import Check

_MOST_CLASSES = 8
_MOST_ROUNDS = 200


def solved_game(risks: Any) -> tuple[float, Any, Any]:
    """The least worst risk of a mixture of the rows, that mixture, and the least favourable prior on the columns."""
    from scipy.optimize import linprog

    rows, columns = risks.shape
    least, scale = risks.min(), np.ptp(risks) or 1.0
    bounded = {"A_ub": np.c_[(risks.T - least) / scale, -np.ones(columns)], "b_ub": np.zeros(columns)}
    tolerances = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), 1e-10)
    found = linprog(np.r_[np.zeros(rows), 1], **bounded, A_eq=[[1] * rows + [0]], b_eq=[1], options=tolerances)
    if not found.success:
        raise Unsupported("minimax: the game could not be solved")
    prior = abs(found.ineqlin.marginals)
    return (
        float(least + scale * found.fun),
        abs(found.x[:-1]),
        prior / prior.sum() if prior.any() else prior + 1 / columns,
    )


def _listed(name: str, values: Iterable[float], error: float = 0.0) -> Numbers:
    return {f"{name}.{place}": Estimate(float(value), error) for place, value in enumerate(values)}


def _stated(check: Check, name: str) -> Any:
    """The chances under a name, which must add up to 1."""
    keys = [key for key in check.numbers if key.startswith(f"minimax.{name}.")]
    chances = np.array([check[key] for key in keys])
    for key in keys:
        check.require(key, chances.min() >= 0 and abs(chances.sum() - 1) < 1e-9, "be among chances that add up to 1")
    return chances


class Game(Question):
    def steps(self, page: Page) -> Iterable[Section]:
        numbers = within("minimax", page.numbers)
        lists = {name: list(within(name, numbers).values()) for name in ("prior", "chance", "worst_cost")}
        return [Section("minimax", (step("game", numbers=numbers, **lists),))]

    def meaning(self, name: str, analysis: Any) -> str:
        words = {
            "prior": "the least favourable prior",
            "chance": "of that action, in the best mixture",
            "worst_cost": "of that action",
            "action": "the best single action against the worst case",
            "risk": "the least worst risk, with a coin if that helps",
        }
        return words.get([*name.split("."), ""][1], "")


class GameOfTable(Game):
    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if (costs := as_numbers(analysis.problem.costs, values)) is None:
            return {}
        if not np.isfinite(costs).all():
            raise Unsupported("minimax needs finite costs")
        (risk, chances, prior), worst = solved_game(costs), costs.max(axis=1)
        found = _listed("worst_cost", worst) | {"action": Estimate(int(worst.argmin())), "risk": Estimate(risk)}
        return under("minimax", found | _listed("chance", chances) | _listed("prior", prior))

    def check(self, check: Check, analysis: Any) -> None:
        """No state costs the mixture more than the risk, and no action does better against the prior."""
        if not check.numbers:
            return
        costs = as_numbers(check.problem.costs, check.values)
        worst = [max(row) for row in costs]
        for action, cost in enumerate(worst):
            check.equal(f"minimax.worst_cost.{action}", cost)
        check.equal("minimax.action", worst.index(min(worst)))
        check.equal("minimax.risk", (_stated(check, "chance") @ costs).max(), 1e-9 * np.ptp(costs))
        check.equal("minimax.risk", (costs @ _stated(check, "prior")).min(), 1e-9 * np.ptp(costs))


class GameOfClasses(Game):
    """Bayes rules are added to the game one by one, each the best reply to a prior, until none would help."""

    def _replies(self, analysis: Any, values: Values, costs: Any) -> Callable[[Any], tuple[Any, float]]:
        """For a prior, its Bayes rule's risk under each class, and their error."""
        from derive.codegen.laws import numeric_laws
        from derive.numerics.confusion import confusion_matrix
        from derive.numerics.decisions import scalar_confusion

        problem, line = analysis.problem, analysis.structure.line
        first = problem.hypotheses[0]
        scalar = line is not None or problem.samples is None and not (first.dimension or first.complex)
        laws = (
            numeric_laws(replace(problem, samples=None, index=None), values, line.laws)
            if line
            else numeric_laws(problem, values)
        )

        def reply(prior: Any) -> tuple[Any, float]:
            matrix, errors = (scalar_confusion if scalar else confusion_matrix)(laws, costs * prior)
            return (costs * matrix).sum(axis=0), float((abs(costs) * errors).sum(axis=0).max())

        return reply

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if analysis.at(values) is None or (costs := as_numbers(analysis.problem.costs, values)) is None:
            return {}
        if (count := costs.shape[1]) > _MOST_CLASSES:
            raise Unsupported(f"minimax takes at most {_MOST_CLASSES} classes")
        reply, rules, prior = self._replies(analysis, values, costs), list(costs), np.full(count, 1 / count)
        lower, best = -np.inf, prior
        for turn in range(_MOST_ROUNDS):
            risks, error = reply(prior)
            lower, best = max((lower, best), (risks @ prior, prior), key=lambda pair: pair[0])
            upper, _, worst = solved_game(np.array(rules := [*rules, risks]))
            if (gap := abs(upper - lower) + error) <= 3 * error + 1e-9 * (upper - costs.min()):
                # The least risk is flat at its peak, so the prior has about half of the digits.
                doubt = min(3 * np.sqrt(gap / (upper - costs.min() or 1)), 1)
                return under("minimax", {"risk": Estimate(float(lower), gap)} | _listed("prior", best, doubt))
            prior = (best + worst) / 2 if turn % 4 < 3 else worst * (1 - 1e-12) + 1e-12 / count
        raise Unsupported("minimax: the search for the least favourable prior did not settle")

    def check(self, check: Check, analysis: Any) -> None:
        """It is the Bayes risk of the prior, and no nearby prior has a greater one."""
        if not check.numbers:
            return
        costs, prior = as_numbers(check.problem.costs, check.values), _stated(check, "prior")
        reply = self._replies(analysis, check.values, costs)
        check.equal("minimax.risk", reply(prior)[0] @ prior, 1e-12 * np.ptp(costs))
        for near in 0.99 * prior + 0.01 * np.eye(len(prior)):
            risks, error = reply(near)
            check.between("minimax.risk", risks @ near - 5 * error, np.inf, 1e-12 * np.ptp(costs))
        check.between(
            "minimax.risk", *mean_bounds(costs * prior, *confusion_bounds(check.reference, costs * prior)), 1e-12
        )


QUESTIONS = [GameOfTable("minimax", ("table",), rank=120), GameOfClasses("minimax", ("multiclass",), rank=20)]
