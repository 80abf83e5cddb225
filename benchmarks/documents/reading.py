"""The value of printed LaTeX, as a reader would work it out with SciPy. It shares no code with the printer."""

import cmath
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import mpmath
import numpy as np
from scipy import integrate, special

from benchmarks.documents.tables import FUNCTIONS, LAWS, SUBSCRIPTED, chi_generating, is_extreme, widened
from derive.documents.formula import Node, Nodes, parse, source, split

RELATIONS = {"<": operator.lt, ">": operator.gt, r"\le": operator.le, r"\ge": operator.ge}
RELATIONS |= {"=": math.isclose, r"\ne": operator.ne}
_SPACES = {r"\,", r"\!", r"\;", "\\ ", r"\quad", r"\displaystyle", r"\cdot", r"\times"}
_MOST_TERMS = 21_000
_FENCES = {r"\lvert": abs, r"\lVert": np.linalg.norm, r"\lfloor": math.floor, r"\lceil": math.ceil}
_JOINS = {r"\frac": operator.truediv, r"\tfrac": operator.truediv, r"\binom": widened(special.binom, mpmath.binomial)}
_JOINS |= {r"\sqrt": math.sqrt, "{": operator.pos, r"\boxed": operator.pos}
_CONSTANTS = {"e": math.e, r"\pi": math.pi, r"\infty": math.inf, "j": 1j, "i": 1j, r"\textconst": 0.0}
_POWER = widened(math.pow, mpmath.power)
_DERIVATIVE = re.compile(r"\\frac\{(?:d|\\partial) ?(.+?)\}\{(?:d|\\partial) ?(.+)\}")
_EXTREMES = {r"\max": max, r"\min": min, r"\operatorname{median}": lambda terms: np.median(list(terms))}


class Unreadable(Exception):
    """The text has a symbol with no value, or is not a number."""


@lru_cache(maxsize=65536)
def key(tex: str) -> str:
    """A name without the marks that only set it. That of a vector or a matrix starts with a star."""
    tex = re.sub(r"\\(mathbf|boldsymbol)(?![a-z])", "*", tex)
    return re.sub(r"\\(left|right|mathrm|text(?=\{(error|correct)))(?![a-z])|\\[,!;]|[{}\s]", "", tex)


def with_bars_paired(tex: str) -> str:
    return re.sub(r"\|([^|]*)\|", r"\\lvert \1 \\rvert ", re.sub(r"\\\|(.*?)\\\|", r"\\lVert \1 \\rVert ", tex))


