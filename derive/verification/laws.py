"""Scalar laws straight from the user's statement: `scipy.stats`, or the formula that they wrote."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from derive.evaluation.floats import Scope, Unresolved, evaluate, log_size, swamped
from derive.model.distributions import Density, Mass, Named
from derive.model.symbols import X
from derive.verification.mesh import NEGLIGIBLE, Mesh, changes, graded

MOST_POINTS = 1 << 17


class Law(ABC):
    """A law at fixed parameters. Only scalar laws have an extent, breaks, edges and points."""

    discrete = False
    blur = 0.0
    """A bound on the error of a log density, beyond ordinary rounding."""
    missing = 0.0
    """The probability that `draw` does not account for."""
    extent: tuple[Any, Any] = (-np.inf, np.inf)

    @abstractmethod
    def log_density(self, x: Any) -> Any:
        """-inf outside the support; NaN where it is not known."""

    @abstractmethod
    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any: ...

    def breaks(self) -> Any:
        """Where a density may jump, bend or be infinite."""
        return np.array([end for end in self.extent if np.isfinite(end)])

    def edges(self) -> Any:
        """Points between which a density holds no surprise."""
        raise NotImplementedError

    def points(self) -> Any:
        """The values that hold all but a negligible part of a discrete law."""
        raise NotImplementedError

    def mesh(self, parts: int = 1) -> Mesh:
        return Mesh(lambda x: self.log_density(x)[None], self.edges(), parts)


def _whole(x: Any) -> Any:
    """The integer that x is within rounding of, or else NaN."""
    nearest = np.rint(x)
    return np.where(np.abs(x - nearest) <= 1e-9 + 1e-14 * np.abs(x), nearest, np.nan)


def _integers_around(law: Law, centre: float) -> Any:
    reach = 32
    while True:
        x = np.arange(max(centre - reach, law.extent[0]), min(centre + reach, law.extent[1]) + 1)
        masses = np.exp(law.log_density(x))
        rim = masses[np.abs(x - centre) > 0.75 * reach]
        if (rim.sum() < NEGLIGIBLE and masses.sum() > 1 - 1e-6) or reach >= MOST_POINTS:
            return x[masses > NEGLIGIBLE]
        reach *= 4


class Standard(Law):
    """A member of a family. Its arguments may be arrays, with an entry for each sample."""

    def __init__(self, law: Named, scope: Scope) -> None:
        from scipy import stats  # Slow to load, and some commands never need it.

        name, keywords = law.family.scipy(
            *(part if np.ndim(value := evaluate(part, scope)) else sp.Float(value) for part in law.arguments)
        )
        self._family, self.discrete = getattr(stats, name), law.discrete
        self._keywords = {word: evaluate(sp.sympify(value), scope) for word, value in keywords.items()}
        self.extent = self._family.support(**self._keywords)
        if np.isnan(self.extent).any():
            raise Unresolved(f"{law.family.name} has no such member")
        # Large shapes bring large terms that cancel.
        shape = max((np.max(self._keywords[word]) for word in keywords.keys() - {"loc", "scale"}), default=0.0)
        self.blur = 4e-15 * shape * np.log(2 + shape)
        # SciPy's densities of the noncentral t and F lose their digits far out, so only its draws are used.
        self._formula, self._scope = law.family.density(X, *law.arguments) if name in ("nct", "ncf") else None, scope
        self._too_slow = shape > law.family.largest_scipy_shape

    def log_density(self, x: Any) -> Any:
        if self.discrete:
            count = _whole(x)
            return np.where(np.isnan(count), -np.inf, self._family.logpmf(count, **self._keywords))
        if self._formula is not None:
            logs = log_size(self._formula, {**self._scope, "x": x})
            return np.where(x >= self.extent[0], np.where(logs < np.inf, logs, np.nan), -np.inf)
        logs = self._family.logpdf(x, **self._keywords)
        if self._family.name == "laplace":  # Its logpdf is the logarithm of a density that underflows.
            logs = -abs(x - self._keywords["loc"]) / self._keywords["scale"] - np.log(2 * self._keywords["scale"])
        if self._family.name == "ncx2":
            # Its logpdf holds a Bessel function that underflows even at the mode, given many degrees of freedom.
            density = self._family.pdf(x, **self._keywords) if np.any(logs == -np.inf) else 0.0
            logs = np.where(logs == -np.inf, np.log(density), logs)
        return np.where(logs < np.inf, logs, np.nan)

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        keywords = self._keywords | {
            word: np.rint(self._keywords[word]).astype(int) for word in self._keywords.keys() & {"n", "M", "N"}
        }
        return self._family.rvs(size=shape, random_state=random, **keywords).astype(float)

    @cached_property
    def _quartiles(self) -> Any:
        if self._too_slow:
            raise Unresolved("SciPy would take minutes over a law with so large a shape")
        quartiles = self._family.ppf([0.25, 0.5, 0.75], **self._keywords)
        if not np.isfinite(quartiles).all():
            raise Unresolved("a law's quartiles are out of range")
        return quartiles

    def breaks(self) -> Any:
        loc, scale, mode = (self._keywords.get(word, 0.0) for word in ("loc", "scale", "c"))
        return np.append(super().breaks(), loc + mode * scale if self._family.name in ("laplace", "triang") else [])

    def edges(self) -> Any:
        first, median, third = self._quartiles
        near, far = graded([median], third - first, 1, 4, ratio=2), graded([median], third - first, 0, 100)
        return np.clip(np.concatenate([near, far, graded(super().breaks(), third - first, 100, 0)]), *self.extent)

    def points(self) -> Any:
        first, median, third = self._quartiles
        if third - first > MOST_POINTS / 16:
            raise Unresolved("a count has too many values to list")
        return _integers_around(self, median)


class Listed(Law):
    """A table of rising values and their probabilities."""

    discrete = True

    def __init__(self, values: Any, masses: Any) -> None:
        if (masses < 0).any():
            raise Unresolved("a probability is negative")
        self._values, self._masses, self.extent = values, masses, (values[0], values[-1])

    def log_density(self, x: Any) -> Any:
        place = np.searchsorted((self._values[1:] + self._values[:-1]) / 2, x)
        hit = np.abs(x - self._values[place]) <= 1e-13 * np.abs(self._values).max()
        return np.where(hit, np.log(self._masses[place]), -np.inf)

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return random.choice(self._values, shape, p=self._masses / self._masses.sum())

    def points(self) -> Any:
        return self._values


class Written(Law):
    """A density or a mass function given by its formula."""

    def __init__(self, law: Density | Mass, scope: Scope) -> None:
        self._formula, self._scope, self.discrete = law.formula, scope, law.discrete
        self.extent = lo, hi = evaluate(law.lo, scope), evaluate(law.hi, scope)
        if not lo <= hi:
            raise Unresolved("a support is empty")
        self._anchors = np.unique([np.clip(0.0, lo, hi), *super().breaks()])
        if self.discrete:
            self.extent = np.ceil(lo), np.floor(hi)
            x = self._points = _integers_around(self, self._peak())
            self.missing = abs(1 - np.exp(self.log_density(x)).sum())
            self.blur = (
                1e-13 * np.abs(x).max(initial=0) if self._formula.has(sp.factorial, sp.binomial, sp.gamma) else 0
            )
        else:
            for _ in range(2):
                self._anchors = np.union1d(self._anchors, self._switches())
            if self.mesh().missing[0] > 1e-9:
                self._anchors = np.append(self._anchors, self._peak())
            self._mesh = self.mesh(parts=32)
            x, self.missing = (self._mesh.lo + self._mesh.hi) / 2, self._mesh.missing[0] + 3e-4
        values = np.nan_to_num(evaluate(self._formula, {**scope, "x": x}), posinf=0)
        values = np.where(swamped(self._formula, {**scope, "x": x}), 0, values)
        if not len(x) or np.min(values) < -1e-12 * np.max(values):
            raise Unresolved("a formula is not a density at these values")

    def log_density(self, x: Any) -> Any:
        x = _whole(x) if self.discrete else x
        scope = {**self._scope, "x": x}
        logs = np.where(swamped(self._formula, scope), np.nan, log_size(self._formula, scope))
        return np.where((x >= self.extent[0]) & (x <= self.extent[1]), np.where(logs < np.inf, logs, np.nan), -np.inf)

    def _switches(self) -> Any:
        """Where the formula passes from one of its pieces to another."""
        formula, x = self._formula, np.unique(self.edges())
        sides = [part.args for part in formula.atoms(sp.Rel)]
        sides += [(part.args[0], sp.S.Zero) for part in formula.atoms(sp.Abs, sp.sign)]
        sides += [pair for part in formula.atoms(sp.Min, sp.Max) for pair in combinations(part.args, 2)]

        def label(x: Any) -> Any:
            scope = {**self._scope, "x": x}
            above = (evaluate(left, scope) > evaluate(right, scope) for left, right in sides)
            return sum((side * (1.0 + place**2) for place, side in enumerate(above)), np.zeros(len(x)))

        return changes(label, x, label(x), bits=56)[1][:64]

    def _peak(self) -> float:
        """The place of greatest density, which may be far narrower than its distance from any anchor."""
        x = np.unique(self.edges())
        for _ in range(16):
            x = np.unique(np.rint(x)) if self.discrete else x
            best = int(np.argmax(np.nan_to_num(self.log_density(x), nan=-np.inf, neginf=-np.inf)))
            peak, x = x[best], np.linspace(x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)], 33)
        return float(peak)

    def breaks(self) -> Any:
        return self._anchors

    def edges(self) -> Any:
        return np.clip(graded(self._anchors, 1.0, 100, 20 if self.discrete else 100), *self.extent)

    def points(self) -> Any:
        return self._points

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        if self.discrete:
            return Listed(self._points, np.exp(self.log_density(self._points))).draw(random, shape)
        return self._mesh.quantiles(random.random(shape))


class Moved(Law):
    """`scale * base + shift`."""

    def __init__(self, base: Law, scale: Any, shift: Any) -> None:
        if np.any(scale == 0):
            raise Unresolved("a scale is zero")
        self._base, self._scale, self._shift = base, scale, shift
        self.discrete, self.blur, self.missing = base.discrete, base.blur, base.missing
        ends = [self._moved(end) for end in base.extent]
        self.extent = np.minimum(*ends), np.maximum(*ends)

    def _moved(self, x: Any) -> Any:
        return self._scale * x + self._shift

    def log_density(self, x: Any) -> Any:
        stretch = 0 if self.discrete else np.log(np.abs(self._scale))
        return self._base.log_density((x - self._shift) / self._scale) - stretch

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return self._moved(self._base.draw(random, shape))

    def breaks(self) -> Any:
        return self._moved(self._base.breaks())

    def edges(self) -> Any:
        return self._moved(self._base.edges())

    def points(self) -> Any:
        return self._moved(self._base.points())


class Mixed(Law):
    """A mixture, of scalars or of vectors."""

    def __init__(self, weights: Sequence[Any], parts: Sequence[Law]) -> None:
        if any(np.any(weight < 0) for weight in weights):
            raise Unresolved("a weight is negative")
        self._weights, self._parts, self.discrete = weights, parts, parts[0].discrete
        self.blur, self.missing = max(part.blur for part in parts), max(part.missing for part in parts)
        self.extent = min(np.min(part.extent[0]) for part in parts), max(np.max(part.extent[1]) for part in parts)

    def log_density(self, x: Any) -> Any:
        terms = [np.log(weight) + part.log_density(x) for weight, part in zip(self._weights, self._parts, strict=True)]
        return np.logaddexp.reduce(terms)

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        drawn, choice = self._parts[0].draw(random, shape), random.random(shape)
        for weight, part in zip(self._weights, self._parts[1:], strict=False):
            choice = choice - weight
            drawn[choice > 0] = part.draw(random, shape)[choice > 0]
        return drawn

    def breaks(self) -> Any:
        return np.concatenate([part.breaks() for part in self._parts])

    def edges(self) -> Any:
        return np.concatenate([part.edges() for part in self._parts])

    def points(self) -> Any:
        return distinct(np.concatenate([part.points() for part in self._parts]))


def distinct(x: Any) -> Any:
    """The values in rising order, without those that repeat another up to rounding."""
    x = np.sort(x, axis=None)
    return x[np.diff(x, prepend=-np.inf) > 1e-13 * np.abs(x).max()]
