"""Maximum likelihood for a triangular law, whose likelihood has a local peak with the mode on each observation."""

from collections.abc import Mapping

import numpy as np

from derive.estimation.search import Floats, descend


def fit_triangle(x: Floats, known: Mapping[str, float]) -> dict[str, float]:
    """The ends are searched for beyond the data. For each pair, every observation is tried as the mode."""
    x = np.sort(x)
    modes = np.array([known["mode"]]) if "mode" in known else x
    before, after = np.searchsorted(x, modes), np.searchsorted(x, modes, side="right")
    least, greatest, spread = min(x[0], modes[0]), max(x[-1], modes[-1]), np.ptp(x)

    def ends(point: Floats) -> tuple[float, float]:
        below, above = spread * point**2
        return known.get("lo", least - below), known.get("hi", greatest + above)

    def log_likelihoods(point: Floats) -> Floats:
        lo, hi = ends(point)
        rising = np.append(0, np.cumsum(np.log(x - lo)))[before] - np.where(before, before * np.log(modes - lo), 0)
        count = len(x) - after
        falling = np.append(0, np.cumsum(np.log(hi - x[::-1])))[count] - np.where(count, count * np.log(hi - modes), 0)
        return np.fmax((rising + falling) / len(x) - np.log(hi - lo), -np.inf)

    def loss(point: Floats) -> float:
        return -float(log_likelihoods(point).max())

    with np.errstate(all="ignore"):
        best = min((descend(loss, np.array(start)) for start in ((0.1, 0.1), (0.0, 0.3), (0.3, 0.0))), key=loss)
        best = np.where(abs(best) < 1e-6, 0.0, best)
        lo, hi = ends(best)
        return {"lo": float(lo), "mode": float(modes[log_likelihoods(best).argmax()]), "hi": float(hi)}
