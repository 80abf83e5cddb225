"""Make slides of sections: each frame has a title that says its point, and a picture stands beside its step."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from derive.documents.beats import FORCED, HEIGHT, SMALL, WIDTH, Beat, beats_of
from derive.documents.blocks import Block, Equations, Figures, Items, Paragraph, Part, Point, Prose
from derive.documents.fitting import height, width_needed
from derive.documents.results import WORKING, Names
from derive.documents.titles import both, titles_for, without_stop
from derive.figures.record import Curve, Figure, Stems

COLUMN = 23.0
"""In ems of the smaller type: the width that a picture leaves for the text."""
_THIN = 0.25
"""The share of a frame below which an answer has none to itself."""
_LONGEST_QUESTION = 4.0
"""In ems of height. A longer one is not repeated above its answer."""

# What each flaw costs, where one more frame costs 1.
_LONE_PICTURE, _SPARSE, _SMALLER, _SHRUNK, _MIXED, _CROWDED = 3.0, 4.0, 0.4, 3.0, 0.45, 7.0
_PICTURE, _FAMILIAR, _UNTIMELY, _LEFT_OUT, _TWO_QUESTIONS = -0.9, 0.3, 0.1, 1.0, 5.0
_TWO_POINTS = 0.5
_SKETCH = re.compile(r"sketch|plot|graph|draw|curve|shade|ROC", re.IGNORECASE)


class Shown(NamedTuple):
    block: Block
    slide: int
    """The overlay on which it appears."""
    line_slides: tuple[int, ...] = ()
    """For a display whose lines appear in turn, the overlay of each."""


@dataclass(frozen=True)
class Frame:
    part: Part
    title: Prose
    shown: tuple[Shown, ...]
    beside: Figures | None = None
    """A picture to the right of what is shown."""
    tight: bool = False
    """Whether something that cannot be split is too tall, so that the frame has to shrink."""
    small: bool = False
    question: Prose = ()
    """The teacher's own, where the frame starts its answer."""


class _Page(NamedTuple):
    text: tuple[Beat, ...]
    picture: Figures | None
    small: bool
    part: Part


def frames_of(groups: Sequence[Sequence[Part]], names: Names) -> list[Frame]:
    """Each group starts a frame. Its sections may share one, unless they have titles of their own."""
    frames: list[Frame] = []
    seen: list[Figures] = []
    last: _Page | None = None
    for run in (run for parts in groups for run in _runs(_with_figures_in_place(parts))):
        question = run[0].title if run[0].label else ()
        question = question if _question_height(question) < _LONGEST_QUESTION else ()
        pages = _pages([beat for part in run for beat in beats_of(part)], _question_height(question), seen)
        if last and (shared := _shared(last, pages, _question_height(frames[-1].question))):
            titles, plain = titles_for(pages[0].text, None, pages[0].part, (), names)
            if title := both(frames[-1].title, (*titles, *plain)[0]):
                frames[-1], last = _frame(shared, title, frames[-1].question), shared
                continue
        for place, last in enumerate(pages):
            asked = () if place else question
            title = last.part.title if _has_own_title(last.part) and not place else _title(last, asked, frames, names)
            frames.append(_frame(last, title, asked))
            seen += [last.picture] if last.picture else []
    return frames


def _title(page: _Page, question: Prose, frames: Sequence[Frame], names: Names) -> Prose:
    """The best that no frame has. A part's letter tells two apart, so one that comes again beats a plain one."""
    titles, plain = titles_for(page.text, page.picture, page.part, question, names)
    earlier = [frame for frame in frames if frame.part.case == page.part.case]
    taken = [frame.title for frame in earlier]
    own = [frame.title for frame in earlier if frame.part.label == page.part.label]
    free = [one for one in titles if one not in taken] or [one for one in (*titles, *plain) if one not in own]
    return (*free, *titles, *plain)[0]


def _shared(last: _Page, pages: Sequence[_Page], question: float) -> _Page | None:
    """The frame before, with a part at its foot that would leave a frame of its own nearly empty."""
    if len(pages) != 1 or pages[0].picture or not (last.text and last.part.label and (part := pages[0].part).label):
        return None
    heading = Beat((Items((part.title,), part.label),), part, (), 0.0)
    both = replace(last.part, label=f"{last.part.label}, {part.label}")
    shared = last._replace(text=(*last.text, heading, *pages[0].text), small=True, part=both)
    fits = _used(shared.text, _width(shared)) * SMALL + question < 0.92 * HEIGHT
    thin = _used(pages[0].text, WIDTH) < _THIN * HEIGHT
    return shared if thin and fits and math.isfinite(_cost(shared, HEIGHT)) else None


