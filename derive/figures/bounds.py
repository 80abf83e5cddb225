"""The Chernoff bound as its exponent varies, and a scatter plot of simulated data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from derive.figures.record import Array, Axis, Curve, Figure, Fill, Mark, Math, Points
from derive.model.results import Numbers


def chernoff_figure(mu: Callable[[float], float], priors: Array, symbol: sp.Symbol, numbers: Numbers) -> Figure:
    s = np.linspace(0, 1, 101)
    bounds = np.exp((1 - s) * np.log(priors[0]) + s * np.log(priors[1]) + [mu(one) for one in s])
    best, least = numbers["chernoff.s"].value, numbers["chernoff.bound"].value
    exact = numbers["map.error"].value if "map.error" in numbers else 0.0
    layers: tuple[Any, ...] = (
        Curve(s, bounds, "bound", 0),
        *[Curve([0, 1], [exact, exact], ("exact ", Math("P_e")), 1)] * (exact > 0),
        *[Mark(0.5, numbers["bhattacharyya.bound"].value, "Bhattacharyya")] * (abs(best - 0.5) > 0.1),
        Mark(best, least, "Chernoff"),
    )
    log = least < 0.01
    up = Axis("probability of error", None if log else 0, log=log)
    return Figure(Axis(symbol, 0, 1), up, layers, ("Every ", symbol, " gives a bound, and Chernoff's is the least."))


def scatter_figure(regions: Figure, draws: Sequence[Array], criterion: str) -> Figure:
    """A figure of decision regions, with each class's draws in place of its contour."""
    kept = (layer for layer in regions.layers if isinstance(layer, Fill | Curve))
    layers = [layer for layer in kept if isinstance(layer, Fill) or layer.style == "main"]
    planar = ((x.real, x.imag) if np.iscomplexobj(x) else (x[:, 0], x[:, 1]) for x in draws)
    dots = (Points(across, up, style=place) for place, (across, up) in enumerate(planar))
    caption = f"The first {len(draws[0])} draws of each class, in the regions of the {criterion} rule."
    return replace(regions, layers=(*layers, *dots), caption=caption)
