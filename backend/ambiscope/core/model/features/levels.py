"""Each cluster's level: the mean ambient fraction of its cells.

Projections compare a cluster's cells with each other, and cannot show what they all share. Two
sources can: the cells' alleles, and the features that are off in the cluster.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, Array
from ambiscope.core.model import params
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.rho import grid
from ambiscope.core.model.rho.grid import ANGLE, RHO, WIDTH, moments, normalised, updated

# [the run's level, a cluster's]
_AROUND = normalised(grid.log_student(((ANGLE - ANGLE[:, None]) / params.LEVEL_SPREAD) ** 2))


@dataclass(frozen=True)
class Scarcity:
    """A cluster's ceiling is its scarcest features' counts, as a share of pure soup's.

    Own expression is never negative, so the level is at most that. It is that if they are off.
    Equations 22 and 23.
    """

    ceiling: F64
    curves: F64  # [cluster, grid cell]: the ceiling's log likelihood
    p_off: float

    @classmethod
    def of(cls, profiles: ClusterProfiles, can_be_off: bool) -> Self:
        seen, expected = _scarcest(profiles)
        (ceiling, scarce), weight = seen / expected, expected[0]
        # Features that are off all lie at one ratio. Those that are merely low keep rising.
        room = np.maximum(1 - ceiling, 1e-9)
        order = np.argsort(rise := np.maximum(scarce - ceiling, 0) / room)
        usual = order[np.searchsorted(np.cumsum(weight[order]), weight.sum() / 2)]
        total = min(weight.sum(), (expected[1] - weight).sum() + 1e-9)  # 0 if both sets are one
        variance = params.PLATEAU_RISE**2 + (seen[0].sum() + 1) / (total * room[usual]) ** 2
        odds = np.exp(-0.5 * rise[usual] ** 2 / variance) / np.sqrt(2 * np.pi * variance)
        odds *= can_be_off * (1 - params.NEVER_OFF) / params.NEVER_OFF
        odds *= 1 - profiles.clusters.mixed[usual]
        curves = np.outer(seen[0], np.log(RHO)) - np.outer(weight, RHO)
        return cls(np.minimum(ceiling, 1), curves, float(odds / (1 + odds)))


def _scarcest(profiles: ClusterProfiles) -> tuple[F64, F64]:
    """[scarcest | scarce, cluster]: the molecules seen, and those expected of pure soup.

    Half of the cells choose the features and the others count them, and then the reverse.
    """
    clusters, soup = profiles.clusters, profiles.soup
    seen, expected = np.zeros((2, clusters.count)), np.full((2, clusters.count), 1e-9)
    for cluster in range(clusters.count):
        members = np.flatnonzero(clusters.members & (clusters.first == cluster))
        halves = profiles.features.sums(members, np.arange(len(members)) % 2, 2)
        for chooser, counter in (halves, halves[::-1]):
            ratio = (chooser + 2 + np.sqrt(chooser)) / soup  # few counts may be luck
            order = np.argsort(ratio.astype(np.float32))
            in_soup, counted = np.cumsum(soup[order]), np.cumsum(counter[order])
            ends = np.searchsorted(in_soup, [params.SCARCEST, params.SCARCE])
            seen[:, cluster] += counted[ends]
            expected[:, cluster] += in_soup[ends] * counted[-1]
    return seen, expected


def allele_levels(
    curves: F32, prior: F32, profiles: ClusterProfiles, scale_error: float
) -> tuple[F64, F64, float]:
    """Equation 24: each cluster's level by its cells' allele `curves`, and the variance of that.

    Also gives their reliability: the share of the `prior`'s variance that they explain. All cells
    share the relative `scale_error`, which no number of them averages out.
    """
    (mean, spread), (after, unsure) = moments(prior), moments(updated(prior, curves))
    weights = profiles.member_weights
    reliability = np.clip(weights @ (1 - unsure / spread), 1e-6, 1)
    level = weights @ mean + weights @ (after - mean) / reliability
    shared = len(level) * (scale_error * (weights @ mean)) ** 2 + params.ALLELE_BIAS**2
    variance = weights**2 @ unsure / reliability + shared
    overall = float(np.average(reliability, weights=profiles.molecules + 1e-9))
    return level, variance, overall


def _at_and_below(curves: Array) -> tuple[F64, F64]:
    """The likelihood of a level that is at the ceiling, and of one that is anywhere below it."""
    chance = normalised(curves + np.log(WIDTH)).astype(np.float64)
    return chance / WIDTH, np.cumsum(chance[..., ::-1], axis=-1)[..., ::-1]


def fit_levels(scarcity: Scarcity, level: F64 | float = 0.0, variance: F64 | float = 1e6) -> F64:
    """Equation 25, as [lower end | median | upper end, cluster].

    `level` and `variance` are the alleles'.
    """
    level, variance = (np.full(len(scarcity.ceiling), x)[:, None] for x in (level, variance))
    alleles = normalised(-0.5 * (RHO - level) ** 2 / (variance + WIDTH**2 / 4))
    at, below = _at_and_below(scarcity.curves)
    # Even where most have, a cluster may have no feature that is off, or too few cells to find one.
    if_off = (1 - params.NEVER_OFF) * at + params.NEVER_OFF * below
    # Features may be only nearly off, so they give way to alleles that are more precise than that.
    power = variance / (variance + len(at) * params.PLATEAU_RISE**2)
    if_off, below = if_off**power, below**power
    run = np.array(_at_and_below(np.log(if_off @ _AROUND.T).sum(axis=0)))
    run *= updated(grid.BROAD, np.log(alleles @ _AROUND.T).sum(axis=0))
    run *= np.array([[scarcity.p_off], [1 - scarcity.p_off]])
    joint = np.array([if_off, below]) * alleles * (run @ _AROUND + 1e-300)[:, None]
    posterior = np.tensordot(run.sum(axis=1) / run.sum(), joint / joint.sum(2, keepdims=True), 1)
    return grid.interval(posterior)
