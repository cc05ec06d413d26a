"""The grid of ambient fractions, and densities on it. A curve is a log likelihood on this grid."""

from functools import reduce
from typing import Any

import numpy as np

from ambiscope.base.arrays import F32, F64, Array
from ambiscope.core.model.params import (
    COARSE,
    GRID_CELLS,
    INTERVAL,
    LEVEL_SPREAD,
    NOISE_TAIL,
    USUAL_RHO,
)

# Even in arcsin(sqrt(rho)), on which a fraction's error is about the same everywhere.
ANGLE = (np.arange(GRID_CELLS) + 0.5) / GRID_CELLS
_HALF_CELLS = np.sin(np.linspace(0, np.pi / 2, 2 * GRID_CELLS + 1)) ** 2
EDGES, RHO, COARSE_RHO = _HALF_CELLS[::2], _HALF_CELLS[1::2], _HALF_CELLS[COARSE :: 2 * COARSE]
WIDTH = np.diff(EDGES)
_LEAST_LOG = np.float32(np.log(1e-15))  # products of less are denormal, and slow


def _relative(log_weights: Array) -> F32:
    """Rows of log weights as rows of weights, of which the greatest is 1."""
    top = log_weights.max(axis=-1, keepdims=True)
    weights: F32 = np.subtract(log_weights, top, dtype=np.float32)
    np.maximum(weights, _LEAST_LOG, out=weights)
    return np.exp(weights, out=weights)


def normalised(log_weights: Array) -> F32:
    """Rows of log weights as rows of probabilities."""
    weights = _relative(log_weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def broad(mean: float) -> F32:
    """A Beta density whose shapes add up to 1 / USUAL_RHO."""
    first, second = mean / USUAL_RHO, (1 - mean) / USUAL_RHO
    return normalised((first - 1) * np.log(RHO) + (second - 1) * np.log1p(-RHO) + np.log(WIDTH))


BROAD = broad(USUAL_RHO)  # the prior of rho before the run is seen


def level_variance(level: Any) -> Any:
    """LEVEL_SPREAD squared, on the scale of rho."""
    return (np.pi * LEVEL_SPREAD) ** 2 * level * (1 - level)


def log_student(squares: Array) -> Array:
    """The log density of Student's t at values with these squares, less its constant."""
    return np.asarray(-(NOISE_TAIL + 1) / 2 * np.log1p(squares / NOISE_TAIL))


def coarse(density: F32) -> F32:
    """The same densities on COARSE_RHO."""
    return np.asarray(reduce(np.add, (density[..., first::COARSE] for first in range(COARSE))))


def moments(density: F32, values: F64 = RHO) -> tuple[F64, F64]:
    """The mean and the variance of each row."""
    sums = density @ np.column_stack([values, values**2]).astype(np.float32)
    mean, square = np.moveaxis(sums.astype(np.float64), -1, 0)
    return mean, np.maximum(square - mean**2, 0)


def interval(density: F32) -> F64:
    """[lower end | median | upper end, row]"""
    cumulative, rows = np.cumsum(density, axis=1), np.arange(len(density))
    levels = np.array([[(1 - INTERVAL) / 2], [0.5], [(1 + INTERVAL) / 2]], density.dtype)
    cell = np.argmax(cumulative >= levels[..., None], axis=2)
    overshoot = (cumulative[rows, cell] - levels) / density[rows, cell]
    return np.asarray(EDGES[cell + 1] - overshoot * WIDTH[cell])


def updated(prior: F32, curves: Array) -> F32:
    """Bayes' rule on the grid."""
    posterior = _relative(curves)
    posterior *= prior  # in place, since fresh memory costs more than the product
    posterior /= posterior.sum(axis=-1, keepdims=True)
    return posterior
