"""A droplet's identity: equations 17 and 18, with their fitted priors."""

import numpy as np
from scipy import ndimage, optimize, stats
from scipy.special import expit, log_expit

from ambiscope.core.model import params
from tests.model.plain.grid import BROAD, normalised

LEAST = params.LEAST_ODDS


def evidence_of_no_cell(curves):
    """One modality's factor in equation 17."""
    return np.exp(curves[:, -1]) / (BROAD * np.exp(curves)).sum(axis=1)


def empty_prior(depth, fixed_depth, p_empty, listed):
    """ε."""
    width = params.DEPTH_BIN
    bins, fixed = ((np.log1p(each) / width).astype(int) for each in (depth, fixed_depth))
    n, bandwidth = max(*bins, *fixed) + 1, params.DEPTH_BANDWIDTH / width
    empty = np.bincount(fixed, minlength=n) + np.bincount(bins, p_empty, n)
    cells = ndimage.gaussian_filter1d(np.bincount(bins, 1 - p_empty, n), bandwidth, mode="constant")
    enough = min(params.DEPTH_TAIL, empty.sum() / 2)
    tail = empty[max(b for b in range(n) if empty[b:].sum() >= enough) :]
    steps = np.arange(len(tail))
    mean = np.average([*steps, bandwidth], weights=[*tail, 1])
    tail[:] = tail.sum() * stats.geom.pmf(steps + 1, 1 / (1 + mean))
    most = (1 + p_empty.mean()) / 2 if listed else 1
    return (empty / (empty + cells + width / 2))[bins].clip(LEAST, most - LEAST)


def doublet_prior(depth, odds, p_singlet, p_doublet, with_line, most):
    """δ, from the odds before the line."""
    x = np.log1p(depth) - np.average(np.log1p(depth), weights=1 + depth)

    def loss(line):
        logit = np.log(odds) + np.polyval(line, x)
        fit = p_doublet @ log_expit(logit) + p_singlet @ log_expit(-logit)
        return -fit - stats.norm.logpdf(line, 0, params.SHAPE_SCALE).sum()

    least = min(-np.polyfit(x, np.log(odds + 1e-300), 1)[0], 0)
    line = (
        optimize.minimize(loss, [0, 0], bounds=[(least, None), (None, most)], tol=1e-12).x
        if with_line
        else [0, 0]
    )
    return expit(np.log(odds) + np.polyval(line, x)).clip(LEAST, 1 - LEAST)


def em_step(identities, posterior, marginal, no_cell, two, depths, n_listed, listed, strangers):
    """Equation 18, under the priors that `posterior` gives.

    `identities` lists each column's donors, of whom the highest is the ungenotyped one. `marginal`
    is M, `no_cell` is E, and `depths` holds the tested droplets' and the empty ones'.
    """
    named = max(max(each, default=0) for each in identities)
    cells = np.full(named + 1, 1 / max(named, n_listed, 1))
    for each, column in zip(identities, posterior.T, strict=True):
        np.add.at(cells, list(each), column.sum())
    kappa = normalised(cells)
    s = sum(kappa[i] * kappa[j] for i in range(named) for j in range(named) if i != j)
    s += two.visible_share * (kappa**2).sum()
    p_class = [posterior[:, [len(each) == n for each in identities]].sum(axis=1) for n in range(3)]
    epsilon = empty_prior(*depths, p_class[0], listed)
    delta = doublet_prior(
        depths[0], s * two.odds * np.exp(two.by_depth), *p_class[1:], named > 1, -np.log(two.odds)
    )

    joint = []
    for each, before, m in zip(identities, posterior.T, marginal.T, strict=True):
        p = epsilon * no_cell if not each else (1 - epsilon) * m
        for i in each:
            n = cells[i] if named > n_listed else min(cells[i], strangers)
            fading = params.FEW / (params.FEW + n)
            discount = np.exp(-params.DECISIVE / 4 * fading) if 0 < i == named else 1
            p = p * kappa[i] * (1 - before / cells[i]) * discount
        if len(each) == 1:
            p = p * (1 - delta)
        elif each:
            r, v = np.exp(two.log_ratio), two.visible
            raised = r * v + np.maximum(r * (1 - v), 1 - two.visible_share)
            p = p * delta * (2 * raised if each[0] != each[1] else r * v) / s
        joint.append(p)
    return normalised(np.transpose(joint))
