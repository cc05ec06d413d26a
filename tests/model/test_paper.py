"""The paper's simulation and the rough one, against their truth.

One pool's rates scatter by a few droplets, so bounds here are looser than the targets that
`python -m benchmarks accuracy` holds over many pools.
"""

from dataclasses import replace

import numpy as np
import pytest

from ambiscope.base.counts_file import select_sites
from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts
from tests.model.pools import SEED, fitted, small


@pytest.mark.parametrize(
    ("preset", "recall", "precision", "doublets"),
    [("mixed", 0.997, 0.999, 0.97), ("rough", 0.995, 0.992, 0.88)],
)
def test_calls(preset, recall, precision, doublets):
    scores = fitted(preset).scores
    assert scores["recall"] >= recall
    assert scores["precision"] >= precision
    assert scores["doublet_recall"] >= doublets
    assert scores["empties_called_cells"] < 1e-4
    assert fitted(preset).alerts == set()


@pytest.mark.parametrize("m", ["rna", "atac"])
@pytest.mark.parametrize(("preset", "ratio"), [("mixed", 0.9), ("rough", 0.8)])
def test_ambient_fractions(preset, ratio, m):
    scores = fitted(preset).scores
    assert scores[f"mae_{m}"] <= min(0.038, ratio * scores[f"mae_{m}_ml"])
    assert scores[f"mae_{m}_alleles"] <= min(0.038, scores[f"mae_{m}_ml"])
    assert abs(scores[f"bias_{m}"]) <= 0.01
    assert 0.92 <= scores[f"coverage_{m}"] <= 0.985


def test_values_of_the_whole_run():
    pool = fitted("rough")
    for share in ("cell_share", "soup_share"):
        assert pool.donors[share].to_numpy() == pytest.approx(pool.truth.donors[share], abs=0.012)
    assert 0.01 < pool.donors.genotype_error.mean() < 0.03
    found = pool.analysis.fitted
    assert found.modalities["rna"].base_error == pytest.approx(0.0075, abs=0.0005)
    kind = pool.truth.droplets["kind"]
    for name, share in found.droplet_shares.items():
        assert share == pytest.approx((kind == name).mean(), abs=5e-4)


def test_rna_alone_recovers_the_singlets():
    assert small("mixed", modalities="rna").scores["recall"] >= 0.97


def test_singlets_at_sixty_percent_ambient_are_recovered():
    droplets = small("half-ambient").droplets.query("kind == 'singlet'")
    soupy = droplets[((droplets.rho_rna_true + droplets.rho_atac_true) / 2).between(0.55, 0.65)]
    assert len(soupy) > 50
    assert ((soupy.call == "singlet") & (soupy.donor == soupy.donor_true)).mean() >= 0.93


def test_droplets_are_tested_from_a_hundred_molecules_in_either_library():
    pool = fitted("mixed")
    truth = pool.truth.droplets
    deep = truth["barcode"][(truth["n_rna"] >= 100) | (truth["n_atac"] >= 100)]
    assert sorted(pool.analysis.droplets["barcode"]) == sorted(deep)
    empties = pool.droplets.query("kind == 'empty'")
    assert len(empties) > 5
    assert (empties.call == "empty").mean() > 0.9


def test_listed_barcodes_are_tested_instead():
    counts, genotypes, truth = simulate_counts(PRESETS["demo"].but(nuclei=120), SEED)
    kind = truth.droplets["kind"]
    listed = np.zeros(len(kind), bool)
    listed[np.flatnonzero(kind == "singlet")[:40]] = listed[np.flatnonzero(kind == "empty")[:9]] = 1
    found = fit_model(counts, genotypes, Settings(), listed).droplets
    assert list(found["barcode"]) == list(truth.droplets["barcode"][listed])
    assert (found["call"][kind[listed] == "singlet"] == "singlet").mean() > 0.9
    assert set(found["call"][kind[listed] == "empty"]) <= {"empty", "ambiguous"}


def test_input_of_cells_alone_has_no_empty_class():
    pool = small("mixed", empties=0, skew=4)
    assert pool.analysis.fitted.soup_from == "cells"
    assert "no_empty_droplets" in pool.alerts
    assert np.isnan(pool.analysis.droplets["p_empty"]).all()
    assert "empty" not in pool.analysis.droplets["call"]
    assert pool.scores["recall"] >= 0.99
    assert abs(pool.scores["bias_rna"]) < 0.015


def test_with_few_cells_the_soup_stays_near_equal_shares():
    pool = small("mixed", empties=0, nuclei=3, depth=600, donors=4, doublet_share=0)
    assert pool.donors.soup_share.to_numpy() == pytest.approx(0.25, abs=0.15)
    assert pool.donors.cell_share.min() < 0.1


@pytest.mark.parametrize(("empties", "soup_from"), [(1500, "empty droplets"), (0, "cells")])
def test_without_totals_a_shallow_population_is_the_empty_class(empties, soup_from):
    """As from cellsnp-lite, with empty droplets at a twentieth of a cell's depth."""
    sizes = {"nuclei": 150, "depth": 2000, "min_depth": 1200 if empties else 200, "genes": 500}
    scenario = PRESETS["rough"].but(modalities="rna", empties=empties, empty_depth=100, **sizes)
    counts, genotypes, truth = simulate_counts(scenario, SEED)
    bare = replace(counts.modalities["rna"], total=None, mitochondrial=None, features=None)
    found = fit_model(replace(counts, modalities={"rna": bare}), genotypes, Settings())
    assert len(found.droplets["call"]) == len(counts.barcodes)
    assert found.fitted.soup_from == soup_from
    empty = truth.droplets["kind"] == "empty"
    assert (found.droplets["call"][empty] == "empty").sum() >= 0.99 * empties
    assert "empty" not in found.droplets["call"][~empty]


@pytest.mark.parametrize("donors", [2, 6])
def test_a_list_of_empty_droplets_is_called_empty(donors):
    scenario = PRESETS["demo"].but(nuclei=120, donors=donors, empty_depth=60, skew=1)
    counts, genotypes, truth = simulate_counts(scenario, SEED)
    listed = (truth.droplets["kind"] == "empty") & (np.arange(len(counts.barcodes)) % 10 == 0)
    found = fit_model(counts, genotypes, Settings(), listed)
    assert (found.droplets["call"] == "empty").mean() > 0.95
    assert found.droplets["p_doublet"].mean() < 0.02
    assert "many_doublets" not in {alert.code for alert in found.alerts}


def test_doublets_that_cannot_be_seen_have_no_probability():
    counts, genotypes, _ = simulate_counts(PRESETS["demo"].but(nuclei=60, cell_types=1), SEED)
    bare = select_sites(counts, np.zeros(len(counts.sites), bool))
    found = fit_model(bare, None, Settings())
    assert np.isnan(found.droplets["p_doublet"]).all()
    assert "doublet" not in found.fitted.droplet_shares
    assert not np.isnan(fit_model(counts, genotypes, Settings()).droplets["p_doublet"]).any()
