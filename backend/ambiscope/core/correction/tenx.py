"""Writing a matrix in 10x Genomics' two forms, version 3: an mtx folder and HDF5."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from isal import isal_zlib

from ambiscope.base.arrays import I32, I64, U8
from ambiscope.base.chunks import CHUNK, CHUNKED, packed
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.digits import put_number
from ambiscope.core.inputs.annotations.intervals import PEAK_NAME
from ambiscope.core.jit import lean_kernel
from ambiscope.core.threads import map_in_rounds

Piece = TypeVar("Piece")

_LEVEL = 1
_GZIP = 16 + isal_zlib.MAX_WBITS  # zlib's way to ask for that wrapper
_LONGEST_LINE = 3 * 11
_ONE_FIELD = str.maketrans("\t\r\n", "   ")
_SPACE, _NEWLINE = b" \n"


def write_mtx_folder(
    folder: Path, table: Labelled, threads: int, done: Callable[[float], None]
) -> None:
    matrix = table.matrix

    def lines(first: int) -> bytes:
        last = min(first + CHUNK, len(matrix.count))
        text = np.empty((last - first) * _LONGEST_LINE, np.uint8)
        row = int(np.searchsorted(matrix.start, first, "right")) - 1
        feature, count = (x[first:last].astype(np.int32) for x in (matrix.feature, matrix.count))
        size = _format(matrix.start, feature, count, row, first, text)
        return _gzip(text[:size].data)

    folder.mkdir()
    places = zip(*map(_place, table.tags.get("interval", ())), strict=True)
    rows = zip(table.ids, table.names, table.types, *places, strict=True)
    features = "".join("\t".join(map(_one_field, row)) + "\n" for row in rows)
    (folder / "features.tsv.gz").write_bytes(_gzip(features.encode()))
    (folder / "barcodes.tsv.gz").write_bytes(_gzip(b"\n".join([*table.barcodes.tolist(), b""])))
    shape = (len(table.ids), len(table.barcodes), len(matrix.count))
    with (folder / "matrix.mtx.gz").open("wb") as file:
        file.write(
            _gzip(b"%%%%MatrixMarket matrix coordinate integer general\n%%\n%d %d %d\n" % shape)
        )
        for _, piece in _pieces(lines, len(matrix.count), threads, done):
            file.write(piece)


def write_h5(path: Path, table: Labelled, threads: int, done: Callable[[float], None]) -> None:
    from ambiscope.base.hdf5 import new_hdf5  # h5py is not needed by runs with no features

    matrix = table.matrix
    tags = {"genome": [""] * len(table.ids)} | table.tags
    texts = tags | {
        "id": table.ids,
        "name": table.names,
        "feature_type": table.types,
        "_all_tag_keys": list(tags),
    }
    arrays = {
        "barcodes": table.barcodes,
        "indptr": matrix.start,
        "shape": np.array([len(table.ids), len(table.barcodes)], np.int32),
    } | {f"features/{name}": np.array([t.encode() for t in text]) for name, text in texts.items()}

    def chunks(first: int) -> list[bytes]:
        return [packed(matrix.count[first:], 4), packed(matrix.feature[first:], 8)]

    with new_hdf5(path) as (file, check_disk):
        file.attrs.update(filetype="matrix", version=2)
        for name, array in arrays.items():
            file.create_dataset(f"matrix/{name}", data=array, track_times=False)
        datasets = [
            file.create_dataset(
                f"matrix/{name}", matrix.count.shape, dtype, track_times=False, **CHUNKED
            )
            for name, dtype in (("data", "<i4"), ("indices", "<i8"))
        ]
        for first, pair in _pieces(chunks, len(matrix.count), threads, done):
            for dataset, chunk in zip(datasets, pair, strict=True):
                dataset.id.write_direct_chunk((first,), chunk)
            check_disk()


def _one_field(text: str) -> str:
    return text if text.isprintable() else text.translate(_ONE_FIELD)  # which is slow


def _place(interval: str) -> tuple[str, ...]:
    """The three columns that Cell Ranger ARC adds to its list of features."""
    found = PEAK_NAME.fullmatch(interval)
    return found.groups() if found else ("", "-1", "-1")


def _pieces(
    work: Callable[[int], Piece], n_entries: int, threads: int, done: Callable[[float], None]
) -> Iterator[tuple[int, Piece]]:
    """Each piece's first entry and `work` on it."""
    firsts = range(0, n_entries, CHUNK)
    return zip(firsts, map_in_rounds(work, firsts, threads, done, 32), strict=True)


def _gzip(data: bytes | memoryview) -> bytes:
    return isal_zlib.compress(data, _LEVEL, _GZIP)


@lean_kernel
def _format(start: I64, feature: I32, count: I32, row: int, first: int, out: U8) -> int:
    at, row_text, row_digits = 0, 0, 0
    for entry in range(len(count)):
        while first + entry >= start[row + 1]:
            row, row_digits = row + 1, 0
        at = put_number(out, at, feature[entry] + 1)
        out[at] = _SPACE
        at += 1
        if row_digits:  # copying the row's number from its first line saves the divisions
            for digit in range(row_digits):
                out[np.uint64(at + digit)] = out[np.uint64(row_text + digit)]
        else:
            row_text, row_digits = at, put_number(out, at, row + 1) - at
        at += row_digits
        out[at] = _SPACE
        at = put_number(out, at + 1, count[entry])
        out[at] = _NEWLINE
        at += 1
    return at
