"""A claim in the course's own symbols, such as `power = ..` or a renamed `x`, respelt in those of the problem."""

import re

from derive.model.problem import ProblemRecord
from derive.parsing import canonical_name
from derive.parsing.names import NAME

_RESULTS = {"l": "llr", "t": "threshold", "p_fa": "pfa", "p_d": "pd", "p_m": "pmiss", "pm": "pmiss"}
_RESULTS |= {"np": "neyman_pearson"}
_RATES = {"alpha": "pfa", "size": "pfa", "power": "pd", "beta": "pmiss"}
"""A statistician's words. Without a threshold they speak of the test that the problem is about."""


def result_named(written: str, problem: ProblemRecord, of_a_threshold: bool) -> str:
    """`of_a_threshold` is whether the claim is a function of t."""
    renamed = {canonical_name(tex): name for name, tex in problem.notation.items() if name not in problem.taken_names}
    *prefix, last = (renamed.get(canonical_name(word), word) for word in written.split("."))
    if (rate := _RATES.get(canonical_name(last).lower())) and prefix[:1] not in (["mle"], ["mle_h0"]):
        tests = (
            ["glrt"]
            if problem.composite
            else ["rule"] * ("rule" in problem.ask and "neyman_pearson" not in problem.ask)
        )
        tests += ["neyman_pearson"] * (problem.false_alarm is not None)
        return ".".join([*(map(_usual, prefix) if prefix or of_a_threshold else tests[:1]), rate])
    return ".".join(
        [*map(_usual, prefix), canonical_name(last) if prefix[:1] in (["mle"], ["mle_h0"]) else _usual(last)]
    )


def _usual(word: str) -> str:
    return _RESULTS.get(word.lower(), word.lower())


def respelt(formula: str, problem: ProblemRecord) -> str:
    """A symbol that the model itself uses keeps that meaning."""
    own, ours = problem.own, {symbol.name for symbol in problem.symbols}
    meanings = {"t": own.t, "threshold": own.t, "gamma": own.gamma, "P_FA": own.pfa, "pfa": own.pfa}
    names = (
        {"X": "x", "alpha": own.pfa.name} if problem.notation.get("preset") == "statistics" or problem.composite else {}
    )
    for name, tex in problem.notation.items():
        if name in ours or name == "x" or name in meanings:
            symbol = canonical_name(tex.strip("$"))
            names |= {symbol: name if name in ours else str(meanings.get(name, name))}
            names |= {symbol.upper(): "x"} if name == "x" and "X" in names else {}

    def plain(found: re.Match[str]) -> str:
        name = canonical_name(found[0])
        stem, _, place = name.partition("_")
        if name in ours or stem in ours:
            return found[0]
        return f"x_{place}" if place and names.get(stem) == "x" else names.get(name, found[0])

    return re.sub(NAME, plain, formula) if names else formula
