"""The production model's inputs and outputs as plain arrays, for comparison with `plain/`.

Droplets are the tested ones, in the order of `tested`. Sites are those in use, numbered anew.
Donors are the genotyped ones, the learned ones, and last the ungenotyped one.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from ambiscope.core.correction.counts import CountMixture, correct
from ambiscope.core.correction.origins import Origins
from ambiscope.core.model.alleles.likelihood import curves
from ambiscope.core.model.alleles.shortlist import fit_hypotheses
from ambiscope.core.model.demux.identities import Hypotheses
from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.empties import DropletChoice
from ambiscope.core.model.features.allele_levels import DonorErrors, allele_levels
from ambiscope.core.model.features.calibration import FeatureModel
from ambiscope.core.model.features.debris import debris_chance, discounted, may_be_soup
from ambiscope.core.model.features.levels import Scarcity, fit_levels, shared_error
from ambiscope.core.model.fit import _if_empty, fit_model
from ambiscope.core.model.genotypes.base_errors import measure_errors
from ambiscope.core.model.genotypes.distinct import _Evidence
from ambiscope.core.model.genotypes.donor_reads import DonorReads
from ambiscope.core.model.genotypes.prior import GenotypePrior
from ambiscope.core.model.genotypes.prior_fit import MemberCalls
from ambiscope.core.model.rho import grid, outside, prior
from ambiscope.core.model.rho.posterior import RhoPosterior, SharedError


def fitted(counts, genotypes, settings):
    return fit_model(counts, genotypes, settings).estimates


def alleles(found, ancestry, rho, rho_prior):
    """One more pass over the genotypes, and the likelihoods that follow from it.

    `ancestry` is that of the donors who are not genotyped, `rho` is [droplet, modality], and
    `rho_prior` is [droplet, modality, grid cell].
    """
    source, data = found.alleles, found.alleles.data
    origins = source.pool.prior.ancestry.copy()
    origins[source.pool.prior.n_genotyped :] = ancestry
    before = replace(source.pool, prior=source.pool.prior._replace(ancestry=origins))
    member_of = source.identities.singlet_donor
    membership = np.resize([1, 0.99, 0.6], len(member_of))
    expected = (rho + rho.mean()) / 2
    after = before.updated(data.calls, member_of, rho, 1, membership, expected)
    hypotheses, _ = fit_hypotheses(data.calls, after.model, (rho_prior.astype(np.float32),) * 2, 1)
    of_empties = data.panel.soup_calls(found.droplets.soup, 1)
    return SimpleNamespace(
        # What the pass started from
        tested=found.droplets.tested,  # rows of the counts
        empty=found.droplets.soup,
        reads=data.reads,
        used=data.panel.used,  # per site of the counts
        n_genotyped=before.prior.n_genotyped,
        given=before.prior.given,  # [site, donor, copies], up to a factor; all zero where unknown
        weights=before.prior.weights,  # [donor, row, copies]
        ancestry=origins,  # [donor, genotyped donor | pooled reads]
        swaps=before.swaps,
        member_of=member_of,  # per droplet, or -1
        membership=membership,
        expected_rho=expected,  # without the droplets' own alleles
        het_before=before.het,
        fraction_before=before.fraction,  # [site, donor]
        soup_share_before=before.soup_share,
        soup_taken_before=before.assumed_soup,
        soup_centre=before.soup_centre,
        sites=before.sites,  # the best covered, leaky or not
        best_sites=before.best_sites(data.calls),
        # What it found
        block=data.panel.block,  # per site of the counts: the first site of its linkage block
        measured_error=measure_errors(data.calls.qualities + of_empties.qualities),
        frequency=after.prior.frequency,
        fraction=after.fraction,
        het=after.het,
        leaky=after.leaky,
        # [fraction | het, allele of the call that sees them, site, donor]
        by_allele=np.reshape(after.by_allele, (2, 2, *after.fraction.shape)),
        soup_share=after.soup_share,
        # [droplet, modality, grid cell] for two donors a droplet, the second -1 in a singlet
        curves=lambda donors: curves(data.calls, after.model, donors.astype(np.int32), 1),
        hypotheses=hypotheses.donors,  # [droplet, hypothesis, 2], with -1 for nobody
        log_marginal=hypotheses.log_likelihood,  # minus infinity where none was fitted
    )


def errors_after_refits(found, swaps):
    """[modality, Phred], after the priors were fitted once for each u in `swaps`."""
    source, pool = found.alleles, found.alleles.pool
    for u in swaps:
        with patch.object(MemberCalls, "fitted", return_value=(pool.prior, pool.fit, u)):
            pool = pool.with_priors(source.data.calls, pool.member_of, source.rho)
    return pool.error


def alleles_curves(found, m, open_error):
    """One modality's in the fitted pool, if the donors had these errors; and what they rest on."""
    pool, calls = found.alleles.pool, found.alleles.data.calls
    pool = replace(pool, fit=replace(pool.fit, level_error=open_error))
    source, index = replace(found.alleles, pool=pool), list(found.alleles.data.reads).index(m)
    called, donors = source.identities, range(pool.n_named + 1)
    cells = np.array([*((i, -1) for i in donors), *combinations(donors, 2)], np.int32)
    n, listed = len(called.posterior), np.sort(called.hypotheses.donors, axis=2)
    each = [curves(calls, pool.model, np.tile(pair, (n, 1)), 1)[:, index] for pair in cells]
    listed[..., 0] = np.where(listed[..., 0] == listed[..., 1], -1, listed[..., 0])
    is_listed = (listed[:, :, None] == np.sort(cells, axis=1)).all(axis=3)
    return SimpleNamespace(
        by_identity=np.stack(each, axis=1, dtype=float),  # log L as [droplet, identity, grid cell]
        posterior=np.einsum("dh,dhi->di", called.posterior, is_listed),
        p_class=called.p_class,
        best=called.best_cells,
        prior=source.prior[:, index],
        sites=pool.best_sites(calls),
        curves=source.curves_of(m, source.data.reads[m])[0],
    )


