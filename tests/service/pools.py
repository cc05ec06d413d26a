"""A small simulated pool, with the result that the pipeline gives outside any server."""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import func, select

from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs, Settings
from ambiscope.core import pipeline
from ambiscope.core.checks.combination import paths_by_role
from ambiscope.core.simulation import PRESETS, simulate
from ambiscope.store import accounts, broker, droplets, files, tables
from ambiscope.store.tables import Job
from ambiscope_worker.execution import add_task
from tests.service.processes import wait_until

QUICK = {"part_mb": 0.1, "heartbeat_seconds": 0.2, "threads": 1}
only_deployed = pytest.mark.parametrize("server", ["deployed"], indirect=True)


@dataclass(frozen=True)
class Pool:
    inputs: Inputs
    expected: Path

    def paths(self):
        return paths_by_role(self.inputs)

    def uploaded(self, api):
        return {role: [api.upload(path) for path in paths] for role, paths in self.paths().items()}

    def picked(self, store, user):
        """The files' ids by role, to be read in place."""
        return {
            role: [files.register_in_place(store, user, path).id for path in paths]
            for role, paths in self.paths().items()
        }

    def contrast(self):
        donors = list(Run(self.expected).donors["donor"])
        return {"by": "donor", "first": donors[:2], "second": donors[2:4]}

    def assert_stored(self, server, run_id):
        """The run ends with the expected result, once in the database and once on disk."""
        server.api.ended(run_id)
        table = server.api.get(f"/api/runs/{run_id}/results/droplets.tsv").content
        assert table == (self.expected / "droplets.tsv").read_bytes()
        rows = droplets.read_droplets(server.store, run_id)
        pd.testing.assert_frame_equal(rows, Run(self.expected).droplets, check_exact=True)
        folders = server.store.folders
        wait_until(lambda: not folders.parts(run_id).exists(), 10)
        wait_until(lambda: not (folders.kept(run_id) / "counts").exists(), 10)
        wait_until(lambda: not any(folders.scratch("").iterdir()), 10)


def make_pool(folder):
    scenario = PRESETS["demo"].but(
        nuclei=60, depth=600, empties=600, donors=4, genes=300, peaks=300
    )
    inputs = simulate(scenario, 7, folder / "pool")
    pipeline.run(inputs, Settings(), folder / "expected", 1, lambda *_: None)
    return Pool(inputs, folder / "expected")


def in_place(server, path):
    return files.register_in_place(server.store, accounts.link_user(server.store), path).id


def jobs_of(server, run_id, task="part"):
    with server.store.read() as session:
        query = select(Job).where(Job.run_id == run_id, Job.task == task)
        return session.scalars(query.order_by(Job.position)).all()


def row_counts(store):
    with store.read() as session:
        counts = {
            name: session.scalar(select(func.count()).select_from(table))
            for name, table in tables.Base.metadata.tables.items()
        }
    return {name: count for name, count in counts.items() if count}


def is_planned(server, run_id):
    (start,) = jobs_of(server, run_id, "start")
    assert not start.error
    return start.state == "done"


def has_begun(server, run_id):
    return any(job.state == "done" for job in jobs_of(server, run_id))


@contextmanager
def mid_count(server, inputs):
    """A run with some parts done and one under way, held there by the database's writer lock."""
    run_id = server.api.start_run(inputs)
    while True:
        wait_until(partial(is_planned, server, run_id))
        wait_until(partial(has_begun, server, run_id), pause=0.005)
        with server.store.write():
            states = [job.state for job in jobs_of(server, run_id)]
            if "running" in states and "queued" in states:
                yield run_id
                return
        if "queued" not in states:  # too late: the machine is busy, or very fast
            server.api.json("DELETE", f"/api/runs/{run_id}")
            run_id = server.api.start_run(inputs)


def worker_of(server):
    return server.workers[0] if server.workers else server


def lane_of(server, lane):
    family = worker_of(server).family
    (found,) = wait_until(lambda: [child for child in family()[1:] if lane in child.cmdline()])
    return found


def carry_out(store, job):
    """Its Celery task, in this process."""
    add_task(broker.celery_app(store.config), job.task, store, "the test")(job.id)
