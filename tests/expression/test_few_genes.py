"""Small matrices with no alleles, where a gene or two must give the level."""

import numpy as np
import pytest
from scipy import sparse

from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from benchmarks.accuracy_expression import Fit, trial
from benchmarks.added_soup import Sample

FEW_GENES = {"modalities": "rna", "empties": 1500, "cell_types": 3}


def covered(found):
    table, rho = found.table[found.singlets()], found.truth.droplets["rho_rna"][found.singlets()]
    return ((table["rho_rna_lo"] <= rho) & (rho <= table["rho_rna_hi"])).mean()


def fitted(types, level, n_cells, depth, rng, variation=1):
    """The cells' rows, with their true `rho`. `types` is [type, gene], in any units."""
    types = types / types.sum(axis=1, keepdims=True)
    soup, rho = types.mean(axis=0), rng.beta(20 * level, 20 * (1 - level), (n_cells, 1))
    cells = rho * soup + (1 - rho) * types[np.arange(n_cells) % len(types)] * variation
    rates = np.vstack([depth * cells, np.tile(20 * soup, (3000, 1))])
    barcodes = np.array([b"B%05d" % n for n in range(len(rates))])
    matrix = sparse.csr_array(rng.poisson(rates).astype(np.int32))
    counts = Sample(matrix, barcodes, [f"g{n}" for n in range(len(soup))], None, None).counts
    return Fit(counts, fit_model(counts, None, Settings())).table[:n_cells].assign(rho=rho)


@pytest.mark.parametrize(
    ("genes", "nuclei", "seed"), [(200, 150, 0), (400, 150, 3), (1000, 300, 1)]
)
def test_intervals_hold_where_low_genes_pass_for_off(genes, nuclei, seed):
    assert (
        covered(trial("rough", seed, alleles=False, genes=genes, nuclei=nuclei, **FEW_GENES)) > 0.9
    )


@pytest.mark.parametrize("n_off", [2, 20])
def test_abundant_genes_that_are_off_give_the_level(n_off):
    """Each is over SCARCE of the soup."""
    rng = np.random.default_rng(1)
    types = rng.lognormal(0, 0.3, (3, 300))
    types[:, : 3 * n_off // 2] = 60 * np.tile(np.eye(3), n_off // 2)
    table = fitted(types, 0.15, 300, 2000, rng)
    assert abs((table["rho_rna"] - table["rho"]).mean()) < 0.01


def test_rare_genes_that_are_off_outrank_an_abundant_low_one():
    rng = np.random.default_rng(2)
    types = rng.lognormal(0, 0.3, (3, 1000))
    types[:, :30] = 3 * np.tile(np.eye(3), 10)
    types[:, 30:33] = 100 * np.eye(3) + 4
    table = fitted(types, 0.02, 450, 2500, rng)
    assert abs((table["rho_rna"] - table["rho"]).mean()) < 0.02


def test_cells_too_few_to_rank_their_genes_give_only_a_limit():
    rng = np.random.default_rng(3)
    table = fitted(
        rng.lognormal(0, 1, 1500) * rng.lognormal(0, 0.4, (4, 1500)), 0.05, 150, 800, rng
    )
    assert table["rho_rna"].isna().all()
    assert table["rho"].between(table["rho_rna_lo"], table["rho_rna_hi"]).mean() > 0.9


def test_a_cell_line_that_varies_less_than_expected_is_not_taken_for_soup():
    rng = np.random.default_rng(4)
    table = fitted(
        rng.lognormal(0, 1.5, (1, 200)), 0.1, 300, 2500, rng, rng.gamma(1, 1, (300, 200))
    )
    assert table["rho"].between(table["rho_rna_lo"], table["rho_rna_hi"]).mean() > 0.9
