"""A dot plot of the cell types' markers, before and after correction."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.modalities import TRAITS
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.panel import FigurePanel, Frame, Json, Patch
from ambiscope.qc.figures.style import GREY, RAMP, named_axis, plain
from ambiscope.qc.markers import CORRECTED, RAW, GroupCounts, type_counts

_MOST_MARKERS, _MOST_FOR_EACH = 36, 5
_ROW_PIXELS, _HALF_WIDTH = 17, 300


def panels(droplets: Droplets) -> Iterator[FigurePanel]:
    if (counts := type_counts(droplets)) and (owners := _chosen(counts)):
        frame = _frame(droplets, counts, list(owners))
        yield FigurePanel(frame, lambda _: Patch(note=_note(droplets, counts, owners)))


def _chosen(counts: GroupCounts) -> dict[int, int]:
    """The group of each marker. Where groups share their best ones, the later takes its next."""
    each, owners = min(max(_MOST_MARKERS // len(counts.names), 1), _MOST_FOR_EACH), dict[int, int]()
    for group, markers in enumerate(counts.markers(_MOST_MARKERS)):
        owners |= dict.fromkeys([at for at in markers if at not in owners][:each], group)
    return owners


def _note(droplets: Droplets, counts: GroupCounts, owners: dict[int, int]) -> str:
    sums = counts.sums[:, :, list(owners)]
    own = np.arange(len(counts.names))[:, None] == list(owners.values())
    there, elsewhere = (
        1 - sums[CORRECTED][where].sum() / max(sums[RAW][where].sum(), 1e-9)
        if sums[RAW][where].any()
        else 0
        for where in (own, ~own)
    )
    return (
        f"In {counts.cells.sum():,} singlets, correction took {there:.1%} of the markers' counts "
        f"from their own {droplets.cell_type_noun}, and {elsewhere:.1%} from the others."
    )


def _key(widest: float) -> Iterator[Json]:
    """Traces with no dots, which only stand in the legend."""
    sizes = [(f"{share:.0%} of cells", widest * share**0.5, GREY) for share in (0.1, 0.5, 1)]
    shades = [("few counts", widest, RAMP[0]), ("the row's most", widest, RAMP[-1])]
    for name, size, colour in (*sizes, *shades):
        dot = {"name": name, "marker": {"size": size, "color": colour}}
        yield dot | {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}


def _frame(droplets: Droplets, counts: GroupCounts, markers: list[int]) -> Frame:
    names, n = [droplets.features[counts.modality].names[at] for at in markers], len(counts.names)
    cells = counts.cells[:, None]
    mean, seen_in = counts.sums[:, :, markers] / cells, counts.seen[:, :, markers] / cells
    level = np.log1p(mean) / np.maximum(np.log1p(mean[RAW]).max(axis=0), 1e-9)
    group, marker = np.indices(mean[RAW].shape).reshape(2, -1)
    widest = float(np.clip(_HALF_WIDTH / n, 6, _ROW_PIXELS - 1))

    def dots(layer: int, title: str, axis: str) -> Json:
        texts = [
            f"{plain(names[m])} in {plain(counts.names[g])}, {title}:<br>"
            f"{seen_in[layer, g, m]:.0%} of cells, {mean[layer, g, m]:.3g} counts per cell"
            for g, m in zip(group, marker, strict=True)
        ]
        return {
            "type": "scatter",
            "mode": "markers",
            "xaxis": axis,
            "x": group,
            "y": marker,
            "text": texts,
            "hoverinfo": "text",
            "showlegend": False,
            "marker": {
                "size": (widest * np.sqrt(seen_in[layer])).round(1).ravel().tolist(),
                "color": level[layer].round(3).ravel().tolist(),
                "colorscale": [[at / (len(RAMP) - 1), colour] for at, colour in enumerate(RAMP)],
                "cmin": 0,
                "cmax": 1,
                "opacity": 1,
                "line": {"width": 0},
            },
        }

    def across(domain: list[float]) -> Json:
        return named_axis(counts.names) | {"domain": domain, "autotickangles": [0, -90]}

    def heading(text: str, x: float) -> Json:
        place = {"xref": "paper", "yref": "paper", "x": x, "y": 1, "yanchor": "bottom"}
        return place | {
            "text": text,
            "font": {"weight": 650},
            "xanchor": "center",
            "showarrow": False,
        }

    noun = TRAITS[counts.modality].features
    return Frame(
        id="markers",
        title="Markers before and after correction",
        help=f"A dot's area is the share of singlets with a count, whatever the cutoffs. It is "
        f"darker for more counts, on a log scale for each of the {noun}. Soup shows as pale dots "
        f"along a whole row, which correction should shrink while the dark ones stay.",
        data=[dots(RAW, "raw", "x"), dots(CORRECTED, "corrected", "x2"), *_key(widest)],
        layout={
            "height": 160 + _ROW_PIXELS * max(len(markers), 8),
            "showlegend": True,
            "legend": {"itemsizing": "trace"},
            "xaxis": across([0, 0.485]),
            "xaxis2": across([0.515, 1]),
            "yaxis": named_axis(names, downwards=True) | {"showgrid": True},
            "annotations": [heading("Raw", 0.24), heading("Corrected", 0.76)],
        },
    )
