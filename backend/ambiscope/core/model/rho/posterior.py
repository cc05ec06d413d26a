"""Each droplet's posterior of the ambient fraction, as an estimate and an interval."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, Bool
from ambiscope.base.settings import Reads
from ambiscope.core.model.params import INTERVAL, PRECISE, WIDE
from ambiscope.core.model.rho.grid import ANGLE, EDGES, interval, moments, normalised, updated


@dataclass(frozen=True)
class SharedError:
    """The error of the levels, which a droplet shares with its cluster and so is in no curve."""

    down: F64 | float = 0.0
    up: F64 | float = 0.0
    of_log_odds: float = 0.0  # an SD, where the soup's profile is only the cells' mean
    bound: float = 0.0  # the chance that the levels are known only to lie under their ceilings
    measured: bool = True


_NO_ERROR, _Z = SharedError(), NormalDist().inv_cdf((1 + INTERVAL) / 2)


@dataclass(frozen=True)
class RhoPosterior:
    lo: F64
    median: F64
    hi: F64
    from_prior: Bool
    prior_mean: F64
    removable: F64  # what correction takes out: the estimate, but less where that is unsure
    measured: bool  # or else only the intervals mean anything

    @classmethod
    def of(cls, curves: F32, prior: F32, shared: SharedError = _NO_ERROR) -> Self:
        posterior = updated(prior, curves)
        lo, median, hi = interval(posterior)
        # A narrow prior outweighs even precise data, so only vague data are marked.
        vague = moments(normalised(curves))[1] > PRECISE**2
        from_prior = vague & (2 * moments(posterior, ANGLE)[1] > moments(prior, ANGLE)[1])
        least, most = np.maximum(lo - shared.down, 0), np.minimum(hi + shared.up, 1)
        unsure = np.clip(2 * shared.bound + np.maximum(2 * (hi - lo) / WIDE - 1, 0), 0, 1)
        removable = median + unsure * (least - median)
        odds = np.exp(_Z * np.array([[-1], [1]]) * shared.of_log_odds) * median
        down, up = odds / (odds + 1 - median) - median
        lo = median - np.sqrt((median - lo) ** 2 + shared.down**2 + down**2)
        hi = np.minimum(median + np.sqrt((hi - median) ** 2 + shared.up**2 + up**2), 1)
        # A level that is only bounded is as likely at its ends as anywhere, so errors add in full.
        lo += shared.bound * np.minimum(least - lo, 0)
        hi += shared.bound * np.maximum(most - hi, 0)
        lo[lo < EDGES[2]] = 0  # or a droplet with no soup at all would always fall outside
        return cls(lo, median, hi, from_prior, moments(prior)[0], removable, shared.measured)


@dataclass(frozen=True)
class RhoFit:
    """One modality's ambient fractions."""

    reads: Reads  # the molecules whose fractions these are
    joint: RhoPosterior
    alleles: RhoPosterior
    informative: I32  # the molecules that `alleles` rests on
    by_region: dict[str, F64]  # from the alleles inside features, and outside
    removable: F64  # the share of its molecules in features that correction takes out
