"""A fit: the problem that it gives, and what held-out rows and the theory say of its rule."""

import json
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from derive.errors import DeriveError, InputError
from derive.files import safe_name
from derive.fitting.data import Data, Floats
from derive.fitting.evaluation import Performance, performance
from derive.fitting.logistic import Logistic, logistic_weights, term_values
from derive.fitting.models import fit_model, shortened
from derive.model.families import Family
from derive.model.results import Estimate
from derive.parsing import Problem
from derive.solution import Solution


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The MAP rule and the directly fitted one, refitted without some rows and tried on those."""

    rule: Performance
    direct: Performance | None
    impossible: int
    """The rows that no refitted class could produce, which the priors decided."""


@dataclass(frozen=True, eq=False)
class Theory:
    """The MAP rule's rates if the fitted laws were true."""

    rates: Floats
    """`rates[i, j]` is P(decide i | class j)."""
    error: float
    auc: float | None


class FitResult:
    """The parameters come from every row. All else is computed when first asked for."""

    def __init__(
        self,
        name: str,
        data: Data,
        family: Family,
        covariance: str | None,
        known: Mapping[str, float],
        holdout: float,
        seed: int,
    ) -> None:
        self.name, self.data, self.family, self.known = name, data, family, known
        self.title = f"Classes fitted to {name}"
        self.covariance, self.holdout, self.seed = covariance, holdout, seed
        self.model = fit_model(data, family, covariance, known)
        self.notes = list(data.notes)
        """What was left out, and why."""

    def toml(self) -> str:
        """The problem file."""
        data = self.data
        laws = [f'"""{law}"""' if "\n" in law else f'"{law}"' for law in shortened(self.model, data).hypotheses()]
        if len(laws) == 2:
            hypotheses = f"h0 = {laws[0]}\nh1 = {laws[1]}"
        else:
            hypotheses = "hypotheses = [\n" + "".join(f"  {law},\n" for law in laws) + "]"
        priors = [f"{count}/{len(data.y)}" for count in data.counts]
        return (
            f"# Fitted by maximum likelihood to {len(data.y)} rows.\n"
            f"# Features, in order: {_literal(data.features)}\n"
            f"title = {_literal(self.title)}\n"
            f"names = {_literal(data.classes)}\n{hypotheses}\npriors = {_literal(priors)}\n"
        )

    @cached_property
    def problem(self) -> Problem:
        return Problem(**tomllib.loads(self.toml()), name=safe_name(self.name))

    @cached_property
    def solution(self) -> Solution:
        from derive.driver import solve

        return solve(self.problem)

    @cached_property
    def logistic(self) -> Logistic | None:
        return logistic_weights(self.model, self.data)

    @cached_property
    def held_out(self) -> HeldOut | None:
        if not self.holdout:
            return None
        training, held = self.data.split(self.holdout, self.seed)
        try:
            model = fit_model(training, self.family, self.covariance, self.known)
        except InputError as error:
            self.notes.append(f"No held-out test, as the other rows alone cannot be fitted. {error}")
            return None
        densities = model.log_densities(held.x)
        impossible = ~np.isfinite(densities).any(axis=1, keepdims=True)
        scores = np.where(impossible, 0.0, densities) + np.log(training.counts)
        logistic, direct = logistic_weights(model, training), None
        if logistic and logistic.direct is not None:
            odds = logistic.direct[:, :1] + logistic.direct[:, 1:] @ term_values(logistic.terms, model, held.x)
            direct = performance(np.vstack([np.zeros(len(held.y)), odds]).T, held.y)
        return HeldOut(performance(scores, held.y), direct, int(impossible.sum()))

    @cached_property
    def theory(self) -> Theory | None:
        try:
            numbers = {name: _supported(found) for name, found in self.solution.estimates({}).items()}
        except DeriveError as error:
            self.notes.append(f"No theoretical rates. {error}")
            return None
        if (size := len(self.data.classes)) == 2:
            rates = [[1 - numbers["map.pfa"], numbers["map.pmiss"]], [numbers["map.pfa"], numbers["map.pd"]]]
        else:
            rates = [[numbers[f"confusion.{i}.{j}"] for j in range(size)] for i in range(size)]
        return Theory(np.array(rates), numbers["map.error"], numbers.get("auc"))


def _supported(found: Estimate) -> float:
    """The value without the digits that are smaller than its error."""
    return round(found.value, -math.ceil(math.log10(found.error))) if 0 < found.error < 1 else found.value


def _literal(value: Any) -> str:
    """A string or a list of them in TOML, which is JSON with one more character escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
