"""A lab's server: accounts on PostgreSQL and Redis, behind the manual's nginx, under a prefix."""

import random
import re
import secrets
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from ambiscope.base.user_files.roles import HDF5_MAGIC
from tests.browser.intake_page import (
    button,
    card,
    choose_files,
    enter_password,
    go,
    heading,
    limit_uploads,
    link,
    sign_in,
    started_run,
)
from tests.exports.clients import export_jobs
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import make_run
from tests.service.pools import carry_out
from tests.service.processes import accepts, free_port
from tests.service.proxy import nginx
from tests.service.servers import PASSWORD, Api

MATRIX = HDF5_MAGIC + random.Random(1).randbytes(3_000_000)
STORED = "JSON.stringify([localStorage, sessionStorage])"
NO_CONNECTION = "No connection to the server."


@pytest.fixture(scope="module")
def lab(bundle, new_server, tmp_path_factory):
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    settings = {"workers": 0, "public_url": f"{origin}/ambiscope"}
    with new_server("deployed", "--accounts", **settings) as server:
        server.origin, server.address = origin, f"{origin}/ambiscope/"
        server.proxy = nginx(tmp_path_factory.mktemp("nginx"), port, server.port)
        server.proxy.is_ready = lambda: accepts(port)
        with server.proxy:
            yield server


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "run"
    make_run(folder, 200)
    return folder


@pytest.fixture
def ann(lab):
    return lab.add_user(f"änn-{secrets.token_hex(3)}", quota_bytes=4_000_000)


@pytest.fixture
def bob(lab):
    return lab.add_user(f"bob-{secrets.token_hex(3)}")


@pytest.fixture
def page(new_page, lab, ann):
    page = new_page()
    sign_in(page, lab.address, ann.user)
    shows(page, ann)
    return page


def shows(page, user):
    expect(page.get_by_role("banner")).to_contain_text(user.user)


def second_tab(page, address):
    tab = page.context.new_page()
    tab.goto(address)
    return tab


@contextmanager
def stopped(process):
    process.stop()
    try:
        yield
    finally:
        process.start()


def add_matrix(page, folder):
    (folder / "raw.h5").write_bytes(MATRIX)
    go(page, "New run")
    with page.expect_response("**/api/intake/checks"):
        choose_files(page, folder / "raw.h5")


def start_slow_upload(page, folder):
    add_matrix(page, folder)
    devtools = page.context.new_cdp_session(page)
    limit_uploads(devtools, 100_000)
    button(page, "Skip the checks").click()
    expect(page.get_by_text("kB/s")).to_be_visible()
    return devtools


def test_a_paused_upload_waits_for_its_owner_and_never_reaches_the_next_user(
    page, ann, bob, tmp_path, expected_errors
):
    expected_errors.append("status of 401")
    devtools = start_slow_upload(page, tmp_path)
    button(page, "Pause").click()

    def expire_and_sign_in(user, destination):
        page.context.clear_cookies()
        go(page, destination)
        enter_password(page, user.user)
        shows(page, user)

    expire_and_sign_in(ann, "Runs")
    held = []
    page.route("**/api/uploads/*", lambda route: held.append(route), times=1)
    button(page, "Resume").click()
    expect(page.get_by_text("Nothing is getting through.")).to_be_visible()
    button(page, "Pause").click()
    held.pop().abort()
    assert "raw.h5" in page.evaluate(STORED)  # the form's draft
    expire_and_sign_in(bob, "Storage")
    go(page, "Runs")
    expect(link(page, "Start with your files")).to_be_visible()
    expect(button(page, "Resume")).to_have_count(0)
    assert "raw.h5" not in page.evaluate(STORED)
    assert bob.json("GET", "/api/files") == []

    (begun,) = ann.json("GET", "/api/files")
    expire_and_sign_in(ann, "Storage")
    limit_uploads(devtools, -1)
    go(page, "New run")
    choose_files(page, tmp_path / "raw.h5")
    with page.expect_request(lambda request: request.method == "PATCH") as resumed:
        button(page, "Skip the checks").click()
    assert int(resumed.value.headers["upload-offset"]) == begun["received"] > 0
    assert ann.run(started_run(page))["inputs"][0]["file_id"] == begun["id"]


def test_a_second_tab_never_acts_as_another_user_than_it_shows(
    page, lab, ann, bob, expected_errors
):
    expected_errors.append("status of 401")
    other = second_tab(page, lab.address)
    shows(other, ann)
    button(page, "Sign out").click()
    expect(heading(other)).to_have_text("Sign in")
    enter_password(page, bob.user)
    shows(other, bob)

    # The cookie changes, and no page is told.
    go(page, "Account")
    page.get_by_label("Name of a new token").fill("Bob's")
    login = {"name": ann.user, "password": PASSWORD}
    page.request.post(f"{lab.address}api/auth/login", data=login, headers={"Origin": lab.origin})
    page.keyboard.press("Enter")
    shows(page, ann)
    assert [token["name"] for token in ann.json("GET", "/api/account/tokens")] == ["tests"]


