"""How a solution is laid out as slides and pages. Expected numbers come from SciPy."""

import re
from functools import cache

import numpy as np
import pytest
from scipy import stats

import derive
from derive.documents.blocks import Display, Paragraph, Row, Run
from derive.documents.rendering import lettering
from derive.documents.results import answers_in
from derive.documents.summary import joined
from derive.figures.drawing import PAGE
from derive.figures.layout import lay_out
from derive.figures.record import Fill, Mark, Math, Points, Rule, runs

FRUIT = {"h0": "N(150, 20^2)", "h1": "N(180, 10^2)", "priors": ["2/3", "1/3"]}
PARTS = [{"text": "Find the best rule.", "ask": "map.rule"}, {"text": "How often is it wrong?", "ask": "map.error"}]


@cache
def fruit():
    return derive.solve(derive.Problem(title="Fruit", part=PARTS, **FRUIT))


def frames(solution):
    """The title, the picture and the body of each."""
    pattern = r"(?:\\sbox\{\\sidepicture\}(.*?))?\\begin\{frame\}\S*\n\\frametitle\{(.*?)\}\n(.*?)\\end\{frame\}"
    return [(title, picture, body) for picture, title, body in re.findall(pattern, solution.latex("slides"), re.DOTALL)]


def figures(**keys):
    solution = derive.solve(derive.Problem(**keys))
    return solution.problem, solution.worked(solution.problem.values).figures


def test_a_deck_opens_on_its_statement_and_repeats_no_picture():
    titles, pictures, bodies = zip(*frames(fruit()), strict=True)
    assert titles[0] == "Fruit" and not any("Solution" in title for title in titles)
    assert "framesubtitle" in bodies[1] and "Find the best rule" in bodies[1]
    assert all(pictures[:2]) and not any(
        one and one == after for one, after in zip(pictures, pictures[1:], strict=False)
    )


def test_the_summary_names_its_results():
    apple, orange = stats.norm(150, 20), stats.norm(180, 10)
    error = 2 / 3 * (apple.cdf(210) - apple.cdf(170)) + (orange.cdf(170) + orange.sf(210)) / 3
    summary = frames(fruit())[-1][2]
    assert "170" in summary and re.search(rf"The probability of error is .*{error:.4f}", summary)


def test_a_summary_keeps_an_approximation_approximate():
    display = Display((Row(r"P \approx Q(1.47) = \boxed{0.07}"),))
    assert [run.content for run in answers_in([display])[0]] == [r"P \approx 0.07"]


def test_boundaries_stand_on_the_axis():
    problem, drawn = figures(ask=["map"], **FRUIT)
    figure = drawn["densities.map"]
    assert [one.x for one in figure.layers if isinstance(one, Rule)] == pytest.approx([170, 210])
    assert {"170", "210"} <= {text for _, text in lay_out(figure, PAGE, lettering(problem)).x.ticks}
    assert not any(isinstance(one, Fill) for one in drawn["densities.map/rule"].layers)


def test_the_chi_square_picture_shades_the_rejection_region():
    _, drawn = figures(h0="Multinomial(40, [1/2, 1/4, 1/4])", h1="any", observed=[22, 8, 10], false_alarm=0.05)
    (shaded,) = (one for one in drawn["score_region"].layers if isinstance(one, Fill))
    assert np.min(shaded.x) == pytest.approx(stats.chi2.isf(0.05, 2))


def test_a_page_does_not_part_a_sentence_from_its_display():
    assert r"\allowdisplaybreaks" not in fruit().latex()


def test_a_verdict_in_the_summary_leans_on_nothing():
    said = Paragraph((Run("This lies outside the region, so we "), Run("do not reject", bold=True), Run(".")))
    assert "".join(run.content for run in answers_in([said])[0]) == "We do not reject"


def test_a_two_sided_rule_has_no_picture_of_one_tail():
    assert "p_value" not in figures(h0="N(0, 1)", h1="N(1, 1)", rule="abs(x) > 2", observed=1)[1]


def test_two_tests_share_no_frame():
    keys = {"h0": "Bernoulli(0.02)", "h1": "Bernoulli(0.95)", "priors": [0.99, 0.01], "costs": [[0, 1000], [1, 0]]}
    working = frames(derive.solve(derive.Problem(ask=["map", "bayes"], **keys)))[:-1]
    assert not any("Bayes" in title and "probability of error" in body for title, _, body in working)


@cache
def photons():
    parts = [{"text": "Find the test.", "ask": "neyman_pearson"}, {"text": "Sketch the ROC.", "ask": "roc"}]
    parts += [{"text": "Repeat at a lower level.", "ask": "neyman_pearson", "false_alarm": 0.001}]
    return derive.solve(derive.Problem(h0="Poisson(2)", h1="Poisson(8)", false_alarm=0.01, part=parts))


def test_no_title_or_picture_comes_twice_and_no_picture_stands_alone():
    titles, pictures, bodies = zip(*frames(photons()), strict=True)
    assert len({re.sub(r"^\(\w\) ", "", title) for title in titles}) == len(titles)
    assert len({*filter(None, pictures)}) == len([*filter(None, pictures)])
    assert not any("tikzpicture" in body for body in bodies)


def test_a_randomised_outcome_has_its_own_band_and_its_share_of_the_errors():
    figure = photons().worked({}).parts[0].worked.figures["densities.neyman_pearson"]
    assert [(one.lo, one.hi) for one in figure.layers if one.label == "randomise"] == [(5.5, 6.5)]
    areas = [np.trapezoid(one.y, one.x) for one in figure.layers if isinstance(one, Fill) and one.style == 0]
    assert sum(areas) == pytest.approx(0.01, rel=0.01)


