"""The grid of donors by libraries: who should be where, and who is."""

import textwrap
from collections import Counter
from typing import NamedTuple

from ambiscope.base.study_folder import Identity, StudySummary, Verdict
from ambiscope.qc.figures.panel import Frame, Json
from ambiscope.qc.figures.style import CUTOFF, GREY, SOUP, height_for, named_axis, plain, shortened

_MOST_NAMED = 60  # donors along the axis


class _Look(NamedTuple):
    """Each has a shape of its own, so that the colours need not be told apart."""

    name: str
    symbol: str
    colour: str


_FINE = _Look("as expected", "square", "#77aadd")
_UNCHECKED = _Look("not checked", "square-open", "#84929c")
_SWAPPED = _Look("swapped in", "diamond", CUTOFF)
_REPLACED = _Look("swapped out", "diamond-open", CUTOFF)
_WRONG_SEX = _Look("wrong sex", "triangle-up", CUTOFF)
_LOOKS: dict[Verdict | None, _Look] = {
    "as expected": _FINE,
    None: _UNCHECKED,
    "missing": _Look("missing", "x", SOUP),
    "unexpected": _Look("unexpected", "circle", SOUP),
}


class _Mark(NamedTuple):
    look: _Look
    donor: str
    identity: Identity

    @property
    def hover(self) -> str:
        lines = textwrap.wrap(self.identity.evidence, 60)
        title = f"{self.donor} in {self.identity.library}: {self.look.name}"
        return "<br>".join(map(plain, [title, *lines]))


def _marks(identity: Identity) -> list[_Mark]:
    expected, found = identity.expected, identity.found
    if identity.verdict != "swapped":
        looks = [(_LOOKS[identity.verdict], found or expected)]
    elif identity.has_wrong_sex:
        looks = [(_WRONG_SEX, found)]
    else:
        looks = [(_SWAPPED, found), (_REPLACED, expected)]
    return [_Mark(look, donor, identity) for look, donor in looks if donor]


def _note(marks: list[_Mark]) -> str:
    counts = Counter(mark.look for mark in marks)
    gravest_first = (_SWAPPED, _WRONG_SEX, *reversed(_LOOKS.values()))
    return (
        "; ".join(
            f"{look.name}: {counts[look]:,}" for look in gravest_first if counts[look]
        ).capitalize()
        + "."
    )


def identity_grid(summary: StudySummary) -> Frame | None:
    """Donors stand in the order in which the libraries list them, so a mix-up is off the stair."""
    marks = [mark for identity in summary.identities for mark in _marks(identity)]
    if not marks:
        return None
    listed = [identity.expected for identity in summary.identities if identity.expected]
    donors = list(dict.fromkeys([*listed, *(mark.donor for mark in marks)]))
    x = {donor: at for at, donor in enumerate(donors)}
    y = {library.name: at for at, library in enumerate(summary.libraries)}
    is_crowded = len(donors) > _MOST_NAMED
    swaps = [mark.identity for mark in marks if mark.look == _REPLACED and mark.identity.found]
    data: list[Json] = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [end for s in swaps for end in (x[str(s.expected)], x[str(s.found)], None)],
            "y": [y[swap.library] for swap in swaps for _ in range(3)],
            "line": {"color": CUTOFF, "width": 1},
            "hoverinfo": "skip",
            "showlegend": False,
        }
    ]
    for look in (*_LOOKS.values(), _SWAPPED, _REPLACED, _WRONG_SEX):
        if own := [mark for mark in marks if mark.look == look]:
            is_quiet = look in (_FINE, _UNCHECKED)
            size = (5 if is_crowded else 9) if is_quiet else 11
            data.append(
                {
                    "type": "scatter",
                    "mode": "markers+text" if is_crowded and not is_quiet else "markers",
                    "name": look.name,
                    "x": [x[mark.donor] for mark in own],
                    "y": [y[mark.identity.library] for mark in own],
                    "text": [plain(shortened(mark.donor, 14)) for mark in own],
                    "textposition": "top center",
                    "textfont": {"size": 10},
                    "hovertext": [mark.hover for mark in own],
                    "marker": {"symbol": look.symbol, "color": look.colour, "size": size},
                    "cliponaxis": False,
                    "hovertemplate": "%{hovertext}<extra></extra>",
                    "hoverlabel": {"align": "left", "bgcolor": "white", "bordercolor": GREY}
                    | {"font": {"color": "black"}},
                }
            )
    lined = {"showgrid": True}
    across = named_axis(donors) | lined
    if is_crowded:
        across |= {"tickvals": [], "ticktext": [], "title": {"text": f"{len(donors):,} donors"}}
    rows = [f"{each.name} (left out)" if each.problem else each.name for each in summary.libraries]
    return Frame(
        id="identities",
        title="Donors by library",
        note=_note(marks),
        help="A red line joins the donor who should be in a library to the one who is there "
        "instead. Point at a mark for its evidence.",
        data=data,
        layout={
            "showlegend": True,
            "xaxis": across,
            "yaxis": named_axis(rows, downwards=True) | lined,
            "height": height_for(len(rows)).get("height", 290) + 50,
        },
    )
