"""Real and imaginary parts of complex formulas. SymPy's own would multiply out every product."""

from collections.abc import Callable, Mapping

import sympy as sp

from derive.errors import Unsupported

Parts = tuple[sp.Expr, sp.Expr]
ZERO, ONE = sp.S.Zero, sp.S.One
REAL_VALUED = (sp.re, sp.im, sp.Abs)


def is_complex(expr: sp.Basic) -> bool:
    """Whether it holds the imaginary unit or a complex symbol, other than inside re, im or abs."""
    if not expr.args or isinstance(expr, sp.Indexed | sp.IndexedBase):
        return expr is sp.I or bool(expr.is_symbol and expr.is_complex and expr.is_real is None)
    if expr.is_Pow and expr.base.is_Number and expr.base < 0 and expr.exp.is_Rational:
        return not expr.exp.is_Integer  # SymPy may write exp(i pi/4) as (-1)^(1/4).
    return not isinstance(expr, REAL_VALUED) and any(map(is_complex, expr.args))


def parts(z: sp.Expr, of_symbol: Callable[[sp.Expr], Parts] = lambda z: (sp.re(z), sp.im(z))) -> Parts:
    """The real and the imaginary part, in real arithmetic on those of the symbols."""
    if not is_complex(z):
        return z, ZERO
    if z is sp.I:
        return ZERO, ONE
    if z.is_Symbol or z.is_Indexed:
        return of_symbol(z)
    if z.is_Add or z.is_Mul:
        (a, b), *others = (parts(part, of_symbol) for part in z.args)
        for c, d in others:
            a, b = (a + c, b + d) if z.is_Add else (a * c - b * d, a * d + b * c)
        return a, b
    a, b = parts(z.args[0], of_symbol)
    if isinstance(z, sp.conjugate):
        return a, -b
    if isinstance(z, sp.Sum):
        return z.func(a, *z.limits), z.func(b, *z.limits) if b != 0 else ZERO
    if isinstance(z, sp.exp):
        return sp.exp(a) * sp.cos(b), sp.exp(a) * sp.sin(b)
    if z.is_Pow and z.exp == -1:
        return a / (a**2 + b**2), -b / (a**2 + b**2)
    if z.is_Pow and not is_complex(z.exp):
        size, angle = (a**2 + b**2) ** (z.exp / 2), z.exp * sp.atan2(b, a)
        return size * sp.cos(angle), size * sp.sin(angle)
    raise Unsupported("a complex number may stand only in sums, products, real powers, exp, conj, re, im and abs")


def in_real_terms(formula: sp.Basic, pairs: Mapping[sp.Basic, Parts]) -> sp.Basic:
    """The formula with no imaginary unit, and with each complex symbol in `pairs` as those two real ones."""

    def of_symbol(z: sp.Expr) -> Parts:
        if (pair := pairs.get(z.base if z.is_Indexed else z)) is None:
            return sp.re(z), sp.im(z)
        return (pair[0][z.indices], pair[1][z.indices]) if z.is_Indexed else pair

    if not formula.args or isinstance(formula, sp.Indexed | sp.IndexedBase) or not formula.has(sp.I, *pairs):
        return formula
    arguments = [in_real_terms(part, pairs) for part in formula.args]
    if not isinstance(formula, REAL_VALUED):
        return formula.func(*arguments)
    real, imaginary = parts(arguments[0], of_symbol)
    return {sp.re: real, sp.im: imaginary}.get(formula.func, sp.sqrt(real**2 + imaginary**2))


def rectangular(z: sp.Expr) -> sp.Expr:
    real, imaginary = parts(z)
    return real + sp.I * imaginary


def real_factor(z: sp.Expr) -> Parts:
    """The formula as a real factor times a complex one, which is 1 if there is none."""
    # Masked, so that no exponential is taken out of another.
    masks = {wave: sp.Symbol(f"wave {place}", complex=True) for place, wave in enumerate(sp.ordered(z.atoms(sp.exp)))}
    masks = {wave: mask for wave, mask in masks.items() if is_complex(wave)}
    factors = sp.Mul.make_args(sp.factor_terms(z.xreplace(masks)) if is_complex(z) else z)
    others, reals = sp.sift(factors, is_complex, binary=True)
    unmasked = {mask: wave for wave, mask in masks.items()}
    return sp.Mul(*reals).xreplace(unmasked), sp.Mul(*others).xreplace(unmasked)


def conjugate(z: sp.Expr) -> sp.Expr:
    if not is_complex(z):
        return z
    if z.is_number:
        real, imaginary = parts(z)
        return real - sp.I * imaginary
    if z.is_Add and _holds_complex_symbols(z):
        return sp.conjugate(z, evaluate=False)  # Whole, or SymPy would multiply out the real part of a product.
    return z.func(*map(conjugate, z.args)) if z.is_Add or z.is_Mul or z.is_Pow or z.func is sp.exp else sp.conjugate(z)


def _holds_complex_symbols(z: sp.Expr) -> bool:
    return any(map(is_complex, z.free_symbols))


def squared_size(z: sp.Expr) -> sp.Expr:
    """|z|^2, in which a phase has cancelled."""
    if not is_complex(z):
        return z**2
    if z.is_Mul:
        return sp.Mul(*map(squared_size, z.args))
    if z.is_Pow and not is_complex(z.exp):
        return squared_size(z.base) ** z.exp
    if isinstance(z, sp.conjugate | sp.exp):
        return squared_size(z.args[0]) if z.func is sp.conjugate else sp.exp(2 * parts(z.args[0])[0])
    if _holds_complex_symbols(z):
        return sp.Abs(z, evaluate=False) ** 2
    if not z.is_Add:
        return sp.Add(*(part**2 for part in parts(z)))
    crossed = (2 * inner(first, second) for place, first in enumerate(z.args) for second in z.args[:place])
    return sp.Add(*map(squared_size, z.args), *crossed)


def _one_exponential(product: sp.Expr) -> sp.Expr:
    waves, others = sp.sift(sp.Mul.make_args(product), lambda factor: isinstance(factor, sp.exp), binary=True)
    return sp.Mul(*others, sp.exp(sp.Add(*(wave.exp for wave in waves)))) if len(waves) > 1 else product


def inner(w: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Re(conj(w) z), the dot product of two points of the plane."""
    (scale, w), (weight, z) = real_factor(w), real_factor(z)
    shared = [factor for factor in sp.Mul.make_args(w) if factor in sp.Mul.make_args(z)]
    w, z = (sp.Mul(*(factor for factor in sp.Mul.make_args(side) if factor not in shared)) for side in (w, z))
    product = _one_exponential(conjugate(w) * z)
    if any(side.is_Add and side.has(sp.exp) for side in (w, z)):
        rest = sp.Add(*(inner(one, other) for one in sp.Add.make_args(w) for other in sp.Add.make_args(z)))
    elif _holds_complex_symbols(product) and w.free_symbols and z.free_symbols:
        rest = sp.re(product, evaluate=False)
    else:
        rest = sp.expand_mul(parts(product)[0])
    return scale * weight * squared_size(sp.Mul(*shared)) * rest
