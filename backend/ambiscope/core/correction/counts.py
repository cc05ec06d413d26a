"""Taking whole ambient molecules out of each droplet's counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, starts_of
from ambiscope.core.correction.origins import Origins
from ambiscope.core.jit import inline, lean_kernel
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.params import SIGNIFICANT_Z
from ambiscope.core.sparse import CountMatrix
from ambiscope.core.threads import map_threads

_BLOCK_ROWS = 500


@dataclass(frozen=True)
class CountMixture:
    """One modality's mixture."""

    profiles: ClusterProfiles
    origins: Origins
    rho: F64  # per tested droplet
    cut_sites: I32 | None = None  # per entry, where the input counted these and not fragments

    @property
    def given(self) -> I32:
        """The counts in the input's unit."""
        return self.profiles.features.matrix.count if self.cut_sites is None else self.cut_sites

    def arguments(self, droplets: I64) -> tuple[Any, ...]:
        """What the kernel needs to know of these droplets."""
        features, clusters, rho = self.profiles.features, self.profiles.clusters, self.rho[droplets]
        part, depth = clusters.second_part[droplets], features.depth[droplets]
        molecules = depth * np.array([(1 - rho) * (1 - part), (1 - rho) * part, rho])
        return (
            *(features.matrix.start, features.matrix.feature, features.matrix.count),
            *(self.given, 1 if self.cut_sites is None else 2),
            *(features.rows[droplets], clusters.first[droplets], clusters.second[droplets]),
            *(
                np.ascontiguousarray(molecules.T, np.float32),
                self.origins.own,
                self.origins.ambient,
            ),
        )


def correct(mixtures: Sequence[CountMixture], droplets: I64, threads: int) -> CountMatrix:
    """Of some of the tested droplets, with the modalities' features one after the other.

    Its arrays have the smallest types that hold them, or they would double a large run's memory.
    """
    modalities = [mixture.profiles.features for mixture in mixtures]
    lengths = np.column_stack([np.diff(f.matrix.start)[f.rows[droplets]] for f in modalities])
    offsets = starts_of(np.array([features.matrix.n_features for features in modalities]))
    owed = [np.full(mixture.origins.own.shape, 0.5, np.float32) for mixture in mixtures]
    largest = max(mixture.given.max(initial=0) for mixture in mixtures)
    feature, count = (
        np.empty(lengths.sum(), np.min_scalar_type(n)) for n in (offsets[-1], largest)
    )

    def corrected(block: I64) -> tuple[I64, I32, I32]:
        room = starts_of(lengths[block].ravel())
        new = np.empty(room[-1], np.int32), np.empty(room[-1], np.int32)

        def work(index: int) -> None:
            target = room[index : -1 : len(mixtures)].copy()
            where = owed[index], target, int(offsets[index]), *new
            _correct(*mixtures[index].arguments(droplets[block]) + where)

        map_threads(work, range(len(mixtures)), threads)
        _drop_zeros(start := room[:: len(mixtures)].copy(), *new)
        return start, new[0][: start[-1]], new[1][: start[-1]]

    start, filled = np.zeros(len(droplets) + 1, np.int64), 0
    for block in np.array_split(np.arange(len(droplets)), 1 + len(droplets) // _BLOCK_ROWS):
        starts, features, counts = corrected(block)
        start[block + 1], entries = filled + starts[1:], slice(filled, filled + len(counts))
        feature[entries], count[entries], filled = features, counts, entries.stop
    return CountMatrix(start, feature[:filled], count[:filled], int(offsets[-1]))


@inline
def ambient_molecules(seen: np.float32, own: np.float32, ambient: np.float32) -> np.float32:
    """Equation 33: of a feature's `seen` molecules, those expected to be ambient.

    `own` and `ambient` are the counts that the mixture expects: N (1 - rho) q and N rho a.
    """
    # A count far above its expectation is the cell's doing, since the soup does not vary.
    plausible = np.float32(1 + ambient + SIGNIFICANT_Z * math.sqrt(ambient))
    return min(seen * ambient / (own + ambient), plausible)


@lean_kernel
def _correct(
    start: I64,
    feature: I32,
    count: I32,
    given: I32,
    per_molecule: int,
    rows: I64,
    first: I64,
    second: I64,
    molecules: F32,
    own: F32,
    ambient: F32,
    owed: F32,
    target: I64,
    offset: int,
    new_feature: I32,
    new_count: I32,
) -> None:
    """Fractions of a molecule are `owed` by the cluster's next cell, so its sums come out right.

    `count` is in molecules. `given` is the same in the input's unit, which the result keeps.
    """
    for i in range(len(rows)):
        k, j = np.uint32(first[i]), np.uint32(first[i] if second[i] < 0 else second[i])
        of_k, of_j, of_soup = molecules[i, 0], molecules[i, 1], molecules[i, 2]
        to = np.uint64(target[i])
        for entry in range(np.uint64(start[rows[i]]), np.uint64(start[rows[i] + 1])):
            g, removed = np.uint32(feature[entry]), np.int32(0)
            if of_soup > 0:
                expected = of_k * own[k, g] + of_j * own[j, g]
                seen = np.float32(count[entry])
                due = owed[k, g] + ambient_molecules(seen, expected, of_soup * ambient[k, g])
                removed = min(np.int32(due), count[entry])
                owed[k, g] = due - np.float32(removed)
            new_feature[to] = g + offset
            new_count[to] = max(given[entry] - per_molecule * removed, 0)
            to += np.uint64(1)


@lean_kernel
def _drop_zeros(start: I64, feature: I32, count: I32) -> None:
    kept = np.uint64(0)
    for row in range(len(start) - 1):
        first, start[row] = start[row], kept
        for entry in range(np.uint64(first), np.uint64(start[row + 1])):
            feature[kept], count[kept] = feature[entry], count[entry]
            kept += np.uint64(count[entry] > 0)
    start[len(start) - 1] = kept
