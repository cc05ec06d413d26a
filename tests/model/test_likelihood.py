"""The kernels against the paper's formulas, written out plainly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

from ambiscope.base.counts import OTHER
from ambiscope.base.settings import Settings
from ambiscope.core.model.alleles.likelihood import BALANCE_PRIOR, BALANCES, curves
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.genotypes.base_errors import measure_errors
from ambiscope.core.model.genotypes.prior import FREE
from ambiscope.core.model.numerics.optimise import minimise_on_simplex
from ambiscope.core.model.rho.grid import RHO
from ambiscope.core.simulation import PRESETS, simulate_counts
from tests.model.plain.calls import call_table, histories
from tests.model.plain.likelihood import leanings

POOL = PRESETS["mixed"].but(nuclei=60, depth=1200, empties=3000, genes=300, peaks=300, donors=4)


@pytest.fixture(scope="module")
def pool():
    counts, genotypes, _ = simulate_counts(POOL, 11)
    return counts, genotypes, fit_model(counts, genotypes, Settings(reads="all")).estimates.alleles


def plain_leanings(counts, fit, barcode, modality):
    calls = call_table(counts, fit.data.panel.used, fit.data.reads)
    row = (calls.barcode == barcode) & (calls.modality == list(counts.modalities).index(modality))
    calls = calls[row & (calls.site >= 0) & (calls.allele != OTHER)].copy()
    _, calls["h"], calls["y"] = histories(calls)
    return leanings(calls)


def plain_log_likelihood(counts, genotypes, fit, droplet, modality, donors, shares):
    """log P(bases | rho) as a function of rho, straight from the counts.

    With no `shares`, a doublet has a balance for each gene.
    """
    molecules, barcode = counts.modalities[modality].molecules, fit.data.droplets.tested[droplet]
    gamma = genotypes.probability @ np.array([0, 0.5, 1]) / 255
    soup_share = fit.pool.soup_share
    anyone = (gamma.sum(axis=1) + gamma[fit.data.panel.used].mean()) / (gamma.shape[1] + 1)
    soup = gamma @ soup_share[:-1] + anyone * soup_share[-1]
    own, ambient = [], []
    if shares is None:
        leaning = plain_leanings(counts, fit, barcode, modality)
    for molecule in range(molecules.start[barcode], molecules.start[barcode + 1]):
        likelihood = np.ones(len(donors) + 1)
        for call in range(molecules.call_start[molecule], molecules.call_start[molecule + 1]):
            site, allele = molecules.site[call], molecules.allele[call]
            if fit.data.panel.used[site] and allele != OTHER:
                tau = 10 ** (-int(molecules.quality[call]) / 10)
                alt = np.append(gamma[site, donors], soup[site])
                likelihood *= (1 - tau) * (alt if allele else 1 - alt) + tau / 4
        if shares is None:
            own.append(likelihood[:2].mean() + leaning.get(molecule, 0) * np.ptp(likelihood[:2]))
        else:
            own.append(likelihood[:-1] @ shares)
        ambient.append(likelihood[-1])
    own, ambient = np.array(own), np.array(ambient)
    return lambda rho: np.log((1 - rho) * own / ambient + rho).sum()


def cells(fit, n_donors, most):
    identity = fit.identities.best_cells
    wanted = ((identity >= 0).sum(axis=1) == n_donors) & (fit.identities.p_class[:, 0] < 0.1)
    droplets = np.flatnonzero(wanted)[:most]
    assert len(droplets) == most
    return [(droplet, identity[droplet, :n_donors]) for droplet in droplets]


@pytest.mark.parametrize("n_donors", [1, 2])
def test_the_papers_estimate_is_the_maximum_of_its_likelihood(pool, n_donors):
    counts, genotypes, fit = pool
    even = np.full(n_donors, 1 / n_donors)
    for droplet, donors in cells(fit, n_donors, 4):
        for index, modality in enumerate(fit.data.reads):
            f = plain_log_likelihood(counts, genotypes, fit, droplet, modality, donors, even)
            best = optimize.minimize_scalar(lambda rho, f=f: -f(rho), bounds=(0, 1))
            assert fit.paper_estimates()[droplet, index] == pytest.approx(best.x, abs=2e-4)


@pytest.mark.parametrize("n_donors", [1, 2])
def test_curves_equal_the_plain_likelihood(pool, n_donors):
    fit = pool[2]
    alleles, identity = fit.pool.model_as_given(), fit.identities.best_cells
    found = curves(fit.data.calls, alleles, identity, 1)
    shares = [[1.0]] if n_donors == 1 else [*np.column_stack([1 - BALANCES, BALANCES]), None]
    for droplet, donors in cells(fit, n_donors, 3):
        each = [plain_log_likelihood(*pool, droplet, "rna", donors, share) for share in shares]
        logs = [[f(rho) for f in each] for rho in RHO]
        plain = special.logsumexp(logs, axis=1, b=1 if n_donors == 1 else BALANCE_PRIOR)
        near = plain > plain.max() - 8
        # Binning shifts a whole curve a little, and hardly bends it.
        assert found[droplet, 0].max() == pytest.approx(plain.max(), rel=0.002, abs=0.1)
        assert np.ptp((found[droplet, 0] - plain)[near]) < 0.08


def test_a_droplet_is_judged_on_genotypes_from_the_other_droplets(pool):
    _, _, fit = pool
    evidence, state = fit.data.calls, fit
    weights = np.where(FREE, 0.2, np.ones((5, 1, 1)))  # so that the cells can change the genotypes
    before = replace(state.pool, prior=state.pool.prior._replace(weights=weights))
    donor = state.identities.singlet_donor
    droplet = np.flatnonzero(donor >= 0)[0]
    others = np.where(np.arange(len(donor)) == droplet, np.int32(-1), donor)

    with_it = before.updated(evidence, donor, state.rho, 1)
    without = before.updated(evidence, others, state.rho, 1)

    calls = slice(*evidence.start[::2][droplet : droplet + 2])
    sites = evidence.calls["site"][calls]
    expected = without.fraction[sites, donor[droplet]]
    assert with_it.held_out[calls, 0] == pytest.approx(expected, abs=1e-4)
    assert np.abs(with_it.fraction[sites, donor[droplet]] - expected).max() > 0.1


def test_threads_do_not_change_the_result(pool):
    counts, genotypes, _ = pool
    one, three = (fit_model(counts, genotypes, Settings(), threads=n) for n in (1, 3))
    np.testing.assert_equal(one.droplets, three.droplets)
    np.testing.assert_equal(one.donors, three.donors)


def test_the_error_rate_comes_from_the_bases_and_not_from_phred():
    qualities = np.zeros((2, 256, 3), np.int64)
    qualities[0, 37] = 600_000, 394_000, 6000  # two of the three wrong bases, at 0.003 each
    qualities[1, 30] = 600_000, 400_000, 0  # an input that drops them
    measured = measure_errors(qualities)
    assert measured[0, 37] == pytest.approx(0.003, rel=0.01)
    assert measured[1, 30] == pytest.approx(0.001 / 4)


@pytest.mark.parametrize("seed", range(8))
def test_shares_equal_a_general_optimisers(seed):
    random = np.random.default_rng(seed)
    design, target = random.random((30, 7)), random.random(30)
    curvature, slope = design.T @ design, target @ design * random.uniform(0.5, 1.5, 7)
    expected = optimize.minimize(
        lambda x: x @ curvature @ x / 2 - slope @ x,
        np.full(7, 1 / 7),
        bounds=[(0, 1)] * 7,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-12,
    ).x
    assert minimise_on_simplex(curvature, slope) == pytest.approx(expected, abs=1e-4)
