"""Translating ATAC barcodes into those of the same droplets' RNA."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I64, Bytes
from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import rename_barcodes, select_barcodes
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import DNA, as_bytes, match_barcodes
from ambiscope.base.user_files.rows import Rows
from ambiscope.base.user_files.tables import cell, find_column, read_rows

_FIRST_COLUMNS = 6  # of the thirty in per_barcode_metrics.csv
_TITLE_ROWS = 20


def _not_a_map(file: Path, cause: str) -> InputError:
    return InputError(
        "barcode_map_unusable",
        file,
        cause,
        "Give Cell Ranger ARC's per_barcode_metrics.csv, or the ATAC and the RNA list of allowed "
        "barcodes, whose lines belong together.",
    )


def _columns(rows: Rows) -> list[Bytes]:
    """The columns of barcodes: ARC's two by name, else all that there are."""
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        named = find_column(row, "atac_barcode"), find_column(row, "gex_barcode", "rna_barcode")
        if None not in named:
            return [as_bytes([cell(r, c or 0) for r in rows[at + 1 :]]) for c in named]
        if found := [c for c, text in enumerate(row) if DNA.search(text.encode())]:
            return [as_bytes([cell(r, c) for r in rows[at:]]) for c in found]
    return []


class BarcodeMap:
    """Read only when needed: Cell Ranger ARC's own BAMs are translated already."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    @cached_property
    def _lists(self) -> list[Bytes]:
        tables = (read_rows(path, first_columns=_FIRST_COLUMNS) for path in self.paths)
        lists = [column for rows in tables for column in _columns(rows)]
        if len(lists) != 2:
            raise _not_a_map(self.paths[0], f"It gives {len(lists)} lists of barcodes, not two.")
        if len(lists[0]) != len(lists[1]):
            lengths = f"{len(lists[0]):,} and {len(lists[1]):,}"
            raise _not_a_map(self.paths[0], f"The two lists have {lengths} barcodes.")
        return lists

    def translate(self, atac: Counts, rna_barcodes: Bytes) -> Counts:
        """The ATAC counts under their RNA names, without the barcodes that the map lacks."""
        bare, dash, well = np.strings.partition(atac.barcodes, b"-")
        if (well != well[0]).any():
            rows, names = self._paired(
                bare, [np.strings.partition(n, b"-")[0] for n in self._lists]
            )
            return self._renamed(
                atac, rows, np.strings.add(names, np.strings.add(dash, well)[rows])
            )
        matches = [match_barcodes(names, atac.barcodes) for names in self._lists]
        side = int(np.argmax([(found >= 0).sum() for found in matches]))
        rows, lines = np.unique(matches[side], return_index=True)
        rows, names = rows[rows >= 0], self._lists[1 - side][lines[rows >= 0]]
        ending = b"-1" * bool(np.strings.endswith(rna_barcodes[:1], b"-1").any())
        names = np.array([name.removesuffix(b"-1") + ending for name in names.tolist()])
        return self._renamed(atac, rows, names)

    @staticmethod
    def _paired(bare: Bytes, lists: list[Bytes]) -> tuple[I64, Bytes]:
        """For several captures, which share one list of pairs and keep their suffixes."""
        lines = [match_barcodes(bare, names) for names in lists]
        side = int(np.argmax([(found >= 0).sum() for found in lines]))
        rows = np.flatnonzero(lines[side] >= 0)
        return rows, lists[1 - side][lines[side][rows]]

    def _renamed(self, atac: Counts, rows: I64, names: Bytes) -> Counts:
        if not len(rows):
            raise _not_a_map(self.paths[0], "It lists none of the ATAC barcodes.")
        if len(np.unique(names)) < len(names):
            raise _not_a_map(self.paths[0], "It gives several ATAC barcodes the same RNA barcode.")
        return rename_barcodes(select_barcodes(atac, rows), names)
