"""Each cluster's level: the mean ambient fraction of its cells.

Projections compare a cluster's cells with each other, and cannot show what they all share. Two
sources can: the cells' alleles, and the features that are off in the cluster.
"""

from dataclasses import dataclass
from math import erfc
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, Array
from ambiscope.core.jit import lean_kernel
from ambiscope.core.model import params
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.rho import grid
from ambiscope.core.model.rho.grid import ANGLE, RHO, WIDTH, normalised, updated
from ambiscope.core.model.rho.posterior import SharedError

# [the run's level, a cluster's]. A cluster of debris may lie anywhere.
_AROUND = normalised(grid.log_student(((ANGLE - ANGLE[:, None]) / params.LEVEL_SPREAD) ** 2))
_AROUND += params.OUTLIER_SHARE * (WIDTH - _AROUND)


@dataclass(frozen=True)
class Scarcity:
    """A cluster's ceiling is its scarcest features' counts, as a share of pure soup's.

    Own expression is never negative, so the level is at most that. It is that if they are off.
    Equations 23 and 24.
    """

    ceiling: F64
    curves: F64  # [cluster, grid cell]: the ceiling's log likelihood
    p_off: float
    soup_error: float  # the SD of a feature's log share of the soup, where only cells show that
    kept: F64  # per cluster: the scale of what its scarcest features may keep of the soup's rate

    @classmethod
    def of(cls, profiles: ClusterProfiles, can_be_off: bool) -> Self:
        seen, expected = _scarcest(profiles)
        ratios, weight = seen / expected, expected[0]
        ceiling, from_cells = ratios[0], not profiles.features.soup_counts.any()
        # Features that are off all lie at one ratio. Those that are merely low keep rising.
        room = np.maximum(1 - ceiling, 1e-9)
        rises = np.maximum(ratios[1:] - ceiling, 0) / room
        errors = np.sqrt(seen[0] + 1) / (weight * room)
        step, rise, error = (_median(x, weight) for x in (*rises, errors))
        # Features that the cells are too few to rank seem flat if they rise, and rise if flat.
        kept = np.hypot(np.maximum(rises[1], rise), error)
        variance = params.PLATEAU_RISE**2 + error**2
        if from_cells:
            # States of one cell type each lack some of their mean's features, but unequally.
            shares = (profiles.molecules + 1e-9) / (profiles.molecules + 1e-9).sum()
            mean = np.clip(shares @ ceiling, 0, 1 - 1e-9)
            rise += shares @ np.abs(ceiling - mean) / (1 - mean)
            variance += grid.level_variance(mean) / (1 - mean) ** 2
        # Over a level that is far below them, low features rise notably.
        if_low = erfc((params.NOTABLE_RHO - rise) / np.sqrt(2 * variance)) / 2 + params.LEAST_ODDS
        odds = _normal(rise, variance) / if_low * (1 - params.NEVER_OFF) / params.NEVER_OFF
        if not from_cells:  # if only a few are off, the rise starts after them
            odds += _normal(step, variance) / _normal(step, variance + max(rise, step) ** 2)
        odds *= np.exp(-0.5 * (2 * error / params.NOTABLE_RHO) ** 2)  # or they cannot be found
        odds *= can_be_off * (1 - np.average(profiles.clusters.mixed, weights=weight))
        seen, expected = _widened(seen[:2], expected[:2])
        ceiling, curves = seen / expected, np.outer(seen, np.log(RHO)) - np.outer(expected, RHO)
        soup_error = from_cells * params.SOUP_VARIATION**0.5
        return cls(np.minimum(ceiling, 1), curves, float(odds / (1 + odds)), soup_error, kept)


def _median(values: F64, weights: F64) -> float:
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]])


def _normal(value: float, variance: float) -> float:
    return float(np.exp(-0.5 * value**2 / variance) / np.sqrt(2 * np.pi * variance))


