"""The projection and the features' curve: equations 19 to 22, 27 and 28."""

from itertools import chain
from types import SimpleNamespace

import numpy as np

from ambiscope.base.counts import UNSPLICED
from ambiscope.core.model import params
from tests.model.plain.grid import RHO, WIDTH, student

NO_IDEA = 1e4


def dense(features):
    """[barcode, feature, layer]."""
    n_barcodes = len(features.start) - 1
    counts = np.zeros((n_barcodes, len(features.ids), features.counts.shape[1]))
    counts[np.repeat(range(n_barcodes), np.diff(features.start)), features.feature] = (
        features.counts
    )
    return counts


def droplet_weights(depth):
    """ω, in molecules."""
    middle = np.sort(np.repeat(depth, depth.astype(int)))[int(depth.sum()) // 2]
    return depth * middle / (depth + middle)


def cluster_profile(counts, omega, a, psi, level, n_features):
    """Equation 19, and the scores (20) of the members, whose counts these are."""
    depth = counts.sum(axis=1)
    parts = omega[:, None] * counts / depth[:, None]
    total, summed = omega.sum(), parts.sum(axis=0)
    mu, mean_depth = summed / total, np.average(depth, weights=omega)
    chi = ((mu**2 - (omega / (depth * total)) ** 2 @ counts) / a).sum() - 1
    c = 1 + 1 / max(chi, np.sqrt(2 * n_features) / total)

    def weights(s):
        m = a * (s + c) / (a * total + c)
        return (m - a) / (m + psi * mean_depth * np.maximum(m - level * a, 0) ** 2)

    w, held_out = weights(summed), weights(summed - parts)
    scale = np.maximum(0.5, held_out @ (mu - a) / (w @ (mu - a)))
    z = (held_out * (counts / depth[:, None] - a)).sum(axis=1) / scale
    between = psi * ((w * np.maximum(mu - level * a, 0)) ** 2).sum()
    sampling = (w**2 @ mu - (w @ mu) ** 2) * np.average(1 / depth, weights=omega)
    seen = max(np.cov(z, aweights=omega, ddof=0) - sampling, 0)
    between = np.average([min(between, seen), between], weights=[len(z), params.PSEUDO_COUNT])
    return SimpleNamespace(w=w, mu=mu, z=z, signal=np.average(z, weights=omega), between=between)


def project_droplet(share, depth, z, k, j, phi, a):
    """y, σ² and σ₀² of equation 21. A droplet that is no pair has j = k and φ = 0."""
    u = np.array([[k.signal, k.w @ (j.mu - a)], [j.w @ (k.mu - a), j.signal]])
    if depth == 0 or k.signal <= 0 or (j is not k and np.linalg.det(u) <= 0):
        return 1, NO_IDEA, NO_IDEA
    first, second = (1 / k.signal, 0) if j is k else np.linalg.inv(u).sum(axis=0)

    def sampling(p):
        spread = [c.w**2 @ p - (c.w @ p) ** 2 for c in (k, j)]
        return (first**2 * spread[0] + second**2 * spread[1]) / depth

    between_cells = ((1 - phi) * first) ** 2 * k.between + (phi * second) ** 2 * j.between
    variance = (1 - phi) * sampling(k.mu) + phi * sampling(j.mu) + between_cells
    if variance >= NO_IDEA:
        return 1, NO_IDEA, NO_IDEA
    return first * z + second * j.w @ (share - a), variance, sampling(a)


def mixed(by_cluster, given):
    """A cluster's value for each droplet, mixed by φ in a pair."""
    phi = np.where(given.second_cluster >= 0, given.second_part, 0)
    return (1 - phi) * by_cluster[given.cluster] + phi * by_cluster[given.second_cluster]


def cluster_means(values, omega, given):
    members = [given.members & (given.cluster == k) for k in range(given.cluster.max() + 1)]
    return np.array([np.average(values[rows], weights=omega[rows]) for rows in members])


def project(features, given, together):
    """Equations 19 to 22, given the clusters, their levels, the soup and the dispersion."""
    layers = dense(features)
    counts = layers[given.tested].sum(axis=2)
    a, psi, depth = given.soup.astype(float), float(given.dispersion), counts.sum(axis=1)
    omega, share = droplet_weights(depth), counts / np.maximum(depth, 1)[:, None]
    clusters, z, seen = [], np.zeros(len(counts)), counts[given.members].any(axis=0).sum()
    for k in range(given.cluster.max() + 1):
        rows = given.cluster == k
        members = rows & given.members
        level = given.rough_levels[k]
        own_psi = together * psi / (1 - level) ** 2
        clusters.append(cluster_profile(counts[members], omega[members], a, own_psi, level, seen))
        z[rows] = (share[rows] - a) @ clusters[k].w
        z[members] = clusters[k].z

    found = []
    for d, (k, j) in enumerate(zip(given.cluster, given.second_cluster, strict=True)):
        j, phi = (j, float(given.second_part[d])) if j >= 0 else (k, 0)
        found.append(project_droplet(share[d], depth[d], z[d], clusters[k], clusters[j], phi, a))
    y, variance, soup_variance = np.transpose(found)

    theta = shift = np.zeros(len(y))
    if layers.shape[2] > 1:  # (22)
        in_soup = layers[given.empty, :, UNSPLICED].sum() / layers[given.empty].sum()
        nu = layers[given.tested, :, UNSPLICED].sum(axis=1) / np.maximum(depth, 1) - in_soup
        usual = mixed(cluster_means(nu, omega, given), given)
        tau2 = 1 / (4 * depth * usual**2 + 1 / NO_IDEA)
        theta = variance / (variance + tau2)
        shift = theta * (nu / usual - y)
        variance, soup_variance = (
            (1 - theta) ** 2 * v + theta**2 * tau2 for v in (variance, soup_variance)
        )
    return SimpleNamespace(
        z=z,
        y=y + shift,
        variance=variance,
        soup_variance=soup_variance,
        theta=theta,
        shift=shift,
        depth=depth,
        omega=omega,
        weighted=omega[:, None] * share,
    )


def varying_together(features, given, rho):
    """Γ of equation 19, from each droplet's `rho` by its alleles."""
    candidates, fits = params.TOGETHER_LADDER, np.zeros(len(params.TOGETHER_LADDER))
    for n, together in enumerate(candidates):
        found = project(features, given, together)
        for k in range(given.cluster.max() + 1):
            rows = given.members & (given.cluster == k)
            z, omega = found.z[rows], found.omega[rows]
            (zz, zr), (_, rr) = np.cov(z, rho[rows], aweights=omega, ddof=0)
            left = zz - zr**2 / rr
            ratios = left / np.average(z, weights=omega) ** 2, left / zz
            fits[n] -= rows.sum() * np.log(ratios).sum() / 2
    return np.exp(np.average(np.log(candidates), weights=np.exp(fits - fits.max())))


def too_small(given):
    """Each cluster's chance of hiding several types."""
    sizes = np.bincount(given.cluster, given.members)
    return np.minimum(2 * params.FEW / (sizes + 1), 1) ** 2


def hidden_types(given):
    excess = max(given.dispersion - params.ONE_TYPE, 0)
    return excess * mixed(too_small(given), given) * (1 - given.reliability)


def design(projection, given):
    """The table of predictors: for each coefficient, which one it moves, and its column."""
    level, pair = mixed(given.levels[1], given), given.second_cluster >= 0
    in_cluster = np.array([mixed(row, given) for row in np.eye(given.levels.shape[1])])
    quarters = in_cluster * (given.levels[2] - given.levels[0])[:, None] / 4
    doublets = np.array([pair, ~pair * given.p_doublet])
    log_depth = np.log1p(projection.depth)
    one, tilt = np.ones(len(level)), params.TILT_SCALE
    offset = [
        quarters.sum(axis=0),
        *quarters,
        projection.shift * (1 - projection.theta) * (1 - level),
        *(2 * np.sqrt(projection.variance + hidden_types(given)) * (1 - level) * doublets),
    ]
    shown = tilt * np.sqrt(given.reliability) * one
    slope = shown * np.array([1 - given.p_doublet, given.p_doublet])
    centred = log_depth - log_depth[given.members].mean()
    noise = [one, tilt * centred, *doublets, *(tilt * in_cluster)]
    odds = [one, doublets[1], *(tilt * in_cluster)]
    of_outliers = [shown * (1 - level)], [shown], [shown]
    predictors = enumerate([*chain(*zip([offset, slope, noise], of_outliers, strict=True)), odds])
    moved = np.eye(7)
    moved[0, 1] = moved[2, 3] = 1
    return np.array([np.outer(moved[p], c) for p, columns in predictors for c in columns])


def curves(projection, level, hidden, predictors):
    """The log of equation 28, given each droplet's level."""
    offset, offset2, slope, slope2, noise, noise2, odds = (p[:, None] for p in predictors)
    y, variance, soup_variance, level = (
        column[:, None].astype(float)
        for column in (projection.y, projection.variance, projection.soup_variance, level)
    )
    estimate, v = 1 - y * (1 - level), (variance + hidden[:, None]) * (1 - level) ** 2
    growth = (soup_variance - variance) * (1 - level)
    expected, floor = np.maximum(v + growth * (RHO - level), v / 4), params.NOISE_FLOOR
    s = np.sqrt(floor * expected + (1 - floor) * np.exp(noise) * v + WIDTH**2 / 4)  # (27)
    s2 = np.sqrt(floor * expected + np.exp(noise2) * (v + params.WIDE**2) + WIDTH**2 / 4)
    p = 1 / (1 + np.exp(-odds) / params.OUTLIER_SHARE)
    usual = student((estimate - offset - RHO - slope * (RHO - level)) / s) / s
    outlier = student((estimate - offset2 - RHO - slope2 * (RHO - level)) / s2) / s2
    return np.log(((1 - p) * usual + p * outlier) / student(0))
