"""Droplets as points whose origin is the soup.

A droplet's profile less the soup's is (1 - rho) (q - a). So its direction is that of the cell
alone, and clusters found by direction are not clusters of like ambient fraction.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ambiscope.base.arrays import F32, F64, I64
from ambiscope.core.model import params
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.model.numerics.lanczos import leading_axes


@dataclass(frozen=True)
class Embedding:
    points: F32  # [droplet, axis], each stretched so that its noise has an SD of about 1
    linear: F32  # before that: the droplet's profile less the soup's, times `axes`
    axes: F32  # [feature, axis]
    n_features: int  # that were used


def embed(features: DropletFeatures, cells: I64, threads: int) -> tuple[F32, int]:
    """The points that clusters are found in, and the number of features that were used."""
    if len(cells := cells[features.depth[cells] > 0]) < 2:
        return np.zeros((len(features.rows), 0), np.float32), 0
    soup, mean, spread, sampling = feature_spreads(features, cells)
    seen = np.minimum(mean * features.weight[cells].sum(), len(cells))
    excess = (spread / sampling - 1) * np.sqrt(seen)
    least = np.sort(excess[mean > 0])[-params.MOST_FEATURES :][0]
    scale = ((excess >= least) & (mean > 0)) * np.maximum(spread, sampling) ** -0.5
    found = principal_axes(features, cells, soup, scale, params.AXES, threads)
    return found.points, found.n_features


def principal_axes(
    features: DropletFeatures, cells: I64, soup: F64, scale: F64, most: int, threads: int
) -> Embedding:
    """The `cells`' principal components that stand out from noise. A `scale` may be 0."""
    matrix, rows = features.matrix, features.rows
    # Every droplet is scaled to one length, or the axes would follow a few deep or odd ones.
    squares = matrix.row_sums(rows, scale**2, squared=True) * features.per_molecule**2
    cross = matrix.row_sums(rows, scale**2 * soup) * features.per_molecule
    squares += scale**2 @ soup**2 - 2 * cross
    kept = np.flatnonzero(scale)
    length = np.sqrt(np.maximum(squares, 1e-9) / len(kept))
    stretch = ((features.depth > 0) / length).astype(np.float32)[:, None]
    each = features.per_molecule.astype(np.float32)[:, None]

    # All features that are left out share place 0, whose scale is 0.
    place = (np.cumsum(scale > 0) * (scale > 0)).astype(np.int32)
    centre, by_place = (np.append(0, x[kept]).astype(np.float32)[:, None] for x in (soup, scale))

    def project(droplets: I64, axes: F32) -> F32:
        axes = axes * by_place
        product = matrix.times(rows[droplets], place, axes, threads)
        return np.asarray((product * each[droplets] - centre.T @ axes) * stretch[droplets])

    def gather(scores: F32) -> F32:
        scores = scores * stretch[cells]
        product = matrix.transposed_times(rows[cells], place, scores * each[cells], threads)
        return np.asarray((product - centre * scores.sum(axis=0)) * by_place)

    values, axes = leading_axes(
        partial(project, cells), gather, len(cells), most, params.LANCZOS_STEPS
    )
    edge = (np.sqrt(len(kept)) + np.sqrt(len(cells))) ** 2  # Marchenko and Pastur's
    axes = axes[:, values > params.ABOVE_NOISE * edge]
    points = project(np.arange(len(rows)), axes)
    linear = points * length[:, None].astype(np.float32)
    return Embedding(points, linear, (axes * by_place)[place], len(kept))


def feature_spreads(features: DropletFeatures, cells: I64) -> tuple[F64, F64, F64, F64]:
    """Per feature: the soup, the cells' mean, their variance around the soup, and sampling's."""
    weight, per_molecule = features.weight[cells], features.per_molecule[cells]
    total, sums = weight.sum(), features.sums(cells)
    mean, soup = sums[0] / total, features.soup(sums)
    rows = features.rows[cells]
    squares = features.matrix.column_sums(rows, weight * per_molecule**2, squared=True)
    spread = squares[0] / total - 2 * mean * soup + soup**2
    one_molecule = weight @ per_molecule / total
    sampling = (np.maximum(mean, soup) + params.PSEUDO_COUNT / total) * one_molecule
    return soup, mean, spread, sampling