def _scarcest(profiles: ClusterProfiles) -> tuple[F64, F64]:
    """[scarcest | scarce | many, cluster]: the molecules seen, and those expected of pure soup.

    Half of the cells choose the features and the others count them, and then the reverse.
    The other clusters help to choose, since in much soup a half takes low features for off.
    """
    clusters, soup = profiles.clusters, profiles.soup
    seen, expected = np.zeros((3, clusters.count)), np.full((3, clusters.count), 1e-9)
    shares = np.array([params.SCARCEST, params.SCARCE, params.SCARCE / params.FEW])
    each = zip(_borrowed(profiles), _usual_rates(profiles), strict=True)
    for cluster, (borrowed, usual) in enumerate(each):
        members = np.flatnonzero(clusters.members & (clusters.first == cluster))
        halves = profiles.features.sums(members, np.arange(len(members)) % 2, 2)
        for chooser, counter in zip(halves + borrowed, halves[::-1], strict=True):
            order, sets = np.argsort(_rates_at_most(chooser, soup, usual)), np.zeros((2, 3))
            _fill(order, counter, soup, shares, sets)
            seen[:, cluster] += sets[0]
            expected[:, cluster] += sets[1] * counter.sum()
    return seen, expected


@lean_kernel
def _fill(order: I64, counts: F64, soup: F64, shares: F64, sets: F64) -> None:
    """Each set's counts and its share of the soup, as `sets[counts | share, set]`.

    The scarce are the scarcest and further features. The many are at least FEW. A feature may
    count only in part, or an abundant one would be its own plateau.
    """
    scarcest, scarce, most = shares[0], shares[1], shares[2]
    further = scarce - scarcest
    for g in order:
        first = min(soup[g], scarcest)
        second = first if first else min(soup[g], further)
        third = min(soup[g], most, scarce)
        if not (second or third):
            break
        scarcest, further, scarce = scarcest - first, further - (second - first), scarce - third
        for each, taken in enumerate((first, second, third)):
            sets[0, each] += taken / soup[g] * counts[g]
            sets[1, each] += taken


