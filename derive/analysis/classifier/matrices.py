"""Gaussian classes in any dimension, whose means and covariances are the symbols of a course."""

from collections.abc import Iterator, Sequence
from typing import Any

from derive.algebra import NoClosedForm
from derive.analysis.classifier.working import REVERSED, Shown
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, step

_TITLES = {
    "discriminant": "class_discriminants",
    "weights": "class_discriminants",
    "posteriors": "class_posteriors",
    "map.rule": "class_map",
    "map.error": "map_errors",
}


def _spread(problem: ProblemRecord) -> str:
    """Whether the covariances are "round", "common" or each class's "own"."""
    laws: Any = problem.hypotheses
    places, covariances = range(1, len(laws) + 1), [str(law.covariance) for law in laws]
    named = {
        "round": ["sigma**2*I" for _ in places],
        "common": ["Sigma" for _ in places],
        "own": [f"Sigma_{place}" for place in places],
    }
    found = [kind for kind, names in named.items() if names == covariances]
    if not found or [str(law.mean) for law in laws] != [f"mu_{place}" for place in places]:
        raise NoClosedForm("the working for these means and covariances")
    return found[0]


class InMatrices:
    def __init__(self, problem: ProblemRecord, seen: Shown, letter: str) -> None:
        self.problem, self.seen, self.letter = problem, seen, letter
        self.data = {
            "spread": _spread(problem),
            "weighted": len({*problem.priors}) > 1,
            "lead": int(REVERSED not in seen),
        }

    def sections(self, words: Sequence[str]) -> Iterator[Section]:
        for word in words:
            linear = len(self.problem.hypotheses) == 2 and self.data["spread"] != "own"
            if word not in _TITLES or word != "discriminant" and not linear:
                raise NoClosedForm(f"the working of {word}")
            yield Section(_TITLES[word], tuple(self._steps(word)), question="classifier")

    def _once(self, rule: str, asked: bool) -> Iterator[Step]:
        """Working with the priors in it serves for equal ones too."""
        if not {(rule, True), (rule, self.data["weighted"])} & self.seen.keys() or asked:
            self.seen.setdefault((rule, self.data["weighted"]), self.letter)
            yield step(rule, asked=asked, **self.data)

    def _steps(self, word: str) -> Iterator[Step]:
        yield from self._once("matrix_scores", asked=word == "discriminant")
        if word != "discriminant":
            yield from self._once("matrix_weights", asked=word == "weights")
        rule = {"posteriors": "matrix_posterior", "map.rule": "matrix_boundary", "map.error": "matrix_error"}.get(word)
        yield from [step(rule, **self.data)] if rule else ()
