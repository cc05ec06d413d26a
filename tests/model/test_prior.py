"""The fitted prior, on droplets whose ambient molecules can simply be counted."""

import numpy as np
import pytest

from ambiscope.core.model.rho.grid import RHO, updated
from ambiscope.core.model.rho.outside import outside_curves
from ambiscope.core.model.rho.posterior import RhoPosterior
from ambiscope.core.model.rho.prior import fit_prior

N = 1500


def binomial_curves(random, rho, n):
    ambient = random.binomial(n, rho)
    curves = np.outer(ambient, np.log(RHO)) + np.outer(n - ambient, np.log1p(-RHO))
    return curves.astype(np.float32), ambient / np.maximum(n, 1)


def posterior(curves, depth=None, groups=()):
    depth = np.ones(len(curves)) if depth is None else depth
    return RhoPosterior.of(curves, fit_prior(curves, np.ones(len(curves)), depth, groups))


@pytest.mark.parametrize("shape", ["one mode", "two modes", "falls with depth"])
def test_intervals_hold_and_the_estimate_beats_the_maximum(shape):
    random = np.random.default_rng(5)
    n = random.integers(5, 100, N)
    rho = {
        "one mode": random.beta(4, 16, N),
        "two modes": np.where(random.random(N) < 0.7, *random.beta([[3], [40]], 60, (2, N))),
        "falls with depth": random.beta(6, n),
    }[shape]
    curves, maximum = binomial_curves(random, rho, n)
    found = posterior(curves, n)
    assert 0.93 <= ((found.lo <= rho) & (rho <= found.hi)).mean() <= 0.975
    assert np.abs(found.median - rho).mean() < 0.88 * np.abs(maximum - rho).mean()


def test_groups_keep_their_own_means():
    random = np.random.default_rng(6)
    group = random.integers(4, size=N).astype(np.int32)
    mean = np.array([0.05, 0.1, 0.2, 0.4])[group]
    rho = random.beta(30 * mean, 30 * (1 - mean))
    found = posterior(binomial_curves(random, rho, np.full(N, 15))[0], groups=[group])
    for label in range(4):
        chosen = group == label
        assert found.median[chosen].mean() == pytest.approx(rho[chosen].mean(), abs=0.015)


def test_droplets_in_no_group_are_like_the_groups_on_average():
    """As doublets are, which have no one donor and do not count towards the prior."""
    random = np.random.default_rng(9)
    group = random.integers(-1, 8, size=N).astype(np.int32)
    rho = np.where(group == 0, 0.004, 0.0)
    curves = binomial_curves(random, rho, np.where(group < 0, 30, 300))[0]
    prior = fit_prior(curves, 1.0 * (group >= 0), np.ones(N), [group])
    medians = RhoPosterior.of(0 * curves, prior).median
    assert medians[group < 0].max() <= medians[group >= 0].mean()


def test_an_estimate_that_is_mostly_prior_is_marked():
    random = np.random.default_rng(7)
    n = np.where(np.arange(N) % 2, 2, 300)
    found = posterior(binomial_curves(random, random.beta(4, 16, N), n)[0])
    assert found.from_prior[n == 2].all()
    assert not found.from_prior[n == 300].any()


@pytest.mark.parametrize(("related", "least", "most"), [(True, 0.3, 0.6), (False, 0.97, 1.03)])
def test_molecules_outside_features_count_only_as_far_as_they_agree(related, least, most):
    random = np.random.default_rng(8)
    rho = random.beta(4, 16, N)
    inside = binomial_curves(random, rho, np.full(N, 30))[0]
    other = 0.15 + rho if related else random.beta(8, 12, N)
    outside = binomial_curves(random, other, np.full(N, 500))[0]
    alone = posterior(inside)
    before = updated(fit_prior(inside, np.ones(N), np.ones(N)), inside)
    both = posterior(inside + outside_curves(before, outside, np.ones(N)))
    assert least < np.abs(both.median - rho).mean() / np.abs(alone.median - rho).mean() < most
    assert abs((both.median - rho).mean()) < 0.01
