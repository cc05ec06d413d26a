"""Each droplet's posterior of the ambient fraction, as an estimate and an interval."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, Bool
from ambiscope.core.model.params import INTERVAL, PRECISE, WIDE
from ambiscope.core.model.rho.grid import EDGES, moments, normalised, quantiles, updated

LEVELS = (1 - INTERVAL) / 2, 0.5, (1 + INTERVAL) / 2


@dataclass(frozen=True)
class RhoPosterior:
    lo: F64
    median: F64
    hi: F64
    from_prior: Bool
    prior_mean: F64

    @classmethod
    def of(cls, curves: F32, prior: F32) -> Self:
        posterior = updated(prior, curves)
        lo, median, hi = quantiles(posterior, *LEVELS)
        lo[lo < EDGES[2]] = 0  # or a droplet with no soup at all would always fall outside
        prior_mean, before = moments(prior)
        # A narrow prior outweighs even good data, which is no reason for a mark.
        vague = moments(normalised(curves))[1] > PRECISE**2
        return cls(lo, median, hi, vague & (moments(posterior)[1] > before / 2), prior_mean)

    def widened(self, down: F64, up: F64) -> Self:
        """With intervals that allow for a further, independent error."""
        lo = np.maximum(self.median - np.hypot(self.median - self.lo, down), 0)
        hi = np.minimum(self.median + np.hypot(self.hi - self.median, up), 1)
        return replace(self, lo=lo, hi=hi)

    @property
    def removable(self) -> F64:
        """What correction takes out: the estimate, but only the lower end of a wide interval."""
        caution = np.clip(2 * (self.hi - self.lo) / WIDE - 1, 0, 1)
        return np.asarray(self.median + caution * (self.lo - self.median))
