"""The action of least risk, from the classes' log densities. `weights` is actions by classes."""

from typing import Any

import numpy as np


def relative_densities(log_densities: Any) -> Any:
    """The densities down the first axis, over the greatest of them."""
    return np.exp(np.fmax(log_densities - log_densities.max(0), -np.inf))


def least_risk(log_densities: Any, weights: Any) -> Any:
    """Of actions that tie within rounding, the first."""
    risks = np.tensordot(weights - weights.min(0), relative_densities(log_densities), 1)
    return (risks <= risks.min(0) * (1 + 1e-12)).argmax(0)


def outcome_confusion(log_densities: Any, masses: Any, weights: Any) -> Any:
    """Each class's mass on the outcomes that lead to each action."""
    actions = least_risk(log_densities, weights)
    return np.column_stack([np.bincount(actions, row, len(weights)) for row in masses])
