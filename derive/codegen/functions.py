"""One public function from a formula: a path for Python scalars, and a kernel for everything else."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from derive.codegen.arguments import Argument, not_nan
from derive.codegen.layout import statements
from derive.codegen.linker import Linker
from derive.codegen.lowering import Lowering
from derive.codegen.nodes import NONE, TRUE, Node, joined, name
from derive.codegen.operations import COMPARISONS
from derive.codegen.printer import AND, ArrayPrinter, NoScalarForm, ScalarPrinter
from derive.codegen.signature import Parameters, fresh, quoted
from derive.codegen.statements import KernelBody, scalar_lines

# These can give a number where an operand is NaN.
_OPAQUE = (*COMPARISONS, "select", "index", "copysign", "step", "look_up", "series", "call", "per_setting", "lambda")
_OPAQUE += ("root_of", "level_threshold", "randomised_power", "log_sum_exp", "times_log", "passes", "pow")


@dataclass(frozen=True)
class Branch:
    """A function's value in one case of the parameters."""

    value: Node
    when: Node = TRUE
    ends: tuple[Node, ...] = ()
    """The two ends of the first argument's range and the value at each, where the formula may fail to give them."""
    valid: Node = TRUE
    """A further condition on the data."""


@dataclass
class Function:
    name: str
    arguments: Sequence[Argument]
    parameters: Parameters
    branches: Sequence[Branch]
    lower: Lowering
    check: str
    """The statement that checks the parameters."""
    dtype: str = "float"
    tail: tuple[int, ...] = ()
    """The shape of one result; its entries are the arguments of a "tuple" node."""
    validity: list[Node] = field(init=False)

    def __post_init__(self) -> None:
        self.validity = [argument.validity(self.lower) for argument in self.arguments]

    @property
    def names(self) -> list[str]:
        return [*(argument.name for argument in self.arguments), *self.parameters.names]

    def scalar_path(self, linker: Linker) -> list[str]:
        """Statements that return the value for valid Python scalars, and otherwise fall through."""
        if self.tail or any(argument.axes for argument in self.arguments) or self.parameters.sequences:
            return []
        try:
            self._scalar_path(ScalarPrinter(Linker()))  # A trial, so that a failure leaves no helper behind.
        except NoScalarForm:
            return []
        return self._scalar_path(ScalarPrinter(linker))

    def _scalar_path(self, printer: ScalarPrinter) -> list[str]:
        plain = printer.linker.helper("blocks", "PLAIN")
        complex_ = [argument.name for argument in self.arguments if argument.complex]
        types = [f"type({word}) is complex" if word in complex_ else f"type({word}) in {plain}" for word in self.names]
        guards = self.parameters.scalar_checks(printer)
        for argument, valid in zip(self.arguments, self.validity, strict=True):
            word = argument.name
            bounded = valid.op == "within" and len(valid.args) == 3 and NONE not in valid.args
            if not bounded and not all(_is_regular(branch.value, word) for branch in self.branches):
                guards.append(f"abs({word}) < 1e+30" if argument.complex else f"-1e+30 < {word} < 1e+30")
            guards += [printer(valid, AND)] * (valid != TRUE)
        body: list[str] = []
        for branch in self.branches:
            lines = scalar_lines(branch.value, printer, {*self.names, "math"}, real=self.dtype == "float")
            inside = (
                [Node("<", branch.ends[0], name(self.names[0])), Node("<", name(self.names[0]), branch.ends[1])]
                if branch.ends and branch.ends[0].value == 0
                else []
            )
            guards += [printer(part) for part in inside if printer(part) not in guards]
            last = branch is self.branches[-1]
            body += lines if last else [f"if {printer(branch.when)}:", *(f"    {line}" for line in lines)]
        if guards:
            body = [f"if {' and '.join(guards)}:", *(f"    {line}" for line in body)]
        fallback = [
            "except (ArithmeticError, ValueError):",
            "    pass  # NumPy, below, gives the infinity or the limit.",
        ]
        body = ["try:", *(f"    {line}" for line in body), *fallback]
        return [f"if {' and '.join(types)}:", *(f"    {line}" for line in body)] if types else body

    def array_path(self, kernel: str, linker: Linker) -> str:
        axes = (*(argument.axes for argument in self.arguments), *self.parameters.axes)
        options = [f"axes={axes}"] * any(axes) + [f"dtype={self.dtype}"] * (self.dtype != "float")
        options += [f"tail={self.tail}"] * bool(self.tail)
        options += ['kinds="fiubc"'] * any(argument.complex for argument in self.arguments)
        return f"return {linker.helper('blocks', 'evaluate')}({', '.join([kernel, *self.names, *options])})"

    def kernels(self, kernel: str, linker: Linker, lengths: Sequence[tuple[str, int, Node, str]]) -> list[str]:
        """The definitions of the kernel, and of one for each case. `lengths` are checks of the sequences."""
        printer = ArrayPrinter(linker)
        # An argument steps aside for a function of the same name that the kernel calls.
        called = {word for branch in self.branches for word in _called(branch.value, *branch.ends)}
        names = [fresh(word, {*called, *self.names}) if word in called else word for word in self.names]
        renamed = {name(old): name(new) for old, new in zip(self.names, names, strict=True) if old != new}
        head = [self.check] * bool(self.check)
        sizes = [(argument.name, *length) for argument in self.arguments for length in argument.lengths(self.lower)]
        for word, axis, length, what in [*sizes, *lengths]:
            count = str(int(length.value)) if length.op == "number" else printer(length)
            head.append(f"{linker.helper('guards', 'require_length')}({word}, {axis}, {count}, {quoted(what)})")

        def defined(title: str, lines: Sequence[str]) -> str:
            annotated = ", ".join(f"{word}: Any" for word in ("out", *names))
            return statements([f"def {title}({annotated}) -> None:"], 0) + "\n" + statements(lines)

        bodies = [self._body(branch, printer, names, renamed) for branch in self.branches]
        if len(bodies) == 1:
            return [defined(kernel, head + bodies[0])]
        titles = [linker.claim(f"{kernel}_in_case_{place}") for place in range(1, len(bodies) + 1)]
        conditions = [*(printer(branch.when) for branch in self.branches[:-1]), "True"]
        cases = ", ".join(f"({holds}, {title})" for holds, title in zip(conditions, titles, strict=True))
        choice = f"{linker.helper('blocks', 'by_case')}({', '.join(['out', f'[{cases}]', *names])})"
        return [defined(kernel, [*head, choice]), *map(defined, titles, bodies)]

    def _body(self, branch: Branch, printer: ArrayPrinter, names: list[str], renamed: dict[Node, Node]) -> list[str]:
        values = list(branch.value.args) if self.tail else [branch.value]
        valid = joined("and", [*(self._validity(place, values) for place in range(len(self.arguments))), branch.valid])
        data = names[: len(self.arguments)]
        body = KernelBody(
            printer,
            data or names,
            [word for word, argument in zip(data, self.arguments, strict=True) if argument.complex],
        )
        results = [node.replace(renamed) if renamed else node for node in (valid, *values, *branch.ends)]
        lines, (valid, *results) = body.definitions(results, {*names, *_called(*results), "out"})
        values, ends = results[: len(values)], results[len(values) :]
        if self.tail:
            places = _places(self.tail)
            lines += [f"out[..., {place}] = {printer(value)}" for place, value in zip(places, values, strict=True)]
        else:
            lines += body.fill(values[0])
        if ends:
            lines.append(f"{printer.linker.helper('guards', 'set_ends')}(out, {names[0]}, {printer.listed(ends)})")
        if valid != TRUE:
            tail = f", {len(self.tail)}" * bool(self.tail)
            lines.append(f"{printer.linker.helper('guards', 'only_where')}(out, {printer(valid)}{tail})")
        return lines

    def _validity(self, place: int, values: Sequence[Node]) -> Node:
        """Where an argument is valid; TRUE if the formula gives NaN by itself everywhere else."""
        argument, valid = self.arguments[place], self.validity[place]
        if valid != TRUE or all(spreads_nan(value, argument.name) for value in values):
            return valid
        # The statistic is shorter than the samples, so it is the cheaper to search.
        sides = values[0].args if values[0].op in COMPARISONS and argument.axes else ()
        statistic = next((side for side in sides if spreads_nan(side, argument.name)), None)
        return not_nan(statistic) if statistic else not_nan(name(argument.name), argument.axes)


