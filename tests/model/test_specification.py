"""The model against `plain/`, a slow implementation that was written from docs/methods.md alone.

Where the page states no approximation, the two may differ only by single precision.
"""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from ambiscope.base.settings import Settings
from ambiscope.core.model import params
from ambiscope.core.model.genotypes.soup_shares import fit_shares, like_levels
from ambiscope.core.model.numerics import optimise
from tests.model import production
from tests.model.plain import (
    correction,
    debris,
    distinct,
    features,
    genotype_priors,
    grid,
    identities,
    intervals,
    levels,
    likelihood,
    priors,
    soup_shares,
)
from tests.model.plain.calls import LONGEST_HISTORY
from tests.model.plain.genotype_priors import COPIES
from tests.model.plain.hard_pool import hard_pool
from tests.model.plain.pool import one_pass, sampled_calls

SINGLE = {"rtol": 1e-4, "atol": 1e-5}  # sums of some hundreds of terms in single precision
# Sharing x between two bins a sixteenth apart moves a molecule's log term by at most this
BINNING = (1 / 16) ** 2 / 8
ANCESTRY = np.array([[0.23, 0, 0.08, 0.69], [0, 0, 0, 1]])  # the learned donor is a relative
LEVEL_ERRORS = np.array([0.02, 0.3, 0.1, 0.01, 0.5]), 0.005


@pytest.fixture(scope="module")
def pool():
    counts, vcf = hard_pool()
    found = production.fitted(counts, vcf, Settings())
    shape = len(found.droplets.tested), 2
    rng = np.random.default_rng(1)
    rho = rng.uniform(0.05, 0.4, shape)
    rho_prior = grid.updated(grid.BROAD, rng.uniform(-2, 2, (*shape, 1)) * grid.RHO)
    model = production.alleles(found, ANCESTRY, rho, rho_prior)
    donor = np.maximum(model.member_of, 0)
    return SimpleNamespace(
        counts=counts,
        found=found,
        rho_prior=rho_prior,
        model=model,
        plain=one_pass(counts, model, rho),
        donor=donor,
        curves=model.curves(np.stack([donor, np.full_like(donor, -1)], axis=1)).astype(float),
    )


@pytest.fixture(scope="module", params=["rna", "atac"])
def modality(request, pool):
    name, m = request.param, list(pool.counts.modalities).index(request.param)
    alleles, prior = pool.curves[:, m], pool.rho_prior[:, m]
    model = production.features(pool.found, name, alleles, prior, LEVEL_ERRORS)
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
    assert_allclose(pool.model.measured_error, pool.plain.error, rtol=1e-6)


@pytest.mark.parametrize("swaps", [[3] * 12, [2], [3, 1.5]])
def test_the_last_fitted_factor_multiplies_the_errors(pool, swaps):
    expected = np.minimum(swaps[-1] * pool.plain.error, 0.25)
    found = production.errors_after_refits(pool.found, swaps)
    assert_allclose(found, expected, rtol=1e-6)


def test_linkage_blocks(pool):
    sites, block = np.flatnonzero(pool.model.used), pool.plain.block
    assert pool.plain.calls.redundant.sum() > 50
    assert_array_equal(pool.model.block[sites], sites[block])


def test_genotypes(pool):
    model, plain = pool.model, pool.plain
    probability, known = genotype_priors.stated(model.given)
    assert (~known).sum() > 100
    assert (probability[known].max(axis=1) < 0.9).sum() > 100
    assert_allclose(model.frequency, plain.frequency, **SINGLE)
    assert_allclose(model.fraction, plain.posterior @ COPIES, **SINGLE)
    assert_allclose(model.het, plain.posterior[..., 1], **SINGLE)


def test_a_call_sees_genotypes_that_it_did_not_inform(pool):
    (fraction, het), plain = pool.model.by_allele, pool.plain.posteriors
    assert (pool.model.member_of == pool.model.n_genotyped).sum() > 20
    assert (abs(fraction[0] - fraction[1]) > 0.05).sum() > 100
    assert_allclose(fraction, plain @ COPIES, **SINGLE)
    assert_allclose(het, plain[..., 1], **SINGLE)


