"""A download that a worker builds shows its progress and its errors; a table asks to replace."""

from playwright.sync_api import expect

from tests.browser.dashboard_page import open_tab, upload
from tests.browser.dashboard_runs import open_run  # noqa: F401
from tests.integrity.damages import halved
from tests.qc.oracle import kept_barcodes, rows_of

# ruff: noqa: F811


def test_downloads_show_progress_and_errors_and_no_table_is_lost(page, server, open_run):
    folder = open_run(query="tab=export&max_rho_rna=0.1")
    run_id = page.url.partition("/runs/")[2][:16]

    held = []  # the page's questions on its job
    page.route("**/api/jobs/*", lambda route: held.append(route))
    with page.expect_request("**/api/jobs/*"):
        page.get_by_role("link", name="droplets.csv").click()
    bar = page.get_by_role("progressbar", name="Preparing droplets.csv")
    expect(bar).to_be_visible()
    open_tab(page, "Ambient")
    open_tab(page, "Export")
    expect(bar).to_be_visible()
    with page.expect_download() as started:
        held[0].continue_()
        page.unroute("**/api/jobs/*")
    kept = kept_barcodes(folder, max_rho_rna=0.1)
    assert started.value.path().read_text().count(",True,") == len(kept)
    expect(bar).to_have_count(0)

    halved("corrected.h5")(server.store.folders.result(run_id))
    page.get_by_role("link", name="filtered.h5ad").click()
    expect(page.get_by_role("alert")).to_contain_text("This run: Its corrected.h5 is missing or")

    open_tab(page, "Choose a cutoff")
    upload(page, "Conditions", "first.csv", "A,x\nB,y\n")
    first = page.get_by_role("button", name="Remove first.csv")
    expect(first).to_be_visible()
    upload(page, "Conditions", "second.csv", "A,sick\nB,well\n")
    asking = page.get_by_role("dialog", name="Replace first.csv?")
    expect(asking).to_be_visible()
    asking.get_by_role("button", name="Close").click()
    assert [t["file"] for t in server.api.json("GET", f"/api/runs/{run_id}/tables")] == [
        "first.csv"
    ]
    upload(page, "Conditions", "second.csv", "A,sick\nB,well\n")
    asking.get_by_role("button", name="Replace").click()
    expect(page.get_by_text("It replaced first.csv.")).to_be_visible()
    expect(first).to_have_count(0)

    open_tab(page, "Other tools")
    calls = [f"{row['barcode']}\t{row['donor'] or 'unassigned'}\n" for row in rows_of(folder)]
    for name, rows in (("donor_ids.tsv", calls), ("donor_ids (2).tsv", calls[::2])):
        upload(page, "Its calls", "donor_ids.tsv", "cell\tdonor_id\n" + "".join(rows))
        expect(page.get_by_role("button", name=f"Remove {name}")).to_be_visible()
    expect(page.get_by_role("button", name="Remove donor_ids")).to_have_count(2)
