"""A test in the form that textbooks give it: the statistic as a fraction, the ratio Λ, and the point of a table."""

from typing import TYPE_CHECKING, Any, NamedTuple

import sympy as sp

from derive.algebra import Facts, compact, gather_logs, terms_in, vanishes
from derive.analysis.composite.channels import Definitions
from derive.analysis.composite.pivots import Pivot, T, Z, centre_of
from derive.analysis.composite.reduction import Reduction, is_flat
from derive.model.aggregates import Extreme
from derive.model.distributions import Named

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis

Rows = list[tuple[sp.Expr, sp.Expr]]


class Fraction(NamedTuple):
    """`top / (bottom * sqrt(sum of weight/size))`, kept apart so that numbers in it are not multiplied out."""

    top: sp.Expr
    bottom: sp.Expr = sp.S.One
    shares: tuple[tuple[sp.Expr, sp.Expr], ...] = ()

    @property
    def parts(self) -> sp.Tuple:
        return sp.Tuple(self.top, self.bottom, *(part for share in self.shares for part in share))

    def xreplace(self, changes: Any) -> "Fraction":
        top, bottom, *rest = self.parts.xreplace(changes)
        return Fraction(top, bottom, tuple(zip(rest[::2], rest[1::2], strict=True)))


def fraction_of(pivot: Pivot, names: Definitions) -> Fraction:
    facts = pivot.facts
    if pivot.structure == "gaussian_contrast":
        top, spread = facts["estimate"] - facts["cut"], facts["spread"]
        shares = tuple(share for share in facts["shares"] if share[0] != 0)
        return Fraction(top, spread, () if shares == ((1, 1),) else shares)
    if pivot.structure == "gamma_sum":
        (one,) = facts["sums"]
        twice = 1 if one.single == sp.S.Half else 2  # A normal's rate is 1/(2 σ²).
        rate, scale = sp.fraction(2 * facts["at_cut"] / twice)
        if rate.is_number and scale.is_number:  # H0's variance or mean divides, unless the teacher gave a rate.
            divides = one.single == sp.S.Half or sp.denom(pivot.position).is_number
            rate, scale = (sp.S.One, scale / rate) if divides else (rate / scale, sp.S.One)
        elif rate != 1 and scale.is_number:
            rate, scale = rate / scale, sp.S.One
        total = as_sums(sp.factor_terms(one.shape * one.mean), names)
        twice, scale = (1, sp.S.One) if scale == twice else (twice, scale)
        factors = [factor for factor in (sp.S(twice), rate, total) if factor != 1]
        return Fraction(sp.Mul(*factors, evaluate=not (rate.is_number and rate != 1)), scale)
    statistic = facts.get("plain", pivot.statistic)
    return Fraction(as_sums(statistic, names) if pivot.structure == "exponential_family" else plain(statistic, names))


def energy_of(analysis: "CompositeAnalysis") -> sp.Expr | None:
    """That of a known signal whose gain is tested, while it is a sum."""
    facts = analysis.reduction.pivot.facts if analysis.reduction else {}
    if facts.get("gains") != 1 or facts.get("cut") != 0 or analysis.hypotheses.stated.has_model:
        return None
    ((weight, energy),) = facts["shares"]
    return energy if weight == 1 and isinstance(energy, sp.Sum) and energy.function.is_Pow else None


def correlator(analysis: "CompositeAnalysis") -> Fraction | None:
    """The statistic as the data's correlation with the signal, over the standard deviation of that."""
    if not analysis.reduction or (energy := energy_of(analysis)) is None:
        return None
    facts = analysis.reduction.pivot.facts
    top = analysis.names.formulas.get(facts["estimate"], facts["estimate"]) * energy
    return Fraction(top, facts["spread"] * sp.sqrt(energy)) if isinstance(top, sp.Sum) else None


def as_sums(formula: sp.Expr, names: Definitions) -> sp.Expr:
    """With `n` times a mean as the sum."""
    written = formula.xreplace({one: names.formulas[one] for one in formula.free_symbols if is_mean(one, names)})
    return written if isinstance(written, sp.Sum) else formula


