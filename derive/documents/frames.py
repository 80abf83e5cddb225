"""Share a section's blocks out among slides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from derive.documents.blocks import Block, Equations, Figures, Items, NewFrame, Paragraph, Part, Table
from derive.documents.fitting import height

WIDTH, HEIGHT = 37.4, 19.0
"""The room under a frame's title, in ems."""

Beat = tuple[Block, ...]
"""Blocks that appear together, such as a display and the sentence that leads to it."""


class Shown(NamedTuple):
    block: Block
    slide: int
    """The overlay on which it appears."""
    line_slides: tuple[int, ...] = ()
    """For a display whose lines appear in turn, the overlay of each."""


@dataclass(frozen=True)
class Frame:
    part: Part
    shown: tuple[Shown, ...]
    continued: bool
    tight: bool
    """Whether something that cannot be split is too tall, so that the frame has to shrink."""


def frames_of(part: Part) -> list[Frame]:
    """A step starts a frame unless all of it fits on the last one, and figures have a frame to themselves."""
    pages: list[list[Beat]] = [[]]
    for step in part.steps:
        beats = list(_beats(step))
        used, needed = _height(pages[-1]), _height([beat for beat in beats if not isinstance(beat[0], Figures)])
        if used + needed > HEIGHT and (needed <= HEIGHT or used > 0.4 * HEIGHT) and used > 0.2 * HEIGHT:
            pages.append([])
        for beat in beats:
            if _height([*pages[-1], beat]) > HEIGHT:
                pages.append([])
            if not isinstance(beat[0], NewFrame):
                pages[-1].append(beat)
    for before, page in pairwise(pages):
        # A last sentence would be lost on a frame of its own, so it takes along what it follows.
        if (
            len(page) == 1
            and isinstance(page[0][-1], Paragraph)
            and len(before) > 1
            and _height([before[-1], *page]) <= HEIGHT
        ):
            page.insert(0, before.pop())
    return [
        Frame(part, _in_turn(page), number > 0, not isinstance(page[0][0], Figures) and _height(page) > HEIGHT)
        for number, page in enumerate(filter(None, pages))
    ]


def _height(beats: Sequence[Beat]) -> float:
    return sum(height(block, WIDTH) for beat in beats for block in beat)


def _beats(blocks: Sequence[Block]) -> Iterator[Beat]:
    lead: Beat = ()
    for block in blocks:
        if lead and isinstance(block, Paragraph | Figures | NewFrame):
            yield lead
            lead = ()
        if isinstance(block, Paragraph):
            lead = (block,)
            continue
        for piece in _pieces(block, HEIGHT - _height([lead])):
            yield (*lead, piece)
            lead = ()
    if lead:
        yield lead


def _pieces(block: Block, room: float) -> list[Block]:
    """The block in parts that each fit a frame."""
    if height(block, WIDTH) <= room or not isinstance(block, Equations | Table | Items):
        return [block]
    field = {Equations: "lines", Table: "rows", Items: "items"}[type(block)]
    entries = getattr(block, field)
    for count in range(2, len(entries) + 1):
        size = -(-len(entries) // count)
        pieces = [replace(block, **{field: entries[start : start + size]}) for start in range(0, len(entries), size)]
        if size == 1 or all(height(piece, WIDTH) <= room for piece in pieces):
            return list(pieces)
    return [block]


def _in_turn(beats: Sequence[Beat]) -> tuple[Shown, ...]:
    shown, slide = [], 0
    for beat in beats:
        slide += 1
        for block in beat:
            reasons = [bool(line.reason) for line in block.lines] if isinstance(block, Equations) else []
            if any(reasons) and isinstance(block, Equations):
                # A row appears with its reason, which stands beside its last line.
                turns = tuple(slide + sum(reasons[:place]) for place in range(len(reasons)))
                shown.append(Shown(block, slide, turns))
                slide = turns[-1]
            else:
                shown.append(Shown(block, slide))
    return tuple(shown)
