"""Real cells, with soup whose amount is known because it was added."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.added_soup import fixed, molecules, pbmc, recovery

SEED = 77


@pytest.fixture(scope="module")
def sample(public_data):
    return pbmc(public_data / "pbmc4k" / "raw")


@pytest.fixture(scope="module")
def before(sample):
    return sample.fit.table["rho_rna"]


def test_a_fixed_number_of_molecules_is_recovered_and_debris_is_no_cell(sample, before):
    dosed = sample.dosed(molecules(1200), SEED)
    table = dosed.with_debris(np.repeat([400, 1000, 8000], 40), SEED).fit.table
    figures = recovery(table, dosed.expected(before))
    assert abs(figures["bias"]) < 0.015
    assert figures["error"] < 0.019
    assert figures["coverage"] > 0.9
    with_cells = table["call"].isin(["singlet", "doublet"])
    assert with_cells[table.index.str.startswith("SOUP")].mean() <= 0.02
    assert with_cells[dosed.cells].mean() >= 0.98


def test_a_filtered_matrix_gives_the_dose_with_wider_intervals(sample, before):
    dosed = sample.dosed(fixed(0.3), SEED).with_debris(np.repeat([400, 1000, 8000], 20), SEED)
    table = dosed.only(dosed.added > 0).fit.table
    figures = recovery(table, dosed.expected(before))
    assert abs(figures["bias"]) < 0.05
    assert figures["coverage"] > 0.9
    assert 0.2 < figures["width"] < 0.4  # a raw matrix gives 0.1
    assert table["p_empty"].isna().all()
    assert (table["call"][table.index.str.startswith("SOUP")] != "ambiguous").mean() <= 0.02
    assert table["call"][dosed.cells].isin(["singlet", "doublet"]).mean() >= 0.98


@pytest.mark.parametrize("lineage", ["MNP", "T_CD4"])
def test_a_filtered_matrix_of_one_lineage_gives_only_a_limit(sample, before, public_data, lineage):
    """Its states each lack some genes of their mean, which is no measure of soup."""
    names = pd.read_csv(public_data / "pbmc4k" / "clusters.tsv", sep="\t", index_col="barcode")
    cells = names.index[names["Annotation"] == lineage]
    table = sample.only(before.index.isin(cells)).fit.table
    assert (table["call"] == "singlet").mean() > 0.98
    assert table["rho_rna"].isna().all()
    assert before[table.index].between(table["rho_rna_lo"], table["rho_rna_hi"]).mean() > 0.9
