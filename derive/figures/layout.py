"""From a figure's data to a drawing of a given size."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from derive.figures.drawing import BLACK, DOTTED, FINE, Colour, Dots, Drawing, Pen, Size, Text, pen
from derive.figures.geometry import clipped_line, clipped_outline, pieces, sampled, thinned
from derive.figures.lettering import Lettering
from derive.figures.placement import InkMap
from derive.figures.record import (
    Array,
    Band,
    Curve,
    Figure,
    Fill,
    Label,
    Layer,
    Mark,
    Note,
    Points,
    Rule,
    Series,
    Stems,
    runs,
)
from derive.figures.scales import DIGIT, extent, scale, with_ticks_at

BELOW, RIGHT, ROW, KEY = 1.15, 0.35, 0.42, 0.75
"""In centimetres: the room below and to the right of the plot, a line of text, and a legend's sample."""
MOST_DOTS = 500


def lay_out(figure: Figure, size: Size, lettering: Lettering) -> Drawing:
    """The legend goes in a free corner, or above the plot where there is none."""
    if lettering.statistics:
        figure = replace(figure, layers=tuple(map(_with_verdict, figure.layers)))
    layout = _Layout(figure, size, lettering, legend_above=False)
    if not layout.place_legend():
        layout = _Layout(figure, size, lettering, legend_above=True)
        layout.place_legend()
    layout.place_labels()
    return layout.drawing


def _with_verdict(layer: Layer) -> Layer:
    if isinstance(layer, Band) and layer.verdicts:
        return replace(layer, label=layer.verdicts[0], shorter=layer.verdicts[1:])
    return layer


def _data(figure: Figure, name: str) -> Array:
    values = [getattr(layer, name, ()) for layer in figure.layers]
    if name == "y" and any(isinstance(layer, Stems) for layer in figure.layers):
        values.append(0.0)
    return np.concatenate([np.ravel(np.asarray(value, dtype=float)) for value in [(), *values]])


def _box(start: Iterable[float], end: Iterable[float]) -> Array:
    (left, bottom), (right, top) = start, end
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]])


