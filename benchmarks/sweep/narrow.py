"""Seeded problems with narrow or far features, for the numeric route. Each stated error is put to the test."""

import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

import derive
from benchmarks.sweep.laws import short
from benchmarks.sweep.slices import Part, Shape, chances, log_density
from benchmarks.tables import Table

_FAMILIES = ["Normal", "Laplace", "Logistic", "Cauchy", "StudentT"]


def _size(random, lo, hi):
    return short(10 ** random.uniform(lo, hi))


def _shapes(random, count, families=_FAMILIES, narrowest=-6, farthest=4):
    """An ordinary law, and then others that are narrow, far or both."""
    found = []
    for place in range(count):
        narrow, far = [(1, 0), (1, 0), (0, 1), (1, 1)][random.integers(4)] if place else (0, 0)
        centre = short(random.normal(0, 1.5) + far * random.choice([-1, 1]) * _size(random, 0.7, farthest))
        scale = _size(random, narrowest, -1) if narrow else _size(random, -0.2, 0.3)
        found.append(Shape(str(random.choice(families)), centre, scale))
    return found


def _weights(random, count):
    others = [_size(random, -4, -0.4) if random.random() < 0.4 else _size(random, -1, -0.4) for _ in range(count - 1)]
    return [round(1 - sum(others), 12), *others]


def _written(shape):
    family, centre, scale = shape
    special = {"Normal": f"Normal(mean={centre}, sd={scale})", "StudentT": f"{centre} + {scale}*StudentT(df=3)"}
    return special.get(family, f"{family}({centre}, {scale})")


def _text(law):
    def one(part):
        if part.x is None:
            return _written(part.y)
        if part.x.family != "Normal" or part.y.family != "Normal":
            return f"Independent([{_written(part.x)}, {_written(part.y)}])"
        across, shared = f"{part.x.scale}^2", f"{part.slope}*{part.x.scale}^2"
        rows = f"[{across}, {shared}], [{shared}, {part.y.scale}^2 + {part.slope}*{shared}]"
        return f"N([{part.x.centre}, {part.y.centre}], [{rows}])"

    if len(law) == 1:
        return one(law[0])
    return f"Mixture({[part.weight for part in law]}, [{', '.join(map(one, law))}])"


def _line_law(random, count, **ranges):
    return [Part(*pair) for pair in zip(_weights(random, count), _shapes(random, count, **ranges), strict=True)]


def _plane_law(random, count, families, ordinary=True):
    """Clusters that are tight in one direction or both. The first is ordinary, if that is asked."""
    xs, ys = (_shapes(random, count + (not ordinary), families, -3, 1.3)[not ordinary :] for _ in range(2))
    ys = [y._replace(scale=x.scale) if random.random() < 0.6 else y for x, y in zip(xs, ys, strict=True)]
    slopes = random.normal(0, 0.7, count).round(1) * (families == ["Normal"])
    return [Part(*row) for row in zip(_weights(random, count), ys, xs, slopes.tolist(), strict=True)]


def _twice(law):
    """The law of two independent samples."""
    return [Part(first.weight * second.weight, second.y, first.y) for first, second in product(law, law)]


def _exactly(laws):
    """On the line, the reference reads the decimals to more digits than a float has."""
    if laws[0][0].x:
        return laws
    return [
        [part._replace(y=part.y._replace(centre=np.longdouble(str(part.y.centre)))) for part in law] for law in laws
    ]


def _rates(name, found, errors):
    cells = {"pfa": (1, 0), "pd": (1, 1), "pmiss": (0, 1)}
    return {f"{name}.{rate}": (found[at] - errors[at], found[at] + errors[at]) for rate, at in cells.items()}


def _pair(random, keys, laws, least_level):
    level = _size(random, least_level, -1)

    def at(gamma):
        return chances(laws, lambda x, y: (log_density(laws[0], x, y) + gamma, log_density(laws[1], x, y)), 2)

    def bounds(numbers, errors):
        found, gamma = _rates("ml", *at(0.0)), numbers["neyman_pearson.gamma"]
        if abs(gamma) > 600:
            return found
        # The tests on either side of the threshold bound the best power: by their chord, and by their tangents.
        gammas = gamma + np.array([1, -1]) * (10 * errors["neyman_pearson.gamma"] + 1e-11 * (1 + abs(gamma)))
        rates, slips = np.array([at(one) for one in gammas]).transpose(1, 2, 3, 0)
        sizes, misses, slopes = rates[1, 0], rates[0, 1], np.exp(np.minimum(gammas, 600))
        found["neyman_pearson.pfa"] = sizes[0] - slips[1, 0, 0], sizes[1] + slips[1, 0, 1]
        name, side, values = ("pd", 1, rates[1, 1]) if misses.min() > 0.5 else ("pmiss", -1, misses)
        slip = slips[max(side, 0), 1].max() + np.exp(gamma) * slips[1, 0].max()
        chord, tangent = np.interp(level, sizes, values), side * min(side * values + slopes * (level - sizes))
        return found | {f"neyman_pearson.{name}": (min(chord, tangent) - slip, max(chord, tangent) + slip)}

    return keys | {"false_alarm": level}, bounds


def _labelled(laws):
    return {"h0": _text(laws[0]), "h1": _text(laws[1])}


def line_case(random):
    laws = [_line_law(random, count) for count in random.permutation([random.integers(1, 3), random.integers(2, 4)])]
    return _pair(random, _labelled(laws), _exactly(laws), -12)


