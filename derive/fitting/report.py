"""The worked report of a fit."""

import numpy as np
import sympy as sp

from derive.analysis.topics.logistic import direct_learning, logistic_form
from derive.analysis.topics.matrices import gaussian_estimators, gaussian_weights
from derive.estimation.likelihood import class_shares
from derive.estimation.univariate import estimators, generic
from derive.figures.record import Axis, Curve, Figure, Math
from derive.fitting.models import GaussianClasses, feature_symbols
from derive.fitting.result import FitResult
from derive.fitting.summary import remarks, tables
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, Worked, step


def worked(fit: FitResult) -> Worked:
    shown: dict[str, list[Step]] = {}
    for table in tables(fit):
        shown.setdefault(table.name, []).append(step("fit_table", table=table))
    performance = [entry for name in ("confusion", "scores", "roc") for entry in shown.get(name, ())]
    figures = {"roc": _roc(fit, *fit.held_out.rule.roc)} if fit.held_out and fit.held_out.rule.roc else {}
    setting, *derivation = _derivation(fit)
    parts = {
        "fit_data": [setting],
        "estimators": derivation,
        "prior_estimates": [class_shares(min(len(fit.data.classes), 3))[1]],
        "fit_parameters": shown["classes"] + shown["parameters"],
        "fit_performance": performance and [*performance, step("figure", names=tuple(figures))],
        "fit_logistic": [*_logistic(fit), *shown["weights"]] if "weights" in shown else [],
        "fit_remarks": [step("fit_remarks", remarks=notes)] if (notes := remarks(fit)) else [],
    }
    sections = tuple(Section(name, tuple(steps)) for name, steps in parts.items() if steps)
    return Worked(ProblemRecord(title=fit.title), sections, figures=figures)


def _derivation(fit: FitResult) -> list[Step]:
    data, model, family = fit.data, fit.model, fit.family
    features = list(zip(feature_symbols(len(data.features)), data.features, strict=True))
    setting = {"rows": len(data.y), "features": features}
    if isinstance(model, GaussianClasses) and (model.common or len(features) > 1):
        return [step("fit_data", law=None, known={}, **setting), gaussian_estimators(model.common)]
    law, _ = generic(family)
    letters = dict(zip(family.parameters, law.arguments, strict=True))
    known = {letters[name].name: sp.nsimplify(value, rational=True) for name, value in fit.known.items()}
    searched = [letters[name] for name in family.whole if name not in fit.known]
    return [
        step("fit_data", law=law, known=known, **setting),
        *estimators(family, frozenset(fit.known)).steps,
        *([step("estimator_whole", letters=searched)] if searched else []),
    ]


def _logistic(fit: FitResult) -> list[Step]:
    if len(fit.data.classes) > 2:
        return [step("fit_softmax")]
    linear = isinstance(fit.model, GaussianClasses) and fit.model.common
    return [logistic_form()[1], *([gaussian_weights()] if linear else []), direct_learning()]


def _roc(fit: FitResult, pfa: np.ndarray, pd: np.ndarray) -> Figure:
    curves = [Curve(pfa, pd, "held-out rows", 0), Curve([0, 1], [0, 1], "guessing", "guide", inline=True)]
    if fit.theory:
        levels = np.linspace(0, 1, 101) ** 2
        curves.append(Curve(levels, fit.solution.functions().roc(levels), "theory", 1))
    caption = "The ROC on the held-out rows, and that of the fitted laws."
    return Figure(Axis(Math("<pfa>"), 0, 1), Axis(Math("<pd>"), 0, 1), tuple(curves), caption)
