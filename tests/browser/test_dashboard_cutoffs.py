"""Setting cutoffs, and that every download equals the screen."""

import pytest
from playwright.sync_api import expect

from tests.browser.dashboard_page import (
    download_barcodes,
    drag,
    drag_cutoff,
    figure,
    kept_on_screen,
    open_tab,
    traces,
    type_cutoff,
)
from tests.browser.dashboard_runs import open_run  # noqa: F401
from tests.qc.oracle import kept_barcodes, rows_of
from tests.qc.runs import SHAPES, make_run

# ruff: noqa: F811

RHO = "RNA ambient fraction, at most"


def assert_keeps(page, folder, **cutoffs):
    expected = kept_barcodes(folder, **cutoffs)
    assert kept_on_screen(page) == len(expected)
    assert download_barcodes(page) == expected
    assert (
        page.get_by_test_id("dropped").inner_text() == f"{len(rows_of(folder)) - len(expected):,}"
    )


@pytest.mark.parametrize("shape", ["dense", "rna", "atac", "no singlets"])
def test_every_tab_draws_and_dragged_cutoffs_give_the_download(page, open_run, shape):
    folder, cutoffs = open_run(shape), {}
    modalities = SHAPES[shape].get("modalities", ("rna", "atac"))
    expect(page.get_by_role("region", name="Alerts")).to_contain_text("What to do: A remedy.")
    for m in modalities:
        cutoffs[f"max_rho_{m}"] = 0.15
        drag_cutoff(page, m, 0.15)
        assert_keeps(page, folder, **cutoffs)
        assert sum(traces(page, f"rho_{m}")[0]["y"]) == kept_on_screen(page)
        ties = [r for r in rows_of(folder) if r["call"] == "singlet" and r[f"rho_{m}"] == "0.15"]
        assert ties or shape == "no singlets"
    for absent in {"rna", "atac"} - set(modalities):
        expect(page.get_by_role("complementary", name="Cutoffs")).not_to_contain_text(
            absent.upper()
        )
    for tab in page.get_by_role("tab").all_inner_texts():
        open_tab(page, tab)
        expect(page.locator(".loading:visible, [aria-busy=true]")).to_have_count(0)
        for each in page.locator("[data-figure]").all():
            expect(
                figure(page, each.get_attribute("data-figure")).locator("svg").first
            ).to_be_visible()
        expect(page.get_by_test_id("kept")).to_be_in_viewport()
        expect(page.get_by_role("alert")).to_have_count(0)
    links = page.get_by_role("region", name="At these cutoffs").locator("a[download]").all()
    files = {
        link.locator("code").inner_text(): page.request.get(link.get_attribute("href"))
        for link in links
    }
    assert all(file.ok for file in files.values())
    assert files["barcodes.csv"].text().split()[1:] == kept_barcodes(folder, **cutoffs)
    assert files["droplets.csv"].text().count(",True,") == kept_on_screen(page)
    assert f"<h2>{kept_on_screen(page):,} kept" in files["report.html"].text()


def test_each_control_cuts_and_the_address_holds_them_all(page, open_run):
    folder, cutoffs = open_run(), {}
    page.get_by_role("combobox", name="Add a cutoff on").select_option(label="Peaks")
    for label, name, typed, value in (
        (RHO, "max_rho_rna", "25%", 0.25),
        ("ATAC ambient fraction, at most", "max_rho_atac", "0,3", 0.3),
        ("RNA molecules, at least", "min_n_rna", "1,000", 1000),
        ("ATAC molecules, at most", "max_n_atac", 5000, 5000),
        ("Informative ATAC molecules, at least", "min_n_atac_informative", 150, 150),
        ("RNA mitochondrial share, at most", "max_mito_rna", 0.06, 0.06),
        ("TSS enrichment, at least", "min_tss_enrichment", 9.5, 9.5),
        ("Nucleosome signal, at most", "max_nucleosome_signal", "1,3", 1.3),
        ("Genes, at least", "min_n_genes", 300, 300),
        ("Peaks, at most", "max_n_peaks", 700, 700),
        ("Doublet score, at most", "max_doublet_score", 2.5, 2.5),
        ("Singlet posterior, at least", "min_p_singlet", 0.98, 0.98),
    ):
        type_cutoff(page, label, typed)
        cutoffs[name] = value
        assert kept_on_screen(page) == len(kept_barcodes(folder, **cutoffs))
    for label, name, value in (
        ("Cut on the 95% upper bound", "bound", "upper"),
        ("Keep those with no estimate", "keep_missing", True),
        ("Doublet", "calls", ["singlet", "doublet"]),
        ("B", "exclude_donors", ["B"]),
        ("NK", "exclude_cell_types", ["NK"]),
    ):
        page.get_by_role("checkbox", name=label, exact=True).click()
        cutoffs[name] = value
        assert kept_on_screen(page) == len(kept_barcodes(folder, **cutoffs))
    page.reload()
    assert_keeps(page, folder, **cutoffs)
    reasons = page.get_by_role("table", name="Dropped, by reason").get_by_role("cell")
    assert sum(map(int, reasons.all_inner_texts())) == 400 - kept_on_screen(page)

    type_cutoff(page, RHO, 20)
    expect(page.get_by_role("alert")).to_contain_text("from 0 to 1")
    assert_keeps(page, folder, **cutoffs)


