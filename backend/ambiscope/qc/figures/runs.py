"""Several runs in one figure."""

from collections.abc import Sequence

import numpy as np

from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.qc.figures.axes import rho_axis
from ambiscope.qc.figures.panel import Frame, Json
from ambiscope.qc.figures.style import group_colour, plain, shade
from ambiscope.qc.selection import Selection

_BINS = 40
_MOST_IN_LEGEND = 6  # more would leave the lines no room


def overlays(runs: Sequence[tuple[str, Selection]]) -> list[Frame]:
    """For each modality, the distribution of the ambient fraction in each named run."""
    return [frame for m in MODALITIES if (frame := _overlay(runs, m))]


def _overlay(runs: Sequence[tuple[str, Selection]], m: Modality) -> Frame | None:
    axes = {
        index: rho_axis(selection.droplets, m, selection.cutoffs.bound)
        for index, (_, selection) in enumerate(runs)
        if len(selection.droplets.of_singlets(f"rho_{m}"))
    }
    if not axes:
        return None
    widest = max(axes.values(), key=lambda axis: axis.high)
    edges = widest.edges(_BINS)
    whole: list[Json] = []
    kept: list[Json] = []
    for index, axis in axes.items():
        name, selection = runs[index]
        singlets = selection.droplets.singlet & axis.known
        for traces, rows, line in (
            (whole, singlets, {"color": shade(group_colour(index), 0.55), "width": 1}),
            (kept, singlets & selection.kept, {"color": group_colour(index), "width": 2}),
        ):
            counts = np.bincount(np.searchsorted(edges[1:-1], axis.values[rows]), minlength=_BINS)
            shares = np.round(counts / max(singlets.sum(), 1), 5)
            traces.append(
                {
                    "type": "scatter",
                    "mode": "lines",
                    "x": edges,
                    "y": np.r_[shares, shares[-1]],
                    "line": line | {"shape": "hv"},
                    "name": plain(name),
                    "text": plain(name),
                    "showlegend": traces is kept,
                    "hovertemplate": "%{text}: %{y:.1%}<extra></extra>",
                }
            )
    has_legend = len(runs) <= _MOST_IN_LEGEND
    return Frame(
        id=f"runs_rho_{m}",
        title=f"{TRAITS[m].label} ambient fraction by run",
        help="Each run's singlets: bold where they are kept, and faint where they are dropped."
        + ("" if has_legend else " Point at a line for its run."),
        data=[*whole, *kept],
        layout={
            "showlegend": has_legend,
            "height": 360,
            "xaxis": widest.layout(),
            "yaxis": {
                "title": {"text": "Share of the run's singlets"},
                "tickformat": ".1~%",
                "rangemode": "nonnegative",
            },
        },
        handles=widest.handles("x"),
    )
