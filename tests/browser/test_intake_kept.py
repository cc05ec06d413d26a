"""What is typed into the form is neither lost, nor sent unseen, nor used twice."""

import os
import re
import shutil

from playwright.sync_api import expect

from tests.browser.intake_page import (
    TWO_CLICKS,
    button,
    card,
    choose_files,
    drop,
    go,
    heading,
    link,
    roles_on_screen,
    started_run,
)
from tests.browser.test_intake_page import MATRIX, RNA, UPLOAD_AND_START, VCF
from tests.inputs.pool import GENE_ROWS, Pool, write_h5
from tests.service.servers import PASSWORD


def test_a_form_outlasts_other_pages_and_a_reload_and_its_failed_fit_is_mended(
    user, form, small_pool, tmp_path, assert_accessible
):
    for pool in ("pool1", "pool2"):
        (tmp_path / pool / "outs").mkdir(parents=True)
        for name in (RNA, VCF, MATRIX):
            shutil.copy(small_pool / name, tmp_path / pool / "outs")
    drop(form, tmp_path / "pool1")
    button(form, f"Remove pool1/outs/{MATRIX}").click()
    drop(form, tmp_path / "pool2")
    expect(form.get_by_label(f"Role of pool2/outs/{VCF}")).to_have_value("")
    expect(form.get_by_label(f"Role of pool2/outs/{MATRIX}")).to_have_value("")
    button(form, "Tick all").click()
    donors = form.get_by_role("group", name="Donors in the pool").locator("label").all_inner_texts()
    form.get_by_label(donors[0], exact=True).uncheck()
    form.get_by_label("Name of the run").fill("Mine")
    form.get_by_text("Advanced settings").click()
    form.get_by_label("Base quality").fill("7")
    roles = roles_on_screen(form)

    go(form, "Storage")
    expect(heading(form)).to_have_text("Storage")
    form.go_back()
    assert roles_on_screen(form) == roles
    form.route("**/api/uploads/*", lambda route: None)  # the upload stalls
    button(form, UPLOAD_AND_START).click()
    expect(card(form, "Uploading Mine")).to_be_visible()
    form.on("dialog", lambda dialog: dialog.accept())
    form.reload()
    form.unroute("**/api/uploads/*")
    expect(form.get_by_text("add it again", exact=True)).to_have_count(2)
    expect(button(form, "Start the run")).to_be_disabled()
    assert_accessible(form, "new-kept")
    drop(form, tmp_path / "pool1")
    expect(button(form, UPLOAD_AND_START)).to_be_enabled()
    button(form, UPLOAD_AND_START).evaluate(TWO_CLICKS)
    first = user.api.ended(started_run(form))
    assert (first["name"], first["settings"]["donors"]) == ("Mine", donors[1:])
    assert first["settings"]["min_base_quality"] == 7
    assert {given["role"] for given in first["inputs"]} == {"rna_bam", "vcf"}
    assert len(user.api.json("GET", "/api/runs")) == 1

    link(form, "Fit again").click()
    (tmp_path / "cells.txt").write_text("AAAACCCCGGGGTTTT-1\nAAAACCCCGGGGTTTA-1\n")
    choose_files(form, tmp_path / "cells.txt")
    expect(card(form, "Checks")).to_contain_text("1 refusal")
    expect(button(form, "Start the new fit")).to_be_disabled()
    assert_accessible(form, "refit-refused")
    button(form, "Remove cells.txt").click()
    form.get_by_text("Advanced settings").click()
    form.get_by_label("Empty-droplet threshold").fill("99999999")
    button(form, "Start the new fit").click()
    user.api.ended(started_run(form), "failed")
    expect(card(form, "Files and settings")).to_contain_text(re.compile(f"{VCF}.*uploaded"))
    assert_accessible(form, "refit-failed")
    link(form, "Change files or settings").click()
    form.get_by_text("Advanced settings").click()
    form.get_by_label("Empty-droplet threshold").fill("")
    button(form, "Start the new fit").click()
    assert user.api.ended(started_run(form))["parent_id"] == first["id"]
    go(form, "New run")
    expect(form.get_by_text("Drop files or a whole folder here")).to_be_visible()


