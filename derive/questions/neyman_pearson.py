"""The most powerful test of a level, and the best one that does not randomise."""

from collections.abc import Iterable
from typing import Any

from derive.evaluation.digits import precisely
from derive.model.results import under
from derive.model.steps import Section
from derive.questions.base import Page, Question
from derive.questions.thresholds import check_on_the_roc, check_rates, check_threshold, criterion_sections
from derive.verification.numbers import Check


class NeymanPearson(Question):
    def answer(self, test: Any) -> dict[str, Any]:
        if test.problem.false_alarm is None or (table := test.table([[test.problem.false_alarm]])) is None:
            return {}
        level = table[0][0]
        return under("neyman_pearson", test.with_level(level)) | under("unrandomised", test.unrandomised(level))

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test, level = analysis.at(check.values), float(precisely(check.problem.false_alarm, check.values))
        check.equal("neyman_pearson.pfa", level)
        check_rates(check, "neyman_pearson", test)
        check_threshold(check, "neyman_pearson", test)
        check_rates(check, "unrandomised", test)
        plain = test.past(check["neyman_pearson.threshold"]).pd if "neyman_pearson.randomisation" in check else None
        check.between("unrandomised.pfa", 0, level)
        check.between(
            "unrandomised.pd", check["neyman_pearson.pd"] if plain is None else plain, check["neyman_pearson.pd"]
        )
        check_on_the_roc(check, "neyman_pearson", test)

    def steps(self, page: Page) -> Iterable[Section]:
        return criterion_sections(self, page, page.test.most_powerful if "neyman_pearson.pd" in page.numbers else None)


QUESTIONS = [
    NeymanPearson(
        "neyman_pearson",
        synonyms=("np",),
        prefixes=("neyman_pearson", "unrandomised"),
        key="false_alarm",
        always=True,
        rank=30,
    )
]
