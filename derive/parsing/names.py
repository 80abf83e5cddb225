"""The many spellings of a name, and names that read as products."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache

from derive.errors import InputError

GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi "  # noqa: SIM905
        "psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
        strict=True,
    )
)
GREEK_NAMES = frozenset(GREEK.values())

SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵏˣᵐ"
FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"

_FONT = r"\\(?:math(?:cal|rm|it|bf|sf|scr)|text(?:rm|it)?|operatorname|boldsymbol)"
_LETTER = f"[{''.join(GREEK)}]"
_STEM = rf"{_FONT}\s*\{{\s*\\?[A-Za-z]+\s*\}}|\\[A-Za-z]+|{_LETTER}|[A-Za-z]+"
_SUBSCRIPT = (
    rf"_\{{(?:{_FONT}\{{\w+\}}|[\w\\, ])+\}}|_{_FONT}\{{\w+\}}|_\\[A-Za-z]+|_{_LETTER}"
    rf"|[0-9_][A-Za-z0-9_]*|[{SUBSCRIPTS}]+"
)
NAME = rf"(?P<stem>{_STEM})(?P<subscript>{_SUBSCRIPT})?"

# In a TOML or Python string with double quotes, "\theta" arrives as a tab and "heta".
_ESCAPED = {"\t": "t", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\a": "a", "\v": "v"}
_SWALLOWED = r"\t(?=(?:heta|au|imes|ext|frac|anh?|ilde)(?![a-z]))|\n(?=(?:u|eq)(?![a-z]))|\r(?=ho|ight)|[\x07\x08\v\f]"
_LOOK_ALIKES = dict.fromkeys("−–—‐‒", "-") | dict.fromkeys("\u200b\u2060\u2061\ufeff", " ") | {"⁄": "/", "∕": "/"}


def with_backslashes(text: str) -> str:
    """The text with the LaTeX commands restored that string escapes had swallowed."""
    return re.sub(_SWALLOWED, lambda found: "\\" + _ESCAPED[found[0]], text)


def plain_letters(text: str) -> str:
    """The text with styled letters and signs made plain. Every character keeps its place."""
    return text if text.isascii() else "".join(map(_plain_letter, text))


@cache
def _plain_letter(letter: str) -> str:
    if letter in SUBSCRIPTS + SUPERSCRIPTS or unicodedata.decomposition(letter).startswith(("<super>", "<sub>")):
        return letter
    plain = unicodedata.normalize("NFKC", letter)
    return _LOOK_ALIKES.get(plain, plain) if len(plain) == 1 else letter


@lru_cache(maxsize=4096)
def canonical_name(text: str) -> str:
    """`mu_0` for each of `mu0`, `μ₀` and `\\mu_{0}`, and `lambda` for `lambda_`. Other text comes back as it is."""
    found = re.fullmatch(NAME, plain_letters(with_backslashes(text)).strip())
    if found is None:
        return text
    stem, subscript = (_bare(found[part] or "") for part in ("stem", "subscript"))
    return f"{stem}_{subscript}" if subscript else stem


def _bare(part: str) -> str:
    part = re.sub(rf"{_FONT}|\\var(?=epsilon|theta|phi|rho|sigma)|[\\{{}}, ]", "", part).strip("_")
    return "".join(GREEK.get(letter, letter) for letter in unicodedata.normalize("NFKC", part))


def is_letter(name: str) -> bool:
    """Whether the name is one Latin or Greek letter, perhaps with a subscript."""
    stem = name.partition("_")[0]
    return len(stem) == 1 or stem in GREEK_NAMES


def refuse_product(name: str, others: Collection[str] = (), variables: Collection[str] = ("x",)) -> None:
    if factors := _as_product(name, others, variables):
        product = "*".join(factors)
        raise InputError(
            f"{name} reads two ways: as the product {product}, or as one parameter. "
            f"Write {product}, or give the parameter another name, such as {factors[0][0]}_{factors[1][0]}."
        )


def _as_product(name: str, others: Collection[str], variables: Collection[str]) -> list[str] | None:
    """The factors that the name could stand for: a letter and a variable, or names that are in use."""
    if name in GREEK_NAMES or re.fullmatch(r"[A-Za-z](_\d+)?", name):
        return None
    for variable in variables:
        for factors in ([name.removesuffix(variable), variable], [variable, name.removeprefix(variable)]):
            letter = factors[factors[0] == variable]
            if letter != name and is_letter(letter) and re.fullmatch(r"[A-Za-z]+(_\d+)?", letter):
                return factors
    known = {*others, *variables, "e", "pi"} - {name}
    splits: dict[int, list[str]] = {0: []}
    for end in range(1, len(name) + 1):
        for start in list(splits):
            if (piece := canonical_name(name[start:end])) in known and name[end - 1] != "_":
                splits[end] = [*splits[start], piece]
    return splits.get(len(name))
