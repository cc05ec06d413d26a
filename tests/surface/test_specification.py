"""Equations 44 to 47, written plainly from docs/methods.md."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import stats

from ambiscope.core.model import params
from ambiscope.core.model.surface.staining import Staining

RNG = np.random.default_rng(3)
COUNTS = RNG.poisson(3, (400, 3)) + 14 * (RNG.random((400, 3)) < 0.35)
COUNTS = COUNTS.clip(1, 19).astype(np.int32)  # so that each count has a bin of its own


def densities(fit, tag, size):
    """f0 and f1 of the counts 0 to 19."""
    ladder, z = fit.ladder, fit.ladder.sizes[size]
    own = np.append(0, ladder.own[tag])
    mean, half_step = z * ladder.soup[tag] + own, np.log(own[2] / own[1]) / 2
    shape = mean**2 / (
        ladder.dispersion[tag] * (z * ladder.soup[tag]) ** 2 + (half_step * own) ** 2
    )
    table = stats.nbinom.pmf(np.arange(20)[:, None], shape, shape / (shape + mean))
    table /= table.sum(axis=0)
    usual = np.average(fit.amounts[tag], axis=0, weights=fit.classes[1])
    pieces = sum(
        share
        * (
            np.interp(np.log(own[1:] * 2 ** (j + 0.5)), np.log(own[1:]), usual, right=0)
            + params.LEAST_ODDS
        )
        for j, share in enumerate(fit.fractions)
    )
    stray = fit.strays[tag]
    without = (1 - stray) * table[:, 0] + stray * table[:, 1:] @ pieces / pieces.sum()
    return np.array([without, table[:, 1:] @ fit.amounts[tag, size]]) + params.LEAST_ODDS


def test_the_posterior_is_the_sum_over_sizes_tags_and_pairs():
    fit = replace(Staining.of(COUNTS), fractions=RNG.dirichlet(np.ones(params.PIECE_STEPS)))
    assert fit.ladder.edges.tolist() == list(range(21))
    states = [(0,), (1,), (2,), (), *combinations(range(3), 2)]
    plain = np.zeros((len(COUNTS), len(states)))
    for size in range(params.SIZE_STEPS):
        f = [densities(fit, tag, size) for tag in range(3)]
        for at, stained in enumerate(states):
            prior = fit.classes[len(stained), size] * np.prod(fit.tags[list(stained)])
            prior *= 2 / (1 - fit.tags @ fit.tags) if len(stained) == 2 else 1
            each = [f[tag][int(tag in stained), COUNTS[:, tag]] for tag in range(3)]
            plain[:, at] += prior * np.prod(each, axis=0)
    plain = np.column_stack([plain[:, :4], plain[:, 4:].sum(axis=1)])
    plain /= plain.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(fit.alone(COUNTS)[1], plain, atol=1e-6)
    # The kernel's step of EM gives the same classes.
    after = fit._improved(fit.ladder.bins(COUNTS), np.ones(len(COUNTS)), False).classes.sum(axis=1)
    expected = [plain[:, 3].mean(), plain[:, :3].sum(axis=1).mean(), plain[:, 4].mean()]
    np.testing.assert_allclose(after, expected, atol=2e-3)


def test_the_order_of_the_tags_does_not_matter():
    forward, backward = (Staining.of(c).alone(c)[1] for c in (COUNTS, COUNTS[:, ::-1].copy()))
    np.testing.assert_allclose(forward[:, :3], backward[:, 2::-1], atol=0.05)
