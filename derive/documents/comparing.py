"""The sentence that answers "compare with (a)": a part's number beside the same quantity of an earlier part."""

import re
from collections.abc import Iterator, Mapping

from derive.model.results import Estimate
from derive.model.steps import Step, WorkedPart, step

_COMPARES = re.compile(
    r"\b(compar(e|ison)|better|worse|improve|gain|lose|lost|increase|reduce|change|tight|happens|[ae]ffect"
    r"|(smaller|larger|greater|lower|higher)(\?| than (in|before|that)))",
    re.IGNORECASE,
)
_BESIDE = {key: key for key in ("error", "risk", "pd", "pmiss", "pfa", "samples_needed")} | {"bound": "error"}
"""What each quantity is compared with, the chief one first."""

Scores = dict[str, tuple[str, Estimate]]


def scores_of(part: WorkedPart) -> Scores:
    """By quantity, the name and the number of what the part asks for."""
    numbers = part.worked.numbers
    asked = (name for word in part.wanted for name in (word, f"{word}.bound") if name in numbers)
    found = {key: (name, numbers[name]) for name in asked if (key := name.rpartition(".")[2]) in _BESIDE}
    # Without costs, a risk is a probability of error.
    return {"error": found["risk"]} | found if "risk" in found and "costs" not in part.worked.problem.given else found


def comparison(words: str, own: Scores, earlier: Mapping[str, Scores]) -> Iterator[Step]:
    """With the part that the words name, or else the last that has such a number."""
    named = [letter for letter in re.findall(r"\(([a-z])\)", words) if letter in earlier]
    for letter in (named or [*earlier][::-1]) if _COMPARES.search(words) else ():
        for key in (key for key in _BESIDE if key in own and _BESIDE[key] in earlier[letter]):
            (name, number), other = own[key], earlier[letter][_BESIDE[key]][1]
            if key != "bound" or number.value > other.value:  # The earlier error may be that of another test.
                yield step("compared_with", key=name, number=number, other=other, letter=letter)
            return
    if "error" in own and _COMPARES.search(words) and "bound" in words:
        bounds = {
            letter: one["bound"][1]
            for letter, one in earlier.items()
            if "bound" in one and letter in (named or earlier)
        }
        if bounds and all(one.value >= own["error"][1].value for one in bounds.values()):
            yield step("below_the_bounds", bounds=bounds, other=[*bounds.values()][-1])
