"""Implied products that read two ways."""

from collections.abc import Callable
from itertools import pairwise

from derive.parsing.messages import brief
from derive.parsing.syntax import Node, edge, fault
from derive.parsing.tokens import Token

Source = Callable[..., str]
"""Gives the text of a node, or of the stretch from one node to another."""


def check_product(node: Node, source: Source) -> None:
    """Refuse a product in which it is unclear how far a division, an exponent or a root reaches."""
    children = node.children
    for place, (left, right) in enumerate(pairwise(children)):
        if isinstance(left, Token):
            continue
        while left.data == "signed":
            left = left.children[1]
        if isinstance(right, Token):
            if right.type == "OVER" and left.data == "prefixed" and left.children[0].value != "sqrt":
                _refuse(source, left, left.children[1], children[place + 2], joiner="/")
        elif place and edge(children[place - 1], -1).type == "OVER":
            _refuse(source, children[place - 2], children[place], right)
        elif left.data in ("prefixed", "power") and _may_reach(left, right):
            _refuse(source, left, left.children[-1], right)
        elif edge(right, 0).type == "LBAR" and place and edge(children[place - 1], -1).type == "RBAR":
            if source(right)[1:].lstrip()[0] in "+-−":
                raise fault("these bars pair up in two ways. Write abs(..) instead.", children[place - 1], right)
        elif edge(left, -1).type == edge(right, 0).type == "NUMBER":
            raise fault(
                "two numbers stand side by side. Write one number without spaces, or put * between.", left, right
            )


def _is_name(node: Node, name: str) -> bool:
    return bool(node.data == "name" and node.children[0].value == name)


def _may_reach(power: Node, following: Node) -> bool:
    """True for ln 2x, e^-2x, e^2x and 2^3k; false for x^2 y and p^x(1 - p), which have one usual reading."""
    base, exponent = power.children[0], power.children[-1]
    if edge(exponent, -1).type in ("RPAR", "RBRACE", "RSQB"):
        return False
    if power.data == "prefixed":
        return True
    touching = edge(exponent, -1).end_pos == edge(following, 0).start_pos and following.data == "name"
    constant_base = base.data == "number" or _is_name(base, "e")
    if exponent.data == "signed":
        return constant_base or touching
    if _is_name(base, "e"):
        return bool(following.data == "name")
    return touching and constant_base


def _refuse(source: Source, first: Node, inner: Node, last: Node, joiner: str = "*") -> None:
    whole, tail = source(first, inner), brief(source(last))
    reach = source(inner)
    head = brief(whole.removesuffix(reach).rstrip())
    raise fault(
        f"this reads two ways: {head}({brief(reach)}{joiner}{tail}) or ({brief(whole)}){joiner}{tail}. "
        "Add parentheses to say which.",
        first,
        last,
    )
