"""What the criteria for two hypotheses share: the check of a test on a threshold, and the shape of one."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.evaluation.digits import precisely
from derive.model.aggregates import Extreme
from derive.model.problem import ProblemRecord
from derive.model.results import Closed
from derive.model.steps import Section
from derive.model.symbols import parameter
from derive.questions.base import Page, Question
from derive.verification.curve import Curve
from derive.verification.numbers import Check

if TYPE_CHECKING:
    from derive.analysis.binary.balancing import Balanced
    from derive.analysis.binary.numeric import FloatTest

_MANY_SAMPLES = 1000


def prior_symbol(problem: ProblemRecord) -> sp.Symbol:
    """What the prior of H1 is called where it varies."""
    plain = problem.priors[1].is_Symbol and problem.priors[1] not in problem.parameters
    spare = (name for name in ("p_1", "pi_1", "q_1", "p_H1") if name not in problem.taken_names)
    return problem.priors[1] if plain else parameter(next(spare))


def with_cost_provisos(found: Closed, analysis: Any) -> Closed:
    """Formulas that depend on the costs, with the signs that they need and the actions that those leave."""
    tests = [test.costed for test in analysis.closed_tests]
    provisos, envelopes = (sign for test in tests for sign in test.provisos), {test.envelope for test in tests}
    return replace(
        found, provisos=tuple(dict.fromkeys(provisos)), working=envelopes.pop() if len(envelopes) == 1 else None
    )


def check_rates(check: Check, name: str, test: "FloatTest") -> None:
    """A test's error rates are those of its own threshold, with its coin if it has one."""
    t, coin = check[f"{name}.threshold"], f"{name}.randomisation"
    slip = 0.0 if test.case.lattice or coin in check else check.slack(f"{name}.threshold")
    ends = [test.at(t - slip), test.at(t + slip)] if slip else [test.at(t)]
    if coin in check:
        check.between(coin, 0, 1)
        ends = [test.past(t).mixed(ends[0], check[coin] + side * check.slack(coin)) for side in (-1, 1)]
    for rate in ("pfa", "pd", "pmiss"):
        found = [getattr(end, rate) for end in ends]
        check.between(f"{name}.{rate}", min(found) * (1 - 5 * test.error), max(found) * (1 + 5 * test.error))
    check.unchecked.discard(f"{name}.threshold")


def check_threshold(check: Check, name: str, test: "FloatTest", suffix: str = "") -> None:
    """The threshold is where L reaches gamma: just below it L is no greater, and just above it no less."""
    gamma, threshold = f"{name}.gamma{suffix}", f"{name}.threshold{suffix}"
    level, nudge = check[gamma], check.slack(gamma) + 1e-9 * (1 + abs(check[gamma]))
    levels = [level - nudge, level + nudge] if math.isfinite(level) else [level, math.copysign(1e300, level)]
    ends = test.call("threshold", np.array(levels))
    if test.case.lattice:
        ends = np.append(ends, test.direction * np.ceil(test.direction * ends))
    # Past either end of the statistic's range, every threshold gives one test.
    if not any(test.at(end)[1:] == test.at(check[threshold])[1:] for end in ends if not test.is_inside(end)):
        check.between(threshold, ends.min(), ends.max(), 1e-9 * test.case.statistic_is_llr)
    check.unchecked -= {gamma, threshold}


def check_on_the_roc(check: Check, name: str, test: "FloatTest") -> None:
    """The test decides H1 above gamma and H0 below it; and by the raw laws, no test of its size has more power."""
    gamma, slack = check[f"{name}.gamma"], check.slack(f"{name}.gamma")
    low, high = test.rates_near(np.array([max(gamma + slack, -1e300), min(gamma - slack, 1e300)]))
    check.rates(name, low[:, 0] * (gamma < math.inf), high[:, 1])
    size, slack = check[f"{name}.pfa"], check.slack(f"{name}.pfa")
    least, greatest = Curve(check.reference).power(np.clip([size - slack, size + slack], 0, 1))
    check.between(f"{name}.pd", least[0], greatest[1], 1e-12)


def shape(page: Page) -> dict[str, Any]:
    """What the test compares with its threshold, in the values' case or in all."""
    test = page.test
    cases = [test.case] if test else page.analysis.cases
    case = cases[0]
    shared = all(one.statistic == case.statistic for one in cases if not one.is_blind)
    statistic = case.statistic if shared and not case.statistic_is_llr else None
    if statistic is not None and test and not statistic.has(sp.Sum, Extreme) and test.exact.case.statistic is not None:
        statistic = test.exact.tidy(test.exact.case.statistic)
    return {
        "spread": _spread(page) if test else None,
        "statistic": statistic,
        "on_ratio": all(one.statistic_is_llr for one in cases if one is case or not one.is_blind),
        "direction": case.direction,
        "one_way": len({one.direction for one in cases if not one.is_blind}) < 2 and not case.is_blind,
        "lattice": case.lattice,
        "closed": all(one.pfa is not None for one in cases),
        "ties": page.problem.hypotheses[0].discrete or any(one.flats and not one.breaks_ties for one in cases),
    }


def _spread(page: Page) -> float | None:
    """That of a normal statistic, or of one of many samples. It says how many places the threshold needs."""
    from derive.analysis.binary.criterion import normal_moments  # Only documents need it.

    found = None if page.problem.in_matrices else normal_moments(page.analysis.route(page.values))
    if found:
        return float(precisely(found[1], page.values))
    test, count = page.analysis.at(page.values), page.problem.samples
    if page.problem.in_matrices or count is None or test.case.threshold_for is None or test.has_atoms:
        return None
    if precisely(count, page.values) < _MANY_SAMPLES:
        return None
    low, high = (float(test.call("threshold_for", level)) for level in (0.84, 0.16))
    return abs(high - low) / 2


def criterion_sections(question: Question, page: Page, best: "Balanced | None" = None) -> list[Section]:
    """A criterion's worked answer. `best` is its test where that was solved from an equation."""
    from derive.analysis.binary.asked import as_asked  # Only documents need these.
    from derive.analysis.binary.criterion import sections

    found = sections(
        question.name, page, page.closed(question), best, test=shape(page), prior=prior_symbol(page.problem)
    )
    return found if page.wanted is None else as_asked(question.name, found, page)
