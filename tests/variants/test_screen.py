"""The screen's two likelihoods against enumeration, and its verdicts given the true donors."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import betabinom

from ambiscope.base.counts_file import select_sites
from ambiscope.core.simulation import PRESETS, simulate_counts
from ambiscope.core.variants.evidence import CASES, DonorCalls, Noise, likelihoods
from ambiscope.core.variants.screen import screen_sites
from ambiscope.core.variants.stretches import find_stretches


def test_a_sites_likelihood_is_that_of_its_split_among_the_donors():
    cells, minor = np.array([5, 0, 3, 4]), np.array([3, 0, 0, 1])
    rho, error, dispersion = np.array([0.1, 0.2, 0.3, 0.2]), 0.002, 0.05
    pooled = minor.sum() / cells.sum()
    splits = np.array([s for s in product(*map(range, cells + 1)) if sum(s) == minor.sum()])

    def slowly(soup, leak, is_minor):
        own = (pooled - error) / (1 - 2 * error) - leak * is_minor
        p = max(own / (1 - leak), 0) if leak < 1 else 0
        p *= p < 1
        ambient = soup * rho / (soup * rho + 1 - rho)
        chances = 0
        for copies, prior in enumerate(((1 - p) ** 2, 2 * p * (1 - p), p**2) if p else (1,)):
            share = pooled + (1 - ambient) * (1 - leak) * (1 - 2 * error) * (copies / 2 - p)
            shapes = share / dispersion, (1 - share) / dispersion
            chances += prior * betabinom.pmf(splits, cells, *shapes)
        each = chances.prod(axis=1)
        return each[(splits == minor).all(axis=1)].sum() / each.sum()

    calls = DonorCalls(*np.array([[cells], [minor]], np.uint8))
    (found,) = likelihoods(calls, Noise(rho / (1 - rho), error, dispersion))
    assert found == pytest.approx([slowly(*case) for case in CASES])


def test_stretches_are_those_of_a_sum_over_all_paths():
    likelihood = np.random.default_rng(1).random((5, 3))
    gap, shares, rate = np.array([2.0**32, 10, 900, 2**32, 300]), np.array([0.6, 0.3, 0.1]), 1e-3
    expected = np.zeros((5, 3))
    for path in map(np.array, product(range(3), repeat=5)):
        stays = np.exp(-rate * gap)
        steps = stays * (path == np.roll(path, 1)) + (1 - stays) * shares[path]
        expected[range(5), path] += (steps * likelihood[range(5), path]).prod()
    found = find_stretches(likelihood, gap, shares, rate)
    assert found.inside == pytest.approx(expected / expected[0].sum())


def pool_of(**changes):
    """The counts at places with two alleles, the true singlets' rows, donors and rho, and for
    each call whether its cell is homozygous."""
    scenario = PRESETS["medium"].but(modalities="rna", genes=1500, empties=100, **changes)
    counts, _, truth = simulate_counts(scenario, 4101)
    calls = counts.modalities["rna"].molecules
    seen = (np.bincount(calls.site, calls.allele == each) >= 3 for each in (0, 1))
    singlets = np.flatnonzero(truth.droplets["kind"] == "singlet")
    donor = np.unique(truth.droplets["donor"][singlets], return_inverse=True)[1]
    kept, donor_of = np.logical_and(*seen), np.zeros(len(counts.barcodes), int)
    donor_of[singlets], found = donor, select_sites(counts, kept)
    calls = found.modalities["rna"].molecules
    of_call = np.repeat(donor_of, np.diff(calls.call_start[calls.start]))
    homozygous = truth.genotypes[kept][calls.site, of_call] != 1
    return found, singlets, donor, truth.droplets["rho_rna"][singlets], homozygous


@pytest.mark.parametrize("donors", [2, 6])
def test_snps_are_not_dropped_for_showing_soup(donors):
    """That lowered rho by 0.012 with two donors."""
    screened = screen_sites(*pool_of(nuclei=300, depth=3000, donors=donors)[:4], 1)
    assert len(screened.likely) > 1000
    assert screened.likely.mean() > 0.98


def test_a_paralogue_that_leaks_into_true_snps_is_seen():
    counts, singlets, donor, rho, homozygous = pool_of(nuclei=600, depth=3000, ambient="none")
    rng, calls = np.random.default_rng(1), counts.modalities["rna"].molecules
    leaky = np.arange(len(counts.sites)) // 15 % 10 == 0
    replaced = leaky[calls.site] & (rng.random(len(calls.site)) < 0.35)
    leaked = rng.integers(2, size=len(leaky))[calls.site]
    like_soup = replaced & homozygous & (leaked != calls.allele)
    calls.allele[replaced] = leaked[replaced]
    # A first fit takes the leaks for soup.
    screened = screen_sites(counts, singlets, donor, rho + 0.05, 2)
    assert screened.likely[calls.site[like_soup]].mean() < 0.3  # the rest pass for heterozygotes
    assert screened.sure[calls.site[like_soup]].mean() < 0.1
    assert screened.likely[~leaky].mean() > 0.97
    assert screened.sure[~leaky].sum() > 1000
