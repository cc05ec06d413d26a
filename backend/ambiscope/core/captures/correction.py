"""The captures' corrected counts and profiles as one matrix and one set."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.base.counts import Counts, FeatureCounts, Modality
from ambiscope.base.profiles import Profiles
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.core.captures.joining import n_cells
from ambiscope.core.captures.parts import FittedCapture
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.correction.outputs import corrected_counts
from ambiscope.core.sparse import CountMatrix


def corrected_captures(
    counts: Counts, parts: Sequence[FittedCapture], threads: int
) -> tuple[Labelled, dict[Modality, Profiles]]:
    """Where a capture has no fit of a modality's features, its counts stay as they were."""
    from scipy import sparse  # slow to import

    labels = {
        m: found.features
        for m, found in counts.modalities.items()
        if found.features and any(m in part.fit.estimates.features for part in parts)
    }
    blocks, rows, profiles = [], [], {}
    for part in parts:
        droplets = part.fit.droplets
        cells = as_bytes(droplets["barcode"][droplets["call"] != "empty"].tolist())
        rows.append(np.searchsorted(counts.barcodes, cells))
        fitted = {}
        if part.fit.estimates.features:
            table, profiles[part.name] = corrected_counts(part.given.counts, part.fit, threads)
            matrix, first = table.matrix, 0
            whole = sparse.csr_array(
                (matrix.count, matrix.feature, matrix.start), (len(cells), matrix.n_features)
            )
            for m in profiles[part.name]:
                fitted[m] = whole[:, first : (first := first + len(labels[m].ids))]
        each = [fitted[m] if m in fitted else _as_counted(labels[m], rows[-1]) for m in labels]
        blocks.append(sparse.hstack(each, "csr"))
    order = np.argsort(np.concatenate(rows))
    joined = sparse.vstack(blocks, "csr")[order]
    arrays = joined.indptr.astype(np.int64), joined.indices.astype(np.int32), joined.data
    barcodes = counts.barcodes[np.concatenate(rows)[order]]
    table = Labelled.of(CountMatrix(*arrays, joined.shape[1]), barcodes, labels)
    weights = {part.name: n_cells(part) for part in parts}
    return table, {
        m: _joined({name: own[m] for name, own in profiles.items() if m in own}, weights)
        for m in labels
    }


def _as_counted(features: FeatureCounts, rows: I64) -> Any:
    from scipy import sparse

    arrays = features.counts.sum(axis=1, dtype=np.int32), features.feature, features.start
    return sparse.csr_array(arrays, (len(features.start) - 1, len(features.ids)))[rows]


def _joined(each: dict[str, Profiles], cells: dict[str, float]) -> Profiles:
    """Means by the captures' cells, and beside them each capture's own soup."""
    weights = np.array([cells[name] for name in each], np.float32)
    weights /= weights.sum()
    soups = np.array([profiles.soup for profiles in each.values()])
    groups = tuple(dict.fromkeys(name for profiles in each.values() for name in profiles.groups))
    own, sources = np.zeros((len(groups), soups.shape[1]), "f4"), np.zeros(len(groups), "f4")
    for weight, profiles in zip(weights, each.values(), strict=True):
        rows = [groups.index(name) for name in profiles.groups]
        own[rows] += weight * profiles.own
        sources[rows] += weight * profiles.sources
    own /= np.maximum(own.sum(axis=1, keepdims=True), 1e-30)
    return Profiles(weights @ soups, groups, own, sources, dict(zip(each, soups, strict=True)))
