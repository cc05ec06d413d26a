"""A figure is a fixed layout, and data that follows the cutoffs.

The page gets each `Frame` once and a `Patch` at every change; `Panel.figure` joins the two.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, field_validator

from ambiscope.qc.cutoffs import LIMITS, Cutoffs
from ambiscope.qc.figures.style import CUTOFF, TEMPLATE, plain
from ambiscope.qc.selection import Selection

Json = dict[str, Any]
Section = Literal["ambient", "calls", "map", "hashtags", "antibodies", "choosing", "soup", "tools"]
SECTIONS: dict[Section, str] = {
    "ambient": "Ambient",
    "calls": "Calls and donors",
    "map": "Map",
    "hashtags": "Hashtags",
    "antibodies": "Antibodies",
    "choosing": "Choose a cutoff",
    "soup": "Soup",
    "tools": "Other tools",
}


def _listed(traces: list[Json]) -> list[Json]:
    return [
        {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in trace.items()}
        for trace in traces
    ]


class Handle(BaseModel):
    """A cutoff that is drawn as a line across an axis, and can be dragged along it."""

    cutoff: str
    axis: Literal["x", "y"]


class Patch(BaseModel):
    """Attributes that replace those of a frame's first traces, and a sentence on what they show."""

    traces: list[Json] = []
    note: str = ""

    _lists = field_validator("traces")(_listed)


class Frame(BaseModel):
    """A Plotly figure with its words."""

    id: str
    title: str
    help: str
    data: list[Json]
    layout: Json
    handles: list[Handle] = []
    note: str = ""

    _lists = field_validator("data")(_listed)

    @field_validator("layout")
    @classmethod
    def _styled(cls, layout: Json) -> Json:
        return {"template": TEMPLATE} | layout

    def with_lines(self, cutoffs: Cutoffs) -> "Frame":
        """For where nothing can be dragged: its cutoffs are drawn in."""
        lines = [
            _line(handle.axis, value)
            for handle in self.handles
            if (value := LIMITS[handle.cutoff].value(cutoffs)) is not None
        ]
        return self.model_copy(update={"layout": self.layout | {"shapes": lines}, "handles": []})

    def titled(self) -> Json:
        """The figure alone, for a notebook or a slide: the title and note are drawn in it."""
        lines = [plain(line) for line in textwrap.wrap(self.note, 95)]
        title = {"text": plain(self.title), "subtitle": {"text": "<br>".join(lines)}}
        top = 74 + 16 * len(lines)
        height = self.layout.get("height", 360) + top
        margin = self.layout.get("margin", {}) | {"t": top}
        layout = self.layout | {"title": title, "margin": margin, "height": height}
        return {"data": self.data, "layout": layout}


@dataclass(frozen=True)
class FigurePanel:
    frame: Frame
    follow: Callable[[Selection], Patch]

    def figure(self, selection: Selection) -> Frame:
        """The frame with its data and its cutoff lines in place."""
        patch = self.follow(selection)
        patches = patch.traces + [{}] * (len(self.frame.data) - len(patch.traces))
        data = [trace | new for trace, new in zip(self.frame.data, patches, strict=True)]
        frame = self.frame.model_copy(update={"data": data, "note": patch.note})
        return frame.with_lines(selection.cutoffs)


def _line(axis: str, value: float) -> Json:
    across = "y" if axis == "x" else "x"
    return {
        "type": "line",
        "line": {"color": CUTOFF, "width": 2},
        f"{axis}0": value,
        f"{axis}1": value,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
    }
