"""ML, MAP and Bayes: the rule of least risk, under equal priors, under the given ones, and under the given costs."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import expit

from derive.evaluation.digits import precisely
from derive.model.costs import TOTALS, as_numbers, conditional_risks, confusion_name, costs_of, priors_of, weights_of
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Closed, Estimate, Numbers, known, under
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.questions.thresholds import check_rates, check_threshold, criterion_sections, with_cost_provisos
from derive.verification.choices import confusion_bounds, crossings, ladder_bounds, mean_bounds
from derive.verification.numbers import Check

_OF_AN_ERROR = re.compile(
    r"equally (likely|probable)|equal prior|equiprobable|probability of error|error probability"
    r"|\b(its|overall|total|average|bit) error\b(?! (prob|rates))|\bBER\b|\bP_\{?e\b"
)
_PRIOR_LIMITS = ("prior_always_h1", "prior_always_h0")


class LeastRisk(Question):
    """Between two hypotheses, it is a test on L."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return self.key is None or self.key in problem.given or self.name == "map" and bool(problem.conditions)

    def answer(self, test: Any) -> dict[str, Any]:
        costed = self.name == "bayes"
        test = test.costed if costed else test
        priors, costs = test.table([priors_of(test.problem, self.name)]), test.table(costs_of(test.problem, self.name))
        if priors is None or costs is None:
            return {}
        if costed and not test.ordinary:
            found = test.with_actions(priors[0])
            return {name if name.startswith("confusion") else f"bayes.{name}": one for name, one in found.items()}
        odds = test.envelope.odds[0] if costed else sp.S.One
        found = under(self.name, test.with_gamma(test.log(odds * priors[0][0] / priors[0][1])))
        rates = [found.get(f"{self.name}.{rate}") for rate in ("pfa", "pmiss")]
        weights = test.table([test.problem.priors]) if _scores_ml(test.problem) else priors
        if (self.name != "ml" or _scores_ml(test.problem)) and weights is not None and None not in rates:
            found[TOTALS[self.name]] = test.risk(conditional_risks(costs, *rates), weights[0])
        if self.name == "map":
            found |= under("map", dict(zip(_PRIOR_LIMITS, map(test.prior_at, test.case.levels), strict=True)))
        return known(found)

    def formulas(self, analysis: Any) -> Closed:
        found = analysis.in_cases(self._in_symbols)
        return with_cost_provisos(found, analysis) if self.name == "bayes" else found

    def _in_symbols(self, test: Any) -> dict[str, Any]:
        found, priors = self.answer(test), test.problem.priors
        if (
            self.name != "ml"
            and TOTALS[self.name] not in found
            and (t := found.get(f"{self.name}.threshold")) is not None
            and not priors[0].is_number
        ):
            test = test.costed if self.name == "bayes" else test
            found |= known({TOTALS[self.name]: test.risk_in_pieces(t, costs_of(test.problem, self.name), priors)})
        return found

    def check(self, check: Check, analysis: Any) -> None:
        name, test = self.name, analysis.at(check.values)
        if not check.numbers:
            return
        weights = as_numbers(weights_of(check.problem, name), check.values)
        gammas = crossings(weights)[0]
        for place, gamma in enumerate(gammas, 1):
            suffix = f".{place}" if f"{name}.gamma.{place}" in check else ""
            check.equal(f"{name}.gamma{suffix}", gamma, 1e-12)
        for suffix in (key.partition(".gamma")[2] for key in check.numbers if ".gamma" in key):
            check_threshold(check, name, test, suffix)
        if f"{name}.threshold" in check:
            check_rates(check, name, test)
        for limit, end in zip(_PRIOR_LIMITS, test.case.levels, strict=True):
            check.equal(f"map.{limit}", expit(-float(precisely(end, check.values))))
        for rates in check.raw_rates(test):
            low, high = ladder_bounds(rates, weights)
            totals = as_numbers(weights_of(check.problem, "map"), check.values) if name == "ml" else weights
            check_decisions(check, name, totals, low, high)
            check.between(f"{name}.pfa", low[1, 0], high[1, 0], 1e-12)
            check.between(f"{name}.pd", low[1, 1], high[1, 1], 1e-12)
            check.between(f"{name}.pmiss", low[0, 1], high[0, 1], 1e-12)

    def steps(self, page: Page) -> Iterable[Section]:
        return criterion_sections(self, page)


def _scores_ml(problem: ProblemRecord) -> bool:
    """Whether the ML rule is asked for under priors, which it ignores but which weight its errors."""
    spoken = _OF_AN_ERROR.search(problem.words)
    return "ml" in problem.ask and "ask" in problem.given and ("priors" in problem.given or bool(spoken))


