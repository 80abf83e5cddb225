"""Ordinary LaTeX mathematics, from a known list of commands, rewritten in the forms that every format can set."""

import re

from derive import limits
from derive.model.parts import PLACEHOLDER
from derive.parsing.names import GREEK, GREEK_NAMES

FUNCTIONS = {"ln", "log", "exp", "min", "max", "arg", "det", "lim", "sup", "inf", "sin", "cos", "tan", "cot"}
FUNCTIONS |= {"sinh", "cosh", "tanh", "coth", "arcsin", "arccos", "arctan"}
_BRACKETS = "langle rangle lfloor rfloor lceil rceil lvert rvert lVert rVert { } |"
_SIGNS = """
    varepsilon vartheta varphi varrho varsigma Upsilon ell hbar infty partial nabla emptyset forall exists neg
    le ge ne approx sim simeq cong equiv propto ll gg gtrless lessgtr in notin subset subseteq supset mid perp parallel
    to gets mapsto leftrightarrow Rightarrow Leftarrow Leftrightarrow iff implies uparrow downarrow triangleq
    pm mp times div cdot ast star circ oplus otimes cup cap setminus wedge vee top dagger prime angle colon
    sum prod int iint bigcup bigcap ldots cdots vdots ddots quad qquad displaystyle , ; ! %
"""
SYMBOLS = {*GREEK_NAMES, *FUNCTIONS, *_BRACKETS.split(), *_SIGNS.split()}
_ACCENTS_AND_FONTS = """
    hat bar tilde dot vec widehat widetilde overline sqrt boxed
    mathrm mathbf mathcal mathsf mathbb mathit mathfrak boldsymbol
"""
ARGUMENTS = dict.fromkeys(_ACCENTS_AND_FONTS.split(), 1)
ARGUMENTS |= dict.fromkeys(("frac", "tfrac", "dfrac", "binom", "overset", "underset"), 2)
_SAME = {
    "leq": "le", "geq": "ge", "leqslant": "le", "geqslant": "ge", "neq": "ne", "dots": "ldots", "dotsc": "ldots",
    "dotsb": "cdots", "rightarrow": "to", "longrightarrow": "to", "leftarrow": "gets", "lbrace": "{", "rbrace": "}",
    "Vert": "|", "stackrel": "overset", "bm": "boldsymbol", "mathscr": "mathcal", "dbinom": "binom", "tbinom": "binom",
    "land": "wedge", "lor": "vee", "intercal": "top", "varnothing": "emptyset", ":": ";", "mathbbm": "mathbf",
}  # fmt: skip
_REWRITTEN = {
    r"\Pr": r"\operatorname{Pr}", r"\Re": r"\operatorname{Re}", r"\Im": r"\operatorname{Im}", r"\vert": "|",
    r"\lt": "<", r"\gt": ">", "<=": r"\le ", ">=": r"\ge ", "!=": r"\ne ", "==": "=", "...": r"\ldots ", "%": r"\%",
    "~": r"\;", "\\ ": r"\;",
    "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "≈": r"\approx ", "∼": r"\sim ", "∞": r"\infty ", "∈": r"\in ",
    "∑": r"\sum ", "…": r"\ldots ", "−": "-", "±": r"\pm ", "×": r"\times ", "·": r"\cdot ", "→": r"\to ",
    r"\$": r"\text{$}", r"\&": r"\text{&}", r"\#": r"\text{#}", r"\_": r"\text{_}", "°": r"{}^{\circ}",
} | {letter: f"\\{name} " for letter, name in GREEK.items()}  # fmt: skip
_DROPPED = re.compile(r"\\([bB]igg?[lrm]?|limits|nolimits|textstyle|middle)")
_FONT_SWITCHES = {r"\rm": "mathrm", r"\bf": "mathbf", r"\cal": "mathcal", r"\it": "mathit"}
_WORDS = re.compile(r"\\(?:text(?:rm|it|bf|sf|normal)?|mbox|(operatorname)\*?)\s*\{([^{}\\]*)\}")
_ENVIRONMENT = re.compile(r"\\begin\{(cases|[pb]?matrix|aligned)\}")
_TOKEN = re.compile(
    rf"{_WORDS.pattern}|{PLACEHOLDER.pattern}|\\(?:begin|end)\{{\w+\*?\}}|\\[A-Za-z]+|\\.|[A-Za-z]+|[<>!=]=|\.\.\.|\s+|.",
    re.DOTALL,
)
_RIGHT = r"\right"
_DELIMITERS = {*"()[]|./", *(f"\\{name}" for name in _BRACKETS.split())}


class NotMathematics(ValueError):
    """Says what is in the way."""


def checked_latex(text: str, valued: set[str]) -> str:
    """Raises NotMathematics. `{{name}}` stays in place for those of the names that are `valued`."""
    return re.sub(r" (?= )|(?<=[A-Za-z]) (?=[,)])", "", _Checker(text, valued).row("")).strip()


