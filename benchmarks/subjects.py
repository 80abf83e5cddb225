"""A test between two hypotheses, with its module, its values and data to try it on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

import derive
from derive import examples
from derive.codegen import load_module, module_source
from derive.codegen.laws import numeric_laws
from derive.derivation import derive as derived
from derive.evaluation.calling import keywords
from derive.model.derivation import Derivation, RatioTest
from derive.model.problem import ProblemRecord


@dataclass
class Subject:
    problem: ProblemRecord
    derivation: Derivation
    module: ModuleType

    @classmethod
    def of(cls, problem: ProblemRecord, module: ModuleType | None = None) -> "Subject":
        derivation = derived(problem)
        return cls(problem, derivation, module or load_module(module_source(derivation), problem.name))

    @cached_property
    def case(self) -> RatioTest:
        case = self.derivation.case_at(self.problem.values)
        assert case is not None, "the values settle the case"
        return case

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return keywords(self.problem.parameters, self.problem.values)

    def call(self, function: str, *arguments: Any) -> Any:
        return getattr(self.module, function)(*arguments, **self.parameters)

    def observations(self, count: int) -> np.ndarray:
        return observations(self.problem, count)


def observations(problem: ProblemRecord, count: int) -> np.ndarray:
    """Seeded draws from all the hypotheses, shuffled. A long array repeats its first few thousand."""
    random = np.random.default_rng(0)
    draws = [law.sample(random, min(count, 4096)) for law in numeric_laws(problem, problem.values)]
    pool = random.permutation(np.concatenate(draws))
    return np.resize(pool if np.iscomplexobj(pool) else pool.astype(float), (count, *pool.shape[1:]))


def bundled() -> Iterator[tuple[ProblemRecord, ModuleType]]:
    """Each bundled example that has hypotheses, with its committed module."""
    for name in examples.names():
        problem = derive.load(name)
        if problem.hypotheses and problem.topic is None:
            yield problem, import_module(f"derive.generated.{name}")


def bundled_pairs() -> list[Subject]:
    return [Subject.of(problem, module) for problem, module in bundled() if len(problem.hypotheses) == 2]
