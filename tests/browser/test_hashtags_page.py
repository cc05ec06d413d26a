"""A hashed CITE-seq pool, from the form to a study."""

import re
import zipfile

import h5py
import numpy as np
import pandas as pd
from playwright.sync_api import expect

from ambiscope.core.simulation import simulate
from tests.browser.dashboard_page import download, figure, kept_on_screen, open_tab
from tests.browser.intake_page import button, drop, go, roles_on_screen, started_run
from tests.surface.pools import SMALL
from tests.surface.test_files import cite_seq_count


def test_samples_and_antibodies_reach_the_exports(user, form, tmp_path, assert_accessible):
    page, outs = form, tmp_path / "outs"
    sizes = {"nuclei": 500, "depth": 1500, "donors": 4, "hashtags": 5, "antibodies": 16}
    simulate(SMALL.but(**sizes, failed_tags=1, aggregates=0.02), 2, outs)
    samples = "".join(f"HTO{n},week {n}\n" for n in range(1, 6))
    (outs / "samples.csv").write_text(f"hashtag,sample\n{samples}")
    drop(page, *(path for path in outs.iterdir() if path.is_file()))
    assert roles_on_screen(page)["samples.csv"] == "hashtag_table"
    button(page, "Tick all").click()
    assert_accessible(page, "hashtags-form")
    button(page, re.compile("^Upload .* and start$")).click()
    assert user.api.ended(started_run(page))["state"] == "done"

    singlets = kept_on_screen(page)
    open_tab(page, "Hashtags")
    expect(figure(page, "hashtag_counts")).to_contain_text("week 5 (no cells)")
    for name in ("hashtag_staining", "hashtags_by_donor", "p_sample"):
        figure(page, name)
    page.get_by_role("checkbox", name="week 2").uncheck()
    assert 0 < (fewer := kept_on_screen(page)) < singlets
    assert_accessible(page, "hashtags")
    open_tab(page, "Antibodies")
    for name in ("rho_adt", "rho_adt_by_depth", "antibody_soup"):
        figure(page, name)
    page.get_by_label("Drop antibody aggregates").check()
    assert 0 < kept_on_screen(page) < fewer
    assert_accessible(page, "antibodies")
    open_tab(page, "Export")
    file = download(page, page.get_by_role("link", name="One list per sample"))
    with zipfile.ZipFile(file.path()) as lists:
        assert len(lists.read("week_3.txt").split()) > 50
        assert not any("2" in name and lists.read(name) for name in lists.namelist())

    go(page, "New run")
    rng = np.random.default_rng(0)
    counts = rng.poisson(5 + 200 * (rng.integers(3, size=(300, 1)) == range(3)))
    barcodes = ["".join(bases) for bases in rng.choice(list("ACGT"), (300, 16))]
    drop(page, cite_seq_count(tmp_path / "lane2", pd.DataFrame(counts, barcodes, list("abc"))))
    assert list(roles_on_screen(page).values()) == ["hashtags"]
    button(page, re.compile("^Upload .* and start$")).click()
    assert user.api.ended(started_run(page))["state"] == "done"
    assert kept_on_screen(page) == 300
    figure(page, "hashtag_counts")
    assert_accessible(page, "hashtags-alone")

    go(page, "Runs")
    page.get_by_label("Tick all finished runs").check()
    button(page, "Make a study").click()
    page.get_by_label("Name of the study").fill("Two lanes")
    button(page, "Make the study").click()
    open_tab(page, "Export")
    page.get_by_role("checkbox", name="week 2").uncheck()
    assert kept_on_screen(page) == fewer + 300
    assert_accessible(page, "hashtags-study")
    with h5py.File(download(page, page.get_by_role("link", name="Cells (h5mu)")).path()) as cells:
        assert list(cells["mod/prot/layers/corrected"].attrs["shape"]) == [fewer, 16]
