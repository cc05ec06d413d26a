"""The hashtags: how each stained, and how they agree with the donors."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.arrays import I32, Bool
from ambiscope.base.surface import Surface
from ambiscope.base.user_files.donors import some
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.axes import Axis, log_axis
from ambiscope.qc.figures.marks import Crosstab, Histogram
from ambiscope.qc.figures.panel import FigurePanel, Frame, Json, Patch
from ambiscope.qc.figures.style import BOTH, CALL_COLOURS, CUTOFF, GREY, SOUP, named_axis, plain
from ambiscope.qc.matrices import rows_among
from ambiscope.qc.selection import Selection

_BINS, _BANDWIDTH = 70, 0.2  # of log counts
_FULL_HEIGHT = 30  # droplets; fewer make a lower curve


def panels(droplets: Droplets) -> Iterator[FigurePanel]:
    if not (samples := droplets.run.summary.fitted.samples):
        return
    names = [each.sample + " (no cells)" * (not each.singlets) for each in samples]
    if droplets.counts and (hashtags := Surface.hashtags(droplets.counts)):
        counts = hashtags.dense(rows_among(droplets.counted, droplets.barcodes))
        yield _counts_by_call(droplets, counts, names)
    yield _staining(droplets, names)
    if droplets.has("sample_tags") and droplets.run.summary.sites:
        yield _against_donors(droplets)
    if droplets.has("p_sample"):
        yield _posterior(droplets)


def _fixed(frame: Frame, note: str = "") -> FigurePanel:
    return FigurePanel(frame, lambda selection: Patch(note=note))


def _height(rows: int) -> Json:
    return {"height": max(360, 130 + rows * (34 if rows <= 16 else 18))}


def _counts_by_call(droplets: Droplets, counts: I32, names: list[str]) -> FigurePanel:
    top = max(float(np.quantile(counts, 0.999, axis=0).max()), 10) * 1.5
    middles = np.linspace(0, np.log(top), _BINS)
    nearest = np.rint(np.log1p(counts) / middles[1]).astype(np.int64).clip(max=_BINS - 1)
    # Small counts lie far apart in the log, so they are smoothed more.
    width = np.hypot(_BANDWIDTH, np.exp(-middles) / 2)[:, None]
    kernel = np.exp(-(((middles - middles[:, None]) / width) ** 2) / 2) / width
    doublet, ambiguous = (droplets.call.among([call]) for call in ("doublet", "ambiguous"))

    def kinds(tag: int) -> list[Bool]:
        own = droplets.sample.code == tag
        pair = doublet & (own | (droplets.sample2.code == tag))
        return [droplets.singlet & ~own, ambiguous, pair, droplets.singlet & own]

    def outline(tag: int, rows: Bool) -> list[float]:
        height = np.bincount(nearest[rows, tag], minlength=_BINS) @ kernel
        height *= min(rows.sum() / _FULL_HEIGHT, 1) / max(height.max(), 1e-9)
        return [*np.round(tag + 0.4 - 0.85 * np.pad(height, 1), 3).tolist(), np.nan]

    layers = {
        "other singlets": GREY,
        "ambiguous": CALL_COLOURS["ambiguous"],
        "its doublets": CALL_COLOURS["doublet"],
        "its singlets": CALL_COLOURS["singlet"],
    }
    x = np.round(np.exp(np.r_[0, middles, middles[-1], np.nan]), 3)
    outlines = [[outline(tag, rows) for rows in kinds(tag)] for tag in range(len(names))]
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": np.tile(x, len(names)),
            "y": [value for each in outlines for value in each[at]],
            "line": {"color": colour, "width": 1},
            "hoverinfo": "skip",
        }
        | ({"fill": "toself"} if name.endswith("singlets") else {})
        for at, (name, colour) in enumerate(layers.items())
    ]
    frame = Frame(
        id="hashtag_counts",
        title="Each hashtag's counts, by call",
        help="Grey is the tag's background, and blue its own cells. The further apart they lie, "
        "the surer the calls. Each curve is scaled to its peak.",
        data=traces,
        layout={
            "showlegend": True,
            "xaxis": {"title": {"text": "Count + 1"}} | log_axis(1, top),
            "yaxis": named_axis(names, downwards=True),
        }
        | _height(len(names)),
    )
    return _fixed(frame)


def _staining(droplets: Droplets, names: list[str]) -> FigurePanel:
    samples = droplets.run.summary.fitted.samples
    background = np.array([max(each.background, 0.1) for each in samples])
    failed = np.array([not each.singlets for each in samples])
    signal = np.where(failed, np.nan, np.array([each.signal for each in samples], float))
    points: Json = {
        "type": "scatter",
        "mode": "markers",
        "y": list(range(len(names))),
        "text": [plain(f"{', '.join(each.tags)}, {each.singlets:,} singlets") for each in samples],
        "hovertemplate": "%{text}: %{x:,.1f}<extra></extra>",
    }
    traces = [
        points | {"name": name, "x": x, "marker": {"color": colour, "size": 10, "symbol": symbol}}
        for name, x, colour, symbol in (
            ("background", np.where(failed, np.nan, background), SOUP, "circle"),
            ("on its cells", signal, CALL_COLOURS["singlet"], "circle"),
            ("only background", np.where(failed, background, np.nan), CUTOFF, "x"),
        )
        if not np.isnan(x).all()
    ]
    ends = [*background, *signal[~np.isnan(signal)]]
    frame = Frame(
        id="hashtag_staining",
        title="Background and staining",
        help="Each tag's ambient count in a droplet with a cell, and what its own cells usually "
        "carry beyond that. A high background means too much tag, or too little washing.",
        data=traces,
        layout={
            "showlegend": True,
            "xaxis": {"title": {"text": "Count"}} | log_axis(min(ends) / 2, max(ends) * 2),
            "yaxis": named_axis(names, downwards=True) | {"showgrid": True},
        }
        | _height(len(names)),
    )
    lost = [each.sample for each in samples if not each.singlets]
    return _fixed(frame, f"No cell is stained for {some(lost)}." if lost else "")


def _against_donors(droplets: Droplets) -> FigurePanel:
    donor = droplets.donor.only(droplets.present_donors)
    tags = droplets.by_sample("sample_tags")
    counts = np.zeros((len(donor.names) + 1, len(tags.names) + 1), np.int64)
    np.add.at(counts, (donor.code[droplets.singlet], tags.code[droplets.singlet]), 1)
    columns = [*tags.names, "none"]
    table = Crosstab(donor.names, columns, BOTH)
    frame = Frame(
        id="hashtags_by_donor",
        title="Hashtags against donors",
        help="All singlets, by their donor and by the sample that the tags alone would name. "
        "A donor whose cells are mostly under none had a tag that failed, or none.",
        data=[table.trace | table.follow(counts[:-1])],
        layout={
            "xaxis": named_axis(columns, "By hashtags alone"),
            "yaxis": named_axis(donor.names, downwards=True),
        }
        | _height(len(donor.names)),
    )
    return _fixed(frame)


def _posterior(droplets: Droplets) -> FigurePanel:
    title = "Posterior probability of the sample"
    axis = Axis(title, droplets.values("p_sample"), 0, 1, cutoff="min_p_sample")
    bars = Histogram(axis, CALL_COLOURS["singlet"])
    frame = Frame(
        id="p_sample",
        title="Certainty of the samples",
        help="A singlet is given its sample above 0.5. A higher cutoff keeps fewer, purer cells.",
        data=bars.traces,
        layout=bars.layout,
        handles=axis.handles("x"),
    )
    named = droplets.singlet & (droplets.sample.code < len(droplets.sample.names))

    def follow(selection: Selection) -> Patch:
        sure = axis.values[named & selection.kept]
        wrong = (1 - sure).sum() / max(len(sure), 1)
        note = f"Expect {wrong:.1%} doublets or wrong samples among those kept."
        return Patch(traces=bars.follow(selection), note=note * bool(len(sure)))

    return FigurePanel(frame, follow)
