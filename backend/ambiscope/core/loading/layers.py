"""Dividing a matrix's counts into spliced, unspliced and ambiguous, as the reads show them."""

from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import I32, I64
from ambiscope.base.counts import AMBIGUOUS, FeatureCounts
from ambiscope.core.jit import lean_kernel

_FOUND_IN_READS = 0.8  # of a barcode's counts, on average


def with_layers(matrix: FeatureCounts, reads: FeatureCounts, renumbered: I32) -> FeatureCounts:
    """The matrix's counts in the reads' layers, or as they are if the reads do not hold them.

    Both have the same barcodes, and `renumbered` is the matrix's index of each gene of the reads.
    """
    if reads.counts.shape[1] <= AMBIGUOUS or matrix.counts.shape[1] > 1:
        return matrix
    layers = np.zeros((len(matrix.feature), AMBIGUOUS + 1), np.int32)
    layers[:, AMBIGUOUS] = matrix.counts[:, 0]
    entry_of = np.full(len(matrix.ids), -1)
    gene = renumbered[reads.feature]
    found = _divide(matrix.start, matrix.feature, layers, reads.start, gene, reads.counts, entry_of)
    # A BAM cut down to cells would leave the soup with no unspliced molecules.
    enough = found >= _FOUND_IN_READS * np.count_nonzero(np.diff(matrix.start))
    return replace(matrix, counts=layers) if enough else matrix


@lean_kernel
def _divide(
    start: I64, gene: I32, layers: I32, read_start: I64, read_gene: I32, reads: I32, entry_of: I64
) -> float:
    """Move counts out of AMBIGUOUS. Returns the sum of each barcode's share found in the reads."""
    shares = 0.0
    for row in range(len(start) - 1):
        for entry in range(read_start[row], read_start[row + 1]):
            if read_gene[entry] >= 0:
                entry_of[read_gene[entry]] = entry
        found = total = 0
        for entry in range(start[row], start[row + 1]):
            left = layers[entry, AMBIGUOUS]
            total += left
            seen = entry_of[gene[entry]]
            if seen < read_start[row]:
                continue
            # Spliced comes first, since a matrix may count exons only.
            for layer in range(AMBIGUOUS):
                layers[entry, layer] = min(left, reads[seen, layer])
                left -= layers[entry, layer]
                found += layers[entry, layer]
            layers[entry, AMBIGUOUS] = left
            found += min(left, reads[seen, AMBIGUOUS])
        shares += found / max(total, 1)
    return shares
