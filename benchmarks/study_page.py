"""The page of a large study: opening it, and answering a cutoff."""

import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from ambiscope.store import accounts, studies
from ambiscope.store.folders import link_tree
from ambiscope.store.studies import WantedLibrary
from ambiscope.store.tables import RunRow
from benchmarks.dashboard import opened
from benchmarks.harness import Bench
from tests.programs import chromium
from tests.qc.runs import make_run
from tests.qc.studies import make_study
from tests.service.servers import Server

_DONORS, _IN_A_POOL = 400, 8
_DROPLETS = 12_500  # of which 10,000 are singlets


def _make(bench: Bench, out: Path) -> None:
    libraries, droplets = (6, 200) if bench.tiny else (100, _DROPLETS)
    donors, folders = [f"donor{number:03}" for number in range(_DONORS)], {}
    for number in range(libraries):
        pool = [donors[(number * 4 + at) % _DONORS] for at in range(_IN_A_POOL)]
        name, seed = f"library{number:03}", bench.seed + number
        run = make_run(out / "runs" / name, droplets, pool, decimals=6, features=False, seed=seed)
        folders[name] = run.folder
    conditions = {donor: ("healthy", "disease")[at // 40 % 2] for at, donor in enumerate(donors)}
    make_study(out / "study", folders, conditions)


def prepare(bench: Bench) -> Path:
    return bench.cached("study-tables", lambda out: _make(bench, out))


def store_study(server: Server, made: Path) -> str:
    """Without the runs' rows of droplets, which a study never reads."""
    store, user = server.store, accounts.link_user(server.store)
    copy = store.folders.scratch("study")
    link_tree(made / "study", copy)
    with store.write() as session:
        study, wanted = RunRow(owner_id=user.id, kind="study", name="Large", origin="files"), []
        for folder in sorted((made / "runs").iterdir()):
            run = RunRow(owner_id=user.id, name=folder.name, origin="import", state="done")
            run.settings = study.settings = {}
            session.add_all([study, run])
            session.flush()
            link_tree(folder, store.folders.result(run.id))
            wanted.append(WantedLibrary(folder.name, run.id))
        studies.set_libraries(session, study, wanted)
        studies.store_assembled(store, session, study, copy)
    return study.id


def run(bench: Bench) -> None:
    made, case = prepare(bench), "100 libraries of 10,000 cells"
    with Server(bench.folder(), "--no-worker") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        study_id = store_study(server, made)
        for measure in ("first opening, s", "later opening, s"):
            with opened(browser, server, f"studies/{study_id}", "identities") as (_, seconds):
                bench.record(case, measure, seconds, at_most=3)
        bench.record(
            case, "cutoff change, p95 ms", _answer_time(bench, server, study_id), at_most=300
        )
    bench.note(
        "400 donors in two conditions, RNA and ATAC, 1,250,000 tested droplets. An opening lasts "
        "from an empty browser cache until the grid and the tally are drawn; the first also reads "
        "the study. A cutoff change is timed over HTTP, with all figures that follow it."
    )


def _answer_time(bench: Bench, server: Server, study_id: str) -> float:
    rng, times = np.random.default_rng(bench.seed), []
    others = {"max_rho_atac": 0.4, "min_n_rna": 300, "exclude_donors": ["donor001"]}
    others |= {"exceptions": {"library002": {"max_rho_rna": 0.5}}}
    for rho in rng.uniform(0.05, 0.6, 6 if bench.tiny else 61).round(3):
        body = {"cutoffs": {"max_rho_rna": rho} | others, "figures": True}
        started = time.perf_counter()
        server.api.post(f"/api/studies/{study_id}/view", json=body).raise_for_status()
        times.append(time.perf_counter() - started)
    return 1000 * float(np.quantile(times[1:], 0.95))  # the first lays the figures out
