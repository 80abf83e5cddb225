"""The steps that classify one observation."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import softmax

from derive.algebra import Facts, NoClosedForm
from derive.analysis.classifier.classes import Classes, require_close
from derive.analysis.classifier.discriminants import in_decimals
from derive.analysis.classifier.line import shown
from derive.analysis.classifier.scoring import Scoring
from derive.analysis.readings import marginal, scored
from derive.codegen.laws import numeric_laws
from derive.derivation.laws import as_table
from derive.derivation.pieces import pieces
from derive.evaluation.substitution import confirmed
from derive.model.distributions import Distribution, GaussianVector, Independent, Named
from derive.model.families import NORMAL
from derive.model.results import Estimate
from derive.model.steps import Step, step
from derive.model.symbols import X
from derive.numerics.ties import tied


def observation(working: Scoring, posteriors: Sequence[int], risks: bool, decides: bool) -> Iterator[Step]:
    """`posteriors` are the classes whose posteriors are asked for."""
    classes, criterion = working.classes, working.criterion
    point = sp.flatten([classes.problem.observed])
    by_costs = risks or decides and criterion == "bayes" and not working.is_plain
    has_rule = working.has_shown("rule") or working.in_symbols and classes.count > 2
    if not (posteriors or risks) and has_rule and (region := _region_of(working)):
        yield working.step("region_at", **region, source=working.source("rule") or working.in_symbols)
        return
    naive = isinstance(classes.problem.hypotheses[0], Independent) and not working.has_shown("gap")
    by_scores = (
        classes.gaussians and not naive or working.has_shown("scores") and not posteriors or working.has_shown("gap")
    )
    found = [classes.number(f"observed.posterior.{j}") for j in range(classes.count)]
    if criterion != "ml" and working.source("functions") and not by_scores:
        yield from _by_formulas(working, found, posteriors)
        yield from _decision(working, np.array([one.value for one in found]), found, risks, decides, "posterior")
        return
    if by_scores:
        steps, logs, by = _scored(working, point, distances_do=not (posteriors or by_costs))
        joint: list[Any] = list(np.exp(logs))
    else:
        rows = [
            [prior, *_likelihood(law, point)]
            for law, prior in zip(classes.laws, classes.priors(criterion), strict=True)
        ]
        joint = [sp.Mul(*row[criterion == "ml" :]) for row in rows]
        steps, by = [working.step("joint_at", rows=rows, joint=joint)], "product"
        logs = [float(sp.log(share)) if share else -np.inf for share in joint]
        exact = all(share.is_Rational for share in joint)
        found = [confirmed(one, share / sum(joint) if exact else None) for one, share in zip(found, joint, strict=True)]
    if criterion != "ml":
        require_close(softmax(logs), [one.value for one in found])
    yield from steps * working.is_new(("observed", by, *point))
    if posteriors or by_costs and not working.has_shown(("posteriors", *point)):
        listed = range(classes.count) if by_costs or not posteriors else posteriors
        if len(listed) == classes.count or classes.count == 2:
            working.is_new(("posteriors", *point))
        data = {
            "source": working.source(("observed", by, *point)),
            "joint": joint,
            "scores": logs if by_scores else None,
            "asked": posteriors,
        }
        yield step("posteriors_at", **data, posteriors={j: found[j] for j in listed})
    yield from _decision(working, softmax(logs), found, risks, decides, "posterior" if posteriors else by)


def _by_formulas(working: Scoring, found: Sequence[Estimate], asked: Sequence[int]) -> Iterator[Step]:
    """The posteriors that an earlier part has as functions, at the observation."""
    if working.is_new(("posteriors", *sp.flatten([working.classes.problem.observed]))) or asked:
        yield step("posteriors_read", posteriors=found, asked=asked, source=working.source("functions"))


def _decision(
    working: Scoring, shares: Any, posteriors: Sequence[Estimate], risks: bool, decides: bool, by: str
) -> Iterator[Step]:
    """`shares` are the posteriors as the working has them, and `by` is what it compares if it needs no risks."""
    classes, expected = working.classes, np.array(working.costs, float) @ shares
    if risks or decides and working.criterion == "bayes" and not working.is_plain:
        totals, by = [Estimate(float(total)) for total in expected], "risk"
        yield step("risks_at", costs=working.costs, posteriors=posteriors, totals=totals, asked=risks)
    if decides:
        best = np.flatnonzero(tied(expected, expected.min(), 0.0)).tolist()
        if classes.number(f"observed.{working.criterion}").value not in best:
            raise NoClosedForm("working that agrees with the decision")
        yield working.step("decided_at", best=best, by=by)
        if by == "posterior" and best[0] < classes.count and working.criterion != "ml" and min(1 - shares) > 1e-9:
            yield step("chance_wrong", best=best[0], right=posteriors[best[0]])
        yield from _against_the_nearest(working, sp.flatten([classes.problem.observed]), best)


def _against_the_nearest(working: Scoring, point: Sequence[sp.Expr], best: Sequence[int]) -> Iterator[Step]:
    """Whether the decision is for the nearest mean."""
    laws = working.classes.gaussians
    if max(best) >= len(laws):
        return
    squares = [law.squared_distance(sp.Matrix(point)) for law in laws]
    plain = [sum(entry**2 for entry in sp.Matrix(point) - law.mean) for law in laws]
    causes = {
        "prior": len(set(working.classes.priors(working.criterion))) > 1,
        "spread": len({law.determinant for law in laws}) > 1,
        "cost": not working.is_plain,
    }
    data = {"squares": squares, "plain": plain, "causes": [name for name, differs in causes.items() if differs]}
    yield step(
        "nearest_compared",
        best=best[0] if len(best) == 1 else None,
        measured=working.has_shown(("distances", *point)),
        **data,
    )


def _region_of(working: Scoring) -> dict[str, Any] | None:
    """The interval that holds one real observation, unless that is close to its end."""
    classes, x = working.classes, working.classes.problem.observed
    if classes.laws[0].dimension or classes.outcomes or any(working.line.tied()):
        return None
    action, lattice = int(classes.number(f"observed.{working.criterion}").value), working.line.lattice
    margin = 0 if lattice else (1 + abs(x)) / 1000
    inside = [(shown(lo), shown(hi)) for lo, hi in working.line.spans([action]) if lo + margin <= x <= hi - margin]
    return {"action": action, "span": inside[0], "lattice": lattice} if inside else None


def _scored(working: Scoring, point: Sequence[sp.Expr], distances_do: bool) -> tuple[list[Step], list[float], str]:
    """The discriminants at the point: those that the reader has seen, or else from the distances to the means."""
    classes, scores = working.classes, working.scores
    assert scores is not None
    measured = working.has_shown(("distances", *point))
    nearest = distances_do and classes.is_common and not scores.weighted
    if working.has_shown("scores") and not (measured and nearest):
        values = [in_decimals(value) for value in scores.at(point)]
        found = working.step("scores_at", values=values, source=working.source("scores"))
        return [found], [float(value) for value in values], "score"
    if working.has_shown("gap") and not (measured and nearest):
        first, second = scores.at(point)
        gap = working.gap(scores.formulas)
        put = [(in_decimals(gap.diff(x)), at) for x, at in zip(scores.features, point, strict=True) if gap.has(x)]
        put.append((in_decimals(gap.xreplace(dict.fromkeys(scores.features, sp.S.Zero))), None))
        found = step(
            "gap_at",
            terms=put,
            value=in_decimals(working.gap([first, second])),
            lead=working.lead,
            source=working.source("gap"),
        )
        return [found], [float(first), float(second)], "score"
    laws, priors = classes.gaussians, classes.priors(working.criterion)
    squares = [law.squared_distance(sp.Matrix(point)) for law in laws]
    if nearest and not measured and laws[0].inverse == laws[0].inverse[0] * sp.eye(len(point)):
        plain = [square / laws[0].inverse[0] for square in squares]
        return [step("nearest_mean", squares=plain)], [-float(square) / 2 for square in squares], "distance"
    steps = list(distances(working, asked=False))
    determinants = [sp.S.One if classes.is_common else law.determinant for law in laws]
    values = [
        in_decimals(-square / 2 - sp.log(determinant) / 2 + int(scores.weighted) * sp.log(prior))
        for square, determinant, prior in zip(squares, determinants, priors, strict=True)
    ]
    if not nearest:
        data = {"squares": squares, "determinants": determinants, "values": values, "weighted": scores.weighted}
        steps.append(working.step("scores_by_distance", **data, common=classes.is_common))
    return steps, [float(value) for value in values], "distance" if nearest else "score"


def likelihood_ratio(classes: Classes) -> Step:
    logs = classes.log_likelihoods([classes.problem.observed])[:, 0]
    if not (abs(logs) < 300).all():
        raise NoClosedForm("a ratio that can be written")
    return step("likelihoods_at", likelihoods=np.exp(logs).tolist())


def distances(working: Scoring, asked: bool) -> Iterator[Step]:
    """Mahalanobis's, from the observation to each mean."""
    classes = working.classes
    if not classes.gaussians or not working.scores:
        raise NoClosedForm("the distances")
    point = sp.Matrix(classes.problem.observed)
    rows = [(point - law.mean, law.inverse, law.squared_distance(point)) for law in classes.gaussians]
    if working.is_new(("distances", *point)):
        yield from working.inverse()
        yield step("distances_at", rows=rows, decimals=working.scores.decimals, common=classes.is_common)
    if asked:
        logs = classes.log_likelihoods([list(point), *(list(law.mean) for law in classes.gaussians)])
        require_close([row[-1] for row in rows], 2 * (logs[:, 1:].diagonal() - logs[:, 0]), 1e-9)
        found = [sp.sqrt(row[-1]) for row in rows]
        yield step("distances_found", distances=found)