class Reader:
    """`names` holds numbers and arrays, and sequences under their letters with `_`.

    A name may have arguments, as `p(x|H_0)` does. It may stand for a formula's nodes, or for a function of the reader,
    which are worked out where they are used. Under `P|`, `E|` and `Var|` are functions of the reader, what stands in
    the brackets, and the class after the bar. Under `f()` is a function of the reader and the arguments of f, and under
    `df` one of the reader and what f is differentiated by.
    """

    def __init__(self, names: Mapping[str, Any], nudged: int = -1) -> None:
        self.names, self.nudged = dict(names), nudged
        self.rough: list[str] = []
        """The decimals and estimates that have been read. The one at the place `nudged` is raised by its error."""

    def value(self, nodes: Nodes) -> Any:
        nodes = tuple(node for node in nodes if node.head not in _SPACES or node.head in (r"\cdot", r"\times"))
        cuts = [at for at, node in enumerate(nodes) if node.head in ("+", "-") and at]
        try:
            with np.errstate(all="ignore"):
                total = sum(self._term(list(nodes[a:b])) for a, b in zip([0, *cuts], [*cuts, None], strict=True))
            if np.size(total) > 1 or isinstance(total, mpmath.mpf) and is_extreme(total) and mpmath.isfinite(total):
                return total
            total = complex(np.ravel(total)[0])
        except (ArithmeticError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise Unreadable(source(nodes)) from error
        if cmath.isnan(total) or cmath.isinf(total) and r"\infty" not in source(nodes):
            raise Unreadable(source(nodes))
        return total if total.imag else total.real

    def holds(self, nodes: Nodes) -> bool:
        """A chain of relations, or several joined by "or" and "and"."""
        for word, join in ((r"\text{ or }", any), (r"\text{ and }", all)):
            if len(parts := split(nodes, word)) > 1:
                return join([self.holds(part) for part in parts])
        if source(nodes) == r"\text{otherwise}":
            return True
        cuts = [at for at, node in enumerate(nodes) if node.head in RELATIONS]
        sides = [self.value(nodes[a + 1 : b]) for a, b in zip([-1, *cuts], [*cuts, None], strict=True)]
        if not cuts or not all(isinstance(side, float | mpmath.mpf) for side in sides):
            raise Unreadable(source(nodes))
        return all(RELATIONS[nodes[at].head](a, b) for at, a, b in zip(cuts, sides, sides[1:], strict=False))

    def estimate(self, value: float, error: float, digits: str = "simulated") -> float:
        self.rough.append(digits)
        return value + error * (len(self.rough) - 1 == self.nudged)

    def slope(self, function: Callable[["Reader"], Any], variable: str) -> float:
        """The derivative by one of the names."""
        at = self.named(variable)
        step = 1e-6 * (abs(at) or 1)
        low, high = (function(Reader(self.names | {variable: at + move})) for move in (-step, step))
        return self.estimate((high - low) / (2 * step), 1e-14 * max(abs(low), 1) / step)

    def _known(self, name: str) -> str | None:
        """The name as it is listed, where an index in it may have a value."""
        if name in self.names:
            return name

        def place(found: re.Match[str]) -> str:
            return "".join(str(round(self.names[one])) if one in self.names else one for one in found[0])

        name = re.sub(r"(?<=_)[ij]\d?[ij]?(?![a-z])", place, name)
        return name if name in self.names else None

    def named(self, name: str) -> Any:
        if name not in self.names:
            raise Unreadable(name)
        meaning = self.names[name]
        if not callable(meaning) and not isinstance(meaning, tuple):
            return meaning
        del self.names[name]  # No name is defined by itself.
        try:
            return meaning(self) if callable(meaning) else self.value(meaning)
        finally:
            self.names[name] = meaning

    def _term(self, nodes: list[Node]) -> Any:
        product: Any = -1.0 if nodes[0].head == "-" else 1.0
        nodes = nodes[1:] if nodes[0].head in ("+", "-") else nodes
        if not nodes:
            raise Unreadable("a lone sign")
        while nodes:
            if nodes[0].head in _SPACES:
                nodes.pop(0)
            elif nodes[0].head == "/":
                nodes.pop(0)
                product = product / self._factor(nodes)
            else:
                factor = self._factor(nodes)
                product = product @ factor if np.ndim(product) and np.ndim(factor) else product * factor
        return product

    def _factor(self, nodes: list[Node]) -> Any:
        """It takes what it reads off the front of the list."""
        node = nodes.pop(0)
        if (
            nodes
            and not nodes[0].fence
            and len(node.head + nodes[0].head) > 4
            and key(node.tex + nodes[0].tex) in self.names
        ):
            return self.named(key(node.tex + nodes.pop(0).tex))  # As in "sup L".
        if node.head in (r"\sum", r"\prod", r"\int") or node.head in _EXTREMES and node.scripts:
            body, nodes[:] = tuple(nodes), []
            whole = key(source((node, *body)))
            return self.named(whole) if whole in self.names else self._operator(node, body)
        if (derivative := self._derivative(node, nodes)) is not None:
            return derivative
        if key(node.tex) == "*1" and nodes and nodes[0].fence:
            return float(self.holds(nodes.pop(0).parts[0]))
        if node.fence and node.fence[0] == "[" and len(node.scripts) == 2:  # An antiderivative between its limits.
            at, ends = self._at(self.names["variable"], node.parts[0]), dict(node.scripts)
            return at(self.value(ends["^"])) - at(self.value(ends["_"]))
        if node.head.isdigit():
            value, node = self._number(node, nodes)
        elif nodes and nodes[0].fence and (found := self._with_brackets(node, nodes[0])) is not None:
            value, node = found, nodes.pop(0)
        elif (result := self._call(node, nodes)) is not None:
            return result
        elif nodes and self._is_called(node, nodes[0]):
            raise Unreadable(node.tex)
        else:
            value = self._atom(node)
        if power := dict(node.scripts).get("^"):
            value = self._raised(value, power)
        if nodes and nodes[0].head == "!":
            nodes.pop(0)
            value = FUNCTIONS[r"\Gamma"](value + 1)
        return value

    def _derivative(self, node: Node, rest: list[Node]) -> float | None:
        """As a fraction, or with a prime."""
        if node.head == r"\frac" and (found := _DERIVATIVE.fullmatch(node.tex.strip())):
            name = key(found[1])
            if f"d{name}" in self.names:
                return self.names[f"d{name}"](self, parse(found[2]))
            if callable(self.names.get(name)):
                return self.slope(lambda inner: inner.named(name), key(found[2]))
        if len(rest) > 1 and rest[0].head == "'" and rest[1].fence:
            argument = [rest.pop(0), rest.pop(0)][1].parts[0]
            variable = key(source(argument)) if key(source(argument)) in self.names else "u"
            call = parse(f"{node.tex}({source(argument) if variable != 'u' else variable})")
            self.names[variable] = self.value(argument)
            return self.slope(lambda inner: inner.value(call), variable)
        return None

    def _raised(self, value: Any, power: Nodes) -> Any:
        if (mark := key(source(power))) in (r"\mathsfT", r"\mathsfH", "*"):
            return np.conj(value).T if mark != r"\mathsfT" else np.transpose(value)
        if np.ndim(value) == 2:
            return np.linalg.matrix_power(value, round(self.value(power)))
        exponent = self.value(power)
        return value**exponent if complex in (type(value), type(exponent)) else _POWER(value, exponent)

    def _is_called(self, node: Node, bracket: Node) -> bool:
        """A function's bracket follows it with no space, as in p(x); a factor's does not, as in p (1 - p)."""
        if not (bracket.fence and bracket.fence[0] in "([") or node.fence or node.head[-1] in "}" and node.head != "{":
            return False
        letter = node.head in ("P", "p", "f", "g", "R", "L", "M", r"\mu", r"\ell", r"\beta", r"\mathrm", r"\mathcal")
        return letter and not (node.tex.endswith(" ") and r"\mid" not in bracket.tex)

    def _with_brackets(self, node: Node, bracket: Node) -> Any:
        """A name with its arguments, or a chance or a moment under one class. None if it is neither."""
        left, right = bracket.fence or "()"
        name = self._known(key(f"{node.tex}{left}{source(bracket.parts[0])}{right}"))
        function = self.names.get(f"{key(node.tex)}()") if not node.tex.endswith(" ") else None
        if name and not (function and isinstance(self.names[name], tuple)):
            return self.named(name)
        if not node.tex.endswith(" ") and f"{key(node.tex)}(s)" in self.names:  # The page's own function of s.
            return Reader(self.names | {"s": self.value(bracket.parts[0])}).named(f"{key(node.tex)}(s)")
        if function:
            return function(self, *split(bracket.parts[0], ","))
        subject, *given = split(bracket.parts[0], r"\mid")
        called = self._is_called(node, bracket) or node.head.startswith(r"\operatorname")
        if f"{key(node.tex)}|" not in self.names or not called or self._law(subject):
            return None
        return self.names[f"{key(node.tex)}|"](self, subject, self._class(given[0]) if given else None)

    def _class(self, given: Nodes) -> int:
        """The class that a condition names. Parameters at the problem's values are its alternative."""
        if given[0].head in ("H", r"\omega"):
            return round(self.value(dict(given[0].scripts)["_"])) - self.names["first class"]
        if "data" in self.names and all(len(one) == 1 or self.holds(one) for one in split(given, ",")):
            return 1
        raise Unreadable(source(given))

    def _number(self, node: Node, rest: list[Node]) -> tuple[float, Node]:
        digits = node.head
        while not node.scripts and node.tex == node.head and rest and re.fullmatch(r"[\d.]", rest[0].head):
            node = rest.pop(0)
            digits += node.head
        if "." not in digits.rstrip("."):
            return float(digits), node
        return self.estimate(float(digits), 0.5 * 10.0 ** -len(digits.partition(".")[2]), digits), node

    def _call(self, node: Node, rest: list[Node]) -> Any:
        name, scripts = key(node.tex), dict(node.scripts)
        bracket = rest[0] if rest and rest[0].fence and rest[0].fence[0] == "(" else None
        if name in self.names:
            return None
        if (found := self._from_tables(node, rest)) is not None or not rest:
            return found
        if name == "_1" and rest[1:]:  # The confluent hypergeometric function.
            return special.hyp1f1(*map(self.value, split([rest.pop(0), rest.pop(0)][1].parts[0], ";")))
        squared = name.endswith("^2") and name[:-2] in FUNCTIONS
        function = FUNCTIONS.get(name[:-2] if squared else name)
        if function and not bracket:
            if name == r"\ln" and key(source(tuple(rest))) == r"2\pi":
                return math.log(self._factor(rest) * self._factor(rest))
            return function(self._factor(rest)) ** (1 + squared) if node.head[0] == "\\" else None
        arguments = [one for part in split(bracket.parts[0], ";") for one in split(part, ",")] if bracket else []
        letter = node.head + "^-1" * ("^" in scripts)
        if bracket and node.head == "M" and (free := re.fullmatch(r"M_\\chi_(\d+)", name)):
            function = partial(chi_generating, int(free[1]))
        if not function and "_" in scripts and (letter, len(arguments)) in SUBSCRIPTED:
            function, arguments = SUBSCRIPTED[letter, len(arguments)], [scripts["_"], *arguments]
        if not function:
            return None
        power = dict(rest.pop(0).scripts).get("^")
        return function(*map(self.value, arguments)) ** (self.value(power) if power else 1 + squared)

    def _law(self, nodes: Nodes) -> tuple[Any, Nodes] | None:
        """The tabled law that these nodes start with, and what follows it."""
        letter = re.match(r"(\\bar)?\\chi|[tFZ]", key(source(nodes)))
        count = 1 + (len(nodes) > 1 and nodes[1].head == "'")
        if not letter or letter[0] != "Z" and "_" not in dict(nodes[count - 1].scripts):
            return None
        parameters = [one for one in split(dict(nodes[count - 1].scripts).get("_", ()), ",") if one]
        if nodes[count:] and nodes[count].fence:
            parameters, count = [*parameters, *split(nodes[count].parts[0], ",")], count + 1
        law = LAWS.get((letter[0], len(parameters)))
        return law and (law(*map(self.value, parameters)), nodes[count:])

    def _from_tables(self, node: Node, rest: list[Node]) -> float | None:
        """A point or a tail of the normal, chi-square, t or F law, as a course's tables name it."""
        below, bracket = dict(node.scripts).get("_", ()), rest[0].parts[0] if rest and rest[0].fence else ()
        if node.head == "z" and below and not {"z_", "z_k"} & self.names.keys():
            return (-special.ndtri(self.value(below))) ** self.value(dict(node.scripts).get("^", parse("1")))
        *free, level = split(below, ",")
        if free and (node.head, len(free)) in LAWS and key(source(level)) != "0" and r"\," in source(below):
            return LAWS[node.head, len(free)].isf(self.value(level), *map(self.value, free))
        found = self._law(below if node.head == "Q" else bracket if node.head == "P" and not below else ())
        if not found:
            return None
        rest.pop(0)
        law, event = found
        if node.head == "Q":
            return (law.isf if "^" in dict(node.scripts) else law.sf)(self.value(bracket))
        return (law.sf if event[0].head in (r"\ge", ">") else law.cdf)(self.value(event[1:]))

    def _atom(self, node: Node) -> Any:
        """Without its power."""
        below = dict(node.scripts).get("_")
        letter = key(node.head + "".join(f"{{{source(part)}}}" for part in node.parts))
        name = letter + (f"_{key(source(below))}" if below else "")
        if node.fence:
            return _FENCES.get(node.fence[0], operator.pos)(self.value(node.parts[0]))
        if node.head in _JOINS:
            return _JOINS[node.head](*map(self.value, node.parts))
        if (known := self._known(name)) and not (re.fullmatch(r"x_\d+", name) and "x_" in self.names):
            return self.named(known)
        if known := self._known(f"{name}^2"):
            return math.sqrt(self.named(known))
        if below and letter + "_" in self.names:
            return self._entry(self.names[letter + "_"], below)
        if node.head.startswith(r"\begin"):
            rows = [split(row, "&") for row in split(node.parts[0], "\\\\")]
            return self._cases(rows) if "cases" in node.head else np.squeeze([[*map(self.value, row)] for row in rows])
        if name == "*I":
            return np.eye(len(self.names["*x"]))
        return _CONSTANTS[name]

    def _entry(self, entry: Any, below: Nodes) -> Any:
        if below[0].fence:  # An order statistic.
            return sorted(entry)[round(self.value(below)) - 1]
        for index in split(below, ","):
            place = round(self.value(index)) - self.names.get("first index", 0)
            entry = entry[place if place >= 0 else len(entry)]
        return entry.item() if isinstance(entry, np.generic) else entry

    def _cases(self, rows: list[list[Nodes]]) -> float:
        for value, condition in rows:
            if self.holds(condition):
                return self.value(parse(source(value).rstrip(",")))
        raise Unreadable("no case holds")

    def _at(self, variable: str, body: Nodes) -> Callable[[float], Any]:
        inner = Reader(self.names)

        def at(point: float) -> Any:
            inner.names[variable] = point
            return inner.value(body)

        return at

    def _operator(self, node: Node, body: Nodes) -> Any:
        """A sum, a product, an integral or an extreme, which reaches to the end of its term."""
        scripts = dict(node.scripts)
        if node.head == r"\int":
            return self._integral(scripts, key(body[-1].tex), body[:-2] or parse("1"))
        if len(pair := split(scripts["_"], "<")) == 2:
            low, high = map(source, pair)
            return self.value(parse(rf"\sum_{low} \sum_{high} \mathbf{{1}}[{low} < {high}] {source(body)}"))
        variable, *other = split(scripts["_"], r"\ne")
        variable, *start = split(variable, "=")
        if start:
            places = range(round(self.value(start[0])), round(self.value(scripts["^"])) + 1)
        else:
            places = self.names[f"range of {key(source(variable))}"]
        places = [place for place in places if place != self.value(other[0])] if other else places
        if len(places) > _MOST_TERMS:
            raise Unreadable("a long sum")
        join = _EXTREMES.get(node.head) or (sum if node.head == r"\sum" else math.prod)
        return join(map(self._at(key(source(variable)), body), places))

    def _integral(self, scripts: Mapping[str, Nodes], variable: str, body: Nodes) -> float:
        if variable.startswith("*"):
            raise Unreadable("an integral over a vector")
        at = self._at(variable, body)
        ends = (self.value(scripts["_"]), self.value(scripts["^"])) if scripts else (-math.inf, math.inf)
        if len(body) == 1 and key(body[0].tex) in self.names.keys() - {variable}:
            raise Unreadable("a function of the variable, by its name alone")
        value, error, *_ = integrate.quad(at, *ends, epsabs=0, limit=200, full_output=True)
        if not error <= 1e-6 * abs(value):
            raise Unreadable("an integral out of reach")
        return self.estimate(value, 1e-5 * abs(value)) if re.search(r"\.\d{5}", source(body)) else value
