"""How far runs are, put together from their jobs."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import BaseModel
from sqlalchemy import select

from ambiscope.store import dispatch, queue
from ambiscope.store.database import Store
from ambiscope.store.tables import Job, RunRow


class Stage(BaseModel):
    name: str
    done: float  # 0 to 1


class Progress(BaseModel):
    stages: list[Stage] = []  # those begun so far, in order
    queue_position: int | None = None  # 1 is next; None unless the run is waiting for a worker
    seconds_left: float | None = None  # in the stage under way, once that can be told
    no_worker: bool = False  # it waits, and no worker is running or can be reached


def stages_of(jobs: Sequence[Job]) -> Progress:
    """Jobs of one step are parts of the same work, so each is a share of its stages."""
    parts = Counter(job.step for job in jobs)
    totals: dict[tuple[int, str], list[float]] = {}
    for job in jobs:
        for name, (done, seconds) in job.stages.items():
            total = totals.setdefault((job.step, name), [0.0, 0.0])
            total[0] += done / parts[job.step]
            total[1] += seconds
    latest: dict[str, float] = {}
    for (_, name), (done, _) in totals.items():  # a later step may pass through a stage again
        latest[name] = max(latest.get(name, 0), min(1, round(done, 6)))
    progress = Progress(stages=[Stage(name=name, done=done) for name, done in latest.items()])
    running = sum(job.state == "running" for job in jobs)
    under_way = [(done, spent) for done, spent in totals.values() if 0.02 < done < 0.999]
    if running and under_way:
        progress.seconds_left = sum(s * (1 - done) / done for done, s in under_way) / running
    return progress


def progress_of(store: Store, runs: Sequence[RunRow]) -> dict[str, Progress]:
    """By run id. A finished run has no stages to show."""
    unfinished = [run.id for run in runs if run.state != "done"]
    jobs: dict[str | None, list[Job]] = defaultdict(list)
    waiting: list[str | None] = []
    if unfinished:
        with store.read() as session:
            steps = select(Job).where(Job.run_id.in_(unfinished), Job.lane == "long")
            for job in session.scalars(steps.order_by(Job.step, Job.position)):
                jobs[job.run_id].append(job)
            in_turn = session.scalars(queue.ready("long").with_only_columns(Job.run_id))
            waiting = list(dict.fromkeys(in_turn))
    no_worker = bool(waiting) and dispatch.is_stalled(store, "queued")
    found = {run.id: stages_of(jobs[run.id]) for run in runs}
    for run_id, progress in found.items():
        if run_id in waiting and not any(job.state == "running" for job in jobs[run_id]):
            progress.queue_position, progress.no_worker = waiting.index(run_id) + 1, no_worker
    return found
