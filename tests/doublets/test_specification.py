"""The densities of one cell and of two, against those written from docs/methods.md."""

import numpy as np
from numpy.testing import assert_allclose

from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.doublets.components import DropletPoints
from ambiscope.core.model.doublets.mixture import SingletTypes
from tests.model.plain import doublets as plain


def test_likelihood_ratio_and_visibility():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=200)
    points = rng.normal(size=(3, 4))[kind] + rng.normal(size=(200, 4)) @ rng.normal(0, 0.1, (4, 4))
    noise, shares = np.diag([0.001, 0.002, 0.001, 0]), np.array([0.6, 0.2, 0.1, 0.06, 0.04])
    types = SingletTypes.of(points, np.eye(3)[kind], noise)
    tried = np.vstack([points[:5], (points[:5] + points[5:10]) / 2 + np.array([0, 0, 0, 0.7])])
    one, two = (
        np.exp(each.log_densities(DropletPoints(tried)), dtype=float)
        for each in (types.in_soup(shares), types.pairs)
    )

    given = list(zip(types.each.weight, types.each.centre, types.each.scatter, strict=True))
    singles, pairs = list(plain.single_cells(given, shares, noise)), list(plain.two_cells(given))
    plain_one, plain_two = (
        np.array([[plain.density(point, each, noise) for each in kinds] for point in tried])
        for kinds in (singles, pairs)
    )
    ratio = plain_two.sum(axis=1) / plain_one.sum(axis=1)
    assert ratio.min() < 0.1 < 10 < ratio.max()
    assert_allclose(two.sum(axis=1) / one.sum(axis=1), ratio, rtol=0.01)
    visible = plain_two @ plain.visible(pairs, given) / plain_two.sum(axis=1)
    assert_allclose(two @ types.visible / two.sum(axis=1), visible, atol=0.001)


def test_two_modalities_charge_a_doublet_of_one_type_only_once():
    """Of nine even types, in droplets that look like one type and like two."""
    each = TwoCells(np.log([1 / 9, 100]), np.zeros(2), np.array([0.0, 1.0]), 8 / 9)
    both = each.of_same_cells(each)
    assert_allclose(both.ratio, [1 / 9, 100**2 * 9 / 8], rtol=1e-6)
    assert_allclose(both.visible, [0, 1], atol=1e-6)
    blind = TwoCells(np.zeros(2), np.zeros(2), np.zeros(2), 0)
    assert_allclose(blind.of_same_cells(each).ratio, each.ratio, rtol=1e-6)
