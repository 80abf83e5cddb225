"""The target for reading: each function once, as its formula in ufuncs, with no checks."""

from derive.codegen.functions import Function
from derive.codegen.inspection import at_value, called
from derive.codegen.layout import statements
from derive.codegen.linker import Linker
from derive.codegen.nodes import NAN, Node, added, branches_of, name, select, text
from derive.codegen.operations import COMPARISONS, PLAIN, SPELLINGS
from derive.codegen.printer import ATOM, ArrayPrinter, NoSuchForm, Printed, at_count, surely_float
from derive.codegen.statements import shared
from derive.codegen.targets.base import QUIET
from derive.codegen.targets.checked import NumpyTarget

_OPERATORS = {"name", "number", "text", "+", "-", "*", "/", "neg", "square", "label"}
"""What Python does by itself on Python floats."""
_KEEP_PRECISION = {"exp", "expm1", "log", "log1p", "sqrt", "pow", "abs", "maximum", "minimum", "ndtr", "ndtri"}
_KEEP_PRECISION |= {"index", "over_samples"}
_WHOLE_ARRAYS = {"lambda", "keyword", "call", "tuple", "helper", "take", "@", "least_index", "least_risk_action"}
_WHOLE_ARRAYS |= {"look_up", "step", "per_setting", "Range", "bind"}


class PlainPrinter(ArrayPrinter):
    """Prints for anything that ufuncs take. With `careful`, even a division of Python floats by 0 gives a value."""

    def __init__(self, linker: Linker, data: set[str], careful: bool) -> None:
        super().__init__(linker)
        self.data, self.careful, self.called_helper = data, careful, False

    def function(self, op: str) -> str:
        return self.linker.spell(PLAIN[op]) if op in PLAIN else super().function(op)

    def printed(self, node: Node) -> Printed:
        if self.careful and node.op == "/" and node.args[1].names and not node.names & self.data:
            return f"np.divide({self.listed(node.args)})", ATOM
        if node.op == "pow" and not (node.names & self.data or any(map(surely_float, node.args))):
            return f"np.float_power({self.listed(node.args)})", ATOM  # A power of integers would overflow.
        if node.op in ("real", "imag", "conjugate"):
            return self._labelled(f"np.{node.op}", node)
        return super().printed(node)

    def special(self, node: Node) -> Printed:
        if node.op == "select":
            return self.nested_choices(node)
        return super().special(node)

    def structure(self, node: Node) -> Printed:
        op = node.op
        if op in _WHOLE_ARRAYS or (op == "index" and not str(node.value).isdigit()):
            raise NoSuchForm
        if op == "index":
            return f"{self.function(op)}({self(node.args[0])}, {node.value})", ATOM
        if op in SPELLINGS and op not in PLAIN and not SPELLINGS[op].ufunc:
            return self._labelled(self.function(op), node)
        return super().structure(node)

    def _labelled(self, function: str, node: Node) -> Printed:
        self.called_helper = True
        return f"{self.linker.helper('labels', 'labelled')}({function}, {self.listed(node.args)})", ATOM


class PlainTarget(NumpyTarget):
    about = "Nothing is checked: keep to the assumptions, and to data that a hypothesis can produce."
    numbers, floats, heading = "Any", "floating", ""

    def source(self, pruned: bool = True) -> str:
        return super().source(pruned)

    def formula(self, function: Function) -> None:
        before = self.linker.copy()
        try:
            self._as_formula(function)
        except NoSuchForm:
            self.linker.restore(before)
            self._by_kernel(function)

    def _as_formula(self, function: Function) -> None:
        if function.tail or max(function.axes, default=0) > 1:
            raise NoSuchForm
        value = _value(function)
        careful = any(node.op in ("select", "with_ends") for node in value.walk())
        printer = PlainPrinter(self.linker, set(function.data), careful)
        definitions, (value,) = shared([value], {*function.names, *called(value)}, scalar=False, least=3)
        lists = [word for word, own in zip(function.names, function.axes, strict=True) if own]
        arrays = [word for word in dict.fromkeys([*function.data, *lists]) if word not in function.unused]
        lines = [f"{word} = {self.linker.helper('labels', 'floats')}({word})" for word in arrays]
        lines += [*(f"{word} = {printer(part)}" for word, part in definitions), f"return {printer(value)}"]
        self.publish(function, statements(lines), QUIET * (careful or printer.called_helper))

    def _by_kernel(self, function: Function) -> None:
        """For what has no formula: the default target's kernel, under labels if it gives one number for each."""
        kernel = self.linker.claim(f"_{function.title}")
        call, names = self.evaluation(function, kernel, False), ", ".join(function.names)
        if names and not function.tail and not any(function.axes):
            call = f"{self.linker.helper('labels', 'labelled')}(lambda {names}: {call}, {names})"
            if function.data and function.dtype == "float":
                call = f"{self.linker.helper('labels', 'as_precise_as')}({function.data[0]}, {call})"
        self.publish(function, statements([f"return {call}"]))
        self.kernels(function, kernel)


