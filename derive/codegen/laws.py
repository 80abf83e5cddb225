"""Source that builds the numeric laws of a problem's hypotheses, and the same laws in memory."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from derive.codegen.densities import NearFormula, Printer
from derive.codegen.matrices import matrix_laws_source
from derive.codegen.names import claimed
from derive.codegen.series import steadied
from derive.codegen.writer import ModuleWriter
from derive.errors import Unsupported
from derive.evaluation.calling import keywords, python_name
from derive.model.aggregates import Extreme
from derive.model.complex_parts import is_complex
from derive.model.complex_parts import parts as complex_parts
from derive.model.derivation import Reduced
from derive.model.distributions import (
    Affine,
    ComplexNormal,
    Compound,
    Density,
    Distribution,
    GaussianVector,
    Independent,
    Integrated,
    Mass,
    Mixture,
    Multinomial,
    Named,
    SumOf,
    Table,
)
from derive.model.families import NORMAL, Family
from derive.model.problem import ProblemRecord, Values
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, DRAWN, X, parameter

_MODEL = ("parameters", "assume", "implied", "integers", "samples", "index", "taken_names")
"""All of a problem, beside its hypotheses, that their numeric laws depend on."""
_HOMES = {
    "scalars": "Continuous AffineLaw MixtureLaw real_roots",
    "counts": "Counts TableLaw",
    "convolution": "Shifts Convolution",
    "products": "CellCounts Components VectorMixture Samples ComponentSamples",
    "gaussians": "Gaussian RealGaussian ComplexGaussian GaussianSamples gaussian_ratio stacked",
    "line": "line_ratio",
    "sums": "summed_ratio",
    "monte_carlo": "monte_carlo_ratio",
    "ratio": "Ratio",
    "averages": "marginal MarginalCounts SharedSamples RatioOfStatistic out_of_reach",
}


def _is_normal(law: Distribution) -> bool:
    return isinstance(law, Named) and law.family is NORMAL


def _as_gaussian(law: Distribution) -> Distribution:
    """The law, with independent normal components as one Gaussian vector."""
    if isinstance(law, Mixture):
        return Mixture(law.weights, tuple(map(_as_gaussian, law.parts)))
    if not (isinstance(law, Independent) and all(map(_is_normal, law.parts))):
        return law
    means, variances = zip(*(part.arguments for part in law.parts), strict=True)  # type: ignore[attr-defined]
    rows = (tuple(entry if i == j else sp.S.Zero for j in range(len(means))) for i, entry in enumerate(variances))
    return GaussianVector(means, tuple(rows))


def _as_independent(law: Distribution) -> Distribution:
    """The law, with a diagonal covariance as independent components."""
    if not isinstance(law, GaussianVector):
        return law
    if any(entry != 0 for i, row in enumerate(law.covariance) for entry in row[:i]):
        return law
    return Independent(tuple(Named(NORMAL, (mean, law.covariance[i][i])) for i, mean in enumerate(law.mean)))


class LawWriter:
    """Writes statements that bind a list of laws, one for the whole observation under each hypothesis."""

    def __init__(
        self, problem: ProblemRecord, hypotheses: Sequence[Distribution], expression: Printer, one_by_one: bool = False
    ) -> None:
        """With `one_by_one`, Gaussian samples and independent components stay separate laws, as others do."""
        self.problem, self.expression = problem, expression
        self.taken = {python_name(symbol.name) for symbol in problem.parameters} | {"x", problem.own.index.name}
        self.lines: list[str] = []
        self.makers: dict[Any, str] = {}
        self.columns: dict[sp.Expr, sp.Symbol] = {}

        laws = [_as_gaussian(law) for law in hypotheses]
        self.gaussian = all(isinstance(law, GaussianVector | ComplexNormal) for law in laws) or (
            problem.samples is not None and all(map(_is_normal, laws))
        )
        self.gaussian &= not one_by_one
        apart = [_as_independent(law) for law in hypotheses]
        self.independent = not self.gaussian and all(isinstance(law, Independent | Multinomial) for law in apart)
        self.by_components = self.independent and not one_by_one
        self.laws = [
            law.map(self._by_columns) if problem.index else law for law in (apart if self.independent else laws)
        ]

    def fresh(self, word: str, taken: set[str] | None = None) -> str:
        return claimed(word, self.taken if taken is None else taken)

    def near(self, formula: sp.Basic, whole: bool = False) -> NearFormula:
        taken = set(self.taken)
        return NearFormula(formula, lambda word: self.fresh(word, taken), whole)

    def _by_columns(self, part: sp.Basic) -> sp.Basic:
        """The formula with a name for each part that depends on the sample's index."""
        if part.is_Number or self.problem.index not in part.free_symbols:
            return part
        if is_complex(part):
            real, imaginary = map(self._by_columns, complex_parts(part))
            return real + sp.I * imaginary
        if part.has(X, DRAWN) or not isinstance(part, sp.Expr):
            return part.func(*map(self._by_columns, part.args))
        if part not in self.columns:
            self.columns[part] = sp.Dummy(self.fresh("own"), real=True)
        return self.columns[part]

    def listed(self, entries: Iterable[sp.Expr]) -> str:
        # Large matrices of plain numbers need none of the printer's care.
        return f"[{', '.join(repr(float(e)) if e.is_Rational or e.is_Float else self.expression(e) for e in entries)}]"

    def _maker(self, word: str, formula: sp.Expr, ends: Sequence[Any], whole: bool, takes: Sequence[sp.Symbol]) -> str:
        """Define a function of `takes` that builds the law with this density."""
        near, name = self.near(formula, whole), self.fresh(f"{word}_law")
        bounds = ", ".join(self.expression(sp.sympify(end)) for end in ends)
        body = [
            *near.definition("log_density", self.expression, logarithm=True),
            "",
            f"return {'Counts' if whole else 'Continuous'}(log_density, {bounds}, {near.roots(self.expression)})",
        ]
        self.lines += [
            f"def {name}({', '.join(symbol.name for symbol in takes)}):",
            *(f"    {line}".rstrip() for line in body),
            "",
        ]
        return name

    def _family(self, family: Family) -> str:
        if family not in self.makers:
            takes = [sp.Dummy(python_name(word), real=True) for word in family.parameters]
            word = re.sub("(?<=.)([A-Z])", r"_\1", family.name).lower()
            self.makers[family] = self._maker(
                word, family.density(X, *takes), family.support(*takes), family.discrete, takes
            )
        return self.makers[family]

    def _integrated(self, law: Integrated) -> str:
        joint = f"lambda x, {DRAWN}: {self.expression(sp.log(law.joint, evaluate=False))}"
        if law.weight is not None:
            weight = f"lambda {DRAWN}: {self.expression(sp.log(law.weight, evaluate=False))}"
            return f"SharedSamples({joint}, {weight}, {self.listed(law.limits)})"
        ends = ", ".join(map(self.expression, (law.lo, law.hi)))
        density = f"marginal({joint}, lambda x: {self.listed(law.limits)})"
        return f"{'MarginalCounts' if law.discrete else 'Continuous'}({density}, {ends}, {self.listed(law.breaks)})"

    def _entries(self, law: GaussianVector) -> str:
        if not (self.gaussian and self.columns):
            return f"{self.listed(law.mean)}, [{', '.join(map(self.listed, law.covariance))}]"
        rows = ", ".join(f"stacked({self.listed(row)})" for row in law.covariance)
        return f"stacked({self.listed(law.mean)}), stacked([{rows}], -2)"

    def law(self, law: Distribution) -> str:
        """Source for one sample's law."""
        show = self.expression
        match law:
            case Named(family, arguments):
                maker = "RealGaussian" if self.gaussian else self._family(family)
                return f"{maker}({', '.join(map(show, arguments))})"
            case Density(formula, lo, hi) | Mass(formula, lo, hi):
                takes = [symbol for symbol in self.columns.values() if any(e.has(symbol) for e in law.expressions())]
                formula = formula if law.discrete else steadied(formula, (lo, hi))
                maker = self._maker("given", formula, (lo, hi), law.discrete, takes)
                return f"{maker}({', '.join(symbol.name for symbol in takes)})"
            case Integrated():
                return self._integrated(law)
            case Compound():
                raise Unsupported("this is not worked out for hypotheses with random parameters")
            case Table(entries):
                return f"TableLaw({', '.join(map(self.listed, zip(*entries, strict=True)))})"
            case Mixture(weights, parts):
                kind = "VectorMixture" if law.dimension or law.complex else "MixtureLaw"
                return f"{kind}({self.listed(weights)}, [{', '.join(map(self.law, parts))}])"
            case Affine(base, scale, shift):
                return f"AffineLaw({self.law(base)}, {show(scale)}, {show(shift)})"
            case SumOf(parts):
                return self._sum(parts)
            case Multinomial(trials, probabilities):
                return f"CellCounts({show(trials)}, {self.listed(probabilities)})"
            case ComplexNormal(mean, variance):
                real, imaginary = complex_parts(mean)
                turned = f" + 1j * ({show(imaginary)})" * (imaginary != 0)
                return f"ComplexGaussian({show(real)}{turned}, {show(variance)})"
            case GaussianVector():
                return f"Gaussian({self._entries(law)})"
            case Independent(parts):
                return f"Components([{', '.join(map(self.law, parts))}])"
        raise TypeError(f"no numeric law for {law}")

    def _sum(self, parts: Sequence[Distribution]) -> str:
        *others, last = sorted(parts, key=lambda part: not part.discrete)
        source = self.law(last)
        for part in reversed(others):
            source = f"{'Shifts' if part.discrete else 'Convolution'}({self.law(part)}, {source})"
        return source

    def observations(self) -> str:
        """Source for the list of laws."""
        sources = [self.law(law) for law in self.laws]
        if self.problem.samples is not None:
            kind = "GaussianSamples" if self.gaussian else "ComponentSamples" if self.by_components else "Samples"
            rest = [self.expression(self.problem.samples)]
            if self.columns:
                index, columns = self.problem.own.index, self.fresh("columns")
                self.lines.append(f"{self.expression(index)} = np.arange({rest[0]}, dtype=float)")
                self.lines.append(f"{columns} = {self.listed(self.columns)}")
                rest.append(columns)
            rest += ["axes=1"] * bool(self.laws[0].dimension)
            head = f"lambda {', '.join(symbol.name for symbol in self.columns.values())}".rstrip()
            sources = [f"{kind}({head}: {source}, {', '.join(rest)})" for source in sources]
        return "[\n" + "".join(f"    {source},\n" for source in sources) + "]"

    def route(self) -> str:
        """Source for the function that finds the law of the ratio."""
        if self.gaussian:
            return "gaussian_ratio"
        scalar = self.independent or not (self.laws[0].dimension or self.laws[0].complex)
        single = "line_ratio" if scalar else "monte_carlo_ratio"
        return f"summed_ratio({single})" if self.independent or self.problem.samples is not None else single

    def finished(self, last: str) -> tuple[list[str], str]:
        """The imports, and the statements with this last one."""
        body = "\n".join([*self.lines, last])
        used = {
            home: [name for name in names.split() if re.search(rf"\b{name}\b", body)] for home, names in _HOMES.items()
        }
        return [f"from derive.numerics.{home} import {', '.join(names)}" for home, names in used.items() if names], body


