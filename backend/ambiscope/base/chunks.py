"""Long lists of counts in HDF5, a chunk at a time.

HDF5's own shuffle and deflate take several times as long as these, and hold the GIL.
"""

from typing import Any

import deflate
import numpy as np
from isal import isal_zlib  # it packs these four to six times as fast as libdeflate

from ambiscope.base.arrays import I32, Array

CHUNK, _LEVEL = 1 << 16, 1
CHUNKED = {"chunks": (CHUNK,), "maxshape": (None,), "shuffle": True, "compression": _LEVEL}


def packed(values: Array, width: int) -> bytes:
    """The first values, each of `width` bytes, as a chunk of a dataset that is `CHUNKED`."""
    planes, values = np.zeros((width, CHUNK), np.uint8), values[:CHUNK].astype(np.int32)
    for byte in range(4):
        planes[byte, : len(values)] = values >> 8 * byte
    return isal_zlib.compress(planes.data, _LEVEL)


def read_range(dataset: Any, first: int, end: int) -> I32:
    """`dataset[first:end]`. Damage raises an OSError, as it does in h5py."""
    if not _shuffled(dataset):
        return np.asarray(dataset.astype(np.int32)[first:end])
    end, width, (size,) = min(end, len(dataset)), dataset.dtype.itemsize, dataset.chunks
    starts = range(first - first % size, end, size) if first < end else ()
    values = np.empty((len(starts), size), np.int32)
    for start, chunk in zip(starts, values, strict=True):
        try:
            data = deflate.zlib_decompress(dataset.id.read_direct_chunk((start,))[1], width * size)
            planes = np.frombuffer(data, np.uint8).reshape(width, size)
        except (deflate.DeflateError, RuntimeError, ValueError) as error:
            raise OSError("A chunk is missing or damaged.") from error
        if planes[4:].max(initial=0):
            raise OSError("A number is out of range.")
        chunk[:] = planes[0]
        for byte in (byte for byte in range(1, 4) if planes[byte].max()):
            chunk |= planes[byte].astype(np.int32) << 8 * byte
    return values.ravel()[first % size :][: end - first]


def _shuffled(dataset: Any) -> bool:
    """Whether it is stored as Cell Ranger and `packed` store counts."""
    filters = dataset.shuffle, dataset.compression, dataset.fletcher32, dataset.scaleoffset
    plain = filters == (True, "gzip", False, None) and dataset.dtype.str in ("<i4", "<i8")
    return plain and dataset.ndim == 1 and CHUNK // 4 <= dataset.chunks[0] <= 4 * CHUNK
