"""The derivation of a generalised likelihood-ratio test: the estimates, the ratio, and the law of its statistic."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.algebra import invert, vanishes
from derive.analysis.composite import usual
from derive.analysis.composite.channels import Channel
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.formulas import by_logarithms
from derive.analysis.composite.information import information_formulas
from derive.analysis.composite.monotone import uniformity, uniformity_step
from derive.analysis.composite.pivots import T
from derive.analysis.composite.spaces import holds
from derive.analysis.composite.usual import Rows, alternative
from derive.estimation.likelihood import hat
from derive.evaluation.digits import precisely
from derive.model.aggregates import Extreme, FiniteSum
from derive.model.distributions import Multinomial
from derive.model.results import Estimate
from derive.model.steps import Section, Step, step
from derive.model.symbols import X

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis


def derivation(analysis: "CompositeAnalysis") -> Iterator[Section]:
    writer = _Derivation(analysis)
    yield Section("estimation", tuple(writer.counts() if analysis.cells else writer.estimates()))
    yield Section("reduction", (writer.ratio(),))
    yield Section("null_law", tuple(writer.law()))


class _Derivation:
    def __init__(self, analysis: "CompositeAnalysis") -> None:
        self.analysis: Any = analysis
        self.reduction: Any = analysis.reduction
        self.names = analysis.names
        self.statistic = sp.Symbol(analysis.problem.own.statistic.name, real=True)
        self.defined: set[sp.Symbol] = set()
        self.log_likelihood = sp.S.Zero
        self.likelihood: list[list[sp.Expr]] = []
        self.stated: set[tuple[sp.Symbol, sp.Expr]] = set()

    def definitions(self, *formulas: sp.Basic | None) -> Rows:
        """Those of the names that these formulas are the first to use."""
        used = self.names.used_by(*(formula for formula in formulas if formula is not None))
        fresh = [symbol for symbol in used if symbol not in self.defined]
        self.defined.update(fresh)
        return self._rows(fresh)

    def _rows(self, symbols: list[sp.Symbol]) -> Rows:
        """Every reader knows a sample's mean and its extremes."""
        names = self.names
        known = [one for one in symbols if usual.is_mean(one, names) and names.has_data(one)]
        known += [one for one in symbols if isinstance(names.formulas[one], Extreme)]
        return [usual.definition(one, names) for one in symbols if one not in known]

    def estimates(self) -> Iterator[Step]:
        analysis, hypotheses = self.analysis, self.analysis.hypotheses
        if not analysis.model.has_model:
            for place, maxima in enumerate(analysis.maxima):
                yield self._log_likelihood(place, hypotheses.of(place), label=place)
                yield from (self._maximum(found, place) for found in maxima if found.estimates)
            return
        yield self._log_likelihood(1, analysis.unknowns, label=None)
        faces = {tuple(one.face.changes.items()): one for found in analysis.maxima[::-1] for one in found}
        yield from (self._maximum(found, None) for changes, found in faces.items() if not changes)
        # Edges that leave nothing to estimate need no step of their own.
        restricted = [found for changes, found in faces.items() if changes and self._is_new(found)]
        yield from (self._maximum(found, 0 if analysis.equalities else None) for found in restricted)
        if any(one.face.on_edge for one in faces.values()) and usual.small_ratio(analysis) is None:
            yield step("estimate_or_edge")

    def _is_new(self, found: Maximum) -> bool:
        return bool(found.searched) or any((one, found.estimates[one]) not in self.stated for one in found.rules)

    def _log_likelihood(self, place: int, unknowns: Any, label: int | None) -> Step:
        channels = self.analysis.hypotheses.channels[place]
        whole = sp.Add(*map(_log_likelihood, channels))
        if all(isinstance(sample.laws[place], Multinomial) for sample in self.analysis.model.samples):
            # The channels are Poisson stand-ins, whose means add up to a constant.
            whole = sp.Add(*filter(self.names.has_data, sp.Add.make_args(sp.expand_mul(whole))))
            whole = by_logarithms(whole, lambda weight, argument: weight * sp.log(argument))
        # Under one model, terms that are free of the unknowns cancel in the ratio.
        plain = label is not None or all(channel.gaussian for channel in channels)
        dropped, kept = (sp.S.Zero, whole) if plain else whole.as_independent(*unknowns, as_Add=True)
        self.log_likelihood = kept = kept.xreplace(self._sums())
        moving = [one for one in channels if sp.Tuple(*one.support).has(*unknowns)]
        data = {"formula": kept, "constant": dropped != 0, "supports": [(one.data, one.support) for one in moving]}
        if label is None and len(channels) == 1 and channels[0].count is not None and not self.analysis.cells:
            self.likelihood = data["likelihood"] = _likelihood(channels[0], whole.xreplace(self._sums()))
        return step("model_log_likelihood", **data, label=label, unknowns=tuple(unknowns), rows=self.definitions(kept))

    def _sums(self) -> dict[sp.Symbol, sp.Expr]:
        return {name: one for name, one in self.names.formulas.items() if usual.is_mean(name, self.names)}

    def _maximum(self, found: Maximum, place: int | None) -> Step:
        mark = "_0" if found.face.changes else ""
        own = {symbol: found.estimates[symbol] for symbol in found.rules}
        named = {one for one in own.values() if one in self.names.formulas and "_hat" in one.name}
        plain = {one: value for one, value in own.items() if value not in named and (one, value) not in self.stated}
        rows: Rows = [row for _, estimate in _polar_gains(found) for row in self.definitions(estimate)]
        for one, value in own.items():
            rows += self.definitions(value)
            rows += [(sp.Symbol(hat(one).name + mark), usual.opened(usual.plain(value, self.names)))] * (one in plain)
        if self.analysis.cells:  # Only H0 has parameters, so its estimates need no mark.
            unmarked = {value: hat(one) for one, value in own.items() if value in named}
            rows = [(name.xreplace(unmarked), value.xreplace(unmarked)) for name, value in rows]
        self.stated.update(own.items())
        rules = {rule: [one for one in own if found.rules[one] == rule] for rule in found.rules.values()}
        listed = [
            one for one in found.searched if one in {*self.analysis.model.choices, *self.analysis.hypotheses.onsets}
        ]
        data: dict[str, Any] = {
            "rows": rows,
            "rules": rules,
            "searched": [one for one in found.searched if one not in listed],
        }
        restriction = [sp.Eq(*change, evaluate=False) for change in found.face.changes.items()]
        data |= {"scores": [] if found.face.changes else self._scores(found), "gains": _polar_gains(found)}
        data["slopes"] = {_slope(found.channels, one) for one in rules.get("edge", ())}
        if not found.face.changes and not self.analysis.hypotheses.stated.has_model:
            edges = (one.face.changes for one in self.analysis.maxima[1] if one.face.on_edge)
            data["edges"] = [change for one in edges if len(one) == 1 for change in one.items()]
        if not found.face.changes and len(own) == 1 and [*rules] in (["score"], ["least_squares"]):
            data["information"] = (
                information_formulas(found.channels, [*own]) if len(self.analysis.unknowns) == 1 else {}
            )
        return step("maximum", **data, listed=listed, restriction=restriction, place=place)

    def _scores(self, found: Maximum) -> Rows:
        """The derivatives of the log-likelihood, where all the estimates are their zeros."""
        whole = self.log_likelihood
        if self.analysis.cells and len(found.estimates) == len(found.searched) == 1:
            return [(one, _derivative(whole, one)) for one in found.searched]
        if found.searched or {*found.rules.values()} - {"score", "least_squares"} or _polar_gains(found):
            return []
        if whole.has(sp.Piecewise, sp.re, sp.im, sp.Abs):
            return []
        return [(one, _derivative(whole, one)) for one in found.rules]

    def counts(self) -> Iterator[Step]:
        analysis = self.analysis
        yield step("cell_likelihood", table=len(analysis.model.cells) == 2, expected=analysis.cells.expected)
        if analysis.unknowns:
            yield self._log_likelihood(0, analysis.unknowns, label=None)
            yield from (self._maximum(found, 0) for found in analysis.maxima[0])

    def ratio(self) -> Step:
        analysis, reduction = self.analysis, self.reduction
        if analysis.cells:
            return step("cell_ratio", free=analysis.cells.free, shape=analysis.model.cells)
        forms = [usual.plain(one, self.names) for one in [analysis.ratio_in_estimates] if one is not None]
        reciprocals = [*map(usual.reciprocal, forms)] * bool(analysis.equalities)
        if not reduction:
            data = {"forms": forms, "reciprocals": reciprocals, "nested": bool(analysis.equalities)}
            return step("ratio_of_maxima", **data, **self._searched(), rows=self.definitions(*forms))
        shown, small = {T: abs(self.statistic) if reduction.folded else self.statistic}, usual.small_ratio(analysis)
        statistic = usual.fraction_of(reduction.pivot, self.names)
        data = {
            "forms": [*forms, *self._explained(), usual.renamed(reduction.llr, shown)],
            "reciprocals": [] if small is None else [*reciprocals, usual.renamed(small, shown)],
            "rows": self.definitions(statistic.parts, *forms),
            "all_rows": self._rows(self.names.used_by(statistic.parts)),
            "split": self._split(),
            "slope": usual.slopes(reduction, self.statistic) if small is not None else None,
            "letters": usual.in_letters(analysis),
            "likelihood": self.likelihood,
            "at_both": self._at_both() if not forms else None,
            "edge": self._edge(),
            "mean": usual.of_the_mean(reduction.pivot, self.names, reduction.facts),
            "correlator": usual.correlator(analysis),
        }
        return step("reduced_ratio", **data, statistic=statistic, reduction=reduction, nested=bool(analysis.equalities))

    def _at_both(self) -> list[tuple[sp.Expr, list[sp.Expr]]] | None:
        """H0's value of the one unknown and its estimate, each with the factors of the likelihood there."""
        analysis, pivot = self.analysis, self.reduction.pivot
        if len(analysis.unknowns) != 1 or not analysis.equalities or self.reduction.side:
            return None
        (unknown,), changes = analysis.unknowns, analysis.maxima[0][0].face.changes
        if pivot.barred or pivot.structure.startswith("gaussian") or not analysis.hypotheses.stated.has_model:
            return None
        points = (changes[unknown], hat(unknown)) if unknown in changes else ()
        return [(at, _factors(self.log_likelihood, {unknown: at})) for at in points]

    def _searched(self) -> dict[str, Any]:
        """L at given values of the unknowns that H1 searches over, where each hypothesis has one face."""
        (null, *more), (other, *others) = self.analysis.maxima
        if more or others or null.searched or not other.searched or null.needs or other.needs:
            return {}
        profile = other.log_likelihood - null.log_likelihood
        pairs = list(zip(null.channels, other.channels, strict=False))
        same_noise = all(one.gaussian and two.gaussian and one.normal[::2] == two.normal[::2] for one, two in pairs)
        if same_noise and not null.rules and not other.rules:
            # A correlation with the signal, less half its energy.
            profile = sp.Add(
                *(
                    (
                        one.total(
                            (one.normal[0] - one.normal[1]) * (signal := two.normal[1] - one.normal[1]) / one.normal[2]
                        )
                    )
                    - one.total(signal**2 / one.normal[2]) / 2
                    for one, two in pairs
                )
            )
        return {"searched": other.searched, "profile": profile}

    def _explained(self) -> list[sp.Expr]:
        """With a known variance, L is the energy of what H1 fits beyond H0, over twice that variance."""
        pivot = self.reduction.pivot
        known = self.analysis.equalities and pivot.structure.startswith("gaussian") and pivot.facts["free"] is None
        return [self.reduction.llr.xreplace({T: pivot.statistic})] if known else []

    def _split(self) -> tuple[sp.Expr, ...] | None:
        """Gaussian data's variance under H0, that with no restriction, and what H0's worse fit adds (Pythagoras)."""
        analysis, facts = self.analysis, self.reduction.pivot.facts
        if facts.get("free") is None:
            return self._split_about_the_mean()
        maxima = [one[0] for one in analysis.maxima]
        if not analysis.equalities:  # Against one side, H0's best fit is on its edge.
            faces = {bool(one.face.changes): one for found in analysis.maxima for one in found}
            if len(faces) < 2 or len(self.reduction.edges) > 1 or self.reduction.folded:
                return None
            maxima = [faces[True], faces[False]]
        null, full = (facts["scale"].xreplace(one.estimates) for one in maxima)
        lost = (
            facts["explained"] if "explained" in facts else (facts["estimate"] - facts["cut"]) ** 2 / facts["variance"]
        )
        return null, full, lost / facts["count"]

    def _split_about_the_mean(self) -> tuple[sp.Expr, ...] | None:
        """The same for the squares of one sample whose variance is known."""
        pivot, focus = self.reduction.pivot, self.analysis.focus
        one, *others = self.analysis.hypotheses.channels[1]
        if others or pivot.structure != "gaussian_contrast" or one.count is None or not focus:
            return None
        if one.gaussian[:2] != (X, focus.quantity) or not usual.is_mean(mean := pivot.facts["estimate"], self.names):
            return None
        cut, limits = pivot.facts["cut"], (self.names.index, 0, one.count - 1)
        return *(FiniteSum((one.data - at) ** 2, limits) for at in (cut, mean)), one.count * (mean - cut) ** 2

    def _edge(self) -> tuple[sp.Expr, sp.Expr] | None:
        """The tested quantity, and where H0 ends."""
        focus, null = self.analysis.focus, self.analysis.model.conditions[0]
        if null.is_Relational and not null.has(sp.Abs):
            return null.lhs, null.rhs
        return (focus.quantity, focus.cuts[0]) if focus and len(focus.cuts) == 1 else None

    def law(self) -> Iterator[Step]:
        analysis, reduction = self.analysis, self.reduction
        if not reduction:
            yield step("law_of_the_ratio", method=analysis.null_law.method, cells=bool(analysis.cells))
            return
        pivot, own = reduction.pivot, analysis.problem.own
        facts = dict(pivot.facts) | {"quantity": analysis.focus and analysis.focus.quantity}
        facts |= {"within": facts["within"].xreplace({T: own.t})} if "within" in facts else {}
        facts |= {"chance": usual.every_one(facts["within"], facts["count"])} if "within" in facts else {}
        extreme = usual.plain(pivot.statistic, self.names)
        facts["observation"] = isinstance(extreme, Extreme) and extreme.args[0].is_Indexed
        wide = analysis.model.conditions[0].has(sp.Le, sp.Lt, sp.Ge, sp.Gt)
        laws = [pivot.law(edge) for edge in reduction.edges]
        tested = analysis.focus.quantity.free_symbols if analysis.focus else sp.Tuple(*analysis.equalities).free_symbols
        nuisances = [one for one in analysis.unknowns if one not in tested and one not in analysis.hypotheses.phases]
        data = {"law": laws[0] if len(laws) == 1 else None, "on_edge": wide, "nuisances": nuisances}
        data["tabled"] = usual.is_tabled(data["law"])
        yield step(f"law_from_{pivot.structure}", **facts, **data, **alternative(analysis))
        formulas = {name: analysis.formulas.get(name) for name in ("pfa", "threshold_for")}
        if isinstance(cut := formulas["threshold_for"], sp.Min | sp.Max) and reduction.flat in cut.args:
            formulas["threshold_for"] = next(one for one in cut.args if one != reduction.flat)
        data |= self._size(facts) if "within" in facts and not pivot.lattice and len(laws) == 1 else {}
        if (size := self._false_alarms()) is not None:
            data["solved"] = True
            yield step("size_equation", **data | {"size": size}, **formulas, reduction=reduction)
        data |= {"form": usual.fraction_of(pivot, self.names), "at_the_level": self._at_the_level(formulas)}
        yield step(
            "test_of_size", **data, **formulas, reduction=reduction, edges=len(laws), nested=bool(analysis.equalities)
        )
        if "ump" not in analysis.problem.ask and uniformity(analysis) in ("monotone", "two_sided"):
            yield uniformity_step(analysis)
        roc = self._power_past_an_edge(facts, data["cut"]) if "cut" in data else self._power()
        power = {"roc": roc, "threshold_for": formulas["threshold_for"]}
        yield step("power_function", **alternative(analysis), reduction=reduction, **power)

    def _at_the_level(self, formulas: dict[str, Any]) -> Estimate | None:
        """The threshold, where the level alone settles it."""
        problem, cut = self.analysis.problem, formulas["threshold_for"]
        if cut is None or problem.false_alarm is None:
            return None
        cut = cut.xreplace({problem.own.pfa: problem.false_alarm})
        return None if cut.free_symbols else Estimate(float(precisely(cut, {})))

    def _size(self, facts: dict[str, Any]) -> dict[str, Any]:
        """The chance that an extreme is far inside H0's edge, and the threshold at which that is the level."""
        reduction, own = self.reduction, self.analysis.problem.own
        if reduction.side not in (0, facts["side"]):
            return {}
        one = facts["within"].xreplace({facts["tested"]: reduction.edges[0]})
        size, share = sp.powsimp(one ** facts["count"]), sp.Dummy(positive=True)
        inside = reduction.facts.within(own.t, *reduction.span)
        cut = None if reduction.side else invert(one, own.t, share, inside, -facts["side"])
        if cut is None or not vanishes(inside.tidy(one.xreplace({own.t: cut})) - share):
            return {"size": size}
        root = own.pfa ** (1 / facts["count"])
        return {"size": size, "cut": cut.xreplace({sp.log(share): sp.log(own.pfa) / facts["count"], share: root})}

    def _power_past_an_edge(self, facts: dict[str, Any], cut: sp.Expr) -> sp.Expr:
        """The test rejects beyond `cut`, and on the side of H0's value that H0 cannot give."""
        tested, edge, own = facts["tested"], self.reduction.edges[0], self.analysis.problem.own
        beyond = usual.every_one(facts["within"].xreplace({own.t: edge}), facts["count"])
        ends, before = (edge, cut)[:: facts["side"]], sp.Lt if facts["side"] > 0 else sp.Le
        chances = (1 - (1 - own.pfa) * beyond, own.pfa * beyond, sp.S.One)[:: facts["side"]]
        whens = (*(before(tested, end, evaluate=False) for end in ends), True)
        return sp.Piecewise(*zip(chances, whens, strict=True), evaluate=False)

    def _false_alarms(self) -> sp.Expr | None:
        """The size of one tail, at a threshold where it is neither 0 nor 1."""
        reduction = self.reduction
        if not reduction.side or reduction.pivot.lattice or len(reduction.edges) > 1:
            return None
        size = reduction.facts.within(T, *reduction.span).tidy(reduction.rate(reduction.edges[0]))
        moving = [value for value, _ in size.args if value.has(T)] if size.is_Piecewise else [size]
        return sp.powsimp(moving[0]).xreplace({T: self.analysis.problem.own.t}) if len(moving) == 1 else None

    def _power(self) -> sp.Expr | None:
        """At the threshold, in the named number."""
        if not self.reduction.side:
            return None
        inside = self.reduction.facts.within(T, *self.reduction.span)
        power = inside.tidy(self.reduction.rate(alternative(self.analysis)["z"]))
        return usual.renamed(power, {T: self.analysis.problem.own.t}, alternative(self.analysis)["symbol"])


