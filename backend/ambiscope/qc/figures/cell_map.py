"""The map as a Plotly figure, for the report and for Python. The page draws it by itself."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.qc.cell_map import CellMap
from ambiscope.qc.colouring import Colouring, colour_by, colour_choices, coloured
from ambiscope.qc.figures.panel import Frame, Json
from ambiscope.qc.figures.style import GREY, plain, shade, shortened
from ambiscope.qc.selection import Selection

_MOST_IN_REPORT = 5000


def report_frames(selection: Selection) -> Iterator[Frame]:
    """By cell type and by ambient fraction, where the run has a map."""
    droplets = selection.droplets
    for by in ("cluster", *map(droplets.rho_column, droplets.modalities)):
        if droplets.maps and by in colour_choices(droplets):
            colouring, shown = colour_by(droplets, by), coloured(selection, by)
            yield map_frame(f"map_{by}", droplets.maps[0], colouring, shown, _MOST_IN_REPORT)


def map_frame(
    name: str, cells: CellMap, colouring: Colouring, shown: Bool, most: int | None = None
) -> Frame:
    """With `most`, it is of a sample, and needs no WebGL."""
    order = np.random.default_rng(0).permutation(len(cells.rows))[:most]
    points, kept = cells.points[cells.rows[order]].astype(np.float64), shown[cells.rows[order]]
    size = float(np.clip(250 / np.sqrt(len(order)), 2, 7))
    common = {"type": "scatter" if most else "scattergl", "mode": "markers", "hoverinfo": "x+y"}
    data, layout = list[Json](), dict[str, object](height=480, showlegend=bool(colouring.names))
    for at, layer in enumerate(colouring.layers):
        axis, width = str(at + 1) * bool(at), 1 / len(colouring.layers)
        for chosen, label, marker in _parts(colouring, np.array(layer.colours)[order], kept):
            if chosen.any():
                place = {"xaxis": f"x{axis}", "name": plain(shortened(label))}
                marker = marker | {"size": size}
                data.append(common | place | _places(points[chosen]) | {"marker": marker})
        title = {"text": layer.title or cells.axis_names[0]}
        domain = [at * width + 0.02 * at, (at + 1) * width]
        layout[f"xaxis{axis}"] = {"title": title, "domain": domain, "showgrid": False}
    layout["yaxis"] = {"title": {"text": cells.axis_names[1]}, "showgrid": False}
    layout["legend"] = {
        "orientation": "v",
        "x": 1,
        "xanchor": "right",
        "y": 0.5,
        "yref": "paper",
        "yanchor": "middle",
        "maxheight": 1,
    }
    sampled = f" {len(order):,} of {len(cells.rows):,} are drawn." * (len(order) < len(cells.rows))
    return Frame(
        id=name,
        title=f"{colouring.title} on the map",
        help=f"The coordinates are from {cells.file or 'a UMAP of the corrected counts'}.",
        note=f"Dropped droplets are grey.{sampled}",
        data=data,
        layout=layout,
    )


def _places(points: F64) -> Json:
    return {"x": points[:, 0].round(4), "y": points[:, 1].round(4)}


def _parts(colouring: Colouring, colours: I64, kept: Bool) -> Iterator[tuple[Bool, str, Json]]:
    """Each trace's droplets, name and marker."""
    *palette, blank = colouring.palette
    yield ~kept, "dropped", {"color": shade(GREY, 0.3)}
    yield kept & (colours == len(palette)), "none", {"color": blank}
    for at, name in enumerate(colouring.names):
        yield kept & (colours == at), name, {"color": palette[at]}
    if colouring.ticks:
        chosen, top = kept & (colours < len(palette)), len(palette) - 1
        places = np.linspace(0, top, len(colouring.ticks)).tolist()
        ticks = [*colouring.ticks[:-1], f"≥ {colouring.ticks[-1]}"]
        bar = {"tickvals": places, "ticktext": ticks, "thickness": 12, "outlinewidth": 0}
        scale = [[at / top, colour] for at, colour in enumerate(palette)]
        marker = {"color": colours[chosen].tolist(), "cmin": 0, "cmax": top}
        yield chosen, "kept", marker | {"colorscale": scale, "colorbar": bar}
