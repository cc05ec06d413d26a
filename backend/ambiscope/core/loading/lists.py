"""The user's lists of cells and cell types, lined up with a run's barcodes."""

from pathlib import Path

import numpy as np

from ambiscope.base.arrays import Array, Bool
from ambiscope.base.counts import Counts
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import read_barcode_table
from ambiscope.base.user_files.tables import cell
from ambiscope.core.checks.lists import cell_marks, report_overlap, report_raw
from ambiscope.core.checks.overlap import depth
from ambiscope.core.checks.report import Report

_YES = ("1", "1.0", "true")
_CELL_DEPTH = 100
_RAW_LIST_ROWS = 100_000  # more than a channel has cells
_RAW_LIST_CELLS = 0.2


def _cell_like(counts: Counts) -> Bool:
    modalities = counts.modalities.values()
    reached = [depth(c) >= (1 if c.total is None else _CELL_DEPTH) for c in modalities]
    return np.asarray(np.any(reached or [np.ones(len(counts.barcodes), np.bool_)], axis=0))


def listed_droplets(path: Path, counts: Counts, report: Report) -> Bool | None:
    """The droplets that a list names; None where it is the list of all barcodes."""
    is_cell = _cell_like(counts)
    table = read_barcode_table(path, counts.barcodes, is_cell)
    index = table.index
    if marks := cell_marks(table.header):
        index = index[[any(cell(row, c).lower() in _YES for c in marks) for row in table.rows]]
    listed = np.zeros(len(counts.barcodes), np.bool_)
    listed[index[index >= 0]] = True
    cells = int((listed & is_cell).sum())
    if len(index) >= _RAW_LIST_ROWS and cells < _RAW_LIST_CELLS * len(index):
        report_raw(f"{len(index):,} barcodes, of which {cells:,} may be cells", path, report)
        return None
    if not listed.any():
        cause = "None of the barcodes that it marks as cells is in this library."
        raise InputError("barcodes_unmatched", path, cause, "Give the list of this library.")
    report_overlap(int((index >= 0).sum()), len(index), path, report)
    return listed


def cell_types(path: Path, counts: Counts, report: Report) -> Array:
    table = read_barcode_table(path, counts.barcodes, _cell_like(counts))
    report_overlap(int((table.index >= 0).sum()), len(table.index), path, report)
    return table.cell_types()
