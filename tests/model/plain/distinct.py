"""Whether a learned donor is somebody new: equations 14 and 42."""

import numpy as np

from ambiscope.core.model import params
from tests.model.plain.genotype_priors import COPIES, pooled, population


def same_or_kin(genotypes, mine, others, level, share, rest, p, eta):
    """The difference in equation 14. `mine` and `rest` are first calls as [site, REF | ALT]."""
    alt = (level * others[:, None] + (1 - level + level * share) * COPIES).clip(0.001, 0.999)
    reads = (1 - alt) ** mine[:, :1] * alt ** mine[:, 1:]
    least = params.LEAST_FREQUENCY
    anyone = population(pooled(rest, p).clip(least, 1 - least), eta)
    y = (reads * genotypes).sum(axis=1) / (reads * anyone).sum(axis=1)
    w = min(params.WRONG_GENOTYPES + level, params.USUAL_RHO)
    same, kin = (np.log(t * y + 1 - t).sum() for t in (1 - w, params.KIN))
    return same - kin


def odds_of_one_cell(depth, parents_depth, singlets):
    n, theirs, parents = len(depth), np.log1p(depth), np.log1p(parents_depth)
    m, x = 2 * singlets.prod() / (singlets.sum() + n), theirs.mean() - parents.mean()
    by_depth = n * np.log(2) * (np.log(2) / 2 - x) / parents.var()
    return by_depth + (n > m + 1) * (n * np.log(n / (m + 1)) - n + m)
