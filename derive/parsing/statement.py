"""A problem's story: plain text, with mathematics between dollar signs."""

import re
import warnings
from collections.abc import Collection
from itertools import groupby
from typing import Any

import sympy as sp

from derive.errors import InputError
from derive.model.parts import PLACEHOLDER, Latex, Story
from derive.model.problem import ProblemRecord
from derive.model.symbols import X
from derive.parsing.entries import plain_text
from derive.parsing.expressions import Reader, Scope
from derive.parsing.guard import guarded
from derive.parsing.latex import FUNCTIONS, NotMathematics, checked_latex
from derive.parsing.messages import brief, suggestion
from derive.parsing.names import GREEK_NAMES, canonical_name, is_letter, with_backslashes
from derive.parsing.syntax import Node, parse_tree, parts

# Single dollar signs are read as in Pandoc, so that "$5 and $10" stays text; or with a space inside each.
_MATHEMATICS = re.compile(
    r"\$\$(?P<display>[^$]+)\$\$|\\\[(?P<bracketed>[^$]{1,2000}?)\\\]|\\\(([^$]{1,2000}?)\\\)"
    r"|(?<!\\)\$(?=\S)((?:\\\$|[^$])+?)(?<![\s\\])\$(?!\d)|(?<![\\\d])(?<!\d )\$(?P<padded> [^$\n]*[^$\s] )\$(?! ?\d)"
)
_LANGUAGE = re.compile(r"(?<![_^])\*|[_^](\(|-|\d\d|\d\.\d)|[A-Za-z]\d|\de-?\d|\be\^")
"""Marks of the problem language, which LaTeX would set wrongly."""
_ORDER = re.compile(
    r"(^|[,;:] (and |then )?|\(\w{1,3}\) )(find|derive|determine|show|prove|design|construct|compute|calculate|obtain"
    r"|give|test|classify|sketch|plot|draw|state|carry out|perform|evaluate|write|express|verify|specify"
    r"|(use|apply)\b.* to)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z(])|\n\s*\n|^\s+(?=[A-Z][a-z])")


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


def read_story(item: Any, key: str, names: set[str], valued: set[str], renamed: Collection[str] = ()) -> Story:
    """Runs of text and mathematics. What stands between dollar signs but is neither kind stays as typed.

    The names that the problem language finds are added to `names`. `{{name}}` may show any of `valued`.
    """
    if isinstance(item, str):
        item = _MATHEMATICS.sub(lambda found: _with_commands(found[0]), item)
    text = PLACEHOLDER.sub(lambda found: _placeholder(found, valued), plain_text(item, key))
    pieces: list[Any] = []
    done = 0
    for found in _MATHEMATICS.finditer(text):
        try:
            runs = _mathematics(found, names, valued, renamed)
        except NotMathematics as reason:
            warnings.warn(f"{key}: {brief(found[0])} is set as plain text, since {reason}.", stacklevel=1)
            runs = [found[0]]
        pieces += [_words(text[done : found.start()], key, valued), *runs]
        done = found.end()
    groups = groupby(filter(lambda run: run != "", [*pieces, _words(text[done:], key, valued)]), type)
    return tuple(run for kind, runs in groups for run in (["".join(runs)] if kind is str else runs))


def with_dollars(words: Any) -> str:
    """The text with all its mathematics between single dollar signs, so that one pattern finds a symbol anywhere."""
    return _MATHEMATICS.sub(lambda found: f"${_inside(found).strip()}$", str(words))


def formulas_in(words: str) -> list[str]:
    """The mathematics of a text, as it was typed."""
    return [_inside(found) for found in _MATHEMATICS.finditer(words)]


def _inside(mathematics: re.Match[str]) -> str:
    return next(filter(None, mathematics.groups()))


def _with_commands(text: str) -> str:
    """In mathematics, a tab or a line break before letters is a command that double quotes swallowed."""
    return with_backslashes(re.sub(r"\t(?=(?:o|op)\b)", r"\\t", re.sub(r"\n(?=(?:e|otin|abla)\b)", r"\\n", text)))


def _placeholder(found: re.Match[str], valued: set[str]) -> str:
    name = canonical_name(found[1])
    return f"{{{{{name}}}}}" if name in valued else found[0]


def _words(text: str, key: str, valued: set[str]) -> str:
    for name in sorted(set(PLACEHOLDER.findall(text)) - valued):
        hint = suggestion(name, valued, "Give it one in [values].")
        warnings.warn(f"{key}: {{{{{name}}}}} is set as plain text, since {name} has no value. {hint}", stacklevel=1)
    return re.sub(r"\\([$%])", r"\1", text)


