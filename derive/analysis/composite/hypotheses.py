"""A problem with unknown parameters, made ready for its estimates: its ranges, its faces and its channels."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import sympy as sp

from derive.algebra import Facts
from derive.analysis.composite.channels import Definitions, channels_of
from derive.analysis.composite.estimates import Maximum, maximum_on
from derive.analysis.composite.spaces import Face, conjunctions, faces, holds, nested, solved_for, span_of
from derive.derivation.cases import facts_of, relation_of
from derive.errors import InputError, Unsupported
from derive.model.derivation import Span
from derive.model.distributions import Distribution, Named
from derive.model.problem import ProblemRecord, put_values
from derive.parsing import to_text


class Hypotheses:
    """`model` is the problem's, with two laws made one where the first is a case of the second."""

    def __init__(self, problem: ProblemRecord) -> None:
        assert problem.composite is not None
        self.unknowns, self.stated = problem.composite.unknowns, problem.composite
        self.problem = problem = replace(problem, implied=(*problem.implied, *_implied_by_conditions(problem)))
        self.adopted = tuple(_order_of_edges(problem))
        counted = [problem.own.index >= 0]
        self.facts = Facts((*problem.assumptions, *self.adopted, *counted), problem.integers | {problem.own.index})
        self.model, self.names = nested(problem, self.facts), Definitions(problem)
        self.channels = tuple(
            tuple(
                one
                for sample in self.model.samples
                for one in channels_of(sample, sample.laws[place], self.names, self.facts)
            )
            for place in (0, 1)
        )
        self._maxima: dict[tuple[object, ...], Maximum] = {}

    def of(self, place: int) -> list[sp.Symbol]:
        """The unknowns that a hypothesis has, as the problem states it."""
        return [one for one in self.unknowns if any(holds(sample.laws[place], one) for sample in self.stated.samples)]

    @cached_property
    def _parts(self) -> sp.Tuple:
        return sp.Tuple(*(part for sample in self.model.samples for law in sample.laws for part in law.expressions()))

    def span(self, unknown: sp.Symbol, more: Sequence[sp.Basic] = ()) -> Span:
        """The range that the laws and the assumptions give an unknown."""
        return span_of(unknown, [*self.problem.assumptions, *more], self.unknowns, self.facts)

    @cached_property
    def phases(self) -> dict[sp.Symbol, sp.Expr]:
        """The unknowns that only shift a wave, over a whole period, and where each one's period starts."""
        found: dict[sp.Symbol, sp.Expr] = {}
        for unknown in (one for one in self.unknowns if one not in self.model.choices):
            waves = [wave for wave in self._parts.atoms(sp.sin, sp.cos, sp.exp) if wave.has(unknown)]
            shifts = all(
                wave.args[0].diff(unknown) in ((sp.I, -sp.I) if wave.func is sp.exp else (1, -1)) for wave in waves
            )
            if waves and shifts and not self._parts.xreplace(dict.fromkeys(waves, sp.Dummy())).has(unknown):
                lo, hi = self.span(unknown)
                found |= {unknown: lo if hi - lo == 2 * sp.pi else -sp.pi} if (hi - lo >= 2 * sp.pi) == sp.true else {}
        return found

    @cached_property
    def onsets(self) -> dict[sp.Symbol, Span]:
        """The unknowns that are only compared with the sample index, and the whole numbers that they run over."""
        found, count = {}, self.problem.samples or 0
        for unknown in (one for one in self.unknowns if one not in self.model.choices and count):
            tests = [
                test for test in self._parts.atoms(sp.Rel) if test.has(unknown) and test.has(self.problem.own.index)
            ]
            if tests and not self._parts.xreplace(dict.fromkeys(tests, sp.Symbol("switch"))).has(unknown):
                lo, hi = self.span(unknown)
                found[unknown] = Span(sp.ceiling(sp.Max(lo, 0)), sp.floor(hi) if hi != sp.oo else count - 1)
        return found

    def choices(self, place: int) -> dict[sp.Symbol, tuple[sp.Expr, ...]]:
        """The listed values that a hypothesis allows."""
        found, condition = dict(self.model.choices), self.model.conditions[place]
        for unknown in (one for one in found if condition.has(one)):
            if condition.free_symbols != {unknown}:
                raise Unsupported(
                    f"h{place}: a condition on {unknown}, which has a list of choices, may hold only numbers"
                )
            found[unknown] = tuple(value for value in found[unknown] if condition.xreplace({unknown: value}) == sp.true)
            if not found[unknown]:
                raise InputError(f"h{place}: none of the choices of {unknown} meets this condition")
        return found

    @cached_property
    def bounds(self) -> list[sp.Rel]:
        """What the user assumed of the unknowns beyond what the laws need, so that an estimate may stop there."""
        listed = {*self.model.choices, *self.onsets, *self.phases}
        stated = (fact for fact in self.problem.assume if fact.has(*self.unknowns) and not fact.has(*listed))
        found = []
        for relation in (one for fact in stated for option in conjunctions(fact)[:1] for one in option):
            if not self._is_degenerate(solved_for(relation, self.unknowns, self.facts)):
                found.append(relation)
        return found

    def _is_degenerate(self, changes: object) -> bool:
        def broken(law: Distribution) -> bool:
            needs = law.family.positive(*law.arguments) if isinstance(law, Named) else ()
            signs = (sp.S(need).has(sp.zoo, sp.nan) or self.facts.sign(need) in (0, -1) for need in needs)
            return any(signs) or any(map(broken, law.children()))

        for channel in (*self.channels[0], *self.channels[1]):
            try:
                law = channel.law.map(lambda part: part.xreplace(changes))
                if broken(law) or channel.log_density.xreplace(changes).has(sp.zoo, sp.nan):
                    return True
            except TypeError:  # A comparison with a pole.
                return True
        return False

    def faces(self, place: int) -> Iterator[Face]:
        condition, own = self.model.conditions[place], self.of(place)
        unknowns = self.unknowns if self.model.has_model else own
        bounds = [bound for bound in self.bounds if bound.free_symbols & set(self.unknowns) <= set(own)]
        for relations in [[]] if condition.has(*self.model.choices) else conjunctions(condition):
            for face in faces([*relations, *bounds], unknowns, self.facts):
                if not (face.changes and self._is_degenerate(face.changes)):
                    yield face

    def maximum(self, face: Face, place: int) -> Maximum:
        """Estimates with no restriction are plain; the others carry the number of their hypothesis."""
        key = (0 if self.model.has_model else place, *face.changes.items())
        if key not in self._maxima:
            mark = f"_{place}" if face.changes or not (place or self.model.has_model) else ""
            listed = [*self.model.choices, *self.onsets]
            self._maxima[key] = maximum_on(
                Face(face.changes), self.channels[place], self.unknowns, listed, self.phases, mark
            )
        found = self._maxima[key]
        return replace(found, face=face, needs=(*(need.xreplace(found.estimates) for need in face.needs), *found.needs))

    @cached_property
    def maxima(self) -> tuple[tuple[Maximum, ...], ...]:
        """For each hypothesis, those on its faces."""
        self.maximum(Face({}), 1)  # The plainest names go to these estimates.
        found = tuple(tuple(self.maximum(face, place) for face in self.faces(place)) for place in (0, 1))
        for place in (place for place in (0, 1) if not found[place]):
            raise InputError(f"h{place}: no law of the model meets this condition and the assumptions")
        return found


