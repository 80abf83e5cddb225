"""What the symbols of a page stand for where the hypotheses leave parameters unknown."""

import math
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from benchmarks.documents.events import chance_of_region, either_side, p_value
from benchmarks.documents.likelihood import DataSet, Likelihood
from benchmarks.documents.meanings import Decisions, Meanings, Names
from benchmarks.documents.reading import RELATIONS, Reader, Unreadable, key
from benchmarks.documents.statements import members_of
from derive.documents.formula import Nodes, source
from derive.model.results import within

_GENERAL = ("estimation", "reduction", "null_law")
"""The sections that hold for any data."""
_NEAR = 2e-3


class UnknownParameters(Meanings):
    """The data are the problem's own, or have its summaries. The general working is also read on drawn ones."""

    def __init__(self, solution: Any, values: Any) -> None:
        super().__init__(solution, values)
        self.likelihood = Likelihood(self.test, values, self.name)
        self._draws: dict[tuple[str, int], Any] = {}
        self.drawn = sorted(self.likelihood.spread(), key=self._llr)
        self.known |= self._at(self.test.data[0]) if self.test.data else {}
        self.known |= self.likelihood.names()

    def _llr(self, data: DataSet) -> float:
        return float(self.test.call("llr", *data))

    def _samples(self, data: DataSet) -> Names:
        names: Names = {"data": data}
        for sample, x in zip(self.problem.composite.samples, data, strict=True):
            letters = (sample.name, sample.name.upper())
            names |= {f"{one}{'_' * bool(np.ndim(x))}": x for one in letters}
            names |= {rf"\bar{one}": np.mean(x) for one in letters}
            names |= {f"{sample.name}_min": np.min(x), f"{sample.name}_max": np.max(x)}
            names["range of " + self.name(r"\idx")] = np.arange(np.size(x)) + self.notation.first_sample
        return names

    def _at(self, data: DataSet) -> Names:
        """What the data settle."""
        llr, names = self._llr(data), self._samples(data)
        names |= {self.name(r"\LLR"): llr, self.name(r"\LLR(\stat)"): llr, r"\Lambda": math.exp(-max(llr, 0))}
        usual = "usual_statistic" if hasattr(self.test.module, "usual_statistic") else "statistic"
        names["statistic"] = float(self.test.call(usual, *data))
        names["fits"] = self.likelihood.fits(data)
        for fit, mark in zip(names["fits"], ("", "0"), strict=True):
            for symbol, value in fit.items():
                names[rf"\hat{symbol}{(',' if '_' in symbol else '_') * bool(mark)}{mark}"] = value
        return names

    @cached_property
    def _settings(self) -> list[Names]:
        """Data on either side of the hypotheses, each with parameters that could have given them."""
        finite = [data for data in self.drawn if math.isfinite(self._llr(data))]
        return [self._at(data) | self.likelihood.beside(data) for data in finite[:: max(len(finite) // 3, 1)]]

    def is_general(self, section: str) -> bool:
        return section in _GENERAL

    def settings(self, section: str, tex: str) -> list[Names]:
        """A chance is known at the problem's values alone. The page gives an estimate for data that favour H1."""
        if (
            section not in _GENERAL
            and not re.match(r"\\ell'?\(\\?[A-Za-z]", tex)
            or re.search(r"P\(|^P_|^1 - \\beta", tex)
        ):
            return [{}]
        return [at for at in self._settings if not tex.startswith(r"\hat") or at[self.name(r"\LLR")] > 0] or [{}]

    def varied(self, names: Names, tex: str) -> Names:
        """A constant in a log-likelihood is free of the parameters; in a difference of two, of the data."""
        if tex.count(r"\ell") == 1:
            return self.likelihood.beside(names["data"], turn=1)
        return self._at(next(one["data"] for one in self._settings[::-1] if one["data"] is not names["data"]))

    def in_section(self, section: str) -> tuple[Names, Decisions]:
        found = within(section, self.numbers)
        found = found if {"p_value", "threshold"} & found.keys() else within("glrt", self.numbers)
        names = self.of_results(found) | self.known
        names |= {key(r"p\text{-value}"): found["p_value"]} if "p_value" in found else {}
        decisions: Decisions = []
        if section == "equal_tails" and {"lo", "hi"} <= found.keys():
            decisions = self._round_the_tails(found["lo"], found["hi"], names)
        elif section == "locally_best" and {"statistic", "threshold"} <= found.keys():
            decisions = [(names, found["statistic"] >= found["threshold"])]
        elif section in ("null_law", "glrt", "glrt_power"):
            decisions = [(names | at, decision) for at, decision in self._decisions]
        names["P|"] = lambda *asked: self._chance(found, decisions, *asked)
        if section not in ("wilks", "null_law") and {"pfa", "p_value"} <= found.keys() and "randomisation" not in found:
            decisions = [*decisions, (names, found["p_value"] <= found["pfa"] * (1 + 1e-9))]
        return names, decisions

    @cached_property
    def _decisions(self) -> Decisions:
        """Drawn data, and some next to each boundary. Where no level sets gamma, any will do."""
        levels = [level for level in map(self._llr, self.drawn) if math.isfinite(level)]
        gamma = self.numbers.get("glrt.gamma", float(np.quantile(levels or [0], 0.7)))
        room, cuts = 1e-9 * (1 + abs(gamma)), np.cumsum([np.size(x) for x in self.drawn[0]])[:-1]

        def unpacked(row: Any) -> DataSet:
            return [np.reshape(part, np.shape(x)) for part, x in zip(np.split(row, cuts), self.drawn[0], strict=True)]

        def margin(row: Any) -> float:
            return self._llr(unpacked(row)) - gamma + room

        rows = [np.concatenate([np.ravel(x) for x in data]) for data in self.drawn]
        if "glrt.gamma" in self.numbers and not self.problem.hypotheses[0].discrete and margin(rows[0]) < 0:
            beyond = [row for row in rows if margin(row) > 0]
            rows += [near for row in beyond[:: len(beyond) // 4 + 1] for near in either_side(margin, rows[0], row)]
        found = []
        for data in map(unpacked, rows):
            ratio = {self.name(r"\LLR"): (llr := self._llr(data)), self.name(r"\gam"): gamma}
            if not math.isnan(llr):
                found.append((self._samples(data) | self._lazily(data) | ratio, llr >= gamma - room))
        return found

    def _lazily(self, data: DataSet) -> Names:
        """The estimates, which few statistics need."""
        hats = (name for one in self._settings[:1] for name in one if name.startswith(r"\hat"))
        return {name: lambda _, name=name: self._at(data)[name] for name in hats}

    def _round_the_tails(self, lo: float, hi: float, names: Names) -> Decisions:
        counts = self.problem.hypotheses[0].discrete
        below, above = (1, 1) if counts else (_NEAR * abs(lo), _NEAR * abs(hi))
        points = [(lo - below * (not counts), True), (lo + below, False), (hi - above, False)]
        points.append((hi + above * (not counts), True))
        letters = (self.name(r"\stat"), "F")
        return [(names | dict.fromkeys(letters, at), decision) for at, decision in points if math.isfinite(at)]

    def _chance(self, found: Names, decisions: Decisions, reader: Reader, event: Nodes, place: int | None) -> float:
        """Exactly for one count. Otherwise that of the test's region, the p-value, or by simulation."""
        outcomes = self.likelihood.outcomes(place or 0)
        if outcomes:
            return sum(mass * Reader(reader.names | self._samples(data)).holds(event) for data, mass in outcomes)
        rates = (found.get("pfa"), found.get("pd"))
        with suppress(Unreadable):
            if rates[place or 0] and (rate := chance_of_region(decisions, rates, reader, event, place or 0)) >= 0:
                return rate
        with suppress(Unreadable):
            if (rate := p_value(found.get("p_value"))(reader, event, place)) >= 0:
                return rate
        return self._simulated(reader, event, place or 0)

    def _simulated(self, reader: Reader, event: Nodes, place: int) -> float:
        """The chance of a tail, to five standard errors."""
        statistic, bound = members_of(event, RELATIONS)
        if (asked := (source(statistic), place)) not in self._draws:
            draws = (reader.names | self._samples(one) | self._lazily(one) for one in self.likelihood.draws(place))
            self._draws[asked] = np.array([Reader(names).value(statistic) for names in draws])
        hits = RELATIONS[event[len(statistic)].head](self._draws[asked], reader.value(bound))
        return reader.estimate(hits.mean(), 5 * hits.std() / math.sqrt(len(hits)) + 5 / len(hits))

    def candidates(self, name: str, reader: Reader) -> list[float]:
        statistic = reader.names.get("statistic")
        if name == self.name(r"\stat") and statistic not in (None, reader.names.get(self.name(r"\LLR"))):
            return [statistic, -statistic]
        if name.partition("(")[0] == self.name(r"\PD") and "glrt.pd" in self.numbers and "(" in name:
            return [self.numbers["glrt.pd"]]
        return super().candidates(name, reader)
