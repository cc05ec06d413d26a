"""The memory and the health of the server while it takes large tables and gives large exports."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs
from ambiscope.core.simulation import PRESETS
from ambiscope.qc.figures.panel import SECTIONS
from benchmarks.harness import Bench
from tests.exports.clients import ask, export_jobs
from tests.exports.wide_table import wide_table
from tests.service.processes import wait_until
from tests.service.servers import Server

POOL = PRESETS["rough"].but(nuclei=10_000, depth=5000)
TABLE_ROWS, ABANDONED = 500_000, 45


def prepare(bench: Bench) -> Path:
    def fit(out: Path) -> None:
        matrix = bench.pool(POOL, bams=False) / "raw_feature_bc_matrix.h5"
        bench.ambiscope("run", Inputs(matrix=matrix))[1].rename(out / "run")

    return bench.cached("run-to-download", fit) / "run"


def run(bench: Bench) -> None:
    folder = prepare(bench)
    rows = TABLE_ROWS // 100 if bench.tiny else TABLE_ROWS
    table = wide_table(Run(folder).droplets["barcode"], rows)
    with Server(bench.folder()) as server:
        url = f"/api/runs/{server.import_run(folder)}"

        def add_table(_: object = None) -> None:
            link = f"{url}/tables/cell_types?file=types.tsv.gz"
            server.api.put(link, content=table).raise_for_status()

        def add_two() -> None:
            with ThreadPoolExecutor(2) as clients:
                list(clients.map(add_table, range(2)))

        def download() -> None:
            server.api.get(f"{url}/exports/filtered.h5ad").raise_for_status()

        for case, act in {
            "one table": add_table,
            "two tables at once": add_two,
            "then the dashboard": lambda: _open_every_tab(server, url),
            "one h5ad": download,
            "the same h5ad again": download,
            "abandoned h5ads": lambda: _abandon(bench, server, url),
        }.items():
            started = time.perf_counter()
            act()
            bench.record(case, "seconds", time.perf_counter() - started)
            own, *workers = (_peak_gb(process.pid) for process in server.family())
            bench.record(case, "server's peak, GB", own, at_most=0.5)
            bench.record(case, "largest worker's peak, GB", max(workers))
    bench.note(
        f"A multiome run of {POOL.nuclei:,} nuclei. The table has {rows:,} rows of 30 columns in "
        f"{len(table) / 1e6:.1f} MB of gzip. {ABANDONED} downloads, each at other cutoffs, are "
        "left after two seconds. Peaks are since the server started."
    )


def _peak_gb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9


def _open_every_tab(server: Server, url: str) -> None:
    for path in ("dashboard", "tables", *(f"frames?section={section}" for section in SECTIONS)):
        server.api.json("GET", f"{url}/{path}")
    for section in SECTIONS:
        server.api.json("POST", f"{url}/view", {"section": section})


def _abandon(bench: Bench, server: Server, url: str) -> None:
    before, slowest = len(server.store.folders.all_exports()), 0.0
    clients = [ask(server, f"{url}/exports/filtered.h5ad?min_n_rna={n}") for n in range(ABANDONED)]
    leave_at = time.perf_counter() + 2
    while (started := time.perf_counter()) < leave_at:
        server.api.json("GET", "/api/health")
        slowest = max(slowest, time.perf_counter() - started)
        time.sleep(0.05)
    for client in clients:
        client.close()
    wait_until(lambda: all(job.state == "done" for job in export_jobs(server, url)))
    bench.record("abandoned h5ads", "built", len(server.store.folders.all_exports()) - before)
    bench.record("abandoned h5ads", "slowest health check, s", slowest, at_most=1)