def _implied_by_conditions(problem: ProblemRecord) -> Iterator[sp.Basic]:
    """A known value that a condition compares an unknown with is one that the unknown could take."""
    assert problem.composite is not None
    unknowns, facts = problem.composite.unknowns, facts_of(problem)[1]
    needs = []
    for relation in sp.ordered(sp.Tuple(*problem.composite.conditions).atoms(sp.Rel)):
        known, moving = sorted(relation.args, key=lambda side: side.has(*unknowns))
        if known.has(*unknowns):
            continue
        if moving.is_Symbol:
            needs += [
                (fact.xreplace({moving: known}), fact in problem.implied, relation)
                for fact in problem.assumptions
                if fact.has(moving) and fact.is_Relational and not isinstance(fact, sp.Ne)
            ]
        elif isinstance(moving, sp.Abs) or facts.sign(moving) == 1:
            needs.append((known > 0, not isinstance(moving, sp.Abs), relation))
    for option in (one for condition in problem.composite.conditions for one in conjunctions(condition)):
        for first, second in combinations(option, 2):
            gap = (
                sp.expand(first.gts - first.lts + second.gts - second.lts)
                if {first.func, second.func} <= {sp.Le, sp.Ge}
                else None
            )
            needs += [] if gap is None or gap.has(*unknowns) else [(relation_of(gap, sp.Gt), gap != 0, second)]
    for need, binding, relation in needs:
        if need == sp.false and binding:
            raise InputError(
                f"the condition {to_text(relation)} lies outside what the model and the other conditions allow"
            )
        if need.is_Relational and not need.has(*unknowns) and facts.holds(need) is None:
            facts = facts.given(need)
            yield need


def _order_of_edges(problem: ProblemRecord) -> Iterator[sp.Basic]:
    """Where two known values bound one unknown in an order that nothing states, the order that they have."""
    assert problem.composite is not None
    unknowns, facts = problem.composite.unknowns, facts_of(problem)[1]
    relations = [
        one for condition in problem.composite.conditions for option in conjunctions(condition) for one in option
    ]
    edges = []
    for relation in relations:
        with suppress(Unsupported):
            edges += [pair for pair in solved_for(relation, unknowns, facts).items() if not pair[1].has(*unknowns)]
    for (first, one), (second, other) in combinations(dict.fromkeys(edges), 2):
        if (
            first == second
            and facts.sign(other - one) is None
            and (gap := put_values(other - one, problem.values)).is_number
            and gap != 0
        ):
            facts = facts.given(order := relation_of(other - one, sp.Gt if gap > 0 else sp.Lt))
            yield order
