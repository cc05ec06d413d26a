import numpy as np
import pytest

from ambiscope.base.counts import FeatureCounts
from ambiscope.core.sparse import CountMatrix, row_totals


@pytest.mark.parametrize("seed", range(5))
def test_products_equal_dense_ones(seed):
    rng = np.random.default_rng(seed)
    layers = rng.poisson(rng.choice([0, 0.05, 0.5], (30, 1, 1)), (30, 23, 3)).astype(np.int32)
    layers[-1] = 0
    dense = layers.sum(axis=2)
    row, feature = np.nonzero(dense)
    start, labels = np.searchsorted(row, np.arange(31)), ("gene",) * 23
    matrix = CountMatrix.of(
        FeatureCounts(labels, labels, start, feature.astype(np.int32), layers[row, feature])
    )
    rows, slot, weight = rng.permutation(30)[:20], rng.integers(0, 3, 20), rng.random(20)
    table, place = rng.normal(size=(3, 23)), rng.permutation(23).astype(np.int32)
    width = (32, 16, 30, 1, 17)[seed]
    wide, tall = rng.normal(size=(23, width)), rng.normal(size=(20, width))

    def check(found, expected):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)

    check(row_totals(matrix.start, matrix.count), dense.sum(axis=1))
    for power in (1, 2):
        values, in_slot = dense[rows] ** power, slot == np.arange(4)[:, None]
        check(matrix.column_sums(rows, weight, slot, 4, power == 2), in_slot * weight @ values)
        check(matrix.row_sums(rows, table, slot, power == 2), (values * table[slot]).sum(axis=1))
    check(matrix.times(rows, place, wide, 2), dense[rows] @ wide[place])
    check(matrix.transposed_times(rows, place, tall, 2)[place], dense[rows].T @ tall)
    some = matrix.of_features(np.array([2, 3, 22]))
    check(some.column_sums(some.rows, 1, some.rows, 30), dense[:, [2, 3, 22]])
    check(some.seen().totals, (dense[:, [2, 3, 22]] > 0).sum(axis=1))
