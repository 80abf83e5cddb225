"""The two-sided test that gives each tail half the level, as tables do where the law is not symmetric."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns, raw_check
from derive.verification.numbers import Check


class EqualTails(OfUnknowns):
    def is_shown(self, problem: ProblemRecord) -> bool:
        return self.name in problem.ask or "ask" not in problem.given

    def answer(self, test: Any) -> Numbers:
        if not test.analysis.has_unequal_tails:
            return {}
        found = test.on_data(lambda data: {"p_value": test.call("equal_tails_p_value", *data)})
        if test.level is not None:
            found |= dict(zip(("lo", "hi"), test.call("equal_tails_values", test.level), strict=True))
            found |= {"pd": test.call("equal_tails_roc", test.level)} if test.has_power else {}
        return under(self.name, {name: Estimate(float(value)) for name, value in found.items()})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test, right = analysis.at(check.values), self.answer(analysis.at(check.values))
        for name, number in right.items():
            check.equal(name, number.value)
        raw = raw_check(check, analysis)
        ends = np.array([check[f"equal_tails.{end}"] for end in ("lo", "hi")] if test.level is not None else [])
        for point in raw.points(0, 1, edge=True):
            if test.data:
                seen = np.full(2, test.call("usual_statistic", *test.data[0]))
                low, high = raw.tails(0, point, seen)
                check.between("equal_tails.p_value", min(2 * low.min(), 1), 2 * high.min())
            if len(ends):
                low, high = raw.tails(0, point, ends)
                check.trial.expect(
                    "half the level", test.level / 2, low, high if not analysis.reduction.pivot.lattice else 1
                )
        if "equal_tails.pd" in check:
            check.between("equal_tails.pd", *(bound.sum() for bound in raw.tails(1, raw.centre, ends)))

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.carrying_out import in_the_tails, power_working, statistic_steps

        if not page.analysis.has_unequal_tails:
            return [Section(self.name, (step("tails_are_equal"),))] * (self.name in page.problem.ask)
        numbers = within(self.name, page.numbers)
        data = {
            "numbers": numbers,
            "whole": page.analysis.reduction.pivot.lattice,
            "level": page.test and page.test.level,
        }
        before = statistic_steps(page) if page.wanted and "p_value" in numbers else []
        data |= in_the_tails(page) if numbers else {}
        if {"lo", "hi", "pd"} <= numbers.keys():
            data["power"] = power_working(page, numbers, [(numbers["lo"], False), (numbers["hi"], True)])
        return [Section(self.name, (*before, step("equal_tails_test", **data)))] * bool(
            numbers or self.name in page.problem.ask
        )

    def finding(self, analysis: Any, values: Values) -> str:
        asked = self.name in analysis.problem.ask and not analysis.has_unequal_tails
        return "the test is not a two-sided one on a statistic with unequal tails" * asked

    def meaning(self, name: str, analysis: Any) -> str:
        return (
            "a critical value of the usual statistic" if name.endswith(("lo", "hi")) else "half the level in each tail"
        )


QUESTIONS = [EqualTails("equal_tails", rank=25)]
