"""The tabs whose results a worker makes: gene-peak links, and the checks of the estimates."""

import pandas as pd
from playwright.sync_api import expect

import ambiscope
from ambiscope.core.simulation import PRESETS
from benchmarks.simulated_runs import simulated_run
from tests.browser.dashboard_page import download, figure, open_tab, settled, type_cutoff, upload

POOL = PRESETS["links"].but(
    nuclei=400, depth=2000, genes=200, peaks=200, links=20, donors=2, skew=1, empties=2000
)


def test_links_and_verification(page, server, tmp_path, assert_accessible):
    made = simulated_run(tmp_path, POOL, 3)
    page.goto(f"{server.url}/#/runs/{server.import_run(made.folder, 'A pool')}?tab=links")
    settled(page)
    find = page.get_by_role("button", name="Find links")
    find.click()
    expect(page.get_by_text("does not say where its genes start")).to_be_visible()
    upload(page, "GTF, if the run has none", "genes.gtf", made.gtf.read_text())
    find.click()
    expected = ambiscope.find_links(made.folder, gtf=made.gtf)
    expect(page.get_by_text(expected.tally.sentence)).to_be_visible()
    genes = page.get_by_role("table", name="The surest links").get_by_role("rowheader")
    expect(genes).to_have_text(list(expected.found.gene[:20]))
    figure(page, "links_distance")
    file = download(page, page.get_by_role("link", name="Download all pairs")).path()
    pd.testing.assert_frame_equal(pd.read_csv(file, sep="\t"), expected.table, atol=1e-4)
    assert_accessible(page, "links")
    page.get_by_label("Counts", exact=True).select_option("Corrected")
    expect(page.get_by_text("have changed since")).to_be_visible()
    type_cutoff(page, "Threshold between the groups", 0.9)
    expect(page.get_by_text("Little and much soup cannot be compared")).to_be_visible()

    open_tab(page, "Verification")
    page.get_by_role("button", name="Make the checks").click()
    rows = page.get_by_role("table", name="Verdicts").get_by_role("row")
    rows.first.wait_for(timeout=600_000)  # the kernels may have to be compiled
    expect(rows.filter(has_text="Two halves (RNA)")).to_contain_text("Passed")
    expect(rows.filter(has_text="Species")).to_contain_text("Not possible")
    figure(page, "dose_rna")
    assert_accessible(page, "verification")
