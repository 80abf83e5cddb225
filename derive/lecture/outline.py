"""Which parts of which examples the deck shows, and in what order. The words are in `templates/steps/lecture.j2`."""

from collections.abc import Mapping
from dataclasses import replace

import sympy as sp

from derive.lecture.rules import COSTS, ERRORS, PRIORS, least_risk
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, Worked, step

TITLE = "Decision theory"
EXAMPLES = (
    "polynomial_fit",
    "fish",
    "bayes_risk",
    "pascals_wager",
    "three_levels",
    "scalar_gaussian",
    "two_exponentials",
    "map_gaussians",
    "learning_densities",
    "logistic_posterior",
    "high_dimensions",
)

Examples = Mapping[str, Worked]
_OWN = Worked(ProblemRecord(), ())


def chapters(examples: Examples) -> list[tuple[str, Worked]]:
    """Each heading stands on the first of the excerpts that it covers."""
    parts = {
        "Learning and generalisation": _generalisation(examples),
        "Rules for deciding": _rules(examples),
        "Worked examples": _worked_examples(examples),
        "The receiver operating characteristic": _roc(examples),
        "Where densities come from": _learning(examples),
        "High dimensions": _dimensions(examples),
    }
    return [
        ("", _excerpt(_OWN, _frame("outline", headings=list(parts)))),
        *(("" if place else heading, worked) for heading, part in parts.items() for place, worked in enumerate(part)),
        ("", _excerpt(_OWN, _frame("summary"))),
    ]


def _excerpt(worked: Worked, *parts: str | Section) -> Worked:
    """The example with these sections alone: its own, by name, and the deck's."""
    own = {section.name: section for section in worked.sections}
    return replace(worked, sections=tuple(own[part] if isinstance(part, str) else part for part in parts))


def _frame(name: str, /, **data: object) -> Section:
    return Section(f"lecture_{name}", (step(f"lecture_{name}", **data),))


def _pictures(name: str, *figures: str) -> Section:
    return Section(f"lecture_{name}", (step("figure", names=figures),))


def _illustrated(section: Section, figure: str) -> Section:
    return replace(section, steps=(*section.steps, step("figure", names=(figure,))))


def _step(worked: Worked, rule: str) -> Step:
    return next(found for section in worked.sections for found in section.steps if found.rule == rule)


def _generalisation(examples: Examples) -> list[Worked]:
    worked = examples["polynomial_fit"]
    return [
        _excerpt(
            worked,
            _frame("learning"),
            _frame("curve_fitting", **_step(worked, "normal_equations").data),
            _pictures("bad_degrees", "fit_low", "fit_high"),
            _pictures("good_degree", "fit_best"),
            _frame("trade_off", **_step(worked, "test_error").data, **_step(worked, "fit_moments").data),
            _pictures("error_curves", "errors", "bias_variance"),
            "more_data",
        )
    ]


def _rules(examples: Examples) -> list[Worked]:
    equal = sp.Matrix([sp.S.Half] * 2)
    likeliest, most_probable = least_risk(ERRORS, equal), least_risk(ERRORS, PRIORS)
    wager = examples["pascals_wager"]
    return [
        _excerpt(
            examples["fish"],
            _illustrated(_frame("fish"), "laws"),
            _frame("ml", rule=likeliest),
            _frame("error_kinds"),
            _frame("map", rule=most_probable),
            _frame("least_error", rule=most_probable),
            _pictures("ml_and_map", "densities.ml", "densities.map"),
        ),
        _excerpt(
            examples["bayes_risk"],
            _frame("risk", rule=least_risk(COSTS, PRIORS)),
            _illustrated(_frame("alarm"), "densities.bayes"),
        ),
        _excerpt(
            wager,
            _frame("wager"),
            Section("lecture_wager_choice", sum((part.steps for part in wager.sections[:2]), ())),
        ),
        _excerpt(examples["three_levels"], _frame("classes"), _illustrated(_frame("levels"), "densities")),
    ]


def _worked_examples(examples: Examples) -> list[Worked]:
    return [
        _excerpt(_OWN, _frame("four_steps")),
        *(_in_four_steps(examples[name]) for name in ("scalar_gaussian", "two_exponentials")),
        _excerpt(
            examples["map_gaussians"],
            _frame("map_example", rule=least_risk(ERRORS, PRIORS)),
            _pictures("prior_shift", "densities.ml", "densities.map"),
        ),
    ]


def _in_four_steps(worked: Worked) -> Worked:
    opening = Section("lecture_example", (step("lecture_example"), _step(worked, "densities")))
    return _excerpt(
        worked, _illustrated(opening, "laws"), "ratio", "threshold", "errors", _pictures("regions", "densities.ml")
    )


def _roc(examples: Examples) -> list[Worked]:
    exponentials = examples["two_exponentials"]
    derived = (_step(exponentials, "roc_eliminate"), _step(exponentials, "auc"))
    return [
        _excerpt(exponentials, _frame("roc"), _illustrated(Section("lecture_exponential_roc", derived), "roc")),
        _excerpt(examples["scalar_gaussian"], _pictures("roc_family", "roc_family")),
    ]


def _learning(examples: Examples) -> list[Worked]:
    logistic = examples["logistic_posterior"]
    weights = (step("lecture_two_gaussians"), _step(logistic, "logistic_weights"))
    return [
        _excerpt(
            examples["learning_densities"],
            _frame("two_routes"),
            Section(
                "lecture_first_route",
                (step("problem_estimators"), _step(examples["learning_densities"], "log_likelihood")),
            ),
            "estimators",
            _pictures("fitted_density", "fit", "convergence"),
        ),
        _excerpt(
            logistic,
            Section("lecture_second_route", (_step(logistic, "posterior_is_logistic"),)),
            Section("logistic_weights", weights),
            "direct_learning",
            _pictures("both_routes", "posterior"),
        ),
    ]


def _dimensions(examples: Examples) -> list[Worked]:
    worked = examples["high_dimensions"]
    return [_excerpt(worked, "ball", "shell", "norm", _pictures("lengths", "norm"), "parameter_counts")]
