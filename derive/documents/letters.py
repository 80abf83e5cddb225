"""The letters that a teacher's words have spent, so that none of ours comes to mean two things."""

import re
from collections.abc import Mapping
from itertools import permutations

import sympy as sp

from derive.documents.digits import terminating
from derive.model.distributions import GaussianVector
from derive.model.problem import ProblemRecord
from derive.parsing.statement import formulas_in

_NOT_LETTERS = re.compile(r"\\(?:text|mathrm|operatorname|begin|end)\{[^{}]*\}|[_^](?:\{[^{}]*\}|\w)|\\[A-Za-z]+")
_BOLD = r"(?:\\(?:mathbf|boldsymbol|bm|vec)\s*\{{?{0}\}}?|{0})"
_COVARIANCE = re.compile(rf"covariance(?: matrix)?(?: is)?[,:]?\s+\$({_BOLD.format('[CKRS]')})\s*(?:=|\$)")
_NORMAL = re.compile(rf"N\}}?\([^,()]{{1,60}}, *({_BOLD.format('[CKRS]')})\)")
_MEAN = re.compile(rf"({_BOLD.format('m')})_\{{?[01ijk]\b")
_ENERGY = re.compile(r"(?<![A-Za-z\\{])((?:\\mathcal\{E\}|E)(?:_[sb])?)(?![A-Za-z_(\[])(?: *= *([^$,]*))?")
_DECIMAL = re.compile(r"(?<![\d.])(?:(?:(\d(?:\.\d{1,6})?) *\\(?:times|cdot) *)?10\^\{(-\d\d?)\}|\d{1,6}\.\d{1,9})")
_ONE_OBSERVATION = re.compile(
    r"(?:\b(?:[Ll]et|[Oo]bserv\w+|reading|envelope|measurement|counts?|output|voltage"
    r"|variable|sample|feature|[Tt]he number),? "
    r"\$([A-Za-z])\$(?! times)|number of [\w -]{1,40},? \$([A-Za-z])\$|(?:\$|H_\w *(?::|\\colon) *)([A-Za-z]) *\\sim"
    r"|\$([A-Za-z])\$,? (?:is |be |denotes? )?the number of"
    r"|\$([A-Z])\$ (?:has|is|follows) (?:the |an? )?"
    r"(?:density|pdf|distrib|normal|Gauss|Poisson|binomial|expon|uniform|\$N\())"
)
_BOUNDARY = re.compile(
    r"(?:(?:threshold|boundary|(?:decision|crossover) point)[^.$=<>]{0,30}?|(?:[Ff]ind|[Cc]ompute) )"
    r"\$?(?<![A-Za-z])((?:x|\\hat\{x\})_[0B]|x\^\{?\*\}?)(?![\w^(])"
)
_NAME = r"(?<![A-Za-z\\_^{])([A-Z](?:_\w|_\{\w+\})?)"
_EXTREMES = {"min": "smallest|least|minimum", "max": "largest|greatest|maximum"}
_ORDERED = re.compile(r"(([A-Z])_1) *<[^$]*< *(\2_(?:\w|\{\d+\}))\$[^.$]{0,30}order statistics")
_OURS_TOO = {
    "L": r"log[- ]likelihood[- ]ratio,? \$L|LLR,? \$L|L(\([^()]*\))? *= *\\l(n|og)",
    "T": r"statistic,? (is )?\$T|(?<![\w^\\])T *(\([^()]*\))? *(=(?! *[\d.]+ *(\$|\\))|[<>]|\\[gl]e|\\gtrless)",
    "t": r"(threshold|value),? \$t|([<>]|\\[gl]eq?|\\gtrless) *t *[$.,)]|\$t\$[- ](test|stat|dist)",
    "w": r"weight|w\}?(_\w)?\^\{?(T|t|\\top|\\mathsf)",
}
"""Words which show that the teacher means by a letter what we do."""


def _formulas(problem: ProblemRecord) -> str:
    return " , ".join(formulas_in(problem.words))


def letters_in(problem: ProblemRecord) -> str:
    """The teacher's formulas without their commands and scripts."""
    return _NOT_LETTERS.sub(" ", _formulas(problem))


def spent(problem: ProblemRecord) -> frozenset[str]:
    """Those of our letters that the teacher's formulas have for something else."""
    letters = letters_in(problem)
    return frozenset(one for one, same in _OURS_TOO.items() if one in letters and not re.search(same, problem.words))


