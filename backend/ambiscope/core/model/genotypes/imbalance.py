"""Sites at which one donor shows a minor allele that neither their genotype nor the soup explains.

A heterozygote who expresses one allele far more is taken for a homozygote with much soup.
"""

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, Bool
from ambiscope.core.model.params import PSEUDO_COUNT, SIGNIFICANT_Z, SOUP_VARIATION


def imbalanced(calls: I32, fraction: F32, soup: F32, level: F64, error: float) -> Bool:
    """Per site. The members' `calls` are [donor, site, REF | ALT]; `fraction` is [donor, site]."""
    total, alt_is_own = calls.sum(axis=2), fraction > 0.5
    own, ambient = (np.where(alt_is_own, 1 - f, f) for f in (fraction, soup))
    # Where a gene is weak in one donor's cells, they have few calls, and more of those are soup.
    usual = np.outer(total.sum(axis=1), total.sum(axis=0)) / max(total.sum(), 1)
    rho = np.minimum(np.nan_to_num(level)[:, None] * np.maximum(usual / (total + 1e-9), 1), 1)
    homozygous = own < 1 / 4
    seen = homozygous * np.where(alt_is_own, calls[..., 0], calls[..., 1])
    expected = homozygous * total * (own + rho * (ambient - own) + error)
    # A gene that the soup is rich in shows in the other donors too.
    by_others = [x.sum(axis=0) - x + PSEUDO_COUNT for x in (seen, expected)]
    expected *= np.maximum(by_others[0] / by_others[1], 1)
    spread = np.sqrt(1 + expected + SOUP_VARIATION * expected**2)
    # An even heterozygote is a wrong genotype, which the donor's prior must be fitted to.
    uneven = total - 2 * seen > SIGNIFICANT_Z / 2 * np.sqrt(total)
    return np.asarray((uneven & (seen - expected > SIGNIFICANT_Z * spread)).any(axis=0))
