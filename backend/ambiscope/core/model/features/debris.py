"""Droplets of pure soup that are as deep as cells.

Depth alone calls a cell line, all of whose cells are like the soup. Where the cells differ from
the soup, a droplet that does not may as well be debris.
"""

from collections.abc import Sequence

import numpy as np

from ambiscope.base.arrays import F64, Bool
from ambiscope.core.model import params
from ambiscope.core.model.features.clusters import Clusters
from ambiscope.core.model.features.levels import Scarcity, fit_levels
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.rho.grid import WIDTH, interval, updated

Modalities = Sequence[tuple[ClusterProfiles, Scarcity]]


def debris_chance(modalities: Modalities, like_soup: Bool, if_empty: F64) -> F64:
    """Equation 40: per droplet, the share of debris among those of its cluster `like_soup`.

    `if_empty` is the log of equation 17.
    """
    most = max(_distinctness(*each) for each in modalities)
    clusters, evidence = modalities[0][0].clusters, np.exp(if_empty[like_soup])
    cluster, share = clusters.first[like_soup], np.full(clusters.count, most / 2)
    sizes = np.bincount(cluster, minlength=clusters.count) + params.PSEUDO_COUNT
    for _ in range(params.MOST_STEPS):
        odds = evidence * (share / (1 - share))[cluster]
        found = np.bincount(cluster, odds / (1 + odds), clusters.count)
        share = np.minimum((found + params.PSEUDO_COUNT * most / 2) / sizes, most)
    return share[clusters.first]


def discounted(modalities: Modalities, debris: F64, if_empty: F64) -> F64:
    """`if_empty`, as far as the soup is known. The mean of one lineage's cells is not the soup."""
    known = max(each.p_off if each.soup_error else 1 for _, each in modalities)
    odds = np.exp(if_empty) * debris / (1 - debris)
    return np.asarray(if_empty + np.log(known + 1e-300) - np.log1p(odds * (1 - known)))


def may_be_soup(modalities: Modalities) -> Bool:
    """Per droplet, whether its cluster differs from the cells' mean only as the real soup may.

    Such a cluster has no features that are off, where the others have.
    """
    found = []
    for profiles, scarcity in modalities:
        apart = scarcity.ceiling > fit_levels(scarcity)[1] + params.NOTABLE_RHO
        found.append(apart[profiles.clusters.first] & (scarcity.soup_error > 0))
    return np.asarray(np.all(found, axis=0))


def swayed_by(clusters: Clusters, doubted: Bool) -> bool:
    """Whether the `doubted` droplets are enough to bend a cluster's profile, and are not all."""
    cluster, doubted = clusters.first[clusters.members], doubted[clusters.members]
    least = np.maximum(params.NOTABLE_SHARE * np.bincount(cluster), params.PSEUDO_COUNT)
    return bool((np.bincount(cluster, doubted) >= least).any() and not doubted.all())


def _distinctness(profiles: ClusterProfiles, scarcity: Scarcity) -> float:
    """From 0 if the clusters may all be like the soup, to 1 if each lacks some of its features."""
    highest = interval(updated(WIDTH.astype(np.float32), scarcity.curves))[2]
    return float(np.average(1 - highest, weights=profiles.molecules + 1e-9))
