"""Each tab of the dashboard."""

import csv
import io
import json
import re
import zipfile
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from ambiscope.qc.review import Review
from tests.browser.dashboard_page import (
    download,
    figure,
    kept_on_screen,
    open_tab,
    traces,
    type_cutoff,
    upload,
)
from tests.browser.dashboard_runs import open_run  # noqa: F401
from tests.captures.made import CAPTURES, run_on
from tests.qc.features import AWKWARD_NAMES
from tests.qc.genotypes import family, write_learned, write_vcf
from tests.qc.oracle import kept_barcodes, rows_of
from tests.qc.runs import SHAPES, make_run

# ruff: noqa: F811


def rows_in(file):
    return list(csv.DictReader(io.StringIO(file.path().read_text("utf-8"))))


def test_names_stay_text_and_every_tab_is_accessible(page, open_run, assert_accessible):
    open_run("awkward", "max_rho_rna=0.2", name="<b>x")
    assert figure(page, "rho_rna_by_donor").locator("g.ytick").all_text_contents() == [
        *AWKWARD_NAMES
    ]
    expect(page.get_by_role("row", name="007 learned")).to_be_visible()
    page.get_by_role("checkbox", name="../a").uncheck()
    expect(page).to_have_url(re.compile("exclude_donors=..%2Fa"))
    for tab in page.get_by_role("tab").all_inner_texts():
        open_tab(page, tab)
        expect(page.locator(".loading:visible, [aria-busy=true]")).to_have_count(0)
        assert_accessible(page, f"dashboard-{tab.split()[0].lower()}")
        expect(page.locator("main b, main i, main tspan[style*=bold]")).to_have_count(0)


@pytest.mark.parametrize("shape", ["both", "rna", "atac"])
def test_help_in_choosing(page, open_run, shape, assert_accessible):
    folder = open_run(shape, "tab=choosing")
    review, m = Review(folder), SHAPES[shape].get("modalities", ["rna"])[0]
    suggested = {each.cutoff: each.value for each in review.suggestions}
    page.get_by_role("button", name="Use these").click()
    assert kept_on_screen(page) == len(kept_barcodes(folder, **suggested))
    assert traces(page, f"trade_off_{m}")[2]["y"] == [kept_on_screen(page)]

    types = "".join(f"{b},{'<b>x' if i % 4 else '=1+1'}\n" for i, b in enumerate(review.barcodes))
    (folder / "types.csv").write_text(types)
    (folder / "conditions.csv").write_text("A,sick\nB,sick\nC,well\nD,well\n")
    upload(page, "Cell types", "types.csv", types)
    expect(page.get_by_role("table", name="Singlets by cell type")).to_contain_text("=1+1")
    upload(page, "Conditions", "conditions.csv", (folder / "conditions.csv").read_text())
    expect(page.get_by_label("Compare", exact=True)).to_have_value("condition")
    review = Review(folder, cell_types=folder / "types.csv", conditions=folder / "conditions.csv")
    review = review.cut(**suggested)

    page.get_by_label("Within").select_option("<b>x")
    page.get_by_role("button", name="Test at each cutoff").click()
    _, expected = review.differential("condition", ["sick"], ["well"], within="<b>x", modality=m)
    (drawn,) = traces(page, "differential")
    assert all(drawn[key] == list(expected.data[0][key]) for key in ("x", "y", "text"))

    type_cutoff(page, "Threshold between low and high ambient", 0.1)
    matched = review.matched_groups(0.1)
    expect(page.get_by_test_id("pairs")).to_have_text(f"{len(matched) // 2} pairs")
    rows = rows_in(download(page, page.get_by_role("link", name="Download the groups")))
    assert [row["barcode"] for row in rows] == list(matched["barcode"])
    assert {row["cell_type"] for row in rows} <= {"<b>x", "'=1+1"}
    assert_accessible(page)

    page.get_by_role("button", name="Remove types.csv").click()
    expect(page.get_by_role("table", name="Singlets by cluster")).to_be_visible()


