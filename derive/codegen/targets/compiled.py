"""The numba target: each formula at one point, a fused loop over it, and a kernel for the user's own compiled code."""

from collections.abc import Collection, Sequence

from derive.codegen.entries import Entrywise
from derive.codegen.functions import Function, Module
from derive.codegen.layout import statements
from derive.codegen.names import fresh
from derive.codegen.nodes import Node, name, number
from derive.codegen.printer import ATOM, NoSuchForm
from derive.codegen.signature import RESERVED, Parameters, quoted
from derive.codegen.statements import shared
from derive.codegen.targets.base import defined
from derive.codegen.targets.checked import NumpyTarget
from derive.codegen.targets.points import Point, PointPrinter, at_a_point

_SHARE = 200_000
"""The nanoseconds of work that are worth a thread."""
_KINDS = {"float": "float64", "bool": "boolean", "int": "int64"}


class NumbaTarget(NumpyTarget):
    about = (
        f"{NumpyTarget.about}\nNumba compiles each loop at its first use, and keeps it in __pycache__. In your own "
        "compiled code, call `kernels.NAME(..)` at one point, with the parameters in the order of PARAMETERS."
    )

    def __init__(self, module: Module, only: Collection[str] = ()) -> None:
        super().__init__(module, only)
        self.printer = PointPrinter(self.linker, self.last)
        self.named: dict[str, str] = {}
        """The kernel of each public function."""
        self.loops: dict[str, Point] = {}

    def exported(self) -> list[str]:
        return [*super().exported(), "kernels"]

    def source(self, pruned: bool = True) -> str:
        return super().source(pruned)

    def print_functions(self) -> None:
        super().print_functions()
        entries = [f"{title}={kernel}" for title, kernel in self.named.items() if title in (self.only or self.named)]
        self.last.append(statements([f"kernels = {self._helper('namespace')}({', '.join(entries)})"], 0))

    def _helper(self, word: str) -> str:
        return self.linker.helper("jit", word)

    def formula(self, function: Function) -> None:
        before, parts, known = self.linker.copy(), len(self.last), dict(self.printer.defined)
        try:
            self._compile(function)
        except NoSuchForm:
            self.linker.restore(before)
            self.printer.defined, self.last[parts:] = known, []
            if not function.tail:
                self._interpret(function)
        super().formula(function)

    def _interpret(self, function: Function) -> None:
        """A kernel that calls the public function."""
        words = [fresh(word, [function.title]) for word in _positional(function)[0]]
        keywords = map("=".join, zip(function.parameters.keywords, words[len(function.data) :], strict=True))
        call = f"lambda {', '.join(words)}: {function.title}({', '.join([*words[: len(function.data)], *keywords])})"
        self.named[function.title] = kernel = self.linker.claim(f"_{function.title}_kernel")
        self.last.append(
            statements([f'{kernel} = {self._helper("interpreted")}({call}, "{_KINDS[function.dtype]}")'], 0)
        )

    def _compile(self, function: Function) -> None:
        point, printer = Point(function), self.printer
        title = self.linker.claim(f"_{function.title}_at")
        definitions, results = shared(point.results, {*function.names, *point.fixed.values()}, scalar=False)
        lines = [*(f"{word} = {printer(part)}" for word, part in definitions), f"return {printer.listed(results)}"]
        self.last.append(f"@{self._helper('inlined')}\n{defined(title, point.operands, lines)}")
        self._kernel(function, point, title)
        if point.vectorises:
            self._loop(function, point, title)

    def _kernel(self, function: Function, point: Point, title: str) -> None:
        kinds = {argument.name: "complex" for argument in function.arguments if argument.complex}
        scalars = [word for word, own in zip(function.names, function.axes, strict=True) if not own]
        words, lines = _positional(function)
        lines += [f"{word} = {kinds.get(word, 'float')}({word})" for word in scalars if word not in function.unused]
        lines += [*self._checked(function, point, {}), *self._lengths(function, {}), *self._fixed(point)]
        call = f"{title}({', '.join(point.operands)})"
        if len(point.results) == 1:
            lines.append(f"return {call}")
        else:
            lines += [f"_value, _valid = {call}", *self._undecidable(), "return _value"]
        self.named[function.title] = kernel = self.linker.claim(f"_{function.title}_kernel")
        self.last.append(f"@{self._helper('kernel')}\n{defined(kernel, words, lines)}")

    def _loop(self, function: Function, point: Point, title: str) -> None:
        first, taken = function.data[0], function.parameters
        moving = [] if point.one_setting else [*taken.names]
        at = {word: f"{self._helper('entry')}({word}, _i)" for word in [*function.data[1:], *moving]}
        lines = self._checked(function, point, at)
        if moving:
            counts = [f"{self._helper('length')}({word})" for word in moving]
            longest = f"max({', '.join(counts)})" if moving[1:] else counts[0]
            lines = [f"for _i in range({longest}):", f"    {lines[0]}"]
        lines += [*self._lengths(function, {first: f"{first}.shape[1]"}), *self._fixed(point)]
        at[first] = f"{first}[_i]"
        call = f"{title}({', '.join(at.get(word, word) for word in point.operands)})"
        if len(point.results) == 1:
            lines += ["for _i in range(len(out)):", f"    out[_i] = {call}"]
        else:
            lines += ["_valid = True", "for _i in range(len(out)):", f"    out[_i], _known = {call}"]
            lines += ["    _valid &= _known", *self._undecidable()]
        point.loop = self.linker.claim(f"_{function.title}_loop")
        self.last.append(f"@{self._helper('loop')}\n{defined(point.loop, ['out', *function.names], lines, 'None')}")
        self.loops[function.title] = point

    def _undecidable(self) -> list[str]:
        return ["if not _valid:", f"    raise ValueError({self.linker.helper('guards', 'UNDECIDABLE')})"]

    def _fixed(self, point: Point) -> list[str]:
        return [f"{word} = {self.printer(node)}" for node, word in point.fixed.items()]

    def _lengths(self, function: Function, sizes: dict[str, str]) -> list[str]:
        lines = []
        seen: dict[str, str] = {}
        for size in function.lengths:
            length, count = sizes.get(size.name, f"len({size.name})"), size.written(self.printer)
            tests = [f"{word} is not None" for word in (size.name, count) if word in function.unused]
            wrong = " and ".join([*tests, f"{length} != {count}"])
            lines += [f"if {wrong}:", f"    raise ValueError({quoted(size.stated)})"]
            if (
                count in function.unused
                and size.name not in function.unused
                and seen.setdefault(count, length) != length
            ):
                lines += [f"if {length} != {seen[count]}:", f"    raise ValueError({quoted(size.stated)})"]
        return lines

    def _checked(self, function: Function, point: Point, at: dict[str, str]) -> list[str]:
        """The call that refuses one setting of the parameters if it breaks an assumption."""
        taken = function.parameters
        if taken.names and taken not in self.printer.defined:
            lines = [line for rule in self._rules(taken, point.entrywise) for line in rule]
            source = f"@{self._helper('inlined')}\n{defined('{}', taken.names, lines, 'None')}"
            self.printer.once(taken, "_check_setting", source)
        passed = ", ".join(at.get(word, word) for word in taken.names)
        return [f"{self.printer.defined[taken]}({passed})"] if taken.names else []

    def _rules(self, taken: Parameters, entrywise: Entrywise) -> list[Sequence[str]]:
        rules = []
        for symbol, word, (lo, hi, stated) in zip(taken.symbols, taken.names, taken.ranges, strict=True):
            inside = Node("and", Node(">", name(word), number(lo)), Node("<", name(word), number(hi)))
            rules.append((Node("every", inside) if symbol in taken.sequences else inside, stated))
        lines: list[Sequence[str]] = []
        for holds, stated in [*rules, *taken.relations]:
            given = [f"{word} is not None" for word in sorted(holds.names)]
            broken = f"not {self.printer(at_a_point(entrywise(holds)), ATOM)}"
            message = quoted(f"the parameters break the assumption {stated}")
            lines.append([f"if {' and '.join([*given, broken])}:", f"    raise ValueError({message})"])
        return lines

    def is_compiled(self, function: Function) -> bool:
        return function.title in self.loops

    def at_once(self, function: Function, kernel: str) -> tuple[str, str, str]:
        if not self.is_compiled(function):
            return super().at_once(function, kernel)
        point = self.loops[function.title]
        if (cost := point.nanoseconds) > 2:
            return f"{self._helper('run_in_parts')}({point.loop}, {_SHARE // cost}, ", "float", ""
        return f"{point.loop}(", "float", self._helper("ONE_THREAD")

    def kernels(self, function: Function, kernel: str, first: Sequence[str] = ()) -> None:
        if (point := self.loops.get(function.title)) is None:
            return super().kernels(function, kernel)
        run = f"{self._helper('run_loop')}({', '.join([point.loop, 'out', str(function.axes), *function.names])})"
        taken = function.parameters
        if not point.one_setting:
            check = ["if not out.size:", f"    return {self.check(taken)}"] * bool(taken.names)
            return self.private.append(defined(kernel, ["out", *function.names], [*check, run], "None"))
        single = f"{self._helper('all_scalars')}({', '.join([str(tuple(taken.axes)), *taken.names])})"
        return super().kernels(function, kernel, [f"if {single}:", f"    return {run}"])


def _positional(function: Function) -> tuple[list[str], list[str]]:
    """A kernel's arguments, and the statements that split each complex parameter into its two parts."""
    words, lines = [*function.data], []
    for keyword, value in function.parameters.packed.items():
        words.append(value.value if value.op == "name" else fresh(keyword, [*function.names, *RESERVED]))
        parts = [node.value for node in value.walk() if node.op == "name"] if value.args else []
        lines += [f"{word} = np.{part}({words[-1]})" for word, part in zip(parts, ("real", "imag"), strict=False)]
    return words, lines
