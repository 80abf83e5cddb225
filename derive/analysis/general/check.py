"""The check of a problem in matrices: its formulas and its module against the same problem with values put in."""

import inspect
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp

from derive.errors import Unsupported, VerificationError
from derive.evaluation.calling import keywords
from derive.evaluation.floats import evaluate
from derive.evaluation.settings import drawn_values
from derive.evaluation.substitution import agrees
from derive.model.problem import Values
from derive.model.results import Estimate
from derive.verification import verify, verify_classes
from derive.verification.trial import Trial


def verify_in_matrices(general: Any) -> str:
    problem = general.problem
    drawn = next(drawn_values(problem, symbols=problem.decision_parameters), None)
    values = next(drawn_values(problem, symbols=problem.decision_parameters, held=problem.values), None)
    if drawn is None or values is None:
        raise Unsupported("no values that meet the assumptions were found, so the answer cannot be checked")
    _verify_data_formulas(general, drawn)
    concrete, module = general.at_values(values), _bound(general, values)
    if not general.is_pair:
        return verify_classes(concrete, {}, module)
    analysis: Any = general.instance(values)[0]
    test, own = general.evaluate(values), problem.own
    t = test.call("threshold_for", 0.25)
    arguments = {"threshold": (own.gamma, 0.375), "roc": (own.pfa, 0.25), "threshold_for": (own.pfa, 0.25)}
    for name in general.formulas.keys() - {"llr", "statistic"}:
        symbol, at = arguments.get(name, (own.t, t))
        plain = name in ("auc", "direction")
        expected = test.at_gamma(0.0).pfa if name == "map.error" else test.call(name, *[at] * (not plain))
        if not agrees(
            Estimate(expected, 1e-12 * abs(t)), general.formulas[name], {**values, symbol.name: sp.Float(at)}
        ):
            raise VerificationError(f"the formula of {name} fails with the arrays written out")
    return verify(analysis.derivation, analysis.formulas, module)


def _verify_data_formulas(general: Any, values: Values) -> None:
    """L and the discriminants against the raw densities, and T against L, at drawn arrays and data."""
    formulas = {
        name: one for name, one in general.formulas.items() if name.startswith(("llr", "statistic", "discriminant"))
    }
    concrete = general.at_values(values)
    trial = Trial(concrete, values)
    for x in trial.laws[0].draw(np.random.default_rng(0), (3,)) if formulas else ():
        scope = {**trial.scope, "x": x}
        logs, found = (
            np.array([law.log_density(x) for law in trial.laws]),
            [evaluate(one, scope) for one in formulas.values()],
        )
        if general.is_pair:
            offset = (
                evaluate(general.formulas["threshold"], scope | {concrete.own.gamma.name: 0.0}) if general.linear else 0
            )
            got, want = np.array(found) - [0, offset], logs[1] - logs[0]
        else:
            logs += np.log([evaluate(prior, scope) for prior in concrete.priors])
            got, want = np.array(found) - found[0], logs - logs[0]
        if not np.allclose(got, want, rtol=1e-8, atol=1e-8):
            raise VerificationError(f"{' and '.join(formulas)} give {got} at x = {x}, but the densities give {want}")


def _bound(general: Any, values: Values) -> ModuleType:
    """The module with these values as its keywords' defaults, so that it serves the problem that is written out."""
    bound, given = ModuleType(general.problem.name), keywords(general.problem.decision_parameters, values)
    for name in general.module.__all__:
        if callable(function := getattr(general.module, name)):
            taken = inspect.signature(function).parameters
            setattr(bound, name, partial(function, **{word: one for word, one in given.items() if word in taken}))
    return bound
