"""Distributions in LaTeX."""

import re
from collections.abc import Iterable

import sympy as sp

from derive.documents.printer import TextbookPrinter, fenced
from derive.model import distributions as laws
from derive.model.general import MatrixNormal, unit
from derive.model.terms import is_negative

_NAMES = {
    "Normal": r"\mathcal{N}",
    "Exponential": r"\mathrm{Exp}",
    "Uniform": r"\mathcal{U}",
    "Binomial": r"\mathrm{Bin}",
    "NegativeBinomial": r"\mathrm{NegBin}",
}
_SUBSCRIPTED = {
    "ChiSquared": r"\chi^2",
    "NoncentralChiSquared": r"\chi^2",
    "FluctuatingChiSquared": r"\bar\chi^2",
    "StudentT": r"\mathrm{t}",
    "NoncentralT": r"\mathrm{t}'",
    "F": r"\mathrm{F}",
    "NoncentralF": r"\mathrm{F}'",
}
"""Families whose degrees of freedom are a subscript."""
_KEYWORDS = {"Gamma", "Pareto", "Weibull", "InverseGamma", "Hypergeometric"}
"""Families whose arguments books give in different orders or senses."""

_MOST_PARTS = 6


def _member_tex(law: laws.Named, printer: TextbookPrinter) -> str:
    family, written = law.family, list(map(printer.doprint, law.arguments))
    if family.name in _SUBSCRIPTED:
        scripts = sum(word.startswith("df") for word in family.parameters)
        name, written = f"{_SUBSCRIPTED[family.name]}_{{{', '.join(written[:scripts])}}}", written[scripts:]
        name = re.sub(r"\\mathrm\{(.)\}", r"\1", name) if printer.notation.statistics else name
    else:
        name = _NAMES.get(family.name, rf"\mathrm{{{family.name}}}")
    if family.name in _KEYWORDS:
        written = [rf"\text{{{word} }} {tex}" for word, tex in zip(family.parameters, written, strict=True)]
    return name + fenced(", ".join(written)) if written else name


def law_tex(law: laws.Distribution, printer: TextbookPrinter) -> str:
    write = printer.doprint

    def call(name: str, arguments: Iterable[str]) -> str:
        return name + fenced(", ".join(arguments))

    def part(inner: laws.Distribution) -> str:
        tex = law_tex(inner, printer)
        return fenced(tex) if isinstance(inner, laws.Mixture | laws.Affine | laws.SumOf) else tex

    def times(weight: sp.Expr, inner: laws.Distribution) -> str:
        lead = {1: "", -1: "-"}.get(weight, (fenced(write(weight)) if weight.is_Add else write(weight)) + r" \, ")
        return lead + part(inner)

    def some(written: list[str], dots: str) -> list[str]:
        return written if len(written) <= _MOST_PARTS else [*written[:2], dots, written[-1]]

    match law:
        case MatrixNormal(mean, covariance):
            return call(_NAMES["Normal"], map(write, (mean, covariance)))
        case laws.GaussianVector((mean,), ((variance,),)) if mean.has(unit):
            return call(_NAMES["Normal"], (write(mean), write(variance * sp.Identity(1))))
        case laws.Named():
            return _member_tex(law, printer)
        case laws.Multinomial(trials, shares):
            return r"\mathrm{Mult}" + fenced(
                f"{write(trials)}; " + ", ".join(some(list(map(write, shares)), r"\ldots"))
            )
        case laws.ComplexNormal(mean, variance):
            return call(r"\mathcal{CN}", (write(mean), write(variance)))
        case laws.GaussianVector(mean, covariance):
            return call(r"\mathcal{N}", (write(sp.ImmutableMatrix(mean)), write(sp.ImmutableMatrix(covariance))))
        case laws.Independent(parts):
            return r" \times ".join(some(list(map(part, parts)), r"\cdots"))
        case laws.SumOf(parts):
            return " + ".join(some(list(map(part, parts)), r"\cdots"))
        case laws.Mixture(weights, parts):
            return " + ".join(some(list(map(times, weights, parts)), r"\cdots"))
        case laws.Affine(base, scale, shift):
            if shift == 0:
                return times(scale, base)
            return f"{write(shift)} " + (
                f"- {times(-scale, base)}" if is_negative(scale) else f"+ {times(scale, base)}"
            )
        case laws.Compound(base, _):
            return law_tex(base, printer)
        case laws.Table(entries):
            pairs = [rf"{write(value)} \colon {write(mass)}" for value, mass in entries]
            return fenced(", ".join(some(pairs, r"\ldots")), r"\{", r"\}")
        case laws.Density(formula, lo, hi) | laws.Mass(formula, lo, hi):
            kind = "mass" if law.discrete else "density"
            return fenced(
                rf"\text{{{kind} }} {write(formula)} \text{{ from }} {write(lo)} \text{{ to }} {write(hi)}", "[", "]"
            )
    raise TypeError(f"no LaTeX for {law!r}")
