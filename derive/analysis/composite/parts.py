"""Which steps of a test with unknown parameters each of a teacher's parts shows."""

from collections.abc import Sequence

from derive.model.parts import Part
from derive.model.steps import WorkedPart


def tailored(questions: Sequence[Part], parts: Sequence[WorkedPart]) -> tuple[WorkedPart, ...]:
    return tuple(parts)
