"""The ambient fraction by condition, with a dot for each donor."""

import numpy as np

from ambiscope.base.modalities import TRAITS
from ambiscope.qc.differential.design import FEWEST_CELLS_OF_A_DONOR
from ambiscope.qc.figures.axes import share_end
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.figures.style import INK, group_colour, height_for, named_axis, plain
from ambiscope.qc.study.confounding import DonorMeans
from ambiscope.qc.study.figures.spreads import left_out
from ambiscope.qc.study.reader import Study

_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, so that dots seldom hide each other


def _note(means: DonorMeans) -> str:
    if len(means.conditions) < 2:
        return "Fewer than two conditions have a donor with enough kept cells."
    p = "too few donors to test"
    if means.p is not None:
        p = "p < 0.001 by donor" if means.p < 0.001 else f"p = {means.p:.2g} by donor"
    return f"{'Confounded: ' if means.is_confounded else ''}{means.extremes} ({p})."


def condition_frame(study: Study, means: DonorMeans) -> Frame:
    names, label = study.condition.names, TRAITS[means.modality].label
    rows = np.array([names.index(name) for name in means.conditions], np.int64)
    of_dot = rows[means.condition]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": np.round(means.rho, 4),
        "y": np.round(of_dot + 0.5 * (np.arange(len(of_dot)) * _GOLDEN % 1 - 0.5), 3),
        "text": [plain(name) for name in means.names],
        "customdata": means.cells,
        "marker": {"color": [group_colour(row) for row in of_dot], "size": 8, "opacity": 0.7},
        "cliponaxis": False,
        "hovertemplate": "%{text}: %{x:.3f} in %{customdata:,} cells<extra></extra>",
    }
    bars = {
        "type": "scatter",
        "mode": "markers",
        "x": np.round(means.means, 4),
        "y": rows,
        "marker": {"symbol": "line-ns", "size": 30, "line": {"color": INK, "width": 2}},
        "hovertemplate": "Mean of the donors: %{x:.3f}<extra></extra>",
    }
    return Frame(
        id=f"rho_{means.modality}_by_condition",
        title=f"{label} ambient fraction by condition",
        note=_note(means) + left_out(means.bounded),
        help=f"A dot is the mean of one donor's kept singlets, if there are "
        f"{FEWEST_CELLS_OF_A_DONOR} or more; the bar is the mean of the dots.",
        data=[dots, bars],
        layout={
            "xaxis": {
                "title": {"text": f"Mean {label} ambient fraction (ρ)"},
                "range": [0, share_end(1.05 * means.rho.max(initial=0))],
            },
            "yaxis": named_axis(names, downwards=True),
            "height": 130 + 45 * min(len(names), 10),
        }
        | height_for(len(names) if len(names) > 32 else 0),
    )
