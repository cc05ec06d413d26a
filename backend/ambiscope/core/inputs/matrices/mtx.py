"""Matrix Market files, and the folders that hold one with its barcodes and features."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
import scipy.io

from ambiscope.base import limits
from ambiscope.base.arrays import Bytes
from ambiscope.base.user_files.folders import mtx_files
from ambiscope.base.user_files.streams import damaged, open_bytes
from ambiscope.base.user_files.tables import cell, read_rows
from ambiscope.core.inputs.matrices.stored import (
    SparseRows,
    StoredMatrix,
    not_a_matrix,
    require_size,
)

_HEADER = re.compile(
    rb"%%MatrixMarket matrix coordinate (?:integer|real) (?:general|symmetric)\s*\n"
    rb"(?:%.*\n\s*)*(\d{1,18})[ \t]+(\d{1,18})[ \t]+(\d{1,18})\s",
    re.IGNORECASE,
)
_SHORTEST_ENTRY = len("1 1 1\n")
MOST_COMPRESSION = 1100  # deflate cannot do better


class _WholeLines:
    """A stream that is safe for scipy's parser, which overruns on a NUL or an unended line."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._last = b"\n"

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        if b"\0" in data:
            raise ValueError("it is not text")
        if not data and size and self._last != b"\n":
            data = b"\n"
        self._last = data[-1:] or self._last
        return data


def read_mtx(path: Path, shape: tuple[int, int]) -> SparseRows:
    """A matrix of that many features and barcodes, with a row for each barcode."""
    with open_bytes(path) as stream:
        header = _HEADER.match(stream.read(1 << 16))
        if not header:
            raise not_a_matrix(path, "it has no Matrix Market header for sparse counts")
        features, barcodes, entries = map(int, header.groups())
        require_size(path, barcodes, features, entries)
        if shape not in ((features, barcodes), (barcodes, features)):
            raise not_a_matrix(
                path,
                f"it is {features:,} by {barcodes:,}, but the lists beside it have {shape[0]:,} "
                f"and {shape[1]:,} lines",
            )
        if entries * _SHORTEST_ENTRY > MOST_COMPRESSION * path.stat().st_size:
            raise damaged(path, "it has fewer entries than its header says")
        stream.seek(0)
        try:
            entered = scipy.io.mmread(_WholeLines(stream), spmatrix=False)  # type: ignore[call-overload]
        except (ValueError, OverflowError) as error:
            raise damaged(path, str(error).rstrip(".")[:100]) from None
    return (entered.T if shape == (features, barcodes) else entered).tocsr()


def read_barcode_lines(path: Path) -> Bytes:
    """A pipeline's own list, which can run to millions of lines."""
    with open_bytes(path) as stream:
        text = stream.read(limits.TABLE_BYTES + 1)
    remedy = "Give the list of barcodes that belongs to the matrix."
    limits.within(len(text), limits.TABLE_BYTES, "bytes", path, remedy)
    limits.within(text.count(b"\n"), limits.TABLE_ROWS, "rows", path, remedy)
    text = text.removeprefix(b"\xef\xbb\xbf").replace(b'"', b"")
    lines = (
        [line.partition(b"\t")[0] for line in text.splitlines()]
        if b"\t" in text
        else text.splitlines()
    )
    limits.within(
        max(map(len, lines), default=0), limits.BARCODE_BYTES, "bytes in a barcode", path, remedy
    )
    barcodes = np.strings.strip(np.array(lines, np.bytes_))
    return np.asarray(barcodes[barcodes != b""])


def read_mtx_folder(folder: Path) -> StoredMatrix:
    names = mtx_files(entry.name for entry in folder.iterdir())
    if names is None:
        raise not_a_matrix(folder, "the folder lacks a matrix, its barcodes or its features")
    matrix, barcode_list, feature_list = (folder / name for name in names)
    barcodes = read_barcode_lines(barcode_list)
    features = read_rows(feature_list, separators="\t")
    types = None
    if "peaks.bed" in feature_list.name:
        ids = names_shown = [f"{row[0]}:{cell(row, 1)}-{cell(row, 2)}" for row in features]
    else:
        ids = [row[0] for row in features]
        names_shown = [cell(row, 1) or row[0] for row in features]
        if all(cell(row, 2) for row in features):
            types = [row[2] for row in features]
    return StoredMatrix(
        barcodes, ids, names_shown, types, read_mtx(matrix, (len(ids), len(barcodes)))
    )
