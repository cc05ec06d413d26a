"""Doublets from genes: in a matrix alone, and of one donor in a pool."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts
from benchmarks.doublets import as_counts, read_pbmc, with_pairs

CELLS, PAIRS, GENES = 700, 70, 600
TYPES = np.exp(np.random.default_rng(0).normal(0, [[1], [0.8], [0.8], [0.8], [0.8]], (5, GENES)))
TYPES = TYPES[0] * TYPES[1:] / (TYPES[0] * TYPES[1:]).sum(axis=1, keepdims=True)


def fitted(cells, empties):
    fit = fit_model(as_counts(cells, empties), None, Settings())
    table = pd.DataFrame(fit.droplets)
    return fit.fitted, table.set_index(table["barcode"].astype(int)).loc[: cells.shape[0] - 1]


def library(blends, size=1, rho=0.1):
    """Each cell is a blend of the types. The first droplets take a second cell, from the last."""
    rng = np.random.default_rng(1)
    own = blends @ TYPES * (2000 * size * rng.lognormal(0, 0.4, len(blends)))[:, None]
    own[:PAIRS] += own[CELLS:]
    own, soup = own[:CELLS], blends.mean(axis=0) @ TYPES
    means = own + np.outer(own.sum(axis=1) * rho / (1 - rho), soup), np.outer([25] * 2000, soup)
    return fitted(*(sp.csr_array(rng.poisson(each)) for each in means))


def test_unlike_cells_are_doublets_but_soup_and_depth_are_not():
    types = np.random.default_rng(2).choice(4, CELLS + PAIRS, p=[0.35, 0.3, 0.3, 0.05])
    rho = np.append(np.full(CELLS - 60, 0.1), np.linspace(0.3, 0.7, 60))
    summary, table = library(np.eye(4)[types], np.where(types == 3, 4, 1), rho)
    unlike, pairs = types[:PAIRS] != types[CELLS:], table[:PAIRS]
    assert (pairs.call[unlike] == "doublet").mean() > 0.85
    assert (pairs.doublet_score[pairs.call == "doublet"] >= 1).all()
    assert not (table.call[PAIRS:] == "doublet").any()
    assert (table.call[PAIRS:] == "singlet").mean() > 0.99
    assert summary.hidden_doublets == pytest.approx((pairs.call == "singlet").sum(), rel=0.4)
    assert summary.doublet_recall is None


@pytest.mark.parametrize("reach", [0, 1], ids=["cell line", "continuum"])
def test_no_doublet_is_claimed_where_none_could_be_seen(reach):
    along = np.random.default_rng(3).uniform(0, reach, CELLS + PAIRS)
    summary, table = library(np.outer(along, [1, -1, 0, 0]) + np.array([0, 1, 0, 0]))
    assert not (table.call == "doublet").any()
    assert table[["p_doublet", "doublet_score"]].isna().all(axis=None)
    assert "doublet" not in summary.droplet_shares
    assert summary.hidden_doublets is None


def test_a_continuum_beside_another_type_is_not_taken_for_doublets():
    rng = np.random.default_rng(4)
    along, third = rng.uniform(-1, 2, CELLS + PAIRS).clip(0, 1), rng.random(CELLS + PAIRS) < 0.3
    _, table = library(np.column_stack([along * ~third, (1 - along) * ~third, third, 0 * third]))
    assert (table.call[:PAIRS] == "doublet").sum() > 10
    assert (table.call[PAIRS:] == "doublet").mean() < 0.005


def test_doublets_of_one_donor_in_a_pool():
    small = {"nuclei": 600, "genes": 1500, "peaks": 50, "cell_types": 4, "empties": 3000}
    scenario = PRESETS["same-donor-doublets"].but(modalities="rna", donors=3, **small)
    counts, genotypes, truth = simulate_counts(scenario, 1)
    fit = fit_model(counts, genotypes, Settings())
    both = pd.DataFrame(truth.droplets).merge(
        pd.DataFrame(fit.droplets), on="barcode", suffixes=("_true", "")
    )
    assert (both.call[both.kind == "singlet"] == "doublet").mean() < 0.005
    doublets = both[both.kind == "doublet"]
    same = doublets[doublets.donor_true == doublets.donor2_true]
    called = same[same.call == "doublet"]
    assert len(called) > 0.75 * (same.cell_type != same.cell_type2).sum() > 10
    assert ((called.donor == called.donor_true) & (called.donor2 == called.donor)).mean() > 0.95
    assert (called.best_guess == called.donor + " + " + called.donor2).all()

    # What the doublets of two donors predict of the others
    recall = fit.fitted.doublet_recall
    assert 0.75 < recall.proven / (len(doublets) - len(same)) <= 1
    assert recall.found / recall.proven == pytest.approx(len(called) / len(same), abs=0.2)
    assert fit.fitted.hidden_doublets == pytest.approx((doublets.call == "singlet").sum(), abs=12)


def test_summed_pairs_of_real_cells(public_data):
    cells, lineages, empties = read_pbmc(public_data / "pbmc4k")
    cells, kinds = with_pairs(cells, lineages, 1, unlike=True)
    doublet = fitted(cells, empties)[1].call == "doublet"
    assert doublet[kinds == "unlike"].mean() >= 0.9
    assert doublet[kinds == "untouched"].mean() <= 0.04
