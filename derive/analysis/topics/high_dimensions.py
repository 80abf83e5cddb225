"""High dimensions: the shell of a ball, the length of a Gaussian vector, and the size of a classifier."""

import math
from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np
import sympy as sp
from scipy import integrate

from derive.analysis.topics.base import Topic, require_close
from derive.analysis.topics.geometry import ASSUMPTIONS, EPSILON, FEATURES, INTEGERS, LARGE, LEVELS, RADIUS, D, geometry
from derive.analysis.topics.pictures import dimension_figures
from derive.codegen import Argument
from derive.evaluation.digits import precisely
from derive.figures.record import Figure
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Formulas, Numbers
from derive.model.steps import Section, step
from derive.verification.numbers import Check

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
_TRIED = ((1, 0.3, 2, 5), (3, 0.2, 4, 3), (LARGE, 0.1, 3, 2))
"""The settings of D, epsilon, L and d at which the module and the formulas are verified."""
_TOLERANCES = {"norm_mode": 2e-3, "outside_mass": 1e-7, "shell_mass": 1e-12}
"""The absolute errors of the independent computation, where they matter."""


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

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Figure]:
        return dimension_figures(self.module, {name: float(value) for name, value in values.items()})

    def verify(self) -> str:
        self.settles(self.problem.values)
        for setting in _TRIED:
            values = {symbol.name: sp.S(value) for symbol, value in zip(self.parameters, setting, strict=True)}
            r = math.sqrt(setting[0]) + 0.5
            for name, expected in (_by_quadrature(*setting) | {"ball_volume": _by_slicing(setting[0], r)}).items():
                formula = self.formulas[name]
                for found in (
                    self.call(name, values, *[r] * formula.has(RADIUS)),
                    precisely(formula, values | {"r": r}),
                ):
                    require_close(name.replace("_", " "), float(found), expected, 1e-8, _TOLERANCES.get(name, 0))
        return f"Lengths by quadrature and volumes by slicing, at D = 1, 3 and {LARGE}; parameters by counting."

    def check(self, check: Check) -> None:
        for name, expected in _by_quadrature(*(float(check.values[one.name]) for one in self.parameters)).items():
            check.equal(name, expected, _TOLERANCES.get(name, 0))


@cache
def _by_slicing(size: int, radius: float) -> float:
    """The volume of a ball, each of whose slices is a ball with one dimension fewer."""
    slices = integrate.quad(lambda z: (radius**2 - z**2) ** ((size - 1) / 2), -radius, radius, epsrel=1e-11)
    return slices[0] * (_by_slicing(size - 1, 1.0) if size > 1 else 1.0)


def _by_quadrature(size: float, thickness: float, levels: float, features: float) -> dict[str, float]:
    """The results without their formulas. The length's density and distribution are taken at sqrt(D) + 1/2."""
    root = math.sqrt(size)

    def weight(u: float) -> float:
        """The Gaussian's density on the sphere of radius sqrt(D) + u times its area, but for a constant."""
        t = u / root
        return math.exp(
            size * (math.log1p(t) - t if abs(t) > 1e-4 else t * t * (t / 3 - t * t / 4 - 0.5)) - u * u / 2
        ) / (1 + t)

    def moment(power: int, about: float = 0.0, lo: float = -root, hi: float = 12) -> float:
        return integrate.quad(
            lambda u: (u - about) ** power * weight(u), max(lo, -12), min(hi, 12), epsabs=0, epsrel=1e-10
        )[0]

    total = moment(0)
    excess = moment(1, -12) / total - 12
    mass = moment(0, lo=-root * thickness, hi=root * thickness) / total
    return {
        "norm_mean": root + excess,
        "norm_sd": math.sqrt(moment(2, excess) / total),
        "norm_mode": root + max(np.linspace(1e-9 - 1, 1, 2001), key=weight),
        "norm_density": weight(0.5) / total,
        "norm_cdf": moment(0, hi=0.5) / total,
        "shell_mass": mass,
        "outside_mass": 1 - mass,
        # A ball's volume grows as its radius to the power D.
        "shell_fraction": -math.expm1(size * math.log1p(-thickness)),
        "half_thickness": -math.expm1(-math.log(2) / size),
        "unrestricted_parameters": float(sp.Float(levels) ** features),
        "linear_parameters": math.comb(int(features) + 1, 1),
        "quadratic_parameters": math.comb(int(features) + 2, 2),
    }
