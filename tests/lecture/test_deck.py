import numpy as np
import pytest
from scipy import optimize, stats

from derive.documents import latex_available, overfull_boxes
from derive.lecture import lecture_deck
from derive.lecture.rules import COSTS, PRIORS, least_risk


@pytest.fixture(scope="module")
def deck():
    return lecture_deck(handout=True)


def test_the_general_rule_has_the_least_risk_of_any_threshold():
    costs, priors, laws = np.array([[1, 9], [4, 2]]), np.array([0.7, 0.3]), (stats.norm(0), stats.norm(1))
    rule = least_risk(COSTS, PRIORS)
    at = dict(zip([*COSTS, *PRIORS], [*costs.flat, *priors], strict=True))

    def risk(t):
        return np.sum(costs * priors * [[law.cdf(t) for law in laws], [law.sf(t) for law in laws]])

    best = optimize.minimize_scalar(risk, bounds=(-5, 5)).x
    assert float(rule.threshold.subs(at)) == pytest.approx(laws[1].pdf(best) / laws[0].pdf(best), rel=1e-4)
    total = rule.floor + rule.under_h0 * laws[0].sf(best) + rule.under_h1 * laws[1].cdf(best)
    assert float(total.subs(at)) == pytest.approx(risk(best))


def test_the_deck_has_every_part_and_figure_at_a_length_to_present(deck):
    assert deck.count(r"\section{") == 6
    assert deck.count(r"\begin{tikzpicture}") == 25
    assert 45 <= deck.count(r"\begin{frame}") <= 70


@pytest.mark.skipif(not latex_available(), reason="needs pdflatex")
def test_the_deck_compiles_with_nothing_running_off_a_frame(deck):
    assert max(overfull_boxes(deck), default=0) <= 5