def of_the_mean(pivot: Pivot, names: Definitions, facts: Facts) -> sp.Expr | None:
    """The mean, less its value under H0 if it is normal, where the statistic is a positive multiple of that."""
    if pivot.structure == "gaussian_contrast":
        return fraction_of(pivot, names).top if pivot.facts["free"] is None else None
    means = [one for one in pivot.statistic.free_symbols if is_mean(one, names) and names.has_data(one)]
    weight = sp.cancel(pivot.statistic / means[0]) if len(means) == 1 else None
    return means[0] if weight is not None and not names.has_data(weight) and facts.sign(weight) == 1 else None


def is_mean(symbol: sp.Symbol, names: Definitions) -> bool:
    return symbol in names.formulas and symbol.name.endswith("_bar")


def plain(formula: Any, names: Definitions) -> Any:
    """The least and the greatest observation need no names."""
    return formula.xreplace({name: one for name, one in names.formulas.items() if isinstance(one, Extreme)})


def renamed(formula: sp.Expr, changes: Any, subject: sp.Basic = T) -> sp.Expr:
    """With `subject` first in the condition of each case, which SymPy would put in its own order."""
    if not formula.is_Piecewise:
        return formula.xreplace(changes)
    cases = []
    for value, when in formula.args:
        if when.is_Relational:
            when = when.reversedsign if -subject in when.args else when
            when = when.reversed if when.rhs.has(subject) and not when.lhs.has(subject) else when
            when = when.func(when.lhs.xreplace(changes), when.rhs.xreplace(changes), evaluate=False)
        cases.append((value.xreplace(changes), when if when.is_Relational else when.xreplace(changes)))
    return sp.Piecewise(*cases, evaluate=False)


def is_tabled(law: Any) -> bool:
    if not isinstance(law, Named):
        return False
    return law.family.name in ("StudentT", "ChiSquared", "F") or (law.family.name, law.arguments) == ("Normal", (0, 1))


def small_ratio(analysis: "CompositeAnalysis") -> sp.Expr | None:
    """Λ in T: the greatest likelihood under H0 over the greatest of all. None where H0 has no single edge."""
    reduction = analysis.reduction
    if not reduction or len(reduction.edges) > 1:
        return None
    pivot, llr = reduction.pivot, reduction.llr
    # Where H0 is an end of the unknown's range, the estimate may be H0's value, and Λ is then 1.
    at_an_end = reduction.side and llr.is_Piecewise and not pivot.barred
    if analysis.equalities and not at_an_end:
        return reciprocal(llr) if pivot.barred else _at_the_edge(reduction)
    if not (reduction.side and llr.is_Piecewise and len(llr.args) == 2) or reduction.folded:
        return None
    (_, below), ratio = llr.args[0], llr.args[reduction.side > 0][0]
    if is_flat(ratio) or not vanishes(below.rhs - centre_of(pivot, reduction.edges[0], reduction.facts)):
        return None
    values = (sp.S.One, sp.S.Zero if ratio == sp.oo else _at_the_edge(reduction))[:: reduction.side]
    return sp.Piecewise((values[0], below), (values[1], True), evaluate=False)


def _at_the_edge(reduction: Reduction) -> sp.Expr:
    """The likelihood at H0's edge over that at its peak, with a power for each logarithm of the profile."""
    pivot, powers, rest = reduction.pivot, [], sp.S.Zero
    at = [{Z: point} for point in (reduction.edges[0], pivot.peak)]
    for term, weight in terms_in(sp.expand_mul(pivot.profile, deep=False), Z).items():
        if not isinstance(term, sp.log):
            rest += weight * (term.xreplace(at[0]) - term.xreplace(at[1]))
            continue
        edge, peak = (term.args[0].xreplace(point) for point in at)
        if peak != 1 and weight.could_extract_minus_sign() and not weight.is_Add:
            edge, peak, weight = peak, edge, -weight
        powers.append(whole_power(edge if peak == 1 else unsigned(compact(edge / peak), reduction.facts), weight))
    rest = sp.expand(rest)
    if pivot.barred and (common := sp.factor_terms(rest)).is_Mul:  # -n (T - θ), as a gap from the edge.
        weight, gap = common.as_independent(T, as_Add=False)
        rest = sp.Mul(-weight, -gap, evaluate=False) if (gap.diff(T) * pivot.barred).is_negative else common
    return sp.Mul(*powers, *[sp.exp(rest)] * (rest != 0), evaluate=False)


