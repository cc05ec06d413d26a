"""Whether a matrix is the raw one, and making it the features of a run's libraries."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I32, I64, Bool, Bytes
from ambiscope.base.counts import UNNAMED, Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import take_barcodes, union_of_sorted
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.user_files.barcodes import match_barcodes
from ambiscope.core.checks.combination import conflict
from ambiscope.core.checks.layers import with_layers
from ambiscope.core.checks.libraries import depth, share_in_cells
from ambiscope.core.checks.report import Report

RAW_MATRIX = "Give the raw matrix, such as raw_feature_bc_matrix.h5 or STARsolo's raw folder."
_EMPTY_DEPTH = 100
_CELLS_TO_EMPTIES = 20  # the deepest cells have this many times the counts of any empty droplet
_KNEE = 4  # or a typical cell this many, with hardly a barcode in between
_MATCHED_MOLECULES = 0.08


def _has_knee(totals: I64, empty_depth: int) -> bool:
    """Whether a gap in depth parts cells from droplets too shallow, or too many, to be cells."""
    ordered = np.sort(totals)
    for low in 10 * 1.1 ** np.arange(70):
        below, above = np.searchsorted(ordered, [low, 1.4 * low])
        smaller = min(below, len(ordered) - above)
        if not smaller or below < max(10, 0.05 * len(ordered)) or above - below > 0.05 * smaller:
            continue
        empty, cell = ordered[below // 2], ordered[(above + len(ordered)) // 2]
        many = below >= 0.8 * len(ordered) and smaller >= 10
        contrast = _KNEE if smaller >= 10 else _CELLS_TO_EMPTIES  # a few may be mere outliers
        if cell >= contrast * empty and (empty < empty_depth or many):
            return True
    return False


def read_raw_matrix(path: Path, min_molecules: int | None, report: Report) -> Counts:
    from ambiscope.core.inputs.matrices import read_matrix

    matrix = read_matrix(path)
    counts = matrix.counts
    if matrix.corrected:
        cause = "CellBender wrote it, so its ambient counts are gone already."
        raise InputError("matrix_corrected", path, cause, RAW_MATRIX)
    totals = np.sum([depth(library) for library in counts.modalities.values()], axis=0)
    shallow = np.median(np.sort(totals)[-10:]) / _CELLS_TO_EMPTIES

    def share_below(limit: float) -> float:
        return float(1 - (totals >= limit).sum() / matrix.n_listed)

    many_shallow = share_below(shallow) >= 0.8 or share_below(min(shallow, _EMPTY_DEPTH)) >= 0.2
    if not (many_shallow or _has_knee(totals, min_molecules or _EMPTY_DEPTH)):
        raise InputError(
            "matrix_filtered",
            path,
            f"It is a filtered matrix: its {matrix.n_listed:,} barcodes include no empty droplets, "
            "from which the soup is learned.",
            f"{RAW_MATRIX} If this is it, and its empty droplets are deep, "
            f"set {option('min_molecules')} above them.",
        )
    sizes = [
        f"{len(library.features.ids):,} {'genes' if modality == 'rna' else 'peaks'}"
        for modality, library in counts.modalities.items()
        if library.features
    ]
    others = "".join(f" Left out: {n:,} {kind}." for kind, n in matrix.left_out.items())
    report.fine(
        "matrix",
        path,
        f"A raw matrix of {matrix.n_listed:,} barcodes, {' and '.join(sizes)}.{others}",
    )
    return counts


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


def match_matrix(counts: Counts, matrix: Counts, path: Path, report: Report) -> Bytes:
    """The matrix's barcodes as the reads spell them. Another library's matrix is refused."""
    if not counts.modalities.keys() & matrix.modalities.keys():
        has, needs = (" and ".join(c.modalities).upper() for c in (matrix, counts))
        raise conflict(f"It holds {has} counts, and the reads are {needs}.", "Leave it out.", path)
    if not len(counts.barcodes):
        return matrix.barcodes
    found = match_barcodes(matrix.barcodes, counts.barcodes)
    rows = np.full(len(counts.barcodes), -1)
    rows[found[found >= 0]] = np.flatnonzero(found >= 0)
    share = share_in_cells(counts, matrix, rows)
    seen = f"Its cells hold {share:.0%} of the molecules of the reads."
    if share < _MATCHED_MOLECULES:
        raise InputError("matrix_unmatched", path, seen, "Give the matrix of this library.")
    report.fine("matrix_overlap", path, seen)
    return np.where(found >= 0, counts.barcodes[found], matrix.barcodes)


def with_matrix(counts: Counts, matrix: Counts, path: Path, report: Report) -> tuple[Counts, Bool]:
    """The counts with the matrix's features and barcodes, and which barcodes were their own."""
    names = match_matrix(counts, matrix, path, report)
    barcodes = union_of_sorted([counts.barcodes, names])[0]
    own_rows, matrix_rows = np.full((2, len(barcodes)), -1)
    own_rows[np.searchsorted(barcodes, counts.barcodes)] = np.arange(len(counts.barcodes))
    matrix_rows[np.searchsorted(barcodes, names)] = np.arange(len(names))

    libraries = {}
    for modality, library in counts.modalities.items():
        library = take_barcodes(library, own_rows)
        if modality in matrix.modalities:
            other = take_barcodes(matrix.modalities[modality], matrix_rows)
            library = _with_features(library, other)
        libraries[modality] = library
    return Counts(barcodes, counts.sites, libraries), own_rows >= 0


def are_cells(counts: Counts, counted: Bool) -> bool:
    """Whether cellsnp-lite was given a list of cells, and not every barcode."""
    totals = np.max([depth(library) for library in counts.modalities.values()], axis=0)
    most_barcodes = counted.sum() > 0.8 * (totals > 0).sum()
    return not most_barcodes and bool((totals[counted] >= _EMPTY_DEPTH).mean() > 0.5)


def _with_features(library: ModalityCounts, other: ModalityCounts) -> ModalityCounts:
    assert other.features is not None
    features, old, layer = other.features, library.molecules.feature, library.molecules.layer
    feature = np.full_like(old, UNNAMED)
    if library.features is not None:
        new = _renumbered(library.features, features)
        feature = np.where(old < 0, old, np.append(new, np.int32(UNNAMED))[old.clip(min=0)])
        features = with_layers(features, library.features, new)
    if features.counts.shape[1] == 1:
        layer = np.zeros_like(layer)
    molecules = replace(library.molecules, feature=feature, layer=layer)
    if library.total is None:
        return replace(other, molecules=molecules)
    # Barcodes that a BAM cut down to cells lacks are known from the matrix alone.
    absent = library.total == 0
    mitochondrial = library.mitochondrial
    if mitochondrial is not None and other.mitochondrial is not None:
        mitochondrial = np.where(absent, other.mitochondrial, mitochondrial)
    total = np.where(absent, depth(other), library.total)
    return ModalityCounts(molecules, features, total, mitochondrial)
