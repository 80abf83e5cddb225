"""The value of printed LaTeX, as a reader would work it out with SciPy. It shares no code with the printer."""

import cmath
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import integrate, special, stats

from derive.documents.formula import Node, Nodes, parse, source, split

RELATIONS = {"<": operator.lt, ">": operator.gt, r"\le": operator.le, r"\ge": operator.ge}
RELATIONS |= {"=": math.isclose, r"\ne": operator.ne}
_SPACES = {r"\,", r"\!", r"\;", "\\ ", r"\quad", r"\displaystyle", r"\cdot", r"\times"}
_MOST_TERMS = 3000


def _marcum(m: float, a: float, b: float) -> float:
    return stats.ncx2.sf(b * b, 2 * m, a * a)


FUNCTIONS: dict[str, Callable[..., float]] = {
    **{f"\\{name}": getattr(math, name) for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"\\arc{name}": getattr(math, f"a{name}") for name in ("sin", "cos", "tan")},
    r"\ln": math.log,
    r"\operatornameRe": lambda z: z.real,
    r"\operatornameIm": lambda z: z.imag,
    r"\min": lambda *entries: min(entries),
    r"\max": lambda *entries: max(entries),
    r"\Gamma": math.gamma,
    "Q": stats.norm.sf,
    "Q^-1": stats.norm.isf,
    r"\Phi": stats.norm.cdf,
    r"\Phi^-1": stats.norm.ppf,
    r"Q_\Gamma": special.gammaincc,
    r"P_\Gamma": special.gammainc,
    r"Q_\Gamma^-1": special.gammainccinv,
    r"P_\Gamma^-1": special.gammaincinv,
    "W": lambda z: special.lambertw(z).real,
}
_SUBSCRIPTED: dict[tuple[str, int], Callable[..., float]] = {
    ("I", 1): special.iv,
    ("I", 2): lambda z, a, b: special.betainc(a, b, z),
    ("Q", 2): _marcum,
    ("P", 2): lambda *arguments: 1 - _marcum(*arguments),
}
_FENCES = {r"\lvert": abs, "|": abs, r"\lfloor": math.floor, r"\lceil": math.ceil}


class Unreadable(Exception):
    """The text has a symbol with no value, or is not a number."""


def key(tex: str) -> str:
    """A name without the marks that only set it."""
    return re.sub(r"\\(left|right|mathrm|mathbf|boldsymbol)(?![a-z])|\\[,!;]|[{}\s]", "", tex)


