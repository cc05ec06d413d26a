"""One cell and two, from the cell types: equations 34 to 36. A component is (weight, m, S)."""

import itertools

import numpy as np
from scipy import stats

from ambiscope.core.model.params import BALANCE_SD, NOISE_TAIL, SOUP_STEPS, SPLIT_GAIN


def density(point, component, noise):
    (y, depth), (weight, m, s) = (point[:-1], point[-1]), component
    slope = s[:-1, -1] / s[-1, -1]
    centre, scatter = m[:-1] + slope * (depth - m[-1]), s[:-1, :-1] - np.outer(slope, s[-1, :-1])
    tau = min(np.trace(np.linalg.solve(scatter, noise[:-1, :-1])) / np.exp(m[-1]) / len(y), 1)
    scatter = scatter * (1 - tau + tau * np.exp(m[-1] - depth))
    of_depth = stats.t.pdf(depth, NOISE_TAIL, m[-1], np.sqrt(s[-1, -1]))
    return weight * of_depth * stats.multivariate_t.pdf(y, centre, scatter, NOISE_TAIL)


def single_cells(types, shares, noise):
    for (weight, m, s), (step, share) in itertools.product(types, enumerate(shares)):
        x = step / SOUP_STEPS
        h, scale = -np.log(1 - x) / 2, np.append(np.full(len(m) - 1, 1 - x), 1)
        scatter = s * np.outer(scale, scale) + (1 - (1 - x) ** 2) * noise / np.exp(m[-1])
        scatter[-1, -1] += h**2
        scatter[:-1, :-1] += (x > 0) * np.outer(m[:-1], m[:-1]) / (2 * SOUP_STEPS) ** 2
        yield weight * share, np.append((1 - x) * m[:-1], m[-1] + h), scatter


def two_cells(types):
    """Each pair comes in both orders."""
    balances = {z * BALANCE_SD: stats.norm.pdf(z) for z in (-1, 0, 1)}
    for (w, m, s), (w2, m2, s2), z in itertools.product(types, types, balances):
        n, n2 = np.exp(m[-1] - z / 2), np.exp(m2[-1] + z / 2)
        beta, delta = n2 / (n + n2), np.append(m2[:-1] - m[:-1], 0)
        scatter = (1 - beta) ** 2 * s + beta**2 * s2
        scatter += (beta * (1 - beta) * BALANCE_SD / 2) ** 2 * np.outer(delta, delta)
        centre = np.append((m + beta * delta)[:-1], np.log(n + n2))
        yield w * w2 * balances[z] / sum(balances.values()), centre, scatter


def visible(pairs, types):
    def square(centre, m, s):
        return (centre - m)[:-1] @ np.linalg.solve(s[:-1, :-1], (centre - m)[:-1])

    nearest = np.array([min(square(pair[1], m, s) for _, m, s in types) for pair in pairs])
    return (1 - np.exp(-nearest / 8)) * np.clip(nearest.max() / SPLIT_GAIN - 1, 0, 1)
