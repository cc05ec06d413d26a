"""Putting a run's RNA and ATAC libraries on the same droplets and sites."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import F64, I64, Array
from ambiscope.base.counts import ALT, OTHER, REF, Counts, Modality, ModalityCounts, Sites
from ambiscope.base.counts_file import join_counts, rename_barcodes, select_sites, site_keys
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.barcode_map import BarcodeMap
from ambiscope.core.inputs.contigs import match_contigs

_NO_OVERLAP = 0.01
_SPARSE_OVERLAP = 0.15
CELL_DEPTH_RANGE = 10  # a droplet this many times shallower than a typical cell is no cell


def depth(library: ModalityCounts) -> Array:
    """Molecules per barcode; where there are no totals, those that cover a SNP."""
    return np.diff(library.molecules.start) if library.total is None else library.total


def _molecules(counts: Counts) -> F64:
    return np.asarray(sum(depth(library) for library in counts.modalities.values()), np.float64)


def share_in_cells(counts: Counts, other: Counts, rows: I64) -> float:
    """The share of the molecules of `counts` that lie in what look like cells in `other`.

    `rows` gives each barcode's row in `other`, or -1. Being listed there would say little: raw
    counts of one chemistry have most barcodes in common.
    """
    ours, theirs = _molecules(counts), _molecules(other)
    typical = (theirs**2).sum() / max(theirs.sum(), 1)  # the droplet of an average molecule
    is_cell = np.append(theirs > typical / CELL_DEPTH_RANGE, False)
    return float(ours[is_cell[rows]].sum() / max(ours.sum(), 1))


def _overlap(rna: Counts, atac: Counts) -> float:
    def share(counts: Counts, other: Counts) -> float:
        at = np.searchsorted(other.barcodes, counts.barcodes).clip(max=len(other.barcodes) - 1)
        return share_in_cells(
            counts, other, np.where(other.barcodes[at] == counts.barcodes, at, -1)
        )

    return max(share(rna, atac), share(atac, rna))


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


def _on_same_droplets(rna: Counts, atac: Counts, barcode_map: BarcodeMap, report: Report) -> Counts:
    overlap, how = _overlap(rna, atac), ""
    if overlap < _SPARSE_OVERLAP:
        candidates = {"": _respelled(atac, rna)}
        if barcode_map.paths and _overlap(rna, candidates[""]) < _SPARSE_OVERLAP:
            candidates[" once translated"] = barcode_map.translate(atac, rna.barcodes)
        how, atac = max(candidates.items(), key=lambda item: _overlap(rna, item[1]))
        overlap = _overlap(rna, atac)
    seen = f"Cells that RNA and ATAC share hold {overlap:.0%} of the molecules{how}."
    remedy = (
        "If they ran through separate pipelines, give per_barcode_metrics.csv or the two "
        f"line-matched barcode lists as {option('barcode_map')}. "
        "If they are not one multiome library, run each alone."
    )
    if overlap < _NO_OVERLAP:
        raise InputError("libraries_unmatched", None, seen, remedy)
    if overlap < _SPARSE_OVERLAP:
        cause = "They may come from different channels, or spell barcodes differently."
        report.warn("sparse_barcode_overlap", None, seen, cause, remedy)
    else:
        report.fine("barcode_overlap", None, seen)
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
    libraries = {}
    for modality, library in counts.modalities.items():
        old = library.molecules
        turn = swapped[old.site] & (old.allele != OTHER)
        allele = np.where(turn, REF + ALT - old.allele, old.allele)
        libraries[modality] = replace(library, molecules=replace(old, allele=allele))
    ref, alt = np.where(swapped, ref, sites.ref), np.where(swapped, alt, sites.alt)
    sites = replace(sites, contigs=tuple(names), ref=ref, alt=alt)
    return select_sites(Counts(counts.barcodes, sites, libraries), fits)


def join_libraries(
    libraries: Mapping[Modality, Counts], same_vcf: bool, barcode_map: BarcodeMap, report: Report
) -> Counts:
    if len(libraries) == 1:
        return next(iter(libraries.values()))
    rna, atac = libraries["rna"], libraries["atac"]
    if len(rna.barcodes) and len(atac.barcodes):
        atac = _on_same_droplets(rna, atac, barcode_map, report)
    return join_counts([rna, atac if same_vcf else _on_same_sites(atac, rna.sites)])