def test_signing_out_holds_while_the_server_is_away(page, lab, expected_errors, assert_accessible):
    expected_errors.append("ERR_")
    context = page.context
    (cookie,) = context.cookies()
    assert cookie["path"] == "/ambiscope/"
    copy = Api(lab.url, cookies={cookie["name"]: cookie["value"]})
    with stopped(lab.proxy):
        button(page, "Sign out").click()
        expect(heading(page)).to_have_text("You are signed out")
        assert_accessible(page, "signed-out-offline")
        page.close()
    assert copy.get("/api/runs").status_code == 200
    assert context.new_page().goto(f"{lab.address}api/runs").status == 401
    assert copy.get("/api/runs").status_code == 401


def test_an_outage_is_told_changes_nothing_later_and_ends_by_itself(
    page, lab, ann, finished, tmp_path, expected_errors, assert_accessible
):
    expected_errors += ["ERR_", "status of 502"]
    run_id = lab.import_run(finished, "Kept", ann.user)
    go(page, "Storage")
    button(page, "Delete the run Kept").click()
    page.context.set_offline(True)
    button(page, "Delete the run").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    assert_accessible(page, "offline-delete")
    page.keyboard.press("Escape")
    link(page, "Kept").click()
    expect(page.get_by_text(NO_CONNECTION)).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_role("tablist")).to_be_visible()
    expect(page.get_by_text(NO_CONNECTION)).to_be_hidden()

    devtools = start_slow_upload(page, tmp_path)
    lab.kill()
    try:
        limit_uploads(devtools, -1)
        expect(page.get_by_text("Waiting for the server.")).to_be_visible()
        expect(page.get_by_text("B/s")).to_have_count(0)
        expect(page.get_by_role("img", name="Not yet sent")).to_be_visible()
        assert_accessible(page, "offline-upload")
    finally:
        lab.start()
    (sent,) = ann.run(started_run(page))["inputs"]
    assert lab.store.folders.upload(sent["file_id"]).read_bytes() == MATRIX
    assert ann.run(run_id)["name"] == "Kept"


def test_the_quota_refuses_a_runs_files_together_and_says_what_to_free(
    page, ann, tmp_path, expected_errors, assert_accessible
):
    expected_errors.append("status of 413")
    old = ann.upload(bytes(900_000), "old.bam")
    (tmp_path / "barcodes.txt").write_text("AAACCCAAGAAACACT-1\n" * 10_000)
    add_matrix(page, tmp_path)
    choose_files(page, tmp_path / "barcodes.txt")
    page.get_by_label("Role of barcodes.txt").select_option("barcodes")
    button(page, "Skip the checks").click()
    expect(page.get_by_role("alert")).to_contain_text("Delete at least 90.1 kB")
    assert_accessible(page, "over-quota")
    assert [file["id"] for file in ann.json("GET", "/api/files")] == [old]

    ann.json("DELETE", f"/api/files/{old}")
    limit_uploads(page.context.new_cdp_session(page), 5_000)
    with page.expect_request(lambda request: request.method == "PATCH"):
        button(page, "Skip the checks").click()
    assert ann.json("GET", "/api/account/usage")["uploads"] == 190_000 + len(MATRIX)
    button(page, "Pause").click()
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        button(page, "Give up").click()
    go(page, "Storage")
    expect(card(page, "Disk use")).to_contain_text(re.compile("Room left(3.81|4) MB"))


def test_a_shared_run_is_marked_for_both_and_read_by_one(
    page, new_page, lab, ann, bob, finished, assert_accessible
):
    run_id = lab.import_run(finished, "Liver", ann.user)
    page.goto(f"{lab.address}#/runs/{run_id}")
    button(page, "Share").click()
    expect(page.get_by_label("User name")).to_be_focused()
    page.keyboard.type("../bob\n")
    expect(page.get_by_role("alert")).to_contain_text("This is not a user's name.")
    page.get_by_label("User name").fill(bob.user)
    page.keyboard.press("Enter")
    expect(page.get_by_role("list", name="Shared with")).to_contain_text(bob.user)
    page.keyboard.press("Escape")
    go(page, "Runs")
    expect(page.get_by_role("rowheader")).to_have_text(f"LiverShared with {bob.user}")
    assert_accessible(page, "runs-shared")

    reader = new_page()
    sign_in(reader, lab.address, bob.user)
    expect(reader.get_by_role("rowheader")).to_have_text(f"LiverShared by {ann.user}")
    table = reader.request.get(f"{lab.address}api/runs/{run_id}/results/droplets.tsv")
    assert table.body() == (finished / "droplets.tsv").read_bytes()
    assert bob.run(run_id)["readers"] == []

    reader.goto(f"{lab.address}#/runs/{run_id}?tab=export")
    reader.get_by_role("link", name="droplets.csv").click()
    expect(reader.get_by_text("No worker is running")).to_be_visible()
    assert_accessible(reader, "export-no-worker")
    with reader.expect_download() as started:
        carry_out(lab.store, export_jobs(lab, run_id)[0])
    assert started.value.path().read_text().count(",True,") == len(kept_barcodes(finished))
