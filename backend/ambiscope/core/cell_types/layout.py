"""A UMAP of cells' principal components."""

import warnings

import numpy as np

from ambiscope.base.arrays import F32, I64
from ambiscope.core.cell_types.communities import neighbours

_FEWEST_CELLS = 30  # below this, neighbours are too few, and the first two components are the map
_MIN_DISTANCE = 0.3  # Seurat's default
_NEARBY = 1.0  # on the map, where neighbours lie within UMAP's `spread` of one another


def laid_out(points: F32, sample: I64) -> F32:
    """[cell, axis]. UMAP lays out the sample, and the other cells go among their neighbours."""
    if len(sample) < _FEWEST_CELLS:
        return points[:, :2]
    among = points[sample]
    nearest = neighbours(points, among)
    distance = np.column_stack([np.linalg.norm(among[n] - points, axis=1) for n in nearest.T])
    order = np.argsort(distance, axis=1, kind="stable")
    nearest, distance = (np.take_along_axis(each, order, axis=1) for each in (nearest, distance))
    found = _umap(among, nearest[sample], distance[sample])
    around = found[nearest]
    # Only those near the nearest count, or a cell could land in the gap between two islands.
    weight = (np.linalg.norm(around - around[:, :1], axis=2) < _NEARBY)[:, :, None]
    places: F32 = ((around * weight).sum(axis=1) / weight.sum(axis=1)).astype(np.float32)
    places[sample] = found
    return places


def _umap(points: F32, nearest: I64, distance: F32) -> F32:
    from umap import UMAP  # takes seconds, and compiles for over a minute the first time

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of features we lack
        model = UMAP(
            n_neighbors=nearest.shape[1],
            min_dist=_MIN_DISTANCE,
            precomputed_knn=(nearest, distance),
            force_approximation_algorithm=True,
            init="pca",
            random_state=0,
            compatibility_layout=True,  # the newer one takes a minute to compile
        )
        return np.asarray(model.fit_transform(points), np.float32)