class _Layout:
    def __init__(self, figure: Figure, size: Size, lettering: Lettering, legend_above: bool) -> None:
        self.figure, self.lettering, self.legend_above = figure, lettering, legend_above
        self.keyed = [
            replace(layer, label=self._shortened(layer.label, size.width - 2.6))
            for layer in figure.layers
            if isinstance(layer, Series) and runs(layer.label) and not layer.inline
        ]
        self.keyed.sort(key=lambda layer: isinstance(layer, Fill))
        self.key_width = KEY + max((lettering.size(layer.label)[0] for layer in self.keyed), default=0)
        self.columns = max(1, int((size.width - 1.4) / (self.key_width + 0.25))) if legend_above else 1
        self.rows = -(-len(self.keyed) // self.columns)
        self.strip = 0.55 * any(isinstance(layer, Band) for layer in figure.layers)
        self.drawing = self._frame(size, 0.2 + self.strip + legend_above * ROW * self.rows)
        self.corner = self.drawing.corner
        self.ink = InkMap(self.corner)
        self.cells: dict[Fill, Array] = {}
        self.paths: dict[Curve, list[Array]] = {}
        for layer in figure.layers:
            self._draw(layer)

    def _frame(self, size: Size, above: float) -> Drawing:
        x, y = self.figure.x, self.figure.y
        dotted = any(isinstance(layer, Points | Stems) for layer in self.figure.layers)
        across = extent(x, _data(self.figure, "x"), 0.04 * dotted, grounded=False)
        up = extent(y, _data(self.figure, "y"), 0.08, grounded=True)
        height = max(size.height - BELOW - above, 1.5)
        digits = max((len(text) for _, text in scale(y, up, height, upright=True).ticks), default=1)
        width = size.width - RIGHT - 0.85 - DIGIT * (min(digits, 5) if y.log else digits)
        widest = max((len(text) for _, text in scale(x, across, width, upright=False).ticks), default=1)
        width -= max(DIGIT * widest / 2 - RIGHT, 0) * (not x.log)
        if self.figure.equal:
            shape = min(max((across[1] - across[0]) / (up[1] - up[0]), 0.5), 3.0)
            width, height = min(width, height * shape), min(height, width / shape)
        scales = scale(x, across, width, upright=False), scale(y, up, height, upright=True)
        cuts = [layer.x for layer in self.figure.layers if isinstance(layer, Rule) and layer.ticked]
        return Drawing(with_ticks_at(scales[0], cuts, width), scales[1], np.array([width, height]))

    def _places(self, layer: Series | Mark) -> Array:
        shares = [np.atleast_1d(self.drawing.x.share(layer.x)), np.atleast_1d(self.drawing.y.share(layer.y))]
        return np.column_stack(shares) * self.corner

    def _across(self, value: float) -> float:
        return float(self.drawing.x.share(value) * self.corner[0])

    def _visible(self, places: Array) -> Array:
        return places[((places > -1e-6) & (places < self.corner + 1e-6)).all(axis=1)]

    def _draw(self, layer: object) -> None:
        match layer:
            case Curve():
                self.paths[layer] = [thinned(path) for path in clipped_line(self._places(layer), self.corner)]
                for path in self.paths[layer]:
                    self._line(path, pen(layer.style))
            case Fill():
                outlines = [thinned(clipped_outline(path, self.corner)) for path in pieces(self._places(layer))]
                self.cells[layer] = self.ink.add_area(outlines)
                if outlines:
                    self.drawing.areas.append((outlines, self._colour_of(layer)))
                    self._underline(layer, np.vstack(outlines))
            case Points():
                places = self._visible(self._places(layer))
                self._dots(Dots(places[:: len(places) // MOST_DOTS + 1], pen(layer.style), 1.8 - (len(places) > 60)))
            case Stems():
                self._stems(layer)
            case Mark():
                self._dots(Dots(self._visible(self._places(layer)), pen("main"), 2.0))
            case Rule() if 0 <= (across := self._across(layer.x)) <= self.corner[0]:
                self._line(np.array([[across, 0], [across, self.corner[1]]]), DOTTED)
            case Band():
                self._band(layer)

    def _is_tail(self, fill: Fill) -> bool:
        """Whether it is a probability under a curve, which may be thin."""
        y = np.asarray(fill.y)
        return not self.figure.equal and fill.style != "guide" and y[0] == y[-1] == y.min() == 0

    def _colour_of(self, fill: Fill) -> Colour:
        return pen(fill.style).shade if self._is_tail(fill) else pen(fill.style).tint

    def _underline(self, fill: Fill, outline: Array) -> None:
        """A tail that is too thin to see is marked along the axis, unless a band shows where it lies."""
        if self._is_tail(fill) and not self.strip and outline[:, 1].max(initial=0) < 0.12 and len(outline):
            ends = np.array([[outline[:, 0].min(), 0.04], [outline[:, 0].max(), 0.04]])
            self._line(ends, Pen(pen(fill.style).colour, width=2.4))

    def _line(self, path: Array, stroke: Pen) -> None:
        self.drawing.lines.append((path, stroke))
        self.ink.add_line(path)

    def _dots(self, dots: Dots) -> None:
        if len(dots.places):
            self.drawing.dots.append(dots)
        for place in dots.places:
            self.ink.add_box(place, np.full(2, 0.07 * dots.radius))

    def _stems(self, layer: Stems) -> None:
        series = [other for other in self.figure.layers if isinstance(other, Stems)]
        stops = np.unique(np.concatenate([self._places(other)[:, 0] for other in series]))
        spacing = min(0.14, np.diff(stops).min(initial=1.0) / (len(series) + 0.5))
        tops = self._places(layer) + [spacing * (series.index(layer) - (len(series) - 1) / 2), 0]
        tops = self._visible(tops[tops[:, 1] > 0.002])
        base = float(np.clip(self.drawing.y.share(0), 0, 1) * self.corner[1])
        if base:
            self._line(np.array([[0, base], [self.corner[0], base]]), FINE)
        for top in tops:
            self._line(
                np.array([[top[0], base], top]), replace(pen(layer.style), dash=(), width=min(0.7, 12 * spacing))
            )
        self._dots(Dots(tops, pen(layer.style), min(max(16 * spacing, 0.9), 1.8)))

    def _band(self, band: Band) -> None:
        left, right = self._ends(band)
        bottom, top = self.corner[1] + 0.08, self.corner[1] + 0.08 + ROW
        if right > left:
            outline = _box((left, bottom), (right, top))
            self.drawing.areas.append(([outline], pen(band.style).tint))
            self.drawing.lines.append((outline, FINE))
        # The bands read alike: if one must do without its full label, so do the others.
        bands = (layer for layer in self.figure.layers if isinstance(layer, Band))
        level = min(max(min(self._fitting(other), default=0) for other in bands), len(band.shorter))
        labels = [label for place, label in self._fitting(band).items() if place >= level]
        self.drawing.texts += [Text(np.array([left + right, bottom + top]) / 2, label) for label in labels[:1]]

    def _ends(self, band: Band) -> tuple[float, float]:
        left, right = (min(max(self._across(end), 0), self.corner[0]) for end in (band.lo, band.hi))
        return left, right

    def _fitting(self, band: Band) -> dict[int, Label]:
        """Its labels that are narrow enough, by their place among its choices."""
        left, right = self._ends(band)
        choices = enumerate((band.label, *band.shorter))
        return {place: label for place, label in choices if self.lettering.size(label)[0] < right - left}

    def _shortened(self, label: Label, room: float) -> Label:
        excess = self.lettering.size(label)[0] - room
        if excess <= 0:
            return label
        longest = max((run for run in runs(label) if isinstance(run, str)), key=len, default="")
        kept = longest[: max(len(longest) - int(excess / 0.15) - 3, 3)].rstrip() + "..."
        return tuple(kept if run is longest else run for run in runs(label))

    def place_legend(self) -> bool:
        """Whether there was room for it."""
        if not self.keyed:
            return True
        size, free = np.array([self.key_width, ROW * self.rows]), True
        start = np.array([0.0, self.corner[1] + self.strip + 0.1 + size[1]])
        if not self.legend_above:
            centre, free = self.ink.corner(size + 0.1)
            self.ink.add_box(centre, size)
            start = centre + size * [-0.5, 0.5]
        for number, layer in enumerate(self.keyed):
            row, column = divmod(number, self.columns)
            place = start + [column * (self.key_width + 0.25), -ROW * (row + 0.5)]
            if isinstance(layer, Curve):
                self.drawing.lines.append((np.array([place, place + [KEY - 0.15, 0]]), pen(layer.style)))
            elif isinstance(layer, Fill):
                swatch = _box(place + [0.28, -0.12], place + [KEY - 0.13, 0.12])
                self.drawing.areas.append(([swatch], self._colour_of(layer)))
            else:
                self.drawing.dots.append(Dots(np.array([place + [KEY - 0.3, 0]]), pen(layer.style)))
            self.drawing.texts.append(Text(place + [KEY, 0], layer.label, centred=False))
        return free

    def place_labels(self) -> None:
        """Those with the least choice of place go first."""
        labelled = [layer for layer in self.figure.layers if runs(layer.label)]
        for mark in self._merged([layer for layer in labelled if isinstance(layer, Mark)]):
            self._beside(mark.label, self._places(mark), 0.1)
        for kind in (Rule, Fill, Curve, Note):
            for layer in labelled[:: -1 if kind is Fill else 1]:  # A small area's pointer must not cross a label.
                if isinstance(layer, kind):
                    self._label(layer)

    def _label(self, layer: object) -> None:
        match layer:
            case Rule() if 0 <= (across := self._across(layer.x)) <= self.corner[0]:
                heights = np.linspace(0.97, 0.3, 12) * self.corner[1]
                self._beside(layer.label, np.column_stack([np.full(12, across), heights]), 0.05)
            case Fill(inline=True) if self.cells[layer].any():
                if (centre := self.ink.within(self.cells[layer], self.lettering.size(layer.label))) is None:
                    self._beside(layer.label, self.ink.heart(self.cells[layer])[None], 0.35, needed=False)
                else:
                    self._write(centre, layer.label)
            case Curve(inline=True) if self.paths[layer]:
                self._beside(layer.label, self._clearest(layer), 0.06, pen(layer.style).colour)
            case Note():
                self._write(self.ink.corner(self.lettering.size(layer.label) + 0.25)[0], layer.label)

    def _merged(self, marks: list[Mark]) -> list[Mark]:
        """One label for dots that fall on one spot."""
        merged: list[Mark] = []
        for mark in (mark for mark in marks if len(self._visible(self._places(mark)))):
            for number, other in enumerate(merged):
                if abs(self._places(mark) - self._places(other)).max() < 0.06:
                    merged[number] = replace(other, label=(*runs(other.label), ", ", *runs(mark.label)))
                    break
            else:
                merged.append(mark)
        return merged

    def _clearest(self, curve: Curve) -> Array:
        """Points of a curve, those farthest from other curves and from the edges first."""
        own = np.vstack([sampled(path, 0.25) for path in self.paths[curve]])
        others = [sampled(path, 0.1) for other, paths in self.paths.items() if other is not curve for path in paths]
        clearance = 2 * np.minimum(own, self.corner - own).min(axis=1) + 0.3
        for other in others:
            clearance = np.minimum(clearance, np.hypot(*np.moveaxis(own[:, None] - other[None], -1, 0)).min(axis=1))
        return own[np.argsort(-clearance.round(6), kind="stable")[:16]]

    def _beside(self, label: Label, targets: Array, gap: float, colour: Colour = BLACK, needed: bool = True) -> None:
        """Put a label by the first target that has room, with a pointer if it ends up some way off."""
        size = self.lettering.size(label)
        centre, target = self.ink.near(targets, size, gap)
        if not needed and not self.ink.is_free(centre, size):
            return
        edge = np.clip(target, centre - size / 2, centre + size / 2)
        if np.hypot(*(edge - target)) > 0.24:
            self._line(np.array([edge, target]), FINE)
        self._write(centre, label, colour)

    def _write(self, centre: Array, label: Label, colour: Colour = BLACK) -> None:
        self.drawing.texts.append(Text(centre, label, colour))
        self.ink.add_box(centre, self.lettering.size(label), weight=3.0)
