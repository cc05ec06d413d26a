"""The prior of ρ and the link outside peaks: equations 28 and 30."""

import numpy as np

from ambiscope.core.model.params import BUMPS, GRID_CELLS, LINK_SPREAD
from tests.model.plain.grid import ANGLE, BROAD, RHO, normalised, student


def density(coefficients, covariates):
    """Equation 28. The coefficients are the statistics', the bumps', then each covariate's."""
    theta, heights, tilts = np.split(coefficients, [2, 2 + BUMPS])
    statistics = np.array([RHO, np.log(RHO)])
    statistics /= np.sqrt(statistics**2 @ BROAD - (statistics @ BROAD) ** 2)[:, None]
    bumps = np.exp(-((BUMPS * ANGLE - np.arange(BUMPS)[:, None] - 0.5) ** 2) / 2)
    tilt = (theta + covariates @ tilts.reshape(-1, 2)) @ statistics
    return normalised(BROAD * np.exp(tilt + heights @ bumps))


def link_log_likelihood(coefficients, inside_posterior, outside_likelihood):
    """Each droplet's, under equation 30. The intercept counts from the mean outside angle."""
    alpha, beta, log_spread = coefficients
    n, mean_angle = len(inside_posterior), (inside_posterior @ ANGLE).mean()
    s = np.sqrt((LINK_SPREAD * np.exp(log_spread)) ** 2 + LINK_SPREAD**2 / n + GRID_CELLS**-2)
    centre = (outside_likelihood @ ANGLE).mean() + alpha + beta * (ANGLE - mean_angle)
    outside_given_inside = normalised(student((ANGLE - centre[:, None]) / s))
    return np.log(((inside_posterior @ outside_given_inside) * outside_likelihood).sum(axis=1))
