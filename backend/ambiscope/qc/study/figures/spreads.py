"""How the ambient fraction is spread in each library, and in each cluster."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.user_files.donors import some
from ambiscope.qc.cutoffs import Bound, rho_limit
from ambiscope.qc.droplets import Groups
from ambiscope.qc.figures.axes import Axis, rho_title, share_end
from ambiscope.qc.figures.marks import Bins, crossed
from ambiscope.qc.figures.panel import Frame, Json
from ambiscope.qc.figures.style import (
    CUTOFF,
    GREY,
    INK,
    group_colour,
    height_for,
    named_axis,
    plain,
    shade,
)
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection

Drawer = Callable[[StudySelection], Frame]
Paint = tuple[str, str]  # a name for the legend, and a colour

_STEPS = 1000  # values are shown to three decimals, so counting them saves a sort
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_MOST_PAINTS, _MOST_CLUSTERS = 6, 80
_HELP = (
    "Kept singlets: their median, their middle half (thick) and nine in ten of them (thin). "
    "Grey is nine in ten of all singlets."
)


def left_out(bounded: Sequence[str]) -> str:
    return f" It is only bounded in {some(bounded)}, whose cells are left out." if bounded else ""


def spread_figures(study: Study, bound: Bound) -> Iterator[Drawer]:
    """Where no library has estimates, they show the upper bounds."""
    shown: dict[Modality, Bound] = {
        m: bound if study.has_in_singlets(f"rho_{m}") else "upper" for m in study.modalities
    }
    columns = {m: rho_limit(m).column(shown[m]) for m in shown}
    steps = {m: _steps(study, c) for m, c in columns.items() if study.has_in_singlets(c)}
    of_library = _conditions_of_libraries(study)
    for m in steps:
        paints = [paint or ("mixed or none", shade(INK, 0.3)) for paint in of_library]
        if not any(of_library):
            paints = [("", TRAITS[m].colour)] * len(paints)
        yield _Spreads(study.library, "library", paints, m, shown[m], steps[m]).draw
    for m in steps if 1 < len(study.cluster.names) <= _MOST_CLUSTERS else ():
        paints = [("", TRAITS[m].colour)] * len(study.cluster.names)
        yield _Spreads(study.cluster, study.cluster_noun, paints, m, shown[m], steps[m]).draw


def _steps(study: Study, column: str) -> I64:
    """Each singlet's value in thousandths. Other droplets lie past the last step."""
    values = study.values(column)
    known = study.singlet & ~np.isnan(values)
    return np.where(known, np.rint(values * _STEPS), _STEPS + 1).astype(np.int64)


def _conditions_of_libraries(study: Study) -> list[Paint | None]:
    """For a library whose singlets are all of one condition, that condition."""
    names, found = study.condition.names, list[Paint | None]()
    for rows in study.rows.values():
        present = np.flatnonzero(study.condition.count(rows))
        is_pure = len(present) == 1 and len(names) <= _MOST_PAINTS
        found.append((names[present[0]], group_colour(present[0])) if is_pure else None)
    return found


def _quantiles(counts: I64) -> F64:
    """[quantile, group] from counts by [group, step]; NaN for an empty group."""
    below = np.cumsum(counts, axis=1)
    sizes = below[:, -1]
    steps = (below < (_QUANTILES[:, None] * sizes)[:, :, None]).sum(axis=2)
    return np.where(sizes, steps / _STEPS, np.nan)


def _segments(rows: I64, starts: F64, ends: F64, colour: str, width: float) -> Json:
    gaps = np.full(len(rows), np.nan)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.column_stack([starts[rows], ends[rows], gaps]).ravel(),
        "y": np.repeat(rows, 3),
        "line": {"color": colour, "width": width},
        "hoverinfo": "skip",
        "showlegend": False,
    }


