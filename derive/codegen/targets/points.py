"""A function at one point, as the numba target prints it."""

from collections.abc import Collection, Iterable

from derive.codegen.entries import Entrywise
from derive.codegen.functions import Function
from derive.codegen.linker import Linker
from derive.codegen.names import claimed, described, fresh
from derive.codegen.nodes import NAN, NONE, ONE, TRUE, Node, joined, name, select, text
from derive.codegen.operations import COMPILED, FROM_SCIPY, VECTORISED
from derive.codegen.printer import ATOM, POWER, SUM, ArrayPrinter, NoSuchForm, Printed, at_count
from derive.codegen.targets.base import defined
from derive.codegen.targets.checked import where_valid

_SLOW = {*COMPILED, *FROM_SCIPY, "series"}
_NANOSECONDS = {"exp": 1, "expm1": 1, "log": 1, "log1p": 2, "pow": 3, "ndtr": 3, "erfc": 3, "ndtri": 4}
_OF_COMPLEX = ("+", "-", "*", "/", "neg", "square", "conjugate", "exp", "label", "entry", "lambda", "reduce", "series")
_TO_REAL = ("real", "imag", "abs", "isnan")
_LONGEST = 2000
"""A formula of more nodes than this takes too long to compile."""


class PointPrinter(ArrayPrinter):
    """Prints for the floats of compiled code. Each sum becomes a function with a loop, which is added to `parts`."""

    def __init__(self, linker: Linker, parts: list[str]) -> None:
        super().__init__(linker)
        self.parts = parts
        self.defined: dict[object, str] = {}

    def function(self, op: str) -> str:
        if op in FROM_SCIPY:
            return self.once(
                op, f"_scipy_{op}", f'{{}} = {self.linker.helper("jit", "from_scipy")}("{op}", {FROM_SCIPY[op]})'
            )
        if op not in VECTORISED and op not in COMPILED:
            raise NoSuchForm
        return self.linker.spell(VECTORISED.get(op) or COMPILED[op])

    def once(self, key: object, word: str, source: str) -> str:
        """The name of a definition, which is added at its first use. The source has {} for that name."""
        if key not in self.defined:
            self.defined[key] = self.linker.claim(word)
            self.parts.append(source.replace("{}", self.defined[key], 1))
        return self.defined[key]

    def special(self, node: Node) -> Printed:
        return self.nested_choices(node) if node.op == "select" else super().special(node)

    def structure(self, node: Node) -> Printed:
        op, args = node.op, node.args
        match op:
            case "whole_power":
                return f"{self(args[0], ATOM)} ** {node.value}", POWER
            case "index" | "entry":  # Adding 0.0 makes any kind of number a double.
                return f"{self(args[0], ATOM)}[{self(args[1]) if op == 'entry' else node.value}] + 0.0", SUM
            case "reduce" | "series":
                return self._loop(node)
        return f"{self.function(op)}({self.listed(args)}{', 0' * (op in FROM_SCIPY)})", ATOM

    def _loop(self, node: Node) -> Printed:
        function, *rest = node.args
        words, index, term = sorted(node.names), function.value, function.args[0]
        total = fresh("total", [*words, index])
        if node.op == "series":
            span, kind = f"{self.linker.helper('jit', 'counting')}({self.listed(rest[:2])})", "sum"
        else:
            span, kind = f"range(len({rest[0].value}))", node.value
        start, step = {
            "sum": ("0.0", f"{self.linker.helper('jit', 'add_in_any_order')}({total}, {{}})"),
            "min": ("np.inf", f"np.minimum({total}, {{}})"),
            "max": ("-np.inf", f"np.maximum({total}, {{}})"),
            "all": ("True", f"np.logical_and({total}, {{}})"),
        }[kind]
        lines = [f"{total} = {start}", f"for {index} in {span}:", f"    {total} = {step.replace('{}', self(term))}"]
        source = f"@{self.linker.helper('jit', 'inlined')}\n{defined('{}', words, [*lines, f'return {total}'])}"
        return f"{self.once(node, f'_{kind}_over_{index}', source)}({', '.join(words)})", ATOM


