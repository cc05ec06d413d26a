"""A finished run's files, as `ambiscope run` writes them."""

from fastapi import APIRouter
from fastapi.responses import FileResponse

from ambiscope.server.dependencies import CurrentUser, FinishedRun, TheStore
from ambiscope.store.errors import not_found
from ambiscope.store.results import DOWNLOADS, OWNER_DOWNLOADS, download_name

router = APIRouter(prefix="/runs/{run_id}/results", tags=["results"])


@router.get("")
def list_results(run: FinishedRun, store: TheStore, user: CurrentUser) -> list[str]:
    """Learned genotypes are for the run's owner alone."""
    names = DOWNLOADS + (OWNER_DOWNLOADS if run.owner_id == user.id else ())
    return [name for name in names if (store.folders.result(run.id) / name).is_file()]


@router.get("/{name}", response_class=FileResponse)
def get_result(name: str, run: FinishedRun, store: TheStore, user: CurrentUser) -> FileResponse:
    if name not in list_results(run, store, user):
        raise not_found("result")
    path = store.folders.result(run.id) / name
    return FileResponse(
        path, filename=download_name(run, name), media_type="application/octet-stream"
    )
