"""Each droplet's posterior of the ambient fraction, as an estimate and an interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, Bool
from ambiscope.base.settings import Reads
from ambiscope.core.model.params import NOTABLE_RHO, PRECISE, WIDE
from ambiscope.core.model.rho.grid import ANGLE, EDGES, interval, moments, normalised, updated


@dataclass(frozen=True)
class RhoPosterior:
    lo: F64
    median: F64
    hi: F64
    from_prior: Bool
    prior_mean: F64
    removable: F64  # what correction takes out: the estimate, but less where that is unsure

    @classmethod
    def of(cls, curves: F32, prior: F32, down: F64 | float = 0, up: F64 | float = 0) -> Self:
        """`down` and `up` are a further error, which the droplet shares with its cluster."""
        posterior = updated(prior, curves)
        lo, median, hi = interval(posterior)
        lo[lo < EDGES[2]] = 0  # or a droplet with no soup at all would always fall outside
        # A narrow prior outweighs even precise data, so only vague data are marked.
        vague = moments(normalised(curves))[1] > PRECISE**2
        from_prior = vague & (2 * moments(posterior, ANGLE)[1] > moments(prior, ANGLE)[1])
        least = np.maximum(lo - down, 0)
        lo = np.maximum(median - np.hypot(median - lo, down), 0)
        hi = np.minimum(median + np.hypot(hi - median, up), 1)
        unsure = np.maximum(2 * (hi - lo) / WIDE, (down + up) / NOTABLE_RHO)
        removable = median + np.clip(unsure - 1, 0, 1) * (least - median)
        return cls(lo, median, hi, from_prior, moments(prior)[0], removable)


@dataclass(frozen=True)
class RhoFit:
    """One modality's ambient fractions."""

    reads: Reads  # the molecules whose fractions these are
    joint: RhoPosterior
    alleles: RhoPosterior
    informative: I32  # the molecules that `alleles` rests on
    by_region: dict[str, F64]  # from the alleles inside features, and outside
    removable: F64  # the share of its molecules in features that correction takes out
