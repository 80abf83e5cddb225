"""The figure that shows the minimax test."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy as sp

from derive.figures.record import Array, Axis, Curve, Figure, Layer, Mark, Math
from derive.model.costs import as_numbers
from derive.model.problem import ProblemRecord, Values, put_values


def risk_figure(
    problem: ProblemRecord, values: Values, call: Callable[..., Any], numbers: Mapping[str, float]
) -> Figure:
    """The least risk at each prior. A fixed test's risk is a tangent to it."""
    (right0, miss), (alarm, right1) = as_numbers(problem.costs, values)

    def ends(prior: Array) -> tuple[Array, Array]:
        """The risk under each hypothesis of the test that is best for this prior."""
        t = call("threshold", np.log((alarm - right0) * (1 - prior) / ((miss - right1) * prior)))
        return right0 + (alarm - right0) * call("pfa", t), right1 + (miss - right1) * call("pmiss", t)

    def least(prior: Array) -> Array:
        under0, under1 = ends(prior)
        return (1 - prior) * under0 + prior * under1

    priors = np.union1d(np.linspace(0, 1, 401)[1:-1], [1e-4, 1e-3, 1 - 1e-3, 1 - 1e-4])
    risks = least(priors)
    worst = numbers.get("minimax.prior", priors[risks.argmax()])
    top = numbers.get("minimax.risk", risks.max())
    layers: list[Layer] = [
        Curve([0, 1], [top, top], style="guide"),
        Curve(np.r_[0, priors, 1], np.r_[right0, risks, right1]),
        Mark(worst, top, "minimax"),
    ]
    own = put_values(problem.priors[1], values)
    if "priors" in problem.given and own.is_number and 0 < (own := float(own)) < 1:
        label = ("Bayes test for ", Math("<prior1> = {}"), sp.Float(own))
        layers += [Curve([0, 1], np.array(ends(np.array(own))), label, 1), Mark(own, float(least(np.array(own))))]
    floor = min(right0, right1)
    up = Axis("risk", floor, floor + 1.4 * (top - floor) if top > floor else None)
    return Figure(Axis(Math("<prior1>"), 0, 1), up, tuple(layers), "The least risk against the prior.")
