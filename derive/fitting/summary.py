"""The tables that sum a fit up, for the terminal and for the worked report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.fitting.logistic import RATIO
from derive.fitting.models import GaussianClasses, feature_symbols
from derive.fitting.result import FitResult

_ROC_LEVELS = (0.01, 0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[Any]
    rows: list[Any]
    """A cell is text, a number or a SymPy expression."""


def tables(fit: FitResult) -> Iterator[Table]:
    data = fit.data
    hypotheses = (f"H{place}" for place in range(len(data.classes)))
    shares = zip(hypotheses, data.classes, data.counts.tolist(), data.counts / len(data.y), strict=True)
    yield Table("classes", "Classes", ["hypothesis", "class", "rows", "prior"], list(shares))
    yield _parameters(fit)
    if fit.held_out or fit.theory:
        yield _confusion(fit)
        yield _scores(fit)
    if fit.held_out and fit.held_out.rule.roc:
        yield _roc(fit, *fit.held_out.rule.roc)
    yield from _weights(fit)


def _parameters(fit: FitResult) -> Table:
    data, model = fit.data, fit.model
    if isinstance(model, GaussianClasses):
        names: Sequence[str] = ("mean", "variance")
        values = np.stack([model.means, np.diagonal(model.covariances, axis1=1, axis2=2)], axis=-1).tolist()
    else:
        names, values = fit.family.parameters, [[list(found.values()) for found in row] for row in model.arguments]
    rows = [
        [name, feature, symbol, *found]
        for name, row in zip(data.classes, values, strict=True)
        for feature, symbol, found in zip(data.features, feature_symbols(len(row)), row, strict=True)
    ]
    return Table("parameters", f"{fit.family.name} parameters", ["class", "feature", "symbol", *names], rows)


def _confusion(fit: FitResult) -> Table:
    classes, held = fit.data.classes, fit.held_out
    sources = {"held-out rows": held.rule.confusion, "held-out share": held.rule.rates} if held else {}
    sources |= {"theory": fit.theory.rates} if fit.theory else {}
    rows = [
        [name if place == 0 else "", source, *matrix[:, j].tolist()]
        for j, name in enumerate(classes)
        for place, (source, matrix) in enumerate(sources.items())
    ]
    return Table("confusion", "Confusion matrix of the MAP rule", ["true class", "decided as:", *classes], rows)


def _scores(fit: FitResult) -> Table:
    held = fit.held_out
    sources = {
        "MAP rule, theory": fit.theory,
        "MAP rule, held out": held and held.rule,
        "direct logistic fit, held out": held and held.direct,
    }
    width = 3 if len(fit.data.classes) == 2 else 2
    rows = [[name, found.error, found.auc or 0.0][:width] for name, found in sources.items() if found]
    return Table("scores", "Error and AUC" if width == 3 else "Error", ["rule", "error", "AUC"][:width], rows)


def _roc(fit: FitResult, pfa: np.ndarray, pd: np.ndarray) -> Table:
    rows = [["held out", *np.interp(_ROC_LEVELS, pfa, pd).tolist()]]
    if fit.theory:
        rows.append(["theory", *fit.solution.functions().roc(np.array(_ROC_LEVELS)).tolist()])
    return Table("roc", "ROC: the detection rate at each false-alarm rate", ["false alarms:", *_ROC_LEVELS], rows)


def _weights(fit: FitResult) -> Iterator[Table]:
    if not (logistic := fit.logistic):
        return
    first, *others = fit.data.classes
    sources = {"from the parameters": logistic.from_parameters, "fitted directly": logistic.direct}
    known = {source: weights for source, weights in sources.items() if weights is not None}
    for index, name in enumerate(others):
        rows = list(zip(logistic.terms, *(weights[index].tolist() for weights in known.values()), strict=True))
        yield Table("weights", f"Logistic weights of {name} against {first}", ["term", *known], rows)


def remarks(fit: FitResult) -> list[str]:
    """What a reader of the tables must also know."""
    found = []
    if len(classes := fit.data.classes) == 2:
        found.append(f"H1, the class to detect, is {classes[1]!r}, and H0 is {classes[0]!r}. --classes sets the order.")
    if held := fit.held_out:
        count = held.rule.confusion.sum()
        found.append(f"The parameters use every row. The test refitted them without {count} rows (seed {fit.seed}).")
        if held.impossible:
            found.append(f"No class could produce {held.impossible} of the held-out rows, so the priors decided those.")
    if not fit.logistic:
        found.append("No logistic weights: the log-odds are not a short weighted sum of fixed terms.")
    elif fit.logistic.direct is None:
        found.append(f"No direct logistic fit: {fit.logistic.why_not}.")
    if fit.logistic and RATIO in fit.logistic.terms:
        found.append("The term L is the fitted log-likelihood ratio, which is no short weighted sum of fixed terms.")
    return [*found, *fit.notes]