def _mathematics(found: re.Match[str], names: set[str], valued: set[str], renamed: Collection[str]) -> list[Any]:
    """As typed, unless it is written in the way of the problem language, or uses a symbol that is renamed."""
    text, display = _inside(found).strip(), bool(found["display"] or found["bracketed"])
    plain = not re.search(r"\\|[{_^]\{", text)
    # As[n] is a product, and no word.
    words = set(re.findall(r"[A-Za-z]{2,}", re.sub(r"\b[A-Za-z]{2}\[", "[", text))) - GREEK_NAMES - FUNCTIONS
    if plain and (found["padded"] and words or re.match(r"[\d.,]+\w*[,;.]? +[A-Za-z]{2,}\b", text) and words):
        return [found[0]]  # Money.
    used: set[str] = set()
    formulas = _formulas(text, used) if "{{" not in text else []
    names |= used - {*re.findall(r"\[(\w)\]", text)}  # An index there is ours too.
    named = any(len(word) > 2 or word.isupper() for word in words)  # Bn is a product, and ML a word.
    if formulas and plain and not display and (_LANGUAGE.search(text) or named or {"x", *used} & {*renamed}):
        return formulas
    text = text if "\\" in text else _as_latex(text, words)
    if unvalued := [name for name in PLACEHOLDER.findall(re.sub(r"[\w}^]\{\{\w+\}\}", "", text)) if name not in valued]:
        raise NotMathematics(f"{unvalued[0]} has no value")
    try:
        return [Latex(checked_latex(text, valued), display)]
    except NotMathematics:
        if not formulas:
            raise
        return formulas


def _as_latex(text: str, words: set[str]) -> str:
    """What someone means who types `X_10 ~ 2*Poisson(1)` with no backslash."""
    text = re.sub(r"(?<![_^])\*", r"\\cdot ", text.replace("**", "^")).replace("~", r"\sim ")
    text = re.sub(r"(?<=[_^])(\d{2,}|[A-Za-z]{2,})", r"{\1}", text)
    return re.sub(
        r"(?<![{\w])[A-Za-z]{3,}", lambda word: rf"\mathrm{{{word[0]}}}" if word[0] in words else word[0], text
    )


def _formulas(text: str, names: set[str]) -> list[str | sp.Basic]:
    """What the problem language makes of the text, if anything."""
    runs: list[str | sp.Basic] = []
    try:
        for side in re.split(r"~|∼|\\sim\b", text):
            reader, tree = _StoryReader(side, Scope(X, result=True, names=names)), parse_tree(side)
            with guarded():
                links = reader.relations(tree, evaluate=False) if tree.data == "comparison" else [reader.scalar(tree)]
            runs += [" ~ ", links[0] if len(links) == 1 else sp.And(*links)]
    except InputError:
        return []
    return runs[1:]


def task_of(problem: ProblemRecord, data: Any) -> Story:
    """The statement from its first sentence that asks something. Empty if it only tells a story."""
    sentences: list[list[Any]] = [[]]
    for run in problem.statement:
        first, *rest = _SENTENCE_END.split(run) if isinstance(run, str) else [run]
        sentences[-1].append(first)
        sentences += [[one] for one in rest]
    prose = [" ".join("".join(run if isinstance(run, str) else "$" for run in one).split()) for one in sentences]
    asking = [place for place, one in enumerate(prose) if _ORDER.search(one) or "?" in one]
    # A story may end on a question, and still leave the laws and the data for us to state.
    typed = {float(number) for number in re.findall(r"\d+\.?\d*", problem.words)}
    seen = {float(number) for number in re.findall(r"\d+\.?\d*", str(data))}
    complete = "{{" in problem.words or typed and 2 * len(seen & typed) >= len(seen)
    if not asking or not (complete or any(map(_ORDER.search, prose))):
        return ()
    return tuple(run for one in sentences[asking[0] :] for run in (*one, " "))


def shown_names(problem: ProblemRecord) -> set[str]:
    """What `{{name}}` may show."""
    return {*problem.shown_values, *problem.vary, *(symbol.name for symbol in problem.symbols)}


def placeholders(*texts: Any) -> set[str]:
    """The names whose values the texts show."""
    return {canonical_name(name) for text in texts if isinstance(text, str) for name in PLACEHOLDER.findall(text)}