def unsigned(product: sp.Expr, facts: Facts) -> sp.Expr:
    """A positive product with its brackets turned to be positive too: (1 - p)/(n - T) for (p - 1)/(T - n)."""
    weight, rest = product.as_coeff_Mul()
    factors = [one.as_base_exp() for one in sp.Mul.make_args(rest)]
    signs = {base: facts.sign(base) for base, power in factors if base.is_Add and power in (1, -1)}
    turned = [base for base, sign in signs.items() if sign == -1]
    if weight * (-1) ** len(turned) < 0:
        turned += [base for base, sign in signs.items() if sign is None][:1]
    if not turned:
        return product
    return sp.Mul(
        weight * (-1) ** len(turned), *((-base if base in turned else base) ** power for base, power in factors)
    )


def whole_power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """One that stays whole: (T/20)^10, with no 20^10 in it."""
    return (
        base if exponent == 1 else sp.Pow(sp.UnevaluatedExpr(base) if base.is_Mul else base, exponent, evaluate=False)
    )


def reciprocal(llr: sp.Expr) -> sp.Expr:
    """exp(-L), with each logarithm as a power."""
    if llr.is_Piecewise:
        return sp.Piecewise(*((reciprocal(value), when) for value, when in llr.args), evaluate=False)
    powers, rest = [], sp.S.Zero
    for term in sp.Add.make_args(llr):
        weight, one = term.as_independent(sp.log, as_Add=False)
        if not isinstance(one, sp.log):
            rest += term
        elif weight.could_extract_minus_sign() or weight.as_coeff_Add()[0] < 0 or sp.denom(one.args[0]) == 1:
            powers.append(whole_power(one.args[0], -weight))
        else:
            powers.append(whole_power(1 / one.args[0], weight))
    return sp.Mul(*powers, *[sp.exp(-rest)] * (rest != 0), evaluate=False)


def alternative(analysis: "CompositeAnalysis") -> dict[str, Any]:
    """The statistic's law at the true values, through one named number if that is not just an unknown."""
    assert analysis.reduction is not None
    pivot, taken = analysis.reduction.pivot, {name.split("_")[0] for name in analysis.problem.taken_names}
    squared = pivot.structure == "gaussian_subspace"
    wishes = ("lambda", "delta") if squared else ("delta",) if pivot.span.lo == -sp.oo else ("rho",)
    name = next(one for one in (*wishes, "eta", "zeta", "kappa", "xi") if one not in taken)
    symbol = pivot.truth if pivot.truth.is_Symbol else sp.Symbol(name, positive=squared or None, real=True)
    value = pivot.truth.base if squared and pivot.truth.is_Pow else pivot.truth ** (1 + squared)
    z, shift = sp.sqrt(symbol) if squared else symbol, Fraction(value)
    if pivot.structure == "gaussian_contrast" and analysis.focus:
        top = analysis.focus.quantity - pivot.facts["cut"]
        shift = fraction_of(pivot, analysis.names)._replace(top=top, bottom=pivot.facts["true_spread"])
        shift = shift if (energy := energy_of(analysis)) is None else Fraction(top * sp.sqrt(energy), shift.bottom)
    elif pivot.structure == "gamma_sum" and (scale := value.as_coeff_Mul())[0] != 1 and sp.denom(scale[1]) == 1:
        shift = Fraction(scale[1], 1 / scale[0])  # The true variance or mean over H0's.
    return {"general": pivot.law(z), "symbol": symbol, "value": value, "shift": shift, "z": z}


