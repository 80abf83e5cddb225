"""What a part's own text adds to its `ask`: which of a test's results it speaks of."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from derive.model.costs import TOTALS
from derive.model.parts import Part
from derive.model.problem import ProblemRecord, names_in
from derive.parts.classes import of_a_classifier
from derive.parts.customs import as_is_customary
from derive.questions.energy import energy_to_noise

POWER_FUNCTION = "power_function"
BY_THE_NORMAL_LAW = r"(normal|gaussian) approx|central limit|\bCLT\b"
_TESTS = ("neyman_pearson", "unrandomised", "rule", "ml", "map", "bayes", "minimax")
_SPOKEN_OF = {
    "pfa": r"\bsize\b|significance|type[ -]?(I|1|one)\b|alpha|α|false.(alarm|positive)|specificity|"
    r"\bP_?\{?(\\\w+\{)?F",
    "pd": r"\bpower\b|detection prob|probability of detection|\bP_?\{?(\\\w+\{)?D\b|"
    r"\bhit (rate|prob)|sensitivity|true.positive",
    "pmiss": r"type[ -]?(II|2|two)\b|beta\b(?! *(\(|distrib|dens))|β|\bmiss|false.negative|\bP_?\{?(\\\w+\{)?M",
    "risk": r"\brisk|expected (cost|loss)|probability of error|\bP_?\{?e\b|"
    r"(?<!\b[I12] )(?<!\bII )error probability",
    "best": r"\bbest\b|most powerful|optim|compare (it|this|these|them|with)|neyman",
    "uniform": r"\bUMP\b|uniformly most",
    "favourable": r"favou?rable",
    "function": r"power (function|curve)|power.* as a function",
    "p_value": r"p\W*value|attained|observed significance",
    "plain": r"(non|not|un|without)\W*randomi|at most|not exceed",
    "test": r"\b(rule|test|detector|receiver|classifier|regions?|boundar|threshold|G?LRT)",
    "score": r"\berr|wrong|misclass|\brisk(?!\W+(rule|class|decision))|\bcost\b|\bloss\b|"
    r"perform|how (well|often|likely)|chance|\bP_?\{?e\b",
    "total": r"\b(its|and( the)?) (\w+ )?(risk|error|probability of error|\$?P_?\{?e)\b",
    "both": r"(two|both|each) (types?|kinds?) of error|both error|two error prob|(first|second) kind|types? I and II",
    "performance": r"performance",
    "chance": r"(?<!prior )(?<!posterior )probabilit|\brate\b|\b(that|this|the) minimum\b|its value",
    "verdict": r"evidence|conclu|\bdecide|\bdecision\b(?! (rule|region|bound))|significant\b|carry out|support|"
    r"(^|[.,] )(test|do|does|is|are|can|should|would)\b",
    "normal": rf"{BY_THE_NORMAL_LAW}|approximate (p\W*value|test)|\bz\W*(test|stat)",
    "exact": r"\bexact",
    "form": r"\b(of|has|have|takes?) the form|\bform of\b|\b(what|which) form\b|for (large|small) values",
    "show": r"\b(show|prove|verify)\b",
    "enr": r"\bENR\b|energy.to.noise",
    "level": r"\blevel\b",
    "constant": r"\b(find|determine|give|compute|where)\b[^.]*(threshold|constant|critical value|\b[ck]\b)|\d ?\\?%",
    "lettered": r"([<>]=?|\\[gl]eq?\b|\\gtrless) *([ckt]|\\gamma|\\eta|\\tau)\b",
    "estimate": r"\b(find|compute|give|calculate|obtain|derive)\b[^.]*(\bestimat(e|or)|\bMLE)",
    "find": r"\b(find|derive|construct|obtain|determine|give)\b(?!.*\b(no|not|whether|exists?)\b)",
}
_SCORED = r"[- ](the )?(probability.of.)?(error|risk)(.rate|.probability)?+"
_LEAST = re.compile(rf"(minimi[sz]\w+|(?<=\bfor )minimum){_SCORED}|(minim\w+|least|smallest){_SCORED}(?![.?]|$)", re.I)
_PRICED = re.compile(
    r"\b(an?|each|every) (miss|false.(alarm|positive|negative)|type \w+ error)(ed detection)?\b(?! (prob|rate))", re.I
)
"""As in "a miss costs 5", which asks for no rate."""
_SCORE = dict.fromkeys(("z_test", "pearson", "rao"), "score")
_WITH_UNKNOWNS = ("glrt", "equal_tails", "wilks", "wald", "score", "conditional", *_SCORE)
_ANY_THRESHOLD = re.compile(r"in terms of|function of|express|formula|(?<!this )(?<!that )threshold|gamma|\\eta", re.I)
_UNCORRECTED = re.compile(r"\b(no|not|without|ignor\w+)\b[^.]*\b(continuity|correction)", re.I)
_LEVELLED = ("neyman_pearson", "unrandomised", "rule")
_RATES = {"size": "pfa", "alpha": "pfa", "beta": "pmiss"}


def repeating(part: Part, before: Sequence[Part]) -> Part:
    """With the text of the parts that it says to repeat: those that it names, or else the last."""
    if not re.search(r"\b(repeat|redo|rework)\b", part.words, re.IGNORECASE):
        return part
    named = [one for one in before if f"({one.letter})" in part.words] or before[-1:]
    return replace(part, text=(*(run for one in named for run in (*one.text, " ")), *part.text))


def as_worded(part: Part, kind: str, earlier: Sequence[str], later: Sequence[str]) -> list[str]:
    """The part's `ask`, with a whole test narrowed to the results that its text names. The others are other parts'."""
    text = _LEAST.sub("best", part.words)  # "The minimum-error rule" asks for no error.
    text = " ".join(one for one in re.split(r"(?<=[.?;])\s", _PRICED.sub("", text)) if not _is_only_costs(one))
    said = {name for name, pattern in _SPOKEN_OF.items() if re.search(pattern, text, re.IGNORECASE)}
    said |= {"pfa", "pmiss"} if "both" in said else set()
    if any(word.endswith("_needed") for word in part.problem.ask):  # The power that it speaks of is the target.
        said -= {"pd", "pmiss"}
    if kind == "composite":
        problem = replace(part.problem, ask=_by_its_test(part.problem, said, earlier))
        return _with_unknowns(problem, said, [*earlier, *later])
    ask = [re.sub(r"^np\b", "neyman_pearson", word) for word in part.problem.ask]
    posterior = "observed.posterior" if "observed" in part.problem.given else "discriminant"
    ask = [posterior if word == "posterior" and not part.problem.conditions else word for word in ask]
    ask = of_a_classifier(ask, part)
    if kind == "binary" and _asks_for_the_form(said, part.problem):
        ask = ["statistic" if word in ("neyman_pearson", "neyman_pearson.rule") else word for word in ask]
    words = _of_a_pair(part, ask, said, earlier, later) if kind == "binary" else _error_first(ask, earlier)
    only_rule = "test" in said and not said & {"score", "pd", "pmiss"} and kind != "table"
    if "ml" in words and "pd" in said and "pmiss" not in said and kind == "binary":
        words = [
            one
            for word in words
            for one in (["ml.rule", *["ml.pfa"] * ("pfa" in said), "ml.pd"] if word == "ml" else [word])
        ]
    whole = ("neyman_pearson", *("ml", "map", "bayes") * (not said & {"pfa", "chance"}))
    words = [f"{word}.rule" if only_rule and word in whole else word for word in words]
    # A total that the text names is given here, though a later part asks for it again.
    totals = [TOTALS[word] for word in words if word in ("map", "bayes") and "total" in said]
    return [*dict.fromkeys((*words, *(total for total in totals if _is_left(total, later))))]


def _error_first(ask: list[str], earlier: Sequence[str]) -> list[str]:
    """Among several classes, the error has to be found before it can be brought down to a target."""
    aimed = {"target_error", "map.samples_needed", "map.strength_needed"} & {*ask}
    found = {"map", "ml", "map.error", "ml.error"} & {*ask, *earlier}
    return ["map.error"] * bool(aimed and not found) + ask


def _is_left(total: str, later: Sequence[str]) -> bool:
    """Whether a whole test would leave its total to a later part, which asks for it or for one of its rates."""
    return any(word == total or word.startswith(f"{total.partition('.')[0]}.p") for word in later)


def _asks_for_the_form(said: set[str], problem: ProblemRecord) -> bool:
    """Whether it wants the best test only up to its constant."""
    if said & {"pd", "pmiss", "constant"}:
        return False
    levelled, sized = problem.false_alarm is not None, bool(said & {"pfa", "level"})
    if {"show", "lettered"} <= said:
        return not (levelled and sized)
    return not sized and ("form" in said or "show" in said and not levelled)


def _by_its_test(problem: ProblemRecord, said: set[str], earlier: Sequence[str]) -> tuple[str, ...]:
    """A p-value is that of the test in hand, and on counts the normal approximation is the z test."""
    tests = [word.partition(".")[0] for word in (*earlier, *problem.ask) if word.startswith(_WITH_UNKNOWNS)]
    test = _SCORE.get(tests[-1], tests[-1]) if tests and "exact" not in said else "glrt"
    counts = problem.hypotheses[0].discrete and not getattr(problem.composite, "cells", ())
    if "normal" in said and "exact" not in said and counts and test != "wald":
        names = {"glrt": "score", "observed": "score", "glrt.p_value": "score.p_value", "p_value": "score.p_value"}
    else:
        names = {"p_value": f"{test}.p_value"} if test != "glrt" else {}
    return tuple(names.get(word, word) for word in problem.ask)


def _is_only_costs(sentence: str) -> bool:
    asks = re.search(r"\b(find|compute|calculate|what|how|give|determine|derive|design)\b", sentence, re.IGNORECASE)
    return bool(re.search(r"\bcost", sentence)) and not asks


def _with_unknowns(problem: ProblemRecord, said: set[str], others: Sequence[str]) -> list[str]:
    """A part that asks for a conclusion or an estimate has it, whatever a later part asks."""
    names = {POWER_FUNCTION: "pd", f"glrt.{POWER_FUNCTION}": "glrt.pd"} | {k: f"glrt.{v}" for k, v in _RATES.items()}
    names |= {"power": "glrt.pd"} if problem.power is None else {}
    names |= {"distribution": "statistic", "lrt": "glrt", "likelihood_ratio": "glrt", "roc": "pd"}
    words = [names.get(word, word) for word in problem.ask]
    true = any(one.name in problem.values for one in getattr(problem.composite, "unknowns", ()))
    if "glrt" in words and said & {"pd", "performance"} and not true and not {"pd", POWER_FUNCTION} & {*others, *words}:
        words.append("pd")
    if "uniform" in said and "ump" not in words and {"glrt", "glrt.rule"} & {*words}:
        words.append("ump")
    tests = {"glrt", "glrt.rule", "glrt.p_value", "p_value"} & {*words}
    concludes = tests and "verdict" in said and {"observed", "false_alarm"} <= problem.given
    # The whole test has a p-value and a power, which the text may not ask for.
    wishes = said & {"pd", "pmiss", "function", "score", "chance", "p_value"}
    if not wishes and (concludes or "test" in said and "observed" not in problem.given):
        words = ["glrt.rule" if word == "glrt" else word for word in words]
    estimates = "estimate" in said and not any(word.startswith(("mle", "estimates")) for word in (*words, *others))
    return [*["mle"] * estimates, *["observed"] * bool(concludes), *words]


def _of_a_pair(part: Part, ask: list[str], said: set[str], earlier: Sequence[str], later: Sequence[str]) -> list[str]:
    text, problem = part.words, part.problem
    test = "rule" if problem.rule is not None else "neyman_pearson"
    ask = [_of_the_test(word, test, part, earlier) for word in ask]
    if {"observed", "false_alarm"} <= problem.given and "verdict" in said and "observed" not in (*ask, *later):
        ask += ["observed"] * any(word.endswith("p_value") and "clt" not in word or word == test for word in ask)
    if "design" in ask and problem.power is not None and not any("_needed" in word for word in (*ask, *earlier)):
        ask.insert(ask.index("design"), "samples_needed" if problem.find is None else "strength_needed")
    ask = [*_before(ask, said, part, {*earlier, *later}), *ask]
    ask = as_is_customary(ask, problem, "p_value" in said, earlier)
    if part.problem.hypotheses[0].discrete and part.problem.false_alarm is not None:
        ask = _on_counts(ask, "plain" in said and not re.search(r"(?<![-nt] )\brandomi", text), earlier, part)
    words = [one for word in ask for one in _narrowed(word, said, part)]
    words += _after(ask, said, earlier, later)
    words += ["enr_needed"] * bool("enr" in said and {"strength_needed", "power"} & {*ask} and energy_to_noise(problem))
    if "observed" in ask and "p_value" in said and "unrandomised.threshold" not in problem.ask:
        words = [word for word in words if word != "unrandomised.threshold"]
    if _is_two_sided(part.problem):
        words = [re.sub(r"^(observed\.)?p_value$", "observed.p_value_two_sided", word) for word in words]
    for place, word in enumerate(words):
        test, _, key = word.partition(".")
        if test in ("rule", "neyman_pearson") and key in ("pd", "power") and "function" in said:
            # A number as well, if the text has a value at which to take it.
            at = part.own_values or re.search(r"\b(at|when|for|if)\b[^.]*(\d|\{\{)", text.rpartition("function")[2])
            words[place : place + 1] = [f"{test}.{POWER_FUNCTION}", *[f"{test}.pd"] * bool(at)]
            break
    return [*words, *_approximated(words, text)]


def _approximated(words: Sequence[str], text: str) -> list[str]:
    """The given rule's rates by the central limit theorem, if the text asks for that."""
    if not re.search(BY_THE_NORMAL_LAW, text, re.IGNORECASE):
        return []
    prefix = "uncorrected" if _UNCORRECTED.search(text) else "approximate"
    rates = (_RATES.get(key, key) for test, _, key in (word.partition(".") for word in words) if test == "rule")
    return [f"{prefix}.{rate}" for key in rates for rate in ("pfa", "pd", "pmiss") if key in ("", rate)]


