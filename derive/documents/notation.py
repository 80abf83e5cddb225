"""What things are called: the presets, and a course's own symbols."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy.printing.latex import greek_letters_set, other_symbols

from derive.errors import InputError
from derive.model.measured import measured_figures
from derive.model.problem import ProblemRecord
from derive.model.symbols import OwnSymbols
from derive.parsing import canonical_name

Choice = str | Mapping[str, str] | None
"""A preset's name, or a mapping like a problem's [notation] table."""

_ENGINEERING = {"pfa": r"P_{\mathrm{FA}}", "pd": r"P_{\mathrm{D}}", "pmiss": r"P_{\mathrm{M}}", "auc": r"\mathrm{AUC}"}
PRESETS = {
    "engineering": _ENGINEERING,
    "statistics": _ENGINEERING | {"pfa": r"\alpha", "pd": r"\mathrm{power}", "pmiss": r"\beta"},
}
_TERMS = {"P_FA": "pfa", "P_D": "pd", "P_M": "pmiss", "AUC": "auc", "L": "llr", "T": "statistic", "t": "threshold"}
_COMMANDS = {"PFA": "pfa", "PD": "pd", "PM": "pmiss", "AUC": "auc", "LLR": "llr", "stat": "statistic"}
_COMMANDS |= {"thr": "threshold", "gam": "gamma", "idx": "index", "obs": "observation"}
_OPERATORS = {"Prob": "P", "E": r"\mathrm{E}", "Var": r"\mathrm{Var}", "T": r"\mathsf{T}"}
_OPERATORS |= {"argmax": r"\arg\max", "argmin": r"\arg\min"}

_ACCENTS = {"hat": "hat", "bar": "bar", "tilde": "tilde", "bold": "boldsymbol"}
_GREEK = {*greek_letters_set, "varepsilon", "vartheta", "varphi", "varrho", "varsigma", "ell"} - {"omicron", "lamda"}
_GREEK |= {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"}
_ALLOWED = {*_GREEK, *other_symbols, *_ACCENTS.values(), "widehat", "widetilde", "overline", "vec", "dot"}
_ALLOWED |= {"mathrm", "mathbf", "mathit", "mathsf", "mathcal", "mathbb", "mathfrak", "text", "operatorname"}
_ALLOWED |= {"prime", "star", "ast", "dagger", "circ", "min", "max", "infty"}


@dataclass(frozen=True)
class Notation:
    preset: str
    overrides: tuple[tuple[str, str], ...]
    own: OwnSymbols
    taken: frozenset[str]
    several: bool
    """Whether an observation is more than one number."""
    decimals: bool
    """Whether the problem was set in decimals, so that 0.2 reads better than 1/5."""
    prior: str
    """The letter of the prior probabilities."""
    measured: int
    """The figures to which constants are worked out if the laws hold measured numbers, and otherwise 0."""
    stated: frozenset[sp.Expr] = frozenset()
    """The numbers in the laws, and for each chance the opposite one."""

    @property
    def statistics(self) -> bool:
        return self.preset == "statistics"

    @cached_property
    def symbols(self) -> dict[str, str]:
        """The LaTeX of each symbol, ours or the user's, that is not written as it is spelt."""
        own = self.own
        ours = {own.pfa: "pfa", own.t: "threshold", own.gamma: "gamma", own.statistic: "statistic"}
        theirs = {name: tex for name, tex in self.overrides if name in self.taken or name == "x"}
        return theirs | {symbol.name: self.terms[term] for symbol, term in ours.items()}

    @cached_property
    def terms(self) -> dict[str, str]:
        own, chosen = self.own, dict(self.overrides)
        used = {chosen.get(name) or spelt(name) for name in self.taken}
        terms = {term: _ENGINEERING[term] if tex in used else tex for term, tex in PRESETS[self.preset].items()}
        terms["llr"] = next((tex for tex in ("L", r"\ell") if tex not in used), r"\mathcal{L}")
        named = {"threshold": own.t, "gamma": own.gamma, "statistic": own.statistic, "index": own.index}
        terms |= {term: spelt(symbol.name) for term, symbol in named.items()}
        for name, tex in self.overrides:
            if name not in self.taken:
                terms[_TERMS.get(name, name)] = tex
        x = chosen.get("x", "x")
        return terms | {"observation": bold(x) if self.several else x}

    def term(self, name: str) -> str:
        """The LaTeX of one of our own symbols, such as "pfa" or "H1"."""
        if name.startswith("H"):
            return self.terms.get(f"H_{name[1:]}", f"H_{braced(name[1:])}")
        return self.terms[name]

    def symbol(self, name: str) -> str:
        return self.symbols.get(name) or spelt(name)

    def expand(self, tex: str) -> str:
        """The wording's mathematics, with its notation commands replaced by plain LaTeX."""
        tex = re.sub(r"\\prior\{([^{}]*)\}", lambda match: f" {self.prior}_{braced(match[1].strip())}", tex)
        return re.sub(r"\\H(?:(\w)(?![a-z])|\{([^{}]*)\})|\\([A-Za-z]+)(?=(\s*[_^])?)", self._expanded, tex)

    def _expanded(self, match: re.Match[str]) -> str:
        digit, group, command, script = match.groups()
        if command is None:
            return self.term(f"H{(digit or group).strip()}")
        if command in ("test", "testrev"):
            sign = r"\gtrless" if command == "test" else r"\lessgtr"
            return rf"\underset{{{self.term('H0')}}}{{\overset{{{self.term('H1')}}}{{{sign}}}}}"
        if command not in _COMMANDS and command not in _OPERATORS:
            return match[0]
        tex = _OPERATORS.get(command) or self.terms[_COMMANDS[command]]
        before = match.string[: match.start()]
        if before.endswith(("_", "^")) or script and script[-1] in tex:
            return f"{{{tex}}}"
        return " " * (before[-1:].isalpha()) + tex


