"""The user's lists of cells and cell types, lined up with a run's barcodes."""

from pathlib import Path

import numpy as np

from ambiscope.base.arrays import Array, Bool
from ambiscope.base.counts import Counts
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import read_barcode_table
from ambiscope.base.user_files.tables import cell, find_column, read_rows
from ambiscope.core.checks.libraries import depth
from ambiscope.core.checks.report import Report

_CELL_DEPTH = 100
_RAW_LIST_ROWS = 100_000  # more than a channel has cells
_SURELY_RAW_ROWS = 500_000
_CELL_MARKS = ("is_cell", "is__cell_barcode")
_RAW_LIST_CELLS = 0.2
_SURE_TO_BE_SAMPLED = 200  # a sample of reads meets some of this many cells
_MOST_MATCHED = 0.8


def _cell_like(counts: Counts) -> Bool:
    libraries = counts.modalities.values()
    reached = [depth(c) >= (1 if c.total is None else _CELL_DEPTH) for c in libraries]
    return np.asarray(np.any(reached, axis=0))


def _report_overlap(found: int, listed: int, path: Path, report: Report) -> None:
    seen = f"{found:,} of its {listed:,} barcodes are in this library."
    if found >= _MOST_MATCHED * listed:
        report.fine("list_overlap", path, seen)
    else:
        cause = "It may cover several libraries, or another one."
        report.warn("sparse_list_overlap", path, seen, cause, "Check that it is the right list.")


def _report_raw(listed: str, path: Path, report: Report) -> None:
    report.warn(
        "raw_barcode_list",
        path,
        f"It lists {listed}, and is not used.",
        "It is the raw list of all barcodes, not a list of cells.",
        "Give the filtered barcodes, or no list: the run finds the cells itself.",
    )


def listed_droplets(path: Path, counts: Counts, report: Report) -> Bool | None:
    """The droplets that a list names; None where it is the list of all barcodes."""
    is_cell = _cell_like(counts)
    table = read_barcode_table(path, counts.barcodes, is_cell)
    index = table.index
    if (column := find_column(table.header, *_CELL_MARKS)) is not None:
        index = index[[cell(row, column).lower() in ("1", "true") for row in table.rows]]
    listed = np.zeros(len(counts.barcodes), np.bool_)
    listed[index[index >= 0]] = True
    cells = int((listed & is_cell).sum())
    if len(index) >= _RAW_LIST_ROWS and cells < _RAW_LIST_CELLS * len(index):
        _report_raw(f"{len(index):,} barcodes, of which {cells:,} may be cells", path, report)
        return None
    if not listed.any():
        cause = "None of the barcodes that it marks as cells is in this library."
        raise InputError("barcodes_unmatched", path, cause, "Give the list of this library.")
    _report_overlap(int((index >= 0).sum()), len(index), path, report)
    return listed


def cell_types(path: Path, counts: Counts, report: Report) -> Array:
    table = read_barcode_table(path, counts.barcodes, _cell_like(counts))
    _report_overlap(int((table.index >= 0).sum()), len(table.index), path, report)
    return table.cell_types()


def check_against_sample(path: Path, sample: Counts, has_types: bool, report: Report) -> None:
    """Refuse now what would be refused after counting."""
    try:
        table = read_barcode_table(path, sample.barcodes)
    except InputError as error:
        if error.code != "barcodes_unmatched":
            raise
        if min(len(read_rows(path)), len(sample.barcodes)) >= _SURE_TO_BE_SAMPLED:
            raise
        report.later(path, "None of its barcodes is among the few reads that were seen.")
    else:
        if has_types:
            table.cell_type_column()
        elif (
            len(table.rows) >= _SURELY_RAW_ROWS and find_column(table.header, *_CELL_MARKS) is None
        ):
            _report_raw(f"{len(table.rows):,} barcodes", path, report)
