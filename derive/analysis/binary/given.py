"""The closed forms of a given rule's error rates, from the law of the one quantity that it looks at."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, line_in, neat
from derive.analysis.binary.intervals import Interval, solved_condition
from derive.derivation.laws import closed_sum, members, simplified, summed
from derive.derivation.laws import total as sum_over_samples
from derive.derivation.pieces import aligned, pieces, tail_formula
from derive.derivation.recognising import law_of, squared_normals
from derive.derivation.several import as_gaussian
from derive.derivation.sums import worked_out
from derive.evaluation.substitution import substituted, written_out
from derive.model.aggregates import Extreme, FiniteSum, SampleMax, counted, indicator
from derive.model.complex_parts import conjugate, inner, is_complex, parts, squared_size
from derive.model.derivation import Span
from derive.model.distributions import Affine, ComplexNormal, Distribution, Independent, Named, SumOf, Table
from derive.model.families import BINOMIAL, CHI_SQUARED, NONCENTRAL_CHI_SQUARED, NONCENTRAL_F, NORMAL, RAYLEIGH, RICE, F
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

Tail = Callable[[int, sp.Expr, bool], sp.Expr]
"""The chance of lying above (+1) or below (-1) a point, which itself counts or not."""

CHANCES = {"pfa": (0, True), "pd": (1, True), "pmiss": (1, False)}
"""For each rate, the hypothesis that is true, and whether the rule holds."""
_CHANCE = sp.Symbol("chance p", real=True)
_POINT = sp.Symbol("point z", real=True)
_DATA = (DATA, COMPLEX_X, COMPLEX_DATA)
"""The data, unless it is one real number."""
_MOST_WRITTEN_OUT = 64
_MOST_CONVOLVED = 4
"""The most terms in a sum that no family is closed under."""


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
    laws = tuple(Averaging(facts).law(_law_of(quantity, law, problem, facts), once) for law, once in given)
    return replace(problem, hypotheses=laws, samples=None, index=None, rule=condition), {X: quantity.xreplace(back)}


def _looked_at(
    problem: ProblemRecord, hypotheses: Sequence[Distribution], facts: Facts, piecewise: bool
) -> tuple[sp.Expr, sp.Basic, tuple[Distribution, ...], Sequence[Tail]]:
    """The quantity that the rule looks at, the rule with X for it, and its laws and tails under each hypothesis."""
    rule = _term_by_term(problem.rule)
    with suppress(NoClosedForm):
        quantity, condition = _as_ratio(rule)
        laws = tuple(_ratio_law(quantity, law, problem, facts) for law in hypotheses)
        return quantity, condition, laws, [_tail_of(law, facts, piecewise) for law in laws]
    quantity, condition = _quantity(rule)
    if isinstance(quantity, Extreme):
        return quantity, condition, (), [_extreme_tail(quantity, law, facts, piecewise) for law in hypotheses]
    if isinstance(quantity, FiniteSum) and counted(quantity.function) is not None:
        laws, tails = zip(*(_count_law(quantity, law, facts, piecewise) for law in hypotheses), strict=True)
        return quantity, condition, laws, tails
    laws = tuple(_law_of(quantity, law, problem, facts) for law in hypotheses)
    return quantity, condition, laws, [_tail_of(law, facts, piecewise) for law in laws]


def _term_by_term(rule: sp.Basic) -> sp.Basic:
    """The rule with its sums written out, if they are short and it also reads samples one by one."""
    sums = [total for total in rule.atoms(FiniteSum) if (total.limits[0][2] < _MOST_WRITTEN_OUT) == sp.true]
    single = rule.xreplace({total: sp.Dummy(real=True) for total in sums}).has(*_DATA)
    return rule.xreplace({total: total.doit() for total in sums}) if single else rule


def _quantity(rule: sp.Basic) -> tuple[sp.Expr, sp.Basic]:
    """The one function of the data in the rule, and the rule with X for it."""
    if not rule.has(*_DATA):
        return X, rule
    kinds = ((sp.Sum, Extreme), (sp.Abs, sp.re, sp.im) if rule.has(COMPLEX_X, COMPLEX_DATA) else (sp.Indexed,))
    aggregates, entries = ({part for part in rule.atoms(*kind) if part.has(*_DATA)} for kind in kinds)
    found = entries if any(map(is_complex, aggregates)) else aggregates or entries
    if len(found) > 1 and isinstance(rule, sp.Rel) and not aggregates:
        constant, moving = sp.expand_mul(rule.lhs - rule.rhs, deep=False).as_independent(*_DATA, as_Add=True)
        return moving, rule.func(X, -constant)
    condition = rule.xreplace(dict.fromkeys(found, X))
    if len(found) != 1 or condition.has(*_DATA):
        raise NoClosedForm("a rule on several quantities")
    return found.pop(), condition


def _as_ratio(rule: sp.Basic) -> tuple[sp.Expr, sp.Basic]:
    """A rule `a U > b V` or `a U / V > b` as one on U / V, which is the same if V is positive."""
    if isinstance(rule, sp.Rel):
        (a, left), (b, right) = (sp.factor_terms(side).as_independent(*_DATA, as_Add=False) for side in rule.args)
        if left.has(*_DATA) and all(part.has(*_DATA) for part in sp.fraction(left / right)):
            return left / right, rule.func(a * X, b)
    raise NoClosedForm("a ratio")


def _ratio_law(ratio: sp.Expr, law: Distribution, problem: ProblemRecord, facts: Facts) -> Distribution:
    """Independent chi-square variables, as gamma variables are up to a scale, have a ratio with the F law."""
    top, bottom = sp.fraction(ratio)
    if top.atoms(sp.Indexed) & bottom.atoms(sp.Indexed) or ratio.has(sp.Sum, Extreme):
        raise NoClosedForm("the law of a ratio")

    def chi_square(part: sp.Expr, *families: object) -> tuple[sp.Expr, ...]:
        found = _combined_law(sp.expand_mul(part), law, problem, facts)
        for member, scale, shift in members(found) if found else ():
            if member.family in families and shift == 0 and facts.sign(scale) == 1:
                return scale * member.arguments[0], *member.arguments
        raise NoClosedForm("the law of a ratio")

    above, df1, *noncentrality = chi_square(top, CHI_SQUARED, NONCENTRAL_CHI_SQUARED)
    below, df2 = chi_square(bottom, CHI_SQUARED)
    standard = Named(NONCENTRAL_F if noncentrality else F, (df1, df2, *noncentrality))
    return simplified(Affine(standard, compact(above / below), sp.S.Zero), facts)


def _count_law(count: FiniteSum, law: Distribution, facts: Facts, piecewise: bool) -> tuple[Distribution, Tail]:
    """The number of like samples that meet a condition is binomial."""
    index, first, last = count.limits[0]
    chance = _chance_of_one(counted(count.function), index, law, facts, piecewise)
    standard = Named(BINOMIAL, (last + 1 - first, _CHANCE))
    tail = _tail_of(standard, facts.within(_CHANCE, sp.S.Zero, sp.S.One), piecewise)
    return standard.replaced({_CHANCE: chance}), lambda *event: substituted(tail(*event), {_CHANCE: chance})


def _chance_of_one(event: sp.Basic, index: sp.Symbol, law: Distribution, facts: Facts, piecewise: bool) -> sp.Expr:
    """The chance that a sample meets a condition, if that is the same for every sample."""
    event = _of_one(event, index)
    if law.dimension or event.has(index, DATA) or any(part.has(index) for part in law.expressions()):
        raise NoClosedForm("the chance for one sample")
    if law.complex:
        term, event = _quantity(event)
        law = _term_law(term**2, law, facts) if isinstance(term, sp.Abs) else _term_law(term, law, facts)
        event = event.xreplace({X: sp.sqrt(X)}) if isinstance(term, sp.Abs) else event
    found = chance_of(solved_condition(event, facts, _support([law], facts))[True], _tail_of(law, facts, piecewise))
    return found if piecewise else facts.tidy(found)


def _law_of(quantity: sp.Expr, law: Distribution, problem: ProblemRecord, facts: Facts) -> Distribution:
    found: Distribution | None = None
    if not quantity.has(DATA, COMPLEX_DATA):
        return law if quantity == X else _term_law(quantity, law, facts)
    if totals := [total for total in quantity.atoms(FiniteSum) if is_complex(total)]:
        return _term_law(quantity.xreplace({totals[0]: COMPLEX_X}), _complex_sum(totals[0], law, problem, facts), facts)
    if isinstance(quantity, FiniteSum) and law.dimension is None:
        index, first, last = quantity.limits[0]
        term = _term_law(_of_one(quantity.function, index), law.replaced({problem.own.index: index}), facts)
        found = summed(term.replaced({index: index + first}), index, last + 1 - first, facts)
        if found is None and (last - first < _MOST_CONVOLVED) != sp.true:
            raise NoClosedForm("the law of a long sum")
    found = found or _combined_law(quantity.doit(), law, problem, facts)
    if found is None:
        raise NoClosedForm("the law of the rule's statistic")
    return found


def _complex_sum(whole: FiniteSum, law: Distribution, problem: ProblemRecord, facts: Facts) -> ComplexNormal:
    """A weighted sum of circular Gaussians is one itself."""
    index, first, last = whole.limits[0]
    line = line_in(_of_one(whole.function, index), COMPLEX_X)
    if (
        not isinstance(law, ComplexNormal)
        or index != problem.own.index
        or first != 0
        or line is None
        or line[0].has(*_DATA)
    ):
        raise NoClosedForm("the law of a complex sum")
    mean, variance = sp.powsimp(line[0] * law.mean) + line[1], squared_size(line[0]) * law.variance
    return ComplexNormal(
        *(worked_out(sum_over_samples(part, index, last + 1, facts), problem, facts) for part in (mean, variance))
    )


def _of_one(term: sp.Expr, place: sp.Expr) -> sp.Expr:
    """The term, with the symbol of a single observation for the sample at this place."""
    return term.xreplace({DATA[place]: X, COMPLEX_DATA[place]: COMPLEX_X})


def _term_law(term: sp.Expr, law: Distribution, facts: Facts) -> Distribution:
    shift, moving = term.as_independent(X, COMPLEX_X, as_Add=True)
    weight, kernel = moving.as_independent(X, COMPLEX_X, as_Add=False)
    found = None if term.has(DATA, COMPLEX_DATA) else _kernel_law(kernel, law, facts)
    if found is None:
        raise NoClosedForm("the law of one term")
    return simplified(Affine(found, weight, shift), facts)


def _kernel_law(kernel: sp.Expr, law: Distribution, facts: Facts) -> Distribution | None:
    if not law.complex:
        if kernel == X:
            return law.discrete and law_of(X, law, facts) or law
        return law_of(kernel, law, facts)
    if not isinstance(law, ComplexNormal):
        return None
    base, power = kernel.as_base_exp()
    line = line_in(base.args[0], COMPLEX_X) if isinstance(base, sp.Abs | sp.re | sp.im) else None
    if line is None or power not in (1, 2):
        return None
    mean, variance = line[0] * law.mean + line[1], squared_size(line[0]) * law.variance / 2
    if not isinstance(base, sp.Abs):
        along = inner(conjugate(line[0]), law.mean) + parts(line[1])[0] if base.func is sp.re else parts(mean)[1]
        return _kernel_law(X**power, Named(NORMAL, (along, variance)), facts)
    distance, scale = sp.sqrt(squared_size(mean)), sp.sqrt(variance)
    if power == 2:
        return squared_normals(sp.Integer(2), distance**2, variance, facts)
    return Named(RAYLEIGH, (scale,)) if distance == 0 else Named(RICE, (distance, scale))


def _combined_law(total: sp.Expr, law: Distribution, problem: ProblemRecord, facts: Facts) -> Distribution | None:
    """The law of a sum whose terms each hold one sample or component."""
    entries = sorted((entry for entry in total.atoms(sp.Indexed) if entry.base in _DATA), key=sp.default_sort_key)
    if total.has(sp.Sum, Extreme) or problem.samples is not None and law.dimension:
        return None
    places = [int(entry.indices[0]) for entry in entries]
    lines = [line_in(total, entry) for entry in entries if law.dimension]
    weights = [line[0] for line in lines if line and not line[0].has(DATA)]
    if (vector := as_gaussian(law)) and len(weights) == len(entries):
        spread = sp.Matrix(vector.covariance).extract(places, places) * sp.Matrix(weights)
        mean = total.xreplace({entry: vector.mean[place] for entry, place in zip(entries, places, strict=True)})
        return Named(NORMAL, (compact(mean), compact(spread.dot(weights))))
    independent = not law.dimension or isinstance(law, Independent)
    return _added_laws(total, dict(zip(entries, places, strict=True)), law, problem, facts) if independent else None


def _added_laws(
    total: sp.Expr, places: dict[sp.Indexed, int], law: Distribution, problem: ProblemRecord, facts: Facts
) -> Distribution | None:
    """The law of a sum of independent terms, built up one term at a time."""
    found: Distribution | None = None
    convolutions = 0
    for entry, place in places.items():
        own = law.parts[place] if isinstance(law, Independent) else law.replaced({problem.own.index: sp.S(place)})
        total, term = total.as_independent(entry, as_Add=True)
        part = _term_law(_of_one(term, entry.indices[0]), own, facts)
        closed = part if found is None else closed_sum(found, part, facts)
        if closed is None and found is not None:
            convolutions += 1
            closed = simplified(SumOf((found, part)), facts, splitting=True)
        if isinstance(closed, SumOf) or convolutions >= _MOST_CONVOLVED:
            return None
        found = closed
    return found if total == 0 else None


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
