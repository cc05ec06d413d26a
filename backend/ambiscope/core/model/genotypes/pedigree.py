"""Which donors are children of two others, by their ALT fractions [site, donor]."""

import numpy as np

from ambiscope.base.arrays import F32, I32, Array, Bool

# The squared distance from the mean of two donors, over that between the two. It is 0 for a hybrid
# of inbred strains, 1/4 for a child of outbred parents, and 3/4 for a stranger.
_HYBRID, _CHILD = 1 / 8, 1 / 2


def may_be_child(fraction: F32, donors: I32) -> Bool:
    """Per row of three donors: the first lies between the others, as no stranger does."""
    return _between(_distances(fraction), *donors.T, _CHILD)


def hybrids_parents(fraction: F32, known: Bool) -> I32:
    """[donor, 2]: the two inbred donors whose hybrid each is, else -1."""
    parents = np.full((fraction.shape[1], 2), -1, np.int32)
    if len(parents) > 2:
        apart = _distances(fraction)
        nearest = np.argsort(apart + np.diag(np.full(len(apart), np.inf)), kind="stable")[:, :2]
        for donor in np.flatnonzero(_between(apart, np.arange(len(apart)), *nearest.T, _HYBRID)):
            # Unknown genotypes are the others' mean, and so lie between them too.
            trio = fraction[known[:, donor]][:, [donor, *nearest[donor]]]
            if _between(_distances(trio), 0, 1, 2, _HYBRID):
                parents[donor] = nearest[donor]
    return parents


def _distances(fraction: F32) -> F32:
    products = fraction.T @ fraction
    return np.asarray(products.diagonal() + products.diagonal()[:, None] - 2 * products)


def _between(
    apart: F32, first: Array | int, one: Array | int, other: Array | int, most: float
) -> Bool:
    return np.asarray(
        apart[first, one] + apart[first, other] < (2 * most + 0.5) * apart[one, other]
    )
