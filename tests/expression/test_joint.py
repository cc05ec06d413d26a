"""The joint estimate against simulated truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ambiscope.base.counts_file import select_barcodes, take_barcodes
from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts
from benchmarks.accuracy_expression import CASES, Trial, errors, trial
from tests.expression.pools import SEED, SMALL, SMALL_RNA


@pytest.fixture(scope="module")
def pool():
    return simulate_counts(PRESETS["rough"].but(**SMALL_RNA), SEED, own_counts=True)


def test_features_cut_the_error_on_a_rough_pool(rough):
    figures = errors(rough)
    assert figures["mae_rna"] < 0.025
    assert figures["rna_over_ml"] < 0.5
    assert figures["rna_over_alleles"] < 0.75
    assert figures["atac_over_alleles"] < 1.02
    assert figures["weight_rna"] > 0.5 > figures["weight_atac"]
    assert 0.88 < figures["coverage_rna"] < 0.99
    assert 0.9 < figures["coverage_atac"] < 0.99
    assert not figures["disagree_alert"]


def test_the_error_is_halved_on_the_papers_simulation():
    figures = CASES["mixed"](SEED, **SMALL_RNA)
    assert figures["mae_rna"] < 0.018
    assert figures["rna_over_ml"] < 0.45
    assert 0.9 < figures["coverage_rna"] < 0.99


def test_clusters_are_the_cell_types(rough):
    singlet = rough.singlets()
    crossed = pd.crosstab(
        rough.table["cluster"][singlet], rough.truth.droplets["cell_type"][singlet]
    )
    assert crossed.shape == (5, 5)
    assert crossed.max(axis=1).sum() > 0.99 * singlet.sum()


def test_doublets_are_two_own_profiles():
    rough = trial("rough", SEED, **SMALL_RNA | {"nuclei": 2000})  # for a standard error of 0.006
    true = rough.truth.droplets
    mixed = (true["kind"] == "doublet") & (true["cell_type"] != true["cell_type2"])
    errors = rough.table[["rho_rna", "rho_rna_features"]].sub(true["rho_rna"], axis=0)
    error = errors[mixed].median() - errors[rough.singlets()].median()
    assert abs(error["rho_rna"]) < 0.02
    assert abs(error["rho_rna_features"]) < 0.05  # read as one cell, they would be 0.3 too high


def test_doublets_of_one_donor_do_not_inflate_rho():
    assert abs(CASES["same-donor-doublets"](SEED, **SMALL_RNA)["bias_rna"]) < 0.015


def test_real_cells_gain(public_data):
    figures = CASES["real-cells"](SEED, nuclei=800, empties=10_000)
    assert figures["rna_over_alleles"] < 0.93
    assert 0.9 < figures["coverage_rna"] < 0.985
    assert not figures["disagree_alert"]


def test_a_cell_line_loses_nothing():
    figures = CASES["cell-line"](SEED, **SMALL_RNA | {"cell_types": 1})
    assert figures["rna_over_alleles"] < 1.03
    assert figures["coverage_rna"] > 0.9


def with_shuffled_features(pool, seed):
    counts, genotypes, truth = pool
    library, rows = counts.modalities["rna"], np.arange(len(counts.barcodes))
    cells = np.flatnonzero(truth.droplets["kind"] == "singlet")
    rows[cells] = np.random.default_rng(seed).permutation(cells)
    shuffled = replace(library, features=take_barcodes(library, rows).features)
    counts = replace(counts, modalities={"rna": shuffled})
    return errors(Trial(counts, fit_model(counts, genotypes, Settings()), truth))


def test_features_that_belong_to_other_cells_get_no_weight(pool):
    shuffles = [with_shuffled_features(pool, seed) for seed in (SEED, 1, 2)]
    assert max(figures["weight_rna"] for figures in shuffles) < 0.05
    assert np.mean([figures["rna_over_alleles"] for figures in shuffles]) < 1.025


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("cytoplasm", {"cytoplasm_share": 0.25}),
        ("shifted-soup", {}),
        ("rare-type", {"rare_type_share": 0.05}),
        ("one-type-soup", {}),
    ],
)
def test_odd_cells_are_not_misread_or_stripped(preset, changes):
    figures = CASES[preset](SEED, **SMALL_RNA | changes)
    assert figures["rna_over_alleles"] < 1.1
    assert figures["markers_kept"] > 0.97
    assert figures["disagree_alert"] == (preset == "cytoplasm")


def test_differences_between_cell_types_are_kept():
    assert CASES["rho-by-type"](SEED, **SMALL_RNA)["type_error_rna_mean"] < 0.015


@pytest.mark.parametrize(
    ("case", "changes"),
    [
        ("few-cells", SMALL | {"nuclei": 30}),
        ("half-ambient", SMALL_RNA),
        ("outside-peaks", SMALL | {"modalities": "atac", "genes": 50}),
    ],
)
def test_intervals_hold_in_hard_runs(case, changes):
    figures = CASES[case](SEED, **changes)
    assert min(value for name, value in figures.items() if name.startswith("coverage")) > 0.88
    assert not figures["disagree_alert"]


def test_with_no_empty_droplets_the_cells_stand_in_for_the_soup(pool):
    counts, genotypes, truth = pool
    counts = select_barcodes(counts, truth.droplets["kind"] != "empty")
    found = Trial(counts, fit_model(counts, genotypes, Settings()), truth)
    assert found.analysis.fitted.soup_from == "cells"
    assert errors(found)["rna_over_alleles"] < 0.8


def test_features_tell_empty_droplets_from_cells_where_alleles_cannot():
    """At 90:10 the large donor's alleles are nearly the soup's, and here depths overlap too."""
    changes = SMALL_RNA | {"empty_depth": 100, "depth": 1500, "min_depth": 300}
    counts, genotypes, truth = simulate_counts(PRESETS["two-donors-skewed"].but(**changes), SEED)
    bare = replace(counts, modalities={"rna": replace(counts.modalities["rna"], features=None)})
    cell = truth.droplets["kind"] != "empty"

    def confusion(counts):
        """The expected number of droplets on the wrong side."""
        table = Trial(counts, fit_model(counts, genotypes, Settings()), truth).table
        return (table["p_empty"] - ~cell).abs().sum()

    assert confusion(counts) < 0.3 * confusion(bare)


def test_given_cell_types_name_the_groups_and_are_never_mixed(pool):
    counts, genotypes, truth = pool
    coarse = {"type1": "a", "type2": "a", "type3": "b", "type4": "<c>"}
    given = np.array([coarse.get(name) for name in truth.droplets["cell_type"]], object)
    found = Trial(counts, fit_model(counts, genotypes, Settings(), cell_types=given), truth)
    singlet = found.singlets()
    assert found.table["cluster"][singlet].tolist() == given[singlet].tolist()
    assert sorted(found.analysis.cluster_names) == ["<c>", "a", "a", "b", "unlabelled"]
    assert errors(found)["rna_over_alleles"] < 0.75


def test_a_name_for_every_cell_is_as_good_as_none(pool):
    counts, genotypes, truth = pool
    analysis = fit_model(counts, genotypes, Settings(), cell_types=truth.droplets["barcode"])
    assert errors(Trial(counts, analysis, truth))["rna_over_alleles"] < 0.75


def test_one_donor_is_estimated_from_features():
    found = trial("rough", SEED, **SMALL_RNA | {"donors": 1, "skew": 1})
    error = (found.table["rho_rna"] - found.truth.droplets["rho_rna"])[found.singlets()]
    assert error.abs().mean(skipna=False) < 0.035
