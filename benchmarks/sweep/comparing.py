"""Printed formulas at one setting of their parameters, held against the laws in `scipy.stats`."""

from functools import cache, cached_property

import numpy as np
from scipy.special import expit, logit

from benchmarks.sweep.reading import NoCase, read, read_precisely, side
from benchmarks.sweep.scalar import Reference

_DRAWS = 10_000
_GAMMAS = (-0.9, 0.0, 0.35, 1.7)
_LEVELS = (0.03, 0.4, 0.85)
_TIE = 1e-11
_VAST = 400
"""Past this, a log density in SciPy may have underflowed."""


class Truth:
    """The two laws at one setting, as weighted observations: cells of a grid for one, and seeded draws for several."""

    def __init__(self, laws, samples, random):
        self.laws, self.samples, self.line = laws, samples, Reference(laws)
        self.simulated = (samples or 1) > 1
        if self.simulated:
            x = np.concatenate([law.parts[0][1].rvs((_DRAWS, samples), random_state=random) for law in laws]) * 1.0
            masses, self.slack = np.kron(np.eye(2), np.full(_DRAWS, 1 / _DRAWS)), 2.5 / np.sqrt(_DRAWS)
        elif laws[0].discrete:
            x = self.line.x
            masses, self.slack = np.exp([law.log_density(x) for law in laws]), 1e-7
        else:
            x = (self.line.x[1:] + self.line.x[:-1]) / 2
            masses = np.diff([law.tail("cdf", self.line.x) for law in laws])
            # A cell next to the end of a support may be so thin that its middle ties with that end.
            masses, self.slack = masses * (np.diff(self.line.x) > 1e-8 * (1 + abs(x))), max(5e-3, 2 * masses.max())
            self.slack += 1 - masses.sum(1).min()
        llr = (laws[1].log_density(x) - laws[0].log_density(x)).reshape(len(x), -1).sum(1)
        kept = np.flatnonzero(~np.isnan(llr) & (masses.sum(0) > 1e-14))
        kept = kept[np.argsort(-llr[kept])]
        self.x, self.llr, self.masses = x[kept, None] if samples == 1 else x[kept], llr[kept], masses[:, kept]
        self.blind = bool(np.all(abs(self.llr) < _TIE))
        self.tight = self.slack if self.simulated or laws[0].discrete else 1e-5
        """How closely `rates` is known: at a smooth peak of L, a tie holds a mass of 1e-6. All else has `slack`."""
        self.rates = cache(self._rates)

    def _rates(self, gamma):
        return self.masses @ (self.llr >= gamma - _TIE) if self.simulated else self.line.rates(gamma - _TIE)

    @cached_property
    def curve(self):
        """The corners of the ROC. Observations that tie are taken together."""
        ends = np.append(side(self.llr[1:], self.llr[:-1]) != 0, True)
        return np.column_stack([[0, 0], np.cumsum(self.masses, axis=1)[:, ends]])

    def power(self, level):
        """Bounds on the best P_D at this level."""
        low, high = np.interp([level - self.slack, level + self.slack], *self.curve, left=0)
        return low - self.slack, high + self.slack

    def area(self):
        return np.trapezoid(self.curve[1], self.curve[0])

    def extremes(self):
        """The least and the greatest L."""
        x = self.line.x
        single = self.laws[1].log_density(x) - self.laws[0].log_density(x)
        return (self.samples or 1) * np.array([np.nanmin(single), np.nanmax(single)])