@pytest.mark.parametrize("heterozygous", [0, 0.2, 0.7])
def test_people_like_the_donors(heterozygous):
    chances = np.array([(1 - heterozygous) * 0.6, heterozygous, (1 - heterozygous) * 0.4]) * 0.9
    rows = np.random.default_rng(5).choice(4, (300, 4), p=[*chances, 0.1])
    given = 255 * np.eye(4, 3, dtype=np.uint8)[rows]
    prior = production.genotype_prior(given)
    assert prior.outbred == pytest.approx(genotype_priors.outbred(given), rel=1e-4)
    assert_allclose(prior.weights[0], genotype_priors.starting_weights(params.WRONG_GENOTYPES**2))
    assert_allclose(prior.usual_weights(learned=True), genotype_priors.starting_weights(1 / 4))


def test_a_hybrid_is_the_child_of_its_parents(pool):
    model = pool.model
    found = production.hybrid(model.given, model.fraction)
    expected = genotype_priors.hybrid(*model.fraction.T[:2].astype(float))
    assert abs(found - expected).max() <= 0.5 + 1e-3


@pytest.mark.parametrize("learned", [False, True])
def test_likelihood_of_a_donors_prior_and_its_gradient(pool, learned):
    rng, n, eta, share = np.random.default_rng(6), 400, 0.7, 0.3
    given, p = pool.model.given[:n, 0].copy(), pool.plain.frequency[:n]
    calls = rng.multinomial(rng.choice([0, 1, 5, 30, params.SITE_CAP], n), rng.dirichlet([1, 1], n))
    rest = calls, rng.uniform(0, 1 - share, n), rng.uniform(0, 0.15, n), share, 0.003
    g = np.ones((n, 3)) if learned else genotype_priors.population(p, eta)
    model = production.donor_likelihood(given, p * np.nan if learned else p, eta, *rest)

    def plain(x):
        return genotype_priors.donor_log_likelihood(x, given, g, *rest)

    assert_same_likelihood_and_gradient(model, plain, rng.normal(-1, 1, 10))


def test_leaky_sites(pool):
    assert pool.model.leaky.sum() > 5
    assert_array_equal(pool.model.leaky, pool.plain.leak_margin > params.DECISIVE)


def test_soup_shares(pool):
    assert abs(pool.model.soup_share - pool.model.soup_share_before).max() > 0.002
    assert_allclose(pool.model.soup_share, pool.plain.soup_share, **SINGLE)


def test_soup_shares_by_the_donors_levels():
    level, members = np.array([0.5, 0.1, 0.2, 0, 0]), np.array([400, 60, 5, 0, 0])
    before, centre = np.array([0.7, 0.2, 0.05, 0.04, 0.01]), np.array([0.8, 0.1, 0.05, 0.03, 0.02])
    found = fit_shares([like_levels(level * (1 - before), members, before)], centre)
    assert found[0] < 0.7
    assert_allclose(found, soup_shares.by_levels(level, members, before, centre), atol=1e-4)


def members_calls(pool, found):
    """Each donor's members' calls, and last those of no member."""
    calls, n_named = pool.plain.calls, len(pool.model.soup_share_before) - 1
    return [calls[found.member_of[calls.droplet] == k] for k in (*range(n_named), -1)]


@pytest.mark.parametrize("learned", [False, True])
def test_odds_that_a_donor_has_anothers_genotypes(pool, learned):
    model, found = pool.model, production.distinctness(pool.found)
    i, sites, shares = model.n_genotyped, found.sites, model.soup_share_before
    each = [
        sampled_calls(calls, len(model.fraction))[sites] for calls in members_calls(pool, found)
    ]
    known = model.fraction_before[sites], found.level, shares, pool.plain.frequency[sites]
    others, given = ([1, 0], None) if learned else ([0], found.posterior[:, 0])
    expected = distinct.same_or_kin(i, others, np.array(each), *known, found.outbred, given)
    assert found.odds(i, others, 1 if learned else i) == pytest.approx(expected, rel=1e-3)


