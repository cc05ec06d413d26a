"""Ways to draw droplets. Each bins them once, and counts the bins again for each selection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import I64, Bool
from ambiscope.qc.figures.axes import Axis
from ambiscope.qc.figures.panel import Json
from ambiscope.qc.figures.style import GREY, plain, shade
from ambiscope.qc.selection import DROPPED, KEPT, Selection

_MOST_POINTS = 2500


class Bins:
    """Counts of droplets by layer and bin. Bin `size` is for those that cannot be drawn."""

    def __init__(self, bin_of: I64, size: int, layers: int = KEPT + 1) -> None:
        self._first = bin_of * layers
        self._shape = (size + 1, layers)

    def count(self, layer: I64 | Bool) -> I64:
        counts = np.bincount(self._first + layer, minlength=self._shape[0] * self._shape[1])
        return counts.reshape(self._shape)[:-1].T


def crossed(rows: I64, n_rows: int, columns: I64, n_columns: int) -> I64:
    """The bin in a grid, from the bins along its sides."""
    inside = (rows < n_rows) & (columns < n_columns)
    return np.where(inside, rows * n_columns + columns, n_rows * n_columns)


class Histogram:
    def __init__(self, axis: Axis, colour: str, bins: int = 50) -> None:
        self._bins = Bins(axis.bins(bins), bins)
        bars = {"type": "bar", "x": axis.centres(bins), "hovertemplate": "%{y:,} near %{x}"}
        self.traces: list[Json] = [
            bars | {"name": "kept", "marker": {"color": colour}},
            bars | {"name": "dropped", "marker": {"color": GREY}},
        ]
        self.layout: Json = {
            "barmode": "stack",
            "bargap": 0.06,
            "xaxis": axis.layout() | {"showgrid": False},
            "yaxis": {"title": {"text": "Droplets"}, "rangemode": "nonnegative"},
        }

    def follow(self, selection: Selection) -> list[Json]:
        counts = self._bins.count(selection.state)
        return [{"y": counts[KEPT]}, {"y": counts[DROPPED]}]


@dataclass(frozen=True)
class PointLayer:
    name: str
    colour: str
    weight: float = 1  # a bin takes the colour of the layer with the most weight in it


def kept_and_dropped(colour: str) -> list[PointLayer]:
    """The layers of `Selection.state`. A bin is grey only when it has nothing kept."""
    return [PointLayer("dropped", GREY, 1e-9), PointLayer("kept", colour)]


class Cloud:
    """A scatter: of points where they are few, and otherwise of bins, darker where fuller.

    Layers count from 1; a droplet in layer 0 is not drawn.
    """

    _COLUMNS, _ROWS, _SHADES = 72, 50, 32

    def __init__(self, x: Axis, y: Axis, layers: Sequence[PointLayer]) -> None:
        self._layers = layers
        self.layout: Json = {"xaxis": x.layout(), "yaxis": y.layout()}
        self.handles = x.handles("x") + y.handles("y")
        self._drawn = np.flatnonzero(x.known & y.known)
        self._bins = None
        if len(self._drawn) <= _MOST_POINTS:
            self._points = np.round([x.clipped(), y.clipped()], 4)[:, self._drawn]
            self.traces = [self._markers(layer) for layer in layers]
        else:
            grid = crossed(y.bins(self._ROWS), self._ROWS, x.bins(self._COLUMNS), self._COLUMNS)
            # Not the fullest bin: one pile at an axis's end would bleach all the others.
            self._full = max(np.quantile(np.unique_counts(grid[self._drawn]).counts, 0.99), 8)
            self._bins = Bins(grid, self._ROWS * self._COLUMNS, len(layers) + 1)
            keys = [self._markers(layer) | {"x": [None], "y": [None]} for layer in layers]
            self.traces = [self._heatmap(x, y), *keys]

    @property
    def caveat(self) -> str:
        return " A bin shows the rarer kind where that is enriched." if self._bins else ""

    def _markers(self, layer: PointLayer) -> Json:
        size, opacity = (5, 0.55) if len(self._drawn) < 1000 else (4, 0.3)
        return {
            "type": "scatter",
            "mode": "markers",
            "name": plain(layer.name),
            "marker": {"color": layer.colour, "size": size, "opacity": opacity},
            "cliponaxis": False,
            "hovertemplate": "%{x:,}, %{y:,}",
        }

    def _heatmap(self, x: Axis, y: Axis) -> Json:
        """One colour scale holds a ramp for each layer, end to end, after a clear zero."""
        top = len(self._layers) * self._SHADES
        scale: list[tuple[float, str]] = [(0, "rgba(255,255,255,0)")]
        for index, layer in enumerate(self._layers):
            first = index * self._SHADES + 1
            ramp = ((0, 0.55), (self._SHADES * 0.6, 0), (self._SHADES - 1, -0.45))
            scale += [((first + at) / top, shade(layer.colour, amount)) for at, amount in ramp]
        return {
            "type": "heatmap",
            "x": x.edges(self._COLUMNS),
            "y": y.edges(self._ROWS),
            "zmin": 0,
            "zmax": top,
            "xgap": 0.001,  # with none, Plotly sets an inline style that the page's policy forbids
            "colorscale": scale,
            "showscale": False,
            "hoverinfo": "skip",
        }

    def follow(self, layer: I64) -> list[Json]:
        if self._bins is None:
            of_point = layer.take(self._drawn)
            points = (self._points[:, of_point == n + 1] for n in range(len(self._layers)))
            return [{"x": x, "y": y} for x, y in points]
        counts = self._bins.count(layer)[1:]
        top = np.argmax(counts * np.array([[each.weight] for each in self._layers]), axis=0)
        count = np.take_along_axis(counts, top[None], axis=0)[0]
        fullness = np.sqrt(np.maximum(count - 1, 0) / self._full).clip(max=0.999)
        z = np.where(count, 1 + top * self._SHADES + (fullness * self._SHADES).astype(int), 0)
        return [{"z": z.reshape(self._ROWS, self._COLUMNS)}, *[{}] * len(self._layers)]


class Crosstab:
    """A table of counts as a heatmap, with the counts written in where there is room."""

    def __init__(self, rows: Sequence[str], columns: Sequence[str], colour: str) -> None:
        self._written = max(len(rows), len(columns)) <= 14
        self.trace: Json = {
            "type": "heatmap",
            "colorscale": [(0, "#ffffff"), (0.02, shade(colour, 0.88)), (1, colour)],
            "zmin": 0,
            "zmax": 1,
            "xgap": 1,
            "ygap": 1,
            "showscale": False,
            "hovertext": [[plain(f"{row} / {column}") for column in columns] for row in rows],
            "hovertemplate": "%{hovertext}: %{customdata:,}<extra></extra>",
        }
        if self._written:
            self.trace |= {"texttemplate": "%{text}", "textfont": {"size": 10}}

    def follow(self, counts: I64) -> Json:
        z = np.round(np.log1p(counts) / np.log1p(max(counts.max(initial=0), 1)), 2)
        text = {"text": np.where(counts, counts.astype(str), "")} if self._written else {}
        return {"z": z, "customdata": counts} | text