def test_the_soup_and_one_gene(page, open_run, expected_errors):
    expected_errors.append("status of 422")
    folder = open_run(query="tab=soup&max_rho_rna=0.2")
    assert [bars["name"] for bars in traces(page, "soup_rna")] == ["T cell", "B cell", "NK"]
    gene = page.get_by_role("combobox", name="Gene or peak")
    gene.fill("rna20")
    gene.press("Enter")
    expect(page.get_by_role("heading", name="rna20 by cluster")).to_be_visible()
    expected = Review(folder).cut(max_rho_rna=0.2).feature("rna20").data
    assert [bars["y"] for bars in traces(page, "feature")] == [list(bars.y) for bars in expected]
    gene.fill("HBB")
    gene.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no gene or peak called 'HBB'")


def test_another_tools_calls(page, open_run, expected_errors):
    expected_errors.append("status of 422")
    singlets = [r for r in rows_of(open_run("rna", "tab=tools")) if r["call"] == "singlet"]
    upload(page, "Its calls", "notes.txt", "a,b\n1,2\n")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt")
    calls = "".join(f"{row['barcode']}\t{row['donor']}\n" for row in singlets)
    upload(page, "Its calls", "donor_ids.tsv", "cell\tdonor_id\n" + calls)
    expect(figure(page, "agreement_0")).to_contain_text("100.0% of them have the same donor")
    type_cutoff(page, "RNA ambient fraction, at most", 0.1)
    counts = traces(page, "agreement_0")[0]["customdata"]
    assert sum(counts[donor][donor] for donor in range(4)) == kept_on_screen(page) < len(singlets)


def test_the_droplet_table_sorts_searches_and_explains(page, open_run, assert_accessible):
    rows = rows_of(open_run(query="tab=droplets&max_rho_rna=0.2"))
    table = page.get_by_role("table", name="Droplets")
    barcodes = table.get_by_role("rowheader")
    table.get_by_role("button", name="RNA mol.").click()
    deepest = [row["barcode"] for row in sorted(rows, key=lambda row: -int(row["n_rna"]))]
    expect(barcodes).to_have_text(deepest[:25])
    page.get_by_role("button", name="Next").click()
    expect(barcodes).to_have_text(deepest[25:50])
    page.get_by_label("Droplets to show").select_option("kept")
    expect(page.get_by_text(f"1–25 of {kept_on_screen(page)}")).to_be_visible()

    page.get_by_label("Droplets to show").select_option("all")
    row = next(r for r in rows if r["call"] == "ambiguous" and r["rho_rna"])
    page.get_by_role("searchbox").fill(row["barcode"].lower())
    expect(barcodes).to_have_text([row["barcode"]])
    barcodes.get_by_role("button").press("Enter")
    dialog = page.get_by_role("dialog", name=row["barcode"])
    interval = f"{float(row['rho_rna_lo']):.3f} to {float(row['rho_rna_hi']):.3f}"
    for words in (interval, f"runner-up is {row['runner_up']}", "no call reaches"):
        expect(dialog).to_contain_text(words)
    assert_accessible(page, "dashboard-droplet")
    page.keyboard.press("Escape")

    page.get_by_role("searchbox").fill(
        next(r for r in rows if r["rho_rna_from_prior"] == "1")["barcode"]
    )
    expect(table).to_contain_text("≈")


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_exports_hold_the_droplets_on_the_screen(page, open_run, new_page, tmp_path):
    import scanpy

    folder = open_run("awkward", "tab=export&max_rho_rna=0.12&max_rho_atac=0.3", name="../a")
    kept = kept_barcodes(folder, max_rho_rna=0.12, max_rho_atac=0.3)
    assert kept_on_screen(page) == len(kept)

    def export(file):
        downloaded = download(page, page.get_by_role("link", name=file))
        assert re.fullmatch(rf"a_[0-9a-f]{{8}}_{file}", downloaded.suggested_filename)
        downloaded.save_as(tmp_path / file)
        return tmp_path / file

    assert export("barcodes.csv").read_text().split() == ["Barcode", *kept]
    with zipfile.ZipFile(export("barcodes_by_donor.zip")) as lists:
        assert (
            sorted(b for name in lists.namelist() for b in lists.read(name).decode().split())
            == kept
        )
    assert list(scanpy.read_h5ad(export("filtered.h5ad")).obs_names) == kept
    assert json.loads(export("cutoffs.json").read_text())["max_rho_rna"] == 0.12
    assert Review(folder, tmp_path / "cutoffs.json").barcodes == kept
    expect(page.get_by_role("region", name="Methods")).to_contain_text(f"{len(kept)} remained")
    corrected = download(page, page.get_by_role("link", name="corrected.h5")).path()
    assert corrected.read_bytes() == (folder / "corrected.h5").read_bytes()

    assert export("droplets.csv").read_text().count(",True,") == len(kept)
    script = export("load_scanpy.py").read_text()
    expect(page.get_by_role("region", name="scanpy").locator("pre")).to_have_text(script)

    offline = new_page()
    offline.context.set_offline(True)
    offline.goto(export("report.html").as_uri())
    expect(offline.get_by_role("heading", name=f"{len(kept)} kept")).to_be_visible()
    expect(offline.locator("figure .cartesianlayer")).to_have_count(
        offline.locator("figure").count()
    )
    assert offline.locator("#rho_rna_by_donor g.ytick").all_text_contents() == [*AWKWARD_NAMES]

    open_tab(page, "Ambient")
    svg = download(page, page.get_by_role("button", name="SVG of RNA ambient by donor"))
    assert re.fullmatch(r"a_[0-9a-f]{8}_rho_rna_by_donor\.svg", svg.suggested_filename)
    drawing = ElementTree.parse(svg.path()).getroot()
    assert {"RNA ambient by donor", *AWKWARD_NAMES} <= set(drawing.itertext())


