"""A frame's title, which says the point of what is on it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from derive.documents.beats import WIDTH, Beat
from derive.documents.blocks import Display, Figures, Paragraph, Part, Prose, Run
from derive.documents.fitting import prose_width
from derive.documents.results import Names, answers_in, is_rule, named
from derive.documents.summary import joined

_WIDEST = 23.0
_VAGUE = ("Find ", "What ", "How ", "Is ", "Solve ")
"""How a title starts if it only names a task. A result says more."""
_FINDING = re.compile(r"(?:^The|\. The|, the|[Ss]o the) ((?:[\w-]+ ){0,3}?[\w-]+) (?:is|are):? ?$")
_VERDICT = re.compile(r"\b[Ww]e ((?:do not )?reject )$")
_SUBJECT = re.compile(r"(?:^The|, the) ((?!test )[\w -]+?) (?:is|are)\b")
_COMMON = r"^(The|Decide|Reject|Do|By|One|No|We|Take|Find|An?)\b"
_TALL = re.compile(r"\\(frac|sum|overset|begin)")


def titles_for(
    text: Sequence[Beat], picture: Figures | None, part: Part, question: Prose, names: Names
) -> tuple[list[Prose], list[Prose]]:
    """The best first: a verdict, the point of the chief step, a result, another point, the question, a caption.

    Then come plain words, for a frame that has none of these.
    """
    answers = [one for beat in text for one in answers_in(beat.blocks, names, brief=True)]
    points, results = _points(text, picture, names), _results(text, names)
    worded = [one for one in results if not one[0].math]
    chief = [] if worded and points and points[0][0].content.startswith(_VAGUE) else points[:1]
    captions = [one[2] for one in picture.figures] if picture else []
    sections = [] if part.label else [text[-1].part.title if text else part.title]
    rule = [names.rule] * any(map(is_rule, answers))
    spare = (*results, *_listed(answers, 1), *_subjects(answers), *rule, *_short([question]), *_found(text))
    best = (*_verdicts(answers), *_listed(answers, 2), *chief, *worded, *points, *spare, *_short(captions), *sections)
    going_on = [beat.point for beat in text[:1] if beat.point]
    in_numbers = [(*point, Run(", in numbers")) for point in going_on if _has_figures(text)]
    plain = [*going_on, *_short(in_numbers), *names.answers * bool(answers), *names.working]
    return list(filter(None, best)), plain


def _verdicts(answers: Sequence[Prose]) -> list[Prose]:
    """A decision on the data, without its reasons."""
    pairs = (pair for one in answers if not is_rule(one) for pair in pairwise(one))
    found = [(said[1].capitalize(), null) for words, null in pairs if (said := _VERDICT.search(words.content))]
    return [(Run(words), null) for words, null in found] if len(set(found)) == 1 else []


def _subjects(answers: Sequence[Prose]) -> list[Prose]:
    """What the answers are about, where the whole of one is too long."""
    found = (_SUBJECT.search(one[0].content) for one in answers[::-1] if not one[0].math)
    return _short([(Run(f"The {one[1]}"),) for one in found if one])


def _has_figures(text: Sequence[Beat]) -> bool:
    rows = (row for beat in text for block in beat.blocks if isinstance(block, Display) for row in block.rows)
    return any(re.search(r"\d\.\d{3}", row.tex) for row in rows)


def both(first: Prose, second: Prose) -> Prose:
    """One title for a frame that answers two parts, if there is room for it."""
    words = (
        second[0]
        if second[0].math
        else replace(second[0], content=re.sub(_COMMON, lambda word: word[0].lower(), second[0].content))
    )
    title = (*first, Run("; "), words, *second[1:])
    return title if prose_width(title) < _WIDEST + 2 else ()


def _short(titles: Sequence[Prose]) -> list[Prose]:
    return [without_stop(one) for one in titles if prose_width(one) < _WIDEST]


def _listed(answers: Sequence[Prose], least: int) -> list[Prose]:
    """The names of the quantities on a frame. Where there are several, the point of one would pass over the others."""
    found = [re.fullmatch(r"The (.+) (is|are|gives)", one[0].content) for one in joined(answers)]
    nouns = [*dict.fromkeys(one[1] for one in found if one)]
    nouns = [one for one in nouns if f"{one} function" not in nouns]
    if len(nouns) < least or not all(found):
        return []
    return _short([(Run("The " + " and the ".join(filter(None, (", the ".join(nouns[:-1]), nouns[-1])))),)])


def _found(text: Sequence[Beat]) -> list[Prose]:
    """What the sentences say that they find, as in "the threshold is", the last one first."""
    runs = [run for beat in text for block in beat.blocks if isinstance(block, Paragraph) for run in block.prose]
    nouns = [noun for run in runs if not run.math for noun in _FINDING.findall(run.content)]
    return [(Run(f"The {noun}"),) for noun in nouns[::-1]]


def _results(text: Sequence[Beat], names: Names) -> list[Prose]:
    """The answers that could be a title, the last one first. One word is too few."""
    answers = joined(answers_in([block for beat in text for block in beat.blocks], names, brief=True))
    answers = [joined([one])[0] for one in named(answers[::-1], text[0].part, names)] if answers else []
    flat = [one for one in answers if not any(_TALL.search(run.content) for run in one)]
    return _short([one for one in flat if " " in "".join(run.content for run in one)])


def _points(text: Sequence[Beat], picture: Figures | None, names: Names) -> list[Prose]:
    """Those of the steps, the chief one first. A step counts for its height, its picture and its answer."""

    def point_of(beat: Beat) -> Prose:
        """A step with no point of its own has its answer for one, or else adds to the step before it."""
        if beat.borrowed and (worded := [one for one in _results([beat], names) if not one[0].math]):
            return worded[0]
        return beat.point if any(one.point == beat.point and not one.borrowed for one in text) else ()

    weights: dict[Prose, float] = {}
    for place, (point, group) in enumerate(groupby(text, point_of)):
        beats = list(group)
        weight = sum(beat.at(WIDTH)[1] for beat in beats) + 0.5 * place
        weight += 5 * any(offer is picture for offer in beats[0].offers) + 30 * any(beat.has_answer for beat in beats)
        weights[point] = weights.get(point, 0) + weight * (1 if beats[-1].settled else 0.2)
    return sorted(filter(None, weights), key=lambda point: -weights[point])


def without_stop(prose: Prose) -> Prose:
    plain = [replace(run, italic=False) for run in prose]
    plain[-1:] = (replace(run, content=run.content.removesuffix(".")) for run in plain[-1:])
    return tuple(run for run in plain if run.content)
