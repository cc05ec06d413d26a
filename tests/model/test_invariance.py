"""What should not matter does not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ambiscope.base.arrays import row_of_items
from ambiscope.base.counts import OTHER, Genotypes
from ambiscope.base.counts_file import take_barcodes
from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, score, simulate_counts
from tests.model.pools import SEED

SIZES = {"nuclei": 100, "empties": 2000, "genes": 600, "peaks": 600, "cell_types": 4, "donors": 4}
RHO = ["rho_rna", "rho_atac"]
POOLS = {"genotyped": {}, "a donor is learned": {"missing_donors": 1, "skew": 1}}


def each_modality(counts, change):
    return replace(counts, modalities={m: change(c) for m, c in counts.modalities.items()})


def swap_ref_and_alt(counts, genotypes, random):
    def swapped(found):
        allele = found.molecules.allele
        allele = np.where(allele == OTHER, allele, 1 - allele).astype(np.uint8)
        return replace(found, molecules=replace(found.molecules, allele=allele))

    counts = replace(
        counts, sites=replace(counts.sites, ref=counts.sites.alt, alt=counts.sites.ref)
    )
    probability = genotypes.probability[:, :, ::-1].copy()
    return each_modality(counts, swapped), Genotypes(genotypes.donors, probability)


def reorder_donors(counts, genotypes, random):
    return counts, Genotypes(genotypes.donors[::-1], genotypes.probability[:, ::-1].copy())


def reorder_barcodes(counts, genotypes, random):
    rows = random.permutation(len(counts.barcodes))
    counts = replace(counts, barcodes=counts.barcodes[rows])
    return each_modality(counts, lambda found: take_barcodes(found, rows)), genotypes


def reorder_features(counts, genotypes, random):
    def reordered(found):
        old = found.features
        feature = random.permutation(len(old.ids)).astype(np.int32)[old.feature]
        order = np.lexsort((feature, row_of_items(old.start)))
        features = replace(old, feature=feature[order], counts=old.counts[order])
        return replace(found, features=features)

    return each_modality(counts, reordered), genotypes


def table(counts, genotypes):
    return pd.DataFrame(fit_model(counts, genotypes, Settings()).droplets).set_index("barcode")


@pytest.fixture(scope="module", params=POOLS)
def pool(request):
    scenario = PRESETS["rough"].but(**SIZES | POOLS[request.param])
    counts, genotypes, _ = simulate_counts(scenario, SEED)
    return counts, genotypes, table(counts, genotypes)


@pytest.mark.parametrize(
    "change", [swap_ref_and_alt, reorder_donors, reorder_barcodes, reorder_features]
)
def test_no_singlet_moves(pool, change):
    counts, genotypes, before = pool
    after = table(*change(counts, genotypes, np.random.default_rng(SEED))).loc[before.index]
    singlet = before.call == "singlet"
    assert singlet.sum() > 70
    assert after.call.tolist() == before.call.tolist()
    assert after.donor[singlet].tolist() == before.donor[singlet].tolist()
    assert (after[RHO] - before[RHO])[singlet].abs().max().max() < 0.01


@pytest.mark.parametrize("ratio", [1, 3, 10, 30, 60, 99, 200])
def test_a_dominant_donors_singlets_all_have_a_rho(ratio):
    sizes = {"nuclei": 600, "empties": 3000, "genes": 1500, "peaks": 50, "cell_types": 5}
    pool = {"modalities": "rna", "donors": 2, "skew": ratio, "independent_soup": False}
    coverage = []
    for seed in (SEED, SEED + 1):  # a run's cells share an error, so its coverage is one draw
        counts, genotypes, truth = simulate_counts(PRESETS["rough"].but(**sizes | pool), seed)
        found = fit_model(counts, genotypes, Settings()).droplets
        assert not np.isnan(found["rho_rna"][found["call"] == "singlet"]).any()
        scores = score(found, truth.droplets)
        assert scores["recall"] > 0.97
        assert abs(scores["bias_rna"]) < 0.02
        assert scores["mae_rna"] < 0.03
        coverage.append(scores["coverage_rna"])
    assert np.mean(coverage) > 0.9
