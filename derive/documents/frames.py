"""Make slides of sections: each frame has a title that says its point, and a picture stands beside its step."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from derive.documents.blocks import (
    Block,
    Display,
    Equations,
    Figures,
    Items,
    NewFrame,
    Paragraph,
    Part,
    Point,
    Prose,
    Run,
    Table,
)  # fmt: skip
from derive.documents.fitting import fit, height, prose_width, width_needed
from derive.documents.summary import answers_in
from derive.figures.record import Figure

WIDTH, COLUMN, HEIGHT = 37.4, 22.4, 19.0
"""In ems: the room under a frame's title, and the width that a picture leaves for its smaller text."""
_SMALL = 0.9
_TITLE_WIDTH = 27.0
_FOLLOWING = ("So ", "Hence", "This ", "That is", "Here ")
"""How a sentence starts if it leans on the one before it."""

# What each flaw costs, where one more frame costs 1.
_MID_SENTENCE, _MID_STEP, _LONE_PICTURE, _NO_PICTURE, _SPARSE, _SHRUNK = 6.0, 0.7, 0.9, 0.8, 2.5, 3.0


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
    beside: Figures | None
    """A picture to the right of what is shown."""
    tight: bool
    """Whether something that cannot be split is too tall, so that the frame has to shrink."""


@dataclass(frozen=True)
class _Beat:
    """Blocks that appear together, such as a display and the sentence that leads to it."""

    blocks: tuple[Block, ...]
    point: Prose
    section: Prose
    """The point of its step, and the title of its section."""
    opening: float
    """The cost of starting a frame here. It is negative where a frame must start."""

    @property
    def figures(self) -> Figures | None:
        return self.blocks[0] if isinstance(self.blocks[0], Figures) else None


def frames_of(parts: Sequence[Part]) -> list[Frame]:
    """A section starts a frame, unless the one before it only leads up to it."""
    frames: list[Frame] = []
    lead: list[_Beat] = []
    parts = _with_figures_in_place(parts)
    for part, after in zip(parts, [*parts[1:], None], strict=False):
        beats, lead = [*lead, *(beat for step in part.steps for beat in _beats(step, part.title))], []
        leads = all(step[0] == Point(()) or step[0].kind != "point" for step in part.steps) and part.steps[0][
            0
        ] == Point(())
        if leads and after and after.case == part.case and after.steps[0][0].kind == "point":
            lead = beats
            continue
        titles: list[Prose] = []
        for page in _pages(beats):
            titles.append(_title(part, page, titles))
            frames.append(_frame(part, page, titles[-1]))
    return frames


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
    return [figure for block in part.blocks if isinstance(block, Figures) for figure in block.figures]


def _beats(step: Sequence[Block], section: Prose) -> Iterator[_Beat]:
    point = next((block.prose for block in step if isinstance(block, Point)), ())
    opening = 0.0
    for blocks in _together([block for block in step if not isinstance(block, Point)]):
        if isinstance(blocks[0], NewFrame):
            opening = -1.0
            continue
        tall = not isinstance(blocks[0], Figures) and _height(fit(blocks, WIDTH), WIDTH) > HEIGHT
        for place, piece in enumerate(_split(blocks) if tall else [blocks]):
            first = piece[0]
            runs_on = isinstance(first, Display | Equations | Table) or (
                isinstance(first, Paragraph) and not first.prose[0].math and first.prose[0].content[0].islower()
            )
            follows = opening > 0 and isinstance(first, Paragraph) and first.prose[0].content.startswith(_FOLLOWING)
            opening += _MID_STEP * follows
            yield _Beat(piece, point, section, _MID_SENTENCE if runs_on and opening >= 0 and not place else opening)
            opening = _MID_STEP


def _together(blocks: Sequence[Block]) -> Iterator[tuple[Block, ...]]:
    """Each block, with a paragraph joined to what it leads to."""
    lead: tuple[Block, ...] = ()
    for block in blocks:
        if lead and isinstance(block, Paragraph | Figures | NewFrame):
            yield lead
            lead = ()
        if isinstance(block, Paragraph):
            lead = (block,)
        else:
            yield (*lead, block)
            lead = ()
    if lead:
        yield lead


