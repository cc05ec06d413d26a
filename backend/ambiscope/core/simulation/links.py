"""Planted gene-peak links: a gene and a peak near it that rise and fall together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I64, Array
from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.core.simulation.genome import Genome

_GENE_SHARE, _PEAK_SHARE = 0.25, 0.5  # the most abundant of each, among which links are planted
_USUAL_DISTANCE, _MOST_DISTANCE = 50_000, 450_000


@dataclass(frozen=True)
class PlantedLinks:
    features: dict[Modality, I64]  # each link's gene, and its peak
    distance: I64  # from the gene's start to the peak's middle
    key: int  # seeds the nuclei's activities

    @classmethod
    def of(cls, count: int, rng: Generator, genome: Genome, shares: dict[Modality, F64]) -> Self:
        """No gene or peak is in two links."""
        spans, middles = genome.genes.spans, genome.peaks.spans.sum(axis=1) // 2
        starts = np.where(genome.reverse, spans[:, 1] - 1, spans[:, 0])
        gene_contig, peak_contig = genome.locate(starts)[0], genome.locate(middles)[0]
        genes = np.flatnonzero(shares["rna"] >= np.quantile(shares["rna"], 1 - _GENE_SHARE))
        free = shares["atac"] >= np.quantile(shares["atac"], 1 - _PEAK_SHARE)
        links = []
        for gene in rng.permutation(genes):
            distance = np.abs(middles - starts[gene])
            near = free & (peak_contig == gene_contig[gene]) & (distance <= _MOST_DISTANCE)
            if near.any():
                chance = np.exp(-distance[near] / _USUAL_DISTANCE)
                peak = rng.choice(np.flatnonzero(near), p=chance / chance.sum())
                free[peak] = False
                links.append((gene, peak, distance[peak]))
            if len(links) == count:
                linked, peaks, distances = np.array(sorted(links)).T
                return cls({"rna": linked, "atac": peaks}, distances, int(rng.integers(2**62)))
        cause = f"These genes and peaks have room for {len(links):,} links."
        raise InputError("bad_setting", None, cause, "Plant fewer, or add genes and peaks.")

    def activity(self, droplets: I64, nuclei: I64) -> F64:
        """[nucleus, link]: a factor of mean 1 and SD 1, which is the same in both modalities."""
        activity = np.empty((len(droplets), len(self.distance)))
        for row, droplet, nucleus in zip(activity, droplets, nuclei, strict=True):
            np.random.default_rng([self.key, droplet, nucleus]).standard_exponential(out=row)
        return activity

    def table(self, genome: Genome) -> dict[str, Array]:
        return {
            "gene": np.array(genome.genes.names, object)[self.features["rna"]],
            "peak": np.array(genome.peaks.names, object)[self.features["atac"]],
            "distance": self.distance,
        }