def plane_case(random):
    families = ["Normal"] if random.random() < 0.8 else _FAMILIES[:3]
    laws = [_plane_law(random, 1, families), _plane_law(random, 2, families, random.random() < 0.5)]
    laws = laws[:: random.choice([1, -1])]
    return _pair(random, _labelled(laws), laws, -7)


def samples_case(random):
    families = [*_FAMILIES[:3], "StudentT"]
    laws = [
        _line_law(random, count, families=families, narrowest=-3, farthest=2) for count in random.permutation(2) + 1
    ]
    return _pair(random, _labelled(laws) | {"samples": 2}, [*map(_twice, laws)], -9)


def classes_case(random, plane=False):
    if plane:
        laws = [_plane_law(random, 1, ["Normal"], ordinary) for ordinary in (True, random.random() < 0.5, False)]
    else:
        laws = [_line_law(random, count) for count in (1, 2, 2)]

    def bounds(*_):
        exact = _exactly(laws)
        found, errors = chances(exact, lambda x, y: [log_density(law, x, y) for law in exact], 3)
        return {f"confusion.{i}.{j}": (at - errors[i, j], at + errors[i, j]) for (i, j), at in np.ndenumerate(found)}

    return {"hypotheses": [*map(_text, laws)]}, bounds


def rule_case(random):
    family = str(random.choice(_FAMILIES if random.random() < 0.6 else ["Normal"]))
    laws = [[Part(1.0, Shape(family, centre, 1.0))] for centre in (0.0, _size(random, -0.5, 0.5))]
    far = _size(random, 0.5, {"Normal": 0.9, "Cauchy": 5, "StudentT": 5}.get(family, 1.4))
    a, b, small = short(random.normal()), short(random.normal()), _size(random, -3.5, -1)
    rules = [
        (f"sum(x^3) > {far}^3", lambda x, y: np.cbrt(x**3 + y**3) - far, [far, -far]),
        (f"x[0]^2 + x[1] > {far}^2", lambda x, y: x**2 + y - far**2, [far, -far]),
        (f"x[0]*x[1] > {far}", lambda x, y: x * y - far, []),
        (f"(x[0] - {a})^2 + 4*(x[1] - {b})^2 < {small}^2", lambda x, y: small - np.hypot(x - a, 2 * (y - b)), [a]),
        (f"|x[0]*x[1] - {a}| < {small}", lambda x, y: small - abs(x * y - a), []),
        (
            f"(x[0] - {a})^2 + (x[0] + x[1] - {b})^2 < {small}^2",
            lambda x, y: small - np.hypot(x - a, x + y - b),
            [a],
        ),
    ]
    text, margin, hints = rules[random.integers(len(rules))]
    hints = np.ravel(np.add.outer(hints, [-small, 0, small]))

    def bounds(*_):
        return _rates("rule", *chances([*map(_twice, laws)], lambda x, y: (0 * (x + y), margin(x, y)), 2, hints))

    return _labelled(laws) | {"samples": 2, "rule": text}, bounds


KINDS = {
    "line": (line_case, 90),
    "line-classes": (classes_case, 50),
    "plane": (plane_case, 55),
    "plane-classes": (partial(classes_case, plane=True), 50),
    "two-samples": (samples_case, 20),
    "rules": (rule_case, 35),
}
"""How to make a problem of each kind, and how many the whole sweep has."""


class Outcome(NamedTuple):
    verdict: str
    detail: str
    excess: float = 0.0
    """The greatest true error, in units of the stated one."""


def trial(kind: str, seed: int) -> Outcome:
    keys, bounds = KINDS[kind][0](np.random.default_rng([seed, *kind.encode()]))
    try:
        solution = derive.solve(derive.Problem(**keys))
        numbers, errors = solution.numbers(), solution.errors()
    except derive.Unsupported as refusal:
        return Outcome("refused", f"{keys}: {refusal}")
    except Exception as error:
        return Outcome("crashed", f"{keys}: {error!r}")
    for key, name in (("h0", "ml.pfa"), ("false_alarm", "neyman_pearson.pd"), ("rule", "rule.pd")):
        if key in keys and name not in numbers:
            return Outcome("refused", f"{keys}: {name} is not given")
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        wanted = bounds(numbers, errors)
    excess = {
        name: max(lo - numbers[name], numbers[name] - hi, 0) / (errors[name] + 1e-15 * numbers[name] + 1e-300)
        for name, (lo, hi) in wanted.items()
    }
    name = max(excess, key=lambda name: np.nan_to_num(excess[name], nan=np.inf))
    lo, hi = wanted[name]
    detail = f"{keys}: {name} is {numbers[name]} +- {errors[name]:.2g}, and should be from {lo} to {hi}"
    verdict = "held" if excess[name] <= 10 else "broken"
    return Outcome(verdict if any(map(errors.get, wanted)) or verdict != "held" else "closed", detail, excess[name])


def measure(only: Sequence[str] = ()) -> list[Table]:
    rows = []
    for kind, (_, count) in KINDS.items():
        if only and kind not in only:
            continue
        outcomes = []
        for seed in range(count):
            outcomes.append(found := trial(kind, seed))
            if found.verdict != "held":
                print(f"{kind} {seed}: {found.verdict}: {found.detail}", file=sys.stderr)
        verdicts = Counter(found.verdict for found in outcomes)
        within = sum(found.verdict == "held" and found.excess <= 1 for found in outcomes)
        counts = [count, within, *map(verdicts.__getitem__, ("held", "broken", "refused", "crashed"))]
        rows.append([kind, *map(str, counts), f"{max(found.excess for found in outcomes):.1f}"])
    header = ["Kind", "Problems", "Within 1", "Within 10", "Beyond", "Refused", "Crashed", "Worst"]
    return [Table("narrow", header, rows)]
