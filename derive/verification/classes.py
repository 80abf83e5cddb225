"""The check of a module for three classes or more."""

from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from derive.evaluation.floats import evaluate
from derive.evaluation.settings import drawn_values
from derive.model.costs import TOTALS, as_numbers, weights_of
from derive.model.problem import ProblemRecord
from derive.model.results import Formulas
from derive.verification.choices import best_actions, confusion_bounds, mean_bounds
from derive.verification.curve import UNDERFLOW
from derive.verification.joint import observation_law
from derive.verification.references import Points
from derive.verification.trial import Coverage, Trial, run


def verify_classes(problem: ProblemRecord, formulas: Formulas, module: ModuleType, statistic_laws: Any = ()) -> str:
    """Compare the module and the formulas with the raw laws, at the values and at others. Raises VerificationError."""
    parameters, coverage, closed = problem.decision_parameters, Coverage(), []

    def check(trial: Trial) -> None:
        closed.append(_check(trial, trial.caller(module, parameters)))
        with trial.checking(*dict.fromkeys(name.partition(".")[0] for name in formulas)):
            _check_formulas(trial, formulas, statistic_laws)

    given = all(symbol.name in problem.values for symbol in parameters)
    done = given and run(check, problem, problem.values, coverage)
    # A numeric integration is the same code at any values, and costs much more than a formula.
    if parameters and (not done or all(closed)):
        for values in drawn_values(problem, count=1 if done else 2, symbols=parameters):
            if all(closed) or not done:
                done |= run(check, problem, values, coverage)
    return coverage.summary() or "Not checked: no admissible values were found."


def _check(trial: Trial, call: Any) -> bool:
    """Returns whether every matrix came from formulas."""
    problem, reference = trial.problem, trial.reference
    trial.coverage.methods[reference.method] = None
    weights = {criterion: as_numbers(weights_of(problem, criterion), trial.values) for criterion in TOTALS}
    with trial.checking("posterior", "decide"):
        _check_points(trial, call, as_numbers([problem.priors], trial.values)[0], weights["bayes"])
    closed, known = True, dict[bytes, Any]()
    for criterion, name, total in (
        ("bayes", "confusion", "risk"),
        ("map", "map_confusion", "error"),
        ("ml", "ml_confusion", None),
    ):
        with trial.checking(name, *[total] if total else []):
            if (table := weights[criterion].tobytes()) not in known:
                known[table] = confusion_bounds(reference, weights[criterion])
            got, errors = call(name), call("error_bounds", criterion)
            closed &= not errors.any()
            error = 5 * errors + 1e-6 * np.abs(got) + 1e-12
            low, high = known[table]
            entries = [f"{action}, {truth}" for action, truth in np.ndindex(got.shape)]
            trial.expect(name, got.ravel(), (low - error).ravel(), (high + error).ravel(), entry=entries)
            trial.expect(f"a column's sum in {name}", got.sum(axis=0), 1 - error.sum(axis=0), 1 + error.sum(axis=0))
            if total:
                trial.expect(total, call(total), *mean_bounds(weights[criterion], got - error, got + error))
    return closed


def _check_formulas(trial: Trial, formulas: Formulas, statistic_laws: Any) -> None:
    """The discriminants, and the statistic under its own laws, must give the classes their raw likelihood ratios."""
    points, problem = trial.reference.typical, trial.problem
    usable = np.isfinite(points.logs).all(axis=0)
    scope, logs, noise = {**trial.scope, "x": points.x[usable]}, points.logs[:, usable], points.noise[usable]
    found = {}
    if scores := [formula for name, formula in formulas.items() if name.startswith("discriminant")]:
        priors = np.log(as_numbers([problem.priors], trial.values).T)
        found["a discriminant"] = np.array([np.real(evaluate(score, scope)) + 0 * noise for score in scores]) - priors
    if "statistic" in formulas:
        alone, values = replace(problem, samples=None, index=None), np.real(evaluate(formulas["statistic"], scope))
        found["the statistic"] = Points(
            values, [observation_law(alone, law, trial.scope) for law in statistic_laws]
        ).logs
    for name, got in found.items():
        want, error = (
            logs - logs[0],
            100 * noise + 1e-6 * (1 + np.abs(logs - logs[0])) + 1e-12 * np.abs(got).max(axis=0, initial=0),
        )
        want = np.where(np.abs(want) < UNDERFLOW, want, np.nan)
        trial.expect(f"a log ratio by {name}", (got - got[0]).T, (want - error).T, (want + error).T, x=scope["x"])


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
