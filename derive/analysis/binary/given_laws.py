"""The law of the quantity that a given rule looks at: a term, a sum, a weighted sum or a ratio."""

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, line_in
from derive.derivation.laws import closed_sum, members, simplified, summed
from derive.derivation.laws import total as sum_over_samples
from derive.derivation.recognising import law_of, squared_normals
from derive.derivation.several import as_gaussian
from derive.derivation.sums import worked_out
from derive.model.aggregates import Extreme, FiniteSum
from derive.model.complex_parts import conjugate, inner, is_complex, parts, squared_size
from derive.model.distributions import Affine, ComplexNormal, Distribution, Independent, Named, SumOf
from derive.model.families import CHI_SQUARED, NONCENTRAL_CHI_SQUARED, NONCENTRAL_F, NORMAL, RAYLEIGH, RICE, F
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

ALL_DATA = (DATA, COMPLEX_X, COMPLEX_DATA)
"""The data, unless it is one real number."""
_MOST_CONVOLVED = 4
"""The most terms in a sum that no family is closed under."""


def ratio_law(ratio: sp.Expr, law: Distribution, problem: ProblemRecord, facts: Facts) -> Distribution:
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


def quantity_law(quantity: sp.Expr, law: Distribution, problem: ProblemRecord, facts: Facts) -> Distribution:
    found: Distribution | None = None
    if not quantity.has(DATA, COMPLEX_DATA):
        return law if quantity == X else term_law(quantity, law, facts)
    if totals := [total for total in quantity.atoms(FiniteSum) if is_complex(total)]:
        return term_law(quantity.xreplace({totals[0]: COMPLEX_X}), _complex_sum(totals[0], law, problem, facts), facts)
    if isinstance(quantity, FiniteSum) and law.dimension is None:
        index, first, last = quantity.limits[0]
        term = term_law(of_one(quantity.function, index), law.replaced({problem.own.index: index}), facts)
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
    line = line_in(of_one(whole.function, index), COMPLEX_X)
    if (
        not isinstance(law, ComplexNormal)
        or index != problem.own.index
        or first != 0
        or line is None
        or line[0].has(*ALL_DATA)
    ):
        raise NoClosedForm("the law of a complex sum")
    mean, variance = sp.powsimp(line[0] * law.mean) + line[1], squared_size(line[0]) * law.variance
    return ComplexNormal(
        *(worked_out(sum_over_samples(part, index, last + 1, facts), problem, facts) for part in (mean, variance))
    )


def of_one(term: sp.Expr, place: sp.Expr) -> sp.Expr:
    """The term, with the symbol of a single observation for the sample at this place."""
    return term.xreplace({DATA[place]: X, COMPLEX_DATA[place]: COMPLEX_X})


def term_law(term: sp.Expr, law: Distribution, facts: Facts) -> Distribution:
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
    entries = sorted((entry for entry in total.atoms(sp.Indexed) if entry.base in ALL_DATA), key=sp.default_sort_key)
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
        part = term_law(of_one(term, entry.indices[0]), own, facts)
        closed = part if found is None else closed_sum(found, part, facts)
        if closed is None and found is not None:
            convolutions += 1
            closed = simplified(SumOf((found, part)), facts, splitting=True)
        if isinstance(closed, SumOf) or convolutions >= _MOST_CONVOLVED:
            return None
        found = closed
    return found if total == 0 else None
