"""Matching barcodes that another tool spelled its own way, and tables that have a row for each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I64, Array, Bool, Bytes
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.streams import Source, name_of
from ambiscope.base.user_files.tables import MISSING, Row, cell, find_column, fit_header, read_rows

Names = Sequence[str] | Array

DNA = re.compile(rb"([ACGTN]{8,}(?:[_+][ACGTN]{6,})*)(?:[-.](\d+))?")
CELL_TYPE_COLUMNS = (
    "cell_type", "cell_types", "annotation", "cell_annotation", "predicted_celltype", "type",
    "label", "cluster", "clusters", "seurat_clusters", "leiden", "louvain", "graph-based", "ident",
)  # fmt: skip
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_SAMPLED_ROWS = 500
_SAMPLED_COLUMNS = 50


def as_bytes(names: Names) -> Bytes:
    """Names past the limit are cut, so that one of them cannot widen the whole array."""
    if isinstance(names, np.ndarray) and names.dtype.kind == "S":
        return names
    return np.array([name.encode()[: limits.BARCODE_BYTES + 1] for name in names], np.bytes_)


def match_barcodes(names: Names, barcodes: Names, is_cell: Bool | None = None) -> I64:
    """For each name, the index of the same droplet among `barcodes`, or -1.

    `-1` may be on one side only, and names may carry a sample's prefix or suffix. Where they come
    from several samples, those of other samples than this one are told by seldom being cells.
    """
    names, barcodes = as_bytes(names), as_bytes(barcodes)
    if not len(names) or not len(barcodes):
        return np.full(len(names), -1)
    in_order = bool((barcodes[1:] >= barcodes[:-1]).all())
    order = np.arange(len(barcodes)) if in_order else np.argsort(barcodes)
    ordered = barcodes if in_order else barcodes[order]

    def find(wanted: Bytes) -> I64:
        at = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
        return np.where(ordered[at] == wanted, order[at], -1)

    def find_with_suffix(wanted: Bytes) -> I64:
        found = find(wanted)
        found[found < 0] = find(np.strings.add(wanted[found < 0], b"-1"))
        return found

    found = find_with_suffix(names)
    if (found >= 0).any():
        return found
    if np.strings.endswith(names, b"-1").all():
        found = find(np.array([name[:-2] for name in names.tolist()], np.bytes_))
        if (found >= 0).any():
            return found

    samples, cores, wells = zip(*(_parts(n, barcodes[0]) for n in names.tolist()), strict=True)
    found = find_with_suffix(np.array([c + w for c, w in zip(cores, wells, strict=True)]))
    found[found < 0] = find(np.array(cores)[found < 0])
    fits = found >= 0 if is_cell is None else (found >= 0) & is_cell[found]
    rows_of: dict[bytes, list[int]] = defaultdict(list)
    for row, sample in enumerate(samples):
        rows_of[sample].append(row)
    # The added one keeps a sample of a few rows from looking best by luck.
    share = {sample: fits[rows].sum() / (len(rows) + 1) for sample, rows in rows_of.items()}
    best = max(share.values())
    for sample, rows in rows_of.items():
        if share[sample] < best / 2:
            found[rows] = -1
    return found


def _parts(name: bytes, example: bytes) -> tuple[bytes, bytes, bytes]:
    """What marks a name's sample, its barcode proper, and its GEM well as `-1` or nothing."""
    if DNA.search(example) and (match := DNA.search(name.upper())):
        well = b"-" + match[2] if match[2] else b""
        return name[: match.start()] + b" " + name[match.end(1) :], match[1], well
    pieces = name.replace(b"#", b"_").replace(b":", b"_").split(b"_")
    core = b"_".join(pieces[-1 - example.count(b"_") :])
    return name[: len(name) - len(core)], core.removesuffix(b"-1"), b""