def readings(working: Scoring, posteriors: Sequence[int], risks: bool, decides: bool) -> Iterator[Step]:
    """Several observations, or one with a missing feature. The arguments are those of `observation`."""
    classes, criterion, rows = working.classes, working.criterion, []
    points, priors = classes.problem.readings, np.array(classes.priors(criterion), float)
    gaps = [isinstance(point, tuple) and None in point for point in points]
    by = "risk" if not working.is_plain else "score" if working.has_shown("scores") and not any(gaps) else "product"
    logs = scored(classes.problem, lambda marginal: numeric_laws(marginal, {}))
    for point, gap, (prefix, own) in zip(points, gaps, logs, strict=True):
        shares = softmax(own + np.log(priors))
        expected = np.array(working.costs, float) @ shares
        best = np.flatnonzero(tied(expected, expected.min(), 0.0)).tolist()
        if classes.number(f"{prefix}.{criterion}").value not in best:
            raise NoClosedForm("working that agrees with the decision")
        compared = (np.exp(own) * (1 if criterion == "ml" else priors)).tolist()
        if by == "score" and working.scores:
            compared = [in_decimals(value) for value in working.scores.at(sp.flatten([point]))]
        checked = [classes.number(f"{prefix}.posterior.{j}") for j in range(classes.count)]
        row = {"point": point, "gaps": gap, "compared": compared, "best": best}
        rows.append(row | {"posteriors": checked, "risks": expected.tolist()})
    if len(points) == 1 and gaps[0]:
        yield from _with_gaps(working, rows[0], posteriors, risks, decides)
    else:
        source = working.source("scores")
        yield working.step("readings_decided", rows=rows, by=by, source=source, posteriors=bool(posteriors))


