"""Ways in which real reads do not show a donor's two alleles half and half."""

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, U8, Array
from ambiscope.base.counts import Modality
from ambiscope.core.simulation.bases import ALWAYS
from ambiscope.core.simulation.donors import Donors, alt_copies
from ambiscope.core.simulation.droplets import SOUP
from ambiscope.core.simulation.genome import Genome

_REFERENCE_BIAS = 0.06  # of a heterozygote's ALT reads, lost to REF
_EDITED_SITES = 0.03  # of the A>G SNPs
_MISMAPPED_GENES, _MISMAPPED_READS = 0.01, 0.3
_HETEROPLASMY = 0.2  # the most that a donor's minor allele reaches
_IMBALANCE = 8  # both shapes of the Beta distribution of a haplotype's share of a gene
_BURSTING = 0.5  # the share of a gene's molecules in a nucleus that come from one burst
_X_ESCAPE = 0.15


def distort_alleles(
    rng: Generator, modality: Modality, genome: Genome, donors: Donors, abundance: F64
) -> U8:
    """`Variants.alt_chance` with reference bias, editing, mismapping and heteroplasmy."""
    chance = donors.haplotypes.astype(np.float32)
    chance[alt_copies(donors.haplotypes) == 1] *= 1 - _REFERENCE_BIAS

    def shift_towards(sites: Array, towards: Array | float, strength: Array | float) -> None:
        chance[sites] += strength * (towards - chance[sites])

    mito = genome.on("chrM", donors.position)
    shift_towards(
        mito, 1 - chance[mito], rng.uniform(0, _HETEROPLASMY, (mito.sum(), chance.shape[1], 1))
    )

    if modality == "rna":
        # T>C is A>G on the other strand.
        editable = (donors.ref ^ donors.alt == 2) & np.isin(donors.ref, (0, 3))
        edited = editable & (rng.random(len(editable)) < _EDITED_SITES)
        shift_towards(edited, 1, rng.uniform(0.05, 0.5, (edited.sum(), 1, 1)))

    # Like HLA and immunoglobulin genes, these are well covered, and reads of a paralogue join them.
    spans = genome.features(modality).spans
    well_covered = np.argsort(-abundance)[: len(spans) // 10]
    chosen = rng.choice(well_covered, max(1, int(len(spans) * _MISMAPPED_GENES)), replace=False)
    mismapped = np.searchsorted(np.sort(spans[chosen], axis=None), donors.position, "right") % 2 > 0
    shift_towards(mismapped, rng.integers(2, size=(mismapped.sum(), 1, 1)), _MISMAPPED_READS)
    return np.rint(chance * ALWAYS).astype(np.uint8).reshape(len(chance), -1)


def draw_imbalance(rng: Generator, genes: int, donors: int) -> F64:
    """The second haplotype's share of each donor's molecules of each gene."""
    return rng.beta(_IMBALANCE, _IMBALANCE, (genes, donors))


def skew_haplotypes(rng: Generator, molecules: Array, genome: Genome, imbalance: F64) -> None:
    """Redraw RNA molecules' haplotypes with allelic imbalance, bursting and X inactivation."""
    rows = np.flatnonzero(molecules["feature"] >= 0)
    gene, origin = molecules["feature"][rows], molecules["origin"][rows]
    nucleus = molecules["droplet"][rows].astype(np.int64) * 3 + origin
    share = imbalance[gene, molecules["donor"][rows]]

    def one_draw_for_each(group: Array) -> F64:
        groups, member = np.unique(group, return_inverse=True)
        return rng.random(len(groups))[member]

    own = origin != SOUP
    in_burst = own & (rng.random(len(rows)) < _BURSTING)
    burst = one_draw_for_each(nucleus * len(imbalance) + gene)
    haplotype = np.where(in_burst, burst, rng.random(len(rows))) < share
    on_x = genome.on("chrX", genome.genes.spans[gene, 0])
    silenced = own & on_x & (rng.random(len(rows)) > _X_ESCAPE)
    haplotype[silenced] = one_draw_for_each(nucleus[silenced]) < 0.5
    molecules["haplotype"][rows] = haplotype
