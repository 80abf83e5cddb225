"""Learning the densities: the maximum-likelihood estimators of a model's parameters, and of the priors."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import sympy as sp

from derive.analysis.topics.base import Topic, require_close
from derive.analysis.topics.pictures import estimator_figures
from derive.analysis.topics.simulation import MOST_DRAWS, draw, reference_log_density
from derive.codegen import Call
from derive.errors import InputError, Unsupported, VerificationError
from derive.estimation.likelihood import Sample, class_shares, hat, log_density, maximise
from derive.evaluation.calling import python_name
from derive.evaluation.floats import as_floats, evaluate
from derive.evaluation.settings import meets
from derive.figures.record import Figure
from derive.model.aggregates import Extreme, FiniteSum
from derive.model.distributions import Named
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Formulas, Numbers
from derive.model.steps import Section, step
from derive.model.symbols import DATA, X, parameter
from derive.verification.numbers import Check


class Estimators(Topic):
    def __init__(self, problem: ProblemRecord) -> None:
        if len(problem.hypotheses) != 1 or not isinstance(law := problem.hypotheses[0], Named):
            raise InputError('model: this topic needs one named family, such as model = "N(mu, sigma^2)".')
        count = parameter("N" if "n" in problem.taken_names else "n")
        parameters = (*problem.parameters, count)
        super().__init__(problem, parameters, (), [count], ("model", "assume"), [count >= 2, count <= MOST_DRAWS])
        self.law, self.sample = law, Sample(problem.own.index, count)
        self.known = [symbol for symbol in problem.parameters if symbol in problem.integers]
        unknowns = [symbol for symbol in problem.parameters if symbol not in problem.integers]
        if not unknowns:
            raise InputError("model: there is no parameter to estimate.")
        self.derived = maximise(law, unknowns, self.facts, self.sample)
        if self.derived.unsolved:
            names = " and ".join(map(str, self.derived.unsolved))
            raise Unsupported(f"Found no closed form for the estimate of {names}. `derive fit` finds it numerically.")
        self.method |= dict.fromkeys(self.formulas, "closed form")

    @cached_property
    def formulas(self) -> Formulas:
        found: dict[sp.Symbol, sp.Expr] = {}
        for unknown, formula in self.derived.estimators.items():
            found[unknown] = formula.xreplace({symbol: hat(symbol) for symbol in found})
        estimators = {hat(unknown).name: formula for unknown, formula in found.items()}
        return {"log_likelihood": self.derived.log_likelihood} | estimators

    def python(self) -> str:
        summary = "Maximum-likelihood estimates from independent samples, which lie along the last axis of x."
        writer = self.writer(summary, self.problem.parameters, ["log_density"])
        data = writer.observation(self.problem)
        writer.formula("log_density", log_density(self.law, self.facts), data, summary="The log density at each x.")
        passed = ", ".join(writer.passed("np.expand_dims({}, -1)"))
        total = f"return np.sum(log_density(x, {passed}), axis=-1)"
        writer.function("log_likelihood", ["x"], total, summary="The log-likelihood of the samples.")
        count = self.sample.count.name
        lines = ["x = np.asarray(x, dtype=float)", f"{count} = x.shape[-1]"]
        for end, sign in zip(self.law.family.support(*self.law.arguments), "<>", strict=True):
            if end.is_finite and end.free_symbols <= set(self.known):
                lines.append(f"x = np.where(x {sign} {writer.expression(end)}, np.nan, x)")
        entries = []
        for unknown, formula in self.derived.estimators.items():
            lines.append(f"{writer.expression(unknown)} = {writer.expression(self._over_last_axis(formula))}")
            entries.append(f'"{python_name(unknown.name)}": {writer.expression(unknown)}[..., 0][()]')
        lines.append(f"return {{{', '.join(entries)}}}")
        writer.add(_REDUCE)
        summary = "The estimate of each parameter, by name; NaN for samples outside the support."
        writer.function("estimate", ["x"], "\n".join(lines), summary=summary, returns="dict", parameters=self.known)
        body = "counts = np.asarray(counts, dtype=float)\nreturn counts / counts.sum(axis=-1, keepdims=True)"
        writer.function("priors", ["counts"], body, summary="The priors, from the count of each class.", parameters=[])
        return writer.source()

    def _over_last_axis(self, formula: sp.Expr) -> sp.Expr:
        def call(part: sp.Expr) -> sp.Expr:
            term = part.args[0].xreplace({DATA[self.sample.index]: X})
            return Call("_along_samples", sp.Symbol(f"np.{getattr(part, 'word', 'sum')}"), term)

        return formula.xreplace({part: call(part) for part in formula.atoms(FiniteSum, Extreme)})

    def data(self, values: Values) -> np.ndarray:
        """The seeded sample that the numbers and figures use."""
        return draw(self.law, values, int(values[self.sample.count.name]))

    def fitted(self, values: Values, x: np.ndarray) -> dict[str, float]:
        found = self.call("estimate", values, x)
        return {unknown.name: float(found[python_name(unknown.name)]) for unknown in self.derived.estimators}

    def results(self, values: Values) -> dict[str, Estimate]:
        fitted = self.fitted(values, self.data(values))
        return {hat(parameter(name)).name: Estimate(value) for name, value in fitted.items()}

    def working(self, values: Values | None) -> list[Section]:
        likelihood, *estimates = self.derived.steps
        sections = [
            Section("likelihood", (likelihood,)),
            Section("estimators", tuple(estimates)),
            Section("prior_estimates", (class_shares(2)[1], step("plug_in"))),
        ]
        if values is None:
            return sections
        found = self.results(values)
        rows = [(symbol, values[symbol.name], found[hat(symbol).name]) for symbol in self.derived.estimators]
        numbers = step("simulated_estimates", count=values[self.sample.count.name], rows=rows)
        return [*sections, Section("simulation", (numbers, step("figure", names=("fit", "convergence"))))]

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Figure]:
        return estimator_figures(self.law, values, self.sample.count, partial(self.fitted, values))

    def verify(self) -> str:
        for trial in self.trials():
            x = draw(self.law, trial, 400)
            fitted, expected = self.fitted(trial, x), reference_log_density(self.law, trial, x).sum()
            if not self._is_likeliest(fitted, trial, x):
                raise VerificationError("The estimates do not maximise the likelihood.")
            require_close("log-likelihood", self.call("log_likelihood", trial, x), expected, 1e-9, 1e-9)
            estimates = {hat(parameter(name)).name: value for name, value in fitted.items()}
            scope = as_floats(trial) | estimates | {self.sample.count.name: len(x), "x": x[None]}
            for name, value in (estimates | {"log_likelihood": expected}).items():
                require_close(f"formula of {name}", evaluate(self.formulas[name], scope), value, 1e-9, 1e-9)
        return "On seeded samples, no nearby parameters are likelier than the estimates, by SciPy's densities."

    def check(self, check: Check) -> None:
        fitted = {unknown.name: check[hat(unknown).name] for unknown in self.derived.estimators}
        likeliest = self._is_likeliest(fitted, check.values, self.data(check.values))
        for name in check.numbers:
            check.require(name, likeliest, "maximise the likelihood, with the other estimates")

    def _is_likeliest(self, fitted: Mapping[str, float], values: Values, x: np.ndarray) -> bool:
        """Whether the sample is no likelier at the true values, nor with any one estimate moved."""

        def log_likelihood(estimates: Mapping[str, float]) -> float:
            at = {**values, **{name: sp.Float(value) for name, value in estimates.items()}}
            allowed = meets(self.problem, self.problem.implied, at)
            return reference_log_density(self.law, at, x).sum() if allowed else -np.inf

        peak, moves = log_likelihood(fitted), np.outer((-1, 1), (1e-4, 1e-2, 0.3)).ravel()
        nearby = [{**fitted, name: at + move * (abs(at) or 1)} for name, at in fitted.items() for move in moves]
        return bool(np.nanmax([*map(log_likelihood, [{}, *nearby])]) <= peak + 1e-10 * (len(x) + abs(peak)))


_REDUCE = """
def _along_samples(reduce: Any, terms: Any) -> Any:
    return reduce(terms, axis=-1, keepdims=True)
"""
