"""Reading a raw matrix, and making it the features of a run's counts."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I32, Bool
from ambiscope.base.counts import UNNAMED, Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import take_barcodes, union_of_sorted
from ambiscope.core.checks.matrix import EMPTY_DEPTH, check_raw, match_matrix
from ambiscope.core.checks.overlap import depth
from ambiscope.core.checks.report import Report
from ambiscope.core.loading.layers import with_layers


def read_raw_matrix(path: Path, min_molecules: int | None, report: Report) -> Counts:
    from ambiscope.core.inputs.matrices import read_matrix

    matrix = read_matrix(path)
    check_raw(matrix, path, min_molecules, report)
    return matrix.counts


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


def with_matrix(counts: Counts, matrix: Counts, path: Path, report: Report) -> tuple[Counts, Bool]:
    """The counts with the matrix's features and barcodes, and which barcodes were their own."""
    names = match_matrix(counts, matrix, path, report)
    barcodes = union_of_sorted([counts.barcodes, names])[0]
    own_rows, matrix_rows = np.full((2, len(barcodes)), -1)
    own_rows[np.searchsorted(barcodes, counts.barcodes)] = np.arange(len(counts.barcodes))
    matrix_rows[np.searchsorted(barcodes, names)] = np.arange(len(names))

    modalities = {}
    for modality, modality_counts in counts.modalities.items():
        modality_counts = take_barcodes(modality_counts, own_rows)
        if modality in matrix.modalities:
            other = take_barcodes(matrix.modalities[modality], matrix_rows)
            modality_counts = _with_features(modality_counts, other)
        modalities[modality] = modality_counts
    return Counts(barcodes, counts.sites, modalities), own_rows >= 0


def are_cells(counts: Counts, counted: Bool) -> bool:
    """Whether cellsnp-lite was given a list of cells, and not every barcode."""
    totals = np.max(
        [depth(modality_counts) for modality_counts in counts.modalities.values()], axis=0
    )
    most_barcodes = counted.sum() > 0.8 * (totals > 0).sum()
    return not most_barcodes and bool((totals[counted] >= EMPTY_DEPTH).mean() > 0.5)


def _with_features(modality_counts: ModalityCounts, other: ModalityCounts) -> ModalityCounts:
    assert other.features is not None
    features, old, layer = (
        other.features,
        modality_counts.molecules.feature,
        modality_counts.molecules.layer,
    )
    feature = np.full_like(old, UNNAMED)
    if modality_counts.features is not None:
        new = _renumbered(modality_counts.features, features)
        feature = np.where(old < 0, old, np.append(new, np.int32(UNNAMED))[old.clip(min=0)])
        features = with_layers(features, modality_counts.features, new)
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
