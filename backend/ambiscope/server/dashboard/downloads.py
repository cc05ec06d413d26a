"""Files of the kept droplets. The cutoffs are in the link, so that a browser can follow it."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from ambiscope.qc.exports.catalogue import Export, Source, offered_exports
from ambiscope.qc.exports.tables import write_csv
from ambiscope.qc.matching import matched_groups
from ambiscope.qc.selection import Selection
from ambiscope.server.dashboard.dependencies import LinkedCutoffs, TheBoard
from ambiscope.server.dependencies import CurrentUser, FinishedRun, TheStore
from ambiscope.server.fields import View
from ambiscope.server.jobs import JobView, job_view
from ambiscope.server.waiting import LONGEST_PAUSE, failure, wait_for
from ambiscope.store import exports, jobs
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, not_found
from ambiscope.store.results import download_name
from ambiscope.store.tables import Job, RunRow

router = APIRouter()

_clients: Counter[str] = Counter()  # how many wait here for each job

Threshold = Annotated[float, Query(ge=0, le=1, description="Parts low from high ambient.")]


def _offered(file: str, board: TheBoard) -> Export:
    if not (chosen := offered_exports(board.droplets).get(file)):
        raise not_found("export")
    return chosen


OfferedExport = Annotated[Export, Depends(_offered)]


def _download(run: RunRow, file: str, path: Path) -> FileResponse:
    name = download_name(run, file)
    return FileResponse(path, filename=name, media_type="application/octet-stream")


def _written_here(
    store: Store, run: RunRow, file: str, write: Callable[[Path], object]
) -> FileResponse:
    scratch = tempfile.TemporaryDirectory(prefix="export-", dir=store.folders.scratch(""))
    path = Path(scratch.name, file)
    try:
        write(path)
    except BaseException:
        scratch.cleanup()
        raise
    response = _download(run, file, path)
    response.background = BackgroundTask(scratch.cleanup)
    return response


async def _wait_or_withdraw(store: Store, job: Job, request: Request) -> Job | None:
    """The last client to leave takes an unfinished job with it."""
    _clients[job.id] += 1
    try:
        return await wait_for(store, job, request)
    except (ClientDisconnect, asyncio.CancelledError):
        if _clients[job.id] == 1:
            await run_in_threadpool(jobs.forget, store, job)
        raise
    finally:
        _clients[job.id] -= 1
        if not _clients[job.id]:
            del _clients[job.id]


async def _built(store: Store, submit: Callable[[], Job], request: Request) -> Job:
    """Where the queue is full, the request waits for room in it."""
    while not await request.is_disconnected():
        try:
            job = await run_in_threadpool(submit)
        except Refusal as refusal:
            if refusal.code != "too_many_jobs":
                raise
            await asyncio.sleep(LONGEST_PAUSE)
        else:
            if ended := await _wait_or_withdraw(store, job, request):
                return ended
    raise ClientDisconnect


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
        return await run_in_threadpool(_written_here, store, run, chosen.file, write)
    submit = partial(exports.request_export, store, user, run, chosen.file, cutoffs)
    job = await _built(store, submit, request)
    return failure(job) if job.error else _download(run, chosen.file, exports.path_of(store, job))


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
    return _written_here(store, run, "matched.csv", partial(write_csv, table))
