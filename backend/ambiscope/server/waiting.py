"""Requests that answer once their job has ended. Asleep, they hold none of the server's threads."""

import asyncio
import time

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from ambiscope.store import dispatch, jobs
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.tables import ACTIVE, Job

LONGEST_PAUSE = 0.5
_NO_WORKER_SECONDS = 20  # long enough for one to restart
_STATUSES = {
    "not_found": 404,
    **dict.fromkeys(("over_quota", "no_room"), 413),
    **dict.fromkeys(("internal_error", "file_error", "out_of_memory", "worker_died"), 500),
    "disk_full": 507,
}


def pause_after(seconds: float) -> float:
    """Between looks at a job. It grows with the wait, which it lengthens by a tenth at most."""
    return min(LONGEST_PAUSE, 0.02 + max(seconds, 0) / 10)


async def wait_for(store: Store, job: Job, request: Request | None = None) -> Job | None:
    """The ended job, or None if it was deleted. With a `request`, only while its client waits."""
    found: Job | None = job
    started = worker_seen = time.monotonic()
    while found and found.state in ACTIVE:
        await asyncio.sleep(pause_after(time.monotonic() - started))
        if request and await request.is_disconnected():
            raise ClientDisconnect
        if not await run_in_threadpool(dispatch.is_stalled, store, found.state):
            worker_seen = time.monotonic()
        elif time.monotonic() - worker_seen > _NO_WORKER_SECONDS:
            await run_in_threadpool(jobs.forget, store, found)
            cause = "No worker is running, or none can be reached."
            remedy = "Try again shortly. If it goes on, tell whoever runs the server."
            raise Refusal(503, "no_worker", cause, remedy)
        found = await run_in_threadpool(jobs.find, store, job.id)
    return found


def failure(job: Job) -> JSONResponse:
    """A failed job's error, as if the server itself had met it."""
    assert job.error
    return JSONResponse(job.error, _STATUSES.get(job.error["code"], 422))
