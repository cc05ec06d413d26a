"""What the page draws: the parts that are fixed, and the parts that follow the cutoffs."""

from fastapi import APIRouter

from ambiscope.base.columns import DROPLET_COLUMNS, Column
from ambiscope.base.counts import Modality
from ambiscope.base.summary import Finding
from ambiscope.qc.cutoffs import Bound, Cutoffs, Limit
from ambiscope.qc.exports.catalogue import Group, offered_exports
from ambiscope.qc.figures.panel import SECTIONS, Frame, Patch, Section
from ambiscope.qc.figures.soup import feature_frame
from ambiscope.qc.figures.style import donor_colours
from ambiscope.qc.headline import Headline, headlines
from ambiscope.qc.listing import DropletPage, ListingOptions, list_droplets
from ambiscope.qc.matching import middle_rho
from ambiscope.qc.rosters import Exclusion, keys_by_name
from ambiscope.qc.selection import Selection
from ambiscope.qc.suggestion import ADVICE, Suggestion, suggestions
from ambiscope.qc.tally import Tally, tally
from ambiscope.server.dashboard.dependencies import TheBoard
from ambiscope.server.dependencies import FinishedRun
from ambiscope.server.fields import Body, View
from ambiscope.store.results import download_name

router = APIRouter()


class DonorView(View):
    name: str
    status: str
    colour: str


class ExportView(View):
    file: str
    group: Group
    label: str
    help: str
    heavy: bool  # a worker builds it


class Dashboard(View):
    alerts: list[Finding]
    headlines: list[Headline]
    modalities: list[Modality]
    with_features: list[Modality]
    tested_doublets: bool
    limits: list[Limit]  # those that this run has the values for
    suggestions: dict[Bound, list[Suggestion]]
    advice: str
    middle_rho: float  # parts the singlets into low and high ambient
    donors: list[DonorView]
    cell_types: list[str]
    cell_type_noun: str
    cluster_noun: str  # of the run's own groups, which a table of cell types replaces
    keys: dict[Exclusion, dict[str, str]]  # what cutoffs call each group, by its name
    labelling: str  # changes with the cell types and conditions
    conditions: list[str]
    sections: dict[Section, str]
    columns: list[Column]  # those that are not wholly missing
    exports: list[ExportView]
    file_prefix: str  # starts the name of each download


@router.get("/dashboard")
def get_dashboard(run: FinishedRun, board: TheBoard) -> Dashboard:
    droplets = board.droplets
    colours = donor_colours(droplets)
    return Dashboard(
        alerts=[alert.worded("http") for alert in droplets.run.summary.alerts],
        headlines=headlines(droplets),
        modalities=list(droplets.modalities),
        with_features=list(droplets.features),
        tested_doublets=droplets.tested_doublets,
        limits=droplets.limits,
        suggestions={bound: suggestions(droplets, bound) for bound in ("estimate", "upper")},
        advice=ADVICE,
        middle_rho=middle_rho(droplets),
        donors=[
            DonorView(name=name, status=status, colour=colour)
            for (name, status), colour in zip(droplets.donor_status.items(), colours, strict=True)
        ],
        cell_types=list(droplets.cell_type.names),
        cell_type_noun=droplets.cell_type_noun,
        cluster_noun=droplets.cluster_noun,
        keys=keys_by_name(droplets),
        labelling=f"{droplets.table_mark} {droplets.annotations.conditions}",
        conditions=list(droplets.condition.names),
        sections={s: title for s, title in SECTIONS.items() if board.has(s)},
        columns=[column for column in DROPLET_COLUMNS if droplets.has(column.name)],
        exports=[ExportView.model_validate(e) for e in offered_exports(droplets).values()],
        file_prefix=download_name(run, ""),
    )


@router.get("/frames")
def get_frames(board: TheBoard, section: Section, bound: Bound = "estimate") -> list[Frame]:
    """A section's figures, without the data that follows the cutoffs."""
    return [panel.frame for panel in board.section(section, bound)]


class ViewRequest(Body):
    cutoffs: Cutoffs = Cutoffs()
    section: Section | None = None


class CutView(View):
    tally: Tally
    patches: dict[str, Patch]  # by the id of the frame


@router.post("/view")
def view_cutoffs(body: ViewRequest, board: TheBoard) -> CutView:
    """What a set of cutoffs keeps, and what that does to a section's figures. Nothing is stored."""
    selection = Selection(board.droplets, body.cutoffs)
    panels = board.section(body.section, body.cutoffs.bound) if body.section else []
    return CutView(
        tally=tally(selection), patches={p.frame.id: p.follow(selection) for p in panels}
    )


@router.get("/features")
def search_features(board: TheBoard, search: str = "") -> list[str]:
    """Genes and peaks with this in their name, the soup's most abundant first."""
    return board.soup.search(search)


class FeatureRequest(Body):
    name: str
    cutoffs: Cutoffs = Cutoffs()


@router.post("/feature")
def view_feature(body: FeatureRequest, board: TheBoard) -> Frame:
    """One gene or peak by cell type: observed, expected from the soup, and corrected."""
    return feature_frame(board.soup.feature(body.name), Selection(board.droplets, body.cutoffs))


class ListingRequest(ListingOptions, Body):
    cutoffs: Cutoffs = Cutoffs()


@router.post("/droplets")
def find_droplets(body: ListingRequest, board: TheBoard) -> DropletPage:
    return list_droplets(Selection(board.droplets, body.cutoffs), body)