def definition(symbol: sp.Symbol, names: Definitions) -> tuple[sp.Expr, sp.Expr]:
    """A spread reads better by its square, and a phase by its tangent."""
    formula = plain(names.formulas[symbol], names)
    if not formula.has(sp.Indexed) and all(one.function.is_polynomial() for one in formula.atoms(sp.Sum)):
        formula = formula.replace(lambda one: isinstance(one, sp.Sum), lambda one: sp.factor(sp.summation(*one.args)))
    if halves := [one.args[0] for one in formula.atoms(sp.atan) if formula.has(2 * one) or formula.has(sp.Mod)]:
        across, below = sp.fraction(halves[0])
        along = [one for one in sp.Add.make_args(below) if not names.formulas.get(one, one).is_Pow]
        if len(along) == 1 and below.is_Add:
            return sp.tan(symbol), across / along[0]
    formula = opened(formula)
    roots = [factor for factor in sp.Mul.make_args(formula) if factor.is_Pow and factor.exp == sp.S.Half]
    if not roots:
        return symbol, formula
    square = formula**2
    return symbol**2, sp.factor_terms(square) if square.is_Add and square.has(sp.Sum) else square


def in_letters(analysis: Any) -> Fraction | None:
    """The statistic as a course learns it, with letters for the sizes and for H0's value, if those are numbers."""
    pivot, focus, channels = analysis.reduction.pivot, analysis.focus, analysis.hypotheses.channels[1]
    if analysis.problem.index is not None or not focus or len(channels) != len(analysis.model.samples):
        return None
    if len(focus.cuts) != 1 or any(one.count is None or not one.count.is_Integer for one in channels):
        return None
    form, facts, tested = fraction_of(pivot, analysis.names), pivot.facts, focus.quantity
    sizes = [sp.Symbol("n" if len(channels) == 1 else f"n_{one.label}", positive=True) for one in channels]
    base = tested.as_base_exp()[0]
    null = sp.Symbol(f"{base.name.partition('_')[0]}_0", positive=True) if base.is_Symbol else None
    sigma, found = sp.Symbol("sigma", positive=True), None
    if pivot.structure == "gaussian_contrast" and [size for _, size in form.shares] == [one.count for one in channels]:
        weights = [weight for weight, _ in form.shares]
        if len(channels) == 1 and null and weights == [1] and channels[0].normal[1] == tested:
            top = facts["estimate"] - (null if facts["cut"].is_number else facts["cut"])
            found = Fraction(top, sigma if form.bottom.is_number else form.bottom, ((sp.S.One, sizes[0]),))
        elif len(channels) == 2 and facts["free"] is not None and weights == [1, 1]:
            found = form._replace(shares=tuple(zip(weights, sizes, strict=True)))
    elif pivot.structure == "gamma_sum" and len(channels) == 1 and null and channels[0].gaussian:
        (one,), variance = facts["sums"], channels[0].normal[2]
        if len(one.nuisances) == 1 and variance in (base, base**2) and form.bottom.is_number:
            square = one.mean.as_coeff_Mul()[1]
            found = Fraction(sp.Mul(sizes[0] - 1, square, evaluate=False), variance.xreplace({base: null}))
    used = {one.name for one in (*analysis.problem.parameters, *analysis.unknowns)}
    new = {one.name for one in found.parts.free_symbols - form.parts.free_symbols} if found else used
    return None if new & used else found


def every_one(chance: sp.Expr, count: sp.Expr) -> sp.Expr:
    """The chance that each of `count` independent events happens."""
    if isinstance(chance, sp.exp):
        return sp.exp(sp.factor_terms(count * chance.args[0]), evaluate=False)
    return whole_power(chance, count)


def opened(formula: sp.Expr) -> sp.Expr:
    """A mean less a constant, and not minus a bracket over n."""
    bracket = formula.is_Mul and any(one.is_Add and one.has(sp.Sum) for one in formula.args)
    return sp.expand_mul(formula, deep=False) if bracket and formula.as_coeff_Mul()[0] < 0 else formula


def slopes(reduction: Reduction, statistic: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The derivatives of ln Λ and of L, where it is not plain to see which way they go."""
    pivot = reduction.pivot
    if (
        pivot.structure not in ("gamma_sum", "gamma_ratio", "exponential_family")
        or not reduction.side
        and reduction.turn is None
    ):
        return None
    # At the peak, the profile's slope in Z is zero.
    edge, peak = (pivot.profile.diff(T).xreplace({Z: point}) for point in (reduction.edges[0], pivot.peak))
    found = (gather_logs(one) if one.has(sp.log) else sp.factor(one) for one in (edge - peak, peak - edge))
    first, second = (one.xreplace({T: statistic}) for one in found)
    return first, second
