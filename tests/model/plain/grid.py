"""The grid of ρ, the broad prior and Student's density, as the glossary defines them."""

import numpy as np
from scipy import stats

from ambiscope.core.model.params import GRID_CELLS, NOISE_TAIL, USUAL_RHO


def rho_at(angle):
    return np.sin(np.pi / 2 * angle) ** 2


def normalised(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


def student(z):
    return stats.t.pdf(z, NOISE_TAIL)


def moments(density):
    """The mean and variance of ρ."""
    mean = density @ RHO
    return mean, density @ RHO**2 - mean**2


def quantiles(density, shares):
    edges = rho_at(np.arange(GRID_CELLS + 1) / GRID_CELLS)
    return np.interp(shares, np.cumsum([0, *density]), edges)


def updated(prior, curve):
    return normalised(prior * np.exp(curve - curve.max(axis=-1, keepdims=True)))


ANGLE = (np.arange(GRID_CELLS) + 0.5) / GRID_CELLS
RHO = rho_at(ANGLE)
WIDTH = np.diff(rho_at(np.arange(GRID_CELLS + 1) / GRID_CELLS))
BROAD = normalised(stats.beta.pdf(RHO, 1, 1 / USUAL_RHO - 1) * WIDTH)
