"""A hidden Markov chain along the genome: stretches end at a steady rate, and each has a type."""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import F64
from ambiscope.core.jit import lean_kernel


class Stretches(NamedTuple):
    """What is expected, given the sites."""

    inside: F64  # [site, type]: the chance that it lies in such a stretch
    counts: F64  # per type: the stretches that hold a site
    # Their ratio is the rate at which the likelihood's slope is zero.
    ends: float
    length: float


def find_stretches(likelihood: F64, gap: F64, shares: F64, rate: float) -> Stretches:
    """EM's expectation. `likelihood` is [site, type], and `gap` the bases from the site before."""
    starts = -np.expm1(-rate * gap)  # the chance that a site is the first of its stretch
    prior, inside = np.empty((2, *likelihood.shape))
    _smooth(likelihood, starts, shares, prior, inside)
    gain = inside / prior
    first, near = starts * (gain @ shares), gap * (starts < 1)
    ends, length = rate * (first * (1 - starts) / starts) @ near, np.maximum(1 - first, 0) @ near
    return Stretches(inside, shares * (starts @ gain), ends, length)


@lean_kernel
def _smooth(likelihood: F64, starts: F64, shares: F64, prior: F64, inside: F64) -> None:
    """Forwards and backwards. `prior` gets the chance of each type, given the sites before."""
    for i in range(len(starts)):
        total = 0.0
        for k in range(len(shares)):
            before = inside[i - 1, k] if i else shares[k]
            prior[i, k] = starts[i] * shares[k] + (1 - starts[i]) * before
            total += prior[i, k] * likelihood[i, k]
        for k in range(len(shares)):
            inside[i, k] = prior[i, k] * likelihood[i, k] / total
    for i in range(len(starts) - 1, 0, -1):
        if_new = 0.0
        for k in range(len(shares)):
            if_new += shares[k] * inside[i, k] / prior[i, k]
        for k in range(len(shares)):
            inside[i - 1, k] *= starts[i] * if_new + (1 - starts[i]) * inside[i, k] / prior[i, k]
