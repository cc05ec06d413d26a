"""Feature counts as a sparse matrix, and products that read only some of its rows.

SciPy would copy those rows and turn them into floats, which doubles the memory of a large run.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Self

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import F32, F64, I32, I64, Array
from ambiscope.base.counts import FeatureCounts
from ambiscope.core import lanes
from ambiscope.core.jit import float_kernel, lean_kernel
from ambiscope.core.lanes import load, plus_scaled, store
from ambiscope.core.threads import map_threads

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True)
class CountMatrix:
    """Barcodes by features. Each product reads only the `rows` that it is given."""

    start: I64
    feature: Array
    count: Array
    n_features: int

    @classmethod
    def of(cls, features: FeatureCounts) -> Self:
        """In molecules, with the layers added up, and in two bytes where they hold the numbers."""
        entries, n_features = len(features.feature), len(features.ids)
        feature, count = np.empty(entries, _narrow(n_features)), np.empty(entries, np.uint16)
        for block in spill.blocks(entries):
            molecules = features.as_molecules(reduce(np.add, features.counts[block].T))
            if _narrow(molecules.max()) != np.uint16:
                count = count.astype(np.int32, copy=False)
            feature[block], count[block] = features.feature[block], molecules
        return cls(features.start, feature, count, n_features)

    @classmethod
    def from_scipy(cls, matrix: "csr_matrix") -> Self:
        feature, count = (x.astype(np.int32, copy=False) for x in (matrix.indices, matrix.data))
        return cls(matrix.indptr.astype(np.int64), feature, count, matrix.shape[1])

    @property
    def rows(self) -> I64:
        return np.arange(len(self.start) - 1)

    @cached_property
    def totals(self) -> I64:
        return row_totals(self.start, self.count)

    def seen(self) -> Self:
        """With a 1 for each entry."""
        return replace(self, count=np.ones_like(self.count))

    def of_features(self, features: I64) -> Self:
        """With only these, numbered anew."""
        place = np.full(self.n_features, -1, np.int32)
        place[features] = np.arange(len(features))
        start, feature, count = map(np.empty_like, (self.start, self.feature, self.count))
        _choose(self.start, self.feature, self.count, place, start, feature, count)
        return type(self)(start, feature[: start[-1]], count[: start[-1]], len(features))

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

    def times(self, rows: I64, place: I32, dense: F32, threads: int = 1) -> F32:
        """The rows times a matrix that has each feature's row at its `place`."""
        table, product = lanes.as_panels(dense), lanes.zero_panels(len(rows), dense.shape[1])

        def work(piece: tuple[int, slice]) -> None:
            k, some = piece
            _times(
                self.start, self.feature, self.count, rows[some], place, table[k], product[k, some]
            )

        map_threads(work, _pieces(len(table), len(rows)), threads)
        return lanes.from_panels(product, dense.shape[1])

    def transposed_times(self, rows: I64, place: I32, dense: F32, threads: int = 1) -> F32:
        """[place, column], from a row of `dense` for each of `rows`."""
        table, n_places = lanes.as_panels(dense), int(place.max()) + 1

        def work(piece: tuple[int, slice]) -> F32:
            (k, some), (part,) = piece, lanes.zero_panels(n_places, lanes.LANES)
            _transposed_times(
                self.start, self.feature, self.count, rows[some], place, table[k, some], part
            )
            return np.asarray(part)

        parts = map_threads(work, _pieces(len(table), len(rows)), threads)
        sums = [one + other for one, other in zip(parts[::2], parts[1::2], strict=True)]
        return np.asarray(np.hstack(sums)[:, : dense.shape[1]])


def _pieces(n_panels: int, n_rows: int) -> list[tuple[int, slice]]:
    """Each panel with each half of the rows, whatever the threads, so that sums are the same."""
    halves = slice(n_rows // 2), slice(n_rows // 2, None)
    return [(panel, half) for panel in range(n_panels) for half in halves]


def _narrow(largest: int) -> type[np.integer]:
    """Only two types, since the kernels are compiled for each."""
    return np.uint16 if largest <= np.iinfo(np.uint16).max else np.int32


def row_totals(start: I64, values: Array, convert: Callable[[Array], Array] = np.asarray) -> I64:
    """The sum of each ragged row, over any layers too."""
    totals = np.zeros(len(start) - 1, np.int64)
    for rows, own, items in spill.row_blocks(start):
        filled, block = np.diff(own) > 0, convert(values[items])
        firsts = own[:-1][filled] * math.prod(block.shape[1:])
        totals[rows][filled] = np.add.reduceat(block.reshape(-1), firsts, dtype=np.int32)
    return totals


@lean_kernel
def _choose(
    start: I64,
    feature: I32,
    count: I32,
    place: I32,
    new_start: I64,
    new_feature: I32,
    new_count: I32,
) -> None:
    kept = new_start[0] = np.uint64(0)
    for row in range(len(start) - 1):
        for entry in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            at = place[np.uint32(feature[entry])]
            new_feature[kept], new_count[kept] = at, count[entry]
            kept += np.uint64(at >= 0)  # a branch here could not be foreseen
        new_start[row + 1] = kept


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


@lean_kernel
def _times(
    start: I64, feature: I32, count: I32, rows: I64, place: I32, dense: F32, product: F32
) -> None:
    for i in range(len(rows)):
        total = load(product, i)
        for entry in range(np.uint64(start[rows[i]]), np.uint64(start[rows[i] + 1])):
            at = np.uint32(place[np.uint32(feature[entry])])
            total = plus_scaled(total, np.float32(count[entry]), load(dense, at))
        store(product, i, total)


@lean_kernel
def _transposed_times(
    start: I64, feature: I32, count: I32, rows: I64, place: I32, dense: F32, product: F32
) -> None:
    for i in range(len(rows)):
        own = load(dense, i)
        for entry in range(np.uint64(start[rows[i]]), np.uint64(start[rows[i] + 1])):
            at = np.uint32(place[np.uint32(feature[entry])])
            store(product, at, plus_scaled(load(product, at), np.float32(count[entry]), own))
