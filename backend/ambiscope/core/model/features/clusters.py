"""Clusters of similar cells, and the droplets that hold cells of two clusters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, Bool
from ambiscope.core.model import params
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.model.features.embedding import embed
from ambiscope.core.model.numerics.directions import find_rays

_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Clusters:
    """Numbered by size. Every tested droplet has one, which for an empty one means nothing."""

    first: I64
    second: I64  # of a second cell, else -1
    second_part: F64  # that cell's share of the droplet's own molecules, roughly
    members: Bool  # the droplets that a cluster's profile is learned from
    cell_type: I32  # per cluster: the user's, or -1

    @property
    def count(self) -> int:
        return len(self.cell_type)

    @property
    def mixed(self) -> F64:
        """Per cluster, the chance that it hides several types, being too small to be split."""
        return np.minimum(2 * params.FEW / (self.members @ self.parts + 1), 1) ** 2

    @cached_property
    def parts(self) -> F64:
        """[droplet, cluster]: each row adds up to 1."""
        clusters, part = np.arange(self.count), self.second_part[:, None]
        first, second = self.first[:, None] == clusters, self.second[:, None] == clusters
        return np.asarray(first * (1 - part) + second * part)


def find_clusters(
    features: DropletFeatures, cells: Bool, p_doublet: F64, given: I32, threads: int
) -> Clusters:
    """`cells` seem to be single cells. `given` numbers the user's cell types, with -1 for none.

    A type may be split, never mixed. One too small for a cluster counts as none.
    """
    sizes = np.bincount(given[cells] + 1, minlength=given.max() + 2)[1:]
    largest = np.argsort(-sizes, kind="stable")[: 2 * params.MOST_CLUSTERS]
    given = np.where(np.isin(given, largest[sizes[largest] >= params.FEW]), given, -1)
    sample = np.flatnonzero(cells)
    every = 1 + len(sample) // params.MOST_DROPLETS
    points, n_features = embed(features, sample[::every], threads)
    points = np.column_stack([points, np.full(len(points), 1e-3, np.float32)])  # at least one axis

    by_type = {}
    for kind in np.unique(given[cells]):
        mine = sample[given[sample] == kind]
        if len(mine) >= min(params.FEW, len(sample)):
            most = 1 + params.MOST_CLUSTERS * len(mine) // (len(sample) + 1)
            cost = params.SPLIT_COST * n_features
            by_type[kind] = find_rays(points[mine[::every]], params.FEW, 1, most, cost)
    rays = np.vstack(list(by_type.values()))
    kinds = np.repeat(list(by_type), [len(found) for found in by_type.values()]).astype(np.int32)
    allowed = (given[:, None] == kinds) | ~np.isin(given, kinds)[:, None]
    first = np.where(allowed, points @ rays.T, -np.inf).argmax(axis=1)
    by_size = np.argsort(-np.bincount(first[cells], minlength=len(rays)), kind="stable")
    rays, kinds, first = rays[by_size], kinds[by_size], np.argsort(by_size)[first]

    second, part, score = _partners(points, rays, first, cells)
    # One cell read as two only loses precision. Two read as one seem to hold more soup, which then
    # explains away their alleles. So a droplet in doubt is read as two if it clearly leans.
    in_doubt = (p_doublet > 1 - params.CALL_POSTERIOR) & (score > params.SIGNIFICANT_Z / 2)
    pair = (p_doublet > 0.5) & (score > 0) | in_doubt
    second = np.where(pair, second, -1)
    return Clusters(first, second, part * pair, cells & ~pair, kinds)


def _partners(points: F32, rays: F32, first: I64, cells: Bool) -> tuple[I64, F64, F64]:
    """The other cluster that each droplet leans to most, that one's part, and the lean's score."""
    along, cosine = points @ rays.T, (rays @ rays.T)[first]
    own = np.take_along_axis(along, first[:, None], axis=1)
    sine = np.sqrt(np.maximum(1 - cosine**2, 1e-3))
    lean, score = (along - own * cosine) / sine, np.zeros(along.shape)
    for cluster in np.unique(first[cells]):
        here = first == cluster
        usual = np.median(np.abs(lean[here & cells]), axis=0) * _MAD_TO_SD
        score[here] = lean[here] / np.maximum(usual, 1)
    score[np.arange(len(first)), first] = 0
    best = np.arange(len(first)), score.argmax(axis=1)
    amount = np.maximum(lean[best] / sine[best], 0)
    rest = np.maximum(own[:, 0] - amount * cosine[best], 0)
    return best[1], amount / (amount + rest + 1e-9), score[best]
