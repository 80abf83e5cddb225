"""The closed forms of a given rule's error rates, from the law of the one quantity that it looks at."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy as sp

from derive.algebra import Facts, NoClosedForm, neat
from derive.analysis.binary.given_laws import ALL_DATA, of_one, quantity_law, ratio_law, term_law
from derive.analysis.binary.intervals import Interval, solved_condition
from derive.derivation.laws import simplified
from derive.derivation.pieces import aligned, pieces, tail_formula
from derive.evaluation.substitution import substituted, written_out
from derive.model.aggregates import Extreme, FiniteSum, SampleMax, counted, indicator
from derive.model.complex_parts import is_complex
from derive.model.derivation import Span
from derive.model.distributions import Distribution, Named, Table
from derive.model.families import BINOMIAL
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

Tail = Callable[[int, sp.Expr, bool], sp.Expr]
"""The chance of lying above (+1) or below (-1) a point, which itself counts or not."""

CHANCES = {"pfa": (0, True), "pd": (1, True), "pmiss": (1, False)}
"""For each rate, the hypothesis that is true, and whether the rule holds."""
_CHANCE = sp.Symbol("chance p", real=True)
_POINT = sp.Symbol("point z", real=True)
_MOST_WRITTEN_OUT = 64


@dataclass(frozen=True)
class GivenRule:
    quantity: sp.Expr
    """What the rule looks at, in terms of the data."""
    laws: tuple[Distribution, ...]
    """Its law under each hypothesis, unless it is the least or the greatest sample."""
    region: tuple[Interval, ...]
    rates: dict[str, sp.Expr]
    outside: tuple[Interval, ...]
    tails: Sequence[Tail] = field(compare=False)
    count: sp.Expr = sp.S.One
    """The number of samples, where the laws and the region are those of their mean."""


def given_rule(problem: ProblemRecord, facts: Facts, piecewise: bool = False) -> GivenRule:
    """Raises NoClosedForm, or OpenSign for a point that may lie in any piece of a law. With `piecewise` it may."""
    assert problem.rule is not None
    if problem.index is not None:
        facts = Facts([*facts.assumptions, problem.index >= 0], facts.integers | {problem.index})
    if problem.draws:
        ordinary, back = without_random(problem, facts)
        rule = given_rule(ordinary, facts, piecewise)
        return replace(rule, quantity=rule.quantity.xreplace(back))
    hypotheses = [simplified(law, facts) for law in problem.hypotheses]
    quantity, condition, laws, tails = _looked_at(problem, hypotheses, facts, piecewise)
    found = solved_condition(condition, facts, _support(laws, facts))
    rates = {name: chance_of(found[holds], tails[truth]) for name, (truth, holds) in CHANCES.items()}
    if not piecewise:
        rates = {
            name: neat(facts.tidy(written_out(one) if one.is_number else one), facts) for name, one in rates.items()
        }
    return GivenRule(quantity, laws, tuple(found[True]), rates, tuple(found[False]), tails)


def without_random(problem: ProblemRecord, facts: Facts) -> tuple[ProblemRecord, dict[sp.Basic, sp.Expr]]:
    """A problem with no random parameter whose rule has the same rates, and what its data stand for.

    Where the samples share a parameter, its one observation is the quantity that the rule looks at.
    """
    from derive.derivation.averaging import Averaging, within_ranges
    from derive.derivation.random import sample_by_sample
    from derive.model.random import unpacked

    problem, back = sample_by_sample(problem, facts)
    if not problem.draws:
        return problem, back
    (quantity, condition), facts = _quantity(problem.rule), within_ranges(problem.draws, facts)
    given = ((simplified(law, facts), once) for law, once, _ in map(unpacked, problem.hypotheses))
    laws = tuple(Averaging(facts).law(quantity_law(quantity, law, problem, facts), once) for law, once in given)
    return replace(problem, hypotheses=laws, samples=None, index=None, rule=condition), {X: quantity.xreplace(back)}


def _looked_at(
    problem: ProblemRecord, hypotheses: Sequence[Distribution], facts: Facts, piecewise: bool
) -> tuple[sp.Expr, sp.Basic, tuple[Distribution, ...], Sequence[Tail]]:
    """The quantity that the rule looks at, the rule with X for it, and its laws and tails under each hypothesis."""
    rule = _term_by_term(problem.rule)
    with suppress(NoClosedForm):
        quantity, condition = _as_ratio(rule)
        laws = tuple(ratio_law(quantity, law, problem, facts) for law in hypotheses)
        return quantity, condition, laws, [_tail_of(law, facts, piecewise) for law in laws]
    quantity, condition = _in_logarithms(*_quantity(rule), hypotheses, facts)
    if isinstance(quantity, Extreme):
        return quantity, condition, (), [_extreme_tail(quantity, law, facts, piecewise) for law in hypotheses]
    if isinstance(quantity, FiniteSum) and counted(quantity.function) is not None:
        laws, tails = zip(*(_count_law(quantity, law, facts, piecewise) for law in hypotheses), strict=True)
        return quantity, condition, laws, tails
    laws = tuple(quantity_law(quantity, law, problem, facts) for law in hypotheses)
    return quantity, condition, laws, [_tail_of(law, facts, piecewise) for law in laws]


def _term_by_term(rule: sp.Basic) -> sp.Basic:
    """The rule with its sums written out, if they are short and it also reads samples one by one."""
    sums = [total for total in rule.atoms(FiniteSum) if (total.limits[0][2] < _MOST_WRITTEN_OUT) == sp.true]
    single = rule.xreplace({total: sp.Dummy(real=True) for total in sums}).has(*ALL_DATA)
    return rule.xreplace({total: total.doit() for total in sums}) if single else rule


def _quantity(rule: sp.Basic) -> tuple[sp.Expr, sp.Basic]:
    """The one function of the data in the rule, and the rule with X for it."""
    if not rule.has(*ALL_DATA):
        return X, rule
    kinds = ((sp.Sum, Extreme), (sp.Abs, sp.re, sp.im) if rule.has(COMPLEX_X, COMPLEX_DATA) else (sp.Indexed,))
    aggregates, entries = ({part for part in rule.atoms(*kind) if part.has(*ALL_DATA)} for kind in kinds)
    found = entries if any(map(is_complex, aggregates)) else aggregates or entries
    if len(found) > 1 and isinstance(rule, sp.Rel) and not aggregates:
        constant, moving = sp.expand_mul(rule.lhs - rule.rhs, deep=False).as_independent(*ALL_DATA, as_Add=True)
        return moving, rule.func(X, -constant)
    condition = rule.xreplace(dict.fromkeys(found, X))
    if len(found) != 1 or condition.has(*ALL_DATA):
        raise NoClosedForm("a rule on several quantities")
    return found.pop(), condition


def _in_logarithms(
    quantity: sp.Expr, condition: sp.Basic, laws: Sequence[Distribution], facts: Facts
) -> tuple[sp.Expr, sp.Basic]:
    """A rule on a product of positive samples as one on a sum, whose terms are positive if the samples are below 1."""
    weight, product = quantity.as_coeff_Mul()
    if not (product.is_Mul and all(one.is_Indexed for one in product.args)) or laws[0].dimension:
        return quantity, condition
    lo, hi = _support(laws, facts)
    if lo.is_infinite or not facts.holds(lo >= 0) or facts.settled_sign(edge := condition.rhs / weight) != 1:
        return quantity, condition
    side = -1 if hi.is_finite and facts.holds(hi <= 1) else 1
    relation = condition.func if side * weight > 0 else condition.reversed.func
    return side * sp.Add(*map(sp.log, product.args)), relation(X, side * sp.log(edge))


def _as_ratio(rule: sp.Basic) -> tuple[sp.Expr, sp.Basic]:
    """A rule `a U > b V` or `a U / V > b` as one on U / V, which is the same if V is positive."""
    if isinstance(rule, sp.Rel):
        (a, left), (b, right) = (sp.factor_terms(side).as_independent(*ALL_DATA, as_Add=False) for side in rule.args)
        if left.has(*ALL_DATA) and all(part.has(*ALL_DATA) for part in sp.fraction(left / right)):
            return left / right, rule.func(a * X, b)
    raise NoClosedForm("a ratio")


def _count_law(count: FiniteSum, law: Distribution, facts: Facts, piecewise: bool) -> tuple[Distribution, Tail]:
    """The number of like samples that meet a condition is binomial."""
    index, first, last = count.limits[0]
    chance = _chance_of_one(counted(count.function), index, law, facts, piecewise)
    standard = Named(BINOMIAL, (last + 1 - first, _CHANCE))
    tail = _tail_of(standard, facts.within(_CHANCE, sp.S.Zero, sp.S.One), piecewise)
    return standard.replaced({_CHANCE: chance}), lambda *event: substituted(tail(*event), {_CHANCE: chance})


def _chance_of_one(event: sp.Basic, index: sp.Symbol, law: Distribution, facts: Facts, piecewise: bool) -> sp.Expr:
    """The chance that a sample meets a condition, if that is the same for every sample."""
    event = of_one(event, index)
    if law.dimension or event.has(index, DATA) or any(part.has(index) for part in law.expressions()):
        raise NoClosedForm("the chance for one sample")
    if law.complex:
        term, event = _quantity(event)
        law = term_law(term**2, law, facts) if isinstance(term, sp.Abs) else term_law(term, law, facts)
        event = event.xreplace({X: sp.sqrt(X)}) if isinstance(term, sp.Abs) else event
    found = chance_of(solved_condition(event, facts, _support([law], facts))[True], _tail_of(law, facts, piecewise))
    return found if piecewise else facts.tidy(found)


def _support(laws: Sequence[Distribution], facts: Facts) -> Span:
    """Where the rule has to make sense."""
    if not laws or laws[0].discrete:
        return Span(-sp.oo, sp.oo)
    try:
        ends = facts.ordered(end for law in laws for part in pieces(law, facts) for end in (part.lo, part.hi))
    except NoClosedForm:
        return Span(-sp.oo, sp.oo)
    return Span(ends[0], ends[-1])


def _tail_of(law: Distribution, facts: Facts, piecewise: bool) -> Tail:
    parts = [] if isinstance(law, Table) else [row[0] for row in aligned([pieces(law, facts)], facts)]

    def tail(side: int, point: sp.Expr, closed: bool) -> sp.Expr:
        if isinstance(law, Table) and piecewise:
            beyond = sp.Ge if closed else sp.Gt
            return sp.Add(*(mass * indicator(beyond(side * value, side * point)) for value, mass in law.entries))
        if isinstance(law, Table):
            signs = [facts.compare(value, point) for value, _ in law.entries]
            passed = (sign == side or closed and sign == 0 for sign in signs)
            return sp.Add(*(mass for (_, mass), counts in zip(law.entries, passed, strict=True) if counts))
        formula = tail_formula(parts, side, _POINT, law.discrete, closed == (side > 0))
        while isinstance(formula, sp.Piecewise) and not piecewise:
            formula = next(value for value, condition in formula.args if _holds(condition, point, facts))
        return substituted(formula, {_POINT: point})

    return tail


def _holds(condition: sp.Basic, point: sp.Expr, facts: Facts) -> bool:
    """Raises OpenSign where the facts leave it open."""
    if condition == sp.true:
        return True
    left, right = (side.xreplace({_POINT: point}) for side in condition.args)
    verdict = facts.holds(condition.func(left, right))
    return bool(condition.func(facts.compare(left, right), 0)) if verdict is None else verdict


def _extreme_tail(extreme: Extreme, law: Distribution, facts: Facts, piecewise: bool) -> Tail:
    """The greatest sample is below a point only if every sample is, and likewise the least."""
    term, index, count = extreme.args
    inward = -1 if isinstance(extreme, SampleMax) else 1

    def tail(side: int, point: sp.Expr, closed: bool) -> sp.Expr:
        if side != inward:
            return 1 - tail(inward, point, not closed)
        one = _chance_of_one((sp.Ge if closed else sp.Gt)(side * term, side * point), index, law, facts, piecewise)
        return substituted(X**_POINT, {X: one, _POINT: count})

    return tail


def chance_of(intervals: Sequence[Interval], tail: Tail) -> sp.Expr:
    def of(lo: sp.Expr, hi: sp.Expr, strict: str) -> sp.Expr:
        if lo is -sp.oo:
            return sp.S.One if hi is sp.oo else tail(-1, hi, "hi" not in strict)
        return tail(1, lo, "lo" not in strict) - (0 if hi is sp.oo else tail(1, hi, "hi" in strict))

    return sp.Add(*(of(*interval) for interval in intervals))
