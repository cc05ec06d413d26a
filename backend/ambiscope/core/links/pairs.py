"""The pairs of a gene and a peak that are tested, and sums over nuclei for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ambiscope.base.arrays import F32, F64, I64, Array, Bool, row_of_items, starts_of
from ambiscope.core.inputs.annotations.intervals import Intervals

REACH = 500_000  # bases from a gene's start. The ambimux paper's, and Signac's
_GENES_AT_ONCE = 32
Report = Callable[[float], None]


@dataclass(frozen=True)
class Measured:
    """One modality's features in the nuclei, in the order of the genome."""

    counts: csr_array  # [feature, nucleus]
    depth: F64  # per nucleus, over all features, also those that are not here
    places: Intervals  # both modalities number their contigs alike, with -1 for none

    def dense(self, features: I64) -> F32:
        """[nucleus, feature]"""
        return np.asarray(self.counts[features].T.toarray(order="C"))


@dataclass(frozen=True)
class Pairs:
    gene: I64  # ascending
    peak: I64
    is_decoy: Bool  # the peak is on another chromosome, so that a link is chance or confounding

    @classmethod
    def of(cls, genes: Intervals, peaks: Intervals) -> Self:
        """Those within reach. Each has a decoy, whose peak is half the genome further on."""
        keys = (peaks.contig.astype(np.int64) << 32) + peaks.start
        lanes = genes.contig.astype(np.int64) << 32
        widest = (peaks.end - peaks.start).max(initial=0)
        first = np.searchsorted(keys, lanes + np.maximum(genes.start - REACH - widest, 0))
        sizes = (np.searchsorted(keys, lanes + genes.end + REACH) - first) * (genes.contig >= 0)
        starts = starts_of(sizes)
        gene = row_of_items(starts).astype(np.int64)
        peak = np.arange(len(gene)) + (first - starts[:-1])[gene]
        near = distances(genes.take(gene), peaks.take(peak)) <= REACH
        gene, peak = gene[near], peak[near]
        both = np.column_stack([peak, (peak + len(keys) // 2) % max(len(keys), 1)]).ravel()
        gene, is_decoy = gene.repeat(2), np.arange(len(both)) % 2 == 1
        kept = ~is_decoy | (peaks.contig[both] != genes.contig[gene])
        return cls(gene[kept], both[kept], is_decoy[kept])

    def blocks(self, report: Report) -> Iterator[tuple[slice, I64, I64]]:
        """Runs of pairs, with their genes and each pair's place among those."""
        edges = [*np.unique(self.gene, return_index=True)[1][::_GENES_AT_ONCE], len(self.gene)]
        for rows in map(slice, edges[:-1], edges[1:]):
            report(rows.start / len(self.gene))
            yield rows, *np.unique(self.gene[rows], return_inverse=True)


def distances(genes: Intervals, peaks: Intervals) -> I64:
    """From each gene's start to the nearest base of its peak."""
    gaps: I64 = np.maximum(peaks.start - genes.end, genes.start - peaks.end) + 1
    return gaps.clip(0)


def products(peaks: csr_array, peak: I64, values: Array, column: I64) -> F64:
    """Each pair's peak times its column of `values[nucleus, gene]`. Neighbours share peaks."""
    rows, row = np.unique(peak, return_inverse=True)
    return np.asarray((peaks[rows] @ values)[row, column], np.float64)
