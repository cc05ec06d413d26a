"""Celery carries the jobs: named tasks, a queue for each lane, and rows from before that was so."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, select, update

from ambiscope.base.run_folder import Run
from ambiscope.store import broker, migrations
from ambiscope.store.tables import Base, Job
from tests.service.pools import QUICK, jobs_of, lane_of, mid_count, only_deployed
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
    donors = list(Run(pool.expected).donors["donor"])
    contrast = {"by": "donor", "first": donors[:2], "second": donors[2:4]}
    held = [lane_of(server, lane) for lane in ("long", "analysis")]
    with server.store.write():  # so that neither is stopped while it holds the lock
        for lane in held:
            lane.suspend()
    try:
        run_id = api.start_run(inputs)
        analysis = api.json("POST", f"/api/runs/{finished}/differential", contrast)["id"]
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
def test_jobs_left_in_a_database_of_the_first_release_are_carried_out(new_server, pool, form):
    with new_server(form, "--no-worker", workers=0, stale_seconds=4, **QUICK) as server:
        api, donors = server.api, list(Run(pool.expected).donors["donor"])
        run_id, finished = api.start_run(pool.uploaded(api)), server.import_run(pool.expected)
        contrast = {"by": "donor", "first": donors[:2], "second": donors[2:4]}
        analysis = api.json("POST", f"/api/runs/{finished}/differential", contrast)["id"]
        server.stop()
        with server.store.write() as session:
            running = {"state": "running", "claim": "old", "worker_id": "old", "attempts": 1}
            session.execute(update(Job).where(Job.run_id == run_id).values(running))
        as_first_release(server.store)
        server.start()
        server.add_worker()
        assert ended_job(api, analysis)["state"] == "done"
        pool.assert_stored(server, run_id)
