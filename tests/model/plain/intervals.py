"""A droplet's interval, and the ρ that is removed: the rules after equations 31 and 33."""

from types import SimpleNamespace

import numpy as np
from scipy import special, stats

from ambiscope.core.model import params
from tests.model.plain.grid import GRID_CELLS, quantiles, rho_at

ENDS = 0.5 + np.array([-0.5, 0, 0.5]) * params.INTERVAL


def level_errors(by_case, allele_variance, e, kept):
    """`by_case` is the levels' posterior, as [not off | off, cluster, grid cell]."""
    lo, level, hi = np.transpose([quantiles(density, ENDS) for density in by_case.sum(axis=0)])
    s0 = 1 / (1 + (params.PRECISE**2 / allele_variance).sum())
    p0 = by_case[0, 0].sum() / (1 + 4 * (params.PRECISE**2 / allele_variance).sum())
    own = np.minimum(2 * kept * (1 - level), level), 2 * params.PLATEAU_RISE * (1 - level)
    down = np.linalg.norm([level - (1 - p0) * lo, s0 * own[0], s0 * own[1]], axis=0)
    blank = p0 > 0.5 and np.median(hi) > 2 * params.PRECISE
    return SimpleNamespace(down=down, up=hi - level, of_log_odds=e * s0, bound=p0, blank=blank)


def droplet(density, down, up, of_log_odds, p0):
    """Its lower end, estimate and upper end, and what is removed."""
    lo, rho, hi = quantiles(density, ENDS)
    below, _, above = special.expit(special.logit(rho) + of_log_odds * stats.norm.ppf(ENDS)) - rho
    lower = rho - np.linalg.norm([rho - lo, down, below])
    upper = min(rho + np.linalg.norm([hi - rho, up, above]), 1)
    least = max(lo - down, 0)
    lower = min(lower, (1 - p0) * lower + p0 * least)
    upper = max(upper, (1 - p0) * upper + p0 * min(hi + up, 1))
    moved = np.interp(hi - lo, [params.WIDE / 2, params.WIDE], [0, 1]) + 2 * p0
    removed = np.interp(moved, [0, 1], [rho, least])
    return lower * (lower >= rho_at(2 / GRID_CELLS)), rho, upper, removed