def _log_likelihood(channel: Channel) -> sp.Expr:
    """A Gaussian's keeps its usual shape."""
    form = channel.gaussian
    if not form or form[0] != X or form[2].has(channel.names.index):
        return channel.total(channel.log_density)
    square = (channel.data - form[1]) ** 2
    square = square if channel.count is None else FiniteSum(square, (channel.names.index, 0, channel.count - 1))
    return -channel.size / 2 * sp.log(2 * sp.pi * form[2], evaluate=False) - square / (2 * form[2])


def _likelihood(channel: Channel, logarithm: sp.Expr) -> list[list[sp.Expr]]:
    """The product of the densities, and its factors when multiplied out, unless one would be a product still."""
    product = sp.Product(channel.density.xreplace({X: channel.data}), (channel.names.index, 0, channel.size - 1))
    if any(one.has(sp.log, sp.loggamma, sp.Piecewise) for one in logarithm.atoms(sp.Sum)):
        return [[product]]
    gathered = _factors(logarithm, {})
    return [gathered] if channel.gaussian else [[product], gathered]


def _factors(logarithm: sp.Expr, at: dict[sp.Symbol, sp.Expr]) -> list[sp.Expr]:
    """Those of a likelihood, from its logarithm, with these values put in."""
    sums = {one: sp.Dummy() for one in logarithm.atoms(sp.Sum)}
    changes, powers, rest = {mask: one.xreplace(at) for one, mask in sums.items()} | at, [], sp.S.Zero
    for term in sp.Add.make_args(logarithm.xreplace(sums)):
        weight, one = term.as_independent(sp.log, as_Add=False)
        if not isinstance(one, sp.log):
            rest += term.xreplace(changes)
        elif (base := one.args[0].xreplace(changes)) != 1:
            powers.append(usual.whole_power(base, weight.xreplace(changes)))
    return [*powers, *[sp.exp(rest, evaluate=False)] * (rest != 0)] or [sp.S.One]