class _Checker:
    def __init__(self, text: str, valued: set[str]) -> None:
        self.tokens: list[str] = []
        self.depth = 0
        for found in _TOKEN.finditer(text):
            groups = found[3] is not None and found[3] not in valued  # As in \frac{{a}}{b}.
            self.tokens += ["{", found[3], "}"] if groups else [" " if found[0].isspace() else _usual(found[0])]
        if re.search(r"\\\\\s*[\[*]|&\s*&|\\begin\{aligned\}\s*\[", text):
            raise NotMathematics("its rows have options or empty cells")
        if any(row.count("&") > (1 if r"\begin{cases}" in text else 9) for row in text.split("\\\\")):
            raise NotMathematics("a row has too many cells")
        self.tokens = [token for token in reversed(self.tokens) if not _DROPPED.fullmatch(token)]

    def take(self) -> str:
        while self.tokens and self.tokens[-1] == " ":
            self.tokens.pop()
        return self.tokens.pop() if self.tokens else ""

    def row(self, closer: str) -> str:
        """Everything up to the token that closes it, which is taken too."""
        written, scripts = "", ""
        while (token := self.tokens.pop() if self.tokens else "") != closer:
            if token in ("_", "^", "'"):
                raised = token != "_" and re.search(r"\^|'_", scripts)
                if raised or token == "_" and "_" in scripts:
                    raise NotMathematics("it has a double script")
                written, scripts = written.rstrip() + token + ("" if token == "'" else self.argument()), scripts + token
                continue
            if token in _FONT_SWITCHES and closer == "}":
                return rf"{written}\{_FONT_SWITCHES[token]}{{{self.nested(closer)}}}"
            in_table = token in ("&", "\\\\") and closer.startswith(r"\end")
            written += f" {token} " if in_table else self.atom(token)
            scripts = scripts if token == " " else ""
        return written

    def nested(self, closer: str) -> str:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise NotMathematics("it is nested too deeply")
        written = self.row(closer)
        self.depth -= 1
        return written

    def argument(self) -> str:
        token = self.take()
        if token.isalpha() and len(token) > 1 and token not in GREEK_NAMES | FUNCTIONS:
            self.tokens.append(token[1:])
            token = token[0]
        if token[1:] in ARGUMENTS and self.tokens and self.tokens[-1][1:] in ARGUMENTS:
            raise NotMathematics(f"{token} needs braces round what it takes")
        written = self.atom(token).strip()
        if token == "{" and len(written) == 3 and written[1].isalnum():
            return written[1]
        return written if token == "{" or len(written) == 1 and written.isalnum() else f"{{{written}}}"

    def atom(self, token: str) -> str:
        if token == "{":
            return f"{{{self.nested('}')}}}"
        if token == r"\left":
            return rf"\left{self.delimiter()} {self.nested(_RIGHT)} \right{self.delimiter()} "
        if environment := _ENVIRONMENT.fullmatch(token):
            end = rf"\end{{{environment[1]}}}"
            return " ".join((token, re.sub(r"\\\\ *$", "", self.nested(end)), end))
        if token.startswith("\\") and token[1:] in ARGUMENTS:
            degree = self.nested("]") if token == r"\sqrt" and self.tokens[-1:] == ["["] and self.take() else ""
            arguments = (self.argument() for _ in range(ARGUMENTS[token[1:]]))
            braced = "".join(one if one.startswith("{") else f"{{{one}}}" for one in arguments)
            return rf"{{}}^{{{degree}}}\!" * bool(degree) + token + braced
        return _single(token)

    def delimiter(self) -> str:
        if (token := self.take().replace(r"\vert", "|")) not in _DELIMITERS:
            raise NotMathematics(r"\left and \right each need a bracket")
        return token


def _usual(token: str) -> str:
    return "\\" + _SAME[token[1:]] if token.startswith("\\") and token[1:] in _SAME else token


def _single(token: str) -> str:
    """A token that takes nothing after it."""
    if token in ("", "}", _RIGHT) or token.startswith(r"\end"):
        raise NotMathematics("its braces or brackets do not balance")
    if token in _REWRITTEN:
        return _REWRITTEN[token]
    if words := _WORDS.fullmatch(token):
        named = words[1] and words[2].isascii() and words[2].isalpha()
        return rf"\{'operatorname' if named else 'text'}{{{words[2]}}}"
    if token in GREEK_NAMES | FUNCTIONS or token.startswith("\\") and token[1:] in SYMBOLS:
        return "\\" + token.removeprefix("\\") + " " * token[-1].isalpha()
    if PLACEHOLDER.fullmatch(token) or re.fullmatch(r"[A-Za-z]+|[\d +\-=<>()\[\]|/.,;:!?*]", token, re.ASCII):
        return token
    if _WORDS.fullmatch(token + "{}"):
        raise NotMathematics(f"{token} may hold only plain words")
    raise NotMathematics(f"{token} is not a known command" if token.startswith("\\") else f"it holds {token}")
