"""The symbols that a teacher's own words use for our quantities, so that a solution can use them too."""

import re
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from derive.model.problem import ProblemRecord
from derive.model.symbols import DATA
from derive.parsing.statement import formulas_in

_GREEK = r"\\(?:gamma|eta|tau|lambda|kappa|xi|zeta)(?![a-z])"
_LETTER = rf"((?:{_GREEK}|[cCkK]|t|V_T)(?:'+|\^\*|_\\alpha|_0)?)"
_COMPARED = re.compile(
    rf"([^=:]*?)(?:[<>]=?|\\[gl]eq?(?![a-z])|\\gtrless|\\lessgtr)\s*{_LETTER}\s*(?:\\\}}|[.,)]|$)", re.DOTALL
)
_SAMPLE = r"[xXyYrR]"
_STATISTIC = re.compile(
    rf"(\\\{{|P\()?\s*(\|?{_SAMPLE}\|?|T(\(.*\))?|{_SAMPLE}_\{{\(.+\)\}}|\\(sum|max|min)(?![a-z]).*|{_SAMPLE}_1 *\+.*)"
)
_MEAN = re.compile(rf"(\\\{{|P\()?\s*(\\(bar|overline)\s*\{{?{_SAMPLE}\}}?|\\frac\{{?1\}}?\{{?[nN]\}}?\s*\\sum[^^]*)")
_NAMED = re.compile(rf"(?:threshold|critical value),? (?:of )?\${_LETTER}\$")
_SUBJECT = re.compile(r"log-likelihood|ratio|LRT|statistic|mean|correlat|energy|filter|count|sum\b|\$[xyr]\$")
_RATES = {
    "pfa": r"P_(?:[Ff]|\{(?:\\\w+\{)?(?:F|FA|fa|f)\}?\})",
    "pd": r"P_(?:[Dd]|\{(?:\\\w+\{)?[Dd]\}?\})",
    "pmiss": r"P_(?:[Mm]|\{(?:\\\w+\{)?(?:M|MD|md|m|miss)\}?\})",
}
_OBSERVATION = re.compile(
    r"\$ ([yYrR])(?: *\\sim|\[|_1, *\\[lc]?dots| *= [^$]*\+ *[nw]\b)|[fp](?:_\w)?\(([yr]) *[;|)\\]"
    r"|H_\w *(?::|\\colon) *([yYrR]) *(?:=|\\sim)"
)
_OBSERVED = re.compile(r"(?:envelope|observation|observe|sample|output|variable) \$([yYrR])\$|\$([YR])\$ (?:is|has)\b")
_COUNT = re.compile(r"\bcounts?,? \$[kK](\$|_[01i])")
_OF_THE_MODEL = re.compile(r"H_|\\sim|[fp](_\w)?\(|e\^|\\exp")
_OF_A_TEST = re.compile(r"\\gtrless|\\lessgtr|P[(_]")
_NAMED_SUM = re.compile(r"\$([SUVWYZ]) *= *(\\sum(_\S+|_\{[^}]*\}\S*)? *X_i|X_1 *\+[^$^]*X_\{?\w+\}?) *([$<>]|\\[gl]e)")
_ERROR = re.compile(r"(?<![\w\\])(P_[eE](?![\w(^])|P_\{(?:e|E|err|error)\}(?![(^])|P\(e\))")
_MASS = re.compile(r"P\((?:x|\\mathbf\{x\}) *(?:\||\\mid)")
_THETA = re.compile(r"(?:threshold|boundary)(?: is| at)? \$?\\theta(?![_^(])(?! *= *[\d.])")
_POWER = re.compile(r"power(?: function)?,? \$(\\beta|\\pi|\\gamma|K|Q)(?:\(|\$)")


