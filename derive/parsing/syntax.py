"""Tokens into a tree."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from derive.errors import InputError
from derive.parsing.messages import Misread
from derive.parsing.tokens import misread, tokenise

Node = Any
"""A lark tree, whose children are trees and tokens."""


class _Lexer(Lexer):
    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, text: str) -> Iterator[Token]:  # type: ignore[override]
        return iter(tokenise(text))


@cache
def _parser() -> Lark:
    return Lark(Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8"), parser="lalr", lexer=_Lexer)


def parse_tree(text: str) -> Node:
    if not text.strip():
        raise InputError("this is empty")
    try:
        return _parser().parse(text)
    except UnexpectedToken as error:
        token = error.token
        if token.type == "$END":
            missing = "a closing |" if "RBAR" in error.expected else "a number or a name"
            raise Misread(f"{missing} is missing at the end", len(text), len(text)) from None
        hint = "A number or a name is missing before it." if "NUMBER" in error.expected else "Check the brackets."
        raise misread(f"{text[token.start_pos : token.end_pos]!r} was not expected here. {hint}", token) from None


def parts(node: Node) -> list[Node]:
    """The subtrees, without the signs and brackets between them."""
    return [child for child in node.children if isinstance(child, Tree)]


def edge(node: Node, side: int) -> Token:
    """The first token (side 0) or the last (side -1)."""
    while isinstance(node, Tree):
        node = node.children[side]
    return node


def fault(message: str, first: Node, last: Node | None = None) -> Misread:
    """An error that points at the text from one node to another."""
    return misread(message, edge(first, 0), edge(first if last is None else last, -1))
