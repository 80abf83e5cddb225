"""One public function from a formula: a path for Python scalars, and a kernel for everything else."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from derive.codegen.arguments import Argument, Length, not_nan
from derive.codegen.inspection import called, spreads_nan
from derive.codegen.layout import statements
from derive.codegen.linker import Linker
from derive.codegen.lowering import Lowering
from derive.codegen.nodes import TRUE, Node, joined, name
from derive.codegen.operations import COMPARISONS
from derive.codegen.printer import ArrayPrinter
from derive.codegen.scalars import ScalarPath
from derive.codegen.signature import Parameters, fresh, quoted
from derive.codegen.statements import KernelBody


@dataclass(frozen=True)
class Branch:
    """A function's value in one case of the parameters."""

    value: Node
    when: Node = TRUE
    valid: Node = TRUE
    """A further condition on the data."""


@dataclass
class Function:
    arguments: Sequence[Argument]
    parameters: Parameters
    branches: Sequence[Branch]
    lower: Lowering
    lengths: Sequence[Length]
    dtype: str
    tail: tuple[int, ...]
    """The shape of one result. Its entries are then the arguments of a "tuple" node."""

    @cached_property
    def validity(self) -> list[Node]:
        return [argument.validity(self.lower) for argument in self.arguments]

    @cached_property
    def names(self) -> list[str]:
        return [*(argument.name for argument in self.arguments), *self.parameters.names]

    def body(self, kernel: str, linker: Linker) -> list[str]:
        """The statements of the public function."""
        scalar = ScalarPath(self.arguments, self.validity, self.parameters, self.lengths)
        cases = [(branch.when, branch.value) for branch in self.branches]
        axes = (*(argument.axes for argument in self.arguments), *self.parameters.axes)
        options = [f"axes={axes}"] * any(axes) + [f"dtype={self.dtype}"] * (self.dtype != "float")
        options += [f"tail={self.tail}"] * bool(self.tail)
        options += ['kinds="fiubc"'] * any(argument.complex for argument in self.arguments)
        call = f"return {linker.helper('blocks', 'evaluate')}({', '.join([kernel, *self.names, *options])})"
        return [*scalar.lines(cases, self.dtype == "float", linker), call]

    def kernels(self, kernel: str, check: str, linker: Linker) -> list[str]:
        """The definitions of the kernel, and of one for each case. `check` is the statement that checks parameters."""
        printer = ArrayPrinter(linker)
        # An argument steps aside for a function of the same name that the kernel calls.
        functions = called(*(branch.value for branch in self.branches))
        names = [fresh(word, {*functions, *self.names}) if word in functions else word for word in self.names]
        head = [check] * bool(check)
        for size in self.lengths:
            require = linker.helper("guards", "require_length")
            head.append(f"{require}({size.name}, {size.axis}, {size.written(printer)}, {quoted(size.stated)})")

        def defined(title: str, lines: Sequence[str]) -> str:
            annotated = ", ".join(f"{word}: Any" for word in ("out", *names))
            return statements([f"def {title}({annotated}) -> None:"], 0) + "\n" + statements(lines)

        bodies = [self._kernel_body(branch, printer, names) for branch in self.branches]
        if len(bodies) == 1:
            return [defined(kernel, head + bodies[0])]
        titles = [linker.claim(f"{kernel}_in_case_{place}") for place in range(1, len(bodies) + 1)]
        conditions = [*(printer(branch.when) for branch in self.branches[:-1]), "True"]
        cases = ", ".join(f"({holds}, {title})" for holds, title in zip(conditions, titles, strict=True))
        choice = f"{linker.helper('blocks', 'by_case')}({', '.join(['out', f'[{cases}]', *names])})"
        return [defined(kernel, [*head, choice]), *map(defined, titles, bodies)]

    def _kernel_body(self, branch: Branch, printer: ArrayPrinter, names: list[str]) -> list[str]:
        values = list(branch.value.args) if self.tail else [branch.value]
        valid = joined(
            "and", [*(self._unless_nan(place, values) for place in range(len(self.arguments))), branch.valid]
        )
        renamed = {name(old): name(new) for old, new in zip(self.names, names, strict=True) if old != new}
        results = [node.replace(renamed) if renamed else node for node in (valid, *values)]
        complex_ = [argument.name for argument in self.arguments if argument.complex]
        body = KernelBody(printer, names[: len(self.arguments)] or names, complex_)
        lines, (valid, *values) = body.definitions(results, {*names, *called(*results), "out"})
        tail = f", {len(self.tail)}" * bool(self.tail)
        checks = (
            [f"{printer.linker.helper('guards', 'only_where')}(out, {printer(valid)}{tail})"] if valid != TRUE else []
        )
        if self.tail:
            places = (", ".join(map(str, place)) for place in product(*map(range, self.tail)))
            return (
                lines
                + [f"out[..., {place}] = {printer(value)}" for place, value in zip(places, values, strict=True)]
                + checks
            )
        if self.arguments and valid == not_nan(name(names[0])):
            return lines + list(body.fill_guarded(values[0], name(names[0]), checks))
        return [*lines, *body.fill(values[0]), *checks]

    def _unless_nan(self, place: int, values: Sequence[Node]) -> Node:
        """Where an argument is valid; TRUE if the formula gives NaN by itself everywhere else."""
        argument, valid = self.arguments[place], self.validity[place]
        if valid != TRUE or all(spreads_nan(value, argument.name) for value in values):
            return valid
        # The statistic is shorter than the samples, so it is the cheaper to search.
        sides = values[0].args if values[0].op in COMPARISONS and argument.axes else ()
        statistic = next((side for side in sides if spreads_nan(side, argument.name)), None)
        return not_nan(statistic) if statistic else not_nan(name(argument.name), argument.axes)