class Point:
    """A function at one point, apart from the terms that a loop must compute beforehand."""

    loop: str

    def __init__(self, function: Function) -> None:
        if function.tail or sum(branch.value.size for branch in function.branches) > _LONGEST:
            raise NoSuchForm
        self.entrywise, self._first = Entrywise(function), set(function.data[:1])
        self._data, self._taken = set(function.data), set(function.names)
        results = _results(function)
        self.fixed: dict[Node, str] = {}
        complex_ = {argument.name for argument in function.arguments if argument.complex}
        points = [_with_complex(at_a_point(self.entrywise(result)), complex_)[0] for result in results]
        self.results = [self._hoisted(point) for point in points]
        used = frozenset().union(*(result.names for result in self.results))
        self.operands = [word for word in (*function.names, *self.fixed.values()) if word in used]
        self.one_setting = bool(function.parameters.names and (self.fixed or function.lengths))
        ops = _operations(self.results)
        if "series" in ops:  # Its length would come from the data.
            raise NoSuchForm
        # Weights that depend on the index are better computed once, and the gamma functions cannot be cached.
        idle = "indices" in _operations(results) or any(op.startswith("gamma_") for op in _operations(self.fixed))
        self.vectorises = bool(function.data) and not idle and _SLOW.isdisjoint(ops)

    @property
    def nanoseconds(self) -> int:
        """Roughly what the loop spends on the special functions of one point."""
        nodes = {node for result in self.results for node in result.walk() if self._first <= node.names}
        return sum(_NANOSECONDS.get(node.op, 0) for node in nodes)

    def _hoisted(self, node: Node) -> Node:
        """The compiler takes arithmetic on the parameters out of a loop, but not their sums or library calls."""
        if node.names and not node.names & self._data and (node.op == "reduce" or node.op in _SLOW):
            if node not in self.fixed:
                self.fixed[node] = claimed(described(node), self._taken)
            return name(self.fixed[node])
        if node.op == "lambda":
            return node
        return Node(node.op, *map(self._hoisted, node.args), value=node.value)


def _results(function: Function) -> list[Node]:
    """The value in all the cases. A decision has no NaN, so it comes with whether the data is valid."""
    value = function.in_cases([branch.value for branch in function.branches])
    valid = function.in_cases([where_valid(function, branch) for branch in function.branches])
    return [select((valid, value), otherwise=NAN)] if function.dtype == "float" else [value, *[valid] * (valid != TRUE)]


def _operations(trees: Iterable[Node]) -> set[str]:
    return {node.op for tree in trees for node in tree.walk()}


def _with_complex(node: Node, words: Collection[str]) -> tuple[Node, bool]:
    """The node with the exponential of a complex number marked, and whether its value may be complex."""
    if not node.args:
        return node, node == text("1j") or (node.op == "name" and node.value in words)
    args, flags = zip(*(_with_complex(arg, words) for arg in node.args), strict=True)
    if any(flags) and node.op not in _OF_COMPLEX + _TO_REAL:
        raise NoSuchForm
    op = "complex_exp" if node.op == "exp" and flags[0] else node.op
    return Node(op, *args, value=node.value), (flags[0] if op == "reduce" else any(flags)) and op not in _TO_REAL


def at_a_point(node: Node) -> Node:
    """The node in the operations that compiled code has."""
    if node.op == "by_count":
        return at_a_point(at_count(node))
    if not node.args:
        return node
    args = [at_a_point(arg) for arg in node.args]
    first = args[0]
    match node.op:
        case "within":
            lo, hi = (*(arg for arg in args[1:3] if arg.op != "keyword"), NONE, NONE)[:2]
            sides = [Node(op, first, end) for op, end in ((">=", lo), ("<=", hi)) if end != NONE]
            return joined("and", sides) if sides else Node("not", Node("isnan", first))
        case "is_whole":
            return Node("tied", first, Node("rint", first), ONE)
        case "tied" | "lowered":
            return Node(node.op, *args, *[ONE] * (len(args) < (3 if node.op == "tied" else 2)))
        case "snapped":
            return select(*((Node("tied", first, point, args[1]), point) for point in args[:1:-1]), otherwise=first)
        case "power":
            return Node("square", Node("real", first)) + Node("square", Node("imag", first))
        case "pow" if args[1].number is not None and args[1].value in range(3, 9):
            return Node("whole_power", first, value=int(args[1].value))
    return Node(node.op, *args, value=node.value)
