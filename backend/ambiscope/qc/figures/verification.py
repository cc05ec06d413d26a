"""A plot for each check of the estimates. In all of them, agreement is the diagonal."""

from statistics import fmean

from ambiscope.base.modalities import TRAITS
from ambiscope.base.verification import TOLERANCE, Evidence, Outcome, Points, Verification
from ambiscope.qc.figures.panel import Frame, Json
from ambiscope.qc.figures.style import GREY, INK, group_colour, plain

_FOREIGN = "The run's ρ", "ρ by these molecules"
_AXES: dict[Evidence, tuple[str, str]] = {
    "halves": ("ρ from the odd half", "ρ from the even half"),
    "sex": _FOREIGN,
    "species": _FOREIGN,
    "dose": ("The run's ρ with the dose on top", "ρ that the new fit finds"),
}
_GROUPED = (
    "Each point is a group of cells with a like ρ, and its 95% interval of counting. The band "
    f"lies within a factor of {TOLERANCE:.1f} of the line, on which the two agree."
)
_CELLS = "A point is a cell, and the diamond is their mean. On the line, the two agree."
_HELP: dict[Evidence, str] = {
    "halves": f"Each half is fitted without the other. {_CELLS} The halves show whether "
    "ρ can be repeated, but not an error that both of them make.",
    "sex": f"A cell cannot make the other sex's genes, so these come from the soup. {_GROUPED}",
    "species": "A cell cannot make the other species' molecules, so these come from the soup. "
    f"The top features are those that make half of a species' counts. {_GROUPED}",
    "dose": "The run's own empty droplets are added to its cells, to double their soup, and the "
    f"run is fitted again. {_CELLS}",
}


def verification_frames(verification: Verification) -> list[Frame]:
    return [_frame(o) for o in verification.outcomes if any(points.x for points in o.points)]


def _trace(points: Points, colour: str) -> Json:
    trace: Json = {
        "type": "scatter",
        "mode": "markers",
        "name": plain(points.name),
        "x": points.x,
        "y": points.y,
        "marker": {"color": colour, "size": 4, "opacity": 0.35 if len(points.x) > 500 else 0.6},
        "hovertemplate": "%{x:.3~g}, %{y:.3~g}<extra></extra>",
    }
    if points.hi:
        above = [hi - y for hi, y in zip(points.hi, points.y, strict=False)]
        below = [y - lo for lo, y in zip(points.lo, points.y, strict=False)]
        trace["error_y"] = {"array": above, "arrayminus": below, "thickness": 1, "width": 0}
        trace["marker"] = {"color": colour, "size": 8}
    return trace


def _mean(cells: Points) -> Json:
    outline = {"color": "white", "width": 1.5}
    trace = _trace(Points(name="mean", x=[fmean(cells.x)], y=[fmean(cells.y)]), INK)
    return trace | {"marker": {"color": INK, "size": 12, "symbol": "diamond", "line": outline}}


def _frame(outcome: Outcome) -> Frame:
    groups, m = outcome.points, outcome.modality or "rna"
    values = sorted(value for each in groups for value in (*each.x, *each.y, *each.hi))
    # A few cells far out would squeeze all others into a corner.
    end = min(1.1 * values[len(values) * 199 // 200], 1) or 0.01
    colours = [TRAITS[m].colour] if len(groups) == 1 else map(group_colour, range(len(groups)))
    diagonal = {"type": "scatter", "mode": "lines", "x": [0, 1], "y": [0, 1], "hoverinfo": "skip"}
    line = {"line": {"color": INK, "width": 1, "dash": "dot"}, "showlegend": False}
    x, y = ({"title": {"text": text}, "range": [0, end]} for text in _AXES[outcome.evidence])
    data = [*map(_trace, groups, colours), diagonal | line]
    if is_grouped := any(each.hi for each in groups):
        band = {"x": [0, end, end, 0], "y": [0, end * TOLERANCE, end / TOLERANCE, 0]}
        look = {"mode": "none", "fill": "toself", "fillcolor": GREY, "opacity": 0.3}
        data.insert(0, diagonal | line | band | look)
    else:
        data.append(_mean(groups[0]))
    return Frame(
        id=f"{outcome.evidence}_{m}",
        title=f"{outcome.title}: {outcome.verdict}",
        help=_HELP[outcome.evidence],
        data=data,
        layout={"xaxis": x, "yaxis": y, "showlegend": is_grouped},
    )
