"""Gene-peak links in the matched low- and high-ambient groups: the ambimux paper's figure 6."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.qc.figures.panel import Frame, Json
from ambiscope.qc.figures.style import GREY, SOUP
from ambiscope.qc.link_settings import LINK_FDR, Ambient, LinkTally

_COLOURS: dict[Ambient, str] = {"low": "#0072b2", "high": SOUP}
_KILOBASES = np.arange(0, 501, 50)  # equally wide, so that chance gives a flat histogram


def found_frame(tallies: Mapping[Ambient, LinkTally], threshold: float) -> Frame:
    low, high = tallies["low"], tallies["high"]
    names = [f"Low (ρ ≤ {threshold})", f"High (ρ > {threshold})"]
    bars: Json = {"type": "bar", "x": names, "texttemplate": "%{y:,}", "textposition": "outside"}
    bars |= {"hoverinfo": "skip", "cliponaxis": False}
    found, chance = [low.links, high.links], [low.by_chance, high.by_chance]
    most = max(filter(None, [*found, *chance, 4]))
    return Frame(
        id="links_found",
        title="Links found in matched groups",
        note=f"{low.links:,} with little soup and {high.links:,} with much, in {low.nuclei:,} "
        "nuclei each.",
        help=f"At a false discovery rate of {LINK_FDR}. The control has as many pairs, with peaks "
        "on other chromosomes. Its links are chance, or something that the test overlooks.",
        data=[
            bars | {"y": found, "marker": {"color": list(_COLOURS.values())}, "showlegend": False},
            bars | {"y": chance, "marker": {"color": GREY}, "name": "control"},
        ],
        layout={
            "showlegend": True,
            "xaxis": {"title": {"text": "Ambient fraction in both modalities"}},
            "yaxis": {"title": {"text": "Gene-peak links"}, "range": [0, 1.15 * most]},
        },
    )


def distance_frame(distances: Mapping[Ambient, I64]) -> Frame:
    names = [f"{near}–{far}" for near, far in pairwise(_KILOBASES)]
    medians = [
        f"{np.median(each) / 1000:,.0f} kb with {'little' if group == 'low' else 'much'} soup"
        for group, each in distances.items()
        if len(each)
    ]
    counts = {group: np.histogram(each, 1000 * _KILOBASES)[0] for group, each in distances.items()}
    most = max(4, *(int(each.max()) for each in counts.values()))
    return Frame(
        id="links_distance",
        title="Their distance from the gene's start",
        note=f"The median is {' and '.join(medians)}." if medians else "No links were found.",
        help="True links gather near the start. False ones lie evenly along the 500 kb.",
        data=[
            {
                "type": "bar",
                "name": f"{group} ambient",
                "x": (_KILOBASES[:-1] + _KILOBASES[1:]) / 2,
                "customdata": names,
                "y": each,
                "marker": {"color": _COLOURS[group]},
                "hovertemplate": "%{y:,} at %{customdata} kb",
            }
            for group, each in counts.items()
        ],
        layout={
            "showlegend": True,
            "xaxis": {"title": {"text": "Distance of the peak (kb)"}, "range": [0, 500]},
            "yaxis": {"title": {"text": "Gene-peak links"}, "range": [0, 1.05 * most]},
        },
    )
