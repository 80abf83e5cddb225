"""Integrals by a short table of rules. SymPy's general integrator can run for minutes."""

from collections.abc import Callable, Iterator

import sympy as sp

from derive.algebra.facts import Facts
from derive.algebra.failure import NoClosedForm
from derive.algebra.forms import coefficients, collected, compact, factored, line_in, masked, terms_in
from derive.algebra.inverting import invert
from derive.algebra.limits import INFINITIES, limit_at
from derive.algebra.patience import rationed
from derive.algebra.splitting import smooth_pieces
from derive.model.special import BetaI, GammaQ, Probability, Q, Quantile, Special

_DEPTH = 3
_STEPS = 3_000
"""A search that has found nothing by then is left, so that the results that do not need it are kept."""
_SPELT_OUT = 6
"""The greatest whole shape for which an incomplete gamma function is written as a polynomial."""

Rule = Callable[[sp.Expr, sp.Symbol, Facts, int], sp.Expr | None]


def integral(expr: sp.Expr, variable: sp.Symbol, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The integral from `lo` up to `hi`, infinite if it diverges, or None if no rule applies."""
    try:
        with rationed(_STEPS):
            pieces = smooth_pieces(expr, variable, lo, hi, facts)
            total = sp.Add(*(smooth_integral(piece, variable, start, end, facts) for start, end, piece in pieces))
    except NoClosedForm:
        return None
    return None if total.has(sp.nan) else compact(facts.tidy(total))


def smooth_integral(expr: sp.Expr, variable: sp.Symbol, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr:
    inside = facts.within(variable, lo, hi)
    primitive = antiderivative(expr, variable, inside)
    start, end = (limit_at(primitive, variable, point, inside) for point in (lo, hi))
    return end if end in INFINITIES and start != end else -start if start in INFINITIES else end - start


def antiderivative(expr: sp.Expr, variable: sp.Symbol, facts: Facts, depth: int = _DEPTH) -> sp.Expr:
    """An antiderivative on the interval that the facts confine the variable to. Raises NoClosedForm."""
    constant, moving = facts.tidy(expr).as_independent(variable, as_Add=False)
    if moving.is_Pow and moving.base.is_Add and (found := _power(moving, variable, facts, depth)) is not None:
        return constant * found
    try:
        terms = terms_in(moving, variable).items()
        return sp.Add(
            *(constant * weight * _of_term(facts.tidy(term), variable, facts, depth) for term, weight in terms)
        )
    except NoClosedForm:
        if len(terms_in(moving, variable)) == 1:
            raise
        return constant * _of_term(moving, variable, facts, depth)


def _of_term(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr:
    constant, term = term.as_independent(x, as_Add=False)
    if term == 1:
        return constant * x
    rules: list[Rule] = [_power, _exponential, _gamma, _beta, _reciprocal_quadratic, _wave]
    for rule in rules + ([_gaussian, _partial_fractions, _by_parts, _substitution] if depth else []):
        if (found := rule(term, x, facts, depth - 1)) is not None:
            return constant * found
    raise NoClosedForm("the integral", term)


def _exponent_apart(term: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The term as (rest, exponent) with term = rest * exp(exponent)."""
    pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(term)]
    moving = [(base, power) for base, power in pairs if power.has(x) and not base.has(x)]
    rest = sp.Mul(*(base**power for base, power in pairs if (base, power) not in moving))
    return rest, sp.Add(*(power * sp.log(base) for base, power in moving))


