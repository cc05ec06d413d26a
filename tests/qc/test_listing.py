from dataclasses import replace

import numpy as np
import pytest

from ambiscope.base.counts_file import save_counts
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.listing import ListingOptions, list_droplets
from ambiscope.qc.selection import Selection
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import make_run


def listed(run, limit=1000, **listing):
    selection = Selection(Droplets(run), Cutoffs(max_rho_rna=0.2))
    return list_droplets(selection, ListingOptions(limit=limit, **listing))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("column", ["barcode", "rho_rna", "n_atac", "donor", "runner_up"])
def test_pages_are_sorted_with_missing_values_last(run, column, descending):
    expected = run.droplets.sort_values(column, ascending=not descending, kind="stable")
    for offset in (0, 380):
        page = listed(run, 25, sort=column, descending=descending, offset=offset)
        assert [d.barcode for d in page.droplets] == list(expected["barcode"][offset : offset + 25])


def test_search_is_literal_and_ignores_case(run):
    barcode = run.droplets["barcode"][7]
    assert [d.barcode for d in listed(run, search=barcode[2:].lower()).droplets] == [barcode]
    assert listed(run, 1, search="t cell").total == (run.droplets["cluster"] == "T cell").sum()
    assert listed(run, search=".*").total == 0
    kept = listed(run, show="kept").droplets
    assert [d.barcode for d in kept] == kept_barcodes(run.folder, max_rho_rna=0.2)


@pytest.mark.parametrize("spelling", ["pool1_{}-1", "{}-1_2", "pool1#{}-1", "s1:{}", "{}.1"])
def test_a_barcode_is_found_as_other_tools_spell_it(run, spelling):
    barcode = run.droplets["barcode"][7]
    found = listed(run, search=spelling.format(barcode[:-2])).droplets
    assert [d.barcode for d in found] == [barcode]


def test_an_untested_barcode_is_explained(tmp_path):
    run = make_run(tmp_path / "all", modalities=("rna",))
    total = np.arange(len(run.counts.barcodes), dtype=np.int32)
    library = replace(run.counts.modalities["rna"], total=total)
    tested = make_run(tmp_path / "few", n=5, modalities=("rna",), features=False)
    save_counts(replace(run.counts, modalities={"rna": library}), tested.folder)
    barcode = run.counts.barcodes[25].decode()
    page = listed(tested, search=f"pool1_{barcode}")
    assert page.total == 0
    assert page.note.startswith(f"{barcode} was not tested")
    assert "25 RNA molecules" in page.note
    assert listed(tested, search="ACGTACGTACGTACGT-1").note == ""


@pytest.mark.parametrize(
    ("informative", "chances", "score", "words"),
    [
        (4, (0.2, 0.6, 0.2), 0, "Only 4 of its molecules"),
        (200, (0.4, 0.6, 0), 0, "close to the soup's"),
        (200, (0, 0.6, 0.4), 0, "second cell"),
        (200, (0, 0.6, 0.4), 0.2, "counts and depth"),
        (200, (0, 1, 0), 0, "two donors"),
    ],
)
def test_an_ambiguous_droplet_says_why(tmp_path, informative, chances, score, words):
    values = dict(zip(("p_empty", "p_singlet", "p_doublet"), chances, strict=True))
    values |= {"n_rna_informative": informative, "doublet_score": score}
    columns = {name: np.array([value]) for name, value in values.items()}
    run = make_run(tmp_path, n=1, call_shares=(0, 0, 0, 1), modalities=("rna",), **columns)
    (droplet,) = listed(run).droplets
    assert words in droplet.verdict
    assert f"runner-up is {run.droplets['runner_up'][0]} (probability 0.4)" in droplet.verdict
