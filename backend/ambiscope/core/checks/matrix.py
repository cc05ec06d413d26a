"""Whether a matrix has empty droplets, and is of the same library as the reads."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ambiscope.base.arrays import I64, Bytes
from ambiscope.base.counts import Counts
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.surface import ANTIBODY_TYPE, HASHTAG_TYPE
from ambiscope.base.user_files.barcodes import match_barcodes
from ambiscope.core.checks.combination import conflict
from ambiscope.core.checks.overlap import depth, share_in_cells
from ambiscope.core.checks.report import Report

if TYPE_CHECKING:  # which imports scipy
    from ambiscope.core.inputs.matrices.stored import Matrix


RAW_MATRIX = "Give the raw matrix, such as raw_feature_bc_matrix.h5 or STARsolo's raw folder."
SOUP_FROM_CELLS = "The soup is then estimated from the cells, and intervals are wider."
IF_AT_HAND = "If you have the raw matrix, give that."
EMPTY_DEPTH = 100
_CELLS_TO_EMPTIES = 20  # the deepest cells have this many times the counts of any empty droplet
_KNEE = 4  # across a gap in depth, a typical cell has this many times an empty's counts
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


def check_raw(matrix: "Matrix", path: Path, min_molecules: int | None, report: Report) -> bool:
    """Whether it is a raw matrix, and not a filtered one."""
    counts = matrix.counts
    if matrix.corrected:
        cause = "CellBender wrote it, so its ambient counts are gone already."
        raise InputError("matrix_corrected", path, cause, RAW_MATRIX)
    if not counts.modalities:  # hashtags or antibodies, whose empty droplets are as deep as cells
        return True
    totals = np.sum(
        [depth(modality_counts) for modality_counts in counts.modalities.values()], axis=0
    )
    shallow = np.median(np.sort(totals)[-10:]) / _CELLS_TO_EMPTIES

    def share_below(limit: float) -> float:
        return float((totals < limit).mean())

    many_shallow = share_below(shallow) >= 0.8 or share_below(min(shallow, EMPTY_DEPTH)) >= 0.2
    is_raw = many_shallow or _has_knee(totals, min_molecules or EMPTY_DEPTH)
    sizes = [
        f"{len(modality_counts.features.ids):,} {TRAITS[modality].features}"
        for modality, modality_counts in counts.modalities.items()
        if modality_counts.features
    ]
    kinds = Counter(counts.unmodelled.tags["feature_type"] if counts.unmodelled else ())
    others = "".join(
        f" Kept unchanged: {n:,} {kind}."
        for kind, n in kinds.items()
        if kind not in (ANTIBODY_TYPE, HASHTAG_TYPE)
    )
    if any(c.features and c.features.cut_sites for c in counts.modalities.values()):
        others += " Its peaks count cut sites, two to a fragment."
    seen = f"matrix of {matrix.n_listed:,} barcodes, {' and '.join(sizes)}.{others}"
    if is_raw:
        report.fine("matrix", path, f"A raw {seen}")
    else:
        cause = f"It has no empty droplets, so every barcode is taken for a cell. {SOUP_FROM_CELLS}"
        remedy = f"{IF_AT_HAND} If this is it, and its empty droplets are deep, "
        remedy += f"set {option('min_molecules')} above them."
        report.warn("matrix_filtered", path, f"It is a filtered {seen}", cause, remedy)
    return is_raw


def match_matrix(counts: Counts, matrix: Counts, path: Path, report: Report) -> Bytes:
    """The matrix's barcodes as the reads spell them. Another library's matrix is refused."""
    if not counts.modalities.keys() & matrix.modalities.keys():
        has, needs = (" and ".join(TRAITS[m].label for m in c.modalities) for c in (matrix, counts))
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
