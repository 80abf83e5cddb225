"""Random parameters and priors. The reference draws the parameter and then the data, and averages on a fixed grid."""

import numpy as np
from scipy import special, stats

DRAWS = 20_000
_NODES, _WEIGHTS = special.roots_legendre(1500)


def _positive(random):
    a, b = round(random.uniform(2, 5), 1), round(random.uniform(0.5, 2), 1)
    choices = [
        (f"Gamma({a}, rate={b})", stats.gamma(a, scale=1 / b)),
        (f"Rayleigh({b})", stats.rayleigh(scale=b)),
        (f"Uniform({b}, {a + b:.1f})", stats.uniform(b, a)),
        (f"InverseGamma(shape={a + 2:.1f}, scale={a})", stats.invgamma(a + 2, scale=a)),
    ]
    return choices[random.integers(len(choices))]


def _model(random):
    """A law in `theta` as text and in SciPy, a value for H0, and a law for theta."""
    a, b = round(random.uniform(1, 4), 1), round(random.uniform(1, 4), 1)
    location = [(f"N({a - 2:.1f}, {b})", stats.norm(a - 2, b**0.5)), _positive(random)][random.integers(2)]
    choices = [
        (f"N(theta, {a})", lambda theta: stats.norm(theta, a**0.5), 0, location),
        ("N(0, theta)", lambda theta: stats.norm(0, theta**0.5), 1, _positive(random)),
        ("Poisson(theta)", stats.poisson, 1.5, _positive(random)),
        ("Exponential(rate=theta)", lambda theta: stats.expon(scale=1 / theta), 1, _positive(random)),
        ("Binomial(6, theta)", lambda theta: stats.binom(6, theta), 0.4, (f"Beta({a}, {b})", stats.beta(a, b))),
    ]
    return choices[random.integers(len(choices))]


def _hypothesis(random, law, prior, count, lo=0.0, hi=1.0, each=False):
    """A sampler and a log density, with the parameter between two quantiles of its law."""
    shares = (1 + np.sin(np.pi / 2 * _NODES)) / 2
    weights = _WEIGHTS * np.pi / 4 * np.cos(np.pi / 2 * _NODES)
    given = law(prior.ppf(lo + (hi - lo) * shares)[:, None])

    def log_density(x):
        logs = given.logpmf(x) if hasattr(given.dist, "pmf") else given.logpdf(x)
        return special.logsumexp(logs if each else logs.sum(1, keepdims=True), 0, weights[:, None]).sum()

    def draw():
        theta = prior.ppf(random.uniform(lo, hi, (DRAWS, count if each else 1)))
        return law(theta).rvs((DRAWS, count), random_state=random)

    return draw, log_density


def _faults(models, priors):
    def faults(solution):
        module, numbers, found = solution.functions(), solution.numbers(), []
        data = [draw() for draw, _ in models]
        for x in (*data[0][:3], *data[1][:3]):
            got, want = module.llr(x), models[1][1](x) - models[0][1](x)
            found += [f"llr({x}) = {got}, not {want}"] * (not np.isclose(got, want, 1e-5, 1e-5))
        for rate, x in zip(("map.pfa", "map.pd"), data, strict=True):
            seen, want = module.decide(x[:4000], np.log(priors[0] / priors[1])).mean().item(), float(numbers[rate])
            found += [f"{rate} = {want}, not {seen}"] * (
                abs(seen - want) > 5 * (want * (1 - want) / 4000) ** 0.5 + 1e-3
            )
        return found

    return faults


def random_case(random):
    (text, law, null, (stated, prior)), count, each = _model(random), int(random.integers(1, 6)), random.random() < 0.3
    keys = {"h0": text.replace("theta", str(null)), "h1": text.replace("theta", "theta[k]" if each else "theta")}
    keys |= {"samples": count, "index": "k", "random": {"theta": stated}}
    point = _hypothesis(random, lambda theta: law(null + 0 * theta), prior, count)
    return keys, _faults([point, _hypothesis(random, law, prior, count, each=each)], (1, 1))


def prior_case(random):
    (text, law, _, (stated, prior)), count = _model(random), int(random.integers(1, 6))
    share = prior.cdf(cut := round(prior.ppf(random.uniform(0.2, 0.8)), 2))
    keys = {"model": text, "h0": f"theta <= {cut}", "samples": count, "random": {"theta": stated}}
    models = [_hypothesis(random, law, prior, count, *ends) for ends in ((0, share), (share, 1))]
    return keys, _faults(models, (share, 1 - share))
