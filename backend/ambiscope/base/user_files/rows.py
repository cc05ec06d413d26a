"""A table's rows, held in little more memory than their text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import overload

Row = list[str]

_JOINT = "\0"  # which no text file holds


class Rows(Sequence[Row]):
    """Each row is one string until it is asked for. A string for each cell takes ten times that."""

    def __init__(self, packed: list[str], width: int = 0) -> None:
        self._packed, self._width = packed, width

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Rows":
        return cls([_JOINT.join(row) for row in rows])

    def where(self, kept: Iterable[object]) -> "Rows":
        return Rows(list(compress(self._packed, kept)), self._width)

    def padded(self, width: int) -> "Rows":
        """With empty cells at the end of each row that has fewer than `width`."""
        return Rows(self._packed, width)

    def _unpack(self, text: str) -> Row:
        row = text.split(_JOINT)
        return row if len(row) >= self._width else row + [""] * (self._width - len(row))

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[Row]:
        return map(self._unpack, self._packed)

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> "Rows": ...
    def __getitem__(self, at: int | slice) -> "Row | Rows":
        if isinstance(at, slice):
            return Rows(self._packed[at], self._width)
        return self._unpack(self._packed[at])
