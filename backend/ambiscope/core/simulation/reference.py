"""A pool's genome spelled out for real aligners, with what they find hard."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import U8
from ambiscope.base.errors import InputError
from ambiscope.core.simulation.bases import coded, reference_bases
from ambiscope.core.simulation.donors import Donors
from ambiscope.core.simulation.gene_pairs import GenePairs, pair_genes
from ambiscope.core.simulation.genome import Genome
from ambiscope.core.simulation.indels import Indels, draw_indels
from ambiscope.core.simulation.pool import Pool

_BASES_AT_ONCE = 1 << 22
# Of an original's SNPs. A read with such an ALT fits the copy better, and is drawn to it.
_ALT_IN_COPY = 0.1


@dataclass(frozen=True)
class Reference:
    sequence: U8  # of all contigs, coded 0 to 3
    pairs: GenePairs
    indels: Indels


def with_reference(pool: Pool, seed: int) -> tuple[Pool, Reference]:
    """The same droplets, genotypes and molecules, on a genome with gene pairs and indels."""
    if pool.scenario.barcode_style != "10x":
        cause = "The barcodes in FASTQ files are bases, not well numbers."
        raise InputError("bad_setting", None, cause, "Set barcode-style to 10x.")
    rng = np.random.default_rng([seed, 1])
    genome, pairs = pair_genes(pool.genome, rng)
    sequence = _spell(genome, pairs, pool.donors, rng)
    indels = draw_indels(rng, genome.starts[:-1], pool.scenario.donors)

    # A SNP whose REF has changed stays a transition or a transversion.
    ref = sequence[pool.donors.position]
    alt = ref ^ pool.donors.ref ^ pool.donors.alt
    plans = tuple(
        replace(
            plan,
            features=genome.features(plan.modality),
            between=genome.between(genome.features(plan.modality)),
            variants=plan.variants._replace(ref=ref, alt=alt),
        )
        for plan in pool.plans
    )
    # The "-1" is Cell Ranger's, so no other aligner's barcodes have it.
    droplets = replace(pool.droplets, barcodes=np.strings.rstrip(pool.droplets.barcodes, b"-1"))
    donors = replace(pool.donors, ref=ref, alt=alt)
    pool = replace(pool, genome=genome, donors=donors, droplets=droplets, plans=plans)
    return pool, Reference(sequence, pairs, indels)


def _spell(genome: Genome, pairs: GenePairs, donors: Donors, rng: Generator) -> U8:
    sequence = np.empty(genome.starts[-1], np.uint8)
    for first in range(0, len(sequence), _BASES_AT_ONCE):
        part = sequence[first : first + _BASES_AT_ONCE]
        part[:] = reference_bases(first + np.arange(len(part)))

    spans = genome.genes.spans[pairs.paralogues]
    for (original, copy), divergence in zip(spans, pairs.divergence, strict=True):
        bases = sequence[slice(*original)].copy()
        changed = rng.random(len(bases)) < divergence
        bases[changed] ^= rng.integers(1, 4, changed.sum(), np.uint8)
        snps = np.arange(*np.searchsorted(donors.position, original))
        snps = snps[rng.random(len(snps)) < _ALT_IN_COPY]
        bases[donors.position[snps] - original[0]] = donors.alt[snps]
        sequence[slice(*copy)] = bases

    # Introns run from GT to AG on their gene's strand, as a spliced aligner expects.
    nuclear = ~genome.on("chrM", genome.genes.spans[:, 0])
    starts, ends = genome.exons[nuclear, :-1, 1], genome.exons[nuclear, 1:, 0]
    edges = np.stack([starts, starts + 1, ends - 2, ends - 1], axis=2)
    sequence[edges] = np.where(genome.reverse[nuclear, None, None], coded(b"CTAC"), coded(b"GTAG"))
    return sequence
