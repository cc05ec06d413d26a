"""Long lists of counts in HDF5, a chunk at a time.

HDF5's own shuffle and deflate take several times as long as these, and hold the GIL.
"""

from typing import Any

import deflate
import numpy as np

from ambiscope.base.arrays import I32, Array

CHUNK, _LEVEL = 1 << 16, 1
CHUNKED = {"chunks": (CHUNK,), "maxshape": (None,), "shuffle": True, "compression": _LEVEL}


def packed(values: Array, width: int) -> bytes:
    """The first values, each of `width` bytes, as a chunk of a dataset that is `CHUNKED`."""
    planes, values = np.zeros((width, CHUNK), np.uint8), values[:CHUNK].astype(np.int32)
    for byte in range(4):
        planes[byte, : len(values)] = values >> 8 * byte
    return bytes(deflate.zlib_compress(planes.data, _LEVEL))


def read_range(dataset: Any, first: int, end: int) -> I32:
    """`dataset[first:end]`. Damage raises an OSError, as it does in h5py."""
    stored_as = dataset.chunks, dataset.shuffle, dataset.compression, dataset.fletcher32
    if stored_as != ((CHUNK,), True, "gzip", False) or dataset.dtype.str not in ("<i4", "<i8"):
        return np.asarray(dataset.astype(np.int32)[first:end])  # another program saved it again
    end, width = min(end, len(dataset)), dataset.dtype.itemsize
    starts = range(first - first % CHUNK, end, CHUNK) if first < end else ()
    values = np.empty((len(starts), CHUNK), np.int32)
    for start, chunk in zip(starts, values, strict=True):
        try:
            data = deflate.zlib_decompress(dataset.id.read_direct_chunk((start,))[1], width * CHUNK)
        except (deflate.DeflateError, RuntimeError) as error:
            raise OSError("A chunk is missing or damaged.") from error
        planes = np.frombuffer(data, np.uint8).reshape(width, CHUNK)
        chunk[:] = planes[0]
        for byte in (byte for byte in range(1, 4) if planes[byte].max()):
            chunk |= planes[byte].astype(np.int32) << 8 * byte
    return values.ravel()[first % CHUNK :][: end - first]
