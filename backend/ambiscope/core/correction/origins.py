"""Each cluster's molecules, feature by feature, split into the cells' own and the soup's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, Array
from ambiscope.base.profiles import Profiles
from ambiscope.core.model.features.counts import blend_weights
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.params import FEW, MOST_DROPLETS, MOST_STEPS, OWN_RANGE, PSEUDO_COUNT
from ambiscope.core.threads import map_threads

# A feature's own expression as a multiple of the soup's. The first is a feature that is off.
_OWN = np.append(0, np.geomspace(1 / OWN_RANGE, OWN_RANGE, FEW - 1)).astype(np.float32)
# Each multiple varies by half a step, so that they leave no gaps. This is the squared CV.
_BETWEEN_STEPS = (_OWN[:, None] > 0) * np.float32(np.log(_OWN[2] / _OWN[1]) / 2) ** 2


@dataclass(frozen=True)
class Origins:
    """[cluster, feature]: the two profiles, q and a, as each cluster's molecules bear them out."""

    own: F32
    ambient: F32

    @classmethod
    def of(cls, profiles: ClusterProfiles, rho: F64, threads: int = 1) -> Self:
        """`rho` is per droplet."""
        features, clusters = profiles.features, profiles.clusters
        members = np.flatnonzero(clusters.members)
        cluster, depth = clusters.first[members], features.depth[members]
        counts = features.matrix.column_sums(features.rows[members], 1, cluster, clusters.count)
        ambient = np.bincount(cluster, rho[members] * depth, clusters.count)
        levels = np.clip(ambient / np.maximum(counts.sum(axis=1), 1), 1e-4, 1 - 1e-2)
        error = (1 / (features.soup_counts + PSEUDO_COUNT)).astype(np.float32)
        found = map_threads(
            lambda k: _split(counts[k], profiles.soup, levels[k], error),
            range(clusters.count),
            threads,
        )
        return cls(*(np.array(part, np.float32) for part in zip(*found, strict=True)))


def _split(counts: F64, soup: F64, rho: float, error: F32) -> tuple[F64, F64]:
    """Equation 32: the own and the ambient profile of molecules that are a share `rho` of soup.

    For a common feature this is subtraction. For a rare one subtraction is mostly noise, so the
    other features show how often one is off. `error` is the soup's squared relative error.
    """
    expected = soup * max(counts.sum(), 1.0)
    rates, shapes = (
        (rho + (1 - rho) * _OWN).astype(np.float32)[:, None],
        1 / (error + _BETWEEN_STEPS),
    )

    def likelihood(features: Array, seen: F64) -> tuple[Array, Array]:
        """[multiple, feature]: negative binomial, and the rate that each multiple then has."""
        shape, mean = shapes[:, features], rates * expected[features].astype(np.float32)
        seen32 = seen.astype(np.float32)
        # The shapes differ, so their gamma functions do not cancel: these are Stirling's.
        log = (shape + seen32 - 0.5) * np.log1p(seen32 / shape) + seen32 * np.log(rates)
        log -= (shape + seen32) * np.log1p(mean / shape)
        weights = np.exp(np.maximum(log - log.max(axis=0), np.log(1e-13), dtype=np.float32))
        return weights, rates * (shape + seen32) / (shape + mean)

    telling = np.flatnonzero(expected > 0.5)
    # Evenly by abundance, so that the features' order does not matter.
    telling = telling[np.argsort(expected[telling])][:: 1 + len(telling) // MOST_DROPLETS]
    weights, _ = likelihood(telling, counts[telling])
    prior: Array = np.full(len(_OWN), 1 / len(_OWN), np.float32)
    for _ in range(MOST_STEPS):
        prior = (prior * (weights @ (1 / (prior @ weights))) + 1 / len(_OWN)) / (len(telling) + 1)

    # The split is used only on molecules that were seen, so there was at least one.
    weights, rate = likelihood(np.arange(len(soup)), np.maximum(counts, 1))
    weights *= prior[:, None]
    weights /= weights.sum(axis=0)
    shares = np.minimum(np.float32(rho) / rate, 1)
    shares[0] = 1
    share = np.clip(np.einsum("jg,jg->g", weights, shares, dtype=np.float64), 1e-6, 1 - 1e-6)
    ambient = soup * (weights[0] * rate[0] / rho + 1 - weights[0])
    return ambient * rho * (1 - share) / (share * (1 - rho)), ambient


def own_profiles(found: ClusterProfiles, origins: Origins, rho: F64, names: list[str]) -> Profiles:
    """For the dashboard. Clusters with one of `names` are merged."""
    levels = (found.member_weights @ rho)[:, None]
    own = (1 - levels) * origins.own
    molecules = found.observed * found.molecules[:, None] * own / (own + levels * origins.ambient)
    distinct = list(dict.fromkeys(names))
    number = np.array([distinct.index(name) for name in names])
    merged = (number == np.arange(len(distinct))[:, None]) @ molecules
    merged /= np.maximum(merged.sum(axis=1, keepdims=True), 1e-300)
    shares = blend_weights(found.soup, merged).astype(np.float32)
    return Profiles(found.soup.astype(np.float32), tuple(distinct), merged.astype("f4"), shares)
