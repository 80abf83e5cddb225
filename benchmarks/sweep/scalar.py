"""One observation: the reference finds where the ratio passes a threshold, and adds up the tails of `scipy.stats`."""

import numpy as np
from scipy.special import expit

from benchmarks.sweep.laws import any_law, continuous, discrete

_LEVELS = expit(np.linspace(-27, 0, 1400))


class Reference:
    def __init__(self, laws):
        self.laws, parts = laws, [law for one in laws for _, law in one.parts]
        if laws[0].discrete:
            self.x = np.arange(0.0, 3000)
            return
        marks = np.concatenate([[*law.ppf(_LEVELS[::20]), *law.isf(_LEVELS[::20]), *law.support()] for law in parts])
        corners = [law.args[2] + law.args[3] * np.array(law.args[:2]) for law in parts if law.dist.name == "trapezoid"]
        marks = np.unique(np.concatenate([marks[np.isfinite(marks)], *corners, [law.median() for law in parts]]))
        self.x = np.unique(np.linspace(marks[:-1], marks[1:], 40))
        self.x = self.x[:-1] + np.diff(self.x) / 1000  # Just off each mark, where a density may be singular.

    def passes(self, x, gamma):
        return self.laws[1].log_density(x) - self.laws[0].log_density(x) >= gamma

    def rates(self, gamma):
        """P(L >= gamma) under each hypothesis."""
        inside = self.passes(self.x, gamma)
        if self.laws[0].discrete:
            return np.array([np.exp(law.log_density(self.x)) @ inside for law in self.laws])
        changes = np.flatnonzero(np.diff(inside))
        lo, hi = self.x[changes], self.x[changes + 1]
        for _ in range(8 * bool(len(lo))):
            steps = np.linspace(lo, hi, 129)
            first = (self.passes(steps, gamma) != inside[changes]).argmax(0)
            lo, hi = (steps[first + shift, np.arange(len(lo))] for shift in (-1, 0))
        taken = np.append(inside[0], inside[changes + 1])
        return np.array([np.diff(np.r_[0, law.tail("cdf", lo), 1]) @ taken for law in self.laws])

    def area(self):
        """To about 1e-3, by ranking the cells of the grid."""
        edges = (self.x[1:] + self.x[:-1]) / 2
        under0, under1 = (np.diff(np.r_[0, law.tail("cdf", edges), 1]) for law in self.laws)
        order = np.argsort(np.nan_to_num(under1 / under0))
        return under1[order] @ (np.cumsum(under0[order]) - under0[order] / 2)


def scalar_case(random, counting=False):
    """The keys of a problem, and a function that lists where a solution differs from the reference."""
    unit = 1.0 if random.random() < 0.5 else 10.0 ** random.integers(-9, 10)
    laws = [any_law(random, discrete if counting else continuous, unit) for _ in range(2)]
    prior, level = round(random.uniform(0.1, 0.9), 2), float(random.choice([0.3, 0.05, 1e-3]))
    keys = {"h0": laws[0].text, "h1": laws[1].text, "priors": [f"1 - {prior}", prior], "false_alarm": level}

    def faults(solution):
        reference, numbers, module = Reference(laws), solution.numbers(), solution.functions()
        checks = [("auc", numbers["auc"], reference.area(), 1e-3)]
        for name, gamma in (("ml", 0.0), ("map", np.log((1 - prior) / prior))):
            for rate, wanted in zip(("pfa", "pd"), reference.rates(gamma - 1e-11), strict=True):
                checks.append((f"{name}.{rate}", numbers[f"{name}.{rate}"], wanted, 1e-7 * wanted + 1e-9))
                found = getattr(module, rate)(module.threshold(gamma))
                checks.append((f"the module's {rate}", found, wanted, 1e-7 * wanted + 1e-9))
        # Tests on either side of the level bound the best power: below by their chord, above by their tangents.
        gamma = np.clip(numbers["neyman_pearson.gamma"], -300, 300)
        (size0, power0), (size1, power1) = (reference.rates(gamma + step) for step in (1e-6, -1e-6))
        share = np.clip((level - size0) / (size1 - size0), 0, 1) if size1 > size0 else 0
        chord = power0 + share * (power1 - power0)
        checks.append(("neyman_pearson.pd", numbers["neyman_pearson.pd"], chord, 1e-7))
        checks.append(("the level", np.clip(level, size0, size1 if gamma > -300 else 1), level, 1e-9))
        return [f"{name} is {got}, not {want}" for name, got, want, slack in checks if not abs(got - want) <= slack]

    return keys, faults
