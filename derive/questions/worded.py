"""What a part's own text adds to its `ask`, between two known hypotheses: which of a test's results it speaks of."""

import re
from collections.abc import Iterator, Sequence

from derive.model.parts import Part

POWER_FUNCTION = "power_function"
_SPOKEN_OF = {
    "pfa": r"\bsize\b|significance|type[ -]?(I|1|one)\b|alpha|α|false.alarm|\bP_?\{?(\\\w+\{)?F",
    "pd": r"\bpower\b|detection prob|probability of detection|\bP_?\{?(\\\w+\{)?D\b",
    "pmiss": r"type[ -]?(II|2|two)\b|beta\b(?! *(\(|distrib|dens))|β|\bmiss|\bP_?\{?(\\\w+\{)?M",
    "risk": r"\brisk|expected (cost|loss)|probability of error|error probability|\bP_?\{?e\b",
    "best": r"\bbest\b|most powerful|optim|compare|neyman",
    "prior": r"favou?rable|\bprior",
    "function": r"power (function|curve)|power.* as a function",
    "p_value": r"p\W*value|attained|observed significance",
    "find": r"\b(find|derive|construct|obtain|determine|give)\b(?!.*\b(no|not|whether|exists?)\b)",
}


def as_worded(part: Part, others: Sequence[str]) -> list[str]:
    """The part's `ask`, with a whole test narrowed to the results that its text names. `others` are the other asks."""
    text = "".join(str(getattr(run, "tex", run)) for run in part.text)
    said = {name for name, pattern in _SPOKEN_OF.items() if re.search(pattern, text, re.IGNORECASE)}
    words = [one for word in part.problem.ask for one in _narrowed(word, said, part, others)]
    for place, word in enumerate(words):
        test, _, key = word.partition(".")
        if test in ("rule", "neyman_pearson", "np") and key in ("pd", "power") and "function" in said:
            # A number as well, if the text has a value at which to take it.
            at = part.own_values or re.search(r"\b(at|when|for|if)\b[^.]*(\d|\{\{)", text.rpartition("function")[2])
            words[place : place + 1] = [f"{test}.{POWER_FUNCTION}", *[f"{test}.pd"] * bool(at)]
            break
    return words


def _narrowed(word: str, said: set[str], part: Part, others: Sequence[str]) -> Iterator[str]:
    problem = part.problem
    free = problem.rule is not None and problem.free_constant(problem.values) is not None
    rates = [rate for rate in ("pd", "pmiss") if rate in said]
    if word == POWER_FUNCTION:
        yield f"{'rule' if problem.rule is not None else 'neyman_pearson'}.{word}"
    elif word == "rule" and said & {"pfa", "pd", "pmiss", "risk"} and "best" not in said:
        keys = ["constant"] if free else ["pfa"] * ("pfa" in said)
        yield from (f"rule.{key}" for key in (*keys, *rates, *["risk"] * ("risk" in said)))
    elif word in ("neyman_pearson", "np") and rates and not any(other.startswith(f"{word}.p") for other in others):
        yield from (f"{word}.{key}" for key in ("rule", *rates))
    elif word == "unrandomised":
        yield from (f"{word}.{key}" for key in ("threshold", "pfa", *rates))
    else:
        finds = ("neyman_pearson", "np", "neyman_pearson.rule", "np.rule", "unrandomised", "unrandomised.threshold")
        levelled = problem.false_alarm is not None and not {*finds} & {*others, *problem.ask}
        yield from ["neyman_pearson.rule"] * (word == "ump" and levelled and "find" in said)
        yield word
        yield from ["observed.p_value"] * (word == "observed" and "p_value" in said)
        yield from ["minimax.prior"] * (word == "minimax" and "prior" in said)
