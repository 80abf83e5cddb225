"""Random pairs with parameters and few or no assumptions, and values of them in every case of their signs."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import stats

from benchmarks.sweep.laws import Law
from benchmarks.sweep.reading import read, side

_REAL = ("0", "0", "1", "-1", "a", "a", "a", "b", "b", "-a", "2*a", "a + 1", "a + b", "a - b", "a*b", "a^2", "s", "a*s")
_POSITIVE = ("1", "1", "2", "s", "s", "s", "r", "r", "2*s", "s^2", "1/s", "s + r", "s*r", "1 + a^2", "2 + a")
_CHANCE = ("1/2", "1/4", "p", "p", "q", "q", "1 - p", "p^2", "p*q")
_COUNT = ("2", "5", "m")
_SHAPE = ("1", "2", "2", "3", "r", "r + 1")

# The text of each family, what may stand in each of its places, and its law in SciPy.
_CONTINUOUS = [
    *[("Normal(mean={}, sd={})", (_REAL, _POSITIVE), stats.norm)] * 3,
    *[("N({}, {})", (_REAL, _POSITIVE), lambda mean, variance: stats.norm(mean, np.sqrt(variance)))] * 2,
    *[("Exponential(rate={})", (_POSITIVE,), lambda rate: stats.expon(0, 1 / rate))] * 2,
    ("{} + Exponential(mean={})", (_REAL, _POSITIVE), stats.expon),
    ("Gamma(shape={}, scale={})", (_SHAPE, _POSITIVE), lambda shape, scale: stats.gamma(shape, 0, scale)),
    ("Uniform(0, {})", (_POSITIVE,), partial(stats.uniform, 0)),
    ("Uniform({0}, {0} + {1})", (_REAL, _POSITIVE), stats.uniform),
    ("Uniform(-({0}), {0})", (_POSITIVE,), lambda end: stats.uniform(-end, 2 * end)),
    ("Rayleigh(scale={})", (_POSITIVE,), partial(stats.rayleigh, 0)),
    ("Laplace(loc={}, scale={})", (_REAL, _POSITIVE), stats.laplace),
    ("Cauchy(loc={}, scale={})", (_REAL, _POSITIVE), stats.cauchy),
    ("Logistic(loc={}, scale=1)", (_REAL,), stats.logistic),
    ("Pareto(scale={}, shape={})", (_POSITIVE, _POSITIVE), lambda scale, shape: stats.pareto(shape, 0, scale)),
    ("Weibull(shape=2, scale={})", (_POSITIVE,), partial(stats.weibull_min, 2, 0)),
    ("LogNormal(mu={}, sigma=1)", (_REAL,), lambda mu: stats.lognorm(1, 0, np.exp(mu))),
    ("Density(({0})*x^({0} - 1), 0, 1)", (_SHAPE,), stats.powerlaw),
]
_DISCRETE = [
    ("Bernoulli({})", (_CHANCE,), stats.bernoulli),
    ("Binomial({}, {})", (_COUNT, _CHANCE), lambda count, chance: stats.binom(int(count), chance)),
    ("Poisson({})", (_POSITIVE,), stats.poisson),
    ("Geometric({})", (_CHANCE,), stats.geom),
]

# Each is exact in binary, and they meet each other and the constants above, so that every edge is hit.
GRID = dict.fromkeys("ab", (-2, -1, -0.5, 0, 0.5, 1, 2)) | dict.fromkeys("sr", (0.25, 0.5, 1, 2, 3))
GRID |= dict.fromkeys("pq", (0.25, 0.5, 0.75)) | {"m": (1, 2, 5)}
EXTRAS = {"n": (1, 2, 3, 4), "w": (0.25, 0.5, 0.875), "c": (0.5, 1, 3, 3, -1), "d": (1, 2, 2, 0)}
EXTRAS |= {"alpha": (0.0625, 0.3, 0.7), "beta": (0.25, 0.8, 0.9)}
"""The values of the number of samples, the prior, the costs, the level and the power."""
_MOST_PARAMETERS = 3


@dataclass(frozen=True)
class OpenLaw:
    family: tuple
    arguments: tuple

    @property
    def text(self):
        return self.family[0].format(*self.arguments)

    def allows(self, values):
        places = zip(self.family[1], self.arguments, strict=True)
        return all(kind is _REAL or read(argument, values) > 0 for kind, argument in places)

    def at(self, values):
        law = self.family[2](*(read(argument, values) for argument in self.arguments))
        return Law(self.text, ((1.0, law),), self.family in _DISCRETE)


@dataclass(frozen=True)
class OpenPair:
    laws: tuple
    options: dict
    """The other options of `derive solve`."""

    @property
    def parameters(self):
        return _names_in(GRID, *(argument for law in self.laws for argument in law.arguments))

    @property
    def extras(self):
        return _names_in(EXTRAS, *self.options.values())

    def arguments(self):
        options = {"h0": self.laws[0].text, "h1": self.laws[1].text} | self.options
        return [f"--{key}={text}" for key, text in options.items()]

    def points(self):
        """Every point of the grid that the families and the assumption allow."""
        names = self.parameters
        grid = (dict(zip(names, map(float, point), strict=True)) for point in product(*map(GRID.get, names)))
        assumed = self.options.get("assume", "True")
        return [point for point in grid if all(law.allows(point) for law in self.laws) and read(assumed, point)]

    def one_in_each_case(self, points, comparisons, random):
        """A point for each pattern of signs: of these comparisons, and of the differences between the two laws."""
        pairs = [*comparisons, *zip(*(law.arguments for law in self.laws), strict=False)]
        pairs += [(name, "0") for name in self.parameters]
        columns = {name: np.array([point[name] for point in points]) for name in self.parameters}
        signs = np.column_stack([side(read(a, columns), read(b, columns)) + np.zeros(len(points)) for a, b in pairs])
        return list({signs[place].tobytes(): points[place] for place in random.permutation(len(points))}.values())


def _names_in(table, *texts):
    return sorted({word for text in texts for word in re.findall(r"[a-z]+", text)} & table.keys())


def pick(random, choices):
    return choices[random.integers(len(choices))]


def open_pair(random):
    while True:
        families = _DISCRETE if random.random() < 0.2 else _CONTINUOUS
        family = pick(random, families)
        null = OpenLaw(family, tuple(pick(random, kind) for kind in family[1]))
        family = pick(random, families) if random.random() < 0.12 else family
        arguments = [pick(random, kind) for kind in family[1]]
        # Most pairs in a course differ in one place only.
        if family is null.family and len(arguments) > 1 and random.random() < 0.8:
            shared = random.integers(len(arguments))
            arguments[shared] = null.arguments[shared]
        pair = OpenPair((null, OpenLaw(family, tuple(arguments))), _options(random))
        if 0 < len(pair.parameters) <= _MOST_PARAMETERS and len(set(pair.laws)) == 2:
            if random.random() < 0.15:
                names = pair.parameters
                others = [*names[1:], "1/2"]
                pair.options["assume"] = f"{names[0]} {pick(random, ['>', '<', '>=', '!='])} {pick(random, others)}"
            if pair.points():
                return pair


def _options(random):
    choices = {
        "samples": [None] * 4 + ["n", "n", "3"],
        "priors": [None, None, "1 - w, w", "3/4, 1/4"],
        "costs": [None] * 3 + ["[[0, c], [1, 0]]", "[[0, c], [d, 0]]", "[[1, 5], [2, 0]]"],
        "false-alarm": [None, "alpha", "1/10"],
    }
    options = {key: text for key, texts in choices.items() if (text := pick(random, texts))}
    parts = ["ml", "roc", *["map"] * ("priors" in options), *["bayes"] * ("costs" in options)]
    parts += ["neyman_pearson"] * ("false-alarm" in options) + ["minimax"] * (random.random() < 0.2)
    if options.get("samples") == "n" and "false-alarm" in options and random.random() < 0.3:
        options["power"], parts = pick(random, ["beta", "9/10"]), [*parts, "power"]
    return options | {"ask": ", ".join(parts)}
