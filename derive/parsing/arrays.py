"""Trees into finite numbers, vectors and matrices."""

import sympy as sp

from derive import limits
from derive.algebra.arithmetic import check_magnitude
from derive.errors import InputError
from derive.model.complex_parts import is_complex
from derive.parsing.expressions import Reader
from derive.parsing.functions import function_name
from derive.parsing.numbers import from_text
from derive.parsing.syntax import Node, fault, parts


class ArrayReader(Reader):
    def moderate(self, node: Node) -> sp.Expr:
        """A formula, an infinity, or a number that floating point can hold."""
        value = self.scalar(node)
        with self.at(node):
            if is_complex(value) and not self.scope.imaginary:
                names = sorted(str(symbol) for symbol in value.free_symbols if is_complex(symbol))
                cause = f", but {names[0]} has a complex value" if names else ""
                raise InputError(f"this must be real{cause}. Only the mean of CN may be complex.")
            check_magnitude(value)
            if value.has(sp.oo, -sp.oo) and not value.is_Number:
                raise InputError("oo stands alone, not in a formula")
        return value

    def finite(self, node: Node) -> sp.Expr:
        value = self.moderate(node)
        if value.has(sp.oo, -sp.oo):
            raise fault("this must be finite", node)
        return value

    @staticmethod
    def is_vector(node: Node) -> bool:
        return node.data in ("list", "row", "tuple")

    def vector(self, node: Node) -> tuple[sp.Expr, ...]:
        if node.data in ("list", "tuple"):
            return tuple(map(self.finite, parts(node)))
        with self.at(node):
            if node.data != "row":
                raise InputError("a list in square brackets is needed here, such as [1/2, 1/2]")
            texts = node.children[0].value[1:-1].split(",")
            limits.check(len(texts), limits.SEQUENCE_ENTRIES, "entries in a list")
            return tuple(map(_row_entry, texts))

    def matrix(self, node: Node) -> tuple[tuple[sp.Expr, ...], ...]:
        """A list of rows, diag(..), or a multiple of either."""
        with self.at(node):
            if node.data == "product" and (factors := self.factors(node))[-1][0] > 0:
                scale = self.product_of(factors[:-1])
                return tuple(tuple(scale * entry for entry in row) for row in self.matrix(factors[-1][1]))
            given = parts(node)
            limits.check(len(given), limits.DIMENSION, "rows")
            if node.data == "call" and function_name(node.children[0].value) == "diag":
                entries = self.vector(given[0]) if self.is_vector(given[0]) else tuple(map(self.finite, given))
                limits.check(len(entries), limits.DIMENSION, "rows")
                places = range(len(entries))
                return tuple(tuple(entries[i] if i == j else sp.S.Zero for j in places) for i in places)
            if node.data not in ("list", "tuple") or not all(map(self.is_vector, given)):
                raise InputError("a covariance matrix is needed here, such as [[1, 0], [0, 4]] or diag(1, 4)")
            return tuple(map(self.vector, given))


def _row_entry(text: str) -> sp.Expr:
    number = from_text(text.strip())
    check_magnitude(number)
    return number
