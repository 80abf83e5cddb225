"""The check of a module for three classes or more."""

from types import ModuleType
from typing import Any

import numpy as np

from derive.model.problem import ProblemRecord
from derive.verification.choices import as_table, best_actions, confusion_bounds, mean_bounds
from derive.verification.curve import UNDERFLOW
from derive.verification.settings import sampled_values
from derive.verification.trial import Record, Trial, run


def verify_classes(problem: ProblemRecord, module: ModuleType, sample: bool = True) -> str:
    """Compare the module with the raw laws, at the values and at a `sample` of others. Raises VerificationError."""
    others = {symbol for row in (problem.priors, *problem.costs) for entry in row for symbol in entry.free_symbols}
    parameters = [*problem.parameters, *sorted(others - set(problem.parameters), key=str)]
    record, closed = Record(), []

    def check(trial: Trial) -> None:
        closed.append(_check(trial, trial.caller(module, parameters)))

    given = all(symbol.name in problem.values for symbol in parameters)
    done = given and run(check, problem, problem.values, record)
    # A numeric integration is the same code at any values, and costs much more than a formula.
    if sample and parameters and (not done or all(closed)):
        for values in sampled_values(problem, parameters, problem.assumptions, 1 if done else 2):
            if all(closed) or not done:
                done |= run(check, problem, values, record)
    return record.summary() or "Not checked: no admissible values were found."


def _check(trial: Trial, call: Any) -> bool:
    """Returns whether every matrix came from formulas."""
    problem, reference = trial.problem, trial.reference
    trial.record.methods[reference.method] = None
    priors, costs = as_table([problem.priors], trial.scope)[0], as_table(problem.costs, trial.scope)
    mistakes = 1 - np.eye(len(priors))
    with trial.checking("posterior", "decide"):
        _check_points(trial, call, priors, costs * priors)
    rules = [
        ("bayes", "confusion", costs * priors, "risk"),
        ("map", "map_confusion", mistakes * priors, "error"),
        ("ml", "ml_confusion", mistakes / len(priors), None),
    ]
    closed, known = True, dict[bytes, Any]()
    for criterion, name, weights, total in rules:
        with trial.checking(name, *[total] if total else []):
            if weights.tobytes() not in known:
                known[weights.tobytes()] = confusion_bounds(reference, weights)
            got, errors = call(name), call("error_bounds", criterion)
            closed &= not errors.any()
            error = 5 * errors + 1e-6 * np.abs(got) + 1e-12
            low, high = known[weights.tobytes()]
            entries = [f"{action}, {truth}" for action, truth in np.ndindex(got.shape)]
            trial.expect(name, got.ravel(), (low - error).ravel(), (high + error).ravel(), entry=entries)
            trial.expect(f"a column's sum in {name}", got.sum(axis=0), 1 - error.sum(axis=0), 1 + error.sum(axis=0))
            if total:
                trial.expect(total, call(total), *mean_bounds(weights, got - error, got + error))
    return closed


def _check_points(trial: Trial, call: Any, priors: Any, weights: Any) -> None:
    points = trial.reference.typical
    x, noise = points.x, 100 * points.noise[:, None] + 1e-7
    scores = points.logs.T + np.log(priors)
    relative = scores - scores.max(axis=1, keepdims=True)
    posterior = np.exp(relative) / np.exp(relative).sum(axis=1, keepdims=True)
    trial.expect("posterior", call("posterior", x), posterior - noise, posterior + noise, x=x)
    got = call("discriminants", x)
    got, want = (np.maximum(rows, -UNDERFLOW) for rows in (got - got.max(axis=1, keepdims=True), relative))
    trial.expect("a difference of discriminants", got, want - noise * (1 - want), want + noise * (1 - want), x=x)
    best = best_actions(points, weights)
    best = np.where((best < len(weights)) & (points.noise < 1e-10), best, np.nan)
    trial.expect("decide", call("decide", x), best, best, x=x)
