"""The numbers of a problem with three classes or more, as its generated module gives them."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from derive.classes.criteria import CRITERIA, all_parameters, as_numbers, costs_of, simplest_criterion
from derive.classes.module import CONFUSIONS
from derive.classes.points import completed
from derive.classes.rules import Rule
from derive.codegen import keywords
from derive.errors import InputError, Unsupported
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.steps import Estimate
from derive.numerics.posteriors import best_action
from derive.verification.digits import precisely

TOTALS = {"ml": "ml.error", "map": "map.error", "bayes": "bayes.risk"}


def confusion_name(criterion: str, action: int, truth: int) -> str:
    return f"{'' if criterion == 'bayes' else criterion + '.'}confusion.{action}.{truth}"


@dataclass(frozen=True)
class Evaluator:
    problem: ProblemRecord
    module: ModuleType

    def call(self, name: str, values: Values, *arguments: Any) -> Any:
        try:
            return getattr(self.module, name)(*arguments, **keywords(all_parameters(self.problem), values))
        except ArithmeticError as error:
            raise Unsupported(str(error)) from error
        except ValueError as error:
            raise InputError(str(error)) from error

    def confusion(self, criterion: str, values: Values) -> tuple[Any, Any]:
        """The matrix, and the absolute errors of its entries."""
        return self.call(CONFUSIONS[criterion], values), self.call("error_bounds", values, criterion)

    def confirms(self, rule: Rule, criterion: str, values: Values | None) -> bool:
        """Whether the rule's formulas agree with the module's own integration at these values."""
        if values is None:
            return False
        try:
            matrix, errors = self.confusion(criterion, values)
        except (InputError, Unsupported):
            return False
        claimed = np.array([[float(precisely(entry, values)) for entry in row] for row in rule.confusion])
        return bool(np.all(abs(claimed - matrix) <= 1e-6 * matrix + 3 * errors + 1e-13))

    def estimates(self, values: Values) -> dict[str, Estimate]:
        problem = self.problem
        full = completed(problem, values) if all(symbol.name in values for symbol in problem.parameters) else None
        if full is None:
            return {}
        priors = as_numbers([problem.priors], values)
        totals: dict[str, Estimate] = {}
        entries: dict[str, Estimate] = {}
        for criterion in self.settled(values):
            matrix, errors = self.confusion(simplest_criterion(problem, criterion), full)
            if priors is not None:
                weights = as_numbers(costs_of(problem, criterion), values) * priors
                totals[TOTALS[criterion]] = Estimate(
                    float((weights * matrix).sum()), float((abs(weights) * errors).sum())
                )
            entries |= {
                confusion_name(criterion, i, j): Estimate(float(p), float(errors[i, j]))
                for (i, j), p in np.ndenumerate(matrix)
            }
        return totals | entries | self._observed(values, full)

    def settled(self, values: Values) -> list[str]:
        """The criteria whose priors and costs have values."""
        known = [as_numbers(table, values) is not None for table in ([self.problem.priors], self.problem.costs)]
        return list(CRITERIA[: 3 if all(known) else 1 + known[0]])

    def _observed(self, values: Values, full: Values) -> dict[str, Estimate]:
        problem = self.problem
        if problem.observed is None or (
            problem.samples is not None and put_values(problem.samples, values) != len(problem.observed)
        ):
            return {}
        x = np.array(problem.observed, dtype=complex if problem.hypotheses[0].complex else float)[()]
        scores = self.call("log_likelihoods", full, x)
        if np.isnan(scores).any() or scores.max() == -np.inf:
            raise InputError("observed: no class can give this observation")
        settled, errors = self.settled(values), 1 - np.eye(len(scores))
        with np.errstate(all="ignore"):
            found = {"ml": best_action(scores, errors)}
            if "map" in settled:
                posterior = self.call("posterior", full, x)
                found["map"] = best_action(self.call("discriminants", full, x), errors)
                found |= {f"posterior.{j}": share for j, share in enumerate(posterior)}
        if "bayes" in settled:
            found["bayes"] = self.call("decide", full, x)
            found |= {f"cost.{i}": cost for i, cost in enumerate(as_numbers(problem.costs, values) @ posterior)}
        return {f"observed.{name}": Estimate(float(value)) for name, value in found.items()}
