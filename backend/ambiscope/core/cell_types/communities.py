"""Harmony to align batches, and Leiden's communities among each cell's nearest neighbours."""

from collections.abc import Sequence

import numpy as np
from graspologic_native import leiden_csr

from ambiscope.base.arrays import F32, I64, starts_of

_NEIGHBOURS = 15  # with a resolution of 1, scanpy's defaults
_FEWEST_TO_ALIGN = 60  # Harmony makes a group for every 30 cells
_ROWS_AT_ONCE = 512


def aligned(points: F32, batches: Sequence[I64], threads: int) -> F32:
    """`batches` are labels by cell, such as their libraries and their donors."""
    varying = {str(n): labels for n, labels in enumerate(batches) if len(np.unique(labels)) > 1}
    if not varying or len(points) <= _FEWEST_TO_ALIGN:
        return points
    import harmonypy  # slow to import, and a run has batches only if it has captures

    fit = harmonypy.run_harmony(points, varying, list(varying), verbose=False, ncores=threads)
    return np.asarray(fit.Z_corr, np.float32)


def neighbours(points: F32, among: F32) -> I64:
    """[point, neighbour], in no order. A point that is `among` them is one of its own."""
    k, half = min(_NEIGHBOURS, len(among) // 3), (among**2).sum(axis=1) / 2
    blocks = np.array_split(points, len(points) // _ROWS_AT_ONCE + 1)
    return np.vstack([np.argpartition(half - b @ among.T, k)[:, : k + 1].copy() for b in blocks])


def communities(points: F32) -> I64:
    nearest = neighbours(points, points)
    n, k = nearest.shape
    own, other = np.repeat(np.arange(n), k), nearest.ravel()
    both_ways = np.array([own * n + other, other * n + own])[:, own != other]
    edges, weight = np.unique(both_ways, return_counts=True)  # mutual neighbours count twice
    start = starts_of(np.bincount(edges // n, minlength=n))
    arrays = start, (edges % n).astype(np.int32), weight.astype(np.float64)
    _, found = leiden_csr(*arrays, n, iterations=3, seed=1)
    return np.array([found[cell] for cell in range(n)])
