"""Random laws, each as text for derive and as `scipy.stats` objects for the reference. They share no code."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Law:
    text: str
    parts: tuple
    """Pairs of a weight and a frozen `scipy.stats` law."""
    discrete: bool = False

    def log_density(self, x):
        logs = [np.log(w) + (law.logpmf(x) if self.discrete else law.logpdf(x)) for w, law in self.parts]
        return logs[0] if len(logs) == 1 else special.logsumexp(logs, axis=0)

    def tail(self, name, x):
        return sum(weight * getattr(law, name)(x) for weight, law in self.parts)

    def draw(self, random, shape):
        draws = [law.rvs(size=shape, random_state=random) for _, law in self.parts]
        return np.choose(random.choice(len(draws), shape, p=[weight for weight, _ in self.parts]), draws)


def short(value):
    return float(f"{value:.3g}")


def continuous(random, unit):
    """A member of any continuous family, about `unit` in size."""
    s, m = short(unit * random.lognormal(0, 0.6)), short(unit * random.normal(0, 1.2))
    k, j, nu = short(random.uniform(0.6, 5)), short(random.uniform(0.6, 5)), short(unit * random.uniform(0.3, 4))
    top, mu = m + s, short(np.log(unit) + random.normal(0, 0.5))
    top, sd = float(f"{top:.12g}"), short(random.uniform(0.3, 1.2))
    choices = [
        (f"Normal(mean={m}, sd={s})", stats.norm(m, s)),
        (f"Exponential(mean={s})", stats.expon(0, s)),
        (f"{m} + Exponential(mean={s})", stats.expon(m, s)),
        (f"Gamma(shape={k}, scale={s})", stats.gamma(k, 0, s)),
        (f"Uniform({m}, {top})", stats.uniform(m, top - m)),
        (f"{s}*Beta({k + 0.5:g}, {j + 0.5:g})", stats.beta(k + 0.5, j + 0.5, 0, s)),
        (f"Rayleigh(scale={s})", stats.rayleigh(0, s)),
        (f"Rice(nu={nu}, scale={s})", stats.rice(nu / s, 0, s)),
        (f"Laplace(loc={m}, scale={s})", stats.laplace(m, s)),
        (f"Cauchy(loc={m}, scale={s})", stats.cauchy(m, s)),
        (f"Logistic(loc={m}, scale={s})", stats.logistic(m, s)),
        (f"{m} + {s}*StudentT(df={k + 1:g})", stats.t(k + 1, m, s)),
        (f"Pareto(scale={s}, shape={k})", stats.pareto(k, 0, s)),
        (f"Weibull(shape={k}, scale={s})", stats.weibull_min(k, 0, s)),
        (f"LogNormal(mu={mu}, sigma={sd})", stats.lognorm(sd, 0, np.exp(mu))),
        (f"{s}*ChiSquared(df={k + 1:g})", stats.chi2(k + 1, 0, s)),
        (f"{s}*NoncentralChiSquared(df={k + 1:g}, noncentrality={j})", stats.ncx2(k + 1, j, 0, s)),
        (f"Density((1 - |x|/{s})/{s}, -{s}, {s})", stats.triang(0.5, -s, 2 * s)),
        (f"{s}*Density({k}*x^({k} - 1), 0, 1)", stats.powerlaw(k, 0, s)),
        (f"N({m}, {s}^2) + Exponential(mean={nu})", stats.exponnorm(nu / s, m, s)),
        (f"U(0, {s}) + U(0, {nu})", stats.trapezoid(min(s, nu) / (s + nu), max(s, nu) / (s + nu), 0, s + nu)),
    ]
    text, law = choices[random.integers(len(choices))]
    return Law(text, ((1.0, law),))


def discrete(random, unit):
    p, rate, m = round(random.uniform(0.05, 0.95), 2), short(random.lognormal(1, 1)), int(random.integers(2, 40))
    masses = random.multinomial(20 - 5, np.ones(5) / 5) + 1
    table = ", ".join(f"{point}: {mass}/20" for point, mass in enumerate(masses))
    choices = [
        (f"Bernoulli({p})", stats.bernoulli(p)),
        (f"Binomial({m}, {p})", stats.binom(m, p)),
        (f"Poisson({rate})", stats.poisson(rate)),
        (f"1 + Poisson({rate})", stats.poisson(rate, loc=1)),
        (f"Geometric({p})", stats.geom(p)),
        (f"NegativeBinomial(3, {p})", stats.nbinom(3, p, loc=3)),
        (f"Mass(1/{m}, 1, {m})", stats.randint(1, m + 1)),
        (f"Table({{{table}}})", stats.rv_discrete(values=(range(5), masses / 20))),
    ]
    text, law = choices[random.integers(len(choices))]
    return Law(text, ((1.0, law),), discrete=True)


def any_law(random, family, unit):
    """One law in eight is a mixture."""
    first = family(random, unit)
    if random.random() > 1 / 8:
        return first
    second, weight = family(random, unit), round(random.uniform(0.1, 0.9), 1)
    text = f"Mixture([{weight}, {1 - weight:.1f}], [{first.text}, {second.text}])"
    return Law(text, ((weight, first.parts[0][1]), (1 - weight, second.parts[0][1])), first.discrete)
