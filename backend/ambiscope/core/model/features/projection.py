"""How far each droplet is from pure soup, where the mean of its cluster is at 1.

Under the count mixture, any weighted sum of a droplet's profile less the soup's is proportional
to 1 - rho. The weights decide only how noisy it is, so poor ones cost precision and add no bias.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, Array
from ambiscope.core.jit import float_kernel, inline
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.params import PSEUDO_COUNT, TOGETHER_LADDER
from ambiscope.core.model.rho.grid import normalised
from ambiscope.core.model.rho.prior import sample

_UNKNOWN = 1e4  # a variance that leaves a curve flat


@dataclass(frozen=True)
class Projection:
    """Equations 20 to 22, per droplet. The variances are those expected before calibration."""

    profiles: ClusterProfiles
    value: F64
    variance: F64  # if the droplet is like its cluster's mean
    soup_variance: F64  # if it is pure soup
    gap: F64  # between two measures of `value`, which is noise whatever rho is
    together: float  # how many features vary as one

    @classmethod
    def of(cls, profiles: ClusterProfiles, level: F64, by_alleles: F64) -> Self:
        """`level` is each cluster's, and `by_alleles` each droplet's rho. Both may be rough."""
        features, clusters, soup = profiles.features, profiles.clusters, profiles.soup
        k, j, part = clusters.first, clusters.second, clusters.second_part
        together = _varying_together(profiles, level, by_alleles)
        dispersion = together * profiles.dispersion / (1 - level) ** 2
        score, weights = _held_out_scores(profiles, level, dispersion, np.arange(len(k)))
        # [cluster whose weights, cluster whose profile], with the soup as the last profile.
        both = np.vstack([profiles.observed, soup], dtype=np.float32)
        means = (weights @ both.T).astype(np.float64)
        spreads = np.square(weights) @ both.T - means**2
        expected = means[:, :-1] - means[:, -1:]
        np.fill_diagonal(expected, profiles.member_weights @ score)

        # Two cells are two unknowns, which the two clusters' scores give. Their sum is wanted.
        pair, other = j >= 0, np.zeros(len(k))
        other[pair] = features.matrix.row_sums(features.rows[pair], weights, j[pair])
        other = other * features.per_molecule - means[j, -1]
        kk, jj = expected[k, k], np.where(pair, expected[j, j], 1)
        kj, jk = expected[k, j] * pair, expected[j, k] * pair
        solvable = (kk * jj > kj * jk) & (kk > 0) & (features.depth > 0)
        determinant = np.where(solvable, kk * jj - kj * jk, np.inf)
        of_k, of_j = (jj - jk) / determinant, pair * (kk - kj) / determinant

        def sampling(profile: Array | int) -> F64:
            spread = of_k**2 * spreads[k, profile] + of_j**2 * spreads[j, profile]
            return np.asarray(np.maximum(spread, 0) * features.per_molecule)

        own = np.maximum(profiles.observed - np.outer(level, soup), 0)
        between = dispersion * np.square(weights * own).sum(axis=1)
        between = _no_more_than_seen(between, profiles, score, np.diag(spreads))
        variance = (1 - part) * sampling(k) + part * sampling(j)
        variance += (of_k * (1 - part)) ** 2 * between[k] + (of_j * part) ** 2 * between[j]
        found = np.array([of_k * score + of_j * other, variance, sampling(-1)])
        known = solvable & (variance > 0) & (variance < _UNKNOWN)
        found = np.where(known, found, np.array([[1], [_UNKNOWN], [_UNKNOWN]]))
        value, variance, soup_variance, gap = _with_unspliced(found, profiles)
        return cls(profiles, value, variance, soup_variance, gap, together)

    def rho(self, level: F64 | float) -> F64:
        """The unbiased estimate, if the cluster's mean ambient fraction is `level`."""
        return 1 - self.value * (1 - level)


def _no_more_than_seen(between: F64, profiles: ClusterProfiles, score: F64, spread: F64) -> F64:
    """Each cluster's variance `between` cells, at most what sampling leaves of its scores'.

    Cells that vary less than expected would pass for soup, which does not vary.
    """
    weights, clusters = profiles.member_weights, profiles.clusters
    seen = weights @ score**2 - (weights @ score) ** 2
    seen -= spread * (weights @ profiles.features.per_molecule)
    n = clusters.members @ clusters.parts
    return np.asarray(between - n / (n + PSEUDO_COUNT) * np.clip(between - seen, 0, between))


