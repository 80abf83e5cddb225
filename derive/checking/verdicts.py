"""What a check found."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    claim: str
    right: bool
    proved: bool = False
    """Whether algebra showed it right. Otherwise it only agreed at `points` points."""
    points: int = 0
    scope: str = ""
    """What the verdict is limited to, such as the given values or the case that the solution adopted."""
    counterexample: str = ""
    expected: str = ""
    """The right formula, where there is one."""
    hint: str = ""

    def __bool__(self) -> bool:
        return self.right

    def __str__(self) -> str:
        scope = f", {self.scope}" if self.scope else ""
        if self.right:
            how = "proved" if self.proved else f"tested numerically at {self.points} point{'s' * (self.points > 1)}"
            return f"Right: {self.claim}\n  {how.capitalize()}{scope}{'' if self.proved else '; not proved'}."
        lines = {"Counter-example": self.counterexample, "Right answer": self.expected, "Hint": self.hint}
        return "\n".join([f"False: {self.claim}", *(f"  {label}: {text}" for label, text in lines.items() if text)])


@dataclass(frozen=True)
class Report:
    verdicts: tuple[Verdict, ...]

    def __bool__(self) -> bool:
        return all(self.verdicts)

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.verdicts)

    def __getitem__(self, place: int) -> Verdict:
        return self.verdicts[place]

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.verdicts))
