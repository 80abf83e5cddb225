"""Two Gaussian laws with one covariance: how far apart they are, and how far a signal of that energy could be."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from derive.derivation.several import as_gaussian, normal_pair
from derive.model.costs import as_numbers
from derive.model.distributions import GaussianVector
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Numbers, within
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.verification.joint import law_of
from derive.verification.numbers import Check

_ROUNDING = 1e-13


def _step_and_covariance(analysis: Any, values: Values) -> tuple[Any, Any] | None:
    laws = analysis.problem.hypotheses
    alike = all(isinstance(law, GaussianVector) for law in laws) and laws[0].covariance == laws[1].covariance
    if not alike or analysis.problem.index is not None or analysis.at(values) is None:
        return None
    first, second = as_numbers([law.mean for law in laws], values)
    return second - first, as_numbers(laws[0].covariance, values)


def _on_a_line(problem: ProblemRecord) -> dict[str, Any]:
    return {} if problem.samples is not None or problem.draws else normal_pair(problem.hypotheses)


def _raw_laws(check: Check) -> list[Any]:
    return [law_of(law, check.trial.scope) for law in check.problem.hypotheses]


def _entries(name: str, vector: Any) -> Numbers:
    vector = np.where(abs(vector) > _ROUNDING * abs(vector).max(), vector, 0.0)
    return {f"{name}.{place}": Estimate(float(entry)) for place, entry in enumerate(vector)}


class Distance(Question):
    """The Mahalanobis distance of one sample, and the weights of the linear discriminant."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def is_shown(self, problem: ProblemRecord) -> bool:
        return "dimension" in problem.given or self.name in problem.ask

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if (pair := _on_a_line(analysis.problem)) and analysis.at(values) is not None:
            first, second, variance = as_numbers([[*pair["means"], pair["variance"]]], values)[0]
            return {"distance": Estimate(float(abs(second - first) / np.sqrt(variance)))}
        if (found := _step_and_covariance(analysis, values)) is None:
            return {}
        weights = np.linalg.solve(found[1], found[0])
        return {"distance": Estimate(float(np.sqrt(weights @ found[0]))), **_entries("weights", weights)}

    def check(self, check: Check, analysis: Any) -> None:
        """The weights are the slopes of the raw log ratio, whose value at H1's mean is half the squared distance."""
        if not check.numbers:
            return
        null, alternative = _raw_laws(check)
        if pair := _on_a_line(check.problem):
            x = as_numbers([pair["means"]], check.values)[0, 1:]
            check.equal("distance", np.sqrt(2 * (alternative.log_density(x) - null.log_density(x))[0]), 1e-7)
            return
        spreads = np.sqrt(null.covariance.diagonal())
        x = alternative.mean + np.vstack([0 * spreads, np.diag(spreads)])
        ratios = alternative.log_density(x) - null.log_density(x)
        check.equal("distance", np.sqrt(2 * ratios[0]))
        for place, spread in enumerate(spreads):
            check.equal(
                f"weights.{place}",
                (ratios[place + 1] - ratios[0]) / spread,
                (1e-12 + null.blur) * (1 + ratios[0]) / spread,
            )

    def steps(self, page: Page) -> Iterable[Section]:
        if "dimension" in page.problem.given:
            return ()
        if pair := _on_a_line(page.problem):
            return [Section("distance", (step("discriminability", **pair, number=page.numbers.get("distance")),))]
        return [
            Section(
                "distance",
                (step("distance", numbers=page.numbers, weights=[*within("weights", page.numbers).values()]),),
            )
        ]

    def meaning(self, name: str, analysis: Any) -> str:
        return "Mahalanobis's, for one sample" if name == "distance" else ""


