"""The default test: does a peak's count follow what sets a gene apart from its cluster's mean?"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, special
from scipy.sparse import csr_array

from ambiscope.base.arrays import F32, F64, I64, row_of_items
from ambiscope.core.links.pairs import Measured, Pairs, Report, products
from ambiscope.core.model.params import ABOVE_NOISE, AXES, FEW, ONE_TYPE

_AXIS_GENES = 1000  # the most abundant, in which states that clusters miss are looked for
_PEAKS_AT_ONCE = 2000


def within_clusters(
    genes: Measured,
    peaks: Measured,
    pairs: Pairs,
    cluster: I64,
    groups: Sequence[I64],
    rho: Sequence[F64],
    report: Report,
) -> tuple[F64, F64]:
    """Each pair's r and p. `groups` are other labels of the nuclei, such as their donors."""
    members, root = _indicators(cluster), np.sqrt(peaks.depth, dtype=np.float32)[:, None]
    rho = [np.where(np.isnan(each), np.nanmean(each), each) for each in rho]
    large = members[:, members.sum(axis=0) >= 4 * FEW]
    slopes = [np.log(genes.depth), np.log(peaks.depth), *rho]
    own_slopes = [large * each[:, None] for each in rho]
    columns = np.column_stack([members, *map(_indicators, groups), *slopes, *own_slopes])
    basis = linalg.orth(columns * root).astype(np.float32)

    def residuals(chosen: I64) -> F32:
        """[nucleus, gene], times the root of the nucleus's fragments."""
        counts = genes.dense(chosen)
        rates = (members.T @ counts / (genes.depth @ members)[:, None]).astype(np.float32)
        expected = rates[cluster] * genes.depth.astype(np.float32)[:, None]
        values = np.log((1 + ONE_TYPE * counts) / (1 + ONE_TYPE * expected)) * root
        return np.asarray(values - basis @ (basis.T @ values))

    if len(cluster) - basis.shape[1] < FEW:
        return np.full(len(pairs.gene), np.nan), np.full(len(pairs.gene), np.nan)
    abundant = np.argsort(-genes.counts.sum(axis=1), kind="stable")[:_AXIS_GENES]
    by_block = [residuals(block) for block in np.array_split(abundant, 1 + len(abundant) // 100)]
    basis = np.hstack([basis, _shared_axes(np.hstack(by_block), basis.shape[1])])
    del by_block

    second, third, length = _peak_moments(peaks.counts, peaks.depth, cluster)
    r, p = np.empty((2, len(pairs.gene)))
    for rows, chosen, column in pairs.blocks(report):
        scaled, peak = residuals(chosen), pairs.peak[rows]
        weights, squares = scaled / root, scaled**2
        score = products(peaks.counts, peak, weights, column)
        by_cluster = squares.T @ members
        variance = (by_cluster[column] * second[peak]).sum(axis=1)
        skew = (((squares * weights).T @ members)[column] * third[peak]).sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            variance[variance < 1e-9] = np.nan  # the two never vary in the same cluster
            r[rows] = score / np.sqrt(by_cluster.sum(axis=1)[column] * length[peak])
            p[rows] = _two_sided(score / np.sqrt(variance), skew / variance**1.5)
    return r, p


def _indicators(labels: I64) -> F32:
    return np.asarray(labels[:, None] == np.unique(labels), np.float32)


def _shared_axes(residuals: F32, n_fitted: int) -> F32:
    """[nucleus, axis]: the principal components that stand above noise, with a length of 1."""
    lengths = np.sqrt(np.einsum("ng,ng->g", residuals, residuals))
    residuals /= np.maximum(lengths, 1e-9)
    n_free, n_genes = len(residuals) - n_fitted, residuals.shape[1]
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    noise = (1 + np.sqrt(n_genes / n_free)) ** 2  # Marchenko and Pastur's edge
    strong = np.flatnonzero(variances > ABOVE_NOISE * noise)[::-1][: min(AXES, n_free // FEW)]
    return np.asarray(residuals @ (directions[:, strong] / np.sqrt(variances[strong])))


def _peak_moments(counts: csr_array, depth: F64, cluster: I64) -> tuple[F64, F64, F64]:
    """Of counts around their cluster's rate: the second and third moments for each fragment of
    depth, per [peak, cluster]; and per peak, the sum of squares over depths."""
    n_peaks, n_clusters = counts.shape[0], cluster.max() + 1
    total, squares, cubes = (np.bincount(cluster, depth**power) for power in (1, 2, 3))
    free = np.maximum(total - squares / total, 1e-9)  # since the rate is fitted
    second, third = np.empty((2, n_peaks, n_clusters))
    length = np.empty(n_peaks)
    for first in range(0, n_peaks, _PEAKS_AT_ONCE):
        rows = slice(first, first + _PEAKS_AT_ONCE)
        block, shape = counts[rows], second[rows].shape
        peak, x = row_of_items(block.indptr.astype(np.int64)), block.data.astype(np.float64)
        key, of_nucleus = peak * n_clusters + cluster[block.indices], depth[block.indices]
        rate = np.bincount(key, x, np.prod(shape)).reshape(shape) / total
        mean = rate.ravel()[key] * of_nucleus
        # Each sum is that of zeros everywhere, and what the entries add to it.
        added = x * (x - 2 * mean), x * (x * (x - 3 * mean) + 3 * mean * mean)
        two, three = (np.bincount(key, each, rate.size).reshape(shape) for each in added)
        second[rows] = (two + rate**2 * squares) / free * (free > 1e-6)
        third[rows] = (three - rate**3 * cubes) / free * (free > 1e-6)
        length[rows] = np.bincount(peak, added[0] / of_nucleus, shape[0]) + rate**2 @ total
    return second, third, length


def _two_sided(z: F64, skew: F64) -> F64:
    """Sparse counts give a long tail on one side, which a gamma of the same skew has too."""
    shape = 4 / np.maximum(skew * np.sign(z), 1e-3) ** 2
    tail = special.gammaincc(shape, shape + np.abs(z) * np.sqrt(shape))
    return np.asarray(np.minimum(2 * tail, 1))