class Reader:
    """`names` holds numbers, and sequences under their letters. A name may have arguments, as `p(x|H_0)` does."""

    def __init__(self, names: Mapping[str, Any], nudged: int = -1) -> None:
        self.names, self.nudged = dict(names), nudged
        self.decimals: list[str] = []
        """Those that have been read. The one at the place `nudged` is raised by half a unit of its last figure."""

    def value(self, nodes: Nodes) -> float:
        nodes = tuple(node for node in nodes if node.head not in _SPACES or node.head in (r"\cdot", r"\times"))
        cuts = [at for at, node in enumerate(nodes) if node.head in ("+", "-") and at]
        try:
            with np.errstate(all="ignore"):
                terms = [self._term(list(nodes[a:b])) for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
            total: Any = complex(sum(terms))
        except (ArithmeticError, ValueError, TypeError, IndexError) as error:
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
        if not cuts:
            raise Unreadable(source(nodes))
        sides = [self.value(nodes[a + 1 : b]) for a, b in zip([-1, *cuts], [*cuts, None], strict=True)]
        return all(RELATIONS[nodes[at].head](a, b) for at, a, b in zip(cuts, sides, sides[1:], strict=False))

    def _term(self, nodes: list[Node]) -> float:
        product = -1.0 if nodes[0].head == "-" else 1.0
        nodes = nodes[1:] if nodes[0].head in ("+", "-") else nodes
        if not nodes:
            raise Unreadable("a lone sign")
        while nodes:
            if nodes[0].head in _SPACES:
                nodes.pop(0)
            elif nodes[0].head == "/":
                nodes.pop(0)
                product /= self._factor(nodes)
            else:
                product *= self._factor(nodes)
        return product

    def _factor(self, nodes: list[Node]) -> float:
        """It takes what it reads off the front of the list."""
        node = nodes.pop(0)
        if node.head in (r"\sum", r"\prod", r"\int") or node.head in (r"\max", r"\min") and node.scripts:
            body, nodes[:] = tuple(nodes), []
            return self._operator(node, body)
        called = nodes and nodes[0].fence and nodes[0].fence[0] in "(["
        if called and (name := key(node.tex + nodes[0].tex)) in self.names:
            nodes.pop(0)
            return self.names[name]
        if node.head.isdigit():
            value, node = self._number(node, nodes)
        elif (result := self._call(node, nodes)) is not None:
            return result
        elif called and node.head in ("P", "p", "f", "g", "R", "L") and not self._is_factor(node, nodes[0]):
            raise Unreadable(node.tex)
        else:
            value = self._atom(node)
        if power := dict(node.scripts).get("^"):
            value = math.pow(value, self.value(power))
        if nodes and nodes[0].head == "!":
            nodes.pop(0)
            value = math.gamma(value + 1)
        return value

    def _is_factor(self, node: Node, bracket: Node) -> bool:
        """A function's bracket follows it with no space, as in p(x); a factor's does not, as in p (1 - p)."""
        return key(node.tex) in self.names and node.tex.endswith(" ") and r"\mid" not in bracket.tex

    def _number(self, node: Node, rest: list[Node]) -> tuple[float, Node]:
        digits = node.head
        while not node.scripts and node.tex == node.head and rest and re.fullmatch(r"[\d.]", rest[0].head):
            node = rest.pop(0)
            digits += node.head
        if "." not in digits.rstrip("."):
            return float(digits), node
        self.decimals.append(digits)
        half = 0.5 * 10.0 ** -len(digits.partition(".")[2])
        return float(digits) + half * (len(self.decimals) - 1 == self.nudged), node

    def _call(self, node: Node, rest: list[Node]) -> float | None:
        name, scripts = key(node.tex), dict(node.scripts)
        bracket = rest[0] if rest and rest[0].fence and rest[0].fence[0] == "(" else None
        if name in self.names:
            return None
        if (found := self._from_tables(node, rest)) is not None or not rest:
            return found
        squared = name.endswith("^2") and name[:-2] in FUNCTIONS
        function = FUNCTIONS.get(name[:-2] if squared else name)
        if function and not bracket:
            return function(self._factor(rest)) ** (1 + squared) if node.head[0] == "\\" else None
        arguments = split(bracket.parts[0], ",") if bracket else []
        if not function and set(scripts) == {"_"} and (node.head, len(arguments)) in _SUBSCRIPTED:
            function, arguments = _SUBSCRIPTED[node.head, len(arguments)], [scripts["_"], *arguments]
        if not function:
            return None
        power = dict(rest.pop(0).scripts).get("^")
        return function(*map(self.value, arguments)) ** (self.value(power) if power else 1 + squared)

    def _from_tables(self, node: Node, rest: list[Node]) -> float | None:
        """A point or a tail of the normal or of a chi-square law, as a course's tables name it."""
        below, bracket = dict(node.scripts).get("_", ()), rest[0].parts[0] if rest and rest[0].fence else ()
        if node.head == "z" and below and "z_" not in self.names:
            return stats.norm.isf(self.value(below)) ** self.value(dict(node.scripts).get("^", parse("1")))
        if node.head == r"\chi" and len(scripts := split(below, ",")) == 2:
            return stats.chi2.isf(self.value(scripts[1]), self.value(scripts[0]))
        law = below if node.head == "Q" else bracket if node.head == "P" and not below else ()
        if not law or r"\chi" not in law[0].tex:
            return None
        rest.pop(0)
        free, central = self.value(dict(law[0].scripts)["_"]), "'" not in law[0].tex
        if law[0].head == r"\bar":  # Its noncentrality is gamma, so it is a negative binomial mixture.
            (shape, scale), j = map(self.value, split(law[1].parts[0], ",")), np.arange(20_000)
            return 1 - stats.nbinom.pmf(j, shape, 2 / (2 + scale)) @ stats.chi2.cdf(self.value(bracket), free + 2 * j)
        tail = stats.chi2(free) if central else stats.ncx2(free, self.value(law[1].parts[0]))
        if node.head == "Q":
            return (tail.isf if "^" in dict(node.scripts) else tail.sf)(self.value(bracket))
        sign, *bound = law[2 - central :]
        return (tail.sf if sign.head == r"\ge" else tail.cdf)(self.value(tuple(bound)))

    def _atom(self, node: Node) -> float:
        """Without its power."""
        below = dict(node.scripts).get("_")
        letter = key(node.head + "".join(map(source, node.parts)))
        if (name := letter + (f"_{key(source(below))}" if below else "")) in self.names:
            return self.names[name]
        if below and letter + "_" in self.names:
            entry = self.names[letter + "_"]
            if below[0].fence:  # An order statistic.
                return sorted(entry)[round(self.value(below)) - 1]
            for index in split(below, ","):
                place = round(self.value(index)) - self.names.get("first index", 0)
                entry = entry[place if place >= 0 else len(entry)]
            return entry
        if node.fence:
            return _FENCES.get(node.fence[0], operator.pos)(self.value(node.parts[0]))
        if node.head == r"\begin{cases}":
            return self._cases(node)
        joins = {r"\frac": operator.truediv, r"\tfrac": operator.truediv, r"\binom": special.binom}
        joins |= {r"\sqrt": math.sqrt, "{": operator.pos, r"\boxed": operator.pos}
        constants = {"e": math.e, r"\pi": math.pi, r"\infty": math.inf}
        if node.head in joins:
            return joins[node.head](*map(self.value, node.parts))
        if name in constants:
            return constants[name]
        raise Unreadable(node.tex)

    def _cases(self, node: Node) -> float:
        for row in split(node.parts[0], "\\\\"):
            value, condition = split(row, "&")
            if self.holds(condition):
                return self.value(parse(source(value).rstrip(",")))
        raise Unreadable("no case holds")

    def _operator(self, node: Node, body: Nodes) -> float:
        """A sum, a product, an integral or an extreme, which reaches to the end of its term."""
        scripts = dict(node.scripts)
        if set(scripts) != {"_", "^"} and not (node.head in (r"\max", r"\min") and "x_" in self.names):
            raise Unreadable(node.tex)
        if node.head == r"\int":
            variable, body = key(body[-1].tex), body[:-2] or parse("1")
            if len(body) == 1 and key(body[0].tex) in self.names.keys() - {variable}:
                raise Unreadable("a function of the variable, by its name alone")
        else:
            variable = key(source(split(scripts["_"], "=")[0]))

        def at(point: float) -> float:
            return Reader(self.names | {variable: point}).value(body)

        if node.head == r"\int":
            return integrate.quad(at, self.value(scripts["_"]), self.value(scripts["^"]), epsabs=0, limit=200)[0]
        if node.head in (r"\max", r"\min"):
            first = self.names.get("first index", 0)
            return FUNCTIONS[node.head](*(at(first + place) for place in range(len(self.names["x_"]))))
        lo, hi = self.value(split(scripts["_"], "=")[1]), self.value(scripts["^"])
        if hi - lo > _MOST_TERMS:
            raise Unreadable("a long sum")
        return (math.fsum if node.head == r"\sum" else math.prod)(map(at, range(round(lo), round(hi) + 1)))