class Distances(Question):
    """The Mahalanobis distance from the observation to the mean of each Gaussian class."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        problem = analysis.problem
        laws = [vector for law in problem.hypotheses if (vector := as_gaussian(law))]
        if len(laws) < len(problem.hypotheses) or problem.samples is not None or problem.observed is None:
            return {}
        if analysis.at(values) is None:
            return {}
        gaps = as_numbers([problem.observed], values) - as_numbers([law.mean for law in laws], values)
        solved = (np.linalg.solve(as_numbers(law.covariance, values), gap) for law, gap in zip(laws, gaps, strict=True))
        return {f"observed.distance.{j}": Estimate(float(np.sqrt(gaps[j] @ one))) for j, one in enumerate(solved)}

    def check(self, check: Check, analysis: Any) -> None:
        """The log density falls by half the squared distance from the mean."""
        for j, law in enumerate(check.trial.laws if check.numbers else ()):
            mean = as_numbers([as_gaussian(check.problem.hypotheses[j]).mean], check.values)  # type: ignore[union-attr]
            peak, here = law.log_density(np.vstack([mean, as_numbers([check.problem.observed], check.values)]))
            check.equal(f"observed.distance.{j}", np.sqrt(max(2 * (peak - here), 0)), 1e-7)

    def steps(self, page: Page) -> Iterable[Section]:
        return ()


class BestSignal(Question):
    """The difference of the means that has the same energy and the greatest distance."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if (found := _step_and_covariance(analysis, values)) is None:
            return {}
        (variances, axes), length = np.linalg.eigh(found[1]), np.linalg.norm(found[0])
        best = length * axes[:, 0] * np.sign(axes[np.flatnonzero(abs(axes[:, 0]) > 1e-9)[0], 0])
        numbers = {"energy": length**2, "eigenvalue": variances[0], "distance": length / np.sqrt(variances[0])}
        return {f"best_signal.{name}": Estimate(float(value)) for name, value in numbers.items()} | _entries(
            "best_signal", best
        )

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        null, alternative = _raw_laws(check)
        names = [f"best_signal.{place}" for place in range(len(null.mean))]
        signal, energy = np.array([check[name] for name in names]), np.sum((alternative.mean - null.mean) ** 2)
        least = 1 / np.linalg.norm(np.linalg.inv(null.covariance), 2)
        check.equal("best_signal.energy", energy)
        check.equal("best_signal.eigenvalue", least)
        check.equal("best_signal.distance", np.sqrt(energy / least))
        reached = 2 * (null.log_density(null.mean) - null.log_density(null.mean + signal))
        is_best = np.allclose([signal @ signal, reached], [energy, energy / least], rtol=1e-7, atol=0)
        for name in names:
            check.require(
                name, is_best and next(filter(None, signal), 0) >= 0, "have that energy and reach that distance"
            )

    def finding(self, analysis: Any, values: Values) -> str:
        applies = analysis.at(values) is None or _step_and_covariance(analysis, values)
        return "" if applies else "it needs two Gaussian vectors with one covariance"

    def steps(self, page: Page) -> Iterable[Section]:
        found = within("best_signal", page.numbers)
        signal = [entry for name, entry in found.items() if name.isdecimal()]
        applies = not self.finding(page.analysis, page.values)
        data = {"numbers": found, "signal": signal, "applies": applies, "characteristic": None}
        if len(signal) == 2:
            covariance = put_values(sp.ImmutableMatrix(page.analysis.problem.hypotheses[0].covariance), page.values)
            data["characteristic"] = None if covariance.is_diagonal() else (covariance.trace(), covariance.det())
            # A rounded 1 is printed as approximate, since a probability may only be close to it.
            if np.isclose(found["eigenvalue"].value, 1, rtol=_ROUNDING, atol=0) and (covariance - sp.eye(2)).det() == 0:
                found["eigenvalue"] = replace(found["eigenvalue"], exact=sp.S.One)
        return [Section("best_signal", (step("best_signal", **data),))]


QUESTIONS = [
    Distance("distance", synonyms=("mahalanobis",), prefixes=("distance", "weights"), rank=5),
    Distances("distances", ("binary", "multiclass"), prefixes=("observed.distance",), key="observed", needs_key=True),
    BestSignal("best_signal", rank=72),
]