def _usual_rates(profiles: ClusterProfiles) -> F32:
    """[cluster, feature]: the median over the other clusters and the soup, as its multiples."""
    molecules, n = profiles.molecules[:, None], profiles.clusters.count
    rates = ((profiles.observed * molecules + 1) / (profiles.soup * molecules + 1)).astype("f4")
    ranked = np.sort(np.vstack([rates, np.ones_like(rates[0])]), axis=0)
    lower, upper = (
        np.where(rates > ranked[i], ranked[i], ranked[i + 1]) for i in ((n - 1) // 2, n // 2)
    )
    return np.asarray((lower + upper) / 2)


def _rates_at_most(counts: F64, soup: F64, usual: F32) -> F32:
    """As multiples of the soup's. Few counts may be luck, so it is the posterior mean plus its SD.

    The prior, that a feature is as `usual`, never overrules counts that show it to be on.
    """
    expected = soup * counts.sum() + 1e-9

    def at_most(worth: float) -> F64:
        shape = counts + worth
        return np.asarray((shape + np.sqrt(shape)) / (expected + worth / usual))

    # Soup draws all rates together, so the prior is narrower where even the least is high.
    room = max(1 - at_most(params.PSEUDO_COUNT).min(), 1e-9)
    rates = at_most(min(params.PSEUDO_COUNT / room**2, params.FEW))
    return np.asarray(np.maximum(rates, (counts - np.sqrt(counts)) / expected), np.float32)


def _borrowed(profiles: ClusterProfiles) -> F64:
    """[cluster, feature]: the counts of like clusters, in which the same features are off."""
    soup, molecules = profiles.soup, profiles.molecules
    away = (profiles.observed - soup) / np.sqrt(soup + 1 / len(soup))
    products = away @ away.T
    squares = np.diag(products) + 1e-300
    likeness = np.maximum(products, 0) ** 2 / squares / squares[:, None]
    np.fill_diagonal(likeness, 0)
    # A small cluster's own counts must still rule out the features that are on in it alone.
    own = params.PSEUDO_COUNT * molecules + 1e-9
    likeness /= (1 + likeness @ molecules / own)[:, None]
    return np.asarray(likeness * molecules @ profiles.observed)


def _widened(seen: F64, expected: F64) -> tuple[F64, F64]:
    """Where the scarcest have few molecules, the scarce count too, as far as they agree."""
    (few, more), (narrow, wide) = seen.sum(axis=1), expected.sum(axis=1)
    variance = (more + 1) / wide * (1 / narrow - 1 / wide) + params.ALLELE_BIAS**2
    agreement = np.exp(-0.5 * max(more / wide - few / narrow, 0) ** 2 / variance)
    part = agreement * params.FEW**2 / (params.FEW**2 + few)
    return seen[0] + part * (seen[1] - seen[0]), expected[0] + part * (expected[1] - expected[0])


def _at_and_below(curves: Array) -> tuple[F64, F64]:
    """The likelihood of a level that is at the ceiling, and of one that is anywhere below it."""
    chance = normalised(curves + np.log(WIDTH)).astype(np.float64)
    return chance / WIDTH, np.cumsum(chance[..., ::-1], axis=-1)[..., ::-1]


def fit_levels(scarcity: Scarcity, level: F64 | float = 0.0, variance: F64 | float = 1e6) -> F64:
    """Equation 26, as [lower end | median | upper end, cluster].

    `level` and `variance` are the alleles'.
    """
    return grid.interval(_posterior(scarcity, level, variance)[0])


def _posterior(scarcity: Scarcity, level: F64 | float, variance: F64 | float) -> tuple[F32, float]:
    """Of each cluster's level; and the chance that the run has no features that are off."""
    level, variance = (np.full(len(scarcity.ceiling), x)[:, None] for x in (level, variance))
    alleles = normalised(-0.5 * (RHO - level) ** 2 / (variance + WIDTH**2 / 4))
    at, below = _at_and_below(scarcity.curves)
    # Even where most have, a cluster may have no feature that is off, or too few cells to find one.
    if_off = (1 - params.NEVER_OFF) * at + params.NEVER_OFF * below
    # Features may be only nearly off, so they give way to alleles that are more precise than that.
    mismatch = (scarcity.soup_error * scarcity.ceiling * (1 - scarcity.ceiling))[:, None]
    power = variance / (variance + len(at) * (params.PLATEAU_RISE**2 + mismatch**2))
    if_off, below = if_off**power, below**power
    run = np.array(_at_and_below(np.log(if_off @ _AROUND.T).sum(axis=0)))
    run *= updated(grid.BROAD, np.log(alleles @ _AROUND.T).sum(axis=0))
    run *= np.array([[scarcity.p_off], [1 - scarcity.p_off]])
    joint = np.array([if_off, below]) * alleles * (run @ _AROUND + 1e-300)[:, None]
    cases = run.sum(axis=1) / run.sum()
    return np.tensordot(cases, joint / joint.sum(axis=2, keepdims=True), 1), float(cases[1])


def shared_error(scarcity: Scarcity, level: F64, variance: F64, parts: F64) -> SharedError:
    """`level` and `variance` are the alleles', and `parts` is [droplet, cluster]."""
    posterior, never_off = _posterior(scarcity, level, variance)
    lo, level, hi = grid.interval(posterior) @ parts.T
    no_alleles = float(1 / (1 + (params.PRECISE**2 / variance).sum()))
    bound = never_off / float(1 + ((2 * params.PRECISE) ** 2 / variance).sum())
    # Under a low ceiling, any level is near enough.
    measured = bool(bound < 0.5 or np.median(hi) < 2 * params.PRECISE)
    # The scarcest features keep some expression, which all clusters' ceilings include.
    kept = np.minimum(2 * (parts @ scarcity.kept) * (1 - level), level)
    kept = np.hypot(kept, 2 * params.PLATEAU_RISE * (1 - level))
    down = np.hypot(level - (1 - bound) * lo, no_alleles * kept)
    return SharedError(down, hi - level, no_alleles * scarcity.soup_error, bound, measured)
