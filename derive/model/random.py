"""What the reading, the derivation and the check all need to know of random parameters."""

import sympy as sp

from derive.model.complex_parts import is_complex
from derive.model.distributions import Affine, Compound, Density, Distribution, Draw, Mass, Mixture, Named, Table
from derive.model.symbols import parameter


def unpacked(law: Distribution) -> tuple[Distribution, list[Draw], list[Draw]]:
    """The law given its random parameters, those drawn once, and those drawn anew, with `phi` for `phi[k]`."""
    if not isinstance(law, Compound):
        return law, [], []
    each = [draw for draw in law.draws if draw.symbol.is_Indexed]
    plain = {draw.symbol: parameter(draw.name, real=not is_complex(draw.symbol)) for draw in each}
    once = [draw for draw in law.draws if draw not in each]
    return law.base.replaced(plain), once, [draw.replaced(plain) for draw in each]


def support_of(law: Distribution) -> tuple[sp.Expr, sp.Expr]:
    """Bounds on the values of a real law."""
    match law:
        case Named(family, arguments):
            lo, hi = family.support(*arguments)
            return sp.sympify(lo), sp.sympify(hi)
        case Density(_, lo, hi) | Mass(_, lo, hi):
            return lo, hi
        case Table(entries):
            return entries[0][0], entries[-1][0]
        case Affine(base, scale, shift) if scale.is_number:
            lo, hi = (scale * end if end.is_infinite else scale * end + shift for end in support_of(base))
            return (lo, hi) if scale > 0 else (hi, lo)
        case Mixture(_, parts):
            lows, highs = zip(*map(support_of, parts), strict=True)
            return sp.Min(*lows), sp.Max(*highs)
    return -sp.oo, sp.oo


def mass_between(law: Named, lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    """The probability of an interval within the support of a continuous law."""
    (first, last), family = support_of(law), law.family
    if lo == first:
        return sp.S.One if hi == last else family.lower(hi, *law.arguments)
    return family.upper(lo, *law.arguments) - (0 if hi == last else family.upper(hi, *law.arguments))
