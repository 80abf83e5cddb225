"""What the symbols of a page stand for where the laws are known, so that data can be drawn from them."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from scipy import special, stats

from benchmarks.documents.events import chance_of_region, either_side, p_value
from benchmarks.documents.meanings import CRITERIA, FAILURES, WORKING, Decisions, Meanings, Names, as_array
from benchmarks.documents.reading import RELATIONS, Reader, Unreadable, key
from benchmarks.documents.samples import OneSample
from benchmarks.documents.tables import FUNCTIONS
from derive.codegen.laws import numeric_laws
from derive.documents.formula import Nodes, parse, source
from derive.errors import DeriveError
from derive.evaluation.floats import Unresolved, as_floats, evaluate
from derive.model.problem import put_values
from derive.model.results import within
from derive.model.symbols import DATA, X
from derive.verification.joint import observation_law
from derive.verification.random import drawn_data

_MOST_SAMPLES, _DRAWS = 3000, 4000


class KnownLaws(Meanings):
    """Data are drawn from the hypotheses, and the problem's own generated functions say what they decide."""

    def __init__(self, solution: Any, values: Any) -> None:
        super().__init__(solution, values)
        self.pair, self.data, self.laws = hasattr(self.test, "at_gamma"), [], []
        self._laws_of_samples: dict[tuple[Any, int], Any] = {}
        count = self.problem.samples and put_values(self.problem.samples, values)
        if hasattr(self.test, "call") and self.problem.hypotheses and (count or 0) <= _MOST_SAMPLES:
            with suppress(*FAILURES):
                self.laws = [] if self.problem.draws else numeric_laws(self.problem, values)
                drawn = [x for place in range(len(self.problem.hypotheses)) for x in self._drawn(place, 6)]
                self.data = sorted((x for x in drawn if math.isfinite(self._llr(x))), key=self._llr)
        self.known |= self._gaussians() | self._other_names()
        self.known |= {"E|": self._moment(np.mean), "Var|": self._moment(np.var)}
        self.known[r"\operatornamevar|"] = self.known["Var|"]

    @cached_property
    def _sample(self) -> OneSample:
        return OneSample(self)

    def _other_names(self) -> Names:
        """The points of a count's ROC, the chances of cells, and the conditional risks of actions."""
        names: Names = {}
        if self.pair:
            names[self.name(r"\PFA") + "()"] = lambda reader, t: self.test.at(reader.value(t)).pfa
            names[self.name(r"\PD") + "()"] = lambda reader, t: self.test.at(reader.value(t)).pd
        with suppress(*FAILURES):
            drawn = [float(self.test.call("statistic", x)) for x in self.data]
            reach = 3 * (max(drawn) - min(drawn)) + 20
            names["range of " + self.name(r"\thr")] = range(round(min(drawn) - reach), round(max(drawn) + reach))
        for i, law in enumerate(self.problem.hypotheses, self.notation.first_class):
            chances = enumerate(getattr(law, "probabilities", ()), self.notation.first_sample)
            with suppress(TypeError):
                names |= {f"p_{i}{j}": float(put_values(one, self.values)) for j, one in chances}
        for i, row in enumerate(self.problem.costs[:10], self.notation.first_class):
            names[self.name(rf"R(a_{i} \mid \obs)")] = partial(self._risk, row)
        return names

    def _risk(self, costs: Any, reader: Reader) -> float:
        posteriors = (reader.named(self.name(rf"\Prob(\H{{{j}}} \mid \obs)")) for j in range(len(costs)))
        return sum(float(put_values(cost, self.values)) * one for cost, one in zip(costs, posteriors, strict=True))

    def after(self, words: str) -> Names:
        """A paragraph may turn to one sample, one component, a function of a sample, or any Gaussian vector."""
        if words.startswith("A Gaussian vector with mean"):
            x, mean, covariance = np.array([0.3, -1.1]), np.array([1.0, 0.5]), np.array([[2.0, 0.6], [0.6, 0.9]])
            density = stats.multivariate_normal(mean, covariance).pdf(x)
            return {"*x": x, "*m": mean, "*K": covariance, "d": 2, "p(*x)": density, "f(*x)": density}
        with suppress(*FAILURES):
            if component := re.search(r"(?:Component|(?:For|For one|Each) component)(?: \w_\{?(\d+))?", words):
                first = self.notation.first_sample
                return OneSample(self, int(component[1] or first) - first).names()
            if re.search("(Each|For one) (sample|observation)|Change the variable", words) and not self.problem.draws:
                return self._sample.names()
        return {}

    def _drawn(self, place: int, count: int) -> Any:
        if self.problem.draws:
            return drawn_data(self.problem, self.values, count)[place * count : (place + 1) * count]
        return self.laws[place].sample(np.random.default_rng(place + 1), count)

    def _llr(self, x: Any) -> float:
        return float(self.test.call("llr", x)) if self.pair else 0.0

    def _gaussians(self) -> Names:
        names: Names = {}
        for place, law in enumerate(self.problem.hypotheses, self.notation.first_class):
            with suppress(*FAILURES):
                mean, covariance = (
                    np.squeeze(as_array(put_values(sp.ImmutableMatrix(part), self.values).tolist()))
                    for part in (law.mean, law.covariance)
                )
                names |= {rf"*\mu_{place}": mean, rf"*\Sigma_{place}": covariance, r"*\Sigma": covariance}
        if len(self.problem.hypotheses) == 2 and r"*\mu_1" in names and not np.any(names.get(r"*\mu_0", 1)):
            names["*s"] = names[r"*\mu_1"]  # A signal in noise.
        return {name: value for name, value in names.items() if name not in self.known}

    def _moment(self, moment: Callable[..., Any]) -> Callable[[Reader, Nodes, int | None], float]:
        """Of the statistic or the ratio, by simulation, to five standard errors."""

        def simulated(reader: Reader, subject: Nodes, place: int | None) -> float:
            if OneSample.is_subject(subject):
                return (self._sample.expected if moment is np.mean else self._sample.variance)(reader, subject, place)
            name = key(source(subject))
            llr = name.lstrip("-").partition("(")[0] == self.name(r"\LLR")
            if not (self.pair and self.data and (llr or name == self.name(r"\stat"))) or np.size(self.data[0]) > 300:
                raise Unreadable(name)
            draws = self.test.call("llr" if llr else "statistic", self._drawn(place or 0, _DRAWS))
            batches = moment(np.reshape(draws, (20, -1)), axis=1)
            sign = -1 if name.startswith("-") and moment is np.mean else 1
            return reader.estimate(sign * moment(draws), 5 * batches.std() / math.sqrt(20))

        return simulated

    def _at(self, x: Any) -> Names:
        """What the data settle. With several samples, `x` alone is the first of them."""
        names, letter = dict[str, Any](), self.name(X)
        if self.pair:
            names |= dict.fromkeys((self.name(r"\LLR"), self.name(r"\LLR(\obs)")), self._llr(x))
            with suppress(*FAILURES):
                names[self.name(r"\stat")] = statistic = float(self.test.call("statistic", x))
                names[self.name(r"\LLR(\stat)")] = self._llr(x)
                names |= {self.name(r"\stat").lower(): statistic} if self.problem.on_mean else {}
            names["d" + self.name(r"\LLR")] = partial(self._slope, x)
            names["L(*y)"] = self._llr(x)  # A sufficient statistic has the data's ratio.
        with suppress(*FAILURES):
            names |= {self.name(rf"\Prob(\H{{{i}}} \mid \obs)"): one for i, one in enumerate(self._posteriors(x))}
        if np.ndim(x):
            capital, first = self.name(DATA[0]).partition("_")[0], self.known["first index"]
            names |= {f"{one}_": x for one in (capital, letter)} | {f"*{one}": x for one in (capital, letter)}
            names |= {rf"\bar{one}": np.mean(x) for one in (capital, letter)}
            names |= {self.name(r"\idx"): first, "range of " + self.name(r"\idx"): range(first, first + len(x))}
            names |= self._densities(self.name(r"\obs"), lambda _: (self.laws or self._averaged, x))
        if not self.problem.hypotheses[0].dimension:
            names |= self._one_sample(x)
        return names

    def _posteriors(self, x: Any) -> Any:
        if not self.pair:
            return np.ravel(self.test.call("posterior", x))
        odds = math.log(put_values(self.problem.priors[1] / self.problem.priors[0], self.values)) + self._llr(x)
        return special.expit([-odds, odds])

    def _slope(self, x: Any, reader: Reader, variable: Nodes) -> float:
        """Of the ratio, against any function of the data."""
        ends = (x * (1 - 1e-5), x * (1 + 1e-5))
        low, high = (Reader(reader.names | self._at(end)).value(variable) for end in ends)
        return reader.estimate((self._llr(ends[1]) - self._llr(ends[0])) / (high - low), 1e-11 / abs(high - low))

    def _densities(self, letter: str, law_and_point: Callable[[Reader], tuple[Any, Any]]) -> Names:
        """They follow the variable of an integral, and the index of a sum."""

        def density(place: int, reader: Reader) -> float:
            try:
                laws, x = law_and_point(reader)
                return FUNCTIONS[r"\exp"](np.ravel(laws[place].log_density(np.array([x])))[0])
            except (DeriveError, Unresolved) as error:
                raise Unreadable(letter) from error

        givens = (self.name(rf"\mid \H{{{i}}}") for i in range(len(self.problem.hypotheses)))
        return {f"{word}({letter}{given})": partial(density, i) for i, given in enumerate(givens) for word in "pf"}

    @cached_property
    def _averaged(self) -> list[Any]:
        """The laws of all the samples, with the random parameters integrated out."""
        return [observation_law(self.problem, law, as_floats(self.values)) for law in self.problem.hypotheses]

    def _laws_at(self, stated: Any, index: int) -> Any:
        if (stated, index) not in self._laws_of_samples:
            laws = (law.map(lambda expr: expr.subs(self.problem.own.index, index)) for law in stated)
            valued = [law.map(lambda expr: put_values(expr, self.values)) for law in laws]
            alone = replace(self.problem, samples=None, index=None)
            self._laws_of_samples[stated, index] = numeric_laws(alone, self.values, valued)
        return self._laws_of_samples[stated, index]

    def _one_sample(self, x: Any) -> Names:
        problem, one, letter, stated = self.problem, np.ravel(x)[0].item(), self.name(X), self.problem.hypotheses
        names: Names = {}

        def sample(reader: Reader) -> tuple[Any, Any]:
            place = round(reader.names[self.name(r"\idx")]) - self.known["first index"]
            varies = any(expr.has(problem.own.index) for law in stated for expr in law.expressions())
            return self._laws_at(tuple(stated), place * varies), x[place]

        if problem.draws:
            one, letter, stated = self._sufficient(x, one)
            names |= {self.name(rf"\LLR({letter})"): self._llr(x)}
        elif np.ndim(x):
            entry = self.name(DATA[problem.own.index])
            names |= self._densities(entry, sample) | self._densities(entry.lower(), sample)
        names |= self._densities(letter, lambda reader: (self._laws_at(tuple(stated), 0), reader.named(letter)))
        return names | {letter: one}

    def _sufficient(self, x: Any, first: Any) -> tuple[Any, str, Any]:
        """With random parameters: what the working takes as the observation, its letter, and its averaged laws."""
        case = self.test.case
        about = next((section.about for section in case.sections if section.about), None)
        if about is None or len(case.reduced.statistic) > 1:
            return first, self.name(X), case.hypotheses
        value = evaluate(case.reduced.statistic[0], {**as_floats(self.values), "x": x})
        return np.ravel(value)[0].item(), about.notation["x"], case.reduced.laws

    def results(self, section: str) -> dict[str, float]:
        """In the general working, those of the test at a gamma among the data's."""
        found = within("map" if section.endswith(("_bounds", "_bound")) else section, self.numbers)
        if section in WORKING and self.pair:
            levels = sorted({self._llr(x) for x in self.data}) or [0.1]
            gamma = float(np.mean(levels[(len(levels) - 1) // 2 :][:2]))
            found = {"gamma": gamma, **self.test.at_gamma(gamma)._asdict()}
            if section == "errors" and len(levels) == 1 and self.data and not self.problem.hypotheses[0].discrete:
                # The ratio is flat, but the error rates are stated for any threshold.
                found |= self.test.at(float(self.test.call("statistic", self.data[0])))._asdict()
            found["threshold"] = found["t"]
            found = found if found["pfa"] else {name: found[name] for name in ("gamma", "threshold")}  # It underflowed.
        lattice = getattr(getattr(self.test, "case", None), "lattice", False)
        if "threshold" in found and lattice and section in (*WORKING[3:], *CRITERIA):
            found["threshold"] = self.test.direction * np.ceil(self.test.direction * found["threshold"] - 1e-9)
        return found

    def in_section(self, section: str) -> tuple[Names, Decisions]:
        found = self.results(section)
        names = self.of_results(found) | self.known
        found |= {"threshold": found["constant"]} if "constant" in found else {}
        if section == "rule" and "threshold" in found:
            free = self.problem.rule.free_symbols - {X, DATA.label, DATA}
            names |= {
                self.name(one): found["threshold"] for one in free if one.is_Symbol and str(one) not in self.values
            }
        if not self.data:
            return self._without_data(section, found, names)
        x, decisions = self.data[len(self.data) // 2], self._decisions(section, found, names)
        if section == "observation" and self.problem.observed is None:  # The data are known by their summaries.
            found = within("observed", self.numbers)
            terms = {r"\LLR(\obs)": "llr", r"\stat": "statistic"}
            return names | {self.name(tex): found[name] for tex, name in terms.items() if name in found}, []
        if section not in WORKING and self.problem.observed is not None:
            x = as_array(self.problem.observed)
            x = x.astype(int) if self.problem.hypotheses[0].discrete else x
            posteriors = within("observed.posterior", self.numbers)
            names |= {self.name(rf"\Prob(\H{{{i}}} \mid \obs)"): value for i, value in posteriors.items()}
        if section == "observation":
            names["P|"] = p_value(self.numbers.get("observed.p_value"))
        elif decisions and {"pfa", "pd"} <= found.keys() and not found.get("randomisation"):
            names["P|"] = partial(chance_of_region, decisions, (found["pfa"], found["pd"]))
        if self.pair and section != "design" and not section.endswith("_needed"):
            names["P|"] = partial(self._tail, names.get("P|"))
        with suppress(*FAILURES):
            names = self._at(x) | names
        return names, decisions if section not in WORKING[3:] else []

    def _without_data(self, section: str, found: dict[str, float], names: Names) -> tuple[Names, Decisions]:
        """With too many samples to draw, the statistic goes either side of the threshold, by 1% of the error rate."""
        if not (self.pair and self.problem.samples is not None and "threshold" in found):
            return names, []
        t, gap = found["threshold"], 1e-3 * abs(found["threshold"])
        rate = self.test.at(t).pfa
        while gap > 1e-14 * abs(t) and abs(self.test.at(t + gap).pfa - rate) > 0.01 * rate:
            gap /= 2
        letters = (self.name(r"\stat"), self.name(self.test.case.statistic))
        decisions = [(names | dict.fromkeys(letters, t + side * gap), side == self.test.direction) for side in (-1, 1)]
        return names | {"P|": partial(self._tail, None)}, decisions * (section not in WORKING[3:])

    def _tail(self, otherwise: Any, reader: Reader, event: Nodes, place: int | None) -> float:
        """The chance that the statistic lies beyond a number, or at it, by the problem's own error rates."""
        if isinstance(meaning := reader.names.get(key(event[0].tex)), tuple):  # The page's own statistic.
            event = parse(f"({source(meaning)}) {source(event[1:])}")
        cuts = [at for at, node in enumerate(event) if node.head in RELATIONS]
        if OneSample.is_subject(event):
            return self._sample.expected(reader, event, place)
        with suppress(Unreadable, *FAILURES):
            (cut,), statistic = cuts, self.name(r"\stat")
            points = [reader.names | self._at(x) for x in self.data[::4]]
            if all(math.isclose(Reader(at).value(event[:cut]), at[statistic]) for at in points) and place is not None:
                sign, bound = event[cut].head, reader.value(event[cut + 1 :])
                # A rounded number stands for the atom next to it.
                atoms = self.problem.hypotheses[0].discrete and not bound.is_integer()
                blur = self.test.direction * 5e-4 * abs(bound) * atoms
                ends = self.test.at(bound - blur), self.test.past(bound + blur)
                wide, strict = ((one.pfa, one.pd)[place] for one in ends)
                ahead, closed = (sign in (r"\ge", ">")) == (self.test.direction > 0), sign in (r"\ge", r"\le")
                if sign == "=":
                    return wide - strict
                return (wide if closed else strict) if ahead else 1 - (strict if closed else wide)
        with suppress(Unreadable):
            if otherwise is not None:
                return otherwise(reader, event, place)
        return self._simulated(reader, event, place)

    def _simulated(self, reader: Reader, event: Nodes, place: int | None) -> float:
        """The chance of any other event in a few samples, to five standard errors."""
        if place is None or not self.data or not 1 < np.size(self.data[0]) <= 30:
            raise Unreadable(source(event))
        stale = {self.name(tex) for tex in (r"\stat", r"\LLR", r"\LLR(\obs)", r"\bar{x}", r"\obs")} | {"L(*y)"}
        names = {name: meaning for name, meaning in reader.names.items() if name not in stale}
        hits = np.array([Reader(names | {"x_": x, "X_": x}).holds(event) for x in self._drawn(place, _DRAWS // 4)])
        return reader.estimate(hits.mean(), 5 * hits.std() / math.sqrt(len(hits)) + 5 / len(hits))

    def _decisions(self, section: str, found: dict[str, float], names: Names) -> Decisions:
        with suppress(*FAILURES):
            if section == "rule" and self.problem.rule is not None:
                free = [symbol.name for symbol in self.problem.rule.free_symbols if symbol.name not in self.values]
                values = dict.fromkeys(free, found.get("threshold")) | as_floats(self.values)
                return [(self._at(x) | names, bool(evaluate(self.problem.rule, {**values, "x": x}))) for x in self.data]
            if section in (*WORKING[1:], *CRITERIA) and "threshold" in found and self.pair:
                return self._round_the_threshold(found["threshold"], names)
        return []

    def _round_the_threshold(self, t: float, names: Names) -> Decisions:
        def margin(x: Any) -> float:
            return self.test.direction * (float(self.test.call("statistic", x)) - t)

        counts = self.problem.hypotheses[0].discrete and not np.ndim(self.data[0])
        points = [*np.arange(min(self.data), max(self.data) + 1)[:100]] if counts else self.data
        clear = [x for x in points if math.isfinite(self._llr(x)) and abs(margin(x)) > (1e-3 * abs(t) or 1e-9)]
        points = clear or [x for x in points if margin(x) == 0]
        low, high = (next((x for x in points if (margin(x) > 0) == side), None) for side in (False, True))
        if low is not None and high is not None and not self.problem.hypotheses[0].discrete:
            points += [x for x in either_side(margin, low, high) if math.isfinite(self._llr(x))]
        return [(self._at(x) | names, margin(x) >= 0) for x in points]

    def candidates(self, name: str, reader: Reader) -> list[float]:
        """A discriminant exceeds the first class's by their log-likelihood ratio, with the priors or without."""
        letter, _, rest = name.partition("_")
        number, bracket, argument = rest.partition("(")
        first = self.notation.first_class
        if name.partition("(")[0] == self.name(r"\PD") and "(" in name and "neyman_pearson.pd" in self.numbers:
            return [self.numbers[result] for result in ("neyman_pearson.pd", "rule.pd") if result in self.numbers]
        if letter != "g" or not number.isdigit() or int(number) == first:
            return super().candidates(name, reader)
        with suppress(Unreadable, *FAILURES):
            base = reader.named(f"g_{first}{bracket}{argument}")
            places, x = (int(number) - first, 0), argument[:-1]
            mine, theirs = (math.log(reader.named(self.name(rf"p({x} \mid \H{{{i}}})"))) for i in places)
            odds = np.divide(*(reader.named(self.name(rf"\prior{{{i}}}")) for i in places))
            return [base + mine - theirs, base + mine - theirs + math.log(odds)]
        return []