def borrowed(problem: ProblemRecord) -> dict[str, str]:
    """The teacher's LaTeX for our terms. "ratio_threshold" is what the ratio itself is compared with."""
    formulas = formulas_in(problem.words)
    found, joined = _of_the_rates(problem, " ".join(formulas)), " $ ".join(["", *formulas, ""])
    if problem.priors[2:] == () and (alternative := re.search(r"H_(?:[aA]|\{[aA]\})(?!\w)", joined)):
        found["H_1"] = alternative[0]
    if len(problem.hypotheses) == 2 and not problem.composite and problem.rule is None:
        found |= _of_the_thresholds(problem, formulas)
    if problem.hypotheses and not (problem.composite or problem.draws or problem.hypotheses[0].dimension):
        found |= _of_the_data(problem, joined)
    elif problem.composite and len(problem.composite.samples) == 1:
        found |= _of_sequences(problem, joined, "x")
    return {term: tex for term, tex in found.items() if tex}


def of_a_classifier(problem: ProblemRecord) -> dict[str, str]:
    """The teacher's names for the error and the threshold, and their capital for the chance of an outcome."""
    formulas = " $ ".join(formulas_in(problem.words))
    found = {"error": named[0]} if (named := _ERROR.search(formulas)) else {}
    found |= {"threshold": r"\theta"} if cuts_at_theta(problem, problem.words) else {}
    capital = _MASS.search(formulas) and all(law.discrete for law in problem.hypotheses)
    return found | ({"density": "P"} if capital else {})


def cuts_at_theta(problem: ProblemRecord, words: str) -> bool:
    """Whether these words ask for a threshold θ on one observation. One on a ratio or a posterior is another."""
    single = problem.samples is None and len(problem.costs) == len(problem.hypotheses) == 2
    other = re.search(r"\bratio|posterior|\\Lambda", problem.words) or "theta" in map(str, problem.symbols)
    return bool(single and not problem.hypotheses[0].dimension and not other and _THETA.search(words))


def _of_the_rates(problem: ProblemRecord, formulas: str) -> dict[str, str]:
    found = {}
    for rate, pattern in _RATES.items():
        if symbol := re.search(rf"(?<![\w\\]){pattern}(?![\w}}])", formulas):
            found[rate] = symbol[0] if re.fullmatch(r"P_(\w|\{\w+\}|\{\\mathrm\{\w+\}\})", symbol[0]) else ""
    if any(tex and "mathrm" not in tex for tex in found.values()):  # The three are set in one style.
        found = {"pfa": "P_{FA}", "pd": "P_D", "pmiss": "P_M"} | {rate: tex for rate, tex in found.items() if tex}
    if power := _POWER.search(problem.words):
        found |= {"pd": power[1]} | ({"pmiss": r"1 - \beta"} if power[1] == r"\beta" else {})
    return found


def _of_the_thresholds(problem: ProblemRecord, formulas: list[str]) -> dict[str, str]:
    """A letter in a density or a hypothesis, as in x > τ, is the story's. So is one that each sample is counted by."""
    model = " ".join(one for one in formulas if _OF_THE_MODEL.search(one) and not _OF_A_TEST.search(one))
    inner = {str(name) for total in _sums_in_rules(problem) for name in total.function.free_symbols}
    letters = [(term, letter) for term, letter in _thresholds(problem, formulas) if letter.lstrip("\\") not in inner]
    rivals = _constants_of_rivals(problem)
    letters = [("other" if letter.lstrip("\\") in rivals else term, letter) for term, letter in letters]
    return {term: letter for term, letter in reversed(letters) if not re.search(_alone(letter), model)}


def _constants_of_rivals(problem: ProblemRecord) -> set[str]:
    """Of the parts' rules on a vector, which seldom weight its components as the best test does."""
    vectors = [part.problem for part in problem.parts if problem.hypotheses[0].dimension]
    return {str(one.free_constant(one.values)) for one in vectors if one.rule is not None}


