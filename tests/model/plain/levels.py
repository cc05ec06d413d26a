"""A cluster's level: equations 23 to 26."""

from types import SimpleNamespace

import numpy as np
from scipy import stats

from ambiscope.core.model import params
from tests.model.plain.features import cluster_means, too_small
from tests.model.plain.grid import ANGLE, BROAD, RHO, WIDTH, moments, normalised, student, updated


def borrowed_counts(sums, k, a):
    """What like clusters add in equation 23, from all clusters' S."""
    totals = sums.sum(axis=1)
    away = (sums / totals[:, None] - a) / np.sqrt(a + 1 / len(a))
    away /= np.linalg.norm(away, axis=1, keepdims=True)
    others = np.arange(len(sums)) != k
    c = np.maximum(away[others] @ away[k], 0) ** 2
    return c @ sums[others] / (1 + c @ totals[others] / (params.PSEUDO_COUNT * totals[k]))


def usual_rates(sums, k, a):
    rates = (sums + 1) / (np.outer(sums.sum(axis=1), a) + 1)
    return np.median([*np.delete(rates, k, axis=0), np.ones(len(a))], axis=0)


def parts_in_sets(a):
    """How much of each feature the three sets hold. The features are in order of scarcity."""

    def taken(offered, share):
        return np.clip(share - (np.cumsum(offered) - offered), 0, offered) / a

    scarcest = taken(a, params.SCARCEST)
    further = taken(a * (scarcest == 0), params.SCARCE - params.SCARCEST)
    many = taken(np.minimum(a, params.SCARCE / params.FEW), params.SCARCE)
    return np.array([scarcest, scarcest + further, many])


def scarce_counts(weighted, borrowed, usual, a):
    """K and X of the three sets, from the members' counts scaled to ω molecules each."""
    halves = weighted[::2].sum(axis=0), weighted[1::2].sum(axis=0)
    found = expected = 0
    for choosing, counting in (halves, halves[::-1]):
        x = choosing + borrowed

        def at_most(worth, x=x):
            rate = stats.gamma(x + worth, scale=1 / (a * x.sum() + worth / usual))
            return rate.mean() + rate.std()

        least = min(at_most(params.PSEUDO_COUNT).min(), 0.99)
        rates = at_most(min(params.PSEUDO_COUNT / (1 - least) ** 2, params.FEW))
        order = np.argsort(np.maximum(rates, (x - x**0.5) / (a * x.sum())))
        parts = parts_in_sets(a[order])
        found += parts @ counting[order]
        expected += counting.sum() * parts @ a[order]
    return found, expected


def ceiling_counts(weighted, given):
    """[set, K | X, cluster]"""
    members = [given.members & (given.cluster == k) for k in range(given.cluster.max() + 1)]
    sums, a = np.array([weighted[rows].sum(axis=0) for rows in members]), given.soup
    each = [
        (weighted[rows], borrowed_counts(sums, k, a), usual_rates(sums, k, a))
        for k, rows in enumerate(members)
    ]
    return np.transpose([scarce_counts(*counts, a) for counts in each])


def widened_counts(weighted, given):
    """K and X of equation 23, with their part of the further features."""
    few, more, _ = ceiling_counts(weighted, given)
    (k, x), (k2, x2) = few.sum(axis=1), more.sum(axis=1)
    z = max(k2 / x2 - k / x, 0) / np.sqrt((k2 + 1) / x2 * (1 / x - 1 / x2) + params.ALLELE_BIAS**2)
    return few + np.exp(-(z**2) / 2) / (1 + k / params.FEW**2) * (more - few)


def rises(weighted, given):
    """The terms of equation 24."""
    (found, expected), *others = ceiling_counts(weighted, given)
    h = found / expected

    def median(values):
        return min(v for v in values if 2 * expected[values <= v].sum() >= expected.sum())

    step, rise = (np.maximum(k / x - h, 0) / (1 - h) for k, x in others)
    error = median(np.sqrt(found + 1) / (expected * (1 - h)))
    return SimpleNamespace(
        h=h,
        step=median(step),
        rise=median(rise),
        error=error,
        mixed=np.average(too_small(given), weights=expected),
        kept=np.hypot(np.maximum(rise, median(rise)), error),
    )