def correction(found, m, rho):
    """Each cluster's q and a, and the tested droplets' corrected counts as a dense matrix."""
    profiles = found.features[m].profiles
    origins = Origins.of(profiles, rho)
    left = correct([CountMixture(profiles, origins, rho)], np.arange(len(rho)), 1)
    dense = np.zeros((len(rho), left.n_features))
    dense[np.repeat(range(len(rho)), np.diff(left.start)), left.feature] = left.count
    return origins.own.astype(float), origins.ambient.astype(float), dense


def distinctness(found):
    """What decides whether a learned donor is kept, in the fitted pool."""
    source, evidence = found.alleles, _Evidence(found.alleles)

    def odds(i, others, n_genotyped):
        """Equation 14, if only the first so many donors were genotyped."""
        pool = replace(source.pool, prior=source.pool.prior._replace(n_genotyped=n_genotyped))
        return replace(evidence.likeness, pool=pool).odds(i, others)

    def odds_by_calls(i, other, kept):
        """Equations 14 and 15, if the other donor had calls only at the sites that are `kept`."""
        calls, coverage = evidence.likeness.calls.copy(), evidence.likeness.coverage.copy()
        calls[other, ~kept], coverage[other, ~kept] = 0, 0
        return replace(evidence.likeness, calls=calls, coverage=coverage).odds_by_calls(i, other)

    return SimpleNamespace(
        sites=evidence.sites,
        member_of=source.pool.member_of,
        level=source.pool.fit.level,
        outbred=source.pool.prior.outbred,
        posterior=source.pool.genotypes(evidence.sites, np.arange(source.pool.n_named)),
        depth=found.droplets.depth[found.droplets.tested],
        singlet_donor=source.identities.singlet_donor,
        singlets=evidence.singlets,  # per donor, as expected
        odds=odds,
        odds_by_calls=odds_by_calls,
        odds_of_one_cell=evidence.odds_of_one_cell,  # of some droplets, and a pair of donors
    )


def identities(donors, marginal, no_cell, two, depths, n_listed, listed, strangers):
    """Each column's donors, and the posterior. It adds the columns for two cells of one donor."""
    n, depth = len(marginal), np.concatenate(depths)
    rows = np.split(np.arange(len(depth)), [n])
    droplets = DropletChoice(*rows, np.zeros(n, np.bool_), listed, {}, depth)
    padded = np.array([[*each, -1, -1][:2] for each in donors], np.int32)
    known = np.tile(padded, (n, 1, 1)), np.log(marginal), np.ones(marginal.shape)
    hypotheses = Hypotheses(*known, padded.max(), n_listed, strangers=strangers)
    found = hypotheses.identify(droplets, np.log(no_cell), TwoCells(**vars(two)))
    return [tuple(each[each >= 0]) for each in found.hypotheses.donors[0]], found.posterior


def evidence_of_no_cell(curves):
    return np.exp(_if_empty(curves))


def genotype_prior(given):
    return GenotypePrior.of(given)


def hybrid(given, fraction):
    """G of the donor after those `given`, if the first two are the parents."""
    prior = GenotypePrior.of(given)
    prior.parents[-1] = 0, 1
    return prior.from_pooled([np.zeros((1, len(given), 2), np.int32)], fraction)[0, :, -1]