def _runs(parts: Sequence[Part]) -> Iterator[list[Part]]:
    run: list[Part] = []
    for part in parts:
        if run and (part.case != run[-1].case or _has_own_title(part) or _has_own_title(run[-1])):
            yield run
            run = []
        run.append(part)
    yield from [run] * bool(run)


def _has_own_title(part: Part) -> bool:
    return not part.label and not isinstance(part.steps[0][0], Point)


def _question_height(question: Prose) -> float:
    return SMALL * height(Paragraph(question), WIDTH / SMALL) - 0.1 if question else 0.0


def _with_figures_in_place(parts: Sequence[Part]) -> list[Part]:
    """Each of the figures that close a solution, after the section that its name points to, or else the last."""
    if len(parts) < 2 or parts[-1].title:
        return list(parts)
    *placed, closing = parts
    shown = {name for part in placed for name, *_ in _figures_in(part)}
    for figure in _figures_in(closing):
        if figure[0] not in shown:
            words = set(re.split(r"[._]", figure[0]))
            home = max(range(len(placed)), key=lambda at: (placed[at].name.split("_")[-1] in words, at))
            placed[home] = replace(placed[home], steps=(*placed[home].steps, (Figures((figure,)),)))
    return placed


def _figures_in(part: Part) -> list[tuple[str, Figure, Prose]]:
    return [one for block in part.blocks if isinstance(block, Figures) and not block.optional for one in block.figures]


def _likeness(picture: Figures) -> object:
    return tuple(figure.likeness for _, figure, _ in picture.figures)


def _curves(picture: Figures) -> object:
    """Equal for two pictures that differ only in what is marked on them."""
    figure = picture.figures[0][1]
    return replace(figure, layers=tuple(one for one in figure.layers if isinstance(one, Curve | Stems))).likeness


def _subject(picture: Figures) -> object:
    """What the stages of one drawing have in common."""
    return tuple(name.partition("/")[0].replace("roc_log", "roc") for name, *_ in picture.figures)


def _is_asked_for(beat: Beat) -> bool:
    """Whether a figure is itself an answer, and so is shown even on a frame of its own."""
    part = beat.part
    words = "".join(run.content for run in part.title)
    return (
        bool(_SKETCH.search(words))
        or not (part.label or part.name)
        or all(one.kind == "figures" for one in part.blocks)
    )


def _pages(beats: Sequence[Beat], question: float, seen: Sequence[Figures]) -> list[_Page]:
    """The division into frames whose flaws cost least. `seen` are the pictures so far, and none comes again."""
    old, curves = [*map(_likeness, seen)], [*map(_curves, seen)]
    beats = [
        replace(beat, offers=tuple(one for one in beat.offers if _likeness(one) not in old))
        for beat in beats
        if not beat.figures or _likeness(beat.figures) not in old
    ]
    offers = (one for beat in beats for one in beat.offers)
    called_for = {_subject(one) for one in offers if one.optional and "/" not in one.figures[0][0]}

    @cache
    def worth(picture: Figures) -> float:
        # The finished drawing goes with a step that calls for it. If none does, it is kept for a later part.
        untimely = ("/" in picture.figures[0][0]) == (_subject(picture) in called_for)
        return _PICTURE + _FAMILIAR * curves.count(_curves(picture)) + _UNTIMELY * untimely

    @cache
    def best(start: int, shown: frozenset[object]) -> tuple[float, tuple[_Page, ...]]:
        if start == len(beats):
            return 0.0, ()
        choices = []
        if figures := beats[start].figures:
            rest, pages = best(start + 1, shown)
            # A figure is owed until it has been shown, if only at a stage that has all but its shading.
            if _subject(figures) in shown:
                return rest, pages
            choices += [(rest + _LEFT_OUT, pages)] * (not _is_asked_for(beats[start]))
        for end in range(start + 1, len(beats) + 1):
            span = beats[start:end]
            if len(span) > 1 and (span[-1].opening == FORCED or _used(span, WIDTH / SMALL) * SMALL > HEIGHT):
                break
            for page in _layouts(span, shown):
                cost = _cost(page, HEIGHT - question * (not start)) + max(span[0].opening, 0) * bool(start)
                if math.isfinite(cost):
                    rest, pages = best(end, shown | _covered(page.picture))
                    choices.append((cost + rest + (worth(page.picture) if page.picture else 0), (page, *pages)))
        return min(choices, key=lambda choice: choice[0])

    for start in range(len(beats) - 50, 0, -50):  # So that a long section does not recurse deeply.
        best(start, frozenset())
    return list(best(0, frozenset())[1])


def _covered(picture: Figures | None) -> set[object]:
    """What need not be shown after this picture. The bare laws leave room for the test on them."""
    if picture is None:
        return set()
    return {_likeness(picture), *[_subject(picture)] * (not picture.figures[0][0].endswith("/laws"))}