def with_named_sum(problem: ProblemRecord, statistic: sp.Basic | None, whole: ProblemRecord) -> ProblemRecord:
    """With the teacher's letter for the sum of the samples, where that is the rule's statistic, or else ours."""
    named = _NAMED_SUM.search(problem.words)
    statistics = [statistic] if problem.rule is None else problem.rule.atoms(sp.Sum) or [None]
    summed = all(isinstance(one, sp.Sum) and getattr(one.function, "base", None) == DATA for one in statistics)
    letter = named[1] if named else _as_in_a_rule(whole)
    if not (letter and summed) or "T" in problem.notation or letter in map(str, problem.symbols):
        return problem
    return replace(problem, notation={**problem.notation, "T": letter}, taken_names=problem.taken_names - {letter})


def _as_in_a_rule(problem: ProblemRecord) -> str:
    """The working of a given rule calls its sum Y, so a test on the same sum in another part does too."""
    terms = {getattr(total.function, "base", None) for total in _sums_in_rules(problem)}
    free = not any(re.search(r"(?<![A-Za-z\\])[YyT](?![a-z])", one) for one in formulas_in(problem.words))
    return "Y" if terms == {DATA} and free and "x" not in problem.notation else ""


def _sums_in_rules(problem: ProblemRecord) -> set[sp.Sum]:
    return {
        total for part in problem.parts if part.problem.rule is not None for total in part.problem.rule.atoms(sp.Sum)
    }


def _alone(letter: str) -> str:
    return rf"(?<![A-Za-z\\]){re.escape(letter)}(?![A-Za-z])(?!\])"


def _of_the_data(problem: ProblemRecord, formulas: str) -> dict[str, str]:
    """The letter of the observation, where the teacher has no x, and that of the sample index."""
    found, data = {}, _OBSERVATION.search(formulas) or _OBSERVED.search(problem.words)
    if not re.search(r"(?<![A-Za-z\\])[xX](?![a-z])", formulas) and data:
        found["x"] = data[data.lastindex or 0].lower()
    elif not re.search(r"(?<![A-Za-z\\])[xX](?![a-z])", formulas) and _COUNT.search(problem.words):
        free = problem.index is None and {"k", "K", "i"}.isdisjoint(map(str, problem.symbols))
        found |= {"x": "k", "index": "i"} if free and problem.hypotheses[0].discrete else {}
    if re.search(r"(?<![A-Za-z\\])f(_\w)?\([xyr]", formulas):
        found["density"] = "f"
    return found | _of_sequences(problem, formulas, found.get("x", "x"))


def _of_sequences(problem: ProblemRecord, formulas: str, data: str) -> dict[str, str]:
    """The letters that the teacher indexes in square brackets, and the index."""
    found = {}
    if (problem.composite or problem.samples is not None) and (
        sequences := re.findall(r"(?<![A-Za-z\\])([a-z])(?:_\w)?\[[ikn]\]", formulas)
    ):
        found["brackets"] = "".join(sorted({*sequences, data}))
    index = re.search(rf"(?<![A-Za-z\\]){data}(?:\[([ikn])\]|_([ik])\b)", formulas, re.IGNORECASE)
    return found | ({"index": index[1] or index[2]} if index and problem.index is None else {})


def _thresholds(problem: ProblemRecord, formulas: list[str]) -> Iterator[tuple[str, str]]:
    """Each letter under what it is compared with. One for anything "other" must not be taken for our threshold."""
    for left, letter in (found for formula in formulas for found in _COMPARED.findall(formula)):
        left = left.rpartition(r"\mid")[2].strip()
        if re.fullmatch(r"\\Lambda\s*(\(.*\))?", left) and r"\gtrless" in problem.words:
            yield "ratio_threshold", letter
        if re.match(r"(\\\{)?\s*\\prod[^(]*$", left):
            yield "of_product", letter
        yield "of_mean" if _MEAN.fullmatch(left) else "of_data" if _STATISTIC.fullmatch(left) else "other", letter
    for named in _NAMED.finditer(problem.words):
        subject = _SUBJECT.findall(problem.words[: named.start()].rpartition("\n")[2])[-2:]
        if subject[-1:] in (["ratio"], ["LRT"]):
            yield "gamma" if subject[0] == "log-likelihood" else "ratio_threshold", named[1]
        else:
            yield "of_mean" if subject[-1:] == ["mean"] else "threshold", named[1]
