"""The look of every figure. Colours are from Okabe and Ito's and Paul Tol's colour-blind sets."""

import html
from collections.abc import Sequence
from typing import Any

from ambiscope.base.columns import Call
from ambiscope.qc.droplets import Droplets

INK, GREY, CUTOFF = "#1f2933", "#b4bac2", "#b3261e"
BOTH, SOUP = "#5b4b9e", "#e69f00"
CALL_COLOURS: dict[Call, str] = {
    "singlet": "#0072b2",
    "doublet": "#d55e00",
    "empty": "#ddb310",
    "ambiguous": "#cc79a7",
}
_GROUP_COLOURS = (
    "#4477aa", "#ee7733", "#228833", "#cc6677", "#33bbee", "#aa3377", "#ccbb44", "#332288",
    "#44aa99", "#882255", "#999933", "#88ccee", "#cc3311", "#aa4499", "#117733", "#ee99aa",
)  # fmt: skip
# Paler than the donors', so that the two are not confused.
CLUSTER_COLOURS = (
    "#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#aaaa00",
)  # fmt: skip
RAMP = ("#f1dfa6", "#f0a04b", "#c8434f", "#7a1f77", "#221150")  # from low to high

_AXIS = {
    "automargin": True,
    "fixedrange": True,
    "gridcolor": "#eef0f3",
    "linecolor": "#9aa3ad",
    "showline": True,
    "tickcolor": "#9aa3ad",
    "ticklen": 4,
    "ticks": "outside",
    "title": {"standoff": 8, "font": {"size": 12}},
    "tickfont": {"size": 11},
    "zeroline": False,
}
TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 56, "r": 16, "t": 28, "b": 44},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "dragmode": False,
        "hovermode": "closest",
        "showlegend": False,
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 0,
            "xref": "container",
            "yref": "container",
            "yanchor": "bottom",
            "font": {"size": 11},
            "itemsizing": "constant",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        "title": {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def group_colour(index: int) -> str:
    return _GROUP_COLOURS[index % len(_GROUP_COLOURS)]


def donor_colours(droplets: Droplets) -> list[str]:
    """In the order of donors.tsv, so that a donor has one colour in every figure."""
    place = {donor: index for index, donor in enumerate(droplets.present_donors)}
    return [
        group_colour(place[i]) if i in place else GREY for i in range(len(droplets.donor.names))
    ]


def cell_type_colours(droplets: Droplets) -> dict[str, str]:
    """A cluster keeps its colour when it is named, and merged ones take the first's."""
    names = (droplets.cluster_names or {}).values() or droplets.cell_type.names
    return {name: group_colour(at) for at, name in reversed(list(enumerate(names)))}


def shade(colour: str, amount: float) -> str:
    """The colour moved towards white (amount above 0) or black (below 0)."""
    target = 255 if amount > 0 else 0
    channels = (c + (target - c) * abs(amount) for c in bytes.fromhex(colour[1:]))
    return "#" + bytes(round(channel) for channel in channels).hex()


def plain(text: str) -> str:
    """Users' text, so that Plotly reads no markup or LaTeX in it."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def shortened(name: str, most: int = 26) -> str:
    """Long names often differ only at one end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def named_axis(names: Sequence[str], title: str = "", downwards: bool = False) -> dict[str, Any]:
    """Names at 0, 1, 2...; a category axis would take some names for numbers or dates."""
    ends = [-0.6, len(names) - 0.4]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [plain(shortened(name)) for name in names],
        "range": ends[::-1] if downwards else ends,
        "showgrid": False,
        "autotickangles": [0, -45, -90],
        "ticklabeloverflow": "allow",
        "tickfont": {"size": 11 if len(names) <= 32 else 9},
        "title": {"text": plain(title)},
    }


def height_for(rows: int) -> dict[str, int]:
    """Room for a figure with many rows; one with few takes the height that it is given."""
    return {"height": 150 + rows * (16 if rows <= 32 else 12)} if rows > 10 else {}
