"""Wilcoxon's rank-sum test of every feature, in several subsets of cells, with one sort."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse, special

from ambiscope.base.arrays import F64, I64, Bool, row_of_items

_BLOCK_ENTRIES, _BLOCK_FEATURES = 500_000, 1024


def rank_sum_tests(
    counts: sparse.csr_matrix, in_first: Bool, subsets: Sequence[Bool]
) -> Iterator[F64]:
    """Two-sided p-values, [subset, feature], for one block of features after another.

    Counts are divided by their cell's total. Zeros are one tie, so only the rest is sorted.
    """
    totals = np.asarray(counts.sum(axis=1)).ravel()
    by_feature = counts.tocsc()
    starts = by_feature.indptr.astype(np.int64)
    full = np.searchsorted(starts, np.arange(0, starts[-1], _BLOCK_ENTRIES))
    n_features = counts.shape[1]
    edges = sorted({*full.tolist(), *range(0, n_features, _BLOCK_FEATURES), n_features})
    for first, last in pairwise(edges):
        entries = slice(starts[first], starts[last])
        cell = by_feature.indices[entries].astype(np.int64)
        # Shares lie in (0, 1], so one key sorts by feature and then by share.
        key = 2 * row_of_items(starts[first : last + 1]) + by_feature.data[entries] / totals[cell]
        order = np.argsort(key)
        key, cell = key[order], cell[order]
        ties = np.flatnonzero(np.diff(key, prepend=-1, append=np.inf))
        feature_ties = np.searchsorted(ties, starts[first : last + 1] - starts[first])
        yield np.array(
            [_test(cell, ties, feature_ties, s & in_first, s & ~in_first) for s in subsets]
        )


def least_p(first: int, second: int) -> float:
    """Of a feature that is equal in all cells of one group, and absent from the other."""
    z = np.sqrt(first + second - 1) * (1 - 1 / (first * second))
    return float(2 * special.ndtr(-z))


def _before(values: Bool | I64 | F64, places: I64) -> F64:
    """The sum of the values before each place."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums.take(places)


def _test(cell: I64, ties: I64, feature_ties: I64, first: Bool, second: Bool) -> F64:
    n1, n2 = float(first.sum()), float(second.sum())
    if not n1 or not n2:
        return np.ones(len(feature_ties) - 1)
    before1, before2 = _before(first.take(cell), ties), _before(second.take(cell), ties)
    tied1, tied2 = np.diff(before1), np.diff(before2)
    nonzero1 = np.diff(before1[feature_ties])
    zeros1, zeros2 = n1 - nonzero1, n2 - np.diff(before2[feature_ties])

    # U counts the pairs in which the first group's cell is higher, and half of the tied pairs.
    u = np.diff(_before(tied1 * (before2[:-1] + tied2 / 2), feature_ties))
    u += nonzero1 * (zeros2 - before2[feature_ties[:-1]]) + zeros1 * zeros2 / 2

    tied, zeros, n = tied1 + tied2, zeros1 + zeros2, n1 + n2
    tie_term = np.diff(_before(tied * (tied * tied - 1), feature_ties)) + zeros**3 - zeros
    variance = n1 * n2 / 12 * (n + 1 - tie_term / (n * (n - 1)))
    z = np.maximum(np.abs(u - n1 * n2 / 2) - 0.5, 0) / np.sqrt(np.maximum(variance, 1e-12))
    p: F64 = 2 * special.ndtr(-z)
    return p
