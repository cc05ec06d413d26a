"""Whether a learned donor is somebody new: equations 14, 15 and 43."""

from itertools import product

import numpy as np
from scipy.stats import beta

from ambiscope.core.model import params
from tests.model.plain.genotype_priors import COPIES, pooled, population


def same_or_kin(i, j, calls, fraction, levels, shares, p, eta, posterior=None):
    """The difference in equation 14, for the first of donors j.

    That is a learned one unless their `posterior` is given. `calls` are the sampled ones as
    [donor, site, REF | ALT], and the last are of no member.
    """
    e, j = np.prod([_expressed(k, calls, levels) for k in (i, *j)], axis=0), j[0]

    def reads(k):
        others = np.delete(fraction * shares, k, axis=1).sum(axis=1)
        alt = levels[k] * others[:, None] + (1 - levels[k] + levels[k] * shares[k]) * COPIES
        alt = alt.clip(0.001, 0.999)
        return (1 - alt) ** calls[k][:, :1] * alt ** calls[k][:, 1:]

    rest = calls.sum(axis=0) - calls[i]
    if posterior is None:
        posterior = _anyone(rest - calls[j], p, eta) * reads(j)
        posterior /= posterior.sum(axis=1, keepdims=True)
        rest = rest - calls[j] + 2 * np.column_stack([1 - posterior @ COPIES, posterior @ COPIES])
    y = (reads(i) * posterior).sum(axis=1) / (reads(i) * _anyone(rest, p, eta)).sum(axis=1)
    return _difference(y, e, levels[i])


def same_in_any_soup(i, j, calls, coverage, soup, levels, p, eta):
    """The same with equation 15. `coverage` is the number of all calls, as [donor, site]."""

    def reads(k, s, copies):
        r = _site_rho(k, coverage, levels)
        alt = ((1 - r) * copies / 2 + r * s).clip(0.001, 0.999)
        return (1 - alt) ** calls[k][:, 0] * alt ** calls[k][:, 1]

    rest, one, two = calls.sum(axis=0) - calls[i] - calls[j], 0, 0
    for s, x in product(beta(0.5, 0.5).ppf((np.arange(8) + 0.5) / 8), range(3)):
        first = s**soup * (1 - s) ** (1 - soup) * _anyone(rest, p, eta)[:, x] * reads(j, s, x)
        second = _anyone(rest + np.array([2 - x, x]), p, eta)
        one += first * reads(i, s, x)
        two += first * sum(second[:, z] * reads(i, s, z) for z in range(3))
    return _difference(one / two, 1, levels[i])


def _difference(y, e, level):
    w = min(params.WRONG_GENOTYPES + level, params.USUAL_RHO)
    same, kin = (np.log(t * e * y + 1 - t * e).sum() for t in (1 - w, params.KIN))
    return same - kin


def _anyone(alleles, p, eta):
    least = params.LEAST_FREQUENCY
    return population(pooled(alleles, p).clip(least, 1 - least), eta)


def _site_rho(k, n, levels):
    m = n[k].sum() * n.sum(axis=0) / n.sum()
    return np.minimum(levels[k] * (m + 1) / (n[k] + 1), 1)


def _expressed(k, calls, levels):
    return ((1 - _site_rho(k, calls.sum(axis=2), levels)) / (1 - levels[k])).clip(0, 1)


def odds_of_one_cell(depth, parents_depth, singlets):
    n, theirs, parents = len(depth), np.log1p(depth), np.log1p(parents_depth)
    m, x = 2 * singlets.prod() / (singlets.sum() + n), theirs.mean() - parents.mean()
    by_depth = n * np.log(2) * (np.log(2) / 2 - x) / parents.var()
    return by_depth + (n > m + 1) * (n * np.log(n / (m + 1)) - n + m)
