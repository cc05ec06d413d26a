"""The share of debris: equation 40."""

import numpy as np
from scipy import optimize

from ambiscope.core.model import params
from tests.model.plain.grid import RHO, WIDTH, quantiles, updated
from tests.model.plain.levels import level_posterior


def distinctness(found, expected, sizes):
    """2 ε₀, from K, X and T of every cluster."""
    densities = updated(WIDTH, np.outer(found, np.log(RHO)) - np.outer(expected, RHO))
    highest = np.array([quantiles(each, (1 + params.INTERVAL) / 2) for each in densities])
    return np.average(1 - highest, weights=sizes)


def posterior(share, evidence):
    return share * evidence / (share * evidence + 1 - share)


def share(evidence, most):
    """ε, from E of a cluster's droplets that are like the soup."""

    def excess(x):
        total = posterior(x, evidence).sum() + params.PSEUDO_COUNT * most / 2
        return total / (len(evidence) + params.PSEUDO_COUNT) - x

    return min(optimize.brentq(excess, 0, 1), most)


def like_the_real_soup(found, expected, p_off):
    """The clusters in which E is at least 1, where the soup's profile is the cells' mean."""
    no_alleles = np.zeros(len(found)), np.full(len(found), 1e6)
    by_case = level_posterior(found, expected, p_off, *no_alleles, params.SOUP_VARIATION**0.5)
    level = np.array([quantiles(each, 0.5) for each in by_case.sum(axis=0)])
    return found / expected - level > params.NOTABLE_RHO
