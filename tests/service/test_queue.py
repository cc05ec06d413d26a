"""The rules of the queue, with the test in the part of the workers."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import delete, select

from ambiscope.base.errors import InputError
from ambiscope.store import accounts, broker, housekeeping, jobs, queue, runs, workers
from ambiscope.store.dispatch import Reconciler
from ambiscope.store.errors import Problem, Refusal
from ambiscope.store.job_kinds import JOB_KINDS
from ambiscope.store.progress import progress_of
from ambiscope.store.tables import Job, Share
from ambiscope.store.usage import usage_of
from tests.service.servers import PASSWORD


def claim(store, worker="w", lane="long"):
    """The job whose turn it is."""
    with store.read() as session:
        job = session.scalar(queue.ready(lane))
    return job and queue.claim(store, lane, job.id, worker)


def sent(store):
    """Takes the messages out of the long lane's queue: each task's name and arguments."""
    with broker.celery_app(store.config).connection_for_read() as connection:
        channel = connection.default_channel
        messages = iter(lambda: channel.basic_get("ambiscope-long", no_ack=True), None)
        return sorted((message.headers["task"], *message.decode()[0]) for message in messages)


def rows(store, task):
    with store.read() as session:
        return session.scalars(select(Job.id).where(Job.task == task).order_by(Job.position)).all()


def finish(store, job, *steps):
    with queue.finishing(store, job, None, {}) as session:
        queue.add_steps(session, job, *steps)


def run_in_parts(store, user, n_parts):
    run = runs.create_demo(store, user)
    finish(store, claim(store), [("part", {"n": n}) for n in range(n_parts)], [("merge", {})])
    return run


def now(store, user, run):
    run = runs.readable_run(store, user, run.id)
    return run, progress_of(store, [run])[run.id]


def test_each_part_is_claimed_once_and_the_merge_waits_for_all(store, user):
    run_in_parts(store, user, 12)
    thrice = [job_id for job_id in rows(store, "part") for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        parts = [
            job for job in pool.map(lambda i: queue.claim(store, "long", i, "w"), thrice) if job
        ]
    assert sorted(job.params["n"] for job in parts) == list(range(12))
    for job in parts:
        assert queue.claim(store, "long", *rows(store, "merge"), "w") is None
        finish(store, job)
    assert claim(store).task == "merge"


def test_a_small_run_waits_for_one_part_of_a_large_one(store, user):
    large = run_in_parts(store, user, 10)
    under_way = claim(store)
    small, later = runs.create_demo(store, user), runs.create_demo(store, user)
    positions = [now(store, user, run)[1].queue_position for run in (large, small, later)]
    assert positions == [None, 1, 2]
    finish(store, under_way)
    assert [claim(store).run_id for _ in range(3)] == [small.id, later.id, large.id]


def test_a_job_is_sent_for_each_free_worker_and_again_if_it_is_lost(store, user):
    run_in_parts(store, user, 10)
    parts = [("ambiscope.part", job_id) for job_id in rows(store, "part")]
    for worker in ("a", "b"):
        workers.report_alive(store, worker)
    for _ in range(2):
        Reconciler(store).sweep()
        assert sent(store) == sorted(parts[:2])
    claim(store, "a")
    runs.create_demo(store, user)
    assert sent(store) == [("ambiscope.demo", claim(store, "b").id)]
    Reconciler(store).sweep()
    assert sent(store) == []


def test_a_silent_job_is_queued_again_and_its_old_worker_can_store_nothing(store, user):
    store.config = store.config.model_copy(update={"stale_seconds": 0.01})
    run_in_parts(store, user, 2)
    silent, beating, stale = claim(store), claim(store), Reconciler(store)
    stale.sweep()
    time.sleep(0.02)
    assert queue.beat(store, beating, {})
    stale.sweep()
    again = claim(store)
    assert (again.id, again.attempts, claim(store)) == (silent.id, 2, None)
    assert not queue.beat(store, silent, {})
    with pytest.raises(queue.ClaimLost):
        finish(store, silent)
    finish(store, again)
    with pytest.raises(queue.ClaimLost):
        finish(store, again)


def test_a_job_that_keeps_killing_its_worker_fails_with_the_reason(store, user):
    run = runs.create_demo(store, user)
    for died in (False, False, False, True, True, True):  # a tidy stop is no attempt
        assert claim(store)
        queue.release_worker(store, "w", "long", died=died)
    run, _ = now(store, user, run)
    assert (run.state, run.error["code"], claim(store)) == ("failed", "worker_died", None)


@pytest.mark.parametrize("how", ["failed", "cancelled"])
def test_a_retry_repeats_only_unfinished_parts(store, user, how):
    run = run_in_parts(store, user, 4)
    finish(store, claim(store))
    second, third = claim(store), claim(store)
    if how == "failed":
        queue.fail(store, second, Problem.of(InputError("any", None, "Cause.", "Remedy.")))
    else:
        runs.cancel_run(store, run)
    assert now(store, user, run)[0].state == how
    assert not queue.beat(store, third, {})
    assert claim(store) is None
    runs.retry_run(store, run)
    assert [job.params["n"] for job in iter(lambda: claim(store), None)] == [1, 2, 3]


def test_parts_add_up_to_one_stage_with_its_time_left(store, user):
    run = run_in_parts(store, user, 4)
    with queue.finishing(store, claim(store), None, {"Counting": [1, 10]}):
        pass
    for _ in range(2):
        queue.beat(store, claim(store), {"Counting": [0.5, 5]})
    _, progress = now(store, user, run)
    assert [(stage.name, stage.done) for stage in progress.stages] == [("Counting", 0.5)]
    assert progress.seconds_left == 10  # 20 s of work, on two workers


def test_an_analysis_is_asked_for_only_once(store, user):
    run = runs.create_demo(store, user)
    analysis = jobs.submit(store, user, "differential", {"groups": ["a", "b"]}, run)
    assert jobs.submit(store, user, "differential", {"groups": ["a", "b"]}, run).id == analysis.id
    assert [job.id for job in iter(lambda: claim(store, lane="analysis"), None)] == [analysis.id]


@pytest.mark.parametrize("kind", [n for n, kind in JOB_KINDS.items() if kind.lane != "long"])
def test_the_reader_of_a_run_reads_only_its_shared_analyses(store, user, kind):
    reader = accounts.add_user(store, "reader", PASSWORD)
    run = runs.create_demo(store, user)
    with store.write() as session:
        session.add(Share(run_id=run.id, user_id=reader.id))

    def can_read(who, job):
        with suppress(Refusal):
            return jobs.get_job(store, who, job.id).id == job.id
        return False

    owners, readers = (jobs.submit(store, who, kind, {}, run) for who in (user, reader))
    assert can_read(user, owners) and can_read(reader, readers)
    assert can_read(reader, owners) == can_read(user, readers) == JOB_KINDS[kind].shared
    assert not (kind in ("identity", "check") and can_read(reader, owners))  # they tell of inputs
    assert not can_read(reader, jobs.submit(store, user, kind, {}))
    with store.write() as session:
        session.execute(delete(Share))
    assert not can_read(reader, readers)


@pytest.mark.parametrize("how", ["failed", "cancelled", "before it was measured"])
def test_what_a_stopped_run_holds_is_counted(store, user, how):
    run = run_in_parts(store, user, 2)
    store.folders.parts(run.id).mkdir(parents=True)
    (store.folders.parts(run.id) / "0.part").write_bytes(bytes(4600))
    if how == "failed":
        queue.fail(store, claim(store), Problem.of(InputError("any", None, "Cause.", "Remedy.")))
    elif how == "cancelled":
        runs.cancel_run(store, run)
    else:
        with store.write() as session:
            runs.current(session, run).state = "cancelled"
        housekeeping.tidy(store)
    assert now(store, user, run)[0].size == usage_of(store, user).results == 4600