def laws_source(
    problem: ProblemRecord, hypotheses: Sequence[Distribution], expression: Printer
) -> tuple[list[str], str]:
    """Imports, and the body of a function of the parameters that ends by binding `laws`."""
    if problem.in_matrices:
        return matrix_laws_source(problem, hypotheses, expression)
    writer = LawWriter(problem, hypotheses, expression)
    return writer.finished(f"laws = {writer.observations()}")


def numeric_source(
    problem: ProblemRecord, hypotheses: Sequence[Distribution], expression: Printer
) -> tuple[list[str], str]:
    """Imports, and the body of a function of the parameters that returns the pair's `Ratio`."""
    writer = LawWriter(problem, hypotheses, expression)
    return writer.finished(f"laws = {writer.observations()}\nreturn Ratio(laws, {writer.route()})")


def reduced_source(problem: ProblemRecord, reduced: Reduced, expression: Printer) -> tuple[list[str], str]:
    """The same, for data with random parameters."""
    apart = reduced.samples is not None and not any(getattr(law, "weight", None) for law in reduced.laws)
    seen = replace(problem, samples=reduced.samples if apart else None, index=problem.index if apart else None)
    writer = LawWriter(seen, reduced.laws, expression)
    laws, route = writer.observations(), writer.route()
    route = "out_of_reach" if reduced.samples is not None and not apart else route
    index, totals, name = problem.own.index, {}, writer.fresh("statistic")
    if problem.samples is not None:
        writer.lines.append(f"{expression(index)} = np.arange({expression(problem.samples)}, dtype=float)")
    writer.lines.append(f"def {name}(x):")
    for total in sp.ordered(sp.Tuple(*reduced.statistic).atoms(sp.Sum, Extreme)):
        totals[total] = parameter(writer.fresh("total"), real=not is_complex(total))
        term = expression(total.args[0].xreplace({DATA[index]: X, COMPLEX_DATA[index]: COMPLEX_X}))
        writer.lines.append(f"    {totals[total]} = np.{getattr(total, 'word', 'sum')}({term}, axis=-1)")
    writer.lines += [f"    return {writer.listed(part.xreplace(totals) for part in reduced.statistic)}", ""]
    return writer.finished(f"laws = {laws}\nreturn RatioOfStatistic(laws, {route}, {name})")


