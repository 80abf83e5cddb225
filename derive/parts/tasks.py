"""What a teacher's statement asks, where it has no parts and no `ask`: by its words, and by the keys beside it."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from derive.model.distributions import Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord
from derive.parts.worded import BY_THE_NORMAL_LAW

_NAMED = {
    "discriminant": r"discriminant",
    "weights": r"weight vector|weights",
    "llr": r"(find|derive|compute|write|give)[^.,]*likelihood.ratio(?!.(test|rule|detector|statistic))",
    "statistic": r"likelihood.ratio.test|\bLRT\b|(sufficient|test) statistic",
    "distribution": r"distribution of (the|its|this) (test )?statistic|its distribution",
    "roc": r"\bROC\b|receiver operating",
    "auc": r"\bAUC\b|area under",
    "ml": r"\bML\b|maximum.likelihood (rule|test|detector|receiver|classifier|decision)",
    "map": r"\bMAP\b|posteriori|minim\w+.(the )?(probability.of.)?error",
    "minimax": r"minimax",
    "ump": r"\bUMP\b|uniformly most|\b(also|still|remain)\b[^.?]*\b(best|most powerful)",
    "bhattacharyya": r"bhattacharyya",
    "chernoff": r"chernoff",
    "kl": r"kullback|\bKL\b",
    "union": r"union bound",
    "distance": r"mahalanobis",
    "confusion": r"confusion",
    "clt": BY_THE_NORMAL_LAW,
    "exact": r"\bexact|compar",
    "mle": r"\bMLEs?\b|\bestimat(e|es|or|ors)\b",
    "interval": r"confidence (interval|bound|limit)",
    "wilks": r"wilks|-2 ?\\?(ln|log)|\bG\^2|large.sample|asymptotic",
    "wald": r"\bwald",
    "score": r"\bscore (test|stat)|\brao\b|pearson'?s? (chi|stat|test|\$)",
    "conditional": r"fisher'?s exact",
    "locally_best": r"locally (most|best|optim)|\bLMP\b",
    "p_value": r"\bp\W*value",
    "function": r"power (function|curve)",
    "rates": r"\bP_?\{?(\\\w+\{)?[FD]|false.alarm|detection prob|probability of detection",
    "error": r"\berror|misclassif|\bP_?\{?e\b",
    "rejection": r"(probability|chance|rate) of reject|reject\w* (rate|probability)|how often[^.]*reject",
    "rule": r"\b(find|derive|determine|design|construct|obtain|give|show|sketch|what (is|are))\b[^.?]*"
    r"\b(test|rule|detector|receiver|classifier|regions?|boundar|threshold|critical value)",
    "decides": r"\b(rule|detector|receiver|classif|regions?|boundar|decision|decide)",
    "best": r"\bbest\b|most powerful|optim|neyman",
    "neyman": r"neyman|\bNP\b|most powerful",
    "merit": r"\bsize\b|\bpower\b|\brisk\b(?! of (each|deciding))",
    "threshold": r"threshold",
    "chance": r"posterior|probability that|how likely",
    "verdict": r"classif|deci|assign|belong|conclu|which|should|action|\brisk",
    "normal": r"\bz\W*(test|stat)|normal approx|large.sample",
    "ratio": r"likelihood|wilks|-2 ?\\?l|\bG?LRT\b",
}


def asked_in_words(problem: ProblemRecord, kind: str, task: str, known: Collection[str]) -> tuple[str, ...]:
    """As a part's `ask`. `task` is the sentences that ask, and `known` the names of the problem's numbers."""
    said = {name for name, pattern in _NAMED.items() if re.search(pattern, task, re.IGNORECASE)}
    words = _with_unknowns(problem, said, known) if kind == "composite" else _of_known_laws(problem, said, kind)
    return tuple(dict.fromkeys(words))


def _among(said: set[str], *names: str) -> list[str]:
    return [name for name in names if name in said]


def _with_unknowns(problem: ProblemRecord, said: set[str], known: Collection[str]) -> Iterator[str]:
    yield from _among(said, "mle")
    tests = _among(said, "wilks", "wald", "score", "conditional", "locally_best")
    cells = problem.composite.cells if problem.composite else ()
    by_z = "normal" in said and "ratio" not in said and "observed" in problem.given
    if by_z and problem.hypotheses[0].discrete:
        tests = ["score"]  # On counts, this is the z test.
    elif by_z and _tests_normal_means(problem) and not said & {"wald", "score"}:
        tests = ["z_of_means" if _estimates_a_variance(problem) else "glrt"]
    elif not tests and cells and "observed" in problem.given:
        tests = ["wilks" if "ratio" in said else "score"]
    elif not tests and "equal_tails.p_value" in known and "ratio" not in said:
        tests = ["equal_tails"]
    elif not tests and "wilks.p_value" in known and "glrt.p_value" not in known:
        tests = ["wilks"]
    elif not tests or "ratio" in said and "observed" not in problem.given:
        tests = ["glrt", *tests]
    yield from tests
    yield from ["power_function"] * ("function" in said)
    yield from _among(said, "ump", "interval")
    yield from ["power"] * ("power" in problem.given)


def _tests_normal_means(problem: ProblemRecord) -> bool:
    law, model = problem.hypotheses[0], problem.composite
    if not (model and model.has_model and isinstance(law, Named) and law.family is NORMAL):
        return False
    return len(model.samples) <= 2 and problem.index is None and not model.conditions[0].has(*_in_the_variance(law))


def _estimates_a_variance(problem: ProblemRecord) -> bool:
    return bool(problem.composite and {*problem.composite.unknowns} & _in_the_variance(problem.hypotheses[0]))


def _in_the_variance(law: Any) -> set[Any]:
    return law.arguments[1].free_symbols


def _criteria(problem: ProblemRecord, said: set[str]) -> list[str]:
    given = problem.given
    found = {*_among(said, "ml", "map", "minimax"), *["rule"] * ("rule" in given)}
    if "costs" in given and ("minimax" not in said or "priors" in given):
        found.add("bayes")
    elif "priors" in given:
        found.add("map")
    if "false_alarm" in given and ("rule" not in given or "best" in said):
        found.add("neyman_pearson")
    if not found and said & {"error", "decides"} and not said & {"statistic", "roc", "rates", "neyman", "ump"}:
        found.add("map")
    return _among(found, "ml", "map", "bayes", "minimax", "neyman_pearson", "rule")


def _of_known_laws(problem: ProblemRecord, said: set[str], kind: str) -> Iterator[str]:
    criteria, given, data = _criteria(problem, said), problem.given, "observed" in problem.given
    if "clt" in said and "exact" not in said and criteria == ["neyman_pearson"] and "best" not in said:
        # The approximation is all that is asked.
        yield "clt.samples_needed" if "power" in given else "clt.p_value" if data else "clt"
        return
    yield from _among(said, "discriminant", "weights")
    if kind == "binary":
        yield from _among(said, "llr")
        yield from ["statistic"] * bool(said & {"statistic", "neyman"} and not criteria or {"statistic", "roc"} <= said)
        yield from _among(said, *["threshold"] * (not criteria and "neyman" not in said), "distribution")
        yield from ["pfa", "pd"] * ("rates" in said and not criteria)
        yield from _among(said, "roc", "auc")
    # A test that is only carried out, or only sized, is not set out first.
    sized = given & {"power", "target_error"}
    if "rule" in said or not sized and (not data or said & {"error", "function", "rates", "merit", "threshold"}):
        yield from criteria
    yield from ["bayes.rejection", *["bayes.error"] * ("error" in said)] * ("rejection" in said and "costs" in given)
    yield from [f"{name}.confusion" for name in criteria[-1:] if "confusion" in said]
    yield from ["power_function"] * ("function" in said)
    yield from _among(said, "ump", *["clt"] * ("rule" not in given), "bhattacharyya", "chernoff", "kl", "union")
    yield from ["distance"] * ("distance" in said and not data)
    if "power" in given:
        yield "design" if "rule" in given else "samples_needed" if problem.find is None else "strength_needed"
    yield from ["target_error"] * ("target_error" in given)
    if data and "chance" in said and not said & {"verdict", "p_value"} and "priors" in given:
        yield "observed.posterior"
    elif data:
        yield "observed.p_value" if "p_value" in said and "false_alarm" not in given else "observed"
