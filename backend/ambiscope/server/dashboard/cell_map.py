"""The map of a run's cells, and its clusters' markers and names."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from pydantic import Field

from ambiscope.base.map_file import MAP_FORMAT
from ambiscope.qc.blocks import corrected_modalities
from ambiscope.qc.colouring import (
    Colouring,
    colour_by,
    colour_by_feature,
    colour_choices,
    coloured,
    map_of,
)
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.figures.style import cell_type_colours
from ambiscope.qc.markers import group_counts
from ambiscope.qc.naming import renamed_clusters
from ambiscope.qc.rosters import type_keys
from ambiscope.qc.selection import Selection
from ambiscope.server.dashboard.dependencies import TheBoard
from ambiscope.server.dependencies import CurrentUser, FinishedRun, OwnedFinishedRun, TheStore
from ambiscope.server.fields import Body, Name, View
from ambiscope.server.jobs import JobView, job_view
from ambiscope.store import jobs, labels

router = APIRouter()

_MARKERS_LISTED = 6


class MapPlaces(View):
    """The droplets that are on the map, in the order of droplets.tsv."""

    mark: str  # starts a lasso that is drawn on it
    file: str | None  # of the user's own coordinates
    x: list[int]
    y: list[int]


class MapView(View):
    places: MapPlaces | None  # null until there is a map
    can_be_made: bool
    colourings: dict[str, str]  # their titles by name


@router.get("/map")
def get_map(board: TheBoard) -> MapView:
    droplets, places = board.droplets, None
    if droplets.maps:
        cells = droplets.maps[0]
        x, y = cells.grid.T.tolist()
        places = MapPlaces(mark=f"{droplets.barcode_mark}.{cells.mark}", file=cells.file, x=x, y=y)
    can_be_made = bool(corrected_modalities(droplets))
    return MapView(places=places, can_be_made=can_be_made, colourings=colour_choices(droplets))


@router.post("/map", status_code=202)
def start_map(run: FinishedRun, store: TheStore, user: CurrentUser) -> JobView:
    """Have a worker make the run's UMAP, unless it has one."""
    return job_view(jobs.submit(store, user, "map", {"format": MAP_FORMAT}, run))


@router.get("/map/colours")
def get_colours(
    board: TheBoard,
    by: str = "call",
    feature: Annotated[str, Query(description="A gene or peak, in place of a column.")] = "",
) -> Colouring:
    if feature:
        return colour_by_feature(board.droplets, board.soup.feature(feature))
    return colour_by(board.droplets, by)


class KeptRequest(Body):
    cutoffs: Cutoffs = Cutoffs()
    by: str = Field("", description="By call, no droplet is dropped for its call.")


class KeptView(View):
    kept: str  # a 1 or a 0 for each droplet on the map


@router.post("/map/kept")
def view_kept(body: KeptRequest, board: TheBoard) -> KeptView:
    kept = coloured(Selection(board.droplets, body.cutoffs), body.by)[map_of(board.droplets).rows]
    return KeptView(kept=(kept.view(np.uint8) + ord("0")).tobytes().decode())


class ClusterView(View):
    name: str
    key: str | None  # what cutoffs call it, where it can be named
    cell_type: str  # the name that it was given, or else its own
    colour: str
    singlets: int
    markers: list[str]


@router.get("/clusters")
def list_clusters(board: TheBoard) -> list[ClusterView]:
    """The run's clusters, or the types of a table that has taken their place."""
    droplets, markers = board.droplets, dict[str, list[str]]()
    if counts := group_counts(droplets):
        features = droplets.features[counts.modality].names
        found = ([features[at] for at in each] for each in counts.markers(_MARKERS_LISTED))
        markers = dict(zip(counts.names, found, strict=True))
    names = droplets.cluster_names
    groups = droplets.cell_type if names is None else droplets.cluster
    keys = {} if names is None else type_keys(names, droplets.run_mark)
    colours = cell_type_colours(droplets)
    return [
        ClusterView(
            name=name,
            key=keys.get(name),
            cell_type=(cell_type := names[name] if names else name),
            colour=colours[cell_type],
            singlets=singlets,
            markers=markers.get(name, []),
        )
        for name, singlets in zip(groups.names, groups.count(droplets.singlet), strict=True)
    ]


class ClusterNames(Body):
    names: dict[str, Name | None] = Field({}, description="By cluster. null takes a name away.")


@router.patch("/clusters", status_code=204)
def name_clusters(
    body: ClusterNames, run: OwnedFinishedRun, board: TheBoard, store: TheStore
) -> None:
    """Clusters of one name are merged. The names become the run's table of cell types."""
    if table := renamed_clusters(board.droplets, body.names):
        labels.add_table(store, run, table)
    elif board.droplets.annotations.cell_types is not None:
        labels.remove_table(store, run, "cell_types", "")
