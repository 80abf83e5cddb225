"""Is the Neyman-Pearson test uniformly most powerful over H1's own parameters?"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.errors import Unsupported
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed
from derive.model.steps import Section, step
from derive.parsing import to_text
from derive.questions.base import Page, Question
from derive.questions.neyman_pearson import QUESTIONS as LEVELLED
from derive.verification.numbers import Check

if TYPE_CHECKING:
    from derive.analysis.binary.uniformity import Uniformity


_OF_A_FAMILY = re.compile(r"Karlin|monotone|\bMLR\b", re.IGNORECASE)
_ONLY_WRITTEN_OUT = "uniformity is judged only where the vectors are written into the hypotheses"


def verdict_on(analysis: Any, values: Values, search: bool = True) -> "Uniformity":
    from derive.analysis.binary.uniformity import uniformity

    if analysis.problem.in_matrices:
        raise Unsupported(_ONLY_WRITTEN_OUT)
    return uniformity(analysis.derivation, analysis.module, values, search)


class UniformlyMostPowerful(Question):
    def is_shown(self, problem: ProblemRecord) -> bool:
        """It follows at no cost from a Neyman-Pearson test, unless the problem lists what it asks."""
        return (
            "ump" in problem.ask or problem.given.isdisjoint({"ask", "dimension"}) and "neyman_pearson" in problem.ask
        )

    def _verdict(self, analysis: Any, values: Values) -> "Uniformity | None":
        if "dimension" in analysis.problem.given:
            return None
        asked = "ump" in analysis.problem.ask
        found = verdict_on(analysis, values, search=asked)
        return found if asked or found.exists is not None else None

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def check(self, check: Check, analysis: Any) -> None:
        """It has no numbers. Its verdict is read from the statistic and the direction, which have been checked."""

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary import monotone  # Only documents need it.

        if (found := self._verdict(page.analysis, page.values)) is None:
            reason = self.finding(page.analysis, page.values)
            return [Section("withheld", (step("withheld", part=self.name, reason=reason),))] * bool(reason)
        power = None
        if found.exists and len(found.cases) == 1:
            levelled = page.problem.false_alarm is not None
            power = page.closed(LEVELLED[0]).formulas.get("neyman_pearson.pd") if levelled else found.cases[0].roc
        power = None if power is None or power.has(sp.Min, sp.floor) else power
        closed = all(case.pd is not None for case in found.cases)
        one_sided = bool(monotone.ONE_SIDED_NULL.search(page.problem.words))
        steps = [step("uniformity", verdict=found, power=power, closed=closed)]
        alike = monotone.has_the_best_form(page.analysis, page.values, found) if page.wanted else None
        if (one_sided or _OF_A_FAMILY.search(page.problem.words)) and (
            family := monotone.monotone_family(page.problem, found)
        ):
            data = {"verdict": found, "family": family, "one_sided": one_sided, "ruled": alike is not None}
            steps = [step("monotone_family", **data), step("karlin_rubin", **data)]
        return [Section("ump", (*steps, *[step("rule_against_the_best", alike=alike)] * (alike is not None)))]

    def finding(self, analysis: Any, values: Values) -> str:
        if (found := self._verdict(analysis, values)) is None:
            return _ONLY_WRITTEN_OUT if "dimension" in analysis.problem.given else ""
        over = " and ".join(symbol.name for symbol in found.parameters)
        if found.reason == "monotone":
            known = f", if {' and '.join(symbol.name for symbol in found.known)} is known" * bool(found.known)
            return (
                f"the test is uniformly most powerful over {over}{known}: L is monotone, always the same way, in a "
                "statistic that does not depend on it, so H0 alone sets the region"
            )
        if found.reason == "opposite":
            sides = (
                f"{'large' if case.direction > 0 else 'small'} values if {to_text(sp.And(*case.when))}"
                for case in found.cases
            )
            return f"no uniformly most powerful test exists: the best test decides H1 for {' but for '.join(sides)}"
        if found.reason == "example":
            settings = (
                ", ".join(f"{symbol} = {to_text(values[symbol.name])}" for symbol in found.parameters)
                for values, *_ in found.example["rows"]
            )
            return (
                f"no uniformly most powerful test exists: at the level {to_text(found.example['level'])}, the best "
                f"tests for {' and for '.join(settings)} must decide differently on some data"
            )
        if found.reason == "simple":
            return "H1 has no parameter of its own. Name one, with its range in `assume`, to ask about uniformity"
        return f"whether a uniformly most powerful test over {over} exists could not be proved either way"


QUESTIONS = [UniformlyMostPowerful("ump", rank=50)]
