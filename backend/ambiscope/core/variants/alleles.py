"""Which of a found site's two bases is the genome's. Only a VCF can say."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I64, Bool
from ambiscope.base.counts import OTHER, Counts, Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.inputs.vcf import read_sites
from ambiscope.core.inputs.vcf.genotypes import COMPLEMENT


def find_in_vcf(sites: Sites, vcfs: Sequence[Path], threads: int) -> tuple[Bool, Bool]:
    """The sites that the VCFs list as SNPs of the same bases, and those whose REF is their ALT."""
    return find_sites(sites, read_sites(vcfs, threads, sites.contigs)[0])[1:]


def find_sites(sites: Sites, theirs: Sites) -> tuple[I64, Bool, Bool]:
    """Each site's row in another list; whether it is there; and whether its bases are swapped."""
    contig = match_contigs(sites.contigs, theirs.contigs)[sites.contig]
    keys, our_keys = site_keys(theirs), site_keys(replace(sites, contig=contig))
    row = np.minimum(np.searchsorted(keys, our_keys), len(keys) - 1)
    ref, alt = theirs.ref[row], theirs.alt[row]
    # A record on the other strand is put right, or left out, when its genotypes are read.
    on_plus = (ref == sites.ref) | (ref == sites.alt)
    on_plus &= (alt == sites.ref) | (alt == sites.alt)
    ref, alt = (np.where(on_plus, base, COMPLEMENT[base]) for base in (ref, alt))
    there = keys[row] == our_keys
    swapped = there & (ref == sites.alt) & (alt == sites.ref)
    return row, swapped | there & (ref == sites.ref) & (alt == sites.alt), swapped


def swap_sites(sites: Sites, swapped: Bool) -> Sites:
    ref, alt = np.where(swapped, [sites.alt, sites.ref], [sites.ref, sites.alt])
    return replace(sites, ref=ref, alt=alt)


def swap_alleles(counts: Counts, swapped: Bool) -> Counts:
    """The same counts, with REF and ALT the other way round at some sites."""
    modalities = {}
    for modality, found in counts.modalities.items():
        m = found.molecules
        allele = m.allele ^ (swapped[m.site] & (m.allele != OTHER))
        modalities[modality] = replace(found, molecules=replace(m, allele=allele))
    return replace(counts, sites=swap_sites(counts.sites, swapped), modalities=modalities)
