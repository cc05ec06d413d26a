"""A study in the page: the demo with its planted mistakes, and a study of finished runs."""

import io
import zipfile

import h5py
from playwright.sync_api import expect

from ambiscope.core.simulation import STUDY_PRESETS
from ambiscope.core.simulation.cohort import make_cohort
from ambiscope_worker.tasks.demo_study import SEED
from tests.browser.dashboard_page import (
    download,
    drag,
    figure,
    kept_on_screen,
    open_tab,
    type_cutoff,
    upload,
)
from tests.browser.intake_page import button, card, go, heading, link
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import SHAPES, make_run


def test_the_demo_study_names_the_planted_mistakes(user, assert_accessible):
    page = user.page
    button(page, "Try a demo study").click()
    expect(heading(page)).to_have_text("Demo: a study with planted swaps")
    rows = page.get_by_role("table", name="Identities").locator("tbody tr")
    rows.first.wait_for(timeout=600_000)  # the kernels may have to be compiled
    cohort = make_cohort(STUDY_PRESETS["demo-study"], SEED)
    planted = [
        (
            cohort.library_names[m.library],
            "–" if m.expected is None else cohort.people.names[m.expected],
        )
        for m in cohort.design.mistakes
    ]
    cells = [row.locator("th, td").all_inner_texts() for row in rows.all()]
    assert sorted((library, expected) for library, _, expected, *_ in cells) == sorted(planted)
    expect(figure(page, "identities")).to_contain_text("swapped in")
    expect(
        page.get_by_text("RNA ambient fraction is confounded with the condition")
    ).to_be_visible()
    assert_accessible(page, "study-identities")

    open_tab(page, "Compare conditions")
    button(page, "Test at each cutoff").click()
    expect(figure(page, "differential")).to_contain_text("disease against healthy")
    open_tab(page, "Export")
    file = download(page, page.get_by_role("link", name="Cells (h5ad)"))
    with h5py.File(file.path()) as cells:
        assert cells["X"].attrs["shape"][0] == kept_on_screen(page)
    expect(card(page, "Seurat")).to_contain_text(f'"{file.suggested_filename}"')


def test_one_set_of_cutoffs_with_exceptions_on_finished_runs(
    user, server, tmp_path, assert_accessible
):
    page, folders = user.page, {"<b>x": "rna", "pool 9": "both", "pool 10": "both"}
    for seed, (name, shape) in enumerate(folders.items()):
        run = make_run(tmp_path / str(seed), **SHAPES[shape], seed=seed, features=False)
        folders[name] = run.folder
        server.import_run(run.folder, name, user.name)
    page.reload()
    page.get_by_label("Tick all finished runs").check()
    button(page, "Make a study").click()
    page.get_by_label("Name of the study").fill("Three pools")
    upload(page, "Donor table", "donors.csv", "donor,condition\nA,x\nB,x\nC,y\nD,y\n")
    expect(page.get_by_text("4 donors, with condition")).to_be_visible()
    assert_accessible(page, "study-form")
    button(page, "Make the study").click()

    open_tab(page, "Ambient")
    expect(figure(page, "rho_rna_by_library").locator(".ytick text")).to_have_text([*folders])
    drag(page, "rho_rna_by_library", "x", 0.15)
    page.get_by_label("Add an exception for").select_option("pool 9")
    type_cutoff(page, "RNA ambient fraction, at most, in pool 9", 0.08)
    assert_accessible(page, "study-exception")
    page.keyboard.press("Escape")
    page.reload()
    limits = {"<b>x": 0.15, "pool 9": 0.08, "pool 10": 0.15}
    kept = {name: kept_barcodes(folders[name], max_rho_rna=rho) for name, rho in limits.items()}
    assert kept_on_screen(page) == sum(map(len, kept.values()))
    file = download(page, link(page, "Download barcodes"))
    with zipfile.ZipFile(io.BytesIO(file.path().read_bytes())) as archive:
        assert [archive.read(name).decode().split() for name in archive.namelist()] == [
            *kept.values()
        ]

    cells = "".join(f"pool 10_{barcode},Neuron\n" for barcode in kept["pool 10"])
    upload(page, "Cell types", "types.csv", f"cell,cell_type\n{cells}")
    expect(page.get_by_text(f"1 cell types, for {len(kept['pool 10']):,} of")).to_be_visible()
    expect(page.get_by_role("checkbox", name="Neuron")).to_be_checked()

    page.set_viewport_size({"width": 768, "height": 1024})
    type_cutoff(page, "ATAC ambient fraction, at most", 1)
    expect(page.get_by_text("There is no ATAC ambient fraction in <b>x")).to_be_visible()
    page.keyboard.press("Control+z")
    open_tab(page, "Libraries")
    button(page, "Kept").click()
    names = page.get_by_role("table", name="Metrics of the libraries").get_by_role("link")
    expect(names).to_have_text(sorted(kept, key=lambda name: -len(kept[name])))
    page.get_by_label("Keep pool 10").uncheck()
    assert kept_on_screen(page) == len(kept["<b>x"] + kept["pool 9"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    assert_accessible(page, "study-libraries")
    link(page, "pool 9").click()
    expect(heading(page)).to_have_text("pool 9")
    assert kept_on_screen(page) == len(kept["pool 9"])

    go(page, "Storage")
    button(page, "Delete the study Three pools").click()
    page.get_by_label("Delete it with its runs").check()
    button(page, "Delete it with its runs").click()
    expect(page.get_by_text("You have no runs.")).to_be_visible()
