"""Each cluster's level by its cells' alleles."""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, Array
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.params import ALLELE_BIAS
from ambiscope.core.model.rho.grid import level_variance, moments, updated


class DonorErrors(NamedTuple):
    """Errors of rho that a donor's cells share, so that no number of them averages those out."""

    donor: I32  # per droplet
    relative: F64  # per donor
    absolute: float  # of all donors


def allele_levels(
    curves: F32,
    prior: F32,
    profiles: ClusterProfiles,
    counted: Array,
    errors: DonorErrors,
    least: F64,
) -> tuple[F64, F64, float]:
    """Equation 25: each cluster's level by its cells' allele `curves`, and the variance of that.

    Also gives their reliability: the share of the `prior`'s variance that they explain.
    `least` is what the features expect of each level.
    """
    (mean, spread), (after, unsure) = moments(prior), moments(updated(prior, curves))
    weights, unselected = profiles.member_weights, profiles.weights_of(counted)
    shift, gain, sizes = after - mean, spread - unsure, profiles.molecules + 1e-9
    # A level that reads far too low would otherwise make its own relative error small.
    true = np.maximum(weights @ mean, least)
    # The two agree under the right prior. Under one that is too low or narrow, the first fails.
    explained = np.array([gain, shift**2]) / spread
    cells, expected, *precisions = (
        np.bincount(errors.donor, counted * x, len(errors.relative))
        for x in (1, mean, *(explained / spread))
    )
    precision = np.maximum(*precisions) + 1e-9
    share = cells / (cells.sum() + 1e-9)
    say = _say_of_donors(share, precision, errors.relative, np.average(true, weights=sizes))
    kept = np.minimum(say / precision / (say**2 @ (1 / precision)), 1)[errors.donor]
    reliability, whole = (
        (x @ unselected.T).max(axis=0).clip(1e-6, 1) for x in (explained * kept, explained)
    )
    # Members were chosen by their alleles, so the prior's error is judged on all the `counted`.
    level = weights @ (mean + kept * shift) + unselected @ (kept * shift) * (1 / reliability - 1)
    level += (say - share) @ (expected / (cells + 1e-9))  # each donor has a prior of their own
    shared = np.square(say * errors.relative).sum() * true**2 + errors.absolute**2
    shared += np.square(say - share).sum() * level_variance(true)
    # The prior of those who stand in was fitted to their few cells.
    shared += np.square(np.maximum(say - share, 0)) @ (1 / precision)
    variance = weights**2 @ (spread - kept * gain) / reliability + len(true) * shared
    return level, variance + ALLELE_BIAS**2, float(np.average(whole, weights=sizes))


def _say_of_donors(share: F64, precision: F64, relative_error: F64, level: float) -> F64:
    """The best linear weights of their levels, for the mean over their `share` of the cells.

    As far as one's own alleles say nothing, the others stand in for them.
    """
    between = level_variance(level) + ALLELE_BIAS**2
    trust = between / (between + 1 / precision + (relative_error * level) ** 2)
    return np.asarray(share * trust + (1 - share @ trust) * trust / trust.sum())
