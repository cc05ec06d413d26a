"""A job as a Celery task: its claim, its heartbeat, its result, and each way to end."""

import logging
import os
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import cast

from celery import Celery, Task
from sqlalchemy.exc import OperationalError

from ambiscope.base.errors import InputError
from ambiscope.core.threads import available_threads
from ambiscope.store import dispatch, queue, trash
from ambiscope.store.database import Store
from ambiscope.store.errors import Problem, disk_full, is_disk_full
from ambiscope.store.folders import remove
from ambiscope.store.housekeeping import repeat
from ambiscope.store.job_kinds import JOB_KINDS, task_name
from ambiscope.store.tables import Job, Json
from ambiscope_worker.context import JobContext

# Work that has not noticed a cancellation by then is ended with its process, which is replaced.
_GRACE_SECONDS = 10

TaskBody = Callable[[JobContext], Json | None]

log = logging.getLogger(__name__)


def body_of(kind: str) -> TaskBody:
    """Imported on first use, so that an export does not wait for the code of the links."""
    return cast(TaskBody, import_module(f"ambiscope_worker.tasks.{kind}").run)


def add_task(app: Celery, kind: str, store: Store, worker_id: str) -> Task:
    """The Celery task of a kind of job. It takes the id of the job's row."""
    lane = JOB_KINDS[kind].lane

    def task(job_id: str) -> None:
        try:
            row = queue.claim(store, lane, job_id, worker_id)
        except OperationalError:
            log.warning("The database cannot take a claim; job %s stays queued.", job_id)
            return
        if row:
            _execute(store, row)
            dispatch.send(store, lane)

    return app.task(task, name=task_name(kind), shared=False, lazy=False)


def _execute(store: Store, row: Job) -> None:
    threads = store.config.threads or available_threads()
    job, ended = JobContext(store, row, threads), threading.Event()

    def beat() -> None:
        if not queue.beat(store, row, job.stages()):
            job.lost.set()
            if not ended.wait(_GRACE_SECONDS):
                remove(job.scratch)
                os._exit(1)

    log.info("Job %s (%s, attempt %d) starts.", row.id, row.task, row.attempts)
    repeat(beat, store.config.heartbeat_seconds, ended)
    try:
        with suppress(queue.ClaimLost):
            try:
                _work(store, job)
            except queue.ClaimLost:
                raise
            except Exception as error:
                remove(job.scratch)  # first, since the database may need the room
                _record(job, error)
    finally:
        ended.set()
        remove(job.scratch)


def _work(store: Store, job: JobContext) -> None:
    job.scratch.mkdir()
    result = body_of(job.row.task)(job)
    _insist(store, store.ping)
    result = job.staging.own_names(result)
    with queue.finishing(store, job.row, result, job.stages(all_done=True)) as session:
        for commit in job.commits:
            commit(session)
    log.info("Job %s is done.", job.row.id)
    trash.empty(store)


def _record(job: JobContext, error: Exception) -> None:
    store, row = job.store, job.row
    if isinstance(error, OperationalError) and not is_disk_full(error):
        log.warning("Job %s lost the database, and will be queued again.", row.id)
        _insist(store, lambda: queue.release(store, Job.claim == row.claim, died=True))
        return
    store.folders.hide_result_in(error)
    problem = Problem(**job.staging.own_names(Problem.of(_explain(row, error)).model_dump()))
    log.warning("Job %s failed: %s.", row.id, problem.code)
    _insist(store, lambda: queue.fail(store, row, problem))


def _explain(row: Job, error: Exception) -> InputError:
    if is_disk_full(error):
        return disk_full()
    if isinstance(error, InputError):
        return error
    if isinstance(error, MemoryError):
        cause, remedy = "The worker ran out of memory.", "Give it more memory, then retry."
        return InputError("out_of_memory", None, cause, remedy)
    if isinstance(error, OSError) and error.strerror:
        remedy = "Check that the worker can read the file and write its data folder, then retry."
        return InputError("file_error", error.filename, f"{error.strerror}.", remedy)
    # Without the error's own text, which may quote a line of genotypes.
    where = "".join(traceback.format_tb(error.__traceback__))
    log.error("Job %s raised %s:\n%s", row.id, type(error).__name__, where)
    cause = f"Ambiscope met a fault of its own ({type(error).__name__}: {error})."
    return InputError("internal_error", None, cause, f"The worker's log has more on job {row.id}.")


def _insist(store: Store, action: Callable[[], None]) -> None:
    """Wait out a restart of the database."""
    while True:
        try:
            return action()
        except OperationalError:
            time.sleep(store.config.heartbeat_seconds)