def test_odds_that_two_learned_donors_are_one(pool):
    model, found = pool.model, production.distinctness(pool.found)
    i, sites, n = model.n_genotyped, found.sites, len(model.fraction)
    members = members_calls(pool, found)
    sampled = np.array([sampled_calls(calls, n)[sites] for calls in members])
    coverage = np.array([np.bincount(calls.site, minlength=n)[sites] for calls in members])
    soup = model.fraction_before[sites] @ model.soup_share_before
    known = soup, found.level, pool.plain.frequency[sites], found.outbred
    expected = distinct.same_in_any_soup(i, 0, sampled, coverage, *known)
    assert found.odds(i, [0], 0) == pytest.approx(expected, rel=1e-3)


def test_only_a_genotyped_donors_own_calls_show_them_apart(pool):
    found, i = production.distinctness(pool.found), pool.model.n_genotyped
    everywhere = np.ones(len(found.sites), bool)
    assert found.odds_by_calls(i, 0, everywhere) < -5
    assert found.odds_by_calls(i, 0, ~everywhere) == 0


@pytest.mark.parametrize("n", [5, 120])  # fewer than the parents' doublets could be, and more
def test_odds_of_one_cell(pool, n):
    found, pair = production.distinctness(pool.found), np.array([0, 2])
    droplets = np.arange(len(found.depth)) >= len(found.depth) - n
    parents = found.depth[np.isin(found.singlet_donor, pair)]
    expected = distinct.odds_of_one_cell(found.depth[droplets], parents, found.singlets[pair])
    assert found.odds_of_one_cell(droplets, pair) == pytest.approx(expected, rel=1e-6)


def test_the_pool_reaches_every_rule_of_the_likelihood(pool):
    plain, kept = pool.plain, pool.plain.kept
    held_out = abs(plain.seen_by_call - plain.posterior[plain.calls.site]) @ COPIES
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
            expected = likelihood.curve(x, *donors[d], grid.RHO, pool.plain.leanings(d, m))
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
            curves = [
                likelihood.curve(x[m], i, j, middle, pool.plain.leanings(d, m)) for m in (0, 1)
            ]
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
        assert merged == pytest.approx(full, abs=0.1)


def test_the_alleles_curve(pool):
    tau, fraction = np.array([0.01, 0.1, 0.03, 0.05, 0]), pool.model.fraction_before
    model = production.alleles_curves(pool.found, "rna", tau)
    s = fraction[model.sites] @ pool.model.soup_share_before
    contrast = abs(fraction[model.sites] - s[:, None]).sum(axis=0) / (s @ (1 - s))
    cells = (model.best[:, 0] < 4) & (model.p_class[:, 0] < 0.5)
    assert (np.sort(model.posterior[cells])[:, -2] > params.OUTLIER_SHARE).any()
    assert (model.p_class[cells, 1:].min(axis=1) > 0.1).any()
    for d in np.flatnonzero(cells):
        unfitted, first = 1 - model.p_class[d, 0] - model.posterior[d].sum(), model.best[d, 0]
        known = model.by_identity[d], model.posterior[d], unfitted, model.prior[d]
        expected = likelihood.alleles_curve(*known, contrast[first], tau[first])
        assert_allclose(grid.updated(1, model.curves[d]), grid.updated(1, expected), **SINGLE)


# Identities


def test_evidence_of_no_cell(modality):
    expected = identities.evidence_of_no_cell(modality.curves(np.zeros(len(modality.design))))
    assert_allclose(production.evidence_of_no_cell(modality.model.curves()), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("n_named", "n_listed", "listed", "strangers"),
    [(0, 0, False, 0), (1, 1, True, 0), (3, 2, False, 0), (3, 9, True, 0), (1, 1, False, 5)],
)
def test_identities_are_where_em_stands_still(n_named, n_listed, listed, strangers, monkeypatch):
    """On weak evidence, so that every prior matters."""
    monkeypatch.setattr(params, "STILL", 1e-9)
    monkeypatch.setattr(params, "MOST_STEPS", 2000)
    rng, n = np.random.default_rng(7), 80
    donors = [(), *zip(range(n_named + 1)), *itertools.combinations(range(n_named), 2)]
    marginal, no_cell = rng.lognormal(0, 2, (n, len(donors))), rng.lognormal(0, 2, n)
    marginal[:, 0] = 1
    depths = rng.lognormal(6, 1, n).round(), rng.lognormal(3.5, 0.7, 1000).round()
    ratios = {"log_ratio": rng.normal(0, 2, n), "by_depth": rng.normal(0, 1, n)}
    two = SimpleNamespace(**ratios, visible=rng.random(n), visible_share=0.4, odds=0.12)
    rest = no_cell, two, depths, n_listed, listed, strangers

    columns, posterior = production.identities(donors, marginal, *rest)
    assert set(columns) == {*donors, *((i, i) for i in range(n_named + 1))}
    marginal = marginal[:, [donors.index(tuple(sorted(set(each)))) for each in columns]]
    assert_allclose(posterior, identities.em_step(columns, posterior, marginal, *rest), rtol=1e-3)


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
        modality.alleles, modality.prior, omega, model, LEVEL_ERRORS
    )
    sizes = np.bincount(model.cluster, omega * model.members)
    assert_allclose(model.allele_level, level, **SINGLE)
    assert_allclose(model.allele_variance, variance, rtol=1e-4)
    assert_allclose(model.reliability, np.average(reliability, weights=sizes), **SINGLE)


