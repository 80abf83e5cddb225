"""The Swerling modules against mpmath, and the time of a curve."""

from collections.abc import Sequence
from itertools import product

import mpmath
import numpy as np

import derive
from benchmarks.tables import Table
from benchmarks.timing import duration, seconds

PULSES, LEVELS = (1, 2, 10, 100, 1000), (1e-3, 1e-6, 1e-12)


@mpmath.workdps(40)
def detection(case, n, snr, t):
    """P_D as a mixture of gamma tails, with Poisson weights for a steady target, else negative binomial ones."""
    t, mean, shape = mpmath.mpf(t), n * mpmath.mpf(snr), (None, 1, n, 2, 2 * n)[case]
    weight = (1 + mean / shape) ** -shape if shape else mpmath.exp(-mean)
    tail, step = mpmath.gammainc(n, t, regularized=True), mpmath.exp(n * mpmath.log(t) - t - mpmath.loggamma(n + 1))
    found, left, j = 0, mpmath.mpf(1), 0
    while 1 - tail > 1e-30:
        found, left, tail, j = found + weight * tail, left - weight, tail + step, j + 1
        weight *= mean * (shape + j - 1) / j / (shape + mean) if shape else mean / j
        step *= t / (n + j)
    return float(found + left)


def worst_error(case, module, pulses=PULSES):
    """Relative, of the size of each threshold and of P_D at signals from far too weak to ample."""
    errors = []
    for n, level in product(pulses, LEVELS):
        t = module.threshold_for(level, n=n, S=1)
        errors.append(abs(float(mpmath.gammainc(n, t, regularized=True)) / level - 1))
        for snr in np.array([0.01, 1, 10, 100]) / n**0.6:
            errors.append(abs(module.roc(level, n=n, S=snr) / detection(case, n, snr, t) - 1))
    return max(errors)


def measure(only: Sequence[str] = ()) -> list[Table]:
    rows, snr, levels = [], np.logspace(-2, 3, 1000), np.logspace(-12, 0, 1000)
    for case in range(5):
        module = derive.solve(derive.load(f"swerling_{case}")).functions()
        curves = [
            max(seconds(module.roc, [level], {"n": n, "S": signal}) for n in PULSES)
            for level, signal in ((1e-6, snr), (levels, 0.3))
        ]
        rows.append([f"`swerling_{case}`", f"{worst_error(case, module):.0e}", *map(duration, curves)])
    return [Table("swerling", ["Module", "Worst relative error", "P_D against SNR", "ROC"], rows)]
