"""The letters that a teacher's words have spent, so that none of ours comes to mean two things."""

import re

import sympy as sp

from derive.model.problem import ProblemRecord

_MATH = re.compile(r"\$\$?(.+?)\$|\\[(\[](.+?)\\[)\]]", re.DOTALL)
_NOT_LETTERS = re.compile(r"\\(?:text|mathrm|operatorname|begin|end)\{[^{}]*\}|[_^](?:\{[^{}]*\}|\w)|\\[A-Za-z]+")
_BOLD = r"(?:\\(?:mathbf|boldsymbol|bm|vec)\s*\{{?{0}\}}?|{0})"
_COVARIANCE = re.compile(rf"covariance(?: matrix)?(?: is)?,? \$+\s*({_BOLD.format('[CKR]')})\s*(?:=|\$)")
_ENERGY = re.compile(r"(?<![A-Za-z\\{])((?:\\mathcal\{E\}|E)(?:_[sb])?)(?![A-Za-z_(\[])(?: *= *([^$,]*))?")
_OURS_TOO = {
    "L": r"log[- ]likelihood[- ]ratio,? \$L|LLR,? \$L|L(\([^()]*\))? *= *\\l(n|og)",
    "T": r"statistic,? (is )?\$T|(?<![\w^\\])T *(\([^()]*\))? *(=(?! *[\d.]+ *(\$|\\))|[<>]|\\[gl]e|\\gtrless)",
    "t": r"(threshold|value),? \$t|([<>]|\\[gl]eq?|\\gtrless) *t *[$.,)]|\$t\$[- ](test|stat|dist)",
    "w": r"weight|w\}?\^\{?(T|t|\\top|\\mathsf)",
}
"""Words which show that the teacher means by a letter what we do."""


def _formulas(problem: ProblemRecord) -> str:
    return " , ".join(one or other for one, other in _MATH.findall(problem.words))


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
    if r"\Sigma" not in formulas and (covariance := _COVARIANCE.search(problem.words)):
        found[r"\boldsymbol{\Sigma}"] = f" {covariance[1]}"
    return tuple(found.items())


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
    return found[found.lastindex or 0].lower() if found else None
