"""Clusters against true and published types, and the time of a large map and of a cutoff on it."""

import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scanpy
from playwright.sync_api import Page
from sklearn.metrics import adjusted_rand_score

import ambiscope
from ambiscope.core.simulation import PRESETS
from benchmarks.accuracy_expression import PUBLIC_DATA
from benchmarks.browser import chromium_page
from benchmarks.harness import AMBISCOPE, Bench
from benchmarks.made_up_runs import made_up_study
from benchmarks.simulated_runs import simulated_run
from tests.service.servers import Server

POOLS = {
    "mixed, RNA": PRESETS["mixed"].but(modalities="rna"),
    "mixed, ATAC": PRESETS["mixed"].but(modalities="atac"),
    "rough": PRESETS["rough"],
}
CELLS = 50_000
# From the key that sets a cutoff to the frame after the one that holds the new map.
_TIME_CUTOFF = """() => {
    const plots = document.querySelector(".map-plots");
    window.timed = new Promise((done) => {
        let started;
        addEventListener("keydown", (key) => (started = key.timeStamp), true);
        new MutationObserver((_, observer) => {
            if (plots.dataset.drawn !== "true") return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
        }).observe(plots, {attributeFilter: ["data-drawn"]});
    });
}"""


def run(bench: Bench) -> None:
    simulated_clusters(bench)
    if bench.tiny or not PUBLIC_DATA.is_dir():
        bench.note("Real cells were not clustered.")
    else:
        real_clusters(bench)
    folder = shutil.copytree(prepare(bench), bench.folder() / "run")
    timing = bench.time(AMBISCOPE, "map", folder, "--threads", bench.threads)
    bench.record_timing(f"{CELLS:,} cells", timing, seconds=60)
    cutoffs_on_map(bench, folder)


def prepare(bench: Bench) -> Path:
    size = {"cells": 300, "genes": 500} if bench.tiny else {"cells": CELLS}
    return bench.cached("map", lambda out: made_up_study(out, 1, **size, seed=bench.seed)) / "pool1"


def simulated_clusters(bench: Bench) -> None:
    for name, scenario in POOLS.items():
        scenario = scenario.but(nuclei=150, genes=300, peaks=300) if bench.tiny else scenario
        made = simulated_run(bench.folder(), scenario, bench.seed, bench.threads)
        found = _singlets(ambiscope.Run(made.folder))
        truth = pd.DataFrame(made.truth.droplets).set_index("barcode")["cell_type"][found.index]
        index = adjusted_rand_score(truth.astype(str), found)
        bench.record(name, "adjusted Rand index", index, at_least=0.9)
        bench.record(name, "clusters", found.nunique())


def real_clusters(bench: Bench) -> None:
    folder = PUBLIC_DATA / "pbmc4k"
    ours = _singlets(ambiscope.run(matrix=folder / "raw", out=bench.folder()))
    published = pd.read_csv(folder / "clusters.tsv", sep="\t", index_col=0).loc[ours.index]
    theirs = _leiden(folder / "raw", ours.index)
    for column in ("Annotation", "Cluster"):
        case, measure = f"PBMC 4k, published {column.lower()}", "adjusted Rand index"
        peer = adjusted_rand_score(published[column], theirs)
        bench.record(case, measure, adjusted_rand_score(published[column], ours), at_least=peer)
        bench.record(case, "clusters", ours.nunique())
        bench.record(f"{case}, scanpy", measure, peer)
        bench.record(f"{case}, scanpy", "clusters", theirs.nunique())


def _singlets(run: ambiscope.Run) -> pd.Series:
    return run.droplets.query("call == 'singlet'").set_index("barcode")["cluster"].astype(str)


def _leiden(matrix: Path, barcodes: pd.Index) -> pd.Series:
    """The steps of scanpy's clustering tutorial, on the same cells."""
    data = scanpy.read_10x_mtx(matrix)[barcodes].copy()
    scanpy.pp.filter_genes(data, min_cells=3)
    scanpy.pp.normalize_total(data)
    scanpy.pp.log1p(data)
    scanpy.pp.highly_variable_genes(data, n_top_genes=2000)
    scanpy.pp.pca(data)
    scanpy.pp.neighbors(data)
    scanpy.tl.leiden(data, flavor="igraph", n_iterations=2)
    return data.obs["leiden"]


def cutoffs_on_map(bench: Bench, folder: Path) -> None:
    case = f"{CELLS:,} cells"
    with Server(bench.folder()) as server, chromium_page() as page:
        address = f"{server.url}/#/runs/{server.import_run(folder)}?tab=map"
        page.goto(server.link)
        page.get_by_role("navigation", name="Main").wait_for()
        started = time.perf_counter()
        page.goto(address)
        page.locator(".map-plots[data-drawn=true]").wait_for()
        bench.record(case, "opening, s", time.perf_counter() - started)
        page.get_by_label("Colour by").select_option("rho_rna")
        times = [_time_cutoff(page, round(rho, 3)) for rho in np.linspace(0.3, 0.08, 41)]
    bench.record(case, "cutoff drawn, median ms", np.median(times))
    bench.record(case, "cutoff drawn, p95 ms", np.quantile(times, 0.95), at_most=100)


def _time_cutoff(page: Page, rho: float) -> float:
    box = page.get_by_role("textbox", name="RNA ambient fraction, at most", exact=True)
    box.fill(str(rho))
    page.locator(".map-plots[data-drawn=true]").wait_for()
    page.evaluate(_TIME_CUTOFF)
    box.press("Enter")
    return page.evaluate("timed")
