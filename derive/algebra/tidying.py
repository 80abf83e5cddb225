"""Simplifications that depend on signs: roots, absolute values, logarithms and conditions."""

from typing import TYPE_CHECKING

import sympy as sp

from derive.algebra.arithmetic import power_runs_on
from derive.algebra.forms import compact, factored, size
from derive.algebra.patience import count_step
from derive.algebra.signs import NEGATIVE, NONNEGATIVE, ZERO
from derive.model.special import Special

if TYPE_CHECKING:
    from derive.algebra.facts import Facts

_MOST_PRIMES = 5


def _extreme(parts: tuple[sp.Expr, ...], greatest: bool, facts: "Facts") -> sp.Expr | None:
    """The part that is always the greatest, or the least, if there is one."""
    side = 1 if greatest else -1
    for part in parts:
        if all(facts.signs(side * (part - other)) <= NONNEGATIVE for other in parts if other != part):
            return part
    return None


def tidy(expr: sp.Expr, facts: "Facts") -> sp.Expr:
    if not expr.args or isinstance(expr, sp.Indexed | sp.Sum | sp.Derivative | sp.Subs):
        return expr
    count_step()
    if isinstance(expr, sp.Piecewise):
        return _branches(expr, facts)
    parts = tuple(tidy(part, facts) for part in expr.args)
    if isinstance(expr, sp.log):
        return log_of(parts[0], facts)
    if isinstance(expr, sp.exp):
        return exp_of(parts[0], facts)
    if expr.is_Pow and parts[0].is_negative and facts.is_whole(parts[1] / 2):
        return (-parts[0]) ** parts[1]
    if expr.is_Pow and not parts[1].is_Integer and not facts.is_whole(parts[1]):
        return power_of(parts[0], parts[1], facts)
    if isinstance(expr, sp.Abs):
        return _magnitude(parts[0], facts)
    if isinstance(expr, sp.Min | sp.Max) and (extreme := _extreme(parts, isinstance(expr, sp.Max), facts)) is not None:
        return extreme
    if isinstance(expr, Special):
        parts = tuple(map(compact, parts))
    result = expr if parts == expr.args else expr.func(*parts)
    return _joined_powers(result)


def _branches(expr: sp.Piecewise, facts: "Facts") -> sp.Expr:
    kept = []
    for value, condition in expr.args:
        verdict = facts.holds(condition)
        if verdict is not False:
            kept.append((tidy(value, facts), True if verdict else condition))
        if verdict:
            break
    if kept and kept[-1][1] is True and len({value for value, _ in kept}) == 1:
        return kept[0][0]
    # Evaluated, SymPy may turn a condition such as ln(a) <= ln(2/s) - b round without end.
    return sp.Piecewise(*kept, evaluate=False) if kept else sp.nan


def _signed_factors(expr: sp.Expr, facts: "Facts") -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Expr]:
    """Pairs (base, power) whose base is never negative, and the product of the other factors."""
    known, rest = [], sp.S.One
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp() if not factor.is_Rational else (factor, sp.S.One)
        if base.is_Add and (parts := base.primitive())[0] != 1:
            known.append((parts[0], power))
            base, factor = parts[1], parts[1] ** power
        signs = facts.signs(base)
        if signs <= NONNEGATIVE:
            known.append((base, power))
        elif signs <= NEGATIVE | ZERO and power.is_Integer:
            known.append((-base, power))
            rest *= (-1) ** power
        elif power.is_even:
            known.append((sp.Abs(base), power))
        else:
            rest *= factor
    return known, rest


def _magnitude(expr: sp.Expr, facts: "Facts") -> sp.Expr:
    if not expr.is_extended_real and expr.has(sp.I, sp.Indexed):
        return sp.Abs(expr)
    known, rest = _signed_factors(expr, facts)
    return sp.Mul(*(base**power for base, power in known), sp.Abs(rest))


def log_of(expr: sp.Expr, facts: "Facts") -> sp.Expr:
    """The logarithm of a positive expression, expanded over the factors of known sign."""
    if expr is sp.oo or expr == 0:
        return sp.oo if expr is sp.oo else -sp.oo
    known, rest = _signed_factors(sp.Mul(*map(_as_product, sp.Mul.make_args(expr))), facts)
    if rest == -1:
        return sp.log(expr)
    return sp.Add(*(power * _log_of_base(base, facts) for base, power in known), sp.log(rest))


