"""Integrals over a parameter whose integrand is a multiple of a standard density in it."""

from contextlib import suppress

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, log_of, neat, terms_in
from derive.model.special import BetaI, GammaP, GammaQ, Q
from derive.model.symbols import DRAWN, X
from derive.model.t_and_f import ChiMGF

ZERO, ONE = sp.S.Zero, sp.S.One


def kernel_integral(joint: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The integral over DRAWN, if the integrand is a multiple of a normal, gamma, beta or power density in it.

    A difference of two tails would lose its digits, so one of the limits must be an end of that density's range.
    """
    with suppress(NoClosedForm):
        constant, moving = sp.expand_power_base(facts.tidy(joint)).as_independent(DRAWN, as_Add=False)
        terms = {term: compact(weight) for term, weight in terms_in(log_of(moving, facts), DRAWN).items()}
        constant *= sp.exp(terms.pop(ONE, ZERO))
        power = terms.pop(sp.log(DRAWN), ZERO) + 1
        for kernel in (_beta_kernel, _power_kernel, _gamma_kernel, _normal_kernel, _levy_kernel):
            if (value := kernel(terms, power, lo, hi, facts)) is not None:
                return _one_exponential(constant * value, facts)
    return None


def _one_exponential(product: sp.Expr, facts: Facts) -> sp.Expr:
    growing, others = sp.sift(sp.Mul.make_args(product), lambda factor: isinstance(factor, sp.exp), binary=True)
    terms = terms_in(sp.Add(*(factor.exp for factor in growing)), X)
    logs = {term: weight for term, weight in terms.items() if isinstance(term, sp.log)}
    exponent = sp.Add(*(compact(weight) * term for term, weight in terms.items() if term not in logs))
    exponent = exponent if exponent.has(sp.log) else neat(compact(exponent), facts)
    return sp.Mul(*others, *(term.args[0] ** weight for term, weight in logs.items()), sp.exp(exponent))


Terms = dict[sp.Expr, sp.Expr]


def _beta_kernel(terms: Terms, a: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    if terms.keys() != {sp.log(1 - DRAWN)} or lo != 0 and hi != 1:
        return None
    b = terms[sp.log(1 - DRAWN)] + 1
    return sp.gamma(a) * sp.gamma(b) / sp.gamma(compact(a + b)) * (BetaI(a, b, hi) if lo == 0 else BetaI(b, a, 1 - lo))


def _power_kernel(terms: Terms, a: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    if terms or facts.sign(a) not in ((-1,) if hi is sp.oo else (1,) if lo == 0 else (1, -1)):
        return None
    return ((0 if hi is sp.oo else hi**a) - (0 if lo == 0 else lo**a)) / a


def _gamma_kernel(terms: Terms, a: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    if len(terms) != 1 or lo != 0 and hi is not sp.oo or lo is -sp.oo:
        return None
    ((term, weight),) = terms.items()
    base, order = term.as_base_exp()
    if base != DRAWN or not order.is_number or facts.sign(shape := a / order) != 1 or facts.sign(weight) != -1:
        return None
    end, below = (hi, order > 0) if lo == 0 else (lo, order < 0)
    share = ONE if end is sp.oo else (GammaP if below else GammaQ)(shape, -weight * end**order)
    return sp.gamma(shape) * neat(-weight, facts) ** -shape / abs(order) * share


def _normal_kernel(terms: Terms, a: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    if DRAWN**2 not in terms or not terms.keys() <= {DRAWN, DRAWN**2} or facts.sign(terms[DRAWN**2]) != -1:
        return None
    precision, slope = compact(-2 * terms[DRAWN**2]), terms.get(DRAWN, ZERO)
    root = facts.tidy(sp.sqrt(precision))
    if a != 1:
        whole = lo == 0 and hi is sp.oo and facts.sign(a) == 1
        return 2 ** (a / 2 - 1) * sp.gamma(a / 2) / root**a * ChiMGF(a, neat(slope / root, facts)) if whole else None
    if lo is not -sp.oo and hi is not sp.oo:
        return None
    end, side = (hi, -1) if lo is -sp.oo else (lo, 1)
    share = ONE if end.is_infinite else Q(side * compact(end * precision - slope) / root)
    return sp.sqrt(2 * sp.pi) / root * sp.exp(slope**2 / precision / 2) * share


def _levy_kernel(terms: Terms, a: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr | None:
    """As when the variance of a normal law is exponential, which makes it Laplace."""
    if terms.keys() != {DRAWN, 1 / DRAWN} or a != sp.S.Half or (lo, hi) != (0, sp.oo):
        return None
    rate = -terms[DRAWN]
    return sp.sqrt(sp.pi / rate) * sp.exp(-2 * sp.sqrt(rate) * sp.sqrt(sp.factor(-terms[1 / DRAWN])))
