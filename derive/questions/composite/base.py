"""What the questions about unknown parameters share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from derive.model.results import Closed
from derive.questions.base import Question
from derive.verification.numbers import Check

if TYPE_CHECKING:
    from derive.verification.composite import CompositeCheck


@dataclass(frozen=True)
class OfUnknowns(Question):
    """A question whose `answer` is in floats alone."""

    kinds: tuple[str, ...] = ("composite",)
    always: bool = True

    def formulas(self, analysis: Any) -> Closed:
        return Closed()


def raw_check(check: Check, analysis: Any) -> "CompositeCheck":
    from derive.verification.composite import CompositeCheck

    return CompositeCheck(check.trial, analysis.module)
