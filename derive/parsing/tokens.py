"""Text into tokens. Plain, Unicode and LaTeX spellings of one thing give the same token."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from derive import limits
from derive.model.families import FAMILIES
from derive.parsing.functions import function_name
from derive.parsing.messages import Misread
from derive.parsing.names import FRACTIONS, NAME, SUPERSCRIPTS, canonical_name, is_letter, plain_letters

DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ENTRY = rf"\s*+-?(?>{DECIMAL})(?:/\d++)?\s*+"

_SIGNS = {
    ("SIGN", "+"): "+",
    ("SIGN", "-"): "-",
    ("TIMES", "*"): r"* · × ⋅ ∗ ∙ \cdot \times",
    ("OVER", "/"): r"/ ÷ \div",
    ("CARET", "^"): "^ ** ˆ",
    ("BANG", "!"): "!",
    ("RELATION", "<"): r"< \lt",
    ("RELATION", ">"): r"> \gt",
    ("RELATION", "<="): r"<= =< ≤ ⩽ ≦ \le \leq \leqslant",
    ("RELATION", ">="): r">= => ≥ ⩾ ≧ \ge \geq \geqslant",
    ("RELATION", "=="): "= ==",
    ("RELATION", "!="): r"!= <> ≠ \ne \neq",
    ("AND", "and"): r"and AND & && ∧ \land \wedge",
    ("OR", "or"): r"or OR ∨ \lor \vee",
    ("NOT", "not"): r"not ¬ \neg",
    ("COMMA", ","): ",",
    ("COLON", ":"): ":",
    ("LPAR", "("): "(",
    ("RPAR", ")"): ")",
    ("LSQB", "["): "[",
    ("RSQB", "]"): "]",
    ("LBRACE", "{"): r"{ \{",
    ("RBRACE", "}"): r"} \}",
    ("BAR", "|"): r"| ∣ \vert \lvert \rvert",
    ("PREFIX", "sqrt"): "√",
    ("STACKED", "frac"): r"\frac \dfrac \tfrac",
    ("STACKED", "binomial"): r"\binom",
    ("NAME", "oo"): r"∞ \infty inf Inf infinity Infinity",
}
_MEANINGS = {spelling: meaning for meaning, spellings in _SIGNS.items() for spelling in spellings.split()}
_SPELT = "|".join(
    re.escape(spelling) + "(?![A-Za-z_])" * bool(re.search("[A-Za-z]$", spelling))
    for spelling in sorted(_MEANINGS, key=len, reverse=True)
)
_SPACED_FAMILIES = "|".join(
    [
        r"(?:χ|\\chi)(?:²|\^2|\^\{2\})",
        *(re.sub(r"(?<=.)(?=[A-Z])", "(?:'s)?[-_ ]?", name) for name in FAMILIES if name[1:]),
    ]
)
_PATTERN = re.compile(
    r"(?P<space>(?:\s|\$|\\[,;:! ]|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle)(?![A-Za-z]))++)"
    rf"|(?P<ROW>\[{_ENTRY}(?:,{_ENTRY}){{2,}}+\])"
    rf"|(?P<NUMBER>\d*[{FRACTIONS}]|\\[dt]?frac\s*\d\s*\d|{DECIMAL}(?:\s*\\?%)?)"
    rf"|(?P<SUPERSCRIPT>[{SUPERSCRIPTS}]+)"
    rf"|(?P<sign>{_SPELT})"
    r"|(?P<inverse>(?:Q|Φ|\\?Phi)(?:⁻¹|\^\{-1\}|\^\(-1\)|\^-1)(?=\s*(?:\(|\\left)))"
    rf"|(?P<family>(?i:{_SPACED_FAMILIES})(?=\s*\())"
    rf"|(?P<NAME>{NAME})",
    re.ASCII,
)

CLOSERS = {"LPAR": "RPAR", "LSQB": "RSQB", "LBRACE": "RBRACE"}
_ENDS_OPERAND = {"NUMBER", "NAME", "ROW", "SUPERSCRIPT", "BANG", "RBAR", *CLOSERS.values()}
_ALSO_LETTERS = {"n", "u", "f", "beta"}
_HINTS = {
    ";": "Separate with commas.",
    "~": "Write only the distribution, such as N(0, 1).",
    "%": "A percentage follows a number, as in 5%.",
    ".": "A decimal point belongs in a number, as in 0.5.",
    "_": "A subscript follows a name, as in mu_0.",
    "±": "Write each sign as a case, or use Mixture([1/2, 1/2], [.., ..]).",
    "∈": "Write the range as inequalities, such as 0 < p < 1.",
}


@dataclass(eq=False)
class Token:
    """A number, a name or a sign in its usual spelling, and where it stands in the text."""

    type: str
    value: str
    start_pos: int = 0
    end_pos: int = 0


@dataclass
class _Bracket:
    """An open bracket, and how many bars are open directly inside it."""

    place: int
    bars: int = 0


@cache
def family_spellings() -> dict[str, str]:
    """The name of each kind of distribution, by its spellings in lower case."""
    forms = ("N", "CN", "Table", "Mass", "Density", "Mixture", "Independent", "Multinomial")
    named = {alias: family.name for family in FAMILIES.values() for alias in (family.name, *family.aliases)}
    return {canonical_name(alias).lower(): name for alias, name in ({form: form for form in forms} | named).items()}


def tokenise(text: str) -> list[Token]:
    tokens = list(_scan(text))
    with_arguments = _match_brackets(tokens)
    families = family_spellings()
    for place, token in enumerate(tokens):
        after = tokens[place + 1] if place + 1 < len(tokens) else Token("END", "")
        if token.type == "NAME":
            before = tokens[place - 1].type if place else ""
            if after.value == "==" and before in ("LPAR", "COMMA") and _in_call(tokens, place):
                token.type = "KEYWORD"
            else:
                token.type = _role(token.value, after, place + 1 in with_arguments, token.value.lower() in families)
    return tokens


def _scan(text: str) -> Iterator[Token]:
    plain, place, count = plain_letters(text), 0, 0
    while place < len(plain):
        found = _PATTERN.match(plain, place)
        if found is None:
            raise Misread(f"{text[place]!r} has no meaning here. {_HINTS.get(plain[place], '')}", place, place + 1)
        kind, value, place = str(found.lastgroup), found[0], found.end()
        if kind == "space":
            continue
        if (count := count + 1) > limits.TOKENS:
            raise Misread(f"this is too long: the limit is {limits.TOKENS:,} names, numbers and signs", *found.span())
        if kind == "sign":
            kind, value = _MEANINGS[value]
        elif kind == "inverse":
            kind, value = "NAME", "Qinv" if value[0] == "Q" else "Phiinv"
        elif kind == "family":
            kind, value = "NAME", "ChiSquared" if value[0] in "χ\\" else re.sub(r"'s|[-_ ]", "", value)
        elif kind == "NAME":
            value = _name(found)
        elif kind == "SUPERSCRIPT":
            value = unicodedata.normalize("NFKC", value)
        yield Token(kind, value, start_pos=found.start(), end_pos=place)


def _name(found: re.Match[str]) -> str:
    if len(found[0]) > limits.NAME_CHARACTERS:
        raise Misread(f"this name is too long: the limit is {limits.NAME_CHARACTERS} characters", *found.span())
    name = canonical_name(found[0])
    if re.fullmatch(r"\\[A-Za-z]+", found["stem"]) and not (is_letter(name) or function_name(name)):
        raise Misread(f"the LaTeX command {found['stem']} is not part of the problem language", *found.span())
    return name


def _match_brackets(tokens: list[Token]) -> set[int]:
    """Tell opening bars from closing ones, and return the places of the brackets that list arguments."""
    stack, with_arguments = [_Bracket(-1)], set()
    for place, token in enumerate(tokens):
        top = stack[-1]
        if token.type == "BAR":
            closes = top.bars > 0 and tokens[place - 1].type in _ENDS_OPERAND
            token.type, top.bars = ("RBAR", top.bars - 1) if closes else ("LBAR", top.bars + 1)
        elif token.type in ("COMMA", "RELATION"):
            with_arguments.add(top.place)
        elif token.type in CLOSERS:
            stack.append(_Bracket(place))
        elif token.type in CLOSERS.values():
            if len(stack) == 1 or CLOSERS[tokens[top.place].type] != token.type:
                raise misread("this bracket closes none of its kind", token)
            stack.pop()
        if len(stack) + top.bars > limits.NESTING + 1:
            raise misread(f"the brackets are nested too deeply: the limit is {limits.NESTING}", token)
    if len(stack) > 1:
        raise misread("this bracket is never closed", tokens[stack[-1].place])
    return with_arguments


def _in_call(tokens: list[Token], place: int) -> bool:
    depth = 0
    for earlier in range(place - 1, 0, -1):
        depth += (tokens[earlier].type in CLOSERS.values()) - (tokens[earlier].type in CLOSERS)
        if depth < 0:
            return bool(tokens[earlier - 1].type == "CALL")
    return False


def _role(name: str, after: Token, lists_arguments: bool, is_family: bool) -> str:
    """Whether a name is called, indexed, applied without brackets, or stands for a number."""
    is_function = function_name(name) is not None
    if after.type in CLOSERS:
        if name.lower() in _ALSO_LETTERS:
            is_family, is_function = lists_arguments, False
        if is_family or is_function or (after.type == "LPAR" and (lists_arguments or not is_letter(name))):
            return "CALL"
    if after.type == "LSQB":
        return "INDEXED"
    starts_operand = after.type in ("NUMBER", "NAME", "STACKED", "LBAR", "PREFIX")
    return "PREFIX" if is_function and starts_operand and not is_letter(name.partition("_")[0]) else "NAME"


def misread(message: str, first: Token, last: Token | None = None) -> Misread:
    return Misread(message, first.start_pos, (first if last is None else last).end_pos)
