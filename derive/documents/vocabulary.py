"""The functions that wording can call, and how a value is written into it."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import sympy as sp
from markupsafe import Markup

from derive.algebra import Facts
from derive.documents import digits
from derive.documents.conditions import chains
from derive.documents.formula import measure
from derive.documents.laws import law_tex
from derive.documents.markup import END_MATH, END_TEXT, MATH, TEXT
from derive.documents.notation import Notation
from derive.documents.printer import TextbookPrinter, fenced, is_compound
from derive.documents.story import story_markup
from derive.documents.text import hide
from derive.documents.values import figures_needed, in_figures, stated
from derive.model.derivation import Span
from derive.model.distributions import Distribution
from derive.model.parts import Story
from derive.model.problem import ProblemRecord, put_values
from derive.model.results import Estimate

_LINE = 36.0
_LONGEST_END = 0.25
_MOST_ENTRIES = 12
_NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


@lru_cache(maxsize=16384, typed=True)
def _printed(value: sp.Basic | Distribution, notation: Notation, decimals: bool, cramped: bool) -> tuple[str, set[str]]:
    if isinstance(value, Distribution):
        fractions = {number for expr in value.expressions() for number in expr.atoms(sp.Rational)}
        plain = all(expr.is_number for expr in value.expressions() if expr.atoms(sp.Rational) - expr.atoms(sp.Integer))
        printer = TextbookPrinter(notation, decimals=plain and all(digits.terminating(one, 3) for one in fractions))
        return law_tex(value, printer), printer.functions
    printer = TextbookPrinter(notation, decimals=decimals, cramped=cramped)
    return printer.doprint(value), printer.functions


def _math(tex: str) -> Markup:
    return Markup(f"{MATH}{tex}{END_MATH}")


class Vocabulary:
    """Its public methods are the functions of the wording."""

    def __init__(self, problem: ProblemRecord, notation: Notation, sums: Mapping[str, Any] | None = None) -> None:
        self._problem = problem
        self._sums = sums or {}
        """The values of the sums that have names."""
        self._notation = notation
        self.functions: set[str] = set()
        """The names of the mathematical functions that have been written."""
        self.abbreviations: dict[sp.Expr, sp.Symbol] = {}
        """The names given to ends of intervals that are too long to repeat."""

    def written(self, value: Any) -> Markup:
        """Any value as markup. A string is plain text."""
        if isinstance(value, Markup):
            return value
        if isinstance(value, str):
            return Markup(value if re.fullmatch(r"[,.;: ]*", value) else f"{TEXT}{hide(value)}{END_TEXT}")
        return _math(self._tex(value))

    def _tex(self, value: Any, decimals: bool = False, cramped: bool = False) -> str:
        if isinstance(value, str):
            return re.sub(f"[{MATH}{END_MATH}]", " ", self.written(value)).strip()
        if isinstance(value, Estimate):
            return self._notation.as_typed(digits.decimal(value.value, value.error))
        if isinstance(value, Span):
            ends = "(" if value.lo == -sp.oo else "[", ")" if value.hi == sp.oo else "]"
            return fenced(self._tex(tuple(value)), *ends)
        if isinstance(value, tuple | list):
            entries = value if len(value) <= _MOST_ENTRIES else [*value[:4], Markup(r"\ldots"), value[-1]]
            nested = any(type(entry) is tuple for entry in entries)
            return ", ".join(
                fenced(self._tex(one, decimals)) if nested and type(one) is tuple else self._tex(one, decimals)
                for one in entries
            )
        if isinstance(value, numbers.Real) and not isinstance(value, sp.Basic):
            return str(value) if isinstance(value, numbers.Integral) else digits.decimal(float(value))
        if isinstance(value, sp.MatrixBase):
            value = value.as_immutable()
        if not isinstance(value, sp.Basic | Distribution):
            raise TypeError(f"wording cannot show {value!r}")
        tex, functions = _printed(value, self._notation, decimals, cramped)
        self.functions |= functions
        return tex

    def tex(self, markup: str) -> Markup:
        return Markup(markup)

    def decimal(self, value: Any, figures: int = 0) -> Markup:
        if figures:
            return _math(digits.decimal(value.value, value.error, figures))
        if isinstance(value, sp.Expr) and value.is_number and value.is_finite and value.is_real is not False:
            exact = digits.terminating(value, 6) if value.is_Rational else None
            return _math(self._notation.as_typed(exact or digits.decimal(digits.as_decimal(value))))
        return _math(self._tex(value))

    def equals(self, value: Any, lines: float = 0.4, figures: str = "") -> Markup:
        """`= exact`, `\\approx decimal`, or both if the exact form takes no more than `lines`.

        `figures` takes the place of the rounded decimal.
        """
        if isinstance(value, numbers.Integral):
            value = sp.Integer(value)
        members = stated(value, self._notation, self._tex, lambda expr: self.fits(expr, lines))
        if figures and (rounded := re.fullmatch(r"(.*\\approx )-?[\d.]+( \\times 10\^\{\d+\})?", members)):
            members = rounded[1] + self._tex(figures)
        return _math(members)

    def put(self, expr: sp.Basic, values: Mapping[Any, Any], sums: bool = True) -> Markup:
        """The formula with the values written in, and with those of the named `sums`. Nothing is worked out."""

        def number(value: Any) -> Any:
            value = (value.value if value.exact is None else value.exact) if isinstance(value, Estimate) else value
            return value if isinstance(value, tuple) else sp.sympify(value, strict=True)

        known = {str(name): number(value) for name, value in {**(self._sums if sums else {}), **values}.items()}
        expr, known = self._with_squares_put(expr, known)
        printer = TextbookPrinter(self._notation, known)
        printer.figures = figures_needed(expr, known, self._problem.values)
        tex = printer.doprint(expr)
        self.functions |= printer.functions
        return _math(tex)

    def _with_squares_put(self, expr: sp.Basic, known: dict[str, Any]) -> tuple[sp.Basic, dict[str, Any]]:
        """A variance of 2 goes in as 2, and not as (√2)²."""
        changes, squares = {}, {}
        for power in expr.atoms(sp.Pow):
            base, half = power.base, power.exp / 2
            if base.is_Symbol and half.is_Integer and self._is_given_squared(base.name, known.get(base.name)):
                squares[f"{base.name}_squared"] = known[base.name] ** 2
                changes[power] = sp.Symbol(f"{base.name}_squared", positive=True) ** half
        return expr.xreplace(changes), known | squares

    def _is_given_squared(self, name: str, value: Any) -> bool:
        """A deviation was given by its square if it is a root, or if the teacher's words give that."""
        if not (isinstance(value, sp.Expr) and value.is_positive and (value**2).is_Rational):
            return False
        letter, words = self._notation.symbol(name), self._problem.words.replace(" ", "")
        return f"{letter}^2=" in words and f"{letter}=" not in words if value.is_Rational else f"{letter}^2" in words

    def square_root(self, expr: sp.Expr) -> sp.Expr:
        """With no bars round what the problem takes to be positive."""
        return Facts(self._problem.assumptions, self._problem.integers).tidy(sp.sqrt(expr))

    def figures(self, number: Estimate) -> Markup:
        """`= 3.75` or `≈ 3.333`, with no exact form."""
        exact = number.exact is not None and number.exact.is_Rational and digits.terminating(number.exact)
        return _math(f"= {self._notation.as_typed(exact)}" if exact else in_figures(number))

    def boxed(self, value: Any, lines: float = 0.4) -> Markup:
        """As `equals`, with a box round its last member."""
        lead, sign, last = re.split(r"(.*)(?<= )(=|\\approx) ", " " + self._tex(self.equals(value, lines)))[1:]
        return _math(rf"{lead}{sign} \boxed{{{last}}}")

    def apart(self, number: float, other: Any) -> Markup:
        """With as many figures as tell it from another number."""
        other = put_values(sp.S(other), self._problem.values)
        counts = (count for count in range(digits.FIGURES, 12) if f"{number:.{count}g}" != f"{float(other):.{count}g}")
        return _math(digits.decimal(number, figures=next(counts, digits.FIGURES)))

    def typed(self, value: Any) -> Markup:
        """A value of the user's, with its numbers in decimals where those are exact."""
        return _math(self._tex(value, decimals=True))

    def fraction(self, number: sp.Rational) -> Markup:
        """On one line: in decimals if the problem is and three figures do, and otherwise as p/q."""
        short = digits.terminating(number, 3) if self._notation.decimals or number.q in (1, 10, 100) else None
        return _math(short or f"{number.p}/{number.q}")

    def stacked(self, expr: sp.Expr) -> Markup:
        """The expression for a place with little height, such as a fraction or a line of text."""
        return _math(self._tex(expr, cramped=True))

    def factor(self, expr: sp.Expr, brackets: str = "()") -> Markup:
        tex = self._tex(expr)
        return _math(fenced(tex, *brackets) if is_compound(tex) else tex)

    def vector(self, entries: Iterable[Any]) -> Markup:
        return self.written(sp.ImmutableMatrix(list(entries)))

    def matrix(self, rows: Any) -> Markup:
        return self.written(sp.ImmutableMatrix(rows))

    def fits(self, value: Any, lines: float = 1) -> bool:
        """Whether it is short enough to be worth showing."""
        if isinstance(value, sp.Basic) and sum(1 for _ in sp.preorder_traversal(value)) > 400 * max(lines, 1):
            return False
        known = set(self.functions)
        width = measure(self._tex(value)).width
        self.functions = known
        return width <= lines * _LINE

    def series(self, items: Iterable[Any], conjunction: str = "and") -> Markup:
        *first, last = [self.written(item) for item in items] or [Markup()]
        return Markup(f"{', '.join(first)} {conjunction} {last}" if first else last)

    def number_word(self, count: int) -> Markup:
        return Markup(_NUMBER_WORDS[count] if 0 <= count < len(_NUMBER_WORDS) else count)

    def conditions(self, relations: Iterable[sp.Basic]) -> Markup:
        printer = TextbookPrinter(self._notation)
        return self.series(_math(printer.chain(chain)) for chain in chains(relations))

    def decibels(self, name: Any, value: Any) -> Markup:
        """A parameter's value in dB, if it was given so; otherwise nothing."""
        found = isinstance(value, Estimate)
        if (level := self._problem.in_decibels(name, value.value if found else value)) is None:
            return Markup()
        return _math(rf"{level:{'.2f' if found else '.10g'}} \, \text{{dB}}")

    def _value(self, name: str, value: Any) -> str:
        if level := self.decibels(name, value):
            return self._tex(level)
        if self._problem.in_matrices and isinstance(value, tuple):
            small = len(value) <= (4 if isinstance(value[0], tuple) else 0)
            return self._tex(sp.ImmutableMatrix(value), True) if small else fenced(self._tex(value, True))
        entries = sp.flatten([value])
        short = all(isinstance(one, sp.Rational) and digits.terminating(one, 4 if one.q % 5 else 7) for one in entries)
        tex = self._tex(value, decimals=short)
        return fenced(tex) if isinstance(value, tuple) else tex

    def given(self, values: Mapping[Any, Any]) -> Markup:
        def symbol(name: str, value: Any) -> str:
            array = self._problem.in_matrices and isinstance(value, tuple)
            return self._tex(sp.MatrixSymbol(name, 1, 1)) if array else self._notation.symbol(name)

        def statement(name: str, value: Any) -> str:
            letter = symbol(name, value)
            if self._is_given_squared(name, value):
                return f"{letter}^2 = {self._value('', value**2)}"
            return f"{letter} = {self._value(name, value)}"

        source = self._problem.source
        named = {str(name): value for name, value in values.items() if not (source and name in source.helpers)}
        return self.series(_math(statement(k, v)) for k, v in named.items())

    def within(self, variable: Any, spans: Any, lattice: bool = False, strict: str = "") -> Markup:
        """The condition that the variable lies in the spans. `strict` names ends that are left out: "lo", "hi"."""
        if spans and not isinstance(spans[0], tuple):
            spans = (spans,)
        parts = [self._within(self._tex(variable), lo, hi, lattice, strict) for lo, hi in spans]
        return _math(r" \text{ or } ".join(parts) or rf"\text{{no }} {self._tex(variable)}")

    def ranges(self, variable: Any, spans: Sequence[Span], lattice: bool = False) -> list[Markup]:
        """Conditions for spans that follow one another. A shared end belongs to the span below, or to a lone point."""
        points = [lo for lo, hi in spans if lo == hi]
        return [
            self.within(variable, (lo, hi), lattice, "" if lattice else "lo" + " hi" * (hi in points))
            for lo, hi in spans
        ]

    def _end(self, end: Any) -> str:
        if isinstance(end, Estimate) and end.exact is not None and end.exact.is_Rational and end.exact.q < 100:
            end = end.exact
        if isinstance(end, sp.Expr) and end not in self.abbreviations and not self.fits(end, _LONGEST_END):
            taken = {name.partition("_")[0] for name in self._problem.taken_names}
            letter = next((letter for letter in ("c", "h", "u", "v") if letter not in taken), "kappa")
            self.abbreviations[end] = sp.Symbol(f"{letter}_{len(self.abbreviations) + 1}")
        return self._tex(self.abbreviations.get(end, end))

    def _within(self, variable: str, lo: Any, hi: Any, lattice: bool, strict: str) -> str:
        low, high = self._end(lo), self._end(hi)
        no_floor, no_ceiling = low == r"-\infty", high == r"\infty"
        above, below = ("<" if end in strict else r"\le" for end in ("lo", "hi"))
        if no_floor and no_ceiling:
            return rf"-\infty < {variable} < \infty"
        if lo == hi:
            return f"{variable} = {low}"
        if lattice and isinstance(lo, sp.Integer) and not strict and hi - lo == 1:
            return f"{variable} = {low}, {high}"
        if no_ceiling:
            return f"{variable} " + (">" if "lo" in strict else r"\ge") + f" {low}"
        return f"{variable} {below} {high}" if no_floor else f"{low} {above} {variable} {below} {high}"

    def story(self, runs: Story) -> Markup:
        """The teacher's own words, with their paragraphs, and with a value for each `{{name}}`."""
        problem, printer = self._problem, TextbookPrinter(self._notation, decimals=True)
        values = problem.shown_values

        def shown(name: str) -> str | None:
            if name in values:
                return self._value(name, values[name])
            return self._notation.symbol(name) if name in problem.taken_names else None

        return Markup(story_markup(runs, shown, printer.doprint))

    def variate(self) -> Markup:
        """The letter of a sample, which a statistician writes as a capital."""
        return Markup(self._notation.variate)

    def name(self, place: int) -> Markup:
        names = self._problem.names
        return self.written(names[place]) if place < len(names) else _math(self._notation.term(f"H{place}"))

    def named(self, place: int) -> Markup:
        label = _math(self._notation.term(f"H{place}"))
        return Markup(f"{label} ({self.name(place)})") if place < len(self._problem.names) else label

    def figure(self, *names: str) -> Markup:
        return Markup(rf"\figures{{{' '.join(names)}}}")


