"""The numba target: each formula at one point, a fused loop over it, and a kernel for the user's own compiled code."""

from collections.abc import Collection, Sequence

from derive.codegen.entries import Entrywise
from derive.codegen.functions import Function, Module
from derive.codegen.layout import statements
from derive.codegen.linker import Linker
from derive.codegen.names import claimed, described, fresh
from derive.codegen.nodes import NAN, NONE, ONE, TRUE, Node, joined, name, number, select, text
from derive.codegen.operations import COMPILED, FROM_SCIPY, VECTORISED
from derive.codegen.printer import ATOM, POWER, SUM, ArrayPrinter, NoSuchForm, Printed, at_count
from derive.codegen.signature import RESERVED, Parameters, quoted
from derive.codegen.statements import shared
from derive.codegen.targets.base import defined
from derive.codegen.targets.checked import NumpyTarget, where_valid

_KINDS = {"float": "float64", "bool": "boolean", "int": "int64"}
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
        self.loops: dict[str, _Point] = {}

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
        point, printer = _Point(function), self.printer
        title = self.linker.claim(f"_{function.title}_at")
        definitions, results = shared(point.results, {*function.names, *point.fixed.values()}, scalar=False)
        lines = [*(f"{word} = {printer(part)}" for word, part in definitions), f"return {printer.listed(results)}"]
        self.last.append(f"@{self._helper('inlined')}\n{defined(title, point.operands, lines)}")
        self._kernel(function, point, title)
        if point.vectorises:
            self._loop(function, point, title)

    def _kernel(self, function: Function, point: "_Point", title: str) -> None:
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

    def _loop(self, function: Function, point: "_Point", title: str) -> None:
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

    def _fixed(self, point: "_Point") -> list[str]:
        return [f"{word} = {self.printer(node)}" for node, word in point.fixed.items()]

    def _lengths(self, function: Function, sizes: dict[str, str]) -> list[str]:
        lines, seen = [], dict[str, str]()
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

    def _checked(self, function: Function, point: "_Point", at: dict[str, str]) -> list[str]:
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
            broken = f"not {self.printer(_at_a_point(entrywise(holds)), ATOM)}"
            message = quoted(f"the parameters break the assumption {stated}")
            lines.append([f"if {' and '.join([*given, broken])}:", f"    raise ValueError({message})"])
        return lines

    def is_compiled(self, function: Function) -> bool:
        return function.title in self.loops

    def at_once(self, function: Function, kernel: str) -> tuple[str, str, str]:
        if not self.is_compiled(function):
            return super().at_once(function, kernel)
        return f"{self.loops[function.title].loop}(", "float", self._helper("ONE_THREAD")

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


class _Point:
    """A function at one point, apart from the terms that a loop must compute beforehand."""

    loop: str

    def __init__(self, function: Function) -> None:
        if function.tail or sum(branch.value.size for branch in function.branches) > _LONGEST:
            raise NoSuchForm
        self.entrywise = Entrywise(function)
        self._data, self._taken = set(function.data), set(function.names)
        *cases, last = function.branches
        value = select(*((case.when, case.value) for case in cases), otherwise=last.value)
        valids = [where_valid(function, branch) for branch in function.branches]
        valid = select(*zip((case.when for case in cases), valids, strict=False), otherwise=valids[-1])
        valid = valids[0] if len(set(valids)) == 1 else valid
        if function.dtype == "float":
            results = [select((valid, value), otherwise=NAN)]
        else:
            results = [value, *[valid] * (valid != TRUE)]
        self.fixed: dict[Node, str] = {}
        complex_ = {argument.name for argument in function.arguments if argument.complex}
        points = [_with_complex(_at_a_point(self.entrywise(result)), complex_)[0] for result in results]
        self.results = [self._hoisted(point) for point in points]
        used = frozenset().union(*(result.names for result in self.results))
        self.operands = [word for word in (*function.names, *self.fixed.values()) if word in used]
        self.one_setting = bool(function.parameters.names and (self.fixed or function.lengths))
        ops = [node for result in self.results for node in result.walk()]
        if any(node.op == "series" for node in ops):  # Its length would come from the data.
            raise NoSuchForm
        # Weights that depend on the index are better computed once, and the gamma functions cannot be cached.
        indexed = any(node.op == "indices" for result in results for node in result.walk())
        gammas = any(node.op.startswith("gamma_") for fixed in self.fixed for node in fixed.walk())
        self.vectorises = bool(function.data) and not (indexed or gammas or any(map(_is_slow, ops)))

    def _hoisted(self, node: Node) -> Node:
        """The compiler takes arithmetic on the parameters out of a loop, but not their sums or library calls."""
        if node.names and not node.names & self._data and (node.op == "reduce" or _is_slow(node)):
            if node not in self.fixed:
                self.fixed[node] = claimed(described(node), self._taken)
            return name(self.fixed[node])
        if node.op == "lambda":
            return node
        return Node(node.op, *map(self._hoisted, node.args), value=node.value)


def _positional(function: Function) -> tuple[list[str], list[str]]:
    """A kernel's arguments, and the statements that split each complex parameter into its two parts."""
    words, lines = [*function.data], []
    for keyword, value in function.parameters.packed.items():
        words.append(value.value if value.op == "name" else fresh(keyword, [*function.names, *RESERVED]))
        parts = [node.value for node in value.walk() if node.op == "name"] if value.args else []
        lines += [f"{word} = np.{part}({words[-1]})" for word, part in zip(parts, ("real", "imag"), strict=False)]
    return words, lines


def _is_slow(node: Node) -> bool:
    return node.op in COMPILED or node.op in FROM_SCIPY or node.op == "series"


def _with_complex(node: Node, words: Collection[str]) -> tuple[Node, bool]:
    """The node with the exponential of a complex number marked, and whether its value may be complex."""
    if not node.args:
        return node, node == text("1j") or (node.op == "name" and node.value in words)
    args, flags = zip(*(_with_complex(arg, words) for arg in node.args), strict=True)
    if any(flags) and node.op not in _OF_COMPLEX + _TO_REAL:
        raise NoSuchForm
    op = "complex_exp" if node.op == "exp" and flags[0] else node.op
    return Node(op, *args, value=node.value), (flags[0] if op == "reduce" else any(flags)) and op not in _TO_REAL


def _at_a_point(node: Node) -> Node:
    """The node in the operations that compiled code has."""
    if node.op == "by_count":
        return _at_a_point(at_count(node))
    if not node.args:
        return node
    args = [_at_a_point(arg) for arg in node.args]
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