def test_ceilings_and_levels(modality):
    model = modality.model
    found, expected = levels.widened_counts(modality.plain.weighted, model)
    assert_allclose(model.ceiling, found / expected, **SINGLE)

    posterior = levels.level_posterior(
        found, expected, model.p_off, model.allele_level, model.allele_variance
    )
    ends = np.transpose([grid.quantiles(each, intervals.ENDS) for each in posterior.sum(axis=0)])
    assert_allclose(model.levels, ends, atol=1e-4)


@pytest.mark.parametrize("from_cells", [False, True])
def test_odds_that_features_are_off(pool, modality, from_cells):
    p_off = production.scarcity(pool.found, modality.name, from_cells).p_off
    odds = levels.odds_of_off(modality.plain.weighted, modality.model, from_cells)
    assert odds > 0
    assert p_off / (1 - p_off) == pytest.approx(odds * (modality.name == "rna"), rel=1e-3)


@pytest.mark.parametrize(("from_cells", "variance"), [(False, 1e6), (True, 1e6), (True, 2e-3)])
def test_the_error_that_a_cluster_shares(pool, modality, from_cells, variance):
    """With no alleles, and with alleles that are about as precise as the counts."""
    model, e = modality.model, from_cells * params.SOUP_VARIATION**0.5
    alleles = model.allele_level, np.full(len(model.ceiling), variance)
    scarcity = production.scarcity(pool.found, modality.name, from_cells)
    counted = levels.widened_counts(modality.plain.weighted, model)
    by_case = levels.level_posterior(*counted, scarcity.p_off, *alleles, e)
    kept = levels.rises(modality.plain.weighted, model).kept
    expected = intervals.level_errors(by_case, alleles[1], e, kept)
    found = production.level_errors(scarcity, *alleles)
    assert_allclose([found.down, found.up], [expected.down, expected.up], atol=1e-4)
    assert found.bound == pytest.approx(expected.bound, abs=1e-4)
    assert found.of_log_odds == pytest.approx(expected.of_log_odds)
    assert found.measured != expected.blank


@pytest.mark.parametrize("errors", [(0, 0, 0, 0), (0.03, 0.02, 0.3, 0.1), (0.2, 0.1, 0, 0.9)])
def test_intervals(pool, errors):
    curves, prior = pool.curves[:, 0], pool.rho_prior[:, 0]
    expected = [intervals.droplet(each, *errors) for each in grid.updated(prior, curves)]
    assert_allclose(production.intervals(curves, prior, errors), expected, atol=1e-4)


