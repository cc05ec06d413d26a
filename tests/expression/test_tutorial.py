"""The three worked examples of the count mixture, through deconvolution and correction."""

import numpy as np
import pytest

from ambiscope.base.counts import FeatureCounts
from ambiscope.core.correction.counts import CountMixture, correct
from ambiscope.core.correction.origins import Origins
from ambiscope.core.model.features.clusters import Clusters
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.features.projection import Projection
from ambiscope.core.sparse import CountMatrix

CELLS = 500  # of each type


def profiles_of(cells, group, soup):
    """Cells with just these counts, beside empty droplets that give the soup all but exactly."""
    cells, n = np.array(cells, np.int32), len(cells)
    row, feature = np.nonzero(cells)
    labels = ("gene",) * cells.shape[1]
    start = np.searchsorted(row, np.arange(n + 1))
    counts = FeatureCounts(
        labels, labels, start, feature.astype(np.int32), cells[row, feature, None]
    )
    features = DropletFeatures(
        CountMatrix.of(counts), np.arange(n), cells.sum(1) * 1.0, np.array(soup) * 1e9
    )
    first, none = np.array(group), np.full(n, -1)
    zero, unnamed = np.zeros(n), none[: first.max() + 1]
    return ClusterProfiles.of(features, Clusters(first, none, zero, none < 0, unnamed))


def removed_per_cell(cells, group, soup, rho):
    """Each type's own profile, and the mean number of each gene's molecules taken from a cell."""
    profiles, rho = profiles_of(cells, group, soup), np.full(len(cells), rho)
    origins = Origins.of(profiles, rho)
    kept = correct([CountMixture(profiles, origins, rho)], np.arange(len(cells)), 1)
    kept_sums = kept.column_sums(np.arange(len(cells)), 1, group, max(group) + 1)
    observed = [np.array(cells)[np.array(group) == k].sum(axis=0) for k in sorted(set(group))]
    return origins.own, (observed - kept_sums) / CELLS


def test_a_mixed_profile_is_taken_apart():
    soup = [0.05, 0.15, 0.80]
    own, removed = removed_per_cell([[455, 285, 260]] * CELLS, [0] * CELLS, soup, 0.10)
    assert own[0] == pytest.approx([0.50, 0.30, 0.20], abs=0.001)
    assert removed[0] == pytest.approx([5, 15, 80], rel=0.02)


def test_a_weak_gene_is_mostly_soup():
    """15.8 molecules are expected, of which 12.0 are ambient and 3.8 the cell's own."""
    cells = ([[16, 1984]] * 4 + [[15, 1985]]) * (CELLS // 5)
    own, removed = removed_per_cell(cells, [0] * CELLS, [0.12, 0.88], 0.05)
    assert own[0, 0] == pytest.approx(0.002, rel=0.02)
    assert removed[0, 0] == pytest.approx(12.0, rel=0.02)


def test_one_soup_leaves_two_types_distinct():
    cells, group = [[722, 276, 2]] * CELLS + [[2, 276, 722]] * CELLS, [0] * CELLS + [1] * CELLS
    own, removed = removed_per_cell(cells, group, [0.02, 0.96, 0.02], 0.10)
    assert own == pytest.approx(np.array([[0.8, 0.2, 0], [0, 0.2, 0.8]]), abs=0.001)
    assert removed == pytest.approx(np.array([[2, 96, 2], [2, 96, 2]]), rel=0.02)


def test_distance_from_the_soup_is_proportional_to_the_own_share():
    own, soup = np.array([0.50, 0.30, 0.20]), np.array([0.05, 0.15, 0.80])
    rho = np.tile([0.0, 0.1, 0.2], 80)
    cells = np.round(2000 * (np.outer(1 - rho, own) + np.outer(rho, soup)))
    profiles = profiles_of(cells, [0] * len(rho), soup)
    projection = Projection.of(profiles, np.array([0.1]), np.zeros(len(rho)))
    assert projection.rho(0.1) == pytest.approx(rho, abs=0.001)
