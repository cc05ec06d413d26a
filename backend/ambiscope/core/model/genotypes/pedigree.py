"""Which donors are children of two others, by their ALT fractions [site, donor]."""

import numpy as np

from ambiscope.base.arrays import F32, I32, Array, Bool

# The expected squared distance from the mean of two donors, over that between the two: of their
# hybrid if they are inbred, of their child if they are not, and of anyone else.
_HYBRID, _CHILD, _STRANGER = 0, 1 / 4, 3 / 4


def may_be_child(fraction: F32, donors: I32) -> Bool:
    """Per row of three donors: the first lies between the others, as no stranger does."""
    return _between(_distances(fraction), donors, (_CHILD + _STRANGER) / 2)


def hybrids_parents(fraction: F32, known: Bool) -> I32:
    """[donor, 2]: the two inbred donors whose hybrid each is, else -1."""
    parents = np.full((fraction.shape[1], 2), -1, np.int32)
    if len(parents) > 2:
        apart, most = _distances(fraction), (_HYBRID + _CHILD) / 2
        trios = np.argsort(apart - np.eye(len(apart)), kind="stable")[:, :3]  # with the two nearest
        for donor, *pair in trios[_between(apart, trios, most)]:
            # Unknown genotypes are the others' mean, and so lie between them too.
            if _between(_distances(fraction[known[:, donor]]), trios[donor], most):
                parents[donor] = pair
    return parents


def _distances(fraction: F32) -> F32:
    products = fraction.T @ fraction
    return np.asarray(products.diagonal() + products.diagonal()[:, None] - 2 * products)


def _between(apart: F32, trios: Array, most: float) -> Bool:
    first, one, other = trios.T
    from_mean = (apart[first, one] + apart[first, other]) / 2 - apart[one, other] / 4
    return np.asarray(from_mean < most * apart[one, other])
