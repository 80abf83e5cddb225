"""The area under the ROC. The curve itself is derived with the test, in each of its cases."""

from collections.abc import Iterable
from typing import Any

from derive.model.problem import ProblemRecord
from derive.model.results import Closed, known
from derive.model.steps import Section
from derive.questions.base import Page, Question
from derive.verification.curve import Curve
from derive.verification.numbers import Check


class Roc(Question):
    def is_default(self, problem: ProblemRecord) -> bool:
        return True

    def answer(self, test: Any) -> dict[str, Any]:
        return known({"auc": test.area()})

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def check(self, check: Check, analysis: Any) -> None:
        check.equal("auc", analysis.at(check.values).call("auc"))
        if check.values is not check.problem.values:  # The module has been checked at those.
            check.between("auc", *Curve(check.reference).area(), 1e-6)

    def steps(self, page: Page) -> Iterable[Section]:
        return ()


QUESTIONS = [Roc("roc", synonyms=("auc",), prefixes=("auc", "roc"), always=True, rank=40)]
