"""A document as blocks that belong to no format."""

from dataclasses import dataclass
from typing import ClassVar

from derive.figures.record import Figure


@dataclass(frozen=True)
class Run:
    """Plain text, or LaTeX mathematics."""

    content: str
    math: bool = False
    bold: bool = False
    italic: bool = False


Prose = tuple[Run, ...]


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    prose: Prose


@dataclass(frozen=True)
class Items:
    kind: ClassVar[str] = "items"
    items: tuple[Prose, ...]
    label: str = ""
    """On a slide, the letter of a part. The items are then the lines that stand beside it."""


@dataclass(frozen=True)
class Row:
    """One statement of a display, before it is broken into lines."""

    tex: str
    reason: Prose = ()


@dataclass(frozen=True)
class Display:
    kind: ClassVar[str] = "display"
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Line:
    """A line of mathematics, on the two sides of its point of alignment."""

    left: str
    right: str
    reason: Prose = ()


@dataclass(frozen=True)
class Equations:
    """A display that has been broken to a width."""

    kind: ClassVar[str] = "equations"
    lines: tuple[Line, ...]
    aligned: bool = False
    tight: bool = False
    """Whether it may still be too wide, so that it has to be scaled."""


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    header: tuple[Prose, ...]
    rows: tuple[tuple[Prose, ...], ...]
    tight: bool = False
    stretch: float = 1.25
    """The distance between rows, in lines."""


@dataclass(frozen=True)
class Figures:
    """One figure, or two side by side, each with its name and its caption."""

    kind: ClassVar[str] = "figures"
    figures: tuple[tuple[str, Figure, Prose], ...]
    optional: bool = False
    """Whether it is shown only on a slide that has room for it beside the text."""


@dataclass(frozen=True)
class NewFrame:
    kind: ClassVar[str] = "new_frame"


@dataclass(frozen=True)
class Point:
    """What a step comes to, as the title of its slide."""

    kind: ClassVar[str] = "point"
    prose: Prose


Block = Paragraph | Items | Display | Equations | Table | Figures | NewFrame | Point


@dataclass(frozen=True)
class Part:
    """A section: the blocks of each of its steps."""

    title: Prose
    steps: tuple[tuple[Block, ...], ...]
    number: int | None = None
    case: Prose = ()
    """The heading of the case that it belongs to."""
    opens_case: bool = False
    name: str = ""
    label: str = ""
    """For a teacher's own part, its letter in brackets. Its title is then the question."""
    marks: str = ""
    answers: int = 1
    """How many of the boxes at its end are the answer."""
    at_once: bool = False
    """Whether its slides appear whole, and not step by step."""

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for step in self.steps for block in step if not isinstance(block, NewFrame | Point))
