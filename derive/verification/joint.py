"""The law of the whole observation: vectors, complex numbers and samples."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from derive.evaluation.floats import Scope, Unresolved, evaluate
from derive.model import distributions as stated
from derive.model.problem import ProblemRecord
from derive.verification.laws import Law, Listed, Mixed, Moved, Standard, Written
from derive.verification.sums import sum_of

_MOST_UNLIKE_SAMPLES = 200


class Gaussian(Law):
    def __init__(self, mean: Any, covariance: Any) -> None:
        try:
            self.mean, self._root = mean, np.linalg.cholesky(covariance)
        except np.linalg.LinAlgError as error:
            raise Unresolved("a covariance is singular in floating point") from error
        self.covariance, self._whitening = covariance, np.linalg.inv(self._root)
        conditioning = np.sum((self._whitening * np.sqrt(np.diag(covariance))) ** 2)
        self.blur = 1e-14 * len(covariance) * conditioning

    def log_density(self, x: Any) -> Any:
        white = (x - self.mean) @ self._whitening.T
        return -np.einsum("...j,...j", white, white) / 2 - np.log(np.sqrt(2 * np.pi) * np.diag(self._root)).sum()

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return self.mean + random.standard_normal((*shape, len(self._root))) @ self._root.T


class Circular(Law):
    def __init__(self, mean: Any, variance: Any) -> None:
        self.mean, self._variance = mean, variance

    def log_density(self, x: Any) -> Any:
        return -(np.abs(x - self.mean) ** 2) / self._variance - np.log(np.pi * self._variance)

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        real, imaginary = random.standard_normal((2, *shape))
        return self.mean + np.sqrt(self._variance / 2) * (real + 1j * imaginary)


class Cells(Law):
    """A multinomial law."""

    discrete = True

    def __init__(self, trials: Any, shares: Any) -> None:
        from scipy import stats

        self._law = stats.multinomial(round(trials), shares)
        self.blur = 4e-15 * trials * np.log(2 + trials)

    def log_density(self, x: Any) -> Any:
        return np.where((np.abs(x - np.rint(x)) < 1e-9).all(axis=-1), self._law.logpmf(np.rint(x)), -np.inf)

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return self._law.rvs(shape, random).astype(float)


class Product(Law):
    """Independent parts along one axis, which has `inner` axes after it."""

    def __init__(self, parts: Sequence[Law], inner: int = 0) -> None:
        self.parts, self._axis, self.discrete = parts, -1 - inner, all(part.discrete for part in parts)
        self.blur, self.missing = sum(part.blur for part in parts), sum(part.missing for part in parts)

    def log_density(self, x: Any) -> Any:
        return sum(part.log_density(x.take(place, self._axis)) for place, part in enumerate(self.parts))

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return np.stack([part.draw(random, shape) for part in self.parts], self._axis)


class Repeated(Law):
    """Samples of one law, whose arguments may be arrays over the samples."""

    def __init__(self, law: Law, count: int) -> None:
        self.law, self.count, self.discrete = law, count, law.discrete
        self.blur, self.missing = count * law.blur, count * law.missing

    def log_density(self, x: Any) -> Any:
        return self.law.log_density(x).sum(axis=-1)

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return self.law.draw(random, (*shape, self.count))


def law_of(law: stated.Distribution, scope: Scope) -> Law:
    """The law of one sample."""

    def numbers(entries: Sequence[Any]) -> list[Any]:
        return [evaluate(entry, scope) for entry in entries]

    parts = [law_of(part, scope) for part in law.children()] if not isinstance(law, stated.GaussianVector) else []
    match law:
        case stated.Named():
            return Standard(law, scope)
        case stated.Density() | stated.Mass():
            return Written(law, scope)
        case stated.Table():
            return Listed(*np.array([numbers(entry) for entry in law.entries]).T)
        case stated.Affine():
            return Moved(parts[0], *numbers([law.scale, law.shift]))
        case stated.Mixture():
            return Mixed(numbers(law.weights), parts)
        case stated.SumOf():
            return reduce(sum_of, sorted(parts, key=lambda part: part.discrete))
        case stated.Multinomial():
            return Cells(evaluate(law.trials, scope), numbers(law.probabilities))
        case stated.ComplexNormal():
            return Circular(*numbers([law.mean, law.variance]))
        case stated.GaussianVector():
            mean = np.stack(np.broadcast_arrays(*numbers(law.mean)), axis=-1)
            return Gaussian(mean, np.array([numbers(row) for row in law.covariance]))
    return Product(parts)


def sample_count(problem: ProblemRecord, scope: Scope) -> int:
    return 1 if problem.samples is None else round(evaluate(problem.samples, scope))


def _varies(problem: ProblemRecord, law: stated.Distribution) -> bool:
    return problem.index is not None and any(expr.has(problem.index) for expr in law.expressions())


def sample_laws(problem: ProblemRecord, law: stated.Distribution, scope: Scope) -> list[Law]:
    """The law of each sample in turn."""
    count = sample_count(problem, scope)
    if not _varies(problem, law):
        return [law_of(law, scope)] * count
    if count > _MOST_UNLIKE_SAMPLES:
        raise Unresolved("there are too many samples with laws of their own")
    return [law_of(law, {**scope, str(problem.index): np.float64(place)}) for place in range(count)]


def _takes_arrays(law: stated.Distribution) -> bool:
    simple = isinstance(law, stated.Named | stated.Affine | stated.Mixture | stated.ComplexNormal)
    return simple and all(map(_takes_arrays, law.children()))


def observation_law(problem: ProblemRecord, law: stated.Distribution, scope: Scope) -> Law:
    if isinstance(law, stated.Compound):
        from derive.verification.random import Hierarchy

        return Hierarchy(problem, law, scope)
    if problem.samples is None:
        return law_of(law, scope)
    count = sample_count(problem, scope)
    if _varies(problem, law) and not _takes_arrays(law):
        return Product(sample_laws(problem, law, scope), inner=law.dimension is not None)
    return Repeated(law_of(law, {**scope, str(problem.index): np.arange(float(count))}), count)