def test_learned_donors_are_matched_and_their_genotypes_downloaded(page, server, tmp_path):
    people, ids = family(), []
    for name, person in (("An earlier pool", "ann"), ("A later pool", "<b>x")):
        statuses = ["genotyped", "absent", "learned"]
        run = make_run(
            tmp_path / name, 90, ("A", "B", "unknown1"), statuses=statuses, features=False
        )
        write_learned(run, {"unknown1": people[person]})
        ids.append(server.import_run(run.folder, name))
    page.goto(f"{server.url}/#/runs/{ids[1]}?tab=calls")
    expect(page.get_by_text("Absent from the pool: 1")).to_be_visible()
    matches = page.get_by_role("table", name="Matches of the learned donors")
    page.get_by_label("Match against a VCF").set_input_files(
        write_vcf(tmp_path / "a.vcf.gz", people)
    )
    expect(matches).to_contain_text("Same person<b>x")
    page.get_by_label("Or against the donors of").select_option(ids[0])
    expect(matches).to_contain_text("Nobody")
    open_tab(page, "Ambient")
    page.reload()
    open_tab(page, "Calls and donors")
    expect(matches).to_contain_text("Against An earlier pool")
    expect(matches).to_contain_text("Nobody")
    open_tab(page, "Export")
    file = download(page, page.get_by_role("link", name="Learned genotypes"))
    assert file.path().read_bytes() == (run.folder / "learned_genotypes.vcf.gz").read_bytes()


def test_a_capture_is_unticked_and_has_its_own_figures(page, server, tmp_path):
    run = run_on(CAPTURES["1"] + CAPTURES["2"], tmp_path)
    page.goto(f"{server.url}/#/runs/{server.import_run(run.folder)}")
    expect(page.get_by_text("RNA ambient by capture")).to_be_visible()
    page.get_by_role("table", name="Singlets by capture").get_by_label("2").uncheck()
    expect(page.get_by_text("Capture left out")).to_be_visible()
    assert kept_on_screen(page) == len(run.droplets.query("call == 'singlet' and capture == '1'"))
    for tab, title in (("Calls and donors", "Donors by capture"), ("Soup", "each capture's soup")):
        open_tab(page, tab)
        expect(page.get_by_text(title)).to_be_visible()
