"""Writing HDF5 on a disk that may fill.

After a failed write, HDF5 cannot close its file, and crashes the process. So it is never told.
"""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


class _Sink(io.FileIO):
    """A file that keeps its first error, and from then on holds what is written in memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        start, rest = self.tell(), memoryview(data)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        if rest:
            self._unwritten.append((start, bytes(data)))
            self.seek(len(rest), os.SEEK_CUR)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        """HDF5 reads back what it wrote, such as a chunk that is to be added to."""
        start, view = self.tell(), memoryview(buffer)
        size = super().readinto(view) or 0
        for at, data in self._unwritten:
            first, end = max(start, at), min(start + len(view), at + len(data))
            if first < end:
                view[first - start : end - start] = data[first - at : end - at]
                size = max(size, end - start)
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0

    def check(self) -> None:
        if self.error:
            raise self.error


@contextmanager
def new_hdf5(path: Path, header: str = "") -> Iterator[tuple[Any, Callable[[], None]]]:
    """The open file, and a function that raises if a write has failed. A failure leaves no file.

    `header` goes before the HDF5, as the sign of another format.
    """
    with _Sink(path) as sink:
        try:
            with h5py.File(sink, "w", userblock_size=512 if header else None) as file:
                yield file, sink.check
            sink.seek(0)
            sink.write(header.encode())
            sink.check()
        except BaseException:
            path.unlink()
            raise
