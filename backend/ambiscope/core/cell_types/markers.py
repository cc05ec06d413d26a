"""Joining clusters that no markers tell apart. Leiden cuts up even a uniform population."""

from itertools import combinations

import numpy as np

from ambiscope.base.arrays import F64, I64
from ambiscope.core.sparse import CountMatrix

# A marker is this many times as high in one cluster, by this many standard errors, and is seen in
# this share of its cells. The errors flatter clusters that were found in the same counts.
_FOLD, _Z, _SEEN_IN = 2.0, 5.0, 0.1
_FEWEST_MARKERS = 5


def joined(counts: CountMatrix, cluster: I64) -> I64:
    """The clusters numbered anew, each with markers against every other."""
    depth, n = counts.totals.astype(np.float64), int(cluster.max()) + 1
    kinds = (counts, 1, False), (counts, depth, False), (counts, 1, True), (counts.seen(), 1, False)
    parts = [of.column_sums(of.rows, weight, cluster, n, squared) for of, weight, squared in kinds]
    sums = np.stack(parts, axis=1)
    sizes = np.array([np.bincount(cluster, depth**power, n) for power in range(3)]).T

    def strength(pair: tuple[int, int]) -> tuple[int, float]:
        return _markers(*(_Profile(sums[k], sizes[k]) for k in pair))

    apart = {pair: strength(pair) for pair in combinations(range(n), 2)}
    while apart and apart[pair := min(apart, key=apart.__getitem__)][0] < _FEWEST_MARKERS:
        kept, gone = pair
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        cluster = np.where(cluster == gone, kept, cluster)
        apart = {p: strength(p) if kept in p else v for p, v in apart.items() if gone not in p}
    return np.unique(cluster, return_inverse=True)[1]


class _Profile:
    """Each feature's share of a cluster's molecules, which unlike a mean of logs ignores depth."""

    def __init__(self, sums: F64, sizes: F64) -> None:
        (count, by_depth, squares, seen), (cells, molecules, squared_depths) = sums, sizes
        self.molecules = molecules = max(molecules, 1)
        self.share, self.seen_in = count / molecules, seen / cells
        residuals = squares - 2 * self.share * by_depth + self.share**2 * squared_depths
        self.variance = (np.maximum(residuals, count) + 1) / molecules**2


def _markers(one: _Profile, other: _Profile) -> tuple[int, float]:
    """How many there are, and to break ties, how far apart the profiles are."""
    # A small cluster that happens to lack a feature has no variance of its own to show for it.
    if_alike = one.share / other.molecules + other.share / one.molecules
    variance = np.maximum(one.variance + other.variance, if_alike)
    clear = (one.share - other.share) ** 2 >= _Z**2 * variance
    count = sum(
        np.count_nonzero(clear & (high.share >= _FOLD * low.share) & (high.seen_in >= _SEEN_IN))
        for high, low in ((one, other), (other, one))
    )
    return int(count), float(((np.sqrt(one.share) - np.sqrt(other.share)) ** 2).sum())
