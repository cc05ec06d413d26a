"""Two nuclei against one, from the peaks in which three of a droplet's fragments overlap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, Array
from ambiscope.core.model import params
from ambiscope.core.model.demux.two_cells import FirstCalls, TwoCells
from ambiscope.core.model.numerics.optimise import maximise
from ambiscope.core.model.rho.grid import RHO
from ambiscope.core.model.rho.prior import sample

_PART = 1 / (1 + np.exp(params.BALANCE_SD))  # of the smaller nucleus
_COPIES = np.array([1, 1]) / 2, np.array([_PART, 1 - _PART]).repeat(2) / 2


@dataclass(frozen=True)
class Overlaps:
    """Equation 37. The coefficients are four for the run, and an offset for each cluster."""

    crowded: I32
    log_depth: F64
    cluster: I64
    rho: F64  # [quantile, droplet] of its posterior by the other sources

    def at(self, rows: I64) -> "Overlaps":
        each = (
            self.crowded[rows],
            self.log_depth[rows],
            self.cluster[rows],
            self.rho[:, rows].copy(),
        )
        return Overlaps(*each)

    @cached_property
    def possible(self) -> F64:
        """[one nucleus | two, quantile, droplet]: that no two of three fragments share a copy."""
        own = 1 - self.rho
        return np.array([1 - 3 * own**2 * (c @ c) + 2 * own**3 * (c**2 @ c) for c in _COPIES])

    def parts(self, coefficients: F64) -> tuple[F64, float, float]:
        """The means, as `possible`; their floor; and the counts' shape."""
        level, power, floor, spread = coefficients[:4]
        floor = params.OUTLIER_SHARE / (params.OUTLIER_SHARE + np.exp(-floor))
        scale = np.exp(level + (3 + power) * self.log_depth + coefficients[4:][self.cluster])
        means = scale * (floor + (1 - floor) * self.possible)
        return means, float(floor), float(np.exp(-spread) / params.ONE_TYPE)

    def log_likelihoods(self, coefficients: F64) -> tuple[F64, F64]:
        """[one nucleus | two, droplet]: negative binomial, less a constant. Also its slopes in
        the first four coefficients, which come first in their array."""
        (means, floor, shape), n = self.parts(coefficients), self.crowded
        excess = np.log1p(means / shape)
        logs = n * np.log(means) - (n + shape) * excess
        top = logs.max(axis=1)
        chance = np.exp(logs - top[:, None])
        total = chance.sum(axis=1)
        steps = np.arange(n.max()) / shape
        rising, by_rising = np.pad([np.log1p(steps), steps / (1 + steps)], [(0, 0), (1, 0)])

        by_mean = n - (n + shape) * means / (shape + means)  # per unit of its logarithm
        by_floor = by_mean * (floor / (floor + (1 - floor) * self.possible) - floor)
        each = by_mean, by_floor, shape * excess
        level, floors, spread = ((chance * x).sum(axis=1) / total for x in each)
        slopes = level, level * self.log_depth, floors, spread + level - n + by_rising.cumsum()[n]
        return top + np.log(total / len(self.rho)) + rising.cumsum()[n], np.array(slopes)

    def visible(self, coefficients: F64) -> F64:
        """From how far apart one nucleus and two are, in SDs of the count's logarithm."""
        means, _, shape = self.parts(coefficients)
        logs = np.log(means)
        (one, two), by_rho = logs.mean(axis=1), logs.var(axis=1).mean(axis=0)
        squares = (two - one) ** 2 / (by_rho + 1 / shape + np.exp(-(one + two) / 2))
        return np.asarray(np.clip(squares / params.SPLIT_GAIN - 1, 0, 1))


def from_overlaps(
    crowded: I32, depth: F64, cluster: I64, rho: F32, two: TwoCells, known: FirstCalls
) -> TwoCells | None:
    """`depth` is in peaks, and `two` is the other sources'. None where overlaps are too few.

    Alleles and features tell the fit which droplets are likely doublets, so the contrast between
    one nucleus and two is measured on the run. It vanishes where nuclei have many copies.
    """
    rows = sample(known.cells & (depth > 0))
    if np.count_nonzero(crowded[rows]) < 2 * params.FEW:
        return None
    below, shares = np.cumsum(rho, axis=1), (np.arange(params.FEW) + 0.5) / params.FEW
    quantiles = RHO[np.array([np.argmax(below >= share, axis=1) for share in shares])]
    every = Overlaps(crowded, np.log((depth + 1) / np.median(depth[rows])), cluster, quantiles)
    some, in_cluster = every.at(rows), cluster[rows, None] == np.arange(cluster.max() + 1)
    single = ((1 - known.mixed) / (1 + two.odds * known.one_donor * two.ratio))[rows]
    log_prior = np.log(np.clip([single, 1 - single], params.LEAST_ODDS, 1))

    def likelihood(at: F64) -> tuple[Array, Array]:
        logs, each = some.log_likelihoods(at)
        value = np.logaddexp(*logs + log_prior)
        slopes = (each * np.exp(logs + log_prior - value)).sum(axis=1).T
        return value, np.hstack([slopes, slopes[:, :1] * in_cluster])

    scales = np.repeat([params.SHAPE_SCALE, params.TILT_SCALE], [4, in_cluster.shape[1]])
    level = np.log((np.median(some.crowded) + 0.5) / np.median(some.possible[0]))
    best = maximise(likelihood, np.ones(len(rows)), scales, [level]).coefficients
    (one, both), visible = every.log_likelihoods(best)[0], every.visible(best)
    share = np.average(visible[rows], weights=np.exp(two.by_depth[rows]))
    return TwoCells(both - one, 0 * one, visible, float(share))
