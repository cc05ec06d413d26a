"""Signing in, API tokens, sharing, and deleting."""

import pytest
from playwright.sync_api import expect

from tests.browser.intake_page import Account, button, card, go, heading, link, sign_in
from tests.qc.runs import make_run
from tests.service.servers import PASSWORD, Api

ODD_NAMES = ("<b>x", "=1+1", "../a")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "run"
    make_run(folder, 200)
    return folder


def test_the_links_token_becomes_a_cookie_and_leaves_the_address(page, server):
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"]
    assert server.token not in page.url + cookie["value"]
    as_the_first_release_left_it = f"tus::{server.url}|patient 7.bam|9|1|2::3"
    page.evaluate("key => localStorage.setItem(key, '{}')", as_the_first_release_left_it)
    page.reload()
    expect(button(page, "Sign out")).to_be_visible()
    kept = page.evaluate("[document.cookie, localStorage.length, sessionStorage.length]")
    assert kept == ["", 0, 0]
    page.go_back()
    assert server.token not in page.url


def test_the_links_user_is_offered_no_password_beside_accounts(user, page):
    go(page, "Account")
    expect(card(page, "API tokens")).to_be_visible()
    expect(card(page, "Password")).to_have_count(0)


def test_a_wrong_link_says_so_and_the_right_one_works_in_the_same_tab(
    new_page, server, expected_errors, assert_accessible
):
    expected_errors.append("status of 401")
    page = new_page()
    page.goto(f"{server.url}/#token=stale")
    expect(page.get_by_role("alert")).to_contain_text("This token is not the server's.")
    assert_accessible(page, "sign-in-link")
    page.goto(server.link)
    expect(button(page, "Sign out")).to_be_visible()
    assert server.token not in page.url


def test_a_password_is_changed_and_signing_out_ends_the_session(
    user, server, expected_errors, assert_accessible
):
    expected_errors.append("status of 401")
    page = user.page
    assert_accessible(page, "welcome")
    go(page, "Account")
    page.get_by_label("Old password").fill(PASSWORD)
    page.get_by_label("New password", exact=True).fill("another long phrase")
    page.get_by_label("New password again").fill("another long phrasf")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("differ")
    page.get_by_label("New password again").fill("another long phrase")
    page.keyboard.press("Enter")
    expect(card(page, "Password")).to_contain_text("The password is changed.")

    button(page, "Sign out").click()
    expect(heading(page)).to_have_text("Sign in")
    sign_in(page, server.url, user.name)
    expect(page.get_by_role("alert")).to_be_visible()
    assert_accessible(page, "sign-in")
    sign_in(page, server.url, user.name, "another long phrase")
    expect(button(page, "Sign out")).to_be_visible()

    page.context.clear_cookies()
    page.evaluate("location.hash = '#/storage'")  # a poll may be refused first, and hide the link
    expect(heading(page)).to_have_text("Sign in")


def test_an_api_token_works_until_it_is_revoked(user, server, assert_accessible):
    page = user.page
    go(page, "Account")
    page.get_by_label("Name of a new token").fill("<b>x")
    page.keyboard.press("Enter")
    script = Api(server.url, page.get_by_label("The new token").input_value())
    assert script.json("GET", "/api/auth/session")["user"] == user.name
    assert_accessible(page, "account")
    button(page, "Revoke <b>x").click()
    button(page, "Revoke the token").click()
    expect(page.get_by_label("The new token")).to_be_hidden()
    assert script.get("/api/runs").status_code == 401


def test_a_shared_run_can_be_read_but_not_changed(
    user, new_page, server, finished, expected_errors, assert_accessible
):
    page, reader = user.page, Account(server, new_page())
    run_id = server.import_run(finished, "<b>x", user.name)
    page.goto(f"{server.url}/#/runs/{run_id}")
    button(page, "Share").click()
    page.get_by_label("User name").fill(reader.name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("list", name="Shared with")).to_contain_text(reader.name)
    assert_accessible(page, "share")

    reader.page.reload()
    link(reader.page, "<b>x").click()
    expect(heading(reader.page)).to_have_text("<b>x")
    expect(reader.page.get_by_text(f"Shared by {user.name}")).to_be_visible()
    for name in ("Share", "Rename", "Delete"):
        expect(button(reader.page, name)).to_have_count(0)

    expected_errors.append("status of 404")
    button(page, f"Stop sharing with {reader.name}").click()
    expect(page.get_by_text("Only you can see this run.")).to_be_visible()
    reader.page.reload()
    expect(heading(reader.page)).to_have_text("This run cannot be shown")


