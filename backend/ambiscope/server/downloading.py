"""Sending a file of a run or a study: written at once, or built by a worker."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from ambiscope.server.waiting import LONGEST_PAUSE, failure, wait_for
from ambiscope.store import exports, jobs
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.results import download_name
from ambiscope.store.tables import Job, RunRow

_clients: Counter[str] = Counter()  # how many wait here for each job


def download(run: RunRow, file: str, path: Path) -> FileResponse:
    name = download_name(run, file)
    return FileResponse(path, filename=name, media_type="application/octet-stream")


def written_here(
    store: Store, run: RunRow, file: str, write: Callable[[Path], object]
) -> FileResponse:
    scratch = tempfile.TemporaryDirectory(prefix="export-", dir=store.folders.scratch(""))
    path = Path(scratch.name, file)
    try:
        write(path)
    except BaseException:
        scratch.cleanup()
        raise
    response = download(run, file, path)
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


async def built_by_worker(
    store: Store, run: RunRow, file: str, submit: Callable[[], Job], request: Request
) -> Response:
    job = await _built(store, submit, request)
    return failure(job) if job.error else download(run, file, exports.path_of(store, job))
