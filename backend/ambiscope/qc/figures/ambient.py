"""The ambient fraction: how it is spread, and what it goes with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.qc.cutoffs import LIMITS, Bound
from ambiscope.qc.droplets import Droplets, Groups
from ambiscope.qc.figures.axes import Axis, count_axis, ratio_axis, rho_axis, share_axis
from ambiscope.qc.figures.marks import Cloud, Histogram, kept_and_dropped
from ambiscope.qc.figures.panel import FigurePanel, Frame, Json, Patch
from ambiscope.qc.figures.ridges import Ridges
from ambiscope.qc.figures.statistics import Medians, Spearman, spearman_without_noise
from ambiscope.qc.figures.style import (
    BOTH,
    INK,
    donor_colours,
    height_for,
    named_axis,
)
from ambiscope.qc.selection import Selection

_TREND_BINS, _FEWEST_IN_TREND, _MOST_RIDGES = 14, 8, 80
_MOST_AT_ZERO = 0.2
_CHROMATIN = {
    "min_tss_enrichment": "Damaged nuclei and free DNA are cut everywhere, not at genes' starts.",
    "max_nucleosome_signal": "A high signal means few short fragments, as in poorly cut nuclei.",
}


def panels(droplets: Droplets, bound: Bound) -> Iterator[FigurePanel]:
    rho = {m: rho_axis(droplets, m, bound) for m in droplets.modalities}
    for m, axis in rho.items():
        yield _histogram(droplets, m, axis)
    for m, axis in rho.items():
        if droplets.has(depth := droplets.depth_column(m)):
            help_ = "Shallow droplets usually hold a larger share of soup."
            yield _against(droplets, m, axis, count_axis(droplets, depth), "coverage", help_)
    for m, axis in rho.items():
        colours = [TRAITS[m].colour] * len(droplets.capture.names)
        yield from _ridges(droplets, m, axis, droplets.capture, "capture", colours)
    colours = donor_colours(droplets)
    for m, axis in rho.items():
        yield from _ridges(droplets, m, axis, droplets.donor, "donor", colours)
    for m, axis in rho.items():
        types = droplets.cell_type_or_none
        colours = [TRAITS[m].colour] * len(types.names)
        yield from _ridges(droplets, m, axis, types, droplets.cell_type_noun, colours)
    for m, axis in rho.items():
        if droplets.has(f"mito_{m}"):
            title = f"{TRAITS[m].label} mitochondrial share"
            mito = share_axis(droplets, f"mito_{m}", title, f"max_mito_{m}")
            help_ = "A weak link means that a mitochondrial cutoff will not remove the soup."
            yield _against(droplets, m, axis, mito, "mitochondrial share", help_)
    for cutoff, help_ in _CHROMATIN.items():
        if "atac" in rho and (limit := LIMITS[cutoff]) in droplets.limits:
            ratio = ratio_axis(droplets, cutoff)
            yield _against(droplets, "atac", rho["atac"], ratio, limit.measure, help_)
    if {"rna", "atac"} <= rho.keys():
        yield _rna_against_atac(droplets, rho["rna"], rho["atac"])
    if droplets.has("rho_atac_intra", "rho_atac_inter"):
        yield agreement_of_estimates(
            droplets,
            ("rho_atac_intra", "inside peaks"),
            ("rho_atac_inter", "outside peaks"),
            "atac",
            "ATAC inside against outside peaks",
            "Free DNA has lost its chromatin, so more of the soup falls outside peaks.",
        )


def _histogram(droplets: Droplets, m: Modality, axis: Axis) -> FigurePanel:
    bars = Histogram(axis, TRAITS[m].colour)
    median = Medians(axis.values, np.zeros(len(droplets), np.int64), 1)
    from_prior = droplets.values(f"rho_{m}_from_prior") == 1
    bounded = droplets.only_bounded(m)

    def follow(selection: Selection) -> Patch:
        middle = median.of(selection.kept)[0]
        note = "No kept droplet has an estimate."
        if not np.isnan(middle):
            note = f"Those kept have a median of {middle:.3f}."
        if guessed := np.count_nonzero(from_prior & selection.kept):
            note = f"Kept: median {middle:.3f}; mostly the prior in {guessed:,} of them."
        if bounded:
            note = "Not measured. These are upper bounds, and the truth may be far lower."
        return Patch(traces=bars.follow(selection), note=note)

    frame = Frame(
        id=f"rho_{m}",
        title=f"{TRAITS[m].label} ambient fraction",
        help="The share of each singlet's molecules that came from the soup. Dropped droplets "
        "are grey; the last bar includes all beyond it.",
        data=bars.traces,
        layout=bars.layout,
        handles=axis.handles("x"),
    )
    return FigurePanel(frame, follow)


def _prior_free(droplets: Droplets, m: Modality) -> str:
    """The prior depends on depth, so the main estimate would beg the question of a trend."""
    free = (f"rho_{m}_ml", f"rho_{m}_features")
    return next((c for c in free if len(droplets.of_singlets(c))), droplets.rho_column(m))


class _Correlation:
    """In all singlets too, since cutting on a measure weakens its correlations."""

    def __init__(self, droplets: Droplets, spearman: Spearman) -> None:
        self._spearman = spearman
        self._overall = spearman.of(droplets.singlet)

    def note(self, selection: Selection) -> str:
        if self._overall is None:
            return "Too few distinct values for a correlation."
        kept = self._spearman.of(selection.kept)
        among_kept = "" if kept is None else f", {kept:+.2f} in those kept"
        return f"Spearman {self._overall:+.2f} in all singlets{among_kept}.".replace("-", "−")


def _likely_correlation(droplets: Droplets, m: Modality, depth: Axis) -> str:
    """Only for depth, whose effect on rho the run has fitted."""
    estimate = (droplets.values(f"rho_{m}{end}")[droplets.singlet] for end in ("", "_lo", "_hi"))
    found = spearman_without_noise(depth.values[droplets.singlet], *estimate)
    return "" if found is None else f" Without the noise, about {found:+.2f}.".replace("-", "−")


def _against(
    droplets: Droplets, m: Modality, rho: Axis, x: Axis, noun: str, help_: str
) -> FigurePanel:
    cloud = Cloud(x, rho, kept_and_dropped(TRAITS[m].colour))
    column = _prior_free(droplets, m)
    medians = Medians(droplets.values(column), x.bins(_TREND_BINS), _TREND_BINS)
    correlation = _Correlation(droplets, Spearman(x.values, droplets.values(column)))
    trend: Json = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": x.centres(_TREND_BINS),
        "line": {"color": INK, "width": 2},
        "marker": {"size": 5, "color": "white", "line": {"color": INK, "width": 1.5}},
        "hovertemplate": "median %{y:.3f}<extra></extra>",
    }

    likely = _likely_correlation(droplets, m, x) if noun == "coverage" else ""

    def follow(selection: Selection) -> Patch:
        # Cutting off the top would bend the line down, wherever the real trend goes.
        line = {"y": medians.of(selection.kept_without(f"max_rho_{m}"), _FEWEST_IN_TREND)}
        return Patch(
            traces=[*cloud.follow(selection.state), line], note=correlation.note(selection) + likely
        )

    source = (
        "The line (binned median, before the cut on ρ) and the correlation use "
        "the estimate without a prior."
        if column != droplets.rho_column(m)
        else "The line is the binned median. Part of any trend is the prior's."
    )
    free = droplets.of_singlets(column)
    if len(free) and (at_zero := np.mean(free == 0)) > _MOST_AT_ZERO:
        source += f" That is 0 in {at_zero:.0%} of singlets, so read them with care."
    frame = Frame(
        id=f"rho_{m}_by_{noun.split()[0].lower()}",
        title=f"{TRAITS[m].label} ambient against {noun}",
        help=f"{help_} {source}",
        data=[*cloud.traces, trend],
        layout=cloud.layout,
        handles=cloud.handles,
    )
    return FigurePanel(frame, follow)


def _ridges(
    droplets: Droplets, m: Modality, axis: Axis, groups: Groups, noun: str, colours: Sequence[str]
) -> Iterator[FigurePanel]:
    sizes = groups.count(droplets.singlet)
    shown = [i for i in sorted(np.argsort(-sizes, kind="stable")[:_MOST_RIDGES]) if sizes[i]]
    if not shown:
        return
    groups = groups.only(shown)
    ridges = Ridges(axis, groups, [colours[index] for index in shown])
    rest = f" The {len(shown)} largest are shown." if np.count_nonzero(sizes) > len(shown) else ""
    frame = Frame(
        id=f"rho_{m}_by_{noun if noun in ('donor', 'capture') else 'cell_type'}",
        title=f"{TRAITS[m].label} ambient by {noun}",
        help=f"A {noun} that sits to the right loses more cells to any cutoff. "
        f"The tick is the median of those kept.{rest}",
        data=ridges.traces,
        layout={"xaxis": axis.layout(), "yaxis": named_axis(groups.names, downwards=True)}
        | height_for(len(shown)),
        handles=axis.handles("x"),
    )
    yield FigurePanel(frame, lambda selection: Patch(traces=ridges.follow(selection)))


def _rna_against_atac(droplets: Droplets, rna: Axis, atac: Axis) -> FigurePanel:
    cloud = Cloud(rna, atac, kept_and_dropped(BOTH))
    x, y = (droplets.values(_prior_free(droplets, m)) for m in droplets.modalities)
    correlation = _Correlation(droplets, Spearman(x, y))
    bounded = any(map(droplets.only_bounded, droplets.modalities))
    frame = Frame(
        id="rho_rna_by_rho_atac",
        title="RNA against ATAC ambient",
        help="The two are often unrelated, so each needs its own cutoff. The correlation uses "
        f"the estimates without a prior{', or upper bounds where there are none' * bounded}.",
        data=cloud.traces,
        layout=cloud.layout,
        handles=cloud.handles,
    )
    return FigurePanel(
        frame, lambda s: Patch(traces=cloud.follow(s.state), note=correlation.note(s))
    )


def agreement_of_estimates(
    droplets: Droplets, x: tuple[str, str], y: tuple[str, str], m: Modality, title: str, help_: str
) -> FigurePanel:
    """Two estimates, each a column and its label, on one scale with the line where they agree."""
    axes = [share_axis(droplets, c, f"{TRAITS[m].label} ρ {label}") for c, label in (x, y)]
    high = max(axis.high for axis in axes)
    across, up = (replace(axis, high=high) for axis in axes)
    cloud = Cloud(across, up, kept_and_dropped(TRAITS[m].colour))
    both = across.known & up.known

    def follow(selection: Selection) -> Patch:
        rows = np.flatnonzero(both & selection.kept)
        note = ""
        if len(rows):
            first, second = across.values.take(rows).mean(), up.values.take(rows).mean()
            note = f"Means: {first:.3f} {x[1]}, {second:.3f} {y[1]}."
        return Patch(traces=cloud.follow(selection.state), note=note)

    frame = Frame(
        id=f"{x[0]}_by_{y[0]}",
        title=title,
        help=help_,
        data=[*cloud.traces, diagonal(high)],
        layout=cloud.layout,
    )
    return FigurePanel(frame, follow)


def diagonal(high: float) -> Json:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": [0, high],
        "y": [0, high],
        "line": {"color": INK, "width": 1, "dash": "dash"},
        "hoverinfo": "skip",
        "showlegend": False,
    }