def _with_unspliced(found: F64, profiles: ClusterProfiles) -> F64:
    """Blended by precision with the same measure from the unspliced share; and their gap."""
    share, parts = profiles.features.unspliced, profiles.clusters.parts
    if share is None:
        return np.vstack([found, 0 * found[0]])
    usual = parts @ (profiles.member_weights @ share)
    variance = 1 / (4 * profiles.features.depth * usual**2 + 1 / _UNKNOWN)  # the most a share has
    theirs = found[1] / (found[1] + variance)
    gap = theirs * (share * usual / (usual**2 + 1e-12) - found[0])
    variances = (1 - theirs) ** 2 * found[1:] + theirs**2 * variance
    return np.vstack([found[0] + gap, variances, gap * (1 - theirs)])


def _varying_together(profiles: ClusterProfiles, level: F64, by_alleles: F64) -> float:
    """The multiple of the dispersion whose scores vary least, and predict the alleles best.

    Real genes vary together, and so mislead far more than each one's own dispersion says.
    """
    rows, fits = sample(profiles.clusters.members), []
    weights, sizes = profiles.member_weights[:, rows], profiles.clusters.parts[rows].sum(axis=0)
    weights /= weights.sum(axis=1, keepdims=True) + 1e-300
    rho = by_alleles[rows] - (weights @ by_alleles[rows])[:, None]
    for together in TOGETHER_LADDER:
        dispersion = together * profiles.dispersion / (1 - level) ** 2
        score = _held_out_scores(profiles, level, dispersion, rows)[0]
        mean = weights @ score
        variance = np.maximum(weights @ score**2 - mean**2, 1e-12)
        explained = ((weights * rho) @ score) ** 2 / ((weights * rho**2).sum(axis=1) + 1e-12)
        left = np.maximum(variance - explained, 1e-12)
        # Scores can also be steady by being deaf to rho, which the second ratio shows.
        fits.append(-sizes @ np.log(left / (mean**2 + 1e-12) * left / variance) / 2)
    return float(np.exp(normalised(np.array(fits)) @ np.log(TOGETHER_LADDER)))


def _held_out_scores(
    profiles: ClusterProfiles, level: F64, dispersion: F64, rows: I64
) -> tuple[F64, F32]:
    """Each droplet's score under weights that it had no part in, and each cluster's weights."""
    features, clusters, soup = profiles.features, profiles.clusters, profiles.soup
    total, matrix = np.maximum(profiles.molecules, 1), features.matrix
    # The soup stands in for rare features, and the more so the more the cluster is like it.
    stand_in = 1 + 1 / profiles.unlike_soup
    variation = dispersion * (profiles.member_weights @ features.depth)
    sums = (profiles.observed * total[:, None]).astype(np.float32)
    facts = np.column_stack([total, stand_in, variation, level]).astype(np.float32)
    weights, counted = np.empty_like(sums), (matrix.start, matrix.feature, matrix.count)
    own_weight, k = features.weight * features.per_molecule * clusters.members, clusters.first[rows]
    droplets = features.rows[rows], k, features.per_molecule[rows], own_weight[rows]
    scores, change = _score(counted, droplets, sums, soup.astype(np.float32), facts, weights)
    # Without a droplet the weights have another scale, which must not pass for another rho.
    scale = 1 + change / (np.einsum("kg,kg->k", weights, profiles.observed - soup)[k] + 1e-12)
    return (scores - (weights @ soup)[k]) / np.maximum(scale, 0.5), weights


@inline
def _weight(counts: Any, soup: float, cluster: F32) -> float:
    """Equation 19: a feature's signal over its variance, from the cluster's `counts` of it."""
    total, stand_in, variation, level = cluster[0], cluster[1], cluster[2], cluster[3]
    profile = soup * (counts + stand_in) / (soup * total + stand_in)
    own = max(profile - level * soup, np.float32(0))
    return float((profile - soup) / (profile + variation * own * own))


@float_kernel
def _score(counted: Any, droplets: Any, sums: F32, soup: F32, facts: F32, weights: F32) -> F64:
    (start, feature, count), (rows, cluster, per_molecule, own_weight) = counted, droplets
    scores = np.empty((2, len(rows)))
    for k in range(len(sums)):
        for each in range(len(soup)):
            weights[k, each] = _weight(sums[k, each], soup[each], facts[k])
    for i in range(len(rows)):
        k, total, scale = cluster[i], 0.0, 0.0
        own, share, of_k = np.float32(own_weight[i]), np.float32(per_molecule[i]), facts[k]
        for entry in range(np.uint64(start[rows[i]]), np.uint64(start[rows[i] + 1])):
            g, seen = np.uint32(feature[entry]), np.float32(count[entry])
            without = _weight(max(sums[k, g] - own * seen, np.float32(0)), soup[g], of_k)
            total += without * seen * share - (without - weights[k, g]) * soup[g]
            scale += (without - weights[k, g]) * (sums[k, g] / of_k[0] - soup[g])
        scores[0, i], scores[1, i] = total, scale
    return scores
