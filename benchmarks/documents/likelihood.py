"""The likelihood of unknown parameters, from the laws as the problem states them, and data drawn from those laws."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from benchmarks.documents.meanings import FAILURES, Names
from benchmarks.documents.reading import Reader, Unreadable, key
from derive.documents.formula import Nodes, source
from derive.evaluation.floats import as_floats
from derive.verification.joint import law_of
from derive.verification.likelihoods import RawModel

DataSet = list[Any]
"""An array for each sample."""
Point = dict[str, float]
_DRAWS = 400


class Likelihood:
    def __init__(self, test: Any, values: Any, name: Callable[[Any], str]) -> None:
        self.test, self.scope, self.composite = test, as_floats(values), test.problem.composite
        self.raw = RawModel(test.problem, self.scope)
        self.letters = {one.name: name(one) for one in self.composite.unknowns}
        self.place = self.widest = 0 if self.composite.cells else 1
        """`place` is the hypothesis whose log-likelihood the page stated last."""
        self.centre = self._centre()

    def _centre(self) -> Point:
        given = {name: float(self.scope.get(name, 0.4)) for name in self.letters}
        fits = (self.test.estimates(data, self.widest) for data in self.test.data[:1])
        return given | next(fits, {})

    def height(self, place: int, data: DataSet, point: Point) -> float:
        with np.errstate(all="ignore"):
            return float(self.raw.height(place, data, {name: np.array([at]) for name, at in point.items()})[0])

    def names(self) -> Names:
        """The log-likelihood under its names, and its greatest values."""
        names: Names = {r"\ell": partial(self._of, None), r"\ell()": partial(self._of, None)}
        names["L()"] = lambda *arguments: mpmath.exp(self._of(None, *arguments))
        names[r"\max\ell"] = lambda reader: max(self._greatest(place, reader) for place in (0, 1))
        names[r"\supL"] = lambda reader: mpmath.exp(reader.named(r"\max\ell"))
        names[r"\sup_H_0L"] = lambda reader: mpmath.exp(self._greatest(0, reader))
        for place in (0, 1):
            names |= dict.fromkeys((rf"\ell_{place}", rf"\ell_{place}()"), partial(self._of, place))
            names[rf"\max_H_{place}\ell"] = partial(self._greatest, place)
        listed = {name: np.arange(np.size(data[0]) + 1.0) for name in self.raw.whole for data in self.test.data[:1]}
        listed |= {one.name: np.array(choices, float) for one, choices in self.composite.choices.items()}
        listed = {name: places[self.raw.allows(1, {name: places})] for name, places in listed.items()}
        return names | {f"range of {self.letters[name]}": choices for name, choices in listed.items()}

    def _of(self, place: int | None, reader: Reader, *arguments: Nodes) -> float:
        self.place = self.place if place is None else place
        unknowns = self.raw.unknowns(self.place)
        if len(arguments) == len(unknowns) == 1:
            point = {unknowns[0]: reader.value(arguments[0])}
        elif {key(source(one)) for one in arguments} <= {self.letters[name] for name in unknowns}:
            point = {name: reader.named(self.letters[name]) for name in unknowns}
        else:
            raise Unreadable("arguments that are not the unknowns")
        return self.height(self.place, reader.named("data"), point)

    def _greatest(self, place: int, reader: Reader) -> float:
        """At the problem's estimates, unless a search from them finds more."""
        data = reader.named("data")
        fit = self.test.estimates(data, place)
        with np.errstate(all="ignore"):
            return max(self.height(place, data, fit), self.raw.best_rival(place, data, [fit])[0] - 1e-7)

    def fits(self, data: DataSet) -> list[Names]:
        """The free estimates and those under H0, by their letters."""
        free = None if self.composite.has_model else self.widest
        found = (self.test.estimates(data, under) for under in (free, 0))
        return [{self.letters[name]: value for name, value in fit.items()} for fit in found]

    def beside(self, data: DataSet, turn: int = 0) -> Names:
        """Parameters off the estimates, at which the data are possible, and a pair more for a monotone ratio."""
        fit, random = self.centre | self.test.estimates(data, self.widest), np.random.default_rng(turn)
        fixed = self.raw.whole | {one.name for one in self.composite.choices}
        tried = (
            {
                name: at if name in fixed else at * random.uniform(0.8, 1.2) + random.normal(0, 0.02)
                for name, at in fit.items()
            }
            for _ in range(200)
        )
        possible = (point for point in tried if math.isfinite(self.height(self.widest, data, point)))
        points = {mark: next(possible, fit) for mark in ("", "_a", "_b")}
        return {self.letters[name] + mark: at for mark, point in points.items() for name, at in point.items()}

    def spread(self) -> list[DataSet]:
        """Data from points of each hypothesis, near and far."""
        found = []
        for place in range(self.widest + 1):
            with np.errstate(all="ignore"):
                points = self.raw.near(place, self.centre, np.repeat([1, 0.3, 0.1, 0.02], 3 + 5 * place))
            for row in range(len(next(iter(points.values()), range(8)))):
                with suppress(*FAILURES):
                    data = [x[0] for x in self.raw.draw(place, {name: at[row] for name, at in points.items()}, 1)]
                    found += [data] * (not math.isnan(self.test.call("llr", *data)))
        return found

    def _truth(self, place: int) -> Point:
        """The problem's alternative, or the point on the edge of H0 that is nearest to it."""
        point = self.centre | {name: float(self.scope[name]) for name in self.letters if name in self.scope}
        if place or not self.raw.unknowns(0):
            return point
        with np.errstate(all="ignore"):
            edge = self.raw.near(0, point, np.full(8, 1e-9), edge=True)
        return point | {name: at[0] for name, at in edge.items()}

    def draws(self, place: int) -> list[DataSet]:
        self.raw.random = np.random.default_rng(place)
        return [list(data) for data in zip(*self.raw.draw(place, self._truth(place), _DRAWS), strict=True)]

    def outcomes(self, place: int) -> list[tuple[DataSet, float]]:
        """Each with its probability, where the observation is one count."""
        sample, *others = self.composite.samples
        stated = sample.laws[place]
        if others or sample.count not in (None, sp.S.One) or not stated.discrete or stated.dimension:
            return []
        law = law_of(stated, self.scope | self._truth(place))
        return [([x], math.exp(law.log_density(x))) for x in law.points()]
