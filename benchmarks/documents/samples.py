"""The law of one sample, or of one component, as the problem states it: its density, its moments and its tails."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import integrate

from benchmarks.documents.meanings import Meanings, Names
from benchmarks.documents.reading import RELATIONS, Reader, Unreadable, key
from benchmarks.documents.tables import FUNCTIONS
from derive.documents.formula import Nodes, source
from derive.evaluation.floats import as_floats
from derive.model.distributions import Independent
from derive.model.symbols import X
from derive.verification.joint import law_of


class OneSample:
    def __init__(self, meanings: Meanings, component: int = 0) -> None:
        problem, self.name, self.letter = meanings.problem, meanings.name, meanings.name(X)
        scope = as_floats(meanings.values) | {problem.own.index.name: np.float64(0)}
        stated = (law.parts[component] if isinstance(law, Independent) else law for law in problem.hypotheses)
        self.laws = [law_of(law, scope) for law in stated]

    def names(self) -> Names:
        """With a value that every law can give. `y` is whatever function of it the page says."""
        drawn = np.concatenate([law.draw(np.random.default_rng(1), (20,)) for law in self.laws])
        shared = np.all([np.isfinite(law.log_density(drawn)) for law in self.laws], axis=0)
        names: Names = {self.letter: drawn[shared.argmax()].item()}
        for letter, density in ((self.letter, self._density), ("y", self._changed)):
            givens = enumerate(self.name(rf"\mid \H{{{i}}}") for i in range(len(self.laws)))
            names |= {f"{word}({letter}{given})": partial(density, i) for i, given in givens for word in "pf"}
        if self.laws[0].discrete:
            names[f"range of {self.letter}"] = np.unique(np.concatenate([law.points() for law in self.laws]))
        return names

    def _density(self, place: int, reader: Reader) -> float:
        return FUNCTIONS[r"\exp"](np.ravel(self.laws[place].log_density(np.array([reader.named(self.letter)])))[0])

    def _changed(self, place: int, reader: Reader) -> float:
        return self._density(place, reader) / abs(reader.slope(lambda inner: inner.named("y"), self.letter))

    @staticmethod
    def is_subject(subject: Nodes) -> bool:
        """Whether a moment or a chance is that of one sample among several."""
        tex = key(source(subject))
        return bool(re.search("[xX]_[a-z]", tex)) and not re.search(r"\\(sum|prod|min|max)", tex)

    def expected(self, reader: Reader, subject: Nodes, place: int | None, power: int = 1) -> float:
        """Of a formula in the sample, or of whether an event happens."""
        cuts = [at for at, node in enumerate(subject) if node.head in RELATIONS]

        def term(x: float) -> float:
            inner = Reader(reader.names | dict.fromkeys((f"{self.letter}_", "X_"), np.array([x])))
            return inner.holds(subject) if cuts else inner.value(subject) ** power

        return self._average(self.laws[place or 0], term, [reader.value(subject[at + 1 :]) for at in cuts[-1:]])

    def variance(self, reader: Reader, subject: Nodes, place: int | None) -> float:
        return self.expected(reader, subject, place, 2) - self.expected(reader, subject, place) ** 2

    def _average(self, law: Any, term: Callable[[float], float], jumps: list[float]) -> float:
        def weighted(x: float) -> float:
            return term(x) * math.exp(np.ravel(law.log_density(np.array([x])))[0])

        if law.discrete:
            return sum(map(weighted, law.points()))
        middle = np.quantile(law.draw(np.random.default_rng(0), (200,)), [0, 0.5, 1])
        ends = np.unique(np.clip([*law.extent, *law.breaks(), *middle, *jumps], *law.extent))
        pieces = (integrate.quad(weighted, a, b, full_output=True)[:2] for a, b in zip(ends, ends[1:], strict=False))
        value, error = map(sum, zip(*pieces, strict=True))
        if not error <= 1e-6 * max(abs(value), 1e-3):
            raise Unreadable("an integral out of reach")
        return value
