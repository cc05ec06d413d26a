"""What the dashboard must not lose: a drop, a saved set, a tab's state. And narrow windows."""

import json

from playwright.sync_api import expect

from tests.browser.dashboard_page import (
    download_barcodes,
    figure,
    kept_on_screen,
    open_tab,
    type_cutoff,
    upload,
)
from tests.browser.dashboard_runs import open_run  # noqa: F401
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import SHAPES, make_numbered_run, make_run

# ruff: noqa: F811

RHO = "RNA ambient fraction, at most"


def test_a_cluster_stays_out_here_and_nowhere_else(user, server, tmp_path, assert_accessible):
    page = user.page
    here, there = (make_numbered_run(tmp_path / str(seed), seed).folder for seed in (1, 2))
    for name in ("donors.tsv", "droplets.tsv"):  # a study would look these up in its counts
        (there / name).write_text((there / name).read_text().replace("learned", "genotyped"))
    matrix = make_run(tmp_path / "matrix", **SHAPES["matrix"], features=False).folder
    run, *_ = (
        server.import_run(folder, folder.name, user.name) for folder in (here, there, matrix)
    )
    # As 0.1.0 wrote its links and its saved sets.
    page.goto(f"{server.url}/#/runs/{run}?tab=choosing&exclude_cell_types=cluster+1")
    cutoffs = {"exclude_cell_types": ["cluster 1"]}
    page.evaluate(
        """([url, body]) => fetch(url, {
            method: "PUT", body, headers: {"Content-Type": "application/json"}
        })""",
        [f"api/runs/{run}/cutoff-sets?name=old", json.dumps(cutoffs)],
    )
    page.reload()
    expect(page.get_by_role("checkbox", name="cluster 1")).not_to_be_checked()
    kept = kept_barcodes(here, **cutoffs)
    types = "".join(f"{b},{'Mono' if at < 8 else 'DC'}\n" for at, b in enumerate(kept[:40]))
    upload(page, "Cell types", "types.csv", types)
    expect(page.get_by_role("table", name="Still left out")).to_contain_text("cluster 1")
    assert download_barcodes(page) == kept

    for name in ("DC", "no type"):
        page.get_by_role("checkbox", name=name, exact=True).uncheck()
    assert kept_on_screen(page) == 8
    assert download_barcodes(page) == kept[:8]
    assert_accessible(page, "dashboard-no-type")
    page.get_by_role("button", name="Remove types.csv").click()
    expect(page.get_by_role("complementary", name="Tally")).to_contain_text("leave out “DC”")
    page.get_by_role("button", name="Forget the missing groups").click()
    expect(page.get_by_role("button", name="old", exact=True)).to_have_attribute(
        "aria-pressed", "true"
    )

    for name in ("A", "unknown1 learned"):
        page.get_by_role("checkbox", name=name, exact=True).uncheck()
    open_tab(page, "Export")
    page.get_by_role("link", name="Apply them to a study").click()
    expect(page.get_by_label(f"Tick {here.name}")).to_be_checked()
    page.get_by_label(f"Tick {here.name}").uncheck()
    page.get_by_label(f"Tick {there.name}").check()
    page.get_by_label("Name of the study").fill("A study")
    page.get_by_role("button", name="Make the study").click()
    assert kept_on_screen(page) == len(kept_barcodes(there, exclude_donors=["A"]))
    expect(page.get_by_role("complementary", name="Tally")).to_contain_text("“cluster 1")
    matrix_cells = page.get_by_role("row", name="matrix").get_by_role("cell")
    page.goto(f"{server.url}/#/runs")
    expect(page.get_by_role("columnheader", name="State")).to_be_visible()
    expect(matrix_cells.nth(3)).to_have_text("–")  # its doublets


def test_undo_in_a_box_and_of_saved_sets(page, open_run):
    folder = open_run(features=False)
    box = page.get_by_role("textbox", name=RHO, exact=True)
    for keys, shown in (
        (("0", ".", "1", "Enter"), "0.1"),
        (("Control+z",), ""),
        (("Control+Shift+z",), "0.1"),
        (("5", "Control+z"), "0.1"),
    ):
        for key in keys:
            box.press(key)
        expect(box).to_have_value(shown)
        cutoff = float(shown) if shown else None
        assert kept_on_screen(page) == len(kept_barcodes(folder, max_rho_rna=cutoff))

    saved = page.get_by_role("button", name="strict", exact=True)
    restore = page.get_by_role("button", name="Restore strict")
    for value, action in ((0.1, "Save"), (0.2, "Replace")):
        type_cutoff(page, RHO, value)
        name = page.get_by_role("textbox", name="Name for these cutoffs")
        name.fill("strict")
        page.get_by_role("button", name=action, exact=True).click()
        expect(name).to_have_value("")
    page.get_by_role("button", name="Delete strict").click()
    expect(saved).to_have_count(0)
    page.reload()
    for which, value in ((restore.last, "0.2"), (restore.first, "0.1")):
        page.get_by_role("button", name="Reset").click()
        which.click()
        expect(restore.first).to_be_enabled()
        expect(restore).to_have_count(1)
        saved.click()
        expect(box).to_have_value(value)


def test_tabs_keep_their_state_through_a_reload(page, open_run):
    barcode = kept_barcodes(open_run("rna", "tab=choosing"))[5]
    threshold = "Threshold between low and high ambient"
    page.get_by_role("group", name="Second group").get_by_label("C", exact=True).check()
    page.get_by_role("button", name="Test at each cutoff").click()
    expect(figure(page, "differential")).to_contain_text("A against B, C")
    type_cutoff(page, threshold, 0.07)
    open_tab(page, "Soup")
    page.get_by_role("combobox", name="Gene or peak").fill("rna20")
    page.keyboard.press("Enter")
    open_tab(page, "Droplets")
    page.get_by_role("searchbox").fill(f"pool1_{barcode}")

    page.reload()
    expect(page.get_by_role("table", name="Droplets").get_by_role("rowheader")).to_have_text(
        [barcode]
    )
    open_tab(page, "Soup")
    expect(page.get_by_role("heading", name="rna20 by cluster")).to_be_visible()
    open_tab(page, "Choose a cutoff")
    expect(figure(page, "differential")).to_contain_text("A against B, C")
    expect(page.get_by_text("have changed since")).to_have_count(0)
    expect(page.get_by_role("textbox", name=threshold)).to_have_value("0.07")


def test_narrow_windows(user, server, tmp_path):
    page = user.page
    folder = make_run(tmp_path, **SHAPES["rna"], features=False).folder
    run = server.import_run(folder, "Adipose multiome pool", user.name)
    page.set_viewport_size({"width": 768, "height": 768})
    page.goto(f"{server.url}/#/runs/{run}")
    tally = page.get_by_role("complementary", name="Tally")
    tally.get_by_role("table", name="Singlets by donor").scroll_into_view_if_needed()
    for box in tally.get_by_role("table", name="Singlets by donor").get_by_role("checkbox").all():
        expect(box).to_be_in_viewport(ratio=1)
    figure(page, "rho_rna_by_donor")
    expect(page.get_by_test_id("kept")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
