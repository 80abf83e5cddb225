"""A row of a display as its statements, their members, and whether two members agree."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.documents.reading import key, with_bars_paired
from derive.documents.breaking import statements
from derive.documents.formula import Nodes, parse, source


def statements_in(tex: str) -> Iterator[Nodes]:
    """Those of a row. Of a rule in words, its condition."""
    tex = with_bars_paired(source(_unboxed(parse(tex))))
    tex = re.sub(r"\\underset\{.*?\\gtrless\}\}", r"\\ge", re.sub(r"\\underset\{.*?\\lessgtr\}\}", r"\\le", tex))
    tex = re.sub(r"\\text\{ ?(with|and|so|where) \}(?![^=]*\\[lg]e)", "", tex).strip()
    tex = re.sub(r", \\quad (?=x_\d =)", r" \\qquad ", tex)  # The lines of a grid.
    if tex.startswith(r"\text"):
        tex = rule[1] if len(rule := re.split(r" (?:when|if) \}", tex)) == 2 and "probability" not in tex else ""
    return (parse(statement.rstrip(".,")) for statement in statements(tex))


def is_name(nodes: Nodes) -> bool:
    """A symbol, which may have its argument after it."""
    called = len(nodes) == 2 and nodes[1].fence and not nodes[0].tex.endswith(" ")
    called = called and nodes[0].head not in ("Q", r"\Phi") and not re.search(r"\\mid|\\[lg]e|[<>]", nodes[1].tex)
    return bool(
        (len(nodes) == 1 or called)
        and re.match(r"(?!\\frac|\\lvert|e\^|\\chi|[tF]_[^(]*,|z_0\.)\*?\\?[A-Za-z]", key(source(nodes)))
    )


def members_of(nodes: Nodes, signs: Any) -> list[Nodes]:
    cuts = [at for at, node in enumerate(nodes) if node.head in signs]
    return [nodes[a + 1 : b] for a, b in pairwise([-1, *cuts, len(nodes)])]


def agree(a: Any, slack: Any, b: Any, other: Any, floor: float = 1e-13) -> bool:
    if np.shape(a) != np.shape(b) or np.array_equal(a, b):
        return np.array_equal(a, b)
    room = 1e-6 * max(np.max(np.abs(a)), np.max(np.abs(b))) + floor + 1.05 * (slack + other)
    return bool(np.all(np.abs(a - b) <= room) and np.all(room < math.inf))


def is_symbolic(formula: Nodes) -> bool:
    return bool(re.search("[A-Za-z]", re.sub(r"\\(frac|sqrt|left|right|cdot|times)", "", source(formula))))


def _unboxed(nodes: Nodes) -> Nodes:
    spaced = (f" {source(node.parts[0])} " if node.head == r"\boxed" else node.tex for node in nodes)
    return parse("".join(spaced))
