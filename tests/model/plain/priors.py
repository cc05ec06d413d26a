"""The prior of ρ and the link outside peaks: equations 29 to 31."""

import numpy as np
from scipy import optimize, stats

from ambiscope.core.model import params
from ambiscope.core.model.params import BUMPS, GRID_CELLS, LINK_SPREAD
from tests.model.plain.grid import ANGLE, BROAD, RHO, normalised, student


def density(coefficients, covariates):
    """Equation 29. The coefficients are the statistics', the bumps', then each covariate's."""
    theta, heights, tilts = np.split(coefficients, [2, 2 + BUMPS])
    statistics = np.array([RHO, np.log(RHO)])
    statistics /= np.sqrt(statistics**2 @ BROAD - (statistics @ BROAD) ** 2)[:, None]
    bumps = np.exp(-((BUMPS * ANGLE - np.arange(BUMPS)[:, None] - 0.5) ** 2) / 2)
    tilt = (theta + covariates @ tilts.reshape(-1, 2)) @ statistics
    return normalised(BROAD * np.exp(tilt + heights @ bumps))


def fitted(likelihood, weights, depth, groups):
    """Equation 30, for droplets that count as `weights` of a singlet."""
    log_depth = np.log1p(depth) - np.log1p(depth).mean()
    covariates = np.column_stack([log_depth, np.maximum(log_depth, 0)])
    scales = np.repeat([params.SHAPE_SCALE, params.TILT_SCALE], [2, BUMPS + 4])

    def marginals(x):
        return weights * np.log((density(x, covariates) * likelihood).sum(axis=1))

    def optimum(start):
        def loss(z):
            return -marginals(scales * z).sum() - stats.t.logpdf(z, params.PRIOR_TAIL).sum()

        return scales * optimize.minimize(loss, start / scales, tol=1e-3).x

    best = optimum(np.zeros(len(scales)))
    step = 1e-5 * np.eye(len(best))[0]
    score = (marginals(best + step) - marginals(best - step)) / (2 * step[0])
    score -= weights * score.sum() / weights.sum()
    total, information = np.bincount(groups, score), np.bincount(groups, score**2)
    if (variance := ((total**2 / information).sum() - len(total)) / information.sum()) > 0:
        shares = np.bincount(groups, weights) / weights.sum()
        covariates = np.hstack([covariates, np.eye(len(total))[groups] - shares])
        scales = np.append(scales, np.full(2 * len(total), np.sqrt(variance)))
        best = optimum(np.append(best, np.zeros(2 * len(total))))
    trust = (1 - params.OUTLIER_SHARE) * weights.sum() / (weights.sum() + params.PSEUDO_COUNT)
    return trust * density(best, covariates) + (1 - trust) * BROAD


def link_log_likelihood(coefficients, inside_posterior, outside_likelihood):
    """Each droplet's, under equation 31. The intercept counts from the mean outside angle."""
    alpha, beta, log_spread = coefficients
    n, mean_angle = len(inside_posterior), (inside_posterior @ ANGLE).mean()
    s = np.sqrt((LINK_SPREAD * np.exp(log_spread)) ** 2 + LINK_SPREAD**2 / n + GRID_CELLS**-2)
    centre = (outside_likelihood @ ANGLE).mean() + alpha + beta * (ANGLE - mean_angle)
    outside_given_inside = normalised(student((ANGLE - centre[:, None]) / s))
    return np.log(((inside_posterior @ outside_given_inside) * outside_likelihood).sum(axis=1))
