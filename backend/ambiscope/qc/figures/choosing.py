"""What each cutoff would cost and gain."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.qc.cutoffs import Bound, rho_limit
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.panel import FigurePanel, Frame, Json, Patch
from ambiscope.qc.figures.style import CUTOFF, INK
from ambiscope.qc.selection import Selection
from ambiscope.qc.suggestion import suggest

STEPS = np.arange(201) / 200


def panels(droplets: Droplets, bound: Bound) -> Iterator[FigurePanel]:
    for m in droplets.modalities:
        if len(droplets.of_singlets(f"rho_{m}")):
            yield _panel(droplets, m, bound)


class TradeOff:
    """Cells kept, and the ambient share of their molecules, at each of the `STEPS`."""

    def __init__(self, droplets: Droplets, m: Modality, bound: Bound) -> None:
        cut_on, rho = droplets.values(rho_limit(m).column(bound)), droplets.values(f"rho_{m}")
        self._known = ~np.isnan(cut_on) & ~np.isnan(rho)
        self._step = np.searchsorted(STEPS, np.nan_to_num(cut_on).clip(0, 1))
        self._molecules = np.nan_to_num(droplets.values(droplets.depth_column(m)), nan=1)
        self._ambient = self._molecules * rho

    def of(self, chosen: Bool) -> tuple[I64, F64]:
        rows = np.flatnonzero(chosen & self._known)
        step = self._step.take(rows)
        cells, ambient, molecules = (
            np.bincount(step, weights, len(STEPS)).cumsum()
            for weights in (None, self._ambient.take(rows), self._molecules.take(rows))
        )
        return cells, np.round(ambient / np.maximum(molecules, 1), 5)


def _panel(droplets: Droplets, m: Modality, bound: Bound) -> FigurePanel:
    curve, limit = TradeOff(droplets, m, bound), rho_limit(m)
    suggestion = suggest(droplets, m, bound)

    def follow(selection: Selection) -> Patch:
        cells, left = curve.of(selection.kept_without(limit.name))
        some = np.flatnonzero(np.diff(cells, prepend=0))
        line = {"x": left[some], "y": cells[some], "customdata": STEPS[some]}
        at = np.flatnonzero(suggestion.value == STEPS) if suggestion else some[:0]
        cells_now, left_now = (values[-1:] for values in curve.of(selection.kept))
        note = (
            f"{cells_now[0]:,} cells at {left_now[0]:.1%}; uncut, {cells[-1]:,} at {left[-1]:.1%}."
        )
        if not cells_now[0]:
            note = "No kept droplet has an estimate."
        marks = [{"x": left[at], "y": cells[at]}, {"x": left_now, "y": cells_now}]
        return Patch(traces=[line, *marks], note=note)

    def mark(name: str, marker: Json) -> Json:
        return {"type": "scatter", "mode": "markers", "hoverinfo": "skip"} | {
            "name": name,
            "marker": marker,
            "cliponaxis": False,
        }

    frame = Frame(
        id=f"trade_off_{m}",
        title=f"Cells kept against {TRAITS[m].label} contamination left",
        help="Each point is a cutoff, with the others as they are. Where the curve is flat, "
        "contamination falls at little cost; where it is steep, cells go for little gain.",
        data=[
            {
                "type": "scatter",
                "mode": "lines",
                "showlegend": False,
                "line": {"color": TRAITS[m].colour, "width": 2.5},
                "hovertemplate": "ρ ≤ %{customdata}: %{y:,} cells, %{x:.1%}<extra></extra>",
            },
            mark(
                f"suggested, ρ ≤ {suggestion.value}" if suggestion else "suggested",
                {"symbol": "circle-open", "size": 15, "color": INK, "line": {"width": 2}},
            ),
            mark("your cutoff", {"size": 9, "color": CUTOFF}),
        ],
        layout={
            "showlegend": True,
            "xaxis": {
                "title": {"text": f"Ambient share of the kept {TRAITS[m].label} molecules"},
                "tickformat": ".1~%",
                "rangemode": "tozero",
            },
            "yaxis": {"title": {"text": "Cells kept"}, "rangemode": "tozero"},
        },
    )
    return FigurePanel(frame, follow)
