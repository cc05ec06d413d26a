"""Reading a matrix, and making it the features of a run's counts."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I32, Bool
from ambiscope.base.counts import MODALITIES, UNNAMED, Counts, FeatureCounts, ModalityCounts, Sites
from ambiscope.base.counts_file import take_barcodes, take_features, union_of_sorted
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.settings import Inputs
from ambiscope.base.user_files.folders import has_stock_name
from ambiscope.core.checks.matrix import EMPTY_DEPTH, check_raw, match_matrix
from ambiscope.core.checks.overlap import depth
from ambiscope.core.checks.report import Report
from ambiscope.core.loading.layers import with_layers
from ambiscope.core.loading.membership import check_alike, in_genes, in_peaks, peak_bounds


def read_checked_matrix(path: Path, min_molecules: int | None, report: Report) -> Counts:
    from ambiscope.core.inputs.matrices import read_matrix

    matrix = read_matrix(path)
    if check_raw(matrix, path, min_molecules, report):
        return matrix.counts
    modalities = {
        m: replace(found, features=found.features and replace(found.features, cells_only=True))
        for m, found in matrix.counts.modalities.items()
    }
    return replace(matrix.counts, modalities=modalities)


def filtered_cells(counts: Counts) -> Bool | None:
    """The barcodes of a filtered matrix, if one gave the features. No others have any."""
    each = [found.features for found in counts.modalities.values()]
    held = [np.diff(features.start) > 0 for features in each if features and features.cells_only]
    return np.asarray(np.any(held, axis=0)) if held else None


def _renumbered(old: FeatureCounts, features: FeatureCounts) -> I32:
    """Each of the old features as an index into `features`, or UNNAMED."""
    index = {name: i for i, name in enumerate(features.names)}  # Drop-seq's tags hold names
    index |= {name.partition(".")[0]: i for i, name in enumerate(features.ids)}
    index |= {name: i for i, name in enumerate(features.ids)}
    new = [
        index.get(
            name, index.get(name.partition(".")[0], UNNAMED) if name.startswith("ENS") else UNNAMED
        )
        for name in old.ids
    ]
    return np.array(new, np.int32)


def with_matrix(
    counts: Counts, matrix: Counts, inputs: Inputs, report: Report
) -> tuple[Counts, Bool]:
    """The counts with the matrix's features and barcodes, and which barcodes were their own."""
    path = inputs.matrix
    assert path is not None
    names = match_matrix(counts, matrix, path, report)
    barcodes = union_of_sorted([counts.barcodes, names])[0]
    own_rows, matrix_rows = np.full((2, len(barcodes)), -1)
    own_rows[np.searchsorted(barcodes, counts.barcodes)] = np.arange(len(counts.barcodes))
    matrix_rows[np.searchsorted(barcodes, names)] = np.arange(len(names))

    # A modality that has no reads is the matrix's alone.
    modalities = {m: take_barcodes(found, matrix_rows) for m, found in matrix.modalities.items()}
    for modality, modality_counts in counts.modalities.items():
        modality_counts = take_barcodes(modality_counts, own_rows)
        if other := modalities.get(modality):
            if TRAITS[modality].features == "genes":
                modality_counts = _with_genes(modality_counts, other, path, report)
            elif inputs.peaks and not inputs.counts and _has_other_peaks(modality_counts, other):
                _report_other_peaks(path, inputs.peaks, report)
            else:
                modality_counts = _with_peaks(modality_counts, other, counts.sites)
        modalities[modality] = modality_counts
    modalities = {m: modalities[m] for m in MODALITIES if m in modalities}
    unmodelled = take_features(matrix.unmodelled, matrix_rows)
    return Counts(barcodes, counts.sites, modalities, unmodelled), own_rows >= 0


def _has_other_peaks(reads: ModalityCounts, matrix: ModalityCounts) -> bool:
    if reads.features is None or matrix.features is None:
        return False
    return peak_bounds(reads.features) != peak_bounds(matrix.features)


def _report_other_peaks(matrix: Path, peaks: Path, report: Report) -> None:
    seen = f"Its peaks are not those of {peaks.name}, whose fragments are corrected instead."
    if has_stock_name(matrix.name):
        report.fine("own_peaks", matrix, seen)
    else:
        cause = f"{option('peaks')} decides which peaks a run has."
        remedy = f"To correct the matrix's peaks, give the reads without {option('peaks')}."
        report.warn("file_unused", matrix, seen, cause, remedy)


def are_cells(counts: Counts, counted: Bool) -> bool:
    """Whether cellsnp-lite was given a list of cells, and not every barcode."""
    totals = np.max(
        [depth(modality_counts) for modality_counts in counts.modalities.values()], axis=0
    )
    most_barcodes = counted.sum() > 0.8 * (totals > 0).sum()
    return not most_barcodes and bool((totals[counted] >= EMPTY_DEPTH).mean() > 0.5)


def _with_genes(
    reads: ModalityCounts, matrix: ModalityCounts, path: Path, report: Report
) -> ModalityCounts:
    assert matrix.features is not None
    if reads.features is None:
        if reads.total is not None:
            both = (reads.total > 0) & ((depth(matrix) > 0) | (not matrix.features.cells_only))
            check_alike(depth(matrix)[both].sum(), reads.total[both].sum(), path, report)
        return _with_features(reads, matrix, np.full_like(reads.molecules.feature, UNNAMED))
    new = _renumbered(reads.features, matrix.features)
    layered = replace(matrix, features=with_layers(matrix.features, reads.features, new))
    compared = reads
    if matrix.features.cells_only:  # the reads of other barcodes say nothing of what it counts
        rows = np.where(depth(matrix) > 0, np.arange(len(depth(matrix))), -1)
        features = take_features(reads.features, rows)
        compared = replace(reads, features=features, total=depth(reads) * (rows >= 0))
    return _with_features(reads, layered, in_genes(compared, matrix, new, path, report))


def _with_peaks(reads: ModalityCounts, matrix: ModalityCounts, sites: Sites) -> ModalityCounts:
    assert matrix.features is not None
    if reads.features is None or _has_other_peaks(reads, matrix):
        return _with_features(reads, matrix, in_peaks(reads.molecules, sites, matrix.features))
    new, old = _renumbered(reads.features, matrix.features), reads.molecules.feature
    return _with_features(reads, matrix, np.where(old < 0, old, new[old.clip(min=0)]))


def _with_features(
    modality_counts: ModalityCounts, other: ModalityCounts, feature: I32
) -> ModalityCounts:
    """`feature` is each molecule's among those of `other`."""
    assert other.features is not None
    features, layer = other.features, modality_counts.molecules.layer
    if features.counts.shape[1] == 1:
        layer = np.zeros_like(layer)
    molecules = replace(modality_counts.molecules, feature=feature, layer=layer)
    if modality_counts.total is None:
        return replace(other, molecules=molecules, origin=modality_counts.origin)
    # A BAM may hold only the cells. The other barcodes take their totals from the matrix.
    absent = modality_counts.total == 0
    mitochondrial = modality_counts.mitochondrial
    if mitochondrial is not None and other.mitochondrial is not None:
        mitochondrial = np.where(absent, other.mitochondrial, mitochondrial)
    total = np.where(absent, depth(other), modality_counts.total)
    return replace(
        modality_counts,
        molecules=molecules,
        features=features,
        total=total,
        mitochondrial=mitochondrial,
    )
