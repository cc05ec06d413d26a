"""The main job, end to end: files in through the browser, barcodes out."""

import csv
import io
from contextlib import nullcontext

import pytest
from playwright.sync_api import expect

from tests.browser.dashboard_page import download_barcodes, drag_cutoff, kept_on_screen
from tests.browser.intake_page import (
    button,
    card,
    choose_folder,
    go,
    heading,
    roles_on_screen,
    started_run,
)


def droplets_of(api, run_id):
    api.ended(run_id)
    text = api.get(f"/api/runs/{run_id}/results/droplets.tsv").text
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def test_uploaded_dropseq_reads_show_a_doublet_of_their_two_donors(
    user, public_data, assert_accessible
):
    page, folder = user.page, public_data / "dropseq-doublet"
    go(page, "New run")
    expect(heading(page)).to_have_text("New run")
    assert_accessible(page, "new-empty")
    choose_folder(page, folder)
    assert roles_on_screen(page) == {
        f"{folder.name}/reads.bam": "rna_bam",
        f"{folder.name}/cohort.vcf.gz": "vcf",
        f"{folder.name}/donors.vcf": "vcf",
    }
    expect(card(page, "Checks")).to_contain_text("XC")
    assert_accessible(page, "new-checked")
    button(page, "Upload 4.04 MB and start").click()

    user.api.ended(started_run(page))
    page.get_by_role("tab", name="Droplets").click()
    row = page.get_by_role("row").filter(has_text="doublet").filter(has_text="HUES53")
    expect(row).to_contain_text("NKX")


@pytest.mark.parametrize("form", ["embedded", "deployed"])
def test_the_demos_download_is_what_the_dragged_cutoff_keeps(
    form, request, new_page, new_server, assert_accessible
):
    is_shared = form == "embedded"
    with (
        nullcontext(request.getfixturevalue("server")) if is_shared else new_server(form) as server
    ):
        page = new_page()
        page.goto(server.link)
        button(page, "Try the demo").click()
        run_id = started_run(page)
        expect(page.get_by_role("list", name="Stages")).to_contain_text("Simulating")
        if is_shared:
            assert_accessible(page, "running")
            for name in ("Cancel the run", "Retry"):
                button(page, name).click()
            expect(button(page, "Retry")).to_have_count(0)
        singlets = [row for row in droplets_of(server.api, run_id) if row["call"] == "singlet"]

        drag_cutoff(page, "rna", 0.2)
        page.wait_for_url(lambda url: url.endswith("max_rho_rna=0.2"))
        passing = [s["barcode"] for s in singlets if float(s["rho_rna"] or "inf") <= 0.2]
        assert 50 < len(passing) < len(singlets) - 50
        assert kept_on_screen(page) == len(passing)
        assert download_barcodes(page) == passing
        page.close()
        assert set(server.api.run(run_id)["overview"]["median_rho"]) == {"rna", "atac"}
        if is_shared:
            server.api.ended(server.api.json("POST", f"/api/runs/{run_id}/refit", {})["id"])
