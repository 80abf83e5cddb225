"""Sums over samples and components, as loops over one observation's entries."""

from derive.codegen.functions import Function
from derive.codegen.names import fresh
from derive.codegen.nodes import NONE, ZERO, Node, added, joined, name, number
from derive.codegen.printer import NoSuchForm

_MOST_COMPONENTS = 8


class Entrywise:
    """Rewrites a function's nodes for arrays of one axis.

    A reduction becomes a "reduce" node, which holds a "lambda" of the index and then the arrays that it runs along.
    """

    def __init__(self, function: Function) -> None:
        self.names, self.lists = function.names, [length.name for length in function.lengths]
        sizes = (size.count.number for size in function.lengths if size.of_components)
        self.components = int(next(sizes, None) or 0)
        if len(set(self.lists)) != sum(function.axes) or self.components > _MOST_COMPONENTS:
            raise NoSuchForm

    def __call__(self, node: Node) -> Node:
        if node.op == "passes":  # One observation is not worth a root.
            node = node.value
        if not node.args or node.names.isdisjoint(self.lists):
            return node
        args = node.args
        match node.op:
            case "total":
                return self._reduced("sum", args[0])
            case "dot":
                return self._reduced("sum", Node("*", *args))
            case "combination":
                return added([weight * Node("index", args[0], value=place) for place, weight in enumerate(args[1:])])
            case "total_power":
                return self._reduced("sum", Node(node.value, *args))
            case "extreme":
                return self._reduced(args[0].value[3:6], args[1])
            case "every":
                return self._reduced("all", args[0])
            case "within" if args[0].op == "name" and args[0].value in self.lists:
                return self._all_within(*(arg for arg in args[:3] if arg.op != "keyword"))
        return Node(node.op, *map(self, args), value=node.value)

    def _all_within(self, data: Node, lo: Node = NONE, hi: Node = NONE) -> Node:
        if lo == hi == NONE:
            return Node("within", self._reduced("sum", Node("abs", data)))
        sides = [(">=", "min", lo), ("<=", "max", hi)]
        return joined(
            "and", [Node(op, self._reduced(word, data), _flat(end)) for op, word, end in sides if end != NONE]
        )

    def _reduced(self, function: str, term: Node) -> Node:
        if self.components and function == "sum" and term.op != "name":
            return added([self._component(term, place) for place in range(self.components)])
        index, lists = fresh("k", self.names), sorted(term.names.intersection(self.lists))
        entries = {word: Node("entry", name(word), name(index), value=fresh(f"{word}_k", self.names)) for word in lists}
        body = Node("lambda", self._for_one(term, entries, index), value=index)
        return Node("reduce", body, *map(name, lists), value=function)

    def _component(self, node: Node, place: int) -> Node:
        if node.op == "table":
            return number(node.value[1][place])
        if node.op == "name" and node.value in self.lists:
            return Node("index", node, value=place)
        if node.op == "@":
            rows = enumerate(node.args[1].value[1])
            return added([number(row[place]) * self._component(node.args[0], i) for i, row in rows if row[place]])
        args = [self._component(arg, place) for arg in node.args]
        if node.op == "*":
            return ZERO if ZERO in args else args[0] * args[1]
        return Node(node.op, *args, value=node.value)

    def _for_one(self, node: Node, entries: dict[str, Node], index: str) -> Node:
        """A node for all the samples, as one for a single sample."""
        if node.op == "column":
            if not node.names.isdisjoint(self.lists):
                raise NoSuchForm
            return node.args[0]
        if node.op == "indices":
            return name(index)
        if node.op == "name":
            return entries.get(node.value, node)
        return Node(node.op, *(self._for_one(arg, entries, index) for arg in node.args), value=node.value)


def _flat(node: Node) -> Node:
    """A bound that is the same for every sample."""
    if node.op != "column" and node.names:
        raise NoSuchForm
    return node.args[0] if node.op == "column" else node
