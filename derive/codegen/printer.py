"""Nodes as Python source: for NumPy arrays, or for Python floats."""

import math
from fractions import Fraction
from typing import Any

from derive.codegen.linker import Linker
from derive.codegen.nodes import NONE, ZERO, Node, branches_of, number, select
from derive.codegen.operations import COMPARISONS, MIRRORED, SPELLINGS

# Python's levels of precedence.
CHOICE, OR, AND, NOT, COMPARE, BIT_OR, BIT_AND, SUM, PRODUCT, UNARY, POWER, ATOM = range(12)

Printed = tuple[str, int]


class NoSuchForm(Exception):
    """This printer cannot write the expression, which needs the NumPy helpers."""


def literal(value: float, module: str = "np") -> Printed:
    if not math.isfinite(value):
        return f"{'-' * (value < 0)}{module}.{abs(value)}", UNARY if value < 0 else ATOM
    if len(repr(value)) > 12 and abs(value) < 1e6:
        ratio = Fraction(value).limit_denominator(1000)
        if float(ratio) == value:
            return f"{ratio.numerator} / {ratio.denominator}", PRODUCT
    return repr(value), UNARY if value < 0 else ATOM


class ArrayPrinter:
    """Prints for operands that are `np.float64` or arrays, with NumPy's warnings off."""

    module = "np"

    def __init__(self, linker: Linker) -> None:
        self.linker = linker

    def __call__(self, node: Node, level: int = CHOICE) -> str:
        """The source, in brackets if it binds less tightly than `level`."""
        source, binds = self.printed(node)
        return source if binds >= level else f"({source})"

    def function(self, op: str) -> str:
        return self.linker.spell(SPELLINGS[op].array)

    def listed(self, nodes: Any) -> str:
        return ", ".join(self(node) for node in nodes)

    def printed(self, node: Node) -> Printed:
        op, args = node.op, node.args
        match op:
            case "name" | "text":
                return node.value, ATOM
            case "number":
                return literal(node.value, self.module)
            case "+" | "-" | "*" | "/":
                level = SUM if op in "+-" else PRODUCT
                return f"{self(args[0], level)} {op} {self(args[1], level + 1)}", level
            case "neg":
                return f"-{self(args[0], UNARY)}", UNARY
            case "label":
                return self.printed(args[0])
            case "real" | "imag":
                return f"{self(args[0], ATOM)}.{op}", ATOM
            case "conjugate":
                return f"{self(args[0], ATOM)}.conjugate()", ATOM
        if op in COMPARISONS:
            if args[0].op == "number":
                op, args = MIRRORED[op], args[::-1]
            return f"{self(args[0], COMPARE + 1)} {op} {self(args[1], COMPARE + 1)}", COMPARE
        return self.special(node)

    def special(self, node: Node) -> Printed:
        op, args = node.op, node.args
        match op:
            case "square":
                return f"{self(args[0], ATOM)} ** 2", POWER
            case "abs":
                return f"abs({self(args[0])})", ATOM
            case "and" | "or":
                level = BIT_AND if op == "and" else BIT_OR
                return f" {'&' if op == 'and' else '|'} ".join(self(arg, SUM) for arg in args), level
            case "not":
                return f"np.logical_not({self(args[0])})", ATOM
            case "select" if len(args) > 7:
                return f"np.select([{self.listed(args[:-1:2])}], [{self.listed(args[1::2])}], {self(args[-1])})", ATOM
            case "select":
                return self.nested_choices(node)
        return self.structure(node)

    def nested_choices(self, node: Node) -> Printed:
        if len(node.args) > 41:
            raise NoSuchForm
        source = self(node.args[-1])
        for condition, value in reversed(branches_of(node)):
            source = f"{self.function('where')}({self(condition)}, {self(value)}, {source})"
        return source, ATOM

    def structure(self, node: Node) -> Printed:
        """Entries, tables and calls."""
        op, args = node.op, node.args
        match op:
            case "index":
                return f"{self(args[0], ATOM)}[..., {node.value}]", ATOM
            case "take":
                return f'np.take({self(args[0])}, np.asarray({self(args[1])}, int), mode="clip")', ATOM
            case "indices":
                return f"np.arange({self(args[0], ATOM)}.shape[{node.value}], dtype=float)", ATOM
            case "@":
                return f"{self(args[0], PRODUCT)} @ {self(args[1], UNARY)}", PRODUCT
            case "table":
                return self.linker.constant(*node.value), ATOM
            case "tuple":
                return f"({self.listed(args)}{',' * (len(args) == 1)})", ATOM
            case "lambda":
                return f"lambda {node.value}: {self(args[0])}", CHOICE
            case "keyword":
                return f"{node.value}={self(args[0])}", CHOICE
            case "helper":
                return self.function(node.value), ATOM
            case "call":
                return f"{self.linker.spell(node.value)}({self.listed(args)})", ATOM
        return f"{self.function(op)}({self.listed(args)})", ATOM


