"""Feature counts as a sparse matrix, and products that read only some of its rows.

SciPy would copy those rows and turn them into floats, which doubles the memory of a large run.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, Array
from ambiscope.base.counts import FeatureCounts
from ambiscope.core.jit import float_kernel, inline


@dataclass(frozen=True)
class CountMatrix:
    """Barcodes by features. Each product reads only the `rows` that it is given."""

    start: I64
    feature: I32
    count: I32
    n_features: int

    @classmethod
    def of(cls, features: FeatureCounts) -> Self:
        """In molecules, with the layers added up."""
        first, *others = features.counts.T
        count = first.copy() if others else np.ascontiguousarray(first)
        for layer in others:
            count += layer
        return cls(
            features.start, features.feature, features.as_molecules(count), len(features.ids)
        )

    def column_sums(
        self,
        rows: I64,
        weight: Array | float = 1,
        slot: Array | int = 0,
        slots: int = 1,
        squared: bool = False,
    ) -> F64:
        """[slot, feature]: the weighted sum of the rows in each slot."""
        sums = np.zeros((slots, self.n_features))
        weight, slot = np.full(len(rows), weight, np.float64), np.full(len(rows), slot, np.int64)
        _column_sums(self.start, self.feature, self.count, rows, weight, slot, squared, sums)
        return sums

    def row_sums(
        self, rows: I64, weights: Array, slot: Array | int = 0, squared: bool = False
    ) -> F64:
        """Each row's sum under the `weights[slot, feature]` of its slot."""
        sums, slots = np.empty(len(rows)), np.full(len(rows), slot, np.int64)
        table = np.ascontiguousarray(np.atleast_2d(weights), np.float32)
        _row_sums(self.start, self.feature, self.count, rows, table, slots, squared, sums)
        return sums

    def times(self, rows: I64, place: I32, dense: F32) -> F32:
        """The rows times a matrix that has each feature's row at its `place`."""
        product = np.zeros((len(rows), dense.shape[1]), np.float32)
        dense = np.ascontiguousarray(dense, np.float32)
        _times(self.start, self.feature, self.count, rows, place, dense, product)
        return product

    def transposed_times(self, rows: I64, place: I32, dense: F32) -> F32:
        """[place, column], from a row of `dense` for each of `rows`."""
        product = np.zeros((place.max() + 1, dense.shape[1]), np.float32)
        dense = np.ascontiguousarray(dense, np.float32)
        _transposed_times(self.start, self.feature, self.count, rows, place, dense, product)
        return product


def row_totals(start: I64, values: I32) -> I64:
    """The sum of each ragged row."""
    totals, filled = np.zeros(len(start) - 1, np.int64), np.diff(start) > 0
    totals[filled] = np.add.reduceat(values, start[:-1][filled], dtype=np.int32)
    return totals


@float_kernel
def _column_sums(
    start: I64,
    feature: I32,
    count: I32,
    rows: I64,
    weight: F64,
    slot: I64,
    squared: bool,
    sums: F64,
) -> None:
    for i in range(len(rows)):
        target, factor = sums[slot[i]], weight[i]
        for entry in range(np.uint64(start[rows[i]]), np.uint64(start[rows[i] + 1])):
            value = np.float64(count[entry])
            target[np.uint32(feature[entry])] += factor * (value * value if squared else value)


@float_kernel
def _row_sums(
    start: I64, feature: I32, count: I32, rows: I64, table: F32, slot: I64, squared: bool, sums: F64
) -> None:
    for i in range(len(rows)):
        weights, total = table[slot[i]], 0.0
        for entry in range(np.uint64(start[rows[i]]), np.uint64(start[rows[i] + 1])):
            value = np.float64(count[entry])
            total += weights[np.uint32(feature[entry])] * (value * value if squared else value)
        sums[i] = total


@float_kernel
def _times(
    start: I64, feature: I32, count: I32, rows: I64, place: I32, dense: F32, product: F32
) -> None:
    for i in range(len(rows)):
        end = start[rows[i] + 1]
        for entry in range(start[rows[i]], end, 4):  # four at a time is twice as fast
            a, x = _entry(feature, count, place, entry, end)
            b, y = _entry(feature, count, place, entry + 1, end)
            c, z = _entry(feature, count, place, entry + 2, end)
            d, w = _entry(feature, count, place, entry + 3, end)
            for j in range(dense.shape[1]):
                product[i, j] += (
                    x * dense[a, j] + y * dense[b, j] + z * dense[c, j] + w * dense[d, j]
                )


@inline
def _entry(feature: I32, count: I32, place: I32, at: int, end: int) -> tuple[np.uint32, np.float32]:
    """An entry's place and count; the count is 0 past the row's end."""
    entry = np.uint64(min(at, end - 1))
    return np.uint32(place[np.uint32(feature[entry])]), np.float32(count[entry] * (at < end))


@float_kernel
def _transposed_times(
    start: I64, feature: I32, count: I32, rows: I64, place: I32, dense: F32, product: F32
) -> None:
    for i in range(len(rows)):
        for entry in range(np.uint64(start[rows[i]]), np.uint64(start[rows[i] + 1])):
            at, value = np.uint32(place[np.uint32(feature[entry])]), np.float32(count[entry])
            for j in range(dense.shape[1]):
                product[at, j] += value * dense[i, j]
