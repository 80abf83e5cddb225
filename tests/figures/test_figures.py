"""Figures hold the right numbers, and every one can be drawn in every format."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import derive
from derive.documents import compile_pdf
from derive.figures.record import Band, Curve, Mark, Rule


def figures_of(name):
    problem = derive.load(name)
    return derive.solve(problem).worked(problem.values).figures


def test_the_roc_holds_the_curve_and_the_operating_points():
    layers = figures_of("two_exponentials")["roc"].layers
    curve = [layer for layer in layers if isinstance(layer, Curve)][-1]
    assert np.asarray(curve.y) == pytest.approx(np.sqrt(curve.x))
    marks = [(layer.x, layer.y) for layer in layers if isinstance(layer, Mark)]
    assert marks == [pytest.approx((0.25, 0.5)), pytest.approx((0.01, 0.1))]


def test_the_region_drawn_for_a_flat_ratio_has_the_level():
    problem = derive.Problem(h0="1/2 + Exp(1)", h1="1/4 + Exp(1)", samples=3, false_alarm=0.1)
    layers = derive.solve(problem).worked(problem.values).figures["densities"].layers
    first = min((layer for layer in layers if isinstance(layer, Band)), key=lambda band: band.lo)
    assert first.hi == pytest.approx(0.5 - np.log(0.9) / 3)  # The least of three has rate 3.


@pytest.mark.parametrize(
    ("example", "figure"),
    [("photon_counting", "densities"), ("quadratic_discriminant", "regions"), ("bayes_risk", "risk")]
    + [("energy_detector", name) for name in ("roc_family", "power")],
)
def test_a_figure_is_drawn_without_latex(cli, example, figure):
    for name, start in (("f.png", b"\x89PNG"), ("f.pdf", b"%PDF"), ("f.svg", b"<")):
        assert cli("plot", example, "--figure", figure, "-o", name).status == 0
        assert Path(name).read_bytes().startswith(start)


@pytest.mark.latex
def test_a_standalone_figure_compiles(cli):
    done = cli("plot", "fish", "--figure", "roc", "--log", "--standalone")
    assert compile_pdf(done.out).startswith(b"%PDF")


def test_a_figure_needs_values(cli):
    done = cli("plot", "--h0", "N(0, 1)", "--h1", "N(A, 1)")
    assert done.status == 2 and "--set A=" in done.err


def solved_figures(**keys):
    problem = derive.Problem(**keys)
    return derive.solve(problem).worked(problem.values).figures


def test_the_weighted_densities_of_map_cross_at_every_boundary():
    figure = solved_figures(h0="N(150, 400)", h1="N(180, 100)", priors=["2/3", "1/3"])["densities.map"]
    first, second = (layer for layer in figure.layers if isinstance(layer, Curve))
    assert first.y == pytest.approx(2 / 3 * stats.norm(150, 20).pdf(first.x))
    assert second.y == pytest.approx(1 / 3 * stats.norm(180, 10).pdf(second.x))
    assert [layer.x for layer in figure.layers if isinstance(layer, Rule)] == pytest.approx([170, 210], abs=0.1)


def test_a_given_rule_has_its_own_power():
    figure = solved_figures(h0="N(0, 1)", h1="N(mu, 1)", rule="|x| > 1.96", values={"mu": 1})["power"]
    curve = figure.layers[0]
    assert min(curve.x) < -2 and curve.y == pytest.approx(stats.norm.sf(1.96, curve.x) + stats.norm.cdf(-1.96, curve.x))
