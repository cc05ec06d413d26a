"""The queue as workers see it: claiming a job, beating, and ending it exactly once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from sqlalchemy import ColumnElement, Select, func, select, update
from sqlalchemy.orm import Session, aliased

from ambiscope.base.errors import InputError
from ambiscope.store.database import Store
from ambiscope.store.errors import Problem
from ambiscope.store.folders import remove, size_of
from ambiscope.store.tables import ACTIVE, Job, Json, Lane, RunRow, StudyLibrary, new_id
from ambiscope.store.workers import live_workers

_WAITING_LANES = select(Job.lane).where(Job.state == "queued").distinct()


class ClaimLost(Exception):
    """The job was cancelled, deleted, or given to another worker."""


@cache
def ready(lane: Lane) -> Select[Job]:
    """The jobs that can start, in the order in which they will.

    The run that was served longest ago goes first, and one never served before any. So runs take
    turns part by part, and a small one waits for one part of a large one, not for all.
    A study waits until each of its libraries has ended, well or not.
    """
    other = aliased(Job)
    same_run = (other.run_id == Job.run_id, other.lane == "long")
    blocked = select(other.id).where(*same_run, other.step < Job.step, other.state != "done")
    awaited = select(StudyLibrary.run_id).join(StudyLibrary.run)
    awaited = awaited.where(StudyLibrary.study_id == Job.run_id, RunRow.state.in_(ACTIVE))
    served = select(func.max(other.started_at)).where(*same_run).scalar_subquery()
    turn = func.coalesce(served, 0) if lane == "long" else Job.run_id.is_not(None)
    return (
        select(Job)
        .where(Job.lane == lane, Job.state == "queued", ~blocked.exists(), ~awaited.exists())
        .order_by(turn, Job.created_at, Job.position)
    )


def has_work(store: Store, lane: Lane) -> bool:
    with store.read() as session:
        return session.scalar(ready(lane).limit(1)) is not None


def waiting_lanes(store: Store) -> Sequence[Lane]:
    """Those with a queued job, ready or not. It is cheap, for those who ask while idle."""
    with store.read() as session:
        return session.scalars(_WAITING_LANES).all()


def due(store: Store, lane: Lane) -> Sequence[Job]:
    """The next jobs, one for each live worker that has none in this lane."""
    busy = select(Job.worker_id).where(Job.lane == lane, Job.state == "running")
    alive = set(live_workers(store))
    with store.read() as session:
        free = alive.difference(session.scalars(busy))
        return session.scalars(ready(lane).limit(len(free))).all() if free else []


def claim(store: Store, lane: Lane, job_id: str, worker_id: str) -> Job | None:
    """None if the job cannot start: another worker has it, or it has ended or been deleted."""
    with store.write() as session:
        job = session.scalar(ready(lane).where(Job.id == job_id))
        if job is None:
            return None
        job.state, job.worker_id, job.claim = "running", worker_id, new_id()
        job.attempts, job.started_at, job.stages = job.attempts + 1, time.time(), {}
        if lane == "long":
            session.get_one(RunRow, job.run_id).state = "running"
        return job


def run_of(store: Store, job: Job) -> RunRow:
    with store.read() as session:
        run = session.get(RunRow, job.run_id)
    if run is None:
        raise ClaimLost
    return run


def beat(store: Store, job: Job, stages: Json) -> bool:
    """Show that the job lives, and how far it is. False if the claim is lost."""
    held = update(Job).where(Job.id == job.id, Job.claim == job.claim)
    with store.read() as session:  # one statement, which must not wait for the writer's lock
        beaten = held.values(beats=Job.beats + 1, stages=stages).returning(Job.id)
        return session.scalar(beaten) is not None


def heartbeats(store: Store) -> list[tuple[str | None, int]]:
    """The claim of each running job, and how often it has beaten."""
    with store.read() as session:
        rows = session.execute(select(Job.claim, Job.beats).where(Job.state == "running"))
        return [(row.claim, row.beats) for row in rows]


def _held(session: Session, job: Job) -> Job:
    held = session.scalar(select(Job).where(Job.id == job.id, Job.claim == job.claim))
    if held is None:
        raise ClaimLost
    return held


@contextmanager
def finishing(store: Store, job: Job, result: Json | None, stages: Json) -> Iterator[Session]:
    """The transaction that ends a job. Only the holder of the claim gets into it."""
    with store.write() as session:
        held = _held(session, job)
        yield session
        held.state, held.claim, held.result, held.stages = "done", None, result, stages
    remove(store.folders.job(job.id))


def add_steps(session: Session, job: Job, *steps: Sequence[tuple[str, Json]]) -> None:
    """Queue more of a run's work. A step is (task, params) pairs that may run side by side."""
    shared = {"owner_id": job.owner_id, "run_id": job.run_id, "created_at": job.created_at}
    session.add_all(
        Job(task=task, params=params, lane="long", step=step, position=position, **shared)
        for step, tasks in enumerate(steps, job.step + 1)
        for position, (task, params) in enumerate(tasks)
    )


def stop_steps(store: Store, session: Session, run: RunRow) -> None:
    """Workers see at their next heartbeat that their claim is gone."""
    steps = update(Job).where(Job.run_id == run.id, Job.lane == "long", Job.state.in_(ACTIVE))
    session.execute(steps.values(state="cancelled", claim=None))
    run.finished_at = time.time()
    run.size = size_of(store.folders.run(run.id))  # what it keeps for a retry


def _fail(store: Store, session: Session, job: Job, problem: Problem) -> None:
    job.state, job.claim, job.error = "failed", None, problem.model_dump()
    if job.lane == "long":
        run = session.get_one(RunRow, job.run_id)
        run.state, run.error = "failed", job.error
        stop_steps(store, session, run)


def fail(store: Store, job: Job, problem: Problem) -> None:
    with store.write() as session:
        _fail(store, session, _held(session, job), problem)
    remove(store.folders.job(job.id))


def fail_unsent(store: Store, job: Job, problem: Problem) -> None:
    with store.write() as session:
        if waiting := session.scalar(select(Job).where(Job.id == job.id, Job.state == "queued")):
            _fail(store, session, waiting, problem)


def release(store: Store, which: ColumnElement[bool], *, died: bool) -> None:
    """Take running jobs from workers that are gone. Only a death counts as an attempt."""
    with store.write() as session:
        jobs = session.scalars(select(Job).where(Job.state == "running", which)).all()
        claims = [job.claim for job in jobs if job.claim]
        for job in jobs:
            job.state, job.claim, job.stages = "queued", None, {}
            job.attempts -= not died
        for job in jobs:
            if job.attempts >= store.config.max_attempts:
                cause = f"The worker died {job.attempts} times on this job, perhaps out of memory."
                error = InputError("worker_died", None, cause, "Give it more memory, then retry.")
                _fail(store, session, job, Problem.of(error))
    for old in claims:
        remove(store.folders.scratch(old))


def release_worker(store: Store, worker_id: str, *lanes: Lane, died: bool) -> None:
    release(store, (Job.worker_id == worker_id) & Job.lane.in_(lanes), died=died)