def replacements(problem: ProblemRecord) -> tuple[tuple[str, str], ...]:
    """Symbols that the wording spells out, each with the one that this problem has in its place."""
    found: dict[str, str] = {}
    formulas = _formulas(problem)
    if "w" in spent(problem):
        free = [one for one in "hgvu" if one not in letters_in(problem) and one not in problem.taken_names]
        found |= {r"\mathbf{w}": rf"\mathbf{{{free[0]}}}", "w_0": f"{free[0]}_0"} if free else {}
    covariance = _COVARIANCE.search(problem.words) or _NORMAL.search(formulas)
    if r"\Sigma" not in formulas and covariance:
        found[r"\boldsymbol{\Sigma}"] = f" {covariance[1]}"
    if r"\mu" not in formulas and (mean := _MEAN.search(formulas)):
        found[r"\boldsymbol{\mu}"] = f" {mean[1]}"
    elif r"\mu" not in formulas and _are_the_signals(problem, formulas):
        found[r"\boldsymbol{\mu}"] = r"\mathbf{s}"
    only_the_dimension = problem.in_matrices and str(problem.hypotheses[0].dimension) == "d"
    if only_the_dimension and r"\Delta" not in formulas and re.search(r"(?<![A-Za-z])d\^\{?2", formulas):
        found[r"\Delta"] = " d"
    return tuple(found.items())


def _are_the_signals(problem: ProblemRecord, formulas: str) -> bool:
    """Whether the teacher lists s_0, s_1 and so on, and they are the means, entry for entry."""
    listed = re.findall(r"\\mathbf\{s\}_(\d) *= *[\[(]([^\])]*)", formulas)
    theirs = {int(place): entries.replace(" ", "") for place, entries in listed}
    means = (law.mean if isinstance(law, GaussianVector) else () for law in problem.hypotheses)
    return bool(theirs) and theirs == {place: ",".join(map(str, mean)) for place, mean in enumerate(means)}


def transpose(problem: ProblemRecord) -> str:
    """The teacher's sign for it."""
    found = re.search(r"(?:[)\]]|matrix\}|\\math(?:bf)\{\w\})\^\{?(t|\\top)(?![a-z])", _formulas(problem))
    vectors = any(law.dimension for law in problem.hypotheses)
    return found[1] if found and vectors else r"\mathsf{T}"


def bracketed(problem: ProblemRecord) -> str:
    """The letters of the sequences that the teacher writes as x[k] or x[0]."""
    letters = re.findall(r"(?<![A-Za-z\\])([a-z])(?:_\w|\^2)?\[[ikmn\d]\]", _formulas(problem))
    sequences = {symbol.name for symbol in problem.symbols if not symbol.is_Symbol}
    letters += ["x"] * any("_" in name for name in sequences)  # Such a sequence is always written s_0[k].
    return "".join(sorted({*letters, *(name for name in sequences if letters and len(name) == 1)}))


def energy_letter(problem: ProblemRecord, total: sp.Sum) -> str:
    """The teacher's letter if it is for this very sum, and otherwise one that is not theirs."""
    theirs = _ENERGY.findall(_formulas(problem))
    signal = total.function.as_base_exp()[0]
    squares = (
        rf"\\sum(?:[_^](?:\{{[^{{}}]*\}}|\w))*\s*{signal.base.name}(?:\^2|\[\w\]|_\w)+" if signal.is_Indexed else None
    )
    whole = any(signal in law.expressions() for law in problem.hypotheses[1:]) and "energy" in problem.words
    for letter, meaning in theirs:
        if squares and re.fullmatch(squares, meaning.strip(" .")) or whole and r"\sum" not in meaning:
            return letter
    return r"\mathcal{E}_0" if theirs or "E" in problem.taken_names else r"\mathcal{E}"


def of_the_data(problem: ProblemRecord, preset: str) -> str | None:
    """The letter of the observation, from a list such as Z_1, ..., Z_n or a ratio L(y), where the teacher has no x."""
    several = problem.composite and len(problem.composite.samples) > 1
    if several or not problem.hypotheses or re.search("[xX]", letters_in(problem)):
        return None
    listed = "YZWT" if preset == "statistics" else "YZyzr"
    found = re.search(
        rf"(?<![A-Za-z\\])(?:([{listed}])_1, *(?:\w_2, *)?\\[lc]?dots|(?:L|\\Lambda)\(([yzr])\))", _formulas(problem)
    )
    found = found or re.search(r"\$([YRZyrz])\$ (?:has|is) (?:the |a )?(?:density|pdf|distrib)", problem.words)
    alone = problem.samples is None and not problem.hypotheses[0].dimension
    single = alone and (not problem.composite or preset == "statistics")
    if not single:
        found = found or re.search(rf"(?<![A-Za-z\\])([{listed}])(?:_[ik]|\[[ikn]\]) *(?:=|\\sim)", _formulas(problem))
    if found or not single:
        return found[found.lastindex or 0].lower() if found else None
    # The noise, n or w, has a law too, and other letters are ours.
    allowed = "yrzv" + "kdm" * problem.hypotheses[0].discrete
    named = (one[one.lastindex or 0].lower() for one in _ONE_OBSERVATION.finditer(problem.words))
    lone = re.findall(r"(?<![A-Za-z])[yY](?![A-Za-z])", letters_in(problem))
    return next((letter for letter in named if letter in allowed), "y" if lone else None)


