"""Large arrays in scratch files, so that a run holds only what it is working on.

A spilled array is an ordinary one, mapped from a file that has no name. What is read of it stays
in memory until `release`, so a long pass goes through `blocks` or `row_blocks`.
"""

import ctypes
import errno
import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import DTypeLike

from ambiscope.base.arrays import I64, Array

SMALLEST = 1 << 20  # bytes of an array that is worth a file
KEPT = 48 << 20  # bytes of such arrays that stay in memory, which spares a small run the files
BLOCK = 1 << 19  # items
_MOST_MAPPED = 128  # each keeps a file open, and a Mac allows 256

_folder = ContextVar[Path | None]("folder", default=None)
_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_kept = weakref.WeakValueDictionary[int, Array]()
_lock = Lock()


@contextmanager
def into(folder: Path) -> Iterator[None]:
    """Spill into this folder. Elsewhere nothing is spilled: the system's own may be in memory."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


class ScratchError(OSError):
    """Most often a full disk, which a reader must not take for damage to its input."""


class _File:
    """Its space is given back when nothing refers to it, however the process ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._own_errors():
            file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        self.number = file.fileno()

    def transfer(self, call: Callable[..., int], values: Array, at: int) -> None:
        """`call` reads or writes, and may do only a part."""
        rest = values.reshape(-1).view(np.uint8)
        with self._own_errors():
            while len(rest):
                if not (done := call(self.number, [rest], at)):
                    raise OSError(errno.EIO, "A scratch file is cut short")
                rest, at = rest[done:], at + done

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ScratchError(error.errno, error.strerror, str(self._folder)) from error


class OnDisk:
    """Items in a file, of which slices are read and written like an array's."""

    def __init__(self, file: _File, offset: int, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._file, self._offset, self._length = file, offset, shape[0]
        self._like = np.empty((1, *shape[1:]), dtype)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, items: slice) -> Array:
        first, end, _ = items.indices(self._length)
        values = np.empty((end - first, *self._like.shape[1:]), self._like.dtype)
        self._file.transfer(os.preadv, values, self._place(first))
        return values

    def __setitem__(self, items: slice, values: Array) -> None:
        # Not through a mapping, where a full disk would kill the process with no message.
        values = np.ascontiguousarray(values, self._like.dtype)
        self._file.transfer(os.pwritev, values, self._place(items.indices(self._length)[0]))

    def _place(self, item: int) -> int:
        return self._offset + item * self._like.nbytes

    def mapped(self, length: int) -> Array:
        try:
            mapping = mmap.mmap(self._file.number, self._place(length))
        except OSError:  # some file systems cannot map
            return self[:length]
        with _lock:
            _mappings.add(mapping)
        return np.ndarray((length, *self._like.shape[1:]), self._like.dtype, mapping, self._offset)


Items = Array | OnDisk


def _on_disk(shape: tuple[int, ...], dtype: DTypeLike) -> OnDisk | None:
    folder, size = _folder.get(), math.prod(shape) * np.dtype(dtype).itemsize
    with _lock:
        fits = size + sum(array.nbytes for array in _kept.values()) <= KEPT
    if folder is None or size < SMALLEST or fits or len(_mappings) >= _MOST_MAPPED:
        return None
    return OnDisk(_File(folder), 0, shape, dtype)


def _in_memory(array: Array) -> Array:
    with _lock:
        _kept[id(array)] = array
    return array


def room(shape: tuple[int, ...], dtype: DTypeLike) -> Items:
    """To be written by slices and then `finished`. What stays unwritten takes no space."""
    return _on_disk(shape, dtype) or _in_memory(np.empty(shape, dtype))


def finished(items: Items, length: int | None = None) -> Array:
    """The first `length` items, or all, as an array."""
    length = len(items) if length is None else length
    return items.mapped(length) if isinstance(items, OnDisk) and length else items[:length]


def spilled(array: Array) -> Array:
    """The same values on disk, if they are many."""
    if not (items := _on_disk(array.shape, array.dtype)):
        return _in_memory(array)
    items[:] = array
    if array.nbytes > KEPT:  # only a large run gains more by this than it costs
        trim()
    return finished(items)


def converted(array: Array, convert: Callable[[Array], Array]) -> Array:
    """`spilled(convert(array))` for a function of single items, a block at a time."""
    like = convert(array[:0])
    items = room((len(array), *like.shape[1:]), like.dtype)
    for block in blocks(len(array)):
        items[block] = convert(array[block])
    return finished(items)


class Shelf:
    """Keeps many batches: the first `allowance` bytes in memory, and the rest in one file."""

    def __init__(self, allowance: int) -> None:
        self._folder, self._allowance, self._size = _folder.get(), allowance, 0
        self._file: _File | None = None

    def put(self, batch: Array) -> Items:
        with _lock:
            self._allowance -= batch.nbytes
            if self._folder is None or self._allowance >= 0:
                return batch
            self._file = self._file or _File(self._folder)
            stored = OnDisk(self._file, self._size, batch.shape, batch.dtype)
            self._size += batch.nbytes
        stored[:] = batch
        return stored


def release() -> None:
    """Give back the memory of all spilled arrays. They keep their values, and may be in use."""
    with _lock:
        mappings = list(_mappings)
    for mapping in mappings:
        mapping.madvise(mmap.MADV_DONTNEED)


def trim() -> None:
    """Between stages: glibc keeps what each thread has freed, where no other thread can use it."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


def blocks(length: int, size: int = 0) -> Iterator[slice]:
    """Slices that cover so many items. What was read in one is released before the next."""
    for first in range(0, length, size := size or BLOCK):
        yield slice(first, min(first + size, length))
        release()


def row_blocks(starts: I64) -> Iterator[tuple[slice, I64, slice]]:
    """The same for ragged rows: some rows, their starts among their own items, and those items."""
    inner = np.searchsorted(starts, np.arange(BLOCK, starts[-1], BLOCK))
    for first, last in pairwise(sorted({0, *inner.tolist(), len(starts) - 1})):
        own = starts[first : last + 1]
        yield slice(first, last), own - own[0], slice(int(own[0]), int(own[-1]))
        release()
