"""The score and the expected information at a point, from the derivatives of the log-likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from scipy import special

from derive.algebra import Facts, terms_in, vanishes
from derive.analysis.composite.channels import Channel
from derive.errors import Unsupported
from derive.evaluation.floats import evaluate
from derive.model.distributions import Affine, Named
from derive.model.symbols import X

if TYPE_CHECKING:
    from derive.analysis.composite.numeric import CompositeTest

_STEPS = np.linspace(-3.4, 3.4, 109)
_TAILS = special.expit(np.pi * np.sinh(_STEPS)) / 2
_WEIGHTS = 0.0630 * np.pi * np.cosh(_STEPS) * _TAILS * (1 - 2 * _TAILS)
_WEIGHTS /= 2 * _WEIGHTS.sum()
"""The tanh-sinh rule on the probabilities of each half of a law."""
_MOST_TERMS = 20_000_000


def score_and_information(
    test: "CompositeTest", data: list[Any], point: Mapping[str, float], regular: Sequence[sp.Symbol]
) -> tuple[Any, Any]:
    """Those of the `regular` unknowns, on which no support depends."""
    scope, index = {**test.scope(data), **point}, test.analysis.names.index
    score, information = np.zeros(len(regular)), np.zeros((len(regular),) * 2)
    for channel in test.analysis.hypotheses.channels[1]:
        if channel.data.has(*regular):
            raise Unsupported("the information of a covariance that holds an unknown is not worked out")
        count = int(evaluate(channel.size, scope))
        slopes = [channel.log_density.diff(unknown) for unknown in regular]
        at = {**scope, index.name: np.arange(float(count))}
        seen = np.ravel(evaluate(channel.data, {**at, index.name: at[index.name][:, None]}))
        score += [np.sum(evaluate(slope, {**at, "x": seen}) + 0 * seen) for slope in slopes]
        varies = any(part.has(index) for part in channel.law.expressions())
        at[index.name] = at[index.name][: count if varies else 1]
        x, weights = _nodes(channel, at, test, point)
        rows = np.array([np.where(weights > 0, evaluate(slope, {**at, "x": x}), 0) for slope in slopes])
        information += np.einsum("ipk,jpk,pk->ij", rows, rows, weights) * (1 if varies else count)
    return score, information


def information_formulas(channels: Sequence[Channel], unknowns: Sequence[sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
    """Where each sample has one unknown, and a score a g(x) + b. The score's mean is 0, so that of g is -b/a."""
    found: dict[sp.Symbol, sp.Expr] = {}
    for channel in channels:
        own = [one for one in unknowns if channel.log_density.has(one)]
        if len(own) != 1 or channel.log_density.has(channel.names.index):
            return {}
        terms = terms_in(sp.expand(channel.log_density.diff(*own), force=True), X)
        kernels = [term for term in terms if term != 1]
        if len(kernels) != 1 or kernels[0].has(*own):
            return {}
        slope, rest = terms[kernels[0]], terms.get(sp.S.One, sp.S.Zero)
        each = slope.diff(*own) * rest / slope - rest.diff(*own)
        found[own[0]] = found.get(own[0], 0) + channel.size * each
    return {unknown: _in_positive_factors(each, channels[0].facts) for unknown, each in found.items()}


def _in_positive_factors(formula: sp.Expr, facts: Facts) -> sp.Expr:
    """n/(p (1 - p)), and not -n/(p (p - 1))."""
    factors = [one.as_base_exp() for one in sp.Mul.make_args(sp.factor(formula))]
    turned = [
        (-base, power) if power.is_Integer and facts.sign(base) == -1 else (base, power) for base, power in factors
    ]
    found = sp.Mul(*(base**power for base, power in turned))
    return found if vanishes(found - formula) else formula


def _nodes(
    channel: Channel, scope: dict[str, Any], test: "CompositeTest", point: Mapping[str, float]
) -> tuple[Any, Any]:
    """Points and weights for an expectation under the law of each sample, a column for each."""
    from scipy import stats

    law, places = channel.law, scope[channel.names.index.name]
    base, scale, shift = (law.base, law.scale, law.shift) if isinstance(law, Affine) else (law, sp.S.One, sp.S.Zero)
    if not isinstance(base, Named):
        return _numeric_nodes(channel, places, test, point)
    name, keywords = base.family.scipy(*base.arguments)
    family, given = (
        getattr(stats, name),
        {word: evaluate(sp.S(value), scope) + 0 * places for word, value in keywords.items()},
    )
    if law.discrete:
        first, last = np.nanmin(family.ppf(1e-15, **given)), np.nanmax(family.isf(1e-15, **given))
        if not (last - first) * len(places) < _MOST_TERMS:
            raise Unsupported("the counts are too many to sum over")
        x = np.arange(first, last + 3)[:, None] + 0 * places
        weights = family.pmf(x, **given)
    else:
        x = np.concatenate([quantile(_TAILS[:, None], **given) for quantile in (family.ppf, family.isf)])
        weights = np.tile(_WEIGHTS, 2)[:, None] * np.isfinite(family.logpdf(x, **given))
    return evaluate(scale, scope) * x + evaluate(shift, scope), weights


def _numeric_nodes(channel: Channel, places: Any, test: "CompositeTest", point: Mapping[str, float]) -> tuple[Any, Any]:
    from derive.codegen.laws import numeric_laws

    if len(places) > 1:
        raise Unsupported("the information is not worked out for a formula that changes from sample to sample")
    alone = replace(test.problem, hypotheses=(channel.law,), samples=None, index=None)
    (law,) = numeric_laws(alone, {**test.values, **{name: sp.Float(value) for name, value in point.items()}})
    x = law.points if channel.law.discrete else np.concatenate([law.quantile(_TAILS, upper) for upper in (False, True)])
    logs = law.log_density(x)
    return x[:, None], (np.exp(logs) if channel.law.discrete else np.tile(_WEIGHTS, 2) * np.isfinite(logs))[:, None]
