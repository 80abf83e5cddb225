"""Decisions of least risk between two hypotheses."""

from typing import Any

import numpy as np

from derive.numerics.blocks import doubles


def least_risk_gamma(prior: Any, costs: Any) -> Any:
    prior, table = doubles(prior, [[0, 1], [1, 0]] if costs is None else costs)
    if table.shape[-2:] != (2, 2):
        raise ValueError("costs must be a 2 by 2 table")
    false_alarm, miss = table[..., 1, 0] - table[..., 0, 0], table[..., 0, 1] - table[..., 1, 1]
    if not np.all((prior >= 0) & (prior <= 1)):
        raise ValueError("the prior must lie between 0 and 1")
    against, favour = np.where(prior < 1, (1 - prior) * false_alarm, 0.0), np.where(prior > 0, prior * miss, 0.0)
    # Where one action never costs more than the other, the test always takes it.
    always, never = (against <= 0) & (favour >= 0), (against >= 0) & (favour <= 0)
    gamma = np.where(always, -np.inf, np.where(never, np.inf, np.log(against / favour)))
    if np.any(np.isnan(gamma) | (~always & ~never & (against < 0))):
        raise ValueError("with these costs no threshold on the likelihood ratio has the least risk")
    return gamma if gamma.ndim else float(gamma)
