"""Belief propagation, against sums over all genotypes."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from ambiscope.core.model import params
from ambiscope.core.model.genotypes.propagation import Entries, Mixture

OWN, COPIES = 0.7, np.arange(3) / 2


def test_with_sure_groups_a_step_gives_each_droplets_held_out_chances():
    rng, n, n_sites = np.random.default_rng(3), 90, 12
    site, droplet = np.nonzero(rng.random((n_sites, n)) < 0.7)
    p, group = rng.uniform(0.1, 0.9, n_sites)[site], np.arange(n) % 2
    known = rng.integers(3, size=(n_sites, 1)) / 2
    alt = rng.random(len(site)) < p
    slope = np.where(alt, 1 / p, -1 / (1 - p))
    entries = Entries(site.astype("i4"), droplet.astype("i4"), p.astype("f4"), slope.astype("f4"))
    mixture = Mixture(entries, n, known.astype("f4"), 1.0)
    found = mixture.settled(np.eye(2, dtype="f4")[group], OWN, 1)

    def ratio(e, fraction):
        own = OWN * fraction + (1 - OWN) * p[e]
        return own / p[e] if alt[e] else (1 - own) / (1 - p[e])

    for d in range(0, n, 7):
        ratios = []
        for e in np.flatnonzero(droplet == d):
            ratios.append([])
            for k in range(2):
                posterior = np.array([(1 - p[e]) ** 2, 2 * p[e] * (1 - p[e]), p[e] ** 2])
                for other in np.flatnonzero((site == site[e]) & (droplet != d)):
                    posterior *= ratio(other, COPIES) ** (group[droplet[other]] == k)
                ratios[-1].append(posterior @ ratio(e, COPIES) / posterior.sum())
            ratios[-1] += [ratio(e, known[site[e], 0]), 1]
        sizes = (np.bincount(np.delete(group, d), minlength=4) + 1 / 2) / n
        singles = np.log(ratios).sum(axis=0) + np.log(sizes)
        best = np.argsort(-singles[:3])
        pairs = [
            np.log(np.mean(np.take(ratios, two, axis=1), axis=1)).sum()
            + np.log(2 * params.USUAL_DOUBLETS * sizes[two].prod())
            for two in (best[:2], best[1:])
        ]
        expected = softmax([*singles, *pairs])
        assert_allclose([*found.weights[d], found.anyone[d]], expected[[0, 1, 3]], rtol=1e-3)
