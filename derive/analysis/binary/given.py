"""The closed forms of a given rule's error rates, from the law of the one quantity that it looks at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, line_in, neat
from derive.analysis.binary.intervals import Interval, solved_condition
from derive.derivation.laws import closed_sum, simplified, summed
from derive.derivation.laws import total as sum_over_samples
from derive.derivation.pieces import aligned, pieces, tail_formula
from derive.derivation.recognising import law_of, squared_normals
from derive.derivation.several import as_gaussian
from derive.derivation.sums import worked_out
from derive.evaluation.substitution import substituted, written_out
from derive.model.aggregates import Extreme, FiniteSum, SampleMax
from derive.model.complex_parts import conjugate, inner, is_complex, parts, squared_size
from derive.model.derivation import Span
from derive.model.distributions import Affine, ComplexNormal, Distribution, Independent, Named, SumOf, Table
from derive.model.families import NORMAL, RAYLEIGH, RICE
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

Tail = Callable[[int, sp.Expr, bool], sp.Expr]
"""The chance of lying above (+1) or below (-1) a point, which itself counts or not."""

_POINT = sp.Symbol("point z", real=True)
_DATA = (DATA, COMPLEX_X, COMPLEX_DATA)
"""The data, unless it is one real number."""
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


def given_rule(problem: ProblemRecord, facts: Facts) -> GivenRule:
    """Raises NoClosedForm."""
    assert problem.rule is not None
    if problem.index is not None:
        facts = Facts([*facts.assumptions, problem.index >= 0], facts.integers | {problem.index})
    quantity, condition = _quantity(problem.rule)
    hypotheses = [simplified(law, facts) for law in problem.hypotheses]
    laws: tuple[Distribution, ...] = ()
    if isinstance(quantity, Extreme):
        tails = [_extreme_tail(quantity, law, facts) for law in hypotheses]
    else:
        laws = tuple(_law_of(quantity, law, problem, facts) for law in hypotheses)
        tails = [_tail_of(law, facts) for law in laws]
    found = solved_condition(condition, facts, _support(laws, facts))
    chances = {"pfa": (0, True), "pd": (1, True), "pmiss": (1, False)}
    rates = {name: _chance(found[holds], tails[truth]) for name, (truth, holds) in chances.items()}
    rates = {
        name: neat(facts.tidy(written_out(rate) if rate.is_number else rate), facts) for name, rate in rates.items()
    }
    return GivenRule(quantity, laws, tuple(found[True]), rates)


def _quantity(rule: sp.Basic) -> tuple[sp.Expr, sp.Basic]:
    """The one function of the data in the rule, and the rule with X for it."""
    if not rule.has(*_DATA):
        return X, rule
    kinds = ((sp.Sum, Extreme), (sp.Abs, sp.re, sp.im) if rule.has(COMPLEX_X, COMPLEX_DATA) else (sp.Indexed,))
    aggregates, entries = ({part for part in rule.atoms(*kind) if part.has(*_DATA)} for kind in kinds)
    found = entries if any(map(is_complex, aggregates)) else aggregates or entries
    if len(found) > 1 and isinstance(rule, sp.Rel) and not aggregates:
        constant, moving = (rule.lhs - rule.rhs).as_independent(*_DATA, as_Add=True)
        return moving, rule.func(X, -constant)
    condition = rule.xreplace(dict.fromkeys(found, X))
    if len(found) != 1 or condition.has(*_DATA):
        raise NoClosedForm("a rule on several quantities")
    return found.pop(), condition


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
    if law.dimension and not isinstance(law, Independent):
        return None
    found: Distribution | None = None
    convolutions = 0
    for entry, place in zip(entries, places, strict=True):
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


def _tail_of(law: Distribution, facts: Facts) -> Tail:
    parts = [] if isinstance(law, Table) else [row[0] for row in aligned([pieces(law, facts)], facts)]

    def tail(side: int, point: sp.Expr, closed: bool) -> sp.Expr:
        if isinstance(law, Table):
            signs = [facts.compare(value, point) for value, _ in law.entries]
            counted = (sign == side or closed and sign == 0 for sign in signs)
            return sp.Add(*(mass for (_, mass), counts in zip(law.entries, counted, strict=True) if counts))
        formula = tail_formula(parts, side, _POINT, law.discrete, closed == (side > 0))
        while isinstance(formula, sp.Piecewise):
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


def _extreme_tail(extreme: Extreme, law: Distribution, facts: Facts) -> Tail:
    """The greatest sample is below a point only if every sample is, and likewise the least."""
    term, index, count = extreme.args
    term = _of_one(term, index)
    if law.dimension or term.has(index) or any(part.has(index) for part in law.expressions()):
        raise NoClosedForm("the law of the extreme")
    if law.complex:
        term, law = X, _term_law(term, law, facts)
    inward, single = -1 if isinstance(extreme, SampleMax) else 1, _tail_of(law, facts)

    def tail(side: int, point: sp.Expr, closed: bool) -> sp.Expr:
        if side != inward:
            return 1 - tail(inward, point, not closed)
        relation = (sp.Ge if closed else sp.Gt)(side * term, side * point)
        one = facts.tidy(_chance(solved_condition(relation, facts, _support([law], facts))[True], single))
        return substituted(X**_POINT, {X: one, _POINT: count})

    return tail


def _chance(intervals: Sequence[Interval], tail: Tail) -> sp.Expr:
    def of(lo: sp.Expr, hi: sp.Expr, strict: str) -> sp.Expr:
        if lo is -sp.oo:
            return sp.S.One if hi is sp.oo else tail(-1, hi, "hi" not in strict)
        return tail(1, lo, "lo" not in strict) - (0 if hi is sp.oo else tail(1, hi, "hi" in strict))

    return sp.Add(*(of(*interval) for interval in intervals))
