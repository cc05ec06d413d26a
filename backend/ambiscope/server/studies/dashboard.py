"""What a study's page draws and downloads. All that it computes is in `ambiscope.qc`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool

from ambiscope.base.counts import Modality
from ambiscope.base.metrics import FEWEST_TO_COMPARE, METRICS, Metric
from ambiscope.base.study_folder import Identity, LibraryRecord
from ambiscope.base.summary import Finding
from ambiscope.qc.cutoffs import Limit
from ambiscope.qc.exports.study.catalogue import (
    StudySource,
    offered_study_exports,
    write_study_export,
)
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.headline import Headline
from ambiscope.qc.study.confounding import IF_CONFOUNDED
from ambiscope.qc.study.contrast import StudyContrast
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.headline import study_headlines
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.study.tally import StudyTally, study_tally
from ambiscope.server.dashboard.views import ExportView
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.downloading import built_by_worker, written_here
from ambiscope.server.fields import Body, View
from ambiscope.server.jobs import JobView, job_view
from ambiscope.server.studies.dependencies import FinishedStudy, LinkedSelection, TheStudyBoard
from ambiscope.store import attachments, boards, exports, jobs
from ambiscope.store.errors import not_found
from ambiscope.store.results import download_name
from ambiscope.store.study_boards import labelling_of

router = APIRouter(prefix="/studies/{study_id}")


class StudyDashboard(View):
    alerts: list[Finding]
    headlines: list[Headline]
    identities: list[Identity]
    grid: Frame | None  # of the identities
    libraries: list[LibraryRecord]
    metrics: dict[str, Metric]  # those that any library has
    fewest_to_compare: int  # libraries, for any to be called an outlier
    donor_columns: list[str]  # of the donor table
    limits: list[Limit]  # those that any library has the values for
    tested_doublets: bool
    with_features: list[Modality]
    conditions: list[str]
    if_confounded: str  # what to do
    cell_types: list[str]
    cell_type_noun: str
    labelling: str  # changes when the study is assembled again, and with its cell types
    exports: list[ExportView]
    file_prefix: str  # starts the name of each download


def _for_http(library: LibraryRecord) -> LibraryRecord:
    problem = library.problem and library.problem.worded("http")
    return library.model_copy(update={"problem": problem})


@router.get("/dashboard")
def get_study_dashboard(
    row: FinishedStudy, board: TheStudyBoard, store: TheStore
) -> StudyDashboard:
    study, summary = board.study, board.study.summary
    measured = {n for each in summary.libraries for n, v in each.metrics.items() if v is not None}
    return StudyDashboard(
        alerts=[alert.worded("http") for alert in summary.alerts],
        headlines=study_headlines(study),
        identities=summary.identities,
        grid=board.grid,
        libraries=[_for_http(each) for each in summary.libraries],
        metrics={name: metric for name, metric in METRICS.items() if name in measured},
        fewest_to_compare=FEWEST_TO_COMPARE,
        donor_columns=summary.donor_table.columns,
        limits=study.limits,
        tested_doublets="doublet_share" in measured,
        with_features=list(study.counted),
        conditions=list(study.condition.names),
        if_confounded=IF_CONFOUNDED,
        cell_types=list(study.cluster.names),
        cell_type_noun=study.cluster_noun,
        labelling=labelling_of(store, row),
        exports=[ExportView.model_validate(e) for e in offered_study_exports(study).values()],
        file_prefix=download_name(row, ""),
    )


class StudyViewRequest(Body):
    cutoffs: StudyCutoffs = StudyCutoffs()
    figures: bool = False


class StudyCutView(View):
    tally: StudyTally
    confounding: list[str]  # warnings, where the kept cells' ambient fraction follows the condition
    frames: list[Frame]


@router.post("/view")
def view_study_cutoffs(body: StudyViewRequest, board: TheStudyBoard) -> StudyCutView:
    """What a set of cutoffs keeps, and if asked, the figures that follow. Nothing is stored."""
    selection = StudySelection(board.study, body.cutoffs)
    means = board.donor_means(selection)
    return StudyCutView(
        tally=study_tally(selection),
        confounding=[warning for each in means for warning in each.warnings],
        frames=list(board.ambient(selection, means)) if body.figures else [],
    )


@router.post("/differential", status_code=202)
def start_study_differential(
    body: StudyContrast, study: FinishedStudy, store: TheStore, user: CurrentUser
) -> JobView:
    """Count the features that differ between conditions. The result has `curve` and `frame`."""
    tables = attachments.versions(store, study, boards.TABLES)
    params = {"contrast": body.model_dump(), "finished_at": study.finished_at, "tables": tables}
    return job_view(jobs.submit(store, user, "differential", params, study))


def _offered(file: str, board: TheStudyBoard) -> ExportView:
    if not (chosen := offered_study_exports(board.study).get(file)):
        raise not_found("export")
    return ExportView.model_validate(chosen)


OfferedExport = Annotated[ExportView, Depends(_offered)]


@router.get("/exports/{file}", response_class=FileResponse)
async def export_study(
    chosen: OfferedExport,
    selection: LinkedSelection,
    request: Request,
    study: FinishedStudy,
    store: TheStore,
    user: CurrentUser,
) -> Response:
    """One of the files that the dashboard lists. For a heavy one, it waits for a worker."""

    def write(path: Path) -> None:
        source = StudySource(selection, study.name, locate=partial(download_name, study))
        write_study_export(chosen.file, source, path)

    if not chosen.heavy:
        return await run_in_threadpool(written_here, store, study, chosen.file, write)
    submit = partial(exports.request_export, store, user, study, chosen.file, selection.cutoffs)
    return await built_by_worker(store, study, chosen.file, submit, request)


@router.post("/exports/{file}", status_code=202)
def prepare_study_export(
    chosen: OfferedExport,
    selection: LinkedSelection,
    study: FinishedStudy,
    store: TheStore,
    user: CurrentUser,
) -> JobView:
    """Have a worker build the file. Once the job is done, GET of a heavy one answers at once."""
    return job_view(exports.request_export(store, user, study, chosen.file, selection.cutoffs))
