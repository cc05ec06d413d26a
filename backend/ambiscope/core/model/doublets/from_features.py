"""Two cells against one, from a droplet's genes or peaks and its depth."""

from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import F32, F64, I64
from ambiscope.core.model import params
from ambiscope.core.model.demux.two_cells import FirstCalls, TwoCells
from ambiscope.core.model.doublets.components import Components, DropletPoints
from ambiscope.core.model.doublets.mixture import MORE_SOUP, SingletTypes
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.model.features.embedding import Embedding, feature_spreads, principal_axes
from ambiscope.core.model.numerics.directions import find_rays, nearest_ray
from ambiscope.core.threads import map_threads


def from_features(features: DropletFeatures, known: FirstCalls, threads: int) -> TwoCells | None:
    """None where there are too few cells.

    The types are learned from the singlets, so each round leaves out the doublets that alleles and
    the round before have found. A cluster of doublets dwindles, and is given up.
    """
    rows = np.flatnonzero(known.cells & (features.depth > 0))
    rows = rows[:: 1 + len(rows) // params.MOST_DROPLETS]
    known = known.at(rows)
    if (1 - known.mixed).sum() < 2 * params.FEW:
        return None
    points, noise, cluster = _points(features, rows, threads)
    sample = DropletPoints(points[rows])
    scatter = np.cov(points[rows].T) + np.eye(len(noise)) * params.DEPTH_BIN**2
    centre = points[rows].mean(axis=0, keepdims=True)
    anything = Components(np.full(1, params.OUTLIER_SHARE), centre, scatter[None], noise)
    members = (cluster[:, None] == np.unique(cluster)) * (1 - known.mixed[:, None])
    shares = 4.0 ** -np.arange(len(MORE_SOUP))
    for step in range(params.TYPE_ROUNDS):
        types = SingletTypes.of(points[rows], members, noise)
        singles = types.in_soup(shares / shares.sum())
        log_single = _held_out(types, singles, sample)
        found, log_one = _weighed(types, log_single, anything, sample)
        # A cluster of doublets fits them as well as its parents do, so the first odds are even.
        found = found.fitted(known) if step else replace(found, odds=1)
        single = (1 - known.mixed) * found.p_singlet(known.one_donor)
        weights = np.exp(log_single - log_one[:, None]) * single[:, None]
        weights = weights.reshape(len(rows), -1, len(MORE_SOUP))
        members, shares = weights.sum(axis=2), weights.sum(axis=(0, 1))
        shares += params.OUTLIER_SHARE * shares.sum()

    log_ratio, visible = np.zeros((2, len(points)))
    log_ratio[rows], visible[rows] = found.log_ratio, found.visible
    others = np.setdiff1d(np.flatnonzero(features.depth), rows)

    def weigh(some: I64) -> None:
        at = DropletPoints(points[some])
        part, _ = _weighed(types, singles.log_densities(at), anything, at)
        log_ratio[some], visible[some] = part.log_ratio, part.visible

    map_threads(weigh, np.array_split(others, 1 + len(others) // params.BLOCK_DROPLETS), threads)
    # The depth's own part is set apart, since the modalities and the prior would each count it.
    depths = np.arange(points[:, -1].min(), points[:, -1].max() + 1, params.DEPTH_BIN)
    odd, *kinds = (each.by_depth(depths[:, None]) for each in (anything, singles, types.pairs))
    one, two = (_summed(each, odd[:, 0])[0] for each in kinds)
    by_depth = np.interp(points[:, -1], depths, two - one) * (features.depth > 0)
    return TwoCells(log_ratio - by_depth, by_depth, visible, found.visible_share)


def _points(features: DropletFeatures, rows: I64, threads: int) -> tuple[F64, F64, I64]:
    """Every droplet's point, their covariance for one molecule of soup, and the `rows`' clusters.

    Weak features count for less than in the embedding for rho, and rare ones not at all. Otherwise
    the axes follow single cells, and a doublet's own counts set it apart from its parents' types.
    """
    soup, mean, spread, sampling = feature_spreads(features, rows)
    ordered = np.sort(mean)
    common = mean >= ordered[np.searchsorted(np.cumsum(ordered), params.RARE_FEATURES)]
    excess = np.where(common, spread / sampling, -np.inf)
    common &= excess >= np.sort(excess)[-params.MOST_FEATURES :][0]
    scale = common * (np.maximum(spread, sampling) + sampling) ** -0.5
    found = principal_axes(features, rows, soup, scale, params.DOUBLET_AXES, threads)
    noise = (found.axes.T * soup) @ found.axes - np.outer(soup @ found.axes, soup @ found.axes)
    # Coordinates of about unit size, since distances are found in single precision.
    size = np.sqrt(np.mean(found.linear[rows] ** 2, axis=0))
    depth = np.maximum(features.depth, 1) / (usual := np.median(features.depth[rows]))
    points = np.column_stack([found.linear / size, np.log(depth)])
    return points, np.pad(noise / np.outer(size, size) / usual, (0, 1)), _clusters(found, rows)


def _clusters(found: Embedding, rows: I64) -> I64:
    if not found.points.size:
        return 0 * rows
    cost = params.SPLIT_COST * found.n_features
    rays = find_rays(found.points[rows], params.FEW, 1, params.MOST_CLUSTERS // 2, cost)
    return nearest_ray(found.points[rows], rays)


def _held_out(types: SingletTypes, singles: Components, sample: DropletPoints) -> F32:
    """The singlets' log densities at the points that the types were fitted to, each without it.

    The update is Sherman and Morrison's.
    """
    (squares, widening), usual = singles.distances(sample), np.s_[:, :: len(MORE_SOUP)]
    left = np.maximum(1 - types.leverage * squares[usual] * widening[usual], params.OUTLIER_SHARE)
    squares[usual] /= left * np.maximum(1 - types.pull, 0.5) ** 2
    log_single = singles.log_densities(sample, (squares, widening))
    log_single[usual] -= np.log(left) / 2
    return log_single


def _weighed(
    types: SingletTypes, log_single: F32, anything: Components, at: DropletPoints
) -> tuple[TwoCells, F32]:
    """Also gives the log density of one cell. An outlier is as likely in one cell as in two."""
    pairs = types.pairs
    log_odd = anything.log_densities(at)[:, 0]
    log_one, _ = _summed(log_single, log_odd)
    log_two, parts = _summed(pairs.log_densities(at), log_odd)
    log_ratio = np.subtract(log_two, log_one, dtype=np.float64)
    visible = np.minimum(parts @ types.visible, 1, dtype=np.float64)
    share = float(pairs.weight @ types.visible)
    return TwoCells(log_ratio, 0 * log_ratio, visible, share), log_one


def _summed(log_densities: F32, log_odd: F32) -> tuple[F32, F32]:
    """The log of each row's sum with one more term, and the terms' shares in it."""
    top = np.maximum(log_densities.max(axis=1), log_odd)
    parts = np.exp(np.maximum(log_densities - top[:, None], -params.OUT_OF_REACH))
    total = parts.sum(axis=1) + np.exp(log_odd - top)
    parts /= total[:, None]
    return top + np.log(total), parts
