"""How a test on data ends in each part: with its decision, its p-value or both, and beside the parts before it."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from derive.model.results import Estimate
from derive.model.steps import Step, step

VERDICTS = ("glrt_verdict", "large_sample_verdict", "z_verdict", "equal_tails_test")
_P_VALUE = re.compile(r"p\W*value|attained|observed significance", re.IGNORECASE)
_LINK = re.compile(r"agree|consistent|compar|relat|\btest|H_0|conclu|plausible|support", re.IGNORECASE)


class Verdict(NamedTuple):
    letter: str
    test: str
    level: float | None
    rejects: bool
    data: Any
    """What tells the same data and hypotheses from others."""
    statistic: Estimate | None
    """That of a test against chi-square."""
    squared: bool
    two_sided: bool


@dataclass
class Verdicts:
    """Those that the reader has seen."""

    seen: list[Verdict] = field(default_factory=list)

    def ending(self, one: Step, letter: str, words: str, named: bool, by_tail: bool, data: Any) -> Step:
        """`named`: the part asks for the p-value by its name. `by_tail`: and for no critical value."""
        numbers, level = one.data["numbers"], one.data["level"]
        if "p_value" not in numbers:
            return one
        test, rejects = one.data.get("name", one.rule), level is not None and numbers["p_value"].value <= level
        before = [old for old in self.seen if old.data == data and old.level == level]
        same = next((old.letter for old in before if old.test == test and old.letter != letter), "")
        reduction = one.data.get("reduction")
        comparable = level is not None and (
            one.rule != "glrt_verdict" or reduction and (reduction.side or one.data.get("cuts"))
        )
        flags = {"tail": named or bool(_P_VALUE.search(words)) or not comparable, "by_tail": by_tail}
        statistic = None if one.data.get("side") else numbers.get("statistic")
        others = [old for old in before if old.test != test and old.statistic and statistic and not same]
        two_sided = not one.data.get("side") and not (reduction and reduction.side and not reduction.folded)
        self.seen.append(Verdict(letter, test, level, rejects, data, statistic, one.rule == "z_verdict", two_sided))
        earlier = [
            old._replace(letter=old.letter * (old.letter != letter))
            for old in {old.test: old for old in others}.values()
        ]
        return step(one.rule, **one.data, **flags, agrees=same * by_tail, earlier=earlier)

    def interval(self, one: Step, words: str, level: float | None, data: Any) -> Step:
        """It speaks of the test that it agrees with, or of any if the part does."""
        agreeing = (
            old.letter
            for old in self.seen
            if (old.data, old.level, old.two_sided) == (data, level, True) and old.rejects != one.data.get("inside")
        )
        return step(one.rule, **one.data, tested=next(agreeing, "" if _LINK.search(words) else None))
