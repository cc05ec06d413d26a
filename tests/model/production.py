"""The production model's inputs and outputs as plain arrays, for comparison with `plain/`.

Droplets are the tested ones, in the order of `tested`. Sites are those in use, numbered anew.
Donors are the genotyped ones, the learned ones, and last the ungenotyped one.
"""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from ambiscope.core.model.alleles.likelihood import curves
from ambiscope.core.model.alleles.shortlist import fit_hypotheses
from ambiscope.core.model.features.calibration import FeatureModel
from ambiscope.core.model.features.levels import Scarcity, allele_levels, fit_levels
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.rho import grid, outside, prior


def fitted(counts, genotypes, settings):
    return fit_model(counts, genotypes, settings).estimates


def alleles(found, wrong, rho, rho_prior):
    """One more pass over the genotypes, and the likelihoods that follow from it.

    `wrong` is each genotyped donor's share of wrong genotypes, `rho` is [droplet, modality], and
    `rho_prior` is [droplet, modality, grid cell].
    """
    source, data = found.alleles, found.alleles.data
    shares = source.pool.prior.wrong.copy()
    shares[: len(wrong)] = wrong
    before = replace(source.pool, prior=source.pool.prior._replace(wrong=shares))
    member_of = source.identities.singlet_donor
    after = before.updated(data.calls, member_of, rho, 1)
    hypotheses, _ = fit_hypotheses(data.calls, after.model, rho_prior.astype(np.float32), 1)
    identities = hypotheses.identify(found.droplets)
    return SimpleNamespace(
        # What the pass started from
        tested=found.droplets.tested,  # rows of the counts
        empty=found.droplets.soup,
        reads=data.reads,
        used=data.panel.used,  # per site of the counts
        n_genotyped=before.prior.n_genotyped,
        given=before.prior.given,  # [site, donor, copies], up to a factor; all zero where unknown
        member_of=member_of,  # per droplet, or -1
        fraction_before=before.fraction,  # [site, donor]
        soup_share_before=before.soup_share,
        # What it found
        block=data.panel.block,  # per site of the counts: the first site of its linkage block
        error=after.error,  # [modality, Phred]
        frequency=after.prior.frequency,
        fraction=after.fraction,
        het=after.het,
        leaky=after.leaky,
        wrong=after.prior.wrong,
        soup_share=after.soup_share,
        # [droplet, modality, grid cell] for two donors a droplet, the second -1 in a singlet
        curves=lambda donors: curves(data.calls, after.model, donors.astype(np.int32), 1),
        hypotheses=hypotheses.donors,  # [droplet, hypothesis, 2], with -1 for nobody
        log_marginal=hypotheses.log_likelihood,  # minus infinity where none was fitted
        posterior=identities.posterior,
        cell_share=identities.cell_share,
    )


def features(found, m, allele_curves, rho_prior, scale_error):
    """One modality's. The curves and the prior are [droplet, grid cell]."""
    source = found.features[m]
    profiles, clusters, projection = source.profiles, source.profiles.clusters, source.projection
    own, rho_prior = allele_curves.astype(np.float32), rho_prior.astype(np.float32)
    level, variance, reliability = allele_levels(own, rho_prior, profiles, scale_error)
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


def prior_density(coefficients, covariates):
    """The coefficients are two for the statistics, the bumps', and two for each covariate."""
    return prior.density(coefficients, covariates.astype(np.float32))


def prior_likelihood(likelihood, covariates):
    """A function of the coefficients: each droplet's log likelihood, and its gradient."""
    return prior.MarginalLikelihood(likelihood.astype(np.float32), covariates.astype(np.float32))


def link_likelihood(inside_posterior, outside_likelihood):
    """The same for the link outside peaks. Each row of both adds up to 1."""
    return outside.Link(inside_posterior.astype(np.float32), outside_likelihood.astype(np.float32))
