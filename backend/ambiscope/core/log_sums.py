"""Sums of numbers that are held as their logs.

numba calls the C library for each exponential and logarithm, one at a time. These series are right
to about six digits, and run in vector registers.
"""

import math

import numpy as np

from ambiscope.base.arrays import F32
from ambiscope.core.jit import float_step, inline

NOTHING = np.float32(-1e30)  # the log of 0, in a form that can be subtracted from itself
_LEAST = np.float32(-50)  # with any weight, the exponential of this is still no denormal number
_LOG_2, _TWO = np.float32(math.log(2)), np.float32(2)
_OF_EXP = tuple(np.float32(1 / math.factorial(n)) for n in range(6, -1, -1))
_OF_ATANH = tuple(np.float32(2 / n) for n in range(11, 0, -2))


@inline
def _series(coefficients: tuple[np.float32, ...], x: np.float32) -> np.float32:
    total = np.float32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@inline
def _exp(log: np.float32) -> np.float32:
    """Of a number up to 0: a power of two, set as a float's bits, times the series of the rest."""
    log = max(log, _LEAST)
    power = np.rint(log / _LOG_2)
    scale = np.int32((np.int32(power) + 127) << 23).view(np.float32)
    return _series(_OF_EXP, log - power * _LOG_2) * scale


@float_step
def log_mean(logs: F32, weights: F32) -> float:
    """The log of the weighted sum of their exponentials."""
    top, total = logs[0], np.float32(0)
    for cell in range(len(logs)):
        top = max(top, logs[cell])
    for cell in range(len(logs)):
        total += weights[cell] * _exp(logs[cell] - top)
    return float(top + math.log(total))


@float_step
def log_add(total: F32, logs: F32, log_weight: float) -> None:
    """Add the weighted `logs` to `total`, cell by cell."""
    for cell in range(len(total)):
        one, other = total[cell], logs[cell] + np.float32(log_weight)
        less = _exp(-abs(one - other))
        z = less / (_TWO + less)  # log(1 + less) is 2 artanh z
        total[cell] = max(one, other) + z * _series(_OF_ATANH, z * z)
