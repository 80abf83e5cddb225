"""Our own prose in each course's words: an observation to a statistician, a class to one who classifies."""

import re

from derive.documents.notation import Notation

_OF_ONE_SAMPLE = {
    r"([Ee]ach|[Ee]very|one|largest|smallest) sample(?! (?:mean|var|size|stand))": r"\1 observation",
    r"(?<![Ll]arge )(?<![Ss]mall )(?<!two )(?<!all such )samples": "observations",
}
_OF_CLASSES = {
    "hypothesis": "class",
    "hypotheses": "classes",
    r"(MAP|ML|Bayes|[Mm]inimax|[Tt]he|[Tt]his) test(?! (?:point|statistic|set))": r"\1 rule",
}
_OF_DETECTORS = {"(?:rejection|critical) region": "detection region", "power function": "detection probability"}


def in_dialect(prose: str, notation: Notation) -> str:
    if notation.statistics:
        words = _OF_ONE_SAMPLE if len(notation.samples) == 1 else {}
    elif notation.patterns:
        words = {} if notation.detects else _OF_CLASSES
    else:
        words = _OF_DETECTORS
    for ours, theirs in words.items():
        prose = re.sub(rf"\b{ours}\b", theirs, prose)
    return prose
