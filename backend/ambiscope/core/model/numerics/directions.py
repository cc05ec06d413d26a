"""Divisive k-means on directions. It finds both cell types and donors, and draws nothing at random.

A cluster is a ray from the origin, so a point's length does not decide where it belongs.
"""

import numpy as np

from ambiscope.base.arrays import F32, I64
from ambiscope.core.model.params import MOST_ROUNDS, SPLIT_GAIN


def find_rays(points: F32, least: int, fewest: int, most: int, cost: float = 0.0) -> F32:
    """From `fewest` to `most` unit vectors, each the nearest to `least` points or more.

    The noise of `points` should have an SD of 1. A cluster is split where two rays explain
    SPLIT_GAIN more variance for each point than one, and `cost` besides.
    """
    rays = _means(points, np.zeros(len(points), np.int64), 1)
    for _ in range(most):
        nearest = nearest_ray(points, rays)
        splits = [_split(points[nearest == k], ray, least) for k, ray in enumerate(rays)]
        gains = np.array([gain for gain, _ in splits])
        wanted = max(np.count_nonzero(gains > cost), len(rays) < fewest)
        chosen = np.argsort(-gains, kind="stable")[: min(wanted, most - len(rays))]
        if not len(chosen):
            break
        before = len(rays)
        rays = np.vstack([np.delete(rays, chosen, axis=0), *(splits[k][1] for k in chosen)])
        rays = _settle(points, rays, least)
        if len(rays) <= before:
            break
    return rays


def nearest_ray(points: F32, rays: F32) -> I64:
    return np.asarray((points @ rays.T).argmax(axis=1))


def _means(points: F32, cluster: I64, n: int) -> F32:
    sums = (cluster == np.arange(n)[:, None]).astype(np.float32) @ points
    return np.asarray(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9))


def _settle(points: F32, rays: F32, least: int) -> F32:
    """Lloyd's steps. A cluster that dwindles is given up."""
    cluster = nearest_ray(points, rays)
    for _ in range(MOST_ROUNDS):
        sizes = np.bincount(cluster, minlength=len(rays))
        kept = sizes >= min(least, sizes.max())
        rays = _means(points, cluster, len(rays))[kept]
        before, cluster = cluster, nearest_ray(points, rays)
        if kept.all() and (before == cluster).all():
            break
    return rays


def _split(points: F32, ray: F32, least: int) -> tuple[float, F32]:
    """Two rays for one cluster, and the variance that they explain beyond what a split must."""
    if len(points) < 2 * least:
        return -np.inf, ray[None]
    aside = points - np.outer(points @ ray, ray)
    # Points too few to be a cluster are drawn in, or they would choose the axis.
    size = np.linalg.norm(aside, axis=1, keepdims=True) + np.float32(1e-9)
    aside *= np.minimum(1, np.sort(size, axis=0)[-least] / size)
    aside -= aside.mean(axis=0)
    half = (aside @ np.linalg.eigh(aside.T @ aside)[1][:, -1] > 0).astype(np.int64)
    for _ in range(MOST_ROUNDS):
        halves = _means(points, half, 2)
        half = nearest_ray(points, halves)
        if np.bincount(half, minlength=2).min() < least:
            break
    after, before = (points @ halves.T).max(axis=1), points @ ray
    return float(after @ np.abs(after) - before @ np.abs(before)) - SPLIT_GAIN * len(points), halves
