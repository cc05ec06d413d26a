"""Sites at which one donor's minor allele is no soup."""

import numpy as np

from ambiscope.core.model.genotypes.imbalance import imbalanced

DONORS, SITES, RHO = 6, 2000, 0.1


def flagged(spoil):
    rng = np.random.default_rng(3)
    fraction = rng.binomial(2, 0.4, (DONORS, SITES)) / 2
    fraction[:, 0] = 0, 0, 0, 1, 1, 0.5
    soup, rho = fraction.mean(axis=0), np.full(fraction.shape, RHO)
    own, total = fraction.copy(), np.full(fraction.shape, 300)
    spoil(own[:, 0], rho[:, 0], total[:, 0])
    alt = rng.binomial(total, (1 - rho) * own + rho * soup)
    calls = np.stack([total - alt, alt], axis=2)
    return np.flatnonzero(imbalanced(calls, fraction, soup, np.full(DONORS, RHO), 0.001)).tolist()


def test_only_the_site_of_a_lopsided_heterozygote_is_flagged():
    assert flagged(lambda own, rho, total: own.put(0, 0.2)) == [0]


def test_a_wrong_genotype_is_not():
    assert flagged(lambda own, rho, total: own.put(0, 0.5)) == []


def test_a_gene_that_the_soup_is_rich_in_is_not():
    assert flagged(lambda own, rho, total: rho.fill(0.5)) == []


def test_a_gene_that_is_off_in_one_donor_is_not():
    assert flagged(lambda own, rho, total: (rho.put(0, 1), total.put(0, 30))) == []
