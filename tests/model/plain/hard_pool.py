"""A small pool in which every part of the specification has something to do."""

import itertools
from dataclasses import replace

import numpy as np

from ambiscope.base.counts import CERTAIN, OUTSIDE, Molecules
from ambiscope.core.simulation import PRESETS, simulate_counts

SCENARIO = PRESETS["rough"].but(
    nuclei=240,
    depth=1500,
    doublet_share=0.15,
    empties=2000,
    ambient="medium",
    donors=4,
    skew=2,
    missing_donors=1,
    wrong_genotypes=0.05,
    allele_quirks=True,
    genes=600,
    peaks=150,
    cell_types=2,
    top_gene_share=0.15,
    intergenic_share=0.05,
)


def hard_pool():
    counts, genotypes, _ = simulate_counts(SCENARIO, seed=1)
    rna = counts.modalities["rna"]
    modalities = counts.modalities | {"rna": replace(rna, molecules=with_long_reads(rna.molecules))}
    return replace(counts, modalities=modalities), with_uncertainty(genotypes)


def with_uncertainty(genotypes):
    """One genotype in twenty is unknown, and one is only likely, as after imputation."""
    draw = np.random.default_rng(0).random((*genotypes.probability.shape[:2], 1))
    soft = genotypes.probability * 0.7 + CERTAIN * 0.1
    probability = np.select([draw < 0.05, draw < 0.1], [0, soft], genotypes.probability)
    return replace(genotypes, probability=probability.astype(np.uint8))


def with_long_reads(molecules):
    """Each barcode that covers many sites gains a molecule with 14 to 20 of its calls."""
    pieces, start = [], [0]
    for barcode, (first, end) in enumerate(itertools.pairwise(molecules.start)):
        edges = molecules.call_start[first : end + 1]
        pieces += [
            (first + n, np.arange(a, b)) for n, (a, b) in enumerate(itertools.pairwise(edges))
        ]
        distinct = edges[0] + np.unique(molecules.site[edges[0] : edges[-1]], return_index=True)[1]
        if len(distinct) > 50:
            inside = first + np.argmax(molecules.feature[first:end] != OUTSIDE)
            pieces.append((inside, distinct[: 14 + barcode % 7]))
        start.append(len(pieces))
    like, calls = [n for n, _ in pieces], [rows for _, rows in pieces]
    rows = np.concatenate(calls)
    return Molecules(
        start=np.array(start),
        feature=molecules.feature[like],
        layer=molecules.layer[like],
        call_start=np.cumsum([0, *map(len, calls)]),
        site=molecules.site[rows],
        allele=molecules.allele[rows],
        quality=molecules.quality[rows],
    )
