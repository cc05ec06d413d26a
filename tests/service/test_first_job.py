"""Each task as the first job of a fresh process, where no earlier job has prepared numba for it.

A new kind of job needs a function in CASES, which queues one.
"""

import pkgutil
import shutil
import subprocess
import sys

import pytest

from ambiscope.base.settings import Settings
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.store import broker, exports, files, jobs, labels, queue, results, runs, studies
from ambiscope.store.job_kinds import JOB_KINDS
from ambiscope.store.tables import ACTIVE, Job
from ambiscope_worker import tasks
from tests.qc.genotypes import family, write_learned
from tests.qc.runs import make_run
from tests.service.pools import carry_out
from tests.service.processes import clean_environment, wait_until
from tests.service.servers import isolated_config

# The whole demos are run in browser/test_first_run.py and browser/test_study_page.py.
WITH_A_SMALL_DEMO = """
import runpy
from ambiscope.core.simulation import PRESETS, STUDY_PRESETS

small = {"nuclei": 60, "depth": 600, "empties": 600, "genes": 300, "peaks": 300}
PRESETS["demo"] = PRESETS["demo"].but(**small)
STUDY_PRESETS["demo-study"] = STUDY_PRESETS["demo-study"].but(**small, libraries=3)
runpy.run_module("ambiscope_worker.lane", run_name="__main__")
"""


@pytest.fixture
def config(tmp_path, browsable):
    return isolated_config(
        data_dir=tmp_path / "data", browse=[browsable], part_mb=0.3, min_free_gb=0, warm_up=False
    )


def next_step(store):
    with store.read() as session:
        return session.scalar(queue.ready("long"))


def step_of_a_run(kind):
    def case(store, user, pool):
        picked, settings = pool.picked(store, user), Settings()
        if kind == "search":
            picked, settings = picked | {"vcf": []}, Settings(pool_size=4)
        runs.create_runs(store, user, [(None, picked, settings)])
        while (job := next_step(store)).task != kind:  # the earlier steps are done here
            carry_out(store, job)
        return job

    return case


def demo(store, user, pool):
    runs.create_demo(store, user)
    return next_step(store)


def demo_study(store, user, pool):
    studies.create_demo_study(store, user)
    return next_step(store)


def assemble(store, user, pool):
    run = results.import_run(store, user, pool.expected, "A run")
    studies.create_study(store, user, "A study", [studies.WantedLibrary(None, run.id)], None)
    return next_step(store)


def check(store, user, pool):
    stored = pool.picked(store, user)
    params = {"samples": [], "partial": [], "stored": stored, "settings": {}}
    return jobs.submit(store, user, "check", params)


def differential(store, user, pool):
    run = results.import_run(store, user, pool.expected, "A run")
    return jobs.submit(store, user, "differential", {"contrast": pool.contrast()}, run)


def identity(store, user, pool):
    run = results.import_run(store, user, pool.expected, "A run")
    folder, statuses = store.folders.result(run.id), ["learned"]
    made = make_run(folder, 30, ("unknown1",), statuses=statuses, features=False)
    write_learned(made, {"unknown1": family()["ann"]})
    return jobs.submit(store, user, "identity", {"vcf": [], "other_run": run.id}, run)


def export(store, user, pool):
    run = results.import_run(store, user, pool.expected, "A run")
    return exports.request_export(store, user, run, "filtered.h5ad", Cutoffs())


def links(store, user, pool):
    run = results.import_run(store, user, pool.expected, "A run")
    gtf = files.register_in_place(store, user, pool.inputs.peaks.with_name("genes.gtf"))
    return exports.request_file(store, user, run, "links", {"cutoffs": {}, "gtf": gtf.id})


def verify(store, user, pool):
    run = results.import_run(store, user, pool.expected, "A run")
    return jobs.submit(store, user, "verify", {}, run)


def cell_map(store, user, pool):
    """Of too few cells for UMAP, which browser/test_dashboard_map.py compiles for the suite."""
    folder = make_run(store.folders.scratch("few cells"), 25, call_shares=(1, 0, 0, 0)).folder
    return jobs.submit(store, user, "map", {}, results.add_run(store, user, folder, "A run"))


def table(store, user, pool):
    def prepare(folder):
        shutil.copy(pool.expected / "droplets.tsv", folder / labels.UPLOADED)

    run = results.import_run(store, user, pool.expected, "A run")
    return jobs.submit(store, user, "table", {"kind": "calls", "file": "other.tsv"}, run, prepare)


CASES = {
    **{kind: step_of_a_run(kind) for kind in ("start", "search", "part", "merge")},
    **{case.__name__: case for case in (demo, check, differential, identity, export, table)},
    **{case.__name__: case for case in (demo_study, links, verify, assemble)},
    "map": cell_map,
}


def test_every_task_is_a_kind_of_job_with_a_case():
    modules = {module.name for module in pkgutil.iter_modules(tasks.__path__)}
    assert modules == JOB_KINDS.keys() == CASES.keys()


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_a_task_works_in_a_fresh_process(store, user, pool, kind):
    job = CASES[kind](store, user, pool)
    broker.send(store, job)  # no worker has reported, so nothing else is sent

    def ended():
        assert lane.poll() is None
        with store.read() as session:
            row = session.get_one(Job, job.id)
        return row.state not in ACTIVE and row

    program = ("-c", WITH_A_SMALL_DEMO) if "demo" in kind else ("-m", "ambiscope_worker.lane")
    command = [sys.executable, *program, job.lane, "fresh"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=clean_environment()) as lane:
        lane.stdin.write(store.config.model_dump_json().encode() + b"\n")
        lane.stdin.flush()
        row = wait_until(ended, 300)
    assert (row.task, row.state, row.error, row.worker_id) == (kind, "done", None, "fresh")
