"""Coverage and calls: which droplets hold a cell, and on how much evidence."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.columns import CALLS
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.summary import BarcodeRanks
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures import donors
from ambiscope.qc.figures.axes import Axis, count_axis, log_axis, ratio_axis
from ambiscope.qc.figures.marks import Bins, Cloud, Histogram, PointLayer
from ambiscope.qc.figures.panel import FigurePanel, Frame, Handle, Patch
from ambiscope.qc.figures.style import CALL_COLOURS, GREY
from ambiscope.qc.headline import doublet_recall
from ambiscope.qc.selection import DROPPED, KEPT, Selection

_TOP_SCORE = 5


def panels(droplets: Droplets) -> Iterator[FigurePanel]:
    for m in droplets.modalities:
        ranks = droplets.run.summary.fitted.modalities[m].barcode_ranks
        if ranks and ranks.rank and droplets.has(f"n_{m}"):
            yield _ranks(droplets, m, ranks)
    depths = [droplets.depth_column(m) for m in droplets.modalities]
    if len(depths) == 2 and droplets.has(*depths):
        help_ = "Doublets are deep and empties shallow. One deep modality is enough for a call."
        yield _by_call(droplets, depths[0], depths[1], "RNA against ATAC coverage", help_)
    if droplets.has("tss_enrichment"):
        help_ = "Sound nuclei are deep and enriched. Shallow droplets score low by ArchR's rule."
        yield _by_call(droplets, "n_atac", "tss_enrichment", "TSS enrichment by depth", help_)
    if droplets.has("p_singlet"):
        yield _posterior(droplets)
    if droplets.has("doublet_score"):
        yield _doublet_score(droplets)
    for m in droplets.modalities:
        if droplets.has(f"n_{m}", f"n_{m}_informative"):
            help_ = "Only molecules that tell donors apart inform a call; with few, it is unsure."
            title = f"Informative {TRAITS[m].label} molecules"
            yield _by_call(droplets, f"n_{m}", f"n_{m}_informative", title, help_)
    yield from donors.panels(droplets)


def _by_call(droplets: Droplets, x: str, y: str, title: str, help_: str) -> FigurePanel:
    # By a plain majority, the singlets would take nearly every bin of a dense run.
    weights = np.maximum(droplets.call.count(np.arange(len(droplets))), 1) ** -0.7
    calls = [at for at, call in enumerate(CALLS) if call != "doublet" or droplets.tested_doublets]
    layers = [PointLayer(CALLS[at], CALL_COLOURS[CALLS[at]], weights[at]) for at in calls]
    layers.insert(0, PointLayer("dropped", GREY, weights[CALLS.index("singlet")]))
    across, up = (
        count_axis(droplets, column, singlets_only=False)
        if column.startswith("n_")
        else ratio_axis(droplets, f"min_{column}")
        for column in (x, y)
    )
    cloud = Cloud(across, up, layers)
    of_call = droplets.call.only(calls).code + 2

    def follow(selection: Selection) -> Patch:
        return Patch(traces=cloud.follow(np.where(selection.state == DROPPED, 1, of_call)))

    frame = Frame(
        id=f"{x}_by_{y}",
        title=title,
        help=help_ + cloud.caveat,
        data=cloud.traces,
        layout=cloud.layout | {"showlegend": True},
        handles=cloud.handles,
    )
    return FigurePanel(frame, follow)


def _posterior(droplets: Droplets) -> FigurePanel:
    values = droplets.values("p_singlet")
    axis = Axis("Posterior probability of a singlet", values, 0, 1, cutoff="min_p_singlet")
    bars = Histogram(axis, CALL_COLOURS["singlet"])
    tallest = max(np.bincount(axis.bins(50)).max(), 10)
    # On a log scale, a bar stacked on another would be too short to see.
    layout = bars.layout | {
        "barmode": "overlay",
        "yaxis": {"title": {"text": "Droplets"}} | log_axis(0.7, tallest * 1.3),
    }
    everything = np.bincount(axis.bins(50), minlength=51)[:-1]
    frame = Frame(
        id="p_singlet",
        title="Certainty of the calls",
        help="All tested droplets. Most should lie at either end; those between are ambiguous.",
        data=[bars.traces[0] | {"zorder": 1}, bars.traces[1] | {"name": "all", "y": everything}],
        layout=layout,
        handles=axis.handles("x"),
    )
    return FigurePanel(frame, lambda selection: Patch(traces=bars.follow(selection)[:1]))


def _doublet_score(droplets: Droplets) -> FigurePanel:
    values = np.minimum(droplets.values("doublet_score"), _TOP_SCORE)
    title = f"Doublet score ({_TOP_SCORE} or more is drawn at {_TOP_SCORE})"
    axis = Axis(title, values, 0, _TOP_SCORE, cutoff="max_doublet_score")
    bars = Histogram(axis, CALL_COLOURS["singlet"])
    doublets = np.bincount(axis.bins(50)[droplets.call.among(["doublet"])], minlength=51)[:-1]
    tallest = max(np.bincount(axis.bins(50))[:50].max(), 10)
    called = {"name": "doublets", "y": doublets, "marker": {"color": CALL_COLOURS["doublet"]}}
    kept, dropped = bars.traces
    frame = Frame(
        id="doublet_score",
        title="Evidence for a second cell",
        help="From counts and depth, without alleles: 1 is 90% sure of two cells, and 2 is 99%. "
        "Singlets that score high may be two cells of one type.",
        data=[kept | {"zorder": 1, "opacity": 0.75}, dropped, dropped | called],
        layout=bars.layout
        | {"barmode": "overlay", "showlegend": True}
        | {"yaxis": {"title": {"text": "Droplets"}} | log_axis(0.7, tallest * 1.3)},
        handles=axis.handles("x"),
    )
    note = doublet_recall([droplets])
    return FigurePanel(frame, lambda selection: Patch(traces=bars.follow(selection), note=note))


def _ranks(droplets: Droplets, m: Modality, curve: BarcodeRanks) -> FigurePanel:
    molecules, first = np.unique(curve.molecules, return_index=True)
    rank = np.array(curve.rank)[first]
    depth = droplets.values(f"n_{m}")
    nearest = np.searchsorted((molecules[1:] + molecules[:-1]) / 2, depth)
    bins = Bins(np.where(np.isnan(depth), len(rank), nearest), len(rank))

    def follow(selection: Selection) -> Patch:
        counts = bins.count(selection.state)
        some = counts[KEPT] > 0
        share = np.round(counts[KEPT][some] / counts.sum(axis=0)[some], 2)
        marker = {"color": TRAITS[m].colour, "size": 7, "opacity": share.clip(0.1).tolist()}
        kept = {"x": rank[some], "y": molecules[some], "customdata": share, "marker": marker}
        return Patch(traces=[{}, kept])

    frame = Frame(
        id=f"ranks_{m}",
        title=f"{TRAITS[m].label} barcode ranks",
        help="Every barcode by depth, coloured as far as those of that depth are kept. "
        "Cells should end at the cliff; the plateau below it is the soup.",
        data=[
            {
                "type": "scatter",
                "mode": "lines",
                "x": curve.rank,
                "y": curve.molecules,
                "line": {"color": GREY, "width": 3},
                "hovertemplate": "rank %{x:,}: %{y:,} molecules<extra></extra>",
            },
            {
                "type": "scatter",
                "mode": "markers",
                "hovertemplate": "%{y:,} molecules: %{customdata:.0%} kept<extra></extra>",
            },
        ],
        layout={
            "xaxis": {"title": {"text": "Rank"}} | log_axis(0.9, max(curve.rank) * 1.3),
            "yaxis": {"title": {"text": f"{TRAITS[m].label} molecules"}}
            | log_axis(0.9, max(*curve.molecules, 1) * 1.5),
        },
        handles=[Handle(cutoff=f"min_n_{m}", axis="y")],
    )
    return FigurePanel(frame, follow)
