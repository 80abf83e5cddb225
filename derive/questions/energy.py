"""The energy-to-noise ratio at which a known signal in white Gaussian noise is detected as often as wanted."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import ndtri

from derive.algebra import Facts
from derive.derivation.laws import total
from derive.evaluation.digits import precisely
from derive.model.distributions import Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.questions.power import POWER
from derive.verification.numbers import Check


def energy_to_noise(problem: ProblemRecord) -> sp.Expr | None:
    """None unless H0 is white Gaussian noise, and H1 adds a known signal to it."""
    laws = [law.arguments for law in problem.hypotheses if isinstance(law, Named) and law.family is NORMAL]
    if len(laws) != 2 or problem.draws or laws[0][0] != 0:
        return None
    (_, noise), (signal, variance) = laws
    if variance != noise or noise.has(problem.own.index):
        return None
    facts = Facts(problem.assumptions, problem.integers)
    energy = signal**2 if problem.samples is None else total(signal**2, problem.own.index, problem.samples, facts)
    return energy / noise


class EnergyNeeded(Question):
    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if analysis.problem.find is None or (ratio := energy_to_noise(analysis.problem)) is None:
            return {}
        for target, needed in POWER.found(analysis, values):
            # A whole number overshoots the target, so the ratio there is not the least.
            if needed.value is not None and not target.whole:
                value = float(precisely(ratio, target.values_at(values, needed.value)))
                if value > 1e-12:  # Guessing needs no signal, and zero has no level in dB.
                    return {self.name: Estimate(value), f"{self.name}_db": Estimate(float(10 * np.log10(value)))}
        return {}

    def check(self, check: Check, analysis: Any) -> None:
        """The matched filter's deflection is the gap between the normal quantiles of its two rates."""
        if check.numbers:
            level, power = (float(precisely(p, check.values)) for p in (check.problem.false_alarm, check.problem.power))
            gap = ndtri(power) - ndtri(level)
            check.equal(self.name, gap**2, 1e-8 * gap**2)
            check.equal(f"{self.name}_db", 20 * np.log10(gap), 1e-7)

    def steps(self, page: Page) -> Iterable[Section]:
        if self.name not in page.numbers:
            return ()
        numbers = {"value": page.numbers[self.name], "level": page.numbers[f"{self.name}_db"]}
        return [Section(self.name, (step(self.name, ratio=energy_to_noise(page.problem), **numbers),))]


QUESTIONS = [
    EnergyNeeded(
        "enr_needed", prefixes=("enr_needed", "enr_needed_db"), key="power", needs_key=True, always=True, rank=62
    )
]
