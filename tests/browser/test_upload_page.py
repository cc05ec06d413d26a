"""Uploads that are cut off, and runs that wait, on a server under a path prefix with no worker."""

import random
import re

import pytest
from playwright.sync_api import expect

from ambiscope.base.user_files.roles import HDF5_MAGIC
from tests.browser.intake_page import (
    TWO_CLICKS,
    button,
    card,
    choose_files,
    go,
    heading,
    limit_uploads,
    link,
    started_run,
)
from tests.service.processes import wait_until


@pytest.fixture(scope="module")
def idle_server(bundle, new_server):
    with new_server("deployed", workers=0, public_url="http://127.0.0.1/lab/qc") as running:
        yield running


@pytest.fixture
def page(new_page, idle_server):
    page = new_page()
    page.goto(f"{idle_server.url}/lab/qc/#token={idle_server.token}")
    expect(button(page, "Sign out")).to_be_visible()
    return page


def test_an_upload_goes_on_after_a_pause_and_a_reload_byte_for_byte(
    page, idle_server, tmp_path, expected_errors, assert_accessible
):
    api, content = idle_server.api, HDF5_MAGIC + random.Random(1).randbytes(12_000_000)
    (tmp_path / "raw.h5").write_bytes(content)
    requests, warnings = [], []
    page.on("request", lambda request: request.method == "PATCH" and requests.append(request))
    page.on("dialog", lambda dialog: warnings.append(dialog.type) or dialog.accept())
    devtools = page.context.new_cdp_session(page)

    def received(beyond):
        """The server's offset, once a cut request has moved it."""
        wait_until(lambda: api.json("GET", "/api/files")[0]["received"] > beyond)
        return api.json("GET", "/api/files")[0]["received"]

    def wait_for_progress(beyond):
        bar = page.get_by_role("progressbar", name="raw.h5")
        wait_until(lambda: bar.evaluate("bar => bar.value") > beyond + 200_000, pause=0.2)

    go(page, "New run")
    with page.expect_response("**/api/intake/checks"):
        choose_files(page, tmp_path / "raw.h5")
    limit_uploads(devtools, 300_000)
    button(page, "Skip the checks").click()
    wait_for_progress(0)
    go(page, "Runs")
    button(page, "Pause").click()
    paused_at = received(0)
    assert_accessible(page, "uploading")
    expected_errors.append("status of 502")  # a proxy's answer while the server restarts
    page.route("**/api/uploads/*", lambda route: route.fulfill(status=502), times=1)
    button(page, "Resume").click()
    wait_for_progress(paused_at + 500_000)
    page.reload()
    assert warnings == ["beforeunload"]
    reloaded_at = received(paused_at)

    limit_uploads(devtools, -1)
    go(page, "New run")
    expect(card(page, "Files")).to_contain_text(re.compile(r"raw.h5 is \d+% uploaded."))
    choose_files(page, tmp_path / "raw.h5")
    button(page, "Skip the checks").click()
    run_id = started_run(page)

    (file,) = api.json("GET", "/api/files")
    assert [int(r.headers["upload-offset"]) for r in requests] == [0, paused_at, reloaded_at]
    assert idle_server.store.folders.upload(file["id"]).read_bytes() == content
    api.json("DELETE", f"/api/runs/{run_id}")


def test_a_waiting_run_is_cancelled_retried_renamed_and_deleted(
    page, idle_server, assert_accessible
):
    api = idle_server.api
    api.json("POST", "/api/runs/demo")
    changes = []
    page.on("request", lambda request: request.method != "GET" and changes.append(request.method))
    button(page, "Try the demo").evaluate(TWO_CLICKS)
    run_id = started_run(page)
    progress = card(page, "Progress")
    expect(progress).to_contain_text("Number 2 in the queue")
    expect(progress).to_contain_text("No worker is running")
    assert_accessible(page, "queued")

    for name, then in (("Cancel the run", "Cancelled"), ("Retry", "in the queue")):
        button(page, name).click()
        expect(progress).to_contain_text(then)
        assert api.run(run_id)["state"] == ("queued" if name == "Retry" else "cancelled")
        # The second half of a slow double click lands on the button's other meaning.
        progress.get_by_role("button").dispatch_event("click", {"detail": 2})

    button(page, "Rename").click()
    page.get_by_label("Name", exact=True).fill("../a")
    page.get_by_role("dialog").locator("[type=submit]").evaluate(TWO_CLICKS)
    expect(heading(page)).to_have_text("../a")
    button(page, "Delete").click()
    button(page, "Delete the run").evaluate(TWO_CLICKS)
    expect(page.get_by_role("row", name="Next in the queue")).to_be_visible()
    expect(link(page, "../a")).to_have_count(0)
    assert api.get(f"/api/runs/{run_id}").status_code == 404
    assert changes == ["POST", "POST", "POST", "PATCH", "DELETE"]  # one for each double click
