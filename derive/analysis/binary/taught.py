"""A problem as a course would work it, where that differs from the one whose results are given out."""

import re
from dataclasses import replace

from derive.model.aggregates import FiniteSum
from derive.model.derivation import Derivation, RatioTest
from derive.model.distributions import Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord
from derive.model.symbols import DATA

_MEAN = re.compile(r"\\(bar|overline)\s*\{?\s*[xXyYr]|sample mean|\\frac\s*\{?1\}?\s*\{?[nN]\}?\s*\\sum|\bmean\(x\)")
_STOCK = {
    "ml": r"\bML\b|[Mm]aximum.likelihood",
    "map": r"\bMAP\b|posteriori|probability of error|error probability",
    "roc": r"\bROC\b|operating characteristic|\bAUC\b",
    "ump": r"\bUMP\b|[Uu]niformly",
}
_SUM = re.compile(r"\\sum|\bsum\b|\btotal\b|[xX]_1 *\+")


def as_asked(problem: ProblemRecord) -> tuple[str, ...]:
    """Without `ask`, a statement that sets its own task is answered without the stock questions that it leaves out."""
    if "ask" in problem.given or not problem.sets_a_task:
        return problem.ask
    stock = {name: words for name, words in _STOCK.items() if name != "map" or "bayes" in problem.ask}
    kept = tuple(name for name in problem.ask if name not in stock or re.search(stock[name], problem.words))
    return kept if {*kept} - {"observed"} else problem.ask


def on_the_mean(derivation: Derivation) -> ProblemRecord | None:
    """A test on the sum of the samples is worked on their mean if they are normal, unless the teacher says which."""
    problem, cases = derivation.problem, [case for case in derivation.cases if not case.is_blind]
    if (
        problem.on_mean
        or problem.draws
        or problem.samples == 1
        or not cases
        or not all(_adds_samples(case, problem) for case in cases)
    ):
        return None
    normal = all(isinstance(law, Named) and law.family is NORMAL for law in cases[0].laws)
    summed = _SUM.search(problem.words) or "T" in problem.notation or "x_bar" in map(str, problem.symbols)
    return replace(problem, on_mean=True) if _MEAN.search(problem.words) or normal and not summed else None


def _adds_samples(case: RatioTest, problem: ProblemRecord) -> bool:
    plain = isinstance(case.statistic, FiniteSum) and case.statistic.function == DATA[problem.own.index]
    return plain and bool(case.laws) and not case.laws[0].discrete
