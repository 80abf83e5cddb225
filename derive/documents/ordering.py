"""The order in which a textbook writes the factors of a product."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import sympy as sp

from derive.documents.digits import in_tenths, terminating, unwieldy
from derive.documents.notation import Notation
from derive.documents.tables import Tabled
from derive.model.aggregates import Extreme
from derive.model.special import Special
from derive.model.symbols import OwnSymbols
from derive.model.terms import CONSTANT, factors_of, is_linear, is_negative, rank

OPERATORS = (sp.Sum, sp.Product, sp.Integral, Extreme, sp.Derivative)
"""They reach to the end of the term that they stand in."""

_LEADING = (sp.binomial, sp.gamma, sp.factorial)

_LEAST_RADICAND = 30


@dataclass(frozen=True)
class Product:
    """A product as it is written: a sign, a fraction, and the factors that follow the fraction."""

    negative: bool
    above: list[sp.Expr]
    below: list[sp.Expr]
    after: list[sp.Expr]


def arranged(expr: sp.Expr, notation: Notation, decimal: bool = False) -> Product:
    """The factors above and below the line, with no root rationalised and with roots joined.

    With `decimal`, a coefficient that is a short decimal stays whole.
    """
    negative, above, below = _numerator_and_denominator(_with_plain_brackets(expr))
    above = _with_roots_of_decimals(_with_powers_joined(above))
    fractions = [factor for factor in above if factor.is_Rational and factor != 1]
    if len(fractions) == 1 and not any(factor.is_Number for factor in below):
        above.remove(fractions[0])
        root = next((factor for factor in above if _is_root(factor) and factor.base.is_Integer), sp.S.One)
        decimals = notation.decimals and sp.pi not in above
        whole = decimal and not below and terminating(fractions[0])
        top, bottom = ([fractions[0], root], []) if whole else _coefficient(fractions[0], root, decimals)
        above, below = [*top, *(factor for factor in above if factor is not root)], [*bottom, *below]
    above, below = (_as_typed(_in_order(side, notation.own), notation) for side in (above, below))
    above, below = _under_one_root(above, below, notation.own)
    after = _after_the_fraction(above, below, notation.own) if below else []
    return Product(negative, [factor for factor in above if factor not in after], below, after)


def _as_typed(factors: list[sp.Expr], notation: Notation) -> list[sp.Expr]:
    """λT for Tλ, and (λT)^x for T^x λ^x, where the teacher writes λT."""
    for place, (one, after) in enumerate(pairwise(factors)):
        (first, power), (second, other) = one.as_base_exp(), after.as_base_exp()
        if not (first.is_Symbol and second.is_Symbol and power == other):
            continue
        pair = first.name.partition("_")[0], second.name.partition("_")[0]
        forward, backward = pair in notation.products, pair[::-1] in notation.products
        if (forward or backward) and power.is_Symbol:
            joined = [sp.Pow(first * second, power, evaluate=False)]
        else:
            joined = [after, one] if backward and not forward else []
        if joined:
            return [*factors[:place], *joined, *factors[place + 2 :]]
    return factors


def _with_powers_joined(factors: list[sp.Expr]) -> list[sp.Expr]:
    """a^(m + n) for a^m a^n."""
    for first, second in combinations([one for one in factors if one.is_Pow and not one.exp.is_number], 2):
        if first.base == second.base and first.is_commutative:
            power = sp.Pow(first.base, sp.factor_terms(first.exp + second.exp), evaluate=False)
            return _with_powers_joined([power if one is first else one for one in factors if one is not second])
    return factors


def _with_roots_of_decimals(factors: list[sp.Expr]) -> list[sp.Expr]:
    """10^-0.25 and 0.05^(1/3), which SymPy turns into 10^(3/4)/10 and 50^(1/3)/10."""
    roots = [one for one in factors if is_higher_root(one) and one.base.is_Integer]
    powers = dict(one.args for one in roots)
    if powers.keys() == {2, 5} and (excess := powers[2] - powers[5]).q <= 2:
        kept = sp.Mul(2**excess, *(one for one in factors if one.is_Rational))
        others = [one for one in factors if one not in roots and not one.is_Rational]
        return [*factors_of(kept), sp.Pow(10, powers[5], evaluate=False), *others]
    weights = [one for one in factors if one.is_Rational and one != 1]
    if len(roots) != 1 or len(weights) != 1:
        return factors
    joined = _weight_in_the_root(weights[0], *roots[0].args)
    return [*joined, *(one for one in factors if one not in (*roots, *weights))] if joined else factors


def _weight_in_the_root(weight: sp.Rational, base: sp.Integer, power: sp.Rational) -> list[sp.Expr]:
    shift = min(range(-30, 31), key=lambda k: ((weight / base**k).q, (weight / base**k).p))
    if (rest := weight / base**shift) == 1 or base == 10 and rest.q == 1 < weight.q and rest < 10:
        return [rest, sp.Pow(base, power + shift, evaluate=False)]
    if power.p == 1 < weight.q and power.q < 30 and terminating(whole := weight**power.q * base, 2):
        return [sp.Pow(whole, power, evaluate=False)]
    return []


def is_higher_root(factor: sp.Expr) -> bool:
    """Whether it is a number to a fractional power, other than a square root."""
    return bool(factor.is_Pow and factor.base.is_Rational and factor.exp.is_Rational and factor.exp.q > 2)


def _under_one_root(above: list[sp.Expr], below: list[sp.Expr], own: OwnSymbols) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """√(a/b) for √a/√b and A√(n/N) for A√n/√N, and √(2/π) among other factors too."""
    roots = [one for one in above if _is_root(one)]
    if len(below) == len(roots) == 1 and _is_root(below[0]):
        constant = all(rank(one, own) == CONSTANT and not one.is_Add for one in above if one is not roots[0])
        if len(above) == 1 or constant and roots[0].base.free_symbols:
            return [_root(roots[0].base / below[0].base) if one is roots[0] else one for one in above], []
    over, under = sp.sqrt(2), sp.sqrt(sp.pi)
    if over in above and under in below:
        return [_root(2 / sp.pi) if one == over else one for one in above], [one for one in below if one != under]
    return above, below


def _with_plain_brackets(expr: sp.Expr) -> sp.Expr:
    """(7 - √37)/2 for (21/2 - 3√37/2)/3, and 2(1 - ρ) for -2(ρ - 1)."""
    factors = factors_of(expr)
    numbers, brackets = (
        [one for one in factors if test(one)] for test in (lambda one: one.is_Rational, lambda one: one.is_Add)
    )
    if len(brackets) != 1 or not numbers or not expr.is_commutative:
        return expr
    weight, bracket = sp.Mul(*numbers), brackets[0]
    if bracket.is_number and (content := bracket.primitive()[0]) != 1 and weight.q * content.q > 1:
        weight, bracket = weight * content, bracket.primitive()[1]
    if weight < 0 and len(bracket.args) == 2 and -1 in bracket.args:
        weight, bracket = -weight, -bracket
    others = (one for one in factors if one not in (*numbers, *brackets))
    return expr if bracket is brackets[0] else sp.Mul(weight, bracket, *others, evaluate=False)


def _numerator_and_denominator(expr: sp.Expr) -> tuple[bool, list[sp.Expr], list[sp.Expr]]:
    """Whether the product is negative, and its factors above and below the line."""
    negative, above, below = is_negative(expr), [], []
    for factor in map(upright, factors_of(expr)):
        if factor.is_Number:
            above.append(abs(factor))
        elif _divides(factor):
            below += factors_of(factor.base) if factor.exp == -1 else [sp.Pow(factor.base, -factor.exp, evaluate=False)]
        elif factor.is_Add and all(map(is_negative, factor.args)):
            above.append(-factor)
            negative = not negative
        elif factor.is_Add and all(abs(one) == 1 for one in (*factors_of(expr), *above) if one.is_Number):
            weighted = factor.has(sp.Indexed) and any(one.is_number and _divides(one) for one in factors_of(expr))
            above += factor.primitive() if factor.primitive()[0].is_Integer and not weighted else [factor]
        else:
            above.append(factor)
    negative, below = _with_plain_denominator(negative, above, below)
    return negative, above, below


def _divides(factor: sp.Expr) -> bool:
    power = factor.is_Pow and factor.is_commutative and factor.exp.is_Rational
    return bool(power and factor.exp < 0 and not is_higher_root(factor))


def _with_plain_denominator(negative: bool, above: list[sp.Expr], below: list[sp.Expr]) -> tuple[bool, list[sp.Expr]]:
    """14/(20 - T) for -14/(T - 20), and x/(2(a + b)) for x/(2a + 2b)."""
    brackets = [one for one in below if one.is_Add and len(one.args) == 2]
    if len(brackets) == 1 and negative and brackets[0].as_coeff_Add()[0] < 0:
        return False, [-one if one is brackets[0] else one for one in below]
    if len(below) == 1 and brackets and (content := brackets[0].primitive()[0]).is_Integer and content > 1:
        below = below if any(one.is_Number and one != 1 for one in above) else list(brackets[0].primitive())
    return negative, below


def upright(power: sp.Expr) -> sp.Expr:
    """(b/a)^n for (a/b)^-n."""
    if not (power.is_Pow and power.is_commutative and power.base.is_Mul and is_negative(power.exp)) or power.exp == -1:
        return power
    top, bottom = sp.fraction(power.base)
    return power if bottom == 1 else sp.Pow(bottom / top, -power.exp, evaluate=False)


def _coefficient(fraction: sp.Rational, root: sp.Expr, decimals: bool) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """A fraction times the root of an integer, as factors above and below: 1/√2 for √2/2, 1/√7.5 for √30/15."""
    top, bottom, radicand = sp.Integer(fraction.p), sp.Integer(fraction.q), root**2
    if radicand > 1 and bottom % radicand == 0:
        return [top], [bottom / radicand, root]
    square = fraction**2 * radicand
    if sp.gcd(bottom, radicand) > 1 and not unwieldy(square) and terminating(max(square, 1 / square), 4):
        return ([], [_root(1 / square)]) if square < 1 else ([_root(square)], [])
    if radicand > max(square.p, square.q, _LEAST_RADICAND):  # √(90/41) for 3√410/41.
        return [_root(square)], []
    tenths = in_tenths(fraction) or decimals and top > 1 and bottom == 5 or top > 10 and bottom == 5
    return ([fraction, root], []) if tenths or unwieldy(fraction) else ([top, root], [bottom])


def _after_the_fraction(above: list[sp.Expr], below: list[sp.Expr], own: OwnSymbols) -> list[sp.Expr]:
    if any(factor.has(*OPERATORS, sp.exp) or _stands_apart(factor) for factor in below):
        return []
    after = [factor for factor in above if _stands_apart(factor)]
    if not all(factor.is_number for factor in below):
        if len(above) == 1 and isinstance(above[0], sp.log):
            return []
        after = [one for one in after if not (isinstance(one, sp.exp) and is_linear(one.exp))]
    return [factor for factor in above if factor in after or factor in _after_a_long_coefficient(above, below, own)]


def _after_a_long_coefficient(above: list[sp.Expr], below: list[sp.Expr], own: OwnSymbols) -> list[sp.Expr]:
    """The variable of ((a + b)/c) x."""
    varying = [factor for factor in (*above, *below) if rank(factor, own) < CONSTANT]
    long = set(varying).isdisjoint(below) and any(factor.is_Add and factor not in varying for factor in above)
    return [factor for factor in varying if long and not factor.has(sp.Add)]


def facing_the_variable(expr: sp.Expr, own: OwnSymbols) -> sp.Expr:
    """`x - μ` for `μ - x`, in a place where the sign makes no difference."""
    if expr.is_Add and all(map(is_negative, expr.args)):
        return -expr
    if not expr.is_Add or 1 in expr.args or rank(expr, own) == CONSTANT:
        return expr
    return -expr if all(is_negative(term) for term in expr.args if rank(term, own) == rank(expr, own)) else expr


def standardised(z: sp.Expr) -> sp.Expr:
    """(t - 800)/20 for t/20 - 40, since SymPy multiplies a number into a bracket."""
    constant, moving = z.as_coeff_Add()
    slope, variable = moving.as_coeff_Mul()
    if not (constant and variable.is_Symbol and slope.is_Rational and slope.q > 1):
        return z
    unit = abs(1 / slope)
    if not unit.is_Integer or not terminating(constant * unit, 5):
        return z
    return sp.Mul(z * unit, sp.Pow(unit, -1, evaluate=False), evaluate=False)


def _root(radicand: sp.Expr) -> sp.Expr:
    return sp.Pow(radicand, sp.S.Half, evaluate=False)


def _is_root(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp == sp.S.Half)


def _is_count(expr: sp.Expr) -> bool:
    return bool(expr.is_Symbol and expr.name in ("n", "N", "m"))


def _stands_apart(factor: sp.Expr) -> bool:
    """Whether a factor reads better after a fraction than on top of it."""
    base = factor.base if factor.is_Pow else factor
    if isinstance(base, OPERATORS) or base.has(sp.Piecewise, *OPERATORS) or not factor.is_commutative:
        return True
    return bool(base.is_Function and not isinstance(base, (sp.Abs, sp.re, sp.im, *_LEADING)))


def _with_conjugates_joined(factors: list[sp.Expr]) -> list[sp.Expr]:
    """a² - b² for (a + b)(a - b), under a root too."""
    pairs = [factor.as_base_exp() for factor in factors]
    for (first, power), (second, other) in combinations([pair for pair in pairs if pair[0].is_Add], 2):
        if power == other and len(first.args) == len(second.args) == 2 and power in (1, sp.S.Half):
            product = sp.expand_mul(first * second, deep=False)
            if len(product.args) == 2 and not product.has(sp.Function):
                return [product**power, *(one for one in factors if one not in (first**power, second**power))]
    return factors


def _in_order(factors: list[sp.Expr], own: OwnSymbols) -> list[sp.Expr]:
    has_variable = any(one.is_Symbol and rank(one, own) < CONSTANT for one in factors)
    has_count = any(_is_count(one.as_base_exp()[0]) for one in factors if not _is_root(one))
    has_deviation = any(one.is_Add and one.free_symbols for one in factors)

    def place(factor: sp.Expr) -> tuple[int, ...]:
        base = factor.base if factor.is_Pow else factor
        varying = rank(factor, own) < CONSTANT
        if not factor.is_commutative:
            return (9,)
        if factor.is_Number or factor is sp.I:
            return 0, (factor is sp.I) != (sp.pi in factors)  # As in j2πf.
        if isinstance(base, sp.binomial | sp.re | sp.im):
            return (1,) if isinstance(base, sp.binomial) else (7, 1)
        if isinstance(factor, sp.exp) and not varying and has_variable:
            return 3, False, True, True
        if _stands_apart(factor):
            return 8, isinstance(base, OPERATORS), not isinstance(base, sp.exp), isinstance(base, sp.log)
        if factor.is_number and not base.has(Special, Tabled):
            return (2,)
        counter = bool(base.free_symbols) and all(map(_is_count, base.free_symbols))
        if _is_root(factor):
            return (3, False, True, False) if counter and has_deviation else (7,)
        last = base.is_Symbol and (base.name.startswith("\\") or base == own.index)
        bracket = not (base.is_Atom or base.is_Indexed or counter and base.is_Add and not has_count)
        return 3, varying, bracket, rank(base, own) < CONSTANT, not counter, last

    factors = _with_conjugates_joined(factors)
    roots = [factor for factor in factors if _is_root(factor)]
    if sum(root.base.is_Add for root in roots) > 1:
        roots = [root for root in roots if not root.base.is_Add]
    if len(roots) > 1:
        joined = _root(sp.Mul(*(root.base for root in roots), evaluate=not any(root.base.is_Add for root in roots)))
        factors = [joined, *(factor for factor in factors if factor not in roots)]
    return sorted((factor for factor in factors if factor is not sp.S.One), key=place)
