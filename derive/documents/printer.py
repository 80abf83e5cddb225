"""SymPy expressions in LaTeX, as a textbook sets them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter

from derive.documents.conditions import chains, exclusive_conditions
from derive.documents.digits import FIGURES, as_decimal, decimal, in_powers, in_tenths, terminating, typed
from derive.documents.formula import measure, parse
from derive.documents.notation import Notation
from derive.documents.ordering import (
    OPERATORS,
    Product,
    arranged,
    facing_the_variable,
    is_higher_root,
    standardised,
    upright,
)
from derive.documents.shorthands import shortened
from derive.documents.spelling import bold, braced, spelt
from derive.documents.sums import terms_of
from derive.documents.tables import Tabled, in_tables
from derive.documents.tidying import (
    as_a_prior,
    as_a_root,
    as_a_square,
    as_typed,
    goes_with_decimals,
    in_one_bracket,
    is_typed_decimal,
    tidied,
)
from derive.model.aggregates import Extreme, counted
from derive.model.measured import in_decimals
from derive.model.special import BetaI, Q, Special
from derive.model.symbols import DATA
from derive.model.terms import is_negative

RELATIONS = {"==": "=", "!=": r"\ne", "<": "<", ">": ">", "<=": r"\le", ">=": r"\ge"}
_NAMES = {name: "\\" + name for name in ("sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth")}
_NAMES |= {"log": r"\ln", "asin": r"\arcsin", "acos": r"\arccos", "atan": r"\arctan", "Min": r"\min", "Max": r"\max"}
_NAMES |= {f"a{name}": rf"\operatorname{{ar{name}}}" for name in ("sinh", "cosh", "tanh")}
_NAMES |= {"re": r"\operatorname{Re}", "im": r"\operatorname{Im}", "sign": r"\operatorname{sgn}"}
_CALLED = {"gamma": r"\Gamma", "loggamma": r"\ln\Gamma", "LambertW": "W", "Phi": r"\Phi", "Phiinv": r"\Phi^{-1}"}
_TALL = re.compile(r"\\(frac|binom|sum|prod|int|begin|left)(?![a-z])")
_LOOSE = {"+", "-", "/", *RELATIONS.values()}
_BARE_CALL = re.compile(r"(\\[a-z]+(?:\{\w+\})?) (.*)")
_WORD = re.compile(r"\\mathrm\{\w\w")
_OF_FACTORS = re.compile(r"^[\d.]+(\^\{\d+\})? \\(times|cdot)")
_LONGEST_SLASHED = 7.5
_MOST_ROWS, _MOST_TERMS = 6, 24


def fenced(tex: str, left: str = "(", right: str = ")") -> str:
    """In brackets, which grow only if what they hold is tall."""
    return rf"\left{left} {tex} \right{right}" if _TALL.search(tex) else f"{left}{tex}{right}"


def is_compound(tex: str) -> bool:
    """Whether it needs brackets to be a factor: it has a sign, a slash or a relation outside all brackets."""
    return bool(re.search(r"[-+/=<>]|\\[lgn]e\b", tex)) and any(node.head in _LOOSE for node in parse(tex))


def _divided_by_its_constant(product: sp.Expr) -> sp.Expr:
    """1/(1 + c/8)^8 for 16777216/(c + 8)^8."""
    weight, rest = product.as_coeff_Mul()
    base, power = rest.as_base_exp()
    constant = base.as_coeff_Add()[0]
    if not (power.is_Integer and constant > 1 and abs(weight) > 1000 and abs(weight) == constant**-power):
        return product
    bracket = sp.Add(*(term / constant for term in base.args))
    return sp.Mul(sp.sign(weight), sp.Pow(bracket, power), evaluate=False)


def _applied(name: str, arguments: str) -> str:
    brackets = fenced(arguments)
    return name + r"\!" * brackets.startswith(r"\left") + brackets


class TextbookPrinter(LatexPrinter):
    """With `values`, it writes each one in the place of its symbol and works nothing out."""

    def __init__(
        self, notation: Notation, values: Mapping[str, Any] | None = None, decimals: bool = False, cramped: bool = False
    ) -> None:
        super().__init__()
        self.notation = notation
        self.values = values or {}
        self.decimals = decimals
        self.functions: set[str] = set()
        """The names of the functions written so far, so that a document can define the special ones."""
        self._cramped = cramped
        self._all_decimal = False
        self.figures = FIGURES
        """Those of a rounded number."""

    def doprint(self, expr: Any) -> str:
        if isinstance(expr, sp.Rational) and expr.q > 1 and abs(expr.p) > max(10**4, 10 * expr.q):
            return terminating(expr) or decimal(as_decimal(expr), figures=6)  # Such as the mean of some data.
        figures = self.notation.measured
        expr = tidied(expr, self.notation) if isinstance(expr, sp.Basic) and not self.values else expr
        return super().doprint(in_decimals(expr, figures) if figures and isinstance(expr, sp.Basic) else expr)

    def _print(self, expr: Any, **options: Any) -> str:
        if expr is sp.I:
            taken = {*self.notation.parameters, self.notation.terms["index"]}
            letters = "ij" if self.notation.statistics else "ji"
            return next((letter for letter in letters if letter not in taken), r"\mathrm{j}")
        if isinstance(expr, sp.Add | sp.Mul | sp.Pow | Special):
            expr = in_tables(expr, self.notation)
        if isinstance(expr, Extreme):
            return self._extreme(expr)
        if isinstance(expr, sp.Function | sp.Min | sp.Max):
            self.functions.add(type(expr).__name__)
            if (tex := self._function(expr)) is not None:
                return tex
        return super()._print(expr, **options)

    @contextmanager
    def _nested(self, cramped: bool = True) -> Iterator[None]:
        """Inside a fraction or a script, short fractions take a slash."""
        outside, self._cramped = self._cramped, cramped
        yield
        self._cramped = outside

    @contextmanager
    def _in_decimals(self, wanted: bool = True) -> Iterator[None]:
        outside, self._all_decimal = self._all_decimal, wanted
        yield
        self._all_decimal = outside

    def _script(self, expr: sp.Basic) -> str:
        with self._nested():
            return braced(self._print(expr))

    def _level(self, expr: sp.Basic) -> str:
        """A probability that names a point of a table."""
        return self.notation.as_typed(expr.is_Rational and typed(expr, prefer=True) or self._print(expr))

    def _list(self, items: Sequence[sp.Basic]) -> str:
        return ", ".join(map(self._print, items))

    def _value(self, expr: sp.Basic) -> Any:
        """What stands on the page for the expression."""
        if isinstance(expr, sp.Indexed) and isinstance(entries := self.values.get(expr.base.name), tuple):
            return entries[expr.indices[0]] if expr.indices[0].is_Integer else expr
        value = self.values.get(expr.name, expr) if isinstance(expr, sp.Symbol) else expr
        return expr if isinstance(value, tuple) else value

    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        if (value := self._value(expr)) is not expr:
            printer = TextbookPrinter(self.notation, decimals=True, cramped=self._cramped)
            printer.figures = self.figures
            return printer.doprint(value)
        return expr.name if expr.name.startswith("\\") else self.notation.symbol(expr.name)

    _print_Dummy = _print_Symbol

    def _print_polygamma(self, expr: sp.polygamma, exp: str | None = None) -> str:
        self.functions.add("polygamma")
        tex = r"\psi" + "'" * int(expr.args[0]) + fenced(self._print(expr.args[1]))
        return f"{tex}^{{{exp}}}" if exp else tex

    def _print_MatrixSymbol(self, expr: sp.MatrixSymbol) -> str:
        head, *rest = expr.name.split("_")
        return spelt("_".join((head, "bold", *(part for part in rest if part != "bold"))))

    def _print_IndexedBase(self, expr: sp.IndexedBase) -> str:
        return bold(self.notation.symbol(expr.name))

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        if (value := self._value(expr)) is not expr:
            return self._print(value)
        base = self.notation.entry(expr.base.name)
        with self._nested():
            indices = ",".join(self._print(self.notation.place(index)) for index in expr.indices)
        return f"{base}[{indices}]" if "_" in base else f"{base}_{braced(indices)}"

    def _print_conjugate(self, expr: sp.Expr, exp: None = None) -> str:
        return f"{self._base(expr.args[0])}^{{*}}"

    def _print_Rational(self, expr: sp.Rational) -> str:
        if built := as_a_square(expr, self.notation) or in_powers(expr):
            return built
        prefer = self.decimals or self.notation.decimals and (expr.q > 4 or abs(expr) > 2 or not self._cramped)
        prefer = prefer or self._all_decimal and not self._cramped or is_typed_decimal(abs(expr), self.notation)
        prefer = prefer or goes_with_decimals(expr, self.notation)
        if (written := typed(expr, prefer)) is not None:
            return self.notation.as_typed(written)
        return f"{expr.p}/{expr.q}" if self._cramped else "-" * (expr.p < 0) + rf"\frac{{{abs(expr.p)}}}{{{expr.q}}}"

    def _print_Float(self, expr: sp.Float) -> str:
        return decimal(as_decimal(expr), figures=self.figures)

    def _print_Add(self, expr: sp.Expr, order: None = None) -> str:
        terms = terms_of(expr, self.notation, bool(self.values))
        if len(terms) == 1:
            return self._print(terms[0])
        weights = [term.as_coeff_Mul()[0] for term in terms]
        tenths = any(map(in_tenths, weights)) or any(one.is_Rational and one.q in (10, 100) for one in terms)
        tenths = tenths or any(one.is_Rational and "." in self._print(one) for one in terms)
        if (tenths or self.notation.decimals and expr.has(sp.I)) and all(
            one.is_Rational and terminating(one) for one in weights
        ):
            # One sum does not mix decimals with fractions.
            with self._in_decimals():
                return self._terms(terms)
        return self._terms(terms)

    def _terms(self, terms: Sequence[sp.Expr]) -> str:
        written = [self._term(term, first=place == 0) for place, term in enumerate(terms)]
        return " ".join(written if len(written) <= _MOST_TERMS else [*written[:3], r"+ \cdots", *written[-2:]])

    def _term(self, term: sp.Expr, first: bool) -> str:
        tex = self._print(term if first else as_a_prior(term, self.notation))
        if first:
            return tex
        if tex.startswith("-") and (term.is_Mul or term.is_Number) and (is_negative(term) or not self.values):
            return f"- {tex[1:]}"
        return f"+ {fenced(tex) if tex.startswith('-') or term.is_Add else tex}"

    def _has_decimal_weight(self, expr: sp.Expr) -> bool:
        """Whether a product's coefficient stays a decimal, as the teacher's 0.2 does in 0.2 · 0.8^x."""
        weight, rest = expr.as_coeff_Mul()
        power = rest.is_Pow and rest.base.is_Rational and not rest.is_number
        chance = is_typed_decimal(weight, self.notation) and (
            power or rest in self.notation.integers and weight.q % 5 == 0
        )
        chance = chance or abs(weight) in self.notation.typed & self.notation.stated and weight.q > 4
        return bool(chance or goes_with_decimals(weight, self.notation) or self._all_decimal and not self._cramped)

    def _print_Mul(self, expr: sp.Expr) -> str:
        expr = as_a_root(_divided_by_its_constant(expr), self.notation)
        product = arranged(expr, self.notation, self._has_decimal_weight(expr))
        sign = "-" * product.negative
        if all(self._value(factor.base if factor.is_Pow else factor) == 1 for factor in product.below) and not (
            product.below and product.after
        ):
            return sign + self._factors(product.above, bare=not sign)
        return sign + self._quotient(expr, product)

    def _quotient(self, expr: sp.Expr, product: Product) -> str:
        with self._nested():
            above, below = self._factors(product.above), self._factors(product.below)
        unclear = _TALL.search(above + below) or "/" in above + below or expr.has(sp.log)
        if self._cramped and product.after and expr.has(Special) and above != "1" and (above + below).isdecimal():
            return f"({above}/{below}) \\, {self._factors(product.after, bare=False)}"
        if self._cramped and not unclear and measure(above + below).width < _LONGEST_SLASHED:
            with self._nested():
                above = self._factors([*product.above, *product.after], bare=False)
            single = len(product.below) == 1 and not is_compound(below) and not _OF_FACTORS.search(below)
            return f"{above}/{below if single else fenced(below)}"
        fraction = rf"\frac{{{above}}}{{{below}}}"
        after = self._factors(product.after, bare=False) if product.after else ""
        return f"{fraction} " + r"\cdot " * after[0].isdigit() + after if after else fraction

    def _factors(self, factors: Sequence[sp.Expr], bare: bool = True) -> str:
        """The factors side by side. If `bare`, a lone one goes without brackets."""
        factors = [factor for factor in factors if self._value(factor.base if factor.is_Pow else factor) != 1]
        if not factors:
            return "1"
        if bare and len(factors) == 1:
            return self._print(factors[0])
        written = ""
        for place, factor in enumerate(factors):
            tex = self._print(factor)
            last = place == len(factors) - 1
            if not last and (bare_call := _BARE_CALL.fullmatch(tex)) and type(factor).__name__ in _NAMES:
                tex = _applied(*bare_call.groups())
            open_ended = isinstance(factor, (*OPERATORS, sp.Piecewise)) and not last
            tex = fenced(tex) if open_ended or is_compound(tex) else tex
            written += (self._between(factors[place - 1], factor, written, tex) if written else "") + tex
        return written

    def _between(self, last: sp.Expr, factor: sp.Expr, written: str, tex: str) -> str:
        """A dot before a number, and a thin space where two factors would read as one."""
        if re.match(r"\d|\\frac\{\d", tex) or self.values and self._value(factor) is not factor:
            return r" \cdot "
        after_root = written.endswith("}") and r"\sqrt" in written
        if _WORD.match(tex) or _WORD.match(self._print(last)):
            return r" \, "
        return (
            r" \, "
            if isinstance(last, sp.Function) or isinstance(factor, sp.gamma | Special | Tabled) or after_root
            else " "
        )

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, power = upright(as_typed(expr, self.notation)).args
        if power == 1:
            return self._print(base)
        if isinstance(base, sp.exp) and not power.is_number:
            return self._print_exp(sp.exp(sp.Mul(power, base.exp, evaluate=False), evaluate=False))
        if base.is_Integer and base > 10 and 1000 % base == 0 and is_negative(power) and (-1 / power).is_Symbol:
            return f"{terminating(1 / base, 4)}^{self._script(-power)}"  # A root of a level, as 0.05^(1/n).
        if power == 2 and (square := self._squared_by_name(base)):
            return square
        if is_higher_root(expr):
            level = base == 10 and terminating(power, 3)  # It comes from decibels.
            return f"{self._base(base)}^{{{level or f'{power.p}/{power.q}'}}}"
        if power.is_Rational and power < 0 and expr.is_commutative:
            return self._print_Mul(expr)
        if power == sp.S.Half:
            return rf"\sqrt{{{base.is_Rational and typed(base, prefer=True) or self._print(base)}}}"
        base = facing_the_variable(base, self.notation.own) if power.is_Integer and power % 2 == 0 else base
        return f"{self._base(base)}^{self._script(power)}"

    def _squared_by_name(self, base: sp.Expr) -> str | None:
        """As in cos²x, s²[k] and Q²(z)."""
        if isinstance(base, sp.sin | sp.cos | sp.tan | sp.sinh | sp.cosh):
            return re.sub(r"^\\[a-z]+", r"\g<0>^2", self._print(base))
        if base.is_Indexed and (entry := re.fullmatch(r"(\w+)(\[\w\])", self._print(base))):
            return f"{entry[1]}^2{entry[2]}"
        return "Q^2" + self._print(base)[1:] if isinstance(base, Q) else None

    def _base(self, base: sp.Expr) -> str:
        tex, value = self._print(base), self._value(base)
        if value.is_Number:
            return tex if re.fullmatch(r"[\d.]+", tex) else fenced(tex)
        if value.is_Atom or isinstance(value, sp.Indexed | sp.MatrixSymbol | sp.MatrixBase):
            return f"{{{tex}}}" if "^" in tex else tex
        closed = isinstance(value, sp.Abs | sp.floor | sp.ceiling | sp.binomial | sp.gamma)
        if isinstance(value, Special) and tex.endswith(")") and not is_compound(tex):
            return fenced(tex, "[", "]")
        return tex if closed and not is_compound(tex) else fenced(tex)

    def _function(self, expr: sp.Function) -> str | None:
        name, arguments = type(expr).__name__, expr.args
        if name in ("Q", "Phi"):
            z = arguments[0] if self.values else shortened(arguments[0], self.notation.shorthands)
            with self._in_decimals(_reads_in_decimals(arguments[0])):
                return _applied(_CALLED.get(name, name), self._print(standardised(z)))
        if isinstance(expr, BetaI):
            return _applied(f"I_{self._script(arguments[2])}", self._list(arguments[:2]))
        if isinstance(expr, Special | Tabled | sp.besseli):
            return self._laid_out(getattr(expr, "layout", r"I_{%s}\left(%s\right)"), arguments)
        if name in _NAMES:
            return self._elementary(name, arguments)
        if name in _CALLED or isinstance(expr, sp.core.function.AppliedUndef):
            called = self.notation.term("llr") if name == "L" else _CALLED.get(name) or spelt(name)
            return _applied(called, self._list(arguments))
        return None

    def _laid_out(self, layout: str, arguments: Sequence[sp.Basic]) -> str:
        """Those arguments that come before the layout's bracket are scripts."""
        head, _, inside = layout.removesuffix(r"\right)").partition(r"\left(")
        scripts = head.count("%s")
        with self._nested():
            head %= tuple(map(self._print if inside else self._level, arguments[:scripts]))
        return _applied(head, inside % tuple(map(self._print, arguments[scripts:]))) if inside else head

    def _elementary(self, name: str, arguments: Sequence[sp.Expr]) -> str:
        """A function such as ln or cos, whose simple argument needs no brackets."""
        tex, value = self._list(arguments), self._value(arguments[0])
        if name == "log" and value.is_Rational and self._cramped:  # ln 1.5 stays so inside a fraction.
            with self._nested(cramped=False):
                tex = level if "frac" not in (level := self._list(arguments)) else tex
        simple = value.is_Atom and "/" not in tex or isinstance(value, sp.Indexed | sp.Abs)
        simple = simple or tex.isdecimal() or name == "log" and isinstance(value, sp.cosh | sp.besseli | sp.gamma)
        fraction = name == "log" and [node.head for node in parse(tex)] == [r"\frac"]
        if len(arguments) == 1 and (simple or fraction) and not re.search(r"^-|\\times|\\cdot", tex):
            return f"{_NAMES[name]} {tex}"
        return _applied(_NAMES[name], tex)

    def _print_exp(self, expr: sp.exp, exp: None = None) -> str:
        exponent = in_one_bracket(expr.args[0], self.notation)
        power = self._script(exponent)
        if _TALL.search(power) or sp.count_ops(expr.args[0]) > 7 or "e^" in power or re.search(r"\).*/\(", power):
            with self._nested(False):
                return _applied(r"\exp", self._print(exponent))
        return f"e^{power}"

    def _print_Abs(self, expr: sp.Abs, exp: None = None) -> str:
        tex = self._print(facing_the_variable(expr.args[0], self.notation.own))
        return fenced(tex, r"\lvert ", r" \rvert")

    def _print_floor(self, expr: sp.floor, exp: None = None) -> str:
        return fenced(self._print(expr.args[0]), r"\lfloor ", r" \rfloor")

    def _print_ceiling(self, expr: sp.ceiling, exp: None = None) -> str:
        return fenced(self._print(expr.args[0]), r"\lceil ", r" \rceil")

    def _print_factorial(self, expr: sp.factorial, exp: None = None) -> str:
        return f"{self._base(expr.args[0])}!"

    def _print_binomial(self, expr: sp.binomial, exp: None = None) -> str:
        return rf"\binom{{{self._print(expr.args[0])}}}{{{self._print(expr.args[1])}}}"

    def _operand(self, expr: sp.Expr) -> str:
        with self._nested(False):
            tex = self._print(expr)
        return fenced(tex) if is_compound(tex) else tex

    def _print_Sum(self, expr: sp.Sum) -> str:
        sign = r"\prod" if isinstance(expr, sp.Product) else r"\sum"
        with self._nested():
            limits = (self.notation.limits(expr.function, *limit) for limit in expr.limits)
            ranges = [f"{sign}_{{{self._print(k)}={self._print(lo)}}}^{self._script(hi)}" for k, lo, hi in limits]
            event = counted(expr.function)
            term = None if event is None else rf"\mathbf{{1}}\left[{self._print(event)}\right]"
        return " ".join([*reversed(ranges), term or self._operand(expr.function)])

    _print_Product = _print_Sum

    def _extreme(self, expr: Extreme) -> str:
        """A statistician writes the least and the greatest sample as order statistics."""
        term, index, count = expr.args
        if self.notation.statistics and term == DATA[index]:
            return self.notation.order_statistic(expr.word, self._print(count))
        return expr._latex(self)

    def _print_Integral(self, expr: sp.Integral) -> str:
        tex = "" if expr.function == 1 else self._operand(expr.function)
        for variable, *ends in expr.limits:
            bounds = "".join(mark + self._script(end) for mark, end in zip("_^", ends, strict=False))
            tex = rf"\int{bounds} {tex} \, d{self._print(variable)}"
        return tex

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        conditions = exclusive_conditions([condition for _, condition in expr.args])
        with self._nested(False):
            values = [self._print(value) for value, _ in expr.args]
        with self._nested():
            whens = [r"\text{otherwise}" if when == sp.true else self._print(when) for when in conditions]
        rows = (f"{value}, & {when}" for value, when in zip(values, whens, strict=True))
        return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"

    def _print_Relational(self, expr: sp.Rel) -> str:
        return f"{self._print(expr.lhs)} {RELATIONS[expr.rel_op]} {self._print(expr.rhs)}"

    def chain(self, links: Sequence[sp.Basic | str]) -> str:
        """Expressions with the signs of relations between them."""
        return " ".join(RELATIONS[link] if isinstance(link, str) else self._print(link) for link in links)

    def _print_And(self, expr: sp.And) -> str:
        parts = (
            fenced(self.chain(links)) if isinstance(links[0], sp.Or) else self.chain(links)
            for links in chains(expr.args, rising=True)
        )
        return r" \text{ and } ".join(parts)

    def _print_Or(self, expr: sp.Or) -> str:
        return r" \text{ or } ".join(map(self._print, sorted(expr.args, key=lambda part: ">" in str(part))))

    def _print_MatrixBase(self, expr: sp.MatrixBase) -> str:
        def shown(count: int) -> Sequence[int | None]:
            return range(count) if count <= _MOST_ROWS else (0, 1, None, count - 1)

        def entry(row: int | None, column: int | None) -> str:
            if row is None or column is None:
                return r"\ddots" if row == column else r"\vdots" if row is None else r"\cdots"
            return self._print(expr[row, column])

        short = all(one.is_Rational and terminating(one, 4) for one in expr)
        short = short and (self.notation.decimals or bool(self.notation.typed) and any(one.q % 5 == 0 for one in expr))
        with self._nested(not short), self._in_decimals(short or self._all_decimal):
            rows = [" & ".join(entry(row, column) for column in shown(expr.cols)) for row in shown(expr.rows)]
        return r"\begin{pmatrix} " + r" \\ ".join(rows) + r" \end{pmatrix}"

    def _print_MatrixElement(self, expr: Any) -> str:
        return self._print(expr.parent)

    def _print_Determinant(self, expr: sp.Determinant) -> str:
        inside = self._print(expr.arg)
        return r"\det " + (inside if isinstance(expr.arg, sp.MatrixSymbol) else fenced(inside))

    def _print_Trace(self, expr: sp.Trace) -> str:
        return r"\mathrm{tr}" + fenced(self._print(expr.arg))

    def _print_Identity(self, expr: sp.MatrixExpr) -> str:
        return rf"\mathbf{{{'I' if expr.is_Identity else int(not expr.is_ZeroMatrix)}}}"

    _print_ZeroMatrix = _print_OneMatrix = _print_Identity

    def _print_Transpose(self, expr: sp.Transpose) -> str:
        return rf"{self._base(expr.arg)}^{{{self.notation.transpose}}}"

    def _print_MatPow(self, expr: sp.MatPow) -> str:
        return f"{self._base(expr.base)}^{self._script(expr.exp)}"

    _print_Inverse = _print_MatPow

    def _print_MatMul(self, expr: sp.MatMul) -> str:
        scalar, matrices = expr.as_coeff_matrices()
        lead = {1: "", -1: "-"}.get(scalar)
        if lead is None:
            lead = (fenced(self._print(scalar)) if scalar.is_Add else self._print(scalar)) + " "
        return lead + " ".join(fenced(self._print(one)) if one.is_MatAdd else self._print(one) for one in matrices)

    def _print_MatAdd(self, expr: sp.MatAdd) -> str:
        terms = sorted(map(self._print, expr.args), key=lambda tex: tex.startswith("-"))
        return " + ".join(terms).replace("+ -", "- ")


def _reads_in_decimals(z: sp.Expr) -> bool:
    """Whether the argument of a normal tail has a fraction, such as 9/4, that a table would have as a decimal."""
    weights = [term.as_coeff_Mul()[0] for term in sp.Add.make_args(z)]
    fractions = [term for term in sp.Add.make_args(z) if term.is_Rational and term.q > 1]
    return bool(z.is_number and fractions) and all(one.is_Rational and terminating(one, 5) for one in weights)
