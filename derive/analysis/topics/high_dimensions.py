"""High dimensions: the shell of a ball, the length of a Gaussian vector, and the size of a classifier."""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from derive.analysis.topics.base import Topic, require_close
from derive.analysis.topics.geometry import ASSUMPTIONS, EPSILON, FEATURES, INTEGERS, LARGE, LEVELS, RADIUS, D, geometry
from derive.codegen import Argument
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Formulas, Numbers
from derive.model.steps import Section, step

if TYPE_CHECKING:
    from derive.figures.record import Figure

_SUMMARIES = {
    "ball_volume": "The volume of a ball of radius r.",
    "shell_fraction": "The share of a ball's volume that lies within epsilon times the radius of its surface.",
    "half_thickness": "The epsilon at which the shell holds half of the volume.",
    "norm_density": "The density of the length of a standard Gaussian vector.",
    "norm_cdf": "The probability that this length is at most r.",
    "norm_mode": "The likeliest length.",
    "norm_mean": "The mean length.",
    "norm_sd": "The standard deviation of the length.",
    "shell_mass": "The probability that the length is within a share epsilon of sqrt(D).",
    "outside_mass": "1 - shell_mass, with the digits of small values kept.",
    "unrestricted_parameters": "The parameters of a classifier that is free in every cell; inf past about 1e308.",
    "linear_parameters": "The weights of a linear classifier.",
    "quadratic_parameters": "The weights of a quadratic classifier.",
}
_CHECKED_UP_TO = 10**6


class HighDimensions(Topic):
    def __init__(self, problem: ProblemRecord) -> None:
        super().__init__(problem, (D, EPSILON, LEVELS, FEATURES), ASSUMPTIONS, INTEGERS, keys=())
        self.derived = geometry()
        self.method |= dict.fromkeys(self.derived.formulas, "closed form")

    @cached_property
    def formulas(self) -> Formulas:
        return self.derived.formulas

    def python(self) -> str:
        writer = self.writer("Balls, Gaussian vectors and classifiers in many dimensions.", self.parameters)
        for name, formula in self.derived.formulas.items():
            summary, taken = _SUMMARIES[name], [symbol for symbol in self.parameters if formula.has(symbol)]
            if name in self.derived.for_large:
                formula = sp.Piecewise((formula, D < LARGE), (self.derived.for_large[name], True))
                summary += " Stirling's series takes over where the closed form would lose digits."
            radius = [Argument(RADIUS, "r", valid=RADIUS >= 0)] if formula.has(RADIUS) else []
            writer.formula(name, formula, *radius, summary=summary, parameters=taken)
        return writer.source()

    def results(self, values: Values) -> dict[str, Estimate]:
        found = {}
        for name, formula in self.derived.formulas.items():
            if not formula.has(RADIUS):
                value = float(self.call(name, values))
                is_count = not formula.has(D) and value < 1e15
                found[name] = Estimate(value, exact=put_values(formula, values) if is_count else None)
        return found

    def working(self, values: Values | None) -> list[Section]:
        if values is None:
            return list(self.derived.sections)
        numbers = self.results(values)
        power = sp.Pow(values["L"], values["d"], evaluate=False)
        after = {
            "shell": ("shell_numbers", ("shell",)),
            "concentration": ("norm_numbers", ("norm",)),
            "parameter_counts": ("count_numbers", ("parameters",)),
        }
        sections = []
        for section in self.derived.sections:
            steps = section.steps
            if section.name in after:
                rule, names = after[section.name]
                steps += (step(rule, values=values, results=numbers, power=power), step("figure", names=names))
            sections.append(Section(section.name, steps))
        return sections

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, "Figure"]:
        from derive.analysis.topics.pictures import dimension_figures

        return dimension_figures(self.module, {name: float(value) for name, value in values.items()})

    def verify_at(self, values: Values | None) -> str:
        sizes = [(1, 0.3), (3, 0.2), (LARGE, 0.1)]
        if values:
            sizes.append((min(int(values["D"]), _CHECKED_UP_TO), float(values["epsilon"])))
        for size, thickness in sizes:
            self._check_norm(size, thickness)
        self._check_ball()
        self._check_counts()
        listed = ", ".join(str(size) for size in sorted({size for size, _ in sizes}))
        return f"Lengths by quadrature at D = {listed}; volumes by slicing; parameter counts by enumeration."

    def _check_norm(self, size: int, thickness: float) -> None:
        from scipy import integrate

        root, module = math.sqrt(size), self.module

        def weight(r: float) -> float:
            """The Gaussian's density on a sphere times the sphere's area, but for a constant."""
            return math.exp((size - 1) * math.log(r / root) - (r - root) * (r + root) / 2)

        def moment(power: int, about: float = 0.0, lo: float = 0.0, hi: float = math.inf) -> float:
            lo, hi = max(lo, root - 12), min(hi, root + 12)
            return integrate.quad(lambda r: (r - about) ** power * weight(r), lo, hi, epsabs=0, epsrel=1e-10)[0]

        total = moment(0)
        mean, mass = moment(1) / total, moment(0, lo=root * (1 - thickness), hi=root * (1 + thickness)) / total
        require_close("mean length", module.norm_mean(D=size), mean, 1e-8)
        require_close("spread of the length", module.norm_sd(D=size), math.sqrt(moment(2, mean) / total), 1e-8)
        require_close("density", module.norm_density(root + 0.5, D=size), weight(root + 0.5) / total, 1e-8)
        require_close("law of the length", module.norm_cdf(root, D=size), moment(0, hi=root) / total, 1e-8)
        require_close("mass of the shell", module.shell_mass(D=size, epsilon=thickness), mass, 1e-7, 1e-12)
        require_close("mass outside the shell", module.outside_mass(D=size, epsilon=thickness), 1 - mass, 0, 1e-7)
        grid = np.linspace(max(root - 2, 1e-9), root + 1, 3001)
        require_close("likeliest length", module.norm_mode(D=size), max(grid, key=weight), 0, 2e-3)

    def _check_ball(self) -> None:
        from scipy import integrate

        def volume(size: int, radius: float) -> float:
            """Each slice of a ball is a ball with one dimension fewer."""
            slices = integrate.quad(lambda z: (radius**2 - z**2) ** ((size - 1) / 2), -radius, radius, epsrel=1e-11)
            return slices[0] * (volume(size - 1, 1.0) if size > 1 else 1.0)

        module = self.module
        for size in (2, 5):
            whole, half = volume(size, 2.0), volume(size, 2 * (1 - module.half_thickness(D=size)))
            fraction = module.shell_fraction(D=size, epsilon=0.25)
            require_close("volume of a ball", module.ball_volume(2.0, D=size), whole, 1e-8)
            require_close("share of the shell", fraction, 1 - volume(size, 1.5) / whole, 1e-8)
            require_close("share of the half-volume shell", half / whole, 0.5, 1e-8)

    def _check_counts(self) -> None:
        module = self.module
        for levels, features in ((2, 5), (4, 3)):
            cells = len(list(product(range(levels), repeat=features)))
            require_close("number of cells", module.unrestricted_parameters(L=levels, d=features), cells, 1e-12)
            for degree, count in ((1, module.linear_parameters), (2, module.quadratic_parameters)):
                monomials = len(list(combinations_with_replacement(range(features + 1), degree)))
                require_close("number of weights", count(d=features), monomials, 1e-12)
