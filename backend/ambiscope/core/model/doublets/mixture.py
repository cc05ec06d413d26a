"""Cell types as Student densities, and the densities of one cell and of two that follow from them.

The axes are linear in the counts. So two cells lie on the line between their types, and a cell in
more soup on the line from its type to the origin.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64
from ambiscope.core.model import params
from ambiscope.core.model.doublets.components import Components

# The share of a cell's molecules that is soup, beyond what its type usually has.
MORE_SOUP = np.arange(params.SOUP_STEPS) / params.SOUP_STEPS
# The log ratio of two cells' sizes, beyond that of their types, and its prior.
_UNEVEN = params.BALANCE_SD * np.arange(-1, 2)
_UNEVEN_PRIOR = np.exp(-np.array([0.5, 0, 0.5])) / (1 + 2 * np.exp(-0.5))


def _outer(vectors: F64) -> F64:
    return np.asarray(vectors[..., :, None] * vectors[..., None, :])


@dataclass(frozen=True)
class SingletTypes:
    """Clusters of single cells, each with the soup that its cells usually have."""

    each: Components
    pull: F64  # [point, type]: a point's weight in the centre
    leverage: F64  # and in the scatter

    @classmethod
    def of(cls, points: F64, members: F64, noise: F64) -> Self:
        """`members` is [point, type]: how far each point counts for each."""
        sizes, n_coordinates = members.sum(axis=0), points.shape[1]
        kept = sizes >= min(params.FEW, sizes.max())
        sizes, weights = sizes[kept], members[:, kept]
        pull = weights / sizes
        centre = pull.T @ points
        sums = np.array([(points.T * each) @ points for each in weights.T])
        sums -= _outer(centre) * sizes[:, None, None]
        # A small type borrows the others' shape, and even a run of like cells has some.
        least = noise / np.exp(points[:, -1]).max()
        least[-1, -1] = params.DEPTH_BIN**2
        usual = (sums.sum(axis=0) + n_coordinates * least) / sizes.sum()
        scatter = (sums + n_coordinates * usual) / (sizes + n_coordinates)[:, None, None]
        each = Components(sizes / sizes.sum(), centre, scatter, noise)
        return cls(each, pull, weights / (sizes + n_coordinates))

    def in_soup(self, shares: F64) -> Components:
        """Equation 35: each type at each step of MORE_SOUP, which have these `shares`."""
        each, more = self.each, MORE_SOUP[:, None]
        is_depth = np.arange(each.centre.shape[1]) == each.centre.shape[1] - 1
        left = np.where(is_depth, 1, 1 - more)
        # The soup may come on top of the cell's molecules, or in place of them.
        deeper = is_depth * -np.log1p(-more) / 2
        step = each.centre[:, None] * ~is_depth * (more > 0) / (2 * params.SOUP_STEPS)
        sampling = np.outer(np.exp(-each.centre[:, -1]), 1 - (1 - MORE_SOUP) ** 2)
        scatter = each.scatter[:, None] * _outer(left) + _outer(step) + _outer(deeper)
        scatter += sampling[:, :, None, None] * each.noise
        centre = each.centre[:, None] * left + deeper
        weight = np.outer(each.weight, shares).ravel()
        return Components(weight, np.concat(centre), np.concat(scatter), each.noise)

    @cached_property
    def pairs(self) -> Components:
        """Equation 36: each two types, or one twice, at each balance."""
        each = self.each
        one, other = (np.repeat(k, len(_UNEVEN)) for k in np.triu_indices(len(each.weight)))
        uneven, prior = (np.resize(values, len(one)) for values in (_UNEVEN, _UNEVEN_PRIOR))
        sizes = each.centre[one, -1] - uneven / 2, each.centre[other, -1] + uneven / 2
        depth = np.logaddexp(*sizes)
        part = np.exp(sizes[1] - depth)[:, None]
        apart = each.centre[other] - each.centre[one]
        centre = each.centre[one] + part * apart
        centre[:, -1], apart[:, -1] = depth, 0
        scatter = (1 - part[..., None]) ** 2 * each.scatter[one]
        scatter += part[..., None] ** 2 * each.scatter[other]
        scatter += _outer(apart * part * (1 - part) * params.BALANCE_SD / 2)
        weight = each.weight[one] * each.weight[other] * (2 - (one == other)) * prior
        return Components(weight, centre, scatter, each.noise)

    @cached_property
    def visible(self) -> F32:
        """Per pair, how little its profile overlaps that of any one type, by Bhattacharyya's rule.

        Depth does not count. If all pairs lie within two SDs of a type, as in a cell line or a
        continuum, none is visible.
        """
        each = self.each
        apart = self.pairs.centre[None, :, :-1] - each.centre[:, None, :-1]
        squares = (apart @ np.linalg.inv(each.scatter[:, :-1, :-1]) * apart).sum(axis=2)
        nearest = squares.min(axis=0)
        plainest = np.clip(nearest.max() / params.SPLIT_GAIN - 1, 0, 1)
        return np.asarray(plainest * -np.expm1(-nearest / 4 / 2), np.float32)
