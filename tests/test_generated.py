"""The committed modules are fresh, and agree with numeric integration and with the `sdr` package."""

import subprocess
import sys
from importlib import import_module
from itertools import product
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from derive.generated import energy_detector, replica_correlator, square_law_detector
from scipy import integrate, optimize, stats

import derive
from derive import examples

FOLDER = Path(__file__).parent.parent / "generated"


@pytest.mark.parametrize("name", examples.names())
def test_the_committed_module_is_fresh(name):
    committed = (FOLDER / f"{name}.py").read_text(encoding="utf-8")
    assert committed == derive.solve(derive.load(name)).python(), "run `make generated`"


def test_every_module_has_an_example_and_imports_without_sympy():
    assert {path.stem for path in FOLDER.glob("[!_]*.py")} == set(examples.names())
    imports = "; ".join(f"import derive.generated.{name}" for name in examples.names())
    subprocess.run([sys.executable, "-c", f"import sys; {imports}; assert 'sympy' not in sys.modules"], check=True)


def grid(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


SCALAR = {
    "scalar_gaussian": (lambda A, sigma: (stats.norm(0, sigma), stats.norm(A, sigma)), grid(A=[0.5, 4], sigma=[1, 3])),
    "bayes_risk": (lambda A, sigma: (stats.norm(0, sigma), stats.norm(A, sigma)), grid(A=[2], sigma=[1, 3])),
    "two_exponentials": (
        lambda lambda_0, lambda_1: (stats.expon(0, 1 / lambda_0), stats.expon(0, 1 / lambda_1)),
        grid(lambda_0=[2, 9], lambda_1=[0.1, 1.5]),
    ),
    "map_gaussians": (
        lambda mu_0, mu_1, sigma: (stats.norm(mu_0, sigma), stats.norm(mu_1, sigma)),
        grid(mu_0=[-2, 0.5], mu_1=[1], sigma=[1, 2.5]),
    ),
    "fish": (
        lambda mu_0, mu_1, sigma_0, sigma_1: (stats.norm(mu_0, sigma_0), stats.norm(mu_1, sigma_1)),
        grid(mu_0=[60], mu_1=[55, 75], sigma_0=[6], sigma_1=[7, 12]),
    ),
    "envelope_detector": (
        lambda A, sigma: (stats.rayleigh(0, sigma), stats.rice(A / sigma, 0, sigma)),
        grid(A=[1, 3], sigma=[1, 2]),
    ),
}


@pytest.mark.parametrize(
    ("name", "values"), [(name, one) for name, (_, all_) in SCALAR.items() for one in all_], ids=str
)
def test_every_function_agrees_with_numeric_integration(name, values):
    module, (null, other) = import_module(f"derive.generated.{name}"), SCALAR[name][0](**values)

    def call(function, *arguments):
        return getattr(module, function)(*arguments, **values)

    def ratio(x):
        return other.logpdf(x) - null.logpdf(x)

    reach = 12 * max(null.std(), other.std())
    x = np.linspace(max(null.support()[0] + 1e-12, other.mean() - reach), other.mean() + 3 * reach, 2001)

    def chance(law, gamma):
        ends = [
            optimize.brentq(lambda u: ratio(u) - gamma, x[i], x[i + 1])
            for i in np.flatnonzero(np.diff(ratio(x) >= gamma))
        ]
        edges = [x[0], *ends, x[-1]]
        spans = [(lo, hi) for lo, hi in zip(edges, edges[1:], strict=False) if ratio((lo + hi) / 2) >= gamma]
        return sum(
            integrate.quad(law.pdf, lo, hi, points=np.clip(law.ppf([0.5, 0.999]), lo, hi))[0] for lo, hi in spans
        )

    points = other.ppf([0.1, 0.5, 0.9])
    assert call("llr", points) == pytest.approx(ratio(points))
    assert call("posterior", points, 0.3) == pytest.approx(1 / (1 + 7 / 3 * np.exp(-ratio(points))))
    assert module.bayes_gamma(0.25, [[0, 2], [1, 0]]) == pytest.approx(np.log(1.5))
    for gamma in ratio(points[1:]) - 0.01:
        t, size, power = call("threshold", gamma), chance(null, gamma), chance(other, gamma)
        assert (call("decide", points, gamma) == (ratio(points) >= gamma)).all()
        assert ((call("direction") * (call("statistic", points) - t) >= 0) == (ratio(points) >= gamma)).all()
        assert [call(rate, t) for rate in ("pfa", "pd", "pmiss")] == pytest.approx(
            [size, power, 1 - power], 1e-6, 1e-10
        )
        if size > 1e-6:
            assert (call("roc", size), call("threshold_for", size)) == pytest.approx((power, t), 1e-5)
    shares = (np.arange(100_000) + 0.5) / 100_000
    ranks = np.searchsorted(np.sort(ratio(null.ppf(shares[5::10]))), ratio(other.ppf(shares[25::50])))
    assert call("auc") == pytest.approx(ranks.mean() / 10_000, abs=5e-4)


LEVELS = np.array([1e-1, 1e-3, 1e-6, 1e-10])


def exact_power(level, shape, later):
    """The power of a threshold on a Gamma(shape) variable, given the other law's upper tail."""
    t = mp.findroot(lambda t: mp.log(mp.gammainc(shape, t, mp.inf, True) / level), stats.gamma.isf(level, shape))
    return float(later(t))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("decibels", "n"), list(product([-10, 0, 6, 13], [1, 4, 30, 250])))
def test_the_detectors_agree_with_sdr_or_else_with_mpmath(decibels, n):
    sdr, snr = pytest.importorskip("sdr"), 10 ** (decibels / 10)

    def noncentral(t):
        counts = range(max(0, int(n * snr - 12 * (n * snr) ** 0.5)), int(n * snr + 12 * (n * snr) ** 0.5) + 40)
        return mp.fsum(
            mp.exp(k * mp.log(n * snr) - n * snr - mp.loggamma(k + 1)) * mp.gammainc(n + k, t, mp.inf, True)
            for k in counts
        )

    rows = [
        (
            energy_detector.roc(LEVELS, n=n, sigma=1, sigma_s=snr**0.5),
            sdr.EnergyDetector.p_d(decibels, n, LEVELS, complex=False),
            lambda level: exact_power(level, n / 2, lambda t: mp.gammainc(n / 2, t / (1 + snr), mp.inf, True)),
        ),
        (
            replica_correlator.roc(LEVELS, A=snr**0.5, n=n, sigma=1),
            sdr.ReplicaCorrelator.p_d(decibels + 10 * np.log10(n), LEVELS),
            lambda level: float(mp.ncdf(mp.sqrt(2 * n * snr) - stats.norm.isf(level))),
        ),
        (
            square_law_detector.roc(LEVELS, A=snr**0.5, n=n, sigma=1),
            sdr.p_d(decibels, LEVELS, "square-law", n_nc=n),
            lambda level: exact_power(level, n, noncentral),
        ),
    ]
    for ours, theirs, exact in rows:
        for level, found, peer in zip(LEVELS, ours, theirs, strict=True):
            assert found == pytest.approx(peer, rel=1e-9, abs=0) or found == pytest.approx(
                exact(level), rel=1e-10, abs=0
            )
    assert energy_detector.threshold_for(LEVELS, n=n, sigma=2, sigma_s=1) == pytest.approx(
        sdr.EnergyDetector.threshold(n, LEVELS, 4, complex=False), rel=1e-7
    )
