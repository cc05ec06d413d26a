"""A run's clusters, from its corrected counts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import F64, I64, Array, starts_of
from ambiscope.base.corrected import FEATURE_TYPES
from ambiscope.base.counts import Modality
from ambiscope.base.profiles import Profiles
from ambiscope.core.cell_types.finding import evenly, find_types, numbered_by_size, telling_modality
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.model.features.counts import blend_weights
from ambiscope.core.sparse import CountMatrix

# A smaller sample than a study's, since the run waits for it.
_MOST_CELLS, _MOST_ENTRIES = 6000, 12_000_000
_BLOCK_ROWS = 500


def run_clusters(
    droplets: Mapping[str, Array], table: Labelled, profiles: Mapping[Modality, Profiles]
) -> tuple[Array, dict[Modality, Profiles]]:
    """The column `cluster`, and the profiles with these clusters as their groups."""
    is_cell = droplets["call"] != "empty"
    column = np.full(len(is_cell), None, object)
    if not is_cell.any():
        return column, dict(profiles)
    singlet = droplets["call"][is_cell] == "singlet"
    members = singlet if singlet.any() else ~singlet
    depth = {m: table.totals(m)[members] for m in profiles}
    m = telling_modality({m: float(np.median(each)) for m, each in depth.items()})
    rows = np.flatnonzero(members)[np.argsort(depth[m], kind="stable")]
    entries = np.diff(table.matrix.start)[rows].mean()
    sample = np.sort(evenly(rows, min(_MOST_CELLS, _MOST_ENTRIES // int(entries + 1))))
    captures = [droplets["capture"][is_cell][sample].astype(str)] if "capture" in droplets else []
    batches = [np.unique(each, return_inverse=True)[1] for each in captures]
    types = find_types(_of(table, m, _rows(table, sample)), batches, m)

    code = np.concatenate([types.assign(_of(table, m, block)) for _, block in _blocks(table)])
    code, names = numbered_by_size(code, members)
    column[is_cell] = np.array([*names, None], object)[code]
    if not names:
        return column, dict(profiles)
    sums = np.zeros((len(names), table.matrix.n_features))
    for span, block in _blocks(table):
        among = np.flatnonzero(members[span] & (code[span] >= 0))
        sums += block.column_sums(among, 1, code[span][among], len(names))
    return column, {
        m: _regrouped(old, names, sums[:, _features(table, m)]) for m, old in profiles.items()
    }


def _regrouped(old: Profiles, names: tuple[str, ...], sums: F64) -> Profiles:
    own = (sums / np.maximum(sums.sum(axis=1, keepdims=True), 1)).astype(np.float32)
    sources = blend_weights(old.soup, own).astype(np.float32)
    return replace(old, groups=names, own=own, sources=sources)


def _features(table: Labelled, m: Modality) -> slice:
    first = table.types.index(FEATURE_TYPES[m])
    return slice(first, first + table.types.count(FEATURE_TYPES[m]))


def _of(table: Labelled, m: Modality, counts: CountMatrix) -> CountMatrix:
    """One modality's molecules. A lone cut is a fragment that ends outside its peak."""
    if (own := _features(table, m)) != slice(0, counts.n_features):
        counts = counts.of_features(np.arange(own.start, own.stop))
    if table.cut_sites and m == "atac":
        return replace(counts, count=(counts.count + 1) >> 1)
    return counts


def _rows(table: Labelled, rows: I64) -> CountMatrix:
    """By slices, since a list of the entries' places would be as large as the result."""
    matrix = table.matrix
    first, last = matrix.start[rows], matrix.start[rows + 1]
    count, feature = (
        np.concatenate([entries[span] for span in map(slice, first, last)], dtype=np.int32)
        for entries in (matrix.count, matrix.feature)
    )
    return CountMatrix(starts_of(last - first), feature, count, matrix.n_features)


def _blocks(table: Labelled) -> Iterator[tuple[slice, CountMatrix]]:
    rows = np.arange(len(table.barcodes))
    for first in rows[::_BLOCK_ROWS]:
        span = slice(first, first + _BLOCK_ROWS)
        yield span, _rows(table, rows[span])
