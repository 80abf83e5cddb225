"""What the words of a question about a classifier add to its `ask`."""

import re
from collections.abc import Sequence
from typing import Any

from derive.analysis.classifier.features import chances_of
from derive.derivation.several import as_gaussian
from derive.model.costs import TOTALS
from derive.model.parts import Part, Story
from derive.model.problem import ProblemRecord

_FIND = r"\b(?:find|compute|derive|give|write|plot|sketch|show|express|determine|calculate|obtain|what)\b"
_POSTERIORS = rf"{_FIND}(?:(?!maximum|great|larg|rule)[^.])*(?:posterior|p\(\\omega_. *(?:\\mid|\|) *(?:\\mathbf)?\W?x)"
_RISK = r"\brisk|expected (cost|loss)"
_ACCEPTED = r"\b(among|on|of|for|given|when|if)\b[^.,?]*\b(accepted|(not|non|un)\W?rejected|does not reject|remaining)"
_BORDER = r"\b(threshold|boundar|region)"
_MOVES = (
    rf"\b(mov(e[sd]?|ing)|shift\w*)\b|which (direction|way)|{_BORDER}[^.?]*\b(chang|affected)"
    rf"|\b(happens|[ae]ffect|compare|change)[^.?]*{_BORDER}"
    r"|\bhow \w+ (it|this|they) (change|differ)|\bcompare (it |this |them )?(with|to) (that of |part )*\([a-z]\)"
)
_RULES = r"(rule|classifier|case|criteri|threshold|boundar)"
_EACH_RULE = (
    rf"\b(both|each|either|the two|all three)( of)?( the| these)?( two| three)?( decision)? {_RULES}"
    r"|\([a-z]\),? and [^.]*\([a-z]\)"
)
_LISTED = r"\b(list|enumerate|tabulate|regions?)\b|\b(which|each|every|all)\b[^.?]*\b(vector|pattern|outcome|combinat)"
_REGIONS_BY_NAME = r"regions?\b[^.?]*(?<![a-z\\])r\}?_\{?[12i]\b(?!\}?\()"
_NAMED = {
    "posterior": r"posterior|probabilit|likely|chance|confiden|how (sure|certain)"
    r"|p\((\\omega_.|\S*error\}?|e) *(\\mid|\|)",
    "cost": "risk|expected (cost|loss)",
    "distance": "mahalanobis",
    "likelihoods": "likelihood ratio",
}


def is_about_patterns(problem: ProblemRecord) -> bool:
    notation = problem.notation
    return notation.get("preset") == "pattern_recognition" or r"\omega" in notation.get("H_0", "")


def leads_with_the_first(problem: ProblemRecord) -> bool:
    """Whether the teacher's one discriminant is positive for the first class."""
    text = " ".join(map(plain_text, (problem.statement, *(part.text for part in problem.parts))))
    text = re.sub(r"\\(boldsymbol|mathbf|bm|vec|mid|vert|left|right)|[{}\s\\$|]", "", text)
    if problem.in_matrices:
        return not re.search(r"mu_?2-mu_?1|g_?2(\(x\))?-g_?1", text)
    if not problem.hypotheses[0].dimension:  # The courses put the first class on top of the likelihood ratio.
        return not re.search(r"omega_2\)/?[pf]\(xomega_1", text)
    return len(problem.costs) == 2 and bool(
        re.search(r"mu_?1-mu_?2|g_?1(\(x\))?-g_?2|omega_1(if|when)[^.,]*>0(?!\.\d)", text)
    )


def plain_text(text: Story) -> str:
    return "".join(str(getattr(run, "tex", run)) for run in text).lower()


def spelt_out(words: Sequence[str], question: Part, problem: ProblemRecord, patterns: bool) -> list[str]:
    """The words of a part's `ask`, as its text means them."""
    text = plain_text(question.text)
    found = _by_their_names(_on_the_way(words, text, problem), text, problem)
    found = _with_totals(found, text if patterns else "")
    if patterns:
        found = _as_errors_and_risks(found, text, problem)
    if problem.hypotheses[0].discrete and problem.hypotheses[0].dimension and re.search(_LISTED, text):
        found = _with_outcomes(found, text)
    elif _is_on_a_line(problem) and re.search(_REGIONS_BY_NAME, text) and patterns:
        for name in TOTALS:
            found = _replaced(found, f"{name}.rule", f"{name}.rule", f"{name}.outcomes")
    at_a_point = any(word.startswith("observed") for word in words)
    if not at_a_point and ("posterior" in question.problem.ask or re.search(_POSTERIORS, text)):
        return ["posteriors", *(word for word in found if word != "discriminant" or "discriminant" in text)]
    return _with_weights(found, text, problem)


def _is_on_a_line(problem: ProblemRecord) -> bool:
    """Whether it decides among the classes alone, by one real observation, and is given in numbers."""
    law, plain = problem.hypotheses[0], len(problem.costs) == len(problem.hypotheses)
    return plain and not (law.dimension or law.discrete or problem.decision_parameters or problem.samples)


def _replaced(words: Sequence[str], old: str, *new: str) -> list[str]:
    return [*dict.fromkeys(one for word in words for one in (new if word == old else [word]))]


