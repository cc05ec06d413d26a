"""Whether a learned donor is somebody new: equations 14 and 42."""

import numpy as np

from ambiscope.core.model import params
from tests.model.plain.genotype_priors import COPIES, pooled, population


def same_or_kin(i, j, calls, fraction, levels, shares, p, eta, posterior=None):
    """The difference in equation 14. Donor j is a learned one unless their `posterior` is given.

    `calls` are the sampled ones as [donor, site, REF | ALT], and the last are of no member.
    """

    def reads(k):
        others = np.delete(fraction * shares, k, axis=1).sum(axis=1)
        alt = levels[k] * others[:, None] + (1 - levels[k] + levels[k] * shares[k]) * COPIES
        alt = alt.clip(0.001, 0.999)
        return (1 - alt) ** calls[k][:, :1] * alt ** calls[k][:, 1:]

    def anyone(alleles):
        least = params.LEAST_FREQUENCY
        return population(pooled(alleles, p).clip(least, 1 - least), eta)

    def expressed(k):
        usual = calls[k].sum() * calls.sum(axis=(0, 2)) / calls.sum()
        soup = levels[k] * (usual + 1) / (calls[k].sum(axis=1) + 1)
        return ((1 - soup) / (1 - levels[k])).clip(0, 1)

    rest = calls.sum(axis=0) - calls[i]
    if posterior is None:
        posterior = anyone(rest - calls[j]) * reads(j)
        posterior /= posterior.sum(axis=1, keepdims=True)
        rest = rest - calls[j] + 2 * np.column_stack([1 - posterior @ COPIES, posterior @ COPIES])
    y = (reads(i) * posterior).sum(axis=1) / (reads(i) * anyone(rest)).sum(axis=1)
    w, e = min(params.WRONG_GENOTYPES + levels[i], params.USUAL_RHO), expressed(i) * expressed(j)
    same, kin = (np.log(t * e * y + 1 - t * e).sum() for t in (1 - w, params.KIN))
    return same - kin


def odds_of_one_cell(depth, parents_depth, singlets):
    n, theirs, parents = len(depth), np.log1p(depth), np.log1p(parents_depth)
    m, x = 2 * singlets.prod() / (singlets.sum() + n), theirs.mean() - parents.mean()
    by_depth = n * np.log(2) * (np.log(2) / 2 - x) / parents.var()
    return by_depth + (n > m + 1) * (n * np.log(n / (m + 1)) - n + m)
