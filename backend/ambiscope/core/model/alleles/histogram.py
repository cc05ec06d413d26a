"""The log likelihood of a two-part mixture, from a histogram of likelihood ratios.

A molecule that is x times likelier under its own cell than under the soup adds
log((1 - rho) x + rho). That depends on x alone, so the cost of a curve does not grow with the grid.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ambiscope.base.arrays import F32, F64
from ambiscope.core.jit import float_step, inline
from ambiscope.core.lanes import WORD, nonzero_bits
from ambiscope.core.model.rho.grid import COARSE_RHO, RHO

# A float32's upper bits are a ready-made logarithmic bin: 16 to the octave.
_FRACTION_BITS = 19
_LOWEST, _HIGHEST = np.float32(2.0**-20), np.float32(2.0**12)
_FIRST_BIN = int(_LOWEST.view(np.int32)) >> _FRACTION_BITS
_LAST_BIN = (int(_HIGHEST.view(np.int32)) >> _FRACTION_BITS) + 1
BINS = ((_LAST_BIN - _FIRST_BIN) // WORD + 1) * WORD


def _terms(rho: F64) -> F32:
    ratios = ((_FIRST_BIN + np.arange(BINS, dtype=np.int32)) << _FRACTION_BITS).view(np.float32)
    return np.log(np.outer(ratios, 1 - rho) + rho).astype(np.float32)


TERMS, COARSE_TERMS = _terms(RHO), _terms(COARSE_RHO)  # [bin, grid cell]


@inline
def _add_ratio(histogram: F32, ratio: float) -> None:
    """Share one count between the two bins around a ratio."""
    bits = np.float32(min(max(np.float32(ratio), _LOWEST), _HIGHEST)).view(np.int32)
    upper = np.float32(bits & ((1 << _FRACTION_BITS) - 1)) * np.float32(2.0**-_FRACTION_BITS)
    lower = (bits >> _FRACTION_BITS) - _FIRST_BIN
    histogram[np.uint32(lower)] += np.float32(1) - upper
    histogram[np.uint32(lower + 1)] += upper


@float_step
def mixture_curve(
    first: F32, second: F32, share: float, n: int, terms: F32, histogram: F32, curve: F32
) -> None:
    """The curve of `n` molecules whose own part is `share` of `second`, and else `first`.

    `histogram` is scratch space, all zero before and after.
    """
    for molecule in range(n):
        ratio = first[molecule] + np.float32(share) * (second[molecule] - first[molecule])
        _add_ratio(histogram, ratio)
    for cell in range(len(curve)):
        curve[cell] = 0
    for word in range(BINS // WORD):
        filled = nonzero_bits(histogram, word)  # most bins are empty
        while filled:
            index = np.uint32(word * WORD + trailing_zeros(filled))
            weight, histogram[index], filled = histogram[index], 0, filled & (filled - 1)
            for cell in range(len(curve)):
                curve[cell] += weight * terms[index, cell]