def test_pasted_donors_hidden_fields_and_the_next_user(
    user, form, server, small_pool, tmp_path, assert_accessible
):
    columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".split()  # noqa: SIM905
    names = ["line 1", *(f"D{n}" for n in range(12))]
    (tmp_path / "a.vcf").write_text("##fileformat=VCFv4.2\n" + "\t".join(columns + names) + "\n")
    choose_files(form, small_pool / RNA, tmp_path / "a.vcf", small_pool / MATRIX)
    picker = card(form, "Donors in the pool")
    picker.get_by_role("searchbox").fill("line 1, D1 D2;D_3")
    expect(picker).to_contain_text("Not in the VCF: D_3.")
    button(form, "Tick these 3").click()
    form.get_by_text("Advanced settings").click()
    form.get_by_label("Number of donors").fill("2")
    expect(card(form, "Checks").locator("q")).to_have_text("Number of donors")
    assert_accessible(form, "new-pasted")
    button(form, "Remove a.vcf").click()
    button(form, f"Remove {RNA}").click()
    expect(form.get_by_label("Number of donors")).to_have_count(0)
    expect(card(form, "Checks")).to_contain_text("A raw matrix of")
    expect(button(form, UPLOAD_AND_START)).to_be_enabled()

    server.add_user(f"{user.name}-next")
    form.context.clear_cookies()  # as when the session expires
    form.reload()
    form.get_by_label("User name").fill(f"{user.name}-next")
    form.get_by_label("Password").fill(PASSWORD)
    form.keyboard.press("Enter")
    go(form, "New run")
    expect(form.get_by_text("Drop files or a whole folder here")).to_be_visible()
    assert MATRIX not in form.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_sheet_on_server_files_is_checked_and_queued_once(
    user, form, small_pool, browse_root, tmp_path, assert_accessible
):
    home = shutil.copytree(small_pool, browse_root / user.name)
    rna, vcf, atac = home / RNA, home / VCF, home / "atac_possorted_bam.bam"
    rows = [
        f"good,{rna},{vcf},,x",
        f"typo,{rna},{vcf},nobody,",
        f"bare,{rna},,,",
        f"atac,{atac},{vcf},,",
    ]
    sheet = tmp_path / "pools.csv"
    sheet.write_text("\n".join(["name,rna_bam,vcf,donors,pooled lines", *rows]))
    link(form, "sample sheet").click()
    expect(heading(form)).to_have_text("Many libraries at once")
    choose_files(form, sheet)
    expect(form.get_by_text("Refused", exact=True)).to_have_count(3)
    expect(form.get_by_role("row", name="bare")).to_contain_text("or set pool_size")
    expect(card(form, "Sample sheet")).to_contain_text("not used: pooled lines")
    expect(button(form, "Queue 4 runs")).to_be_disabled()
    assert_accessible(form, "sheet-refused")

    sheet.write_text("\n".join(["name,rna_bam,vcf,donors,notes", rows[0]]))
    choose_files(form, sheet)
    expect(button(form, "Queue 1 run")).to_be_enabled()
    button(form, "Queue 1 run").evaluate(TWO_CLICKS)
    expect(heading(form)).to_have_text("Runs")
    (run,) = user.api.json("GET", "/api/runs")
    link(form, "good").click()
    user.api.ended(run["id"])
    button(form, "Inputs").click()
    expect(form.get_by_role("dialog")).to_contain_text(f"on the server, in {home}")
    assert_accessible(form, "inputs")


def test_a_filtered_matrix_is_warned_of_or_not_checked_but_never_fine(
    form, tmp_path, assert_accessible
):
    pool = Pool()
    cells = [pool.barcodes.index(cell) for cell in pool.cells]
    matrix = write_h5(tmp_path / "a.h5", pool.gene_counts()[cells], pool.cells, GENE_ROWS)
    os.truncate(matrix, 9 * 10**6)
    choose_files(form, matrix)
    expect(card(form, "Checks")).to_contain_text("a.h5: It is a filtered matrix")
    button(form, "Remove a.h5").click()
    os.truncate(matrix, 10**9)
    choose_files(form, matrix)
    expect(card(form, "Checks").get_by_role("status").first).to_have_text("1 not checked")
    assert_accessible(form, "new-unchecked")
