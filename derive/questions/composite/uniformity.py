"""Whether the generalised test is uniformly most powerful, by the theorem of Karlin and Rubin."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from derive.model.problem import Values
from derive.model.steps import Section
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns
from derive.verification.numbers import Check

_FINDINGS = {
    "monotone": "uniformly most powerful of its size, since the likelihood ratio is monotone in the statistic",
    "two_sided": "no uniformly most powerful test exists, unless H1 is kept to one side of H0",
    "nuisance": "no claim: the theorem of Karlin and Rubin needs a model with one unknown",
    "": "no claim: the likelihood ratio was not shown to be monotone in one statistic, with H1 on one side",
}


@dataclass(frozen=True)
class UniformityOfGlrt(OfUnknowns):
    always: bool = False

    def check(self, check: Check, analysis: Any) -> None:
        """It has no numbers."""

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.monotone import uniformity_step

        return [Section("ump", (uniformity_step(page.analysis),))]

    def finding(self, analysis: Any, values: Values) -> str:
        from derive.analysis.composite.monotone import uniformity

        return _FINDINGS[uniformity(analysis)]


QUESTIONS = [UniformityOfGlrt("ump", rank=15)]
