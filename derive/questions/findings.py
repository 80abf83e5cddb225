"""Answers that are words rather than numbers, as plain text for the terminal and for JSON."""

import sympy as sp

from derive.parsing import to_text
from derive.questions.needed import Needed
from derive.questions.uniform import Uniformity

_UNREACHABLE = {
    "same": "the hypotheses are the same, so the power equals the level for every {name}",
    "certain": "H1 can give any data that H0 can, so a miss is never impossible",
    "level": "H0 can give any data that H1 can, so a test with no false alarms never detects",
    "limit": "the power is still only {power:.6g} at {name} = {last:,.0f}, the most that was tried",
    "sequence": "the known sequence ends after {last:,.0f} samples, with a power of {power:.6g}",
    "range": "no value of {name} that the assumptions allow was found to give it; the nearest power was {power:.6g}",
}


def why_unreachable(found: Needed, unknown: sp.Symbol) -> str:
    reason = _UNREACHABLE[found.why_not].format(name=unknown.name, power=found.power, last=found.last)
    return f"the target power is out of reach: {reason}"


def uniformity_in_words(found: Uniformity) -> str:
    over = " and ".join(symbol.name for symbol in found.parameters)
    if found.reason == "monotone":
        known = f", if {' and '.join(symbol.name for symbol in found.known)} is known" * bool(found.known)
        return (
            f"the test is uniformly most powerful over {over}{known}: L is monotone, always the same way, in a "
            "statistic that does not depend on it, so H0 alone sets the region"
        )
    if found.reason == "opposite":
        sides = (
            f"{'large' if case.direction > 0 else 'small'} values if {to_text(sp.And(*case.when))}"
            for case in found.cases
        )
        return f"no uniformly most powerful test exists: the best test decides H1 for {' but for '.join(sides)}"
    if found.reason == "example":
        settings = (
            ", ".join(f"{symbol} = {to_text(values[symbol.name])}" for symbol in found.parameters)
            for values, *_ in found.example["rows"]
        )
        return (
            f"no uniformly most powerful test exists: at the level {to_text(found.example['level'])}, the best "
            f"tests for {' and for '.join(settings)} must decide differently on some data"
        )
    if found.reason == "simple":
        return "H1 has no parameter of its own. Name one, with its range in `assume`, to ask about uniformity"
    return f"whether a uniformly most powerful test over {over} exists could not be proved either way"