@pytest.mark.parametrize("from_cells", [False, True])
def test_debris(pool, modality, monkeypatch, from_cells):
    monkeypatch.setattr(params, "MOST_STEPS", 2000)
    model, rng = modality.model, np.random.default_rng(10)
    like_soup = rng.random(len(model.cluster)) < 0.4
    evidence = rng.lognormal(np.where(model.cluster == 0, 4, -2), 2)  # the first is all debris
    scarcity = production.scarcity(pool.found, modality.name, from_cells)
    shares, lowered = production.debris(pool.found, modality.name, scarcity, like_soup, evidence)
    counted = levels.widened_counts(modality.plain.weighted, model)
    sizes = np.bincount(model.cluster, modality.plain.omega * model.members)
    most = debris.distinctness(*counted, sizes)
    expected = np.array(
        [debris.share(evidence[like_soup & (model.cluster == k)], most) for k in range(len(sizes))]
    )[model.cluster]
    assert expected.min() < expected.max() == most
    assert_allclose(shares, expected, rtol=1e-3)
    chance = debris.posterior(expected, evidence) * (scarcity.p_off if from_cells else 1)
    assert_allclose(debris.posterior(shares, lowered), chance, rtol=1e-3, atol=1e-12)


def test_a_cluster_with_no_feature_off_may_be_the_real_soup(pool, modality, monkeypatch):
    model = modality.model
    found, expected = levels.widened_counts(modality.plain.weighted, model)
    found = expected * np.where(np.arange(len(found)) == 0, 0.8, 0.1)
    plain = debris.like_the_real_soup(found, expected, 0.99)
    assert plain[0]
    assert not plain.all()
    counted = np.array(3 * [found]), np.array(3 * [expected])
    monkeypatch.setattr("ambiscope.core.model.features.levels._scarcest", lambda _: counted)
    for from_cells in (False, True):
        scarcity = replace(production.scarcity(pool.found, modality.name, from_cells), p_off=0.99)
        raised = production.like_the_real_soup(pool.found, modality.name, scarcity)
        assert raised.tolist() == (plain[model.cluster] & from_cells).tolist()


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
    monkeypatch.setattr(optimise, "MOST_STEPS", 500)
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

    # From production's own optimum, since outliers give the likelihood several.
    start = optimise.maximise(model.likelihood, weight, np.ones(len(modality.design)))
    common = optimum(weight, start.coefficients)
    in_sample, cross_fitted = modality.curves(common), model.calibrated_curves(weight)
    influence = np.linalg.norm(model.likelihood(common)[1], axis=1) * weight
    distances = []  # [droplet, exact refit | production's, cross-fitted | in-sample]
    for d in np.argsort(influence)[-24:]:  # the droplets that move the fit most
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


@pytest.mark.parametrize("gap", [0, 0.15])  # between the groups' mean rho
def test_fitted_prior(gap, monkeypatch):
    monkeypatch.setattr(optimise, "TOLERANCE", 1e-5)
    rng, n = np.random.default_rng(8), 30
    groups, depth = np.repeat([0, 1], n), np.tile(rng.lognormal(7, 1, n), 2)
    weights, rho = np.tile(rng.uniform(0.5, 1, n), 2), np.tile(rng.beta(3, 12, n), 2) + gap * groups
    evidence = stats.t.pdf(grid.RHO, 7, rho[:, None], 0.05)
    found = production.fitted_prior(evidence, weights, depth, groups)
    assert (abs(found[:n] - found[n:]).max() > 0.001) == (gap > 0)
    assert abs(found - priors.fitted(evidence, weights, depth, groups)).sum(axis=1).max() < 0.003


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


# Correction


def test_correction(pool, modality):
    model, given = modality.model, pool.counts.modalities[modality.name].features
    everything = features.dense(given).sum(axis=2)
    counts, soup_counts = everything[model.tested], everything[model.empty].sum(axis=0)
    rho = np.random.default_rng(9).uniform(0.02, 0.3, len(counts))
    q, a, left = production.correction(pool.found, modality.name, rho)
    own = np.transpose([features.mixed(each, model) for each in q.T])
    due = correction.removed(counts, rho, own, a[model.cluster])
    for k in range(len(q)):
        rows, members = model.cluster == k, model.members & (model.cluster == k)
        level = np.average(rho[members], weights=counts[members].sum(axis=1))
        expected = correction.profiles(counts[members].sum(axis=0), model.soup, soup_counts, level)
        # Production's gamma functions are Stirling's, and it rules nothing out beyond LEAST_ODDS
        assert_allclose([q[k], a[k]], expected, rtol=0.02, atol=params.LEAST_ODDS * a.max())
        owed = np.cumsum(due[rows] - (counts - left)[rows], axis=0)
        assert abs(owed).max() <= 0.5 + 1e-3
