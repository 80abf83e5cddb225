"""Results that H0 alone settles, such as a test's threshold and size, where H1's parameters have no values."""

from collections.abc import Sequence
from typing import Any

from derive.evaluation.settings import drawn_values, meets
from derive.model.problem import Values, names_in
from derive.model.results import Estimate

_OF_RULE = ("rule.pfa", "rule.constant", "rule.power_function", "observed.rule")
_TWO_SIDED = "observed.p_value_two_sided"
_OF_TEST = (
    _TWO_SIDED,
    *(f"neyman_pearson.{key}" for key in ("rule", "threshold", "randomisation", "pfa", "power_function")),
    *(
        "unrandomised.threshold",
        "unrandomised.pfa",
        "observed.neyman_pearson",
        "observed.p_value",
        "observed.statistic",
        "clt.p_value",
    ),
)


def is_of_h0(name: str, wanted: Sequence[str]) -> bool:
    """Whether a result holds for any alternative, given that those which are wanted do."""
    one_sided = bool({*wanted} & {*_OF_TEST} - {_TWO_SIDED})
    return (
        name in _OF_RULE and name in wanted or name == _TWO_SIDED and name in wanted or name in _OF_TEST and one_sided
    )


def alternatives(analysis: Any, values: Values, ties: bool = False) -> list[Values]:
    """Where the test on the statistic needs none of the values that are missing: some for them, in each case.

    With `ties`, the ratio may be constant on a range, so long as the statistic breaks the tie.
    """
    problem, missing = analysis.problem, set(analysis.problem.missing(values))
    if not missing or not hasattr(analysis, "derivation") or analysis.adopted or str(problem.samples) in missing:
        return []
    cases = [case for case in analysis.cases if not case.is_blind and meets(problem, case.when, values)]
    for case in cases:
        tied = case.flats and not (ties and case.breaks_ties)
        if case.pfa is None or case.statistic is None or tied or names_in(case.pfa, case.statistic) & missing:
            return []
    drawn = [next(drawn_values(problem, case.when, symbols=problem.parameters, held=values), None) for case in cases]
    return [one for one in drawn if one is not None] if None not in drawn else []


def with_any_alternative(answers: Any, values: Values, wanted: Sequence[str]) -> Values:
    """The values, with some for H1's parameters if they lack them and nothing that is wanted depends on them."""
    analysis = answers.analysis
    problem, asked = analysis.problem, {*wanted} - {"observed", "ump", "statistic", "llr"}
    if not asked or not hasattr(analysis, "derivation") or not (missing := {*problem.missing(values)}):
        return values
    if problem.false_alarm is not None and not names_in(problem.false_alarm) <= values.keys():
        return values
    ruled = asked & {*_OF_RULE}
    if ruled and (problem.rule is None or names_in(problem.rule, *problem.hypotheses[0].expressions()) & missing):
        return values
    if asked == ruled and str(problem.samples) not in missing:
        return next(drawn_values(problem, analysis.adopted, symbols=problem.parameters, held=values), values)
    found = alternatives(analysis, values, ties=True) if asked - ruled <= {*_OF_TEST} else []
    if asked - ruled == {_TWO_SIDED} and found:
        # Twice the smaller tail is worked from the side on which the data lie.
        return min(found, key=lambda one: answers.numbers(one).get("observed.p_value", Estimate(1.0)).value)
    return found[0] if len(found) == 1 else values
