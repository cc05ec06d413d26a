"""Jobs that are no step of a run, as the server asks for them: a check, an analysis."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import delete, func, select

from ambiscope.store import dispatch
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, not_found
from ambiscope.store.folders import remove
from ambiscope.store.job_kinds import JOB_KINDS
from ambiscope.store.runs import current, may_read
from ambiscope.store.tables import ACTIVE, Job, Json, RunRow, User, new_id


def _is_for(user: User, job: Job) -> bool:
    return job.owner_id == user.id or (job.run_id is not None and JOB_KINDS[job.task].shared)


def submit(
    store: Store,
    user: User,
    task: str,
    params: Json,
    run: RunRow | None = None,
    prepare: Callable[[Path], None] | None = None,
) -> Job:
    """Queue a job of one of the JOB_KINDS.

    A job on a run is kept with the run, and asking again with the same `params` gives the same
    job unless it failed. Any other is forgotten after a day. `prepare` may write files into the
    job's folder, which is deleted when the job ends.
    """
    job = Job(id=new_id(), owner_id=user.id, task=task, lane=JOB_KINDS[task].lane, params=params)
    folder = store.folders.job(job.id)
    try:
        if prepare:
            folder.mkdir()
            prepare(folder)
        with store.write() as session:
            if run:
                job.run_id = current(session, run).id
                same = select(Job).where(Job.run_id == run.id, Job.task == task)
                for earlier in session.scalars(same.where(Job.state.in_([*ACTIVE, "done"]))):
                    if earlier.params == params and not prepare and _is_for(user, earlier):
                        return earlier
            waiting = select(func.count()).where(
                Job.owner_id == user.id, Job.task == task, Job.state == "queued"
            )
            if session.scalars(waiting).one() >= JOB_KINDS[task].most_waiting:
                raise Refusal(429, "too_many_jobs", "You have too many jobs waiting.", "Wait.")
            session.add(job)
    except BaseException:
        remove(folder)
        raise
    dispatch.send(store, job.lane)
    return job


def find(store: Store, job_id: str) -> Job | None:
    with store.read() as session:
        return session.get(Job, job_id)


def forget(store: Store, job: Job) -> None:
    """Delete a job. A worker that has it stops at its next heartbeat."""
    with store.write() as session:
        session.execute(delete(Job).where(Job.id == job.id))
    remove(store.folders.job(job.id))


def get_job(store: Store, user: User, job_id: str) -> Job:
    """The user's own job, or one of a shared kind. If it is on a run, the user must read that."""
    job = find(store, job_id)
    if job is None or job.lane == "long" or not _is_for(user, job):
        raise not_found("job")
    if job.run_id and not may_read(store, user, job.run_id):
        raise not_found("job")
    return job
