"""The two optimisers: one for likelihoods with a prior on each coefficient, one for shares."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ambiscope.base.arrays import F64, Array
from ambiscope.core.model.params import MOST_STEPS, PRIOR_TAIL, TOLERANCE

# From coefficients to each droplet's log likelihood, and its gradient as [droplet, coefficient].
Likelihood = Callable[[F64], tuple[Array, Array]]


@dataclass(frozen=True)
class Optimum:
    coefficients: F64
    covariance: Array
    gradients: F64  # [droplet, coefficient], each times its droplet's weight


def maximise(
    likelihood: Likelihood, weights: F64, scales: F64, start: ArrayLike = (), any_gain: bool = False
) -> Optimum:
    """The posterior mode under Student's t priors with these `scales`.

    The curvature is the outer product of the droplets' gradients (Berndt et al. 1974). It needs
    far fewer steps than SciPy's quasi-Newton methods, and gives the covariance too.

    A step must gain half of what its parabola promises, or it would zigzag over the top. With
    `any_gain` it need only rise.
    """

    def evaluate(coefficients: F64) -> tuple[float, F64]:
        values, gradients = likelihood(coefficients)
        log_prior = -(PRIOR_TAIL + 1) / 2 * np.log1p((coefficients / scales) ** 2 / PRIOR_TAIL)
        return float(weights @ values + log_prior.sum()), gradients.astype(np.float64)

    coefficients = np.append(start, np.zeros(len(scales) - np.size(start)))
    value, gradients = evaluate(coefficients)
    for _ in range(MOST_STEPS):
        precision = (PRIOR_TAIL + 1) / (PRIOR_TAIL * scales**2 + coefficients**2)
        covariance = np.linalg.inv((gradients.T * weights) @ gradients + np.diag(precision))
        slope = weights @ gradients - precision * coefficients
        step = covariance @ slope
        while (rise := slope @ step) > TOLERANCE:
            if (tried := evaluate(coefficients + step))[0] > value + (0 if any_gain else rise / 4):
                break
            step /= 2
        else:
            break
        coefficients, (value, gradients) = coefficients + step, tried
    return Optimum(coefficients, covariance, gradients * weights[:, None])


def minimise_on_simplex(curvature: F64, slope: F64) -> F64:
    """The x >= 0 that adds up to 1 and minimises x'Cx / 2 - s'x, by an active set."""
    n = len(slope)
    x, free = np.full(n, 1 / n), np.ones(n, np.bool_)
    for _ in range(n * n + 1):
        target = np.zeros(n)
        unbound, along = np.linalg.solve(
            curvature[np.ix_(free, free)], np.column_stack([slope[free], np.ones(free.sum())])
        ).T
        multiplier = (1 - unbound.sum()) / along.sum()
        target[free] = unbound + multiplier * along
        if len(blocked := np.flatnonzero(target < 0)):
            reach = x[blocked] / (x[blocked] - target[blocked])
            x = np.maximum(x + reach.min() * (target - x), 0)
            free[blocked[reach.argmin()]] = False
            continue
        x, gain = target, np.where(free, 0, slope + multiplier - curvature @ target)
        if gain.max() <= 1e-9 * np.abs(slope).max():
            break
        free[gain.argmax()] = True
    return np.asarray(x / x.sum())
