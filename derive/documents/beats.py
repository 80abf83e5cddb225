"""Cut steps into beats, the pieces that a slide cannot part. Lengths are in ems."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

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
    Table,
)  # fmt: skip
from derive.documents.fitting import fit, height
from derive.documents.results import answers_in
from derive.figures.record import Stems

WIDTH, HEIGHT = 37.4, 18.3
"""The room under a frame's title."""
SMALL = 0.9
"""The size of the smaller type."""
_FOLLOWING = re.compile(
    r"(So|Hence|This|That is|Here|Then|Thus|Therefore|Its?|Their|These|In numbers|Equ[ai]\w+|(Weight|Add|Divid)ing)\b"
)
"""How a sentence starts if it leans on the one before it."""

# What it costs to start a frame in each place, where one more frame costs 1.
_MID_SENTENCE, _MID_STEP, _LEANING, _MID_SECTION, _TERMS = 6.0, 0.9, 0.9, 0.1, 2.0
FORCED = -1.0


@dataclass(frozen=True, eq=False)
class Beat:
    """Blocks that appear together, such as a display and the sentence that leads to it."""

    blocks: tuple[Block, ...]
    part: Part
    point: Prose
    """That of its step."""
    opening: float
    """The cost of starting a frame here."""
    offers: tuple[Figures, ...] = ()
    """Pictures that would explain it."""
    settled: bool = True
    """Whether no answer of its step is still to come."""
    borrowed: bool = False
    """Whether its step has no point of its own, so that `point` is that of an earlier one."""

    @property
    def figures(self) -> Figures | None:
        return self.blocks[0] if isinstance(self.blocks[0], Figures) else None

    @cached_property
    def has_answer(self) -> bool:
        return bool(answers_in(self.blocks))

    @cached_property
    def answers(self) -> bool:
        """Whether its section has an answer."""
        return bool(answers_in(self.part.blocks))

    @cached_property
    def _fitted(self) -> dict[float, tuple[tuple[Block, ...], float]]:
        return {}

    def at(self, width: float) -> tuple[tuple[Block, ...], float]:
        """Its blocks broken to a width, and their height."""
        if width not in self._fitted:
            blocks = _fit(self.blocks, width)
            self._fitted[width] = blocks, _height(blocks, width)
        return self._fitted[width]


def beats_of(part: Part) -> list[Beat]:
    """A figure that has to be shown is a beat. Each figure is also on offer to the step that it ends or follows."""
    steps: list[list[Block]] = []
    for blocks in part.steps:
        if steps and all(isinstance(block, Figures) for block in blocks):
            steps[-1] += blocks
        else:
            steps.append(list(blocks))
    beats: list[Beat] = []
    point: Prose = ()
    for step in steps:
        # A step with no point of its own goes on with that of the step before it.
        own = next((block.prose for block in step if isinstance(block, Point)), None)
        point = point if own is None else own
        opening = (_MID_STEP / 2 if own is None else _MID_SECTION) * bool(beats)
        heading = len(step) == 1 and isinstance(step[0], Paragraph) and step[0].prose[0].content.startswith("Case ")
        opening = FORCED if heading else opening
        blocks = (*_singly(step),) if part.label or part.name else tuple(step)
        beats += [replace(beat, borrowed=own is None) for beat in _beats(blocks, part, point, opening)]
    return [
        replace(beat, opening=beat.opening + _TERMS * (beat.opening != FORCED and _parts_terms(beats, place)))
        for place, beat in enumerate(beats)
    ]


def _singly(blocks: Sequence[Block]) -> Iterator[Block]:
    """With each figure by itself, so that it can stand beside its own step."""
    for block in blocks:
        yield from (replace(block, figures=(one,)) for one in block.figures) if isinstance(block, Figures) else [block]


def _parts_terms(beats: Sequence[Beat], place: int) -> bool:
    """Whether a new frame here would part the next answer from numbers that were found for it."""

    def numbers(beats: Iterable[Beat]) -> set[str]:
        rows = (row for beat in beats for block in beat.blocks if isinstance(block, Display) for row in block.rows)
        return {number for row in rows for number in re.findall(r"\d\.\d{3,}", row.tex)}

    before = takewhile(lambda beat: not beat.has_answer, beats[:place][::-1])
    return bool(numbers(before) & numbers([beat for beat in beats[place:] if beat.has_answer][:1]))


def _beats(step: Sequence[Block], part: Part, point: Prose, opening: float) -> Iterator[Beat]:
    offers = tuple(block for block in step if isinstance(block, Figures) and _can_stand_beside(block))
    shown = [block for block in step if not isinstance(block, Point) and not getattr(block, "optional", False)]
    groups = list(together(shown))
    for at, blocks in enumerate(groups):
        if isinstance(blocks[0], NewFrame):
            opening = FORCED
            continue
        wide = () if isinstance(blocks[0], Figures) else _fit(blocks, WIDTH)
        tall = _height(wide, WIDTH) > HEIGHT * (0.5 if len(wide) > 3 else 1)
        for place, piece in enumerate(_split(blocks) if tall else [blocks]):
            cost = opening if place or opening == FORCED else opening + _dependence(piece[0])
            yield Beat(piece, part, point, cost, offers, not any(map(answers_in, groups[at + 1 :])))
            opening = _MID_STEP * (2 if part.at_once else 1)


def _can_stand_beside(block: Figures) -> bool:
    """Two or three masses say no more than the words do."""
    stems = [len(layer.x) for layer in block.figures[0][1].layers if isinstance(layer, Stems)]
    return len(block.figures) == 1 and not 0 < max(stems, default=0) < 4


def _dependence(first: Block) -> float:
    """What it costs to part a block from the one before it."""
    if isinstance(first, Paragraph) and not first.prose[0].math:
        words = first.prose[0].content.lstrip()
        leans = bool(_FOLLOWING.match(words)) or any(
            re.search(r"\bthis (is|gives):?$", run.content) for run in first.prose
        )
        return _MID_SENTENCE if words[:1].islower() else _LEANING * leans
    return _MID_SENTENCE * isinstance(first, Display | Equations | Table)


def together(blocks: Sequence[Block]) -> Iterator[tuple[Block, ...]]:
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
    for *lead, block in together(_fit(blocks, WIDTH)):
        field = {Equations: "lines", Table: "rows", Items: "items"}.get(type(block))
        entries = getattr(block, field) if field else ()
        pieces: list[Any] = [block]
        for count in range(2, len(entries) + 1):
            if all(_height((*lead, piece), WIDTH) <= HEIGHT / SMALL for piece in pieces):
                break
            size = -(-len(entries) // count)
            pieces = [
                replace(pieces[0], **{str(field): entries[at : at + size]}) for at in range(0, len(entries), size)
            ]
        yield (*lead, pieces[0])
        yield from ((piece,) for piece in pieces[1:])


def _fit(blocks: Sequence[Block], width: float) -> tuple[Block, ...]:
    """The rows of a table lie closer than on a page, so that more tables stay whole."""
    fitted = fit(blocks, width)
    return tuple(replace(one, stretch=round(one.stretch - 0.2, 2)) if isinstance(one, Table) else one for one in fitted)


def _height(blocks: Sequence[Block], width: float) -> float:
    """A slide leaves less space round a display or a labelled item than a page does."""
    saved = sum(
        1.2 - 0.25 * len(one.lines)
        if isinstance(one, Equations)
        else 0.5 * (isinstance(one, Items) and bool(one.label))
        for one in blocks
    )
    return sum(height(block, width) for block in blocks) - saved
