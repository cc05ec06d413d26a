"""Putting the modalities of a library on the same droplets and sites."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ambiscope.base.counts import (
    ALT,
    MODALITIES,
    OTHER,
    REF,
    Counts,
    Modality,
    Sites,
)
from ambiscope.base.counts_file import join_counts, rename_barcodes, select_sites, site_keys
from ambiscope.core.checks.overlap import SPARSE_OVERLAP, cell_overlap, check_overlap
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.barcode_map import BarcodeMap
from ambiscope.core.inputs.contigs import match_contigs


def _respelled(atac: Counts, rna: Counts) -> Counts:
    """With `-1` added or removed, where only one pipeline writes it."""
    ours, theirs = (np.strings.endswith(c.barcodes, b"-1") for c in (atac, rna))
    if ours.all() and not theirs.any():
        names = np.array([name[:-2] for name in atac.barcodes.tolist()], np.bytes_)
    elif theirs.all() and not (np.strings.find(atac.barcodes, b"-") >= 0).any():
        names = np.strings.add(atac.barcodes, b"-1")
    else:
        return atac
    return rename_barcodes(atac, names)


def on_same_droplets(rna: Counts, atac: Counts, barcode_map: BarcodeMap, report: Report) -> Counts:
    overlap, how = cell_overlap(rna, atac), ""
    if overlap < SPARSE_OVERLAP:
        candidates = {"": _respelled(atac, rna)}
        if barcode_map.paths and cell_overlap(rna, candidates[""]) < SPARSE_OVERLAP:
            candidates[" once translated"] = barcode_map.translate(atac, rna.barcodes)
        how, atac = max(candidates.items(), key=lambda item: cell_overlap(rna, item[1]))
        overlap = cell_overlap(rna, atac)
    check_overlap(overlap, how, report)
    return atac


def _on_same_sites(counts: Counts, other: Sites) -> Counts:
    """Spelled as `other` is, and with its REF and ALT, where the two come from different VCFs."""
    sites = counts.sites
    contig_of = match_contigs(sites.contigs, other.contigs)
    if not len(sites) or not len(other):
        return counts
    keys, other_keys = site_keys(replace(sites, contig=contig_of[sites.contig])), site_keys(other)
    at = np.searchsorted(other_keys, keys).clip(max=len(other) - 1)
    shared, ref, alt = other_keys[at] == keys, other.ref[at], other.alt[at]
    swapped = shared & (sites.ref == alt) & (sites.alt == ref)
    fits = ~shared | swapped | ((sites.ref == ref) & (sites.alt == alt))
    names = list(sites.contigs)
    for index, first in zip(*np.unique(contig_of, return_index=True), strict=True):
        if index >= 0 and other.contigs[index] not in names:
            names[first] = other.contigs[index]
    modalities = {}
    for modality, modality_counts in counts.modalities.items():
        old = modality_counts.molecules
        turn = swapped[old.site] & (old.allele != OTHER)
        allele = np.where(turn, REF + ALT - old.allele, old.allele)
        modalities[modality] = replace(modality_counts, molecules=replace(old, allele=allele))
    ref, alt = np.where(swapped, ref, sites.ref), np.where(swapped, alt, sites.alt)
    sites = replace(sites, contigs=tuple(names), ref=ref, alt=alt)
    return select_sites(Counts(counts.barcodes, sites, modalities), fits)


def join_modalities(
    counted: Mapping[Modality, Counts], same_vcf: bool, barcode_map: BarcodeMap, report: Report
) -> Counts:
    """The first modality in the table's order keeps its spelling of barcodes and sites."""
    first, *others = (counted[m] for m in MODALITIES if m in counted)
    parts = [first]
    for other in others:
        if len(first.barcodes) and len(other.barcodes):
            other = on_same_droplets(first, other, barcode_map, report)
        parts.append(other if same_vcf else _on_same_sites(other, first.sites))
    return join_counts(parts)