def _on_the_way(words: Sequence[str], text: str, problem: ProblemRecord) -> list[str]:
    """To classify an observation is to give the decision, and whatever else the question names on the way to it."""
    lacking = {
        "distance": not all(map(as_gaussian, problem.hypotheses)),
        "cost": "costs" not in problem.given,
        "likelihoods": len(problem.hypotheses) > 2 or bool(problem.readings),
    }
    named = [key for key, pattern in _NAMED.items() if re.search(pattern, text) and not lacking.get(key)]
    found = _replaced(words, "observed", *(f"observed.{key}" for key in named))
    if "observed.cost" in found and not re.search(r"\bmap\b|a.posteriori|minimum.error", text):
        return _replaced(found, "observed.map", "observed.bayes")
    return found


def _by_their_names(words: list[str], text: str, problem: ProblemRecord) -> list[str]:
    """A word that stands for several results, narrowed to those that the text names."""
    if not re.search(r"\blog|\\ln", text):
        words = _replaced(words, "llr", "ratio")
    # With a reject option, the chances of the actions come to two rates.
    if len(problem.costs) == len(problem.hypotheses) + 1 and "reject" in text and "confusion" not in text:
        words = _replaced(words, "confusion", "rejection")
    if len(problem.costs) > len(problem.hypotheses) and {"bayes.error", "rejection"} & {*words}:
        words = [*words, "bayes.accepted"] if re.search(_ACCEPTED, text) else words
    bounds = [name for name in ("bhattacharyya", "chernoff") if name in text]
    return _replaced(words, "bounds", *bounds) if bounds and "kullback" not in text else words


def _as_errors_and_risks(words: list[str], text: str, problem: ProblemRecord) -> list[str]:
    """A classifier is judged by its errors or its risk, where a test is judged by its power."""
    if not re.search(r"detect|power|correct|p_\W*(\w+\W)?d\b", text):
        words = _replaced(words, "neyman_pearson.pd", "neyman_pearson.pmiss")
    if re.search(r"(overall|total|average) (probability of )?error", text):
        words = _replaced(words, "neyman_pearson.pmiss", "neyman_pearson.error")
        if "neyman_pearson.error" in words and re.search("this (rule|classifier|boundary|threshold)", text):
            words = _replaced(words, "neyman_pearson.rule")
    if "costs" in problem.given and re.search(_RISK, text) and not re.search("most powerful|neyman", text):
        words = _replaced(words, "rule", "rule.risk")
    return words


def _with_outcomes(words: list[str], text: str) -> list[str]:
    """A rule on discrete features is listed vector by vector: after its inequality, if that is asked for too."""
    inequality = re.search("boundar|plane|surface|linear|weight", text)
    for name in TOTALS:
        words = _replaced(words, f"{name}.rule", *[f"{name}.rule"] * bool(inequality), f"{name}.outcomes")
    return words


def _with_weights(words: list[str], text: str, problem: ProblemRecord) -> list[str]:
    """Two classes with a linear rule have one discriminant, which is given by its weights."""
    if chances_of(problem) and re.search("linear|weight", text):
        words = _replaced(words, "bayes.rule", "linear", "bayes.rule")
        words = words if problem.samples else _replaced(words, "map.rule", "weights")
    one_function = re.search(r"weight|bias|w_0|g\(", text) and not re.search(r"g_[^-]*$|functions|each class", text)
    if one_function and len(problem.hypotheses) == 2 and _has_weights(problem):
        return _replaced(words, "discriminant", "weights")
    return words


def _with_totals(words: list[str], text: str) -> list[str]:
    """A classifier's error is one number, whatever its rule. Rates come before the total that is made of them."""
    if "error" in text and not re.search(r"each|both|two|type|false|miss\b|conditional|given|risk|cost|powerful", text):
        totals = {"ml.pfa": "ml.error", "ml.pmiss": "ml.error", "rule": "rule.error", "rule.risk": "rule.error"}
        words = [*dict.fromkeys(totals.get(word, word) for word in words)]
    for name, total in TOTALS.items():
        rates = [word for word in words if word in (f"{name}.pfa", f"{name}.pmiss") and total in words]
        words = [one for word in words if word not in rates for one in ([*rates, word] if word == total else [word])]
    return words


def _has_weights(problem: ProblemRecord) -> bool:
    laws: Any = problem.hypotheses
    first, second = laws if problem.in_matrices else map(as_gaussian, laws)
    if first and second:
        return first.covariance == second.covariance
    return bool(problem.hypotheses[0].dimension and problem.hypotheses[0].discrete)


def is_on_the_posterior(question: Part) -> bool:
    """Whether it only asks to show a rule that it states in posterior probabilities."""
    text = plain_text(question.text)
    shown = re.search(rf"(show|prove) that.*({_NAMED['posterior']})", text) and question.problem.ask == ("bayes.rule",)
    return bool(shown) and not re.search(r"\b(find|regions?|boundar|interval)", text)


def asks_how_it_moves(question: Part) -> bool:
    return not question.answer and bool(re.search(_MOVES, plain_text(question.text)))


def asks_for_each_rule(question: Part) -> bool:
    return bool(re.search(_EACH_RULE, plain_text(question.text)))


def wants_numbers(question: Part) -> bool:
    """Whether a part that has values for every parameter is to be worked with them in."""
    text = plain_text(question.text)
    in_symbols = re.search(r"in terms of|as a function|show that|formula|expression|in general", text)
    return not in_symbols and bool(question.own_values or re.search(r"compute|calculate|evaluate|numer|values", text))
