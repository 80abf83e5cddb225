"""The t, F, extreme-value and finite-population families and counts in cells, against a simulation."""

import numpy as np
from scipy import stats

from benchmarks.sweep.laws import Law, short
from benchmarks.sweep.several import DRAWS, labelled, scalar_model, simulated


def _continuous(random, df1, df2):
    s, m, k = short(random.lognormal(0, 0.5)), short(random.normal(0, 1)), short(random.uniform(0.6, 5))
    mode = round(float(random.choice([0, 0.3, 0.8, 1])) * 3 * s, 6)
    top = round(3 * s, 6)
    return [
        (f"{s}*F({df1}, {df2})", stats.f(df1, df2, 0, s)),
        (f"NoncentralF({df1}, {df2}, {k})", stats.ncf(df1, df2, k)),
        (f"NoncentralT({df2}, {m})", stats.nct(df2, m)),
        (f"InverseGamma(shape={k}, scale={s})", stats.invgamma(k, 0, s)),
        (f"Nakagami(m={k}, omega={s})", stats.nakagami(k, 0, np.sqrt(s))),
        (f"Gumbel({m}, {s})", stats.gumbel_r(m, s)),
        (f"Triangular(0, {mode}, {top})", stats.triang(mode / top, 0, top)),
    ]


def _discrete(random, draws, total):
    good, lo, hi = random.integers(1, 5 * total), random.integers(-1, 3), random.integers(3, 12)
    lot = f"Hypergeometric(population={5 * total + draws}, successes={good}, draws={draws})"
    return [
        (lot, stats.hypergeom(5 * total + draws, good, draws)),
        (f"DiscreteUniform({lo}, {hi})", stats.randint(lo, hi + 1)),
    ]


def family_case(random):
    """Half of the problems keep to one family."""
    discrete, shared = random.random() < 0.3, (int(random.integers(1, 12)), int(random.integers(2, 30)))
    laws, place, alike = [], random.integers(14), random.random() < 0.5
    for _ in range(random.choice([2, 2, 2, 3])):
        choices = (_discrete if discrete else _continuous)(random, *shared)
        text, law = choices[(place if alike else random.integers(14)) % len(choices)]
        laws.append(Law(text, ((1.0, law),), discrete))
    count = int(random.choice([1, 1, 3])) if len(laws) == 2 else 1
    keys = labelled([law.text for law in laws]) | ({"samples": count} if count > 1 else {})
    return simulated(random, keys, [scalar_model(random, law, (DRAWS, count) if count > 1 else DRAWS) for law in laws])


def cells_case(random):
    cells, trials, count = int(random.integers(2, 6)), int(random.integers(1, 25)), random.choice([2, 2, 3])
    shares = [(random.multinomial(20 - cells, np.ones(cells) / cells) + 1) / 20 for _ in range(count)]
    laws = [stats.multinomial(trials, row) for row in shares]
    models = [(lambda law=law: law.rvs(DRAWS, random_state=random), law.logpmf) for law in laws]
    return simulated(random, labelled([f"Multinomial({trials}, {row.tolist()})" for row in shares]), models)