def notation_of(problem: ProblemRecord, choice: Choice = None) -> Notation:
    """The problem's notation, with the caller's choice laid over it."""
    for name in set(problem.notation) - {"preset", "x", *_TERMS, *_COMMANDS.values(), *problem.taken_names}:
        if not re.fullmatch(r"H_\d+", name):
            known = ", ".join((*sorted(problem.taken_names - {"x"}), "x", "H0", "H1", *_TERMS, "gamma"))
            raise InputError(f"notation: this problem has no symbol named {name}. It has {known}.")
    chosen = {**problem.notation, **({"preset": choice} if isinstance(choice, str) else choice or {})}
    # Conditions on a model's parameters, and counts in cells, are how statisticians state hypotheses.
    usual = (
        "statistics"
        if problem.composite and (problem.composite.has_model or problem.composite.cells)
        else "engineering"
    )
    if (preset := chosen.pop("preset", usual)) not in PRESETS:
        raise InputError(f"notation: there is no preset '{preset}'. Choose {' or '.join(PRESETS)}.")
    clash = any(f"p_{i}" in problem.taken_names and str(p) != f"p_{i}" for i, p in enumerate(problem.priors))
    numbers = {number for law in problem.hypotheses for expr in law.expressions() for number in expr.atoms(sp.Rational)}
    return Notation(
        preset,
        overrides=tuple((canonical_name(name), _checked(name, tex)) for name, tex in chosen.items()),
        own=problem.own,
        taken=problem.taken_names,
        several=problem.samples is not None or any(law.dimension for law in problem.hypotheses),
        decimals=bool(measured := measured_figures(problem)) or _is_in_decimals(problem),
        prior=r"\pi" if clash else "p",
        measured=measured,
        stated=frozenset(numbers | {1 - number for number in numbers if 0 < number < 1}),
    )


def _is_in_decimals(problem: ProblemRecord) -> bool:
    stated = [expr for law in problem.hypotheses for expr in law.expressions()]
    stated += [*problem.priors * ("priors" in problem.given), *(cost for row in problem.costs for cost in row)]
    denominators = {expr.q for expr in stated if isinstance(expr, sp.Rational)}
    return any(q % 5 == 0 for q in denominators) and all(10**20 % q == 0 for q in denominators)


def _checked(name: str, tex: str) -> str:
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
