"""One modality's feature counts in the tested droplets, and the soup's profile."""

from dataclasses import dataclass
from functools import cached_property, partial
from math import lgamma
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, I64, Array, Bool
from ambiscope.base.counts import UNSPLICED, ModalityCounts
from ambiscope.core.model import params
from ambiscope.core.model.empties import typical_depth
from ambiscope.core.sparse import CountMatrix, row_totals


@dataclass(frozen=True)
class DropletFeatures:
    matrix: CountMatrix
    rows: I64  # of the droplets, in the matrix
    depth: F64  # their molecules in features
    soup_counts: F64  # per feature, over the empty droplets
    unspliced: F64 | None = None  # each droplet's share of unspliced molecules, less the soup's

    @classmethod
    def of(cls, counts: ModalityCounts, rows: I64, empty: I64) -> Self | None:
        """None where the droplets have no feature counts."""
        if counts.features is None:
            return None
        matrix, layers = CountMatrix.of(counts.features), counts.features.counts
        depth, unspliced = row_totals(matrix.start, matrix.count).astype(np.float64), None
        if not depth[rows].any():
            return None
        if layers.shape[1] > UNSPLICED and depth[empty].any():
            part = row_totals(matrix.start, layers[:, UNSPLICED])
            unspliced = part[rows] / depth[rows].clip(1) - part[empty].sum() / depth[empty].sum()
        return cls(matrix, rows, depth[rows], matrix.column_sums(empty)[0], unspliced)

    @cached_property
    def per_molecule(self) -> F64:
        return 1 / np.maximum(self.depth, 1)

    @cached_property
    def weight(self) -> F64:
        """What a droplet's profile is worth in a mean, in molecules. Deep cells still vary."""
        return (self.depth > 0) / (self.per_molecule + 1 / typical_depth(self.depth))

    def sums(self, droplets: I64, slot: Array | int = 0, slots: int = 1) -> F64:
        """[slot, feature]: the droplets' profiles, added up by their weights."""
        weight = (self.weight * self.per_molecule)[droplets]
        return self.matrix.column_sums(self.rows[droplets], weight, slot, slots)

    def soup(self, profiles: F64) -> F64:
        """The empty droplets' counts, drawn towards a blend of `profiles` as far as the two agree.

        Empty droplets often hold just a few molecules of each feature, and of a peak fewer still.
        With no empty droplets, the profiles are added up as they are.
        """
        counts, totals = self.soup_counts, profiles.sum(axis=1, keepdims=True) + 1e-300
        shares = blend_weights(counts, profiles / totals) if counts.any() else totals[:, 0]
        blend = shares @ (profiles / totals)
        blend += (blend.sum() * params.OUTLIER_SHARE / 2 + 1e-300) / len(blend)
        if not counts.any():
            return np.asarray(blend / blend.sum())
        expected = blend * counts.sum() / blend.sum()
        values, times = np.unique(counts, return_counts=True)

        def likelihood(shape: float) -> float:  # negative binomial
            gammas = np.array([lgamma(value + shape) for value in values]) - lgamma(shape)
            rest = (counts + shape) @ np.log1p(expected / shape) + counts.sum() * np.log(shape)
            return float(times @ gammas - rest)

        shape = max(4.0 ** np.arange(-1, params.MOST_ROUNDS - 2), key=likelihood)
        shrunk = expected * (counts + shape) / (expected + shape)
        # Some of the soup is in no cell, such as the haemoglobin of cells that all burst.
        shrunk = np.maximum(shrunk, counts - params.SIGNIFICANT_Z * np.sqrt(counts))
        return np.asarray(shrunk / shrunk.sum())

    def unlike_soup(self) -> Bool:
        """A chi-squared test that needs no clusters, so it also finds a cell of its own kind."""
        soup, depth = self.soup(self.sums(np.arange(len(self.rows)))), np.maximum(self.depth, 2)
        weight = 1 / (soup + 1 / np.median(depth))  # or one rare feature, seen twice, would decide
        sums = partial(self.matrix.row_sums, self.rows)
        linear, squares, cross = sums(weight), sums(weight, squared=True), sums(weight * soup)
        distance = (squares - linear) / (depth * (depth - 1)) - 2 * cross / depth + weight @ soup**2
        error = np.sqrt(2 * (weight * soup) @ (weight * soup)) / depth
        least = params.SIGNIFICANT_Z * error + params.SOUP_VARIATION * (weight @ soup**2)
        return np.asarray(distance > least)


def blend_weights(counts: Array, profiles: Array) -> F64:
    """The shares of `profiles[cluster, feature]` that make `counts` likeliest."""
    seen = np.flatnonzero(counts)
    parts, shares = profiles[:, seen].astype(np.float32), (counts[seen] / counts.sum()).astype("f4")
    weights = np.full(len(profiles), 1 / len(profiles), np.float32)
    for _ in range(params.MOST_STEPS if len(profiles) > 1 else 0):  # EM, in double steps
        weights *= (parts @ (shares / (weights @ parts + 1e-9)) + 1e-3) ** 2
        weights /= weights.sum()
    return weights.astype(np.float64)
