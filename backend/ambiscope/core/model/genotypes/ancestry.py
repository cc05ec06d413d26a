"""The prior of each learned donor's genotypes, from whom they resemble.

Without it, a sibling's cells fit the genotyped donor better than themselves wherever they have
few reads. Each allele is a copy of a genotyped donor's, or drawn from the pooled reads, or plain
REF or ALT. The shares of these origins are fitted at the best covered sites.
"""

import numpy as np

from ambiscope.base.arrays import F32, I64, U8, starts_of
from ambiscope.base.counts import CERTAIN
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.genotypes.given import filled, given_alleles
from ambiscope.core.model.genotypes.posterior import GenotypePrior
from ambiscope.core.model.numerics.optimise import minimise_on_simplex
from ambiscope.core.model.params import FEW, LEAST_FREQUENCY, PSEUDO_COUNT


def allele_origins(prior: GenotypePrior, found: BaseCalls) -> F32:
    """[site, origin]: the ALT fraction of each genotyped donor, of the pool, and 0 and 1."""
    genotyped, _ = filled(*given_alleles(prior.given[:, : prior.n_genotyped]), prior.frequency)
    start, calls = found.by_site
    alt, total = (np.diff(starts_of(x)[start]) for x in (calls["allele"], calls["history"] == 0))
    alt = total * alt / np.maximum(np.diff(start), 1)  # a droplet counts once
    pooled = (alt + PSEUDO_COUNT * prior.frequency) / (total + PSEUDO_COUNT)
    # These include each droplet's own reads, so a donor who leans on them seems to be in every
    # droplet. That is harmless where all donors do, or where many droplets cover the site.
    pooled = np.where((total >= FEW) | (prior.n_genotyped == 0), pooled, prior.frequency)
    return np.column_stack([genotyped, pooled, 0 * pooled, 0 * pooled + 1]).astype(np.float32)


def with_ancestry(prior: GenotypePrior, origins: F32, fraction: F32, best_sites: I64) -> U8:
    """Equation 13: `prior.given`, with the learned donors' columns filled in."""
    design, given = origins[best_sites].astype(np.float64), prior.given.copy()
    curvature = design.T @ design + np.eye(design.shape[1])
    for donor in range(prior.n_genotyped, fraction.shape[1] - 1):
        shares = minimise_on_simplex(curvature, fraction[best_sites, donor] @ design)
        p = np.clip(origins @ shares.astype(np.float32), LEAST_FREQUENCY, 1 - LEAST_FREQUENCY)
        for copies, chance in enumerate(((1 - p) ** 2, 2 * p * (1 - p), p**2)):
            given[:, donor, copies] = np.ceil(chance * (CERTAIN - 1))
    return given
