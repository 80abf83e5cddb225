"""Gaussian vectors of any dimension.

Two classes with one covariance reduce to a test on one number, T = w'x, so the usual rules derive their formulas in
the Mahalanobis distance. Numbers come from the problem with its arrays written out.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from derive.analysis.base import Analysis, Compared
from derive.analysis.binary import PairAnalysis
from derive.analysis.binary.receivers import inverse_by_hand, speaks_of_noise
from derive.analysis.general import matrices
from derive.analysis.general.check import verify_in_matrices
from derive.analysis.general.module import pair_source
from derive.derivation import derive_numerically
from derive.errors import InputError, Unsupported
from derive.evaluation.settings import drawn_values
from derive.model.costs import TOTALS
from derive.model.distributions import Named
from derive.model.families import NORMAL
from derive.model.general import inner
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Closed, Formulas, Numbers
from derive.model.special import Q
from derive.model.steps import Section, Step, step
from derive.model.symbols import parameter
from derive.parsing.general import written_out

_OF_THE_STATISTIC = (*TOTALS, "minimax", "neyman_pearson", "roc", "bounds", "clt", "power")
"""The questions whose answers depend on the data only through T."""
_MOST_KEPT = 8
_MOST_BY_HAND = 4


class _Searches(dict[Any, Any]):
    """Where there are no values, a search for a sample size is that of the reduced test, if there is one."""

    def __init__(self, analysis: Any) -> None:
        self.analysis = analysis

    def __contains__(self, question: object) -> bool:
        return True

    def __missing__(self, question: Any) -> Any:
        return question.targets(self.analysis.reduced) if self.analysis.linear else []


class MatrixAnalysis(Analysis[Any]):
    def __init__(self, problem: ProblemRecord) -> None:
        super().__init__(problem)
        self.laws: list[Any] = list(problem.hypotheses)
        self.is_pair, self.common = len(self.laws) == 2, len({law.covariance for law in self.laws}) == 1
        self.linear = self.is_pair and self.common
        if len(set(self.laws)) == 1:
            raise InputError("the hypotheses are the same, so there is nothing to test")
        self.targets = _Searches(self)
        self._instances: dict[tuple[Any, ...], tuple[Analysis, Values]] = {}
        signal, noise = self.laws[1].mean, self.laws[0]
        plain = isinstance(signal, sp.MatrixSymbol) and isinstance(noise.covariance, sp.MatrixSymbol)
        added = self.linear and plain and noise.mean.is_ZeroMatrix and problem.samples is None
        self.filtered = bool(added and speaks_of_noise(problem))
        """Whether it is worked as a known signal in noise, by the generalised matched filter."""
        self.distance, self.start = (
            parameter(next(name for name in names if name not in problem.taken_names))
            for names in (("d",) * self.filtered + ("Delta", "D", "Delta_M"), ("m", "c", "m_T"))
        )
        self.step, covariance = matrices.difference(self.laws[1].mean, self.laws[0].mean), self.laws[0].covariance
        self.definitions = {
            self.distance: sp.sqrt(inner(self.step, covariance, self.step)),
            self.start: inner(self.step, covariance, self.laws[0].mean),
        }
        """Of the distance, and of the mean of one sample's T under H0."""

    # The problem at given values.

    def at_values(self, values: Values) -> ProblemRecord:
        """An ordinary problem, whose only parameters are the number of samples and the one to find."""
        problem = self.problem
        kept = tuple(symbol for symbol in problem.parameters if symbol in (problem.samples, problem.find))
        gone = {str(self.laws[0].dimension), *(symbol.name for symbol in problem.parameters if symbol not in kept)}
        put = {name: value for name, value in values.items() if name in gone}

        def settled(formulas: Iterable[Any]) -> tuple[Any, ...]:
            return tuple(found for formula in formulas if (found := put_values(formula, put)) is not sp.true)

        return replace(
            problem,
            hypotheses=written_out(problem, put),
            parameters=kept,
            assume=settled(problem.assume),
            implied=settled(problem.implied),
            priors=settled(problem.priors),
            costs=tuple(map(settled, problem.costs)),
            values={name: value for name, value in values.items() if name not in gone},
            **{
                key: put_values(part, put)
                for key in ("rule", "false_alarm", "power", "target_error")
                if (part := getattr(problem, key)) is not None
            },
        )

    def instance(self, values: Values, question: Any = None) -> tuple[Analysis, Values]:
        missing = [
            name
            for name in self.problem.missing(values)
            if name not in map(str, (self.problem.samples, self.problem.find))
        ]
        if question is not None and question.name in self.problem.ask:
            reduces = question.name in _OF_THE_STATISTIC and (
                question.name != "power" or self.linear and not self.problem.find
            )
            if (
                missing
                and not reduces
                and question.name not in ("observed", "ump", "distance", "best_signal", "simulate")
            ):
                raise Unsupported(f"the part {question.name} needs values for {', '.join(missing)}")
        if missing:
            return self, values
        if (setting := tuple(values.items())) not in self._instances:
            problem = self.at_values(values)
            if len(set(problem.hypotheses)) == 1:
                raise InputError("at these values the hypotheses are the same")
            analysis = self._solved(problem)
            if len(self._instances) == _MOST_KEPT:
                del self._instances[next(iter(self._instances))]
            self._instances[setting] = analysis, problem.values
        return self._instances[setting]

    def _solved(self, problem: ProblemRecord) -> Analysis:
        """With the statistic that the general form has, even if two covariances happen to have one value."""
        if self.is_pair and not self.common:
            analysis = PairAnalysis(derive_numerically(problem))
            analysis.related = self.related
            analysis.verify()
            return analysis
        analysis = self.related(problem)
        if self.linear and any(case.statistic_is_llr for case in analysis.cases if not case.is_blind):
            raise Unsupported("w'x has no formula here: with `find`, the dimension may be at most 8")
        return analysis

    def evaluate(self, values: Values) -> Any:
        analysis, values = self.instance(values)
        return None if analysis is self else analysis.at(values)

    # Formulas.

    @cached_property
    def reduced(self) -> Any:
        """The test on one sample's T, which is normal with the squared distance as its variance and its shift."""
        problem, start = self.problem, self.start if self.definitions[self.start] != 0 else sp.S.Zero
        laws = tuple(Named(NORMAL, (mean, self.distance**2)) for mean in (start, start + self.distance**2))
        own = (self.distance, *start.free_symbols, *sp.S(problem.samples or 1).free_symbols)
        taken = problem.taken_names | {self.distance.name, self.start.name}
        changes: dict[str, Any] = {
            "rule": None,
            "observed": None,
            "find": None,
            "values": {},
        }
        return self.related(
            replace(
                problem,
                hypotheses=laws,
                parameters=own,
                implied=(*problem.implied, self.distance > 0),
                taken_names=taken,
                **changes,
            )
        )

    @cached_property
    def _outline(self) -> Any:
        """A test of the same shape, which the steps of the criteria follow where there are no values."""
        if self.linear:
            return self.reduced
        values = next(drawn_values(self.problem, symbols=self.problem.decision_parameters))
        return PairAnalysis(derive_numerically(self.at_values(values)))

    @property
    def cases(self) -> list[Any]:
        return [replace(self._outline.cases[0], statistic=None)]

    def route(self, values: Values) -> Any:
        return self._outline.route({})

    rule = PairAnalysis.rule

    def compared(self, values: Values) -> Compared | None:
        analysis, values = self.instance(values)
        return None if analysis is self else analysis.compared(values)

    def rule_sections(self, *_: Any) -> Iterable[Section]:
        return ()

    @cached_property
    def formulas(self) -> Formulas:
        laws, single = self.laws, self.problem.samples is None
        scores = [matrices.discriminant(law, self.common) for law in laws]
        if not self.is_pair:
            priors = [sp.log(prior) * int(len(set(self.problem.priors)) > 1) for prior in self.problem.priors]
            return {f"discriminant.{j}": score + priors[j] for j, score in enumerate(scores) if single}
        if not self.common:
            return {"llr": scores[1] - scores[0], "statistic": scores[1] - scores[0]} if single else {}
        found = {
            name: self._in_matrices(one)
            for name, one in self.reduced.formulas.items()
            if name not in ("llr", "statistic")
        }
        if "priors" not in self.problem.given and "map" not in self.problem.ask:
            found["map.error"] = self._in_matrices(Q(sp.sqrt(self.problem.samples or 1) * self.distance / 2))
        statistic = inner(self.step, laws[0].covariance, matrices.data_vector(laws[0]))
        offset = self.definitions[self.start] + self.definitions[self.distance] ** 2 / 2
        return ({"llr": statistic - offset, "statistic": statistic} if single else {}) | found

    def _in_matrices(self, formula: sp.Basic) -> sp.Basic:
        found = formula.xreplace(self.definitions)
        self._abbreviations[found] = formula
        return found

    @cached_property
    def _abbreviations(self) -> dict[sp.Basic, sp.Basic]:
        return {}

    def abbreviated(self, formula: sp.Basic) -> sp.Basic:
        return self._abbreviations.get(formula, formula)

    def closed_forms(self, question: Any) -> Closed:
        problem = self.problem
        if self.linear and question.name == "distance":
            return Closed({"distance": self.definitions[self.distance]})
        if self.linear and question.name in _OF_THE_STATISTIC and not (question.name == "power" and problem.find):
            found = question.formulas(self.reduced)
            formulas = {name: self._in_matrices(one) for name, one in found.formulas.items() if ".region" not in name}
            return replace(found, formulas=formulas, cases=((),))
        if self.is_pair and not self.common and question.name == "bounds":
            from derive.analysis.binary.bounds import tilt_symbol

            return Closed(matrices.bounds(self.laws, problem.priors, problem.samples or sp.S.One, tilt_symbol(problem)))
        return Closed()

    # The module, and the check.

    def python(self) -> str:
        if self.is_pair:
            return pair_source(self.problem, self.formulas, self.linear)
        from derive.analysis.multiclass.module import ClassModule
        from derive.analysis.multiclass.structure import without_formulas

        return ClassModule(without_formulas(self.problem)).source()

    def verify(self) -> str:
        return verify_in_matrices(self)

    # The working.

    def sections(self, values: Values, numbers: Numbers) -> Iterable[Section]:
        laws, formulas, arrays = (
            self.laws,
            self.formulas,
            {name: one for name, one in values.items() if isinstance(one, tuple)},
        )
        data = {"laws": laws, "common": self.common, "formulas": formulas}
        if not self.filtered:
            yield Section("densities", (step("matrix_densities", **data),))
        if self.linear:
            short = {name: self.abbreviated(formula) for name, formula in formulas.items()}
            named = {"distance": self.distance, "start": self.start, "definitions": self.definitions, "short": short}
            rule = "matrix_filter" if self.filtered else "matrix_linear"
            ratio, filtered = (
                step(rule, **data, **named, weights=matrices.weights(laws)),
                self._filter_in_numbers(values),
            )
            yield Section("ratio", (ratio, filtered) if filtered else (ratio,))
            square = filtered.data["square"] if filtered else None
            own = self.reduced.cases[0].laws or self.reduced.problem.hypotheses
            yield Section("errors", (step("matrix_errors", **named, laws=own, filtered=self.filtered, square=square),))
            yield Section("roc", (step("matrix_roc", **named),))
        else:
            yield Section("ratio" if self.is_pair else "class_discriminants", (step("matrix_discriminants", **data),))
        analysis, inner_values = self.instance(values)
        if analysis is not self and not self._filter_in_numbers(values):
            yield Section(
                "matrix_values",
                (step("matrix_values", values=values, arrays=arrays, numbers=numbers, distance=self.distance),),
            )
            yield from (
                ()
                if self.is_pair
                else [one for one in analysis.sections(inner_values, numbers) if one.name == "class_statistic"]
            )

    def _filter_in_numbers(self, values: Values) -> Step | None:
        """Where the vectors are short enough for a reader to multiply."""
        analysis = self.instance(values)[0]
        law: Any = analysis.problem.hypotheses[1]
        if analysis is self or not self.filtered or len(law.mean) > _MOST_BY_HAND:
            return None
        signal, inverse = sp.Matrix(law.mean), sp.Matrix(law.covariance).inv()
        data = {"signal": signal, "inverse": inverse, "by_hand": inverse_by_hand(inverse), "weights": inverse * signal}
        return step(
            "filter_values", **data, law=self.laws[1], distance=self.distance, square=signal.dot(inverse * signal)
        )

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Any]:
        analysis, values = self.instance(values)
        return analysis.figures(values, numbers)