class _Spreads:
    def __init__(
        self,
        groups: Groups,
        noun: str,
        paints: Sequence[Paint],
        modality: Modality,
        bound: Bound,
        steps: I64,
    ) -> None:
        self._names, self._noun, self._modality = groups.names, noun, modality
        self._shown, size = bound, len(groups.names)
        self._bins = Bins(crossed(groups.code, size, steps, _STEPS + 1), size * (_STEPS + 1), 2)
        self._alike = {
            paint: np.flatnonzero([each == paint for each in paints])
            for paint in sorted(set(paints))
        }
        self._all = _quantiles(self._count(np.ones(len(steps), bool)))
        high = share_end(1.05 * np.nan_to_num(self._all).max())
        limit = rho_limit(modality)
        self._axis = Axis(rho_title(modality, bound), self._all[2], 0, high, cutoff=limit.name)

    def _count(self, chosen: Bool) -> I64:
        return self._bins.count(chosen)[1:].reshape(len(self._names), -1)

    def _note(self, medians: F64) -> str:
        if np.isnan(medians).all():
            return "No kept singlet has an estimate."
        ends = (np.nanargmin(medians), np.nanargmax(medians))
        low, high = (f"{medians[at]:.3f} in {self._names[at]}" for at in ends)
        return f"The median is {low}." if low == high else f"Medians run from {low} to {high}."

    def _exceptions(self, selection: StudySelection) -> Iterator[Json]:
        exceptions, cutoff = selection.cutoffs.exceptions, str(self._axis.cutoff)
        own = {
            row: exceptions[name][cutoff]
            for row, name in enumerate(self._names)
            if self._noun == "library" and cutoff in exceptions.get(name, {})
        }
        if own:
            yield {
                "type": "scatter",
                "mode": "markers",
                "name": "own cutoff",
                "x": [min(1 if v is None else v, self._axis.high) for v in own.values()],
                "y": list(own),
                "text": ["none" if value is None else f"{value:g}" for value in own.values()],
                "marker": {"symbol": "diamond", "size": 9, "color": CUTOFF},
                "cliponaxis": False,
                "hovertemplate": "Its own cutoff: %{text}<extra></extra>",
            }

    def draw(self, selection: StudySelection) -> Frame:
        counts, size = self._count(selection.kept), len(self._names)
        kept, thick = _quantiles(counts), 11 if size <= 32 else 8
        data = [_segments(np.arange(size), self._all[0], self._all[4], GREY, 2)]
        for (name, colour), rows in self._alike.items():
            named = {"name": plain(name), "showlegend": bool(name)}
            data.append(_segments(rows, kept[0], kept[4], colour, 2))
            data.append(_segments(rows, kept[1], kept[3], colour, thick) | named)
        medians = {
            "type": "scatter",
            "mode": "markers",
            "x": kept[2],
            "y": np.arange(size),
            "text": [plain(name) for name in self._names],
            "customdata": counts.sum(axis=1),
            "marker": {"size": thick - 3, "color": "white", "line": {"color": INK, "width": 1}},
            "showlegend": False,
            "hovertemplate": "%{text}: median %{x:.3f} in %{customdata:,} cells<extra></extra>",
        }
        is_cut = self._shown == selection.cutoffs.bound  # no cutoff on estimates is drawn on bounds
        bounded = selection.study.only_bounded(self._modality, selection.kept)
        return Frame(
            id=f"rho_{self._modality}_by_{self._noun.replace(' ', '_')}",
            title=f"{TRAITS[self._modality].label} ambient fraction by {self._noun}",
            note=self._note(kept[2]) + left_out(bounded if self._shown == "estimate" else ()),
            help=_HELP,
            data=[*data, medians, *(self._exceptions(selection) if is_cut else ())],
            layout={
                "showlegend": True,
                "xaxis": self._axis.layout(),
                "yaxis": named_axis(self._names, downwards=True),
                **height_for(size),
            },
            handles=self._axis.handles("x") if is_cut else [],
        )
