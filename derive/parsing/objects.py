"""Hypotheses given as SymPy objects. They are written in the problem language, and then read like any other."""

from typing import Any

import sympy as sp

from derive.errors import InputError, Unsupported
from derive.model.families import FAMILIES
from derive.parsing.expressions import CONSTANTS
from derive.parsing.names import canonical_name
from derive.parsing.printing import exact_text

_SPELLINGS = {
    **{name: name + "({0})" for name in ("Exponential", "Rayleigh", "StudentT", "ChiSquared", "Poisson", "Geometric")},
    **{name: name + "({0}, {1})" for name in ("Uniform", "Beta", "Laplace", "Cauchy", "Logistic")},
    **{name: name + "(scale={0}, shape={1})" for name in ("Pareto", "Weibull")},
    "Normal": "Normal(mean={0}, sd={1})",
    "Gamma": "Gamma(shape={0}, scale={1})",
    "LogNormal": "LogNormal(mu={0}, sigma={1})",
    "Bernoulli": "({2}) + (({1}) - ({2}))*Bernoulli({0})",
    "Binomial": "({0})*({3}) + (({2}) - ({3}))*Binomial({0}, {1})",
}
"""By the name of the `sympy.stats` class, with its arguments in SymPy's order."""

_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le, "nonzero": sp.Ne}


def law_text(item: sp.Basic, symbols: dict[str, sp.Basic]) -> str:
    """The text of a random variable or a density. The user's symbols are added to `symbols`."""
    from sympy.stats.rv import RandomSymbol  # Slow to import, and loaded already if the user has one.

    if hasattr(item, "pdf") and hasattr(item, "set"):
        return _distribution_text(item, symbols)
    variables = list(sp.ordered(item.atoms(RandomSymbol)))
    if not variables:
        return _density_text(item, symbols)
    stand_ins = {variable: sp.Dummy() for variable in variables}
    plain = item.xreplace(stand_ins)
    slopes = [plain.diff(dummy) for dummy in stand_ins.values()]
    if any(slope == 0 or slope.has(*stand_ins.values()) for slope in slopes):
        raise InputError("only shifts, multiples and sums of sympy.stats variables can be hypotheses")
    terms = [_text(plain.xreplace(dict.fromkeys(stand_ins.values(), sp.S.Zero)), symbols)]
    for variable, slope in zip(variables, slopes, strict=True):
        law = _distribution_text(getattr(variable.pspace, "distribution", None), symbols)
        terms.append(f"({_text(slope, symbols)})*({law})")
    return " + ".join(terms)


def stated_signs(symbols: dict[str, sp.Basic]) -> list[str]:
    """The assumptions that the user's symbols carry."""
    found = []
    for name, symbol in symbols.items():
        relation = next((relation for word, relation in _SIGNS.items() if getattr(symbol, f"is_{word}")), None)
        if relation and name != "x":
            found.append(f"{name} {relation.rel_op} 0")
    return found


def _text(expr: sp.Basic, symbols: dict[str, sp.Basic]) -> str:
    for symbol in sp.ordered(expr.atoms(sp.Symbol)):
        name = canonical_name(symbol.name)
        if name in CONSTANTS or not name.isidentifier():
            raise InputError(
                f"the symbol {symbol} needs another name: e, pi and oo are constants, and a name is like mu_0"
            )
        if name != "x" and symbols.setdefault(name, symbol) != symbol:
            raise InputError(f"two different SymPy symbols are named {name}")
    return exact_text(expr)


def _distribution_text(distribution: Any, symbols: dict[str, sp.Basic]) -> str:
    name = type(distribution).__name__.removesuffix("Distribution")
    if name in _SPELLINGS:
        return _SPELLINGS[name].format(*(_text(argument, symbols) for argument in distribution.args))
    if name == "MultivariateNormal":
        mean, covariance = map(sp.Matrix, distribution.args)
        rows = [f"[{', '.join(_text(entry, symbols) for entry in row)}]" for row in (mean, *covariance.tolist())]
        return f"N({rows[0]}, [{', '.join(rows[1:])}])"
    if isinstance(getattr(distribution, "dict", None), dict | sp.Dict):
        pairs = (
            f"{_text(sp.S(value), symbols)}: {_text(sp.S(mass), symbols)}" for value, mass in distribution.dict.items()
        )
        return "Table({" + ", ".join(pairs) + "})"
    support = getattr(distribution, "set", None)
    if not isinstance(support, sp.Interval | sp.Range) and support not in (sp.Naturals, sp.Naturals0, sp.Integers):
        raise Unsupported(f"this kind of sympy.stats variable is not known. The families are {', '.join(FAMILIES)}.")
    inside = (distribution.pdf(sp.Symbol("x", real=True)), support.inf, support.sup)
    form = "Density" if isinstance(support, sp.Interval) else "Mass"
    return f"{form}({', '.join(_text(part, symbols) for part in inside)})"


def _density_text(formula: sp.Basic, symbols: dict[str, sp.Basic]) -> str:
    if isinstance(formula, sp.Lambda):
        formula = formula(sp.Symbol("x", real=True))
    free = formula.free_symbols
    named = [symbol for symbol in free if str(symbol) == "x"] or list(free)
    if len(named) != 1:
        raise InputError("a density must be a formula in a symbol named x")
    (variable,) = named
    symbols.setdefault("x", variable)
    lo = 0 if variable.is_nonnegative else -sp.oo
    formula = formula.replace(sp.Heaviside, lambda step, *_: sp.Piecewise((1, step >= 0), (0, True)))
    return f"Density({_text(formula.xreplace({variable: sp.Symbol('x', real=True)}), symbols)}, {lo}, oo)"
