"""Conditions of real tissue that the paper's simulation leaves out."""

from dataclasses import replace

import numpy as np
import pytest

from ambiscope.base.arrays import row_of_items, starts_of
from ambiscope.base.counts import Genotypes, Molecules, Sites
from ambiscope.base.settings import Settings
from ambiscope.core.model.empties import cells_above_plateau
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, score, simulate_counts
from ambiscope.qc.figures.statistics import spearman_without_noise
from tests.model.pools import SEED, small


def singlets(pool):
    return pool.droplets.query("kind == 'singlet' and call == 'singlet'")


def covered(droplets, m):
    true = droplets[f"rho_{m}_true"]
    return ((droplets[f"rho_{m}_lo"] <= true) & (true <= droplets[f"rho_{m}_hi"])).mean()


def test_deep_empties_are_fixed_as_empty_and_cells_among_them_are_not():
    pool = small("deep-empties", nuclei=300, empties=6000, min_depth=1200)
    assert pool.analysis.fitted.modalities["rna"].min_molecules > 1200
    assert len(pool.droplets) < 800
    assert pool.scores["empties_called_cells"] < 0.001
    assert pool.scores["recall"] >= 0.99
    assert abs(pool.scores["bias_rna"]) <= 0.01


@pytest.mark.parametrize("seed", range(5))
def test_cells_alone_are_no_plateau(seed):
    random = np.random.default_rng(seed)
    for sigma in (0.3, 1.0):
        assert cells_above_plateau(random.lognormal(8, sigma, 30_000), 0.8) == 0


def test_many_small_cells_beside_a_few_large_ones_are_no_plateau():
    counts, genotypes, truth = simulate_counts(
        PRESETS["low"].but(nuclei=400, empties=0, modalities="rna", genes=1000), SEED
    )
    random = np.random.default_rng(1)
    total = (random.normal(1, 0.1, 400) * np.where(np.arange(400) < 40, 20_000, 800)).astype("i4")
    assert cells_above_plateau(total, 0.2) == 40
    library = replace(counts.modalities["rna"], total=total, features=None)
    found = fit_model(replace(counts, modalities={"rna": library}), genotypes, Settings())
    assert score(found.droplets, truth.droplets)["recall"] > 0.97


@pytest.mark.parametrize("preset", ["two-donors", "two-donors-skewed"])
def test_two_donors(preset):
    pool = small(preset, nuclei=800)
    assert pool.scores["empties_called_cells"] < 0.001
    assert pool.scores["recall"] >= 0.9
    for _, theirs in singlets(pool).groupby("donor"):
        assert min(covered(theirs, "rna"), covered(theirs, "atac")) >= 0.88


def test_estimates_that_are_mostly_prior_are_marked():
    """The large donor's own molecules look like soup, so their shallow cells say little."""
    found = singlets(small("two-donors-skewed", modalities="rna", cell_types=1))
    large = found.donor == found.donor.mode()[0]
    assert found.rho_rna_from_prior[large & (found.n_rna < 700)].mean() > 0.7
    assert found.rho_rna_from_prior[~large & (found.n_rna > 700)].mean() < 0.05


def test_doublets_of_one_donor_are_counted_and_do_not_inflate_rho():
    pool = small("same-donor-doublets", nuclei=800)
    hidden = pool.droplets.query("kind == 'doublet' and donor_true == donor2_true")
    counted = pool.analysis.fitted.hidden_doublets + (hidden.call != "singlet").sum()
    assert counted == pytest.approx(len(hidden), rel=0.35)
    assert abs((hidden.rho_rna - hidden.rho_rna_true).mean()) < 0.02


def test_quirks_of_alleles_are_not_taken_for_soup():
    pool = small("allele-quirks")
    for m in ("rna", "atac"):
        assert singlets(pool)[f"rho_{m}_alleles"].median() < 0.01
    assert singlets(pool).rho_rna_ml.median() > 0.02
    assert pool.scores["singlets_called_doublets"] < 0.01
    funnel = pool.analysis.sites
    assert funnel["polymorphic in the pool"] > funnel["autosomal"] > funnel["fitting the genotypes"]


