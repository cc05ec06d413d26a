"""From files to a run: roles, checks before the upload, donors, and each kind of run."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.intake_page import (
    button,
    card,
    choose_files,
    choose_folder,
    drop,
    heading,
    link,
    roles_on_screen,
    started_run,
)

RNA, ATAC, VCF = "gex_possorted_bam.bam", "atac_possorted_bam.bam", "donors.vcf.gz"
MATRIX = "raw_feature_bc_matrix.h5"
UPLOAD_AND_START = re.compile("^Upload .* and start$")


def inputs_of(run):
    return {(given["role"], given["name"]) for given in run["inputs"]}


def test_a_dropped_folder_runs_with_the_ticked_donors_and_is_fitted_again(
    user, form, small_pool, tmp_path, assert_accessible
):
    outs = tmp_path / "lib 1" / "outs"
    shutil.copytree(small_pool, outs, ignore=shutil.ignore_patterns("truth", "genes.gtf", VCF))
    (outs / "web_summary.html").write_text("<html>")
    shutil.copy(small_pool / VCF, tmp_path / "<b>x.txt")
    drop(form, outs.parent, tmp_path / "<b>x.txt")
    roles = {
        f"lib 1/outs/{RNA}": "rna_bam",
        f"lib 1/outs/{ATAC}": "atac_bam",
        "lib 1/outs/atac_peaks.bed": "peaks",
        f"lib 1/outs/{MATRIX}": "matrix",
        "<b>x.txt": "vcf",
    }
    assert roles_on_screen(form) == roles
    boxes = form.get_by_role("group", name="Donors in the pool").locator("label")
    expect(boxes).to_have_count(4)
    donors = boxes.all_inner_texts()
    button(form, "Tick all").click()
    expect(form.get_by_label("Mapping quality")).to_be_hidden()
    form.get_by_text("Advanced settings").click()
    form.get_by_label("Mapping quality").fill("20")
    form.get_by_label("Mapping quality").blur()
    expect(button(form, UPLOAD_AND_START)).to_be_enabled()
    expect(card(form, "Checks")).to_contain_text("<b>x.txt: 4 of 4 donors")
    assert_accessible(form, "new-multiome")
    assert user.api.json("GET", "/api/files") == []
    button(form, UPLOAD_AND_START).click()

    first = user.api.ended(started_run(form))
    assert inputs_of(first) == {(role, name) for name, role in roles.items()}
    assert (first["name"], first["settings"]["donors"]) == ("lib 1", donors)
    assert first["settings"]["min_mapq"] == 20

    link(form, "Fit again").click()
    expect(heading(form)).to_have_text("Fit again")
    form.get_by_label(donors[0], exact=True).uncheck()
    expect(form.get_by_label("Mapping quality")).to_have_count(0)
    assert_accessible(form, "refit")
    button(form, "Start the new fit").click()
    second = user.api.ended(started_run(form))
    assert (second["parent_id"], second["settings"]["donors"]) == (first["id"], donors[1:])

    form.goto(form.url.replace(second["id"], first["id"]))
    expect(heading(form)).to_have_text("lib 1")
    button(form, "Delete").click()
    form.get_by_label("Delete the raw inputs").check()
    assert_accessible(form, "delete")
    button(form, "Delete the raw inputs").click()
    expect(form.get_by_role("dialog")).to_be_hidden()
    assert [file["name"] for file in user.api.json("GET", "/api/files")] == ["<b>x.txt"]
    assert user.api.run(first["id"])["state"] == "done"


def test_a_huge_bam_that_was_cut_short_is_refused_before_it_is_sent(
    user, form, small_pool, tmp_path, assert_accessible
):
    shutil.copy(small_pool / RNA, tmp_path / "cut.bam")
    os.truncate(tmp_path / "cut.bam", 60 * 10**9)
    choose_files(form, tmp_path / "cut.bam", small_pool / VCF)
    expect(card(form, "Checks")).to_contain_text(re.compile("cut.bam: .*cut short.*What to do"))
    expect(button(form, "Upload 60 GB and start")).to_be_disabled()
    assert user.api.json("GET", "/api/files") == []
    assert_accessible(form, "new-refused")


def test_a_role_can_be_changed_and_a_wrong_one_is_refused(
    form, small_pool, tmp_path, assert_accessible
):
    choose_files(form, small_pool / ATAC)
    expect(card(form, "Start")).to_contain_text("or say how many donors")
    form.get_by_label("Number of donors").fill("4")
    expect(card(form, "Start")).to_contain_text("SNPs are found in the reads, 4 donors")
    expect(button(form, UPLOAD_AND_START)).to_be_enabled()
    assert_accessible(form, "new-no-vcf")
    choose_files(form, small_pool / VCF)
    expect(button(form, UPLOAD_AND_START)).to_be_enabled()
    choose_files(form, shutil.copy(small_pool / ATAC, tmp_path / "other.bam"))
    expect(form.get_by_label("Role of other.bam")).to_have_value("")  # it may be another library
    form.get_by_label(f"Role of {ATAC}").select_option("rna_bam")
    expect(card(form, "Checks")).to_contain_text("1 refusal")
    expect(button(form, UPLOAD_AND_START)).to_be_disabled()


def test_donors_are_found_in_a_cohort_of_500(form, small_pool, tmp_path, assert_accessible):
    names = ["<b>x", "=1+1", "../a", *(f"NA{n:05}" for n in range(497))]
    columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".split()  # noqa: SIM905
    (tmp_path / "cohort.vcf").write_text(
        "##fileformat=VCFv4.2\n" + "\t".join(columns + names) + "\n"
    )
    choose_files(form, small_pool / RNA, tmp_path / "cohort.vcf")
    picker = card(form, "Donors in the pool")
    expect(picker.get_by_role("checkbox")).to_have_count(500)
    expect(picker).to_contain_text("None ticked: the run finds out who is in the pool.")
    picker.get_by_role("searchbox").fill("na0012")
    expect(picker.get_by_role("checkbox")).to_have_count(10)
    picker.get_by_label("NA00123").press("Space")
    picker.get_by_role("searchbox").fill("<b>x, =1+1 ../a")
    button(form, "Tick these 3").click()
    expect(picker).to_contain_text("4 donors ticked: NA00123, <b>x, =1+1, ../a")
    picker.get_by_role("searchbox").fill("NA001")
    assert_accessible(form, "new-cohort")


def test_a_cellsnp_folder_without_genotypes_needs_the_pools_size(
    user, form, public_data, assert_accessible
):
    choose_folder(form, public_data / "vireo-4donor" / "cellSNP_mat")
    assert roles_on_screen(form) == {"cellSNP_mat": "cellsnp"}
    expect(card(form, "Start")).to_contain_text("say how many donors are in the pool")
    expect(button(form, UPLOAD_AND_START)).to_be_disabled()
    card(form, "Donors in the pool").get_by_role("spinbutton").fill("4")
    expect(button(form, UPLOAD_AND_START)).to_be_enabled()
    assert_accessible(form, "new-no-genotypes")
    button(form, UPLOAD_AND_START).click()
    assert user.api.ended(started_run(form))["overview"]["donors"] == 4


def test_a_matrix_on_the_server_is_picked_and_run_by_keyboard(
    user, form, small_pool, browse_root, assert_accessible
):
    folder = browse_root / user.name / "<b>x"
    folder.mkdir(parents=True)
    shutil.copy(small_pool / MATRIX, folder / "=1+1.h5")
    (folder / "elsewhere.bam").symlink_to(small_pool / RNA)

    def reach(target, key):
        expect(target).to_be_enabled()
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return form.keyboard.press(key)
            form.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    for name in ("Pick on the server", f"{user.name}/", "<b>x/"):
        reach(button(form, name), "Enter")
    reach(form.get_by_label("=1+1.h5"), "Space")
    expect(form.get_by_role("dialog").get_by_role("checkbox")).to_have_count(1)
    assert_accessible(form, "browse")
    reach(button(form, "Add the ticked files (1)"), "Enter")
    expect(card(form, "Start")).to_contain_text("Matrix only")
    reach(button(form, "Start the run"), "Enter")
    run = user.api.ended(started_run(form))
    assert inputs_of(run) == {("matrix", "=1+1.h5")}
    assert user.api.json("GET", "/api/account/usage")["uploads"] == 0


def test_a_failed_run_names_file_cause_and_remedy_and_its_uploads_serve_again(
    user, server, small_pool, assert_accessible
):
    page, api = user.page, user.api
    cut = api.upload((small_pool / RNA).read_bytes()[:-5000], "../a.bam")
    api.upload(small_pool / RNA)
    run_id = api.start_run({"rna_bam": [cut], "vcf": [api.upload(small_pool / VCF)]}, "<b>x")
    error = api.ended(run_id, "failed")["error"]
    page.goto(f"{server.url}/#/runs/{run_id}")
    for part in ("../a.bam", error["cause"], error["remedy"]):
        expect(page.get_by_role("alert")).to_contain_text(part)
    assert_accessible(page, "failed")

    link(page, "Change files or settings").click()
    button(page, "Remove ../a.bam").click()
    button(page, "Use an earlier upload").click()
    page.get_by_label(RNA).check()
    assert_accessible(page, "earlier")
    button(page, "Add the ticked files").click()
    button(page, "Start the run").click()
    assert inputs_of(api.ended(started_run(page))) == {("rna_bam", RNA), ("vcf", VCF)}
    assert len(api.json("GET", "/api/files")) == 3


def test_a_sample_sheet_makes_a_study_of_its_libraries(
    user, form, small_pool, browse_root, tmp_path, assert_accessible
):
    (browse_root / user.name).mkdir()
    shutil.copy(small_pool / RNA, browse_root / user.name)
    user.api.upload(small_pool / VCF)
    (tmp_path / "pools.csv").write_text(
        "name,rna_bam,atac_bam,vcf,min_mapq,pool_size\n"
        f"<b>x,{user.name}/{RNA},,,20,4\n=1+1,,{ATAC},{VCF},,\n"
    )
    link(form, "sample sheet").click()
    expect(heading(form)).to_have_text("Many libraries at once")
    choose_files(form, tmp_path / "pools.csv")
    expect(form.get_by_role("row", name="=1+1")).to_contain_text(f"{ATAC}: It is not among")
    expect(button(form, "Queue 2 runs")).to_be_disabled()
    assert_accessible(form, "sheet")
    drop(form, small_pool / ATAC)
    expect(form.get_by_role("row", name="=1+1")).to_contain_text("Checked")
    button(form, re.compile("^Upload .* and queue 2 runs$")).click()

    expect(heading(form)).to_have_text("pools")
    expect(form.get_by_role("tab", name="Identities")).to_be_visible()
    (study,) = user.api.json("GET", "/api/studies")
    assert [(one["name"], one["state"]) for one in study["libraries"]] == [
        ("<b>x", "done"),
        ("=1+1", "done"),
    ]
    runs = {run["name"]: run for run in user.api.json("GET", "/api/runs")}
    assert inputs_of(runs["<b>x"]) == {("rna_bam", RNA)}
    assert inputs_of(runs["=1+1"]) == {("atac_bam", ATAC), ("vcf", VCF)}
    assert [runs[name]["settings"]["min_mapq"] for name in ("<b>x", "=1+1")] == [20, 30]
