"""The antibodies: how much of them is soup, by droplet and by antibody."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.surface import Surface
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.axes import Axis, count_axis, log_axis, share_axis
from ambiscope.qc.figures.marks import Cloud, Histogram, PointLayer, kept_and_dropped
from ambiscope.qc.figures.panel import FigurePanel, Frame, Patch
from ambiscope.qc.figures.style import CUTOFF, GREY, plain
from ambiscope.qc.matrices import rows_among
from ambiscope.qc.selection import KEPT, Selection

_COLOUR = "#a8447e"
_LEAST_MEAN, _LABELLED = 0.05, 8


def panels(droplets: Droplets) -> Iterator[FigurePanel]:
    if not droplets.run.summary.fitted.antibody_soup:
        return
    rho = share_axis(droplets, "rho_adt", "Antibody ambient fraction (ρ)", "max_rho_adt")
    yield _histogram(rho)
    yield _against_depth(droplets, rho)
    if (
        droplets.singlet.any()
        and droplets.counts
        and (found := Surface.antibodies(droplets.counts))
    ):
        yield _against_soup(droplets, found)


def _histogram(rho: Axis) -> FigurePanel:
    bars = Histogram(rho, _COLOUR)
    frame = Frame(
        id="rho_adt",
        title="Antibody ambient fraction",
        help="The share of each singlet's antibody counts that is background. It is high in "
        "cells that the panel has few markers for, so see what a cutoff drops.",
        data=bars.traces,
        layout=bars.layout,
        handles=rho.handles("x"),
    )
    return FigurePanel(frame, lambda selection: Patch(traces=bars.follow(selection)))


def _against_depth(droplets: Droplets, rho: Axis) -> FigurePanel:
    layers = [*kept_and_dropped(_COLOUR), PointLayer("kept aggregate", CUTOFF, 1e9)]
    cloud = Cloud(count_axis(droplets, "n_adt"), rho, layers)
    aggregate = droplets.values("aggregate") == 1

    def follow(selection: Selection) -> Patch:
        kept = aggregate & (selection.state == KEPT)
        note = f"Aggregates among those kept: {kept.sum():,}." * droplets.has("aggregate")
        return Patch(traces=cloud.follow(selection.state + kept), note=note)

    frame = Frame(
        id="rho_adt_by_depth",
        title="Ambient fraction against antibody counts",
        help="An aggregate has far more of nearly every antibody than cells do.",
        data=cloud.traces,
        layout=cloud.layout | {"showlegend": True},
        handles=cloud.handles,
    )
    return FigurePanel(frame, follow)


def _against_soup(droplets: Droplets, antibodies: Surface) -> FigurePanel:
    sound = droplets.singlet & (droplets.values("aggregate") != 1)
    cells = antibodies.dense(rows_among(droplets.counted, droplets.barcodes[sound]))
    soup = [droplets.run.summary.fitted.antibody_soup[name] for name in antibodies.names]
    x, y = np.maximum([soup, cells.sum(axis=0) / max(len(cells), 1)], _LEAST_MEAN).round(2)
    low, high = min(x.min(), y.min()) / 1.5, max(x.max(), y.max()) * 2
    names, most = list(map(plain, antibodies.names)), np.sort(x)[-_LABELLED:][0]
    line = {"mode": "lines", "line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip"}
    frame = Frame(
        id="antibody_soup",
        title="Each antibody in the soup and on cells",
        help="Mean counts. An antibody on the dotted line is hardly more than background; one "
        "far to the right could be used at a lower concentration.",
        data=[
            {"type": "scatter", "x": [low, high], "y": [low, high]} | line,
            {
                "type": "scatter",
                "mode": "markers+text",
                "x": x,
                "y": y,
                "text": [name * bool(at >= most) for name, at in zip(names, x, strict=True)],
                "textposition": "top center",
                "textfont": {"size": 10},
                "hovertext": names,
                "marker": {"color": _COLOUR, "size": 6},
                "hovertemplate": "%{hovertext}: %{x:,} and %{y:,}<extra></extra>",
            },
        ],
        layout={
            "xaxis": {"title": {"text": "In an empty droplet"}} | log_axis(low, x.max() * 2),
            "yaxis": {"title": {"text": "In a singlet"}} | log_axis(low, high),
        },
    )
    return FigurePanel(frame, lambda selection: Patch())