def _with_gaps(
    working: Scoring, row: dict[str, Any], asked: Sequence[int], risks: bool, decides: bool
) -> Iterator[Step]:
    """Bayes' rule on the features that are known."""
    classes, criterion = working.classes, working.criterion
    kept = [place for place, entry in enumerate(row["point"]) if entry is not None]
    laws, point = _marginals(classes, kept), [row["point"][place] for place in kept]
    known = [classes.features[place] for place in kept]
    yield from [step("marginal_laws", features=known, laws=laws)] * working.is_new(("form", *known))
    priors = (sp.S.One,) * classes.count if criterion == "ml" else classes.problem.priors
    if any(isinstance(law, GaussianVector) for law in laws):
        factors = [[sp.Float(share) / prior] for share, prior in zip(row["compared"], priors, strict=True)]
    else:
        factors = [_likelihood(law, point) for law in laws]
    rows = [[prior, *own] for prior, own in zip(priors, factors, strict=True)]
    joint = [sp.Mul(*own) for own in rows]
    require_close(joint, row["compared"])
    weighed = ("observed", *row["point"])
    if working.is_new(weighed):
        yield working.step("joint_at", rows=rows, joint=joint, known=known, point=point)
    by_costs = risks or decides and not working.is_plain
    if asked or by_costs:
        if criterion == "ml":
            raise NoClosedForm("posteriors from the likelihoods alone")
        listed = {j: row["posteriors"][j] for j in (range(classes.count) if decides or risks else asked)}
        data = {"joint": joint, "posteriors": listed, "source": working.source(weighed)}
        yield step("posteriors_at", **data, scores=None, asked=asked, known=known)
    if by_costs:
        totals = [*map(Estimate, row["risks"])]
        yield step(
            "risks_at", costs=working.costs, posteriors=row["posteriors"], totals=totals, asked=risks, known=known
        )
    if decides:
        yield working.step(
            "decided_at", best=row["best"], by="risk" if by_costs else "posterior" if asked else "product"
        )


def _marginals(classes: Classes, kept: list[int]) -> list[Distribution]:
    def alone(law: Distribution) -> Distribution:
        if len(kept) == 1 and isinstance(law, GaussianVector):
            return Named(NORMAL, (law.mean[0], law.covariance[0][0]))
        return law.parts[0] if len(kept) == 1 and isinstance(law, Independent) else law

    return [alone(marginal(law, kept)) for law in classes.problem.hypotheses]


def _likelihood(law: Distribution, point: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The density of each independent feature at its value."""
    if isinstance(law, Independent):
        return [_likelihood(part, [x])[0] for part, x in zip(law.parts, point, strict=True)]
    if law.dimension:
        raise NoClosedForm("the density")
    if table := as_table(law):
        return [dict(table.entries).get(point[0], sp.S.Zero)]
    inside = (piece for piece in pieces(law, Facts()) if piece.lo <= point[0] <= piece.hi - int(law.discrete))
    return [next((piece.density.xreplace({X: point[0]}) for piece in inside), sp.S.Zero)]
