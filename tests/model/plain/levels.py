"""A cluster's level: equations 22 to 25."""

import numpy as np
from scipy import stats

from ambiscope.core.model import params
from tests.model.plain.features import cluster_means
from tests.model.plain.grid import ANGLE, BROAD, RHO, WIDTH, moments, normalised, student, updated


def scarce_counts(weighted, a, share):
    """K and X of equation 22, from the members' counts scaled to ω molecules each."""
    halves = weighted[::2].sum(axis=0), weighted[1::2].sum(axis=0)
    found = expected = 0
    for choosing, counting in (halves, halves[::-1]):
        order = np.argsort((choosing + np.sqrt(choosing) + 2) / a)
        chosen = order[np.cumsum(a[order]) - a[order] < share]
        found += counting[chosen].sum()
        expected += counting.sum() * a[chosen].sum()
    return found, expected


def ceiling_counts(weighted, given, share):
    """K and X of every cluster."""
    members = [given.members & (given.cluster == k) for k in range(given.cluster.max() + 1)]
    return np.transpose([scarce_counts(weighted[rows], given.soup, share) for rows in members])


def odds_of_off(rise, variance):
    """Equation 23."""
    density = stats.norm.pdf(rise, 0, np.sqrt(params.PLATEAU_RISE**2 + variance))
    return density * (1 - params.NEVER_OFF) / params.NEVER_OFF


def allele_levels(curves, prior, omega, given, errors):
    """Each cluster's mean and variance in equation 24, and its reliability I. `errors` is η, τ̄."""
    (m, v), (m_after, v_after) = moments(prior), moments(updated(prior, curves))
    reliability = cluster_means(1 - v_after / v, omega, given)
    expected = cluster_means(m, omega, given)
    level = expected + cluster_means(m_after - m, omega, given) / reliability
    totals = np.bincount(given.cluster, omega * given.members)
    of_mean = cluster_means(omega * v_after, omega, given) / totals
    shared = len(level) * ((errors[0] * expected) ** 2 + errors[1] ** 2)
    return level, of_mean / reliability + shared + params.ALLELE_BIAS**2, reliability


def level_posterior(found, expected, p_off, allele_level, allele_variance):
    """Equation 25, as [cluster, grid cell]."""
    n_clusters = len(found)
    alleles = stats.norm.pdf(RHO, allele_level[:, None], np.sqrt(allele_variance)[:, None])
    poisson = updated(1, found[:, None] * np.log(RHO) - expected[:, None] * RHO)
    above = np.triu(np.ones((len(RHO), len(RHO)))) * WIDTH
    not_off = poisson @ above.T
    off = (1 - params.NEVER_OFF) * poisson + params.NEVER_OFF * not_off
    power = allele_variance / (allele_variance + n_clusters * params.PLATEAU_RISE**2)
    around = normalised(student((ANGLE - ANGLE[:, None]) / params.LEVEL_SPREAD))  # [run, cluster]
    around = (1 - params.OUTLIER_SHARE) * around + params.OUTLIER_SHARE * WIDTH

    posterior = np.zeros_like(alleles)
    for p_case, counts in ((p_off, off), (1 - p_off, not_off)):
        evidence = alleles * counts ** power[:, None]
        for k in range(n_clusters):
            run = BROAD * np.delete(evidence @ around.T, k, axis=0).prod(axis=0)
            posterior[k] += p_case * (run @ around) * evidence[k]
    return normalised(posterior)
