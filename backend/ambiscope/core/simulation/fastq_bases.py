"""The bases of reads as a sequencer gives them: from a donor's haplotype, 5' end first."""

import numpy as np

from ambiscope.base.arrays import U8, Array, Bool
from ambiscope.core.jit import inline, kernel, lean_kernel
from ambiscope.core.simulation.bases import (
    LETTERS,
    Variants,
    binned_quality,
    coded,
    first_site,
    site_call,
)
from ambiscope.core.simulation.chance import draw
from ambiscope.core.simulation.indels import Indels

_SWITCH_OLIGO = coded(b"AAGCAGTGGTATCAACGCAGAGTACATGGG")
_NEXTERA = coded(b"CTGTCTCTTATACACATCT")
_LONGEST_FRAGMENT = 1 << 16


@kernel
def spell_rna(
    molecules: Array, reads: U8, sequence: U8, variants: Variants, indels: Indels, reverse: Bool
) -> None:
    """Fill `reads` [molecule, base] with the gene's strand, after any template switch oligo."""
    insert = np.empty(reads.shape[1], np.uint8)
    for i in range(len(molecules)):
        molecule = molecules[i]
        start, gene = molecule["start"], molecule["feature"]
        end, length = start + molecule["block"], 0 + molecule["block"] + molecule["block2"]
        at = _walk(insert[:length], start, end, molecule, sequence, variants, indels)
        # The read keeps its length, so a deletion makes it reach further.
        start = end + molecule["gap"]
        _walk(insert[at:length], start, len(sequence), molecule, sequence, variants, indels)
        clip = reads.shape[1] - length
        for k in range(clip):
            reads[i, k] = _SWITCH_OLIGO[k - clip]
        backwards = reverse[gene] if gene >= 0 else molecule["key"] & 2 > 0
        _read_strand(reads[i, clip:], insert[:length], backwards)


@kernel
def spell_atac(
    molecules: Array, reads: U8, sequence: U8, variants: Variants, indels: Indels
) -> None:
    """Fill `reads` [mate, molecule, base] from the fragment's two ends, and on into the adapter."""
    insert = np.empty(_LONGEST_FRAGMENT, np.uint8)
    for i in range(len(molecules)):
        molecule = molecules[i]
        start = molecule["start"]
        end = start + molecule["block"] + molecule["gap"] + molecule["block2"]
        length = _walk(insert, start, end, molecule, sequence, variants, indels)
        for mate in range(2):
            _read_strand(reads[mate, i], insert[:length], mate == (molecule["key"] >> 1) & 1)
            for k in range(min(reads.shape[2] - length, len(_NEXTERA))):
                reads[mate, i, length + k] = _NEXTERA[k]


@lean_kernel
def call_bases(bases: U8, letters: U8, qualities: U8, key: int, error: int) -> None:
    """Flat arrays. Each read has errors of its own, even at a SNP."""
    for i in range(len(bases)):
        bits = draw(key, i)
        letters[i] = LETTERS[(bits >> 16) & 3 if bits & 0xFFFF < error else bases[i]]
        qualities[i] = 33 + binned_quality((bits >> 24) & 0xFF)


@inline
def _read_strand(read: U8, insert: U8, backwards: bool) -> None:
    for k in range(min(len(read), len(insert))):
        read[k] = 3 - insert[len(insert) - 1 - k] if backwards else insert[k]


@inline
def _walk(
    out: U8,
    start: int,
    end: int,
    molecule: np.void,
    sequence: U8,
    variants: Variants,
    indels: Indels,
) -> int:
    """The molecule's haplotype from `start`, up to `end` or a full `out`. Gives its length."""
    haplotype = 2 * molecule["donor"] + molecule["haplotype"]
    site = first_site(variants.position, variants.first_in_bin, start)
    indel = np.searchsorted(indels.position, start)
    position, at = start, 0
    if indel and indels.carried[indel - 1, haplotype]:
        # `start` may lie in a deletion.
        position = max(start, indels.position[indel - 1] + 1 - indels.change[indel - 1])
    while position < end and at < len(out):
        while variants.position[site] < position:
            site += 1
        out[at] = sequence[position]
        if variants.position[site] == position:
            ref, alt = variants.ref[site], variants.alt[site]
            chance = variants.alt_chance[site, haplotype]
            out[at] = site_call(molecule["key"], site, ref, alt, chance, 0)[0]
        at += 1
        if indel < len(indels.position) and indels.position[indel] == position:
            change = indels.change[indel] * indels.carried[indel, haplotype]
            for k in range(min(change, len(out) - at)):
                out[at] = indels.inserted[indel, k]
                at += 1
            position -= min(change, 0)
            indel += 1
        position += 1
    return at