class ScalarPrinter(ArrayPrinter):
    """Prints for Python floats and integers. The source raises where NumPy would give an infinity or a NaN."""

    module = "math"

    def function(self, op: str) -> str:
        spelling = SPELLINGS[op].scalar if op in SPELLINGS else None
        if spelling is None:
            raise NoSuchForm
        return self.linker.spell(spelling)

    def equivalent(self, node: Node) -> Node | None:
        """The same value by operations that cost less on one number."""
        op, args = node.op, node.args
        simple = all(arg.op in ("name", "number") for arg in args)
        match op:
            case "square" if simple:
                return Node("*", args[0], args[0])
            case "maximum" | "minimum" if simple and args[1].number in (-1, 0, 1):
                bound = Node("text", value=str(int(args[1].value)))  # A comparison is three times as fast as `max`.
                return select((Node("<" if op == "maximum" else ">", args[0], bound), args[1]), otherwise=args[0])
            case "ndtr":
                return number(0.5) * Node("erfc", number(math.sqrt(0.5)) * -args[0])
            case "lowered" if simple and len(args) == 1:
                return args[0] - number(1e-12) * (number(1) + Node("abs", args[0]))
            case "with_ends":
                return args[0]
            case "power" if simple:
                real, imaginary = Node("real", args[0]), Node("imag", args[0])
                return real * real + imaginary * imaginary
            case "times_log":
                return args[0] * args[1]
            case "by_count":
                return at_count(node)
        return None

    def special(self, node: Node) -> Printed:
        if equivalent := self.equivalent(node):
            return self.printed(equivalent)
        op, args = node.op, node.args
        match op:
            case "square":
                return super().special(node)
            case "and" | "or":
                return f" {op} ".join(self(arg, NOT) for arg in args), AND if op == "and" else OR
            case "not":
                return f"not {self(args[0], NOT)}", NOT
            case "select" if len(args) <= 41:
                choices = (f"{self(value, OR)} if {self(holds, OR)} else " for holds, value in branches_of(node))
                return "".join(choices) + self(args[-1]), CHOICE
            case "within":
                data, lo, hi = (*args, NONE, NONE)[:3]
                if hi == NONE:
                    return self.printed(Node("==", data, data) if lo == NONE else Node(">=", data, lo))
                return " <= ".join(self(part, SUM) for part in (lo, data, hi) if part != NONE), COMPARE
            case "between":
                return " < ".join(self(part, SUM) for part in args), COMPARE
            case "is_whole":
                return f"{self(args[0], PRODUCT)} % 1 == 0", COMPARE
        return self.structure(node)

    def structure(self, node: Node) -> Printed:
        op, args = node.op, node.args
        match op:
            case "index":
                return f"{self(args[0], ATOM)}[{node.value}]", ATOM
            case "reduce":
                return self._reduction(node), ATOM
            case "absent":
                return f"{self(args[0])} is None", COMPARE
            case "tuple" if node.value == "plain":
                return super().structure(node)
            case "betainc" | "betaincc" | "betaincinv" | "betainccinv" | "iv" | "log_ndtr" | "psi" | "erfinv":
                # These are compiled for several types, and an integer matches none of them.
                args = tuple(map(as_float, args))
        return f"{self.function(op)}({self.listed(args)})", ATOM

    def _reduction(self, node: Node) -> str:
        function, (body, index) = node.value, (node.args[0].args[0], node.args[0].value)
        factors = body.args * 2 if body.op == "square" else body.args if body.op == "*" else (body,)
        if all(factor.op == "entry" for factor in factors):
            lists = self.listed(factor.args[0] for factor in factors)
            return f"{function}(map(operator.mul, {lists}))" if factors[1:] else f"{function}({lists})"
        entries = sorted({part for part in body.walk() if part.op == "entry"}, key=lambda part: part.value)
        body = body.replace({entry: Node("name", value=entry.value) for entry in entries})
        targets, sources = ", ".join(entry.value for entry in entries), self.listed(entry.args[0] for entry in entries)
        sources = f"zip({sources}, strict=True)" if entries[1:] else sources
        if not entries:
            targets, sources = index, f"range(len({node.args[1].value}))"
        elif index in body.names:
            targets, sources = f"{index}, {f'({targets})' if entries[1:] else targets}", f"enumerate({sources})"
        terms = f"{self(body, OR)} for {targets} in {sources}"
        return f"sum([{terms}])" if function == "sum" else f"{function}({terms})"


def at_count(node: Node) -> Node:
    """A "by_count" node as its formula, without the table that speeds it up for many counts."""
    function, counts = node.args[:2]
    return function.args[0].replace({Node("name", value=function.value): counts})


def surely_float(node: Node) -> bool:
    """Whether the scalar form gives a float even where every name holds an integer."""
    if node.op == "select":
        return all(map(surely_float, (*node.args[1::2], node.args[-1])))
    if node.op in ("maximum", "minimum"):
        return all(map(surely_float, node.args))
    if node.op in ("+", "-", "*", "neg", "abs", "square", "label", "times_log"):
        return any(map(surely_float, node.args))
    if node.op in ("with_ends", "lambda", "reduce"):
        return surely_float(node.args[0])
    return node.op not in ("name", "text", "index", "entry", "rint", "real", "imag", "power", "by_count", "snapped")


def as_float(node: Node) -> Node:
    return node if surely_float(node) else Node("+", node, ZERO)
