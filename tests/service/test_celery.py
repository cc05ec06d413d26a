"""Celery carries the jobs: named tasks, a queue for each lane, and rows from before that was so."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, select, update

from ambiscope.base.settings import Settings
from ambiscope.store import accounts, broker, jobs, migrations, queue, runs
from ambiscope.store.database import open_store
from ambiscope.store.tables import Base, Job
from tests.service.pools import jobs_of, lane_of, mid_count, only_deployed
from tests.service.processes import wait_until


def ended_job(api, job_id):
    def ended():
        job = api.json("GET", f"/api/jobs/{job_id}?wait=5")
        return job["state"] not in ("queued", "running") and job

    return wait_until(ended)


@only_deployed
def test_celery_inspect_shows_the_task_and_its_row(server, pool):
    inspect = [Path(sys.executable).with_name("celery"), "-A", "ambiscope_worker", "inspect"]

    def long_lane_says():
        shown = subprocess.run(
            [*inspect, "active", "--json"], env=server.environment, capture_output=True
        )
        nodes = json.loads(shown.stdout or "{}")
        return [tasks for node, tasks in nodes.items() if node.startswith("long-")]

    with mid_count(server, pool.uploaded(server.api)) as run_id:
        (running,) = [job for job in jobs_of(server, run_id) if job.state == "running"]
        ((task,),) = wait_until(long_lane_says)  # on a busy machine, an answer may come too late
    assert (task["name"], task["args"]) == ("ambiscope.part", [running.id])
    assert task["delivery_info"]["routing_key"] == "ambiscope-long"
    broker.send(server.store, running)  # a message that comes twice does no harm
    pool.assert_stored(server, run_id)
    assert {job.attempts for job in jobs_of(server, run_id)} == {1}


def test_a_small_run_waits_for_a_part_and_not_for_a_large_run(server, pool):
    api, inputs = server.api, pool.uploaded(server.api)
    tiny = {"rna_bam": [api.upload(b"no reads", "tiny.bam")]}
    waiting = []
    while len(waiting) < 4:  # again, if the large run was nearly over
        with mid_count(server, inputs) as large:
            pass
        small = api.start_run(tiny)
        waiting = [job.id for job in jobs_of(server, large) if job.state == "queued"]
    api.ended(small, "failed")
    api.ended(large)
    (start,) = jobs_of(server, small, "start")
    before = [job.id for job in jobs_of(server, large) if job.started_at < start.started_at]
    assert len(set(waiting) & set(before)) <= 1  # the one that was on its way


def test_a_check_waits_for_neither_a_count_nor_an_analysis(server, pool):
    api, inputs = server.api, pool.uploaded(server.api)
    finished = server.import_run(pool.expected)
    api.ended(api.start_run({"rna_bam": [api.upload(b"no reads", "tiny.bam")]}), "failed")
    api.get(f"/api/runs/{finished}/exports/droplets.csv").raise_for_status()
    held = [lane_of(server, lane) for lane in ("long", "analysis")]  # which those jobs started
    with server.store.write():  # so that neither is stopped while it holds the lock
        for lane in held:
            lane.suspend()
    try:
        run_id = api.start_run(inputs)
        analysis = api.json("POST", f"/api/runs/{finished}/differential", pool.contrast())["id"]
        check = api.json("POST", "/api/intake/checks", {"stored": inputs})["id"]
        assert ended_job(api, check)["state"] == "done"
        assert api.json("GET", f"/api/jobs/{analysis}")["state"] == "queued"
        api.json("DELETE", f"/api/runs/{run_id}")
    finally:
        for lane in held:
            lane.resume()
    assert ended_job(api, analysis)["state"] == "done"


def as_first_release(store):
    """Rewrite the database in the tables of 0.1.0, where analyses were in the lane of checks."""
    with store.write() as session:
        session.execute(update(Job).where(Job.lane == "analysis").values(lane="quick"))
        connection, tables = session.connection(), MetaData()
        rows = {
            name: connection.execute(select(table)).mappings().all()
            for name, table in Base.metadata.tables.items()
        }
        tables.reflect(connection)
        tables.drop_all(connection)
        settings = Config(attributes={"connection": connection})
        settings.set_main_option("script_location", migrations.__path__[0])
        command.upgrade(settings, "1")
        tables.clear()
        tables.reflect(connection)
        for table in tables.sorted_tables:
            if old := [{c.name: row[c.name] for c in table.c} for row in rows.get(table.name, [])]:
                connection.execute(table.insert(), old)


@pytest.mark.parametrize("form", ["embedded", "deployed"])
def test_jobs_left_in_a_database_of_the_first_release_are_carried_out(
    new_server, pool, browsable, form
):
    server = new_server(form, browse=browsable, stale_seconds=4, threads=1)
    store = open_store(server.store.config)
    user = accounts.link_user(store)
    (run,) = runs.create_runs(store, user, [(None, pool.picked(store, user), Settings())])
    assert queue.claim(store, "long", jobs_of(server, run.id, "start")[0].id, "an old worker")
    finished = runs.readable_run(store, user, server.import_run(pool.expected))
    analysis = jobs.submit(store, user, "differential", {"contrast": pool.contrast()}, finished)
    as_first_release(store)
    store.engine.dispose()
    with server:
        assert ended_job(server.api, analysis.id)["state"] == "done"
        pool.assert_stored(server, run.id)