def test_snps_in_perfect_linkage_count_once():
    """Each site and call four times over, as cellsnp-lite reports a haplotype block."""
    scenario = PRESETS["low"].but(nuclei=200, empties=0, modalities="rna", genes=500, depth=1500)
    counts, genotypes, truth = simulate_counts(scenario, SEED)
    sites, m = counts.sites, counts.modalities["rna"].molecules

    def fit(copies):
        position = (1000 * np.arange(len(sites))[:, None] + np.arange(copies)).ravel()
        contig, ref, alt = (np.repeat(a, copies) for a in (sites.contig, sites.ref, sites.alt))
        site = (copies * m.site[:, None] + np.arange(copies)).ravel().astype(np.int32)
        per_barcode = np.bincount(row_of_items(m.call_start[m.start]), minlength=200)
        calls = Molecules(
            starts_of(copies * per_barcode),
            np.full(len(site), -1, np.int32),
            np.zeros(len(site), np.uint8),
            np.arange(len(site) + 1),
            site,
            np.repeat(m.allele, copies),
            np.repeat(m.quality, copies),
        )
        repeated = replace(
            counts,
            sites=Sites(sites.contigs, contig, position.astype(np.int32), ref, alt),
            modalities={"rna": replace(counts.modalities["rna"], molecules=calls, features=None)},
        )
        given = Genotypes(genotypes.donors, np.repeat(genotypes.probability, copies, axis=0))
        return score(fit_model(repeated, given, Settings()).droplets, truth.droplets)

    once, four_times = fit(1), fit(4)
    assert four_times["recall"] >= once["recall"] - 0.01
    assert four_times["coverage_rna"] >= once["coverage_rna"] - 0.03


@pytest.mark.parametrize("preset", ["flat-rho", "bimodal-rho", "rough"])
def test_the_prior_neither_invents_nor_hides_a_trend_with_depth(preset):
    found = singlets(small(preset, nuclei=800))
    for _, third in found.groupby(found.n_rna.rank(method="first") * 3 // (len(found) + 1)):
        assert third.rho_rna.mean() == pytest.approx(third.rho_rna_true.mean(), abs=0.015)


# In 720 singlets, ATAC's noise alone moves a correlation by 0.04; the benchmark holds it to 0.05.
@pytest.mark.parametrize(("m", "within"), [("rna", 0.05), ("atac", 0.1)])
@pytest.mark.parametrize("preset", ["flat-rho", "bimodal-rho", "rough"])
def test_the_pages_correlation_without_noise_is_the_truths(preset, m, within):
    found = singlets(small(preset, nuclei=800)).dropna(subset=f"rho_{m}")
    columns = found[[f"n_{m}", f"rho_{m}", f"rho_{m}_lo", f"rho_{m}_hi"]].to_numpy(float).T
    true = found[f"rho_{m}_true"].corr(found[f"n_{m}"], "spearman")
    assert spearman_without_noise(*columns) == pytest.approx(true, abs=within)


def test_donors_keep_their_own_ambient_fractions():
    means = singlets(small("rho-by-donor", nuclei=800, skew=2)).groupby("donor")
    assert np.ptp(means.rho_rna_true.mean()) > 0.1
    assert np.abs(means.rho_rna.mean() - means.rho_rna_true.mean()).max() <= 0.015


@pytest.mark.parametrize(("preset", "nuclei"), [("few-cells", 30), ("half-ambient", 500)])
def test_intervals_hold_in_hard_runs(preset, nuclei):
    found = singlets(small(preset, nuclei=nuclei))
    assert (covered(found, "rna") + covered(found, "atac")) / 2 >= 0.9


def test_soup_outside_peaks_stays_out_of_the_estimate_inside():
    found = singlets(small("outside-peaks"))
    inside, outside = found.rho_atac_intra_true, found.rho_atac_inter_true
    assert outside.mean() > 2 * inside.mean()
    assert found.rho_atac.mean() == pytest.approx(inside.mean(), abs=0.012)
    assert found.rho_atac_inter.mean() == pytest.approx(outside.mean(), abs=0.015)
    assert ((found.rho_atac_lo <= inside) & (inside <= found.rho_atac_hi)).mean() >= 0.9
