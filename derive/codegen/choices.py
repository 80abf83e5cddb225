"""Conditions and piecewise formulas as nodes."""

from functools import reduce
from typing import Any

import sympy as sp

from derive.codegen.nodes import FALSE, NAN, ONE, TRUE, ZERO, Node, joined, select, table, text
from derive.codegen.operations import MIRRORED
from derive.codegen.scope import Scope

_LONG = 6


def condition(expr: Any, lower: Scope) -> Node:
    if expr in (sp.true, sp.false):
        return TRUE if expr else FALSE
    if isinstance(expr, sp.And | sp.Or):
        return joined("and" if isinstance(expr, sp.And) else "or", [lower(part) for part in expr.args])
    if isinstance(expr, sp.Not):
        return Node("not", lower(expr.args[0]))
    if not expr.is_Relational:
        return lower(expr.to_nnf(simplify=False))
    if expr.rel_op in ("==", "!="):
        left, right = lower(expr.lhs), lower(expr.rhs)
        if ZERO in (left, right):
            return Node(expr.rel_op, left, right)
        equal = Node("tied", left, right, ZERO)
        return equal if expr.rel_op == "==" else Node("not", equal)
    left, right = lower(expr.lhs), lower(expr.rhs)
    if left.op == "number" or (lower.varies(right) and not lower.varies(left)):
        return Node(MIRRORED[expr.rel_op], right, left)
    return Node(expr.rel_op, left, right)


def of_case(holds: Any, lower: Scope) -> Node:
    """A condition on the parameters. Values within rounding of its edge are on the edge, as they are for equality."""
    exact = all(side.is_Symbol or side.is_Rational for side in holds.args) or 0 in holds.args
    if exact or not isinstance(holds, sp.Gt | sp.Lt | sp.Ge | sp.Le):
        return lower(holds)
    if holds.rel_op in ("<", ">"):
        return joined("and", [lower(holds), lower(sp.Ne(*holds.args, evaluate=False))])
    return joined("or", [lower(holds), lower(sp.Eq(*holds.args, evaluate=False))])


def piecewise(expr: sp.Piecewise, lower: Scope) -> Node:
    rows = [(lower(holds), lower(value)) for value, holds in expr.args]
    otherwise = rows.pop()[1] if rows[-1][0] == TRUE else NAN
    return (len(rows) > _LONG and _tabulated(rows, otherwise)) or select(*rows, otherwise=otherwise)


def extreme(expr: sp.Max | sp.Min, lower: Scope) -> Node:
    op = "maximum" if isinstance(expr, sp.Max) else "minimum"
    return reduce(lambda found, node: Node(op, node, found), sorted(map(lower, expr.args), key=lower.varies))


def indicator(expr: sp.Heaviside | sp.KroneckerDelta, lower: Scope) -> Node:
    first, second = map(lower, expr.args[:2])
    if isinstance(expr, sp.KroneckerDelta):
        return select((Node("==", first, second), ONE), otherwise=ZERO)
    return select((Node(">", first, ZERO), ONE), (Node("<", first, ZERO), ZERO), otherwise=second)


def _tabulated(rows: list[tuple[Node, Node]], otherwise: Node) -> Node | None:
    """Many numbers chosen by one quantity, as a search in a table."""
    tests = [(test, value) for holds, value in rows for test in (holds.args if holds.op == "or" else [holds])]
    first, kinds = tests[0][0], {test.op for test, _ in tests}
    for test, value in tests:
        if len(test.args) < 2 or test.args[0] != first.args[0] or {test.args[1].op, value.op} != {"number"}:
            return None
    if kinds <= {"tied", "=="}:
        entries = {test.args[1].value: value.value for test, value in reversed(tests)}
        keys, found = zip(*sorted(entries.items()), strict=True)
        return Node("look_up", first.args[0], table(keys, "points"), table(found, "entries"), otherwise)
    edges = [test.args[1].value for test, _ in tests]
    if kinds not in ({"<"}, {"<="}) or edges != sorted(edges) or otherwise.op != "number":
        return None
    values = (*(value.value for _, value in tests), otherwise.value)
    side = text('"left"' if first.op == "<=" else '"right"')
    return Node("step", first.args[0], table(tuple(edges), "edges"), table(values, "steps"), side)
