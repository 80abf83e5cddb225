"""The path of a function for Python scalars and for one short observation, which leaves NumPy out."""

from collections.abc import Sequence

from derive.codegen.entries import Entrywise
from derive.codegen.functions import Function
from derive.codegen.inspection import needs_no_guard
from derive.codegen.linker import Linker
from derive.codegen.nodes import INF, NONE, TRUE, Node, joined, name, number
from derive.codegen.printer import AND, NoSuchForm, ScalarPrinter, as_float
from derive.codegen.statements import shared

_MOST_SAMPLES = 48
_MODERATE = number(1e30)


class ScalarPath:
    """Statements that return the value for valid Python scalars, and otherwise fall through."""

    def __init__(self, function: Function, out: bool) -> None:
        self.function, self.out, self.lengths = function, out, function.lengths
        self.arguments, self.validity = function.arguments, function.validity
        self.lists = [length.name for length in self.lengths]
        self.optional = function.unused.difference(self.lists, *(size.count.names for size in self.lengths))

    def lines(self, linker: Linker) -> list[str]:
        """There are none where the value needs NumPy."""
        before = linker.copy()
        try:
            return self._lines(ScalarPrinter(linker))
        except NoSuchForm:
            linker.restore(before)
            return []

    def _lines(self, printer: ScalarPrinter) -> list[str]:
        function, listed, types = self.function, Entrywise(self.function), self._types(printer)
        body: list[str] = []
        for place, branch in enumerate(function.branches, start=1):
            value = as_float(listed(branch.value)) if function.dtype == "float" else listed(branch.value)
            definitions, (last,) = shared([value], set(function.names), scalar=True)
            lines = [*(f"{word} = {printer(part)}" for word, part in definitions), f"return {printer(last)}"]
            body += lines if place == len(function.branches) else _under([printer(listed(branch.when))], lines)
        guards = [
            joined("or", [*(Node("absent", name(word)) for word in sorted(holds.names & self.optional)), holds])
            for holds in function.parameters.scalar_conditions
        ]
        guards += self._guards([branch.value for branch in function.branches])
        body = _under([printer(listed(guard), AND) for guard in dict.fromkeys(guards) if guard != TRUE], body)
        body = [*(f"{word} = {word}.tolist()" for word in self.lists), "try:", *(f"    {line}" for line in body)]
        body += ["except (ArithmeticError, ValueError):", "    pass  # NumPy, below, gives the infinity or the limit."]
        return _under(types, body)

    def _types(self, printer: ScalarPrinter) -> list[str]:
        complex_ = [argument.name for argument in self.arguments if argument.complex]
        tests = []
        for word in (word for word in self.function.names if word not in self.lists):
            plain = printer.linker.helper("blocks", "PLAIN_OR_NONE" if word in self.optional else "PLAIN")
            tests.append(f"type({word}) is complex" if word in complex_ else f"type({word}) in {plain}")
        for size in self.lengths:
            if size.count.op != "number":
                tests.append(f"{printer(size.count)} <= {_MOST_SAMPLES}")
            elif size.count.value > _MOST_SAMPLES:
                raise NoSuchForm
            tests += [f"type({size.name}) is np.ndarray", f"{size.name}.shape == ({size.written(printer)},)"]
            tests.append(f'{size.name}.dtype.kind in "fiub{"c" * (size.name in complex_)}"')
        return [*dict.fromkeys(tests), *["out is None"] * self.out]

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


def _under(conditions: Sequence[str], lines: list[str]) -> list[str]:
    return [f"if {' and '.join(conditions)}:", *(f"    {line}" for line in lines)] if conditions else lines