def test_the_list_of_runs_sorts_searches_and_keeps_names_as_text(
    user, server, finished, assert_accessible
):
    page = user.page
    ids = [
        server.import_run(finished, name, user.name) for name in (*ODD_NAMES, "pool 10", "pool 9")
    ]
    page.reload()
    names = page.get_by_role("rowheader")
    expect(names).to_have_text(["pool 9", "pool 10", *reversed(ODD_NAMES)])
    singlets = user.api.run(ids[0])["overview"]["calls"]["singlet"]
    expect(page.get_by_role("cell", name=str(singlets), exact=True)).to_have_count(5)
    assert_accessible(page, "runs")
    page.get_by_label("Search the runs").fill("POOL")
    button(page, "Started").click()
    expect(names).to_have_text(["pool 10", "pool 9"])
    button(page, "Name").click()
    expect(names).to_have_text(["pool 9", "pool 10"])
    page.get_by_label("Tick pool 9").check()
    page.get_by_label("Tick pool 10").check()
    button(page, "Make a study").click()
    page.wait_for_url(f"**/#/studies/new?runs={ids[4]},{ids[3]}")


def test_storage_shows_disk_use_and_deletes(user, server, finished, assert_accessible):
    page = user.page
    run_id = server.import_run(finished, "=1+1", user.name)
    for name, size in zip(ODD_NAMES, (1_000_000, 500_000, 2_000), strict=True):
        user.api.upload(bytes(size), name)
    go(page, "Storage")
    expect(card(page, "Disk use")).to_contain_text("Uploads1.5 MB")
    assert_accessible(page, "storage")

    button(page, "Delete <b>x").click()
    expect(page.get_by_role("heading", name="Delete this upload?")).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Delete <b>x")).to_be_focused()
    assert len(user.api.json("GET", "/api/files")) == 3
    page.keyboard.press("Enter")
    button(page, "Delete the upload").click()
    expect(card(page, "Disk use")).to_contain_text("Uploads502 kB")

    button(page, "Delete the run =1+1").click()
    button(page, "Delete the run").click()
    expect(card(page, "Results")).to_contain_text("You have no runs.")
    assert user.api.get(f"/api/runs/{run_id}").status_code == 404


def test_uploads_are_told_apart_and_only_those_that_can_go_are_offered(user, assert_accessible):
    page, api = user.page, user.api
    shared, own = (api.upload(bytes(size), "outs/raw.h5") for size in (2000, 1000))
    for name, file_id in (("pool 1", shared), ("pool 2", shared), ("pool 3", own)):
        api.ended(api.start_run({"matrix": [file_id]}, name), "failed")
    go(page, "Storage")
    rows = card(page, "Uploads").get_by_role("listitem")
    expect(rows).to_contain_text(["used by pool 2, pool 1", "used by pool 3"])
    button(rows.last, "Rename outs/raw.h5").click()
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("<b>liver")
    assert_accessible(page, "rename-upload")
    page.keyboard.press("Enter")
    expect(rows.locator("strong")).to_have_text(["outs/raw.h5", "<b>liver"])
    assert_accessible(page, "storage-renamed")

    with page.expect_response("**/inputs") as asked:
        button(page, "Delete the run pool 1").click()
    assert asked.value.json() == []
    assert_accessible(page)
    expect(page.get_by_role("radio")).to_have_count(0)
    page.keyboard.press("Escape")
    button(page, "Delete the run pool 3").click()
    page.get_by_role("radio", name="Delete the raw inputs").check()
    expect(page.get_by_role("dialog")).to_contain_text("1 upload, of 1 kB")
    assert_accessible(page, "delete-inputs")
    button(page, "Delete the raw inputs").click()
    expect(rows).to_have_count(1)
    assert [file["id"] for file in api.json("GET", "/api/files")] == [shared]
