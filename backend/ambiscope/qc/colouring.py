"""What a map can be coloured by, and the colour that each of its droplets then has."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from ambiscope.base.arrays import F64, I64, Array, Bool
from ambiscope.base.columns import CALLS, DROPLET_COLUMNS
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import action
from ambiscope.qc.cell_map import CellMap
from ambiscope.qc.droplets import Droplets, Groups
from ambiscope.qc.features import FeatureInDroplets
from ambiscope.qc.figures.style import (
    CALL_COLOURS,
    RAMP,
    cell_type_colours,
    donor_colours,
    group_colour,
)
from ambiscope.qc.selection import Selection

_NO_VALUE = "#7fb2d6"
_NO_GROUP = "#4d5761"

_STEPS = 33
_OUTLYING = 0.01  # so many droplets may lie beyond each end of a scale
_NUMERIC = {column.name: column for column in DROPLET_COLUMNS if column.kind != "text"}


class Layer(BaseModel):
    title: str
    colours: list[int]  # for each droplet on the map, its place in the palette


class Colouring(BaseModel):
    """By groups, which have `names`, or by a scale, which has `ticks`."""

    title: str
    palette: list[str]  # the last is for droplets with no value
    names: list[str] = []
    ticks: list[str] = []  # at even steps, from one end of the scale to the other
    labelled: bool = False  # the names are written on the map
    layers: list[Layer]  # one, or a feature's raw and corrected counts


def map_of(droplets: Droplets) -> CellMap:
    if not droplets.maps:
        remedy = f"Make it with {action('map')}."
        raise InputError("no_map", None, "This run has no map yet.", remedy)
    return droplets.maps[0]


def map_table(droplets: Droplets) -> pd.DataFrame:
    cells = map_of(droplets)
    table = pd.DataFrame(cells.points[cells.rows], columns=cells.axis_names)
    table.insert(0, "barcode", pd.Series(droplets.barcodes[cells.rows], dtype=object))
    return table


def _groupings(droplets: Droplets) -> dict[str, tuple[str, Groups]]:
    every = {
        "cluster": (droplets.cell_type_noun, droplets.cell_type),
        "donor": ("donor", droplets.donor),
        "sample": ("sample", droplets.sample),
        "call": ("call", droplets.call),
        "capture": ("capture", droplets.capture),
        "condition": ("condition", droplets.condition),
    }
    return {by: found for by, found in every.items() if found[1].names}


def colour_choices(droplets: Droplets) -> dict[str, str]:
    """Their titles by name, with those that are most often wanted first."""
    titles = {by: noun for by, (noun, _) in _groupings(droplets).items()}
    first = [*map(droplets.rho_column, droplets.modalities)]
    first += map(droplets.depth_column, droplets.modalities)
    for name in (name for name in [*first, *_NUMERIC] if droplets.has(name)):
        titles[name] = _NUMERIC[name].measure or name
    return {by: title[0].upper() + title[1:] for by, title in titles.items()}


def coloured(selection: Selection, by: str) -> Bool:
    """The droplets that are not grey. Where colour shows the call, no call is grey."""
    return selection.kept_without("calls") if by == "call" else selection.kept


def colour_by(droplets: Droplets, by: str) -> Colouring:
    choices, rows = colour_choices(droplets), map_of(droplets).rows
    if by not in choices:
        cause = f"This run's map cannot be coloured by {by[:60]!r}."
        raise InputError("unknown_name", None, cause, f"Choose from {', '.join(choices)}.")
    if by in _NUMERIC:
        values, is_count = droplets.values(by)[rows], _NUMERIC[by].kind == "integer"
        usual = values[droplets.singlet[rows] & ~np.isnan(values)]
        usual = usual if len(usual) else np.nan_to_num(values)
        low, high = np.quantile(usual, [_OUTLYING, 1 - _OUTLYING])
        return _scale(choices[by], {"": values}, low * is_count, high, is_count)
    groups = _groupings(droplets)[by][1]
    colours = {
        "cluster": [*map(cell_type_colours(droplets).__getitem__, droplets.cell_type.names)],
        "donor": donor_colours(droplets),
        "call": [CALL_COLOURS[call] for call in CALLS],
    }
    palette = colours.get(by) or [*map(group_colour, range(len(groups.names)))]
    present = np.flatnonzero(groups.count(rows)).tolist()
    groups = groups.only(present)
    return Colouring(
        title=choices[by],
        palette=[*(palette[at] for at in present), _NO_GROUP],
        names=list(groups.names),
        labelled=by == "cluster",
        layers=[Layer(title="", colours=groups.code[rows].tolist())],
    )


def colour_by_feature(droplets: Droplets, feature: FeatureInDroplets) -> Colouring:
    """Raw and corrected counts on one scale."""
    rows = map_of(droplets).rows
    layers = {"Raw": feature.observed[rows]}
    if feature.corrected is not None:
        layers["Corrected"] = feature.corrected[rows]
    seen = layers["Raw"][layers["Raw"] > 0]
    high = float(np.quantile(seen, 1 - _OUTLYING)) if len(seen) else 1
    return _scale(f"{feature.name}, counts", layers, 0, high, is_count=True)


def _scale(
    title: str, layers: dict[str, Array], low: float, high: float, is_count: bool
) -> Colouring:
    """Counts are on a log scale."""
    if is_count:
        low, high = round(low), max(round(high), round(low) + 1)
    else:
        high = float(f"{high:.2g}") or 1.0
    there, back = (np.log1p, np.expm1) if is_count else (np.positive, np.positive)
    start, end = there(float(low)), there(float(high))

    def steps(values: F64) -> I64:
        share = ((there(values) - start) / (end - start)).clip(0, 1)
        return np.where(np.isnan(share), _STEPS, np.round(share * (_STEPS - 1))).astype(np.int64)

    ticks = back(np.linspace(start, end, 2 if is_count and high - low < 8 else 3))
    return Colouring(
        title=title,
        palette=[*_ramp(), _NO_VALUE],
        ticks=[f"{tick:,.0f}" if is_count else f"{tick:.3g}" for tick in ticks],
        layers=[Layer(title=name, colours=steps(v).tolist()) for name, v in layers.items()],
    )


def _ramp() -> list[str]:
    stops = np.array([list(bytes.fromhex(stop[1:])) for stop in RAMP])
    places = np.linspace(0, len(stops) - 1, _STEPS)
    channels = [np.interp(places, np.arange(len(stops)), each).round() for each in stops.T]
    return ["#" + bytes(colour).hex() for colour in np.column_stack(channels).astype(np.uint8)]