def _derivative(formula: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
    """With the factors that the chain rule gives outside the sums."""
    found = sp.S.Zero
    for term in sp.Add.make_args(formula):
        weight, total = term.as_independent(sp.Sum, as_Add=False)
        if not (isinstance(total, sp.Sum) and total.has(unknown)) or total.function.as_base_exp()[1].has(unknown):
            fixed = {one: sp.Dummy() for one in term.atoms(sp.Sum) if not one.has(unknown)}
            found += term.xreplace(fixed).diff(unknown).xreplace({new: old for old, new in fixed.items()})
            continue
        base, power = total.function.as_base_exp()
        factor, slope = (power * base.diff(unknown)).as_independent(total.variables[0], as_Add=False)
        found += weight.diff(unknown) * total + weight * factor * FiniteSum(slope * base ** (power - 1), *total.limits)
    return found.replace(lambda one: one.is_Pow and one.base.is_Add, lambda one: sp.factor_terms(one.base) ** one.exp)


def _slope(channels: Iterable[Channel], unknown: sp.Symbol) -> int | None:
    """The sign of the likelihood's slope, while the support holds the data."""
    own = next(one for one in channels if holds(one.law, unknown))
    return own.facts.within(X, *own.support).sign(own.log_density.diff(unknown))


def _polar_gains(found: Maximum) -> list[tuple[sp.Expr, sp.Expr]]:
    """The cosine and sine parts of an amplitude with a phase, and their estimates."""
    if not found.projection or not found.projection.design.polar:
        return []
    gains = found.projection.estimates(dict.fromkeys(found.projection.design.signals, "a_hat"))
    return [(gain, estimate) for gain, estimate in gains.items() if not gain.is_Symbol]
