"""The path of a function for Python scalars and for one short observation, which leaves NumPy out."""

from collections.abc import Collection, Sequence

from derive.codegen.arguments import Argument, Length
from derive.codegen.inspection import needs_no_guard
from derive.codegen.linker import Linker
from derive.codegen.nodes import INF, NONE, TRUE, ZERO, Node, added, joined, name, number, text
from derive.codegen.printer import AND, NoScalarForm, ScalarPrinter, as_float
from derive.codegen.signature import Parameters, fresh
from derive.codegen.statements import shared

_MOST_SAMPLES = 48
_MOST_COMPONENTS = 8
_MODERATE = number(1e30)


class ScalarPath:
    """Statements that return the value for valid Python scalars, and otherwise fall through."""

    def __init__(
        self, arguments: Sequence[Argument], validity: Sequence[Node], parameters: Parameters, lengths: Sequence[Length]
    ) -> None:
        self.arguments, self.validity, self.parameters, self.lengths = arguments, validity, parameters, lengths
        self.names = [*(argument.name for argument in arguments), *parameters.names]
        self.lists = [length.name for length in lengths]
        self.components = next((int(size.count.value) for size in lengths if size.of_components), None)

    def lines(self, cases: Sequence[tuple[Node, Node]], real: bool, linker: Linker) -> list[str]:
        """For pairs (condition, value). There are none where the value needs NumPy."""
        rows = sum(argument.axes for argument in self.arguments) + len(self.parameters.sequences)
        if len(set(self.lists)) != rows or (self.components or 0) > _MOST_COMPONENTS:
            return []
        helpers = linker.state()
        try:
            return self._lines(cases, real, ScalarPrinter(linker))
        except NoScalarForm:
            linker.restore(helpers)
            return []

    def _lines(self, cases: Sequence[tuple[Node, Node]], real: bool, printer: ScalarPrinter) -> list[str]:
        body: list[str] = []
        for place, (when, value) in enumerate(cases, start=1):
            value = self._listed(value)
            definitions, (last,) = shared([as_float(value) if real else value], set(self.names), scalar=True)
            lines = [*(f"{word} = {printer(part)}" for word, part in definitions), f"return {printer(last)}"]
            body += lines if place == len(cases) else _under([printer(self._listed(when))], lines)
        guards = [*self.parameters.scalar_conditions, *self._guards([value for _, value in cases])]
        body = _under([printer(self._listed(guard), AND) for guard in dict.fromkeys(guards) if guard != TRUE], body)
        body = [*(f"{word} = {word}.tolist()" for word in self.lists), "try:", *(f"    {line}" for line in body)]
        body += ["except (ArithmeticError, ValueError):", "    pass  # NumPy, below, gives the infinity or the limit."]
        return _under(self._types(printer), body)

    def _types(self, printer: ScalarPrinter) -> list[str]:
        plain = printer.linker.helper("blocks", "PLAIN")
        complex_ = [argument.name for argument in self.arguments if argument.complex]
        scalars = [word for word in self.names if word not in self.lists]
        tests = [f"type({word}) is complex" if word in complex_ else f"type({word}) in {plain}" for word in scalars]
        for size in self.lengths:
            if size.count.op != "number":
                tests.append(f"{printer(size.count)} <= {_MOST_SAMPLES}")
            elif size.count.value > _MOST_SAMPLES:
                raise NoScalarForm
            tests += [f"type({size.name}) is np.ndarray", f"{size.name}.shape == ({size.written(printer)},)"]
            tests.append(f'{size.name}.dtype.kind in "fiub{"c" * (size.name in complex_)}"')
        return list(dict.fromkeys(tests))

    def _guards(self, values: Sequence[Node]) -> list[Node]:
        """Conditions under which the arguments are valid, and not at an end where the formula may fail."""
        guards = []
        ends = [node.args[1:4] for value in values for node in value.walk() if node.op == "with_ends"]
        for argument, valid in zip(self.arguments, self.validity, strict=True):
            data = name(argument.name)
            inner = [
                Node("between", lo, data, hi)
                for quantity, lo, hi in ends
                if quantity == data and (lo, hi) != (-INF, INF)
            ]
            bounded = valid.op == "within" and len(valid.args) == 3 and NONE not in valid.args
            if not bounded and not all(needs_no_guard(value, argument.name) for value in values):
                size = Node("total", data) if argument.axes else data
                guards.append(
                    Node("<", Node("abs", size), _MODERATE)
                    if argument.complex
                    else Node("between", -_MODERATE, size, _MODERATE)
                )
            guards += inner if inner and bounded and inner[0].args[::2] == valid.args[1:] else [*inner, valid]
        return guards

    def _listed(self, node: Node) -> Node:
        """The node for samples, components and sequences that are Python lists."""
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
                lo, hi = (*(arg for arg in args[1:3] if arg.op != "keyword"), NONE, NONE)[:2]
                sides = [(">=", "min", lo), ("<=", "max", hi)]
                tests = [Node(op, self._reduced(word, args[0]), _flat(end)) for op, word, end in sides if end != NONE]
                return joined("and", tests)
        return Node(node.op, *map(self._listed, args), value=node.value)

    def _reduced(self, function: str, term: Node) -> Node:
        if term.op == "name":
            return Node("builtin", term, value=function)
        if self.components and function == "sum":
            return added([self._entry(term, place) for place in range(self.components)])
        factors = term.args * 2 if term.op == "square" else term.args if term.op == "*" else ()
        if factors and all(factor.op == "name" for factor in factors):
            return Node("builtin", Node("builtin", text("operator.mul"), *factors, value="map"), value=function)
        lists = sorted(term.names.intersection(self.lists))
        entries = {word: fresh(f"{word}_k", self.names) for word in lists}
        index = fresh("k", self.names)
        body = _for_one(term, {name(word): name(entry) for word, entry in entries.items()}, index, self.lists)
        used = [word for word in lists if entries[word] in body.names]
        targets, sources = ", ".join(entries[word] for word in used), ", ".join(used)
        sources = f"zip({sources}, strict=True)" if len(used) > 1 else sources
        if not used:
            targets, sources = index, f"range(len({lists[0]}))"
        elif index in body.names:
            targets, sources = f"{index}, {f'({targets})' if len(used) > 1 else targets}", f"enumerate({sources})"
        return Node("builtin", Node("lambda", body, text(f"for {targets} in {sources}"), value=""), value=function)

    def _entry(self, node: Node, place: int) -> Node:
        """One component of a vector's node."""
        if node.op == "table":
            return number(node.value[1][place])
        if node.op == "name" and node.value in self.lists:
            return Node("index", node, value=place)
        if node.op == "@":
            rows = enumerate(node.args[1].value[1])
            return added([number(row[place]) * self._entry(node.args[0], i) for i, row in rows if row[place]])
        args = [self._entry(arg, place) for arg in node.args]
        if node.op == "*":
            return ZERO if ZERO in args else args[0] * args[1]
        return Node(node.op, *args, value=node.value)


def _flat(node: Node) -> Node:
    """A bound that is the same for every sample."""
    if node.op != "column" and node.names:
        raise NoScalarForm
    return node.args[0] if node.op == "column" else node


def _for_one(node: Node, entries: dict[Node, Node], index: str, lists: Collection[str]) -> Node:
    """A node for all the samples, as one for a single sample."""
    if node.op == "column":
        if not node.names.isdisjoint(lists):
            raise NoScalarForm
        return node.args[0]
    if node.op == "indices":
        return name(index)
    return entries.get(node) or Node(
        node.op, *(_for_one(arg, entries, index, lists) for arg in node.args), value=node.value
    )


def _under(conditions: Sequence[str], lines: list[str]) -> list[str]:
    return [f"if {' and '.join(conditions)}:", *(f"    {line}" for line in lines)] if conditions else lines
