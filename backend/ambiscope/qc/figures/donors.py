"""The donors: their shares, their doublets, and whether RNA and ATAC name the same one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F64, I64
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.ambient import diagonal
from ambiscope.qc.figures.captures import donors_by_capture
from ambiscope.qc.figures.marks import Bins, Crosstab, crossed
from ambiscope.qc.figures.panel import FigurePanel, Frame, Json, Patch
from ambiscope.qc.figures.style import (
    BOTH,
    CALL_COLOURS,
    GREY,
    INK,
    donor_colours,
    height_for,
    named_axis,
    plain,
    shade,
)
from ambiscope.qc.rosters import rosters
from ambiscope.qc.selection import DROPPED, KEPT, Selection


def panels(droplets: Droplets) -> Iterator[FigurePanel]:
    present = droplets.present_donors
    if not present:
        return
    yield _shares(droplets, present)
    if droplets.capture.names:
        yield donors_by_capture(droplets, present)
    if len(present) > 1 and droplets.tested_doublets:
        yield _doublets(droplets, present)
    if droplets.has("donor_rna", "donor_atac"):
        yield _disagreement(droplets, present)


def _shares(droplets: Droplets, present: list[int]) -> FigurePanel:
    table = droplets.run.donors.iloc[present]
    names = [
        f"{name} (learned)" if droplets.donor_status[name] == "learned" else name
        for name in table["donor"]
    ]
    colours = np.take(donor_colours(droplets), present).tolist()
    each: Json = {
        "y": list(range(len(names))),
        "hovertext": [plain(name) for name in names],
        "hovertemplate": "%{hovertext}: %{x:.1%}",
    }
    bar = each | {"type": "bar", "orientation": "h"}
    soup = {"color": [shade(c, 0.7) for c in colours], "line": {"color": colours, "width": 1}}
    absent = len(droplets.donor_status) - len(present)
    note = f"Donors with no cells, not shown: {absent}." if absent else ""

    def follow(selection: Selection) -> Patch:
        kept = droplets.donor.count(np.flatnonzero(selection.kept & droplets.singlet))[present]
        return Patch(traces=[{"x": np.round(kept / max(kept.sum(), 1), 4)}], note=note)

    frame = Frame(
        id="donor_shares",
        title="Donors' shares of the cells and of the soup",
        help="A donor with more of the soup than of the cells probably had a damaged sample.",
        data=[
            each
            | {"type": "scatter", "mode": "markers", "name": "kept singlets"}
            | {"marker": {"symbol": "diamond", "color": INK, "size": 7}},
            bar
            | {"name": "cells", "x": table["cell_share"].tolist(), "marker": {"color": colours}},
            bar | {"name": "soup", "x": table["soup_share"].tolist(), "marker": soup},
        ],
        layout={
            "showlegend": True,
            "xaxis": {"title": {"text": "Share"}, "tickformat": ".0%", "rangemode": "tozero"},
            "yaxis": named_axis(names, downwards=True),
        }
        | height_for(len(names)),
    )
    return FigurePanel(frame, follow)


@dataclass(frozen=True)
class DonorPairs:
    first: I64
    second: I64
    seen: I64
    expected: F64
    unseen: float  # doublets of one donor, which alleles cannot show
    of_one_donor: int  # those of them that were called all the same


def doublet_pairs(droplets: Droplets, present: list[int]) -> DonorPairs:
    """The doublets seen, dealt out to the pairs of donors as their shares of the cells predict."""
    first, second = np.triu_indices(len(present), 1)
    doublet = droplets.call.among(["doublet"])
    by_pair, expected, unseen = 0 * first, np.zeros(len(first)), 0.0
    for capture, share in enumerate(_cell_shares(droplets)[:, present]):
        own = doublet & (droplets.capture.code == capture)
        seen = np.zeros((len(present) + 1,) * 2, np.int64)
        donors = (groups.only(present).code[own] for groups in (droplets.donor, droplets.donor2))
        np.add.at(seen, tuple(donors), 1)
        found, mixed = (seen + seen.T)[first, second], 2 * share[first] * share[second]
        total = found.sum() / max(mixed.sum(), 1e-12)
        by_pair, expected = by_pair + found, expected + total * mixed
        unseen += float(total * (share**2).sum())
    named = droplets.donor.among(droplets.donor.names)
    of_one = doublet & named & (droplets.donor.code == droplets.donor2.code)
    return DonorPairs(first, second, by_pair, expected, unseen, int(of_one.sum()))


def _cell_shares(droplets: Droplets) -> F64:
    """[capture, donor]: only the cells of one capture can share a droplet."""
    run = droplets.run
    each = [{own.donor: own.cell_share for own in found.donors} for found in run.summary.captures]
    shares = [[own.get(name, 0) for name in run.donors["donor"]] for own in each]
    return np.asarray(np.nan_to_num(np.array(shares or [run.donors["cell_share"].tolist()], float)))


def _doublets(droplets: Droplets, present: list[int]) -> FigurePanel:
    pairs = doublet_pairs(droplets, present)
    names = np.array(droplets.donor.names, object)[present]
    first, second = names[pairs.first], names[pairs.second]
    high = 1.15 * float(max(pairs.seen.max(), pairs.expected.max(), 2))
    grid = np.linspace(0, high**0.5, 30) ** 2
    band = np.r_[(grid**0.5 + 1) ** 2, np.maximum(grid[::-1] ** 0.5 - 1, 0) ** 2]
    donors, *_ = rosters(droplets)
    hidden = droplets.run.summary.fitted.hidden_doublets
    note = f"{pairs.seen.sum():,} seen"
    if pairs.of_one_donor:
        note += f", and {pairs.of_one_donor:,} of one donor, which are not drawn"
    note += f". About {pairs.unseen if hidden is None else hidden:,.0f} more pass as singlets."

    def follow(selection: Selection) -> Patch:
        excluded = np.isin(names, np.array(donors.left_out(selection.cutoffs), object))
        out = excluded[pairs.first] | excluded[pairs.second]
        colours = np.where(out, GREY, CALL_COLOURS["doublet"]).tolist()
        return Patch(
            traces=[{}, {"marker": {"color": colours, "size": 7, "opacity": 0.7}}], note=note
        )

    frame = Frame(
        id="doublet_pairs",
        title="Doublets seen against expected",
        help="A point for each pair of donors; chance keeps about 95% in the band. A pair far "
        "above it may be relatives, or a sample that was mixed before pooling.",
        data=[
            {
                "type": "scatter",
                "mode": "none",
                "fill": "toself",
                "fillcolor": "rgba(180,186,194,0.25)",
                "x": np.r_[grid, grid[::-1]].round(2),
                "y": band.round(2),
                "hoverinfo": "skip",
            },
            {
                "type": "scatter",
                "mode": "markers",
                "x": pairs.expected.round(2),
                "y": pairs.seen,
                "text": [plain(f"{a} + {b}") for a, b in zip(first, second, strict=True)],
                "cliponaxis": False,
                "hovertemplate": "%{text}: %{y} seen, %{x:.1f} expected<extra></extra>",
            },
            diagonal(high),
        ],
        layout={
            "xaxis": {"title": {"text": "Expected from the donors' shares"}, "range": [0, high]},
            "yaxis": {"title": {"text": "Doublets seen"}, "range": [0, high]},
        },
    )
    return FigurePanel(frame, follow)


def _disagreement(droplets: Droplets, present: list[int]) -> FigurePanel:
    rna, atac = (droplets.by_donor(f"donor_{m}").only(present) for m in ("rna", "atac"))
    size = len(present)
    bins = Bins(crossed(atac.code, size, rna.code, size), size * size)
    table = Crosstab(atac.names, rna.names, BOTH)

    def follow(selection: Selection) -> Patch:
        counts = bins.count(selection.state).reshape(-1, size, size)
        kept, dropped = (counts[s].sum() - np.trace(counts[s]) for s in (KEPT, DROPPED))
        note = f"They differ in {kept:,} of {counts[KEPT].sum():,} kept, and {dropped:,} dropped."
        return Patch(traces=[table.follow(counts[KEPT])], note=note)

    frame = Frame(
        id="donor_rna_by_donor_atac",
        title="The donor by RNA alone and by ATAC alone",
        help="Kept droplets. Off the diagonal, one modality is shallow or mostly soup; a whole "
        "block there means that RNA and ATAC do not match.",
        data=[table.trace],
        layout={
            "xaxis": named_axis(rna.names, "By RNA"),
            "yaxis": named_axis(atac.names, "By ATAC", downwards=True),
        }
        | height_for(size + 4),
    )
    return FigurePanel(frame, follow)
