"""What every target shares: signatures, hand-written functions, and the layout of the file."""

import json
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from derive.codegen.functions import Function, Handwritten, Module
from derive.codegen.layout import array_literal, docstring, statements
from derive.codegen.linker import mentions, reachable
from derive.codegen.printer import ArrayPrinter
from derive.codegen.signature import Parameters
from derive.errors import InputError

_RETURNS = {"float": "Real", "bool": "Truth", "int": "Index"}
_ALIASES = {
    "Numbers": "Any  # A number, or anything that NumPy reads as an array of numbers.",
    "Real": "float | NDArray[np.{float}]",
    "Truth": "bool | NDArray[np.bool_]",
    "Index": "int | NDArray[np.intp]",
    "Array": "NDArray[np.{float}]",
}
_WITHOUT_FORMULAS = "Every target gives these same functions, which raise ValueError where an assumption is broken."
QUIET = '@np.errstate(all="ignore")\n'


class Target(ABC):
    """Prints a module once. `only` names the public functions that are wanted."""

    about: str
    """The paragraph of the module's docstring that says how its functions behave."""
    numbers, floats = "Numbers", "float64"
    """For annotations."""
    heading = "# General helpers, which do not depend on the problem."

    def __init__(self, module: Module, only: Collection[str] = ()) -> None:
        self.module, self.only, self.linker = module, only, module.linker.copy()
        titles = [function.title for function in module.functions]
        if unknown := [title for title in only if title not in titles]:
            raise InputError(f"this module has no function {unknown[0]!r}. It has {', '.join(titles)}.")
        self.public: list[str] = []
        self.private: list[str] = []
        self.last: list[str] = []
        """What needs a helper as the module loads."""
        self._checks: dict[Parameters, str] = {}

    @abstractmethod
    def formula(self, function: Function) -> None:
        """Add the function's definitions."""

    def exported(self) -> list[str]:
        """The public names that are not functions."""
        return ["PARAMETERS"]

    def check(self, taken: Parameters) -> str:
        """The statement that refuses parameters which break an assumption; nothing if there are no parameters."""
        if taken.names and taken not in self._checks:
            title = self.linker.claim("_check")
            optional = {word for one in self.module.functions if one.parameters is taken for word in one.unused}
            self.private.append(defined(title, taken.names, taken.checks(ArrayPrinter(self.linker), optional), "None"))
            self._checks[taken] = f"{title}({', '.join(taken.names)})"
        return self._checks.get(taken, "")

    def handwritten(self, function: Handwritten) -> None:
        taken, lines = function.parameters, []
        if taken.names:
            names = ", ".join(taken.names)
            lines = [f"{names}{',' * (len(taken.names) == 1)} = {self.linker.helper('blocks', 'doubles')}({names})"]
            lines.append(self.check(taken))
        for word in filter(str.isidentifier, function.arguments):
            kinds = ', "fiubc"' * (word == "x" and function.complex)
            lines.append(f"{word} = {self.linker.helper('blocks', 'numeric')}({word}{kinds})")
        body = "\n".join([*[statements(lines)] * bool(lines), textwrap.indent(function.body.strip("\n"), "    ")])
        self.publish(function, body, QUIET)

    def takes_out(self, function: Function) -> bool:
        return "out" not in (*function.parameters.keywords, *self.module.parameters.keywords, *function.data)

    def publish(self, function: Function | Handwritten, body: str, decorator: str = "", out: bool = False) -> None:
        """Add the public function. It accepts all the module's parameters, and demands those that it uses."""
        taken, written = function.parameters, isinstance(function, Handwritten)
        if isinstance(function, Handwritten):
            arguments, returns = [self._typed(word) for word in function.arguments], function.returns
        else:
            arguments = [self._typed(word) for word in function.data]
            returns = "Array" if function.tail else _RETURNS[function.dtype]
        passed = [argument.split(":")[0] for argument in arguments]
        others = [word for word in self.module.parameters.keywords if word not in (*taken.keywords, *passed)]

        idle = {word for word, node in taken.packed.items() if node.names <= function.unused}

        def head(title: str, words: Sequence[str], ignored: Sequence[str], optional: Collection[str] = idle) -> str:
            pairs = [*((word, word in optional) for word in words), *((word, True) for word in ignored)]
            keywords = [f"{word}: {self.numbers}{' = None' * default}" for word, default in pairs]
            keywords += ["out: np.ndarray | None = None"] * out
            signature = ", ".join([*arguments, *["*"] * bool(keywords), *keywords])
            return statements([f"def {title}({signature}) -> {returns}:"], 0)

        about = docstring([*function.described, f"Assumes: {', '.join(taken.stated)}." * bool(taken.stated)])
        adopted = self.linker.adopt if written else str
        if taken.names == taken.keywords and set(others) <= set(self.module.parameters.names):
            self.public.append(adopted(f"{decorator}{head(function.title, taken.names, others)}\n{about}\n{body}"))
            return
        # A keyword would hide a name that the body needs, or is complex, so the body gets a function of its own.
        inner = self.linker.claim(f"_{function.title}_renamed")
        passed += [*map("=".join, taken.unpacked(idle).items()), *["out=out"] * out]
        call = statements([f"return {inner}({', '.join(passed)})"])
        self.public.append(f"{head(function.title, taken.keywords, others)}\n{about}\n{call}")
        self.private.append(adopted(f"{decorator}{head(inner, taken.names, (), function.unused)}\n{body}"))

    def _typed(self, argument: str) -> str:
        word, equals, default = argument.partition("=")
        return argument if ":" in word else f"{word}: {self.numbers}" + f" = {default}" * bool(equals)

    def print_functions(self) -> None:
        for function in self.module.functions:
            if isinstance(function, Function):
                self.formula(function)
            else:
                self.handwritten(function)

    def source(self, pruned: bool = False) -> str:
        """With `pruned`, or if only some functions are wanted, whatever they do not need is left out."""
        self.print_functions()
        added: list[str] = []
        for text in self.module.added:
            # A constant or a decorator may need a helper as the module loads.
            runs = re.search(r"^(?!def |[\s)#]|$)", text, re.MULTILINE)
            (added if runs else self.private).append(self.linker.adopt(text))
        tables = [array_literal(word, values) for values, word in self.linker.tables.items()]
        groups = [tables, self.public + self.private, self.linker.helpers(), added + self.last]
        titles = [function.title for function in self.module.functions]
        if pruned or self.only:
            groups, used = reachable(groups, [*(self.only or titles), *self.exported()])
            titles = [title for title in titles if title in used]
            self.linker.keep_imports(used)
        tables, parts, helpers, last = groups
        text = "\n".join([*parts, *last, *(table[:60] for table in tables)])
        heading = [self.heading] * bool(helpers and self.heading)
        return "\n\n\n".join([self._head(titles, text, tables), *parts, *heading, *helpers, *last]) + "\n"

    def _head(self, titles: Sequence[str], text: str, tables: Sequence[str]) -> str:
        aliases = "\n".join(
            f"{word} = {meaning.format(float=self.floats)}"
            for word, meaning in _ALIASES.items()
            if mentions(text, f": {word}") or mentions(text, f"-> {word}")
        )
        keywords = {word for function in self.module.functions for word in function.parameters.keywords}
        public, parameters = json.dumps(sorted([*titles, *self.exported()])), tuple(self.module.parameters.keywords)
        formulas = any(isinstance(function, Function) for function in self.module.functions)
        paragraphs = [
            docstring([*self.module.description, self.about if formulas else _WITHOUT_FORMULAS], 0),
            "# ruff: noqa: E741, RUF100" * bool(keywords & {"l", "I", "O"}),
            "\n".join(self.linker.import_lines(f"{text}\n{aliases}")),
            statements(
                [f"__all__ = {public}", f"PARAMETERS = {parameters}".replace("'", '"'), *aliases.splitlines()], 0
            ),
            "\n".join(tables),
        ]
        return "\n\n".join(filter(None, paragraphs))


def defined(title: str, arguments: Sequence[str], lines: Sequence[str], returns: str = "Any") -> str:
    """A private function."""
    head = f"def {title}({', '.join(f'{word}: Any' for word in arguments)}) -> {returns}:"
    return f"{statements([head], 0)}\n{statements(lines)}"