def _of_the_test(word: str, test: str, part: Part, earlier: Sequence[str]) -> str:
    """A rate with no test's name is that of the given rule, of the test at the text's level, or of the last one."""
    problem, level = part.problem, part.problem.false_alarm
    if word == "clt" and test == "rule" and level is None:  # It is the given rule that is approximated.
        return test
    if word in _RATES or word == "power" and problem.power is None:
        return f"{test}.{_RATES.get(word, 'pd')}"
    typed = level is not None and level.is_number and ("{false_alarm" in part.words or _has_number(part.words, level))
    last = [one.partition(".")[0] for one in earlier if one.startswith(_TESTS)][-1:]
    if word in ("pfa", "pd", "pmiss") and last and test != "rule" and not typed:
        free = _ANY_THRESHOLD.search(part.words) or last[0] in _LEVELLED and level is None
        return word if free else f"{last[0]}.{word}"
    if word in ("pd", "pmiss") and (test == "rule" or typed) or word == "pfa" and test == "rule":
        return f"{test}.{word}"
    return "neyman_pearson.rule" if word == "threshold" and typed and test != "rule" else word


def _has_number(text: str, number: sp.Expr) -> bool:
    """As 0.001, 0.1%, 1e-3 or 10^{-3}."""
    text = re.sub(r"(?:(?<=\d) *\\(?:times|cdot) *10|(?<![\d.])(1)0)\^\{?(-\d+)\}?", r"\1e\2", text)
    found = re.findall(r"(\d*\.?\d+(?:e-\d+)?) ?(\\?%)?", text)
    return any(math.isclose(float(digits) / (100 if percent else 1), number) for digits, percent in found)


