"""A topic of the lecture is one question. Its numbers, their check and its steps are the topic's own."""

from collections.abc import Iterable
from typing import Any

from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Numbers
from derive.model.steps import Section
from derive.questions.base import Page, Question
from derive.verification.numbers import Check


class WholeTopic(Question):
    def is_shown(self, problem: ProblemRecord) -> bool:
        return True

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        return {} if analysis.at(values) is None else analysis.results(values)

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def check(self, check: Check, analysis: Any) -> None:
        analysis.check(check)

    def steps(self, page: Page) -> Iterable[Section]:
        return page.analysis.working(None if page.test is None else page.values)


QUESTIONS = [WholeTopic("topic", ("topic",), always=True)]