def test_the_roc_of_a_count_marks_its_thresholds():
    figure = photons().worked({}).parts[1].worked.figures["roc"]
    (five,) = (one for one in figure.layers if isinstance(one, Mark) and Math("{} = 5") in runs(one.label))
    assert (five.x, five.y) == pytest.approx((stats.poisson.sf(4, 2), stats.poisson.sf(4, 8)))


def test_a_summary_gives_like_results_in_one_sentence():
    parts = [{"text": "Find the posteriors.", "ask": "observed.posterior", "observed": 165}]
    summary = frames(derive.solve(derive.Problem(part=parts, **FRUIT)))[-1][2]
    assert summary.count("posterior probabilit") == 1


def test_a_result_of_an_unknown_kind_takes_the_words_that_lead_to_it():
    blocks = [Paragraph((Run("So the odds ratio is"),)), Display((Row(r"v = \boxed{3}"),))]
    assert "".join(run.content for run in answers_in(blocks)[0]) == "The odds ratio is v = 3"


def test_the_plane_marks_the_means():
    _, drawn = figures(h0="N([0, 0], [[1, 0], [0, 1]])", h1="N([2, 1], [[1, 0], [0, 1]])", ask=["ml"])
    assert [(*one.x, *one.y) for one in drawn["regions"].layers if isinstance(one, Points)] == [(0, 0), (2, 1)]


def test_the_priors_are_defined_once_before_they_are_used():
    deck = derive.solve(derive.Problem(statement="Two fruits.", part=PARTS, **FRUIT)).latex("slides")
    assert deck.count("The priors are") == 1 and deck.index("The priors are") < deck.index("p_0")


def test_a_summary_has_no_arithmetic_and_no_reasons():
    total = (Run("The risk is"), Run(" "), Run(r"R = 0.6 \cdot 0.1 + 0.4 \cdot 0.3 = 0.18", True))
    verdict = (Run("Since "), Run("3 > 2", True), Run(", we reject "), Run("H_0", True))
    said = ["".join(run.content for run in one).split() for one in joined([total, verdict])]
    assert said == [["The", "risk", "is", "R", "=", "0.18"], ["We", "reject", "H_0"]]


def test_the_summary_tells_two_bounds_apart():
    part = [{"text": "Bound the error.", "ask": ["bhattacharyya", "chernoff"]}]
    problem = derive.Problem(h0="N(0, 1)", h1="N(3, 4)", notation="pattern_recognition", part=part)
    x = np.linspace(-20, 20, 4001)
    bound = np.sqrt(stats.norm.pdf(x) * stats.norm(3, 2).pdf(x)).sum() * 0.01 / 2
    summary = frames(derive.solve(problem))[-1][2]
    assert re.search(rf"Bhattacharyya bound is \S+ \\le {bound:.4f}", summary) and "The Chernoff bound is $" in summary


def test_a_named_action_goes_on_from_its_setting_in_lower_case():
    part = [{"text": "What is done?", "ask": "observed", "observed": 1}]
    keys = {"costs": [[0, 1], [1, 0], [0.2, 0.2]], "actions": ["sell", "discard", "inspect"]}
    problem = derive.Problem(h0="N(0, 1)", h1="N(2, 1)", notation="pattern_recognition", part=part * 2, **keys)
    assert ", choose" in frames(derive.solve(problem))[-1][2]


def test_a_deck_writes_out_the_densities_that_it_compares():
    parts = [{"text": "Find the rule.", "ask": "map.rule", "priors": [0.75, 0.25]}]
    parts.append({"text": "Find the least favourable prior.", "ask": "minimax"})
    deck = derive.solve(derive.Problem(h0="Rayleigh(1)", h1="Rayleigh(2)", part=parts)).latex("slides")
    assert "The two densities are" in deck and "The least favourable prior of" in deck.rpartition("Summary")[2]


def test_a_picture_stands_beside_the_step_that_it_shows():
    part = {"text": "Give the rejection region and the power.", "ask": "neyman_pearson", "values": {"r": 0.2}}
    laws = {"h0": "Exponential(rate=1/2)", "h1": "Exponential(rate=r)", "assume": ["r < 1/2"], "samples": 8}
    test = derive.solve(derive.Problem(**laws, false_alarm=0.05, notation="statistics", part=[part]))
    curves = [body for _, picture, body in frames(test) if "The power against" in picture + body]
    assert len(curves) == 1 and r"1 - \beta" in curves[0]

    parts = [{"text": "Find the posteriors.", "ask": "posterior"}, {"text": "How often?", "ask": "bayes.rejection"}]
    laws = {"h0": "Density(2*(1 - x), 0, 1)", "h1": "Density(3*x^2, 0, 1)", "costs": [[0, 1], [1, 0], [0.25, 0.25]]}
    deck = derive.solve(derive.Problem(**laws, notation="pattern_recognition", part=parts)).latex("slides")
    assert "The posteriors." in deck and "MAP" not in deck and "shaded" not in deck


def test_to_classify_by_distance_is_to_decide():
    part = {"text": "Use the Mahalanobis distance to classify it.", "ask": "observed.distance", "observed": [3, 0.5]}
    laws = [f"N({mean}, [[2, 1], [1, 3]])" for mean in ([1, 0], [3, 3])]
    found = derive.solve(derive.Problem(hypotheses=laws, notation="pattern_recognition", part=[part])).numbers()
    assert found["a.observed.map"] == 0