@lru_cache(maxsize=64)
def _compiled(source: str) -> Any:
    return compile(source, "<numeric laws>", "exec")


def run_source(writer: ModuleWriter, source: tuple[list[str], str], values: Values) -> Any:
    """What a body returns at these values. It uses the package's own helpers, not copies of them."""
    imports, body = source
    scope = {"np": np, "special": special}
    for (home, name), alias in writer.linker.aliases.items():
        scope[alias] = getattr(import_module(f"derive.numerics.{home}"), name)
    scope |= {name: np.array(table) for table, name in writer.linker.tables.items()}
    lines = [*imports, f"def build({', '.join(writer.names)}):", *(f"    {line}" for line in body.split("\n"))]
    exec(_compiled("\n".join(lines)), scope)
    given = keywords(writer.parameters.stated_symbols, values)
    for symbol, (real, imaginary) in writer.parameters.pairs.items():
        value = given.get(python_name(symbol.name), np.nan)
        given |= {real.name: np.real(value), imaginary.name: np.imag(value)}
    words = (python_name(symbol.name) for symbol in writer.parameters.symbols)
    with np.errstate(all="ignore"):
        return scope["build"](*(np.asarray(given.get(word, np.nan), float)[()] for word in words))


def writer_for(problem: ProblemRecord, formulas: Iterable[sp.Basic] = ()) -> ModuleWriter:
    """A writer for the problem's parameters, and for any others that these formulas hold."""
    known = {symbol.name for symbol in problem.parameters} | {X.name, problem.own.index.name}
    found = {
        atom for formula in formulas for atom in formula.atoms(sp.Symbol, sp.IndexedBase) if atom.name not in known
    }
    named = {atom.name: atom for atom in sorted(found, key=lambda atom: (atom.name, not atom.is_Symbol))}
    return ModuleWriter("", [], [*problem.parameters, *named.values()], problem.assumptions, problem.integers)


def numeric_laws(problem: ProblemRecord, values: Values, hypotheses: Sequence[Distribution] | None = None) -> list[Any]:
    """The numeric law of the whole observation under each hypothesis."""
    model = {name: getattr(problem, name) for name in _MODEL}
    return run_source(*_laws_source(tuple(hypotheses or problem.hypotheses), **model), values)


@lru_cache(maxsize=16)
def _laws_source(hypotheses: tuple[Distribution, ...], **model: Any) -> tuple[ModuleWriter, tuple[list[str], str]]:
    problem = ProblemRecord(hypotheses, **model)
    writer = writer_for(problem)
    imports, body = laws_source(problem, hypotheses, writer.expression)
    return writer, (imports, f"{body}\nreturn laws")
