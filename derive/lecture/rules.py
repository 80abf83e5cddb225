"""The ML, MAP and Bayes rules for any two densities, derived from the expected cost of each decision."""

from dataclasses import dataclass

import sympy as sp

from derive.model.symbols import parameter

PRIORS = sp.Matrix([parameter("p_0"), parameter("p_1")])
COSTS = sp.Matrix(2, 2, lambda i, j: parameter(f"C_{i}{j}"))
ERRORS = sp.ones(2) - sp.eye(2)
"""The costs whose risk is the probability of error."""


@dataclass(frozen=True)
class Rule:
    threshold: sp.Expr
    """On the likelihood ratio."""
    under_h0: sp.Expr
    """What deciding H1 adds to the expected cost, for each unit of density under H0."""
    under_h1: sp.Expr
    """What it saves, for each unit of density under H1."""
    floor: sp.Expr
    """The risk of never erring."""


def least_risk(costs: sp.Matrix, priors: sp.Matrix) -> Rule:
    ratio = parameter("Lambda")
    expected = costs * priors.multiply_elementwise(sp.Matrix([1, ratio]))
    gain = expected[0] - expected[1]
    slope, start = gain.diff(ratio), gain.subs(ratio, 0)
    saved, added = sp.collect(sp.expand(slope), priors[1]), sp.collect(sp.expand(-start), priors[0])
    return Rule(added / saved, added, saved, costs.diagonal().dot(priors))
