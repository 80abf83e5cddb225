"""An expression as the statements of a function body: shared parts get a name, and arrays are worked in place."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from derive.codegen.names import claimed, described
from derive.codegen.nodes import NONE, Node, branches_of, name
from derive.codegen.operations import COMPARISONS, SPELLINGS, UFUNCS
from derive.codegen.printer import ArrayPrinter

_UNNAMED = ("keyword", "lambda", "tuple", "bind", "Range", "real", "imag")


def _occurrences(node: Node, counts: Counter[Node], lazy: bool) -> None:
    """Count the parts that are sure to be evaluated. A `lazy` select evaluates only its first condition."""
    counts[node] += 1
    if counts[node] > 1 or node.op == "lambda":
        return
    for arg in node.args[:1] if lazy and node.op in ("select", "and", "or", "with_ends") else node.args:
        _occurrences(arg, counts, lazy)


def shared(
    results: Sequence[Node], taken: set[str], scalar: bool, least: int = 2
) -> tuple[list[tuple[str, Node]], list[Node]]:
    """Definitions of the parts that have a label or recur with `least` nodes or more, and the results in them."""
    everywhere: Counter[Node] = Counter()
    sure: Counter[Node] = Counter()
    for result in results:
        _occurrences(result, everywhere, False)
        if scalar:
            _occurrences(result, sure, True)
    sure = sure if scalar else everywhere
    definitions: list[tuple[str, Node]] = []
    done: dict[Node, Node] = {}

    def rebuilt(node: Node, wanted: bool = False) -> Node:
        if not node.args or node.op == "lambda":
            return node
        if node not in done:
            # The scalar forms of these repeat their arguments.
            repeats = scalar and node.op in ("maximum", "minimum", "square")
            args = [rebuilt(arg, repeats or (scalar and node.op == "by_count")) for arg in node.args]
            result = args[0] if node.op == "label" else Node(node.op, *args, value=node.value)
            repeated = everywhere[node] > 1 and node.op not in _UNNAMED and node.size >= least + (node.op == "neg")
            if node in sure and result.args and (wanted or repeated or (node.op == "label" and node not in results)):
                word = claimed(node.value if node.op == "label" else described(result), taken)
                definitions.append((word, result))
                result = name(word)
            done[node] = result
        return done[node]

    return definitions, [rebuilt(result) for result in results]


class KernelBody:
    """Statements that fill `out`. Along one path through the tree each step overwrites it, so needs no temporary."""

    def __init__(self, printer: ArrayPrinter, data: Collection[str], complex_data: Collection[str] = ()) -> None:
        self.printer, self.data, self.complex = printer, set(data), set(complex_data)

    def definitions(self, results: Sequence[Node], taken: Collection[str]) -> tuple[list[str], list[Node]]:
        definitions, results = shared(results, set(taken), scalar=False)
        for word, value in definitions:
            self.data |= {word} if value.names & self.data else set()
            self.complex |= {word} if value.names & self.complex else set()
        return [f"{word} = {self.printer(value)}" for word, value in definitions], results

    def fill_guarded(self, node: Node, data: Node, checks: list[str]) -> Iterator[str]:
        """`fill`, then `checks`. Data that is all within the main branch of a choice needs no more than that branch."""
        bounds = _main_bounds(node.args[0] if node.op == "with_ends" else node, data)
        lines = list(self.fill(node))
        if not bounds or (node.op == "with_ends" and node.args[1] != data):
            yield from lines + checks
            return
        choice = node.args[0] if node.op == "with_ends" else node
        others = len(choice.args) // 2
        end = len(lines) - (node.op == "with_ends")
        yield from lines[: end - others]
        yield f"if not {self.printer(Node('inside', data, *bounds))}:"
        yield from (f"    {line}" for line in lines[end - others : end] + checks * (end == len(lines)))
        yield from lines[end:] + checks * (end < len(lines))

    def fill(self, node: Node) -> Iterator[str]:
        if node.op == "select" and len(node.args) < 20:
            yield from self._choice(node)
        elif node.op == "with_ends":
            yield from self.fill(node.args[0])
            yield self.printer(Node("set_ends", name("out"), *node.args[1:]))
        elif node.op in UFUNCS and node.op in COMPARISONS:
            yield f"{UFUNCS[node.op]}({self.printer.listed(node.args)}, out=out)"
        elif self._function(node):
            yield from self._step(node)
        else:
            yield f"out[...] = {self.printer(node)}"

    def _function(self, node: Node) -> str | None:
        if node.op in SPELLINGS and SPELLINGS[node.op].ufunc:
            return SPELLINGS[node.op].array
        return None if node.op in COMPARISONS else UFUNCS.get(node.op)

    def _weight(self, node: Node) -> int:
        """How much is saved by computing this node in `out`."""
        inside = node.names & self.data and not node.names & self.complex
        return node.size if inside and (self._function(node) or node.op == "select") else 0

    def _step(self, node: Node) -> Iterator[str]:
        main = max(range(len(node.args)), key=lambda place: self._weight(node.args[place]))
        operands = list(node.args)
        if self._weight(operands[main]):
            yield from self.fill(operands[main])
            operands[main] = name("out")
            if node.op in ("+", "*") or (node.op in ("-", "/") and main == 0):
                yield f"out {node.op}= {self.printer(operands[1 - main])}"
                return
        if node.op == "pow" and node.args[1].names and not node.args[1].names & self.data:
            yield self.printer(Node("power_into", name("out"), *operands))
        else:
            yield f"{self._function(node)}({', '.join(map(self.printer, operands))}, out=out)"

    def _choice(self, node: Node) -> Iterator[str]:
        """Compute the largest branch everywhere, then overwrite it where another applies."""
        branches, otherwise = branches_of(node), node.args[-1]
        if otherwise.size < branches[-1][1].size:
            holds, value = branches.pop()
            branches, otherwise = [*branches, (_opposite(holds), otherwise)], value
        yield from self.fill(otherwise)
        for holds, value in reversed(branches):
            yield f"np.copyto(out, {self.printer(value)}, where={self.printer(holds)})"


def _opposite(condition: Node) -> Node:
    """Its negation, for operands that are not NaN."""
    opposites = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
    return Node(opposites[condition.op], *condition.args) if condition.op in opposites else Node("not", condition)


def _main_bounds(node: Node, data: Node) -> tuple[Node, Node] | None:
    """The bounds of the data between which a choice of two or three takes its largest branch, if it has a lower one."""
    if node.op != "select" or len(node.args) > 5:
        return None
    conditions = node.args[:-1:2]
    if any(
        holds.op not in ("<", "<=") or holds.args[0] != data or data.value in holds.args[1].names
        for holds in conditions
    ):
        return None
    last_is_main = node.args[-1].size >= node.args[-2].size
    if len(conditions) == 1:
        return (conditions[0].args[1], NONE) if last_is_main else None
    return None if last_is_main else (conditions[0].args[1], conditions[1].args[1])