def donor_likelihood(given, frequency, outbred, calls, others, spread, share, error):
    """A function of the coefficients: each site's log likelihood, and its gradient."""
    frequency, others, spread = np.array([frequency, others, spread], np.float32)
    calls = calls.astype(np.int32)
    return DonorReads(given, frequency, outbred, calls, others, spread, share, error).likelihood


def features(found, m, allele_curves, rho_prior, errors):
    """One modality's. The curves and the prior are [droplet, grid cell]."""
    source = found.features[m]
    profiles, clusters, projection = source.profiles, source.profiles.clusters, source.projection
    own, rho_prior = allele_curves.astype(np.float32), rho_prior.astype(np.float32)
    counted = found.identities.rho_weights
    errors = DonorErrors(donor := found.identities.best_cells[:, 0], *errors)
    least = source.scarcity.p_off * source.scarcity.ceiling
    level, variance, reliability = allele_levels(own, rho_prior, profiles, counted, errors, least)
    levels, p_doublet = fit_levels(source.scarcity, level, variance), found.identities.p_class[:, 2]
    model = FeatureModel.of(projection, levels, p_doublet, reliability)
    rough_levels = fit_levels(source.scarcity)[1]
    before, everyone = grid.updated(rho_prior, own), np.arange(len(own))
    return SimpleNamespace(
        # Given
        tested=found.droplets.tested,
        empty=found.droplets.soup,
        cluster=clusters.first,
        second_cluster=clusters.second,  # -1 unless the droplet is a pair
        second_part=clusters.second_part,
        members=clusters.members,
        soup=profiles.soup,
        dispersion=profiles.dispersion,
        p_doublet=p_doublet,
        p_class=found.identities.p_class,
        donor=donor,
        named=donor < found.identities.hypotheses.n_named,
        rough_levels=rough_levels,
        # Found
        together=projection.together,
        together_given=lambda rho: projection.of(profiles, rough_levels, rho).together,
        y=projection.value,
        variance=projection.variance,
        soup_variance=projection.soup_variance,
        ceiling=source.scarcity.ceiling,
        p_off=Scarcity.of(profiles, m == "rna").p_off,
        allele_level=level,
        allele_variance=variance,
        reliability=reliability,
        levels=levels,  # [lower end | median | upper end, cluster]
        n_coefficients=model.design.shape[1],
        # [offset | slope | log noise | log odds, droplet]
        predictors=lambda coefficients: model.predictor * coefficients @ model.design.T,
        curves=model.curves,  # of such predictors, or of none
        # Of the coefficients: each droplet's log likelihood, and its gradient
        likelihood=partial(model.likelihood, rows=everyone, before=before),
        calibrated_curves=partial(model.calibrated_curves, before),  # of each droplet's weight
    )


def scarcity(found, m, from_cells):
    """`from_cells` hides the empty droplets, but keeps the soup's profile."""
    profiles = found.features[m].profiles
    counts = replace(
        profiles.features, soup_counts=profiles.features.soup_counts * (not from_cells)
    )
    return Scarcity.of(replace(profiles, features=counts), m == "rna")


def level_errors(scarcity, level, variance):
    """By cluster."""
    return shared_error(scarcity, level, variance, np.eye(len(level)))


def intervals(curves, rho_prior, errors):
    """[droplet, lower end | estimate | upper end | removed]"""
    found = RhoPosterior.of(curves.astype("f4"), rho_prior.astype("f4"), SharedError(*errors))
    return np.column_stack([found.lo, found.median, found.hi, found.removable])


def debris(found, m, scarcity, like_soup, evidence):
    """Each droplet's ε, and its E once that is lowered."""
    modalities = [(found.features[m].profiles, scarcity)]
    shares = debris_chance(modalities, like_soup, np.log(evidence))
    return shares, np.exp(discounted(modalities, shares, np.log(evidence)))


def like_the_real_soup(found, m, scarcity):
    """Per droplet, whether its E is raised to 1."""
    return may_be_soup([(found.features[m].profiles, scarcity)])


def prior_density(coefficients, covariates):
    """The coefficients are two for the statistics, the bumps', and two for each covariate."""
    return prior.density(coefficients, covariates.astype(np.float32))


def prior_likelihood(likelihood, covariates):
    """A function of the coefficients: each droplet's log likelihood, and its gradient."""
    return prior.MarginalLikelihood(likelihood.astype(np.float32), covariates.astype(np.float32))


def fitted_prior(likelihood, weights, depth, groups):
    return prior.fit_prior(np.log(likelihood, dtype=np.float32), weights, depth, [groups])


def link_likelihood(inside_posterior, outside_likelihood):
    """The same for the link outside peaks. Each row of both adds up to 1."""
    return outside.Link(inside_posterior.astype(np.float32), outside_likelihood.astype(np.float32))
