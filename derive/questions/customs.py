"""What a part's `ask` means in a statistics course, where that is narrower than its name."""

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
    return list(dict.fromkeys(changes.get(word, word) for word in ask))
