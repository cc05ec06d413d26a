"""From a sample of cells to a rule that gives any cell its cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.core.cell_types.communities import aligned, communities
from ambiscope.core.cell_types.components import PrincipalComponents, find_components
from ambiscope.core.cell_types.markers import joined
from ambiscope.core.model.params import MIN_MOLECULES
from ambiscope.core.sparse import CountMatrix

# The size of a sample that is worth its time and memory.
MOST_CELLS, MOST_ENTRIES = 20_000, 40_000_000


@dataclass(frozen=True)
class CellTypes:
    """Linear discriminants on the components, which discount whatever varies within clusters."""

    components: PrincipalComponents | None  # None where there is one cluster
    weights: F64  # [axis, cluster]
    offsets: F64

    def assign(self, counts: CountMatrix) -> I64:
        """Each cell's cluster, or -1 if it has no counts."""
        if self.components is None:
            return np.where(counts.totals > 0, 0, -1)
        scores = self.components.of(counts) @ self.weights + self.offsets
        return np.where(counts.totals > 0, scores.argmax(axis=1), -1)


def telling_modality(depth: Mapping[Modality, float]) -> Modality:
    """By the cells' median molecules: genes, unless only the peaks are deep enough."""
    return max(depth, key=lambda m: (min(depth[m], MIN_MOLECULES), not TRAITS[m].mostly_outside))


def evenly(rows: I64, most: int) -> I64:
    """At most so many of the rows, at even steps."""
    return rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.int64))


def numbered_by_size(code: I64, counted: Bool) -> tuple[I64, tuple[str, ...]]:
    """The clusters numbered anew from the largest, and their names. -1 stays for none."""
    found = np.unique(code[code >= 0])
    sizes = np.bincount(code[counted & (code >= 0)], minlength=code.max() + 1)[found]
    place = np.full(code.max() + 2, -1)
    place[found[np.argsort(-sizes, kind="stable")]] = np.arange(len(found))
    return place[code], tuple(f"cluster {number + 1}" for number in range(len(found)))


def find_types(
    counts: CountMatrix, batches: Sequence[I64], modality: Modality, threads: int = 1
) -> CellTypes:
    """`counts` are corrected, of singlets. What differs between `batches` makes no cluster."""
    with threadpool_limits(1):  # so that the clusters do not depend on the threads
        components = find_components(counts, modality)
        if components is None:
            return CellTypes(None, np.zeros((0, 1)), np.zeros(1))
        points = components.of(counts)
        cluster = joined(counts, communities(aligned(points, batches, threads)))
    sizes = np.bincount(cluster)
    means = np.array([points[cluster == k].mean(axis=0) for k in range(len(sizes))], np.float64)
    weights = np.linalg.pinv(np.cov((points - means[cluster]).T), hermitian=True) @ means.T
    return CellTypes(components, weights, np.log(sizes) - (means * weights.T).sum(axis=1) / 2)