class Comparison:
    """The formulas at one setting. `faults` lists what differs, and `seen` holds the names that were compared."""

    def __init__(self, pair, formulas, values, random):
        self.formulas, self.values, self.options, self.random = formulas, values, pair.options, random
        self.faults, self.seen = [], set()
        samples = int(self.option("samples", "0")) or None
        self.truth = Truth([law.at(values) for law in pair.laws], samples, random)
        self.prior = self.option("priors", "1/2")
        self.costs = np.reshape(self.entries("costs", "0, 1, 1, 0"), (2, 2))

    def entries(self, key, usual):
        return [read(text.strip("[] "), self.values) for text in self.options.get(key, usual).split(",")]

    def option(self, key, usual):
        return self.entries(key, usual)[-1]

    def get(self, name, **arguments):
        """None if the formula is not given. Only where the hypotheses are the same may it leave a case out."""
        if name not in self.formulas:
            return None
        self.seen.add(name)
        try:
            return read(self.formulas[name], self.values | arguments)
        except NoCase:
            self.faults += [f"{name} has no case"] * (not self.truth.blind)
            return None

    def between(self, name, low, high, **arguments):
        found = self.get(name, **arguments)
        if found is None or low <= found <= high:
            return
        if not low <= (found := read_precisely(self.formulas[name], self.values | arguments)) <= high:
            self.faults.append(f"{name}{arguments or ''} is {found:.8g}, not from {low:.8g} to {high:.8g}")

    def near(self, name, wanted, slack, **arguments):
        self.between(name, wanted - slack, wanted + slack, **arguments)

    def near_rates(self, prefix, rates, slack, **arguments):
        for name, wanted in zip(("pfa", "pd", "pmiss"), (*rates, 1 - rates[1]), strict=True):
            self.near(prefix + name, wanted, slack, **arguments)

    def run(self):
        self.ratio()
        self.test()
        self.roc()
        self.least_risk("ml", 0.5, 1 - np.eye(2))
        self.least_risk("map", self.prior, 1 - np.eye(2))
        self.least_risk("bayes", self.prior, self.costs)
        self.prior_limits()
        self.neyman_pearson()
        self.minimax()
        self.samples_needed()
        return self.faults + [f"{name} was not compared" for name in self.formulas.keys() - self.seen]

    def ratio(self):
        truth = self.truth
        llr, statistic = (self.get(name, x=truth.x) for name in ("llr", "statistic"))
        if llr is not None and not np.allclose(*(np.clip(one, -_VAST, _VAST) for one in (llr, truth.llr)), 1e-7, 1e-7):
            self.faults.append("llr differs")
        self.direction = self.get("direction")
        self.statistic = (truth.llr if statistic is None else statistic) + np.zeros(len(truth.llr))
        order = np.lexsort((truth.llr, self.direction * self.statistic))
        if not np.all(np.diff(np.clip(truth.llr[order], -_VAST, _VAST)) > -1e-7):
            self.faults.append("L does not rise with direction*statistic")

    def passing(self, t):
        return self.direction * side(self.statistic, t) >= 0

    def same_region(self, name, t, gamma):
        differs = self.passing(t) != (self.truth.llr >= gamma - _TIE)
        # Far out, L may come within rounding of gamma without reaching it.
        if (self.truth.masses @ differs).max() > 1e-5 + 2 / _DRAWS * self.truth.simulated:
            self.faults.append(f"{name} = {t:.8g} is not the test L >= {gamma:.8g}")

    def test(self):
        truth = self.truth
        for gamma in _GAMMAS:
            if (t := self.get("threshold", gamma=gamma)) is not None:
                self.same_region("threshold", t, gamma)
                self.near_rates("", truth.rates(gamma), truth.tight, t=t)
        weights = truth.masses.sum(0)
        for t in (*self.random.choice(self.statistic, 3, p=weights / weights.sum()), -50.0, 50.0):
            if np.isfinite(t):
                self.near_rates("", truth.masses @ self.passing(t), truth.slack, t=t)

    def roc(self):
        truth = self.truth
        self.near("auc", truth.area(), truth.slack)
        for level in _LEVELS:
            self.between("roc", *truth.power(level), P_FA=level)
            if (t := self.get("threshold_for", P_FA=level)) is not None:
                self.has_size("threshold_for", t, level)
        for pfa, pd in map(truth.rates, () if truth.simulated else _GAMMAS):
            if 1e-4 < pfa < 1 - 1e-9:
                self.near("roc", pd, 1e-5, P_FA=pfa)

    def has_size(self, name, t, level):
        size = self.truth.masses[0] @ self.passing(t)
        if not abs(size - level) <= self.truth.slack:
            self.faults.append(f"{name} = {t:.8g} gives a P_FA of {size:.6g}, not {level:.6g}")

    def risk(self, prior, costs):
        """The Bayes test's gamma, and its risk."""
        gamma = np.log((costs[1, 0] - costs[0, 0]) / (costs[0, 1] - costs[1, 1])) - logit(prior)
        says_h1 = self.truth.rates(gamma)
        return gamma, (costs[0] + (costs[1] - costs[0]) * says_h1) @ [1 - prior, prior]

    def asks(self, part):
        return any(name.startswith(f"{part}.") for name in self.formulas)

    def least_risk(self, part, prior, costs):
        if self.asks(part):
            gamma, risk = self.risk(prior, costs)
            self.near(f"{part}.gamma", gamma, 1e-9)
            if (t := self.get(f"{part}.threshold")) is not None:
                self.same_region(f"{part}.threshold", t, gamma)
            self.near_rates(f"{part}.", self.truth.rates(gamma), self.truth.tight)
            if part == "ml":  # Its error is under the problem's priors, which its threshold ignores.
                pfa, pd = self.truth.rates(gamma)
                risk = (1 - self.prior) * pfa + self.prior * (1 - pd)
            self.near(f"{part}.{'risk' if part == 'bayes' else 'error'}", risk, self.truth.tight * costs.max())

    def prior_limits(self):
        if self.asks("map"):
            for name, end in zip(("h1", "h0"), self.truth.extremes(), strict=True):
                self.near(f"map.prior_always_{name}", expit(-end), 5e-3)

    def on_the_curve(self, part, level):
        """The test of this level, which may take part of a tie."""
        truth, (low, high) = self.truth, self.truth.power(level)
        self.between(f"{part}.pd", low, high)
        self.between(f"{part}.pmiss", 1 - high, 1 - low)
        if (t := self.get(f"{part}.threshold")) is not None:
            self.has_size(f"{part}.threshold", t, level)
        if (gamma := self.get(f"{part}.gamma")) is not None:
            least, most = (truth.rates(gamma + step)[0] for step in (1e-8, -1e-8))
            if not least - truth.tight <= level <= most + truth.tight:
                self.faults.append(f"{part}.gamma = {gamma:.8g} gives a P_FA of {most:.6g}, not {level:.6g}")

    def neyman_pearson(self):
        if self.asks("neyman_pearson"):
            level = self.option("false-alarm", "")
            self.near("neyman_pearson.pfa", level, 0)
            self.on_the_curve("neyman_pearson", level)

    def minimax(self):
        if not self.asks("minimax"):
            return
        truth, costs = self.truth, self.costs
        # The symbol for the prior is p_1, unless the problem has one.
        self.near("minimax.risk_of_prior", self.risk(0.3, costs)[1], truth.tight * costs.max(), w=0.3, p_1=0.3)
        sizes = np.linspace(0, 1, 4001)
        rates = np.array([sizes, np.interp(sizes, *truth.curve)])
        worst = (costs[0, :, None] + (costs[1] - costs[0])[:, None] * rates).max(0).min()
        slack = (2 * truth.slack + 1e-3) * costs.max()
        self.near("minimax.risk", worst, slack)
        if (prior := self.get("minimax.prior")) is not None and not abs(self.risk(prior, costs)[1] - worst) <= slack:
            self.faults.append(f"minimax.prior = {prior:.8g} is not the least favourable")
        if (size := self.get("minimax.pfa")) is not None:
            self.between("minimax.pfa", 0, (worst + slack - costs[0, 0]) / (costs[1, 0] - costs[0, 0]))
            self.on_the_curve("minimax", size)
        elif truth.blind:
            self.seen |= {name for name in self.formulas if name.startswith("minimax.")}

    def samples_needed(self):
        count = self.get("samples_needed")
        if count is None or self.truth.blind:
            return
        level, target = self.option("false-alarm", ""), self.option("power", "")

        def power(n):
            """By simulation while that is quick, and then by the ROC, which has been compared at small counts."""
            if n <= 12:
                return Truth(self.truth.laws, int(n), self.random).power(level)
            return [self.get("roc", n=n, P_FA=level)] * 2

        if not count >= 1 or power(count)[1] < target or count > 1 and power(count - 1)[0] > target:
            self.faults.append(f"samples_needed = {count} is not the least that reaches {target}")
