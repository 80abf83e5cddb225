"""Writes a standalone module from formulas and hand-written functions of one set of parameters."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from derive.codegen.arguments import Argument, Length, Observation
from derive.codegen.functions import Branch, Function
from derive.codegen.layout import array_literal, docstring, render, statements
from derive.codegen.linker import Linker
from derive.codegen.lowering import Lowering
from derive.codegen.markers import Call, LeastIndex
from derive.codegen.nodes import Node, name, table
from derive.codegen.printer import ArrayPrinter
from derive.codegen.signature import Parameters
from derive.model.problem import ProblemRecord
from derive.parsing import to_text

_LONGEST_SHOWN = 120
"""A docstring leaves out a formula of more nodes than this."""


class ModuleWriter:
    """Collects functions in order. Each takes its own arguments, then the parameters by keyword."""

    def __init__(
        self,
        title: str,
        description: Sequence[str],
        parameters: Sequence[Any],
        assumptions: Iterable[Any] = (),
        integers: Iterable[Any] = (),
        reserved: Iterable[str] = (),
    ) -> None:
        """`reserved` names functions of the module that other functions' bodies call."""
        self.description = [title, *description]
        self.linker = Linker()
        self.linker.imports |= {("typing", "Any"), ("numpy.typing", "ArrayLike")}
        self.samples: Any = None
        """The length of every sequence, where it is known."""
        self._assumed = (tuple(assumptions), frozenset(integers), frozenset(reserved))
        self._sets: dict[tuple[Any, ...], Parameters] = {}
        self._checks: dict[Parameters, str] = {}
        self.parameters = self.parameter_set(parameters)
        self._public: list[str] = []
        self._functions: list[str] = []
        self._private: list[str] = []
        self._last: list[str] = []
        self._written: set[str] = set()
        self._complex = False

    @property
    def names(self) -> list[str]:
        """The parameters' names inside function bodies."""
        return self.parameters.names

    def parameter_set(self, symbols: Sequence[Any] | None) -> Parameters:
        if symbols is None:
            return self.parameters
        if tuple(symbols) not in self._sets:
            self._sets[tuple(symbols)] = Parameters(symbols, *self._assumed)
        return self._sets[tuple(symbols)]

    def observation(self, problem: ProblemRecord, laws: Sequence[Any] = ()) -> Argument:
        """The argument `x`, with the axes and the support of these laws, or of the problem's hypotheses."""
        self.samples, self._complex = problem.samples, problem.hypotheses[0].complex
        return Observation(problem, tuple(laws))

    def lowering(self, *arguments: Argument, parameters: Sequence[Any] | None = None) -> Lowering:
        bindings = {symbol: node for argument in arguments for symbol, node in argument.bindings().items()}
        sizes = [argument.laws[0].dimension for argument in arguments if isinstance(argument, Observation)]
        varying = frozenset(argument.name for argument in arguments)
        return self.parameter_set(parameters).lower.but(bindings, varying=varying, dimension=next(iter(sizes), None))

    def expression(self, formula: Any) -> str:
        """NumPy source for a formula. A symbol that is not a parameter is written by its name."""
        formula = sp.sympify(formula)
        known = self.parameters.lower.bindings
        others = {part: name(part.name) for part in formula.atoms(sp.Symbol, sp.IndexedBase) if part not in known}
        varying = frozenset(node.value for node in others.values()) - set(self.names)
        return ArrayPrinter(self.linker)(self.parameters.lower.but(others, varying=varying)(formula))

    def array(self, entries: Any) -> str:
        """NumPy source for nested lists of formulas in scalar parameters."""
        grid = np.array(entries, dtype=object)
        flat = [sp.sympify(entry) for entry in grid.flat]
        if len(flat) > 9 and all(entry.is_number for entry in flat):
            values = np.reshape([self.parameters.lower(entry).value for entry in flat], grid.shape).tolist()
            return ArrayPrinter(self.linker)(table(_nested(values), "table"))

        def listed(part: Any) -> str:
            return f"[{', '.join(map(listed, part))}]" if isinstance(part, np.ndarray) else self.expression(part)

        return f"np.array({listed(grid)})"

    def add(self, text: str) -> None:
        """Top-level source. What it imports from `derive.numerics` is copied into the module."""
        if rest := self.linker.declare(text):
            # A constant or a decorator may need a helper as the module loads.
            runs = re.search(r"^(?!def |[\s)#]|$)", rest, re.MULTILINE)
            (self._last if runs else self._private).append(rest)
            self._written.add(rest)

    def formula(
        self, title: str, formula: Any, *arguments: Argument, summary: str, parameters: Sequence[Any] | None = None
    ) -> None:
        """A function from a formula, a condition, or nested lists of formulas, which give the result's last axes."""
        lower = self.lowering(*arguments, parameters=parameters)
        if isinstance(formula, list | tuple):
            grid = np.array(formula, dtype=object)
            value = Node("tuple", *(lower(sp.sympify(entry)) for entry in grid.flat))
            return self.define(title, arguments, [Branch(value)], [summary], tail=grid.shape, parameters=parameters)
        formula = sp.sympify(formula)
        value = lower(formula)
        dtype = "bool" if formula.is_Relational or formula.is_Boolean else "float"
        dtype = "int" if isinstance(formula, LeastIndex) else dtype
        described = [summary, shown(title, formula, value)]
        self.define(title, arguments, [Branch(value)], described, dtype=dtype, parameters=parameters)

    def define(
        self,
        title: str,
        arguments: Sequence[Argument],
        branches: Sequence[Branch],
        described: Sequence[str],
        *,
        dtype: str = "float",
        tail: tuple[int, ...] = (),
        parameters: Sequence[Any] | None = None,
    ) -> None:
        """A function from its nodes in each case of the parameters."""
        taken, lower = self.parameter_set(parameters), self.lowering(*arguments, parameters=parameters)
        if len({(branch.value, branch.valid) for branch in branches}) == 1:
            branches = branches[:1]
        lengths = [length for argument in arguments for length in argument.lengths(lower)]
        if self.samples is not None and self.samples.free_symbols <= set(taken.symbols):
            for base in taken.sequences:
                stated = f"{base} must have {self.samples} entries"
                lengths.append(Length(lower(base).value, -1, lower(self.samples), stated))
        function = Function(arguments, taken, branches, lower, lengths, dtype, tail)
        check, kernel = self._check(taken), self.linker.claim(f"_{title}")
        body = statements(function.body(kernel, self.linker))
        self._publish(title, [f"{argument.name}: ArrayLike" for argument in arguments], taken, described, body, "Real")
        self._private += function.kernels(kernel, check, self.linker)

    def function(
        self,
        title: str,
        arguments: Sequence[str],
        body: str,
        *,
        summary: str,
        returns: str = "Real",
        parameters: Sequence[Any] | None = None,
    ) -> None:
        """A function with a hand-written body, in which the parameters are checked NumPy floats or arrays."""
        taken, lines = self.parameter_set(parameters), []
        if taken.names:
            convert = self.linker.helper("blocks", "doubles")
            lines = [f"{', '.join(taken.names)}{',' * (len(taken.names) == 1)} = {convert}({', '.join(taken.names)})"]
            lines.append(self._check(taken))
        for word in filter(str.isidentifier, arguments):
            kinds = ', "fiubc"' * (word == "x" and self._complex)
            lines.append(f"{word} = {self.linker.helper('blocks', 'numeric')}({word}{kinds})")
        typed = [
            word if ":" in word else ": ArrayLike = ".join(word.split("=")) if "=" in word else f"{word}: ArrayLike"
            for word in arguments
        ]
        text = "\n".join([*[statements(lines)] * bool(lines), textwrap.indent(body.strip("\n"), "    ")])
        self._written.add(self._publish(title, typed, taken, [summary], text, returns, quiet=True))

    def _check(self, taken: Parameters) -> str:
        if taken.names and taken not in self._checks:
            title = self.linker.claim("_check")
            head = statements([f"def {title}({', '.join(f'{word}: Any' for word in taken.names)}) -> None:"], 0)
            self._private.append(f"{head}\n{statements(taken.checks(ArrayPrinter(self.linker)))}")
            self._checks[taken] = f"{title}({', '.join(taken.names)})"
        return self._checks.get(taken, "")

    def _publish(
        self,
        title: str,
        arguments: Sequence[str],
        taken: Parameters,
        described: Sequence[str],
        body: str,
        returns: str,
        quiet: bool = False,
    ) -> str:
        def head(word: str, keywords: Sequence[str]) -> str:
            signature = [*arguments, *["*"] * bool(keywords), *(f"{keyword}: ArrayLike" for keyword in keywords)]
            return statements([f"def {word}({', '.join(signature)}) -> {returns}:"], 0)

        stated = taken.stated()
        about = docstring([*described, f"Assumes: {', '.join(stated)}." * bool(stated)])
        decorator = '@np.errstate(all="ignore")\n' * quiet
        self._public.append(title)
        if taken.names == taken.keywords:
            self._functions.append(f"{decorator}{head(title, taken.names)}\n{about}\n{body}")
            return self._functions[-1]
        # A keyword would hide a name that the body needs, so the body gets a function of its own.
        inner = self.linker.claim(f"_{title}_renamed")
        passed = [argument.split(":")[0] for argument in arguments]
        passed += [f"{word}={keyword}" for word, keyword in zip(taken.names, taken.keywords, strict=True)]
        call = statements([f"return {inner}({', '.join(passed)})"])
        self._functions.append(f"{head(title, taken.keywords)}\n{about}\n{call}")
        self._private.append(f"{decorator}{head(inner, taken.names)}\n{body}")
        return self._private[-1]

    def source(self) -> str:
        parts = [self.linker.adopt(part) if part in self._written else part for part in self._functions + self._private]
        last = [self.linker.adopt(part) for part in self._last]
        tables = [array_literal(word, values) for values, word in self.linker.tables.items()]
        helpers = self.linker.helpers()
        return render(
            "module.py.j2",
            description=self.description,
            imports=self.linker.import_lines("\n".join([*parts, *last, *(table[:60] for table in tables)])),
            public=json.dumps(sorted([*self._public, "PARAMETERS"])),
            parameters=repr(tuple(self.parameters.keywords)).replace("'", '"'),
            ambiguous=any(word in ("l", "I", "O") for taken in self._sets.values() for word in taken.keywords),
            tables=tables,
            parts=parts,
            helpers=helpers,
            last=last,
        )


def _nested(values: Any) -> Any:
    return tuple(map(_nested, values)) if isinstance(values, list) else values


def shown(left: str, formula: Any, node: Node) -> str:
    """A line of a docstring that states the formula, or nothing if it is too long to read."""
    if node.size > _LONGEST_SHOWN or any(part.op == "table" and len(part.value[1]) > 8 for part in node.walk()):
        return ""
    return "" if formula.has(Call, LeastIndex) else f" {left} = {to_text(formula)}"