def _power(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    base, power = term.as_base_exp()
    line = None if power.has(x) else line_in(base, x)
    if line is None:
        return None
    if power.is_negative and not facts.sign(base):
        raise NoClosedForm("a pole may lie inside the interval")
    if facts.settled_sign(power + 1) == 0:
        return sp.log(base * facts.settled_sign(base)) / line[0]
    return base ** (power + 1) / (compact(power + 1) * line[0])


def _exponential(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """A polynomial times the exponential of a line."""
    polynomial, exponent = _exponent_apart(term, x)
    line, found = line_in(exponent, x), coefficients(polynomial, x, _SPELT_OUT)
    if line is None or found is None or not facts.settled_sign(line[0]):
        return None
    series = sp.Add(
        *((-1) ** order * polynomial.diff(x, order) / line[0] ** (order + 1) for order in range(len(found)))
    )
    return compact(series) * term / polynomial


def _gamma(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """x^p exp(-a x^q) for a positive x."""
    rest, exponent = _exponent_apart(term, x)
    terms = terms_in(exponent, x)
    constant = terms.pop(sp.S.One, sp.S.Zero)
    base, power = (x, sp.S.Zero) if rest == 1 else rest.as_base_exp()
    if len(terms) != 1 or base != x or facts.sign(x) != 1:
        return None
    ((monomial, weight),) = terms.items()
    inner, degree = monomial.as_base_exp()
    shape, z = compact((power + 1) / degree), -weight * monomial
    if inner != x or facts.sign(weight) != -1 or facts.sign(shape) != 1 or (degree == 2 and power.is_Integer):
        return None
    tail = GammaQ(shape, z)
    if shape.is_Integer and shape <= _SPELT_OUT:
        tail = sp.exp(-z) * sp.Add(*(z**order / sp.factorial(order) for order in range(shape)))
    return -sp.exp(constant) * sp.gamma(shape) * tail / (degree * (-weight) ** shape)


def _gaussian(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """x^m times the exponential of a quadratic that opens downwards."""
    rest, exponent = _exponent_apart(term, x)
    quadratic, monomial = coefficients(exponent, x, 2), coefficients(rest, x, _SPELT_OUT)
    if not quadratic or len(quadratic) != 3 or not monomial or facts.sign(quadratic[2]) != -1:
        return None
    c, b, a = quadratic
    mean, sd = compact(-b / (2 * a)), facts.tidy(sp.sqrt(-1 / (2 * a)))
    moments = [-sp.sqrt(2 * sp.pi) * sd * sp.exp(compact(c - a * mean**2)) * Q((x - mean) / sd)]
    for m in range(1, len(monomial)):
        earlier = (m - 1) * moments[m - 2] if m > 1 else 0
        moments.append(mean * moments[m - 1] + sd**2 * (earlier - x ** (m - 1) * sp.exp(exponent)))
    return sp.Add(*(weight * moment for weight, moment in zip(monomial, moments, strict=True)))


def _beta(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """The product of powers of two lines, between their zeros."""
    pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(term)]
    lines = [None if power.has(x) or power.is_Integer else line_in(base, x) for base, power in pairs]
    if len(pairs) != 2 or lines[0] is None or lines[1] is None or facts.sign(lines[0][0] * lines[1][0]) != -1:
        return None
    (left, a), (right, b) = ((base, power + 1) for base, power in pairs)
    if not facts.sign(a) == facts.sign(b) == facts.sign(left) == facts.sign(right) == 1:
        return None
    top_left, top_right = left.subs(x, -lines[1][1] / lines[1][0]), right.subs(x, -lines[0][1] / lines[0][0])
    whole = top_left**a * top_right ** (b - 1) * sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)
    return whole * BetaI(a, b, compact(left / top_left)) / lines[0][0]


def _reciprocal_quadratic(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """A line over a quadratic with no real root, and one over the root of a quadratic that opens downwards."""
    top, bottom = term.as_numer_denom()
    base, power = bottom.as_base_exp()
    line, quadratic = coefficients(top, x, 1), coefficients(base, x, 2)
    if not line or not quadratic or len(quadratic) != 3:
        return None
    c, b, a = quadratic
    centre = compact(-b / (2 * a))
    spread = compact(c / a - centre**2)
    if power == 1 and facts.sign(spread) == 1:
        width, slope = facts.tidy(sp.sqrt(spread)), line[1] if len(line) > 1 else 0
        angle = top.subs(x, centre) * sp.atan((x - centre) / width) / (a * width)
        return angle + slope * sp.log((x - centre) ** 2 + spread) / (2 * a)
    if power == sp.S.Half and len(line) == 1 and facts.sign(a) == facts.sign(spread) == -1:
        return top * sp.asin((x - centre) / facts.tidy(sp.sqrt(-spread))) / sp.sqrt(-a)
    return None


def _wave(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """A polynomial times a sine or cosine of a line, or the square of one."""
    polynomial, wave = term.as_independent(sp.sin, sp.cos, as_Add=False)
    base, power = wave.as_base_exp()
    line = line_in(base.args[0], x) if isinstance(base, sp.sin | sp.cos) else None
    found = coefficients(polynomial, x, _SPELT_OUT)
    if line is None or found is None or power not in (1, 2) or not facts.settled_sign(line[0]):
        return None
    if power == 2:
        side = 1 if isinstance(base, sp.cos) else -1
        return antiderivative(polynomial * (1 + side * sp.cos(2 * base.args[0])) / 2, x, facts, depth + 1)
    shifted = (
        base.func(base.args[0] + (order - 1) * sp.pi / 2) / line[0] ** (order + 1) for order in range(len(found))
    )
    return sp.Add(*(polynomial.diff(x, order) * primitive for order, primitive in enumerate(shifted)))


def _partial_fractions(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    top, bottom = (coefficients(part, x, 4) for part in term.as_numer_denom())
    rational, constants = masked(term)
    if not top or not bottom or len(rational.free_symbols) > 4:
        return None
    parts = sp.apart(rational, x).xreplace(constants)
    return sp.Add(*(antiderivative(part, x, facts, depth) for part in parts.args)) if parts.is_Add else None


def _by_parts(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """A power of x times a function that differentiation simplifies."""
    for factor in sp.Mul.make_args(term):
        function, power = factor.as_base_exp()
        rest = term / factor
        simplifies = isinstance(function, sp.log | sp.atan | sp.asin | Probability) and power in (1, 2)
        simplifies &= not function.has(Quantile)
        if (
            simplifies
            and not any(part.has(x) for part in function.args[:-1])
            and (rest == 1 or rest.as_base_exp()[0] == x)
        ):
            primitive = antiderivative(rest, x, facts, 0)
            return primitive * factor - antiderivative(primitive * factor.diff(x), x, facts, depth)
    return None


def _inner_parts(term: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    parts = (part for part in sp.preorder_traversal(term) if isinstance(part, sp.Expr) and part.has(x))
    yield from [part for part in dict.fromkeys(parts) if part not in (term, x) and not part.is_Mul][:6]


def _substitution(term: sp.Expr, x: sp.Symbol, facts: Facts, depth: int) -> sp.Expr | None:
    """u = g(x), where g' divides out or g has an inverse."""
    u = sp.Symbol(f"substitute {depth}", real=True)
    for inner in () if term.has(Special) else _inner_parts(term, x):
        rest = factored(facts.tidy(term / inner.diff(x))).xreplace({inner: u})
        side = facts.sign(inner)
        known = facts.given(side * u > 0) if side else facts
        if rest.has(x):
            inverse = invert(inner, x, u, facts) if facts.sign(inner.diff(x)) else None
            if inverse is None:
                continue
            rest = known.tidy(rest.xreplace({x: inverse}))
        try:
            return collected(antiderivative(rest, u, known, min(depth, 1)), u).xreplace({u: inner})
        except NoClosedForm:
            continue
    return None
