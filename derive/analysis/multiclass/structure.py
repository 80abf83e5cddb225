"""All that is known in closed form of a problem with three classes or more."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.algebra.failure import MayVanish
from derive.analysis.multiclass.discriminants import Discriminants, discriminants
from derive.analysis.multiclass.gains import simplest_criterion
from derive.analysis.multiclass.orthogonal import OrthogonalSignals, orthogonal_signals
from derive.analysis.multiclass.reduction import Statistic, grid, statistics
from derive.analysis.multiclass.rules import Rule, closed_rule
from derive.derivation.cases import Conditions, facts_of, split_cases
from derive.derivation.laws import simplified
from derive.errors import Unsupported
from derive.evaluation.settings import values_where
from derive.model.costs import TOTALS
from derive.model.problem import ProblemRecord, Values, put_values

_MOST_CLASSES = 64
"""With more, the formulas are too many to read, unless the classes form a grid."""


@dataclass(frozen=True)
class Structure:
    problem: ProblemRecord
    """With any assumption that the analysis added among the implied ones."""
    discriminants: Discriminants | None
    statistics: tuple[Statistic, ...]
    rules: dict[str, Rule]
    """For each distinct criterion whose rule has one closed form for all the parameters."""
    orthogonal: OrthogonalSignals | None = None

    @property
    def line(self) -> Statistic | None:
        """The one scalar that is sufficient, if there is one."""
        whole = len(self.statistics) == 1 and self.statistics[0].levels == tuple(range(len(self.problem.hypotheses)))
        return self.statistics[0] if whole else None


@dataclass(frozen=True)
class Cases:
    """A rule whose form depends on the parameters. A case has no rule if it has no closed form."""

    rules: tuple[tuple[Conditions, Rule | None], ...] = ()
    adopted: Conditions = ()


def without_formulas(problem: ProblemRecord) -> Structure:
    return Structure(problem, None, (), {})


def with_discriminants(problem: ProblemRecord) -> Structure:
    return Structure(problem, discriminants(problem, known_facts(problem)), (), {})


def with_rules(problem: ProblemRecord) -> Structure:
    facts = known_facts(problem)
    found: tuple[Statistic, ...] = ()
    try:
        found = _statistics(problem, facts)
    except MayVanish as failure:
        positive = failure.quantity > 0
        if positive not in problem.implied and put_values(positive, problem.values) != sp.false:
            return with_rules(replace(problem, implied=(*problem.implied, positive)))
    except NoClosedForm:
        pass
    if len(problem.hypotheses) > _MOST_CLASSES and not found:
        return without_formulas(problem)
    rules = {}
    for criterion in distinct_criteria(problem):
        with suppress(NoClosedForm):
            rules[criterion] = closed_rule(problem, criterion, facts, found)
    orthogonal = None if found else orthogonal_signals(problem, facts)
    return Structure(problem, discriminants(problem, facts), found, rules, orthogonal)


def _statistics(problem: ProblemRecord, facts: Facts) -> tuple[Statistic, ...]:
    if len(problem.hypotheses) <= _MOST_CLASSES:
        return statistics(problem, facts)
    found = grid([simplified(law, facts) for law in problem.hypotheses], problem, facts)
    if any(len(axis.laws) > _MOST_CLASSES for axis in found):
        raise NoClosedForm("formulas for so many classes")
    return found


def distinct_criteria(problem: ProblemRecord) -> list[str]:
    return [*dict.fromkeys(simplest_criterion(problem, criterion) for criterion in TOTALS)]


def _unconstrained(problem: ProblemRecord) -> ProblemRecord:
    """Without the fact that the priors sum to 1. No rule needs it, and using it would spoil their symmetry."""
    implied = (
        fact for fact in problem.implied if not isinstance(fact, sp.Eq) or fact.free_symbols & {*problem.parameters}
    )
    return replace(problem, implied=tuple(implied), parameters=problem.decision_parameters)


def known_facts(problem: ProblemRecord) -> Facts:
    facts = Facts(_unconstrained(problem).assumptions, problem.integers)
    return facts if problem.index is None else facts.given(problem.index >= 0)


def settled_rule(problem: ProblemRecord, criterion: str, facts: Facts) -> Rule:
    found: tuple[Statistic, ...] = ()
    try:
        found = _statistics(problem, facts)
    except NoClosedForm as failure:
        if type(failure) is not NoClosedForm:
            raise
    return closed_rule(problem, criterion, facts, found)


def rule_in_cases(problem: ProblemRecord, criterion: str) -> Cases:
    """The rule in each case of the signs that the assumptions leave open; no case at all if they are too many."""
    try:
        rules, adopted = split_cases(
            _unconstrained(problem), lambda case, facts: settled_rule(case, criterion, facts), lambda *_: None
        )
    except Unsupported:
        return Cases()
    return Cases(tuple(rules), adopted)


def with_values_in(problem: ProblemRecord, values: Values) -> ProblemRecord:
    """The problem with numbers for the parameters of its laws, priors and costs."""

    def put(formula: sp.Expr) -> sp.Expr:
        return put_values(formula, values)

    return replace(
        problem,
        hypotheses=tuple(law.map(put) for law in problem.hypotheses),
        samples=None if problem.samples is None else put(problem.samples),
        priors=tuple(map(put, problem.priors)),
        costs=tuple(tuple(map(put, row)) for row in problem.costs),
        assume=(),
        implied=(),
        parameters=(),
    )


def rule_at_values(problem: ProblemRecord, criterion: str, values: Values) -> Rule | None:
    """The rule in exact numbers, if it has a closed form once the values are put in."""
    fixed = with_values_in(problem, values)
    if len(problem.hypotheses) > _MOST_CLASSES or any(isinstance(value, tuple) for value in values.values()):
        return None
    try:
        with bounded():
            return settled_rule(fixed, criterion, facts_of(fixed)[1])
    except NoClosedForm:
        return None


def split_on_boundaries(problem: ProblemRecord, cases: Cases) -> Cases:
    """Two cases that differ only in whether one region is empty, with the order of its ends as their conditions.

    The conditions that the sweep met say the same, but multiplied out.
    """
    rules = [rule for _, rule in cases.rules if rule and len(rule.partitions) == 1]
    if len(rules) != len(cases.rules) or len(rules) != 2 or not all(isinstance(fact, sp.Ne) for fact in cases.adopted):
        return cases
    fewer, more = sorted(rules, key=lambda rule: len(rule.partitions[0].regions))
    kept = {region.action for region in fewer.partitions[0].regions}
    ends = [pair for pair in pairwise(more.partitions[0].boundaries) if pair[0].right not in kept]
    if len(ends) != 1 or len(more.partitions[0].regions) != len(kept) + 1:
        return cases
    lo, hi = (boundary.point for boundary in ends[0])
    for when, rule in cases.rules:
        signs = {Facts().sign(put_values(hi - lo, point)) for point in values_where(problem, when, 3)}
        if signs != {1 if rule is more else -1}:
            return cases
    return Cases((((sp.Lt(lo, hi, evaluate=False),), more), ((sp.Ge(lo, hi, evaluate=False),), fewer)))
