"""The model against `plain/`, a slow implementation that was written from docs/methods.md alone.

Where the page states no approximation, the two may differ only by single precision.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from ambiscope.base.settings import Settings
from ambiscope.core.model import params
from ambiscope.core.model.numerics import optimise
from tests.model import production
from tests.model.plain import features, genotypes, grid, levels, likelihood, priors
from tests.model.plain.calls import LONGEST_HISTORY
from tests.model.plain.hard_pool import hard_pool
from tests.model.plain.pool import one_pass

SINGLE = {"rtol": 1e-4, "atol": 1e-5}  # sums of some hundreds of terms in single precision
# Sharing x between two bins a sixteenth apart moves a molecule's log term by at most this
BINNING = (1 / 16) ** 2 / 8
WRONG = np.array([0.02, 0.05, 0.1])
SCALE_ERROR = 0.02


@pytest.fixture(scope="module")
def pool():
    counts, vcf = hard_pool()
    found = production.fitted(counts, vcf, Settings())
    shape = len(found.droplets.tested), 2
    rng = np.random.default_rng(1)
    rho = rng.uniform(0.05, 0.4, shape)
    rho_prior = grid.updated(grid.BROAD, rng.uniform(-2, 2, (*shape, 1)) * grid.RHO)
    model = production.alleles(found, WRONG, rho, rho_prior)
    donor = np.maximum(model.member_of, 0)
    return SimpleNamespace(
        counts=counts,
        found=found,
        rho_prior=rho_prior,
        model=model,
        plain=one_pass(counts, model, WRONG, rho),
        donor=donor,
        curves=model.curves(np.stack([donor, np.full_like(donor, -1)], axis=1)).astype(float),
    )


@pytest.fixture(scope="module", params=["rna", "atac"])
def modality(request, pool):
    name, m = request.param, list(pool.counts.modalities).index(request.param)
    alleles, prior = pool.curves[:, m], pool.rho_prior[:, m]
    model = production.features(pool.found, name, alleles, prior, SCALE_ERROR)
    plain = features.project(pool.counts.modalities[name].features, model, model.together)
    design, level = features.design(plain, model), features.mixed(model.levels[1], model)
    before = grid.updated(prior, alleles)

    def curves(coefficients):
        hidden = features.hidden_types(model)
        return features.curves(plain, level, hidden, np.tensordot(coefficients, design, 1))

    return SimpleNamespace(
        name=name,
        alleles=alleles,
        prior=prior,
        model=model,
        plain=plain,
        design=design,
        curves=curves,
        log_likelihood=lambda x: np.log((np.exp(curves(x)) * before).sum(axis=1)),
    )


def assert_same_likelihood_and_gradient(model, plain, at, step=1e-5):
    value, gradient = model(at)
    differences = [(plain(at + e) - plain(at - e)) / (2 * step) for e in step * np.eye(len(at))]
    assert_allclose(value, plain(at), **SINGLE)
    assert_allclose(gradient, np.transpose(differences), rtol=1e-4, atol=1e-4)


# Alleles


def test_base_errors(pool):
    assert pool.plain.error[0, 37] > 10 * 10**-3.7 / 4  # far more than the Phred score admits
    assert_allclose(pool.model.error, pool.plain.error, rtol=1e-6)


def test_linkage_blocks(pool):
    sites, block = np.flatnonzero(pool.model.used), pool.plain.block
    assert pool.plain.calls.redundant.sum() > 50
    assert_array_equal(pool.model.block[sites], sites[block])


def test_genotypes(pool):
    model, plain = pool.model, pool.plain
    probability, known = genotypes.stated(model.given[:, : model.n_genotyped])
    assert (~known).sum() > 100
    assert (probability[known].max(axis=1) < 0.9).sum() > 100
    assert_allclose(model.frequency, plain.frequency, **SINGLE)
    assert_allclose(model.fraction, plain.posterior @ genotypes.COPIES, **SINGLE)
    assert_allclose(model.het, plain.posterior[..., 1], **SINGLE)


def test_a_learned_donor_starts_from_hardy_weinberg(pool):
    learned = pool.model.n_genotyped
    assert (pool.model.member_of == learned).sum() > 20
    prior, _ = genotypes.stated(pool.model.given[:, learned])
    expected = genotypes.hardy_weinberg(prior @ genotypes.COPIES)
    assert_allclose(prior, expected, atol=2 / 255)  # held in a byte


def test_share_of_wrong_genotypes(pool):
    model, plain = pool.model, pool.plain
    for i in range(model.n_genotyped):
        fit = genotypes.wrong_share_posterior(
            model.given[:, i], plain.frequency, plain.evidence[:, i]
        )
        assert 0 < fit.argmax() < params.GRID_CELLS - 1
        assert model.wrong[i] == pytest.approx(grid.RHO[fit.argmax()])
    assert not model.wrong[model.n_genotyped :].any()


def test_leaky_sites(pool):
    assert pool.model.leaky.sum() > 5
    assert_array_equal(pool.model.leaky, pool.plain.leak_margin > params.DECISIVE)


def test_the_pool_reaches_every_rule_of_the_likelihood(pool):
    plain, kept = pool.plain, pool.plain.kept
    held_out = abs(plain.seen_by_call - plain.posterior[plain.calls.site]) @ genotypes.COPIES
    x = np.concatenate([plain.ratios(d, 0) for d in range(len(pool.donor))])
    assert (held_out > 0.1).sum() > 100
    assert (kept.before > LONGEST_HISTORY).sum() > 100
    assert {1, 2, 3, likelihood.MANY_CALLS - 1, likelihood.MANY_CALLS} <= set(kept.length)
    assert x.min() < likelihood.LEAST_RATIO
    assert x.max() > likelihood.MOST_RATIO


@pytest.mark.parametrize("identity", ["own donor", "another donor", "ungenotyped", "doublet"])
def test_curves(pool, identity):
    n_named = pool.model.fraction.shape[1] - 1
    nobody = np.full_like(pool.donor, -1)
    donors = {
        "own donor": (pool.donor, nobody),
        "another donor": ((pool.donor + 1) % n_named, nobody),
        "ungenotyped": (np.full_like(pool.donor, n_named), nobody),  # where histories tell most
        "doublet": (pool.donor, (pool.donor + 1) % n_named),
    }[identity]
    donors = np.transpose(donors)
    curves = pool.model.curves(donors)
    for d, m in np.ndindex(curves.shape[:2]):
        if identity != "doublet" or d % 4 == 0:
            x = pool.plain.ratios(d, m)
            expected = likelihood.curve(x, *donors[d], grid.RHO)
            assert abs(curves[d, m] - expected).max() <= BINNING * len(x) + SINGLE["atol"], (d, m)


def test_marginals(pool):
    """On the merged cells, whose own cost the next test bounds."""
    model = pool.model
    middle = grid.rho_at(grid.ANGLE.reshape(-1, params.COARSE).mean(axis=1))
    close_doublets = 0
    for d in range(0, len(pool.donor), 3):
        x = [pool.plain.ratios(d, m) for m in range(2)]
        prior = pool.rho_prior[d].reshape(2, -1, params.COARSE).sum(axis=2)
        tolerance = BINNING * sum(map(len, x))
        for (i, j), found in zip(model.hypotheses[d], model.log_marginal[d], strict=True):
            if i < 0 or np.isinf(found):
                continue
            curves = np.array([likelihood.curve(each, i, j, middle) for each in x])
            expected = likelihood.log_marginal(curves, prior)
            assert found <= expected + tolerance
            # Balances may be left out of a doublet that has no chance
            if j < 0 or expected > model.log_marginal[d].max() - params.DECISIVE:
                assert found >= expected - tolerance, (d, i, j)
                close_doublets += j >= 0
    assert close_doublets > 20
    assert not model.log_marginal[:, 0].any()  # M(empty) = 1


def test_merged_cells_keep_the_integral(pool):
    middle = grid.rho_at(grid.ANGLE.reshape(-1, params.COARSE).mean(axis=1))
    for d in range(0, len(pool.donor), 3):
        x, prior = pool.plain.ratios(d, 0), pool.rho_prior[d, :1]
        full, merged = (
            likelihood.log_marginal(likelihood.curve(x, pool.donor[d], -1, rho)[None], weights)
            for rho, weights in [
                (grid.RHO, prior),
                (middle, prior.reshape(1, len(middle), -1).sum(2)),
            ]
        )
        assert merged == pytest.approx(full, abs=params.TOLERANCE)


def test_posterior_within_a_class(pool):
    model, doubtful = pool.model, np.zeros(2, int)
    for donors, marginal, posterior in zip(
        model.hypotheses, model.log_marginal, model.posterior, strict=True
    ):
        for n_donors in (1, 2):
            rows = np.isfinite(marginal) & ((donors >= 0).sum(axis=1) == n_donors)
            if posterior[rows].sum() > 0:
                expected = likelihood.within_class(donors[rows], marginal[rows], model.cell_share)
                # The cell shares are not quite those of the posterior, as EM stops short
                assert_allclose(grid.normalised(posterior[rows]), expected, rtol=0.01, atol=1e-12)
                doubtful[n_donors - 1] += expected.max() < 0.9
    assert doubtful.min() > 5


# Features


def test_projection(modality):
    model, plain = modality.model, modality.plain
    pair = model.second_cluster >= 0
    assert min(pair.sum(), model.members.sum(), (~pair & ~model.members).sum()) > 5
    assert model.dispersion > 0.05
    assert (np.median(plain.theta) > 0.1) == (modality.name == "rna")  # the unspliced share
    assert_allclose(model.y, plain.y, **SINGLE)
    assert_allclose(model.variance, plain.variance, rtol=1e-4)
    assert_allclose(model.soup_variance, plain.soup_variance, rtol=1e-4)


def test_features_that_vary_together(pool, modality):
    rho = grid.moments(grid.updated(modality.prior, modality.alleles))[0]
    counts = pool.counts.modalities[modality.name].features
    expected = features.varying_together(counts, modality.model, rho)
    assert modality.model.together_given(rho) == pytest.approx(expected, rel=0.01)


def test_level_from_alleles(modality):
    model, omega = modality.model, modality.plain.omega
    level, variance, reliability = levels.allele_levels(
        modality.alleles, modality.prior, omega, model, SCALE_ERROR
    )
    sizes = np.bincount(model.cluster, omega * model.members)
    assert_allclose(model.allele_level, level, **SINGLE)
    assert_allclose(model.allele_variance, variance, rtol=1e-4)
    assert_allclose(model.reliability, np.average(reliability, weights=sizes), **SINGLE)


def test_ceilings_and_levels(modality):
    model = modality.model
    found, expected = levels.ceiling_counts(modality.plain.weighted, model, params.SCARCEST)
    assert_allclose(model.ceiling, found / expected, **SINGLE)

    posterior = levels.level_posterior(
        found, expected, model.p_off, model.allele_level, model.allele_variance
    )
    shares = 0.5 + np.array([-0.5, 0, 0.5]) * params.INTERVAL
    ends = np.transpose([grid.quantiles(density, shares) for density in posterior])
    assert (abs(model.levels - ends) < np.interp(ends, grid.RHO, grid.WIDTH) / 2).all()


def test_odds_that_features_are_off(pool, modality, monkeypatch):
    monkeypatch.setattr(params, "SCARCE", 0.03)  # of so few genes, one can fill both sets
    model = production.features(pool.found, modality.name, modality.alleles, modality.prior, 0)
    weighted = modality.plain.weighted
    found, expected = np.stack(
        [levels.ceiling_counts(weighted, model, s) for s in (params.SCARCEST, params.SCARCE)], 1
    )
    low, high = found / expected
    rise, weight = np.maximum(high - low, 0) / (1 - low), expected[0]
    k = min(
        (k for k, r in enumerate(rise) if 2 * weight[rise <= r].sum() >= weight.sum()),
        key=rise.item,
    )
    total = min(weight.sum(), (expected[1] - weight).sum())
    assert total > 0 and (model.p_off > 0) == (modality.name == "rna")
    odds = levels.odds_of_off(rise[k], (found[0].sum() + 1) / (total * (1 - low[k])) ** 2)
    odds *= (modality.name == "rna") * (1 - features.too_small(model)[k])
    assert model.p_off == pytest.approx(odds / (1 + odds), rel=1e-3)


def test_feature_curves(modality):
    model, n = modality.model, len(modality.design)
    assert_allclose([model.predictors(e) for e in np.eye(n)], modality.design, **SINGLE)
    assert_allclose(model.curves(), modality.curves(np.zeros(n)), **SINGLE)
    at = np.random.default_rng(2).normal(0, 0.5, n)
    assert_allclose(model.curves(model.predictors(at)), modality.curves(at), **SINGLE)


def test_gradient_of_the_calibration(modality):
    at = np.random.default_rng(3).normal(0, 0.5, len(modality.design))
    assert_same_likelihood_and_gradient(modality.model.likelihood, modality.log_likelihood, at)


def test_calibration_is_cross_fitted(modality, monkeypatch):
    """Against exact optima, found with the gradient that the test above has checked."""
    monkeypatch.setattr(optimise, "TOLERANCE", 1e-4)  # or stopping early hides one droplet's effect
    model, tail = modality.model, params.PRIOR_TAIL
    weight = model.members.astype(np.float32)

    def optimum(weight, start):
        def loss(x):
            value, gradient = model.likelihood(x)
            return (
                -weight @ value - stats.t.logpdf(x, tail).sum(),
                -weight @ gradient + (tail + 1) * x / (tail + x**2),
            )

        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x

    def distance(*curves):
        return abs(np.subtract(*grid.updated(grid.BROAD, np.array(curves)))).sum()

    common = optimum(weight, np.zeros(len(modality.design)))
    in_sample, cross_fitted = modality.curves(common), model.calibrated_curves(weight)
    influence = np.linalg.norm(model.likelihood(common)[1], axis=1) * weight
    distances = []  # [droplet, exact refit | production's, cross-fitted | in-sample]
    for d in np.argsort(influence)[-12:]:  # the droplets that move the fit most
        without = weight * (np.arange(len(weight)) != d)
        refits = modality.curves(optimum(without, common))[d], model.calibrated_curves(without)[d]
        distances.append([[distance(c[d], r) for c in (cross_fitted, in_sample)] for r in refits])
    left, whole = np.moveaxis(distances, -1, 0)
    # One step can miss for a droplet whose absence moves the fit to another mode.
    assert (left < whole).mean() >= 3 / 4
    assert (left.sum(axis=0) < whole.sum(axis=0)).all()


# The prior of rho, and the link outside peaks


def test_prior_density_and_its_gradient(pool):
    rng = np.random.default_rng(4)
    covariates = rng.normal(size=(len(pool.donor), 3))
    at = rng.normal(0, 0.2, 2 + params.BUMPS + 2 * 3)
    assert_allclose(
        production.prior_density(at, covariates),
        priors.density(at, covariates),
        rtol=1e-4,
        atol=1e-15,
    )

    evidence = grid.updated(1, pool.curves[:, 0])
    assert_same_likelihood_and_gradient(
        production.prior_likelihood(evidence, covariates),
        lambda x: np.log((priors.density(x, covariates) * evidence).sum(axis=1)),
        at,
    )


@pytest.mark.parametrize("at", [(0, 0, 0), (0.05, 0.8, -1), (-0.1, 1.3, 0.5)])
def test_link_and_its_gradient(pool, at):
    inside, outside = (
        grid.updated(grid.BROAD, pool.curves[:, 0]),
        grid.updated(1, pool.curves[:, 1]),
    )
    assert_same_likelihood_and_gradient(
        production.link_likelihood(inside, outside),
        lambda x: priors.link_log_likelihood(x, inside, outside),
        np.array(at, float),
    )
