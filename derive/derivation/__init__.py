"""From a pair of hypotheses to the steps and formulas of their likelihood-ratio test."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from derive.algebra import Facts, NoClosedForm
from derive.derivation.cases import facts_of, split_cases
from derive.derivation.laws import simplified
from derive.derivation.numeric import numeric_test
from derive.derivation.scalar import note_densities, scalar_ratio, scalar_test
from derive.derivation.several import several_test
from derive.derivation.work import Work
from derive.model.derivation import Derivation, RatioTest
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord

__all__ = ["derive", "derive_numerically", "derive_ratio"]

Route = Callable[[Sequence[Distribution], Work], RatioTest]


def derive_ratio(problem: ProblemRecord) -> Derivation:
    """L alone, with no cases. All else is left to the numeric route."""
    return Derivation(problem, (_ratio_only(*facts_of(problem)),))


def derive(problem: ProblemRecord) -> Derivation:
    """Every closed form that the rules reach, in each case of the signs. The caller sets the budget."""
    found, adopted = split_cases(problem, _symbolic, _ratio_only)
    cases = [
        replace(test, when=when, sections=tuple(replace(section, when=when) for section in test.sections))
        for when, test in found
    ]
    telling = [case for case in cases if not case.is_blind]
    numeric = bool(telling) and all(case.statistic_is_llr and case.pfa is None for case in telling)
    if numeric and (len(cases) > 1 or adopted and _is_scalar(problem)):
        return derive_ratio(problem)
    derivation = Derivation(problem, tuple(cases), adopted)
    if len(cases) == 1 or all(case.statistic is not None for case in cases):
        return derivation
    # A threshold means nothing without its statistic, so a case with no formula for that cannot join the others.
    own = derivation.case_at(problem.values)
    if own is None or own.statistic is None or own.is_blind:
        return derive_ratio(problem)
    sections = tuple(replace(section, when=()) for section in own.sections)
    return Derivation(problem, (replace(own, when=(), sections=sections),), (*own.when, *adopted))


def derive_numerically(problem: ProblemRecord) -> Derivation:
    """The test with no algebra at all, on the hypotheses as they were stated."""
    work = Work(problem, Facts())
    test = _no_ratio(problem.hypotheses, work)
    return Derivation(problem, (replace(test, hypotheses=problem.hypotheses, sections=work.sections()),))


def _is_scalar(problem: ProblemRecord) -> bool:
    law = problem.hypotheses[0]
    return problem.samples is None and law.dimension is None and not law.complex


def _symbolic(problem: ProblemRecord, facts: Facts) -> RatioTest:
    return _worked(scalar_test if _is_scalar(problem) else several_test, problem, facts, splitting=True)


def _ratio_only(problem: ProblemRecord, facts: Facts) -> RatioTest:
    try:
        return _worked(_scalar_ratio_only if _is_scalar(problem) else _no_ratio, problem, facts)
    except NoClosedForm:
        return _worked(_no_ratio, problem, facts)


def _scalar_ratio_only(laws: Sequence[Distribution], work: Work) -> RatioTest:
    llr = scalar_ratio(laws, work)[1]
    return replace(numeric_test(work), llr=llr)


def _no_ratio(laws: Sequence[Distribution], work: Work) -> RatioTest:
    if laws[0].dimension is None and not laws[0].complex:
        note_densities(laws, work, single=work.problem.samples is not None)
    work.note("ratio", "numeric_ratio")
    return numeric_test(work)


def _worked(route: Route, problem: ProblemRecord, facts: Facts, splitting: bool = False) -> RatioTest:
    work = Work(problem, facts)
    laws = tuple(simplified(law, facts, splitting) for law in problem.hypotheses)
    for hypothesis, (before, after) in enumerate(zip(problem.hypotheses, laws, strict=True)):
        if before != after:
            work.note("densities", "law_simplified", hypothesis=hypothesis, before=before, after=after)
    test = route(laws, work)
    statistic = test.llr if test.statistic_is_llr else test.statistic
    return replace(test, hypotheses=laws, statistic=statistic, sections=work.sections())