def _value(function: Function) -> Node:
    """The formula, with the shape, the NaN and the precision of its arguments."""
    value = _in_ufuncs(function.in_cases([branch.value for branch in function.branches]), function)
    for argument in function.arguments:
        missing = Node("isnan", name(argument.name))
        missing = Node("over_samples", text('"max"'), missing, name(argument.name)) if argument.axes else missing
        if function.dtype == "float" and not _keeps_nan(value, argument.name):
            value = select((missing, NAN), otherwise=value)
        elif argument.name not in value.names:  # The result takes its shape all the same.
            value = select((missing, value), otherwise=value)
    if function.data and function.dtype == "float" and (function.data[1:] or _widens(value, function.data[0])):
        value = Node("as_precise_as", name(function.data[0]), value)
    return value


def _in_ufuncs(node: Node, function: Function) -> Node:
    """The same value without the operations that are there for speed, and with clamps for choices where they agree."""
    if node.op in ("passes", "by_count"):
        return _in_ufuncs(node.value if node.op == "passes" else at_count(node), function)
    if not node.args:
        return node
    args = [_in_ufuncs(arg, function) for arg in node.args]
    first = args[0]
    match node.op:
        case "combination":
            return added([weight * Node("index", first, value=place) for place, weight in enumerate(args[1:])])
        case "power":
            return Node("square", Node("abs", first))
        case "log_bessel_i0":
            return Node("log", Node("i0e", first)) + Node("abs", first)
        case "times_log" if args[1].op in ("log", "log1p"):
            return Node("xlogy" if args[1].op == "log" else "xlog1py", first, *args[1].args)
        case "select":
            return _clamped(select(*branches_of(Node("select", *args)), otherwise=args[-1]))
        case "total" | "dot" | "total_power" | "extreme":
            return _reduction(Node(node.op, *args, value=node.value), function)
    return Node(node.op, *args, value=node.value)


def _reduction(node: Node, function: Function) -> Node:
    method, terms = node.args[0].value[3:6] if node.op == "extreme" else "sum", node.args[-1]
    if node.op == "total_power":
        terms = _in_ufuncs(Node(node.value, terms), function)
    like = next(word for word, own in zip(function.names, function.axes, strict=True) if own and word in node.names)
    if node.op == "dot":
        return Node("inner", *node.args, name(like))
    return Node("over_samples", text(f'"{method}"'), terms, name(like))


def _clamped(choice: Node) -> Node:
    """`c if t <= edge else f(t)` as f(max(t, edge)), where f(edge) is plainly c."""
    if len(choice.args) != 3 or choice.args[0].op not in ("<", "<="):
        return choice
    (point, edge), flat, curve = choice.args[0].args, *choice.args[1:]
    if point.op != "name" or point.value in edge.names or at_value(curve, point, edge) != flat:
        return choice
    floored = Node("maximum", point, edge)
    return curve.replace({floored: floored, point: floored})


def _keeps_nan(node: Node, word: str) -> bool:
    """Whether the value is NaN wherever the argument of this name is."""
    if word not in node.names or node.op in (*COMPARISONS, "and", "or", "not", "tied", "copysign", "times_log"):
        return False
    if node.op == "select":  # NaN fails every comparison.
        reached = [value for holds, value in branches_of(node) if not _fails_on_nan(holds, word)]
        return all(_keeps_nan(value, word) for value in (*reached, node.args[-1]))
    return node.op == "name" or any(_keeps_nan(arg, word) for arg in node.args[: 1 if node.op == "with_ends" else None])


def _fails_on_nan(holds: Node, word: str) -> bool:
    return holds.op in COMPARISONS and holds.op != "!=" and any(_keeps_nan(arg, word) for arg in holds.args)


def _widens(node: Node, data: str) -> bool:
    """Whether the value may be in float64 for float32 data."""
    if data not in node.names:
        return any(part.op not in _OPERATORS for part in node.walk())
    narrow = node.op in _OPERATORS or node.op in _KEEP_PRECISION
    return not narrow or any(_widens(arg, data) for arg in node.args)
