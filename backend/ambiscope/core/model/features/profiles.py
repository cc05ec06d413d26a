"""Each cluster's mean profile as it was observed, soup and all, beside the soup's own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, Array
from ambiscope.core.model.empties import typical_depth
from ambiscope.core.model.features.clusters import Clusters
from ambiscope.core.model.features.counts import DropletFeatures


@dataclass(frozen=True)
class ClusterProfiles:
    features: DropletFeatures
    clusters: Clusters
    soup: F64  # [feature]
    observed: F64  # [cluster, feature]; the soup's for a cluster with no molecules
    molecules: F64  # [cluster]: the sum of its members' weights

    @classmethod
    def of(cls, features: DropletFeatures, clusters: Clusters) -> Self:
        members = np.flatnonzero(clusters.members)
        sums = features.sums(members, clusters.first[members], clusters.count)
        soup, total = features.soup(sums), sums.sum(axis=1, keepdims=True)
        observed = np.where(total > 0, sums / np.maximum(total, 1e-9), soup)
        return cls(features, clusters, soup, observed, total[:, 0])

    @cached_property
    def dispersion(self) -> float:
        """A typical feature's variance within clusters, beyond sampling, over its squared mean."""
        features, members = self.features, np.flatnonzero(self.clusters.members)
        rows = features.rows[members]
        per_pair = (features.weight * features.per_molecule**2)[members]
        squares = features.matrix.column_sums(rows, per_pair, squared=True)[0]
        squares -= features.matrix.column_sums(rows, per_pair)[0]
        expected = self.molecules @ self.observed**2 + 1e-12
        worth = 1 / (expected + self.molecules.sum() / typical_depth(features.depth) ** 2)
        return float(np.clip(worth @ squares / (worth @ expected) - 1, 1e-2, 1))

    @cached_property
    def unlike_soup(self) -> F64:
        """Per cluster, the chi-squared distance less what sampling adds, and at least its error."""
        features, members = self.features, np.flatnonzero(self.clusters.members)
        rows, cluster = features.rows[members], self.clusters.first[members]
        chance = features.matrix.row_sums(rows, 1 / self.soup)
        chance *= (features.weight * features.per_molecule)[members] ** 2
        total = np.maximum(self.molecules, 1)
        chance = np.bincount(cluster, chance, len(total)) / total**2
        error = np.sqrt(2 * np.maximum(self.observed.any(axis=0).sum(), 1)) / total
        return np.asarray(np.maximum(self.observed**2 @ (1 / self.soup) - 1 - chance, error))

    @cached_property
    def member_weights(self) -> F64:
        """[cluster, droplet]: a droplet's share in the profile. Each row adds up to 1."""
        return self.weights_of(self.clusters.members)

    def weights_of(self, counted: Array) -> F64:
        """The same, if each droplet counted so far."""
        weights = self.clusters.parts.T * (self.features.weight * counted + 1e-12)
        return np.asarray(weights / (weights.sum(axis=1, keepdims=True) + 1e-300))
