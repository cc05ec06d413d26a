"""Correction: equations 32 and 33."""

import numpy as np
from scipy import stats

from ambiscope.core.model import params
from tests.model.plain.grid import normalised

LADDER = np.geomspace(1 / params.OWN_RANGE, params.OWN_RANGE, params.FEW - 1)
MULTIPLES = np.append(0, LADDER)


def profiles(counts, a, soup_counts, level):
    """One cluster's q and a, from its members' summed counts."""
    half_step = np.log(LADDER[1] / LADDER[0]) / 2
    shape = 1 / (1 / (soup_counts[:, None] + params.PSEUDO_COUNT) + (MULTIPLES > 0) * half_step**2)
    pure, rates = counts.sum() * a, level + (1 - level) * MULTIPLES
    mean = np.outer(pure, rates)

    def posterior(seen, frequencies):
        logs = stats.nbinom.logpmf(seen[:, None], shape, shape / (shape + mean))
        return normalised(frequencies * np.exp(logs - logs.max(axis=1, keepdims=True)))

    frequencies = even = np.full(len(MULTIPLES), 1 / len(MULTIPLES))
    for _ in range(params.MOST_STEPS):
        frequencies = normalised(posterior(counts, frequencies)[pure > 0.5].sum(axis=0) + even)
    seen = np.maximum(counts, 1)
    p, r = posterior(seen, frequencies), rates * (shape + seen[:, None]) / (shape + mean)
    f = p[:, 0] + (p * np.minimum(level / r, 1))[:, 1:].sum(axis=1)
    a = a * (1 - p[:, 0] + p[:, 0] * r[:, 0] / level)
    return a * level * (1 - f) / (f * (1 - level)), a


def removed(counts, rho, q, a):
    """Equation 33, before rounding. All but `rho` are [droplet, feature]."""
    depth, rho = counts.sum(axis=1, keepdims=True), rho[:, None]
    ambient, own = depth * rho * a, depth * (1 - rho) * q
    most = 1 + ambient + params.SIGNIFICANT_Z * np.sqrt(ambient)
    return np.minimum(counts * ambient / (ambient + own), most)
