"""One observation: its posterior, the expected cost of each action, and what each criterion decides."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import softmax

from derive.analysis.readings import scored
from derive.errors import InputError
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved
from derive.evaluation.summaries import agree, data_sets
from derive.model.costs import TOTALS, as_numbers, costs_of, weights_of
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.numerics.ties import tied
from derive.questions.base import Page, Question
from derive.verification.numbers import Check
from derive.verification.references import Points
from derive.verification.trial import Trial


def _decisions(problem: ProblemRecord, values: Values, scores: Any) -> dict[str, float]:
    """The posterior, each action's expected cost and each criterion's action, from the log-likelihoods."""
    if np.isnan(scores).any() or scores.max() == -np.inf:
        raise InputError(
            f"observed: {'neither hypothesis' if len(scores) == 2 else 'no class'} can give this observation"
        )
    found, likelihoods = dict[str, Any](), softmax(np.minimum(scores, 1e300))
    if (priors := as_numbers([problem.priors], values)) is not None:
        posterior = likelihoods * priors[0] / (likelihoods @ priors[0])
        found |= {f"posterior.{j}": share for j, share in enumerate(posterior)}
        if (costs := as_numbers(problem.costs, values)) is not None:
            found |= {f"cost.{i}": cost for i, cost in enumerate(costs @ posterior)}
    # Between two actions a tie goes to H1, and among more to the first in the table.
    for criterion, actions in _best_actions(problem, values, likelihoods).items():
        found[criterion] = actions[-1 if len(costs_of(problem, criterion)) == 2 else 0]
    return found


def _best_actions(problem: ProblemRecord, values: Values, likelihoods: Any) -> dict[str, Any]:
    found = {}
    for criterion in TOTALS:
        if (weights := as_numbers(weights_of(problem, criterion), values)) is not None:
            risks = (weights - weights.min(axis=0)) @ likelihoods
            found[criterion] = np.flatnonzero(tied(risks, risks.min(), 0.0))
    return found


class Observation(Question):
    """A criterion's entry is its action, or the chance that it decides H1 where it randomises."""

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        problem, test = analysis.problem, analysis.at(values)
        if test is not None and problem.readings:
            return self._of_readings(problem, values)
        if test is None or not (sets := self._data(test)):
            return {}

        def results(x: Any) -> Numbers:
            found = _decisions(problem, values, self._scores(test, x))
            return {name: Estimate(float(value)) for name, value in found.items()} | self._more(test, x)

        first, *others = map(results, sets)
        settled = (name for name in first if all(agree(first[name].value, one[name].value) for one in others))
        return under("observed", {name: first[name] for name in settled})

    def _of_readings(self, problem: ProblemRecord, values: Values) -> Numbers:
        from derive.codegen.laws import numeric_laws

        found: Numbers = {}
        for prefix, scores in scored(problem, lambda marginal: numeric_laws(marginal, values)):
            own = _decisions(problem, values, scores) | ({"llr": scores[1] - scores[0]} if len(scores) == 2 else {})
            found |= under(prefix, {name: Estimate(float(value)) for name, value in own.items()})
        return found

    def _check_readings(self, check: Check) -> None:
        for prefix, scores in scored(check.problem, lambda marginal: Trial(marginal, check.values).laws):
            own = Check(check.trial, under("observed", within(prefix, check.numbers)), check.others)
            noise = 1e-7 + 1e-12 * np.nan_to_num(abs(scores), posinf=0).max()
            own.equal("observed.llr", scores[1] - scores[0], noise)
            self._check_decisions(own, scores, noise)
            check.unchecked -= {prefix + name.removeprefix("observed") for name in own.numbers.keys() - own.unchecked}

    def _readings_worked(self, page: Page) -> Iterable[Section]:
        problem, rows = page.problem, []
        for number, reading in enumerate(problem.readings):
            own = within("observed" + f".{number}" * (len(problem.readings) > 1), page.numbers)
            if criterion := next(
                (
                    name
                    for name in ("bayes", "map", "ml")
                    if name in own and (name != "bayes" or "costs" in problem.given)
                ),
                None,
            ):
                rows.append((reading, list(within("posterior", own).values()), int(own[criterion].value)))
        gaps = any(isinstance(reading, tuple) and None in reading for reading in problem.readings)
        return [Section("observation", (step("readings", rows=rows, gaps=gaps, criterion=criterion),))]

    def _data(self, test: Any) -> list[Any]:
        """The data; or two sets that have the given summaries; or none."""

        def evidence(data: list[Any]) -> float:
            steps = np.nan_to_num(np.diff(self._scores(test, data[0])), posinf=1e9, neginf=-1e9)
            return float(steps @ np.sqrt(np.arange(1, len(steps) + 1) + np.pi))

        return [data[0] for data in data_sets(test.problem, test.values, evidence)]

    def _scores(self, test: Any, x: Any) -> Any:
        return test.call("log_likelihoods", x)

    def _more(self, test: Any, x: Any) -> Numbers:
        return {}

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def check(self, check: Check, analysis: Any) -> None:
        if check.numbers and check.problem.readings:
            self._check_readings(check)
        elif check.numbers:
            x = self._data(test := analysis.at(check.values))[0]
            self._check_decisions(check, self._scores(test, x), 0.0)
            self._check_by_raw_laws(check, x)

    def _check_by_raw_laws(self, check: Check, x: Any) -> None:
        point = Points(x[None], check.trial.laws)
        # On an edge of a support, or past the range of floats, the raw densities settle nothing.
        if np.isfinite(point.logs).all() and point.noise[0] < 1e-4:
            check.equal("observed.llr", point.ratio[0], noise := 100 * point.noise[0] + 1e-7)
            self._check_decisions(check, point.logs[:, 0], noise)

    def _check_decisions(self, check: Check, scores: Any, noise: float) -> None:
        """By Bayes' rule: the posterior and the expected costs, and that no action costs less than the one taken."""
        likelihoods = np.exp(np.minimum(scores, 1e300) - min(scores.max(), 1e300))
        for criterion in (name for name in TOTALS if f"observed.{name}" in check):
            weights = as_numbers(weights_of(check.problem, criterion), check.values)
            risks, action = (weights - weights.min(axis=0)) @ likelihoods, check[f"observed.{criterion}"]
            least = action in range(len(risks)) and risks[int(action)] <= risks.min() * (1 + 1e-9 + 2 * noise)
            ties = np.flatnonzero(risks == risks.min()) if not noise else ()
            preferred = len(ties) < 2 or action not in ties or action == ties[-1 if len(risks) == 2 else 0]
            check.require(f"observed.{criterion}", least and preferred, "be the usual action of least expected cost")
        if "observed.map" in check:
            joint = likelihoods * as_numbers([check.problem.priors], check.values)[0]
            for j, share in enumerate(joint / joint.sum()):
                check.equal(f"observed.posterior.{j}", share, 2 * noise * share + 1e-300)
            for i, row in enumerate(as_numbers(check.problem.costs, check.values) if "observed.bayes" in check else ()):
                check.equal(f"observed.cost.{i}", row @ joint / joint.sum(), (2 * noise + 1e-12) * abs(row).max())

    def _ties(self, page: Page) -> dict[str, list[int]]:
        """For each criterion with several best actions at the observation, those actions."""
        scores = self._scores(page.test, self._data(page.test)[0])
        best = _best_actions(page.problem, page.values, softmax(np.minimum(scores, 1e300)))
        return {criterion: actions.tolist() for criterion, actions in best.items() if len(actions) > 1}

    def _on_the_data(self, page: Page, formula: Any) -> float:
        try:
            return float(precisely(formula, {**page.values, "x": self._data(page.test)[0]}))
        except (Unresolved, KeyError, TypeError):  # A prior with no value, or complex data.
            return np.nan

    def _discriminants(self, page: Page, criterion: str, action: int) -> list[float]:
        """Their values on the data, if the greatest is that of the decision."""
        from derive.analysis.multiclass.gains import simplest_criterion

        formulas = within("discriminant", page.analysis.formulas).values()
        if criterion != simplest_criterion(page.problem, "map") or page.problem.hypotheses[0].complex:
            return []
        scores = [round(self._on_the_data(page, formula), 12) for formula in formulas]
        return scores if scores and np.isfinite(scores).all() and np.argmax(scores) == action else []

    def _place(self, page: Page, criterion: str, action: int) -> dict[str, Any] | None:
        """The statistic of the samples, and the region of the rule that holds it, unless it is close to an end."""
        line = page.analysis.structure.line
        if line is None or line.laws[0].discrete or page.problem.hypotheses[0].complex:
            return None
        value = self._on_the_data(page, line.formula)
        margin = (1 + abs(value)) / 1000
        for lo, hi, own in page.test.regions(criterion):
            if own == action and lo + margin < value < hi - margin:
                return {"statistic": line.formula, "value": value, "lo": float(lo), "hi": float(hi)}
        return None

    def steps(self, page: Page) -> Iterable[Section]:
        if page.problem.readings:
            return self._readings_worked(page)
        numbers, asked = within("observed", page.numbers), [*page.analysis.asked_rules]
        decisions = [(name, int(numbers[name].value)) for name in asked if name in numbers]
        posteriors, costs = ([*within(word, numbers).values()] for word in ("posterior", "cost"))
        data: dict[str, Any] = {"posteriors": posteriors, "costs": costs * ("bayes" in asked), "decisions": decisions}
        ties = self._ties(page) if decisions else {}
        if len(decisions) == 1 and not ties and page.problem.samples is not None:
            data |= {"place": self._place(page, *decisions[0]), "scores": self._discriminants(page, *decisions[0])}
        shown = step("class_observed", **data, tied=ties)
        return [Section("class_observed", (shown,) if decisions else ())]


QUESTIONS = [Observation("observed", kinds=("multiclass",), key="observed", needs_key=True, always=True, rank=80)]