def _layouts(span: Sequence[Beat], shown: frozenset[object]) -> Iterator[_Page]:
    """The ways to show these beats on one frame."""
    text, part = tuple(beat for beat in span if not beat.figures), span[0].part
    owed = [beat.figures for beat in span if beat.figures and _subject(beat.figures) not in shown]
    if not text:
        yield from [_Page((), owed[0], False, part)] if len(owed) == 1 else ()
        return
    if not owed:
        yield from (_Page(text, None, small, part) for small in (False, True))
    offers = (one for beat in text[::-1] for one in beat.offers if _subject(one) not in shown)
    for picture in (*offers, *owed):
        pays = all(_subject(one) == _subject(picture) for one in owed)
        early = owed and picture.figures[0][0].endswith("/laws")
        if pays and not early and len(picture.figures) == 1 and _likeness(picture) not in shown:
            yield _Page(text, picture, True, part)


def _used(beats: Sequence[Beat], width: float) -> float:
    return sum(beat.at(width)[1] for beat in beats if not beat.figures)


def _width(page: _Page) -> float:
    return COLUMN if page.picture else WIDTH / SMALL if page.small else WIDTH


def _cost(page: _Page, room: float) -> float:
    if not page.text:
        return 1 + _LONE_PICTURE
    used = _used(page.text, _width(page)) * (SMALL if page.small else 1) / room
    sections = sorted(_used([*beats], WIDTH) / HEIGHT for _, beats in groupby(page.text, lambda beat: id(beat.part)))
    cost = 1 + _MIXED * sum(min(share / 0.4, 1) ** 2 for share in sections[:-1]) + _CROWDED * max(used - 0.84, 0)
    cost += _TWO_QUESTIONS * sum(_closes_question(*pair) for pair in pairwise(page.text))
    answered = {beat.point for beat in page.text if beat.has_answer}
    cost += _TWO_POINTS * max(len(answered) - 1, 0) * (used > 0.7)
    if not page.picture:
        overflow = _SHRUNK * (used > 1) + 20 * max(used - 1, 0)
        return cost + _SMALLER * page.small + _SPARSE * (max(1 - used / 0.6, 0) ** 2 + 0.25 * (used < 0.43)) + overflow
    narrow, wide = ([block for beat in page.text for block in beat.at(width)[0]] for width in (COLUMN, WIDTH))
    if used > 0.95 or max(map(width_needed, narrow)) > COLUMN:
        return math.inf
    broken = _lines(narrow) - _lines(wide)
    return cost + 0.1 * broken + _SPARSE * max(1 - used / 0.4, 0) ** 2


def _closes_question(beat: Beat, after: Beat) -> bool:
    """Whether one question's answer would stand on another's frame, and be taken for its own."""
    own, other = beat.part, after.part
    return (
        own is not other and own.name not in (*WORKING, "ratio") and other.name != f"{own.name}_errors" and beat.answers
    )


def _lines(blocks: Sequence[Block]) -> int:
    """Of mathematics, with more for each break inside a box or a member of a chain, which looks worse."""
    lines = (line for block in blocks if isinstance(block, Equations) for line in block.lines)
    return sum(
        1 + 3 * f"{line.left} {line.right}".count("\\\\") + 5 * line.right.startswith(r"\quad") for line in lines
    )


def _frame(page: _Page, title: Prose, question: Prose) -> Frame:
    picture, question = page.picture, () if without_stop(question) == title else question
    if picture and not page.text:
        if len(picture.figures) == 1 and title == without_stop(picture.figures[0][2]):
            picture = Figures(((*picture.figures[0][:2], ()),))
        return Frame(page.part, title, (Shown(picture, 1),), question=question)
    width = _width(page)
    tight = _used(page.text, width) * (SMALL if page.small else 1) > HEIGHT - _question_height(question)
    shown = _in_turn([beat.at(width)[0] for beat in page.text])
    if page.part.at_once:
        shown = tuple(Shown(one.block, 1) for one in shown)
    return Frame(page.part, title, shown, picture, tight, page.small, question)


def _in_turn(beats: Sequence[Sequence[Block]]) -> tuple[Shown, ...]:
    shown: list[Shown] = []
    slide = 0
    for beat in beats:
        # An overlay between two displays would leave an empty line.
        slide += not (shown and isinstance(shown[-1].block, Equations) and isinstance(beat[0], Equations))
        for block in beat:
            reasons = [bool(line.reason) for line in block.lines] if isinstance(block, Equations) else []
            if any(reasons):
                # A row appears with its reason, which stands beside its last line.
                turns = tuple(slide + sum(reasons[:place]) for place in range(len(reasons)))
                shown.append(Shown(block, slide, turns))
                slide = turns[-1]
            else:
                shown.append(Shown(block, slide))
    return tuple(shown)
