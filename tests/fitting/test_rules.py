"""The fitted rules against scikit-learn's, on its copies of Fisher's iris data and the Wisconsin breast-cancer data."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats
from sklearn import datasets, metrics
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import derive
from derive.errors import InputError
from derive.fitting.evaluation import performance
from derive.model.measured import in_decimals

IRIS = datasets.load_iris(return_X_y=True)
CANCER = datasets.load_breast_cancer(return_X_y=True)


@pytest.fixture
def fit(tmp_path):
    def fit(x, y, family="normal", **options):
        table = np.column_stack([y, x])
        header = ",".join(["y", *(f"f{place}" for place in range(1, table.shape[1]))])
        np.savetxt(tmp_path / "rows.csv", table, "%.17g", ",", header=header, comments="")
        return derive.fit(tmp_path / "rows.csv", "y", family, **options)

    return fit


def peer(covariance):
    """Each of these divides by the number of rows, as maximum likelihood does."""
    return {
        "common": LinearDiscriminantAnalysis(solver="lsqr"),
        "separate": QuadraticDiscriminantAnalysis(solver="eigen", covariance_estimator=EmpiricalCovariance(), tol=0),
        "diagonal": GaussianNB(var_smoothing=0),
    }[covariance]


@pytest.mark.parametrize("covariance", ["common", "separate", "diagonal"])
@pytest.mark.parametrize(("x", "y"), [IRIS, CANCER], ids=["iris", "cancer"])
def test_posteriors_and_held_out_counts_match(fit, x, y, covariance):
    found = fit(x, y, covariance=covariance)
    posterior = special.softmax(found.model.log_densities(x) + np.log(found.data.counts), axis=1)
    assert posterior == pytest.approx(peer(covariance).fit(x, y).predict_proba(x), abs=1e-6)
    training, held = found.data.split(0.25, 0)
    rule = peer(covariance).fit(training.x, training.y)
    assert (found.held_out.rule.confusion == metrics.confusion_matrix(held.y, rule.predict(held.x)).T).all()


@pytest.mark.parametrize("covariance", ["common", "separate"])
def test_the_problem_file_decides_as_the_peer_does(fit, tmp_path, covariance):
    x, y = IRIS
    (tmp_path / "iris.toml").write_text(fit(x, y, covariance=covariance).toml())
    module = derive.solve(derive.load(tmp_path / "iris.toml")).functions()
    assert (module.decide(x) == peer(covariance).fit(x, y).predict(x)).all()


@pytest.mark.parametrize(
    ("x", "y"),
    [(CANCER[0][:, :5], CANCER[1]), (IRIS[0][50:], IRIS[1][50:]), (IRIS[0][:, 1:2], IRIS[1])],
    ids=["cancer", "two irises", "three irises"],
)
def test_logistic_weights_match(fit, x, y):
    found = fit(x, y, covariance="common").logistic
    direct = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12, max_iter=200)
    for ours, theirs in ((found.from_parameters, peer("common")), (found.direct, direct)):
        weights = np.column_stack([theirs.fit(x, y).intercept_, theirs.coef_])
        assert ours == pytest.approx(weights if len(weights) == 1 else weights[1:] - weights[0], rel=1e-6)


@pytest.mark.parametrize("family", ["normal", "gamma", "lognormal", "cauchy"])
def test_the_weights_from_the_parameters_give_the_log_odds(fit, family):
    from derive.fitting.logistic import term_values

    x, y = CANCER[0][:, :2], CANCER[1]
    found = fit(x, y, family)
    (weights,) = found.logistic.from_parameters
    odds = np.diff(found.model.log_densities(x) + np.log(found.data.counts)).ravel()
    assert weights[0] + weights[1:] @ term_values(found.logistic.terms, found.model, x) == pytest.approx(odds)


@pytest.mark.parametrize(
    ("x", "y"),
    [IRIS, CANCER, (np.array([0, 2, 3, 3, 5, 9.0]), [0, 0, 0, 1, 1, 1])],
    ids=["one class apart", "thirty features", "touching"],
)
def test_separable_classes_have_no_direct_weights(fit, x, y):
    found = fit(x, y, covariance="common").logistic
    assert found.direct is None and "separable" in found.why_not


def test_the_empirical_auc_counts_ties_half():
    generator = np.random.default_rng(0)
    y = generator.integers(2, size=200)
    score = generator.poisson(2 + y).astype(float)
    assert performance(np.column_stack([0 * score, score]), y).auc == pytest.approx(metrics.roc_auc_score(y, score))


@pytest.mark.parametrize(
    ("family", "first", "second"),
    [
        ("normal", stats.norm(0, 1), stats.norm(1, 2)),
        ("gamma", stats.gamma(2), stats.gamma(3, scale=1.5)),
        ("poisson", stats.poisson(3), stats.poisson(5)),
        ("uniform", stats.uniform(0, 2), stats.uniform(1, 3)),
    ],
)
def test_held_out_rows_bear_out_the_theory(fit, family, first, second):
    x = np.r_[first.rvs(12000, random_state=1), second.rvs(8000, random_state=2)]
    found = fit(x, np.arange(20000) >= 12000, family, holdout=0.5)
    assert found.held_out.rule.rates == pytest.approx(found.theory.rates, abs=0.025)
    assert found.held_out.rule.auc == pytest.approx(found.theory.auc, abs=0.015)


def test_a_singular_covariance_names_its_columns(fit):
    x, y = IRIS
    with pytest.raises(InputError, match="One of 'f1', 'f2', 'f5' follows"):
        fit(np.column_stack([x, x[:, 0] + x[:, 1]]), y)
    with pytest.raises(InputError, match="'f5' never varies"):
        fit(np.column_stack([x, 0.1 + 0 * y]), y)


@pytest.mark.parametrize(
    "options",
    ["--features a", "--features a --family laplace", "--covariance common"],
)
def test_fitted_values_are_short_decimals_wherever_they_show(cli, options):
    rows = zip(*np.random.default_rng(4).gamma([[5, 9] * 15] * 2), ["good", "worn"] * 15, strict=True)
    Path("wear.csv").write_text("a,b,kind\n" + "".join(f"{a},{b},{kind}\n" for a, b, kind in rows))
    fitted = cli("fit", "wear.csv", "--label", "kind", *options.split(), "-o", "wear.toml")
    assert "H1, the class to detect, is 'worn'" in fitted.err
    for text in (Path("wear.toml").read_text(), cli("solve", "wear.toml").out, cli("write", "wear.toml").out):
        assert "worn" in text and not re.search(r"[1-9]\d{7}|\d{4}/\d|\\frac\{\d{4}", text)


@pytest.mark.parametrize(("family", "offset"), [("normal", 0), ("normal", 1e7), ("uniform", 0)])
def test_the_problem_file_keeps_the_figures_that_matter(fit, family, offset):
    y = np.arange(40) % 2
    x = offset + np.random.default_rng(1).normal(y, 1)
    found = fit(x, y, family)
    for place, law in enumerate(found.problem.hypotheses):
        first, second = map(float, law.arguments)
        if family == "uniform":
            assert first <= x[y == place].min() and x[y == place].max() <= second
        else:
            assert (first, second) == pytest.approx((x[y == place].mean(), x[y == place].var()), rel=0, abs=1e-3)


def test_a_formula_in_decimals_keeps_its_value():
    solution = derive.solve(derive.Problem(h0="N(12.0167, 1.42472)", h1="N(16.1833, 1.61806)"))
    for name, at in (("llr", 15), ("threshold", 1), ("pfa", 32), ("pd", 32), ("ml.pd", 0)):
        exact = solution.formulas[name]
        values = dict.fromkeys(exact.free_symbols, at)
        assert float(in_decimals(exact, 6).subs(values)) == pytest.approx(float(exact.subs(values)), rel=1e-3)
