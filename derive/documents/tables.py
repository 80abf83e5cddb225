"""Special functions as a course's tables have them: Φ and z, chi-square, t and F, and sums of probabilities."""

from typing import Any

import sympy as sp

from derive.documents.notation import Notation
from derive.model.special import Probability, Q, Qinv, Quantile, Special, evaluated
from derive.model.terms import is_negative

PHI, PHI_INVERSE = sp.Function("Phi"), sp.Function("Phiinv")
_LONGEST_LEVEL = 3
"""The operations in a probability that can still stand in a subscript."""
_LARGEST_ENTRY = 10**4


class Tabled(sp.Function):
    """A function that is only printed. The last `%s` of its layout is its argument, and the others are scripts."""

    layout: str
    is_commutative = True


class Entry(Tabled):
    """A positive number as a table gives it, which takes part in no arithmetic."""

    layout = "%s"


def _tabled(name: str, layout: str) -> Any:
    return sp.FunctionClass(name, (Tabled,), {"layout": layout, "__module__": __name__})


_Z = _tabled("NormalPoint", "z_{%s}")
_LAWS = {
    "Chi": r"\chi^2_{%s}",
    "NoncentralChi": r"{\chi'}^2_{%s}(%s)",
    "Student": "t_{%s}",
    "NoncentralStudent": "t'_{%s}(%s)",
    "Fisher": "F_{%s, %s}",
    "NoncentralFisher": "F'_{%s, %s}(%s)",
}
_ABOVE = {name: _tabled(f"{name}Above", rf"P\left({law} \ge %s\right)") for name, law in _LAWS.items()}
_BELOW = {name: _tabled(f"{name}Below", rf"P\left({law} \le %s\right)") for name, law in _LAWS.items()}
_POINT = {name: _tabled(f"{name}Point", law[:-1] + r",\,%s}") for name, law in _LAWS.items() if "(" not in law}
_TAIL = {name: _tabled(f"{name}Tail", rf"Q_{{{law}}}\left(%s\right)") for name, law in _LAWS.items()}
_TAIL_INVERSE = _tabled("ChiTailInverse", r"Q_{\chi^2_{%s}}^{-1}\left(%s\right)")


def in_tables(expr: sp.Expr, notation: Notation, subtracted: bool = False) -> sp.Expr:
    """The same value. Only sums, products and powers are entered, since the printer comes back for the rest."""
    if isinstance(expr, Q | Qinv):
        return _normal(expr, notation, subtracted) if notation.statistics else expr
    if isinstance(expr, Special):
        found = _function(expr, notation)
        return expr if found is None else found
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow) or not expr.has(Special):
        return expr
    parts = tuple(in_tables(part, notation, is_negative(expr)) for part in expr.args)
    if expr.is_Add and [one.as_coeff_Add()[0] for one in parts] == [1, 1] and all(one.func is Q for one in expr.args):
        # Two tails are 1 - Φ(c - δ) + Φ(-c - δ), where a sum would gather their ones.
        upper, lower = sorted(expr.args, key=lambda one: -sum(map(is_negative, sp.Add.make_args(one.args[0]))))
        return in_tables(upper, notation) + PHI(-in_tables(lower.args[0], notation))
    return expr if parts == expr.args else expr.func(*parts)


def looked_up(number: sp.Expr, notation: Notation) -> sp.Expr | None:
    """With the value of each point of a table, and with each tail's argument in figures. None if it has neither."""

    def entry(value: sp.Expr) -> sp.Expr:
        figures = evaluated(value, 20)
        return sp.sign(figures) * Entry(abs(figures), evaluate=False)

    def read(expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, Quantile):
            weight = in_tables(expr, notation).as_coeff_Mul()[0]
            return weight * entry(expr / weight)
        if not isinstance(expr, Probability):
            return expr.func(*map(read, expr.args)) if expr.has(Special) else expr
        # A chi-square table is entered with twice the argument of a gamma tail, and with the squares of Marcum's.
        names = {type(part).__name__ for part in in_tables(expr, notation).atoms(Tabled)}
        squares, scale = any("NoncentralChi" in name for name in names), 1 + any(name[:3] == "Chi" for name in names)
        arguments = (
            one if one.is_Rational or squares and (one**2).is_Rational else sp.sqrt(entry(one**2)) if squares
            else entry(scale * one) / scale
            for one in expr.args
        )  # fmt: skip
        return expr.func(*arguments, evaluate=False)

    found = number if in_tables(number, notation).has(sp.Sum, sp.Integral) else read(number)
    entries = [entry.args[0] for entry in found.atoms(Entry)]
    return found if entries and max(entries) < _LARGEST_ENTRY else None


