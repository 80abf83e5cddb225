"""What a part's `ask` means in a statistics course, where that is narrower than its name."""

import re
from collections.abc import Sequence

from derive.model.problem import ProblemRecord

_TESTS = ("neyman_pearson", "unrandomised", "rule", "ml", "map", "bayes", "minimax")


def as_is_customary(ask: Sequence[str], problem: ProblemRecord, p_value: bool, earlier: Sequence[str]) -> list[str]:
    """`p_value`: whether the part's text speaks of one. `earlier` is what the parts before it asked."""
    statistics = problem.notation.get("preset") == "statistics"
    tested, found = (any(word.startswith(_TESTS) for word in words) for words in (ask, earlier))
    changes = {}
    # A conclusion at a level comes from the p-value, unless it is by a test that has been worked.
    levelled = problem.false_alarm is not None and problem.given.isdisjoint({"priors", "costs", "rule"})
    if levelled and not tested and not problem.readings and (p_value or statistics and not found):
        changes["observed"] = "observed.p_value"
    # Where the test is given, it is that test which has to reach the power.
    if problem.rule is not None and problem.samples is not None and problem.find is None:
        changes |= dict.fromkeys(("samples_needed", "sample_size"), "rule.samples_needed")
    if statistics and problem.hypotheses[0].discrete and not _allows_a_coin(problem):
        changes = {word: _without_a_coin(word) for word in ask} | changes
    return list(dict.fromkeys(changes.get(word, word) for word in ask))


def _allows_a_coin(problem: ProblemRecord) -> bool:
    """A "size" is met exactly, unless it is typed to three figures, as one read from a table is. A "level" is not."""
    level, words = problem.false_alarm, problem.words
    if level is None or not level.is_Rational or re.search(r"randomi|exactly|power (function|curve)", words, re.I):
        return True
    rounded = float(f"{float(level):.2g}") != float(level)
    return not rounded and not re.search(r"\blevel\b", words, re.I)


def _without_a_coin(word: str) -> str:
    test, _, key = word.partition(".")
    if test == "neyman_pearson" and key in ("", "rule", "threshold", "pfa", "size", "pd", "power", "pmiss", "beta"):
        return "unrandomised" if key in ("", "rule") else f"unrandomised.{key}"
    return "unrandomised.samples_needed" if word == "samples_needed" else word
