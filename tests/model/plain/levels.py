"""A cluster's level: equations 22 to 25."""

import numpy as np
from scipy import stats

from ambiscope.core.model import params
from tests.model.plain.features import cluster_means, too_small
from tests.model.plain.grid import ANGLE, BROAD, RHO, WIDTH, moments, normalised, student, updated


def borrowed_counts(sums, k, a):
    """What like clusters add in equation 22, from all clusters' S."""
    totals = sums.sum(axis=1)
    away = (sums / totals[:, None] - a) / np.sqrt(a + 1 / len(a))
    away /= np.linalg.norm(away, axis=1, keepdims=True)
    others = np.arange(len(sums)) != k
    c = np.maximum(away[others] @ away[k], 0) ** 2
    return c @ sums[others] / (1 + c @ totals[others] / (params.PSEUDO_COUNT * totals[k]))


def usual_rates(sums, k, a):
    rates = (sums + 1) / (np.outer(sums.sum(axis=1), a) + 1)
    return np.median([*np.delete(rates, k, axis=0), np.ones(len(a))], axis=0)


def scarce_counts(weighted, borrowed, usual, a, share):
    """K and X of equation 22, from the members' counts scaled to ω molecules each."""
    halves = weighted[::2].sum(axis=0), weighted[1::2].sum(axis=0)
    found = expected = 0
    for choosing, counting in (halves, halves[::-1]):
        x = choosing + borrowed
        rate = stats.gamma(x + params.FEW, scale=1 / (a * x.sum() + params.FEW / usual))
        order = np.argsort(np.maximum(rate.mean() + rate.std(), (x - x**0.5) / (a * x.sum())))
        before = np.cumsum(a[order]) - a[order]
        part = np.clip((params.SCARCEST - before) / a[order], 0, 1)
        part[(before >= params.SCARCEST) & (before < share)] = 1
        found += counting[order] @ part
        expected += counting.sum() * a[order] @ part
    return found, expected


def ceiling_counts(weighted, given, share):
    """K and X of every cluster."""
    members = [given.members & (given.cluster == k) for k in range(given.cluster.max() + 1)]
    sums, a = np.array([weighted[rows].sum(axis=0) for rows in members]), given.soup
    each = [
        (weighted[rows], borrowed_counts(sums, k, a), usual_rates(sums, k, a))
        for k, rows in enumerate(members)
    ]
    return np.transpose([scarce_counts(*counts, a, share) for counts in each])


def widened_counts(weighted, given):
    """K and X of equation 22, with their part of the further features."""
    few, more = (ceiling_counts(weighted, given, s) for s in (params.SCARCEST, params.SCARCE))
    (k, x), (k2, x2) = few.sum(axis=1), more.sum(axis=1)
    z = max(k2 / x2 - k / x, 0) / np.sqrt((k2 + 1) / x2 * (1 / x - 1 / x2) + params.ALLELE_BIAS**2)
    return few + np.exp(-(z**2) / 2) / (1 + k / params.FEW**2) * (more - few)


def odds_of_off(weighted, given, from_cells):
    """Equation 23. `from_cells` is whether the soup's profile is the cells' mean."""
    (found, expected), (found2, expected2) = (
        ceiling_counts(weighted, given, share) for share in (params.SCARCEST, params.SCARCE)
    )
    h, weight = found / expected, np.minimum(expected, expected2 - expected)
    rises = np.maximum(found2 / expected2 - h, 0) / (1 - h)
    past_half = [k for k, r in enumerate(rises) if 2 * weight[rises <= r].sum() >= weight.sum()]
    k = min(past_half, key=rises.item)
    total = min(expected.sum(), (expected2 - expected).sum())
    rise, variance = rises[k], (found.sum() + 1) / (total * (1 - h[k])) ** 2
    if from_cells:
        sizes = np.bincount(given.cluster, weighted.sum(axis=1) * given.members)
        mean = np.average(h, weights=sizes)
        rise += np.average(abs(h - mean), weights=sizes) / (1 - mean)
        variance += (np.pi * params.LEVEL_SPREAD) ** 2 * mean / (1 - mean)
    density = stats.norm.pdf(rise, 0, np.sqrt(params.PLATEAU_RISE**2 + variance))
    mixed = np.average(too_small(given), weights=weight + 1e-9)
    return density * (1 - mixed) * (1 - params.NEVER_OFF) / params.NEVER_OFF


def allele_levels(curves, prior, omega, given, errors):
    """Each cluster's mean and variance in equation 24, and its reliability I. `errors` is η, τ̄."""
    (m, v), (m_after, v_after) = moments(prior), moments(updated(prior, curves))
    empty, singlet, _ = given.p_class.T
    weight = omega * given.named * np.minimum(1 - empty, singlet / (1 - params.CALL_POSTERIOR))
    of_each = np.eye(given.cluster.max() + 1)
    parts = (1 - given.second_part) * of_each[given.cluster].T
    parts += given.second_part * of_each[given.second_cluster].T

    def of_all(values):
        return parts @ (weight * values) / (parts @ weight)

    reliability = np.maximum(of_all(1 - v_after / v), of_all((m_after - m) ** 2 / v)).clip(max=1)
    expected = cluster_means(m, omega, given)
    level = cluster_means(m_after, omega, given) + of_all(m_after - m) * (1 / reliability - 1)
    totals = np.bincount(given.cluster, omega * given.members)
    of_mean = cluster_means(omega * v_after, omega, given) / totals
    shared = len(level) * ((errors[0] * expected) ** 2 + errors[1] ** 2)
    return level, of_mean / reliability + shared + params.ALLELE_BIAS**2, reliability


def level_posterior(found, expected, p_off, allele_level, allele_variance, e=0):
    """Equation 25, as [not off | off, cluster, grid cell]."""
    n_clusters = len(found)
    alleles = stats.norm.pdf(
        RHO, allele_level[:, None], np.sqrt(allele_variance[:, None] + WIDTH**2 / 4)
    )
    poisson = updated(1, found[:, None] * np.log(RHO) - expected[:, None] * RHO)
    above = np.triu(np.ones((len(RHO), len(RHO)))) * WIDTH
    not_off = poisson @ above.T
    off = (1 - params.NEVER_OFF) * poisson + params.NEVER_OFF * not_off
    h = found / expected
    nearly = params.PLATEAU_RISE**2 + (e * h * (1 - h)) ** 2
    power = allele_variance / (allele_variance + n_clusters * nearly)
    around = normalised(student((ANGLE - ANGLE[:, None]) / params.LEVEL_SPREAD))  # [run, cluster]
    around = (1 - params.OUTLIER_SHARE) * around + params.OUTLIER_SHARE * WIDTH

    off, not_off = off ** power[:, None], not_off ** power[:, None]
    ceiling = normalised((off @ around.T).prod(axis=0) * WIDTH)  # the run's
    run = np.array([(1 - p_off) * (above > 0) @ ceiling, p_off * ceiling / WIDTH])
    run *= BROAD * (alleles @ around.T).prod(axis=0)
    by_case = normalised((run @ around)[:, None] * alleles * np.array([not_off, off]) + 1e-300)
    return by_case * normalised(run.sum(axis=1))[:, None, None]
