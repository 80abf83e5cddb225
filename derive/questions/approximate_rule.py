"""A given rule's error rates by the central limit theorem, with the continuity correction and without."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy.special import ndtr

from derive.algebra import Facts, NoClosedForm
from derive.model.distributions import Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, within
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.verification.joint import law_of
from derive.verification.numbers import Check

_CORRECTED, _UNCORRECTED = "approximate", "uncorrected"


class _Approximation(NamedTuple):
    law: Named
    """The true one, of the quantity that the rule looks at."""
    moments: tuple[float, float]
    region: tuple[Any, ...]
    correction: sp.Expr

    @property
    def ends(self) -> list[tuple[sp.Expr, sp.Expr]]:
        return [(lo - self.correction, hi + self.correction) for lo, hi, _ in self.region]

    @property
    def scores(self) -> Any:
        return (np.array(self.ends, float) - self.moments[0]) / np.sqrt(self.moments[1])

    @property
    def chance(self) -> float:
        return float(sum(ndtr(hi) - ndtr(lo) if lo < 0 else ndtr(-lo) - ndtr(-hi) for lo, hi in self.scores))


class ApproximateRule(Question):
    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        return {name: Estimate(one.chance) for name, one in _approximations(analysis, values)}

    def check(self, check: Check, analysis: Any) -> None:
        from scipy.stats import norm

        from derive.verification.divergences import Scalars

        for name, one in _approximations(analysis, check.values):
            alone = Scalars([law_of(one.law, check.trial.scope)] * 2)
            mean, variance = (np.mean(moment(0, lambda x, logs: x)) for moment in (alone.mean, alone.variance))
            lo, hi = np.array(one.ends, float).T
            check.equal(name, np.sum(norm.cdf(hi, mean, variance**0.5) - norm.cdf(lo, mean, variance**0.5)), 1e-7)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary.chances import chances

        found, exact = dict(_approximations(page.analysis, page.values)), within("rule", page.numbers)
        worked = chances(page.problem, page.values, _rule(page.analysis, page.values), exact, True) if found else {}
        steps = []
        for name, one in found.items():
            prefix, rate = name.split(".")
            if rate in worked and {name, prefix} & {*(page.wanted or [_CORRECTED])}:
                chance = replace(worked[rate], region=one.region) if one.law.discrete else worked[rate]
                data = {"rate": rate, "chance": chance, "value": page.numbers[name], "exact": exact[rate]}
                data |= {"moments": [sp.Rational(f"{moment:.6g}") for moment in one.moments], "ends": one.ends}
                data |= {"scores": one.scores.tolist(), "corrected": bool(one.correction), "values": page.values}
                steps.append(step("approximate_rate", **data, gives=(name, f"rule.{rate}")))
        return [Section("approximate", tuple(steps))] * bool(steps)

    def meaning(self, name: str, analysis: Any) -> str:
        return "of the given rule, by the normal approximation" + " with no correction" * name.startswith(_UNCORRECTED)


def _rule(analysis: Any, values: Values) -> sp.Basic:
    """With its free constant at the value that it has been given."""
    rule, constant = analysis.problem.rule, analysis.problem.free_constant(values)
    return rule if constant is None else rule.xreplace({constant: analysis.rule.completed(values)[constant.name]})


def _approximations(analysis: Any, values: Values) -> Iterator[tuple[str, _Approximation]]:
    """By the names of the results. There are none unless the rule's quantity has a law with a name and a variance."""
    from scipy import stats

    from derive.analysis.binary.chances import whole_ends
    from derive.analysis.binary.given import CHANCES, given_rule
    from derive.analysis.binary.rates import with_values_in

    if analysis.problem.rule is None or not analysis.rule.is_settled(values):
        return
    try:
        problem = with_values_in(replace(analysis.problem, rule=_rule(analysis, values)), values)
        given = given_rule(problem, Facts(), piecewise=True)
    except NoClosedForm:
        return
    for rate, (truth, holds) in CHANCES.items() if given.laws else ():
        law, region = given.laws[truth], given.region if holds else given.outside
        if not isinstance(law, Named) or law.family is NORMAL or not all(one.is_number for one in law.arguments):
            continue
        family, keywords = law.family.scipy(*map(float, law.arguments))
        mean, variance = map(float, getattr(stats, family)(**keywords).stats())
        whole = whole_ends(region, law) if law.discrete else tuple(region)
        if whole and 0 < variance < np.inf:
            yield f"{_CORRECTED}.{rate}", _Approximation(law, (mean, variance), whole, sp.S.Half * int(law.discrete))
            yield f"{_UNCORRECTED}.{rate}", _Approximation(law, (mean, variance), tuple(region), sp.S.Zero)


QUESTIONS = [
    ApproximateRule(
        "approximate", prefixes=(_CORRECTED, _UNCORRECTED), key="rule", needs_key=True, large_sample=True, rank=71
    )
]
