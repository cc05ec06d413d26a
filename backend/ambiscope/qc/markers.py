"""The genes or peaks that set each cell type apart, raw and corrected."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ambiscope.base.arrays import F32, F64, I64
from ambiscope.base.counts import Modality
from ambiscope.base.run_folder import Run
from ambiscope.qc.blocks import BLOCK_DROPLETS, corrected_modalities, count_blocks
from ambiscope.qc.droplets import Droplets, Groups

RAW, CORRECTED = 0, 1
_MOST_GROUPS, _MOST_SINGLETS, _MOST_LISTED = 60, 20_000, 50
# A marker is this many times as high as in the other cells, by this many of its Poisson SDs, and
# is seen in this share of the group's cells, as in Seurat.
_FOLD, _Z, _SEEN_IN = 1.5, 5.0, 0.1


@dataclass(frozen=True)
class GroupCounts:
    """Of the singlets, whatever the cutoffs."""

    modality: Modality
    names: tuple[str, ...]
    cells: I64
    sums: F32  # [RAW | CORRECTED, group, feature]
    seen: F32  # the same, in cells that have the feature

    def merged(self, names: Sequence[str]) -> "GroupCounts":
        """With a new name for each group. Groups of one name become one."""
        groups = Groups.of(np.array(names, object), first=names)
        members = groups.code == np.arange(len(groups.names))[:, None]
        sums, seen = (members.astype(np.float32) @ each for each in (self.sums, self.seen))
        return GroupCounts(self.modality, groups.names, members @ self.cells, sums, seen)

    def markers(self, most: int) -> list[list[int]]:
        """Each group's, the best first: by log fold change times the share of cells with it."""
        if len(self.names) < 2:
            return [[] for _ in self.names]
        every = self.sums[CORRECTED].sum(axis=0, dtype=np.float64)
        floor = 0.5 * self.cells.sum() / max(every.sum(), 1)  # half a count in a cell
        found = []
        for own, seen, cells in zip(
            self.sums[CORRECTED], self.seen[CORRECTED], self.cells, strict=True
        ):
            share, other = _shares(own), _shares(every - own)
            clear = (share - other) * own.sum() >= _Z * np.sqrt(own)
            chosen = np.flatnonzero(clear & (share >= _FOLD * other) & (seen >= _SEEN_IN * cells))
            score = np.log((share[chosen] + floor) / (other[chosen] + floor)) * seen[chosen]
            found.append(chosen[np.argsort(-score, kind="stable")[:most]].tolist())
        return found


def _shares(counts: F32 | F64) -> F64:
    return counts.astype(np.float64) / max(float(counts.sum()), 1)


# Naming a cluster makes the droplets anew, but not the run, whose counts need no second reading.
_held: WeakKeyDictionary[Run, tuple[Groups, GroupCounts | None]] = WeakKeyDictionary()
_counting = threading.Lock()  # a page asks for the table and the dot plot at once


def group_counts(droplets: Droplets) -> GroupCounts | None:
    """By cluster, or by the types of a table that parts them. None without corrected counts."""
    groups = droplets.cell_type if droplets.cluster_names is None else droplets.cluster
    with _counting:
        old, counts = _held.get(droplets.run, (None, None))
        if not old or old.names != groups.names or not np.array_equal(old.code, groups.code):
            _held[droplets.run] = _, counts = groups, _count(droplets, groups)
    return counts


def type_counts(droplets: Droplets) -> GroupCounts | None:
    """By cell type, in which clusters of one name are merged."""
    counts, names = group_counts(droplets), droplets.cluster_names
    return counts.merged([names[own] for own in counts.names]) if counts and names else counts


def marker_table(droplets: Droplets) -> pd.DataFrame:
    """The share of singlets with each marker and their mean count, in its type and the others."""
    rows, layers = [], {"raw": RAW, "corrected": CORRECTED}
    if counts := type_counts(droplets):
        names = droplets.features[counts.modality].names
        for group, markers in enumerate(counts.markers(_MOST_LISTED)):
            own = np.arange(len(counts.names)) == group
            values = [
                of[layer][:, markers][where].sum(axis=0) / counts.cells[where].sum()
                for where in (own, ~own)
                for of in (counts.seen, counts.sums)
                for layer in layers.values()
                if markers
            ]
            for at, each in zip(markers, np.transpose(values).round(4).tolist(), strict=True):
                rows.append([counts.names[group], names[at], *each])
    measures = product(("", "others_"), ("share_", "mean_"), layers)
    return pd.DataFrame(rows, columns=["cluster", "marker", *map("".join, measures)])


def _count(droplets: Droplets, groups: Groups) -> GroupCounts | None:
    from scipy import sparse  # slow to import

    rows = np.flatnonzero(droplets.singlet)
    rows = rows[rows // BLOCK_DROPLETS % (len(rows) // _MOST_SINGLETS + 1) == 0]
    sizes = groups.count(rows)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
    groups = groups.only(sorted(largest[sizes[largest] > 0].tolist()))
    if not groups.names or not (modalities := corrected_modalities(droplets)):
        return None
    m, n = modalities[0], len(groups.names)
    sums, seen = np.zeros((2, 2, n, len(droplets.features[m].ids)), np.float32)
    for layer in (RAW, CORRECTED):
        for block, counts in count_blocks(droplets, m, rows, layer == CORRECTED):
            members = sparse.csr_matrix(groups.code[block] == np.arange(n)[:, None], dtype=np.int32)
            sums[layer] += (members @ counts).toarray()
            counts.data[:] = counts.data > 0
            seen[layer] += (members @ counts).toarray()
    return GroupCounts(m, groups.names, groups.count(rows), sums, seen)
