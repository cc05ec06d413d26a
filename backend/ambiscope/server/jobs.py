"""Checks and analyses that other routes start."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool

from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import View
from ambiscope.server.waiting import pause_after
from ambiscope.store import dispatch, jobs
from ambiscope.store.errors import Problem
from ambiscope.store.progress import Stage, stages_of
from ambiscope.store.tables import ACTIVE, Job, State

router = APIRouter(prefix="/jobs", tags=["jobs"])


class JobView(View):
    id: str
    state: State
    stages: list[Stage]
    result: dict[str, Any] | None
    error: Problem | None
    no_worker: bool = False  # it waits, and no worker is running or can be reached


def job_view(job: Job) -> JobView:
    return JobView.model_validate(
        {"result": None, "error": None} | vars(job) | {"stages": stages_of([job]).stages}
    )


@router.get("/{job_id}")
async def get_job(
    job_id: str,
    store: TheStore,
    user: CurrentUser,
    wait: Annotated[float, Query(ge=0, le=5, description="Seconds to wait for its end.")] = 0,
) -> JobView:
    deadline = time.monotonic() + wait
    while True:  # asleep, it holds none of the threads that other requests need
        job = await run_in_threadpool(jobs.get_job, store, user, job_id)
        if job.state not in ACTIVE or (left := deadline - time.monotonic()) <= 0:
            break
        await asyncio.sleep(min(left, pause_after(time.time() - job.created_at)))
    view = job_view(job)
    if job.state in ACTIVE:
        view.no_worker = await run_in_threadpool(dispatch.is_stalled, store, job.state)
    return view
