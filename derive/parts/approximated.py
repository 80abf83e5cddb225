"""A given rule's error rates by the central limit theorem, where a part asks for that in place of the exact sum."""

import math
import re
from dataclasses import replace

import sympy as sp
from scipy.special import ndtr

from derive.model.distributions import Named
from derive.model.results import Estimate
from derive.model.steps import Section, Step, step

_ASKED = re.compile(r"(normal|gaussian) approx|central limit|\bCLT\b", re.IGNORECASE)
_UNCORRECTED = re.compile(r"\b(no|not|without|ignor\w+)\b[^.]*\b(continuity|correction)", re.IGNORECASE)
_ADDITIVE = ("Binomial", "Poisson", "NegativeBinomial", "Gamma", "ChiSquared")


def by_the_normal_law(section: Section, words: str) -> Section:
    if not _ASKED.search(words):
        return section
    return replace(section, steps=tuple(_approximated(one, not _UNCORRECTED.search(words)) for one in section.steps))


def _approximated(one: Step, corrected: bool) -> Step:
    chance = one.data.get("chance") if one.rule == "error_rate" and one.data["criterion"] == "rule" else None
    if not (chance and one.data["box"] and isinstance(law := chance.law, Named) and law.family.name in _ADDITIVE):
        return one
    from scipy import stats

    name, keywords = law.family.scipy(*map(float, law.arguments))
    mean, variance = map(float, getattr(stats, name)(**keywords).stats())
    shift = sp.S.Half if corrected and law.discrete else 0
    ends = [(lo - shift, hi + shift) for lo, hi, _ in chance.region]
    scores = [[(float(end) - mean) / math.sqrt(variance) for end in pair] for pair in ends]
    value = Estimate(sum(float(ndtr(hi) - ndtr(lo) if lo < 0 else ndtr(-lo) - ndtr(-hi)) for lo, hi in scores))
    moments = [sp.Rational(f"{moment:.6g}") for moment in (mean, variance)]
    data = {"moments": moments, "ends": ends, "scores": scores, "value": value, "corrected": bool(shift)}
    return step("approximate_rate", **one.data, **data)
