"""Files of the kept droplets. The cutoffs are in the link, so that a browser can follow it."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool

from ambiscope.qc.exports.catalogue import Export, Source, offered_exports
from ambiscope.qc.exports.tables import write_csv
from ambiscope.qc.matching import matched_groups
from ambiscope.qc.selection import Selection
from ambiscope.server.dashboard.dependencies import LinkedCutoffs, TheBoard
from ambiscope.server.dependencies import CurrentUser, FinishedRun, TheStore
from ambiscope.server.downloading import built_by_worker, written_here
from ambiscope.server.fields import View
from ambiscope.server.jobs import JobView, job_view
from ambiscope.store import exports
from ambiscope.store.errors import not_found
from ambiscope.store.results import download_name

router = APIRouter()

Threshold = Annotated[float, Query(ge=0, le=1, description="Parts low from high ambient.")]


def _offered(file: str, board: TheBoard) -> Export:
    if not (chosen := offered_exports(board.droplets).get(file)):
        raise not_found("export")
    return chosen


OfferedExport = Annotated[Export, Depends(_offered)]


@router.get("/exports/{file}", response_class=FileResponse)
async def export(
    chosen: OfferedExport,
    cutoffs: LinkedCutoffs,
    request: Request,
    run: FinishedRun,
    board: TheBoard,
    store: TheStore,
    user: CurrentUser,
) -> Response:
    """One of the files that the dashboard lists. For a heavy one, it waits for a worker."""

    def write(path: Path) -> None:
        selection = Selection(board.droplets, cutoffs)
        chosen.write(Source(board, selection, run.name, partial(download_name, run)), path)

    if not chosen.heavy:
        return await run_in_threadpool(written_here, store, run, chosen.file, write)
    submit = partial(exports.request_export, store, user, run, chosen.file, cutoffs)
    return await built_by_worker(store, run, chosen.file, submit, request)


@router.post("/exports/{file}", status_code=202)
def prepare_export(
    chosen: OfferedExport,
    cutoffs: LinkedCutoffs,
    run: FinishedRun,
    store: TheStore,
    user: CurrentUser,
) -> JobView:
    """Have a worker build the file. Once the job is done, GET of a heavy one answers at once."""
    return job_view(exports.request_export(store, user, run, chosen.file, cutoffs))


class Matched(View):
    pairs: int


@router.get("/matched")
def count_matched(threshold: Threshold, cutoffs: LinkedCutoffs, board: TheBoard) -> Matched:
    return Matched(pairs=len(matched_groups(Selection(board.droplets, cutoffs), threshold)) // 2)


@router.get("/matched.csv", response_class=FileResponse)
def export_matched(
    threshold: Threshold, cutoffs: LinkedCutoffs, run: FinishedRun, board: TheBoard, store: TheStore
) -> FileResponse:
    """Low- and high-ambient singlets, paired by cell type and depth."""
    table = matched_groups(Selection(board.droplets, cutoffs), threshold)
    return written_here(store, run, "matched.csv", partial(write_csv, table))
