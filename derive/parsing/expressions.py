"""Trees into SymPy expressions and conditions. Nothing is evaluated as Python."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from derive import limits
from derive.algebra.arithmetic import apply
from derive.errors import InputError
from derive.model.aggregates import FiniteSum, SampleMax, SampleMin, indicator
from derive.model.complex_parts import is_complex, squared_size
from derive.model.general import unit
from derive.model.special import Q, Special
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X, parameter, sequence
from derive.parsing.ambiguity import check_product
from derive.parsing.functions import FORMS, FUNCTIONS, function_name
from derive.parsing.imaginary import UNITS
from derive.parsing.messages import Misread, brief, suggestion
from derive.parsing.names import is_letter, refuse_product
from derive.parsing.numbers import from_text
from derive.parsing.syntax import TOO_DEEP, Node, edge, fault, parse_tree, parts
from derive.parsing.tokens import Token, family_spellings

CONSTANTS = {"e": sp.E, "pi": sp.pi, "oo": sp.oo}
_TRUTHS = {"true": sp.true, "otherwise": sp.true, "else": sp.true, "false": sp.false}
_NOT_NUMBERS = {
    "comparison": "a number is needed here, not a comparison",
    "several": "one number is needed here. A decimal has a point, not a comma: 0.5",
    "tuple": "one number is needed here. A decimal has a point (0.5), and a list has square brackets",
    "keyword": "this argument takes no keyword",
}
_DEEPEST = 4 * limits.NESTING


@dataclass(frozen=True)
class Scope:
    """What the observation and the sample index mean where an expression stands."""

    observation: sp.Expr | None = None
    """What `x` stands for, or None where it may not appear."""
    index: sp.Symbol | None = None
    count: sp.Expr | None = None
    """The number of terms in `sum(x)`, or None if the observation is a single number."""
    result: bool = False
    """Whether this is a result, which may hold finite sums and the special functions of parameters."""
    estimates: bool = False
    """Whether a sum over the samples may hold another, as an estimate of a spread does."""
    imaginary: bool = False
    """Whether a complex number may stand here."""
    defined: frozenset[str] = frozenset()
    """Names that have a value or count something, so that they are not the imaginary unit."""
    complex_names: frozenset[str] = frozenset()
    names: set[str] = field(default_factory=set)
    """Those of the parameters, filled in while reading."""
    known: Mapping[str, sp.Expr] = field(default_factory=dict)
    """Names that stand for something else here, such as the class number."""
    classes: int | None = None
    """The length of `unit(i)`. It is 1 while the number of classes is left open."""


class Reader:
    """Reads the nodes of one text."""

    def __init__(self, text: str, scope: Scope) -> None:
        self.text, self.scope = text, scope
        self._depth = 0

    def source(self, first: Node, last: Node | None = None) -> str:
        place = fault("", first, last)
        return self.text[place.start : place.end]

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Point at the node in any error that has no place yet."""
        self._depth += 1
        try:
            if self._depth > _DEEPEST:
                raise InputError(TOO_DEEP)
            yield
        except Misread:
            raise
        except InputError as error:
            raise fault(str(error), node) from None
        finally:
            self._depth -= 1

    @contextmanager
    def where(self, **changes: Any) -> Iterator[None]:
        outer, self.scope = self.scope, replace(self.scope, **changes)
        try:
            yield
        finally:
            self.scope = outer

    def scalar(self, node: Node) -> sp.Expr:
        with self.at(node):
            if self._depth == 1 or node.data in ("sum", "product"):
                limits.check(sum(1 for _ in node.subtrees()), limits.FORMULA_PARTS, "parts in a formula")
            read = getattr(self, f"_{node.data}", None)
            if read is None:
                raise InputError(_NOT_NUMBERS.get(node.data, "a single number or formula is needed here"))
            return read(node)

    def condition(self, node: Node) -> sp.Basic:
        with self.at(node):
            if node.data in ("either", "each", "several", "negation", "group"):
                joiner = {"either": sp.Or, "negation": sp.Not}.get(node.data, sp.And)
                return joiner(*map(self.condition, parts(node)))
            if node.data == "name" and node.children[0].value.lower() in _TRUTHS:
                return _TRUTHS[node.children[0].value.lower()]
            if node.data != "comparison":
                raise InputError("a comparison is needed here, such as a > 0")
            return sp.And(*self.relations(node))

    def relations(self, node: Node, evaluate: bool = True) -> list[sp.Basic]:
        """The links of a chain such as 0 < p < 1."""
        sides = [self.scalar(side) for side in parts(node)]
        if any(map(is_complex, sides)):
            raise InputError("only real numbers can be compared. Take re(..), im(..) or abs(..) of a complex one.")
        links = zip(sides, sides[1:], node.children[1::2], strict=False)
        try:
            return [sp.Rel(left, right, sign.value, evaluate=evaluate) for left, right, sign in links]
        except TypeError:
            raise InputError("only real numbers can be compared") from None

    def _number(self, node: Node) -> sp.Expr:
        return from_text(node.children[0].value)

    def _name(self, node: Node) -> sp.Expr:
        name = node.children[0].value
        if name in self.scope.known:
            return self.scope.known[name]
        if name in CONSTANTS:
            return CONSTANTS[name]
        if self._is_unit(node.children[0]):
            return sp.I
        if name == "x":
            if self.scope.observation is None:
                raise InputError("x is the observation, so it cannot appear here. Give the parameter another name.")
            return self.scope.observation
        if function_name(name) in FUNCTIONS and not is_letter(name) and name.islower():
            raise InputError(f"{name} is a function. Put its argument in parentheses: {name}(..)")
        refuse_product(name)
        self.scope.names.add(name)
        limits.check(len(self.scope.names), limits.PARAMETERS, "parameters")
        return parameter(name, real=name not in self.scope.complex_names)

    def _is_unit(self, letter: Token) -> bool:
        """Right after a digit, i and j are always imaginary. Elsewhere they are unless they name something."""
        if not (self.scope.imaginary and letter.value in UNITS):
            return False
        if re.search(
            r"(?<![\w^.])[\d.]+(?:[eE][-+]?\d+)?$", self.text[max(letter.start_pos - 40, 0) : letter.start_pos]
        ):
            return True
        counts = re.search(rf"\[\s*{letter.value}\s*\]|,\s*{letter.value}\s*,", self.text)
        return letter.value not in self.scope.defined and not counts

    def _entry(self, node: Node) -> sp.Expr:
        name, places = node.children[0].value, [self.scalar(place) for place in parts(node)]
        if any(place.has(X, DATA) or (place.is_number and not (place.is_Integer and place >= 0)) for place in places):
            raise InputError("square brackets after a name hold an index, as in s[k]. Use parentheses for a product.")
        if name != "x":
            self.scope.names.add(name)
            return sequence(name, real=name not in self.scope.complex_names)[places]
        if self.scope.observation is None:
            raise InputError("x is the observation, so it cannot appear here")
        return (COMPLEX_DATA if self.scope.observation.has(COMPLEX_X, COMPLEX_DATA) else DATA)[places]

    def _group(self, node: Node) -> sp.Expr:
        return self.scalar(node.children[1])

    def _list(self, node: Node) -> sp.Expr:
        if len(parts(node)) > 1:
            raise InputError("a single number is needed here, not a list")
        return self._group(node)

    def _size(self, node: Node) -> sp.Expr:
        return _size(self._group(node))

    def _sum(self, node: Node) -> sp.Expr:
        return apply(sp.Add, *(sign * self.scalar(term) for sign, term in signed_terms(node)))

    def _signed(self, node: Node) -> sp.Expr:
        value = self.scalar(node.children[1])
        return -value if node.children[0].value == "-" else value

    def _product(self, node: Node) -> sp.Expr:
        return self.product_of(self.factors(node))

    def factors(self, node: Node) -> list[tuple[int, Node]]:
        """The factors of a product, each with its exponent: 1, or -1 for a divisor."""
        check_product(node, self.source)
        pairs = zip([None, *node.children], node.children, strict=False)
        return [
            (-1 if isinstance(before, Token) and before.type == "OVER" else 1, child)
            for before, child in pairs
            if not isinstance(child, Token)
        ]

    def product_of(self, factors: list[tuple[int, Node]]) -> sp.Expr:
        values = ((power, self.scalar(factor)) for power, factor in factors)
        return apply(
            sp.Mul, *(value if power > 0 else apply(sp.Pow, value, sp.S.NegativeOne) for power, value in values)
        )

    def _power(self, node: Node) -> sp.Expr:
        last = edge(node.children[0], -1)
        if last.type == "NAME" and len(base := last.value) > 1 and base[-1] == "e" and is_letter(base[:-1]):
            raise InputError(f"this reads two ways. Write {base[:-1]}*e^.. for a product, or ({base})^.. for one name.")
        return apply(sp.Pow, *map(self.scalar, parts(node)))

    def _raised(self, node: Node) -> sp.Expr:
        raised = node.children[1].value
        try:
            exponent = Reader(raised, self.scope).scalar(parse_tree(raised))
        except InputError:
            raise InputError("this exponent cannot be read. Write it after ^, in parentheses.") from None
        return apply(sp.Pow, self.scalar(node.children[0]), exponent)

    def _factorial(self, node: Node) -> sp.Expr:
        if node.children[0].data == "factorial":
            raise InputError("!! reads two ways. Write a factorial of a factorial with parentheses.")
        return apply(sp.factorial, self.scalar(node.children[0]))

    def _stacked(self, node: Node) -> sp.Expr:
        top, bottom = parts(node)
        if node.children[0].value == "frac":
            return self.product_of([(1, top), (-1, bottom)])
        return apply(sp.binomial, self.scalar(top), self.scalar(bottom))

    def _call(self, node: Node) -> sp.Expr:
        word, arguments = node.children[0].value, parts(node)
        name = function_name(word)
        if word == "unit" and len(arguments) == 1:
            if self.scope.classes is None:
                raise InputError('unit(i) is the unit vector of a class, so it needs the key classes = "M"')
            return unit(self.scalar(arguments[0]))
        if name is None:
            return self.unknown_call(node)
        if word == "sqrt" and edge(node.children[1], 0).value == "[" and node.data == "call":
            raise InputError("write a root as sqrt(a), or as a power such as a^(1/3)")
        if word == "gamma" and re.search(r"(?:gamma|γ)(?![\w\s]*[({\[])(?!\w)", self.text):
            inside = brief(self.source(arguments[0], arguments[-1]))
            raise InputError(
                f"this reads two ways. Write gamma*({inside}) for a product, or Gamma({inside}) for the function."
            )
        if name == "Piecewise":
            return self._piecewise(arguments)
        if name in ("sum", "mean") or (name in ("min", "max") and len(arguments) == 1):
            return self._aggregate(name, arguments)
        if name not in FUNCTIONS:
            raise InputError("a single number is needed here, not a matrix")
        return self._function(word, name, arguments)

    def _function(self, word: str, name: str, arguments: list[Node]) -> sp.Expr:
        build, count = FUNCTIONS[name]
        if count not in (None, len(arguments)):
            raise InputError(f"the function {word} takes {count} argument{'s' * (count != 1)}, not {len(arguments)}")
        limits.check(len(arguments), limits.NESTING, f"arguments of {name}")
        values = list(map(self.scalar, arguments))
        value = _size(*values) if build is sp.Abs else apply(build, *values)
        if not self.scope.result and any(part.func is not Q and part.free_symbols for part in value.atoms(Special)):
            raise InputError(f"in a problem, {word} takes only numbers")
        return value

    _prefixed = _call

    def unknown_call(self, node: Node) -> sp.Expr:
        word, families = node.children[0].value, family_spellings()
        if word.lower() in families:
            raise InputError("a number is needed here, not a distribution")
        otherwise = f"For a product, write {word}*(..)."
        hint = suggestion(word, [*families.values(), "Gaussian", "log", *FUNCTIONS, *FORMS], otherwise)
        raise fault(f"there is no function or distribution named {word}. {hint}", node.children[0])

    def _piecewise(self, arguments: list[Node]) -> sp.Expr:
        for piece in arguments:
            if piece.data != "tuple" or len(parts(piece)) != 2:
                raise fault("each piece is a pair (formula, condition), and the last may be (formula, True)", piece)
        pieces = [(self.scalar(value), self.condition(condition)) for value, condition in map(parts, arguments)]
        if all(condition == sp.false for _, condition in pieces):
            raise InputError("none of these conditions ever holds")
        return sp.Piecewise(*pieces)

    def _indexed_sum(self, arguments: list[Node]) -> sp.Expr:
        if not self.scope.result:
            raise InputError("a problem cannot hold a sum with its own index. Write the terms out.")
        term, index, first, last = map(self.scalar, arguments)
        if not index.is_Symbol or index == X:
            raise fault("the name of the index is needed here, as in sum(r^j, j, 0, n)", arguments[1])
        if any(end.is_number and not end.is_Integer for end in (first, last)) or sp.Tuple(first, last).has(index):
            raise InputError("a sum runs from one whole number to another")
        if (last - first).is_number:
            most = limits.SEQUENCE_ENTRIES if term.free_symbols <= {index} else limits.SAMPLES
            limits.check(abs(last - first), most, "terms in a sum")
        return FiniteSum(term, (index, first, last))

    def _term(self, node: Node) -> sp.Expr:
        """What a sum runs over. A condition counts 1 for each sample that meets it."""
        inner = node
        while inner.data == "group":
            inner = inner.children[1]
        counts = inner.data in ("comparison", "either", "each", "negation")
        return indicator(self.condition(node)) if counts else self.scalar(node)

    def _aggregate(self, name: str, arguments: list[Node]) -> sp.Expr:
        if name == "sum" and len(arguments) == 4:
            return self._indexed_sum(arguments)
        if len(arguments) != 1:
            raise InputError(f"{name} takes one argument, as in {name}(x^2), and runs over the samples")
        observation, index, count = self.scope.observation, self.scope.index, self.scope.count
        if observation is None:
            raise InputError(f"{name}(..) of one argument runs over the samples, so it cannot appear here")
        if count is None:
            return self._term(arguments[0])
        assert index is not None
        data = COMPLEX_DATA if observation.has(COMPLEX_X, COMPLEX_DATA) else DATA
        with self.where(observation=data[index]):
            term = self._term(arguments[0])
        # Any name may stand for the index, as in sum(x[i]^2).
        places = {entry.indices[0] for entry in term.atoms(sp.Indexed)}
        term = term.xreplace({place: index for place in places if isinstance(place, sp.Symbol)})
        nested = [inner for inner in term.atoms(sp.Sum, SampleMin, SampleMax) if inner.has(index)]
        if nested and not self.scope.estimates:
            raise InputError("a sum, mean, min or max over the samples cannot hold another")
        own = sp.Dummy(index.name, real=True)
        term = term.xreplace({inner: inner.xreplace({index: own}) for inner in nested})
        if name in ("min", "max"):
            return (SampleMin if name == "min" else SampleMax)(term, index, count)
        return FiniteSum(term, (index, 0, count - 1)) / (count if name == "mean" else 1)


def _size(value: sp.Expr) -> sp.Expr:
    """The absolute value. SymPy's own would keep the imaginary unit under a root."""
    return sp.sqrt(squared_size(value)) if value.has(sp.I) and not value.has(COMPLEX_X) else apply(sp.Abs, value)


def signed_terms(node: Node) -> list[tuple[int, Node]]:
    signs = [1, *(-1 if sign.value == "-" else 1 for sign in node.children[1::2])]
    return list(zip(signs, node.children[::2], strict=True))
