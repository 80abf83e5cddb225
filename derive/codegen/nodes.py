"""Floating-point expressions. Unlike SymPy's they are cheap to build, and stay in the form that they are given."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_NO_NAMES: frozenset[str] = frozenset()


class Node:
    """An operation on other nodes. `value` holds what is not a node: a leaf's name or number, a keyword, a table."""

    __slots__ = ("op", "args", "value", "names", "size", "_hash")

    def __init__(self, op: str, *args: "Node", value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        names, size = frozenset([value]) if op == "name" else _NO_NAMES, 1
        for arg in args:
            names, size = names | arg.names if names else arg.names, size + arg.size
        self.names: frozenset[str] = names - {value} if op == "lambda" else names
        self.size: int = size
        self._hash = hash((op, args, value))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, Node) or self._hash != other._hash:
            return False
        return self is other or (self.op, self.value, self.args) == (other.op, other.value, other.args)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})" if self.args else str(self.value)

    def walk(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.args))

    def replace(self, changes: Mapping["Node", "Node"]) -> "Node":
        if self in changes or not self.args:
            return changes.get(self, self)
        return Node(self.op, *(arg.replace(changes) for arg in self.args), value=self.value)

    @property
    def number(self) -> float | None:
        return self.value if self.op == "number" else None

    def __neg__(self) -> "Node":
        if self.op == "number":
            return number(-self.value)
        if self.op == "neg":
            return self.args[0]
        if self.op == "-":
            return Node("-", *reversed(self.args))
        if self.op in ("*", "/"):
            left, right = self.args
            if not left.negative and (right.op == "neg" or (right.op == "-" and left.op not in ("number", "-"))):
                return Node(self.op, left, -right)
            return -left * right if self.op == "*" else -left / right
        if self.op == "+" and any(arg.negative for arg in self.args):
            return -self.args[0] + -self.args[1]
        return Node("neg", self)

    @property
    def negative(self) -> bool:
        """Whether it is written with a leading minus sign."""
        if self.op in ("*", "/"):
            return self.args[0].negative
        return self.op == "neg" or (self.op == "number" and self.value < 0)

    def __add__(self, other: "Node") -> "Node":
        if self == ZERO or other == ZERO:
            return other if self == ZERO else self
        if other.negative:
            return Node("-", self, -other)
        return Node("-", other, -self) if self.negative else Node("+", self, other)

    def __sub__(self, other: "Node") -> "Node":
        return self + -other if other.negative or other == ZERO or self == ZERO else Node("-", self, other)

    def __mul__(self, other: "Node") -> "Node":
        if self.number is not None and other.number is not None:
            return number(self.value * other.value)
        if other.number is not None:
            return other * self
        if self.number in (1, -1):
            return other if self.value == 1 else -other
        return -self * -other if other.op == "neg" else Node("*", self, other)

    def __truediv__(self, other: "Node") -> "Node":
        return self if other == ONE else Node("/", self, other)


def name(text: str) -> Node:
    return Node("name", value=text)


def number(value: float) -> Node:
    return Node("number", value=float(value) + 0.0)


def text(source: str) -> Node:
    """A piece of source that holds no parameter, such as a function's name."""
    return Node("text", value=source)


ZERO, ONE, INF, NAN = number(0), number(1), number(math.inf), number(math.nan)
TRUE, FALSE, NONE = text("True"), text("False"), text("None")


def added(terms: Sequence[Node]) -> Node:
    """Their sum; a long one in halves, so that the tree stays shallow."""
    if len(terms) > 32:
        return added(terms[: len(terms) // 2]) + added(terms[len(terms) // 2 :])
    return sum(terms, ZERO)


def multiplied(factors: Sequence[Node]) -> Node:
    return math.prod(factors[1:], start=factors[0]) if factors else ONE  # type: ignore[call-overload]


def select(*branches: tuple[Node, Node], otherwise: Node) -> Node:
    """The value of the first (condition, value) that holds. Its arguments are these in turn, then `otherwise`."""
    flat: list[Node] = []
    for condition, value in branches:
        if condition == TRUE:
            otherwise = value
            break
        if condition != FALSE:
            flat += [condition, value]
    if not flat:
        return otherwise
    return Node("select", *flat, *(otherwise.args if otherwise.op == "select" else [otherwise]))


def branches_of(node: Node) -> list[tuple[Node, Node]]:
    return list(zip(node.args[:-1:2], node.args[1::2], strict=True))


def joined(op: str, conditions: Sequence[Node]) -> Node:
    """Conditions joined by "and" or by "or"."""
    neutral, final = (TRUE, FALSE) if op == "and" else (FALSE, TRUE)
    kept = list(dict.fromkeys(condition for condition in conditions if condition != neutral))
    return final if final in kept else neutral if not kept else kept[0] if len(kept) == 1 else Node(op, *kept)


def table(values: Any, label: str) -> Node:
    """Nested tuples of floats, which become a constant of the module named after `label`."""
    return Node("table", value=(label, values))