def of_the_samples(problem: ProblemRecord) -> tuple[tuple[str, str], ...]:
    """Each sample's name with its number, where the teacher writes s_1 and n_2 for our s_x and n_y."""
    names = [one.name for one in problem.composite.samples] if problem.composite else []
    marks = {*re.findall(r"(?<![A-Za-z\\])[sSn](?:\^2)?_\{?(\w)", _formulas(problem))} - {"p"}
    numbered = len(names) > 1 and marks and marks <= {*map(str, range(1, len(names) + 1))}
    return tuple((name, str(place)) for place, name in enumerate(names, 1) if numbered)


def of_the_extremes(problem: ProblemRecord) -> tuple[tuple[str, str], ...]:
    """The teacher's names for the least and the greatest sample, under "min" and "max"."""
    ordered = _ORDERED.search(problem.words)
    found = {"min": ordered[1], "max": ordered[3]} if ordered else {}
    for word, said in _EXTREMES.items():
        of_the_sample = r"(?:of (?:\S+ ){0,4})?(?:observ|order stat|sample|them\b|these\b)"
        in_words = rf"\${_NAME}\$ (?:be|is|denotes?) the (?:{said}) {of_the_sample}"
        in_symbols = rf"{_NAME} *= *\\{word}(?:_\w|_\{{[^{{}}]*\}})? *(?:\(|\\\{{)? *[A-Z]_[1i] *(?:[,$)]|\\\}})"
        if named := re.search(in_words, problem.words) or re.search(in_symbols, problem.words):
            found[word] = named[1]
    return tuple((word, name) for word, name in found.items() if name not in map(str, problem.symbols))


def of_the_classes(problem: ProblemRecord) -> str | None:
    """The letter C, where the teacher counts classes from C_1 and has no ω."""
    found = re.search(r"(\\mathcal\{C\})_1|(?:class(?:es)?,? \$|\(\$(?=C_1\$\))|\\mid *|\| *)(C)_1", problem.words)
    return found[found.lastindex or 0] if found and not re.search(r"\\omega|C\}?_0", problem.words) else None


def of_the_boundary(problem: ProblemRecord, words: str | None = None) -> str | None:
    """A threshold on one observation that is named after it, as x_0 or x^*, in these words or else in any."""
    found = _BOUNDARY.search(problem.words if words is None else words)
    single = problem.samples is None and len(problem.hypotheses) == 2 and not problem.hypotheses[0].dimension
    return found[1] if found and single and "x_0" not in map(str, problem.symbols) else None


def spellings(problem: ProblemRecord) -> tuple[tuple[str, str], ...]:
    """Each fraction that the teacher always writes in one way, which is not ours: ours, and theirs."""
    ways: dict[str, set[str]] = {}
    for found in _DECIMAL.finditer(problem.words):
        number = sp.Rational(f"{found[1] or 1}e{found[2]}" if found[2] else found[0])
        if number.q > 1 and (ours := terminating(number)):
            ways.setdefault(ours, set()).add(found[0])
    kept = {ours: theirs.pop() for ours, theirs in ways.items() if len(theirs) == 1 and ours not in theirs}
    # Beside 0.10, the opposite chance is 0.90.
    opposite = {f"0.{10 - int(ours[2])}": theirs for ours, theirs in kept.items() if re.fullmatch(r"0\.\d0", theirs)}
    return (*kept.items(), *((ours, f"{ours}0") for ours in opposite if ours not in ways))


def products(problem: ProblemRecord, symbols: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    """The pairs of these symbols, by their letters, of which the teacher writes the first just before the second."""
    formulas = re.sub(r"\\,|\s", "", _formulas(problem))
    written = {name: tex for name, tex in symbols.items() if tex in formulas}
    pairs = (pair for pair in permutations(written, 2) if written[pair[0]] + written[pair[1]] in formulas)
    return frozenset((first.partition("_")[0], second.partition("_")[0]) for first, second in pairs)
