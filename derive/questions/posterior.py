"""The posterior law of a tested parameter whose prior is conjugate."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from derive.algebra import NoClosedForm, bounded
from derive.model.distributions import Compound, Named
from derive.model.families import BETA, GAMMA
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Numbers, within
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.verification.numbers import Check


class Posterior(Question):
    def is_default(self, problem: ProblemRecord) -> bool:
        if "observed" not in problem.given or not problem.draws:
            return False
        from derive.analysis.binary.priors import whole_model

        return whole_model(problem) is not None

    def law(self, analysis: Any, values: Values) -> Named | None:
        from derive.analysis.binary.priors import conjugate, data_of

        with suppress(NoClosedForm), bounded():
            if self.is_default(analysis.problem):
                found = conjugate(analysis.problem, values, data_of(analysis, values))
                return found.posterior if found else None
        return None

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if (law := self.law(analysis, values)) is None:
            return {}
        a, b = map(float, law.arguments)
        if law.family is BETA:
            a, b = a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))
        mean, variance = (a / b, a / b**2) if law.family is GAMMA else (a, b)
        return {"posterior.mean": Estimate(mean), "posterior.sd": Estimate(variance**0.5)}

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def check(self, check: Check, analysis: Any) -> None:
        """Two mean squares, about the mean and about a point beside it, settle both moments."""
        from derive.analysis.binary.priors import data_of, whole_model
        from derive.verification.random import Hierarchy

        if check.numbers and (model := whole_model(check.problem)):
            raw, x = Hierarchy(check.problem, model, check.trial.scope), data_of(analysis, check.values)
            mean, sd = check["posterior.mean"], check["posterior.sd"]
            step = abs(sd) or 1.0
            about_mean, beside = (raw.mean_square(x, centre) for centre in (mean, mean + step))
            offset = (about_mean + step**2 - beside) / (2 * step)
            check.equal("posterior.mean", mean + offset, 1e-6 * step)
            check.equal("posterior.sd", np.sqrt(about_mean - offset**2))

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary.priors import whole_model

        numbers, model = within("posterior", page.numbers), whole_model(page.problem)
        if not numbers or model is None:
            return []
        point = not all(isinstance(law, Compound) for law in page.problem.hypotheses)
        data = {"law": self.law(page.analysis, page.values), "symbol": model.draws[0].symbol, "point": point}
        return [Section("posterior_law", (step("posterior_law", numbers=numbers, **data),))]

    def meaning(self, name: str, analysis: Any) -> str:
        return "of the tested parameter, given the data and its whole prior"


QUESTIONS = [Posterior("posterior_law", prefixes=("posterior",), key="observed", needs_key=True, rank=79)]