def joined(spans: Iterable[Span], formulas: Iterable[Any]) -> list[tuple[Span, Any]]:
    """Rows of (span, formula), with neighbours that have the same formula as one."""
    rows = zip(spans, formulas, strict=True)
    groups = ((formula, [span for span, _ in group]) for formula, group in groupby(rows, lambda row: row[1]))
    return [(Span(spans[0].lo, spans[-1].hi), formula) for formula, spans in groups]


def cancelled(numerator: sp.Expr, denominator: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The two without the factors that they share."""
    top, bottom = (set(sp.Mul.make_args(side)) for side in (numerator, denominator))
    top, bottom = top - bottom, bottom - top
    if any(factor.is_number for factor in top | bottom) and any(
        factor.is_number for factor in sp.Mul.make_args(numerator) if factor not in top
    ):
        return numerator, denominator  # Half of a constant such as 1/√(2π) would be harder to know.
    return sp.Mul(*top), sp.Mul(*bottom)


def for_any_class(formulas: Sequence[sp.Basic], index: str = "i") -> sp.Basic | None:
    """One formula for all the classes, if they differ only in the subscripts of their parameters."""
    general = set()
    for place, formula in enumerate(formulas):
        theirs = (symbol for symbol in formula.free_symbols if str(symbol).endswith(f"_{place}") and symbol.is_Symbol)
        stems = {symbol: str(symbol).removesuffix(str(place)) for symbol in theirs}
        general.add(formula.xreplace({symbol: sp.Symbol(stem + index, real=True) for symbol, stem in stems.items()}))
    return general.pop() if len(general) == 1 else None
