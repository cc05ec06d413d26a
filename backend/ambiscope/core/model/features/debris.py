"""Droplets of pure soup that are as deep as cells.

Depth alone calls a cell line, all of whose cells are like the soup. Where the cells differ from
the soup, a droplet that does not may as well be debris.
"""

from collections.abc import Sequence

import numpy as np

from ambiscope.base.arrays import F64, Bool
from ambiscope.core.model import params
from ambiscope.core.model.features.levels import Scarcity
from ambiscope.core.model.features.profiles import ClusterProfiles


def debris_chance(
    modalities: Sequence[tuple[ClusterProfiles, Scarcity]], like_soup: Bool, if_empty: F64
) -> F64:
    """Equation 39: per droplet, the share of debris among those of its cluster `like_soup`.

    `if_empty` is the log of equation 16.
    """
    usual = max(np.average(1 - s.ceiling, weights=p.molecules + 1e-9) for p, s in modalities) / 2
    clusters, evidence = modalities[0][0].clusters, np.exp(if_empty[like_soup])
    cluster, share = clusters.first[like_soup], np.full(clusters.count, usual)
    sizes = np.bincount(cluster, minlength=clusters.count) + params.PSEUDO_COUNT
    for _ in range(params.MOST_STEPS):
        odds = evidence * (share / (1 - share))[cluster]
        found = np.bincount(cluster, odds / (1 + odds), clusters.count)
        share = (found + params.PSEUDO_COUNT * usual) / sizes
    return share[clusters.first]
