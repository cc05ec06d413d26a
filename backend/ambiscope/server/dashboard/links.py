"""A multiome run's gene-peak links."""

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import Field

from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.link_settings import LinkSettings, require_multiome
from ambiscope.server.dashboard.dependencies import TheBoard
from ambiscope.server.dependencies import CurrentUser, FinishedRun, TheStore
from ambiscope.server.downloading import download
from ambiscope.server.fields import Body, Id
from ambiscope.server.jobs import JobView, job_view
from ambiscope.store import exports, files, jobs
from ambiscope.store.errors import not_found

router = APIRouter()


class LinksRequest(LinkSettings, Body):
    cutoffs: Cutoffs = Cutoffs()
    gtf: Id | None = Field(
        None, description="An uploaded GTF. By default the run's own, or its matrix's places."
    )


@router.post("/links", status_code=202)
def start_links(
    body: LinksRequest, run: FinishedRun, board: TheBoard, store: TheStore, user: CurrentUser
) -> JobView:
    """Test the kept nuclei, and their matched low- and high-ambient groups.

    The result has `summary`, `tally` and the `surest` links; and `low`, `high` and `frames` for the
    groups, or in `no_groups` why they cannot be compared.
    """
    require_multiome(board.droplets)
    with store.read() as session:
        files.by_role(session, user, {"gtf": [body.gtf] if body.gtf else []})
    return job_view(exports.request_file(store, user, run, "links", body.model_dump()))


@router.get("/links/{job_id}", response_class=FileResponse)
def download_links(
    job_id: str, run: FinishedRun, store: TheStore, user: CurrentUser
) -> FileResponse:
    """All pairs that a finished job tested, as a TSV. After a day, ask for the links again."""
    job = jobs.get_job(store, user, job_id)
    if (job.task, job.run_id) != ("links", run.id) or not exports.path_of(store, job).exists():
        raise not_found("table of links")
    return download(run, "links.tsv", exports.path_of(store, job))
