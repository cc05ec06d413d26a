"""A run through the server, by HTTP and in the page, against the same from the command line."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from ambiscope.core.checks.combination import paths_by_role
from ambiscope.core.simulation import Scenario, simulated_inputs
from benchmarks.browser import chromium_page
from benchmarks.harness import Bench, Timing, load
from benchmarks.pools import SMALL
from tests.browser.intake_page import button, choose_files
from tests.service.servers import Api, Server

_EXTRA_SECONDS = 5
_PATIENCE_MS = 600_000


def prepare(bench: Bench) -> None:
    bench.pool(SMALL)


def run(bench: Bench) -> None:
    measure(bench, SMALL, "small")


def measure(bench: Bench, scenario: Scenario, cli_section: str) -> None:
    pool = bench.pool(scenario)
    inputs = simulated_inputs(pool)
    load(inputs)
    cli = bench.earlier(cli_section, "run", "seconds") or bench.ambiscope("run", inputs)[0].wall
    bench.record("command line", "seconds", cli)
    folder = bench.cached(f"{pool.name}-to-browse", partial(_link_inputs, pool))

    def timed(case: str, work: Callable[[], object], in_place: bool) -> None:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
        bench.record(case, "seconds", seconds)
        bench.record(
            case, "more seconds", seconds - cli, at_most=_EXTRA_SECONDS if in_place else None
        )
        if peak := _peak_gb(server):
            bench.record(case, "peak GB so far", peak)

    with Server(bench.folder(), "--browse", folder, threads=bench.threads, warm_up=True) as server:
        # A server has usually run before, and so has loaded its kernels.
        _upload_and_run(server.api, bench.pool(SMALL.but(nuclei=50, empties=500, genes=500)))
        timed("HTTP, in place", partial(_run_in_place, server.api, folder), True)
        with signed_in(server, "new") as page:
            timed("page, in place", partial(_pick_in_page, page), True)
        timed("HTTP, uploaded", partial(_upload_and_run, server.api, pool), False)
        with signed_in(server, "new") as page:
            timed("page, uploaded", partial(_upload_in_page, page, folder), False)
    bench.note(
        "In the page: from choosing the files, through the checks, to the dashboard's first tally. "
        "Memory is that of the server's largest process."
    )


def run_in_place(bench: Bench, folder: Path) -> Timing:
    """A folder's run on a new server, by HTTP."""
    with Server(bench.folder(), "--browse", folder, threads=bench.threads) as server:
        started = time.perf_counter()
        _run_in_place(server.api, folder)
        return Timing(time.perf_counter() - started, peak_gb=_peak_gb(server) or None)


@contextmanager
def signed_in(server: Server, route: str) -> Iterator[Page]:
    with chromium_page() as page:
        page.set_default_timeout(_PATIENCE_MS)
        page.goto(server.link)
        button(page, "Sign out").wait_for()
        page.goto(f"{server.url}/#/{route}")
        yield page


def wait_for_dashboard(page: Page) -> None:
    page.get_by_test_id("kept").wait_for()


def _link_inputs(pool: Path, out: Path) -> None:
    """A folder with just what the command line is given."""
    for (path,) in paths_by_role(simulated_inputs(pool)).values():
        (out / path.name).hardlink_to(path)


def _run_in_place(api: Api, folder: Path) -> None:
    found = api.json("POST", "/api/intake/stored", {"paths": [str(folder)]})
    api.ended(api.start_run({entry["role"]: entry["members"] for entry in found["entries"]}))


def _upload_and_run(api: Api, pool: Path) -> None:
    ids = {}
    for role, (path,) in paths_by_role(simulated_inputs(pool)).items():
        created = api.begin_upload(path.name, path.stat().st_size).raise_for_status()
        ids[role] = [created.headers["Location"].rpartition("/")[2]]
        with path.open("rb") as file:
            api.send_bytes(
                ids[role][0], 0, iter(partial(file.read, 1 << 20), b"")
            ).raise_for_status()
    api.ended(api.start_run(ids))


def _pick_in_page(page: Page) -> None:
    button(page, "Pick on the server").click()
    button(page, "Add this folder").click()
    _start(page)


def _upload_in_page(page: Page, folder: Path) -> None:
    choose_files(page, *folder.iterdir())
    _start(page)


def _start(page: Page) -> None:
    page.get_by_role("region", name="Start").locator("button[type=submit]").first.click()
    wait_for_dashboard(page)


def _peak_gb(server: Server) -> float:
    """0 where the system does not say."""
    peaks = [0.0]
    for process in server.family():
        with suppress(OSError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks += [int(kb) * 1024 / 1e9 for kb in re.findall(r"VmHWM:\s*(\d+)", status)]
    return max(peaks)
