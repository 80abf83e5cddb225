"""The LaTeX of one symbol: spelt from its name, or checked as the user wrote it."""

import re

from sympy.printing.latex import greek_letters_set, other_symbols

from derive.errors import InputError

_ACCENTS = {"hat": "hat", "bar": "bar", "tilde": "tilde", "bold": "boldsymbol"}
_GREEK = {*greek_letters_set, "varepsilon", "vartheta", "varphi", "varrho", "varsigma", "ell"} - {"omicron", "lamda"}
_GREEK |= {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"}
_ALLOWED = {*_GREEK, *other_symbols, *_ACCENTS.values(), "widehat", "widetilde", "overline", "vec", "dot"}
_ALLOWED |= {"mathrm", "mathbf", "mathit", "mathsf", "mathcal", "mathbb", "mathfrak", "text", "operatorname"}
_ALLOWED |= {"prime", "star", "ast", "dagger", "circ", "min", "max", "infty"}


def checked(name: str, tex: str) -> str:
    """A symbol's LaTeX, once it is known to be one that every format can set."""
    tex = bare = tex.strip().strip("$")
    while (flatter := re.sub(r"\{[^{}]*\}", "a", bare)) != bare:
        bare = flatter
    unknown = set(re.findall(r"\\([A-Za-z]+|.?)", tex)) - _ALLOWED - {","}
    if unknown or re.search(r"[{}]|[_^]\s*($|[_^])", bare) or not re.fullmatch(r"[\w\\{}^ ,.'*+()|/-]+", tex, re.ASCII):
        raise InputError(
            f"notation: '{tex}' cannot stand for {name}. Write one symbol in LaTeX, from letters, Greek letters, "
            r"accents, fonts and scripts, such as '\tau' or 'P_{\mathrm{F}}'."
        )
    # A name such as 1 - \beta has to hold together inside a formula.
    return f"({tex})" if re.search(r"(?<![_^])[-+/]", bare) else tex


def spelt(name: str) -> str:
    """The LaTeX of a name such as `lambda_0`, `w_hat`, `SNR` or `C_10`."""
    head, *rest = name.split("_")
    tex = _word(head, upright=len(head) > 1)
    while rest and rest[0] in _ACCENTS:
        accent = rest.pop(0)
        tex = bold(tex) if accent == "bold" else rf"\{_ACCENTS[accent]}{{{tex}}}"
    scripts = [_word(part, upright=len(part) > 1 and not re.fullmatch(r"\d+|[i-n]{2}", part)) for part in rest if part]
    return f"{tex}_{braced(','.join(scripts))}" if scripts else tex


def _word(word: str, upright: bool) -> str:
    return "\\" + word if word in _GREEK else rf"\mathrm{{{word}}}" if upright else word


def bold(tex: str) -> str:
    return rf"\mathbf{{{tex}}}" if tex.isalpha() else rf"\boldsymbol{{{tex}}}"


def braced(tex: str) -> str:
    return tex if len(tex) == 1 else f"{{{tex}}}"
