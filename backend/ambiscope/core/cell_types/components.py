"""The principal components of log-normalised counts, as Seurat and scanpy take them."""

from dataclasses import dataclass, replace

import numpy as np

from ambiscope.base.arrays import F32, I32, I64
from ambiscope.base.counts import Modality
from ambiscope.core.model.numerics.lanczos import leading_axes
from ambiscope.core.sparse import CountMatrix

_FEATURES: dict[Modality, int] = {"rna": 2000, "atac": 20_000}  # a peak says less than a gene
# Most peaks have one fragment or none, so their first component is depth, which Signac drops.
_FOLLOWS_DEPTH: dict[Modality, bool] = {"rna": False, "atac": True}
_AXES, _LANCZOS_STEPS = 30, 8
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

    def of(self, counts: CountMatrix) -> F32:
        """[cell, axis]. Each point has length 1, or shallow cells of all types would meet."""
        standard = _standard(counts, self.depth, self.features, self.scale)
        points = standard.times(counts.rows, _in_order(self.features), self.axes) - self.centre
        points -= np.outer(_log_depth(counts), self.drift)
        length = np.linalg.norm(points, axis=1, keepdims=True)
        return np.asarray(points / np.maximum(length, 1e-9))


def _in_order(features: I64) -> I32:
    return np.arange(len(features), dtype=np.int32)


def _log_depth(counts: CountMatrix) -> F32:
    return np.log1p(counts.totals).astype(np.float32)


def _logged(counts: CountMatrix, depth: float, features: I64 | None) -> CountMatrix:
    chosen = counts if features is None else counts.of_features(features)
    by_cell = (depth / np.maximum(counts.totals, 1)).astype(np.float32)
    values = np.repeat(by_cell, np.diff(chosen.start))
    values *= chosen.count
    return replace(chosen, count=np.log1p(values, out=values))


def _standard(counts: CountMatrix, depth: float, features: I64, scale: F32) -> CountMatrix:
    logged = _logged(counts, depth, features)
    return replace(logged, count=np.minimum(logged.count * scale[logged.feature], _MOST_SDS))


def find_components(counts: CountMatrix, modality: Modality) -> PrincipalComponents | None:
    """None where too few features vary."""
    depth, rows = float(np.median(counts.totals)), counts.rows
    logged = _logged(counts, depth, None)
    mean, squares = (logged.column_sums(rows, 1 / len(rows), squared=s)[0] for s in (False, True))
    variance, cells = squares - mean**2, counts.seen().column_sums(rows)[0]
    del logged
    seen = np.flatnonzero((cells >= _FEWEST_CELLS) & (variance > 1e-6))
    if (n_axes := min(_AXES, len(seen) - 1, len(rows) // _FEWEST_CELLS)) < 2:
        return None
    excess = np.zeros(len(mean))
    for alike in np.array_split(seen[np.argsort(mean[seen])], min(_BINS, len(seen))):
        dispersion = np.log(variance[alike] / mean[alike])
        excess[alike] = (dispersion - dispersion.mean()) / (dispersion.std() + 1e-9)
    features = np.sort(seen[np.argsort(-excess[seen], kind="stable")[: _FEATURES[modality]]])
    scale = (variance[features] ** -0.5).astype(np.float32)
    standard, place = _standard(counts, depth, features, scale), _in_order(features)
    centre = standard.column_sums(rows, 1 / len(rows))[0].astype(np.float32)
    _, axes = leading_axes(
        lambda axes: standard.times(rows, place, axes) - centre @ axes,
        lambda by: standard.transposed_times(rows, place, by) - np.outer(centre, by.sum(axis=0)),
        len(rows),
        n_axes,
        _LANCZOS_STEPS,
    )
    centre, drift = centre @ axes, np.zeros(n_axes, np.float32)
    if _FOLLOWS_DEPTH[modality]:
        design = np.column_stack([np.ones(len(rows), np.float32), _log_depth(counts)])
        centre, drift = np.linalg.lstsq(design, standard.times(rows, place, axes))[0]
    return PrincipalComponents(depth, features, scale, axes, centre, drift)
