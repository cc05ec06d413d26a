"""The principal components of log-normalised counts, as Seurat and scanpy take them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, svds

from ambiscope.base.arrays import F32, F64, I64
from ambiscope.base.counts import Modality

_FEATURES: dict[Modality, int] = {"rna": 2000, "atac": 20_000}  # a peak says less than a gene
# Most peaks have one fragment or none, so their first component is depth, which Signac drops.
_FOLLOWS_DEPTH: dict[Modality, bool] = {"rna": False, "atac": True}
_AXES = 30
_MOST_SDS = 10  # that one count may stand out by
_FEWEST_CELLS = 5  # that have a feature, and for each axis
_BINS = 20  # of the features' means, within which their variances are compared


@dataclass(frozen=True)
class PrincipalComponents:
    depth: float  # that cells are scaled to
    features: I64
    scale: F32  # per chosen feature
    axes: F32  # [chosen feature, axis]
    centre: F32  # per axis
    drift: F32  # per axis: what is taken out for each unit of log depth

    def of(self, counts: sparse.csr_matrix) -> F32:
        """[cell, axis]. Each point has length 1, or shallow cells of all types would meet."""
        standard = _standard(counts, self.depth, self.features, self.scale)
        points = standard @ self.axes - self.centre - np.outer(_log_depth(counts), self.drift)
        length = np.linalg.norm(points, axis=1, keepdims=True)
        return np.asarray(points / np.maximum(length, 1e-9))


def _log_depth(counts: sparse.csr_matrix) -> F32:
    return np.log1p(totals(counts)).astype(np.float32)


def totals(counts: sparse.csr_matrix) -> F64:
    return np.asarray(counts @ np.ones(counts.shape[1], np.int32), np.float64)  # quicker than sum


def scaled(counts: sparse.csr_matrix, by_cell: F64) -> sparse.csr_matrix:
    values = np.repeat(by_cell.astype(np.float32), np.diff(counts.indptr))
    values *= counts.data
    return sparse.csr_matrix((values, counts.indices, counts.indptr), counts.shape)


def _logged(counts: sparse.csr_matrix, depth: float, features: I64 | None) -> sparse.csr_matrix:
    chosen = counts if features is None else counts[:, features]
    logged = scaled(chosen, depth / np.maximum(totals(counts), 1))
    np.log1p(logged.data, out=logged.data)
    return logged


def _standard(
    counts: sparse.csr_matrix, depth: float, features: I64, scale: F32
) -> sparse.csr_matrix:
    standard = _logged(counts, depth, features)
    standard.data = np.minimum(standard.data * scale[standard.indices], _MOST_SDS)
    return standard


def _moments(matrix: sparse.csr_matrix) -> tuple[F64, F64]:
    """Each column's mean and variance. The matrix is spent."""
    mean = np.ravel(matrix.sum(axis=0)).astype(np.float64) / matrix.shape[0]
    matrix.data **= 2
    return mean, np.maximum(np.ravel(matrix.sum(axis=0)) / matrix.shape[0] - mean**2, 0)


def find_components(counts: sparse.csr_matrix, modality: Modality) -> PrincipalComponents | None:
    """None where too few features vary."""
    depth = float(np.median(totals(counts)))
    mean, variance = _moments(_logged(counts, depth, None))
    cells = np.zeros(len(mean), np.int64)
    np.add.at(cells, counts.indices, 1)  # getnnz would copy the indices at twice their width
    seen = np.flatnonzero((cells >= _FEWEST_CELLS) & (variance > 1e-6))
    if (n_axes := min(_AXES, len(seen) - 1, counts.shape[0] // _FEWEST_CELLS)) < 2:
        return None
    excess = np.zeros(len(mean))
    for alike in np.array_split(seen[np.argsort(mean[seen])], min(_BINS, len(seen))):
        dispersion = np.log(variance[alike] / mean[alike])
        excess[alike] = (dispersion - dispersion.mean()) / (dispersion.std() + 1e-9)
    features = np.sort(seen[np.argsort(-excess[seen], kind="stable")[: _FEATURES[modality]]])
    scale = (variance[features] ** -0.5).astype(np.float32)
    standard = _standard(counts, depth, features, scale)
    centre = np.ravel(standard.mean(axis=0)).astype(np.float32)
    centred = LinearOperator(
        standard.shape,
        matvec=lambda v: standard @ np.ravel(v) - centre @ np.ravel(v),
        rmatvec=lambda u: standard.T @ np.ravel(u) - centre * u.sum(),
        dtype=np.float32,
    )
    axes = svds(centred, n_axes, tol=1e-3, rng=0)[2].T.astype(np.float32)
    centre, drift = centre @ axes, np.zeros(n_axes, np.float32)
    if _FOLLOWS_DEPTH[modality]:
        design = np.column_stack([np.ones(counts.shape[0], np.float32), _log_depth(counts)])
        centre, drift = np.linalg.lstsq(design, standard @ axes)[0]
    return PrincipalComponents(depth, features, scale, np.ascontiguousarray(axes), centre, drift)
