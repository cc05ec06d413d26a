"""Chromium on a real server. A test fails if the page logs an error."""

import os
import re
import subprocess

import pytest
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from ambiscope.server.app import STATIC
from tests.browser.intake_page import Account, go, heading
from tests.programs import FRONTEND, chromium, npm
from tests.service.fixtures import new_server, postgres, redis  # noqa: F401

LAPTOP, MONITOR = {"width": 1366, "height": 768}, {"width": 1920, "height": 1080}
PATIENCE_MS = 60_000  # nothing here is timed, and the machine may be busy
# A test's page is gone before optimised scripts or more threads would repay their cost.
FRUGAL = [
    "--js-flags=--no-turbofan --no-maglev --single-threaded-gc --min-semi-space-size=32",
    *("--disable-gpu", "--disable-software-rasterizer", "--in-process-gpu"),
    "--num-raster-threads=1",
]
# Behind an open dialog, the page cannot be reached. A rule's findings all have the rule's impact,
# so the milder rules could fail no test, and are not run.
RUN_AXE = """async () => {
    const mild = axe._audit.rules.filter(({impact}) => ["minor", "moderate"].includes(impact));
    const rules = Object.fromEntries(mild.map(({id}) => [id, {enabled: false}]));
    const within = document.querySelector("dialog:modal") ?? document;
    return (await axe.run(within, {rules, resultTypes: ["violations"], preload: false})).violations;
}"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def bundle():
    """The page, built again if its source has changed."""
    with FileLock(FRONTEND / "node_modules" / ".build.lock"):
        changed = max(path.stat().st_mtime for path in (FRONTEND / "src").rglob("*"))
        built = STATIC / "index.html"
        if not built.exists() or built.stat().st_mtime < changed:
            subprocess.run([npm(), "run", "build"], cwd=FRONTEND, check=True)


@pytest.fixture(scope="session")
def browser(bundle):
    program = chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FRUGAL)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def browse_root(tmp_path_factory):
    return tmp_path_factory.mktemp("browse")


@pytest.fixture(scope="session")
def server(bundle, new_server, browse_root):  # noqa: F811
    with new_server("embedded", "--browse", browse_root) as running:
        yield running


@pytest.fixture
def expected_errors():
    """Patterns of the errors that a test means to cause, such as "status of 404"."""
    return []


@pytest.fixture
def new_page(browser, expected_errors):
    """Opens a page that shares no cookie or storage with any other."""
    contexts, errors = [], []

    def open_page():
        contexts.append(browser.new_context(viewport=LAPTOP, reduced_motion="reduce"))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert [e for e in errors if not any(re.search(known, e) for known in expected_errors)] == []


@pytest.fixture
def page(new_page, server):
    """Signed in with the server's link."""
    page = new_page()
    page.goto(server.link)
    expect(page.get_by_role("navigation", name="Main")).to_be_visible()
    return page


@pytest.fixture(scope="session")
def assert_accessible():
    """Fails on what axe-core finds serious. With SCREENSHOTS=DIR, named states are saved there."""
    axe = (FRONTEND / "node_modules" / "axe-core" / "axe.min.js").read_text()

    def check(page, name=None):
        if name and (folder := os.environ.get("SCREENSHOTS")):
            for size in (MONITOR, LAPTOP):
                page.set_viewport_size(size)
                page.screenshot(path=f"{folder}/{name}-{size['width']}.png", full_page=True)
        if not page.evaluate("'axe' in window"):
            page.evaluate(axe)
        assert [
            (violation["id"], [node["html"] for node in violation["nodes"]])
            for violation in page.evaluate(RUN_AXE)
            if violation["impact"] in ("serious", "critical")
        ] == []

    return check


@pytest.fixture
def user(new_page, server):
    return Account(server, new_page())


@pytest.fixture
def form(user):
    go(user.page, "New run")
    expect(heading(user.page)).to_have_text("New run")
    return user.page


@pytest.fixture(scope="session")
def small_pool(tmp_path_factory):
    """A simulated multiome pool, named as Cell Ranger ARC names its files."""
    from ambiscope.core.simulation import PRESETS, simulate

    folder = tmp_path_factory.mktemp("pool") / "outs"
    tiny = PRESETS["demo"].but(nuclei=60, depth=600, empties=400, genes=200, peaks=200, donors=4)
    simulate(tiny, 5, folder, 1)
    return folder
