"""Parameters that have laws, against SciPy's quadrature of the raw model."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import derive
from benchmarks.sweep import trial
from benchmarks.swerling import detection, worst_error

PHASE = "Uniform(0, 2*pi)"
Z_05 = stats.norm.isf(0.05)
INDEXED = {"samples": "n", "index": "k"}


def solved(**keys):
    return derive.solve(derive.Problem(**keys))


def averaged(function, law, lo=None, hi=None):
    ends = law.support()
    lo, hi = ends[0] if lo is None else lo, ends[1] if hi is None else hi
    return integrate.quad(lambda value: function(value) * law.pdf(value), lo, hi, epsabs=0, epsrel=1e-11)[0]


def test_a_random_phase_gives_the_envelope_detector():
    x, wave = np.array([1, -0.4, 2, 0.3]), np.pi * np.arange(4) / 2
    keys = {"h0": "N(0, 1)", "h1": "N(A*cos(2*pi*f*k + phi), 1)", "random": {"phi": PHASE}, **INDEXED}
    solution = solved(**keys, values={"A": 2, "f": 0.25}, false_alarm=0.01, observed=list(x))
    ratio = averaged(lambda phi: np.exp(2 * x @ np.cos(wave + phi) - 4), stats.uniform(0, 2 * np.pi))
    assert solution.numbers()["observed.ratio"] == pytest.approx(ratio)
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(stats.ncx2.sf(-2 * np.log(0.01), 2, 8))
    assert "MarcumQ" in str(solution.pd)
    assert "Averaging over the random parameter" in solution.latex()
    with pytest.raises(derive.InputError):
        solution.numbers(f=0.1)


def test_rayleigh_fading_raises_the_false_alarm_rate_to_a_power():
    roc = derive.solve(derive.load("rayleigh_fading")).functions().roc
    assert roc(1e-9, S=2, N_0=4, f=0.3, n=6) == pytest.approx(1e-9 ** (1 / (1 + 3)))


def test_a_numeric_average_keeps_its_far_tail():
    prior = stats.lognorm(0.5)
    solution = solved(h0="Exponential(mean=1/4)", h1="Exponential(mean=m)", random={"m": "LogNormal(0, sigma=1/2)"})
    x = 150.0
    want = averaged(lambda m: np.exp(-x / m), prior, 1, 200)
    assert want < 1e-9
    assert solution.functions().pd(solution.functions().statistic(x)) == pytest.approx(want, rel=1e-7, abs=0)


def test_a_rule_stands_where_the_best_test_is_out_of_reach():
    keys = {"h0": "CN(0, 1)", "h1": "CN(g*exp(j*phi[k]), 1)", "random": {"g": "CN(0, 3)", "phi": PHASE}, **INDEXED}
    numbers = solved(**keys, values={"n": 5}, rule="sum(|x[k]|^2) > c", false_alarm=1e-8).numbers()
    assert numbers["rule.constant"] == pytest.approx(special.gammainccinv(5, 1e-8))
    assert numbers["rule.pd"] == pytest.approx(detection(1, 5, 3, numbers["rule.constant"]))
    assert "neyman_pearson.pd" not in numbers


def test_a_prior_gives_the_bayes_factor_and_the_posterior():
    keys = {"model": "Bernoulli(p)", "h0": "p <= 1/2", "samples": 10, "random": {"p": "Beta(1/2, 3/2)"}}
    solution, posterior = solved(**keys, observed={"sum(x)": 7}), stats.beta(7.5, 4.5)
    odds = [law.sf(0.5) / law.cdf(0.5) for law in (stats.beta(0.5, 1.5), posterior)]
    numbers = solution.numbers()
    assert numbers["observed.ratio"] == pytest.approx(odds[1] / odds[0])
    assert numbers["observed.posterior.1"] == pytest.approx(posterior.sf(0.5))
    assert (numbers["posterior.mean"], numbers["posterior.sd"]) == pytest.approx((posterior.mean(), posterior.std()))
    assert "Bayes factor" in solution.markdown()


def test_samples_with_no_sufficient_statistic_still_give_the_ratio():
    x = np.array([1, 2, 0.5])
    numbers = solved(h0="Cauchy(0, 1)", h1="Cauchy(A, 1)", samples=3, random={"A": "N(0, 4)"}, observed=x).numbers()
    want = averaged(lambda a: stats.cauchy.pdf(x, a).prod(), stats.norm(0, 2)) / stats.cauchy.pdf(x).prod()
    assert numbers["observed.ratio"] == pytest.approx(want)


def test_a_wrong_average_fails_the_check(monkeypatch):
    from derive.derivation import averaging

    right = averaging._gaussian
    monkeypatch.setattr(averaging, "_gaussian", lambda *given: right(*given).map(lambda part: part * 101 / 100))
    with pytest.raises(derive.VerificationError):
        solved(h0="N(0, 1)", h1="N(A, 1)", samples=3, random={"A": "N(0, 2)"})


@pytest.mark.parametrize("case", [1, 4])
def test_swerling_modules_agree_with_mpmath(case):
    assert worst_error(case, derive.solve(derive.load(f"swerling_{case}")).functions(), (1, 1000)) < 1e-9


@pytest.mark.parametrize(("kind", "seed"), [("random", 0), ("random", 1), ("priors", 0)])
def test_drawn_problems_agree_with_the_raw_model(kind, seed):
    assert trial(kind, seed).verdict == "right"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"h1": "N(A, 1)", "random": {"B": "N(0, 1)"}}, "no parameter named B"),
        ({"h1": "N(0, V)", "random": {"V": "N(1, 1)"}}, "does not ensure"),
        ({"h1": "N(A, 1)", "random": {"A": "N(0, 1)"}, "values": {"A": 1}}, "cannot have a value"),
        ({"h1": "N(A + B, 1)", "random": {"A": "N(B, 1)", "B": "N(0, 1)"}}, "must be independent"),
        ({"h1": "N(A, V)", "random": {"A": "N(0, 1)"}, "unknown": ["V"]}, "each needs one"),
    ],
)
def test_what_cannot_be_meant_is_refused(keys, message):
    with pytest.raises(derive.DeriveError, match=message):
        derive.Problem(h0="N(0, 1)", **keys)


@pytest.mark.parametrize(
    ("gain", "error"),
    [
        ({"values": {"A": 1.5}, "random": {"phi": PHASE}}, np.exp(-9 / 4) / 2),
        (
            {"random": {"phi": PHASE, "A": "Nakagami(m=2, omega=2)"}},
            averaged(lambda a: np.exp(-(a**2)) / 2, stats.nakagami(2, scale=2**0.5)),
        ),
    ],
)
def test_two_tones_of_random_phase_are_told_apart_by_their_envelopes(gain, error):
    tones = {"h0": "N(A*cos(2*pi*k/8 + phi), 1)", "h1": "N(A*cos(4*pi*k/8 + phi), 1)", "samples": 8, "index": "k"}
    assert solved(**tones, **gain).numbers()["map.error"] == pytest.approx(error, rel=1e-6)


@pytest.mark.parametrize(
    ("mean", "random", "power"),
    [
        ("[A, 2*A]", {"A": "N(0, 4)"}, stats.chi2.sf(stats.chi2.isf(0.05, 1) / 21, 1)),
        ("[A, 2*A]", {"A": "Uniform(0, 2)"}, averaged(lambda a: stats.norm.sf(Z_05 - a * 5**0.5), stats.uniform(0, 2))),
        ("[3*cos(phi), 3*sin(phi)]", {"phi": PHASE}, stats.ncx2.sf(stats.chi2.isf(0.05, 2), 2, 9)),
    ],
)
def test_the_mean_of_a_vector_may_be_random(mean, random, power):
    solution = solved(h0="N([0, 0], 1)", h1=f"N({mean}, 1)", random=random, false_alarm=0.05)
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(power, rel=1e-6)


def test_a_random_covariance_is_refused():
    with pytest.raises(derive.Unsupported, match="mean of a normal vector"):
        solved(h0="N([0, 0], 1)", h1="N([1, 1], [[v, 0], [0, v]])", random={"v": "Exponential(rate=1)"})


def test_bounds_are_those_of_the_averaged_laws():
    numbers = solved(h0="N(0, 1)", h1="N(A, 1)", samples=4, random={"A": "Uniform(1, 3)"}, ask=["bounds"]).numbers()

    def densities(mean):
        return stats.norm.pdf(mean, 0, 0.5), (stats.norm.sf(2 - 2 * mean) - stats.norm.sf(6 - 2 * mean)) / 2

    overlap = integrate.quad(lambda mean: np.sqrt(np.prod(densities(mean))), -5, 7, epsrel=1e-10)[0]
    assert numbers["bhattacharyya.bound"] == pytest.approx(overlap / 2, rel=1e-6)
    assert numbers["chernoff.exponent"] == pytest.approx(-np.log(2 * numbers["chernoff.bound"]) / 4)


def test_a_shared_parameter_gives_no_sample_size_by_the_normal_approximation():
    keys = {"h0": "N(0, 1)", "random": {"A": "N(0, 1/2)"}, "false_alarm": 0.01, "power": 0.9, "ask": ["clt"]}
    fresh, shared = (solved(h1=h1, samples=50, index="k", **keys).numbers() for h1 in ("N(A[k], 1)", "N(A + 0*k, 1)"))
    assert fresh["clt.pd"] == pytest.approx(stats.norm.sf(stats.norm.isf(0.01, 50, 10), 75, 15))
    assert "clt.samples_needed" in fresh
    assert "clt.samples_needed" not in shared