def _split(blocks: Sequence[Block]) -> Iterator[tuple[Block, ...]]:
    """What is too tall for a frame, in pieces that each fit one."""
    for *lead, block in _together(fit(blocks, WIDTH)):
        field = {Equations: "lines", Table: "rows", Items: "items"}.get(type(block))
        entries = getattr(block, field) if field else ()
        pieces: list[Any] = [block]
        for count in range(2, len(entries) + 1):
            if all(_height((*lead, piece), WIDTH) <= HEIGHT for piece in pieces):
                break
            size = -(-len(entries) // count)
            pieces = [
                replace(pieces[0], **{str(field): entries[at : at + size]}) for at in range(0, len(entries), size)
            ]
        yield (*lead, pieces[0])
        yield from ((piece,) for piece in pieces[1:])


def _height(blocks: Sequence[Block], width: float) -> float:
    return sum(height(block, width) for block in blocks)


def _pages(beats: Sequence[_Beat]) -> list[list[_Beat]]:
    """The division into frames whose flaws cost least."""

    @cache
    def best(start: int) -> tuple[float, list[list[_Beat]]]:
        if start == len(beats):
            return 0.0, []
        choices = []
        for end in range(start + 1, len(beats) + 1):
            page = list(beats[start:end])
            plain = [beat for beat in page if not (beat.figures and beat.figures.optional)]
            if len(page) > 1 and (page[-1].opening < 0 or _wide_height(page) > 1.1 * HEIGHT):
                break
            rest, pages = best(end)
            rest += max(page[0].opening, 0) * bool(start)
            choices.append((_cost(page) + rest, [page, *pages]))
            if len(plain) < len(page):
                choices.append((_cost(plain) + _NO_PICTURE + rest, [plain, *pages]))
        return min(choices, key=lambda choice: choice[0])

    for start in reversed(range(len(beats))):  # So that a long section does not recurse deeply.
        best(start)
    return list(filter(None, best(0)[1]))


def _wide_height(page: Sequence[_Beat]) -> float:
    return sum(_height(fit(beat.blocks, WIDTH), WIDTH) for beat in page if not beat.figures)


def _cost(page: Sequence[_Beat]) -> float:
    pictures, text = [beat.figures for beat in page if beat.figures], [beat for beat in page if not beat.figures]
    if not pictures:
        used = _wide_height(text) / HEIGHT
        overflow = _SHRUNK * (used > 1) + 20 * max(used - 1, 0)
        return (1 + _SPARSE * max(0.6 - used, 0) ** 2 / 0.36 + overflow) * bool(text)
    if len(pictures) > 1 or len(pictures[0].figures) > 1 and text:
        return math.inf
    if not text:
        return math.inf if pictures[0].optional else 1 + _LONE_PICTURE
    narrow, wide = ([block for beat in text for block in fit(beat.blocks, width)] for width in (COLUMN, WIDTH))
    used = _SMALL * _height(narrow, COLUMN) / HEIGHT
    if used > 1 or max(map(width_needed, narrow)) > COLUMN:
        return math.inf
    broken = sum(len(block.lines) for block in narrow if isinstance(block, Equations))
    broken -= sum(len(block.lines) for block in wide if isinstance(block, Equations))
    return 1 + 0.15 * broken + _SPARSE * max(0.4 - used, 0)


def _frame(part: Part, page: Sequence[_Beat], title: Prose) -> Frame:
    text = [beat for beat in page if not beat.figures]
    picture = next((beat.figures for beat in page if beat.figures), None)
    if picture and not text:
        if len(picture.figures) == 1 and title == _without_stop(picture.figures[0][2]):
            picture = Figures(((*picture.figures[0][:2], ()),))
        return Frame(part, title, (Shown(picture, 1),), None, False)
    fitted = [fit(beat.blocks, COLUMN if picture else WIDTH) for beat in text]
    return Frame(part, title, _in_turn(fitted), picture, not picture and _wide_height(text) > HEIGHT)


def _title(part: Part, page: Sequence[_Beat], earlier: Sequence[Prose]) -> Prose:
    """The first of these that no earlier frame of the section has: a step's point, a picture's caption, a result."""
    if not earlier and not isinstance(part.steps[0][0], Point):
        return part.title
    blocks = [block for beat in page for block in beat.blocks]
    captions = [block.figures[0][2] for block in blocks if isinstance(block, Figures) and len(block.figures) == 1]
    results = [(*part.title, Run(": "), *answer) for answer in answers_in(blocks)[::-1] if answer[0].math]
    spare = [one for one in (*results, *map(_without_stop, captions)) if prose_width(one) < _TITLE_WIDTH]
    choices = [title for title in (*(beat.point for beat in page), *spare, page[-1].section) if title]
    return next((title for title in choices if title not in earlier), choices[0] if choices else ())


def _without_stop(prose: Prose) -> Prose:
    return (*prose[:-1], *(replace(run, content=run.content.removesuffix(".")) for run in prose[-1:]))


def _in_turn(beats: Sequence[Sequence[Block]]) -> tuple[Shown, ...]:
    shown, slide = [], 0
    for beat in beats:
        slide += 1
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
