"""Writes a standalone module from formulas and hand-written functions of one set of parameters."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from derive.codegen.arguments import Argument, Length, Observation
from derive.codegen.functions import Branch, Function, Handwritten, Module, without_idle_keywords
from derive.codegen.linker import Linker
from derive.codegen.lowering import Lowering
from derive.codegen.markers import Call, LeastIndex
from derive.codegen.nodes import Node, name, table
from derive.codegen.printer import ArrayPrinter
from derive.codegen.signature import Parameters
from derive.codegen.targets import target_named
from derive.model.problem import ProblemRecord
from derive.parsing import to_text

_LONGEST_SHOWN = 120
"""A docstring leaves out a formula of more nodes than this."""


class ModuleSource(str):
    """A module's text for the default target. It can be printed again, in part or for another target."""

    module: Module

    def printed(self, target: str, only: Collection[str] = ()) -> str:
        return target_named(target)(self.module, only).source()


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
        self.linker = Linker()
        self.samples: Any = None
        """The length of every sequence, where it is known."""
        self._assumed = (tuple(assumptions), frozenset(integers), frozenset(reserved))
        self._sets: dict[tuple[Any, ...], Parameters] = {}
        self.parameters = self.parameter_set(parameters)
        self.module = Module([title, *description], self.parameters, self.linker)
        self._complex = False

    @property
    def names(self) -> list[str]:
        """The parameters' names inside function bodies."""
        return self.parameters.names

    def passed(self, form: str = "{}") -> list[str]:
        """The keyword arguments with which one function of the module hands all the parameters to another."""
        printer = ArrayPrinter(self.linker)
        return [f"{word}={form.format(printer(node))}" for word, node in self.parameters.packed.items()]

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
            self.module.added.append(rest)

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
        validity = [argument.validity(lower) for argument in arguments]
        self.module.functions.append(
            Function(title, described, arguments, validity, taken, branches, lengths, dtype, tail)
        )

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
        taken = self.parameter_set(parameters)
        unused = frozenset(taken.names).difference(re.findall(r"\w+", body))
        self.module.functions.append(
            Handwritten(title, [summary], arguments, taken, body, returns, unused, self._complex)
        )

    def source(self) -> ModuleSource:
        module = replace(self.module, functions=without_idle_keywords(self.module.functions))
        source = ModuleSource(target_named("numpy")(module).source())
        source.module = module
        return source


def _nested(values: Any) -> Any:
    return tuple(map(_nested, values)) if isinstance(values, list) else values


def shown(left: str, formula: Any, node: Node) -> str:
    """A line of a docstring that states the formula, or nothing if it is too long to read."""
    if node.size > _LONGEST_SHOWN or any(part.op == "table" and len(part.value[1]) > 8 for part in node.walk()):
        return ""
    return "" if formula.has(Call, LeastIndex) else f" {left} = {to_text(formula)}"
