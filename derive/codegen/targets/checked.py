"""The default target. Each function has a path for Python scalars, and a NumPy kernel for everything else."""

from collections.abc import Sequence
from itertools import product

from derive.codegen.arguments import not_nan
from derive.codegen.functions import Branch, Function
from derive.codegen.inspection import called, spreads_nan
from derive.codegen.layout import statements
from derive.codegen.names import fresh, ordinal
from derive.codegen.nodes import TRUE, Node, joined, name
from derive.codegen.operations import COMPARISONS
from derive.codegen.printer import ArrayPrinter
from derive.codegen.scalars import ScalarPath
from derive.codegen.signature import quoted
from derive.codegen.statements import KernelBody
from derive.codegen.targets.base import Target, defined


class NumpyTarget(Target):
    about = (
        "Arguments broadcast, and scalars give a Python scalar. Parameters that break an assumption raise ValueError. "
        "Data that is NaN, or that no hypothesis can produce, gives NaN, and a decision on it raises ValueError. Large "
        "arrays are shared between threads; set the environment variable DERIVE_THREADS=1 to use only one."
    )

    def formula(self, function: Function) -> None:
        kernel, out = self.linker.claim(f"_{function.title}"), self.takes_out(function)
        lines = ScalarPath(function, out).lines(self.linker)
        # A function with no scalar path takes too long to gain by the shortcut.
        if function.data and (lines or self.is_compiled(function)):
            lines += self._shortcut(function, kernel, out)
        self.publish(function, statements([*lines, f"return {self.evaluation(function, kernel, out)}"]), out=out)
        self.kernels(function, kernel)

    def is_compiled(self, function: Function) -> bool:
        return False

    def at_once(self, function: Function, kernel: str) -> tuple[str, str, str]:
        """For the shortcut: how the call that fills `out` starts, the type of its scalars, and any limit on size."""
        quiet, block = (self.linker.helper("blocks", word) for word in ("QUIET", "BLOCK"))
        return f"{quiet}.copy().run({kernel}, ", self.linker.helper("blocks", "DOUBLE"), block

    def _shortcut(self, function: Function, kernel: str, out: bool) -> list[str]:
        """Statements that return the value for a short row of doubles at one setting, and otherwise fall through."""
        (call, scalar, most), first = self.at_once(function, kernel), function.data[0]
        plain, array, double = (self.linker.helper("blocks", word) for word in ("PLAIN", "ARRAY", "FLOAT"))
        tests, passed = [], ["out"]
        for word, own in zip(function.names, function.axes, strict=True):
            dtype = (
                self.linker.helper("blocks", "COMPLEX") if word == first and function.arguments[0].complex else double
            )
            if dimensions := own + (word == first):
                tests += [f"type({word}) is {array}", f"{word}.dtype is {dtype}", f"{word}.ndim == {dimensions}"]
            else:
                tests.append(f"type({word}) in {plain}")
            passed.append(word if dimensions else f"{scalar}({word})")
        return [
            f"if {' and '.join([*tests, *[f'{first}.size <= {most}'] * bool(most), *['out is None'] * out])}:",
            f"    out = np.empty(len({first}){f', {function.dtype}' * (function.dtype != 'float')})",
            f"    {call}{', '.join(passed)})",
            "    return out",
        ]

    def evaluation(self, function: Function, kernel: str, out: bool) -> str:
        """The call that runs the kernel on any arguments."""
        options = [f"axes={function.axes}"] * any(function.axes)
        options += [f"dtype={function.dtype}"] * (function.dtype != "float")
        options += [f"tail={function.tail}"] * bool(function.tail)
        options += ['kinds="fiubc"'] * any(argument.complex for argument in function.arguments)
        passed = [kernel, "out" if out else "None", *function.names, *options]
        return f"{self.linker.helper('blocks', 'evaluate')}({', '.join(passed)})"

    def kernels(self, function: Function, kernel: str, first: Sequence[str] = ()) -> None:
        """Define the kernel, which starts with the statements `first`, and one for each case."""
        printer, branches = ArrayPrinter(self.linker), function.branches
        # An argument steps aside for a function of the same name that the kernel calls.
        functions = called(*(branch.value for branch in branches))
        names = [fresh(word, {*functions, *function.names}) if word in functions else word for word in function.names]
        head = [*first, *filter(None, [self.check(function.parameters)])]
        for size in function.lengths:
            require = self.linker.helper("guards", "require_length")
            call = f"{require}({size.name}, {size.axis}, {size.written(printer)}, {quoted(size.stated)})"
            head.append(f"{size.count.value} = {call}" if size.count.value in function.unused else call)
        bodies = [_kernel_body(function, branch, printer, names) for branch in branches]
        if len(bodies) == 1:
            return self.private.append(defined(kernel, ["out", *names], head + bodies[0], "None"))
        titles = [self.linker.claim(f"{kernel}_in_{ordinal(place)}_case") for place in range(len(bodies))]
        conditions = [*(printer(branch.when) for branch in branches[:-1]), "True"]
        cases = ", ".join(f"({holds}, {title})" for holds, title in zip(conditions, titles, strict=True))
        choice = f"{self.linker.helper('blocks', 'by_case')}({', '.join(['out', f'[{cases}]', *names])})"
        for title, lines in zip([kernel, *titles], [[*head, choice], *bodies], strict=True):
            self.private.append(defined(title, ["out", *names], lines, "None"))


def _kernel_body(function: Function, branch: Branch, printer: ArrayPrinter, names: list[str]) -> list[str]:
    values = list(branch.value.args) if function.tail else [branch.value]
    renamed = {name(old): name(new) for old, new in zip(function.names, names, strict=True) if old != new}
    results = [node.replace(renamed) if renamed else node for node in (where_valid(function, branch), *values)]
    complex_ = [argument.name for argument in function.arguments if argument.complex]
    body = KernelBody(printer, names[: len(function.arguments)] or names, complex_)
    lines, (valid, *values) = body.definitions(results, {*names, *called(*results), "out"})
    tail = f", {len(function.tail)}" * bool(function.tail)
    checks = [f"{printer.linker.helper('guards', 'only_where')}(out, {printer(valid)}{tail})"] if valid != TRUE else []
    if function.tail:
        places = (", ".join(map(str, place)) for place in product(*map(range, function.tail)))
        lines += [f"out[..., {place}] = {printer(value)}" for place, value in zip(places, values, strict=True)]
        return lines + checks
    if function.arguments and valid == not_nan(name(names[0])):
        return lines + list(body.fill_guarded(values[0], name(names[0]), checks))
    return [*lines, *body.fill(values[0]), *checks]


def where_valid(function: Function, branch: Branch) -> Node:
    """Where the arguments are valid; TRUE if the formula gives NaN by itself everywhere else."""
    values = branch.value.args if function.tail else [branch.value]
    conditions = []
    for argument, valid in zip(function.arguments, function.validity, strict=True):
        if valid == TRUE and not all(spreads_nan(value, argument.name) for value in values):
            # The statistic is shorter than the samples, so it is the cheaper to search.
            sides = values[0].args if values[0].op in COMPARISONS and argument.axes else ()
            statistic = next((side for side in sides if spreads_nan(side, argument.name)), None)
            valid = not_nan(statistic) if statistic else not_nan(name(argument.name), argument.axes)
        conditions.append(valid)
    return joined("and", [*conditions, branch.valid])
