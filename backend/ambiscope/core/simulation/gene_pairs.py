"""Genes that make an aligner's work hard: paralogues, and genes that overlap."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I64
from ambiscope.core.simulation.genome import Genome

# The shares of the nuclear genes that are in a pair of each kind.
_PARALOGUES, _OVERLAPPING = 0.1, 0.1
_DIVERGENCE = (0.005, 0.05)


@dataclass(frozen=True)
class GenePairs:
    """No gene is in two pairs."""

    paralogues: I64  # [pair, (original, copy)]
    divergence: F64  # per pair of paralogues: the share of the copy's bases that were changed
    overlapping: I64  # [pair, (first, second)]


def pair_genes(genome: Genome, rng: Generator) -> tuple[Genome, GenePairs]:
    """A copy takes its original's exons and strand, and an overlapping gene moves left."""
    exons, reverse = genome.exons.copy(), genome.reverse.copy()
    contig, _ = genome.locate(genome.genes.spans[:, 0])
    nuclear = np.flatnonzero(~genome.on("chrM", genome.genes.spans[:, 0]))

    firsts = nuclear[:-1:2]
    firsts = rng.permutation(firsts[contig[firsts] == contig[firsts + 1]])
    first = np.sort(firsts[: round(len(nuclear) * _OVERLAPPING / 2)])
    # The second starts in the first's last exon. Every other pair shares a strand.
    exons[first + 1] += (exons[first, -1].sum(axis=1) // 2 - exons[first + 1, 0, 0])[:, None, None]
    reverse[first + 1] = reverse[first] ^ (np.arange(len(first)) % 2 == 1)
    overlapping = np.column_stack([first, first + 1])

    free = rng.permutation(np.setdiff1d(nuclear, overlapping))
    paralogues = free[: 2 * round(len(nuclear) * _PARALOGUES / 2)].reshape(-1, 2)
    original, copy = paralogues.T
    exons[copy] = exons[original] + (exons[copy, 0, 0] - exons[original, 0, 0])[:, None, None]
    reverse[copy] = reverse[original]

    genes = replace(genome.genes, spans=np.column_stack([exons[:, 0, 0], exons[:, -1, 1]]))
    pairs = GenePairs(paralogues, np.geomspace(*_DIVERGENCE, len(paralogues)), overlapping)
    return replace(genome, genes=genes, exons=exons, reverse=reverse), pairs
