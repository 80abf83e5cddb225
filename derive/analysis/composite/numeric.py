"""A test with unknown parameters at given values of the known ones, and on the problem's data."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.analysis.composite.identifying import refuse_unidentified
from derive.analysis.composite.reduction import TOO_FEW
from derive.errors import InputError
from derive.estimation.likelihood import SampleMedian
from derive.evaluation.calling import ModuleAt, python_name
from derive.evaluation.digits import precisely
from derive.evaluation.floats import as_floats, evaluate
from derive.evaluation.settings import meets
from derive.evaluation.summaries import agree, data_sets
from derive.model.problem import Values, names_in
from derive.model.results import Estimate
from derive.parsing import to_text

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis


class CompositeTest(ModuleAt):
    def __init__(self, analysis: "CompositeAnalysis", values: Values) -> None:
        super().__init__(analysis.module, analysis.problem.parameters, values)
        self.analysis, self.problem = analysis, analysis.problem
        for fact in (fact for fact in analysis.assumptions if not meets(self.problem, [fact], values)):
            raise InputError(f"values: these hypotheses need {to_text(fact)}")
        refuse_unidentified(analysis.hypotheses, values)
        free = analysis.reduction and analysis.reduction.pivot.freedom
        if free is not None and not precisely(free, values) > 0:
            raise InputError(TOO_FEW)
        level = self.problem.false_alarm
        self.level = float(precisely(level, values)) if level is not None and names_in(level) <= values.keys() else None
        self.has_power = analysis.has_power and all(symbol.name in values for symbol in analysis.true_values)

    @cached_property
    def data(self) -> list[list[Any]]:
        """The data, as an array for each sample. From summaries, two different sets that have them; or none."""
        found = data_sets(self.problem, self.values, lambda data: self.call("llr", *data))
        if found and self._has_no_maximum(found[0]):
            raise InputError(
                "observed: on these data the likelihood has no greatest value. Either no law of the model can give "
                "them, or it grows without bound, as when there are too few samples or they are all the same."
            )
        return found

    def _has_no_maximum(self, data: list[Any]) -> bool:
        """An infinite L is an answer where H0 cannot give the data, but not where a spread's estimate is 0."""
        llr = self.call("llr", *data)
        if llr != np.inf or self.problem.hypotheses[0].discrete:
            return bool(np.isnan(llr))
        scope = {**as_floats(self.values), **self.estimates(data, 1)}
        return not all(evaluate(fact, scope) for fact in self.problem.implied if names_in(fact) <= scope.keys())

    def on_data(self, function: Callable[[list[Any]], dict[str, Any]]) -> dict[str, float]:
        """Those results of a function of the data that the summaries settle."""
        first, *others = map(function, self.data) if self.data else [{}]
        return {
            name: float(value)
            for name, value in first.items()
            if all(agree(value, other.get(name, np.nan)) for other in others)
        }

    def chance(self, probability: float) -> Estimate:
        """A probability from the law of the statistic, with that law's error."""
        return Estimate(float(probability), float(self.call("error_of", probability)))

    @cached_property
    def threshold(self) -> float:
        return float(self.call("threshold_for", self.level))

    def scope(self, data: list[Any] | None) -> dict[str, Any]:
        """The values, one data set if any, and every named quantity that they settle, for `evaluate`."""
        unknowns, names = set(map(str, self.analysis.unknowns)), self.analysis.names
        found = {name: value for name, value in as_floats(self.values).items() if name not in unknowns}
        found |= {
            one.name: np.asarray(x)[None] for one, x in zip(self.analysis.model.samples, data or (), strict=False)
        }
        for symbol, formula in names.formulas.items():
            if names_in(formula) <= found.keys() and not formula.has(SampleMedian):
                with np.errstate(all="ignore"):
                    found[symbol.name] = evaluate(formula, found)
        return found

    def estimates(self, data: list[Any], under: int | None) -> dict[str, float]:
        found = self.call("estimates", *data, under)
        return {
            one.name: float(found[word]) for one in self.analysis.unknowns if (word := python_name(one.name)) in found
        }
