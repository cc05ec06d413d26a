"""What the soup is made of, and what correction does about it."""

from collections.abc import Iterable, Iterator

import numpy as np

from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.profiles import Profiles
from ambiscope.qc.droplets import NO_LABEL, Droplets
from ambiscope.qc.features import FeatureInDroplets, Soup, top_features
from ambiscope.qc.figures.ambient import agreement_of_estimates
from ambiscope.qc.figures.captures import soup_by_capture
from ambiscope.qc.figures.panel import FigurePanel, Frame, Json, Patch
from ambiscope.qc.figures.style import (
    CLUSTER_COLOURS,
    GREY,
    SOUP,
    named_axis,
    plain,
    shade,
    shortened,
)
from ambiscope.qc.selection import Selection
from ambiscope.qc.sources import Sources


def panels(soup: Soup) -> Iterator[FigurePanel]:
    droplets = soup.droplets
    sources = {m: Sources.of(droplets, profiles) for m, profiles in soup.profiles.items()}
    colours = _colours(sources.values())
    for m, profiles in soup.profiles.items():
        yield _top_features(droplets, m, profiles, sources[m], colours)
        if profiles.soups:
            yield soup_by_capture(droplets, m, profiles)
    for m in droplets.modalities:
        if all(len(droplets.of_singlets(f"rho_{m}_{by}")) for by in ("alleles", "features")):
            noun = TRAITS[m].features
            weight = droplets.run.summary.fitted.modalities[m].feature_weight
            yield agreement_of_estimates(
                droplets,
                (f"rho_{m}_alleles", "from alleles"),
                (f"rho_{m}_features", f"from {noun}"),
                m,
                f"{TRAITS[m].label} ambient from alleles against {noun}",
                "Cells far above the line resemble the soup without "
                "holding it, so similar cells do not share one profile there."
                + ("" if weight is None else f" This run gives {noun} a weight of {weight:.2f}."),
            )


def _colours(modalities: Iterable[Sources]) -> dict[str, str]:
    """For the largest sources over all modalities, so that a colour means one on the whole tab."""
    sizes: dict[str, float] = {}
    for sources in modalities:
        for name, part in zip(sources.names, sources.parts, strict=True):
            sizes[name] = sizes.get(name, 0) + part.sum() / max(sources.parts.sum(), 1e-30)
    named = [name for name in sizes if name not in NO_LABEL.values()]
    largest = sorted(named, key=lambda name: -sizes[name])[: len(CLUSTER_COLOURS)]
    colours = dict(zip(sorted(largest, key=named.index), CLUSTER_COLOURS, strict=False))
    return colours | dict.fromkeys(NO_LABEL.values(), shade(GREY, -0.4))


def _top_features(
    droplets: Droplets, m: Modality, profiles: Profiles, sources: Sources, colours: dict[str, str]
) -> FigurePanel:
    top = top_features(profiles)
    parts = dict(zip(sources.names, sources.parts, strict=True))
    bars = [(name, parts[name], colour) for name, colour in colours.items() if name in parts]
    if (rest := profiles.soup[top] - sum(part for _, part, _ in bars)).max(initial=0) > 1e-6:
        bars.append(("other", rest.clip(0), GREY))
    note = f"These are {profiles.soup[top].sum():.1%} of the soup."
    note += " It is the mean of the captures' soups." * bool(profiles.soups)
    if sources.shares.any():
        name = sources.names[sources.shares.argmax()]
        source = f"the cells with {name}" if name in NO_LABEL.values() else name
        note += f" Its largest source is {source}, at {sources.shares.max():.0%}."
    frame = Frame(
        id=f"soup_{m}",
        title=f"The soup's top {TRAITS[m].features}",
        help="Each is split among the groups of cells that it probably came from. Expect to see "
        "these in cells that do not express them.",
        data=[
            {
                "type": "bar",
                "orientation": "h",
                "name": plain(shortened(name, 30)),
                "x": np.round(part, 7),
                "y": list(range(len(top))),
                "marker": {"color": colour},
                "hovertemplate": "%{x:.2%}",
            }
            for name, part, colour in bars
        ],
        layout={
            "barmode": "stack",
            "showlegend": True,
            "legend": {"traceorder": "normal"},
            "height": 420,
            "xaxis": {"title": {"text": "Share of the soup"}, "tickformat": ".2~%"},
            "yaxis": named_axis([droplets.features[m].names[i] for i in top], downwards=True),
        },
    )
    return FigurePanel(frame, lambda selection: Patch(note=note))


def feature_frame(feature: FeatureInDroplets, selection: Selection) -> Frame:
    droplets = selection.droplets
    rows = np.flatnonzero(selection.kept & droplets.singlet & ~np.isnan(feature.ambient))
    at_most = " at most" * droplets.only_bounded(feature.modality)
    names = droplets.cell_type_or_none.names or ("all cells",)
    code = droplets.cell_type_or_none.code.take(rows)
    cells = np.bincount(code, minlength=len(names))
    shown = np.flatnonzero(cells)
    colour = TRAITS[feature.modality].colour
    bars: list[Json] = []
    totals = []
    for name, values, fill in (
        ("observed", feature.observed, shade(colour, 0.55)),
        (f"expected ambient{at_most}", feature.ambient, SOUP),
        ("after correction", feature.corrected, colour),
    ):
        if values is not None:
            sums = np.bincount(code, values.take(rows), len(names))
            totals.append(f"{sums.sum():,.0f} {name}")
            bars.append(
                {
                    "type": "bar",
                    "name": name,
                    "x": list(range(len(shown))),
                    "y": np.round(sums[shown] / cells[shown], 5),
                    "marker": {"color": fill},
                    "hovertemplate": "%{y:.3g} per cell",
                }
            )
    return Frame(
        id="feature",
        title=f"{feature.name} by {droplets.cell_type_noun}",
        note=f"Molecules in the kept singlets: {', '.join(totals)}.",
        help="Where the observed count is no more than the expected ambient (N ρ a), the cells do "
        "not express it, and correction should leave next to nothing. Where it is far more, "
        "correction should leave the rest standing.",
        data=bars,
        layout={
            "showlegend": True,
            "xaxis": named_axis([names[index] for index in shown]),
            "yaxis": {"title": {"text": "Molecules per cell"}, "rangemode": "nonnegative"},
        },
    )
