"""Tokens into a tree, by recursive descent."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from derive import limits
from derive.errors import InputError
from derive.parsing.messages import Misread
from derive.parsing.tokens import CLOSERS, Token, misread, tokenise

Node = Any
"""A tree or a token."""

TOO_DEEP = f"this is nested too deeply: the limit is {limits.NESTING} levels"
_STARTS_FACTOR = {*CLOSERS, "NUMBER", "NAME", "ROW", "INDEXED", "CALL", "STACKED", "LBAR", "PREFIX"}


class Tree(NamedTuple):
    """A construct of the language, such as "sum" or "call", with its operands and the tokens between them."""

    data: str
    children: list[Node]

    def subtrees(self) -> Iterator["Tree"]:
        pending = [self]
        while pending:
            yield (tree := pending.pop())
            pending += parts(tree)


class _Parser:
    """One method for each rule of the grammar, from the loosest binding to the tightest."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [Token("END", "", len(text), len(text)), *reversed(tokenise(text))]

    def sees(self, *types: str) -> bool:
        return self.tokens[-1].type in types

    def take(self, expected: str | None = None) -> Token:
        if expected and not self.sees(expected):
            raise self.unexpected("a closing |" if expected == "RBAR" else "a bracket", "Check the brackets.")
        return self.tokens.pop()

    def unexpected(self, missing: str, hint: str) -> Misread:
        token = self.tokens[-1]
        if self.sees("END"):
            return misread(f"{missing} is missing at the end", token)
        return misread(f"{self.text[token.start_pos : token.end_pos]!r} was not expected here. {hint}", token)

    def separated(self, rule: Callable[[], Node], separator: str = "COMMA") -> list[Node]:
        children = [rule()]
        while self.sees(separator):
            children += [self.take(), rule()]
        return children

    def chain(self, name: str, rule: Callable[[], Node], separator: str) -> Node:
        children = self.separated(rule, separator)
        return Tree(name, children) if len(children) > 1 else children[0]

    def either(self) -> Node:
        return self.chain("either", lambda: self.chain("each", self.comparison, "AND"), "OR")

    def comparison(self) -> Node:
        if self.sees("NOT"):
            return Tree("negation", [self.take(), self.comparison()])
        return self.chain("comparison", self.sum, "RELATION")

    def sum(self) -> Node:
        return self.chain("sum", self.product, "SIGN")

    def product(self) -> Node:
        children = [self.signed()]
        while self.sees("TIMES", "OVER", *_STARTS_FACTOR):
            children += [self.take(), self.signed()] if self.sees("TIMES", "OVER") else [self.power()]
        return Tree("product", children) if len(children) > 1 else children[0]

    def signed(self) -> Node:
        return Tree("signed", [self.take(), self.signed()]) if self.sees("SIGN") else self.power()

    def power(self) -> Node:
        if self.sees("PREFIX"):
            return Tree("prefixed", [self.take(), self.power()])
        base = self.atom()
        while self.sees("BANG", "SUPERSCRIPT"):
            base = Tree("factorial" if self.sees("BANG") else "raised", [base, self.take()])
        return Tree("power", [base, self.take(), self.signed()]) if self.sees("CARET") else base

    def atom(self) -> Node:
        match kind := self.tokens[-1].type:
            case "NUMBER" | "NAME" | "ROW":
                return Tree(kind.lower(), [self.take()])
            case "INDEXED":
                return Tree("entry", [self.take(), *self.bracketed(self.either)])
            case "CALL":
                return Tree("call", [self.take(), *self.bracketed(self.argument)])
            case "STACKED":
                return Tree("stacked", [self.take(), self.braced(), self.braced()])
            case "LPAR":
                children = self.bracketed(self.either)
                return Tree("group" if len(children) == 3 else "tuple", children)
            case "LSQB":
                return Tree("list", self.bracketed(self.either))
            case "LBRACE":
                return self.table_or_group()
            case "LBAR":
                return Tree("size", [self.take(), self.sum(), self.take("RBAR")])
        raise self.unexpected("a number or a name", "A number or a name is missing before it.")

    def bracketed(self, rule: Callable[[], Node]) -> list[Node]:
        opener = self.take()
        return [opener, *self.separated(rule), self.take(CLOSERS[opener.type])]

    def argument(self) -> Node:
        return Tree("keyword", [self.take(), self.take(), self.either()]) if self.sees("KEYWORD") else self.either()

    def braced(self) -> Node:
        return Tree("group", [self.take("LBRACE"), self.either(), self.take("RBRACE")])

    def table_or_group(self) -> Node:
        children = [self.take(), self.either()]
        if not self.sees("COLON"):
            return Tree("group", [*children, self.take("RBRACE")])
        children[1] = self.pair(children[1])
        while self.sees("COMMA"):
            children += [self.take(), self.pair(self.sum())]
        return Tree("table", [*children, self.take("RBRACE")])

    def pair(self, value: Node) -> Node:
        return Tree("pair", [value, self.take("COLON"), self.sum()])


def parse_tree(text: str) -> Node:
    if not text.strip():
        raise InputError("this is empty")
    parser = _Parser(text)
    try:
        tree = parser.chain("several", parser.either, "COMMA")
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    parser.take("END")
    return tree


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
