"""From a sample of cells to a rule that gives any cell its cluster."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ambiscope.base.arrays import F64, I64
from ambiscope.base.counts import Modality
from ambiscope.core.cell_types.components import Components, find_components, totals
from ambiscope.core.cell_types.markers import joined

# The size of a sample that is worth its time and memory.
MOST_CELLS, MOST_ENTRIES = 20_000, 40_000_000
_FEATURES: dict[Modality, int] = {"rna": 2000, "atac": 20_000}  # a peak says less than a gene


@dataclass(frozen=True)
class CellTypes:
    """Linear discriminants on the components, which discount whatever varies within clusters."""

    components: Components | None  # None where there is one cluster
    weights: F64  # [axis, cluster]
    offsets: F64

    def assign(self, counts: sparse.csr_matrix) -> I64:
        """Each cell's cluster, or -1 if it has no counts."""
        if self.components is None:
            return np.where(totals(counts) > 0, 0, -1)
        scores = self.components.of(counts) @ self.weights + self.offsets
        return np.where(totals(counts) > 0, scores.argmax(axis=1), -1)


def find_types(
    counts: sparse.csr_matrix, batches: Sequence[I64], modality: Modality, threads: int = 1
) -> CellTypes:
    """`counts` are corrected, of singlets. What differs between `batches` makes no cluster."""
    from ambiscope.core.cell_types.communities import aligned, communities  # slow to import

    with threadpool_limits(1):  # so that the clusters do not depend on the threads
        components = find_components(counts, _FEATURES[modality])
        if components is None:
            return CellTypes(None, np.zeros((0, 1)), np.zeros(1))
        points = components.of(counts)
        cluster = joined(counts, communities(aligned(points, batches, threads)))
    sizes = np.bincount(cluster)
    means = np.array([points[cluster == k].mean(axis=0) for k in range(len(sizes))], np.float64)
    weights = np.linalg.pinv(np.cov((points - means[cluster]).T), hermitian=True) @ means.T
    return CellTypes(components, weights, np.log(sizes) - (means * weights.T).sum(axis=1) / 2)
