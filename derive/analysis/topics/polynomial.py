"""Underfitting and overfitting: polynomial least squares on a given function, design and noise."""

from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from derive.analysis.topics.base import Topic, require_close
from derive.analysis.topics.matrices import COUNT, DEGREE, GRAM, SIGMA, least_squares
from derive.analysis.topics.pictures import polynomial_figures
from derive.codegen import render
from derive.errors import InputError
from derive.figures.record import Figure
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Formulas, Numbers
from derive.model.steps import Section, step
from derive.model.symbols import X, parameter
from derive.parsing import to_text
from derive.verification.numbers import Check

INDEX, START, END = map(parameter, "kab")
MOST_POINTS = 100_000
HIGHEST_DEGREE = 30
ERRORS = ("squared_bias", "mean_variance", "training_error", "test_error")

_ARRAYS = {"Phi": "design_matrix", "phi": "basis", "f": "signal", "y": "targets"}


class PolynomialFit(Topic):
    def __init__(self, problem: ProblemRecord) -> None:
        if "function" not in problem.settings:
            raise InputError('function: this topic needs the true function, such as function = "sin(2*pi*x)".')
        self.function = problem.settings["function"]
        self.design = problem.settings.get("design", START + (END - START) * INDEX / (COUNT - 1))
        if self.design.has(X) or not self.design.has(INDEX) or self.function.has(INDEX, COUNT):
            raise InputError("The function must be a formula in x, and the design one in k (from 0 to n - 1) and n.")
        others = sorted((self.function.free_symbols | self.design.free_symbols) - {X, INDEX}, key=str)
        if clash := [symbol for symbol in others if symbol.name in (DEGREE.name, "degree", "y")]:
            raise InputError(f"function: this topic uses the name {clash[0]} itself. Choose another.")
        assumptions = (COUNT >= 2, SIGMA > 0, START < END)
        parameters = (COUNT, SIGMA, START, END, *others)
        super().__init__(problem, parameters, assumptions, [COUNT], ("function", "design"), [COUNT <= MOST_POINTS])
        self.derived, self._refitted = least_squares(), cache(self._by_refitting)
        self.method["errors"] = "closed forms in matrices, averaged over the interval by quadrature"

    @cached_property
    def formulas(self) -> Formulas:
        return {"training_noise": self.derived.training_noise, "design_variance": self.derived.design_variance}

    def settles(self, values: Values) -> bool:
        """A value of `degree` is optional: it adds that degree to those shown."""
        if not super().settles({name: value for name, value in values.items() if name != "degree"}):
            return False
        if values.get("degree", 0) not in range(HIGHEST_DEGREE + 1):
            raise InputError(f"values: degree must be a whole number from 0 to {HIGHEST_DEGREE}.")
        try:
            self.call("test_error", values, int(values.get("degree", 0)))
        except ValueError as error:
            raise InputError(f"At these values, {error}.") from error
        return True

    def python(self) -> str:
        function, design = to_text(self.function), to_text(self.design)
        summary = (
            f"Polynomial least squares on n targets f(x) + w, where f(x) = {function}, the noise w has the "
            f"standard deviation sigma, and the design is x[k] = {design}. New points are uniform on [a, b]."
        )
        writer = self.writer(summary, self.parameters)
        derived, degree = self.derived, {DEGREE: parameter("degree")}
        names = ", ".join(writer.names)
        writer.add(
            render(
                "polynomial.py.j2",
                names=names,
                typed=", ".join(f"{name}: float" for name in writer.names),
                function=writer.expression(self.function),
                design=writer.expression(self.design),
                training_noise=writer.expression(derived.training_noise.xreplace(degree)),
                highest=HIGHEST_DEGREE,
                **{part: _array_text(getattr(derived, part)) for part in ("prediction", "mean", "variance", "misfit")},
            )
        )
        for name, arguments, summary in (
            ("design", [], "The n points at which the targets are observed."),
            ("truth", ["x"], "The true function."),
            ("predict", ["x", "y", "degree"], "The fit at x to the n targets y. Parameters must be scalars."),
            ("bias", ["x", "degree"], "The mean of the fit at x, less the truth. Parameters must be scalars."),
            ("variance", ["x", "degree"], "The variance of the fit at x. Parameters must be scalars."),
        ):
            writer.function(name, arguments, f"return _{name}({', '.join([*arguments, names])})", summary=summary)
        for name, arguments, summary in (
            ("squared_bias", ["degree"], "The squared bias, averaged over [a, b]."),
            ("mean_variance", ["degree"], "The variance of the fit, averaged over [a, b]."),
            ("training_error", ["degree"], "The expected mean squared residual."),
            ("test_error", ["degree"], "The expected squared error on a new target at a new point."),
            ("best_degree", [], f"The degree, up to {HIGHEST_DEGREE}, with the least expected test error."),
        ):
            writer.function(name, arguments, f"return each(_{name}, {', '.join([*arguments, names])})", summary=summary)
        return writer.source()

    def _highest(self, values: Values) -> int:
        return min(len(np.unique(self.call("design", values))) - 1, HIGHEST_DEGREE)

    def _degrees(self, values: Values) -> dict[str, int]:
        """The best degree, with one that underfits and one that overfits where there is room for them."""
        best = self.call("best_degree", values)
        high = min(max(3 * best, best + 4), self._highest(values))
        chosen = {"low": best // 3, "best": best, "high": high}
        chosen = {name: degree for name, degree in chosen.items() if name == "best" or degree != best}
        return chosen | ({"given": int(values["degree"])} if "degree" in values else {})

    def results(self, values: Values) -> dict[str, Estimate]:
        found, rounding = {}, 1e-18 * self.call("test_error", values, 0)
        for name, degree in self._degrees(values).items():
            found[f"{name}.degree"] = Estimate(degree, exact=sp.Integer(degree))
            for error in ERRORS:
                value = self.call(error, values, degree)
                found[f"{name}.{error}"] = Estimate(value * (value > rounding), 1e-9 * value + rounding)
        return found

    def working(self, values: Values | None) -> list[Section]:
        sections = list(self.derived.sections)
        if values is None:
            return sections
        degrees, numbers = self._degrees(values), self.results(values)
        rows = [(name, degree, *(numbers[f"{name}.{error}"] for error in ERRORS)) for name, degree in degrees.items()]
        table = step("degree_table", values=values, rows=rows, best=degrees["best"], highest=self._highest(values))
        pairs = (("low", "high"), ("best", "given"))
        fits = [step("figure", names=tuple(f"fit_{name}" for name in pair if name in degrees)) for pair in pairs]
        return [
            *sections,
            Section("best_degree", (table, *fits, step("figure", names=("errors", "bias_variance")))),
            Section("more_data", (step("figure", names=("learning",)),)),
        ]

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Figure]:
        return polynomial_figures(self.call, values, self._degrees(values))

    def verify(self) -> str:
        usual = {symbol.name: sp.S.Half for symbol in self.parameters} | {"n": sp.Integer(9), "b": sp.S.One}
        self.settles(trial := self.problem.values if self.settles(self.problem.values) else usual)
        degrees, floor = self._degrees(trial).values(), 1e-9 * self.call("test_error", trial, 0)
        for degree in degrees:
            at = {**trial, DEGREE.name: sp.Integer(degree)}
            found = {name: float(put_values(formula, at)) for name, formula in self.formulas.items()}
            found |= {name: self.call(name, trial, degree) for name in ERRORS}
            for name, expected in self._refitted(degree, **trial).items():
                require_close(f"{name.replace('_', ' ')} at degree {degree}", found[name], expected, 1e-6, floor)
        return (
            f"Compared at degrees {', '.join(map(str, degrees))} with Chebyshev least squares and adaptive quadrature."
        )

    def check(self, check: Check) -> None:
        errors = self.call("test_error", check.values, np.arange(self._highest(check.values) + 1))
        for name in (key.removesuffix(".degree") for key in check.numbers if key.endswith(".degree")):
            degree = check[f"{name}.degree"]
            check.require(f"{name}.degree", degree in range(len(errors)), "be a degree that the design can fit")
            for error, expected in self._refitted(int(degree), **check.values).items():
                check.equal(f"{name}.{error}", expected, 1e-9 * errors[0])
        check.equal("best.test_error", errors.min(), 1e-9 * errors[0])

    def _by_refitting(self, degree: int, /, **values: sp.Expr) -> dict[str, float]:
        """The fit is linear, so that the fits to the signal and to each unit of noise give every mean exactly."""
        from numpy.polynomial.chebyshev import chebvander
        from scipy import integrate

        count, sigma, start, end = (float(values[symbol.name]) for symbol in (COUNT, SIGMA, START, END))
        truth = np.vectorize(sp.lambdify(X, put_values(self.function, values), "scipy"), otypes=[float])
        points = sp.lambdify(INDEX, put_values(self.design, values), "scipy")(np.arange(count))

        def basis(x: float | NDArray[np.float64]) -> NDArray[np.float64]:
            return chebvander(2 * (x - points.min()) / np.ptp(points) - 1, degree)

        fitting, signal = np.linalg.pinv(basis(points)), truth(points)
        weights, spread = fitting @ signal, np.linalg.qr(fitting.T, mode="r")

        def parts(x: float) -> NDArray[np.float64]:
            row = basis(x)[0]
            return np.array([(row @ weights - truth(x)) ** 2, sigma**2 * np.sum((spread @ row) ** 2)])

        bias, variance = integrate.quad_vec(parts, start, end, epsrel=1e-10, limit=200)[0] / (end - start)
        leverage = np.sum(basis(points).T * fitting) / count
        training = np.mean((basis(points) @ weights - signal) ** 2) + sigma**2 * (1 - leverage)
        errors = dict(zip(ERRORS, (bias, variance, training, sigma**2 + bias + variance), strict=True))
        return errors | {"training_noise": sigma**2 * (1 - leverage), "design_variance": sigma**2 * leverage}


def _array_text(expr: sp.MatrixExpr) -> str:
    """NumPy for a matrix formula in a basis that is orthonormal on the design. Products run from the right."""
    expr = expr.xreplace({GRAM: sp.Identity(GRAM.rows)}).doit()
    if isinstance(expr, sp.MatAdd):
        terms = sorted(map(_array_text, expr.args), key=lambda text: text.startswith("-"))
        return " + ".join(terms).replace("+ -", "- ")
    if isinstance(expr, sp.MatMul):
        weight, factors = expr.as_coeff_matrices()
        first, *others = map(_array_text, factors)
        text = " @ (".join([first, *others[:-1]]) + f" @ {others[-1]}" + ")" * (len(others) - 1)
        return {1: text, -1: f"-{text}"}.get(weight, f"{weight} * ({text})")
    return f"{_array_text(expr.arg)}.mT" if isinstance(expr, sp.Transpose) else _ARRAYS[expr.name]
