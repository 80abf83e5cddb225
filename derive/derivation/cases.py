"""Split a problem into cases wherever the assumptions leave open a sign that matters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, line_in
from derive.algebra.failure import MayVanish
from derive.algebra.signs import NEGATIVE, POSITIVE
from derive.errors import Unsupported
from derive.model.problem import ProblemRecord, put_values

MOST_CASES = 4
_MOST_ATTEMPTS = 20

Result = TypeVar("Result")
Conditions = tuple[sp.Basic, ...]
Attempt = Callable[[ProblemRecord, Facts], Result]


class _TooManyCases(Exception):
    pass


def split_cases(
    problem: ProblemRecord, attempt: Attempt[Result], fallback: Attempt[Result] | None = None
) -> tuple[list[tuple[Conditions, Result]], Conditions]:
    """Each case's conditions and result, and the assumptions that had to be added.

    `fallback` answers a case in which `attempt` raises NoClosedForm; without one, the error passes on.
    """
    search = _Search(problem, attempt, fallback)
    try:
        return list(search.cases(())), tuple(dict.fromkeys(search.adopted))
    except _TooManyCases:
        search = _Search(problem, attempt, fallback, follow_values=True)
        ((when, result),) = search.cases(())
        return [((), result)], (*when, *search.adopted)


def facts_of(problem: ProblemRecord, conditions: Conditions = ()) -> tuple[ProblemRecord, Facts]:
    """The problem with each equality used to remove a parameter, and all that is known in it."""
    known = [*problem.assumptions, *conditions]
    while (equality := next((p for p in known if isinstance(p, sp.Eq) and solution_of(p)), None)) is not None:
        change = solution_of(equality)
        hypotheses = tuple(law.replaced(change) for law in problem.hypotheses)
        samples = None if problem.samples is None else problem.samples.xreplace(change)
        priors = tuple(prior.xreplace(change) for prior in problem.priors)
        costs = tuple(tuple(cost.xreplace(change) for cost in row) for row in problem.costs)
        problem = replace(problem, hypotheses=hypotheses, samples=samples, priors=priors, costs=costs)
        known = [part.xreplace(change) for part in known if part is not equality]
    if problem.index is None:
        return problem, Facts(known, problem.integers)
    return problem, Facts([*known, problem.index >= 0], problem.integers | {problem.index})


def solution_of(equality: sp.Eq) -> dict[sp.Basic, sp.Expr]:
    """One parameter in terms of the others, or nothing if the equality cannot be solved that simply."""
    quantity = equality.lhs - equality.rhs
    for symbol in sorted(quantity.free_symbols, key=str, reverse=True):
        line = line_in(quantity, symbol) if symbol.is_Symbol else None
        if line and line[0].is_number:
            return {symbol: -line[1] / line[0]}
    return {}


def _undefined(expr: sp.Basic, change: dict[sp.Basic, sp.Expr]) -> bool:
    try:
        return bool(expr.xreplace(change).has(sp.zoo, sp.nan))
    except TypeError:  # The pole is in a comparison.
        return True


def relation_of(quantity: sp.Expr, kind: type[sp.Rel]) -> sp.Basic:
    """`quantity` against 0, with the negative terms moved across."""
    negative = sp.Add(*(term for term in sp.Add.make_args(quantity) if term.could_extract_minus_sign()))
    relation = kind(quantity - negative, -negative)
    return relation.reversed if isinstance(relation, sp.Rel) and relation.lhs.is_number else relation


@dataclass
class _Search(Generic[Result]):
    problem: ProblemRecord
    attempt: Attempt[Result]
    fallback: Attempt[Result] | None
    follow_values: bool = False
    adopted: Conditions = ()
    attempts: int = 0
    counted: int = 0

    def cases(self, when: Conditions, assumed: Conditions = ()) -> Iterator[tuple[Conditions, Result]]:
        problem, facts = facts_of(self.problem, (*when, *assumed))
        if when and facts.contradictory:
            return
        self.attempts += 1
        if self.attempts > _MOST_ATTEMPTS and not self.follow_values:
            raise _TooManyCases
        try:
            result = self.attempt(problem, facts)
        except NoClosedForm as failure:
            usual, options = self._options(failure, facts, (*when, *assumed))
            if options or usual:
                self.adopted += usual
                for option in options or [()]:
                    yield from self.cases((*when, *option), (*assumed, *usual))
                return
            if self.fallback is None:
                raise
            result = self.fallback(problem, facts)
        borderline = any(isinstance(condition, sp.Eq) for condition in when)
        # With no values to fall back on, a longer answer beats a refusal.
        self.counted += not borderline or bool(problem.values) and len(set(problem.hypotheses)) > 1
        if self.counted > MOST_CASES:
            raise _TooManyCases
        yield when, result

    def _chosen_by_values(self, options: list[sp.Basic], examples: str) -> sp.Basic:
        for option in filter(self._at_values, options):
            return option
        raise Unsupported(
            f"the answer splits into more than {MOST_CASES} cases. Add an assumption to `assume`, "
            f"such as {examples}, or give the parameters values."
        )

    def _options(self, failure: NoClosedForm, facts: Facts, known: Conditions) -> tuple[Conditions, list[Conditions]]:
        """What to assume in all cases, and the conditions to split on. Both are empty if splitting cannot help."""
        if not isinstance(failure, OpenSign) or len(known) >= _MOST_ATTEMPTS:
            return (), []
        quantity = failure.quantity
        above, below, level = (relation_of(quantity, kind) for kind in (sp.Gt, sp.Lt, sp.Eq))
        if above in known or below in known or level in known:
            return (), []
        if isinstance(failure, MayVanish):
            return (() if self._at_values(above) is False else (above,)), []
        signs = facts.signs(quantity)
        # A sign that never changes in samples is not open but unproved, and a split would show an empty case.
        if not quantity.free_symbols <= set(self.problem.parameters) or (
            signs >= POSITIVE | NEGATIVE and not facts.seen_signs(quantity) >= POSITIVE | NEGATIVE
        ):
            return (), []
        options = [option for sign, option in ((1, above), (-1, below), (0, level)) if sign in signs]
        if self.follow_values:
            return (), [(self._chosen_by_values(options, f"{above} or {below}"),)]
        if level in options and not self._removes_a_parameter(level) and not self._at_values(level):
            return (relation_of(quantity, sp.Ne),), [(option,) for option in options if option != level]
        return (), [(option,) for option in options]

    def _removes_a_parameter(self, equality: sp.Basic) -> bool:
        """Whether the equality can be solved, and its solution is no pole of the problem."""
        change = solution_of(equality) if isinstance(equality, sp.Eq) else {}
        parts = [part for law in self.problem.hypotheses for part in law.expressions()]
        parts += [side for known in self.problem.assumptions for link in known.atoms(sp.Rel) for side in link.args]
        return bool(change) and not any(_undefined(part, change) for part in parts)

    def _at_values(self, condition: sp.Basic) -> bool | None:
        verdict = put_values(condition, self.problem.values)
        return bool(verdict) if verdict in (sp.true, sp.false) else None