def _as_product(factor: sp.Expr) -> sp.Expr:
    """A bracket in factors if it has any, so that they can cancel between logarithms; else over one denominator."""
    base, power = factor.as_base_exp()
    if not base.is_Add:
        return factor
    apart = factored(base)
    brackets = [part for part in sp.Mul.make_args(apart) if part.has(sp.Add)]
    if len(brackets) == 1 and brackets[0].is_Add:
        top, bottom = base.as_numer_denom()
        apart = min(apart, top / bottom, key=size) if not bottom.has(sp.Function) else apart
    if power.is_Integer:
        return apart**power
    return factor if apart.is_Add else sp.Pow(apart, power, evaluate=False)


def _log_of_base(base: sp.Expr, facts: "Facts") -> sp.Expr:
    if base.is_Rational and base != 0:
        # In primes, so that equal sums of logarithms look equal.
        primes = sp.factorrat(base, limit=1000) if (base.p * base.q).bit_length() <= 64 else _few_primes(base)
        return sp.Add(*(power * sp.log(prime) for prime, power in primes.items()))
    # The negative of one factor is as far apart as it goes.
    return log_of(base, facts) if base.is_Mul and (-base).is_Mul or base.is_Pow else sp.log(base)


def _few_primes(number: sp.Rational) -> dict[sp.Expr, int]:
    """A long number such as (49/50)^1000 as powers of a few small primes; any other, whole."""
    found, rest = {}, number.p * number.q
    for prime in sp.primerange(1000):
        if rest % prime == 0:
            found[sp.Integer(prime)] = power = sp.multiplicity(prime, rest) * (-1 if number.q % prime == 0 else 1)
            rest //= prime ** abs(power)
        if rest == 1 or len(found) == _MOST_PRIMES:
            break
    return found if rest == 1 else {number: 1}


def exp_of(expr: sp.Expr, facts: "Facts") -> sp.Expr:
    """The exponential, with each multiple of a logarithm turned back into a power."""
    if not expr.has(sp.log):
        return sp.exp(expr)
    powers: dict[sp.Expr, sp.Expr] = {}
    rest = []
    for term in sp.Add.make_args(_distributed(expr)):
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        if len(logs) == 1 and not (term / logs[0]).has(sp.log):
            powers[logs[0].args[0]] = powers.get(logs[0].args[0], 0) + term / logs[0]
        else:
            rest.append(term)
    exponent = compact(sp.Add(*rest)).replace(lambda part: part.is_Pow, lambda part: raised(*part.args))
    product = sp.Mul(*(base ** compact(power) for base, power in powers.items()), sp.exp(exponent))
    return _joined_powers(product)


def _distributed(expr: sp.Expr) -> sp.Expr:
    """Products multiplied out over their one factor that holds logarithms."""
    if expr.is_Add:
        return sp.Add(*map(_distributed, expr.args))
    sums = [factor for factor in sp.Mul.make_args(expr) if factor.has(sp.log)]
    if len(sums) != 1 or not sums[0].is_Add:
        return expr
    return sp.Add(*(_distributed(term * (expr / sums[0])) for term in sums[0].args))


def power_of(base: sp.Expr, power: sp.Expr, facts: "Facts") -> sp.Expr:
    """A real power of a base that is not negative, taken factor by factor."""
    if base == 0:
        return {1: sp.S.Zero, -1: sp.oo}.get(facts.sign(power) or 0, base**power)
    if base.is_Number:
        return base**power
    known, rest = _signed_factors(min(factored(base), base, key=_radicand_size), facts)
    if rest == -1:
        return base**power
    powers = (raised(factor, compact(inner * power)) for factor, inner in known)
    return _joined_powers(sp.Mul(*powers, raised(rest, power)))


def raised(base: sp.Expr, power: sp.Expr) -> sp.Expr:
    """The power, with no large number on a logarithm inside: under an `exp`, SymPy would raise the argument to it."""
    sizes = (abs(term.as_coeff_Mul(rational=True)[0]) for term in base.args if base.is_Add and term.has(sp.log))
    scale = max(sizes, default=0)
    return scale**power * (base / scale) ** power if scale > 24 and power.is_Rational else base**power


def _radicand_size(base: sp.Expr) -> int:
    """Squares are cheap under a root, since they come out of it."""
    return sum(size(factor) for factor in sp.Mul.make_args(base) if not factor.as_base_exp()[1].is_even)


def _joined_powers(product: sp.Expr) -> sp.Expr:
    """A product with the powers of each base joined."""
    number, rest = product.as_coeff_Mul()
    factors = [factor.as_base_exp() for factor in sp.Mul.make_args(rest)]
    powers: dict[sp.Expr, sp.Expr] = {}
    for base, power in factors:
        powers[base] = compact(powers[base] + power) if base in powers else power
    if len(powers) == len(factors) or any(power_runs_on(*pair) for pair in powers.items()):
        return product
    return sp.Mul(number, *(base**power for base, power in powers.items()))
