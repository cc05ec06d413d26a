"""Runs with no alleles."""

from dataclasses import replace

import numpy as np
import pytest

from ambiscope.base.counts_file import select_barcodes
from ambiscope.base.errors import InputError
from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from benchmarks.accuracy_expression import CASES, Fit, hgmm100, pbmc4k, trial
from tests.expression.pools import SEED, SMALL, SMALL_RNA


@pytest.fixture(scope="module")
def multiome():
    return trial("rough", SEED, alleles=False, **SMALL)


def test_a_rough_pool():
    figures = CASES["matrix rough"](SEED, **SMALL_RNA | {"cell_types": 9, "nuclei": 700})
    assert figures["mae_rna"] < 0.03
    assert figures["coverage_rna"] > 0.88
    assert figures["cells_called"] > 0.99
    assert figures["empties_called_cells"] < 0.001
    assert not figures["unsettled_alert"]


def test_a_cell_line_gets_wide_intervals_and_an_alert():
    figures = CASES["matrix cell-line"](SEED, **SMALL_RNA | {"cell_types": 1})
    assert figures["unsettled_alert"]
    assert figures["median_width"] > 0.4
    assert figures["coverage_rna"] > 0.9
    assert figures["cells_called"] > 0.95  # depth is all that marks a cell


def test_a_cell_line_of_sparse_peaks_is_still_called_by_depth():
    sparse = {"modalities": "atac", "genes": 50, "peaks": 6000, "cell_types": 1, "depth": 1500}
    found = trial("rough", SEED, alleles=False, **SMALL | sparse | {"cell_variation": 0})
    assert (found.table["call"][found.truth.droplets["kind"] != "empty"] == "singlet").mean() > 0.98


def test_a_cell_line_is_hardly_corrected():
    found = trial("cell-line", SEED, alleles=False, **SMALL_RNA | {"cell_types": 1})
    observed, corrected, _ = found.sums("rna", found.singlets())
    assert corrected.sum() > 0.99 * observed.sum()


def test_too_few_cells_to_sort_into_types_get_intervals_that_hold():
    figures = CASES["matrix rough"](SEED, **SMALL_RNA | {"cell_types": 9, "nuclei": 60})
    assert figures["unsettled_alert"]
    assert figures["coverage_rna"] > 0.9


@pytest.mark.parametrize("cliff", [{}, {"empties": 1500, "empty_size": 4, "min_depth": 1300}])
def test_deep_empty_droplets_are_not_cells(cliff):
    changes = {"nuclei": 200, "empties": 4000, "empty_depth": 400, "depth": 5000, "min_depth": 900}
    changes |= cliff
    figures = CASES["matrix deep-empties"](SEED, **SMALL_RNA | changes)
    assert figures["cells_called"] > 0.99
    assert figures["empties_called_cells"] < 0.001


def test_pbmc(public_data):
    figures = pbmc4k(public_data / "pbmc4k")
    assert figures["cells"] == 2170
    assert 0.03 <= figures["mean_rho"] <= 0.09
    assert figures["lysozyme_removed_from_lymphocytes"] > 0.85
    assert figures["lysozyme_removed_from_monocytes"] < 0.05


def test_human_and_mouse(public_data):
    figures = hgmm100(public_data / "hgmm100")
    assert figures["known_cells_called"] == 1
    assert figures["cells"] < 135
    assert 0.002 <= figures["median_rho"] <= 0.015
    assert figures["rank_correlation"] > 0.5
    assert figures["cross_species_removed"] >= 0.7
    assert figures["rest_removed"] < 0.015


@pytest.mark.parametrize("n_cells", [1, 2, 3, 13, 40])
@pytest.mark.parametrize("empties", [True, False])
def test_a_handful_of_cells_get_intervals_that_hold(multiome, n_cells, empties):
    true = multiome.truth.droplets
    cells = np.flatnonzero(true["kind"] == "singlet")[:n_cells]
    kept = (true["kind"] == "empty") & empties
    kept[cells] = True
    counts = select_barcodes(multiome.counts, kept)
    found = Fit(counts, fit_model(counts, None, Settings()))
    table = found.table.loc[true["barcode"][cells]]
    assert (table["call"] == "singlet").mean() > 0.9
    rho = true["rho_rna"][cells]
    assert ((table["rho_rna_lo"] <= rho) & (rho <= table["rho_rna_hi"])).mean() > 0.8
    assert (found.observed["atac"] - found.corrected["atac"]).min() == 0


def test_listed_droplets_with_no_counts_are_refused(multiome):
    counts = multiome.counts
    listed = np.diff(counts.modalities["atac"].features.start) == 0
    atac_only = replace(counts, modalities={"atac": counts.modalities["atac"]})
    with pytest.raises(InputError, match="gene or a peak"):
        fit_model(atac_only, None, Settings(), listed)


def test_a_listed_barcode_with_no_molecules_is_no_singlet(multiome):
    rna_only = replace(multiome.counts, modalities={"rna": multiome.counts.modalities["rna"]})
    cell, nothing = (
        multiome.truth.droplets["kind"] != "empty",
        rna_only.modalities["rna"].total == 0,
    )
    assert nothing.any()
    for kept in (np.ones(len(cell), np.bool_), cell | nothing):  # with empty droplets, and without
        counts = select_barcodes(rna_only, kept)
        table = Fit(counts, fit_model(counts, None, Settings(), (cell | nothing)[kept])).table
        assert set(table["call"][nothing[kept]]) == {"ambiguous"}
        assert table["p_empty"][cell[kept]].isna().all() != kept.all()


def test_peaks_alone_give_a_limit_and_no_estimate():
    found = trial("no-ambient", SEED, alleles=False, **SMALL | {"modalities": "atac", "genes": 50})
    singlets = found.table[found.singlets()]
    assert singlets[["rho_atac", "rho_atac_features"]].isna().all(axis=None)
    assert (singlets["rho_atac_lo"] == 0).mean() > 0.97
    assert found.alerted("ambient_unsettled")


@pytest.mark.parametrize("ambient", ["high", "low"])
def test_soup_that_no_cell_is_free_of_is_not_understated(ambient):
    found = trial(ambient, 31, alleles=False, modalities="rna", nuclei=600, empties=20_000)
    scores = found.scores()
    assert abs(scores["bias_rna"]) < 0.015
    assert scores["coverage_rna"] > 0.9
