"""What things are called: the presets, and a course's own symbols."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from derive.documents import conventions, letters
from derive.documents.borrowing import borrowed, of_a_classifier
from derive.documents.shorthands import Shorthand, shorthands
from derive.documents.spelling import bold, braced, checked, spelt
from derive.errors import InputError
from derive.model.measured import measured_figures
from derive.model.problem import ProblemRecord
from derive.model.symbols import OwnSymbols
from derive.parsing import canonical_name

Choice = str | Mapping[str, str] | None
"""A preset's name, or a mapping like a problem's [notation] table."""

_ENGINEERING = {"pfa": r"P_{\mathrm{FA}}", "pd": r"P_{\mathrm{D}}", "pmiss": r"P_{\mathrm{M}}", "auc": r"\mathrm{AUC}"}
_POWER = r"\mathrm{power}"
"""On an axis. An equation has 1 - β for it, where β is free."""
PRESETS = {
    "engineering": _ENGINEERING,
    "statistics": _ENGINEERING | {"pfa": r"\alpha", "pd": _POWER, "pmiss": r"\beta"},
    "pattern_recognition": _ENGINEERING,
}
_LETTERS = {"statistics": {"threshold": "c", "index": "i"}}
"""Those that a course prefers to ours, where they are free."""
_SPARES = {"threshold": ("t", r"c'", r"\tau"), "gamma": (r"\eta", r"\zeta"), "index": ("i", "n", "j")}
_SPARES["statistic"] = ("U", "V", "Z")
_OF_A_CLASS = {"pfa": (r"\mathrm{error}", 0), "pmiss": (r"\mathrm{error}", 1), "pd": (r"\mathrm{correct}", 1)}
_TERMS = {"P_FA": "pfa", "P_D": "pd", "P_M": "pmiss", "AUC": "auc", "L": "llr", "T": "statistic", "t": "threshold"}
_COMMANDS = {"PFA": "pfa", "PD": "pd", "PM": "pmiss", "AUC": "auc", "LLR": "llr", "stat": "statistic"}
_COMMANDS |= {"thr": "threshold", "gam": "gamma", "idx": "index", "obs": "observation", "T": "transpose"}
_OPERATORS = {"Prob": "P", "E": r"\mathrm{E}", "Var": r"\mathrm{Var}"}
_OPERATORS |= {"argmax": r"\arg\max", "argmin": r"\arg\min"}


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
    parameters: frozenset[str]
    """The names that stand for something in the model, and not just in its story."""
    first_sample: int
    """The number of the first sample, and of the first component."""
    first_class: int
    samples: frozenset[str]
    """The names of the data."""
    integers: frozenset[sp.Symbol]
    counts: bool
    """Whether the hypotheses are known laws of counts, so that a threshold is a whole number."""
    circular: bool
    detects: bool
    """Whether the problem speaks of a level or a ROC, and so of false alarms."""
    stated: frozenset[sp.Expr] = frozenset()
    """The numbers in the laws, and for each chance the opposite one."""
    borrowed: tuple[tuple[str, str], ...] = ()
    """The symbols that the teacher's words have for our terms."""
    spent: frozenset[str] = frozenset()
    """Those of our letters that the teacher's words have for something else."""
    letters: tuple[tuple[str, str], ...] = ()
    """Symbols that the wording spells out, each with the one in its place."""
    squares: frozenset[sp.Expr] = frozenset()
    """The numbers that read better as squares or under a root: variances, and the squares of normal means."""
    priors: frozenset[sp.Expr] = frozenset()
    """Those that were given, if they differ."""

    typed: frozenset[sp.Expr] = frozenset()
    """The numbers that the teacher's words have in decimals."""
    spellings: tuple[tuple[str, str], ...] = ()
    """Decimals as we write them, each with the teacher's way: 0.9 and 0.90, or 0.0001 and 10^{-4}."""
    products: frozenset[tuple[str, str]] = frozenset()
    """The parameters that stand side by side in the teacher's formulas, in that order."""
    transpose: str = r"\mathsf{T}"
    truth_first: bool = False
    """Whether the first subscript of a cost is the true class, and the second the decision."""
    shorthands: tuple[Shorthand, ...] = ()
    costs: frozenset[str] = frozenset()
    """The parameters that stand only in the costs."""
    fitted: bool = False
    """Whether parameters are estimated, so that ℓ is the log-likelihood."""
    numbered: tuple[tuple[str, str], ...] = ()
    """The samples whose sizes and spreads the teacher tells apart by a number, each with that number."""
    extremes: tuple[tuple[str, str], ...] = ()
    """The teacher's names for the least and the greatest sample."""

    @property
    def statistics(self) -> bool:
        return self.preset == "statistics"

    @property
    def patterns(self) -> bool:
        return self.preset == "pattern_recognition"

    @property
    def decimal_laws(self) -> bool:
        """Whether the teacher's words give the laws in decimals, so that 1.5n reads better than 3n/2."""
        return any(number.q > 1 and number != sp.S.Half for number in self.typed & self.stated) and all(
            10**20 % number.q == 0 or 1 / number in self.typed for number in self.stated
        )

    @property
    def losses(self) -> bool:
        """Whether costs are written as λ."""
        return self.patterns and not any(name.startswith("lambda") for name in self.parameters - self.costs)

    @property
    def variate(self) -> str:
        return self.entry("x")

    def as_typed(self, decimal: str) -> str:
        return dict(self.spellings).get(decimal, decimal)

    def entry(self, name: str) -> str:
        """The letter of a sequence. That of a sample is a capital in statistics."""
        return self._capital(self.symbol(name)) if name in self.samples else self.symbol(name)

    def order_statistic(self, word: str, count: str) -> str:
        """The least or the greatest of `count` samples. A name such as Y_4 serves only for that many."""
        place = "1" if word == "min" else count
        theirs = dict(self.extremes).get(word, "")
        number = theirs.partition("_")[2].strip("{}")
        fitting = len(self.samples) == 1 and (word == "min" or not number.isdecimal() or number == place)
        return theirs if theirs and fitting and theirs not in self.terms.values() else f"{self.variate}_{{({place})}}"

    def _capital(self, tex: str) -> str:
        return tex.upper() if self.statistics and len(tex) == 1 and tex.upper() not in self.parameters else tex

    def place(self, index: sp.Expr) -> sp.Expr:
        """The number of an entry. An index that runs has been moved with the limits of its sum."""
        return index + self.first_sample * all(symbol.name in self.parameters for symbol in index.free_symbols)

    def limits(self, term: sp.Expr, index: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> tuple[sp.Expr, ...]:
        """Those of a sum, which move if it runs over entries."""
        runs = index == self.own.index or any(entry.has(index) for entry in term.atoms(sp.Indexed))
        return index, lo + self.first_sample * runs, hi + self.first_sample * runs

    @cached_property
    def symbols(self) -> dict[str, str]:
        """The LaTeX of each symbol, ours or the user's, that is not written as it is spelt."""
        own = self.own
        ours = {own.pfa: "pfa", own.t: "threshold", own.gamma: "gamma", own.statistic: "statistic", own.index: "index"}
        theirs = {name: tex for name, tex in self.overrides if name in self.taken or name == "x"}
        return theirs | {symbol.name: self.terms[term] for symbol, term in ours.items()}

    @cached_property
    def terms(self) -> dict[str, str]:
        own, chosen = self.own, dict(self.overrides)
        used, modelled = (
            {chosen.get(name) or spelt(name) for name in names} for names in (self.taken, self.parameters)
        )
        terms = self._rates(modelled)
        # To a statistician, L is the likelihood and ℓ its logarithm.
        ratios = () if self.statistics else ("L",) if self.fitted else ("L", r"\ell")
        terms["llr"] = next((tex for tex in ratios if tex not in used | self.spent), r"\mathrm{LLR}")
        named = {"threshold": own.t, "gamma": own.gamma, "statistic": own.statistic, "index": own.index}
        terms |= {term: spelt(symbol.name) for term, symbol in named.items()}
        if own.statistic.name == "x_bar":
            terms["statistic"] = rf"\bar{{{self._capital(chosen.get('x', 'x'))}}}"
        free = {*_LETTERS.get(self.preset, {}).values()} - used - {*chosen.values(), *terms.values()}
        terms |= {
            term: tex
            for term, tex in _LETTERS.get(self.preset, {}).items()
            if tex in free and named[term].name not in self.taken
        }
        terms["density"] = "p"
        terms |= self._borrowed_terms(terms, modelled | {*chosen.values()}, used)
        terms |= {
            _TERMS.get(name, name): tex
            for name, tex in self.overrides
            if name not in self.taken or name == own.index.name
        }
        x = self._capital(chosen.get("x", "x")) if self.several else chosen.get("x", "x")
        return terms | {"transpose": self.transpose, "observation": bold(x) if self.several else x}

    def _rates(self, modelled: set[str]) -> dict[str, str]:
        """In a story, and as the level, α and β can only mean the chances of the two errors."""
        terms = {term: _ENGINEERING[term] if tex in modelled else tex for term, tex in PRESETS[self.preset].items()}
        if self.patterns and not self.detects:
            terms |= {rate: rf"P({word} \mid {self._class(str(i))})" for rate, (word, i) in _OF_A_CLASS.items()}
        return terms

    def _borrowed_terms(self, terms: Mapping[str, str], reserved: set[str], used: set[str]) -> dict[str, str]:
        """The teacher's symbols, and others for those of ours that would then mean two things."""
        theirs = {term: tex for term, tex in self.borrowed if tex not in reserved}
        if self.statistics or self.patterns and not self.detects:  # These voices have symbols of their own for errors.
            theirs = {term: tex for term, tex in theirs.items() if term == "error" or not tex.startswith("P_")}
        if not self.statistics:  # To an engineer, a power is that of a signal.
            theirs = {term: tex for term, tex in theirs.items() if term not in ("pd", "pmiss") or tex.startswith("P_")}
        ours, other = ("of_mean", "of_data")[:: 1 if self.own.statistic.name == "x_bar" else -1]
        letter = theirs.pop(ours, theirs.pop("threshold", None))
        if letter not in (None, theirs.get("other"), theirs.get(other)):
            theirs["threshold"] = letter
        if "pd" not in theirs and "pmiss" in theirs and theirs["pmiss"].startswith("1 -"):
            del theirs["pmiss"]
        return self._with_spares(theirs, terms, used)

    def _with_spares(self, theirs: dict[str, str], terms: Mapping[str, str], used: set[str]) -> dict[str, str]:
        for term, spares in _SPARES.items():
            if term not in theirs and terms[term] in {*theirs.values(), *self.spent}:
                taken = {*used, *self.spent, *theirs.values(), *terms.values()}
                taken |= {"c'"} if "c" not in theirs.values() else set()
                theirs[term] = next((tex for tex in spares if tex not in taken), f"{terms[term]}_1")
        return theirs

    def term(self, name: str) -> str:
        """The LaTeX of one of our own symbols, such as "pfa", "H1" or "prior1"."""
        if name.startswith("prior"):
            place = name.removeprefix("prior")
            in_full = self.patterns and self.prior != "P" or not self.prior
            return f"P({self._class(place)})" if in_full else f"{self.prior}_{braced(self.number(place))}"
        return self._class(name[1:]) if name.startswith("H") else self.terms[name]

    def _class(self, place: str) -> str:
        """Classes that are not renamed take the letter of one that is, if that has its number."""
        chosen = dict(self.overrides)
        letter, _, number = chosen.get("H_0", "").rpartition("_")
        if not letter or number.strip("{}") != self.number("0"):
            letter = r"\omega" if self.patterns else "H"
        return chosen.get(f"H_{place}") or f"{letter}_{braced(self.number(place))}"

    def number(self, place: str) -> str:
        """What a class or an action is numbered. A letter stays as it is."""
        return str(int(place) + self.first_class) if place.isdecimal() else place

    def symbol(self, name: str) -> str:
        if name.endswith("_bar") and name[:-4] in self.samples and name not in self.parameters:
            return rf"\bar{{{self.entry(name[:-4])}}}"
        return self.symbols.get(name) or dict(self.letters).get(spelt(name), spelt(name))

    def expand(self, tex: str) -> str:
        """The wording's mathematics, with its notation commands replaced by plain LaTeX."""
        tex = re.sub(r"\\prior\{([^{}]*)\}", lambda match: f" {self.term('prior' + match[1].strip())}", tex)
        tex = re.sub(r"(?<== )0\.\d+(?= *($|,|\.(?!\d)))", lambda found: self.as_typed(found[0]), tex)
        tex = re.sub(r"(= 0\.\d+) \1(?= *($|,|\.(?!\d)))", r"\1", tex)  # Two spellings may have become one.
        tex = re.sub(r"(?<![A-Za-z])x(?=_\{?\\idx)", lambda _: self.variate, tex)
        tex = re.sub(r"(?<![A-Za-z_^])p(?=\([^()]*\\mid \\H|\(\\obs\))", self.terms["density"], tex)
        if "error" in self.terms:
            tex = tex.replace(r"\Prob(\mathrm{error})", f" {self.terms['error']}")
        if self.terms["pd"] == _POWER and self.terms["pmiss"] == r"\beta" and r"\PM = 1 - \PD" not in tex:
            tex = re.sub(r"1 - \\PD(?![A-Za-z])", r"\\PM", tex)
            tex = re.sub(r"\\PD(?![A-Za-z])", lambda found: _as_a_factor(r"1 - \PM", found), tex)
        if self.terms["pmiss"].startswith("1 -"):
            tex = re.sub(r"\\PM(?![A-Za-z])", lambda found: _as_a_factor(r"1 - \PD", found), tex)
        tex = re.sub(r"\\H(?:(\w)(?![a-z])|\{([^{}]*)\})|\\([A-Za-z]+)(?=(\s*[_^])?)", self._expanded, tex)
        for name, number in self.numbered:
            if {f"{letter}_{mark}" for letter in "sSn" for mark in (name, number)}.isdisjoint(self.parameters):
                tex = re.sub(rf"(?<![A-Za-z\\])([sSn])_(?:{name}|\{{{name}\}})", rf"\1_{number}", tex)
        if (names := self.terms.get("brackets")) and (index := self.terms["index"]).isalpha():  # x[n], and x^2[n].
            place = rf"{index}|\d" if self.several else index
            entry = rf"(?<![A-Za-z\\_^])([{names}])_(?:({place})|\{{\s*({place})\}})(\^2)?"
            tex = re.sub(entry, self._in_brackets, tex)
        return tex

    def _in_brackets(self, entry: re.Match[str]) -> str:
        """With a number, only a letter of the data is an entry: s_0 may be a signal of its own."""
        letter, place = entry[1], entry[2] or entry[3]
        if place.isdecimal() and (letter != self.variate or f"{letter}_{place}" in self.taken):
            return entry[0]
        return f"{letter}{entry[4] or ''}[{place}]"

    def relettered(self, tex: str) -> str:
        """The wording's own mathematics, with the problem's letters for those that it spells out."""
        for ours, theirs in self.letters:
            tex = tex.replace(ours, theirs)
        if (data := self.symbol("x")) != "x":
            tex = re.sub(
                r"(?<![A-Za-z\\])(d?)x(?![A-Za-z]|_\{?\\idx)",
                lambda found: found[1] + data + " " * (len(data) > 1),
                tex,
            )
        return tex

    def _expanded(self, match: re.Match[str]) -> str:
        digit, group, command, script = match.groups()
        if command is None:
            return self.term(f"H{(digit or group).strip()}")
        if command in ("test", "testrev"):
            if self.statistics:
                return r"\ge" if command == "test" else r"\le"
            sign = r"\gtrless" if command == "test" else r"\lessgtr"
            return rf"\underset{{{self.term('H0')}}}{{\overset{{{self.term('H1')}}}{{{sign}}}}}"
        if command not in _COMMANDS and command not in _OPERATORS:
            return match[0]
        tex = _OPERATORS.get(command) or self.terms[_COMMANDS[command]]
        before = match.string[: match.start()]
        if before.endswith(("_", "^")) or script and script[-1] in tex:
            return f"{{{tex}}}"
        return " " * (before[-1:].isalpha()) + tex


def _as_a_factor(difference: str, place: re.Match[str]) -> str:
    """A difference in the place of one symbol, in brackets unless it stands alone there."""
    before, after = place.string[: place.start()], place.string[place.end() :]
    opens = re.search(r"(^|[=(&{+<>]|(?<!\\),|\\(q?quad|[gl]e|approx|\\))\s*$", before)
    closes = re.match(r"\s*($|[=(),.&}+<>]|\\(q?quad|[gl]e|approx|\\)(?![a-z]))", after)
    return difference if opens and closes else f"({difference})"


def notation_of(problem: ProblemRecord, choice: Choice = None) -> Notation:
    """The problem's notation, with the caller's choice laid over it."""
    ours = {"preset", "first_index", "x", *_TERMS, *_COMMANDS.values()}
    for name in set(problem.notation) - ours - problem.taken_names:
        if not re.fullmatch(r"H_\d+", name):
            known = ", ".join((*sorted(problem.taken_names - {"x"}), "x", "H0", "H1", *_TERMS, "gamma"))
            raise InputError(f"notation: this problem has no symbol named {name}. It has {known}.")
    chosen = {**problem.notation, **({"preset": choice} if isinstance(choice, str) else choice or {})}
    preset, first = conventions.preset_for(problem, chosen.pop("preset", None)), chosen.pop("first_index", None)
    if preset not in PRESETS:
        raise InputError(f"notation: there is no preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    theirs, chosen = _from_the_words(problem, preset, first, chosen)
    first_class = conventions.first_class(problem, preset, first, chosen)
    return Notation(
        preset,
        overrides=tuple((canonical_name(name), checked(name, tex)) for name, tex in chosen.items()),
        own=problem.own,
        taken=problem.taken_names,
        several=problem.samples is not None or any(law.dimension for law in problem.hypotheses),
        decimals=bool(measured := measured_figures(problem)) or conventions.is_in_decimals(problem),
        prior=conventions.prior_letter(problem, first_class),
        measured=measured,
        first_sample=conventions.first_sample(problem, preset, first),
        first_class=first_class,
        samples=conventions.sample_names(problem),
        integers=problem.integers,
        counts=not problem.composite and any(law.discrete for law in problem.hypotheses),
        circular=any(law.complex for law in problem.hypotheses),
        detects=conventions.is_about_detection(problem),
        parameters=frozenset(symbol.name for symbol in problem.symbols if symbol != problem.false_alarm),
        borrowed=tuple(theirs.items()),
        stated=conventions.stated_numbers(problem),
        spent=letters.spent(problem),
        letters=letters.replacements(problem),
        squares=conventions.squares(problem),
        priors=frozenset(problem.priors if len(set(problem.priors)) > 1 else ()),
        typed=frozenset(map(sp.Rational, re.findall(r"(?<![\d.])\d{1,9}\.\d{1,9}", problem.words))),
        spellings=letters.spellings(problem),
        products=letters.products(problem, {symbol.name: spelt(symbol.name) for symbol in problem.symbols}),
        transpose=letters.transpose(problem),
        truth_first=conventions.has_truth_first(problem, first_class),
        shorthands=shorthands(problem),
        costs=conventions.names_of_costs(problem),
        fitted=bool(problem.composite),
        numbered=letters.of_the_samples(problem),
        extremes=letters.of_the_extremes(problem),
    )


def _from_the_words(
    problem: ProblemRecord, preset: str, first: str | None, chosen: dict[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The teacher's symbols for our terms, and the chosen symbols with those of the data and the classes added."""
    theirs = borrowed(problem) | ({"density": "f"} if preset == "statistics" and not problem.draws else {})
    theirs |= of_a_classifier(problem) if preset == "pattern_recognition" else {}
    letter = theirs.pop("x", None) or letters.of_the_data(problem, preset)
    if letter and {letter, letter.upper()}.isdisjoint(map(str, problem.symbols)):
        chosen.setdefault("x", letter)
        index = re.search(rf"(?i)(?<![a-z\\]){letter}_([ik])\b", problem.words)
        theirs = {"index": index[1]} | theirs if index and problem.index is None else theirs
    if problem.composite and chosen.get("T") == "X" and chosen.get("x", "x").isalpha():  # The count is the statistic.
        chosen["T"] = chosen["x"] = chosen.get("x", "x").upper()
    if (cut := letters.of_the_boundary(problem)) and "x" not in chosen:
        theirs.setdefault("threshold", cut)
    if (sequences := letters.bracketed(problem)) and not problem.in_matrices:
        theirs["brackets"] = sequences + chosen.get("x", "x") * chosen.get("x", "x").isalpha()
    if alternative := theirs.pop("H_1", None):
        chosen = {"H_1": alternative} | chosen
    if preset == "pattern_recognition" and (classes := letters.of_the_classes(problem)) and first is None:
        chosen = {"H_0": f"{classes}_1"} | chosen
    return theirs, chosen
