"""Exports that workers build. They are kept for a while, and count against no quota."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from ambiscope.base.analyses import analysis_versions
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.store import attachments, boards, jobs
from ambiscope.store.database import Store
from ambiscope.store.tables import Job, Json, RunRow, User

_VERSION = version("ambiscope")


def path_of(store: Store, job: Job) -> Path:
    assert job.run_id
    return store.folders.exports(job.run_id) / job.id


def request_export(store: Store, user: User, run: RunRow, file: str, cutoffs: Cutoffs) -> Job:
    params = {
        "file": file,
        "cutoffs": cutoffs.model_dump(),
        "analyses": analysis_versions(store.folders.result(run.id)),  # a report shows them
        "name": run.name,
    }
    return request_file(store, user, run, "export", params)


def request_file(store: Store, user: User, run: RunRow, task: str, params: Json) -> Job:
    """The job that has built this file, is building it, or now will."""
    params = params | {
        # A job is reused for the same parameters, and the file depends on these too.
        "tables": attachments.versions(store, run, boards.TABLES),
        "finished_at": run.finished_at,  # a study can be assembled again
        "version": _VERSION,
    }
    while (job := jobs.submit(store, user, task, params, run)).state == "done":
        with suppress(FileNotFoundError):
            os.utime(path_of(store, job))  # so that it is the last to be dropped
            break
        jobs.forget(store, job)
    return job
