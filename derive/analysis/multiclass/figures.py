"""The figures of three classes or more."""

from collections.abc import Callable
from functools import partial

from derive.analysis.multiclass.gains import asked_rules
from derive.analysis.multiclass.steps import statistic_symbols
from derive.analysis.multiclass.structure import Structure
from derive.figures.catalogue import Catalogue
from derive.figures.classes import line_figure
from derive.figures.plane import is_planar, plane_figure
from derive.figures.record import Array, Figure
from derive.model.costs import as_numbers, weights_of
from derive.model.problem import Values


class ClassFigures(Catalogue):
    """One for each criterion that the values settle."""

    def __init__(self, structure: Structure, values: Values) -> None:
        super().__init__()
        problem, line = structure.problem, structure.line
        tables = {name: as_numbers(weights_of(problem, name), values) for name in ("ml", "map", "bayes")}
        settled = {name: weights for name, weights in tables.items() if weights is not None}
        kinds: dict[str, Callable[[Array, str], Figure]] = {}
        if is_planar(problem):
            kinds["regions"] = partial(plane_figure, problem, values)
        if line:
            (variable,) = statistic_symbols(problem, [line.formula])
            kinds["densities"] = partial(line_figure, problem, values, line.laws, variable)
        asked = [name for name in asked_rules(problem) if name in settled] or ["ml"]
        self.makers |= {kind: partial(draw, settled[asked[-1]], asked[-1]) for kind, draw in kinds.items()}
        for kind, draw in kinds.items():
            self.makers |= {f"{kind}.{name}": partial(draw, weights, name) for name, weights in settled.items()}
        self.usual = tuple(f"{kind}.{name}" for kind in list(kinds)[:1] for name in asked[-2:])
