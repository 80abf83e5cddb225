"""Tables of results, as Markdown for the terminal and for the manual."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parent.parent / "docs" / "measurements.md"


class Table(NamedTuple):
    name: str
    """The manual holds it between the comments `<!-- name -->` and `<!-- end -->`."""
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [self.header, ["-" * width for width in widths], *self.rows]
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

    def write(self) -> None:
        """Put it in the manual, in place of the one that is there."""
        place = re.compile(rf"(<!-- {self.name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        text, found = place.subn(lambda match: f"{match[1]}{self.markdown()}\n", PAGE.read_text(encoding="utf-8"))
        if found != 1:
            raise LookupError(f"{PAGE} has no place for the table {self.name}")
        PAGE.write_text(text, encoding="utf-8")
