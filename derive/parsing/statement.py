"""A problem's story: plain text, with mathematics between dollar signs."""

import re
from typing import Any

import sympy as sp

from derive.errors import InputError
from derive.model.symbols import X
from derive.parsing.entries import plain_text
from derive.parsing.expressions import Reader, Scope
from derive.parsing.guard import guarded
from derive.parsing.names import is_letter, with_backslashes
from derive.parsing.syntax import Node, parse_tree, parts

# As in Pandoc, so that "$5 and $10" stays text.
_MATHEMATICS = re.compile(r"(?<!\\)\$(?=\S)([^$]+)(?<=\S)\$(?!\d)")


class _StoryReader(Reader):
    """Keeps P(H_1), N(0, 1) and 0.05 as they were written, since they are only to be shown."""

    def _number(self, node: Node) -> sp.Expr:
        number, written = super()._number(node), node.children[0].value
        return sp.Float(number) if re.search(r"[.%]|e-", written.lower()) else number

    def unknown_call(self, node: Node) -> sp.Expr:
        return sp.Function(node.children[0].value)(*map(self.scalar, parts(node)))

    def _product(self, node: Node) -> sp.Expr:
        factors, values = self.factors(node), []
        while factors:
            power, factor = factors.pop(0)
            written = self.text[: factor.children[0].end_pos + 1] if factor.data == "name" else ""
            if written.endswith("(") and is_letter(name := factor.children[0].value) and factors[0][1].data == "group":
                values.append(sp.Function(name)(self.scalar(factors.pop(0)[1])) ** power)
            else:
                values.append(self.product_of([(power, factor)]))
        return sp.Mul(*values)


def read_statement(item: Any, names: set[str]) -> tuple[str | sp.Basic, ...]:
    """Runs of text and mathematics. What stands between dollar signs but is not mathematics stays as typed."""
    if isinstance(item, str):
        item = _MATHEMATICS.sub(lambda found: with_backslashes(found[0]), item)
    runs: list[Any] = []
    for place, piece in enumerate(_MATHEMATICS.split(plain_text(item, "statement"))):
        for run in _mathematics(piece, names) if place % 2 else [piece]:
            if isinstance(run, str) and runs and isinstance(runs[-1], str):
                runs[-1] += run
            elif run != "":
                runs.append(run)
    return tuple(runs)


def _mathematics(text: str, names: set[str]) -> list[str | sp.Basic]:
    runs: list[str | sp.Basic] = []
    try:
        for side in re.split(r"~|∼|\\sim\b", text):
            reader, tree = _StoryReader(side, Scope(X, result=True, names=names)), parse_tree(side)
            with guarded():
                links = reader.relations(tree, evaluate=False) if tree.data == "comparison" else [reader.scalar(tree)]
            runs += [" ~ ", links[0] if len(links) == 1 else sp.And(*links)]
    except InputError:
        return [f"${text}$"]
    return runs[1:]