@dataclass(frozen=True)
class BarcodeTable:
    file: Path | str | None
    header: Row  # empty where the file has none
    rows: Sequence[Row]
    barcode_column: int
    index: I64  # per row, into the barcodes that it was matched with, or -1
    n_barcodes: int

    def values(self, column: int) -> Array:
        """A column's text for each barcode; None where it has no row, or the cell is empty."""
        values = np.full(self.n_barcodes, None, object)
        for row, index in zip(self.rows, self.index.tolist(), strict=True):
            if index < 0 or (value := cell(row, column)) in MISSING:
                continue
            if values[index] not in (None, value):
                raise InputError(
                    "barcode_repeated",
                    self.file,
                    f"{row[self.barcode_column]} is listed as both {values[index]} and {value}.",
                    "Keep one row for each barcode, from this library only.",
                )
            values[index] = value
        return values

    def cell_types(self) -> Array:
        return self.values(self.cell_type_column())

    def cell_type_column(self) -> int:
        """The column of cell types, known by its name or by being the only other one."""
        column = find_column(self.header, *CELL_TYPE_COLUMNS)
        if column is None:
            top = self.rows[:_SAMPLED_ROWS]
            others = [
                c
                for c in range(max(map(len, top)))
                if c != self.barcode_column
                and any(cell(row, c) for row in top)
                and not any(_DECIMAL.fullmatch(cell(row, c)) for row in top)
                and (cell(self.header, c) or not any(self.header))
            ]
            if len(others) != 1:
                raise InputError(
                    "no_cell_type_column",
                    self.file,
                    "It is not clear which of its columns, if any, holds the cell types.",
                    "Head the column of cell types cell_type.",
                )
            column = others[0]
        return column


def looks_like_barcode(text: str) -> bool:
    return bool(
        DNA.search(text.encode()) or re.fullmatch(r"(\S*[_#:])?[\d_]{3,}(s\d+)?(-1)?", text)
    )


def _header_likeness(row: Row) -> int:
    """How like a header it is. A row of sums, such as singlecell.csv's NO_BARCODE, is less so."""
    return sum(2 if re.search(r"[^\W\d]", text) else bool(text) for text in row)


def read_barcode_table(
    source: Source, barcodes: Names, is_cell: Bool | None = None, name: Path | str | None = None
) -> BarcodeTable:
    """A list or table whose barcodes, in whichever column they are, are matched to `barcodes`."""
    file, rows, barcodes = name_of(source, name), read_rows(source, name), as_bytes(barcodes)
    sample = rows[:: max(1, len(rows) // _SAMPLED_ROWS)]
    width = min(max(map(len, sample)), _SAMPLED_COLUMNS)
    alike = [sum(looks_like_barcode(cell(row, c)) for row in sample) for c in range(width)]
    # Only opaque barcodes, such as numbers, make it worth trying every column.
    is_dna = len(barcodes) > 0 and DNA.search(barcodes[0]) and max(alike) > 0
    columns = [c for c in range(width) if not is_dna or 2 * alike[c] >= max(alike)]

    def matches(column: int) -> tuple[int, int]:
        found = match_barcodes([cell(row, column) for row in sample], barcodes)
        return len(np.unique(found[found >= 0])), alike[column]

    column = max(columns, key=matches) if len(columns) > 1 else columns[0]
    index = match_barcodes([cell(row, column) for row in rows], barcodes, is_cell)
    is_data = [
        i >= 0 or looks_like_barcode(cell(r, column))
        for i, r in zip(index.tolist(), rows, strict=True)
    ]
    if (index < 0).all():
        ours = cell(rows[is_data.index(True) if any(is_data) else -1], column)
        theirs = barcodes[0].decode(errors="replace") if len(barcodes) else "none"
        raise InputError(
            "barcodes_unmatched",
            file,
            f"None of its barcodes (such as {ours[:50]}) is among the library's ({theirs}).",
            "Check that it belongs to this library, and that the number after the dash agrees.",
        )
    first = is_data.index(True)
    data = rows.where(is_data)
    above = [row for row in rows[:first] if len(row) >= len(data[0]) - 1]
    header = max(reversed(above), key=_header_likeness, default=[])
    header = fit_header(header, data) if header else []
    return BarcodeTable(file, header, data, column, index[np.array(is_data)], len(barcodes))
