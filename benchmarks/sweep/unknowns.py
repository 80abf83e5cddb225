"""Random problems with unknown parameters, against SciPy's tests, or against likelihoods written out here."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import optimize, special, stats

Case = tuple[dict[str, Any], Callable[[Any], list[str]]]
_SIDES = {"two-sided": "=", "greater": "<=", "less": ">="}


def _rounded(value: Any, figures: int = 3) -> Any:
    return float(f"{value:.{figures}g}") if np.ndim(value) == 0 else [_rounded(one, figures) for one in value]


def _case(keys: dict[str, Any], wanted: Mapping[str, float]) -> Case:
    def faults(solution: Any) -> list[str]:
        numbers, errors = solution.numbers(), solution.errors()
        return [
            f"{name} is {numbers.get(name)}, not {want:.10g}"
            for name, want in wanted.items()
            if not math.isclose(numbers.get(name, math.nan), want, rel_tol=1e-6, abs_tol=1e-10 + errors.get(name, 0))
        ]

    return keys, faults


def _setting(random: Any) -> tuple[str, float]:
    return str(random.choice([*_SIDES])), float(random.choice([0.001, 0.01, 0.05, 0.1, 0.2]))


def _by_t(t: float, free: float, shift: float, side: str, level: float) -> dict[str, float]:
    """A statistic that is Student's, or normal if `free` is infinite. On H0's side L is not constant."""
    null = stats.t(free) if free < np.inf else stats.norm()

    def above(cut: float, shift: float) -> float:
        return stats.nct.sf(cut, free, shift) if free < np.inf else stats.norm.sf(cut - shift)

    if side == "two-sided":
        cut = null.isf(level / 2)
        return {"glrt.p_value": 2 * null.sf(abs(t)), "glrt.pd": above(cut, shift) + above(cut, -shift)}
    sign = 1 if side == "greater" else -1
    return {"glrt.p_value": null.sf(sign * t), "glrt.pd": above(null.isf(level), sign * shift), "glrt.pfa": level}


def _by_ratio(ratio: Any, seen: float, laws: tuple[Any, Any], centre: float, side: int, level: float) -> dict:
    """A positive statistic with these laws under H0 and the truth. `ratio` is least at `centre`; 0 is both sides."""
    null, truth = laws
    if hasattr(null, "pmf"):
        counts = np.arange(null.support()[0], min(null.support()[1], null.mean() + 60 * null.std() + 60) + 1)
        ratios = np.array([ratio(k) for k in counts]) * (np.sign(side * (counts - centre)) if side else 1)
        sizes = np.array([null.pmf(counts[ratios >= gamma - 1e-9]).sum() for gamma in ratios])
        pd = truth.pmf(counts[sizes <= level]).sum() + truth.sf(counts[-1]) * (sizes[-1] <= level)
        return {
            "glrt.p_value": sizes[counts == seen][0],
            "glrt.pfa": max(sizes[sizes <= level], default=0),
            "glrt.pd": pd,
        }
    if side:
        tail, cut = ("sf", null.isf(level)) if side > 0 else ("cdf", null.ppf(level))
        return {"glrt.p_value": getattr(null, tail)(seen), "glrt.pd": getattr(truth, tail)(cut)}

    def chance(law: Any, gamma: float) -> float:
        lo, hi = (optimize.brentq(lambda u: ratio(centre * np.exp(u)) - gamma, 0, end) for end in (-200, 200))
        return law.cdf(centre * np.exp(lo)) + law.sf(centre * np.exp(hi))

    gamma = optimize.brentq(lambda gamma: chance(null, gamma) - level, 1e-9, 25, xtol=1e-13)
    doubled = 2 * min(null.cdf(seen), null.sf(seen))
    return {"glrt.p_value": chance(null, ratio(seen)), "glrt.pd": chance(truth, gamma), "equal_tails.p_value": doubled}


def _mean(random: Any) -> Case:
    (side, level), n, known = _setting(random), int(random.integers(3, 40)), random.random() < 0.35
    sigma = _rounded(10 ** random.uniform(-3, 3))
    mu_0 = _rounded(sigma * random.normal() * random.choice([0, 1, 300]))
    mu = _rounded(mu_0 + sigma * random.normal() / 2, 7)
    x = np.array(_rounded(random.normal(mu, sigma, n), 8))
    keys = {"model": "N(mu, sigma^2)", "h0": f"mu {_SIDES[side]} mu_0", "unknown": [] if known else ["sigma"]}
    keys |= {"false_alarm": level, "values": {"mu_0": mu_0, "mu": mu, "sigma": sigma}, "samples": n}
    summaries = {"mean(x)": float(x.mean()), "sd(x)": float(x.std(ddof=1))}
    keys["observed"] = summaries if random.random() < 0.4 else x.tolist()
    test = stats.ttest_1samp(x, mu_0, alternative=side)
    t = (x.mean() - mu_0) * n**0.5 / sigma if known else test.statistic
    wanted = _by_t(t, np.inf if known else n - 1, (mu - mu_0) * n**0.5 / sigma, side, level)
    if not known:
        wanted["glrt.p_value"] = test.pvalue
    if not known and side == "two-sided":
        wanted |= dict(zip(("interval.lo", "interval.hi"), test.confidence_interval(1 - level), strict=True))
    return _case(keys, wanted)


_GAMMA_TERMS = {
    # The law, its draws, the term that is gamma, that term's shape, and its scale as a power of c.
    "Exponential(c)": (lambda c: stats.expon(scale=1 / c), lambda x: x, 1, -1),
    "Gamma(3, rate=c)": (lambda c: stats.gamma(3, scale=1 / c), lambda x: x, 3, -1),
    "Rayleigh(c)": (lambda c: stats.rayleigh(scale=c), lambda x: x**2 / 2, 1, 2),
    "N(2, c^2)": (lambda c: stats.norm(2, c), lambda x: (x - 2) ** 2 / 2, 0.5, 2),
    "Laplace(0, c)": (lambda c: stats.laplace(0, c), np.abs, 1, 1),
    "Density(c*x^(c - 1), 0, 1)": (lambda c: stats.beta(c, 1), lambda x: -np.log(x), 1, -1),
    "Density(3*c*x^2*exp(-c*x^3), 0, oo)": (lambda c: stats.weibull_min(3, scale=c ** (-1 / 3)), lambda x: x**3, 1, -1),
}


def _scale(random: Any) -> Case:
    (side, level), n, model = _setting(random), int(random.integers(2, 30)), str(random.choice([*_GAMMA_TERMS]))
    law, term, shape, power = _GAMMA_TERMS[model]
    c_0 = _rounded(10 ** random.uniform(-0.3, 1))
    c = _rounded(c_0 * np.exp(random.normal() / 4))
    x = np.array(_rounded(law(c).rvs(n, random_state=random), 7))
    keys = {"model": model, "h0": f"c {_SIDES[side]} c_0", "assume": ["c > 0"], "false_alarm": level}
    keys |= {"observed": x.tolist(), "values": {"c_0": c_0, "c": c}}
    a, way = n * shape, {"greater": 1, "less": -1}.get(side, 0) * np.sign(power)
    laws = stats.gamma(a), stats.gamma(a, scale=(c / c_0) ** power)
    return _case(keys, _by_ratio(lambda s: s - a - a * np.log(s / a), term(x).sum() / c_0**power, laws, a, way, level))


def _count(random: Any) -> Case:
    (side, level), n, poisson = _setting(random), int(random.integers(3, 30)), random.random() < 0.5
    c_0, c = (_rounded(random.uniform(0.15, 0.85) * (3 if poisson else 1), 2) for _ in range(2))
    x = random.poisson(c, n) if poisson else random.binomial(4, c, n)
    keys = {"model": "Poisson(c)" if poisson else "Binomial(4, c)", "h0": f"c {_SIDES[side]} c_0", "false_alarm": level}
    keys |= {"observed": x.tolist(), "values": {"c_0": c_0, "c": c}}
    laws = tuple(stats.poisson(n * one) if poisson else stats.binom(4 * n, one) for one in (c_0, c))
    mean = laws[0].mean()

    def ratio(k: float) -> float:
        return special.kl_div(k, mean) if poisson else special.rel_entr([k, 4 * n - k], [mean, 4 * n - mean]).sum()

    return _case(keys, _by_ratio(ratio, x.sum(), laws, mean, {"greater": 1, "less": -1}.get(side, 0), level))


def one_sample_case(random: Any) -> Case:
    return [_mean, _scale, _scale, _count][random.integers(4)](random)


def _groups(random: Any, count: int, spreads: Any) -> tuple[dict[str, Any], list[Any], Any]:
    means, sizes = np.array(_rounded(random.normal(10, 0.6, count))), random.integers(3, 12, count)
    data = [np.array(_rounded(random.normal(*one), 6)) for one in zip(means, spreads, sizes, strict=True)]
    keys = {"observed": {name: x.tolist() for name, x in zip("xyzw", data, strict=False)}}
    return keys | {"values": {f"mu_{name}": float(mu) for name, mu in zip("xyzw", means, strict=False)}}, data, means


def _equal_means(random: Any) -> Case:
    (side, level), count, sigma = _setting(random), int(random.choice([2, 2, 3, 4])), _rounded(random.uniform(0.3, 2))
    keys, data, means = _groups(random, count, [sigma] * count)
    sizes = np.array([*map(len, data)])
    keys |= {"model": {name: f"N(mu_{name}, sigma^2)" for name in keys["observed"]}, "unknown": ["sigma"]}
    keys |= {"false_alarm": level, "values": keys["values"] | {"sigma": sigma}}
    if count == 2:
        test = stats.ttest_ind(*data, alternative=side)
        wanted = _by_t(test.statistic, test.df, -np.diff(means)[0] / sigma / np.sum(1 / sizes) ** 0.5, side, level)
        return _case(keys | {"h0": f"mu_x {_SIDES[side]} mu_y"}, wanted | {"glrt.p_value": test.pvalue})
    free, energy = (count - 1, sizes.sum() - count), sizes @ (means - np.average(means, weights=sizes)) ** 2 / sigma**2
    wanted = {
        "glrt.p_value": stats.f_oneway(*data).pvalue,
        "glrt.pd": stats.ncf.sf(stats.f.isf(level, *free), *free, energy),
    }
    return _case(keys | {"h0": " = ".join(f"mu_{name}" for name in keys["observed"])}, wanted)


def _equal_spreads(random: Any) -> Case:
    (side, level), spreads = _setting(random), _rounded(random.uniform(0.5, 2, 2))
    keys, (x, y), _ = _groups(random, 2, spreads)
    keys |= {"model": {"x": "N(mu_x, a^2)", "y": "N(mu_y, b^2)"}, "h0": f"a {_SIDES[side]} b", "false_alarm": level}
    keys |= {"unknown": ["mu_x", "mu_y"], "assume": ["a > 0", "b > 0"], "values": dict(zip("ab", spreads, strict=True))}
    m, n = len(x), len(y)

    def ratio(f: float) -> float:
        pooled = (f * (m - 1) + n - 1) / (m + n)
        return (m * np.log(pooled * m / (f * (m - 1))) + n * np.log(pooled * n / (n - 1))) / 2

    laws = stats.f(m - 1, n - 1), stats.f(m - 1, n - 1, scale=(spreads[0] / spreads[1]) ** 2)
    way, centre = {"greater": 1, "less": -1}.get(side, 0), m * (n - 1) / (n * (m - 1))
    return _case(keys, _by_ratio(ratio, x.var(ddof=1) / y.var(ddof=1), laws, centre, way, level))


def _slope(random: Any) -> Case:
    (side, level), n = _setting(random), int(random.integers(4, 25))
    z, (b, sigma) = np.array(_rounded(random.normal(5, 2, n))), _rounded(random.uniform(0.1, 1, 2))
    x = np.array(_rounded(random.normal(3 + b * z, sigma), 6))
    keys = {"model": "N(a + b*z[k], sigma^2)", "h0": f"b {_SIDES[side]} 0", "unknown": ["a", "sigma"], "index": "k"}
    keys |= {"samples": n, "observed": x.tolist(), "false_alarm": level}
    fit = stats.linregress(z, x, alternative=side)
    wanted = _by_t(fit.slope / fit.stderr, n - 2, b * z.std() * n**0.5 / sigma, side, level)
    return _case(keys | {"values": {"z": z.tolist(), "b": b, "sigma": sigma}}, wanted | {"glrt.p_value": fit.pvalue})


def groups_case(random: Any) -> Case:
    return [_equal_means, _equal_means, _equal_spreads, _slope][random.integers(4)](random)


def table_case(random: Any) -> Case:
    if random.random() < 0.5:
        counts = random.poisson(random.uniform(2, 60), random.integers(2, 5, 2)) + 1
        tests = [stats.chi2_contingency(counts, correction=False, lambda_=power) for power in (0, 1)]
        keys = {"h0": "independent", "h1": "any", "observed": counts.tolist()}
        wanted = {"conditional.p_value": stats.fisher_exact(counts).pvalue} if counts.shape == (2, 2) else {}
    else:
        weights = random.integers(1, 9, random.integers(2, 7))
        counts = random.multinomial(random.integers(5, 300), random.dirichlet(8 * weights))
        tests = [stats.power_divergence(counts, counts.sum() * weights / weights.sum(), lambda_=p) for p in (0, 1)]
        shares = ", ".join(f"{weight}/{weights.sum()}" for weight in weights)
        keys, wanted = {"h0": f"Multinomial(n, [{shares}])", "h1": "any", "observed": counts.tolist()}, {}
    for name, test in zip(("wilks", "score"), tests, strict=True):
        wanted |= {f"{name}.statistic": test.statistic, f"{name}.p_value": test.pvalue}
    return _case(keys, wanted)


def detector_case(random: Any) -> Case:
    """Waveforms with unknown gains, or a tone of unknown phase, in white noise of known or unknown power."""
    level, n, known = _setting(random)[1], int(random.integers(5, 25)), random.random() < 0.5
    sigma, (a, b), k = _rounded(random.uniform(0.5, 3)), _rounded(random.uniform(0.2, 1.5, 2)), np.arange(n)
    s, u = np.round(random.normal(size=(2, n)), 2)
    turn = int(random.integers(3, 9))
    angles = 2 * np.pi * k / turn
    mean, values, signals, truth = [
        ("a*s[k]", {"s": s.tolist()}, [s], a * s),
        ("a*(4/5)^k", {}, [0.8**k], a * 0.8**k),
        ("a*s[k] + b*u[k]", {"s": s.tolist(), "u": u.tolist(), "b": b}, [s, u], a * s + b * u),
        (f"a*cos(2*pi*k/{turn} + b)", {"b": b}, [np.cos(angles), np.sin(angles)], a * np.cos(angles + b)),
    ][random.integers(4)]  # fmt: skip
    x, rank = np.array(_rounded(random.normal(truth, sigma), 6)), len(signals)
    keys = {"h0": "N(0, sigma^2)", "h1": f"N({mean}, sigma^2)", "samples": n, "index": "k", "false_alarm": level}
    keys |= {"unknown": [*"ab"[:rank], *["sigma"] * (not known)], "observed": x.tolist()}
    left = np.linalg.lstsq(np.transpose(signals), x)[1][0]
    free = (rank,) if known else (rank, n - rank)
    null, other = (stats.chi2, stats.ncx2) if known else (stats.f, stats.ncf)
    seen = (x @ x - left) / (sigma**2 if known else rank * left / (n - rank))
    wanted = {"glrt.p_value": null.sf(seen, *free), "glrt.pfa": level}
    wanted["glrt.pd"] = other.sf(null.isf(level, *free), *free, truth @ truth / sigma**2)
    return _case(keys | {"values": values | {"a": a, "sigma": sigma}}, wanted)
