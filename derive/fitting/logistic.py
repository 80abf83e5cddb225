"""The posterior's logistic weights: from the fitted parameters, and fitted directly to the labels."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from derive.fitting.data import Data, Floats
from derive.fitting.models import Model, feature_symbols
from derive.numerics.regression import NoWeights, regress

MAX_WEIGHTS = 120
"""A Newton step costs the square of this a row."""

RATIO = sp.Symbol("L")


@dataclass(frozen=True, eq=False)
class Logistic:
    """Weights of the `terms` in ln P(class i | x) / P(class 0 | x), one row for each class after the first."""

    terms: tuple[sp.Expr, ...]
    from_parameters: Floats
    direct: Floats | None
    why_not: str = ""
    """Why there are no direct weights."""


def logistic_weights(model: Model, data: Data) -> Logistic | None:
    """None where the log-odds of three classes or more have no short linear form."""
    odds = np.log(data.counts[1:] / data.counts[0])
    if form := model.linear_form(MAX_WEIGHTS // len(odds)):
        terms, weights = form[0], form[1][1:] - form[1][0]
        weights[:, 0] += odds
    elif len(odds) == 1:
        terms, weights = (sp.S.One, RATIO), np.array([[odds[0], 1.0]])
    else:
        return None
    try:
        return Logistic(terms, weights, regress(term_values(terms, model, data.x), data.y))
    except NoWeights as reason:
        return Logistic(terms, weights, None, str(reason))


def term_values(terms: tuple[sp.Expr, ...], model: Model, x: Floats) -> Floats:
    """The terms after the constant, one a row, at each observation."""
    with np.errstate(all="ignore"):
        if RATIO in terms:
            return np.diff(model.log_densities(x)).T
        names = {symbol: sp.Symbol(f"x{place}") for place, symbol in enumerate(feature_symbols(x.shape[1]))}
        function = sp.lambdify(list(names.values()), [term.xreplace(names) for term in terms[1:]], ["scipy", "numpy"])
        return np.array(function(*np.ascontiguousarray(x.T))).reshape(-1, len(x))
