"""Figures by name, each computed when it is first read."""

from collections.abc import Callable, Iterator, Mapping

from derive.errors import Unsupported
from derive.figures.record import Figure


class Catalogue(Mapping[str, Figure]):
    def __init__(self) -> None:
        self.makers: dict[str, Callable[[], Figure]] = {}
        self.usual: tuple[str, ...] = ()
        """The figures that close a solution."""
        self.places: dict[str, tuple[str, ...]] = {}
        """The figures that answer a section, by its name."""
        self._made: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> Figure:
        """A name such as `densities.map/rule` picks a stage of the drawing."""
        name, _, stage = name.partition("/")
        if name not in self._made:
            try:
                self._made[name] = self.makers[name]()
            except ArithmeticError as error:
                raise Unsupported(f"the figure {name!r} is out of reach: {error}") from error
        return self._made[name].stages.get(stage, self._made[name])

    def __contains__(self, name: object) -> bool:
        return str(name).partition("/")[0] in self.makers

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __len__(self) -> int:
        return len(self.makers)
