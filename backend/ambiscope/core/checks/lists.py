"""Whether a list of cells or cell types is of this library, and lists only cells."""

import re
from pathlib import Path

from ambiscope.base.counts import Counts
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import read_barcode_table
from ambiscope.base.user_files.tables import Row, plain, read_rows
from ambiscope.core.checks.report import Report

_SURELY_RAW_ROWS = 500_000
_CELL_MARK = re.compile(r"iscell|is.*cellbarcode")  # Cell Ranger ATAC names the genome in it
_SURE_TO_BE_SAMPLED = 200  # a sample of reads meets some of this many cells
_MOST_MATCHED = 0.8


def cell_marks(header: Row) -> list[int]:
    """The columns that say which barcodes are cells."""
    return [column for column, title in enumerate(header) if _CELL_MARK.fullmatch(plain(title))]


def report_overlap(found: int, listed: int, path: Path, report: Report) -> None:
    seen = f"{found:,} of its {listed:,} barcodes are in this library."
    if found >= _MOST_MATCHED * listed:
        report.fine("list_overlap", path, seen)
    else:
        cause = "It may cover several libraries, or another one."
        report.warn("sparse_list_overlap", path, seen, cause, "Check that it is the right list.")


def report_raw(listed: str, path: Path, report: Report) -> None:
    report.warn(
        "raw_barcode_list",
        path,
        f"It lists {listed}, and is not used.",
        "It is the raw list of all barcodes, not a list of cells.",
        "Give the filtered barcodes, or no list: the run finds the cells itself.",
    )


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
        elif len(table.rows) >= _SURELY_RAW_ROWS and not cell_marks(table.header):
            report_raw(f"{len(table.rows):,} barcodes", path, report)