class LeastRiskOfClasses(LeastRisk):
    """Among three classes or more, its answer is a confusion matrix."""

    def is_shown(self, problem: ProblemRecord) -> bool:
        return True

    def answer(self, test: Any) -> Numbers:
        problem = test.problem
        if as_numbers(weights_of(problem, self.name), test.given) is None:
            return {}
        matrix, errors = test.confusion(self.name)
        found = {}
        if (priors := as_numbers([problem.priors], test.given)) is not None:
            weights = as_numbers(costs_of(problem, self.name), test.given) * priors
            found[TOTALS[self.name]] = Estimate(float((weights * matrix).sum()), float((abs(weights) * errors).sum()))
        entries = np.ndenumerate(matrix)
        return found | {confusion_name(self.name, *at): Estimate(float(p), float(errors[at])) for at, p in entries}

    def formulas(self, analysis: Any) -> Closed:
        return analysis.closed(self.name)

    def check_formula(self, name: str, formula: sp.Basic, analysis: Any, values: Values) -> bool:
        """A boundary is an end of one of the regions that a search in floats finds."""
        ends = [end for *span, _ in analysis.at(values).regions(self.name) for end in span]
        point = float(precisely(formula, values))
        counts = analysis.problem.hypotheses[0].discrete
        return any(abs(point - end) <= 1e-7 * (1 + abs(point)) + counts for end in ends)

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test, problem = analysis.at(check.values), check.problem
        weights, priors = (
            as_numbers(weights_of(problem, self.name), check.values),
            as_numbers([problem.priors], check.values),
        )
        totals = None if priors is None else as_numbers(costs_of(problem, self.name), check.values) * priors
        matrix = test.confusion(self.name)[0]
        check_decisions(check, self.name, totals, matrix, matrix)
        if check.values is not problem.values:  # The module has been checked at those.
            check_decisions(check, self.name, totals, *confusion_bounds(check.reference, weights))

    def steps(self, page: Page) -> Iterable[Section]:
        yield from page.analysis.rule_sections(self.name, page.values, page.numbers)
        classes, formula = page.problem.classes, page.closed(self).formulas.get(TOTALS[self.name])
        first = next((name for name in page.problem.ask if name in TOTALS), "map")
        if (
            classes
            and self.name == first
            and formula is not None
            and classes.count.is_Symbol
            and formula.has(classes.count)
        ):
            yield Section("any_count", (step("any_count", formula=formula, count=classes.count),))


class Rejection(Question):
    """How often the rule of least risk decides a wrong class, and how often it takes an action that decides none."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        problem = analysis.problem
        kind = LeastRisk if len(problem.hypotheses) == 2 else LeastRiskOfClasses
        found, priors = kind("bayes").numbers(analysis, values), as_numbers([problem.priors], values)
        return {} if priors is None else _rates(problem, priors[0], found)

    def check(self, check: Check, analysis: Any) -> None:
        """They are sums of the checked chances of each action."""
        if check.numbers:
            priors = as_numbers([check.problem.priors], check.values)[0]
            for name, rate in _rates(check.problem, priors, check.others("bayes")).items():
                check.equal(name, rate.value, 5 * rate.error + 1e-12 * rate.value)

    def steps(self, page: Page) -> Iterable[Section]:
        problem, count, steps = page.problem, len(page.problem.priors), []
        for key in (key for key in ("bayes.error", "bayes.rejection") if key in page.numbers):
            if page.wanted is None or {key, self.name} & {*page.wanted}:
                chances = _by_class(problem, page.numbers)[key]
                terms = [((put_values(p, page.values),), chances[j]) for j, p in enumerate(problem.priors)]
                event = "error" if key == "bayes.error" else "reject"
                actions = [
                    [i for i in range(len(problem.costs)) if (i >= count) == (event == "reject") and i != j]
                    for j in range(count)
                ]
                rows = [{"actions": actions[j], "truth": j, "number": chances[j]} for j in range(count)]
                steps.append(step("chances", criterion="bayes", event=event, rows=rows, asked=False, source=""))
                steps.append(step("weighted_total", event=event, terms=terms, total=page.numbers[key], asked=True))
        return [Section("bayes_errors", tuple(steps))]


def _by_class(problem: ProblemRecord, found: Numbers) -> dict[str, list[Estimate]]:
    """The chances of an error and of a rejection under each class, from those of each action."""
    count, actions = len(problem.priors), range(len(problem.costs))
    names = {(i, j): confusion_name("bayes", i, j) for i in actions for j in range(count) if i != j}
    if len(actions) == 2:
        names = {(1, 0): "bayes.pfa", (0, 1): "bayes.pmiss"}
    chances: dict[str, list[Estimate]] = {}
    for (i, j), name in names.items() if found.keys() >= {*names.values()} else ():
        chances.setdefault("bayes.error" if i < count else "bayes.rejection", [Estimate(0.0)] * count)[j] += found[name]
    return chances


def _rates(problem: ProblemRecord, priors: Any, found: Numbers) -> Numbers:
    rows = _by_class(problem, found).items()
    return {
        key: sum((p * one for p, one in zip(priors.tolist(), row, strict=True)), Estimate(0.0)) for key, row in rows
    }


def check_decisions(check: Check, criterion: str, weights: Any, low: Any, high: Any) -> None:
    """A rule's confusion matrix and its mean cost, from bounds on the chance of each action under each hypothesis."""
    check.matrix([confusion_name(criterion, *place) for place in np.ndindex(low.shape)], low, high, 1e-12)
    if weights is not None:
        check.between(TOTALS[criterion], *mean_bounds(weights, low, high), 1e-12 * np.abs(weights).max())


QUESTIONS = [
    record(name, (kind,), synonyms, prefixes, key, always=True, rank=rank)
    for record, kind in ((LeastRisk, "binary"), (LeastRiskOfClasses, "multiclass"))
    for name, key, synonyms, prefixes, rank in (
        ("ml", None, (), (), 10),
        ("map", "priors", (), (), 11),
        ("bayes", "costs", ("risk",), ("bayes", "confusion"), 12),
    )
] + [Rejection("rejection", ("binary", "multiclass"), prefixes=("bayes.error", "bayes.rejection"), rank=13)]