def _called(*values: Node) -> set[str]:
    return {node.value for value in values for node in value.walk() if node.op in ("text", "call")}


def _places(shape: tuple[int, ...]) -> list[str]:
    rest = _places(shape[1:]) if len(shape) > 1 else [""]
    return [f"{place}, {inner}".rstrip(", ") for place in range(shape[0]) for inner in rest]


def spreads_nan(node: Node, word: str) -> bool:
    """Whether the value is NaN wherever the argument of this name holds one."""
    if node.op == "pow" and node.args[1].op == "number":
        return spreads_nan(node.args[0], word)
    if word not in node.names or node.op in _OPAQUE or node.op in ("and", "or", "not", "least_index"):
        return False
    return node.op == "name" or any(spreads_nan(arg, word) for arg in node.args)


def occurrences(node: Node, word: str) -> int:
    """How often a name enters the value; for a choice, the most in any branch."""
    if word not in node.names or node.op == "name":
        return int(word in node.names)
    if node.op == "select":
        return max(occurrences(value, word) for value in (*node.args[1::2], node.args[-1]))
    if node.op == "by_count":
        return occurrences(node.args[0].args[0], node.args[0].value)
    return sum(occurrences(arg, word) for arg in node.args)


def _is_regular(value: Node, word: str) -> bool:
    """Whether the scalar form is right, or raises, for an argument that is NaN or infinite."""
    clamped = any(node.op in ("maximum", "minimum", "lowered", "ceiling") for node in value.walk())
    return spreads_nan(value, word) and occurrences(value, word) == 1 and not clamped