def _function(expr: Special, notation: Notation) -> sp.Expr | None:
    name, (*shape, last) = type(expr).__name__, expr.args
    if name in ("GammaP", "GammaQ", "BetaI") and _are_counts(sp.Tuple(*shape), notation):
        return _sum_of_masses(name, shape, last, notation)
    law, upper, inverse = name.removesuffix("inv")[:-1], name.removesuffix("inv").endswith("Q"), name.endswith("inv")
    if law == "Gamma" and (not shape[0].is_number or (2 * shape[0]).is_Integer):
        if inverse:
            return _point("Chi", [2 * shape[0]], last if upper else 1 - last, notation) / 2
        return _tail("Chi", [2 * shape[0]], 2 * last, upper, notation)
    # Radar keeps Marcum's function.
    if law == "Marcum" and not inverse and (notation.statistics or shape[0] != 1 and not notation.circular):
        return _tail("NoncentralChi", [2 * shape[0], shape[1] ** 2], last**2, upper, notation)
    if notation.statistics and law in (_POINT if inverse else _LAWS):
        return (
            _point(law, shape, last if upper else 1 - last, notation)
            if inverse
            else _tail(law, shape, last, upper, notation)
        )
    return None


def _normal(expr: Special, notation: Notation, subtracted: bool) -> sp.Expr:
    (z,) = expr.args
    if isinstance(expr, Q):
        inner = in_tables(z, notation)
        # A lower tail has the threshold first, as in Φ((c - μ)/σ).
        brackets = [one for one in sp.Mul.make_args(inner) if one.is_Add and one.has(notation.own.t)]
        if len(brackets) == 1 and not is_negative(inner) and brackets[0].coeff(notation.own.t) == -1:
            return PHI(inner.xreplace({brackets[0]: -brackets[0]}))
        # A power is Φ(δ - z_α), and β is Φ(z_α - δ). Otherwise the argument is positive, as in a table.
        lower = not subtracted if z.is_Add and z.has(Qinv) else is_below_zero(z)
        return PHI(-inner) if lower else 1 - PHI(inner)
    lower = z > sp.S.Half if z.is_Rational else (1 - z).is_Symbol
    return -_Z(1 - z) if lower else _Z(z) if sp.count_ops(z) <= _LONGEST_LEVEL else PHI_INVERSE(1 - z)


def is_below_zero(z: sp.Expr) -> bool:
    if z.is_number and not z.has(Tabled):
        return bool(z.evalf(15).is_negative)
    return all(map(is_negative, sp.Add.make_args(z))) and not (z.is_Add and z.has(Tabled))


def _tail(law: str, shape: list[sp.Expr], at: sp.Expr, upper: bool, notation: Notation) -> sp.Expr:
    at = in_tables(at, notation)
    if notation.statistics:
        return (_ABOVE if upper else _BELOW)[law](*shape, at)
    return _TAIL[law](*shape, at) if upper else 1 - _TAIL[law](*shape, at)


def _point(law: str, shape: list[sp.Expr], level: sp.Expr, notation: Notation) -> sp.Expr:
    """The point that the law exceeds with this probability."""
    return (_POINT[law] if notation.statistics else _TAIL_INVERSE)(*shape, level)


def _are_counts(shape: sp.Tuple, notation: Notation) -> bool:
    """Whether these are whole numbers that count outcomes, and not halves of degrees of freedom."""
    rounded = shape.atoms(sp.floor, sp.ceiling)
    wholes = {
        part: sp.Dummy(integer=True) for part in (*rounded, *notation.integers, *[notation.own.t] * notation.counts)
    }
    return bool(rounded or notation.counts) and all(one.is_integer for one in shape.xreplace(wholes))


def _sum_of_masses(name: str, shape: list[sp.Expr], last: sp.Expr, notation: Notation) -> sp.Expr:
    """A binomial or a Poisson tail."""
    j = notation.own.count
    if name == "BetaI":
        trials = shape[0] + shape[1] - 1
        # A lower tail comes as an upper tail of the failures.
        lower = any(term.could_extract_minus_sign() and term.has(notation.own.t) for term in sp.Add.make_args(shape[0]))
        p, ends = (1 - last, (0, shape[1] - 1)) if lower else (last, (shape[0], trials))
        powers = [sp.Pow(p, j, evaluate=False), sp.Pow(1 - p, trials - j, evaluate=False)]
        powers = [sp.Pow(last, trials, evaluate=False)] if last == sp.S.Half else powers
        return sp.Sum(sp.Mul(sp.binomial(trials, j, evaluate=False), *powers, evaluate=False), (j, *ends))
    below = sp.Sum(sp.exp(-last) * last**j / sp.factorial(j), (j, 0, shape[0] - 1))
    return below if name == "GammaQ" else 1 - below