def odds_of_off(weighted, given, from_cells):
    """Equation 24. `from_cells` is whether the soup's profile is the cells' mean."""
    found = rises(weighted, given)
    step, rise, variance = found.step, found.rise, params.PLATEAU_RISE**2 + found.error**2
    few = stats.norm.pdf(step, 0, np.sqrt([variance, variance + max(rise, step) ** 2]))
    if from_cells:
        sizes = np.bincount(given.cluster, weighted.sum(axis=1) * given.members)
        mean = np.average(found.h, weights=sizes)
        rise += np.average(abs(found.h - mean), weights=sizes) / (1 - mean)
        variance += (np.pi * params.LEVEL_SPREAD) ** 2 * mean / (1 - mean)
    many = stats.norm.pdf(rise, 0, np.sqrt(variance)) * (1 - params.NEVER_OFF) / params.NEVER_OFF
    many /= stats.norm.cdf(rise, params.NOTABLE_RHO, np.sqrt(variance)) + params.LEAST_ODDS
    can_be_found = (1 - found.mixed) * np.exp(-2 * (found.error / params.NOTABLE_RHO) ** 2)
    return (many + (not from_cells) * few[0] / few[1]) * can_be_found


def allele_levels(curves, prior, omega, given, errors):
    """Each cluster's mean and variance in equation 25, and its reliability I. `errors` is η, τ̄."""
    (m, v), (m_after, v_after) = moments(prior), moments(updated(prior, curves))
    empty, singlet, _ = given.p_class.T
    weight = omega * given.named * np.minimum(1 - empty, singlet / (1 - params.CALL_POSTERIOR))
    of_each = np.eye(given.cluster.max() + 1)
    parts = (1 - given.second_part) * of_each[given.cluster].T
    parts += given.second_part * of_each[given.second_cluster].T

    def of_all(values):
        return parts @ (weight * values) / (parts @ weight)

    def between(level):
        return (params.LEVEL_SPREAD * np.pi) ** 2 * level * (1 - level)

    totals = np.bincount(given.cluster, omega * given.members)
    expected = np.maximum(cluster_means(m, omega, given), given.p_off * given.ceiling)
    run, (eta, tau) = np.average(expected, weights=totals), errors
    explained = 1 - v_after / v, (m_after - m) ** 2 / v
    counted = [weight / omega * (given.donor == i) for i in range(len(eta))]
    precision = np.array([max(1e-9, *(mine @ (x / v) for x in explained)) for mine in counted])
    share, s = np.sum(counted, axis=1) / np.sum(counted), between(run) + params.ALLELE_BIAS**2
    b = s / (s + 1 / precision + (eta * run) ** 2)
    a = share * b + (1 - share @ b) * b / b.sum()
    u = np.minimum(1, a / precision / (a**2 / precision).sum())[given.donor]

    m_after, v_after = m + u * (m_after - m), v + u * (v_after - v)
    reliability = np.maximum(*(of_all(u * x) for x in explained)).clip(max=1)
    level = cluster_means(m_after, omega, given) + of_all(m_after - m) * (1 / reliability - 1)
    level += (a - share) @ [np.average(m, weights=mine) if mine.any() else 0 for mine in counted]
    of_mean = cluster_means(omega * v_after, omega, given) / totals
    shared = expected**2 * (a**2 @ eta**2) + between(expected) * ((a - share) ** 2).sum() + tau**2
    shared += ((a - share).clip(0) ** 2 / precision).sum()
    variance = of_mean / reliability + len(level) * shared + params.ALLELE_BIAS**2
    return level, variance, np.maximum(*map(of_all, explained)).clip(max=1)


def level_posterior(found, expected, p_off, allele_level, allele_variance, e=0):
    """Equation 26, as [not off | off, cluster, grid cell]."""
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
