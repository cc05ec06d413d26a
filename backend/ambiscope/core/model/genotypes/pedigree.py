"""Which donors are children of two others, by their ALT fractions [site, donor]."""

import numpy as np

from ambiscope.base.arrays import F32, I32, Array, Bool

# The expected squared distance from the mean of two donors, over that between the two: of their
# child, and of anyone else. That of two hybrids' child is half of a child's.
_CHILD, _STRANGER = 1 / 4, 3 / 4
_F2 = _CHILD / 2
_NEAR = _STRANGER / 2  # nearer to their hybrid, who is at 0


def may_be_child(fraction: F32, donors: I32) -> Bool:
    """Per row of three donors: the first lies between the others, as no stranger does."""
    return _between(_distances(fraction), donors, (_CHILD + _STRANGER) / 2)


def hybrids_parents(fraction: F32, het: F32, known: Bool) -> I32:
    """[donor, 2]: the two inbred donors whose hybrid each is, else -1."""
    parents = np.full((fraction.shape[1], 2), -1, np.int32)
    if len(parents) > 2:
        apart = _distances(fraction)
        trios = np.argsort(apart - np.eye(len(apart)), kind="stable")[:, :3]  # with the two nearest
        for trio in trios[_between(apart, trios, _NEAR)]:
            # Unknown genotypes are the others' mean, and so lie between them too.
            sites = known[:, trio[0]]
            own, one, other = fraction[:, trio][sites].T
            if is_hybrid_of(own, one, other, het[:, trio[1:]][sites].sum()):
                parents[trio[0]] = trio[1:]
    return parents


def missing_parents(fraction: F32, het: F32) -> F32:
    """[parent, donor]: for each hybrid with one inbred parent here, twice it less that one."""
    hets, two = het.sum(axis=0), fraction - het / 2
    opposite = (1 - het - two).T @ two
    # A parent is homozygous where their hybrid is not, and otherwise the same.
    misfit = np.maximum(het.T @ het, opposite + opposite.T)
    parents = (misfit < hets[:, None] / 4) & (hets < hets[:, None] / 2)
    # Lost calls take heterozygotes too, but leave more of them than of ALT homozygotes.
    parents &= hets < two.sum(axis=0) / 2 + hets[:, None] / 16
    hybrid, parent = np.nonzero(parents & (parents.sum(axis=1, keepdims=True) == 1))
    each = np.eye(len(hets), dtype=np.float32)
    return np.asarray(2 * each[hybrid] - each[parent])


def is_hybrid_of(own: F32, one: F32, other: F32, parents_hets: float) -> bool:
    """Wrong genotypes also show where the parents agree. A child's or an F2's own do not."""
    differ, astray = (one - other) ** 2, (own - (one + other) / 2) ** 2
    wrong = (1 - differ) @ astray / ((1 - differ).sum() + 1e-9)
    inbred = parents_hets / 16 < _CHILD / 2 * differ.sum()  # the variance of their children
    near = astray.sum() < _NEAR * differ.sum()
    # An unrelated strain in one parent's place lacks the hybrid's alleles at half as many sites.
    lacking = max((np.abs(own - parent) > 3 / 4).sum() for parent in (one, other))
    near &= lacking < differ.sum() / 4
    return bool(inbred and near and differ @ (astray - wrong) < _F2 / 2 * differ.sum())


def _distances(fraction: F32) -> F32:
    products = fraction.T @ fraction
    return np.asarray(products.diagonal() + products.diagonal()[:, None] - 2 * products)


def _between(apart: F32, trios: Array, most: float) -> Bool:
    first, one, other = trios.T
    from_mean = (apart[first, one] + apart[first, other]) / 2 - apart[one, other] / 4
    return np.asarray(from_mean < most * apart[one, other])
