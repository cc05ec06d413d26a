"""Matrix Market files, and the lists of barcodes beside them."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
import scipy.io

from ambiscope.base import limits
from ambiscope.base.arrays import Bytes
from ambiscope.base.user_files.streams import damaged, open_bytes
from ambiscope.core.inputs.matrices.stored import SparseRows, not_a_matrix, require_size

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


def read_mtx(path: Path, shape: tuple[int, int], by_barcode: bool = False) -> SparseRows:
    """A matrix of that many features and barcodes, with a row for each barcode.

    `by_barcode` says whether the file's rows are barcodes, which a square one cannot show.
    """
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
    by_barcode = by_barcode if features == barcodes else shape != (features, barcodes)
    return (entered if by_barcode else entered.T).tocsr()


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