def _is_two_sided(problem: ProblemRecord) -> bool:
    """Whether H1 only says what a parameter is not, and no value says on which side it lies."""
    missing = {*problem.missing(problem.values)}
    return any(isinstance(fact, sp.Ne) and names_in(fact) & missing for fact in problem.assume)


def _on_counts(ask: list[str], plain: bool, earlier: Sequence[str], part: Part) -> list[str]:
    """A decision on counts tosses no coin, unless it is by a test that an earlier part has found with one."""
    if (
        plain
        and {*ask} & (whole := {"neyman_pearson", "neyman_pearson.rule"})
        and not any(".p" in word for word in ask)
    ):
        return ["unrandomised" if word in whole else word for word in ask]
    tests = [word.partition(".")[0] for word in earlier if word.startswith(_TESTS)]
    own = part.problem.rule is not None or any(word.startswith(_TESTS) for word in ask)
    by_level = "observed" in ask and not own and tests[-1:] in ([], ["unrandomised"])
    return ["unrandomised.threshold"] * by_level + ask


def _narrowed(word: str, said: set[str], part: Part) -> list[str]:
    problem, rates = part.problem, [rate for rate in ("pd", "pmiss") if rate in said]
    if word == POWER_FUNCTION:
        return [f"{'rule' if problem.rule is not None else 'neyman_pearson'}.{word}"]
    free = problem.rule is not None and problem.free_constant(problem.values) is not None
    if word == "rule" and "best" in said and said & {"show", "pmiss"} and not free and "risk" not in said:
        return [f"rule.{key}" for key in (*["pfa"] * ("pfa" in said), *rates, "shortfall")]
    if word == "rule" and said & {"pfa", "pd", "pmiss", "risk"} and "best" not in said:
        keys = ["constant"] if free else ["pfa"] * ("pfa" in said)
        return [f"rule.{key}" for key in (*keys, *rates, *["risk"] * ("risk" in said))]
    if word == "neyman_pearson" and rates:
        return [f"{word}.{key}" for key in ("rule", *rates)]
    return [f"{word}.{key}" for key in ("threshold", "pfa", *rates)] if word == "unrandomised" else [word]


def _before(ask: Sequence[str], said: set[str], part: Part, others: set[str]) -> list[str]:
    """To find a uniformly most powerful test of a level is first to find its threshold."""
    finds = {"neyman_pearson", "np", "neyman_pearson.rule", "np.rule", "unrandomised", "unrandomised.threshold"}
    levelled = part.problem.false_alarm is not None and not finds & {*others, *ask}
    return ["neyman_pearson.rule"] * ("ump" in ask and levelled and "find" in said)


def _after(ask: Sequence[str], said: set[str], earlier: Sequence[str], later: Sequence[str]) -> Iterator[str]:
    yield from ["observed.p_value"] * ("observed" in ask and "p_value" in said)
    finds = {"neyman_pearson", "neyman_pearson.rule", "unrandomised", "statistic"} & {*ask}
    yield from ["ump"] * bool(finds and "uniform" in said and "ump" not in (*ask, *later, *earlier))
    yield from ["minimax.prior"] * ("minimax" in ask and "favourable" in said)
    for test in (word for word in ask if word in ("map", "bayes", "minimax")):
        yield from (
            f"{test}.{rate}" for rate in ("pfa", "pd", "pmiss") if rate in said and f"{test}.{rate}" not in later
        )
