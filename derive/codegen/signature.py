"""A module's parameters: their names in Python, and the checks of what is assumed of them."""

import builtins
import json
import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import sympy as sp

from derive.codegen import sums
from derive.codegen.lowering import Lowering
from derive.codegen.names import fresh
from derive.codegen.nodes import Node, name, number, text
from derive.codegen.printer import ArrayPrinter, literal
from derive.errors import Unsupported
from derive.evaluation.calling import python_name
from derive.model.complex_parts import in_real_terms, is_complex
from derive.model.symbols import parameter, sequence
from derive.parsing import to_text

RESERVED = frozenset(dir(builtins)) | {"np", "math", "operator", "special", "cython_special", "out"}
"""Names that function bodies use."""

_LARGE = 1e300


class Parameters:
    """Some parameters, with the assumptions that hold no other symbol."""

    def __init__(
        self, symbols: Sequence[Any], assumptions: Iterable[Any], integers: Iterable[Any], avoid: Iterable[str]
    ):
        self.stated_symbols = tuple(symbols)
        self.keywords = _keywords(symbols)
        clashes = RESERVED | set(avoid)
        self.names: list[str] = []
        """The names inside function bodies: the keywords, unless one would hide something that a body uses."""
        self.pairs = {symbol: _real_pair(symbol, self.keywords) for symbol in symbols if is_complex(symbol)}
        """Inside function bodies, a complex parameter is two real ones."""
        self.symbols = symbols = tuple(part for symbol in symbols for part in self.pairs.get(symbol, [symbol]))
        for word in (python_name(symbol.name) for symbol in symbols):
            self.names.append(fresh(word, {*clashes, *self.keywords, *self.names}) if word in clashes else word)
        self.sequences = [symbol for symbol in symbols if isinstance(symbol, sp.IndexedBase)]
        self.integers = [symbol for symbol in symbols if symbol in set(integers)]
        self.assumptions = [holds for holds in dict.fromkeys(assumptions) if self._covers(holds)]
        bindings = {symbol: name(word) for symbol, word in zip(symbols, self.names, strict=True)}
        # Only to tell what varies is a complex symbol itself looked up.
        bindings |= {symbol: bindings[pair[0]] for symbol, pair in self.pairs.items()}
        self.lower = Lowering(bindings, self._positives(), self.integers).but(pairs=self.pairs)

    def unpacked(self, optional: Collection[str]) -> dict[str, str]:
        """The source of each of the names, in terms of the keywords. The `optional` ones may be None."""
        forms = (
            f"None if {word} is None else " * (word in optional and symbol in self.pairs) + form.format(word)
            for symbol, word in zip(self.stated_symbols, self.keywords, strict=True)
            for form in (("np.real({})", "np.imag({})") if symbol in self.pairs else ("{}",))
        )
        return dict(zip(self.names, forms, strict=True))

    @property
    def packed(self) -> dict[str, Node]:
        """The value of each keyword, in terms of the names."""
        values = (
            self.lower(pair[0]) + text("1j") * self.lower(pair[1]) if (pair := self.pairs.get(one)) else self.lower(one)
            for one in self.stated_symbols
        )
        return dict(zip(self.keywords, values, strict=True))

    def _positives(self) -> list[sp.Expr]:
        """The formulas that the assumptions plainly keep above 0."""
        strict = [holds.gts - holds.lts for holds in self.assumptions if isinstance(holds, sp.Gt | sp.Lt)]
        positive = [symbol for symbol, (lo, _) in self.bounds.items() if lo >= 0]
        below_one = [1 - symbol for symbol, (_, hi) in self.bounds.items() if hi <= 1]
        counts = [holds.gts for holds in self.assumptions if isinstance(holds, sp.Ge | sp.Le) and holds.lts.is_positive]
        return [*strict, *positive, *below_one, *counts]

    def _covers(self, holds: Any) -> bool:
        entries = holds.atoms(sp.Indexed)
        inside = {part for entry in entries for part in entry.free_symbols}
        found = (holds.free_symbols - inside) | {entry.base for entry in entries}
        return bool(found) and found <= set(self.stated_symbols)

    @property
    def axes(self) -> list[int]:
        return [getattr(symbol, "axes", int(symbol in self.sequences)) for symbol in self.symbols]

    @staticmethod
    def _bounded(holds: Any) -> Any:
        """The symbol, if the assumption is a strict numeric bound on one."""
        if isinstance(holds, sp.Gt | sp.Lt):
            for symbol, bound in (holds.args, holds.args[::-1]):
                if symbol.is_Symbol and bound.is_number:
                    return symbol
        return None

    @cached_property
    def bounds(self) -> dict[Any, tuple[float, float]]:
        bounds = dict.fromkeys(self.symbols, (-math.inf, math.inf))
        for holds in self.assumptions:
            if (symbol := self._bounded(holds)) is not None:
                lo, hi = bounds[symbol]
                bounds[symbol] = (
                    (max(lo, float(holds.lts)), hi) if holds.gts == symbol else (lo, min(hi, float(holds.gts)))
                )
        return bounds

    @cached_property
    def relations(self) -> list[tuple[Node, str]]:
        """The other assumptions. One that allows equality allows it within rounding."""
        found = []
        for holds in self.assumptions:
            if self._bounded(holds) is None:
                index = next((part.indices[0] for part in holds.atoms(sp.Indexed) if part.indices[0].is_Symbol), None)
                each = index is not None and not holds.has(sp.Sum)
                node = sums.across(in_real_terms(holds, self.pairs), index, self.lower) if each else self.lower(holds)
                if node.op in ("<=", ">=") and any(arg.args for arg in node.args):
                    node = Node("or", node, Node("tied", *node.args, number(0)))
                found.append((Node("every", node, text("1")) if each else node, to_text(holds)))
        wholes = [(Node("is_whole", self.lower(symbol)), f"{symbol} is a whole number") for symbol in self.integers]
        return found + wholes

    @cached_property
    def stated(self) -> list[str]:
        """The assumptions in words."""
        return [*map(to_text, self.assumptions), *(f"{symbol} is a whole number" for symbol in self.integers)]

    @cached_property
    def ranges(self) -> list[tuple[float, float, str]]:
        """The bounds that each parameter lies strictly between, and the assumptions that say so."""
        found = []
        for symbol, (lo, hi) in self.bounds.items():
            stated = [to_text(holds) for holds in self.assumptions if self._bounded(holds) == symbol]
            found.append((lo, hi, " and ".join(stated + [f"{symbol.name} is finite"] * math.isinf(hi - lo))))
        return found

    def checks(self, printer: ArrayPrinter, optional: Collection[str]) -> list[str]:
        """Statements that raise ValueError unless the arrays of these names meet the assumptions, or are None."""
        lines, helper = [], partial(printer.linker.helper, "guards")
        for word, (lo, hi, stated) in zip(self.names, self.ranges, strict=True):
            ends = ", ".join(literal(end, "math")[0] for end in (lo, hi))
            lines.append(f"{helper('require_between')}({word}, {ends}, {quoted(stated)})")
        for node, stated in self.relations:
            given = " and ".join(f"{word} is not None" for word in sorted(node.names) if word in optional)
            call = f"{helper('require')}({printer(node)}, {quoted(stated)})"
            lines += [f"if {given}:", f"    {call}"] if given else [call]
        return lines

    @cached_property
    def scalar_conditions(self) -> list[Node]:
        """Conditions under which Python floats of these names surely meet the assumptions."""
        conditions = []
        for symbol, word in zip(self.symbols, self.names, strict=True):
            lo, hi = number(max(self.bounds[symbol][0], -_LARGE)), number(min(self.bounds[symbol][1], _LARGE))
            if symbol not in self.sequences:
                conditions.append(Node("between", lo, name(word), hi))
            else:
                conditions.append(Node("between", lo, Node("total", name(word)), hi))
        return conditions + [node for node, _ in self.relations]


def _keywords(symbols: Sequence[Any]) -> list[str]:
    words = [python_name(symbol.name) for symbol in symbols]
    for word in words:
        if not word.isidentifier() or word.startswith("_") or words.count(word) > 1:
            raise Unsupported(f"the parameter {word!r} needs another name to be written in Python")
    return words


def _real_pair(symbol: Any, taken: Sequence[str]) -> tuple[Any, ...]:
    kind = sequence if isinstance(symbol, sp.IndexedBase) else parameter
    return tuple(kind(fresh(f"{symbol.name}_{part}", taken)) for part in ("real", "imag"))


def quoted(words: str) -> str:
    """A string literal that fits on a line."""
    return json.dumps(words if len(words) <= 90 else words[:87] + "...", ensure_ascii=False)
