"""Sums over a known signal that have a value: polynomials, geometric sequences, and waves over whole periods."""

import sympy as sp
from sympy.simplify.fu import TR8

from derive.algebra import Facts, compact, line_in, neat, series_sum, terms_in
from derive.algebra.failure import MayVanish
from derive.model.aggregates import FiniteSum
from derive.model.problem import ProblemRecord, put_values
from derive.model.special import Q

_LONGEST_EXACT_SUM = 200
_LENGTH = sp.Symbol("count n", real=True)


def sum_values(formula: sp.Basic, problem: ProblemRecord, facts: Facts) -> dict[sp.Basic, sp.Expr]:
    """The value of each of the formula's sums over the samples that has one."""
    index, values = problem.own.index, {}
    for total in sp.ordered(formula.atoms(FiniteSum)):
        if total.limits[0][0] == index and not total.has(sp.Indexed):
            rule = _over_whole_periods if total.has(sp.sin, sp.cos) else _series
            if (value := rule(total.function, total.limits[0][2] + 1, problem, facts)) is not None:
                values[total] = neat(value, facts)
    return values


def worked_out(formula: sp.Expr, problem: ProblemRecord, facts: Facts) -> sp.Expr:
    return formula.xreplace(sum_values(formula, problem, facts))


def as_one_sum(formula: sp.Expr) -> sp.Expr:
    """Normal tails in which sums over two signals add up to a multiple of their squared distance."""

    def merged(tail: sp.Expr) -> sp.Expr:
        top, bottom = sp.together(tail.args[0]).as_numer_denom()
        totals, below = top.atoms(FiniteSum), bottom.atoms(FiniteSum)
        if len(totals) < 2 or len(below) != 1 or len({total.limits for total in totals | below}) > 1:
            return tail
        (energy,), names = below, {total: sp.Dummy() for total in totals}
        line = sp.expand_mul(top.xreplace(names))
        weights = {total: line.diff(name) for total, name in names.items()}
        if any(weight.has(*names.values()) for weight in weights.values()):
            return tail
        multiple = sp.cancel(sp.Add(*(weight * total.function for total, weight in weights.items())) / energy.function)
        rest = line.xreplace(dict.fromkeys(names.values(), sp.S.Zero))
        return tail if multiple.has(energy.limits[0][0]) else tail.func(multiple * energy / bottom + rest / bottom)

    return formula.replace(lambda part: isinstance(part, Q), merged) if formula.has(FiniteSum) else formula


def require_positive(energy: sp.Expr, facts: Facts) -> None:
    """Raises MayVanish, with the simplest quantity that is to be assumed positive, unless the energy surely is."""
    if facts.sign(energy) != 1:
        sign, factors = facts.open_factors(energy)
        doubtful = (factor for factor in sp.Mul.make_args(energy) if facts.sign(factor) != 1)
        sizes = (factor.base if factor.is_Pow and isinstance(factor.base, sp.Abs) else factor for factor in doubtful)
        raise MayVanish(sign * sp.Mul(*factors) if sign else next(sizes))


def _series(term: sp.Expr, count: sp.Expr, problem: ProblemRecord, facts: Facts) -> sp.Expr | None:
    value = series_sum(term, problem.own.index, sp.S.Zero, _LENGTH - 1, facts.given(_LENGTH >= 1))
    if value is None:
        return None
    # A fraction to a huge power has more digits than anyone wants.
    long = count.is_Integer and count > _LONGEST_EXACT_SUM and any(p.exp.has(_LENGTH) for p in value.atoms(sp.Pow))
    return value.xreplace({_LENGTH: sp.Float(count, 30) if long else count})


def _over_whole_periods(term: sp.Expr, count: sp.Expr, problem: ProblemRecord, facts: Facts) -> sp.Expr | None:
    """Products of waves are sums of waves, and each of those adds up to 0 unless it is sampled once a period.

    Raises MayVanish to have it assumed that there are more samples than periods.
    """
    index, steady, most = problem.own.index, sp.S.Zero, sp.S.Zero
    for _ in range(3):
        term = sp.expand_mul(TR8(sp.expand_mul(sp.expand_multinomial(term))))
    for wave, weight in terms_in(term, index).items():
        if wave == 1:
            steady += weight
            continue
        line = line_in(wave.args[0], index) if isinstance(wave, sp.sin | sp.cos) else None
        if line is None or not (periods := compact(line[0] * count / (2 * sp.pi))).is_Integer:
            return _series(term, count, problem, facts) if line is None else None
        if (periods / count).is_Integer:
            steady += weight * wave.func(line[1])
        elif not count.is_Integer:
            most = max(most, abs(periods))
    if most and facts.sign(count - most) != 1:
        if problem.find is None and problem.power is not None or put_values(count > most, problem.values) == sp.false:
            return None
        raise MayVanish(count - most)
    return count * steady
