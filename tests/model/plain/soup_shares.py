"""The soup's shares: equations 12 and 57. The first's terms are pairs of ŝ and w."""

import numpy as np
from scipy import optimize

from ambiscope.base.counts import ALT
from ambiscope.core.model.params import (
    ALLELE_BIAS,
    LEAST_FREQUENCY,
    LEVEL_SPREAD,
    NOTABLE_RHO,
    OUTLIER_SHARE,
    SITE_CAP,
    UNGENOTYPED_SOUP,
    USUAL_RHO,
)
from tests.model.plain.calls import p_call


def cap(n):
    return SITE_CAP / (SITE_CAP + n)


def of_empties(bases, error, s):
    """A term for each site."""
    e, calls = error[bases.modality, bases.quality].mean(), bases[bases.is_call]
    n, y = (np.bincount(calls.site, weights, len(s)) for weights in (None, calls.allele))
    variance = np.maximum(s * (1 - s), LEAST_FREQUENCY)
    return (y / np.maximum(n, 1) - e) / (1 - 2 * e), cap(n) * n / variance


def of_members(calls, held_out, rho, s, coverage):
    """A term for each call. All arguments have a row for each."""
    m = p_call(ALT, calls.error.to_numpy(), (1 - rho) * held_out + rho * s)
    weight = cap(coverage) * rho**2 / (m * (1 - m) + 1 / SITE_CAP)
    return s + (calls.allele.to_numpy() - m) / rho, weight


def feigned(fraction, soup_share, het, calls, members, level):
    """The SD that open genotypes give each share. `calls` are counted by site."""
    s, second_moment = fraction @ soup_share, het / 4 + (fraction - het / 2)
    u = calls @ (second_moment - fraction**2) / (calls @ (s * (1 - s) / 2))
    return NOTABLE_RHO * members @ u / (level + ALLELE_BIAS)


def fitted(empties, cells, before, members, feigned, centre):
    """`empties` and `cells` are each the terms' ALT fractions, ŝ and w."""
    n, (fractions, seen, weight) = len(centre), empties
    penalty = 2 * n**2 + (np.arange(n) == n - 1) / UNGENOTYPED_SOUP**2
    covariance = np.linalg.inv((cells[0].T * cells[2]) @ cells[0] + 1e-6 * np.eye(n))
    by_cells = covariance @ (cells[0].T @ (cells[2] * cells[1]))
    for m, alone in zip(members, np.eye(n), strict=True):
        odds = 1 if m > 1 / 2 else m / (1 - m)
        covariance += (NOTABLE_RHO * m * odds) ** 2 * np.outer(before - alone, before - alone)
    precision = np.linalg.inv(covariance + feigned**2 * np.eye(n))

    def loss(shares):
        squares = weight @ (fractions @ shares - seen) ** 2 + penalty @ (shares - centre) ** 2
        return (squares + (shares - by_cells) @ precision @ (shares - by_cells)) / weight.sum()

    whole = optimize.LinearConstraint(np.ones(n), 1, 1)
    return optimize.minimize(loss, centre, bounds=[(0, 1)] * n, constraints=whole, tol=1e-14).x


def by_levels(level, members, before, centre):
    """Equation 57. The last unknown is t."""
    n, has = len(centre), members > 0
    penalty = 2 * n**2 + (np.arange(n) == n - 1) / UNGENOTYPED_SOUP**2
    mean = np.average(level[has], weights=members[has])
    angle = 2 / np.pi * np.arcsin(np.sqrt(mean))
    spread = (LEVEL_SPREAD * np.pi / 2 * np.sin(np.pi * angle)) ** 2 + ALLELE_BIAS**2
    variance = ((1 - before[has]) ** 2 + OUTLIER_SHARE**2) * (spread + USUAL_RHO**2 / members[has])

    def loss(x):
        gap = (x[-1] * level * (1 - before) - (1 - x[:-1]))[has]
        return (gap**2 * mean**2 / variance).sum() + penalty @ (x[:-1] - centre) ** 2

    whole, bounds = optimize.LinearConstraint([1] * n + [0], 1, 1), [(0, 1)] * n + [(0, None)]
    return optimize.minimize(loss, [*centre, 1], bounds=bounds, constraints=whole, tol=1e-12).x[:-1]
