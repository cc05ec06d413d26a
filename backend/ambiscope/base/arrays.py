"""Array types, and ragged rows kept as one flat array with each row's start."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bool = NDArray[np.bool_]
Bytes = NDArray[np.bytes_]
U8 = NDArray[np.uint8]
U32 = NDArray[np.uint32]
I8 = NDArray[np.int8]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Array = NDArray[Any]


def starts_of(lengths: Array) -> I64:
    """Where each row starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def row_of_items(starts: I64) -> I32:
    """The row that each item of the flat array belongs to."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def take_rows(starts: I64, rows: Array) -> tuple[I64, I64]:
    """The starts of the chosen rows, and their items' old places. Row -1 gives an empty row."""
    lengths = np.append(np.diff(starts), 0)[rows]
    new_starts = starts_of(lengths)
    items = np.repeat(starts[rows] - new_starts[:-1], lengths)
    items += np.arange(len(items))
    return new_starts, items
