"""A count as the droplet's soup plus an amount of its own, both on geometric ladders."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, I32, I64, U8, Array
from ambiscope.core.model import params


def smoother(log_values: F64) -> F64:
    """[..., from, to]: a normal kernel along a ladder, which keeps a histogram's sum."""
    apart = (log_values[..., :, None] - log_values[..., None, :]) / params.DEPTH_BANDWIDTH
    kernel = np.exp(-(apart**2) / 2)
    return np.asarray(kernel / kernel.sum(axis=-1, keepdims=True))


def shares(values: Array) -> F64:
    """Each row over its sum."""
    return np.asarray(values / (values.sum(axis=-1, keepdims=True) + 1e-300))


def blocks(n_droplets: int, width: int) -> list[slice]:
    """So that a table of `width` by `width` for each droplet stays small."""
    step = 1 + params.BLOCK_VALUES // (width * max(width, params.SIZE_STEPS))
    return [slice(first, first + step) for first in range(0, n_droplets, step)]


@dataclass(frozen=True)
class Ladder:
    """Counts are binned, so that every likelihood is a look-up in a small table."""

    edges: I64  # of the bins: one for each small count, then geometric
    sizes: F64  # the multiples of the usual soup that a droplet may hold
    own: F64  # [feature, step]: the amounts that it may hold beside the soup
    soup: F64  # per feature: its mean count at size 1
    dispersion: F64  # per feature: the soup's squared CV beyond sampling

    @classmethod
    def of(cls, counts: I32, soup: F64, least: float, most: float) -> Self:
        """`least` and `most` are the ends of the sizes."""
        top = max(int(counts.max(initial=0)), params.FEW) + 2
        edges = np.unique(np.geomspace(1, top, params.COUNT_BINS).round().astype(np.int64)) - 1
        # Under half the soup, an amount is lost in the soup's own variation.
        lowest = np.maximum(soup, 1) / 2
        highest = np.maximum(counts.max(axis=0, initial=0), params.OWN_RANGE * lowest)
        own = np.geomspace(lowest, highest, params.OWN_STEPS).T
        sizes = np.geomspace(least, most, params.SIZE_STEPS)
        return cls(edges, sizes, own, soup, np.full(len(soup), params.SOUP_VARIATION))

    def bins(self, counts: I32) -> U8:
        found = np.searchsorted(self.edges[1:-1], counts, "right")
        return np.ascontiguousarray(found, np.uint8)

    @property
    def middles(self) -> F64:
        return (self.edges[:-1] + self.edges[1:] - 1) / 2

    @property
    def ambient(self) -> F64:
        """[feature, size]"""
        return np.outer(self.soup, self.sizes)

    @cached_property
    def likelihood(self) -> F64:
        """Equation 44, as [feature, size, 0 for no amount of its own | 1 + step, bin]."""
        from scipy.special import gammaln  # slow to import

        ambient, own = self.ambient[:, :, None], np.pad(self.own, ((0, 0), (1, 0)))[:, None]
        # Each amount varies by half a step, so that they leave no gaps.
        between = np.log(self.own[:, 1] / self.own[:, 0])[:, None, None] / 2
        excess = self.dispersion[:, None, None] * ambient**2 + (between * own) ** 2
        mean, seen = (ambient + own)[..., None], self.middles
        shape = mean**2 / excess[..., None]
        log = gammaln(seen + shape) - seen * np.log1p(shape / mean)
        log += np.log(np.diff(self.edges)) - gammaln(seen + 1)
        return shares(np.exp(log - log.max(axis=-1, keepdims=True)))

    def refitted(self, pure: F64) -> Self:
        """Equation 45. `pure` is [feature, size, bin]: the droplets whose count is all soup."""
        droplets, seen = pure.sum(axis=2), self.middles
        weight = 1 / (1 + self.dispersion[:, None] * self.ambient)
        soup = ((weight * (pure @ seen)).sum(axis=1) + self.soup) / (
            (weight * droplets) @ self.sizes + 1
        )
        soup = np.maximum(soup, params.LEAST_ODDS)
        mean = np.outer(soup, self.sizes)
        squares = (pure * ((seen - mean[..., None]) ** 2 - seen)).sum(axis=2)
        prior = params.PSEUDO_COUNT / params.SOUP_VARIATION
        dispersion = ((weight**2 * squares).sum(axis=1) + prior * params.SOUP_VARIATION) / (
            (droplets * (weight * mean) ** 2).sum(axis=1) + prior
        )
        between_sizes = np.log(self.sizes[1] / self.sizes[0]) ** 2 / 12
        return replace(self, soup=soup, dispersion=dispersion.clip(between_sizes, 1))
