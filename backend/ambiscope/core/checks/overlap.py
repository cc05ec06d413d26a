"""Whether two sets of counts are of one library: their cells must be the same droplets."""

import numpy as np

from ambiscope.base.arrays import F64, I64, Array, Bool
from ambiscope.base.counts import Counts, ModalityCounts
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.core.checks.report import Report

_NO_OVERLAP = 0.01
SPARSE_OVERLAP = 0.15
CELL_DEPTH_RANGE = 10  # a droplet this many times shallower than a typical cell is no cell


def depth(modality_counts: ModalityCounts) -> Array:
    """Molecules per barcode; where there are no totals, those that cover a SNP."""
    return (
        np.diff(modality_counts.molecules.start)
        if modality_counts.total is None
        else modality_counts.total
    )


def _molecules(counts: Counts) -> F64:
    return np.asarray(
        sum(depth(modality_counts) for modality_counts in counts.modalities.values()), np.float64
    )


def like_cells(counts: Counts) -> Bool:
    """By depth. Where there are only hashtags or antibodies, any barcode may be one."""
    if not counts.modalities:
        return np.ones(len(counts.barcodes), np.bool_)
    molecules = _molecules(counts)
    typical = (molecules**2).sum() / max(molecules.sum(), 1)  # the molecule-weighted mean depth
    return np.asarray(molecules > typical / CELL_DEPTH_RANGE)


def share_in_cells(counts: Counts, other: Counts, rows: I64) -> float:
    """The share of the molecules of `counts` that lie in what look like cells in `other`.

    `rows` gives each barcode's row in `other`, or -1. Being listed there would say little: raw
    counts of one chemistry have most barcodes in common.
    """
    ours, is_cell = _molecules(counts), np.append(like_cells(other), False)
    return float(ours[is_cell[rows]].sum() / max(ours.sum(), 1))


def cell_overlap(rna: Counts, atac: Counts) -> float:
    def share(counts: Counts, other: Counts) -> float:
        at = np.searchsorted(other.barcodes, counts.barcodes).clip(max=len(other.barcodes) - 1)
        return share_in_cells(
            counts, other, np.where(other.barcodes[at] == counts.barcodes, at, -1)
        )

    return max(share(rna, atac), share(atac, rna))


def check_overlap(overlap: float, how: str, report: Report) -> None:
    seen = f"Cells that RNA and ATAC share hold {overlap:.0%} of the molecules{how}."
    remedy = (
        "If they ran through separate pipelines, give per_barcode_metrics.csv or the two "
        f"line-matched barcode lists as {option('barcode_map')}. "
        "If they are not one multiome library, run each alone."
    )
    if overlap < _NO_OVERLAP:
        raise InputError("libraries_unmatched", None, seen, remedy)
    if overlap < SPARSE_OVERLAP:
        cause = "They may come from different channels, or spell barcodes differently."
        report.warn("sparse_barcode_overlap", None, seen, cause, remedy)
    else:
        report.fine("barcode_overlap", None, seen)
