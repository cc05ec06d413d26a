"""Harmony to align batches, and Leiden's communities among each cell's nearest neighbours."""

import random
from collections.abc import Sequence

import harmonypy
import igraph
import numpy as np

from ambiscope.base.arrays import F32, I64

_NEIGHBOURS = 15  # with a resolution of 1, scanpy's defaults
_ROWS_AT_ONCE = 512


def aligned(points: F32, batches: Sequence[I64], threads: int) -> F32:
    """`batches` are labels by cell, such as their libraries and their donors."""
    varying = {str(n): labels for n, labels in enumerate(batches) if len(np.unique(labels)) > 1}
    if not varying or len(points) <= 2 * points.shape[1]:
        return points
    fit = harmonypy.run_harmony(points, varying, list(varying), verbose=False, ncores=threads)
    return np.asarray(fit.Z_corr, np.float32)


def communities(points: F32) -> I64:
    k, half = min(_NEIGHBOURS, len(points) - 1), (points**2).sum(axis=1) / 2
    nearest = np.vstack(
        [
            np.argpartition(half - points[first : first + _ROWS_AT_ONCE] @ points.T, k)[
                :, : k + 1
            ].copy()
            for first in range(0, len(points), _ROWS_AT_ONCE)
        ]
    )
    edges = np.column_stack([np.repeat(np.arange(len(points)), k + 1), nearest.ravel()])
    graph = igraph.Graph(len(points), edges.tolist())
    graph.es["weight"] = 1
    graph.simplify(combine_edges="sum")  # mutual neighbours count twice
    igraph.set_random_number_generator(random.Random(0))
    try:
        found = graph.community_leiden("modularity", "weight", n_iterations=3)
    finally:
        igraph.set_random_number_generator(random)
    return np.array(found.membership)