def test_a_drag_is_one_undo_step_and_sets_are_saved(page, open_run):
    folder = open_run()
    drag(page, "rho_rna_by_coverage", "y", 0.2, steps=12)
    drag(page, "rho_rna_by_coverage", "x", 1500)
    assert_keeps(page, folder, max_rho_rna=0.2, min_n_rna=1500)
    assert min(traces(page, "rho_rna_by_coverage")[1]["x"]) >= 1500
    page.get_by_role("textbox", name="Name for these cutoffs").fill("../<b>strict")
    page.get_by_role("button", name="Save", exact=True).click()
    saved = page.get_by_role("button", name="../<b>strict", exact=True)
    expect(saved).to_have_attribute("aria-pressed", "true")

    page.get_by_role("button", name="Undo").click()
    assert_keeps(page, folder, max_rho_rna=0.2)
    page.keyboard.press("Control+z")
    assert_keeps(page, folder)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    page.get_by_role("button", name="Redo").click()
    assert_keeps(page, folder, max_rho_rna=0.2)

    page.reload()
    saved.click()
    assert_keeps(page, folder, max_rho_rna=0.2, min_n_rna=1500)
    page.get_by_role("button", name="Delete ../<b>strict").click()
    expect(saved).to_have_count(0)


def test_the_keyboard_alone_moves_a_cutoff_and_reaches_the_tabs(page, open_run):
    folder = open_run(query="max_rho_rna=0.2")
    figure(page, "rho_rna")
    page.get_by_role("tab", name="Ambient").focus()
    for key in ("Tab", "Tab", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_attribute("aria-valuetext", "≤ 0.18")
    assert kept_on_screen(page) == len(kept_barcodes(folder, max_rho_rna=0.18))
    for key in ("Delete", "Shift+Tab", "Shift+Tab", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.get_by_role("table", name="Droplets")).to_be_visible()
    assert_keeps(page, folder)


def test_a_figure_off_the_screen_follows_the_cutoffs_in_print(page, open_run):
    open_run("rna", features=False)
    plot = figure(page, "rho_rna").locator(".plot")
    page.set_viewport_size({"width": 1366, "height": 300})
    page.evaluate("scrollTo(0, 0)")
    expect(plot).not_to_be_in_viewport()
    page.evaluate("location.hash += 'max_rho_rna=0.1'")
    expect(page.get_by_text("RNA ambient fraction above 0.1")).to_be_attached()
    kept = kept_on_screen(page)
    plot.evaluate("""plot => addEventListener("afterprint", () => {
        window.printed = plot.calcdata[0].map((bar) => bar.s);
    })""")
    page.pdf()
    assert sum(page.evaluate("printed")) == kept


def test_a_value_that_is_typed_and_left_counts_for_the_next_click(page, open_run):
    folder = open_run()
    page.get_by_role("textbox", name=RHO, exact=True).fill("0.1")
    assert download_barcodes(page) == kept_barcodes(folder, max_rho_rna=0.1)
    page.get_by_role("textbox", name=RHO, exact=True).fill("0.12")
    open_tab(page, "Droplets")
    assert_keeps(page, folder, max_rho_rna=0.12)


def test_the_tally_warns_of_a_cutoff_that_falls_on_one_donor(page, open_run, tmp_path):
    table = make_run(tmp_path / "plain", features=False).droplets
    open_run(
        query="max_rho_rna=0.3",
        rho_rna=(table["rho_rna"] + 0.3 * (table["donor"] == "C")).to_numpy(),
    )
    expect(page.get_by_role("complementary", name="Tally")).to_contain_text("% of donor C, against")


def test_a_broken_link_is_named_and_offers_no_download(page, open_run, expected_errors):
    expected_errors.append("status of 422")
    folder = open_run()
    page.goto(f"{page.url.rstrip('?')}?max_rho_rna=lots")
    expect(page.get_by_role("alert")).to_contain_text("max_rho_rna")
    expect(page.get_by_role("link", name="Download barcodes")).to_have_count(0)
    page.get_by_role("button", name="Reset the cutoffs").click()
    assert_keeps(page, folder)
