"""The dashboard on large runs: opening it, answering a cutoff, and staying lively in a drag."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from ambiscope.qc.figures.panel import SECTIONS
from benchmarks.harness import Bench
from tests.browser.dashboard_page import drag
from tests.programs import chromium
from tests.qc.runs import make_run
from tests.service.servers import Server

DONORS = tuple(f"donor{number:02}" for number in range(1, 17))
# Tested droplets: the most milliseconds for an answer, and the most seconds to open.
TARGETS = {50_000: (30, 2.0), 500_000: (300, None)}
_WATCH_TASKS = """() => {
    window.longest = 0;
    new PerformanceObserver((tasks) => {
        for (const task of tasks.getEntries()) longest = Math.max(longest, task.duration);
    }).observe({type: "longtask"});
}"""


def _folder(bench: Bench, droplets: int) -> Path:
    size = droplets // 100 if bench.tiny else droplets
    return bench.cached(
        f"droplet-table-{droplets}",
        lambda out: make_run(out, size, DONORS, decimals=6, features=False, seed=bench.seed),
    )


def prepare(bench: Bench) -> None:
    for droplets in TARGETS:
        _folder(bench, droplets)


def run(bench: Bench) -> None:
    with Server(bench.folder()) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        for droplets, (milliseconds, seconds) in TARGETS.items():
            case, run_id = f"{droplets:,} droplets", server.import_run(_folder(bench, droplets))
            first, _ = _visit(browser, server, run_id, dragging=False)
            again, longest_task = _visit(browser, server, run_id, dragging=True)
            bench.record(case, "first opening, s", first, at_most=seconds)
            bench.record(case, "later opening, s", again, at_most=seconds)
            slowest = max(_answer_time(bench, server, run_id, section) for section in SECTIONS)
            bench.record(case, "cutoff change, p95 ms", slowest, at_most=milliseconds)
            bench.record(case, "longest pause in a drag, ms", longest_task, at_most=200)
    bench.note(
        "16 donors, RNA and ATAC. An opening lasts from an empty browser cache until the tally and "
        "the histogram are drawn; the first also reads the droplets. A cutoff change is timed over "
        "HTTP, for the tab that is slowest. A pause under 50 ms counts as 0."
    )


@contextmanager
def opened(
    browser: Browser, server: Server, address: str, figure: str
) -> Iterator[tuple[Page, float]]:
    """A page from an empty cache, and the seconds until its tally and this figure were drawn."""
    with browser.new_context(viewport={"width": 1920, "height": 1080}) as context:
        context.request.post(f"{server.url}/api/auth/link", data={"token": server.token})
        page = context.new_page()
        started = time.perf_counter()
        page.goto(f"{server.url}/#/{address}")
        page.evaluate(
            """(wanted) => new Promise(function check(done) {
                const drawn = wanted.every((each) => document.querySelector(each));
                drawn ? done() : setTimeout(check, 10, done);
            })""",
            [f"[data-figure={figure}] [data-drawn=true]", "[data-testid=kept]"],
        )
        yield page, time.perf_counter() - started


def _visit(browser: Browser, server: Server, run_id: str, dragging: bool) -> tuple[float, float]:
    with opened(browser, server, f"runs/{run_id}", "rho_rna") as (page, seconds):
        if not dragging:
            return seconds, 0
        page.locator("[data-figure=rho_rna_by_coverage] [data-drawn=true]").wait_for()
        page.evaluate(_WATCH_TASKS)
        drag(page, "rho_rna_by_coverage", "y", 0.1, steps=60)
        return seconds, page.evaluate("longest")


def _answer_time(bench: Bench, server: Server, run_id: str, section: str) -> float:
    rng, times = np.random.default_rng(bench.seed), []
    for rho in rng.uniform(0.05, 0.6, 6 if bench.tiny else 101).round(3):
        cutoffs = {"max_rho_rna": rho, "max_rho_atac": 0.4, "min_n_rna": 300}
        started = time.perf_counter()
        body = {"cutoffs": cutoffs, "section": section}
        server.api.post(f"/api/runs/{run_id}/view", json=body).raise_for_status()
        times.append(time.perf_counter() - started)
    return 1000 * float(np.quantile(times[1:], 0.95))  # the first lays the tab's figures out
